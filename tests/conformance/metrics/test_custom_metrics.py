"""User-defined metrics support every feature of built-in metrics."""

import pickle
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from support import inference, reference, tables
from support.aggregates import AGGREGATES
from support.assertions import assert_refused, assert_rows, assert_scores

import fourfold as ff

local = pytest.mark.local


def compute_mean_cost(tp, fp, fn, tn, miss=5):
    return reference.divide(miss * fn + fp, tp + fp + fn + tn)


@ff.metric(bounds=(0, None), higher_is_better=False)
def cost(tp, fp, fn, tn, *, miss=5.0):
    """Mean cost per row, where a false negative costs `miss` times as much as a false positive."""
    return (miss * fn + fp) / (tp + fp + fn + tn)


@ff.metric(bounds=(0, 1))
def hit_rate(tp, fp, fn, tn):
    return tp / (fn + tp)


@pytest.mark.also(*AGGREGATES)
@pytest.mark.parametrize(
    ("table", "options"),
    [
        (tables.make_binary_cases, {}),
        (tables.make_multiclass_cases, {"average": "weighted", "weight": "weight"}),
    ],
)
def test_python_and_parsed_metrics_match_the_reference(engine, table, options):
    metrics = [cost, cost.using(miss=2), ff.parse_metric("parsed", "(5*fn + fp) / n")]
    formulas = {
        "cost": compute_mean_cost,
        "cost_2": lambda *cells: compute_mean_cost(*cells, miss=2),
        "parsed": compute_mean_cost,
    }
    result = engine.run(ff.evaluate, table(), by="case", metrics=metrics, **options)
    assert_scores(result, reference.evaluate(table(), by="case", metrics=formulas, **options))


@local
@pytest.mark.parametrize(
    ("table", "average"), [(tables.make_large_cases, None), (tables.make_large_multiclass_cases, "macro")]
)
def test_the_interval_scale_follows_the_bounds(engine, table, average):
    moments = inference.compute_estimate_and_variance(
        reference.Sample.from_frame(table(), weight="weight"), compute_mean_cost, average
    )
    expected = inference.build_interval_columns("cost", inference.compute_delta_interval(*moments, (0, None)))
    expected |= inference.build_interval_columns("parsed", inference.compute_delta_interval(*moments, (None, None)))
    metrics = [cost, ff.parse_metric("parsed", "(5*fn + fp) / n")]
    assert_rows(
        engine.run(
            ff.evaluate, table(), metrics=metrics, average=average, weight="weight", ci=0.95, method="classical"
        ),
        [expected],
    )


@local
def test_a_proportion_is_detected_from_its_formula(engine):
    result = engine.run(ff.evaluate, tables.make_binary_cases(), by="case", metrics=[hit_rate, "recall"], ci=0.95)
    assert_rows(result, result.select(hit_rate_low="recall_low", hit_rate_high="recall_high"))


@local
def test_best_threshold_uses_the_metrics_direction(engine):
    curve = engine.run(ff.curve, tables.make_large_cases(), "actual", "score", metrics=[cost])
    best = engine.run(ff.best_threshold, tables.make_large_cases(), "actual", "score", metric=cost)
    assert_rows(best, curve.sort("cost", -pl.col("threshold")).head(1))


@local
def test_compare_uses_the_paired_delta_method(engine):
    baseline, model = (
        reference.Sample.from_frame(tables.make_large_cases(), "actual", model) for model in ("second", "predicted")
    )
    difference = model.compute_metric(compute_mean_cost) - baseline.compute_metric(compute_mean_cost)
    statistic = difference / np.sqrt(inference.compute_paired_variance(baseline, model, compute_mean_cost))
    result = engine.run(
        ff.compare, tables.make_large_cases(), "actual", ["second", "predicted"], metrics=[cost], method="classical"
    )
    assert_rows(result, [{"metric": "cost", "p_value": inference.compute_two_sided_p_value(statistic)}])


