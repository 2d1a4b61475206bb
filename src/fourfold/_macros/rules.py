"""The input rules of `_inputs` as private macros. A check macro is an aggregate: an error message, or null."""

from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from operator import and_

from fourfold._inputs.arguments import MetricArguments
from fourfold._inputs.columns import is_present
from fourfold._inputs.labels import is_positive, to_class_label
from fourfold._inputs.scores import check_probability
from fourfold._ir.checks import Check
from fourfold._ir.expr import TRUE, Expr, case_when, flatten_operands, make_rewriter, walk, when
from fourfold._ir.functions import (
    any_of,
    call,
    coalesce,
    is_in,
    parameter,
    to_float,
    to_integer,
    to_text,
    typeof,
)
from fourfold._macros.dispatch import (
    ACTUAL,
    AVERAGE,
    COUNT,
    POSITIVE,
    PREDICTED,
    THRESHOLD,
    WEIGHT,
    ZERO_DIVISION,
    Signature,
    TypedMacro,
)
from fourfold._macros.expressions import bind_repeated, call_macro, define_macro, translate_hints
from fourfold._macros.macro import Macro

REQUIRES_POSITIVE = parameter("requires_positive")
ROW_PARAMETERS = ACTUAL, PREDICTED, THRESHOLD, WEIGHT, COUNT

# (actual, predicted)
NUMERIC_PAIRS: list[Signature] = [(a, p) for a in ("integer", "boolean") for p in ("integer", "boolean")]
LABEL_PAIRS: list[Signature] = [*NUMERIC_PAIRS, ("text", "text")]
# (actual, positive)
_POSITIVE_PAIRS: list[Signature] = [("integer", "null"), ("boolean", "null"), ("integer", "integer"), ("text", "text")]
# (actual, predicted, positive, threshold)
BINARY_SIGNATURES: list[Signature] = [
    *((*pair, "null", "null") for pair in NUMERIC_PAIRS),
    ("integer", "integer", "integer", "null"),
    ("text", "text", "text", "null"),
    ("integer", "float", "null", "float"),
    ("boolean", "float", "null", "float"),
    ("text", "float", "text", "float"),
]
# (weight, count)
_WEIGHT_PAIRS: list[Signature] = [("null", "null"), ("float", "null"), ("null", "integer")]


def find_violation(checks: Iterable[Check]) -> Expr:
    """Return the first violation, in a form from which DuckDB drops the aggregates of checks that cannot fail."""

    def reads_rows(node: Expr) -> bool:
        return node.op in ("min", "max", "sum", "count")

    def test_constants_first(check: Check) -> Expr:
        terms = flatten_operands(check.condition, "and")
        on_rows = [term for term in terms if any(map(reads_rows, walk(term)))]
        constant = [term for term in terms if term not in set(on_rows)]
        violation = when(reduce(and_, on_rows, TRUE), translate_hints(check.message))
        return when(reduce(and_, constant, TRUE), bind_repeated(violation, reads_rows, "aggregate"))

    return coalesce(*map(test_constants_first, checks))


def as_check(violation: Expr) -> Check:
    return Check(TRUE, violation)


def check_volatility(is_volatile: Expr) -> Check:
    return Check(is_volatile, call_macro("_get_volatility_message"))


def has_volatile(arguments: Sequence[Expr]) -> Expr:
    return any_of(call_macro("_is_volatile", argument) for argument in arguments)


def check_aggregated_volatility(arguments: Sequence[Expr], where: Expr = TRUE) -> Check:
    return check_volatility(call("bool_or", where & has_volatile(arguments)))


def build_spelling_check(arguments: MetricArguments) -> Check:
    """Return `check_positive_spelling` with a fast prefilter. It may skip an exact match, which passes the check."""

    def add_prefilter(node: Expr, _: object) -> Expr | None:
        if node.op != "eq" or node.args[0].op != "fold_text":
            return None
        label, positive = (to_text(side.args[0]) for side in node.args)
        return when(call_macro("_has_same_ends", label, node.args[1]), when(label != positive, node))

    check, rewrite = arguments.check_positive_spelling(), make_rewriter(add_prefilter)
    return Check(rewrite(check.condition), rewrite(check.message), check.scope)


def is_correct(arguments: MetricArguments) -> Expr:
    """Unspecified for a row that is not complete."""
    actual, predicted = arguments.actual.values, arguments.predicted.values
    if actual.dtype == predicted.dtype == "boolean":
        return actual == predicted
    by_number = when(typeof(actual) != "text", to_integer(actual) == to_integer(predicted))
    return by_number if actual.dtype in ("integer", "boolean") else coalesce(by_number, _equal_as_text(arguments))


def _equal_as_text(arguments: MetricArguments) -> Expr:
    return to_text(arguments.actual.values) == to_text(arguments.predicted.values)


def has_binary_labels(arguments: MetricArguments) -> Expr:
    """Return whether both labels are 0 or 1. Unspecified for a row that is not complete."""

    def is_zero_or_one(labels: Expr) -> Expr:
        in_range = (labels >= 0) & (labels <= 1) if labels.dtype == "integer" else is_in(to_float(labels), 0, 1)
        return case_when([(typeof(labels) == "boolean", True), (typeof(labels) == "text", False)], in_range)

    return is_zero_or_one(arguments.actual.values) & is_zero_or_one(arguments.predicted.values)


