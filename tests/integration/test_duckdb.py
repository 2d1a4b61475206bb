"""Behavior specific to DuckDB: its two sort strategies, its list kernels, and edge cases of its table macros."""

from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn import metrics
from support.assertions import assert_rows

import fourfold as ff

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def connection():
    connection = duckdb.connect()
    ff.install(connection)
    connection.execute("CREATE TABLE t AS FROM (VALUES (1, 1, 'a', 1), (0, 1, 'b', 2), (1, 0, NULL, 1)) v(y, p, g, n)")
    return connection


def make_weighted_scores(digits):
    """The groups' weights differ by orders of magnitude, which exposes rounding error carried between groups."""
    rng = np.random.default_rng(digits)
    group, actual = rng.integers(0, 3, 9000), rng.integers(0, 2, 9000)
    return pl.DataFrame(
        {
            "group": pl.Series(group).replace(1, None),
            "actual": actual,
            "score": (rng.normal(size=9000) + actual).round(digits),
            "weight": rng.random(9000) * np.array([1e30, 1.0, 1e-30])[group],
        }
    )


@pytest.mark.parametrize("weight", [None, "weight"])
@pytest.mark.parametrize("digits", [1, 3, 12], ids=["heavy ties", "some ties", "no ties"])
def test_every_ranking_strategy_matches_scikit_learn(connection, digits, weight):
    frame = make_weighted_scores(digits)
    rows = connection.from_arrow(frame.to_arrow())
    groups = frame.sort("group", nulls_last=True).partition_by("group")
    for name, reference_metric in (
        ("roc_auc", metrics.roc_auc_score),
        ("average_precision", metrics.average_precision_score),
    ):
        expected = [
            reference_metric(group["actual"], group["score"], sample_weight=group[weight] if weight else None)
            for group in groups
        ]
        verb_result = ff.evaluate(rows, "actual", "score", by="group", metrics=[name], weight=weight)
        macro_result = rows.aggregate(
            f'"group", ff.{name}(actual, score, weight := {weight or "NULL"}) AS {name}', '"group"'
        )
        for result in (verb_result, macro_result.order("1")):
            assert result.pl()[name].to_list() == pytest.approx(expected, rel=1e-10)
    options = {"by": "group", "weight": weight, "metrics": ["precision", "recall"]}
    curves = ff.curve(rows, "actual", "score", **options).pl(), ff.curve(frame, "actual", "score", **options)
    assert_frame_equal(*curves, rel_tol=1e-8, abs_tol=0)


def test_group_count_beyond_16_bits(connection):
    rows = connection.sql("SELECT range // 4 AS g, range % 2 AS y, hash(range) AS s FROM range(4 * 66000)")
    options = {"by": "g", "metrics": ["roc_auc", "average_precision"]}
    assert_frame_equal(ff.evaluate(rows, "y", "s", **options).pl(), ff.evaluate(rows.pl(), "y", "s", **options))


def test_a_perfect_ranking_is_exactly_one(connection):
    rows = connection.sql("SELECT range >= 700 AS actual, range / 7 AS up, -range / 7 AS down FROM range(2001)")
    assert ff.evaluate(rows, "actual", ["up", "down"], metrics=["roc_auc"]).pl()["roc_auc"].to_list() == [1, 0]


@pytest.mark.parametrize("by", [None, "g"])
def test_a_random_sample_is_ranked_as_one_sample(connection, by):
    rows = connection.sql(
        "SELECT range % 2 AS g, range >= 7000 AS y, range / 7 AS s FROM range(20000) WHERE random() < 0.5"
    )
    scores = ff.evaluate(rows, "y", "s", by=by, metrics=["roc_auc", "average_precision", "ks"])
    assert set(scores.project("roc_auc, average_precision, ks").fetchall()) == {(1, 1, 1)}


def test_results_do_not_depend_on_settings():
    frame = make_weighted_scores(12).with_columns(guess=pl.col("score").round())
    options = {"by": "group", "metrics": ["linear_kappa"], "invalid": "keep"}
    connection = duckdb.connect(
        config={"default_order": "desc", "preserve_insertion_order": False, "integer_division": True}
    )
    ff.install(connection)
    rows = connection.from_arrow(frame.to_arrow())
    assert_frame_equal(*(pl.DataFrame(ff.curve(data, "actual", "score", by="group")) for data in (rows, frame)))
    expected = ff.evaluate(frame, "actual", "guess", **options)
    assert_frame_equal(ff.evaluate(rows, "actual", "guess", **options).pl(), expected)
    macro_result = rows.aggregate('"group", ff.linear_kappa(actual, guess) AS kappa', '"group"').order("1 ASC").pl()
    assert macro_result["kappa"].to_list() == pytest.approx(expected["linear_kappa"].to_list())


