"""Generates SQL for expressions and plans."""

from dataclasses import dataclass
from functools import lru_cache

from fourfold._backends.sql.cast_hoisting import hoist_casts
from fourfold._backends.sql.dialects import get_dialect
from fourfold._backends.sql.expressions import ExpressionGenerator
from fourfold._backends.sql.layout import restore_newlines
from fourfold._backends.sql.plans import PlanGenerator
from fourfold._backends.sql.quoting import render_sql as render_sql
from fourfold._ir.capabilities import SQL_CAPABILITIES
from fourfold._ir.expr import Expr, make_rewriter
from fourfold._ir.functions import qualified_column
from fourfold._ir.plan import Plan, Project, Source, make_plan_rewriter

CAPABILITIES = SQL_CAPABILITIES


@dataclass(frozen=True)
class SqlTable:
    """A table in a database that fourfold has no connection to. A verb returns the text of a query on it."""

    name: str
    dialect: str


def sql_table(name: str, *, dialect: str) -> SqlTable:
    """Name a table in a warehouse, such as "analytics.predictions", for a verb to write a SELECT on."""
    get_dialect(dialect).table(name)
    return SqlTable(name, dialect)


def get_schema(_: SqlTable) -> None:
    """Only the warehouse knows the columns."""


def run_plan(plan: Plan, table: SqlTable) -> str:
    return generate_query(plan, table.name, table.dialect)


@lru_cache(64)
def generate_query(plan: Plan, table: str, dialect: str) -> str:
    target = get_dialect(dialect)
    source = target.template("source").format(target.table(table))
    return restore_newlines(PlanGenerator(target, source)(_qualify_source_columns(hoist_casts(plan))))


def _qualify_source_columns(root: Plan) -> Plan:
    """If a column is missing, its bare name could resolve to a function, such as `user`, or to the whole row.

    No such name contains "${", and Spark cannot qualify a name that does.
    """

    def qualify(expr: Expr, _: object) -> Expr | None:
        is_plain = expr.op == "column" and "${" not in expr.value
        return qualified_column("t", expr.value, expr.dtype) if is_plain else None

    def qualify_scan(plan: Plan, _: object) -> Plan | None:
        if isinstance(plan, Project) and isinstance(plan.input, Source):
            return Project(plan.input, {name: make_rewriter(qualify)(value) for name, value in plan.columns.items()})
        return None

    return make_plan_rewriter(qualify_scan)(root)


def generate_expression(expr: Expr, dialect: str) -> str:
    return restore_newlines(ExpressionGenerator(get_dialect(dialect))(expr))
