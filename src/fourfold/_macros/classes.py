"""Private aggregates that return the four counts of each class against the rest, as a list.

One histogram of pairs of labels would do, but it has up to a million keys for 1,000 classes and is then several times
slower than these. Rows whose labels are both 0 or 1 are counted; only the other rows are collected.
"""

from collections.abc import Iterator

from fourfold._inputs.arguments import MetricArguments
from fourfold._inputs.cells import sum_confusion_cells
from fourfold._ir.checks import guard_value
from fourfold._ir.expr import NULL, TRUE, Expr, literal, when
from fourfold._ir.functions import call, count, let, parameter, struct, sum_or_null, to_float, variable
from fourfold._macros import rules
from fourfold._macros.arguments import MacroArguments
from fourfold._macros.dispatch import ACTUAL, COUNT, POSITIVE, PREDICTED, THRESHOLD, WEIGHT, TypedMacro
from fourfold._macros.expressions import call_macro, define_macro
from fourfold._macros.histograms import build_histogram, look_up_cells
from fourfold._macros.kernels import build_class_list
from fourfold._macros.macro import Macro

_WEIGHTED = MacroArguments.from_options([POSITIVE, THRESHOLD, WEIGHT, COUNT])
_IS_INCLUDED = _WEIGHTED.is_complete & (_WEIGHTED.weights.row_count > 0)


def _sum_cells(actual: Expr, predicted: Expr, weight: Expr, is_included: Expr) -> Expr:
    """A cell with no rows is null, and one with zero weight is 0: its classes occur."""
    sums = sum_confusion_cells(actual, predicted, parameter("summand"), is_included)
    return struct(**{cell: sum_or_null(weight, total.args[1]) for cell, total in sums.items()})


def _count_binary_rows(arguments: MetricArguments) -> Expr:
    if not arguments.is_untyped:  # this is the histogram that the binary metrics compute anyway
        return let(struct(**look_up_cells(variable("group_counts", None))), group_counts=build_histogram())
    actual, predicted = (to_float(labels) == 1 for labels in (ACTUAL, PREDICTED))
    sums = sum_confusion_cells(actual, predicted, literal(1), rules.has_binary_labels(arguments))
    return struct(**{cell: call("NULLIF", total, 0) for cell, total in sums.items()})


def _is_other_row(arguments: MetricArguments) -> Expr:
    return arguments.is_complete & ~rules.has_binary_labels(arguments)


def _has_other_rows(arguments: MetricArguments) -> Expr:
    is_other = _is_other_row(arguments)
    dtypes = {arguments.actual.values.dtype, arguments.predicted.values.dtype}
    if dtypes in ({"integer"}, {"boolean"}):  # the histogram refuses volatile integers, and Booleans need no lists
        return count(is_other) > 0
    checked_rows = TRUE if arguments.is_untyped else is_other
    return guard_value(count(is_other) > 0, [rules.check_aggregated_volatility([ACTUAL, PREDICTED], checked_rows)])


def _split_other_rows(arguments: MetricArguments) -> Expr:
    is_other, is_correct = _is_other_row(arguments), rules.is_correct(arguments)
    is_correct = when(is_other, is_correct) if arguments.is_untyped else is_correct  # its casts are slow
    return call_macro("_count_other_rows", ACTUAL, PREDICTED, is_correct, is_other)


def _split_weighted_rows() -> Expr:
    weight, is_binary = _WEIGHTED.weights.weight_sum, rules.HAS_BINARY_LABELS()
    actual, predicted = (to_float(labels) == 1 for labels in (ACTUAL, PREDICTED))
    binary = call_macro("_split_binary_counts", _sum_cells(actual, predicted, weight, is_binary & _IS_INCLUDED))
    others = call_macro("_sum_other_rows", ACTUAL, PREDICTED, rules.IS_CORRECT(), _IS_INCLUDED & ~is_binary, weight)
    return call("list_concat", binary, others)


def _split_all_rows(arguments: MetricArguments) -> Expr:
    if arguments.threshold.values is NULL:  # the overload with no threshold, weight or count
        is_correct = when(MacroArguments.from_options([]).is_complete, rules.IS_CORRECT())
        return call_macro("_count_by_label", ACTUAL, PREDICTED, is_correct)
    flags = _WEIGHTED.is_positive, _WEIGHTED.is_predicted_positive
    binarized = call_macro("_split_binary_counts", _sum_cells(*flags, _WEIGHTED.weights.weight_sum, _IS_INCLUDED))
    return when(
        arguments.has_threshold, binarized, call_macro("_split_weighted_rows", ACTUAL, PREDICTED, WEIGHT, COUNT)
    )


COUNT_BINARY_ROWS = TypedMacro(
    "_count_binary_rows",
    "The four counts of the rows whose labels are both 0 or 1. A cell with no rows is null.",
    [ACTUAL, PREDICTED],
    rules.NUMERIC_PAIRS,
    _count_binary_rows,
    is_aggregate=True,
)
HAS_OTHER_ROWS = TypedMacro(
    "_has_other_rows",
    "Whether a complete row has a label other than 0 and 1.",
    [ACTUAL, PREDICTED],
    rules.LABEL_PAIRS,
    _has_other_rows,
    is_aggregate=True,
)
_SPLIT_OTHER_ROWS = TypedMacro(
    "_split_other_rows",
    "The partial counts of those rows.",
    [ACTUAL, PREDICTED],
    rules.LABEL_PAIRS,
    _split_other_rows,
    is_aggregate=True,
)
_SPLIT_ALL_ROWS = TypedMacro(
    "_split_all_rows",
    "The partial counts of all rows, where more than two classes are likely.",
    [THRESHOLD, WEIGHT, COUNT, ACTUAL, PREDICTED, POSITIVE],
    [("null", "null", "null")],
    _split_all_rows,
    is_aggregate=True,
)


def list_classes(arguments: MetricArguments, *, expects_many: bool) -> Expr:
    """Return a call for the list. Only `expects_many` applies a threshold: otherwise that makes the task binary."""
    weight, row_count = arguments.weight.values, arguments.count.values
    if expects_many:
        threshold, positive = arguments.threshold.values, arguments.scoring.positive
        partial_counts = _SPLIT_ALL_ROWS(threshold, weight, row_count, ACTUAL, PREDICTED, positive)
    elif weight is NULL and row_count is NULL:
        partial_counts = call_macro("_split_rows", ACTUAL, PREDICTED)
    else:
        partial_counts = call_macro("_split_weighted_rows", ACTUAL, PREDICTED, weight, row_count)
    return call_macro("_list_classes", partial_counts)


def define_class_macros() -> Iterator[Macro]:
    for macro in (COUNT_BINARY_ROWS, HAS_OTHER_ROWS, _SPLIT_OTHER_ROWS):
        yield from macro.define()
    unweighted = call("list_concat", call_macro("_split_binary_counts", COUNT_BINARY_ROWS()), _SPLIT_OTHER_ROWS())
    yield define_macro("_split_rows", "The partial counts of all rows.", [ACTUAL, PREDICTED], unweighted)
    yield define_macro("_split_weighted_rows", "", [ACTUAL, PREDICTED, WEIGHT, COUNT], _split_weighted_rows())
    yield from _SPLIT_ALL_ROWS.define()
    partial_counts = parameter("partial_counts")
    yield define_macro(
        "_list_classes", "The four counts of each class.", [partial_counts], build_class_list(partial_counts)
    )
