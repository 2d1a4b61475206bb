"""A predicted label that is not a class of the problem is an error, unless `invalid` says how to count it."""

import polars as pl
import pytest
from sklearn import metrics as sklearn_metrics
from support.aggregates import AGGREGATES
from support.assertions import assert_refused, assert_rows, assert_scores

import fourfold as ff

local, with_macros = pytest.mark.local, pytest.mark.also("macros")

ANSWERS = pl.DataFrame(
    {
        "actual": ["yes", "no", "no", "no", "yes", "no", "yes"],
        "predicted": ["yes", "Yes", "I refuse", "ERROR 500", "I refuse", "no", None],
        "second": ["yes", "no", "no", "yes", "no", "no", "yes"],
    }
)
DIGITS = pl.DataFrame({"actual": [1, 0, 0, 0, 1, 0, 1], "predicted": [1, 7, 2, -1, 9, 0, None]})
PETS = pl.DataFrame(
    {"actual": ["cat", "cat", "dog", "dog", "emu", "emu"], "predicted": ["cat", "?", "dog", "emu", "emu", "Dog"]}
)
VERBS = {
    "evaluate": (ff.evaluate, "predicted", {"metrics": ["accuracy"]}),
    "report": (ff.report, "predicted", {}),
    "confusion_matrix": (ff.confusion_matrix, "predicted", {}),
    "challenger": (ff.compare, ["second", "predicted"], {"metrics": ["accuracy"]}),
    "baseline": (ff.compare, ["predicted", "second"], {"metrics": ["accuracy"]}),
    "segments": (ff.segments, "predicted", {"features": "second", "metrics": ["accuracy"]}),
}


@local
@pytest.mark.parametrize("name", VERBS)
def test_every_verb_refuses_a_third_label_and_takes_invalid(engine, name):
    verb, predicted, options = VERBS[name]
    with assert_refused("predicted", "'Yes'", "threshold", "invalid"):
        engine.run(verb, ANSWERS, "actual", predicted, positive="yes", **options)
    corrected = ANSWERS.with_columns(predicted=pl.Series(["yes", "yes", "yes", "yes", "no", "no", None]))
    expected = engine.run(verb, corrected, "actual", predicted, positive="yes", **options)
    assert_rows(engine.run(verb, ANSWERS, "actual", predicted, positive="yes", invalid="wrong", **options), expected)


@with_macros
@pytest.mark.parametrize(
    "options", [{"metrics": ["accuracy"]}, {"metrics": ["f1"]}, {"positive": 1}, {"average": "macro"}], ids=str
)
def test_integer_scores_are_not_labels_of_a_binary_problem(engine, options):
    with assert_refused("predicted", "threshold", "invalid"):
        engine.run(ff.evaluate, DIGITS, **options)


@with_macros
@pytest.mark.parametrize(("frame", "options"), [(ANSWERS, {"positive": "yes"}), (DIGITS, {})], ids=["text", "integer"])
@pytest.mark.parametrize(
    ("invalid", "expected"),
    [
        ("wrong", {"n": 6, "n_missing": 1, "tp": 1, "fp": 3, "fn": 1, "tn": 1}),
        ("missing", {"n": 2, "n_missing": 5, "tp": 1, "fp": 0, "fn": 0, "tn": 1}),
    ],
)
def test_an_invalid_label_is_wrong_or_missing(engine, frame, options, invalid, expected):
    result = engine.run(ff.evaluate, frame, metrics=["tp", "fp", "fn", "tn"], invalid=invalid, **options)
    assert_rows(result, [expected])


@local
@with_macros
def test_keep_scores_it_as_a_class(engine):
    result = engine.run(ff.evaluate, ANSWERS, positive="yes", invalid="keep", metrics=["tp", "fp", "fn", "tn"])
    assert_rows(result, [{"tp": 1, "fp": 0, "fn": 1, "tn": 4}])


@with_macros
def test_a_wrong_label_adds_no_class_to_an_average(engine):
    classes = ["cat", "dog", "emu"]
    expected = sklearn_metrics.f1_score(PETS["actual"], PETS["predicted"], labels=classes, average="macro")
    result = engine.run(ff.evaluate, PETS, average="macro", invalid="wrong", metrics=["f1", "accuracy"])
    assert_rows(result, [{"n": 6, "f1": expected, "accuracy": 0.5}])


