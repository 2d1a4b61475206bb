"""Intervals: the default ones against `support.adjusted`, and the classical ones against textbooks."""

import itertools
from decimal import Decimal, localcontext

import numpy as np
import polars as pl
import pytest
from statsmodels.stats.contingency_tables import Table2x2
from statsmodels.stats.inter_rater import cohens_kappa
from support import adjusted, inference, reference, tables
from support.assertions import assert_rows
from support.inference import BOUNDS, PROPORTIONS, build_interval_columns

import fourfold as ff

local = pytest.mark.local
macros = pytest.mark.also("macros")
WEIGHTED, CLASSICAL = {"weight": "weight", "count": "count"}, {"method": "classical"}
PROBABILITIES = {index: f"p_{index}" for index in range(3)}


def assert_intervals(engine, frame, metrics, compute_expected, predicted="predicted", ci=0.95, **options):
    """`compute_expected(rows, metric)` returns the interval of one case."""
    expected = [
        keys
        | {
            name: end
            for metric in metrics
            for name, end in build_interval_columns(metric, compute_expected(rows, metric)).items()
        }
        for keys, rows in reference.split_groups(frame, "case")
    ]
    result = engine.run(ff.evaluate, frame, "actual", predicted, by="case", metrics=list(metrics), ci=ci, **options)
    assert_rows(result, expected, tolerance=1e-8)


def assert_adjusted(engine, frame, metrics, predicted="predicted", **options):
    def compute_expected(rows, metric):
        return adjusted.compute_interval(rows, metric, predicted, **options)

    assert_intervals(engine, frame, metrics, compute_expected, predicted, **options)


def make_probability_cases():
    return tables.stack_cases(
        {"a": tables.make_classified_table(7, 70, 3), "b": tables.make_classified_table(8, 40, 3)}
    )


def make_score_cases():
    small = tables.make_scored_table(0, 14)
    cases = {"a": tables.make_scored_table(1, 80), "tied": tables.make_scored_table(3, 60, prevalence=0.2, digits=1)}
    return tables.stack_cases(cases | {"perfect": small.with_columns(score=pl.col("actual") * 0.6 + 0.2)})


@local
def test_each_metric_is_followed_by_its_bounds(engine):
    result = engine.run(ff.evaluate, tables.make_large_cases(), metrics=["mcc", "recall"], ci=0.95)
    assert result.columns[2:] == ["mcc", "mcc_low", "mcc_high", "recall", "recall_low", "recall_high"]


@macros
@pytest.mark.parametrize("ci", [0.95, 0.5, 0.999999])
def test_a_proportion_gets_wilsons_interval(engine, ci):
    def compute_expected(rows, metric):
        successes, trials = inference.count_successes_and_trials(
            reference.Sample.from_frame(rows, count="count"), metric
        )
        return inference.compute_wilson_interval(successes / trials, trials, ci) if trials else (None, None)

    assert_intervals(engine, tables.make_binary_cases(), PROPORTIONS, compute_expected, ci=ci, count="count")


@macros
@pytest.mark.parametrize("options", [{}, WEIGHTED], ids=str)
def test_binary_label_metrics(engine, options):
    assert_adjusted(engine, tables.make_large_cases(), ["accuracy", "recall", "precision", *BOUNDS], **options)


@local
def test_empty_cells(engine):
    counts = [(9, 0, 4, 20), (0, 3, 4, 20), (9, 0, 0, 20), (0, 0, 5, 95), (0, 3, 4, 0)]
    frame = tables.stack_cases({str(i): tables.make_count_table(*each) for i, each in enumerate(counts)})
    assert_adjusted(engine, frame, ["f1", "g_mean", "kappa"], count="count")


@macros
@pytest.mark.parametrize(("average", "options"), [("weighted", WEIGHTED), ("macro", {}), ("micro", {})], ids=str)
def test_multiclass_label_metrics(engine, average, options):
    frame = pl.concat(
        [
            tables.make_large_multiclass_cases().drop("^p_.*$"),
            tables.make_multiclass_cases().filter(case="ordinary").drop("^p_.*$"),
        ]
    )
    metrics = ["accuracy", "precision", "f1", "mcc", "balanced_accuracy"]
    assert_adjusted(engine, frame, metrics, average=average, **options)


def test_score_metrics(engine):
    assert_adjusted(engine, make_score_cases(), adjusted.ERROR_COSTS, "score", **WEIGHTED)


