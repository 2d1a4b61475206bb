"""`cluster`: rows that share a value are dependent."""

from datetime import date, timedelta

import polars as pl
import pytest
from support import adjusted, reference, tables
from support.assertions import assert_refused, assert_rows
from support.inference import build_interval_columns

import fourfold as ff

local = pytest.mark.local
BINARY = adjusted.add_clusters(tables.make_scored_table(1, 90, digits=2)).with_columns(side=pl.int_range(90) % 2)
MULTICLASS = adjusted.add_clusters(tables.make_classified_table(1, 90, 3)).with_columns(side=pl.int_range(90) % 2)
PROBABILITIES = {index: f"p_{index}" for index in range(3)}
MIXED = {"metrics": ["recall", "f1", *reference.SCORE], "threshold": 0.5}
CALLS = {
    "evaluate": (ff.evaluate, BINARY, "score", MIXED),
    "multiclass": (ff.evaluate, MULTICLASS, PROBABILITIES, {"metrics": ["accuracy", "linear_kappa", "brier"]}),
    "report": (ff.report, MULTICLASS, PROBABILITIES, {"metrics": ["recall", "roc_auc"]}),
    "calibration": (ff.calibration, BINARY, "score", {"bins": 2}),
    "compare": (ff.compare, BINARY, ["score", "second_score"], MIXED | {"metrics": ["f1", "roc_auc", "brier"]}),
    "segments": (ff.segments, BINARY, "score", {"metrics": ["f1", "roc_auc"], "threshold": 0.5, "features": "side"}),
}


@pytest.mark.parametrize(
    ("frame", "predicted", "metrics", "average"),
    [
        (BINARY, "predicted", ["accuracy", "recall", "mcc", "lr_plus"], None),
        (BINARY, "score", ["roc_auc", "average_precision", "log_loss"], None),
        (MULTICLASS, "predicted", ["accuracy", "f1", "kappa"], "macro"),
        (MULTICLASS, PROBABILITIES, ["roc_auc"], "macro"),
    ],
    ids=["binary", "scores", "multiclass", "probabilities"],
)
def test_intervals_match_the_reference(engine, frame, predicted, metrics, average):
    options = {"weight": "weight", "count": "count", "cluster": "cluster", "average": average}
    expected = {}
    for metric in metrics:
        expected |= build_interval_columns(metric, adjusted.compute_interval(frame, metric, predicted, **options))
    assert_rows(
        engine.run(ff.evaluate, frame, "actual", predicted, metrics=metrics, ci=0.95, **options), [expected], 1e-8
    )


@local
@pytest.mark.parametrize("name", CALLS)
def test_one_row_in_each_cluster_changes_nothing(engine, name):
    verb, frame, predicted, options = CALLS[name]
    call, options = (verb, frame.with_row_index("row"), "actual", predicted), options | {"ci": 0.95, "weight": "weight"}
    assert_rows(engine.run(*call, cluster="row", **options), engine.run(*call, **options))


@local
@pytest.mark.parametrize("name", CALLS)
def test_a_null_cluster_is_refused(engine, name):
    verb, frame, predicted, options = CALLS[name]
    frame = tables.add_missing_values(frame, "cluster").rename({"cluster": "customer"})
    with assert_refused("cluster", "'customer'", "null"):
        engine.run(verb, frame, "actual", predicted, cluster="customer", ci=0.95, **options)


@local
@pytest.mark.parametrize("is_perfect", [False, True])
def test_copies_of_a_row_add_no_information(engine, is_perfect):
    frame = tables.make_scored_table(0, 1000).with_row_index("row")
    frame = frame.with_columns(score=pl.col("actual") * 0.8 + 0.1) if is_perfect else frame
    options = {"metrics": ["accuracy", "roc_auc"], "threshold": 0.5, "ci": 0.95}
    copies = engine.run(ff.evaluate, pl.concat([frame] * 5), "actual", "score", cluster="row", **options)
    assert_rows(copies, engine.run(ff.evaluate, frame, "actual", "score", **options).drop("n"), 2e-4)


@local
def test_a_class_in_one_cluster_has_no_interval_unless_it_is_a_rare_one_of_many(engine):
    options = {"metrics": "accuracy", "ci": 0.95, "cluster": "cluster"}
    binary = BINARY.with_columns(cluster=pl.when(actual=1).then(0).otherwise("cluster"))
    assert_rows(engine.run(ff.evaluate, binary, **options), [{"accuracy_low": None, "accuracy_high": None}])
    rare = MULTICLASS.head(2).with_columns(actual=pl.lit(7, pl.Int64), cluster=pl.lit(0, pl.Int64))
    assert engine.run(ff.evaluate, pl.concat([MULTICLASS, rare]), **options)["accuracy_low"][0] > 0.3


