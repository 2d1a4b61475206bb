"""The input rules on constants, which fold to a value or raise at once."""

import math

import pytest

from fourfold._errors import InputError
from fourfold._inputs.columns import ABSENT, InputColumn
from fourfold._inputs.labels import is_positive, to_class_label
from fourfold._inputs.options import parse_integer, parse_labels, parse_scoring_options
from fourfold._inputs.task import resolve_task
from fourfold._inputs.weights import build_weights
from fourfold._ir.expr import FALSE, literal


@pytest.mark.parametrize(("as_text", "expected"), [(False, 1), (True, "1")])
def test_true_and_one_are_the_same_class(as_text, expected):
    assert {to_class_label(literal(label), as_text=as_text).value for label in (True, 1, 1.0)} == {expected}


@pytest.mark.parametrize(
    ("label", "positive", "expected"),
    [(1, None, True), (0, None, False), (2.0, 2, True), (True, 1, True), ("cat", "cat", True), ("Cat", "cat", False)],
)
def test_is_positive(label, positive, expected):
    assert is_positive(literal(label), literal(positive)) is literal(expected)


def test_count_repeats_a_row_and_only_weight_is_squared():
    weights = build_weights(InputColumn(literal(0.5), "weight"), InputColumn(literal(6), "count"))
    assert (weights.row_count.value, weights.weight_sum.value, weights.squared_weight_sum.value) == (6, 3, 1.5)


def test_absent_weights_fold_to_the_integer_one():
    weights = build_weights(ABSENT, ABSENT)
    assert weights.row_count is weights.weight_sum is weights.squared_weight_sum is literal(1)


@pytest.mark.parametrize(
    ("average", "has_two_classes", "accepts_multiclass", "is_binary", "requires_positive"),
    [
        (None, False, False, True, True),
        ("macro", True, False, False, False),
        (None, False, True, False, False),
        (None, True, True, True, False),
    ],
)
def test_resolve_task(average, has_two_classes, accepts_multiclass, is_binary, requires_positive):
    scoring = parse_scoring_options(average=average)
    task = resolve_task(scoring, literal(has_two_classes), literal(accepts_multiclass), FALSE)
    assert (task.is_binary.value, task.requires_positive.value) == (is_binary, requires_positive)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"average": "mean"}, "average cannot be 'mean'"),
        ({"zero_division": 2}, "zero_division cannot be '2'"),
        ({"positive": math.nan}, "positive cannot be nan"),
        ({"positive": 1, "average": "macro"}, "only one of the two"),
    ],
)
def test_invalid_scoring_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        parse_scoring_options(**options)


@pytest.mark.parametrize("value", [0, 11, 2.5, "3", True, None])
def test_an_integer_option_refuses_other_types_and_values_out_of_range(value):
    with pytest.raises(InputError, match="Pass an integer from 1 to 10"):
        parse_integer(value, "bins", 1, 10)


def test_labels_cannot_mix_text_and_numbers():
    with pytest.raises(InputError, match="labels mixes text"):
        parse_labels(["cat", 1], "labels")
