"""Scores: how they compare with each other and with thresholds, and when they are probabilities."""

from collections.abc import Callable, Collection

from fourfold._inputs.columns import InputColumn, nan_to_null
from fourfold._ir.checks import Check, build_check
from fourfold._ir.expr import Expr, literal, make_node, when
from fourfold._ir.functions import cast_to_float, column_typeof, max_of, min_of, sum_horizontal, typeof

PROBABILITY_SUM_TOLERANCE = 0.05


def to_comparable_score(values: Expr) -> Expr:
    """Return scores in a type that compares with numbers. NaN is kept."""
    return values if values.dtype in ("integer", "float32") else cast_to_float(values)


def to_sort_key(values: Expr) -> Expr:
    """Return scores that compare with each other. An unknown type is not cast, which could tie large integers."""
    return values if values.dtype is None else to_comparable_score(values)


def match_precision(
    scores: Expr, build: Callable[[Callable[[Expr], Expr]], Expr], get_type: Callable[[Expr], Expr] = typeof
) -> Expr:
    """Return `build(round_edge)`. `round_edge` rounds to the precision of `scores`, so a float32 0.7 reaches 0.7."""
    return when(get_type(scores) == "float32", build(lambda edge: make_node("to_float32", edge)), build(literal))


def reaches_threshold(scores: Expr, threshold: Expr) -> Expr:
    """Return `scores >= threshold`, or null if either is missing."""
    edge = nan_to_null(cast_to_float(threshold))
    return nan_to_null(to_comparable_score(scores)) >= match_precision(scores, lambda round_edge: round_edge(edge))


def check_range(scores: InputColumn, low: Expr, high: Expr, hint: str) -> Check:
    value = nan_to_null(to_comparable_score(scores.values))
    minimum, maximum = min_of(value).alias("min_score"), max_of(value).alias("max_score")
    is_outside = match_precision(
        scores.values, lambda round_edge: (minimum < round_edge(low)) | (maximum > round_edge(high)), column_typeof
    )
    return build_check(
        is_outside,
        *("column ", scores.quoted_name, " contains ", when(minimum < low, minimum, maximum)),
        *("; expected a value in [", low, ", ", high, f"]. {hint}"),
    )


def check_probability(scores: InputColumn) -> Check:
    return check_range(scores, literal(0.0), literal(1.0), "Pass probabilities, not logits or percentages.")


def check_probability_sum(columns: Collection[InputColumn]) -> Check:
    """The class probabilities of a complete row add up to 1."""
    row_sum = nan_to_null(sum_horizontal([cast_to_float(column.values) for column in columns])).alias("probability_sum")
    is_invalid = abs(row_sum - 1) > PROBABILITY_SUM_TOLERANCE + 1e-6  # float32 rounding
    invalid_sum = max_of(when(is_invalid, row_sum))
    return build_check(
        ~invalid_sum.is_null(),
        *("The class probabilities in predicted sum to ", invalid_sum, " in a row; "),
        f"expected 1, within {PROBABILITY_SUM_TOLERANCE}. List a column for every class, or normalize each row.",
        scope="group",  # after the row checks, which name the cause if a class is not listed
    )
