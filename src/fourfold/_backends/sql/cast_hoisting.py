"""Shortens the SQL of a plan whose column types are unknown.

Converting a value of unknown type takes several lines of SQL. Each key of an aggregate is therefore converted once,
and a conversion that has several uses becomes a column: `label_as_text` for `label`.
"""

from collections.abc import Callable, Collection
from dataclasses import replace

from fourfold._ir.expr import Expr, make_node, make_rewriter
from fourfold._ir.functions import column, project_identity, to_float, to_integer, to_text, typeof
from fourfold._ir.passes.projection import optimize_plan
from fourfold._ir.plan import (
    Aggregate,
    Filter,
    Plan,
    Project,
    Union,
    expand_composites,
    get_column_names,
    get_inputs,
    make_plan_rewriter,
    replace_children,
)

# By the suffix of the column that stores the result.
_CONVERSIONS: dict[str, Callable[[Expr], Expr]] = {
    "is_text": lambda value: typeof(value) == "text",
    "is_nan": lambda value: make_node("is_nan", value),
    "typeof": typeof,
    "as_text": to_text,
    "as_float": to_float,
    "as_integer": to_integer,
}


def hoist_casts(plan: Plan) -> Plan:
    return _transform_up(optimize_plan(_transform_up(expand_composites(plan), _add_conversions)), _inline_renaming)


def _transform_up(root: Plan, transform: Callable[[Plan], Plan]) -> Plan:
    """Apply `transform` to each node, inputs first."""

    def visit(plan: Plan, rewrite: Callable[[Plan], Plan]) -> Plan:
        if isinstance(plan, Union):
            return Union(tuple(_select_columns(rewrite(branch), get_column_names(plan)) for branch in plan.inputs))
        return transform(replace_children(plan, [*map(rewrite, get_inputs(plan))]))

    return make_plan_rewriter(visit)(root)


def _select_columns(plan: Plan, names: Collection[str]) -> Plan:
    if isinstance(plan, Project):
        return Project(plan.input, {name: plan.columns[name] for name in names})
    return Project(plan, project_identity(names))


def _add_conversions(plan: Plan) -> Plan:
    """Read the conversions that the input stores, pass them on, and define those of an aggregate's keys."""
    if not isinstance(plan, Project | Filter | Aggregate):
        return plan
    inputs = set(get_column_names(plan.input))
    converted = [name for name in inputs if f"{name}_as_text" in inputs]
    stored = {conversion: name for name, conversion in _build_conversions(converted).items() if name in inputs}
    rewrite = make_rewriter(lambda expr, _: column(stored[expr], expr.dtype) if expr in stored else None)
    if isinstance(plan, Filter):
        return replace(plan, condition=rewrite(plan.condition))
    columns = {name: rewrite(value) for name, value in plan.columns.items()}
    if isinstance(plan, Aggregate):
        outputs = project_identity(get_column_names(plan)) | _build_conversions(plan.keys)
        return Project(replace(plan, columns=columns), outputs)
    copies = {name: value.value for name, value in plan.columns.items() if value.op == "column"}
    renames = {f"{name}_{suffix}": f"{source}_{suffix}" for name, source in copies.items() for suffix in _CONVERSIONS}
    return Project(plan.input, columns | {new: column(old) for new, old in renames.items() if old in inputs})


def _build_conversions(names: Collection[str]) -> dict[str, Expr]:
    return {f"{name}_{suffix}": convert(column(name)) for name in names for suffix, convert in _CONVERSIONS.items()}


def _inline_renaming(plan: Plan) -> Plan:
    """Skip an input that only renames columns."""
    if not isinstance(plan, Project) or not isinstance(child := plan.input, Project):
        return plan
    if any(value.op != "column" for value in child.columns.values()):
        return plan
    source = {name: value.value for name, value in child.columns.items()}
    rename = make_rewriter(lambda expr, _: column(source[expr.value], expr.dtype) if expr.op == "column" else None)
    return Project(child.input, {name: rename(value) for name, value in plan.columns.items()})
