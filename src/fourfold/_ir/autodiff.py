"""Symbolic derivatives, from which any formula gets its intervals and tests."""

from collections.abc import Callable
from functools import lru_cache

from fourfold._ir.expr import (
    Expr,
    bind_variables,
    case_when,
    is_constant,
    literal,
    make_node,
    make_rewriter,
    walk,
    when,
)
from fourfold._ir.functions import invoke, list_get, parameter, sum_horizontal, sum_of

_ZERO = literal(0.0)


@lru_cache(maxsize=4096)
def differentiate(formula: Expr, variable: Expr) -> Expr:
    """Return the partial derivative. For a sum over classes, it is with respect to the variable of one class."""

    def apply_rule(expr: Expr, d: Callable[[Expr], Expr]) -> Expr:
        if expr is variable:
            return literal(1.0)
        if not expr.args:
            return _ZERO
        a, b = expr.args[0], expr.args[-1]
        match expr.op:
            case "alias" | "to_float":
                return d(a)
            case "add":
                return d(a) + d(b)
            case "sub":
                return d(a) - d(b)
            case "mul":
                return _multiply(d(a), b) + _multiply(d(b), a)
            case "div":
                return _divide(d(a) - _multiply(d(b), expr), b)
            case "pow":
                return _multiply(d(a), b * a ** (b - 1)) + _multiply(d(b), when(a == 0, 0.0, expr * a.log()))
            case "sqrt":
                return _divide(d(a), 2 * expr)
            case "ln":
                return _divide(d(a), a)
            case "exp":
                return _multiply(d(a), expr)
            case "abs":
                return when(a < 0, -d(a), d(a))
            case "case":
                return case_when(list(zip(expr.args[:-1:2], map(d, expr.args[1::2]), strict=True)), d(b))
            case "coalesce":
                return case_when([(~arg.is_null(), d(arg)) for arg in expr.args[:-1]], d(b))
            case "sum":
                # A sum skips null terms, so their derivative is 0.
                return when(b & ~a.is_null(), d(a) + _differentiate_cumulative_sums(a, d), _ZERO)
            case "invoke" if a.op == "lambda":
                return d(bind_variables(a.args[0], dict(zip(a.value, expr.args[1:], strict=True))))
            case "invoke":
                # The parameter `<f>_gradient` is a function that lists the partial derivatives of `<f>`.
                gradient = invoke(parameter(f"{a.value}_gradient"), *expr.args[1:]).alias("gradient")
                arguments = enumerate(expr.args[1:], 1)
                return sum_horizontal(
                    [_multiply(d(arg), list_get(gradient, index, "float")) for index, arg in arguments]
                )
            case _:
                return _ZERO

    return make_rewriter(apply_rule)(formula)


def _differentiate_cumulative_sums(term: Expr, d: Callable[[Expr], Expr]) -> Expr:
    """A class also contributes to the cumulative sums in its own term and in those of all later classes."""
    derivative = _ZERO
    for cumulative in (part for part in walk(term) if part.op == "cumulative_sum"):
        partial = differentiate(term, cumulative)
        derivative += _multiply(d(cumulative.args[0]), sum_of(partial) - make_node("cumulative_sum", partial) + partial)
    return derivative


def _multiply(derivative: Expr, factor: Expr) -> Expr:
    return _ZERO if is_constant(derivative, 0) else derivative * factor


def _divide(derivative: Expr, divisor: Expr) -> Expr:
    return _ZERO if is_constant(derivative, 0) else derivative / divisor
