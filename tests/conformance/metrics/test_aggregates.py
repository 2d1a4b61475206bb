"""Aggregates in each query context, and their other forms: `counts`, `from_counts` and SQL text."""

from datetime import date, timedelta

import duckdb
import polars as pl
import pytest
from support import reference, tables
from support.aggregates import CONTEXTS
from support.assertions import assert_refused, assert_rows, assert_scores
from support.reference import LABEL, MULTICLASS, ORDINAL, SCORE

import fourfold as ff

CELLS = ["tp", "fp", "fn", "tn"]
WEIGHTED = {"weight": "weight", "count": "count"}
RATIOS = [name for name in LABEL if name not in CELLS]


@pytest.fixture(scope="module")
def run_sql():
    connection = duckdb.connect()
    connection.register("predictions", tables.make_binary_cases())
    ff.install(connection)
    return lambda query: connection.sql(query).pl()


@pytest.mark.parametrize("options", [{}, WEIGHTED], ids=["plain", "weighted"])
@pytest.mark.parametrize("context", CONTEXTS)
@pytest.mark.parametrize(
    ("table", "predicted", "metric_options"),
    [
        (tables.make_binary_cases, "predicted", {"metrics": ["tp", "precision", "f1", "accuracy", "mcc"]}),
        (tables.make_binary_cases, "score", {"metrics": ["recall", *SCORE], "threshold": "cutoff"}),
        (tables.make_multiclass_cases, "predicted", {"metrics": ["f1", *MULTICLASS, *ORDINAL], "average": "weighted"}),
    ],
    ids=["binary", "scores", "multiclass"],
)
def test_expressions_work_in_every_context(context, table, predicted, metric_options, options):
    options = options | metric_options | {"by": "case"}
    result = CONTEXTS[context]().run(ff.evaluate, table(), "actual", predicted, **options)
    assert_scores(result, reference.evaluate(table(), "actual", predicted, **options))


