"""A column of probabilities for each class: `predicted={"cat": "p_cat", ...}`."""

import numpy as np
import polars as pl
import pytest
from sklearn import metrics as sk
from support import reference, tables
from support.assertions import assert_refused, assert_rows

import fourfold as ff

local = pytest.mark.local
COLUMNS = {"cat": "p_0", "dog": "p_1", "emu": "p_2"}
FRAME = tables.name_classes(tables.make_large_multiclass_cases())


@pytest.mark.parametrize("average", ["weighted", "macro", "micro"])
def test_scores_match_scikit_learn(engine, average):
    expected = []
    for keys, rows in reference.split_groups(FRAME, "case"):
        scores, weights = (
            rows.select(COLUMNS.values()).to_numpy(),
            {"sample_weight": rows["weight"].to_numpy()},
        )
        one_hot = np.equal.outer(rows["actual"].to_numpy(), list(COLUMNS))
        values = {
            "roc_auc": sk.roc_auc_score(one_hot, scores, average=average, **weights),
            "average_precision": sk.average_precision_score(one_hot, scores, average=average, **weights),
            "log_loss": sk.log_loss(rows["actual"], scores, **weights),
            "brier": sk.brier_score_loss(rows["actual"], scores, **weights),
            "f1": sk.f1_score(rows["actual"], rows["predicted"], average=average, **weights),
        }
        expected.append(keys | {"n": rows.height} | values)
    options = {"by": "case", "metrics": list(values), "average": average, "weight": "weight"}
    assert_rows(engine.run(ff.evaluate, FRAME, "actual", dict(reversed(COLUMNS.items())), **options), expected)


@local
@pytest.mark.parametrize(
    ("verb", "options"),
    [(ff.evaluate, {"average": "macro", "ci": 0.95}), (ff.report, {}), (ff.confusion_matrix, {})],
)
def test_label_metrics_use_the_most_likely_class(engine, verb, options):
    from_labels = engine.run(verb, FRAME, by="case", **options)
    assert_rows(engine.run(verb, FRAME, "actual", COLUMNS, by="case", **options), from_labels)


def test_the_first_listed_class_wins_a_tie(engine):
    frame = pl.DataFrame({"actual": [7, 5, 6], "a": [0.4, 0.2, 0.4], "b": [0.4, 0.4, 0.2], "c": [0.2, 0.4, 0.4]})
    result = engine.run(ff.confusion_matrix, frame, "actual", {7: "a", 5: "b", 6: "c"})
    assert result.rows() == [(5, 5, 1), (6, 7, 1), (7, 7, 1)]


@local
def test_positive_selects_the_column_of_its_class(engine):
    options = {"metrics": ["roc_auc", "average_precision"], "positive": "dog"}
    result = engine.run(ff.evaluate, FRAME, "actual", COLUMNS, **options)
    assert_rows(result, reference.evaluate(FRAME, "actual", "p_1", **options))


@local
def test_a_row_that_lacks_any_probability_is_missing(engine):
    frame = tables.add_missing_values(FRAME, "actual", "p_0", "p_2")
    complete = frame.fill_nan(None).drop_nulls()
    options = {"metrics": ["accuracy", "roc_auc", "log_loss"], "average": "macro"}
    expected = engine.run(ff.evaluate, complete, "actual", COLUMNS, **options)
    result = engine.run(ff.evaluate, frame, "actual", COLUMNS, **options)
    assert_rows(result, expected.with_columns(n_missing=frame.height - complete.height))


@local
@pytest.mark.parametrize("verb", [ff.report, ff.confusion_matrix])
def test_an_actual_label_must_be_listed(engine, verb):
    with assert_refused("emu"):
        engine.run(verb, FRAME, "actual", {"cat": "p_0", "dog": "p_1"})


@local
@pytest.mark.parametrize("metric", ["accuracy", "log_loss", "roc_auc"])
def test_an_actual_label_must_be_listed_whatever_the_metric(engine, metric):
    with assert_refused("emu"):
        engine.run(ff.evaluate, FRAME, "actual", {"cat": "p_0", "dog": "p_1"}, metrics=[metric], average="macro")


@local
def test_one_vs_rest_requires_an_average(engine):
    with assert_refused("average"):
        engine.run(ff.evaluate, FRAME, "actual", COLUMNS, metrics=["roc_auc"])


def test_dozens_of_classes(engine):
    assert_many_classes_match_scikit_learn(engine, 30)


@pytest.mark.local
def test_hundreds_of_classes(engine):
    assert_many_classes_match_scikit_learn(engine, 300)


def assert_many_classes_match_scikit_learn(engine, class_count):
    probabilities = np.random.default_rng(0).dirichlet(np.ones(class_count), 600)
    actual = np.arange(600) % class_count
    frame = pl.DataFrame(probabilities).with_columns(actual=actual)
    columns = {label: f"column_{label}" for label in range(class_count)}
    result = engine.run(ff.evaluate, frame, "actual", columns, average="macro", metrics=["accuracy", "roc_auc"])
    accuracy = sk.accuracy_score(actual, probabilities.argmax(axis=1))
    assert_rows(result, [{"accuracy": accuracy, "roc_auc": sk.roc_auc_score(actual, probabilities, multi_class="ovr")}])


@pytest.mark.parametrize("options", [{"metrics": ["log_loss"]}, {"metrics": ["brier"], "positive": 1}], ids=str)
def test_probabilities_must_sum_to_one(engine, options):
    classes = {0: "p_0", 1: "p_1"}
    frame = pl.DataFrame({"actual": [0, 1, 1], "p_0": [0.55, 0.2, None], "p_1": [0.5, 0.75, 0.1]})
    assert engine.run(ff.evaluate, frame, "actual", classes, **options)["n"].item() >= 2
    with assert_refused("sum to 2", "0.05"):
        engine.run(ff.evaluate, frame.with_columns(p_0=1.0, p_1=1.0), "actual", classes, **options)


@pytest.mark.local
def test_scores_that_are_only_ranked_need_not_sum_to_one(engine):
    frame = pl.DataFrame({"actual": [0, 1], "p_0": [5.0, -1.0], "p_1": [2.0, 3.0]})
    result = engine.run(ff.evaluate, frame, "actual", {0: "p_0", 1: "p_1"}, metrics=["f1", "roc_auc"], average="macro")
    assert_rows(result, [{"f1": 1, "roc_auc": 1}])
