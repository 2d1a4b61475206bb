"""`segments`: each value of each feature against the other rows."""

from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from scipy.stats import chi2_contingency
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import confint_proportions_2indep, proportions_ztest
from support import adjusted, inference, reference, tables
from support.assertions import assert_refused, assert_rows

import fourfold as ff

local = pytest.mark.local
FEATURES = ["region", "tier"]
ORDER = ["case", "metric", "feature", "segment"]


def add_features(frame):
    """The model does worse in the north, and the islands are too small to test."""
    row = pl.int_range(pl.len())
    region = (
        pl.when(row % 50 == 0)
        .then(pl.lit("islands"))
        .otherwise(pl.lit(pl.Series(["north", "south", None])).gather(row % 3))
    )
    worse = pl.when(region == "north", row % 4 == 0).then(1 - pl.col("actual").clip(0, 1)).otherwise("predicted")
    return frame.with_columns(region=region, tier=row // 3 % 2, predicted=worse)


FRAME = add_features(tables.make_large_cases().filter(pl.col("case") != "c"))


def compare_proportions(segment, rest, metric, average):
    (successes, trials), (other_successes, other_trials) = (
        inference.count_successes_and_trials(each, metric) for each in (segment, rest)
    )
    low, high = confint_proportions_2indep(successes, trials, other_successes, other_trials, method="newcomb")
    return {
        "low": low,
        "high": high,
        "p_value": proportions_ztest([successes, other_successes], [trials, other_trials])[1],
    }


def compare_by_delta_method(segment, rest, metric, average):
    (value, variance), (other, other_variance) = (
        inference.compute_estimate_and_variance(each, metric, average) for each in (segment, rest)
    )
    low, high = inference.compute_delta_interval(value - other, variance + other_variance, (None, None))
    return {
        "low": low,
        "high": high,
        "p_value": inference.compute_two_sided_p_value((value - other) / np.sqrt(variance + other_variance)),
    }


def build_expected_rows(frame, metrics, test, references=None, average=None, **options):
    for keys, rows in reference.split_groups(frame, "case"):
        for metric in sorted(metrics):
            family = []
            for feature in FEATURES:
                for key, inside in reference.split_groups(rows, feature):
                    if references and key[feature] == references[feature]:
                        continue
                    column = pl.col(feature)
                    outside = rows.filter(
                        column == references[feature] if references else column.ne_missing(key[feature])
                    )
                    segment, rest = (reference.Sample.from_frame(each, **options) for each in (inside, outside))
                    value, other = segment.compute_metric(metric, average), rest.compute_metric(metric, average)
                    n, untested = segment.count.sum(), dict.fromkeys(["low", "high", "p_value", "q_value"])
                    family.append(
                        keys
                        | {"feature": feature, "segment": None if key[feature] is None else str(key[feature])}
                        | {
                            "metric": metric,
                            "n": n,
                            "value": value,
                            "rest": other,
                            "difference": value - other,
                        }
                        | {"ratio": reference.divide(value, other)}
                        | (test(segment, rest, metric, average) if n >= 30 else untested)
                    )
            tested = [row for row in family if row["p_value"] is not None]
            for row, q in zip(
                tested, multipletests([row["p_value"] for row in tested], method="fdr_bh")[1], strict=True
            ):
                row["q_value"] = q
            yield from family


def run_segments(engine, frame=FRAME, **options):
    return engine.run(ff.segments, frame, **{"by": "case", "features": FEATURES} | options)


def test_classical_proportions_get_the_pooled_z_test_and_newcombes_interval(engine):
    metrics = ["accuracy", "recall", "fpr", "selection_rate"]
    result = run_segments(engine, metrics=metrics, method="classical")
    assert (
        " ".join(result.columns) == "case feature segment metric n value rest difference low high ratio p_value q_value"
    )
    assert_rows(result.sort(ORDER, nulls_last=True), build_expected_rows(FRAME, metrics, compare_proportions), 1e-8)


@pytest.mark.parametrize(
    ("frame", "options"),
    [
        (FRAME, {"weight": "weight", "count": "count"}),
        (add_features(tables.stack_cases({"a": tables.make_classified_table(0, 1200, 3)})), {"average": "macro"}),
    ],
    ids=["weighted", "macro"],
)
def test_classical_formulas_get_the_delta_method(engine, frame, options):
    result = run_segments(engine, frame, metrics=["f1", "mcc"], method="classical", **options).sort(
        ORDER, nulls_last=True
    )
    assert_rows(result, build_expected_rows(frame, ["f1", "mcc"], compare_by_delta_method, **options), 1e-8)


def make_skewed_table():
    """The value `most` has over 90% of the rows, so its rest is small."""
    frame = adjusted.add_clusters(tables.make_scored_table(3, 150, digits=2))
    index = pl.int_range(150)
    return frame.with_columns(
        third=(index % 3).cast(pl.String), skewed=pl.when(index < 140).then(pl.lit("most")).otherwise(pl.lit("rare"))
    )


WEIGHTED, CLUSTERED = {"weight": "weight", "count": "count"}, {"weight": "weight", "cluster": "cluster"}


@pytest.mark.parametrize(
    ("predicted", "metrics", "average", "options"),
    [
        ("predicted", ["accuracy", "recall", "f1", "lr_plus"], None, {}),
        ("predicted", ["recall", "f1"], None, CLUSTERED),
        ("predicted", ["f1"], "macro", CLUSTERED),
        ("score", ["roc_auc", "gini", "log_loss"], None, WEIGHTED),
        ("score", ["average_precision", "brier"], None, CLUSTERED),
    ],
    ids=["binary", "clustered", "macro", "auc", "average_precision"],
)
def test_the_default_method(engine, predicted, metrics, average, options):
    frame, options = make_skewed_table().with_columns(other="third"), options | {"average": average}
    features = ["third", "skewed", "other"]
    result = engine.run(
        ff.segments,
        frame,
        "actual",
        predicted,
        features=features,
        reference={"other": "0"},
        metrics=metrics,
        min_rows=0,
        **options,
    )
    result = result.filter((pl.col("feature") != "other") | (pl.col("segment") != "0"))
    expected = []
    for feature, segment, metric in result.select("feature", "segment", "metric").rows():
        is_inside = pl.col(feature) == segment
        sides = frame.filter(is_inside), frame.filter(pl.col("other") == "0" if feature == "other" else ~is_inside)
        expected.append(adjusted.compare_segments(sides, metric, predicted, **options))
    assert len(expected) == 7 * len(metrics)
    assert_rows(result, expected, 1e-7)


@local
@pytest.mark.parametrize(("counts", "tested_counts"), [([3, 20], [3, 20]), ([0, 1], [0.25, 0.75])])
def test_a_proportion_gets_the_g_test_with_half_a_row_added_at_a_bound(engine, counts, tested_counts):
    frame = pl.DataFrame({"actual": 1, "predicted": [1, 0] * 2, "side": [*"aabb"], "count": [*counts, 980, 20]})
    result = engine.run(ff.segments, frame, features="side", metrics="recall", count="count", min_rows=1)
    expected = chi2_contingency([tested_counts, [980, 20]], correction=False, lambda_="log-likelihood").pvalue
    assert result["p_value"].to_list() == pytest.approx([expected] * 2, rel=1e-9, abs=0)


@local
def test_the_auc_of_a_small_rest_keeps_its_precision(engine):
    frame = make_skewed_table().with_columns(count=pl.when(skewed="most").then(10**9).otherwise(1))
    result = engine.run(
        ff.segments, frame, "actual", "score", features="skewed", metrics="roc_auc", weight="weight", count="count"
    )
    assert result["rest"].to_list() == pytest.approx(result["value"].reverse().to_list(), abs=1e-5)


def test_an_intersection_is_a_feature_of_its_own(engine):
    joined = FRAME.with_columns(
        both=pl.format("{} \N{MULTIPLICATION SIGN} {}", pl.col("region").fill_null("null"), "tier")
    )
    options = {"metrics": ["recall"], "by": None}
    result = run_segments(engine, features=[("region", "tier")], reference={"region": "south", "tier": 0}, **options)
    expected = run_segments(
        engine, joined, features="both", reference={"both": "south \N{MULTIPLICATION SIGN} 0"}, **options
    )
    assert set(result["feature"]) == {"region \N{MULTIPLICATION SIGN} tier"}
    assert_rows(result, expected.drop("feature"))


@pytest.mark.parametrize(
    ("bins", "expected"),
    [
        ([25, 45.5], {"[-inf, 25)": 64, "[25, 45.5)": 21, "[45.5, inf)": 15, None: 1}),
        (4, {"[-inf, 1)": 40, "[1, 11)": 10, "[11, 36)": 25, "[36, inf)": 25, None: 1}),
    ],
    ids=["edges", "quantiles"],
)
def test_bins_cut_a_numeric_feature(engine, bins, expected):
    frame = pl.DataFrame({"age": [*range(61), None], "count": [40] + [1] * 61}).with_columns(actual=1, predicted=1)
    result = engine.run(ff.segments, frame, features="age", bins={"age": bins}, metrics="recall", count="count")
    assert dict(result.select("segment", "n").rows()) == expected


@pytest.mark.parametrize("features", ["amount", [("amount", "actual")]], ids=str)
def test_a_continuous_feature_needs_bins(engine, features):
    frame = pl.DataFrame({"actual": 1, "predicted": 1, "amount": np.arange(1001) / 7})
    with assert_refused("'amount'", "1,000", "bins"):
        engine.run(ff.segments, frame, features=features, metrics="recall")


@local
def test_a_thousand_floats_need_no_bins(engine):
    frame = pl.DataFrame({"actual": 1, "predicted": 1, "amount": [*np.arange(1000) / 7, None, np.nan]})
    assert engine.run(ff.segments, frame, features="amount", metrics="recall").height == 1001


@local
def test_only_the_auc_takes_many_segments_with_many_scores(engine):
    frame = tables.make_scored_table(0, 6000).with_columns(shop=pl.int_range(6000) % 1000)
    assert engine.run(ff.segments, frame, "actual", "score", features="shop", metrics="roc_auc").height == 1000
    with assert_refused("limit", "round the scores"):
        engine.run(ff.segments, frame, "actual", "score", features="shop", metrics="average_precision")


def test_a_reference_takes_the_place_of_the_rest(engine):
    references = {"region": "south", "tier": 0}
    result = run_segments(engine, metrics=["accuracy"], reference=references, method="classical")
    others = result.filter(~pl.col("segment").is_in(["south", "0"], nulls_equal=True)).sort(ORDER, nulls_last=True)
    assert_rows(others, build_expected_rows(FRAME, ["accuracy"], compare_proportions, references), 1e-8)


def test_a_reference_takes_the_precision_of_its_feature(engine):
    frame = pl.DataFrame({"y": 1, "p": [1, 0, 1], "dose": pl.Series([0.7, 0.7, 0.5], dtype=pl.Float32)})
    result = engine.run(ff.segments, frame, "y", "p", features="dose", metrics="recall", reference={"dose": 0.7})
    assert result["rest"].to_list() == [0.5, 0.5]


@local
@pytest.mark.parametrize(("metric", "sign"), [("accuracy", 1), ("error_rate", -1)])
def test_the_most_significant_shortfall_comes_first(engine, metric, sign):
    result = run_segments(engine, by=None, metrics=[metric])
    significance = (1 - pl.col("p_value")) * (sign * pl.col("difference")).sign()
    assert result["segment"][0] == "north"
    assert result.select(significance.round(12)).to_series().is_sorted(nulls_last=True)


@local
def test_a_segment_of_exactly_min_rows_is_tested(engine):
    frame = tables.make_scored_table(0, 19).with_columns(side=pl.int_range(19) < 10)
    result = run_segments(engine, frame, by=None, features=["side"], metrics=["accuracy"], min_rows=10)
    assert result.select("segment", "n", pl.col("p_value").is_not_null()).rows() == [
        ("true", 10, True),
        ("false", 9, False),
    ]


@local
def test_negative_zero_is_zero(engine):
    frame = pl.DataFrame({"actual": 1, "predicted": 1, "rounded": [-0.0, 0.0, 1.0]})
    result = engine.run(ff.segments, frame, features="rounded", metrics="accuracy")
    assert_rows(result.sort("segment"), [{"segment": "0.0", "n": 2}, {"segment": "1.0", "n": 1}])


@local
def test_a_feature_with_one_value_has_no_rest(engine):
    result = run_segments(
        engine, FRAME.with_columns(planet=pl.lit("earth")), by=None, features=["planet"], metrics=["f1"]
    )
    assert_rows(result, [{"segment": "earth", "n": 500} | dict.fromkeys(["rest", "difference", "p_value", "q_value"])])


@local
@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"reference": {"region": "mars"}}, ["reference", "mars"]),
        ({"reference": {"planet": "mars"}}, ["reference", "planet"]),
        ({"features": []}, ["features"]),
        ({"min_rows": -1}, ["min_rows"]),
        ({"features": [("tier", "tier")]}, ["tier", "twice"]),
        ({"bins": {"age": 3}}, ["bins", "age"]),
        ({"bins": {"region": 3}}, ["bins", "region", "numbers"]),
        ({"bins": {"tier": [2, 1]}}, ["bins", "ascending"]),
        ({"bins": 3}, ["bins", "mapping"]),
        ({"method": "exact"}, ["method", "classical"]),
    ],
)
def test_invalid_options_are_refused(engine, options, words):
    with assert_refused(*words):
        run_segments(engine, **options)


NESTED = {
    "list": [[1], [1, 2], None],
    "struct": [{"a": 1, "b": None}, {"a": 2, "b": None}, None],
    "duration": [timedelta(hours=1), timedelta(days=2), None],
}


@local
@pytest.mark.also("polars-lazy", "arrow")
@pytest.mark.parametrize("kind", NESTED)
def test_a_feature_may_have_any_type(engine, kind):
    frame = tables.make_scored_table(0, 120).with_columns(
        plain=pl.Series([0, 1, None] * 40), odd=pl.Series(NESTED[kind] * 40)
    )
    plain, odd = (engine.run(ff.segments, frame, features=[name], metrics=["f1"]) for name in ("plain", "odd"))
    assert_rows(odd, plain.drop("feature", "segment"))


@pytest.mark.parametrize("kind", ["list", "struct"])
def test_what_pandas_cannot_group_is_refused(kind):
    frame = tables.make_scored_table(0, 3).to_pandas().assign(odd=NESTED[kind])
    for options in ({"features": "odd"}, {"features": "cutoff", "by": "odd"}):
        with assert_refused("'odd'", "astype"):
            ff.segments(frame, "actual", "predicted", **options)