def test_a_class_in_a_report_gets_the_interval_that_evaluate_gives_it(engine, get_engine):
    options = {"metrics": ["specificity", "f1"], "ci": 0.95, "cluster": "cluster", "weight": "weight"}
    expected = [get_engine("polars").run(ff.evaluate, MULTICLASS, positive=label, **options) for label in range(3)]
    assert_rows(engine.run(ff.report, MULTICLASS, **options).head(3), pl.concat(expected).drop("n"))


def test_totals_and_rolling_windows_pool_the_clusters(engine, get_engine):
    days = [date(2024, 1, 1) + timedelta(index % 3) for index in range(90)]
    frame = BINARY.with_columns(day=pl.Series(days))
    options = {"metrics": ["f1", "roc_auc", "log_loss"], "threshold": 0.5, "ci": 0.95, "cluster": "cluster"}
    result = engine.run(
        ff.evaluate, frame, "actual", "score", time="day", every="day", rolling=2, totals=True, **options
    )
    windows = [frame.filter(pl.col("day").is_in(each)) for each in (days[:1], days[:2], days[1:3], days)]
    assert_rows(
        result, pl.concat(get_engine("polars").run(ff.evaluate, each, "actual", "score", **options) for each in windows)
    )


@local
def test_a_long_rolling_window_is_refused_only_where_it_repeats_rows(engine):
    frame = tables.make_scored_table(0, 6000).with_columns(day=date(2024, 1, 1))
    options = {"time": "day", "every": "day", "rolling": 1000}
    assert engine.run(ff.evaluate, frame, "actual", "score", metrics="log_loss", **options)["n"].to_list() == [6000]
    with assert_refused("rolling=1000", "limit"):
        engine.run(ff.evaluate, frame, "actual", "score", metrics="roc_auc", **options)


def test_a_long_rolling_window_pools_its_rows(engine, get_engine):
    days = [None, *(date(2024, 1, 1) + timedelta(offset) for offset in (0, 1, 39, 40, 200))]
    frame = BINARY.with_columns(day=pl.Series(days * 15))
    options = {"weight": "weight", "metrics": ["f1", "log_loss"], "threshold": 0.5, "ci": 0.95}
    result = engine.run(
        ff.evaluate, frame, "actual", "score", time="day", every="day", rolling=40, totals=True, **options
    )
    windows = [frame.filter(pl.col("day").is_between(day - timedelta(39), day)) for day in days[1:]]
    windows += [frame.filter(pl.col("day").is_null()), frame]
    assert_rows(
        result, pl.concat(get_engine("polars").run(ff.evaluate, each, "actual", "score", **options) for each in windows)
    )


@pytest.mark.parametrize(
    ("name", "average", "options"),
    [
        ("evaluate", None, {"cluster": "cluster", "weight": "weight"}),
        ("compare", None, {"method": "classical"}),
        ("compare", "macro", {"cluster": "cluster"}),
        ("segments", None, {"weight": "weight"}),
    ],
    ids=str,
)
def test_degenerate_groups_give_the_same_on_every_engine(sql_engine, get_engine, name, average, options):
    if average:
        frame, models, metrics = tables.make_multiclass_cases(), ["predicted", "second"], ["accuracy", "f1", "lr_plus"]
    else:
        frame, models = tables.make_binary_cases(), ["score", "second_score"]
        metrics, options = ["recall", "mcc", "lr_plus", "roc_auc", "brier"], options | {"threshold": 0.5}
    frame = frame.with_columns(cluster=pl.int_range(pl.len()) % 11, side=pl.int_range(pl.len()) % 2)
    options = options | {"by": "case", "metrics": metrics, "average": average, "ci": 0.95}
    options |= {"features": "side", "min_rows": 0} if name == "segments" else {}
    call = (getattr(ff, name), frame, "actual", models if name == "compare" else models[0])
    results = [sql_engine.run(*call, **options), get_engine("polars").run(*call, **options)]
    assert_rows(*(each.sort(pl.selectors.string(), nulls_last=True) for each in results), tolerance=1e-6)
    assert results[0].select(pl.all_horizontal(pl.selectors.float().is_finite()).all()).item()


@pytest.mark.parametrize(
    ("column", "value", "metric"), [("weight", -2.0, "recall"), ("actual", 2, "recall"), ("score", 1.5, "brier")]
)
def test_invalid_values_are_refused_with_clusters_too(engine, column, value, metric):
    frame = pl.concat([BINARY, BINARY.head(1).with_columns(pl.lit(value, BINARY[column].dtype).alias(column))])
    options = {"metrics": metric, "threshold": 0.5, "weight": "weight", "ci": 0.95, "cluster": "cluster"}
    with assert_refused(f"'{column}'", str(value).removesuffix(".0")):
        engine.run(ff.evaluate, frame, "actual", "score", **options)
