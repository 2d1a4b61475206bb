"""`compare`: paired tests of models against a baseline."""

from datetime import date

import numpy as np
import polars as pl
import pytest
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests
from support import adjusted, inference, reference, tables
from support.assertions import assert_refused, assert_rows

import fourfold as ff

local = pytest.mark.local
WEIGHTED = {"weight": "weight", "count": "count"}
CLUSTERED = WEIGHTED | {"cluster": "cluster"}
LABELS, SCORES = ["second", "predicted"], ["second_score", "score"]
LONG = {"model": "version", "id": "row_id", "baseline": "second"}


def assert_comparison(engine, frame, models, metrics, compute_expected, average=None, **options):
    """`compute_expected(baseline, model, metric)` returns the expected columns of the classical method."""
    expected = []
    for keys, rows in reference.split_groups(frame, "case"):
        paired = rows.fill_nan(None).drop_nulls(["actual", *models])
        old, new = (reference.Sample.from_frame(paired, "actual", model, **options) for model in models)
        for metric in metrics:
            baseline, value = old.compute_metric(metric, average), new.compute_metric(metric, average)
            expected.append(
                keys
                | {
                    "model": models[1],
                    "metric": metric,
                    "n": new.count.sum(),
                    "n_missing": len(rows) - len(paired),
                }
                | {"baseline": baseline, "value": value, "difference": value - baseline}
                | compute_expected(old, new, metric)
            )
    result = engine.run(
        ff.compare, frame, "actual", models, by="case", metrics=metrics, average=average, method="classical", **options
    )
    assert_rows(result, expected, tolerance=1e-8)


def compute_z_test(difference, variance):
    low, high = inference.compute_delta_interval(difference, variance, (None, None))
    return {"low": low, "high": high, "p_value": inference.compute_two_sided_p_value(difference / np.sqrt(variance))}


def to_long_form(frame, models=LABELS):
    wide = frame.with_row_index("row_id").cast({"row_id": pl.Int64})
    long = wide.unpivot(models, index=pl.exclude(models), variable_name="version", value_name="answer")
    return long.sample(fraction=1, shuffle=True, seed=0)


@local
def test_the_columns(engine):
    result = engine.run(ff.compare, tables.make_large_cases(), "actual", LABELS, by="case", metrics=["f1"])
    assert (
        " ".join(result.columns) == "case model metric n n_missing baseline value difference low high p_value q_value"
    )


def test_classical_accuracy_recall_and_specificity_get_mcnemars_test(engine):
    def compute_expected(old, new, metric):
        counted = np.isin(new.actual, {"accuracy": [0, 1], "recall": [1], "specificity": [0]}[metric])
        was, is_ = ((each.predicted == each.actual)[counted] for each in (old, new))
        table = [[0, (was & ~is_).sum()], [(~was & is_).sum(), 0]]
        p_value = mcnemar(table, exact=False, correction=False).pvalue if np.any(table) else 1
        return {"p_value": p_value if counted.any() else None}

    assert_comparison(
        engine, tables.make_binary_cases(), LABELS, ["accuracy", "recall", "specificity"], compute_expected
    )


@pytest.mark.parametrize(
    ("table", "average", "options"),
    [
        (tables.make_large_cases, None, WEIGHTED),
        (tables.make_large_multiclass_cases, "weighted", WEIGHTED),
    ],
)
def test_classical_formulas_get_the_paired_delta_method(engine, table, average, options):
    def compute_expected(old, new, metric):
        difference = new.compute_metric(metric, average) - old.compute_metric(metric, average)
        return compute_z_test(difference, inference.compute_paired_variance(old, new, metric, average))

    assert_comparison(
        engine, table(), LABELS, ["precision", "f1", "mcc", "kappa", "lr_plus"], compute_expected, average, **options
    )


def make_probability_table():
    """Two models with a probability for each of three classes."""
    frame = tables.make_classified_table(0, 70, 3)
    other = tables.make_classified_table(1, 70, 3).select(pl.col("^p_.*$").name.prefix("other_"))
    return frame.with_columns(**{f"q_{i}": (frame[f"p_{i}"] + other[f"other_p_{i}"]) / 2 for i in range(3)})


MODELS = {name: {index: f"{name}_{index}" for index in range(3)} for name in "pq"}
BINARY_METRICS = ["accuracy", "recall", "f1", "mcc", "lr_plus"]
SCORE_METRICS = ["roc_auc", "average_precision", "brier", "log_loss"]


@pytest.mark.parametrize(
    ("frame", "models", "metrics", "average", "options"),
    [
        (tables.make_scored_table(1, 80), LABELS, BINARY_METRICS, None, {}),
        (tables.make_scored_table(1, 80), LABELS, BINARY_METRICS[1:3], None, CLUSTERED),
        (tables.make_classified_table(1, 90), LABELS, BINARY_METRICS[::2], "macro", CLUSTERED),
        (tables.make_scored_table(3, 80, digits=2), SCORES, SCORE_METRICS, None, CLUSTERED),
        (make_probability_table(), MODELS, SCORE_METRICS[:2], "weighted", {}),
    ],
    ids=["binary", "clustered", "multiclass", "scores", "probabilities"],
)
def test_the_default_method(engine, frame, models, metrics, average, options):
    frame, options = adjusted.add_clusters(frame), options | {"average": average}
    columns = list(models.values()) if isinstance(models, dict) else models
    expected = [adjusted.compare_models(frame, metric, columns, **options) for metric in metrics]
    assert_rows(engine.run(ff.compare, frame, "actual", models, metrics=metrics, **options), expected, 1e-8)


