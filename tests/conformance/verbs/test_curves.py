"""The verbs that sweep a score: `curve`, `best_threshold` and `calibration`."""

from math import inf

import duckdb
import numpy as np
import polars as pl
import pytest
from sklearn import calibration as sk_calibration
from sklearn import metrics as sk
from support import inference, reference, tables
from support.assertions import assert_rows

import fourfold as ff

local = pytest.mark.local
CELLS = ["tp", "fp", "fn", "tn"]
DEFAULTS = ["precision", "recall", "fpr"]
WEIGHTED = {"weight": "weight", "count": "count"}


def compute_curve_points(rows, metrics=DEFAULTS, thresholds=None, **options):
    """Yield the curve of one group, recomputing the counts at each threshold."""
    sample = reference.Sample.from_frame(rows, "actual", "score", threshold=0, **options)
    weights, is_positive = sample.count * sample.weight, sample.actual == 1
    for threshold in np.unique(sample.score if thresholds is None else thresholds):
        is_predicted_positive = sample.score >= threshold
        cells = [
            weights[side & label].sum()
            for side in (is_predicted_positive, ~is_predicted_positive)
            for label in (is_positive, ~is_positive)
        ]
        matrix = np.reshape(cells, (2, 2)).T
        yield {"threshold": threshold} | {
            metric: reference.compute_from_matrix(metric, matrix, [1, 0]) for metric in [*CELLS, *metrics]
        }


def compute_curves(frame, **options):
    return [
        keys | point
        for keys, rows in reference.split_groups(frame, "case")
        for point in compute_curve_points(rows, **options)
    ]


@local
def test_curve_matches_scikit_learn(engine):
    frame = tables.make_scored_table(0, 200, digits=2)
    fpr, recall, thresholds = sk.roc_curve(frame["actual"], frame["score"], drop_intermediate=False)
    precision = sk.precision_recall_curve(frame["actual"], frame["score"])[0]
    result = engine.run(ff.curve, frame, "actual", "score")
    assert result.columns == ["threshold", *CELLS, *DEFAULTS]
    assert_rows(result, pl.DataFrame({"threshold": thresholds, "fpr": fpr, "recall": recall})[1:].reverse())
    assert_rows(result, pl.DataFrame({"precision": precision[:-1]}))


@pytest.mark.also("macros")
@pytest.mark.parametrize("options", [{"positive": 0}, WEIGHTED], ids=str)
def test_a_point_for_every_distinct_score(engine, options):
    frame = tables.make_binary_cases().filter(
        ~pl.col("case").is_in(["unlabelled", "unanswered", "zeros"], nulls_equal=True)
    )
    options = options | {"metrics": ["f1", "mcc", "npv", "lr_plus"]}
    assert_rows(engine.run(ff.curve, frame, "actual", "score", by="case", **options), compute_curves(frame, **options))


def test_given_thresholds_ascend_in_every_group(engine):
    options = {"thresholds": [0.7, -1, 0.3, 0.55, 2], "weight": "weight"}
    result = engine.run(ff.curve, tables.make_binary_cases(), "actual", "score", by="case", **options)
    assert_rows(result, compute_curves(tables.make_binary_cases(), **options))


@local
def test_infinite_scores_are_thresholds_too(engine):
    frame = pl.DataFrame({"actual": [0, 1, 0, 1, 1], "score": [-inf, -inf, 0, inf, inf]})
    assert_rows(engine.run(ff.curve, frame, "actual", "score"), compute_curve_points(frame))


@local
def test_a_float32_score_is_compared_with_the_threshold_in_float32(engine):
    frame = pl.DataFrame({"actual": 1, "score": pl.Series([0.1, 0.7, 0.9], dtype=pl.Float32)})
    result = engine.run(ff.curve, frame, "actual", "score", thresholds=[0.7, 0.9])
    assert_rows(result, [{"threshold": 0.7, "tp": 2}, {"threshold": 0.9, "tp": 1}])


