"""Unweighted label metrics as one aggregate, which is what DuckDB requires of a macro with OVER.

Each row is checked and encoded as a key, and `histogram` counts the keys. DuckDB computes identical histograms once,
so all metrics of the same arguments share a pass.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from fourfold._inputs.arguments import MetricArguments
from fourfold._inputs.columns import InputColumn
from fourfold._ir.checks import Check, guard_value
from fourfold._ir.expr import FALSE, NULL, TRUE, Expr, case_when, literal, make_node, walk, when
from fourfold._ir.functions import (
    any_of,
    call,
    cast,
    coalesce,
    get_field,
    is_in,
    lambda_,
    let,
    list_get,
    parameter,
    struct,
    to_float,
    to_integer,
    to_text,
    typeof,
    variable,
)
from fourfold._macros.dispatch import ACTUAL, POSITIVE, PREDICTED, THRESHOLD, TypedMacro, bind_arguments
from fourfold._macros.expressions import (
    call_macro,
    define_macro,
    generate_sql,
    list_occurrences,
    replace_nodes,
    translate_hints,
)
from fourfold._macros.macro import Macro, Overload, define_scalar_macro
from fourfold._macros.rules import (
    BINARY_SIGNATURES,
    LABEL_PAIRS,
    build_spelling_check,
    check_volatility,
    is_correct,
)
from fourfold._planning.check_placement import place_on_rows

HISTOGRAM = parameter("cell_counts")

# The key of a cell is 2 * is_positive + is_predicted_positive.
KEY_BY_CELL = {"tp": 3, "fp": 1, "fn": 2, "tn": 0}
_NUMERIC_TYPES = "boolean", "integer", "float32", "float"
_MAX_ENCODED_LABEL = 2**61


@dataclass(frozen=True, eq=False)
class _DecodedColumn(InputColumn):
    """Outside the aggregate, a column's name is not available with OVER, so `name` is that of the parameter."""

    @property
    def quoted_name(self) -> Expr:
        return literal(f"passed as {self.name}")


def _guard_row(value: Expr, checks: Iterable[Check], fast_path: tuple[Expr, Expr] = (FALSE, NULL)) -> Expr:
    """Raise the violations of one row. Refuse a volatile argument, unless the result evaluates it only once.

    `fast_path` is a condition under which no check can fail, and the value in that case.
    """
    row_checks = [check for check in place_on_rows(checks) if check.condition is not FALSE]
    terms = [value, *(check.condition for check in row_checks)]
    inputs = {ACTUAL, PREDICTED, THRESHOLD}
    counts = Counter(node for term in terms for node in list_occurrences(term, inputs.__contains__))
    # Whether a value is missing may differ between evaluations: the last one decides, and this test is faster.
    volatility = check_volatility(any_of(node != node for node, count in counts.items() if count > 1))

    def build_branch(check: Check) -> tuple[Expr, Expr]:
        """The constant results keep the statistics of the key, from which DuckDB chooses a perfect hash table."""
        condition = check.condition & ~POSITIVE.is_null() if POSITIVE in set(walk(check.message)) else check.condition
        return condition, when(make_node("assert_true", translate_hints(check.message)), 0, 2)

    return case_when([build_branch(volatility), fast_path, *map(build_branch, row_checks)], value)


def _are_zero_or_one(*columns: InputColumn) -> Expr:
    """Return a test that is faster than the checks on labels that may be floats."""
    is_other = any_of(
        ~is_in(typeof(column.values), *_NUMERIC_TYPES) | ~is_in(to_float(column.values), 0, 1) for column in columns
    )
    return ~is_other


def _encode_valid_cell(arguments: MetricArguments) -> Expr:
    checks, actual, predicted = arguments.check_for_label_metric(TRUE), arguments.actual, arguments.predicted
    key = 2 * to_integer(arguments.is_positive) + to_integer(arguments.is_predicted_positive)
    if actual.values.dtype == "float" and arguments.threshold.values is NULL:
        fast_key = cast(2 * actual.values + predicted.values, "BIGINT", "integer")
        return _guard_row(key, checks, (_are_zero_or_one(actual, predicted), fast_key))
    return _guard_row(key, checks)


