"""The only way from metrics and verbs to a back end. Each is imported on first use, and so is its engine."""

from importlib import import_module
from typing import TYPE_CHECKING, Any, Protocol, cast

from fourfold._errors import InputError
from fourfold._ir.capabilities import Capabilities
from fourfold._ir.ops import DataType
from fourfold._ir.plan import Plan

if TYPE_CHECKING:
    from fourfold._backends.polars import build_expression as build_expression
    from fourfold._backends.sql import SqlTable as SqlTable
    from fourfold._backends.sql import generate_expression as generate_expression
    from fourfold._backends.sql.parse import parse_formula as parse_formula
else:
    _MODULES = {"build_expression": "polars", "generate_expression": "sql", "parse_formula": "sql.parse"}

    def __getattr__(name):
        if name not in _MODULES:
            raise AttributeError(name)
        return getattr(import_module(f"{__package__}.{_MODULES[name]}"), name)


class Backend(Protocol):
    """A module that runs plans on one family of table types."""

    CAPABILITIES: Capabilities

    def get_schema(self, data: Any) -> dict[str, DataType] | None:
        """Return the type of each column, or None if only the engine knows the columns."""

    def run_plan(self, plan: Plan, data: Any) -> Any:
        """Return the result of `plan` on `data`, as the same type of table."""


# Keyed by the package and name of a class, so that no engine is imported to recognize the table of another.
_BACKENDS = {
    ("polars", "DataFrame"): "polars",
    ("polars", "LazyFrame"): "polars",
    ("pandas", "DataFrame"): "polars",
    ("pyarrow", "Table"): "polars",
    ("duckdb", "DuckDBPyRelation"): "duckdb",
    ("pyspark", "DataFrame"): "spark",
    ("fourfold", "SqlTable"): "sql",
}


def select_backend(data: object) -> Backend:
    for base in type(data).__mro__:
        if name := _BACKENDS.get((base.__module__.partition(".")[0], base.__name__)):
            return cast(Backend, import_module(f"{__package__}.{name}"))
    raise InputError(
        f"data cannot be a {type(data).__name__}. Pass a Polars, pandas or PySpark frame, an Arrow table, "
        "a DuckDB relation or ff.sql_table(name, dialect=...)."
    )