@pytest.mark.parametrize("options", [{}, WEIGHTED], ids=str)
def test_top_is_the_lowest_threshold_within_the_budget(engine, options):
    shares, expected = [0.001, 0.1, 0.29, 1], []
    for keys, rows in reference.split_groups(tables.make_large_cases(), "case"):
        curve = list(compute_curve_points(rows, ["lift", "recall", "selection_rate"], **options))
        for share in shares:
            within_budget = (point for point in curve if point["selection_rate"] <= share)
            expected.append(keys | {"top": share} | next(within_budget, {"threshold": None, "lift": None}))
    metrics = ["lift", "recall", "selection_rate"]
    result = engine.run(
        ff.curve, tables.make_large_cases(), "actual", "score", by="case", top=shares, metrics=metrics, **options
    )
    assert result.columns == ["case", "top", "threshold", *CELLS, *metrics]
    assert_rows(result, expected)


@local
def test_top_includes_a_selection_rate_equal_to_the_limit(engine):
    frame = pl.DataFrame({"actual": 1, "score": np.arange(100.0)})
    result = engine.run(ff.curve, frame, "actual", "score", top=[0.07, 0.29, 0.57])
    assert result["tp"].to_list() == [7, 29, 57]


@pytest.mark.parametrize(
    ("metric", "sign", "at_least", "at_most"),
    [
        ("f1", 1, {}, {}),
        ("recall", 1, {"precision": 0.8}, {"fpr": 0.25}),
        ("error_rate", -1, {}, {}),
        ("fpr", -1, {"recall": 0.5}, {}),
        ("mcc", 1, {}, {}),
    ],
)
def test_the_best_threshold_is_the_highest_of_those_that_tie(engine, metric, sign, at_least, at_most):
    expected = []
    for keys, rows in reference.split_groups(tables.make_binary_cases(), "case"):
        points = list(compute_curve_points(rows, names := [metric, *at_least, *at_most]))
        feasible = [
            point
            for point in [*points, *compute_curve_points(rows, names, [inf] if points else [])]
            if all(point[name] >= minimum for name, minimum in ({metric: -inf} | at_least).items())
            and all(point[name] <= maximum for name, maximum in at_most.items())
        ]
        null_row = dict.fromkeys(["threshold", *CELLS, metric])
        expected.append(
            keys | max(reversed(feasible), key=lambda point: round(sign * point[metric], 12), default=null_row)
        )
    limits = {"at_least": at_least, "at_most": at_most}
    result = engine.run(
        ff.best_threshold, tables.make_binary_cases(), "actual", "score", by="case", metric=metric, **limits
    )
    assert_rows(result, expected)


@local
@pytest.mark.parametrize("verb", [ff.curve, ff.best_threshold, ff.calibration])
def test_several_models_are_evaluated_independently(engine, verb):
    models = ["score", "second_score"]
    per_model = [
        engine.run(verb, tables.make_large_cases(), "actual", model).with_columns(model=pl.lit(model))
        for model in models
    ]
    assert_rows(engine.run(verb, tables.make_large_cases(), "actual", models), pl.concat(per_model))


@local
def test_calibration_matches_scikit_learn(engine):
    frame = tables.make_scored_table(0, 500)
    rates, scores = sk_calibration.calibration_curve(frame["actual"], frame["score"], n_bins=10, strategy="uniform")
    result = engine.run(ff.calibration, frame, "actual", "score")
    assert result.columns == ["bin_low", "bin_high", "n", "mean_score", "positive_rate"]
    assert_rows(result, pl.DataFrame({"mean_score": scores, "positive_rate": rates}))


