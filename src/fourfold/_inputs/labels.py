"""Labels: which values are one class, which class is positive, and what is not a label."""

from collections.abc import Sequence

from fourfold._inputs.columns import InputColumn, is_present, nan_to_null
from fourfold._ir.checks import Check, build_check
from fourfold._ir.expr import NULL, TRUE, Expr, literal, make_node, when
from fourfold._ir.functions import (
    any_of,
    coalesce,
    column_typeof,
    concat,
    count,
    find_near_match,
    find_outside_unit_interval,
    is_in,
    max_of,
    to_float,
    to_integer,
    to_text,
    typeof,
)

MAX_INTEGER = 9e18  # just inside 64 bits
POSITIVE_HINT = "Pass positive to name the positive class."
POSITIVE_OR_AVERAGE_HINT = "Pass positive to name the positive class, or average='macro' to score all classes."

_NUMERIC_TYPES = ("boolean", "integer", "float32", "float")


def to_class_label(labels: Expr, *, as_text: bool) -> Expr:
    """Return labels that compare across columns: true, 1 and 1.0 are one class.

    Only text can hold labels of every type, so `as_text` is for types that only the engine knows.
    """
    if labels.dtype == "null":
        return NULL
    if as_text:
        return when(is_in(typeof(labels), "text", "integer"), to_text(labels), to_text(_to_integer_label(labels)))
    return when(typeof(labels) == "text", to_text(labels), _to_integer_label(labels))


def is_positive(labels: Expr, positive: Expr) -> Expr:
    """Return whether each label is `positive`, or 1 if that is null. A missing label gives null."""
    if labels.dtype == "boolean" and positive is NULL:
        return labels
    if labels.dtype is None and positive is NULL:  # text is refused, and in SQL `to_integer` gives null for NaN
        return to_integer(labels) == 1
    if positive.dtype == "text":  # other labels are refused
        return to_text(labels) == positive
    by_text = (typeof(positive) == "text") | (labels.dtype is None and make_node("is_wide_integer", labels))
    return when(
        by_text,
        to_text(labels) == coalesce(to_class_label(positive, as_text=True), "1"),
        _to_integer_label(labels) == when(positive.is_null(), 1, to_integer(positive)),
    )


def _to_integer_label(labels: Expr) -> Expr:
    return when(make_node("is_nan", labels), None, to_integer(labels))


def _to_numeric_label(labels: Expr) -> Expr:
    return labels if labels.dtype == "integer" else nan_to_null(to_float(labels)).alias("label_number")


def _is_not_integer(value: Expr) -> Expr:
    return (value != make_node("floor", value)) | (abs(value) > MAX_INTEGER)


def _are_incomparable(left_type: Expr, right_type: Expr) -> Expr:
    text_on_left = (left_type == "text") & is_in(right_type, *_NUMERIC_TYPES)
    return text_on_left | (is_in(left_type, *_NUMERIC_TYPES) & (right_type == "text"))


def check_label_type(labels: InputColumn, *, enabled: Expr = TRUE) -> list[Check]:
    """Labels are Booleans, integers of any type, or text."""
    dtype, value = column_typeof(labels.values), _to_numeric_label(labels.values)
    fraction = max_of(when(_is_not_integer(value), value)).alias("fraction")
    return [
        build_check(
            enabled & is_in(dtype, "time", "other"),
            *("column ", labels.quoted_name, " does not contain labels. "),
            "Pass a column of Booleans, integers or text, with one label in each row.",
        ),
        build_check(
            enabled & is_in(dtype, "float32", "float") & ~fraction.is_null(),
            *("column ", labels.quoted_name, " contains ", fraction, ", which is not a label. "),
            "If it is a score, pass it as predicted with a threshold, such as threshold=0.5.",
        ),
    ]


def check_comparable(actual: InputColumn, predicted: InputColumn, *, enabled: Expr = TRUE) -> Check:
    actual_type, predicted_type = column_typeof(actual.values), column_typeof(predicted.values)
    return build_check(
        enabled & _are_incomparable(actual_type, predicted_type),
        *("column ", actual.quoted_name, " has type ", actual_type),
        *(" but column ", predicted.quoted_name, " has type ", predicted_type),
        ", and text never equals a number. Cast one column to the type of the other or, for scores, pass "
        "threshold and positive.",
    )