def test_overlapping_windows_each_score_their_own_rows():
    days = [date(2024, 1, 1) + timedelta(days=i // 5) for i in range(100)]
    frame = tables.make_scored_table(0, 100).with_columns(day=pl.Series(days))
    metrics = ["f1", "mcc", "roc_auc", "average_precision"]
    expressions = [getattr(ff, name)("actual", "score", threshold=0.5) for name in metrics]
    windows = [frame.filter(pl.col("day").is_between(day - timedelta(days=2), day)) for day in days]
    expected = [reference.evaluate(rows, "actual", "score", metrics=metrics, threshold=0.5)[0] for rows in windows]
    assert_scores(frame.rolling("day", period="3d").agg(expressions), expected)


def test_an_expression_is_one_float_named_after_its_metric():
    result = tables.make_large_cases().select(
        ff.f1("actual", "predicted"),
        ff.fbeta.using(beta=2)("actual", "predicted"),
        ff.roc_auc("actual", "score"),
    )
    assert result.height == 1
    assert result.schema == dict.fromkeys(["f1", "fbeta_2", "roc_auc"], pl.Float64)


def test_a_column_may_be_an_expression():
    frame, score = tables.make_large_cases(), pl.col("score")
    result = frame.select(
        ff.f1(pl.col("actual") == 1, score >= 0.5, weight=pl.col("weight") * 2, count=pl.col("count")),
        ff.recall("actual", score * 10, threshold=pl.lit(5), weight=pl.col("weight") * pl.col("count")),
    )
    assert_scores(result, reference.evaluate(frame, metrics=["f1", "recall"], **WEIGHTED))


def test_a_literal_is_broadcast_to_every_row():
    frame = tables.make_large_cases()
    result = frame.select(ff.precision("actual", pl.lit(True)), ff.tp("actual", "actual", count=pl.lit(2)))
    assert_rows(result, [{"precision": frame["actual"].mean(), "tp": 2 * frame["actual"].sum()}])


def test_a_metrics_own_parameter_is_an_option(run_sql):
    formula = {"fbeta": lambda tp, fp, fn, tn: 5 * tp / (5 * tp + 4 * fn + fp)}
    expected = reference.evaluate(tables.make_binary_cases(), metrics=formula)
    assert_scores(tables.make_binary_cases().select(fbeta=ff.fbeta("actual", "predicted", beta=2)), expected)
    assert_scores(run_sql("SELECT ff.fbeta(actual, predicted, beta := 2) AS fbeta FROM predictions"), expected)


def test_counts_is_a_struct_of_the_four_cells(run_sql):
    expected = reference.evaluate(
        tables.make_binary_cases(), "actual", "score", by="case", metrics=CELLS, threshold=0.5
    )
    polars = tables.make_binary_cases().group_by("case").agg(ff.counts("actual", "score", threshold=0.5))
    macro = run_sql('SELECT "case", ff.counts(actual, score, threshold := 0.5) AS counts FROM predictions GROUP BY 1')
    for result in (polars, macro):
        cells = result.sort("case", nulls_last=True).unnest("counts")
        assert cells.columns == ["case", *CELLS]
        assert_scores(cells, expected)


def test_every_ratio_is_computable_from_counts(run_sql):
    expected = reference.evaluate(tables.make_binary_cases(), by="case", metrics=RATIOS)
    counts = tables.make_binary_cases().group_by("case").agg(ff.counts("actual", "predicted")).unnest("counts")
    polars = counts.select("case", *(getattr(ff, name).from_counts() for name in RATIOS))
    calls = ", ".join(f'ff.{name}_from_counts(c.tp, c.fp, c.fn, c.tn) AS "{name}"' for name in RATIOS)
    grouped = 'SELECT "case", ff.counts(actual, predicted) AS c FROM predictions GROUP BY 1'
    for result in (polars, run_sql(f'SELECT "case", {calls} FROM ({grouped})')):
        assert_scores(result.sort("case", nulls_last=True), expected)


def test_narrow_counts_do_not_overflow(run_sql):
    counts = {"a": 2_000_000_000, "b": 1_000_000_000, "c": 500_000_000, "d": 1_500_000_000}
    expected = reference.evaluate(tables.make_count_table(4, 2, 1, 3), metrics=["mcc"], count="count")
    narrow = pl.DataFrame(counts).cast(pl.Int32)
    assert_scores(narrow.select(ff.mcc.from_counts(tp="a", fp="b", fn="c", tn=pl.col("d"))), expected)
    assert_scores(run_sql(f"SELECT ff.mcc_from_counts{tuple(counts.values())} AS mcc"), expected)


def test_macros_work_with_rollup_and_having(run_sql):
    result = run_sql("""
        SELECT "case", ff.f1(actual, score, threshold := 0.5) AS f1, ff.roc_auc(actual, score) AS roc_auc
        FROM predictions GROUP BY ROLLUP ("case") HAVING ff.recall(actual, score, threshold := 0.5) > 0.5
        ORDER BY grouping("case"), "case"
    """)
    options = {"predicted": "score", "metrics": ["f1", "roc_auc", "recall"], "threshold": 0.5}
    rows = [row for by in ("case", None) for row in reference.evaluate(tables.make_binary_cases(), by=by, **options)]
    assert_scores(result, [row for row in rows if row.pop("recall") > 0.5])


def test_sql_window_functions_work_on_counts(run_sql):
    cumulative_sums = ", ".join(f"sum(c.{cell}) OVER (ORDER BY cutoff)" for cell in CELLS)
    grouped = "SELECT cutoff, ff.counts(actual, predicted) AS c FROM predictions GROUP BY cutoff"
    prefixes = [tables.make_binary_cases().filter(pl.col("cutoff") <= cutoff) for cutoff in (0.3, 0.5, 0.7)]
    assert_scores(
        run_sql(f"SELECT ff.f1_from_counts({cumulative_sums}) AS f1 FROM ({grouped}) ORDER BY cutoff"),
        [reference.evaluate(rows, metrics=["f1"])[0] for rows in prefixes],
    )


@pytest.mark.parametrize(
    ("predicted", "options"),
    [("predicted", {}), ("score", {"threshold": 0.7, "positive": 0, "zero_division": 0, "weight": "weight"})],
    ids=["labels", "options"],
)
def test_an_aggregate_as_sql_text(sql_engine, predicted, options):
    frame = tables.make_binary_cases().rename({"case": "situation"})
    calls = [
        f"{getattr(ff, name).sql('actual', predicted, dialect=sql_engine.dialect, **options)} AS m_{name}"
        for name in LABEL
    ]
    query = f"SELECT situation, {', '.join(calls)} FROM {sql_engine.store(frame)} GROUP BY situation"
    result = sql_engine.fetch(query).rename(lambda name: name.removeprefix("m_"))
    expected = reference.evaluate(frame, "actual", predicted, by="situation", metrics=LABEL, **options)
    assert_scores(result.sort("situation", nulls_last=True), expected)


def test_sql_text_validates_its_labels(sql_engine):
    table = sql_engine.store(tables.make_multiclass_cases())
    with assert_refused("positive"):
        sql_engine.fetch(f"SELECT {ff.f1.sql('actual', 'predicted', dialect=sql_engine.dialect)} FROM {table}")
