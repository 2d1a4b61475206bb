"""Verbs on DuckDB relations: sources that can be scanned only once, wide unions, and the branch and bound."""

import itertools
from functools import partial

import duckdb
import numpy as np
import polars as pl
import pytest
from polars.io.plugins import register_io_source
from polars.testing import assert_frame_equal
from support import tables

import fourfold as ff
from fourfold._metrics.catalog import LABEL_METRICS

ROWS = tables.make_scored_table(0, 200).with_columns(
    part=pl.row_index() % 3, id=pl.row_index() // 2, model=pl.row_index() % 2, other=1 - pl.col("score")
)
CALLS = {
    "labels": lambda data: ff.evaluate(data, "actual", "predicted", by="part", ci=0.95, totals=True),
    "scores": lambda data: ff.evaluate(data, "actual", "score", by="part", metrics=["roc_auc", "ks", "brier"]),
    "both": lambda data: ff.evaluate(data, "actual", "score", threshold=0.5, metrics=["f1", "roc_auc"], ci=0.95),
    "models": lambda data: ff.evaluate(data, "actual", ["score", "other"], metrics="log_loss"),
    "curve": lambda data: ff.curve(data, "actual", "score", by="part", weight="weight"),
    "thresholds": lambda data: ff.curve(data, "actual", "score", thresholds=[0.3, 0.6]),
    "top": lambda data: ff.curve(data, "actual", "score", top=0.1),
    "best_threshold": lambda data: ff.best_threshold(data, "actual", "score", by="part"),
    "calibration": lambda data: ff.calibration(data, "actual", "score", by="part"),
    "compare": lambda data: ff.compare(data, "actual", ["score", "other"], metrics="roc_auc"),
    "long compare": lambda data: ff.compare(data, "part", "predicted", model="model", id="score", baseline=0, **MACRO),
    "segments": lambda data: ff.segments(data, "actual", "predicted", features=["part", "other"]),
}
MACRO = {"metrics": "f1", "average": "macro"}


@pytest.fixture(scope="module")
def connection():
    return duckdb.connect()


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_a_verb_scans_its_source_once(connection, call):
    rows, scans = ROWS.unique("score", maintain_order=True), []

    def scan_source(columns, predicate, *_):
        scans.append(columns)
        yield rows.filter(True if predicate is None else predicate).select(columns or pl.all())

    expected = call(register_io_source(scan_source, schema=rows.schema)).collect()
    assert len(scans) == 1
    one_shot_reader = rows.to_arrow().to_reader(max_chunksize=50)
    assert_frame_equal(call(connection.from_arrow(one_shot_reader)).pl(), expected, check_dtypes=False)


@pytest.mark.parametrize("as_text", [False, True], ids=["relation", "SQL text"])
def test_a_volatile_function_is_evaluated_once_for_each_row(as_text):
    connection, calls = duckdb.connect(), itertools.count()
    connection.create_function("is_drawn", lambda _: next(calls) < 60, ["BIGINT"], "BOOLEAN", side_effects=True)
    connection.execute(
        "CREATE VIEW drawn AS SELECT range % 2 AS y, range / 100 AS s FROM range(100) WHERE is_drawn(range)"
    )
    if as_text:
        curve = connection.sql(ff.curve(ff.sql_table("drawn", dialect="duckdb"), "y", "s")).pl()
    else:
        curve = ff.curve(connection.table("drawn"), "y", "s").pl()
    assert curve.select("tp", "fp", "fn", "tn").row(0) == (30, 30, 0, 0)
    assert next(calls) == 100


def test_a_union_of_many_models_stays_below_the_expression_depth_limit():
    rng, connection = np.random.default_rng(0), duckdb.connect(config={"max_expression_depth": 200})
    models = {f"model_{index}": rng.random(50) for index in range(12)}
    rows = pl.DataFrame({"actual": rng.integers(2, size=50), **models})
    connection.from_arrow(rows.to_arrow()).create("predictions")
    query = ff.compare(ff.sql_table("predictions", dialect="duckdb"), "actual", list(models), metrics="roc_auc")
    assert_frame_equal(connection.sql(query).pl(), ff.compare(rows, "actual", list(models), metrics="roc_auc"))


