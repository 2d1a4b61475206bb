"""Behavior specific to the Polars back end: kernel fast paths, streaming, and pandas and Arrow types."""

from datetime import date, datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from polars.io.plugins import register_io_source
from polars.testing import assert_frame_equal
from sklearn import metrics as sklearn
from support import tables
from support.assertions import assert_refused

import fourfold as ff

LABELS = {"actual": [1, 0, 1, 1], "predicted": [1, 0, 0, 1]}


@pytest.mark.parametrize("weight", [None, "weight"])
@pytest.mark.parametrize("decimals", [2, 5], ids=["pooled", "sorted"])
def test_scores_that_span_many_batches(decimals, weight):
    rng = np.random.default_rng(0)
    actual = rng.random(250_000) < 0.3
    score = rng.normal(actual).round(decimals)
    rows = pl.DataFrame({"actual": actual, "score": score, "weight": rng.random(len(score)) + 0.1})
    rows = rows.with_columns(group=pl.row_index() % 2)
    options = {"by": "group", "weight": weight}
    scores = ff.evaluate(rows, "actual", "score", metrics=["roc_auc", "average_precision"], **options)
    curve = ff.curve(rows, "actual", "score", **options)

    assert curve["group"].is_sorted()
    for (group,), partition in rows.partition_by("group", as_dict=True).items():
        columns, weights = (partition["actual"], partition["score"]), weight and partition[weight]
        _, _, _, auc, average_precision = scores.row(group)
        assert auc == pytest.approx(sklearn.roc_auc_score(*columns, sample_weight=weights), rel=1e-9)
        assert average_precision == pytest.approx(sklearn.average_precision_score(*columns, sample_weight=weights))
        precision, _, thresholds = sklearn.precision_recall_curve(*columns, sample_weight=weights)
        np.testing.assert_array_equal(curve.filter(group=group)["threshold"], thresholds)
        np.testing.assert_allclose(curve.filter(group=group)["precision"], precision[:-1], rtol=1e-9)


@pytest.mark.parametrize("dtype", [pl.Float64, pl.Float32, pl.Float16])
@pytest.mark.parametrize("weight", [None, pl.lit(2.5)])
def test_negative_zero_ties_with_zero(dtype, weight):
    rows = pl.DataFrame({"actual": [1, 0, 1, 0], "score": [0.0, -0.0, -1.0, -2.0]}).cast({"score": dtype})
    assert rows.select(ff.roc_auc("actual", "score", weight=weight)).item() == 2.5 / 4


def test_labels_beyond_signed_integers():
    max_uint64 = 2**64 - 1
    rows = pl.DataFrame({"actual": [max_uint64, max_uint64 - 1, 1], "predicted": [max_uint64, max_uint64, 1]}).cast(
        pl.UInt64
    )
    assert rows.select(ff.recall("actual", "predicted", average="macro")).item() == pytest.approx(2 / 3)


def test_a_literal_may_replace_a_column():
    rows = pl.DataFrame({"group": 0, "actual": [2, 2, 1, 0]})
    always_two = ff.f1("actual", pl.lit(2), average="macro")
    assert rows.group_by("group").agg(always_two)["f1"].item() == pytest.approx(2 / 9)


def test_a_perfect_recall_is_exactly_one():
    # 49 * (1 / 49) < 1, and that is how Polars divides by a constant.
    rows = pl.DataFrame({"actual": [1] * 49 + [0], "score": range(50, 0, -1)})
    assert ff.curve(rows, "actual", "score")["recall"][0] == 1


def test_deeply_nested_quotients_do_not_expand_exponentially():
    formula = "1 / (1 + " * 18 + "tp" + ")" * 18
    expected = 2
    for _ in range(18):
        expected = 1 / (1 + expected)
    nested, rows = ff.parse_metric("nested", formula), pl.DataFrame(LABELS)
    assert rows.select(nested("actual", "predicted")).item() == pytest.approx(expected)
    assert ff.evaluate(rows, "actual", "predicted", metrics=[nested])["nested"].item() == pytest.approx(expected)


def test_label_metrics_stay_on_the_streaming_engine():
    rows = pl.LazyFrame(LABELS).with_columns(group=pl.col("actual"))
    expressions = [metric("actual", "predicted") for metric in (ff.accuracy, ff.precision, ff.recall, ff.f1, ff.mcc)]
    for query in rows.group_by("group").agg(expressions), ff.evaluate(rows, "actual", "predicted", by="group"):
        graph = query.show_graph(raw_output=True, plan_stage="physical", engine="streaming")
        assert "group-by" in graph
        assert "in-memory-map" not in graph


