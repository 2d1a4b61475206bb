"""`time`, `every` and `rolling`, compared with Python's date arithmetic."""

from datetime import UTC, date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from dateutil.relativedelta import relativedelta
from support import reference, tables
from support.assertions import assert_refused, assert_rows
from support.engines import DuckDB, Polars

import fourfold as ff

local = pytest.mark.local
METRICS = ["accuracy", "f1"]
STEPS = {
    "hour": relativedelta(hours=1),
    "day": relativedelta(days=1),
    "week": relativedelta(weeks=1),
    "month": relativedelta(months=1),
    "quarter": relativedelta(months=3),
    "year": relativedelta(years=1),
}


def truncate_timestamp(timestamp, every):
    day = datetime(timestamp.year, timestamp.month, timestamp.day)
    return {
        "hour": day.replace(hour=getattr(timestamp, "hour", 0)),
        "day": day,
        "week": day - timedelta(days=day.weekday()),
        "month": day.replace(day=1),
        "quarter": day.replace(month=(day.month - 1) // 3 * 3 + 1, day=1),
        "year": day.replace(month=1, day=1),
    }[every]


def add_timestamps(every, frame=None, new_year=datetime(2021, 1, 1)):
    """Rows in the periods around the end of a year of 53 weeks, with gaps of one period and of four."""
    frame = tables.make_large_cases() if frame is None else frame
    rng = np.random.default_rng(0)
    periods = rng.choice([-8, -3, -2, -1, 0, 1, 3, 4], frame.height)
    starts = [truncate_timestamp(new_year, every) + STEPS[every] * int(period) for period in periods]
    # The first and the last second of each period, to detect an incorrect boundary.
    timestamps = [rng.choice([start, start + STEPS[every] - timedelta(seconds=1)]) for start in starts]
    return frame.with_columns(scored_at=pl.Series(timestamps))


def compute_expected_windows(frame, every, rolling=1, by=("case",), **options):
    starts = [timestamp and truncate_timestamp(timestamp, every) for timestamp in frame["scored_at"]]
    for keys, rows in reference.split_groups(frame.with_columns(scored_at=pl.Series(starts)), by):
        for end in rows["scored_at"].unique().sort(nulls_last=True):
            period = pl.col("scored_at")
            window = period.is_between(end - STEPS[every] * (rolling - 1), end) if end else period.is_null()
            yield keys | {"scored_at": end} | reference.evaluate(rows.filter(window), **options)[0]


def run_by_time(engine, frame, verb=ff.evaluate, **options):
    """Run `verb` and convert the periods to naive datetimes, whichever type the engine returns."""
    result = engine.run(verb, frame, time="scored_at", **options)
    is_date = result.schema["scored_at"] == pl.Date
    period = pl.col("scored_at")
    return result.with_columns(period.cast(pl.Datetime) if is_date else period.dt.replace_time_zone(None))


@local
@pytest.mark.parametrize("every", STEPS)
def test_periods(engine, every):
    frame = tables.add_missing_values(add_timestamps(every), "scored_at")
    result = run_by_time(engine, frame, by="case", every=every, metrics=METRICS)
    assert result.columns == ["case", "scored_at", "n", "n_missing", *METRICS]
    assert_rows(result, compute_expected_windows(frame, every, metrics=METRICS))


@pytest.mark.parametrize("every", STEPS)
def test_a_rolling_window_spans_calendar_periods_not_rows(engine, every):
    frame = tables.add_missing_values(add_timestamps(every), "scored_at", "predicted")
    result = run_by_time(engine, frame, by="case", every=every, rolling=3, metrics=METRICS)
    assert_rows(result, compute_expected_windows(frame, every, 3, metrics=METRICS))


@pytest.mark.parametrize("every", ["week", "day", "month"])
def test_dates_on_both_sides_of_1970(engine, every):
    frame = add_timestamps(every, new_year=datetime(1970, 1, 1)).cast({"scored_at": pl.Date})
    result = run_by_time(engine, frame, by="case", every=every, rolling=2, metrics=METRICS)
    assert_rows(result, compute_expected_windows(frame, every, 2, metrics=METRICS))


@pytest.mark.parametrize("dtype", [pl.Date, pl.Datetime("us")], ids=str)
def test_a_period_has_the_type_of_its_column(frame_engine, dtype):
    frame = add_timestamps("week").cast({"scored_at": dtype})
    assert frame_engine.run(ff.evaluate, frame, time="scored_at", every="week").schema["scored_at"] == dtype


@local
@pytest.mark.parametrize(
    ("frame", "options"),
    [
        (tables.make_classified_table(0, 25), {"metrics": ["f1", "mcc"], "average": "macro", "weight": "weight"}),
        (tables.make_scored_table(0, 80), {"metrics": ["roc_auc", "brier"], "predicted": "score"}),
    ],
    ids=["classes vary by window", "scores"],
)
def test_a_window_pools_rows_and_never_averages_scores(engine, frame, options):
    frame = add_timestamps("week", frame)
    result = run_by_time(engine, frame, every="week", rolling=4, **options)
    assert_rows(result, compute_expected_windows(frame, "week", 4, by=None, **options))


@local
def test_a_windows_interval_is_computed_from_its_rows(engine):
    frame, options = add_timestamps("day"), {"ci": 0.95, "weight": "weight"}
    last_window = run_by_time(engine, frame, every="day", rolling=100, **options).tail(1)
    assert_rows(last_window, engine.run(ff.evaluate, frame, **options))


@local
@pytest.mark.parametrize("rolling", [None, 3])
def test_totals_count_each_row_once(engine, rolling):
    frame = add_timestamps("week")
    result = run_by_time(engine, frame, by="case", every="week", rolling=rolling, totals=True, metrics=METRICS)
    assert_rows(result.filter(level=2), compute_expected_windows(frame, "week", rolling or 1, metrics=METRICS))
    assert_rows(result.filter(level=1), reference.evaluate(frame, by="case", metrics=METRICS))
    assert_rows(result.filter(level=0), reference.evaluate(frame, metrics=METRICS))


@local
def test_daily_counts_aggregate_to_a_coarser_granularity(engine):
    frame = add_timestamps("week")
    daily = engine.run(ff.confusion_matrix, frame, by="case", time="scored_at", every="day")
    options = {"every": "month", "rolling": 2, "ci": 0.95}
    assert_rows(run_by_time(engine, daily, count="count", **options), run_by_time(engine, frame, **options))


@pytest.mark.parametrize("transition", [date(2024, 3, 31), date(2024, 10, 27)], ids=["spring", "autumn"])
@pytest.mark.parametrize("every", ["hour", "day", "week"])
def test_windows_across_a_dst_transition(every, transition):
    """In Polars the zone is the column's; in SQL it is the session's."""
    midnight = datetime(transition.year, transition.month, transition.day, tzinfo=UTC)
    hours = pl.Series([midnight + timedelta(hours=offset) for offset in range(-200, 200)])
    frame = tables.make_scored_table(0, 400).with_columns(scored_at=hours.dt.convert_time_zone("Europe/Berlin"))
    # Hourly periods use elapsed time, so the repeated hour in autumn is two periods. Daily periods use local time.
    zone = "UTC" if every == "hour" else "Europe/Berlin"
    local_time = pl.col("scored_at").dt.convert_time_zone(zone).dt.replace_time_zone(None)
    expected = list(compute_expected_windows(frame.with_columns(local_time), every, 2, by=None, metrics=METRICS))

    berlin = DuckDB()
    berlin.connection.execute("SET TimeZone = 'Europe/Berlin'")
    for engine in (Polars(), berlin):
        result = engine.run(ff.evaluate, frame, time="scored_at", every=every, rolling=2, metrics=METRICS)
        assert_rows(result.with_columns(local_time), expected)


@pytest.mark.parametrize(
    ("options", "substrings"),
    [
        ({"time": "case", "every": "day"}, ["case", "date"]),
        ({"time": "count", "every": "day"}, ["count", "date"]),
        ({"time": "scored_at", "every": "fortnight"}, ["every", "fortnight", "week"]),
        ({"time": "scored_at"}, ["every"]),
        ({"every": "day"}, ["time"]),
        ({"rolling": 3}, ["time"]),
        ({"time": "scored_at", "every": "day", "rolling": 0}, ["rolling"]),
        ({"time": "scored_at", "every": "day", "rolling": 1.5}, ["rolling"]),
        ({"time": "scored_at", "every": "day", "by": "scored_at"}, ["scored_at"]),
    ],
    ids=str,
)
def test_invalid_time_options_are_refused(frame_engine, options, substrings):
    with assert_refused(*substrings):
        frame_engine.run(ff.evaluate, add_timestamps("day"), **options)
