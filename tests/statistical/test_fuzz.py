"""Differential fuzzing: Polars, DuckDB and scikit-learn on generated tables, types, options and formulas.

The run is short and seeded. For a long, random one: `pytest tests/statistical/test_fuzz.py --hypothesis-profile long`.
"""

from contextlib import suppress
from inspect import signature

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import reference, sklearn_metrics, strategies, tables
from support.aggregates import AGGREGATES
from support.assertions import assert_refused, assert_rows, assert_scores

import fourfold as ff


@pytest.fixture(scope="module")
def engines(get_engine):
    return [get_engine(name) for name in ["polars", "duckdb", "duckdb-sql", *AGGREGATES]]


@given(strategies.evaluate_calls())
def test_label_metrics_match_the_reference(engines, call):
    expected = reference.evaluate(call.frame, **call.options)
    for engine in engines:
        assert_scores(engine.run(ff.evaluate, call.frame, **call.options), expected)
    for _, rows in reference.split_groups(call.frame, call.options.get("by")):
        sample = reference.Sample.from_frame(rows, **call.options)
        for metric in sklearn_metrics.METRICS.keys() & call.options["metrics"]:
            sklearn_metrics.assert_matches_reference(sample, metric, call.options.get("average"))


@given(strategies.evaluate_calls(scores=True))
def test_score_metrics_match_the_reference(engines, call):
    expected = reference.evaluate(call.frame, **call.options)
    for engine in engines:
        assert_scores(engine.run(ff.evaluate, call.frame, **call.options), expected)


@given(st.booleans().flatmap(strategies.evaluate_calls), st.sampled_from(["drop", "wrong"]))
def test_intervals_and_totals(get_engine, call, missing):
    has_threshold = "threshold" in call.options
    options = call.options | {"ci": 0.9, "totals": True, "missing": "drop" if has_threshold else missing}
    polars, duckdb = (get_engine(name).run(ff.evaluate, call.frame, **options) for name in ("polars", "duckdb"))
    assert_rows(duckdb, polars)


@settings(max_examples=settings().max_examples // 2)
@given(strategies.evaluate_calls())
def test_the_table_macro_gives_the_verbs_intervals(get_engine, call):
    metrics = [name for name in call.options["metrics"] if name not in ("tp", "fp", "fn", "tn")] or ["mcc"]
    options = call.options | {"ci": 0.9, "metrics": metrics}
    assert_rows(*(get_engine(name).run(ff.evaluate, call.frame, **options) for name in ("macros", "polars")))


LABEL_VERB_OPTIONS = {
    ff.confusion_matrix: {"normalize": "predicted"},
    ff.report: {"ci": 0.9},
    ff.compare: {"predicted": ["predicted", "second"], "metrics": ["accuracy", "f1", "mcc"]},
    ff.segments: {"features": ["second"], "metrics": ["recall", "mcc"], "min_rows": 2},
}
SCORE_VERB_OPTIONS = {
    ff.curve: {"metrics": ["f1", "npv"]},
    ff.best_threshold: {"at_least": {"precision": 0.5}},
    ff.calibration: {"bins": 4, "ci": 0.9},
    ff.compare: {"predicted": ["predicted", "second"], "metrics": ["roc_auc", "recall"]},
}


@given(
    st.tuples(strategies.evaluate_calls(), st.sampled_from(list(LABEL_VERB_OPTIONS.items())))
    | st.tuples(strategies.evaluate_calls(scores=True), st.sampled_from(list(SCORE_VERB_OPTIONS.items())))
)
def test_other_verbs_agree_across_engines_or_all_refuse(get_engine, example):
    call, (verb, verb_options) = example
    frame = call.frame.with_columns(second=pl.col("predicted").shift(1, fill_value=pl.col("predicted").last()))
    options = {name: value for name, value in call.options.items() if name in signature(verb).parameters} | verb_options
    if verb is ff.report:
        options.pop("positive", None)
    try:
        expected = get_engine("polars").run(verb, frame, **options)
    except ff.InputError:
        with assert_refused():
            get_engine("duckdb").run(verb, frame, **options)
    else:
        assert_rows(get_engine("duckdb").run(verb, frame, **options), expected)


@given(st.lists(strategies.formulas, min_size=1, max_size=4), st.sampled_from([None, "macro", "micro"]))
def test_formulas(get_engine, formulas, average):
    frame = tables.make_multiclass_cases() if average else tables.make_binary_cases()
    metrics = [ff.parse_metric(f"m{index}", formula.text) for index, formula in enumerate(formulas)]
    functions = {f"m{index}": formula.function for index, formula in enumerate(formulas)}
    expected = reference.evaluate(frame, by="case", metrics=functions, average=average)
    for name in ("polars", "duckdb", "expressions"):
        assert_scores(get_engine(name).run(ff.evaluate, frame, by="case", metrics=metrics, average=average), expected)


TOKENS = """
    tp fp fn tn n x 0 1 2.5 1e308 1e999 + - * / ^ % ( ) ( ) , . ; ' " -- /* :: < =
    sqrt( ln( exp( power( abs( greatest( least( coalesce( nullif( sum(
    case when then else end select from null true as over
"""


@given(
    st.lists(st.lists(st.sampled_from(TOKENS.split()), max_size=7).map(" ".join) | st.text(max_size=12), min_size=20)
)
def test_parse_metric_raises_input_error_or_returns_a_valid_metric(get_engine, texts):
    metrics = []
    for index, text in enumerate(texts):
        with suppress(ff.InputError):
            metrics.append(ff.parse_metric(f"m{index}", text))
    options = {"by": "case", "metrics": ["f1", *metrics]}
    polars, duckdb = (
        get_engine(name).run(ff.evaluate, tables.make_binary_cases(), **options) for name in ("polars", "duckdb")
    )
    assert_rows(duckdb, polars)