@pytest.mark.parametrize(
    ("bins", "options"),
    [(10, {}), ([0, 0.3, 0.35, 0.7, 1], WEIGHTED), (1, {"positive": 0})],
    ids=str,
)
def test_bins_are_left_closed_and_the_last_is_closed_on_both_sides(engine, bins, options):
    frame = tables.make_binary_cases().filter(
        ~pl.col("case").is_in(["unlabelled", "unanswered", "zeros"], nulls_equal=True)
    )
    edges, expected = bins if isinstance(bins, list) else np.arange(bins + 1) / bins, []
    for keys, rows in reference.split_groups(frame, "case"):
        sample = reference.Sample.from_frame(rows, "actual", "score", threshold=0, **options)
        bin_indices = np.digitize(sample.score, edges[1:-1])
        for bin_index in np.unique(bin_indices):
            weights = sample.count * sample.weight * (bin_indices == bin_index)
            means = {"mean_score": sample.score, "positive_rate": sample.actual}
            expected.append(
                keys
                | {
                    "bin_low": edges[bin_index],
                    "bin_high": edges[bin_index + 1],
                    "n": sample.count[bin_indices == bin_index].sum(),
                }
                | {name: np.average(values, weights=weights) for name, values in means.items()}
            )
    assert_rows(engine.run(ff.calibration, frame, "actual", "score", by="case", bins=bins, **options), expected)


@local
@pytest.mark.parametrize("dtype", [pl.Float64, pl.Float32], ids=str)
def test_a_score_on_an_edge_starts_its_bin(engine, dtype):
    frame = pl.DataFrame({"actual": 1, "score": pl.Series(np.arange(100) / 100, dtype=dtype)})
    result = engine.run(ff.calibration, frame, "actual", "score", bins=100)
    assert_rows(result, [{"bin_low": index / 100, "n": 1} for index in range(100)])


@local
def test_positive_rate_has_a_wilson_interval(engine):
    result = engine.run(ff.calibration, tables.make_large_cases(), "actual", "score", ci=0.9)
    intervals = [
        inference.compute_wilson_interval(rate, n, 0.9) for rate, n in result.select("positive_rate", "n").rows()
    ]
    assert_rows(result, [inference.build_interval_columns("positive_rate", interval) for interval in intervals])


def generate_random_samples(frame):
    """Yield lazy samples of `frame` that return different rows on each scan."""
    connection = duckdb.connect()
    connection.from_arrow(frame).create("population")
    for clause in (
        "USING SAMPLE 50% (bernoulli)",
        "USING SAMPLE 300",
        "WHERE random() < 0.5",
        "ORDER BY uuid() LIMIT 300",
    ):
        yield connection.sql(f"FROM population {clause}")
    yield frame.lazy().filter(pl.int_range(pl.len()).shuffle() % 2 == 0)


@pytest.mark.parametrize("options", [{}, {"thresholds": [-100]}, {"top": [1]}], ids=str)
def test_the_totals_come_from_the_same_random_sample_as_the_scores(options):
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({"case": rng.integers(50, size=2000), "actual": [0, 1] * 1000, "s": rng.random(2000)})
    for sample in generate_random_samples(frame):
        curve = ff.curve(sample, "actual", "s", by="case", **options)
        curve = curve.collect() if isinstance(curve, pl.LazyFrame) else curve.pl()
        assert set(curve.unique("case", keep="first").select("fn", "tn").rows()) == {(0, 0)}


@local
def test_predicting_no_positives_may_be_best(engine):
    frame = pl.DataFrame({"actual": [0, 0, 0, 1, 0, 0], "score": [0.9, 0.8, 0.7, 0.3, 0.2, 0.1]})
    cost = ff.parse_metric("cost", "fn + 10*fp", higher_is_better=False)
    result = engine.run(ff.best_threshold, frame, "actual", "score", metric=cost)
    assert_rows(result, [{"threshold": inf, "tp": 0, "fp": 0, "fn": 1, "tn": 5, "cost": 1}])
    # No threshold excludes a score of infinity.
    frame = frame.with_columns(pl.col("score").replace(0.9, inf))
    assert_rows(engine.run(ff.best_threshold, frame, "actual", "score", metric=cost), [{"fp": 1, "cost": 11}])


@pytest.mark.parametrize("metric", [ff.parse_metric("cost", "5*fn + fp"), ff.metric(name="cost")(lambda fn: fn)])
def test_a_metric_must_declare_its_direction_to_be_optimized(metric):
    with pytest.raises(ff.InputError, match=r"cost.*higher_is_better"):
        ff.best_threshold(tables.make_scored_table(0, 10), "actual", "score", metric=metric)
