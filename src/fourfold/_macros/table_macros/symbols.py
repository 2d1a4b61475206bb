"""Stand-ins for the arguments that a table macro knows only when it is called.

An expression over parameters alone is *static*: the macro evaluates it while it builds its query.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache

from fourfold._ir.expr import NULL, TRUE, Expr, IntoExpr, case_when, when
from fourfold._ir.functions import (
    call,
    cast,
    coalesce,
    get_field,
    invoke,
    lambda_,
    list_get,
    parameter,
    struct,
    sum_horizontal,
    to_float,
    variable,
)
from fourfold._ir.kernels import CELLS
from fourfold._ir.ops import AGGREGATES, DataType
from fourfold._ir.relation import Relation
from fourfold._macros.metadata import FLAGS
from fourfold._metrics.catalog import LABEL_METRICS
from fourfold._metrics.formula import Formula
from fourfold._metrics.label_metric import LabelMetric
from fourfold._planning.edges import Edges

# A row of `ff._table_metrics()`, with its `position` among the requested metrics. What depends on it is repeated.
METRIC = parameter("metric_row")
# What a public macro derives from its arguments, and passes on beside them.
LABEL_METRIC_ROWS, METRIC_NAMES, OBJECTIVE = map(parameter, ("label_metrics", "metric_names", "objective_row"))
IS_GROUPED, REQUIRES_POSITIVE, IS_ORDINAL = (
    parameter(name, "boolean") for name in ("is_grouped", "requires_positive", "is_ordinal")
)
PREDICTED_COLUMNS = variable("predicted_columns", None)  # `predicted` as a list

POSITION_PLACEHOLDER = "@position@"
SYMBOLIC_NAME = f"metric_{POSITION_PLACEHOLDER}"
# SQL functions of the four counts: those of each metric, and that of best_threshold's objective.
METRIC_FUNCTIONS = ("formula", "formula_gradient")
FUNCTIONS = (*METRIC_FUNCTIONS, "objective")

_ITEM = variable("item", None)

# Pseudo-functions, which the template generator resolves.
_STATIC, SQL_TEXT, EACH_METRIC = "static", "sql_text", "each_metric"


def evaluate_statically(value: Expr, dtype: DataType | None = None) -> Expr:
    """Return a value that the macro computes once, and writes into its query as a literal."""
    return get_field(call(_STATIC, struct(value=value)), "value", dtype)


def splice_sql(text: Expr) -> Expr:
    """Return the SQL expression whose text the macro computes as `text`."""
    return call(SQL_TEXT, text)


def collect_metrics(value: Expr) -> Expr:
    """Return a list with `value` for each label metric."""
    return call(EACH_METRIC, value)


def call_macro(name: str, *arguments: IntoExpr) -> Expr:
    return call(f"ff._table_{name}", *arguments)


def map_list(elements: Expr, build: Callable[[Expr], Expr]) -> Expr:
    return call("list_transform", elements, lambda_([_ITEM.value], build(_ITEM)))


def filter_list(elements: Expr, build: Callable[[Expr], Expr]) -> Expr:
    return call("list_filter", elements, lambda_([_ITEM.value], build(_ITEM)))


def is_call(expr: Expr, name: str) -> bool:
    return expr.op == "call" and expr.value == name


def unwrap_static(expr: Expr) -> Expr | None:
    """Return the argument of `evaluate_statically`, if `expr` is its result."""
    return expr.args[0].args[0].args[0] if expr.op == "get_field" and is_call(expr.args[0], _STATIC) else None


@lru_cache(maxsize=65536)
def is_static(expr: Expr) -> bool:
    if expr.op == "parameter":
        return expr.value not in FUNCTIONS
    if expr.op == "call":
        return is_call(expr, _STATIC)
    return expr.op not in ("column", "variable", "window", "assert_true", *AGGREGATES) and all(
        map(is_static, expr.args)
    )


def is_list(value: Expr) -> Expr:
    return call("ends_with", call("typeof", value), "]")


def is_given(option: str) -> Expr:
    return ~parameter(option).is_null()


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SymbolicMetric(LabelMetric):
    """Any label metric: built-in or the user's."""

    metadata: Expr = METRIC
    function_name: str = "formula"

    @property
    def direction(self) -> Expr:
        return coalesce(get_field(self.metadata, "direction", "integer"), 0)

    @cached_property
    def formula(self) -> Formula:
        def get_flag(name: str) -> Expr:
            return get_field(self.metadata, name, "boolean")

        multiclass_name, trials = get_field(self.metadata, "multiclass", "text"), get_field(self.metadata, "trials")
        multiclass = [
            (multiclass_name == metric.name, metric.formula.multiclass)
            for metric in LABEL_METRICS
            if metric.formula.accepts_multiclass is TRUE
        ]
        is_trial = {cell: evaluate_statically(call("list_contains", trials, cell.value), "boolean") for cell in CELLS}
        return Formula(
            binary=invoke(parameter(self.function_name, "float"), *CELLS),
            low=get_field(self.metadata, "low", "float"),
            high=get_field(self.metadata, "high", "float"),
            multiclass=case_when([*multiclass]),
            is_proportion=~trials.is_null(),
            trials=sum_horizontal([when(is_trial[cell], cell, 0.0) for cell in CELLS]),
            direction=self.direction,
            may_overflow=True,
            **{name: get_flag(name) for name in FLAGS},
        )


def unnest_lists(lists: Mapping[str, tuple[Expr, DataType]]) -> Relation:
    """Return a row for each index of static lists, which have one length."""
    columns = {
        name: cast(call("unnest", evaluate_statically(values)), _SQL_TYPES[dtype], dtype)
        for name, (values, dtype) in lists.items()
    }
    return Relation.from_values(only_row=[1]).select([], **columns)


_SQL_TYPES: dict[DataType, str] = {"integer": "BIGINT", "float": "DOUBLE", "text": "VARCHAR"}


@dataclass(frozen=True, eq=False)
class SymbolicEdges(Edges):
    elements: Expr = NULL  # a static, ascending list of floats

    @property
    def count(self) -> Expr:
        return call("len", self.elements)

    @property
    def is_ascending(self) -> Expr:
        return self.elements == call("list_sort", call("list_distinct", self.elements))

    @property
    def first(self) -> Expr:
        return evaluate_statically(list_get(self.elements, 1), "float")

    @property
    def last(self) -> Expr:
        return evaluate_statically(list_get(self.elements, -1), "float")

    @property
    def interior(self) -> Edges:
        return SymbolicEdges((), call("list_slice", self.elements, 2, -2))

    def count_reached(self, value: Expr, transform: Callable[[Expr], Expr]) -> Expr:
        edges = map_list(self.elements, lambda edge: transform(to_float(edge)))
        return cast(invoke(splice_sql(call_macro("bucket_function", edges)), value), "BIGINT", "integer")

    def repeat_rows(self, table: Relation, index_name: str, value_name: str) -> Relation:
        indexes = call("range", call("len", self.elements))
        return table.join(unnest_lists({index_name: (indexes, "integer"), value_name: (self.elements, "float")}))

    def to_bins(self) -> Relation:
        lows, highs = call("list_slice", self.elements, 1, -2), call("list_slice", self.elements, 2, -1)
        return unnest_lists(
            {
                "bin": (call("range", call("len", lows)), "integer"),
                "bin_low": (lows, "float"),
                "bin_high": (highs, "float"),
            }
        )
