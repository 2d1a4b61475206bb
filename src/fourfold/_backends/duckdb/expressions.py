"""The operations that only DuckDB has, and forms that it evaluates several times faster than a CASE on every row."""

from collections.abc import Sequence

from fourfold._backends.sql.expressions import ExpressionGenerator, Precedence, Sql
from fourfold._backends.sql.layout import format_block, format_branch
from fourfold._ir.expr import TRUE, Expr, case_when, make_node, when
from fourfold._ir.functions import (
    call,
    count,
    find_outside_unit_interval,
    fold_text,
    get_near_match_operands,
    list_get,
    list_of,
    max_of,
    min_of,
    to_float,
    to_integer,
)

_MAX_LINEAR_EDGES = 20


class DuckDBExpressionGenerator(ExpressionGenerator):
    def print(self, expr: Expr) -> Sql:
        match expr.op, expr.args:
            case "lambda", [body]:
                return Sql(f"lambda {', '.join(expr.value)}: {self(body)}")
            case "invoke", operands:
                return Sql(format_block("invoke(", map(self, operands), ")"))
            case "struct", values:
                fields = (f"{self.dialect.string(name)}: {self(v)}" for name, v in zip(expr.value, values, strict=True))
                return Sql(format_block("{", fields, "}"))
            case "list", elements:
                return Sql(format_block("[", map(self, elements), "]"))
            case "get_field", [record]:  # in a lambda, `record.name` could bind to a user's table
                return Sql(f"{self._print_subscripted(record)}[{self.dialect.string(expr.value.name)}]")
            case "list_get", [elements, index]:
                return Sql(f"{self._print_subscripted(elements)}[{self(index)}]")
            case "sum_or_null", [value, condition] if condition is not TRUE:
                return Sql(f"SUM({self(value)}) FILTER ({self(condition)})")
            case "max", _ if pair := get_near_match_operands(expr):
                # An ILIKE with a wildcard around each character avoids folding most values.
                text, constant = pair
                pattern = call("REGEXP_REPLACE", fold_text(constant), "", "%", "g")
                is_candidate = f"{self(text != constant)} AND {self(text, Precedence.SUM)} ILIKE {self(pattern)}"
                branch = format_branch(is_candidate, self(expr.args[0]))
                return Sql(f"MAX({format_block('CASE', [branch], 'END')})")
            case "count", [condition] if condition is not TRUE:
                return Sql(f"COALESCE(COUNT_IF({self(condition)}), 0)::BIGINT")
            case "sum", [Expr(op="case", args=[condition, *_]) as value, where] if value is when(condition, 1, 0):
                return self.print(count(condition & where))
            case "sum", [Expr(op="case", args=[condition, *_]) as value, where] if value is when(condition, 0, 1):
                return self.print(count(where) - count(condition & where))
            case "sum", [value, condition] if condition is not TRUE:
                narrowing_cast = "::BIGINT" * (value.dtype == "integer")
                return Sql(f"COALESCE(SUM({self(value)}) FILTER ({self(condition)}), 0){narrowing_cast}")
            case "case", [condition, *_] if expr is when(condition, 1, 0):
                return Sql(f"COALESCE({self(condition)}, FALSE)::INTEGER")
            case "case", [condition, *_] if expr is when(condition, 0, 1):
                return Sql(f"COALESCE({self(~condition)}, TRUE)::INTEGER")
            case "max", [Expr(op="case", args=[_, value, _])] if expr is find_outside_unit_interval(value):
                low, high = min_of(value), max_of(value)
                return self.print(case_when([(high > 1, high), (low < 0, low)]))
            case "bucket", [value] if 0 < len(expr.value) <= _MAX_LINEAR_EDGES:  # floats have no overflow check
                reached = (f"({self(value >= edge)})::FLOAT" for edge in expr.value)
                return Sql(format_block("(", reached, ")::BIGINT", between=" +"))
            case "bucket", [value] if _are_evenly_spaced(expr.value):
                return self.print(_bucket_by_rounding(to_float(value), expr.value))
        return super().print(expr)

    def format_sort_term(self, value: Expr, sql: str, *, descending: bool = False, nulls_first: bool = False) -> str:
        """The setting `default_order` can make DESC the default."""
        sql = sql if descending else f"{sql} ASC"
        return super().format_sort_term(value, sql, descending=descending, nulls_first=nulls_first)

    def _print_subscripted(self, expr: Expr) -> str:
        is_primary = expr.op in ("column", "parameter", "variable", "get_field", "list_get")
        return self(expr) if is_primary else f"({self(expr)})"


def _are_evenly_spaced(edges: Sequence[float]) -> bool:
    """Return whether each value lies between the two neighbors of the edge index that it rounds to."""
    if len(edges) < 2:
        return False
    spacing = (edges[-1] - edges[0]) / (len(edges) - 1)
    return all(abs(edge - edges[0] - index * spacing) < spacing / 4 for index, edge in enumerate(edges))


def _bucket_by_rounding(value: Expr, edges: Sequence[float]) -> Expr:
    last = len(edges) - 1
    position = (value - edges[0]) / ((edges[-1] - edges[0]) / last)
    nearest = to_integer(call("LEAST", make_node("max_horizontal", position, 0.0), float(last)))
    return nearest + to_integer(value >= list_get(list_of(*edges), nearest + 1))
