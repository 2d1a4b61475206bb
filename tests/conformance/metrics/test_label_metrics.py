"""Every label metric, in every interface, on tables with one edge case per group."""

import polars as pl
import pytest
from support import reference, tables
from support.aggregates import AGGREGATES
from support.assertions import assert_rows, assert_scores
from support.reference import LABEL, MULTICLASS, ORDINAL

import fourfold as ff

pytestmark = pytest.mark.also("duckdb-sql", "macros", *AGGREGATES)
local = pytest.mark.local
WEIGHTED = {"weight": "weight", "count": "count"}
CORE_METRICS = ["precision", "recall", "f1", "specificity", "accuracy", "mcc"]
LABELS = pl.col("actual", "predicted")


def assert_matches_reference(engine, frame, predicted="predicted", **options):
    result = engine.run(ff.evaluate, frame, "actual", predicted, by="case", **options)
    assert_scores(result, reference.evaluate(frame, "actual", predicted, by="case", **options))


@pytest.mark.parametrize(
    "options",
    [
        {},
        WEIGHTED,
        {"weight": "weight"},
        {"count": "count"},
        {"positive": 0},
    ],
    ids=str,
)
def test_binary_metrics(engine, options):
    assert_matches_reference(engine, tables.make_binary_cases(), metrics=LABEL, **options)


@local
@pytest.mark.parametrize("zero_division", [0, 1])
def test_zero_division_replaces_undefined_values(engine, zero_division):
    assert_matches_reference(
        engine,
        tables.make_binary_cases(),
        metrics=[*CORE_METRICS, "kappa", "lr_plus", "g_mean"],
        zero_division=zero_division,
    )


@pytest.mark.parametrize("threshold", [0.7, "cutoff", 0])
def test_a_score_at_or_above_the_threshold_is_positive(engine, threshold):
    assert_matches_reference(
        engine,
        tables.make_binary_cases(),
        "score",
        metrics=["tp", "fp", "fn", "tn", *CORE_METRICS],
        threshold=threshold,
    )


def test_a_float32_score_is_compared_with_the_threshold_in_float32(engine):
    frame = pl.DataFrame({"actual": 1, "predicted": pl.Series([0.7, 0.69999, 0.70001, 0.1], dtype=pl.Float32)})
    assert_rows(engine.run(ff.evaluate, frame, metrics=["recall"], threshold=0.7), [{"recall": 0.5}])


@local
def test_a_fractional_threshold_is_not_rounded_for_integer_scores(engine):
    frame = pl.DataFrame({"actual": [1, 1, 1, 1], "predicted": [1, 2, 3, 4]})
    assert_rows(engine.run(ff.evaluate, frame, metrics=["recall"], threshold=2.2), [{"recall": 0.5}])


@pytest.mark.parametrize(
    ("average", "options"),
    [
        ("macro", {}),
        ("weighted", WEIGHTED),
        ("micro", WEIGHTED),
        ("macro", {"zero_division": "skip"}),
        ("weighted", {"zero_division": "skip"}),
        ("macro", {"zero_division": 1, **WEIGHTED}),
        ("weighted", {"zero_division": 0}),
    ],
    ids=str,
)
def test_class_averages(engine, average, options):
    metrics = [*CORE_METRICS, "jaccard", "npv", "fnr", "fdr", "g_mean", "informedness", "lr_plus"]
    assert_matches_reference(
        engine, tables.name_classes(tables.make_multiclass_cases()), metrics=metrics, average=average, **options
    )


@local
def test_an_average_of_zero_one_labels_includes_both_classes(engine):
    assert_matches_reference(engine, tables.make_binary_cases(), metrics=CORE_METRICS, average="macro", **WEIGHTED)


@local
def test_an_average_at_a_threshold_includes_both_classes(engine):
    assert_matches_reference(
        engine, tables.make_binary_cases(), "score", metrics=CORE_METRICS, average="macro", threshold=0.5
    )


@pytest.mark.parametrize("options", [{}, WEIGHTED], ids=str)
def test_multiclass_metrics_need_no_average(engine, options):
    frame = tables.name_classes(tables.make_multiclass_cases(), [-2, 0, 1, 7])
    assert_matches_reference(engine, frame, metrics=[*MULTICLASS, *ORDINAL], **options)


def test_positive_selects_one_vs_rest(engine):
    metrics = [*CORE_METRICS, "kappa", "balanced_accuracy"]
    assert_matches_reference(
        engine, tables.name_classes(tables.make_multiclass_cases()), metrics=metrics, positive="dog"
    )


@pytest.mark.parametrize(
    ("actual", "predicted"),
    [
        (pl.Boolean, pl.Boolean),
        (pl.Float64, pl.Float32),
        (pl.Boolean, pl.Int64),
        (pl.UInt8, pl.Boolean),
        (pl.Int8, pl.UInt64),
        (pl.Int32, pl.Float64),
        (pl.Decimal(5, 2), pl.Int16),
    ],
    ids=str,
)
def test_zero_and_one_may_have_any_type(engine, actual, predicted):
    frame = tables.make_binary_cases().cast({"actual": actual, "predicted": predicted})
    result = engine.run(ff.evaluate, frame, by="case", metrics=CORE_METRICS)
    assert_scores(result, reference.evaluate(tables.make_binary_cases(), by="case", metrics=CORE_METRICS))


