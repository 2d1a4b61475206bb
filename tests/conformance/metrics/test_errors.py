"""In every interface, invalid input raises an error that names the cause and never returns a number."""

from math import inf, nan

import duckdb
import polars as pl
import pytest
from support import tables
from support.aggregates import AGGREGATES
from support.assertions import assert_refused, assert_rows
from support.engines import Polars, TableMacros

import fourfold as ff

local = pytest.mark.local
ROWS = pl.DataFrame({"y": [1, 0, 1, 0], "y_hat": [1, 0, 0, 0], "w": 1.0, "p": [0.9, 0.2, 0.4, 0.1]})
TEXT = ["spam", "ham", "ham", "spam"]


def make_error_case(name, columns, options, *substrings):
    frame = ROWS.with_columns(pl.Series(column, values, strict=False) for column, values in columns.items())
    return pytest.param(frame, {"metrics": ["f1"]} | options, substrings, id=name)


INVALID_LABEL_CASES = [
    make_error_case("text", {"y": TEXT, "y_hat": TEXT}, {}, "positive", "average"),
    make_error_case("digits as text", {"y": list("1010"), "y_hat": list("1000")}, {}, "positive"),
    make_error_case("a third class", {"y_hat": [1, 0, 2, 0]}, {}, "positive", "average"),
    make_error_case("text with no value", {"y_hat": pl.Series([None] * 4, dtype=pl.String)}, {}, "positive"),
    make_error_case("minus one", {"y": [1, -1, 1, -1]}, {}, "positive"),
    make_error_case("both", {}, {"positive": 1, "average": "macro"}, "positive", "average"),
    make_error_case("text and numbers", {"y": TEXT}, {"metrics": ["accuracy"]}, "text"),
    make_error_case("numbers and digits", {"y_hat": list("1000")}, {"average": "macro"}, "text"),
    make_error_case("text positive", {}, {"positive": "1"}, "positive"),
    make_error_case("numeric positive", {"y": TEXT, "y_hat": TEXT}, {"positive": 1}, "positive"),
    make_error_case("scores as labels", {"y_hat": [1, 0, 0.4, 0]}, {}, "threshold"),
    make_error_case("scores as classes", {"y_hat": [1, 0, 0.4, 0]}, {"average": "macro"}, "threshold"),
    make_error_case("scores against a positive", {"y_hat": [1, 0, 0.4, 0]}, {"positive": 1}, "threshold"),
    make_error_case("fractional actual", {"y": [1, 0, 0.4, 0]}, {"metrics": ["accuracy"]}),
    make_error_case("text at a threshold", {"y_hat": list("1000")}, {"threshold": 0.5}),
    make_error_case("three classes at a threshold", {"y": [0, 1, 2, 0]}, {"threshold": 0.5}, "positive"),
    make_error_case("ordinal text", {"y": TEXT, "y_hat": TEXT}, {"metrics": ["linear_kappa"]}, "number"),
    make_error_case("negative weight", {"w": [3.0, 1, 1, -1]}, {"weight": "w"}, "weight"),
    make_error_case("infinite weight", {"w": [1, inf, 1, 1]}, {"weight": "w"}, "weight"),
    make_error_case("tiny weights", {"w": [1e-90] * 4}, {"weight": "w"}, "weight", "1e-50"),
    make_error_case("text weight", {"w": TEXT}, {"weight": "w"}, "weight"),
    make_error_case("negative count", {"w": [1, 3, 1, -1]}, {"count": "w"}, "count"),
    make_error_case("infinite count", {"w": [1, inf, 1, 1]}, {"count": "w"}, "count"),
    make_error_case("fractions with an integer sum", {"w": [1, 0.5, 1, 0.5]}, {"count": "w"}, "count", "whole"),
    make_error_case("negative twice", {"w": [1, 1, 1, -1]}, {"weight": "w", "count": "w"}),
    make_error_case("unknown average", {}, {"average": "marco"}, "average", "macro"),
    make_error_case("unknown zero_division", {}, {"zero_division": "warn"}, "zero_division", "skip"),
]
INVALID_SCORE_CASES = [
    make_error_case("text scores", {"p": list("9241")}, {"metrics": ["roc_auc"]}, "text"),
    make_error_case("three classes", {"y": [0, 1, 2, 0]}, {"metrics": ["roc_auc"]}, "positive"),
    make_error_case("a huge class", {"y": [0, 1, 2**63 - 1, 0]}, {"metrics": ["roc_auc"]}, "positive"),
    make_error_case("text actual", {"y": TEXT}, {"metrics": ["average_precision"]}, "positive"),
    make_error_case("above one", {"p": [1.5, 0, 0, 0]}, {"metrics": ["log_loss"]}, "0", "1"),
    make_error_case("below zero", {"p": [-0.1, 0, 0, 0]}, {"metrics": ["brier"]}, "0", "1"),
    make_error_case("infinite", {"p": [inf, 0, 0, 0]}, {"metrics": ["calibration_error"]}, "0", "1"),
    make_error_case("negative weight", {"w": [3, 1, 1, -1]}, {"metrics": ["roc_auc"], "weight": "w"}, "weight"),
]


