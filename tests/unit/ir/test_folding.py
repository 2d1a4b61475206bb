"""Interning, type inference and constant folding."""

import pickle

import pytest

from fourfold._errors import InputError
from fourfold._ir import functions as fn
from fourfold._ir.expr import FALSE, NULL, TRUE, bind_variables, case_when, literal, when

X, N, FLAG = fn.column("x", "float"), fn.column("n", "integer"), fn.column("flag", "boolean")
UNTYPED, NULL_FLOAT = fn.column("untyped"), fn.to_float(NULL)


@pytest.mark.parametrize(
    ("expr", "expected"),
    [
        (literal(2) * 3 + 1, literal(7)),
        (literal(1) / 0, NULL_FLOAT),
        (literal(-1).sqrt(), NULL_FLOAT),
        (literal(1000).exp(), NULL_FLOAT),
        (X + None, NULL_FLOAT),
        ((0 + X - 0) * 1 / 1, X),
        (N * 1.0, fn.to_float(N)),
        (X**0.5, X.sqrt()),
        (FLAG & TRUE | FALSE, FLAG),
        (FLAG | TRUE, TRUE),
        (FALSE & NULL, FALSE),
        (~~FLAG, FLAG),
        (case_when([(FALSE, 1.0), (NULL, 2.0), (FLAG, X), (TRUE, 3.0)], 4.0), when(FLAG, X, 3.0)),
        (when(FLAG, X, X), X),
        (fn.coalesce(None, X, X, 1.0, 2.0), fn.coalesce(X, 1.0)),
        (fn.typeof(fn.column("label", "category")), literal("text")),
        (fn.concat("a", 1, True), literal("a1true")),
        (fn.sum_of(1, FLAG), fn.count(FLAG)),
        (fn.sum_of(X, FALSE), literal(0.0)),
        (fn.select_by_index(literal(11), range(100, 120)), literal(111)),
        (fn.bisect_edges(literal(0.5), [0.1, 0.5, 0.9]), literal(2)),
        (fn.subtract_with_tolerance(literal(0.1) + 0.2, literal(0.3)), literal(0.0)),
    ],
    ids=repr,
)
def test_folding(expr, expected):
    assert expr is expected


@pytest.mark.parametrize(("expr", "op"), [(X * 0, "mul"), (X - X, "sub"), (FLAG & NULL, "and"), (X == X, "eq")])
def test_a_result_that_depends_on_nulls_is_not_folded(expr, op):
    assert expr.op == op


@pytest.mark.parametrize(
    ("expr", "dtype"),
    [
        (N + N, "integer"),
        (N + X, "float"),
        (N / N, "float"),
        (N + UNTYPED, None),
        (when(FLAG, N), "integer"),
        (when(FLAG, N, "text"), None),
        (fn.over("cume_dist", 1, ascending=[N]), "float"),
        (fn.let(fn.variable("v") > 0, v=X), "boolean"),
    ],
)
def test_type_inference(expr, dtype):
    assert expr.dtype == dtype


def test_equal_expressions_are_identical_even_after_pickling():
    assert pickle.loads(pickle.dumps((X + 1) / N)) is (X + 1) / N


def test_equal_constants_of_different_types_are_distinct():
    assert len({literal(1), literal(1.0), literal(True)}) == 3


def test_many_terms_form_a_shallow_tree():
    assert fn.sum_horizontal([fn.column(f"x{index}") for index in range(1024)]).depth == 11


def test_binding_is_simultaneous_and_respects_lambdas():
    a, b = fn.variable("a"), fn.variable("b")
    assert bind_variables(a - b, {"a": b, "b": a}) is b - a
    assert bind_variables(fn.let(a + b, a=a), {"a": 1, "b": 2}) is fn.let(a + 2.0, a=1.0)


def test_python_control_flow_on_an_expression_is_refused():
    with pytest.raises(InputError, match=r"ff\.when"):
        max(X, N)
