"""Find the columns of a plan that depend on the symbolic metric, and so stand for one column for each metric."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from fourfold._ir.expr import Expr, make_rewriter, walk
from fourfold._ir.functions import call, column, project_identity
from fourfold._ir.plan import (
    Aggregate,
    Filter,
    Plan,
    Project,
    Sort,
    Union,
    get_children,
    get_column_names,
    make_plan_rewriter,
    replace_children,
)
from fourfold._macros.table_macros.symbols import (
    EACH_METRIC,
    METRIC,
    METRIC_FUNCTIONS,
    POSITION_PLACEHOLDER,
    collect_metrics,
    is_call,
)


def depends_on_metric(expr: Expr) -> bool:
    return any(
        node is METRIC
        or (node.op == "parameter" and node.value in METRIC_FUNCTIONS)
        or (node.op in ("column", "literal") and POSITION_PLACEHOLDER in str(node.value))
        for node in walk(expr, stop=lambda node: is_call(node, EACH_METRIC))
    )


def mark_repeated_columns(root: Sort) -> Project:
    """Append the position placeholder to their names.

    An output that has no placeholder of its own becomes a row for each metric instead.
    """
    result = make_plan_rewriter(_mark_node)(root.input)
    outputs = {}
    for name, internal_name in root.columns.items():
        value = _rename_columns(result)(column(internal_name))
        is_unnested = depends_on_metric(value) and POSITION_PLACEHOLDER not in name
        outputs[name] = call("unnest", collect_metrics(value)) if is_unnested else value
    return Project(result, outputs)


def _mark_node(plan: Plan, rewrite: Callable[[Plan], Plan]) -> Plan:
    plan = replace_children(plan, [*map(rewrite, get_children(plan))])
    match plan:
        case Project() | Aggregate():
            rename = _rename_columns(plan.input)
            assert isinstance(plan, Project) or set(plan.keys) <= set(get_column_names(plan.input)), "a repeated key"
            return replace(plan, columns=_mark_names({name: rename(value) for name, value in plan.columns.items()}))
        case Filter():
            condition = _rename_columns(plan.input)(plan.condition)
            assert not depends_on_metric(condition), "all metrics share their rows"
            return replace(plan, condition=condition)
        case Union():
            repeated = {name for branch in plan.inputs for name in get_column_names(branch) if _is_marked(name)}
            return Union(tuple(_align_branch(branch, repeated) for branch in plan.inputs))
    return plan


def _align_branch(branch: Plan, repeated: set[str]) -> Plan:
    source, columns = (
        (branch.input, branch.columns)
        if isinstance(branch, Project)
        else (branch, project_identity(get_column_names(branch)))
    )
    return Project(source, {_mark(name) if _mark(name) in repeated else name: value for name, value in columns.items()})


def _mark_names(columns: Mapping[str, Expr]) -> dict[str, Expr]:
    return {_mark(name) if depends_on_metric(value) else name: value for name, value in columns.items()}


def _rename_columns(source: Plan) -> Callable[[Expr], Expr]:
    names = set(get_column_names(source))

    def rename_column(expr: Expr, _: object) -> Expr | None:
        return column(_mark(expr.value), expr.dtype) if expr.op == "column" and _mark(expr.value) in names else None

    return make_rewriter(rename_column)


def _mark(name: str) -> str:
    return f"{name}__{POSITION_PLACEHOLDER}"  # no generated name has two underscores in a row


def _is_marked(name: str) -> bool:
    return name.endswith(POSITION_PLACEHOLDER)