@pytest.mark.parametrize(
    "key",
    [
        pd.array([2**60 + 1, None, 2, 2], dtype="Int64"),
        pd.Categorical(["low", "high", None, "low"], categories=["low", "medium", "high"], ordered=True),
        pd.cut([1, 2, 3, 40], [0, 2, 10, 100]),
        pd.PeriodIndex(["2024-02", "2024-01", "2024-01", "2023-12"], freq="M"),
        pd.to_datetime(["2024-01-02", "2024-01-01", None, "2024-01-01"]).tz_localize("Europe/Paris"),
    ],
    ids=lambda key: key.dtype.name,
)
def test_pandas_keys_keep_their_type_and_order(key):
    frame = pd.DataFrame({**LABELS, "key": key, "unread": [1, "a", None, 2j], 7: 0}, index=[9, 8, 7, 7])
    result = ff.evaluate(frame, "actual", "predicted", by="key")
    sizes = frame.groupby("key", dropna=False, observed=True).size().reset_index(name="n")
    pd.testing.assert_frame_equal(result[["key", "n"]], sizes)


@pytest.mark.parametrize("dtype", [pa.string(), pa.dictionary(pa.int8(), pa.string())])
def test_arrow_keys_keep_their_type(dtype):
    table = pa.table({**LABELS, "key": pa.array(["b", "a", None, "a"], dtype)})
    result = ff.evaluate(table, "actual", "predicted", by="key")["key"]
    assert (result.type, result.to_pylist()) == (dtype, ["a", "b", None])


@pytest.mark.parametrize(
    ("zone", "noon"), [("Africa/Cairo", "2024-04-25 12:00"), ("America/Havana", "2023-11-04 12:00")]
)
def test_rolling_days_where_midnight_is_skipped_or_repeated(zone, noon):
    hours = pd.date_range(noon, periods=72, freq="h", tz=zone)
    rows = pl.DataFrame({"actual": 1, "predicted": 1, "time": pl.from_pandas(hours)})
    result = ff.evaluate(rows, "actual", "predicted", time="time", every="day", rolling=2)
    daily = pd.Series(hours.date).value_counts().sort_index()
    assert result["time"].dt.date().to_list() == list(daily.index)
    assert result["n"].to_list() == list(daily.rolling(2, min_periods=1).sum())


def test_scores_built_from_literals():
    frame = pl.DataFrame({"actual": [1, 0, 1], "predicted": [1, 0, 0]})
    assert frame.select(ff.roc_auc("actual", pl.when(predicted=1).then(0.9).otherwise(0.1))).item() == 0.75


def test_a_positive_class_beyond_signed_integers():
    frame = pl.DataFrame({"actual": [2**63 + 1, 2**63], "predicted": [2**63 + 1] * 2}, dict.fromkeys(LABELS, pl.UInt64))
    assert ff.evaluate(frame, *LABELS, positive=2**63 + 1)["precision"].item() == 0.5


def test_an_arrow_column_that_is_not_read_may_have_any_type():
    unsupported = pa.array([0], pa.timestamp("s", "+05:30"))
    assert ff.evaluate(pa.table({"actual": [1], "predicted": [1], "odd": unsupported}), *LABELS)["f1"].to_pylist() == [
        1
    ]


@pytest.mark.parametrize("keys", [[2**60 + 1, 2**60 + 2], [date(2026, 1, 1), date(2026, 1, 2)]])
def test_pandas_keys_keep_their_values_beside_a_total(keys):
    frame = pd.DataFrame({"self": keys, "actual": [1, 0], "predicted": [1, 1]})
    assert ff.evaluate(frame, *LABELS, by="self", totals=True)["self"].tolist()[:2] == keys


def test_pandas_column_names_are_stringified_and_must_be_unique():
    assert ff.evaluate(pd.DataFrame([[1, 1]]), "0", "1")["f1"].item() == 1
    with pytest.raises(ff.InputError, match="2 columns named 'actual'"):
        ff.evaluate(pd.DataFrame([[1, 1, 1]], columns=["actual", *LABELS]), *LABELS)