def check_label_option(labels: InputColumn, value: Expr, option: str) -> list[Check]:
    """The `value` of `option` is a label that is comparable with `labels`."""
    dtype = column_typeof(labels.values)
    is_float = is_in(typeof(value), "float32", "float")
    return [
        build_check(
            _are_incomparable(dtype, typeof(value)),
            *(f"{option} has the ", typeof(value), " value ", value, " but column ", labels.quoted_name, " has type "),
            *(dtype, ", and text never equals a number. Pass a value of the column's type."),
        ),
        build_check(
            when(is_float, _is_not_integer(to_float(value)), is_in(typeof(value), "time", "other")),
            *(f"{option} has the value ", value, ", which is not a label. "),
            "Pass one Boolean, integer or text value. To binarize scores, pass threshold.",
        ),
    ]


def _build_binary_check(labels: InputColumn, condition: Expr, value: Expr, expected: str, hint: str) -> Check:
    message = f"; expected {expected}. {hint}"
    return build_check(condition, "column ", labels.quoted_name, " contains ", value, message)


def check_zero_or_one(labels: InputColumn, hint: str, *, enabled: Expr = TRUE) -> list[Check]:
    """Labels that pass `check_label_type` are 0 or 1, since no option names the positive class."""
    dtype = column_typeof(labels.values)
    invalid_value = find_outside_unit_interval(_to_numeric_label(labels.values)).alias("invalid_value")
    is_invalid = enabled & (dtype != "boolean") & (dtype != "text") & ~invalid_value.is_null()
    as_text = coalesce(to_text(to_integer(invalid_value)), to_text(invalid_value))
    return [
        _build_binary_check(labels, enabled & (dtype == "text"), literal("text"), "0 or 1", hint),
        _build_binary_check(labels, is_invalid, as_text, "0 or 1", hint),
    ]


def check_binary_values(labels: InputColumn, positive: Expr, hint: str) -> Check:
    """Each label can be tested by `is_positive`, which implies all of the rules above for a binary problem.

    This is for SQL on unknown types, where each test of a type takes lines of text and time to plan.
    """
    values = labels.values
    is_text, number = typeof(values) == "text", to_float(values)
    if positive.dtype == "text":
        is_invalid, expected = is_present(values) & ~is_text, "text, the type of positive"
    elif positive is NULL:
        is_invalid = is_text | (is_present(values) & ~coalesce(is_in(number, 0, 1), False))
        expected = "a Boolean or the number 0 or 1"
    else:
        is_invalid = is_present(values) & (is_text | ~coalesce(number == to_float(to_integer(values)), False))
        expected = "an integer, the type of positive, and not text or a fraction"
    invalid_value = max_of(when(is_invalid, coalesce(to_text(values), ""))).alias("invalid_value")
    return _build_binary_check(labels, ~invalid_value.is_null(), concat("'", invalid_value, "'"), expected, hint)


def check_positive_spelling(columns: Sequence[Expr], positive: Expr) -> Check:
    """If `positive` does not occur in a group, no label differs from it only in case or spaces."""
    near_match = coalesce(*(find_near_match(labels, positive) for labels in columns))
    match_count = count(any_of(is_positive(labels, positive) for labels in columns))
    return build_check(
        (typeof(positive) == "text") & (match_count == 0) & ~near_match.is_null(),
        *("positive is '", positive, "', which does not occur, but the label '", near_match, "' does. "),
        "Pass positive with the case and spaces that it has in the data.",
        scope="group",
    )


def check_ordinal(labels: InputColumn, *, enabled: Expr) -> Check:
    return build_check(
        enabled & (column_typeof(labels.values) == "text"),
        *("The ordinal kappas measure distances, but column ", labels.quoted_name, " contains text. "),
        "Map its labels to numbers in their order.",
    )