def test_sql_arithmetic(engine):
    """With tp, fp, fn, tn = 6, 0, 4, 9."""
    values = {
        "tp / fn": 1.5,
        "1 / 2 * tp": 3,
        "tn - tp - fn": -1,
        "tn - (tp - fn)": 7,
        "tn / (tp / fn)": 6,
        "-tp * -1e-1": 0.6,
        "- -TP": 6,
        "sqrt(tn) + power(fn, 1.5) + abs(fn - tn)": 16,
        "exp(ln(n))": 19,
        "tp / fp": None,
        "1 / (tp / fp)": None,
        "ln(fp)": None,
        "sqrt(fn - tn)": None,
    }
    metrics = [ff.parse_metric(f"m{index}", text) for index, text in enumerate(values)]
    result = engine.run(ff.evaluate, tables.make_count_table(6, 0, 4, 9), metrics=metrics, count="count")
    assert_rows(result, [{f"m{index}": value for index, value in enumerate(values.values())}])


@pytest.mark.parametrize(
    "text",
    [
        "",
        "tp +",
        "tp / total",
        "t.tp",
        "'tp'",
        "tp; SELECT 1",
        "SELECT tp",
        "sum(tp)",
        "random()",
        "(SELECT 1)",
        "tp fp",
    ],
)
def test_invalid_formulas_are_refused(text):
    with pytest.raises(ff.InputError):
        ff.parse_metric("mine", text)


@pytest.mark.parametrize("text", ["(" * 1000 + "tp" + ")" * 1000, "tp" + " / fp" * 5000], ids=["nested", "chained"])
def test_a_deeply_nested_formula_is_refused(text):
    with pytest.raises(ff.InputError):
        ff.parse_metric("mine", text)


def test_a_formula_cannot_branch_in_python():
    with assert_refused():
        ff.metric()(lambda tp, fp, fn, tn: tp if fp > 0 else tn)("actual", "predicted")


def test_an_unknown_parameter_is_refused():
    with assert_refused("betta", "beta"):
        ff.fbeta.using(betta=2)


def test_defining_a_metric_has_no_side_effects():
    catalog, frame = ff.catalog(), tables.make_large_cases()
    shadowing = ff.parse_metric("f1", "tp / n")
    custom, built_in = (ff.evaluate(frame, "actual", "predicted", metrics=[metric]) for metric in (shadowing, "f1"))
    assert_rows(built_in, reference.evaluate(frame, metrics=["f1"]))
    assert custom["f1"].item() == pytest.approx((frame["actual"] * frame["predicted"]).mean())
    assert ff.catalog().equals(catalog)
    with assert_refused("cost"):
        ff.evaluate(frame, "actual", "predicted", metrics=["cost"])


def test_the_catalog_lists_every_metric_with_its_direction():
    catalog = ff.catalog()
    assert set(catalog["name"]) == {"fbeta", *reference.LABEL, *reference.ORDINAL, *reference.SCORE}
    lower_is_better = {
        "error_rate",
        "fpr",
        "fnr",
        "fdr",
        "false_omission_rate",
        "lr_minus",
        "fp",
        "fn",
        *reference.PROBABILITY,
    }
    assert set(catalog.filter(higher_is_better=False)["name"]) == lower_is_better


def test_every_value_lies_within_the_catalogs_bounds():
    catalog = ff.catalog()
    result = ff.evaluate(
        tables.make_binary_cases(), "actual", "score", by="case", metrics=list(catalog["name"]), threshold=0.5
    )
    for name, low, high in catalog.select(
        "name", pl.col("low").fill_null(-np.inf), pl.col("high").fill_null(np.inf)
    ).rows():
        assert result[name].is_between(low, high).all(), name


def test_powers_are_null_only_where_undefined_or_too_large(engine):
    expected = {"fn ^ tp": 0, "(1 - tp) ^ (tp + 1)": -1, "fn ^ -1": None, "(1 - tp) ^ 0.3": None, "tp ^ 2000": None}
    metrics = [ff.parse_metric(f"m{index}", formula) for index, formula in enumerate(expected)]
    result = engine.run(ff.evaluate, pl.DataFrame({"actual": [1, 1], "predicted": [1, 1]}), metrics=metrics)
    assert result.row(0)[2:] == tuple(expected.values())


@local  # PostgreSQL raises an error of its own
@pytest.mark.also("duckdb-sql", *AGGREGATES)
@pytest.mark.parametrize("average", [None, "weighted"])
def test_a_formula_that_overflows_is_null(engine, average):
    expected = {"1e308 * tp * tp": None, "-1e308 - 5e307 * tp": None, "1e308 * tp - 1e308 * tn": None, "1e300": 1e300}
    metrics = [ff.parse_metric(f"m{index}", formula) for index, formula in enumerate(expected)]
    result = engine.run(
        ff.evaluate, tables.make_count_table(3, 1, 1, 3), metrics=metrics, count="count", average=average
    )
    assert_rows(result, [{metric.name: value for metric, value in zip(metrics, expected.values(), strict=True)}])


