"""`weight` and `count`: how much each row contributes."""

import sys
from dataclasses import dataclass

from fourfold._inputs.columns import InputColumn, check_numeric, is_provided, nan_to_null
from fourfold._inputs.labels import MAX_INTEGER
from fourfold._ir.checks import Check, build_check, enable_checks
from fourfold._ir.expr import NULL, Expr, case_when, literal, make_node, when
from fourfold._ir.functions import (
    cast_to_float,
    coalesce,
    column_typeof,
    is_in,
    max_of,
    min_of,
    sum_of,
    to_float,
    to_integer,
    typeof,
)

MAX_WEIGHT = 1e50  # the fourth power of a sum of these, as in MCC, is still finite
MIN_LARGEST_WEIGHT = 1e-50  # nor does it underflow


@dataclass(frozen=True, eq=False)
class Weights:
    """The contribution of a row. Without `weight` and `count` each expression is a constant."""

    is_present: Expr  # neither the weight nor the count is missing
    row_count: Expr  # never null
    weight_sum: Expr  # count * weight
    squared_weight_sum: Expr  # count * weight ** 2
    checks: list[Check]


def build_weights(weight: InputColumn, count: InputColumn) -> Weights:
    weights, counts = nan_to_null(cast_to_float(weight.values)), nan_to_null(cast_to_float(count.values))
    exact_counts = count.values if count.values.dtype == "integer" else to_integer(counts)
    has_weight, has_count = is_provided(weight.values), is_provided(count.values)
    factor = literal(1) if weight.values is NULL else when(has_weight, weights, 1)  # keeps counts integral
    row_count = when(has_count, coalesce(exact_counts, 1), 1)
    are_present = (~has_weight | ~weights.is_null()) & (~has_count | ~counts.is_null())
    fraction = max_of(when(counts != make_node("floor", counts), counts))
    max_weight = max_of(weights).alias("max_weight")
    weight_checks = [
        *_check_range(weight, weights, "weight", MAX_WEIGHT),
        build_check(
            (max_weight > 0) & (max_weight < MIN_LARGEST_WEIGHT),
            *("weight column ", weight.quoted_name, f" is below {MIN_LARGEST_WEIGHT:g} in a whole group. Scale it up."),
            scope="group",
        ),
    ]
    count_checks = [
        *_check_range(count, counts, "count", MAX_INTEGER),
        build_check(
            sum_of(counts) > MAX_INTEGER,
            *("count column ", count.quoted_name, f" sums to more than {MAX_INTEGER:g}. Pass it as weight."),
            scope="group",
        ),
        build_check(
            is_in(column_typeof(count.values), "float32", "float") & ~fraction.is_null(),
            *("count column ", count.quoted_name, " contains ", fraction),
            "; expected whole numbers. Pass it as weight.",
        ),
    ]
    checks = [
        *enable_checks(weight_checks, is_provided(weight.values, column_typeof)),
        *enable_checks(count_checks, is_provided(count.values, column_typeof)),
    ]
    return Weights(are_present, row_count, row_count * factor, row_count * factor * factor, checks)


def _check_range(column: InputColumn, values: Expr, role: str, limit: float) -> list[Check]:
    invalid_value = case_when([(min_of(values) < 0, min_of(values)), (max_of(values) > limit, max_of(values))])
    return [
        check_numeric(column, role),
        build_check(
            ~invalid_value.is_null(),
            *(f"{role} column ", column.quoted_name, " contains ", invalid_value),
            f"; expected a non-negative value of at most {limit:g}. Correct or filter out those rows.",
        ),
    ]


def read_stored_count(values: Expr) -> Expr:
    """Return a stored confusion count, which may be a sum of weights."""
    return values if values.dtype == "integer" else nan_to_null(cast_to_float(values))


def check_stored_count(column: InputColumn) -> list[Check]:
    """These checks contain no aggregate, since `from_counts` is not one."""
    value = read_stored_count(column.values)
    return [
        build_check(
            is_in(typeof(column.values), "text", "time", "other"),
            *("count column ", column.quoted_name, " does not contain numbers. Cast it to a number."),
        ),
        build_check(
            (value < 0) | (to_float(value) > sys.float_info.max),
            *("count column ", column.quoted_name, " contains ", value),
            "; expected a finite, non-negative value. Correct or filter out those rows.",
        ),
    ]
