"""Conditions under which a query raises an error."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from fourfold._errors import InputError
from fourfold._ir.expr import Expr, IntoExpr, literal, make_node, when
from fourfold._ir.functions import coalesce, concat

type Scope = Literal["row", "group", "table"]


@dataclass(frozen=True, eq=False)
class Check:
    """An error that is raised where `condition` is true and `message` is not null.

    Both are written over the aggregates of a set of rows, and `scope` is the smallest set that decides them. A check
    of "row" scope fails on a set exactly if it fails on one of its rows, so it may run on any partition of the table.
    """

    condition: Expr
    message: Expr
    scope: Scope = "row"

    @property
    def violation(self) -> Expr:
        """The message if the check fails, otherwise null."""
        return when(self.condition, self.message)


def build_check(condition: IntoExpr, *message: IntoExpr, scope: Scope = "row") -> Check:
    """Return a check with the concatenated `message`. Raise `InputError` now if it folds to a failure."""
    check = Check(literal(condition), concat(*message), scope)
    if check.violation.op == "literal" and check.violation.value is not None:
        raise InputError(check.violation.value)
    return check


def enable_checks(checks: Iterable[Check], condition: Expr) -> list[Check]:
    """Return `checks`, restricted to where `condition` is true."""
    return [replace(check, condition=condition & check.condition) for check in checks]


def assert_true(checks: Iterable[Check]) -> Expr:
    """Return an expression that raises the first violation, and is otherwise true."""
    return make_node("assert_true", coalesce(*(check.violation for check in checks)))


def guard_value(value: Expr, checks: Iterable[Check]) -> Expr:
    return when(assert_true(checks), value)