def test_unusual_pandas_dtypes_work_or_are_refused_by_name():
    frame = tables.make_scored_table(0, 20).to_pandas()
    sparse = frame.astype({"actual": "Sparse[int]", "count": "Sparse[int]"})
    results = [ff.evaluate(data, "actual", "predicted", by="count") for data in (frame, sparse)]
    assert results[0].equals(results[1].astype({"count": int}))
    for unsupported in (datetime.fromisoformat("2024-01-01T00:00+05:30"), [1, "1"] * 10):
        with assert_refused("'odd'", "Convert"):
            ff.evaluate(frame.assign(odd=unsupported), "actual", "predicted", by="odd")


@pytest.mark.parametrize(
    ("verb", "predicted", "options"),
    [
        (ff.evaluate, "predicted", {"average": "macro", "ci": 0.95, "totals": True}),
        (ff.report, "predicted", {"ci": 0.95}),
        (ff.compare, ["predicted", "a", "b"], {}),
        (ff.segments, "predicted", {"features": ["a", "b"], "average": "macro"}),
    ],
)
def test_label_verbs_read_a_lazy_frame_once(verb, predicted, options):
    rows, scans = pl.DataFrame(LABELS | {"a": [0, 0, 1, 1], "b": [1, 1, 1, 0], "group": 0}), []

    def scan_source(columns, *_):
        scans.append(columns)
        yield rows.select(columns or pl.all())

    verb(register_io_source(scan_source, schema=rows.schema), "actual", predicted, by="group", **options).collect()
    assert len(scans) == 1


def test_rows_that_a_lazy_frame_filters_out_are_not_checked():
    rows = pl.LazyFrame({"actual": [1, 0, 7], "score": [0.9, 0.1, 80.0], "weight": [1.0, 1.0, -1.0]})
    options = {"weight": "weight", "threshold": 0.5, "metrics": ["f1", "brier", "roc_auc"]}
    result = ff.evaluate(rows.filter(pl.col("weight") > 0), "actual", "score", **options).collect()
    assert result.row(0) == pytest.approx((2, 0, 1.0, 0.01, 1.0))


@pytest.mark.parametrize("copies", [1, 50], ids=["sorted", "pooled"])
@pytest.mark.parametrize("weight", [None, "weight"])
@pytest.mark.parametrize(("dtype", "middle"), [(pl.UInt64, 2**63), (pl.Int128, -(2**100)), (pl.UInt128, 2**127)])
def test_scores_wider_than_64_bits_with_a_sign(dtype, middle, weight, copies):
    scores = pl.Series([middle - 2**62, middle - 1, middle, middle + 2**62] * copies, dtype=dtype)
    rows = pl.DataFrame({"actual": [0, 1, 0, 1] * copies, "score": scores, "weight": 2.0, "group": 0})
    auc = ff.roc_auc("actual", "score", weight=weight)
    verb_result = ff.evaluate(rows, "actual", "score", by="group", metrics="roc_auc", weight=weight)
    for result in (rows.select(auc), rows.group_by("group").agg(auc), verb_result):
        assert result["roc_auc"].item() == 0.75


@pytest.mark.parametrize("by", [None, "group"])
@pytest.mark.parametrize("size", [10, 10**6], ids=["pooled", "sorted"])
def test_a_source_with_nondeterministic_order_is_ranked_consistently(by, size):
    score = np.random.default_rng(0).integers(size, size=5000)
    rows = pl.DataFrame({"actual": score >= size / 2, "score": score, "weight": score + 1.0, "group": score % 3})

    def scan_source(columns, *_):
        yield from rows.sample(fraction=1, shuffle=True).select(columns or pl.all()).iter_slices(700)

    shuffled = register_io_source(scan_source, schema=rows.schema)
    curves = (ff.curve(data, "actual", "score", by=by, weight="weight") for data in (shuffled, rows.lazy()))
    assert_frame_equal(*curves)


def test_a_rolling_window_accumulates_no_rounding_error():
    rng = np.random.default_rng(1)
    labels = {name: rng.integers(0, 2, 300) for name in ("actual", "predicted")}
    rows = pl.DataFrame(labels | {"index": range(300), "weight": rng.random(300) * 10.0 ** rng.integers(-3, 4, 300)})
    precision = ff.precision("actual", "predicted", weight="weight")
    result = rows.rolling("index", period="3i").agg(precision)["precision"].to_list()
    assert result == pytest.approx(
        [rows[max(0, index - 2) : index + 1].select(precision).item() for index in range(300)]
    )