def _to_class_text(arguments: MetricArguments) -> Expr:
    labels = arguments.actual.values
    label = to_class_label(labels, as_text=True)
    return label if labels.dtype else coalesce(label, to_text(labels))


IS_POSITIVE = TypedMacro(
    "_is_positive",
    "Null for a missing label.",
    [ACTUAL, POSITIVE],
    _POSITIVE_PAIRS,
    lambda arguments: is_positive(arguments.actual.values, arguments.scoring.positive),
)
IS_PREDICTED_POSITIVE = TypedMacro(
    "_is_predicted_positive",
    "Null for a missing prediction.",
    [PREDICTED, POSITIVE, THRESHOLD],
    list(dict.fromkeys(signature[1:] for signature in BINARY_SIGNATURES)),
    lambda arguments: arguments.is_predicted_positive,
)
IS_PRESENT = TypedMacro(
    "_is_present",
    "Whether a value is neither null nor NaN.",
    [ACTUAL],
    [("integer",), ("boolean",), ("float",), ("text",)],
    lambda arguments: is_present(arguments.actual.values),
)
IS_CORRECT = TypedMacro("_is_correct", "For a complete row.", [ACTUAL, PREDICTED], LABEL_PAIRS, is_correct)
HAS_BINARY_LABELS = TypedMacro(
    "_has_binary_labels", "Whether both labels are 0 or 1.", [ACTUAL, PREDICTED], LABEL_PAIRS, has_binary_labels
)
TO_CLASS_TEXT = TypedMacro(
    "_to_class_text", "True, 1 and 1.0 are one class.", [ACTUAL], [("integer",), ("text",)], _to_class_text
)
HAS_WEIGHT = TypedMacro(
    "_has_weight",
    "Whether neither the weight nor the count is missing.",
    [WEIGHT, COUNT],
    _WEIGHT_PAIRS,
    lambda arguments: arguments.weights.is_present,
)
GET_ROW_COUNT = TypedMacro(
    "_get_row_count",
    "The number of rows that a row represents.",
    [COUNT],
    [("null",), ("integer",)],
    lambda arguments: arguments.weights.row_count,
)
GET_WEIGHT_SUM = TypedMacro(
    "_get_weight_sum",
    "A row's count times its weight.",
    [WEIGHT, COUNT],
    _WEIGHT_PAIRS,
    lambda arguments: arguments.weights.weight_sum,
)
GET_FILL_VALUE = TypedMacro(
    "_get_fill_value",
    "The replacement for an undefined score.",
    [ZERO_DIVISION],
    [("null",)],
    lambda arguments: arguments.scoring.fill_value,
)
CHECK_OPTIONS = TypedMacro(
    "_check_options",
    "Each check returns an error message, or null.",
    [AVERAGE, ZERO_DIVISION, POSITIVE],
    [("null", "null")],
    lambda arguments: find_violation(arguments.scoring.build_checks()),
)
CHECK_WEIGHTS = TypedMacro(
    "_check_weights",
    "",
    [WEIGHT, COUNT],
    _WEIGHT_PAIRS,
    lambda arguments: find_violation(arguments.weights.checks),
    is_aggregate=True,
)
CHECK_LABELS = TypedMacro(
    "_check_labels",
    "For the label metrics.",
    [ACTUAL, PREDICTED, POSITIVE, THRESHOLD, REQUIRES_POSITIVE],
    BINARY_SIGNATURES,
    lambda arguments: find_violation(arguments.check_for_label_metric(REQUIRES_POSITIVE)),
    is_aggregate=True,
)
CHECK_SPELLING = TypedMacro(
    "_check_spelling",
    "",
    [POSITIVE, ACTUAL, PREDICTED, THRESHOLD],
    [("null",), ("integer",), ("text",)],
    lambda arguments: find_violation([build_spelling_check(arguments)]),
    is_aggregate=True,
)
CHECK_SCORES = TypedMacro(
    "_check_scores",
    "For the score metrics.",
    [ACTUAL, PREDICTED, POSITIVE, AVERAGE],
    [(actual, "float", "null", "null") for actual in ("integer", "boolean")],
    lambda arguments: find_violation(arguments.check_for_score_metric(are_probabilities=False)),
    is_aggregate=True,
)
CHECK_PROBABILITIES = TypedMacro(
    "_check_probabilities",
    "",
    [PREDICTED],
    [("float",)],
    lambda arguments: find_violation([check_probability(arguments.predicted)]),
    is_aggregate=True,
)


def define_rule_macros() -> Iterator[Macro]:
    row_macros = IS_POSITIVE, IS_PREDICTED_POSITIVE, IS_PRESENT, IS_CORRECT, HAS_BINARY_LABELS, TO_CLASS_TEXT
    weight_macros = HAS_WEIGHT, GET_ROW_COUNT, GET_WEIGHT_SUM
    checks = CHECK_OPTIONS, CHECK_WEIGHTS, CHECK_LABELS, CHECK_SPELLING, CHECK_SCORES, CHECK_PROBABILITIES
    for macro in (*row_macros, *weight_macros, GET_FILL_VALUE, *checks):
        yield from macro.define()
    violation = check_aggregated_volatility(ROW_PARAMETERS).violation
    yield define_macro("_check_volatility", "", ROW_PARAMETERS, violation)