@pytest.mark.parametrize(("zone", "day"), [("Africa/Cairo", "2024-04-25"), ("America/Havana", "2023-11-04")])
def test_rolling_days_where_midnight_is_skipped_or_repeated(zone, day):
    connection = duckdb.connect()
    connection.execute(f"SET TimeZone = '{zone}'")
    rows = connection.sql(f"SELECT 1 AS y, TIMESTAMPTZ '{day} 12:00' + to_hours(range) AS t FROM range(72)")
    daily = rows.aggregate("t::DATE, count(*) AS n").order("1").pl()["n"]
    result = ff.evaluate(rows, "y", "y", time="t", every="day", rolling=2).project("n").pl()["n"]
    assert result.to_list() == daily.rolling_sum(2, min_samples=1).to_list()


def test_an_infinite_time_is_counted_once_in_a_rolling_window(connection):
    rows = connection.sql("SELECT 1 AS y, unnest(['-infinity', '2024-01-01', 'infinity', NULL])::DATE AS t")
    assert ff.evaluate(rows, "y", "y", time="t", every="day", rolling=3).project("n").fetchall() == [(1,)] * 4


def test_a_result_is_lazy_and_creates_no_view(connection):
    first, second = (ff.evaluate(connection.sql(f"FROM t WHERE y = {y}"), "y", "p", metrics=["tp"]) for y in (0, 1))
    unexecuted = ff.evaluate(connection.sql("SELECT error('read')::INTEGER AS y, 1 AS p FROM t"), "y", "p")
    assert (first.fetchall(), second.fetchall()) == ([(1, 0, 0)], [(2, 0, 1)])
    assert connection.sql("FROM duckdb_views() WHERE NOT internal").fetchall() == []
    with pytest.raises(duckdb.Error, match="read"):
        unexecuted.fetchall()


@pytest.mark.parametrize(("option", "dtype"), [("", "BIGINT"), (", count := n", "BIGINT"), (", weight := n", "DOUBLE")])
def test_counts_are_integers_without_a_weight(connection, option, dtype):
    assert connection.sql(f"SELECT ff.tp(y, p{option}), ff.counts(y, p{option}).fp FROM t").types == [dtype, dtype]


@pytest.mark.parametrize("verb", ["evaluate", "confusion_matrix", "report", "curve"])
def test_a_table_macro_has_the_default_columns_of_its_verb(connection, verb):
    assert (
        connection.sql(f"FROM ff.{verb}('t', 'y', 'p')").columns
        == getattr(ff, verb)(connection.table("t"), "y", "p").columns
    )


def test_table_macros_read_a_cte_and_keep_the_keys(connection):
    result = connection.sql("WITH u AS (FROM t) FROM ff.evaluate('u', 'y', 'p', by := ['g', 'y'], metrics := 'tpr')")
    assert result.columns == ["g", "y", "n", "n_missing", "tpr"]
    assert result.fetchall() == [("a", 1, 1, 0, 1.0), ("b", 0, 1, 0, None), (None, 1, 1, 0, 0.0)]


@pytest.mark.parametrize(
    ("call", "pattern"),
    [
        ("evaluate('t', 'y', 'p', by := ['n'])", "two columns named 'n'"),
        ("evaluate('t', 'y', 'p', metrics := ['f1', 'f1'])", "two columns named 'f1'"),
        ("evaluate('t', 'y', 'p', metrics := [])", "metrics is empty"),
        ("report('t', 'y', 'p', metrics := ['roc_auc'])", "report takes label metrics"),
        ("confusion_matrix('t', 'y', 'p', normalize := 'rows')", "normalize cannot be 'rows'"),
        ("curve('t', 'y', 'g')", "'g' has type text"),
        ("evaluate('t', 'y', {'a': 'p', 'b': 'n'})", "class probabilities"),
        ("report('t', 'y', 'p', weight := 2)", "weight takes the name"),
        ("evaluate('t', 'y', 'p', ci := [0.9])", "ci cannot be"),
        ("evaluate('t', 'y', 'p', positive := [0])", "positive cannot be"),
        ("curve('t', 'y', 'p', positive := 'nan'::DOUBLE)", "positive cannot be"),
        ("evaluate('nothing', 'y', 'p', zero_division := 2)", "zero_division cannot be"),
        ("curve('nothing', 'y', 'p', zero_division := 2)", "zero_division cannot be"),
        ("evaluate('t', 'y', 'actual')", 'column named "actual"'),
        ("evaluate('t', 'y', 'p', by := 'g\" FROM t; --')", "does not have a column"),
    ],
)
def test_table_macros_refuse_invalid_arguments(connection, call, pattern):
    with pytest.raises(duckdb.Error, match=pattern):
        connection.execute(f"WITH nothing AS (FROM t LIMIT 0) FROM ff.{call}").fetchall()