VERB_CALLS = {
    "evaluate": (ff.evaluate, "p", {"metrics": ["roc_auc"]}),
    "confusion_matrix": (ff.confusion_matrix, "y_hat", {}),
    "report": (ff.report, "y_hat", {}),
    "curve": (ff.curve, "p", {}),
    "thresholds": (ff.curve, "p", {"thresholds": [0.5]}),
    "top": (ff.curve, "p", {"top": [0.5]}),
    "best_threshold": (ff.best_threshold, "p", {}),
    "calibration": (ff.calibration, "p", {}),
    "compare": (ff.compare, ["y_hat", "p"], {"metrics": ["roc_auc"]}),
    "segments": (ff.segments, "y_hat", {"features": "y_hat", "metrics": ["recall"]}),
}


@pytest.mark.parametrize("by", [None, "g"])
@pytest.mark.parametrize("call", VERB_CALLS)
def test_invalid_input_is_reported_when_no_valid_row_remains(engine, call, by):
    verb, predicted, options = VERB_CALLS[call]
    with assert_refused("count", "negative"):
        engine.run(verb, ROWS.with_columns(w=-1, g=0), "y", predicted, count="w", by=by, **options)


@pytest.mark.parametrize("call", VERB_CALLS)
def test_an_empty_table_is_valid(engine, call):
    verb, predicted, options = VERB_CALLS[call]
    result, expected = (
        runner.run(verb, ROWS.clear(), "y", predicted, weight="w", **options) for runner in (engine, Polars())
    )
    if isinstance(engine, TableMacros) and isinstance(predicted, list):  # models are groups there, as under `by`
        expected = expected.clear()
    assert_rows(result, expected)


@pytest.mark.also("duckdb-sql", "macros", *AGGREGATES)
@pytest.mark.parametrize(("frame", "options", "substrings"), INVALID_LABEL_CASES)
def test_invalid_label_input_is_refused(engine, frame, options, substrings):
    with assert_refused(*substrings):
        engine.run(ff.evaluate, frame, "y", "y_hat", **options)


@local  # ClickHouse and Trino raise their own type error for a list
@pytest.mark.also("duckdb-sql", "macros", *AGGREGATES)
def test_lists_are_not_labels(engine):
    with assert_refused("label"):
        engine.run(ff.evaluate, pl.DataFrame({"y": [[1]], "y_hat": [[1]]}), "y", "y_hat", metrics=["accuracy"])


@pytest.mark.also("duckdb-sql", *AGGREGATES)
@pytest.mark.parametrize(("frame", "options", "substrings"), INVALID_SCORE_CASES)
def test_invalid_score_input_is_refused(engine, frame, options, substrings):
    with assert_refused(*substrings):
        engine.run(ff.evaluate, frame, "y", "p", **options)


@local
@pytest.mark.also("macros")
@pytest.mark.parametrize(
    ("frame", "options", "substrings"),
    [
        make_error_case("absent positive", {"y": TEXT, "y_hat": TEXT}, {"positive": "Spam"}, "positive", "Spam"),
        make_error_case("disjoint labels", {"y": TEXT, "y_hat": list("SHHS")}, {"average": "macro"}, "y_hat"),
        make_error_case("unknown metric", {}, {"metrics": ["f1", "recal"]}, "recal"),
        *(make_error_case(f"ci of {ci}", {}, {"ci": ci}, "ci") for ci in (0, 1, 95, -0.5)),
    ],
)
def test_verbs_apply_table_level_checks(engine, frame, options, substrings):
    with assert_refused(*substrings):
        engine.run(ff.evaluate, frame, "y", "y_hat", **options)


@local
def test_valid_edge_cases_pass_the_checks(engine):
    only_ham = pl.DataFrame({"actual": ["ham", "ham"], "predicted": "ham"})
    assert_rows(engine.run(ff.evaluate, only_ham, positive="spam"), [{"accuracy": 1, "recall": None}])
    always_wrong = pl.DataFrame({"actual": ["cat", "dog"], "predicted": "emu"})
    assert_rows(engine.run(ff.evaluate, always_wrong, metrics=["accuracy"]), [{"accuracy": 0}])
    in_one_group = pl.DataFrame(
        {"case": [1, 1, 2], "actual": ["cat", "dog", "emu"], "predicted": ["dog", "cat", "emu"]}
    )
    assert_rows(engine.run(ff.evaluate, in_one_group, by="case", positive="emu"), [{"f1": None}, {"f1": 1}])


