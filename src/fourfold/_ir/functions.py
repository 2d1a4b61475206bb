"""Constructors for the expressions that are not an operator or a method of `Expr`."""

from collections.abc import Iterable, Sequence

from fourfold._ir.expr import FALSE, TRUE, Expr, IntoExpr, case_when, literal, make_leaf, make_node, when
from fourfold._ir.ops import DataType, Op, Typed, Window, WindowFunction


def column(name: str, dtype: DataType | None = None) -> Expr:
    return make_leaf("column", name, dtype)


def project_identity(names: Iterable[str]) -> dict[str, Expr]:
    """Return the projection that keeps the columns `names` unchanged."""
    return {name: column(name) for name in names}


def qualified_column(table: str, name: str, dtype: DataType | None = None) -> Expr:
    return make_leaf("qualified_column", (table, name), dtype)


def parameter(name: str, dtype: DataType | None = None) -> Expr:
    return make_leaf("parameter", name, dtype)


def variable(name: str, dtype: DataType | None = "float") -> Expr:
    return make_leaf("variable", name, dtype)


def call(name: str, *arguments: IntoExpr) -> Expr:
    """Call the SQL function `name`, whose result type is unknown."""
    return make_node("call", *arguments, value=name)


def cast(value: IntoExpr, sql_type: str, dtype: DataType | None = None) -> Expr:
    return make_node("cast", value, value=Typed(sql_type, dtype))


def lambda_(names: Iterable[str], body: IntoExpr) -> Expr:
    """Return a function of `names`, which `body` reads as variables or parameters."""
    return make_node("lambda", body, value=tuple(names))


def invoke(function: Expr, *arguments: IntoExpr) -> Expr:
    return make_node("invoke", function, *arguments)


def let(body: Expr, /, **values: IntoExpr) -> Expr:
    """Evaluate each of `values` once, and bind it to its name in `body`."""
    return invoke(lambda_(values, body), *values.values()) if values else body


def struct(**fields: IntoExpr) -> Expr:
    return make_node("struct", *fields.values(), value=tuple(fields))


def get_field(record: Expr, name: str, dtype: DataType | None = None) -> Expr:
    return make_node("get_field", record, value=Typed(name, dtype))


def list_of(*elements: IntoExpr) -> Expr:
    return make_node("list", *elements)


def list_get(elements: Expr, index: IntoExpr, dtype: DataType | None = None) -> Expr:
    """Return the element at `index`, which counts from 1."""
    return make_node("list_get", elements, index, value=dtype)


def typeof(value: Expr) -> Expr:
    return make_node("typeof", value)


def column_typeof(value: Expr) -> Expr:
    return make_node("column_typeof", value)


def to_text(value: IntoExpr) -> Expr:
    return make_node("to_text", value)


def fold_text(value: Expr) -> Expr:
    return make_node("fold_text", to_text(value))


def to_float(value: IntoExpr) -> Expr:
    return make_node("to_float", value)


def cast_to_float(value: Expr) -> Expr:
    return make_node("cast_to_float", value)


def to_integer(value: IntoExpr) -> Expr:
    return make_node("to_integer", value)


def divide_by_nonzero(dividend: Expr, divisor: Expr) -> Expr:
    """Divide by a `divisor` that is never 0, which needs no NULLIF in SQL."""
    return make_node("div", to_float(dividend), to_float(divisor), value=True)


def concat(*parts: IntoExpr) -> Expr:
    merged: list[Expr] = []
    for part in map(to_text, parts):
        if merged and merged[-1].op == part.op == "literal":
            part = make_node("concat", merged.pop(), part)
        merged.append(part)
    return merged[0] if len(merged) == 1 else make_node("concat", *merged)


def coalesce(*values: IntoExpr) -> Expr:
    return make_node("coalesce", None, *values)


def any_of(conditions: Iterable[Expr]) -> Expr:
    return _reduce_balanced("or", list(conditions) or [FALSE])


def is_in(value: Expr, *choices: IntoExpr) -> Expr:
    return any_of(value == choice for choice in choices)


def sum_horizontal(terms: Sequence[Expr]) -> Expr:
    return _reduce_balanced("add", terms)


def _reduce_balanced(op: Op, terms: Sequence[Expr]) -> Expr:
    """Combine `terms` as a balanced tree, since engines limit the depth of an expression."""
    if len(terms) == 1:
        return terms[0]
    half = (len(terms) + 1) // 2
    return make_node(op, _reduce_balanced(op, terms[:half]), _reduce_balanced(op, terms[half:]))


