"""Parses SQL arithmetic into an expression. Only the nodes listed here are accepted, so no text reaches an engine."""

import math
import operator
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from fourfold._errors import InputError, build_unknown_name_error
from fourfold._ir.expr import NULL, Expr, case_when, literal, when
from fourfold._ir.functions import coalesce, greatest, least, to_float

MAX_LENGTH = 5000

_ARITHMETIC: dict[type, Callable[..., Any]] = {
    exp.Add: operator.add,
    exp.Sub: operator.sub,
    exp.Mul: operator.mul,
    exp.Div: operator.truediv,
    exp.Pow: operator.pow,
    exp.Neg: operator.neg,
    exp.Paren: operator.pos,
    exp.Abs: abs,
    exp.Sqrt: Expr.sqrt,
    exp.Ln: Expr.log,
    exp.Exp: Expr.exp,
    exp.Coalesce: coalesce,
    exp.Nullif: lambda value, other: when(value == other, None, value),
    exp.Least: lambda *values: reduce(least, values),
    exp.Greatest: lambda *values: reduce(greatest, values),
}
_COMPARISONS: dict[type, Callable[..., Any]] = {
    exp.EQ: operator.eq,
    exp.NEQ: operator.ne,
    exp.LT: operator.lt,
    exp.LTE: operator.le,
    exp.GT: operator.gt,
    exp.GTE: operator.ge,
}
_LOGIC: dict[type, Callable[..., Any]] = {
    exp.And: operator.and_,
    exp.Or: operator.or_,
    exp.Not: operator.invert,
    exp.Paren: operator.pos,
}
_SYNTAX_HINT = "Use numbers, + - * / ^, sqrt, ln, exp, abs, least, greatest, coalesce, nullif and CASE WHEN."


def parse_formula(formula: str, variables: Mapping[str, Expr]) -> Expr:
    if not isinstance(formula, str) or len(formula) > MAX_LENGTH:
        raise InputError(f"A formula is text of at most {MAX_LENGTH:,} characters, such as '(5*fn + fp) / n'.")
    try:
        return _FormulaParser(variables).parse_number(sqlglot.parse_one(formula, dialect="duckdb"))
    except InputError:
        raise
    except RecursionError:
        raise InputError("The formula is nested too deep. Simplify it.") from None
    except SqlglotError, ValueError, TypeError, IndexError:  # sqlglot raises built-in errors for malformed calls
        raise InputError(f"The formula {formula[:80]!r} is not SQL arithmetic. {_SYNTAX_HINT}") from None


class _FormulaParser:
    def __init__(self, variables: Mapping[str, Expr]) -> None:
        self.variables = variables

    def parse_number(self, tree: Any) -> Expr:
        match tree:
            case exp.Literal() if tree.is_number and math.isfinite(float(tree.name)):
                return literal(float(tree.name))
            case exp.Null() | None:
                return to_float(NULL)
            case exp.Column() if not tree.table:
                if tree.name.lower() not in self.variables:
                    raise build_unknown_name_error("count", tree.name, self.variables)
                return self.variables[tree.name.lower()]
            case exp.Case() if not tree.this:
                branches = [(self.parse_condition(b.this), self.parse_number(b.args["true"])) for b in tree.args["ifs"]]
                return case_when([*branches], self.parse_number(tree.args.get("default")))
        return self._parse_operation(_ARITHMETIC, tree, self.parse_number)

    def parse_condition(self, tree: Any) -> Expr:
        if type(tree) in _COMPARISONS:
            return self._parse_operation(_COMPARISONS, tree, self.parse_number)
        return self._parse_operation(_LOGIC, tree, self.parse_condition)

    def _parse_operation(
        self, operators: Mapping[type, Callable[..., Any]], tree: Any, parse: Callable[[Any], Expr]
    ) -> Expr:
        if type(tree) not in operators:
            raise InputError(f"A formula cannot contain {tree.sql('duckdb')[:80]!r} there. {_SYNTAX_HINT}")
        operands = [tree.this, tree.args.get("expression"), *tree.expressions]
        return literal(operators[type(tree)](*(parse(operand) for operand in operands if operand is not None)))
