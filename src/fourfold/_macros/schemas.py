"""A schema that may contain macros, and which of those fourfold installed."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from string.templatelib import Template
from typing import Any, NamedTuple

from duckdb import DuckDBPyConnection

from fourfold._backends.sql import render_sql
from fourfold._errors import InputError
from fourfold._macros.macro import FORMAT, FORMAT_PREFIX, Macro, compute_fingerprint

# Matches the entries that an installation beside a schema `ff` appends to the search path.
SEARCH_PATH_SUFFIX = r',"?system"?\.main,.*(fourfold_macros|ff\.ff).*'
OLD_STORAGE_VERSION = r"v(0|1\.[0-3])\..*"  # these cannot store typed macro parameters
STORAGE_VERSION_HINT = (
    "; stored macros need v1.4.0. Upgrade it with ATTACH '<file>' AS db (STORAGE_VERSION 'v1.4.0'); USE db; and "
    "store them in that session, or keep them in memory."
)


def fetch_column(connection: DuckDBPyConnection, query: Template) -> list[Any]:
    return [value for (value,) in connection.execute(render_sql(query)).fetchall()]


def normalize_identifier(name: str) -> str:
    """DuckDB ignores the case of ASCII letters only."""
    return name.encode().lower().decode()


class StoredMacro(NamedTuple):
    name: str
    comment: str
    is_table: bool


@dataclass(frozen=True)
class Schema:
    catalog: str
    name: str

    @property
    def sql(self) -> str:
        return render_sql(t"{self.catalog:identifier}.{self.name:sql}")

    @property
    def _in_catalog(self) -> Template:
        return t"lower(database_name) = lower({self.catalog})"

    @property
    def _in_schema(self) -> Template:
        return t"{self._in_catalog} AND lower(schema_name) = {self.name}"

    def exists(self, connection: DuckDBPyConnection) -> bool:
        return bool(fetch_column(connection, t"SELECT 1 FROM duckdb_schemas() WHERE {self._in_schema}"))

    def get_file_path(self, connection: DuckDBPyConnection) -> str | None:
        return next(
            iter(fetch_column(connection, t"SELECT path FROM duckdb_databases() WHERE {self._in_catalog}")), None
        )

    def catalog_has_other_objects(self, connection: DuckDBPyConnection) -> bool:
        """Return whether the catalog contains anything but macros."""
        queries = [
            *(
                t"SELECT 1 FROM duckdb_{objects:sql}() WHERE {self._in_catalog} AND NOT internal"
                for objects in ("schemas", "tables", "views", "types")
            ),
            t"SELECT 1 FROM duckdb_sequences() WHERE {self._in_catalog}",
        ]
        return any(fetch_column(connection, query) for query in queries)

    def read_contents(self, connection: DuckDBPyConnection) -> SchemaContents:
        query = render_sql(
            t"SELECT DISTINCT function_name, coalesce(comment, ''), function_type = 'table_macro' "
            t"FROM duckdb_functions() WHERE {self._in_schema} ORDER BY ALL"
        )
        rows = connection.execute(query).fetchall() if self.exists(connection) else []
        return SchemaContents(self, {normalize_identifier(row[0]): StoredMacro(*row) for row in rows})


@dataclass(frozen=True)
class SchemaContents:
    schema: Schema
    macros: Mapping[str, StoredMacro]  # by normalized name

    @cached_property
    def installed(self) -> dict[str, StoredMacro]:
        """The macros that fourfold installed: those with a format in their comment, and those that a manifest lists."""
        headers = [
            macro.comment.split(" ", 4) for macro in self.macros.values() if macro.comment.startswith(FORMAT_PREFIX)
        ]
        if any(int(header[2]) > FORMAT for header in headers):
            raise InputError(f"A later version of fourfold stored the macros in {self.schema.catalog!r}. Upgrade it.")
        fingerprints = {item for header in headers if int(header[2]) > 1 for item in header[3].split(",")}
        return {
            name: macro
            for name, macro in self.macros.items()
            if macro.comment.startswith(FORMAT_PREFIX) or compute_fingerprint(macro.name, macro.comment) in fingerprints
        }

    def contains(self, macros: Iterable[Macro]) -> bool:
        """Return whether `macros` are installed unchanged. They must include their manifest, which covers their SQL."""
        stored = ((self.installed.get(normalize_identifier(macro.name)), macro) for macro in macros)
        return all(existing is not None and existing.comment == macro.comment for existing, macro in stored)

    def require_replaceable(self, macros: Sequence[Macro]) -> None:
        names = {normalize_identifier(macro.name) for macro in macros}
        if conflicts := names & self.macros.keys() - self.installed.keys():
            catalog = self.schema.catalog
            raise InputError(f"You have a macro ff.{min(conflicts)} of your own in {catalog!r}. Rename or drop it.")
