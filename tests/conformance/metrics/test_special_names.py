"""Column names and labels with special characters or reserved words are never interpreted as code."""

from datetime import date, timedelta

import polars as pl
import pytest
from support import reference, tables
from support.aggregates import AGGREGATES
from support.assertions import assert_refused, assert_rows, assert_scores

import fourfold as ff

local = pytest.mark.local
LABELS = [
    "it's",
    'a "b"',
    "back\\slash\\",
    "${x} {{ x }} {} %s",
    "'; --",
    "",
    " ",
    "NULL",
    "é猫",
    "two\nlines",
    "macro",
]
ROLES = ["actual", "predicted", "score", "second", "weight", "count", "case", "cutoff"]
NAMES = {
    "quotes": ["it's", 'a "b"', "back\\slash", "`tick`", "${x}", "{{ x }}", "é 猫", "a--b;"],
    "keywords": ["select", "from", "order", "group", "window", "by", "table", "null"],
    "patterns": ["*", "^a.*$", "a.b", "[0]", "^.*$", "%", "^c.*$", "1"],
    "outputs": ["tp", "n", "threshold", "f1", "fp", "n_missing", "c", "value"],
    "swapped": ["predicted", "actual", "weight", "model", "count", "score", "predictions", "label"],
    "internal": ["_actual", "__predicted", "_0", "rows", "mass", "key", "key_0", "literal"],
}
CALLS = {
    ff.evaluate: ("score", {"metrics": ["f1", "roc_auc"], "threshold": "cutoff", "ci": 0.95, "totals": True}),
    ff.confusion_matrix: ("predicted", {}),
    ff.report: ("predicted", {}),
    ff.curve: ("score", {"thresholds": [0.5]}),
    ff.best_threshold: ("score", {}),
    ff.calibration: ("score", {}),
    ff.compare: (["second", "predicted"], {"metrics": ["f1"]}),
    ff.segments: ("predicted", {"features": ["cutoff"], "metrics": ["recall"]}),
}


def rename_option(value, names):
    if isinstance(value, list):
        return [rename_option(item, names) for item in value]
    return names.get(value, value)


@pytest.mark.also("macros", *AGGREGATES)
@pytest.mark.parametrize("name_set", NAMES)
def test_columns_may_have_any_name(engine, name_set):
    names = dict(zip(ROLES, NAMES[name_set], strict=True))
    frame = tables.make_large_cases().select(ROLES)
    options = {
        "actual": "actual",
        "predicted": "predicted",
        "by": "case",
        "weight": "weight",
        "count": "count",
    }
    renamed_options = {option: names[role] for option, role in options.items()}
    result = engine.run(ff.evaluate, frame.rename(names), metrics=["f1", "mcc"], average="macro", **renamed_options)
    expected = reference.evaluate(frame, metrics=["f1", "mcc"], average="macro", **options)
    assert_scores(result.rename({names["case"]: "case"}), expected)


@local
@pytest.mark.parametrize("verb", CALLS)
@pytest.mark.parametrize("name_set", ["patterns", "swapped"])
def test_every_verb_accepts_any_column_name(engine, name_set, verb):
    names = dict(zip(ROLES, NAMES[name_set], strict=True))
    frame, (predicted, options) = tables.make_large_cases().select(ROLES), CALLS[verb]
    options = options | {"actual": "actual", "predicted": predicted, "by": "case", "weight": "weight"}
    result = engine.run(
        verb, frame.rename(names), **{name: rename_option(value, names) for name, value in options.items()}
    )
    expected = engine.run(verb, frame, **options)
    expected = expected.with_columns(pl.selectors.by_name("model", "feature", require_all=False).replace(names))
    assert_rows(result, expected.rename({"case": names["case"]}))


def test_a_time_column_may_have_any_name(frame_engine):
    days = pl.Series("^it's.*$", [date(2024, 1, 1) + timedelta(days=offset) for offset in range(14)])
    result = frame_engine.run(
        ff.evaluate, tables.make_scored_table(0, 14).hstack([days]), time=days.name, every="week", rolling=2
    )
    assert_rows(result, [{days.name: days[0], "n": 7}, {days.name: days[7], "n": 14}])


def test_labels_and_keys_may_be_any_text(engine):
    frame = tables.name_classes(tables.make_classified_table(0, 200, len(LABELS)), LABELS)
    options = {"by": "second", "metrics": ["recall", "mcc"], "average": "macro", "labels": LABELS}
    assert_rows(engine.run(ff.evaluate, frame, **options).sort("second"), reference.evaluate(frame, **options))


@local
@pytest.mark.also("macros", *AGGREGATES)
def test_positive_may_be_any_text(engine):
    frame = tables.name_classes(tables.make_classified_table(0, 200, len(LABELS)), LABELS)
    for label in LABELS:
        options = {"metrics": ["f1"], "positive": label}
        assert_scores(engine.run(ff.evaluate, frame, **options), reference.evaluate(frame, **options))


@local
@pytest.mark.also("macros")
def test_a_class_named_like_an_average_stays_a_class(engine):
    result = engine.run(ff.report, tables.name_classes(tables.make_classified_table(0, 200, len(LABELS)), LABELS))
    assert result["label"].to_list() == [*sorted(LABELS), None, None, None]


@local
def test_an_error_quotes_a_label_with_special_characters_verbatim(engine):
    label = "it's {} %s \\"
    with assert_refused("it's {} %s"):
        engine.run(ff.evaluate, tables.name_classes(tables.make_multiclass_cases()), positive=label)


@local
@pytest.mark.parametrize(
    ("verb", "predicted", "key", "options"),
    [
        (ff.evaluate, "predicted", "n", {}),
        (ff.evaluate, "predicted", "f1", {}),
        (ff.evaluate, "predicted", "f1_low", {"ci": 0.95}),
        (ff.evaluate, "predicted", "level", {"totals": True}),
        (ff.evaluate, ["predicted", "second"], "model", {}),
        (ff.confusion_matrix, "predicted", "share", {"normalize": "all"}),
        (ff.report, "predicted", "label", {}),
        (ff.curve, "score", "tp", {}),
        (ff.best_threshold, "score", "threshold", {}),
        (ff.calibration, "score", "bin_low", {}),
        (ff.compare, ["predicted", "second"], "metric", {}),
        (ff.segments, "predicted", "segment", {"features": ["cutoff"]}),
    ],
)
def test_a_key_may_not_collide_with_an_output_column(engine, verb, predicted, key, options):
    with assert_refused(key):
        engine.run(verb, tables.make_large_cases().rename({"case": key}), "actual", predicted, by=key, **options)