def _encode_cell(arguments: MetricArguments) -> Expr:
    """With typed 0/1 labels, another label is not raised here but encoded as 2 * label + (it is the predicted one).

    The multiclass metrics can then share the histogram.
    """
    if arguments.is_untyped:
        return _ENCODE_FLOAT_CELL()
    if arguments.scoring.positive is not NULL or arguments.threshold.values is not NULL:
        return _encode_valid_cell(arguments)
    actual, predicted = arguments.actual.values, arguments.predicted.values
    limit = _MAX_ENCODED_LABEL
    other_labels = [
        ((labels < 0) | (labels > 1), 2 * call("GREATEST", call("LEAST", labels, limit), -limit) + offset)
        for offset, labels in enumerate([actual, predicted])
        if labels.dtype == "integer"
    ]
    key = 2 * to_integer(actual) + to_integer(predicted)
    if "boolean" in (actual.dtype, predicted.dtype):  # a cast Boolean has no statistics, but a bit mask does
        key = cast(call('"&"', key, 3), "BIGINT", "integer")
    key = case_when([*other_labels], key)
    return _guard_row(key, arguments.check_for_label_metric(FALSE))


def _encode_row(arguments: MetricArguments) -> Expr:
    """With a text `positive`, the key also has the label that equals it or else nearly does, for the spelling check."""
    cell, positive = ENCODE_CELL(), arguments.scoring.positive
    if positive.dtype not in (None, "text"):
        return cell
    aggregates = [node for node in walk(build_spelling_check(arguments).violation) if node.op in ("count", "max")]
    [is_match] = (node.args[0] for node in aggregates if node.op == "count")
    near_match = coalesce(*(node.args[0] for node in aggregates if node.op == "max"))
    return call("row", cell, when(is_match, to_text(positive), near_match))


def _encode_correctness(arguments: MetricArguments) -> Expr:
    value, checks = to_integer(is_correct(arguments)), arguments.check_for_label_metric(FALSE)
    if not arguments.is_untyped:
        return _guard_row(value, checks)
    fast_path = (
        _are_zero_or_one(arguments.actual, arguments.predicted),
        to_integer(to_float(ACTUAL) == to_float(PREDICTED)),
    )
    return _guard_row(when(arguments.is_complete, value), checks, fast_path)


_ENCODE_FLOAT_CELL = TypedMacro(
    "_encode_float_cell",
    "The same as _encode_cell, for the types that it has no overload for.",
    [ACTUAL, PREDICTED, POSITIVE, THRESHOLD],
    [("float", "float", "null", "null"), ("float", "float", "null", "float")],
    _encode_valid_cell,
)
ENCODE_CELL = TypedMacro(
    "_encode_cell",
    "Checks a row, and returns 2 * is_positive + is_predicted_positive.",
    [ACTUAL, PREDICTED, POSITIVE, THRESHOLD],
    BINARY_SIGNATURES,
    _encode_cell,
)
ENCODE_ROW = TypedMacro(
    "_encode_row",
    "A row's key in the histogram: its cell and, if positive is text, the label that is closest to it.",
    [POSITIVE, ACTUAL, PREDICTED, THRESHOLD],
    [("null",), ("boolean",), ("integer",), ("text",)],
    _encode_row,
)
ENCODE_CORRECTNESS = TypedMacro(
    "_encode_correctness",
    "Checks a row of any classes, and returns 1 if it is correct or 0 if it is not.",
    [ACTUAL, PREDICTED],
    LABEL_PAIRS,
    _encode_correctness,
)


def build_histogram(positive: Expr = NULL, threshold: Expr = NULL) -> Expr:
    return call("histogram", ENCODE_ROW(positive, ACTUAL, PREDICTED, threshold))