@local
def test_labels_are_the_valid_ones_if_given(engine):
    options = {"labels": ["cat", "dog", "Dog"], "invalid": "missing", "metrics": ["accuracy"]}
    assert_rows(engine.run(ff.evaluate, PETS, **options), [{"n": 3, "accuracy": 2 / 3}])
    listed = engine.run(ff.evaluate, DIGITS.head(2), labels=[0, 1, 7], average="macro", metrics=["recall"])
    assert_rows(listed, [{"recall": 1 / 3}])


@local
def test_a_label_is_valid_if_any_group_has_it_or_the_options_imply_it(engine):
    options = {"invalid": "missing", "metrics": ["accuracy"]}
    assert engine.run(ff.evaluate, PETS, by="actual", **options)["n"].to_list() == [1, 2, 1]
    negatives = pl.DataFrame({"actual": [0, 0, 0], "predicted": [0, 1, 5]})
    assert_rows(engine.run(ff.evaluate, negatives, **options), [{"n": 2, "accuracy": 0.5}])
    assert_rows(engine.run(ff.evaluate, negatives, positive=5, **options), [{"n": 3, "accuracy": 2 / 3}])


@local
def test_missing_applies_to_a_label_that_invalid_makes_missing(engine):
    answers = ANSWERS.drop_nulls()
    with assert_refused("missing"):
        engine.run(ff.evaluate, answers, positive="yes", invalid="missing", missing="error")
    assert_rows(engine.run(ff.evaluate, answers, positive="yes", invalid="wrong", missing="error"), [{"n": 6}])


@local
@with_macros
@pytest.mark.parametrize(
    ("frame", "options", "word"),
    [
        (DIGITS.with_columns(pl.col("predicted") / 10), {}, "threshold"),
        (DIGITS, {"metrics": ["linear_kappa"]}, "distance"),
        (PETS.with_columns(pl.col("predicted").str.to_uppercase()), {"average": "macro"}, "in common"),
        (DIGITS, {"invalid": "drop"}, "keep"),
    ],
    ids=["scores", "ordinal", "disjoint", "unknown value"],
)
def test_invalid_does_not_hide_other_mistakes(engine, frame, options, word):
    with assert_refused(word):
        engine.run(ff.evaluate, frame, **{"invalid": "wrong"} | options)


@local
def test_a_row_with_a_count_of_zero_has_no_label(engine):
    frame = DIGITS.with_columns(count=pl.col("predicted").is_in([0, 1]).cast(pl.Int64))
    assert_rows(engine.run(ff.evaluate, frame, count="count", metrics=["accuracy"]), [{"n": 2, "accuracy": 1}])


def test_deciles_without_a_threshold_are_refused(frame_engine, shared_data):
    frame = pl.read_csv(shared_data / "compas_counts.csv")
    with assert_refused("decile_score", "threshold"):
        frame_engine.run(ff.evaluate, frame, "two_year_recid", "decile_score", count="count", metrics=["accuracy"])


@local
@pytest.mark.also("macros", *AGGREGATES)
@pytest.mark.parametrize("positive", ["Fraud", "fraud ", "FRA UD"])
@pytest.mark.parametrize("labels", [["fraud", "ok"], ["fraud", "fraud"]], ids=" ".join)
def test_positive_must_have_the_case_and_spaces_of_its_label(engine, labels, positive):
    frame = pl.DataFrame({"actual": labels, "predicted": labels[::-1]})
    with assert_refused("positive", "'fraud'"):
        engine.run(ff.evaluate, frame, positive=positive, metrics=["accuracy"])


@local
@pytest.mark.also(*AGGREGATES)
def test_the_same_holds_for_scores(engine):
    frame = pl.DataFrame({"actual": ["fraud", "ok"], "predicted": [0.9, 0.2]})
    for options in ({"metrics": ["log_loss"]}, {"metrics": ["accuracy"], "threshold": 0.5}):
        with assert_refused("positive", "'fraud'"):
            engine.run(ff.evaluate, frame, positive="Fraud", **options)


@local
@pytest.mark.also(*AGGREGATES)
def test_labels_may_differ_only_in_case_if_positive_occurs(engine):
    frame = pl.DataFrame({"actual": ["a", "A", "b"], "predicted": ["a", "a", "A"]})
    assert_scores(engine.run(ff.evaluate, frame, positive="a", metrics=["precision"]), [{"precision": 0.5}])
