"""An argument that has a value for each row, and the rules that hold for any such argument."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from fourfold._ir.checks import Check, build_check
from fourfold._ir.expr import FALSE, NULL, TRUE, Expr, literal, make_node, when
from fourfold._ir.functions import column_typeof, concat, is_in, max_of, typeof


@dataclass(frozen=True, eq=False)
class InputColumn:
    """A column or constant of the user's, and its name in error messages."""

    values: Expr
    name: str | Expr

    def with_values(self, values: Expr) -> InputColumn:
        return replace(self, values=values)

    @property
    def quoted_name(self) -> Expr:
        return concat("'", self.name, "'")


ABSENT = InputColumn(NULL, "")


def is_provided(option: Expr, get_type: Callable[[Expr], Expr] = typeof) -> Expr:
    """Return whether an option was passed. Use `column_typeof` where the result must be an aggregate."""
    if option.op == "case":  # a table macro's column: when(its name was passed, column)
        return option.args[0]
    return get_type(option) != "null" if option.op == "parameter" else literal(option is not NULL)


def nan_to_null(values: Expr) -> Expr:
    return when(make_node("is_nan", values), None, values)


def is_present(values: Expr) -> Expr:
    return ~values.is_null() & ~make_node("is_nan", values)


def any_row(condition: Expr) -> Expr:
    """Return an aggregate that is true if `condition` is true for a row. A check's placement can rescope a maximum."""
    return condition if condition is FALSE else max_of(when(condition, 1, 0)).alias("occurs") == 1


def check_numeric(column: InputColumn, role: str, *, enabled: Expr = TRUE) -> Check:
    dtype = column_typeof(column.values)
    return build_check(
        enabled & is_in(dtype, "text", "time", "other"),
        *(f"{role} column ", column.quoted_name, " has type ", dtype, "; expected numbers. Cast it to a number."),
    )
