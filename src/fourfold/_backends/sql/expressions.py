"""Generates the SQL of an expression from a dialect's templates."""

import math
from collections.abc import Mapping, Sequence
from enum import IntEnum, auto
from typing import NamedTuple

from fourfold._backends.sql.dialect import Dialect
from fourfold._backends.sql.layout import format_block, format_branch
from fourfold._errors import ERROR_PREFIX
from fourfold._ir.expr import TRUE, Expr, is_constant, literal, when
from fourfold._ir.functions import bisect_edges, concat, to_float
from fourfold._ir.ops import RANKING_TYPES


class Precedence(IntEnum):
    """Operator precedence, lowest first."""

    OR = auto()
    AND = auto()
    NOT = auto()
    COMPARISON = auto()
    CONCAT = auto()
    SUM = auto()
    PRODUCT = auto()
    ATOM = auto()


class Sql(NamedTuple):
    text: str
    precedence: Precedence = Precedence.ATOM


_OPERATORS = {
    "or": ("OR", Precedence.OR),
    "and": ("AND", Precedence.AND),
    "eq": ("=", Precedence.COMPARISON),
    "lt": ("<", Precedence.COMPARISON),
    "le": ("<=", Precedence.COMPARISON),
    "concat": ("||", Precedence.CONCAT),
    "add": ("+", Precedence.SUM),
    "sub": ("-", Precedence.SUM),
    "mul": ("*", Precedence.PRODUCT),
    "div": ("/", Precedence.PRODUCT),
}
_MIRRORED = {"<": ">", "<=": ">="}


