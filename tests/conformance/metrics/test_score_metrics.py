"""AUC and the other score metrics, in every interface."""

from math import inf, log

import numpy as np
import polars as pl
import pytest
from support import reference, tables
from support.aggregates import AGGREGATES
from support.assertions import assert_rows, assert_scores
from support.reference import RANKING, SCORE

import fourfold as ff

pytestmark = pytest.mark.also(*AGGREGATES)
local = pytest.mark.local
score = pl.col("score")


def assert_matches_reference(engine, frame, metrics, by="case", **options):
    options |= {"metrics": list(metrics), "by": by}
    result = engine.run(ff.evaluate, frame, "actual", "score", **options)
    assert_scores(result, reference.evaluate(frame, "actual", "score", **options))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"weight": "weight", "count": "count"},
        {"weight": "weight"},
        {"count": "count"},
        {"positive": 0},
        {"zero_division": 0},
        {"by": None},
    ],
    ids=str,
)
def test_score_metrics(engine, options):
    assert_matches_reference(engine, tables.make_binary_cases(), SCORE, **options)


@local
@pytest.mark.parametrize("metric", SCORE)
def test_each_metric_in_isolation(engine, metric):
    """A metric that shares its sort with no other may use a specialized kernel."""
    assert_matches_reference(engine, tables.make_binary_cases(), [metric])


def test_label_and_score_metrics_mix_at_a_threshold(engine):
    frame = tables.name_classes(tables.make_binary_cases(), ["stay", "churn"], ["actual"])
    assert_matches_reference(
        engine, frame, ["f1", "roc_auc", "mcc", "brier", "average_precision"], threshold=0.7, positive="churn"
    )


@local
@pytest.mark.parametrize("options", [{}, {"weight": "weight"}], ids=str)
def test_ties_are_one_threshold(engine, options):
    cases = {str(seed): tables.make_scored_table(seed, 3 + seed) for seed in range(30)}
    assert_matches_reference(
        engine, tables.stack_cases(cases).with_columns((score * 3).round() / 3), RANKING, **options
    )


def test_extreme_scores_are_ranked_correctly(engine):
    rows = tables.make_scored_table(0, 40)
    extremes = pl.when(score > 0.7).then(inf).when(score < 0.3).then(-inf).otherwise(score)
    cases = {
        "negative": -100 * score,
        "infinite": extremes,
        "close": 1 + (score * 50).round() * 2**-52,
        "tiny": score * 1e-300,
        "huge": score * 1e300,
        "zeros": pl.when(score > 0.5).then(0.0).otherwise(-0.0),
    }
    assert_matches_reference(
        engine,
        tables.stack_cases({name: rows.with_columns(score=expression) for name, expression in cases.items()}),
        RANKING,
    )


@local
@pytest.mark.parametrize(
    "scores",
    [
        score.cast(pl.Float32),
        (score * 200).cast(pl.UInt8),
        (score * 20).cast(pl.Int64) - 10,
        score.cast(pl.Decimal(6, 3)),
        score > 0.5,
    ],
    ids=["float32", "uint8", "int64", "decimal", "boolean"],
)
def test_scores_may_have_any_numeric_type(engine, scores):
    assert_matches_reference(
        engine, tables.make_large_cases().with_columns(scores).cast({"actual": pl.Boolean}), RANKING
    )


@pytest.mark.parametrize("weight", [None, "weight"])
def test_integer_scores_beyond_float_precision_stay_distinct(engine, weight):
    frame = pl.DataFrame({"actual": [0, 1, 0, 1], "predicted": [2**62 + offset for offset in range(4)], "weight": 2.0})
    assert_rows(engine.run(ff.evaluate, frame, metrics=["roc_auc"], weight=weight), [{"roc_auc": 0.75}])


@local
def test_float32_probabilities_are_scored_in_float64(engine):
    assert_matches_reference(engine, tables.make_large_cases().cast({"score": pl.Float32}), ["log_loss", "brier"])


@local
def test_log_loss_clips_at_float64_epsilon(engine):
    frame = pl.DataFrame({"actual": [1, 0], "predicted": [0.0, 1.0]})
    result = engine.run(ff.evaluate, frame, metrics=["log_loss"])
    assert_rows(result, [{"log_loss": -log(np.finfo(float).eps)}])


@local
def test_an_empty_table_returns_nulls(engine):
    result = engine.run(ff.evaluate, tables.make_binary_cases().clear(), "actual", "score", metrics=list(SCORE))
    assert_scores(result, [{"n": 0} | dict.fromkeys(SCORE)])


@local
def test_input_that_spans_several_batches(engine):
    frame = tables.make_scored_table(0, 300_000, digits=5).with_columns(case=pl.col("count"))
    assert_matches_reference(engine, frame, ["roc_auc", "average_precision"])