@local
@pytest.mark.parametrize(
    "options", [{}, {"method": "classical"}, {"cluster": "cluster"}, {"average": "macro"}], ids=str
)
def test_an_interval_excludes_zero_exactly_if_the_test_rejects(engine, options):
    frame = adjusted.add_clusters(tables.make_scored_table(0, 2400)).with_columns(case=pl.int_range(2400) // 15)
    metrics = ["accuracy", "precision", "f1", "mcc", "lift", "diagnostic_odds_ratio", "roc_auc", "brier"]
    result = engine.run(
        ff.compare,
        frame,
        "actual",
        SCORES,
        by="case",
        metrics=metrics,
        threshold=0.5,
        weight="weight",
        ci=0.7,
        **options,
    )
    excludes_zero = (result["low"] > 0) | (result["high"] < 0)
    assert excludes_zero.sum() > 50
    assert excludes_zero.to_list() == (result["p_value"] < 0.3).to_list()


def test_q_values_adjust_for_the_models_of_a_group_and_metric(engine):
    frame = tables.make_large_cases().with_columns(third=(pl.col("score") > 0.6).cast(pl.Int64), fourth="second")
    result = engine.run(ff.compare, frame, "actual", [*LABELS, "third", "fourth"], by="case", metrics=["recall", "f1"])
    for family in result.partition_by("case", "metric"):
        assert family["q_value"].to_list() == pytest.approx(multipletests(family["p_value"], method="fdr_bh")[1])


def test_a_long_table_by_time_with_a_composite_id_and_clusters(engine, get_engine):
    index = pl.int_range(pl.len())
    wide = adjusted.add_clusters(tables.make_scored_table(0, 120)).with_columns(
        day=pl.Series([date(2024, 1, 5), date(2024, 2, 9)] * 60), batch=index // 7, offset=index % 7
    )
    options = {"time": "day", "every": "month", "metrics": ["f1"], "cluster": "cluster"}
    result = engine.run(
        ff.compare, to_long_form(wide), "actual", "answer", **LONG | {"id": ["batch", "offset"]}, **options
    )
    assert result.columns[:3] == ["model", "day", "metric"]
    assert_rows(result.drop("day"), get_engine("polars").run(ff.compare, wide, "actual", LABELS, **options).drop("day"))
    assert result["n"].to_list() == [60, 60]


@local
@pytest.mark.parametrize("options", [{"average": "macro"}, {"positive": 2}], ids=str)
def test_class_probabilities_in_a_long_table_give_what_the_wide_one_does(engine, get_engine, options):
    wide = make_probability_table().with_columns(row_id=pl.int_range(pl.len()))
    long = pl.concat(
        wide.select("row_id", "actual", version=pl.lit(name), **{f"p_{i}": column for i, column in columns.items()})
        for name, columns in MODELS.items()
    )
    options |= {"metrics": ["f1", "roc_auc", "log_loss"]}
    result = engine.run(ff.compare, long, "actual", MODELS["p"], **LONG | {"baseline": "p"}, **options)
    assert_rows(result, get_engine("polars").run(ff.compare, wide, "actual", MODELS, **options))
    scores = get_engine("polars").run(ff.evaluate, wide, "actual", MODELS["q"], **options)
    assert result["value"].to_list() == pytest.approx(scores.row(0)[2:])


@local
@pytest.mark.parametrize(
    ("predicted", "words"),
    [(MODELS["p"], ["one model"]), ({"p": MODELS["p"], "q": {0: "q_0", 1: "q_1"}}, ["same classes", "'q'"])],
)
def test_class_probabilities_need_two_models_with_the_same_classes(engine, predicted, words):
    with assert_refused(*words):
        engine.run(ff.compare, make_probability_table(), "actual", predicted, metrics="accuracy")


@local
def test_equal_odds_ratios_at_other_thresholds_do_not_differ(engine):
    labels = {"actual": [1, 1, 1, 0, 0, 0], "second": [1, 0, 0, 1, 0, 0], "predicted": [1, 1, 0, 1, 1, 0]}
    cells = pl.DataFrame(labels | {"c": [700, 280, 20, 300, 600, 100]})
    result = engine.run(
        ff.compare, cells, "actual", LABELS, count="c", metrics="diagnostic_odds_ratio", method="classical"
    )
    assert_rows(result, [{"difference": 0, "p_value": 1}])


def test_classical_auc_gets_delongs_test(engine):
    def compute_expected(old, new, metric):
        variance = inference.compute_delong_variance(new.actual, new.score, old.score)
        return compute_z_test(new.compute_metric(metric) - old.compute_metric(metric), variance)

    assert_comparison(
        engine,
        tables.add_missing_values(tables.make_large_cases(), "actual", *SCORES),
        SCORES,
        ["roc_auc"],
        compute_expected,
    )


@local
def test_label_and_score_metrics_mix_at_a_threshold(engine):
    metrics = ["f1", "roc_auc", "brier", "average_precision"]
    assert_comparison(engine, tables.make_large_cases(), SCORES, metrics, lambda *_: {}, threshold=0.6, **WEIGHTED)


def test_small_p_values_keep_their_relative_accuracy(engine):
    wins = [1, 2, 4, 9, 16, 25, 40, 64, 100, 400, 1300]
    frame = pl.DataFrame({"count": wins, "case": wins, "actual": 1, "predicted": 1, "second": 0})
    result = engine.run(
        ff.compare, frame, "actual", LABELS, by="case", metrics=["accuracy"], count="count", method="classical"
    )
    assert result["p_value"].to_list() == pytest.approx(
        inference.compute_two_sided_p_value(np.sqrt(wins)), rel=1e-9, abs=0
    )


@local
def test_a_model_does_not_differ_from_its_copy(engine):
    frame = tables.make_large_cases().with_columns(copy="score")
    options = {"metrics": ["accuracy", "f1", "roc_auc"], "threshold": 0.5}
    result = engine.run(ff.compare, frame, "actual", ["score", "copy"], **options)
    assert_rows(result, [{"difference": 0, "p_value": 1}] * 3)


@local
def test_an_interval_contains_the_difference_and_has_a_width(engine):
    options = {"by": "case", "metrics": ["accuracy", "recall", "f1", "mcc", "roc_auc"], "threshold": 0.5}
    frame = tables.make_binary_cases().with_columns(copy="score")
    result = engine.run(ff.compare, frame, "actual", ["score", "second_score", "copy"], **options)
    is_valid = pl.col("difference").is_between("low", "high") & (pl.col("low") < pl.col("high"))
    assert result.filter(~is_valid).rows() == []


@local
def test_each_model_is_paired_with_the_baseline_on_its_own(engine):
    frame = tables.add_missing_values(
        tables.make_large_cases().with_columns(third=1 - pl.col("second")), "third", "predicted"
    )
    pairs = [engine.run(ff.compare, frame, "actual", ["second", each]) for each in ("third", "predicted")]
    assert_rows(
        engine.run(ff.compare, frame, "actual", ["second", "third", "predicted"]), pl.concat(pairs).drop("q_value")
    )


@local
def test_a_missing_prediction_may_count_as_wrong(engine):
    frame = tables.add_missing_values(tables.make_large_cases(), *LABELS)
    wrong = frame.with_columns(pl.col(LABELS).fill_null(1 - pl.col("actual")))
    result = engine.run(ff.compare, frame, "actual", LABELS, missing="wrong")
    assert_rows(result, engine.run(ff.compare, wrong, "actual", LABELS))


@pytest.mark.parametrize(
    ("models", "options"),
    [
        (LABELS, {"metrics": ["accuracy", "f1"]}),
        (LABELS, {"metrics": ["f1"], "missing": "wrong"}),
        (SCORES, {"metrics": ["roc_auc"], "weight": "weight"}),
    ],
)
def test_a_long_table_gives_what_the_wide_one_does(engine, get_engine, models, options):
    """A row that is absent from the long table is a null in the wide one."""
    wide = (
        tables.add_missing_values(tables.make_large_cases(), *models)
        .fill_nan(None)
        .filter(pl.coalesce(models).is_not_null())
    )
    long = to_long_form(wide, models).drop_nulls("answer")
    result = engine.run(ff.compare, long, "actual", "answer", by="case", **LONG | {"baseline": models[0]}, **options)
    assert_rows(result, get_engine("polars").run(ff.compare, wide, "actual", models, by="case", **options))


@pytest.mark.parametrize(
    ("corrupt", "words"),
    [
        (lambda long: pl.concat([long, long.filter(row_id=3, version="predicted")]), ["row_id"]),
        (lambda long: pl.concat([long, long.filter(row_id=3, version="second")]), ["row_id"]),
        (lambda long: long.with_columns(actual="answer"), ["actual"]),
        (lambda long: long.with_columns(pl.col("version") + "2"), ["baseline", "second"]),
    ],
    ids=["repeated id", "repeated baseline id", "conflicting actuals", "unknown baseline"],
)
def test_a_long_table_must_pair_up(engine, corrupt, words):
    with assert_refused(*words):
        engine.run(ff.compare, corrupt(to_long_form(tables.make_scored_table(0, 20))), "actual", "answer", **LONG)


@local
@pytest.mark.parametrize(
    ("predicted", "options", "word"),
    [
        ("answer", {}, "predicted"),
        (["answer"], {}, "predicted"),
        ("answer", {"model": "version", "baseline": "second"}, "id"),
        ("answer", {"model": "version", "id": "row_id"}, "baseline"),
    ],
)
def test_there_must_be_something_to_compare(engine, predicted, options, word):
    with assert_refused(word):
        engine.run(ff.compare, to_long_form(tables.make_scored_table(0, 20)), "actual", predicted, **options)
