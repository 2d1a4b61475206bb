"""A list of many models gives what each gives alone, whether or not their columns are unpivoted."""

import numpy as np
import polars as pl
import pytest
from support import tables
from support.assertions import assert_refused, assert_rows
from support.engines import Polars

import fourfold as ff

SCORES = [f"model {index}" for index in range(100)]
LABELS = [f"label {index}" for index in range(10)]


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    rows = tables.make_scored_table(0, 60)
    rows = rows.with_columns(**{name: (rows["score"] + rng.random(60)) / 2 for name in SCORES})
    rows = rows.with_columns(
        **{name: (pl.col(score) > 0.5).cast(pl.Int64) for name, score in zip(LABELS, SCORES[:10], strict=True)}
    )
    return tables.add_missing_values(rows, "actual", SCORES[3], LABELS[3])


@pytest.mark.parametrize(
    ("verb", "models", "options"),
    [
        (ff.evaluate, SCORES, {"metrics": ["roc_auc"], "by": "cutoff"}),
        (ff.evaluate, SCORES, {"metrics": ["brier", "f1"], "threshold": "cutoff", "weight": "weight", "totals": True}),
        (ff.evaluate, LABELS, {"average": "macro", "count": "count"}),
        (ff.confusion_matrix, LABELS, {}),
        (ff.report, LABELS, {}),
        (ff.curve, SCORES[:10], {"top": 0.2}),
        (ff.best_threshold, SCORES[:10], {}),
        (ff.calibration, SCORES[:10], {"bins": 3}),
        (ff.segments, LABELS, {"features": "cutoff", "metrics": ["recall"], "min_rows": 0}),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_each_model_has_its_own_result(frame_engine, frame, verb, models, options):
    result = frame_engine.run(verb, frame, "actual", models, **options)
    assert result["model"].unique(maintain_order=True).to_list() == models
    for name in (models[3], models[-1]):
        assert_rows(result.filter(model=name), Polars().run(verb, frame, "actual", [name], **options))


@pytest.mark.parametrize(("models", "metric"), [(SCORES, "roc_auc"), (LABELS, "f1")])
def test_each_challenger_is_compared_with_the_baseline(frame_engine, frame, models, metric):
    result = frame_engine.run(ff.compare, frame, "actual", models, metrics=[metric], baseline=models[1])
    assert result["model"].to_list() == [models[0], *models[2:]]
    expected = ff.compare(frame, "actual", [models[1], models[3]], metrics=[metric]).drop("q_value", strict=False)
    assert_rows(result.filter(model=models[3]), expected)


@pytest.mark.parametrize(("models", "metric"), [(SCORES[:10], "brier"), (LABELS, "f1"), (LABELS, "accuracy")])
def test_an_error_names_the_model(frame_engine, frame, models, metric):
    with assert_refused(models[7]):
        frame_engine.run(ff.evaluate, frame.with_columns(pl.col(models[7]) * 3), "actual", models, metrics=[metric])