class ExpressionGenerator:
    """Call it with an expression. A subclass adds operations by extending `print`."""

    def __init__(self, dialect: Dialect, variables: Mapping[str, str] | None = None) -> None:
        """`variables` has the SQL for any variable that is not printed as its bare name."""
        self.dialect, self.variables = dialect, variables or {}
        self._printed: dict[Expr, Sql] = {}

    def __call__(self, expr: Expr, minimum: Precedence = Precedence.OR) -> str:
        if expr not in self._printed:
            self._printed[expr] = self.print(expr)
        text, precedence = self._printed[expr]
        return text if precedence >= minimum else f"({text})"

    def print(self, expr: Expr) -> Sql:
        match expr.op, expr.args:
            case "literal", _:
                return Sql(self._print_literal(expr))
            case "column" | "parameter", _:
                return Sql(self.dialect.column(expr.value))
            case "variable", _:
                return Sql(self.variables.get(expr.value, expr.value))
            case "qualified_column", _:
                return Sql(f"{expr.value[0]}.{self.dialect.column(expr.value[1])}")
            case "cast", [value]:
                return Sql(f"CAST({self(value)} AS {expr.value.name})")
            case "sum_or_null", [value, condition]:
                return Sql(f"SUM({self(when(condition, value))})")
            case "alias", [value]:
                return self.print(value)
            case "eq", [Expr(op="typeof" | "column_typeof") as type_query, Expr(op="literal", value=dtype)]:
                return Sql(self.fill(f"is {dtype}", self._type(type_query)), Precedence.NOT)
            case "div", [dividend, divisor] if not expr.value and (divisor.op != "literal" or divisor.value == 0):
                return Sql(f"{self(dividend, Precedence.PRODUCT)} / NULLIF({self(divisor)}, 0)", Precedence.PRODUCT)
            case op, _ if op in _OPERATORS:
                return self._print_operator(*_OPERATORS[op], expr.args)
            case "not", [Expr(op="eq", args=sides)] if sides[0].op not in ("typeof", "column_typeof"):
                return self._print_operator("<>", Precedence.COMPARISON, sides)
            case "not", [Expr(op="is_null", args=[value])]:
                return Sql(f"{self(value, Precedence.SUM)} IS NOT NULL", Precedence.COMPARISON)
            case "not", [value]:
                return Sql(f"NOT {self(value, Precedence.ATOM)}", Precedence.NOT)
            case "is_null", [value]:
                return Sql(f"{self(value, Precedence.SUM)} IS NULL", Precedence.COMPARISON)
            case "case", [Expr(op="is_nan", args=[value]), *_] if self._has_nan_to_null_template(expr, value):
                return Sql(self.fill("nan to null", self(value), of=value))
            case "case", _:
                return Sql(self._print_case(expr))
            case "coalesce" | "max_horizontal", values:
                name = "COALESCE" if expr.op == "coalesce" else "GREATEST"
                return Sql(format_block(f"{name}(", (self._print_branch_value(value, expr) for value in values), ")"))
            case "call", values:
                return Sql(format_block(f"{expr.value}(", map(self, values), ")"))
            case "bucket", [value] if expr.value and self.dialect.templates["bucket"]:
                return Sql(self.fill("bucket", self(value), ", ".join(self(literal(edge)) for edge in expr.value)))
            case "bucket", [value]:
                return self.print(bisect_edges(value, expr.value))
            case "assert_true", [message]:
                return Sql(self.fill("assert_true", self(concat(ERROR_PREFIX, message))))
            case "typeof" | "column_typeof", _:
                return Sql(self.fill("typeof", self._type(expr)))
            case "count", [condition]:
                return Sql(self.fill("count", "*" if condition is TRUE else self(when(condition, 1))))
            case "sum", [value, condition]:
                return Sql(self.fill("sum", self(when(condition, value)), of=value))
            case "window", _:
                return Sql(self._print_window(expr))
            case op, values:
                return Sql(self.fill(op, *map(self, values), of=values[0], variant=expr.value))

    def fill(self, name: str, *arguments: str, of: Expr | None = None, variant: str | None = None) -> str:
        """Fill the template `name` for `variant`, such as a time unit, or else for the dtype of `of`."""
        dtype = of.dtype if of is not None else None
        template = self.dialect.template(f"{name}:{variant}", f"{name}:{dtype}", name)
        return template.format(*arguments, unit=variant, **self.dialect.types)

    def format_sort_term(self, value: Expr, sql: str, *, descending: bool = False, nulls_first: bool = False) -> str:
        direction = f"{'DESC ' * descending}NULLS {'FIRST' if nulls_first else 'LAST'}"
        return self.fill("order", sql, direction, of=value)

    def _has_nan_to_null_template(self, expr: Expr, value: Expr) -> bool:
        return f"nan to null:{value.dtype}" in self.dialect.templates and expr is when(expr.args[0], None, value)

    def _type(self, type_query: Expr) -> str:
        return self.fill("type" if type_query.op == "typeof" else "column type", self(type_query.args[0]))

    def _print_literal(self, expr: Expr) -> str:
        match expr.value:
            case None:
                return self.fill("null", of=expr)
            case bool():
                return str(expr.value).upper()
            case str():
                return self.dialect.string(expr.value)
            case int():
                return str(expr.value)
            case number if not math.isfinite(number):
                return self.fill("non-finite float", str(number).replace("inf", "Infinity").replace("nan", "NaN"))
            case finite:
                digits = repr(finite).removesuffix(".0")
                return self.fill("float", digits, digits if "e" in digits else f"{digits}e0")

    def _print_operator(self, symbol: str, precedence: Precedence, operands: Sequence[Expr]) -> Sql:
        if symbol in _MIRRORED and operands[0].op == "literal":
            symbol, operands = _MIRRORED[symbol], operands[::-1]
        next_higher = Precedence(precedence + 1)
        first = self(operands[0], next_higher if precedence is Precedence.COMPARISON else precedence)
        rest = [self(operand, next_higher) for operand in operands[1:]]
        return Sql(f" {symbol} ".join([first, *rest]), precedence)

    def _print_case(self, expr: Expr) -> str:
        *branches, otherwise = expr.args
        lines = [
            format_branch(self(condition), self._print_branch_value(value, expr))
            for condition, value in zip(branches[::2], branches[1::2], strict=True)
        ]
        if not is_constant(otherwise, None):
            lines.append(f"ELSE {self._print_branch_value(otherwise, expr)}")
        return format_block("CASE", lines, "END", between="")

    def _print_branch_value(self, value: Expr, parent: Expr) -> str:
        """Print a value that `parent` may return. Not every engine has a common type for integers and floats."""
        if is_constant(value, None):
            return "NULL"
        return self(to_float(value) if parent.dtype == "float" else value)

    def _print_window(self, expr: Expr) -> str:
        window, (value, *terms) = expr.value, expr.args
        clauses = []
        if partition := terms[: window.partition_key_count]:
            clauses.append(f"PARTITION BY {', '.join(self.fill('partition', self(key)) for key in partition)}")
        order = [
            self.format_sort_term(term, self(term), descending=descending, nulls_first=window.nulls_first)
            for term, descending in zip(terms[window.partition_key_count :], window.descending, strict=True)
        ]
        if order:
            clauses.append(f"ORDER BY {', '.join(order)}")
        if window.function == "row_number":
            return self.fill("row_number", " ".join(clauses if order else [*clauses, self.fill("arbitrary order")]))
        if window.function in RANKING_TYPES:
            return f"{window.function.upper()}() OVER ({' '.join(clauses)})"
        if window.function == "prior_sum":
            clauses.append("ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING")
            return f"COALESCE({self.fill('window sum', self(value), ' '.join(clauses), of=value)}, 0)"
        if order:
            clauses.append("ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW")
        if window.function == "sum":
            return self.fill("window sum", self(value), " ".join(clauses), of=value)
        return f"{self.fill(window.function, self(value), of=value)} OVER ({' '.join(clauses)})"