@local
@pytest.mark.parametrize(("average", "options"), [("weighted", WEIGHTED), ("macro", {}), ("micro", {})], ids=str)
def test_score_metrics_of_class_probabilities(engine, average, options):
    metrics = ["roc_auc", "average_precision", "brier", "log_loss"]
    assert_adjusted(engine, make_probability_cases(), metrics, PROBABILITIES, average=average, **options)


def test_ks_and_calibration_error_get_conservative_bounds(engine):
    def compute_expected(rows, metric):
        actual, score, weights = rows.select("actual", "score", "weight").to_numpy().T
        value, z = reference.SCORE[metric](actual == 1, score, weights), adjusted.Z_95
        if metric == "ks":
            scale = np.sqrt(sum(1 / adjusted.compute_size(weights[actual == label]) for label in (0, 1)))
            return np.clip([value - scale * np.sqrt(np.log(40) / 2), value + z * scale / 2], 0, 1)
        variances = np.bincount(
            np.digitize(score, np.arange(1, 10) / 10), (weights * (score - actual) / weights.sum()) ** 2
        )
        margin = z * np.sqrt(variances.sum() + 0.5 / adjusted.compute_size(weights) ** 2)
        return np.clip([value - np.sqrt(2 * variances / np.pi).sum() - margin, value + margin], 0, 1)

    frame = tables.make_large_cases().with_columns(pl.col("score") ** 4)
    assert_intervals(engine, frame, ["ks", "calibration_error"], compute_expected, "score", weight="weight")


@local
@pytest.mark.parametrize(
    ("table", "metrics", "average"),
    [
        (tables.make_large_cases, ["recall", "accuracy", *BOUNDS], None),
        (tables.make_large_multiclass_cases, ["accuracy", "f1", "specificity", "mcc", *reference.ORDINAL], "weighted"),
    ],
)
def test_classical_label_metrics_get_the_plain_delta_method(engine, table, metrics, average):
    bounds = BOUNDS | dict.fromkeys(reference.ORDINAL, (-1, 1))

    def compute_expected(rows, metric):
        sample = reference.Sample.from_frame(rows, **WEIGHTED)
        value, variance = inference.compute_estimate_and_variance(sample, metric, average)
        if metric in ("recall", "accuracy"):
            return inference.compute_wilson_interval(value, value * (1 - value) / variance)
        return inference.compute_delta_interval(value, variance, bounds.get(metric, (0, 1)))

    assert_intervals(engine, table(), metrics, compute_expected, average=average, **WEIGHTED, **CLASSICAL)


@macros
@pytest.mark.parametrize("verb", [ff.evaluate, ff.report])
def test_an_interval_does_not_depend_on_what_the_classes_are_called(engine, verb):
    numbered = tables.make_large_multiclass_cases()
    named = numbered.with_columns(pl.format("class {}", name).alias(name) for name in ("actual", "predicted"))
    options = {"metrics": ["f1", "mcc"], "ci": 0.95} | ({"average": "macro"} if verb is ff.evaluate else {})
    assert_rows(*(engine.run(verb, frame, **options).drop("label", strict=False) for frame in (named, numbered)))


@local
def test_ratios_and_kappa_agree_with_statsmodels(engine):
    table = np.array([[30, 20], [10, 40]])
    kappa = cohens_kappa(table)
    expected = (
        build_interval_columns("diagnostic_odds_ratio", Table2x2(table).oddsratio_confint())
        | build_interval_columns("lr_plus", Table2x2(table).riskratio_confint())
        | build_interval_columns("kappa", inference.compute_delta_interval(kappa.kappa, kappa.var_kappa, (-1, 1)))
    )
    options = {"metrics": ["diagnostic_odds_ratio", "lr_plus", "kappa"], "count": "count", "ci": 0.95} | CLASSICAL
    assert_rows(engine.run(ff.evaluate, tables.make_count_table(30, 10, 20, 40), **options), [expected])


def compute_exact_mcc(tp, fp, fn, tn):
    return (tp * tn - fp * fn) / ((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)).sqrt()


def compute_exact_moments(function, counts):
    """The value and variance of a function that no scale changes, to 80 digits."""
    with localcontext(prec=80):
        counts, step = np.array([Decimal(each) for each in counts]), Decimal("1e-30")
        gradients = [
            (function(*counts + step * direction) - function(*counts)) / step for direction in np.eye(4, dtype=object)
        ]
        return float(function(*counts)), float(np.square(gradients) @ counts)