def test_a_report_has_one_row_for_a_class_however_its_weights_round(connection):
    rows = "SELECT i % 20 g, i * 7 // 3 % 3 y, i * 5 // 7 % 3 p, 0.1 + i % 11 / 7 w FROM range(300) AS r(i)"
    report = connection.sql(f"WITH u AS ({rows}) FROM ff.report('u', 'y', 'p', by := 'g', weight := 'w')").pl()
    expected = ff.report(connection.sql(rows), "y", "p", by="g", weight="w").pl()
    assert_rows(report, expected.to_dicts())


@pytest.mark.parametrize("positive", [5, 2**64 - 1])
def test_labels_beyond_63_bits_are_not_missing(connection, positive):
    largest = 2**64 - 1
    rows = [(5, 5, 0.6), (5, largest, 0.4), (largest, 5, 0.9), (largest, largest, 0.1), (largest - 1, largest - 1, 0.5)]
    values = ", ".join(map(str, rows))
    connection.execute(
        f"CREATE OR REPLACE VIEW u AS SELECT y::UBIGINT y, p::UBIGINT p, s FROM (VALUES {values}) v(y, p, s)"
    )
    options = {"positive": positive, "metrics": ["f1", "accuracy"]}
    expected = [{"f1": 0.5, "accuracy": 0.6}]
    for query in (
        f"SELECT ff.f1(y, p, positive := {positive}) f1, ff.accuracy(y, p, positive := {positive}) accuracy FROM u",
        f"FROM ff.evaluate('u', 'y', 'p', positive := {positive})",
        ff.evaluate(ff.sql_table("u", dialect="duckdb"), "y", "p", **options),
    ):
        assert_rows(connection.sql(query).pl(), expected)


def test_the_example_script_agrees_with_the_verb(connection, monkeypatch):
    monkeypatch.chdir(ROOT)
    result = connection.cursor().sql((ROOT / "examples" / "scores.sql").read_text()).pl()
    frame = pl.read_csv("examples/predictions.csv")
    assert_frame_equal(result, ff.evaluate(frame, "actual", "predicted", by="model", metrics=["f1", "mcc"], ci=0.95))


def test_a_macro_may_be_named_query():
    connection = duckdb.connect()
    connection.execute("CREATE MACRO query(text) AS TABLE SELECT 0")
    assert ff.evaluate(connection.sql("SELECT 1 AS y"), "y", "y", metrics="accuracy").fetchall() == [(1, 0, 1.0)]


@pytest.mark.parametrize("name", ["source", "project_1"])
def test_another_table_may_be_named_like_a_cte(name):
    connection = duckdb.connect()
    connection.execute(f"CREATE TABLE rows AS SELECT 1 AS y, 1 AS p; CREATE TABLE {name} AS SELECT 0 AS y, 1 AS p")
    scores = [ff.evaluate(connection.table(table), "y", "p", metrics="accuracy").fetchall() for table in ("rows", name)]
    assert scores == [[(1, 0, 1.0)], [(1, 0, 0.0)]]


def test_the_table_macro_scans_a_volatile_view_once(connection):
    connection.execute(
        "CREATE TEMP VIEW drawn AS SELECT range % 2 AS y, range AS s FROM range(9999) WHERE random() < 0.5"
    )
    assert connection.sql("SELECT fn, tn FROM ff.curve('drawn', 'y', 's') LIMIT 1").fetchall() == [(0, 0)]


def test_a_list_of_models_never_loses_the_precision_of_a_float(connection):
    scores = "WITH s AS (SELECT 1 y, 0.7::FLOAT a, 0.7::FLOAT b, 0.7::DOUBLE c) FROM ff.evaluate('s', 'y', "
    result = connection.sql(scores + "['a', 'b'], threshold := 0.7, metrics := 'recall')")
    assert result.pl()["recall"].to_list() == [1, 1]
    assert connection.sql(scores + "['a', 'c'], metrics := 'brier')").pl().height == 2
    with pytest.raises(duckdb.Error, match="Cast them to one type"):
        connection.sql(scores + "['a', 'c'], threshold := 0.7)").fetchall()
