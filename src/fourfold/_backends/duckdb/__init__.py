"""Runs plans on DuckDB relations."""

import re
from functools import lru_cache
from typing import cast

from duckdb import DuckDBPyRelation

from fourfold._backends.duckdb.expressions import DuckDBExpressionGenerator
from fourfold._backends.duckdb.plans import DuckDBPlanGenerator
from fourfold._backends.sql.dialects import DUCKDB
from fourfold._backends.sql.layout import restore_newlines
from fourfold._ir.capabilities import SQL_CAPABILITIES
from fourfold._ir.ops import DataType
from fourfold._ir.plan import Plan

CAPABILITIES = SQL_CAPABILITIES

_SOURCE = "fourfold_rows_5f0c"  # it would shadow a table of this name that the relation reads

_TYPE_ID_PATTERNS: dict[DataType, str] = {
    "boolean": "boolean",
    "integer": "u?(tinyint|smallint|integer|bigint|hugeint)",
    "float32": "float",
    "float": "double",
    "decimal": "decimal",
    "text": "varchar",
    "category": "enum|uuid",
    "date": "date",
    "time": "timestamp.*",
    "null": '"?null"?',
}


@lru_cache
def _get_data_type(type_id: str) -> DataType:
    return next((dtype for dtype, pattern in _TYPE_ID_PATTERNS.items() if re.fullmatch(pattern, type_id)), "other")


def get_schema(relation: DuckDBPyRelation) -> dict[str, DataType]:
    return {name: _get_data_type(dtype.id) for name, dtype in zip(relation.columns, relation.types, strict=True)}


def run_plan(plan: Plan, relation: DuckDBPyRelation) -> DuckDBPyRelation:
    """Return a lazy relation on the same connection, which scans `relation` once. No view is created."""
    return cast(DuckDBPyRelation, relation.query(_SOURCE, _generate_query(plan)))  # never None for a SELECT


@lru_cache(64)
def _generate_query(plan: Plan) -> str:
    """A relation parses a string in `query()` only when it binds it, and bare SQL five more times."""
    generate = DuckDBPlanGenerator(DUCKDB, _SOURCE, DuckDBExpressionGenerator(DUCKDB), subqueries=True)
    query = restore_newlines(generate(plan))
    return restore_newlines(f"FROM system.main.query({DUCKDB.string(query)})")