@macros
def test_a_huge_class_costs_no_precision(engine):
    counts = [(3, 2, 4, 10**10), (3, 0, 4, 10**12), (10**12, 2, 4, 3)]
    frame = tables.stack_cases({str(i): tables.make_count_table(*each) for i, each in enumerate(counts)})
    estimates = (
        adjusted.Estimate(
            float(compute_exact_mcc(*map(Decimal, each))),
            *compute_exact_moments(compute_exact_mcc, np.add(each, 0.5)),
            None,
            -1,
            1,
            None,
        )
        for each in counts
    )
    expected = [build_interval_columns("mcc", each.compute_interval()) for each in estimates]
    assert_rows(engine.run(ff.evaluate, frame, by="case", metrics=["mcc"], count="count", ci=0.95), expected)


@local
def test_a_huge_class_costs_no_precision_in_a_comparison(engine):
    """Past 1e11 rows that both models get right, more of them change nothing."""
    rows = pl.DataFrame(list(itertools.product([0, 1], repeat=3)), ["actual", "second", "predicted"], orient="row")
    counts = {str(power): pl.Series([10**power, 2, 3, 1, 4, 6, 2, 9]) for power in (11, 12)}
    frame = tables.stack_cases({name: rows.with_columns(count=each) for name, each in counts.items()})
    options = {"by": "case", "metrics": ["mcc"], "count": "count"}
    result = engine.run(ff.compare, frame, "actual", ["second", "predicted"], **options).select(
        "low", "high", "p_value"
    )
    assert_rows(result.head(1), result.tail(1))


@local
def test_rounding_errors_are_not_a_variance(engine):
    """The mean share of the classes is 1 / k for any rows, and so is the same for any two models."""
    frame = tables.make_large_multiclass_cases()
    options = {"by": "case", "weight": "weight", "ci": 0.95, "metrics": ["selection_rate"], "average": "macro"}
    result = engine.run(ff.evaluate, frame, **options)
    assert (result["selection_rate_high"] - result["selection_rate_low"]).min() > 0.001
    assert_rows(engine.run(ff.compare, frame, "actual", ["second", "predicted"], **options), [{"p_value": 1}] * 2)


@local
@pytest.mark.parametrize("options", [{}, {"count": "count"}], ids=str)
def test_classical_scores_get_delongs_interval_and_that_of_a_mean(engine, options):
    def compute_expected(rows, metric):
        actual, score = (adjusted.expand_rows(rows, options)[0][name].to_numpy() for name in ("actual", "score"))
        variance = (
            np.var((actual - score) ** 2, ddof=1) / len(score)
            if metric == "brier"
            else inference.compute_delong_variance(actual, score)
        )
        value = reference.SCORE[metric](actual == 1, score, np.ones(len(score)))
        return np.clip(inference.compute_delta_interval(value, variance, (None, None), 0.9), 0, 1)

    assert_intervals(
        engine, make_score_cases(), ["roc_auc", "brier"], compute_expected, "score", 0.9, **options, **CLASSICAL
    )


def make_rare_errors(row_count):
    actual = np.isin(np.arange(row_count), [row_count - 9, row_count - 1]).astype(int)
    return pl.DataFrame({"actual": actual, "score": np.linspace(0.001, 0.05, row_count)})


@local
def test_rows_of_no_weight_and_a_second_class_column_do_not_change_an_interval(engine):
    def get_upper_end(frame, predicted="score", **options):
        return engine.run(ff.evaluate, frame, "actual", predicted, metrics="brier", ci=0.95, **options)["brier_high"][0]

    frame = make_rare_errors(60).with_columns(rest=1 - pl.col("score"))
    padded = pl.concat(frame.with_columns(weight=weight) for weight in (1.0, 0.0))
    assert get_upper_end(padded, weight="weight") == pytest.approx(get_upper_end(frame))
    assert get_upper_end(frame, {0: "rest", 1: "score"}) == pytest.approx(2 * get_upper_end(frame))


@local
def test_wilsons_interval_contains_its_estimate_to_the_last_digit(engine):
    frame = pl.DataFrame({"actual": [0, 0], "predicted": [0, 1], "count": 10**12, "weight": [1, 1e-12]}, strict=False)
    (row,) = engine.run(ff.evaluate, frame, metrics="accuracy", ci=0.95, **WEIGHTED).to_dicts()
    assert row["accuracy_low"] <= row["accuracy"] <= row["accuracy_high"]


