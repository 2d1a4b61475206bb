"""Column pruning: drops the columns and projections that the result does not need."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from fourfold._ir.expr import Expr, find_columns
from fourfold._ir.plan import (
    Aggregate,
    CumulativeSums,
    Filter,
    Join,
    Plan,
    Project,
    Ranking,
    Sort,
    Source,
    Unpivot,
    get_children,
    get_column_names,
    get_inputs,
    list_nodes,
    replace_children,
)


def prune_columns(root: Plan) -> Plan:
    order = list_nodes(root)
    needed: defaultdict[Plan, set[str]] = defaultdict(set, {root: set(get_column_names(root))})
    for plan in reversed(order):
        for child in get_children(plan):
            needed[child] |= _find_required_inputs(plan, child, needed[plan])
    pruned: dict[Plan, Plan] = {}
    for plan in order:
        pruned[plan] = _prune_node(plan, [pruned[child] for child in get_children(plan)], needed[plan])
    return pruned[root]


def _filter_columns(columns: Mapping[str, Expr], needed: set[str], keys: tuple[str, ...] = ()) -> dict[str, Expr]:
    kept = {name: expr for name, expr in columns.items() if name in needed}
    return kept if kept or keys else dict([next(iter(columns.items()))])  # a node needs at least one column


def _find_required_inputs(plan: Plan, child: Plan, needed: set[str]) -> set[str]:
    match plan:
        case Project():
            return find_columns(_filter_columns(plan.columns, needed).values())
        case Aggregate():
            return {*plan.keys, *find_columns(_filter_columns(plan.columns, needed, plan.keys).values())}
        case Filter():
            return needed | find_columns([plan.condition])
        case Join():
            return needed | {*plan.keys}
        case Sort():
            return {*plan.keys, *plan.columns.values()}
        case Ranking() if child is plan.input:
            return {*plan.keys, "score", "is_positive"}
        case CumulativeSums() if child is plan.input:
            return {*plan.keys, "score", *find_columns(plan.sums.values())}
        case Unpivot() if child is plan.input:
            return {*plan.kept, *plan.columns}
        case CumulativeSums():
            return {*plan.keys, *_filter_outputs(plan, needed)}
        case Ranking() | Unpivot():
            return {*get_column_names(plan)}
        case _:
            return needed


def _prune_node(plan: Plan, children: list[Plan], needed: set[str]) -> Plan:
    match plan:
        case Project():
            pruned = Project(children[0], _filter_columns(plan.columns, needed))
            if _is_column_selection(pruned) and get_column_names(pruned) == get_column_names(children[0]):
                return children[0]
            return Project(get_inputs(children[0])[0], pruned.columns) if _is_column_selection(children[0]) else pruned
        case Aggregate():
            return Aggregate(children[0], plan.keys, _filter_columns(plan.columns, needed, plan.keys))
        case CumulativeSums():
            plan = replace(plan, outputs=_filter_outputs(plan, needed))
    return replace_children(plan, children)


def _filter_outputs(plan: CumulativeSums, needed: set[str]) -> tuple[str, ...]:
    return tuple(name for name in plan.outputs if name in needed or name in plan.sums)


def _is_column_selection(plan: Plan) -> bool:
    return (
        isinstance(plan, Project)
        and not isinstance(plan.input, Source)
        and all(expr.op == "column" and expr.value == name for name, expr in plan.columns.items())
    )