@local
@pytest.mark.parametrize("average", [None, "macro"])
def test_an_interval_or_test_whose_variance_overflows_is_null(engine, average):
    frame = tables.make_scored_table(0, 200)
    options = {"metrics": [ff.parse_metric("huge", "1e200 * fp")], "average": average}
    assert_rows(engine.run(ff.evaluate, frame, ci=0.95, **options), [{"huge_low": None, "huge_high": None}])
    null_test = {"low": None, "high": None, "p_value": None}
    assert_rows(engine.run(ff.compare, frame, "actual", ["second", "predicted"], **options), [null_test])
    assert_rows(engine.run(ff.segments, frame, features=["cutoff"], **options), [null_test] * 3)


def test_the_name_identifies_the_bound_parameters():
    cost = ff.metric(name="cost")(lambda fp, fn, *, alarm=1, miss=5: alarm * fp + miss * fn)
    names = [cost.using(**parameters).name for parameters in ({"alarm": 2}, {"miss": 2}, {"miss": 2.5, "alarm": 2.0})]
    assert names == ["cost_alarm_2", "cost_miss_2", "cost_2_2.5"]


def test_a_metric_may_be_named_like_a_column_of_the_plan():
    frame, names = tables.make_large_cases(), ["mass", "matrix", "all"]
    metrics = [ff.recall.renamed(name) for name in names]
    result = ff.compare(frame.with_columns(again="predicted"), "actual", ["predicted", "again"], metrics=metrics)
    assert result["value"].to_list() == [ff.evaluate(frame, "actual", "predicted")["recall"].item()] * 3


def test_a_built_in_metric_unpickles_as_itself():
    for metric in (value for name in ff.__all__ if isinstance(value := getattr(ff, name), ff.Metric)):
        assert pickle.loads(pickle.dumps(metric)) is metric
        assert pickle.loads(pickle.dumps(metric.renamed("mine"))).name == "mine"


def compute_miss_cost(fn, *, miss=3):
    return miss * fn


def test_a_custom_metric_unpickles_with_the_same_results():
    metrics = [
        cost,
        cost.using(miss=2),
        ff.fbeta.using(beta=2),
        ff.metric(compute_miss_cost),
        ff.parse_metric("p", "fn / n"),
    ]
    copies = pickle.loads(pickle.dumps(metrics))
    results = [
        ff.evaluate(
            tables.make_large_cases(),
            "actual",
            "predicted",
            metrics=[*metric_list, metric_list[0].using(miss=9)],
            ci=0.95,
        )
        for metric_list in (metrics, copies)
    ]
    assert results[0].equals(results[1])


def test_a_metric_defined_in_a_script_survives_cloudpickle():
    pytest.importorskip("pyspark")
    script = """
import sys, fourfold as ff
from pyspark import cloudpickle
@ff.metric
def misses(fn, *, times=1): return times * fn
cloudpickle.dump(misses, sys.stdout.buffer)
"""
    metric = pickle.loads(subprocess.check_output([sys.executable, "-c", script]))
    assert tables.make_count_table(1, 2, 3, 4).select(metric("actual", "predicted", count="count", times=2)).item() == 6


@local
def test_an_integer_constant_may_exceed_64_bits(engine):
    metrics = [ff.metric(name="big")(lambda tp: tp * 10**40), ff.metric(name="bigger")(lambda tp: tp * 10**400)]
    result = engine.run(ff.evaluate, tables.make_count_table(2, 0, 0, 0), metrics=metrics, count="count")
    assert_rows(result, [{"big": 2e40, "bigger": None}])


def test_metadata_is_normalized_or_refused():
    assert ff.metric(aliases="misses")(compute_miss_cost).aliases == ("misses",)
    for metadata in ({"bounds": None}, {"bounds": (0,)}, {"bounds": (1, 0)}, {"higher_is_better": "no"}):
        with assert_refused(*metadata):
            ff.metric(**metadata)(compute_miss_cost)
    with assert_refused("fbeta", "overflows"):
        ff.fbeta.using(beta=1e200)