def select_by_index(index: Expr, choices: Sequence[IntoExpr], first: int = 0) -> Expr:
    """Return the choice at `index`, counting from `first`. A long list is searched by bisection."""
    if len(choices) > 8:
        half = len(choices) // 2
        return when(
            index < first + half,
            select_by_index(index, choices[:half], first),
            select_by_index(index, choices[half:], first + half),
        )
    return case_when([(index == i, choice) for i, choice in enumerate(choices[:-1], first)], choices[-1])


def find_first_true(conditions: Sequence[Expr]) -> Expr:
    """Return the index of the first true condition, or their count if there is none. The tree is flat."""
    size = len(conditions)
    return size - max_horizontal([when(condition, size - index, 0) for index, condition in enumerate(conditions)])


def max_horizontal(values: Sequence[Expr]) -> Expr:
    """Nest in batches of 100, since Trino limits the number of arguments."""
    if len(values) > 100:
        values = [max_horizontal(values[start : start + 100]) for start in range(0, len(values), 100)]
    return make_node("max_horizontal", *values) if len(values) > 1 else values[0]


def least(a: IntoExpr, b: IntoExpr) -> Expr:
    """Return the smaller value; null if either is."""
    return case_when([(literal(a) <= b, a), (literal(a) > b, b)])


def greatest(a: IntoExpr, b: IntoExpr) -> Expr:
    """Return the larger value; null if either is."""
    return case_when([(literal(a) >= b, a), (literal(a) < b, b)])


def clip(value: Expr, low: IntoExpr, high: IntoExpr) -> Expr:
    """A null `low` or `high` is ignored."""
    return case_when([(value < low, low), (value > high, high)], value)


def subtract_with_tolerance(total: Expr, part: Expr) -> Expr:
    """Return `total - part`. A float result of at most `1e-13 * total` is rounding error and becomes 0."""
    difference = total - part
    return difference if difference.dtype == "integer" else when(difference > total * 1e-13, difference, 0.0)


def bucket(value: Expr, edges: Sequence[float]) -> Expr:
    return make_node("bucket", value, value=tuple(edges))


def bisect_edges(value: Expr, edges: Sequence[float], offset: int = 0) -> Expr:
    """Return `offset` plus `bucket(value, edges)` as a nested CASE. The result for null is unspecified."""
    if not edges:
        return literal(offset)
    half = len(edges) // 2
    above = bisect_edges(value, edges[half + 1 :], offset + half + 1)
    return when(value >= edges[half], above, bisect_edges(value, edges[:half], offset))


def count(where: IntoExpr = TRUE) -> Expr:
    return make_node("count", where)


def sum_of(value: IntoExpr, where: IntoExpr = TRUE) -> Expr:
    return make_node("sum", value, where)


def sum_or_null(value: IntoExpr, where: IntoExpr = TRUE) -> Expr:
    return make_node("sum_or_null", value, where)


def min_of(value: Expr) -> Expr:
    return make_node("min", value)


def max_of(value: Expr) -> Expr:
    return make_node("max", value)


def is_outside_unit_interval(value: Expr) -> Expr:
    return (value < 0) | (value > 1)


def find_outside_unit_interval(value: Expr) -> Expr:
    """Return any one value outside [0, 1], or null. Back ends may differ in which."""
    return max_of(when(is_outside_unit_interval(value), value))


def find_near_match(text: Expr, constant: Expr) -> Expr:
    """Return a value that equals `constant` but for case and spaces, or null. A back end may skip exact matches."""
    return max_of(when(fold_text(text) == fold_text(constant), to_text(text)))


def get_near_match_operands(expr: Expr) -> tuple[Expr, Expr] | None:
    """Return the arguments from which `find_near_match` built `expr`, if it did."""
    match expr.op, expr.args:
        case "max", [Expr(op="case", args=[Expr(op="eq", args=[_, Expr(op="fold_text", args=[constant])]), text, _])]:
            return (text, constant) if expr is find_near_match(text, constant) else None
    return None


def over(
    function: WindowFunction,
    value: IntoExpr,
    partition: Sequence[Expr] = (),
    *,
    ascending: Sequence[Expr] = (),
    descending: Sequence[Expr] = (),
    nulls_first: bool = False,
) -> Expr:
    """Return a window ordered by `ascending`, then `descending`. Ranks ignore `value`; a sum's is never null."""
    partition, ascending, descending = (
        [term for term in terms if term.op != "literal"] for terms in (partition, ascending, descending)
    )
    directions = (False,) * len(ascending) + (True,) * len(descending)
    window = Window(function, len(partition), directions, nulls_first)
    return make_node("window", value, *partition, *ascending, *descending, value=window)
