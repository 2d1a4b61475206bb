"""Projection merging: reduces a plan to as few nodes as its windows and shared terms allow.

A verb nests expressions freely and adds columns in as many projections as is readable. This pass merges each chain of
projections into one, and splits it again only where a term is hoisted.
"""

from collections import Counter
from functools import cache

from fourfold._ir.expr import Expr, make_rewriter
from fourfold._ir.functions import column, project_identity
from fourfold._ir.passes.cse import hoist_subexpressions
from fourfold._ir.passes.pruning import prune_columns
from fourfold._ir.plan import (
    Aggregate,
    Filter,
    Plan,
    Project,
    Source,
    get_children,
    get_column_names,
    list_nodes,
    replace_children,
)

type Columns = dict[str, Expr]


def optimize_plan(root: Plan, *, keep_constants: bool = False) -> Plan:
    root = prune_columns(root)
    consumer_counts = Counter(child for plan in list_nodes(root) for child in get_children(plan))

    def hoist(plan: Plan, columns: Columns, *, keep_windows: bool = False) -> tuple[Plan, Columns]:
        layers, columns = hoist_subexpressions(
            columns, get_column_names(plan), keep_windows=keep_windows, keep_constants=keep_constants
        )
        for layer in layers:
            plan = Project(plan, _with_identity(plan)[1] | layer)
        return plan, columns

    def inline(plan: Plan) -> tuple[Plan, Columns]:
        """Return an optimized plan, and the columns of `plan` as expressions over it."""
        match plan:
            case Project() if not isinstance(plan.input, Source):
                base, columns = inline_input(plan)
                return base, _substitute_columns(dict(plan.columns), columns)
            case Filter():
                base, columns = inline_input(plan)
                base, columns = hoist(base, columns | _substitute_columns({"": plan.condition}, columns))
                return Filter(base, columns.pop("")), columns
            case Aggregate():
                base, columns = hoist(optimize(plan.input), dict(plan.columns))
                return _with_identity(Aggregate(base, plan.keys, columns))
        return _with_identity(replace_children(plan, [optimize(child) for child in get_children(plan)]))

    def inline_input(plan: Project | Filter) -> tuple[Plan, Columns]:
        return inline(plan.input) if consumer_counts[plan.input] == 1 else _with_identity(optimize(plan.input))

    @cache
    def optimize(plan: Plan) -> Plan:
        base, columns = inline(plan)
        if not isinstance(plan, Project | Filter):
            return base
        return Project(*hoist(base, columns, keep_windows=True))

    return prune_columns(optimize(root))


def _with_identity(plan: Plan) -> tuple[Plan, Columns]:
    return plan, project_identity(get_column_names(plan))


def _substitute_columns(exprs: Columns, columns: Columns) -> Columns:
    def replace(expr: Expr, _: object) -> Expr | None:
        if expr.op != "column":
            return None
        value = columns[expr.value]
        return column(value.value, expr.dtype) if value.op == "column" else value.alias(expr.value)

    substitute = make_rewriter(replace)
    return {name: substitute(expr) for name, expr in exprs.items()}