def make_scores(distribution):
    """Return two groups that are large enough for the branch and bound, with nulls and very unequal weights."""
    rng = np.random.default_rng(0)
    actual = rng.random(16_000) < 0.2
    logit = rng.normal(1.5 * actual)
    score = {
        "normal": logit,
        "skewed": 1 / (1 + np.exp(30 - 9 * logit)),
        "tied": logit.round(1),
        "constant": 0.5,
        "uninformative": rng.random(len(actual)),
        "separable": actual + rng.random(len(actual)),
        "extreme": np.select([logit > 3, logit > 2.5, logit < -2], [np.inf, logit * 1e307, -np.inf], logit),
        "float32": logit.astype(np.float32),
        "large integers": 2**62 + (logit * 2000).astype(np.int64),
    }[distribution]
    return pl.DataFrame({"actual": actual, "score": score, "weight": 10 ** rng.uniform(-3, 3, len(actual))}).select(
        "actual",
        "weight",
        score=pl.when(pl.row_index() % 50 > 0).then("score"),
        part=pl.when(pl.row_index() % 2 == 0).then(pl.lit("a")),
    )


OBJECTIVES = [
    {"metric": "f1", "by": "part"},
    {"metric": "mcc", "weight": "weight"},
    {"metric": "recall", "at_least": {"precision": 0.6}, "at_most": {"selection_rate": 0.1}},
    {"metric": "lr_minus", "zero_division": 0},
    {"metric": ff.parse_metric("cost", "(5*fn + fp) / n", higher_is_better=False), "weight": "weight", "by": "part"},
]


@pytest.mark.parametrize(
    "distribution",
    ["normal", "skewed", "tied", "constant", "uninformative", "separable", "extreme", "float32", "large integers"],
)
def test_branch_and_bound_matches_the_full_sort(connection, distribution):
    """Polars evaluates every threshold, and the conformance tests compare it with scikit-learn."""
    rows = make_scores(distribution)
    calls = [partial(ff.best_threshold, **options) for options in OBJECTIVES]
    calls += [partial(ff.evaluate, metrics="ks", **options) for options in ({"by": "part"}, {"weight": "weight"})]
    for call in calls:
        result = call(connection.from_arrow(rows.to_arrow()), "actual", "score").pl()
        assert_frame_equal(result, call(rows, "actual", "score"), rel_tol=1e-9)


@pytest.mark.parametrize("formula", ["abs(tp - 1234)", "tp / (fp - 100.5)", "CASE WHEN tp = 777 THEN 0 ELSE 1 END"])
def test_a_formula_that_is_not_monotonic_is_evaluated_at_every_threshold(connection, formula):
    rows, metric = make_scores("normal"), ff.parse_metric("loss", formula, higher_is_better=False)
    best = ff.best_threshold(connection.from_arrow(rows.to_arrow()), "actual", "score", metric=metric).pl()
    assert best["loss"].item() == ff.curve(rows, "actual", "score", metrics=[metric])["loss"].min()


@pytest.mark.parametrize(("positives", "negatives"), [(7, 12), (12, 7), (1, 9), (0, 9), (9, 0)])
def test_every_built_in_metric_is_monotonic_in_tp_and_in_fp(positives, negatives):
    """The branch and bound relies on this."""
    grid = pl.DataFrame(list(itertools.product(range(positives + 1), range(negatives + 1))), ["tp", "fp"], orient="row")
    counts = grid.with_columns(fn=positives - pl.col("tp"), tn=negatives - pl.col("fp"))
    values = counts.select(metric.from_counts() for metric in LABEL_METRICS)
    for name, column in values.to_dict().items():
        surface = column.cast(pl.Float64).to_numpy().reshape(positives + 1, -1)
        for differences in (*np.diff(surface), *np.diff(surface.T)):
            assert not ((differences > 1e-12).any() and (differences < -1e-12).any()), name