def look_up_cells(histogram: Expr) -> dict[str, Expr]:
    """Return each count of a histogram with integer keys. A cell with no rows is null."""
    return {cell: cast(list_get(histogram, key), "BIGINT", "integer") for cell, key in KEY_BY_CELL.items()}


def _decode_integer_keys() -> Expr:
    keys, key = call("map_keys", HISTOGRAM), variable("other_key", "integer")
    lowest, highest = list_get(keys, 1, "integer"), list_get(keys, -1, "integer")
    label, is_predicted = cast(call('">>"', key, 1), "BIGINT", "integer"), call('"&"', key, 1) == 1
    checks = [
        check
        for role in ("actual", "predicted")
        for check in _check_decoded_label(role, label, is_predicted if role == "predicted" else ~is_predicted)
    ]
    violation = let(
        coalesce(*(translate_hints(check.violation) for check in checks)),
        other_key=when(lowest < 0, lowest, highest),
    )
    counts = struct(**{cell: coalesce(count, 0) for cell, count in look_up_cells(HISTOGRAM).items()})
    return guard_value(counts, [Check((lowest < 0) | (highest > 3), violation)])


def _check_decoded_label(role: str, label: Expr, is_of_role: Expr) -> list[Check]:
    """Return the checks that `label` fails as the argument `role`."""
    columns = {name: _DecodedColumn(label if name == role else FALSE, name) for name in ("actual", "predicted")}
    checks = place_on_rows(MetricArguments(columns["actual"], columns["predicted"]).check_labels(TRUE))
    # The label is known to be invalid, so each test of it is constant.
    known = {(label < 0) | (label > 1): TRUE}
    return [
        Check(is_of_role, replace_nodes(check.message, known))
        for check in checks
        if label in set(walk(check.condition))
    ]


def _decode_tuple_keys() -> Expr:
    entry = variable("entry", None)
    key = get_field(entry, "key")

    def map_entries(value: Expr) -> Expr:
        return call("list_transform", call("map_entries", HISTOGRAM), lambda_(["entry"], value))

    def sum_entries(condition: Expr) -> Expr:
        total = call_macro("_sum_list", map_entries(when(condition, get_field(entry, "value"))))
        return cast(total, "BIGINT", "integer")

    check = bind_arguments(MetricArguments, {node: node for node in (ACTUAL, POSITIVE)}).check_positive_spelling()
    closest_label = list_get(key, 2, "text")
    aggregates = {
        "count": sum_entries(closest_label == to_text(POSITIVE)),
        "max": cast(call("list_max", map_entries(closest_label)), "VARCHAR", "text"),
    }
    violation = replace_nodes(
        check.violation, {n: aggregates[n.op] for n in walk(check.violation) if n.op in aggregates}
    )
    counts = struct(**{cell: sum_entries(list_get(key, 1) == code) for cell, code in KEY_BY_CELL.items()})
    return guard_value(counts, [Check(TRUE, violation)])


def define_histogram_macros() -> Iterator[Macro]:
    for macro in (_ENCODE_FLOAT_CELL, ENCODE_CELL, ENCODE_ROW, ENCODE_CORRECTNESS):
        yield from macro.define()
    yield define_scalar_macro(
        "_decode_keys",
        "Applies the checks that need the whole group, and returns the four counts.",
        Overload(["any_key BIGINT", HISTOGRAM.value, "positive"], generate_sql(_decode_integer_keys())),
        Overload(["any_key", HISTOGRAM.value, "positive"], generate_sql(_decode_tuple_keys())),
    )
    counts = variable("group_counts", None)
    decoded = call_macro(
        "_decode_keys", list_get(call("map_keys", counts), 1), counts, variable("positive_label", None)
    )
    body = let(decoded, group_counts=HISTOGRAM, positive_label=POSITIVE)
    yield define_macro("_decode_histogram", "", [HISTOGRAM, POSITIVE], body)
