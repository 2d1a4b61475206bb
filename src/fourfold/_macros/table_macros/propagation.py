"""Make the types of the user's columns static, and carry static values across the nodes of a plan."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from fourfold._ir.expr import Expr, find_columns, is_constant, make_node, make_rewriter
from fourfold._ir.functions import column, count, is_in, parameter, to_float
from fourfold._ir.plan import (
    Aggregate,
    Filter,
    Join,
    Plan,
    Project,
    Source,
    Union,
    get_children,
    make_plan_rewriter,
    replace_children,
)
from fourfold._macros.table_macros.symbols import is_static

TYPE_SUFFIX = "_type"  # the parameter `actual_type` is the type of the column `actual` of `ff_rows`


@dataclass(frozen=True)
class _Facts:
    """The static type and the static value of each column of a node, where it has one."""

    types: Mapping[str, Expr] = field(default_factory=dict)
    values: Mapping[str, Expr] = field(default_factory=dict)


def propagate_static_values(root: Plan) -> Plan:
    facts: dict[Plan, _Facts] = {}

    def rewrite_node(plan: Plan, rewrite: Callable[[Plan], Plan]) -> Plan:
        children = [*map(rewrite, get_children(plan))]
        plan = replace_children(plan, children)
        if isinstance(plan, Project) and isinstance(plan.input, Source):
            facts[plan.input] = _Facts(
                {name: parameter(name + TYPE_SUFFIX, "text") for name in find_columns(plan.columns.values())}
            )
        plan, facts_of_node = _propagate(plan, [facts[child] for child in children])
        facts[plan] = facts_of_node
        return plan

    return make_plan_rewriter(rewrite_node)(root)


def _propagate(plan: Plan, inputs: list[_Facts]) -> tuple[Plan, _Facts]:
    match plan:
        case Project() | Aggregate():
            substitute = _make_substitution(inputs[0])
            columns = {name: substitute(value) for name, value in plan.columns.items()}
            outputs = {key: substitute(column(key)) for key in getattr(plan, "keys", ())} | columns
            types = {
                name: dtype for name, value in outputs.items() if (dtype := _find_type(value, inputs[0])) is not None
            }
            values = {name: value for name, value in outputs.items() if is_static(value)}
            if isinstance(plan, Aggregate):
                columns = {name: count() if name in values else value for name, value in columns.items()}  # never read
            return replace(plan, columns=columns), _Facts(types, values)
        case Filter():
            return replace(plan, condition=_make_substitution(inputs[0])(plan.condition)), inputs[0]
        case Join():
            left, right = inputs
            return plan, _Facts(
                {**right.types, **left.types}, {**(right.values if plan.how == "inner" else {}), **left.values}
            )
        case Union():
            return plan, _Facts(
                _intersect([each.types for each in inputs]), _intersect([each.values for each in inputs])
            )
    return plan, _Facts()


def _intersect(mappings: list[Mapping[str, Expr]]) -> dict[str, Expr]:
    return {name: value for name, value in mappings[0].items() if all(each.get(name) is value for each in mappings)}


def _find_type(expr: Expr, facts: _Facts) -> Expr | None:
    if expr.op == "column":
        return facts.types.get(expr.value)
    branches = {"alias": expr.args, "case": (*expr.args[1::2], *expr.args[-1:])}.get(expr.op, ())
    types = {_find_type(branch, facts) for branch in branches if not is_constant(branch, None)}
    return types.pop() if len(types) == 1 else None


def _make_substitution(facts: _Facts) -> Callable[[Expr], Expr]:
    def replace_node(expr: Expr, rewrite: Callable[[Expr], Expr]) -> Expr | None:
        if expr.op == "column":
            return facts.values.get(expr.value)
        if expr.op == "alias" and is_static(value := rewrite(expr.args[0])):
            return value
        if expr.op not in ("typeof", "column_typeof", "is_nan") or expr.args[0].dtype is not None:
            return None
        if (dtype := _find_type(expr.args[0], facts)) is None:
            return None
        if expr.op == "is_nan":
            return is_in(dtype, "float", "float32") & make_node("is_nan", to_float(rewrite(expr.args[0])))
        return dtype

    return make_rewriter(replace_node)