@local
def test_a_class_in_a_report_gets_the_interval_that_evaluate_gives_it(engine):
    frame, options = make_rare_errors(100).with_columns(rest=1 - pl.col("score")), {"metrics": "roc_auc", "ci": 0.95}
    alone = engine.run(ff.evaluate, frame, "actual", "score", **options)
    classes = engine.run(ff.report, frame, "actual", {0: "rest", 1: "score"}, **options)
    assert_rows(classes.filter(label="1"), alone.drop("n").to_dicts())


def assert_valid_intervals(result, metrics):
    for metric in metrics:
        value, low, high = (pl.col(metric + suffix) for suffix in ("", "_low", "_high"))
        is_valid = (low <= value) & (value <= high) & (low < high) & low.is_finite() & high.is_finite()
        is_correct = pl.when(value.is_null()).then(low.is_null() & high.is_null()).otherwise(is_valid.fill_null(False))
        assert result.filter(~is_correct).select(pl.first(), value, low, high).rows() == [], metric


@local
@pytest.mark.parametrize("options", [{}, {"weight": "weight"}, {"average": "macro"}], ids=str)
def test_on_every_tiny_table_an_interval_contains_its_estimate_and_has_a_width(engine, options):
    tiny = {str(each): tables.make_count_table(*each) for each in itertools.product([0, 1, 2, 50], repeat=4)}
    frame = tables.add_weights(tables.stack_cases(tiny).rename({"count": "rows"}), np.random.default_rng(0))
    metrics = [*PROPORTIONS, *BOUNDS]
    assert_valid_intervals(
        engine.run(ff.evaluate, frame, by="case", metrics=metrics, count="rows", ci=0.95, **options), metrics
    )


@local
@pytest.mark.parametrize("options", [{}, WEIGHTED], ids=str)
@pytest.mark.parametrize(
    ("table", "predicted", "metrics", "average"),
    [
        (tables.make_binary_cases, "score", [*reference.SCORE], None),
        (tables.make_multiclass_cases, "predicted", ["precision", "f1", "npv", *reference.MULTICLASS], "macro"),
        (tables.make_multiclass_cases, "predicted", ["recall", "f1", "jaccard", *reference.ORDINAL], "weighted"),
        (tables.make_multiclass_cases, "predicted", ["recall", "f1", "specificity"], "micro"),
    ],
)
def test_in_degenerate_groups_an_interval_contains_its_estimate_and_has_a_width(
    engine, table, predicted, metrics, average, options
):
    options = options | {"by": "case", "metrics": metrics, "average": average, "ci": 0.95}
    assert_valid_intervals(engine.run(ff.evaluate, table(), "actual", predicted, **options), metrics)


@local
@pytest.mark.parametrize("constant", ["actual", "predicted"])
def test_rounding_errors_are_not_a_width(engine, constant):
    """Beside a constant column every kappa is 0, so its gradients cancel."""
    random = np.random.default_rng(0)
    frame = pl.DataFrame({name: random.integers(4, size=200) for name in ("case", "actual", "predicted")})
    frame = tables.add_weights(frame.with_columns(pl.lit(1).alias(constant)), random)
    result = engine.run(ff.evaluate, frame, by="case", metrics=[*reference.ORDINAL], ci=0.95, **WEIGHTED)
    for metric in reference.ORDINAL:
        assert (result[f"{metric}_high"] - result[f"{metric}_low"]).min() > 0.01


@local
def test_a_constant_with_no_bounds_has_no_interval(engine):
    one = ff.parse_metric("one", "tp / (tp + fn) + fn / (tp + fn)")
    result = engine.run(ff.evaluate, tables.make_count_table(7, 3, 3, 7), metrics=[one], count="count", ci=0.95)
    assert_rows(result, [{"one": 1, "one_low": None, "one_high": None}])


@local
def test_a_proportion_that_declares_no_bounds_gets_wilsons_interval(engine):
    metrics = [ff.parse_metric("own", "tp / (tp + fn)"), "recall"]
    result = engine.run(ff.evaluate, tables.make_binary_cases(), by="case", metrics=metrics, ci=0.95)
    assert_rows(result, result.select(own_low="recall_low", own_high="recall_high"))
