"""A verb's bound query, with a parameter for each option and a column of `ff_rows` for each role."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from fourfold._inputs.arguments import MetricArguments
from fourfold._inputs.columns import InputColumn
from fourfold._inputs.labels import to_class_label
from fourfold._inputs.options import ScoringOptions
from fourfold._inputs.task import Task
from fourfold._ir.capabilities import SQL_CAPABILITIES
from fourfold._ir.checks import enable_checks, guard_value
from fourfold._ir.expr import FALSE, TRUE, Constant, Expr, literal, make_node, when
from fourfold._ir.functions import (
    call,
    cast,
    column,
    get_field,
    lambda_,
    let,
    list_get,
    parameter,
    project_identity,
    typeof,
    variable,
)
from fourfold._ir.plan import Plan, Sort, Source
from fourfold._ir.relation import Relation
from fourfold._macros.table_macros.symbols import (
    IS_ORDINAL,
    METRIC,
    METRIC_NAMES,
    REQUIRES_POSITIVE,
    SYMBOLIC_NAME,
    call_macro,
    evaluate_statically,
    is_given,
    map_list,
    unnest_lists,
)
from fourfold._macros.table_macros.templates import KEY
from fourfold._metrics.catalog import METRICS_BY_NAME
from fourfold._planning.grouping import OverlappingGrouping
from fourfold._planning.label_set import NO_LABELS, LabelSet
from fourfold._planning.one_vs_rest import CELL_NAMES
from fourfold._planning.periods import check_time_type, truncate_time
from fourfold._planning.query import CLUSTER, MODEL, PERIOD, BoundQuery
from fourfold._stats.inference import Inference
from fourfold._stats.normal import compute_p_value

type Design = Literal["none", "independent", "clustered"]  # of the intervals

_CAPABILITIES = replace(SQL_CAPABILITIES, resolves_types=True)
_COUNT_COLUMNS = (*CELL_NAMES, "support")


@dataclass(frozen=True, eq=False)
class MacroQuery(BoundQuery):
    """Its result keeps the internal keys and is not sorted, since the macro may combine it with others."""

    def build_result(self, table: Relation, columns: Iterable[tuple[str, Expr]], then_by: Sequence[Expr] = ()) -> Plan:
        assert self.task
        order = [value for value in then_by if value is not table.references.get("metric_index")]
        outputs = {key: table[key] for key in self.keys} | {f"sort_{index}": value for index, value in enumerate(order)}
        outputs |= {name: _adapt_output(name, value, self.task) for name, value in columns}
        names = {name: f"output_{index}" for index, name in enumerate(outputs)}
        return Sort(table.select([], **{names[name]: value for name, value in outputs.items()}).plan, (), names)


def _adapt_output(name: str, value: Expr, task: Task) -> Expr:
    """A sum of rows is an integer, unlike its class average. A score metric is computed only if it was requested."""
    if name in _COUNT_COLUMNS or name == SYMBOLIC_NAME:
        is_count = task.is_binary & get_field(METRIC, "is_count", "boolean") if name == SYMBOLIC_NAME else TRUE
        return when(is_count & ~is_given("weight"), cast(value, "BIGINT"), value)
    metric = METRICS_BY_NAME.get(name.removesuffix("_low").removesuffix("_high"))
    if metric and metric.needs_scores:
        return when(evaluate_statically(call("list_contains", METRIC_NAMES, metric.name), "boolean"), value)
    return value


@dataclass(frozen=True, eq=False)
class SymbolicLabelSet(LabelSet):
    @property
    def is_given(self) -> Expr:
        return is_given("labels")

    def contains(self, labels: Expr) -> Expr:
        is_listed = call("list_contains", evaluate_statically(self._texts), to_class_label(labels, as_text=True))
        return self.is_given & cast(is_listed, "BOOLEAN", "boolean")

    def repeat_rows(self, table: Relation, name: str, *, as_text: bool) -> Relation:
        return table.join(unnest_lists({name: (call("list_distinct", self._texts), "text")}))

    @property
    def _texts(self) -> Expr:
        return map_list(parameter("labels"), lambda label: to_class_label(label, as_text=True))


@dataclass(frozen=True, eq=False)
class SymbolicWindows(OverlappingGrouping):
    def repeat_lags(self, table: Relation) -> Relation:
        return table.join(unnest_lists({"lag": (call("range", self.period_count), "integer")}))


def get_column_name(role: str) -> Expr:
    return evaluate_statically(call_macro("join", call_macro("list", parameter(role))), "text")


def bind_symbolic_query(
    options: Iterable[str], design: Design = "none", *, is_binary: bool = True, extra_columns: Sequence[str] = ()
) -> MacroQuery:
    """Return a query in which each of `options` is a parameter, and every other option has its default."""
    options = set(options)

    def get_option(name: str, default: Constant = None) -> Expr:
        return parameter(name) if name in options else literal(default)

    roles: list[str] = [role for role in ("threshold", "weight", "count") if role in options]
    roles += [CLUSTER] if design == "clustered" else []
    columns = project_identity([KEY, "actual", "predicted", *roles, *extra_columns])
    checks = []
    if "time" in options:
        time, every = InputColumn(column("time"), parameter("time")), parameter("every")
        is_time = typeof(time.values) == "time"
        checks = enable_checks(
            check_time_type(time, every, is_date=call("typeof", time.values) == "DATE"), is_given("time")
        )
        columns[PERIOD] = guard_value(when(is_time, truncate_time(time.values, every)), checks)
    rows = Relation.scan(Source(), columns)
    scoring = ScoringOptions(*map(get_option, ("positive", "average", "zero_division")))
    return MacroQuery(
        rows,
        {key: key for key in (KEY, MODEL, PERIOD) if key in columns},
        (bind_arguments(rows, scoring),),
        missing=get_option("missing", "drop"),
        invalid=get_option("invalid"),
        labels=SymbolicLabelSet((evaluate_statically(list_get(parameter("labels"), 1)),))
        if "labels" in options
        else NO_LABELS,
        task=Task(literal(is_binary), REQUIRES_POSITIVE, FALSE if is_binary else IS_ORDINAL),
        inference=None if design == "none" else _bind_inference(),
        cluster_name=parameter("cluster"),
        capabilities=_CAPABILITIES,
    )


def bind_arguments(rows: Relation, scoring: ScoringOptions, prefix: str = "") -> MetricArguments:
    def get_values(role: str) -> Expr:
        return rows.references.get(prefix + role, rows[role])

    required = (InputColumn(get_values(role), get_column_name(role)) for role in ("actual", "predicted"))
    optional = {
        role: InputColumn(when(is_given(role), get_values(role)), parameter(role))
        for role in ("threshold", "weight", "count")
        if role in rows.references
    }
    return MetricArguments(next(required), next(required), **optional, scoring=scoring)


def _bind_inference() -> Inference:
    level = evaluate_statically(cast(parameter("ci"), "DOUBLE"), "float")
    critical_value = evaluate_statically(call_macro("critical_value", cast(parameter("ci"), "DOUBLE")), "float")
    return Inference(level, critical_value, parameter("method") == "classical")


def build_critical_value(level: Expr) -> Expr:
    """Solve `compute_p_value(z) = 1 - level` by Newton's method on the logarithm, starting from above."""
    z, p_value, tails = variable("z"), variable("p_value"), 1 - level
    step = make_node("ln", p_value / tails) * p_value * make_node("exp", z * z / 2) * math.sqrt(math.pi / 2)
    improve = lambda_(["z", "iteration"], let(z + step, p_value=compute_p_value(z)))
    return call(
        "list_reduce", cast(call("range", 8), "DOUBLE[]"), improve, make_node("sqrt", -2 * make_node("ln", tails))
    )
