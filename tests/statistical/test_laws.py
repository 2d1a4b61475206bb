"""Invariants of any table, checked on Polars. test_fuzz.py compares the other engines with Polars."""

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import reference, tables
from support.assertions import assert_rows
from support.engines import Polars

import fourfold as ff

polars = Polars()
reduced_examples = settings(max_examples=settings().max_examples // 4)
LABEL = ["accuracy", "precision", "f1", "mcc", "lr_plus"]
SCORE = ["roc_auc", "average_precision", "brier"]
CALLS = {
    "labels": (ff.evaluate, "predicted", {"metrics": LABEL, "ci": 0.95}),
    "averages": (
        ff.evaluate,
        "predicted",
        {"metrics": ["f1", "mcc"], "average": "macro", "ci": 0.95, "actual": "class"},
    ),
    "scores": (ff.evaluate, "score", {"metrics": SCORE, "ci": 0.95}),
    "calibration": (ff.calibration, "score", {"ci": 0.95}),
    "compare": (
        ff.compare,
        ["second_score", "score"],
        {"metrics": ["recall", "f1", "roc_auc"], "threshold": 0.5},
    ),
    "segments": (ff.segments, "predicted", {"features": ["cutoff"], "metrics": ["recall", "f1"], "min_rows": 1}),
}


@st.composite
def frames(draw):
    """Groups from one row to sixty, so that most tables have empty cells, ties and undefined values."""
    seed = draw(st.integers(0, 10**6))
    frame = tables.stack_cases(
        {
            str(row_count): tables.make_scored_table(seed + row_count, row_count, digits=1)
            for row_count in (1, 2, 4, 8, 20, 60)
        }
    )
    return frame.with_columns((pl.col("actual") + pl.col("second")).alias("class"))


@pytest.fixture(params=CALLS, scope="module")
def run_verb(request):
    verb, predicted, verb_options = CALLS[request.param]

    def run_verb(frame, **options):
        result = polars.run(verb, frame, predicted=predicted, by="case", **verb_options, **options)
        return result.sort(pl.selectors.string(), maintain_order=True)

    return run_verb


@reduced_examples
@given(frames())
def test_a_count_equals_repeated_rows_in_any_order(run_verb, frame):
    assert_rows(run_verb(frame, count="count"), run_verb(tables.expand_counts(frame).reverse()))
    assert_rows(run_verb(frame, count="count", weight="weight"), run_verb(tables.expand_counts(frame), weight="weight"))


@reduced_examples
@given(frames(), st.sampled_from([1000, 1e-6, 1e30]))
def test_the_scale_of_the_weights_changes_no_score_and_no_interval(run_verb, frame, scale):
    assert_rows(
        run_verb(frame.with_columns(pl.col("weight") * scale), weight="weight"), run_verb(frame, weight="weight")
    )


@reduced_examples
@given(frames())
def test_constant_weights_equal_no_weights(run_verb, frame):
    assert_rows(run_verb(frame.with_columns(weight=0.3), weight="weight"), run_verb(frame))


@reduced_examples
@given(frames())
def test_groups_are_independent(run_verb, frame):
    assert_rows(run_verb(frame).filter(case="20"), run_verb(frame.filter(case="20")))


@reduced_examples
@given(frames())
def test_ranking_metrics_are_invariant_under_monotonic_transforms(frame):
    transformed = frame.with_columns((pl.col("score") * 9).exp() - 50)
    options = {"predicted": "score", "by": "case", "metrics": list(reference.RANKING), "ci": 0.95}
    assert_rows(*(polars.run(ff.evaluate, data, **options) for data in (transformed, frame)))


@reduced_examples
@given(frames())
def test_results_are_invariant_under_relabeling(frame):
    renamed = tables.name_classes(frame, ["z", "a", "m"], ["class", "predicted"])
    options = {"actual": "class", "by": "case", "metrics": LABEL, "average": "weighted", "ci": 0.95}
    assert_rows(*(polars.run(ff.evaluate, data, **options) for data in (renamed, frame)))


@reduced_examples
@given(frames())
def test_swapping_the_models_negates_the_difference(frame):
    _, models, options = CALLS["compare"]
    forward, backward = (
        polars.run(ff.compare, frame, "actual", order, by="case", **options) for order in (models, models[::-1])
    )
    assert_rows(
        backward,
        forward.select("p_value", difference=-pl.col("difference"), low=-pl.col("high"), high=-pl.col("low")),
    )
