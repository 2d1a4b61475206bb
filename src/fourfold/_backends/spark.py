"""Runs a plan on a PySpark frame, as SQL."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import lru_cache
from typing import TYPE_CHECKING

from fourfold._backends.sql.dialects import SPARK
from fourfold._backends.sql.layout import restore_newlines
from fourfold._backends.sql.plans import PlanGenerator
from fourfold._ir.capabilities import SQL_CAPABILITIES
from fourfold._ir.ops import DataType
from fourfold._ir.plan import Plan, expand_composites, get_children, list_nodes

CAPABILITIES = SQL_CAPABILITIES

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

# The analyzer needs up to two iterations for each level of a plan, and by default fails after 100.
_ITERATION_LIMIT, _SAFE_DEPTH = "spark.sql.analyzer.maxIterations", 50

_DATA_TYPES: dict[str, DataType] = {
    "boolean": "boolean",
    **dict.fromkeys(("byte", "short", "integer", "long"), "integer"),
    "float": "float32",
    "double": "float",
    "decimal": "decimal",
    **dict.fromkeys(("string", "varchar", "char"), "text"),
    "date": "date",
    **dict.fromkeys(("timestamp", "timestamp_ntz"), "time"),
    "void": "null",
}


def get_schema(frame: DataFrame) -> dict[str, DataType]:
    return {field.name: _DATA_TYPES.get(field.dataType.typeName(), "other") for field in frame.schema}


def run_plan(plan: Plan, frame: DataFrame) -> DataFrame:
    """PySpark formats the query with a temporary view of the frame, which it drops immediately."""
    with _raise_iteration_limit(frame.sparkSession) if _measure_depth(plan) > _SAFE_DEPTH else nullcontext():
        # Dropping a view uncaches the frame behind it, so that must not be the user's own.
        return frame.sparkSession.sql(_generate_format_string(plan), source=frame.where("TRUE"))


@contextmanager
def _raise_iteration_limit(session: SparkSession) -> Iterator[None]:
    limit = session.conf.get(_ITERATION_LIMIT) or 100
    session.conf.set(_ITERATION_LIMIT, max(int(limit), 500))
    try:
        yield
    finally:
        session.conf.set(_ITERATION_LIMIT, limit)


def _measure_depth(root: Plan) -> int:
    depths: dict[Plan, int] = {}
    for plan in list_nodes(root):
        depths[plan] = 1 + max((depths[child] for child in get_children(plan)), default=0)
    return depths[root]


@lru_cache(64)
def _generate_format_string(plan: Plan) -> str:
    generate = PlanGenerator(SPARK, "${source}", subqueries=True)  # in names and labels, "${" is escaped
    text = restore_newlines(generate(expand_composites(plan)))
    return text.replace("{", "{{").replace("}", "}}").replace("${{source}}", "{source}")
