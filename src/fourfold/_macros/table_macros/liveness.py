"""Make a column null unless the options of a call need it, so that its expression is cut from the query."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache, reduce
from operator import and_

from fourfold._ir.expr import FALSE, Expr, flatten_operands, when
from fourfold._ir.functions import coalesce
from fourfold._ir.ops import Op
from fourfold._ir.plan import (
    Aggregate,
    Filter,
    Join,
    Plan,
    Project,
    Sort,
    Union,
    get_children,
    get_column_names,
    list_nodes,
    make_plan_rewriter,
)
from fourfold._macros.table_macros.symbols import is_static

# For each column, static conditions that hold wherever it is read.
type Uses = dict[str, tuple[Expr, ...]]


def find_static_terms(expr: Expr, op: Op) -> list[Expr]:
    return [term for term in flatten_operands(expr, op) if is_static(term)]


def nullify_dead_columns(root: Sort) -> Sort:
    uses: defaultdict[Plan, Uses] = defaultdict(dict, {root.input: dict.fromkeys(root.columns.values(), ())})
    for plan in reversed(list_nodes(root.input)):
        for child in get_children(plan):
            _merge_uses(uses[child], _find_input_uses(plan, child, uses[plan]))

    def guard_columns(plan: Plan, rewrite: Callable[[Plan], Plan]) -> Plan | None:
        if not isinstance(plan, Project | Aggregate):
            return None
        columns = {
            name: when(reduce(and_, guard), value) if (guard := uses[plan].get(name)) and value.args else value
            for name, value in plan.columns.items()
        }
        return replace(plan, input=rewrite(plan.input), columns=columns)

    return replace(root, input=make_plan_rewriter(guard_columns)(root.input))


def _find_input_uses(plan: Plan, child: Plan, uses: Uses) -> Iterator[tuple[str, tuple[Expr, ...]]]:
    match plan:
        case Project() | Aggregate():
            if isinstance(plan, Aggregate):
                yield from ((key, ()) for key in plan.keys)
                uses |= dict.fromkeys(list(plan.columns)[:1], ())  # without any aggregate, no rows would be merged
            for name, value in plan.columns.items():
                yield from _add_conditions(_find_uses(value), uses.get(name, ()))
        case Filter():
            conditions = find_static_terms(plan.condition, "and")
            yield from (*_add_conditions(uses, conditions), *_find_uses(plan.condition).items())
        case Join():
            yield from (*uses.items(), *((key, ()) for key in plan.keys))
        case Union():
            yield from uses.items()
        case _:
            yield from ((name, ()) for name in get_column_names(child))


@cache
def _find_uses(expr: Expr) -> Uses:
    if expr.op == "column":
        return {expr.value: ()}
    uses: Uses = {}
    for operand, conditions in _list_operands(expr):
        _merge_uses(uses, _add_conditions(_find_uses(operand), conditions))
    return uses


def _list_operands(expr: Expr) -> Iterator[tuple[Expr, Iterable[Expr]]]:
    """Yield each operand with static conditions without which its value does not matter."""
    if expr.op == "case":
        earlier: list[Expr] = []
        for condition, value in zip(expr.args[:-1:2], expr.args[1::2], strict=True):
            required = [*earlier, *find_static_terms(condition, "and")]
            yield from ((condition, required), (value, required))
            earlier += [_is_not_true(condition)] if is_static(condition) else []
        yield expr.args[-1], earlier
    elif expr.op in ("and", "or"):
        required = [_is_not_true(~term if expr.op == "and" else term) for term in find_static_terms(expr, expr.op)]
        yield from ((term, required) for term in flatten_operands(expr, expr.op))
    else:
        yield from ((operand, ()) for operand in expr.args)


def _is_not_true(condition: Expr) -> Expr:
    return ~condition if is_never_null(condition) else ~coalesce(condition, False)


def is_never_null(condition: Expr) -> bool:
    if condition.op in ("not", "and", "or"):
        return all(map(is_never_null, condition.args))
    return condition.op == "is_null" or (condition.op == "coalesce" and condition.args[-1] is FALSE)


def _add_conditions(
    uses: Mapping[str, tuple[Expr, ...]], conditions: Iterable[Expr]
) -> Iterator[tuple[str, tuple[Expr, ...]]]:
    return ((name, tuple(dict.fromkeys([*conditions, *own]))) for name, own in uses.items())


def _merge_uses(uses: Uses, others: Iterable[tuple[str, tuple[Expr, ...]]]) -> None:
    for name, conditions in others:
        uses[name] = tuple(each for each in uses.get(name, conditions) if each in set(conditions))
