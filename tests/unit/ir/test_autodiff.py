"""Symbolic derivatives against finite differences. Constant folding evaluates both."""

import pytest

from fourfold._ir import functions as fn
from fourfold._ir.autodiff import differentiate
from fourfold._ir.expr import bind_variables, literal, when

X, Y = fn.variable("x"), fn.variable("y")
FORMULAS = {
    "polynomial": 3 * X * X - X * Y + 2,
    "quotient": (X + 1) / (X * Y + 5),
    "constant exponent": X**3 + X**-1.5,
    "variable exponent": Y**X + X**X,
    "square root": (X * Y).sqrt(),
    "logarithm and exponential": (X + Y).log() * (-X).exp(),
    "absolute value": abs(X - Y) * X,
    "case": when(X > Y, X * X, X * Y),
    "least and greatest": fn.least(X, Y) * fn.greatest(X * X, 1),
    "coalesce": fn.coalesce((X - Y).log(), X * 5),
    "alias": (X * Y).alias("product") * X,
}


def evaluate(formula, x):
    return bind_variables(formula, {"x": x, "y": 2.0}).value


@pytest.mark.parametrize("x", [0.7, 3.1])
@pytest.mark.parametrize("formula", FORMULAS.values(), ids=FORMULAS)
def test_a_derivative_matches_the_central_difference(formula, x):
    expected = (evaluate(formula, x + 1e-6) - evaluate(formula, x - 1e-6)) / 2e-6
    assert evaluate(differentiate(formula, X), x) == pytest.approx(expected, rel=1e-6)


def test_an_independent_formula_has_the_derivative_zero():
    assert differentiate((Y * Y).sqrt() / Y, X) is literal(0.0)


def test_a_sum_over_classes_is_differentiated_for_one_class():
    assert evaluate(differentiate(fn.sum_of(X * X * Y), X), 3.0) == 12


def test_the_chain_rule_applies_through_let():
    inner = fn.variable("inner")
    assert evaluate(differentiate(fn.let(inner * inner, inner=X * Y), X), 3.0) == 24


def test_a_function_parameter_is_differentiated_by_its_gradient_parameter():
    gradient = fn.invoke(fn.parameter("formula_gradient"), Y, 3 * X).alias("gradient")
    derivative = differentiate(fn.invoke(fn.parameter("formula"), Y, 3 * X), X)
    assert derivative is 3.0 * fn.list_get(gradient, 2, "float")