@local
@pytest.mark.parametrize(
    ("verb", "options", "substrings"),
    [
        (ff.evaluate, {"metrics": []}, ["metrics"]),
        (ff.evaluate, {"metrics": ["f1", "f1"]}, ["f1"]),
        (ff.evaluate, {"missing": "ignore"}, ["missing", "wrong"]),
        (ff.evaluate, {"ci": nan}, ["ci"]),
        (ff.evaluate, {"threshold": nan}, ["threshold"]),
        (ff.evaluate, {"zero_division": 2}, ["zero_division"]),
        (ff.evaluate, {"average": "macro", "labels": ["0", "1"]}, ["labels"]),
        (ff.evaluate, {"by": ["w", "w"]}, ["w"]),
        (ff.confusion_matrix, {"normalize": "true"}, ["normalize", "actual"]),
        (ff.curve, {"thresholds": [0.5], "top": [0.1]}, ["thresholds", "top"]),
        (ff.curve, {"top": [5]}, ["top"]),
        (ff.curve, {"thresholds": [nan]}, ["thresholds"]),
        (ff.curve, {"metrics": ["roc_auc"]}, ["roc_auc"]),
        (ff.best_threshold, {"at_least": {"precison": 0.9}}, ["precison"]),
        (ff.calibration, {"bins": 0}, ["bins"]),
        (ff.calibration, {"bins": [0, 0.7, 0.3, 1]}, ["bins"]),
        (ff.calibration, {"ci": 95}, ["ci"]),
    ],
    ids=lambda value: getattr(value, "__name__", str(value)),
)
def test_invalid_options_are_refused(engine, verb, options, substrings):
    with assert_refused(*substrings):
        engine.run(verb, ROWS, "y", "y_hat", **options)


VERBS = {
    ff.evaluate: ("predicted", {}),
    ff.confusion_matrix: ("predicted", {}),
    ff.report: ("predicted", {}),
    ff.curve: ("score", {}),
    ff.best_threshold: ("score", {}),
    ff.calibration: ("score", {}),
    ff.compare: (["second", "predicted"], {}),
    ff.segments: ("predicted", {"features": ["cutoff"]}),
}


@local
@pytest.mark.parametrize("verb", VERBS)
def test_every_verb_validates_its_input(engine, verb):
    (predicted, options), frame = VERBS[verb], tables.make_scored_table(0, 20)
    with assert_refused("weight"):
        engine.run(verb, frame.with_columns(pl.col("weight") - 1), "actual", predicted, weight="weight", **options)
    with assert_refused("text"):
        engine.run(verb, frame.cast({"actual": pl.String}), "actual", predicted, positive=1, **options)


@local
@pytest.mark.parametrize("verb", VERBS)
def test_tiny_weights_are_refused_only_if_a_group_has_no_others(engine, verb):
    (predicted, options), frame = VERBS[verb], tables.make_large_cases()
    options = options | {"by": "case", "weight": "weight"}

    def set_tiny_weights(predicate):
        return frame.with_columns(weight=pl.when(predicate).then(1e-90).otherwise("weight"))

    engine.run(verb, set_tiny_weights(pl.col("score") > 0.5), "actual", predicted, **options)
    with assert_refused("weight", "1e-50"):
        engine.run(verb, set_tiny_weights(pl.col("case") == "b"), "actual", predicted, **options)


@pytest.mark.parametrize("verb", VERBS)
def test_projection_pushdown_does_not_prune_a_check(verb):
    predicted, options = VERBS[verb]
    frame = tables.make_large_cases().with_columns(pl.col("weight") - 0.5)
    options = options | {"by": "case", "weight": "weight"}
    with assert_refused("weight"):
        verb(frame.lazy(), "actual", predicted, **options).select("case").collect()
    with assert_refused("weight"):
        verb(duckdb.connect().from_arrow(frame), "actual", predicted, **options).select('"case"').fetchall()


@local
@pytest.mark.also("macros", *AGGREGATES)
@pytest.mark.parametrize("option", ["actual", "predicted", "by", "weight", "count", "threshold", "positiv"])
def test_a_misspelt_column_or_option_is_an_error(engine, option):
    options = {"actual": "y", "predicted": "y_hat", "metrics": ["f1"], option: "tpyo"}
    with pytest.raises(Exception, match=r"tpyo|positiv"):
        engine.run(ff.evaluate, ROWS, **options)


@pytest.mark.parametrize("name", ["user", "current_date", "rowid", "predictions"])
def test_a_missing_column_does_not_resolve_to_another_sql_object(sql_engine, name):
    with pytest.raises(Exception, match=name):
        sql_engine.run(ff.evaluate, ROWS, "y", "y_hat", by=name)
    assert sql_engine.run(ff.evaluate, ROWS.rename({"w": name}), "y", "y_hat", by=name)[name].to_list() == [1]


@pytest.mark.parametrize("name", ["polars", "pandas", "arrow"])
def test_an_eager_frame_raises_an_input_error_that_names_the_column_and_value(get_engine, name):
    with pytest.raises(ff.InputError, match=r"(?s)yhat.*y_hat"):
        get_engine(name).run(ff.evaluate, ROWS, "y", "yhat")
    with pytest.raises(ff.InputError, match=r"(?s)^(?=.*\bp\b)(?=.*1\.5)"):
        get_engine(name).run(ff.evaluate, ROWS.with_columns(p=1.5), "y", "p", metrics=["brier"])
    assert issubclass(ff.InputError, ValueError)


@pytest.mark.parametrize("data", [None, "predictions.csv", {"y": [1], "y_hat": [1]}])
def test_data_must_be_a_table(data):
    with pytest.raises(ff.InputError, match="Polars"):
        ff.evaluate(data, "y", "y_hat")