@local
@pytest.mark.parametrize("options", [{"average": "macro"}, {"positive": "dog"}], ids=str)
@pytest.mark.parametrize(
    ("actual", "predicted"),
    [
        (pl.Categorical, pl.Categorical),
        (pl.Enum(tables.ANIMALS), pl.String),
        (pl.Enum(tables.ANIMALS), pl.Enum(tables.ANIMALS[::-1])),
    ],
    ids=["categorical", "enum and text", "two enums"],
)
def test_text_labels_may_have_any_type(engine, actual, predicted, options):
    frame = tables.name_classes(tables.make_multiclass_cases()).cast({"actual": actual, "predicted": predicted})
    assert_matches_reference(engine, frame, metrics=CORE_METRICS, **options)


def test_a_nan_label_is_missing(engine):
    frame = tables.make_multiclass_cases().with_columns(LABELS.cast(pl.Float64).fill_null(float("nan")))
    assert_matches_reference(engine, frame, metrics=CORE_METRICS, average="macro")


@local
def test_integer_labels_beyond_float_precision_stay_distinct(engine):
    frame = tables.name_classes(tables.make_multiclass_cases(), [2**62 + offset for offset in range(4)])
    assert_matches_reference(engine, frame, metrics=CORE_METRICS, average="macro")
    assert_matches_reference(engine, frame, metrics=CORE_METRICS, positive=2**62 + 1)


def test_an_empty_table_returns_nulls(engine):
    result = engine.run(ff.evaluate, tables.make_binary_cases().clear(), metrics=CORE_METRICS)
    assert_scores(result, [{"n": 0, "n_missing": 0} | dict.fromkeys(CORE_METRICS)])


def test_counts_beyond_32_bits_do_not_overflow(engine):
    small = tables.make_count_table(20, 11, 7, 21)
    huge = pl.concat([small.with_columns((pl.col("count") * 10**8).cast(pl.Int32))] * 3)
    metrics = [*CORE_METRICS, "kappa", "diagnostic_odds_ratio"]
    [expected] = reference.evaluate(small, metrics=metrics, count="count")
    result = engine.run(ff.evaluate, huge, metrics=metrics, count="count")
    assert_scores(result, [expected | {"n": 59 * 3 * 10**8}])


@local
def test_an_empty_cell_is_exactly_zero_whatever_the_weights(engine):
    """A count computed by subtraction keeps a rounding error, and then x/0 becomes a huge number."""
    frame = tables.stack_cases({str(seed): tables.make_scored_table(seed, 25) for seed in range(20)})
    metrics = ["specificity", "npv", "lr_plus", "lr_minus", "diagnostic_odds_ratio", "mcc", "kappa"]
    for replacement in (LABELS.clip(1, 1), pl.col("actual").clip(1, 1), pl.col("actual").alias("predicted")):
        assert_matches_reference(engine, frame.with_columns(replacement), metrics=metrics, weight="weight")
    three_classes = frame.with_columns(actual=2, predicted=pl.col("predicted") + pl.col("second"))
    assert_matches_reference(
        engine, three_classes, metrics=metrics, weight="weight", average="macro", zero_division="skip"
    )


@local
def test_float32_weights_are_summed_in_float64(engine):
    frame = tables.make_large_cases().with_columns(pl.col("weight").cast(pl.Float32))
    assert_matches_reference(engine, frame, metrics=["tp", *CORE_METRICS], **WEIGHTED)


@local
def test_aliases_are_the_same_metrics(engine):
    aliases = {
        "sensitivity": "recall",
        "tpr": "recall",
        "ppv": "precision",
        "tnr": "specificity",
        "youden_j": "informedness",
        "dice": "f1",
        "iou": "jaccard",
    }
    result = engine.run(ff.evaluate, tables.make_large_cases(), metrics=list(aliases))
    assert_scores(result, reference.evaluate(tables.make_large_cases(), metrics=aliases))


@local
def test_fbeta_is_f1_by_default(engine):
    result = engine.run(ff.evaluate, tables.make_multiclass_cases(), by="case", metrics=["fbeta"], average="macro")
    expected = reference.evaluate(tables.make_multiclass_cases(), by="case", metrics={"fbeta": "f1"}, average="macro")
    assert_scores(result, expected)


@local
def test_an_all_negative_classifier_on_imbalanced_labels(engine):
    frame = pl.DataFrame({"actual": [1] * 5 + [0] * 95, "predicted": 0})
    expected = {"accuracy": 0.95, "recall": 0, "precision": None, "mcc": None}
    assert_rows(engine.run(ff.evaluate, frame, metrics=list(expected)), [expected])
