"""Where a plan evaluates each check: the cheapest position that sees all the rows of its scope."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from fourfold._ir.checks import Check, guard_value
from fourfold._ir.expr import Expr, make_rewriter
from fourfold._ir.functions import column, column_typeof, over, typeof
from fourfold._ir.relation import Relation
from fourfold._planning.query import BoundQuery


def apply_row_checks(query: BoundQuery, value: Expr, checks: Sequence[Check]) -> tuple[Expr, list[Check]]:
    """Return a row's `value` guarded by the checks of row scope, if the engine prefers that, and the other checks.

    The value must go into a column that every result reads, or the engine prunes the checks with it.
    """
    if not query.capabilities.prefers_row_checks:
        return value, list(checks)
    row_checks = place_on_rows([check for check in checks if check.scope == "row"])
    return guard_value(value, row_checks), [check for check in checks if check.scope != "row"]


def place_on_rows(checks: Iterable[Check], partition: Sequence[Expr] = ()) -> list[Check]:
    """Rewrite checks of row and table scope as conditions on each row. A table check sees the row's `partition`."""

    def get_row_value(_: Expr, value: Expr) -> Expr:
        return value

    def build_window(extremum: Expr, value: Expr) -> Expr:
        return _build_window(extremum, value, partition)

    return [
        _rewrite_extrema(check, get_row_value if check.scope == "row" else build_window, typeof) for check in checks
    ]


def place_on_groups(
    checks: Iterable[Check], table: Relation, keys: Sequence[str], cell: Sequence[str] = ()
) -> list[Check]:
    """Rewrite checks for `table.aggregate([*keys, *cell])`, where `keys` identify a group and `cell` subdivides it."""
    group = [column(key, table[key].dtype) for key in table.drop_constant_names(keys)]
    is_subdivided = bool(table.drop_constant_names(cell))

    def place_check(check: Check) -> Check:
        if check.scope == "table" and (group or is_subdivided):
            return _rewrite_extrema(check, lambda extremum, _: _build_window(extremum, extremum, ()))
        if check.scope == "group" and is_subdivided:
            # With no order, DuckDB would rewrite the window as a join, and scan the source twice.
            return _rewrite_extrema(check, lambda maximum, _: over("max", maximum, group, descending=[maximum]))
        return check

    return list(map(place_check, checks))


def _build_window(extremum: Expr, value: Expr, partition: Sequence[Expr]) -> Expr:
    return over("min" if extremum.op == "min" else "max", value, partition)


def _rewrite_extrema(
    check: Check, build: Callable[[Expr, Expr], Expr], get_type: Callable[[Expr], Expr] = column_typeof
) -> Check:
    """Replace each `min` or `max` by `build(that node, its rewritten argument)`."""

    def replace_node(expr: Expr, rewrite: Callable[[Expr], Expr]) -> Expr | None:
        if expr.op in ("min", "max"):
            return build(expr, rewrite(expr.args[0]))
        return get_type(expr.args[0]) if expr.op == "column_typeof" else None

    rewrite = make_rewriter(replace_node)
    return replace(check, condition=rewrite(check.condition), message=rewrite(check.message))
