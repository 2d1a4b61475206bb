"""Installs the macros where `ff.f1` resolves to them, without changing any object of the user's.

DuckDB resolves `ff` as a catalog or as a schema, and raises an error if both exist.
"""

import re
import threading
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import closing
from functools import cache
from itertools import chain

from duckdb import DuckDBPyConnection

from fourfold._backends.sql import render_sql
from fourfold._errors import InputError
from fourfold._macros.macro import Macro, qualify_name, read_macros
from fourfold._macros.metadata import USER_METRICS, define_user_metric_list
from fourfold._macros.schemas import (
    OLD_STORAGE_VERSION,
    SEARCH_PATH_SUFFIX,
    STORAGE_VERSION_HINT,
    Schema,
    SchemaContents,
    fetch_column,
    normalize_identifier,
)
from fourfold._macros.user_metrics import define_user_macros, recover_user_metrics
from fourfold._metrics.base import Metric
from fourfold._metrics.catalog import METRICS_BY_NAME, resolve_metric

# The built-in macros, or those of one user's metric. The last one is the manifest.
type MacroGroup = Sequence[Macro]

_CATALOG = Schema("ff", "main")
# Beside a schema `ff`, the macros that it lacks go into this one, which is in memory and on the search path.
_OVERLAY = Schema("fourfold_macros", "ff")
# CREATE TABLE ff.x writes to the first schema `ff` on the search path, which must never be the overlay. If the overlay
# has to precede the stored schema, this one precedes both and is then dropped, so such a statement fails.
_WRITE_GUARD = Schema("fourfold_write_guard", "ff")

_LOCK = threading.Lock()  # concurrent transactions that create the same macro conflict


def install(con: DuckDBPyConnection, *, persist: bool = False, metrics: Metric | Iterable[Metric] = ()) -> None:
    """Make `ff.f1(actual, predicted)` and the other macros work on a DuckDB connection. It is safe to repeat.

    Args:
        persist: Store the macros in the current database, for views and other clients. By default they stay in
            memory, so nothing is written and the database may be read-only.
        metrics: Metrics of your own to add. Those of an earlier call stay.
    """
    if not isinstance(con, DuckDBPyConnection):
        raise InputError(f"con cannot be a {type(con).__name__}. Pass a connection from duckdb.connect().")
    listed = metrics if isinstance(metrics, Iterable) and not isinstance(metrics, str) else [metrics]
    resolved = dict.fromkeys(map(resolve_metric, listed))
    user_groups = [define_user_macros(metric) for metric in resolved if METRICS_BY_NAME.get(metric.name) is not metric]
    with _LOCK:
        builtin = _read_builtin_macros()
        if _CATALOG.get_file_path(con):  # in a file named ff, a macro needs no prefix and would hide DuckDB's function
            builtin = [macro for macro in builtin if macro.name != "jaccard"]
        (_install_persistently if persist else _install_in_memory)(con, [builtin, *user_groups])


@cache
def _read_builtin_macros() -> list[Macro]:
    return read_macros("builtin.sql")


def _install_in_memory(connection: DuckDBPyConnection, groups: list[MacroGroup]) -> None:
    has_schema = fetch_column(connection, t"SELECT 1 FROM duckdb_schemas() WHERE lower(schema_name) = 'ff'")
    if has_schema and not _CATALOG.exists(connection):
        _install_overlay(connection, groups)
        return
    contents = _CATALOG.read_contents(connection)
    if statements := _generate_update(contents, _add_user_metrics(groups, contents)):
        if path := _CATALOG.get_file_path(connection):
            raise InputError(
                f"The file {path} is open under the name ff, which the macros need. Rename the file, ATTACH it "
                "under another name, or pass persist=True to store them in it."
            )
        _execute_atomically(connection, f"{_generate_attach(_CATALOG)} USE {_CATALOG.sql};", statements)


def _install_overlay(connection: DuckDBPyConnection, groups: list[MacroGroup]) -> None:
    stored, overlay = (schema.read_contents(connection) for schema in (_get_stored_schema(connection), _OVERLAY))
    groups = [group for group in _add_user_metrics(groups, overlay, stored) if not stored.contains(group)]
    macros = [*chain(*groups)]
    stored.require_replaceable(macros)
    if not groups and not overlay.macros:
        return
    schemas = [stored.schema, _OVERLAY] if stored.schema.exists(connection) else [_OVERLAY]
    if is_shadowing := any(normalize_identifier(macro.name) in stored.macros for macro in macros):
        schemas = [_WRITE_GUARD, _OVERLAY, stored.schema]
    user_path = _get_user_search_path(connection) or Schema(stored.schema.catalog, "main").sql
    # DuckDB's own functions come first, or ff.jaccard would hide its jaccard.
    search_path = ",".join([user_path, "system.main", *(schema.sql for schema in schemas)])
    set_path = render_sql(t"SET search_path = {search_path};")
    setup = _generate_attach(_OVERLAY) + _generate_attach(_WRITE_GUARD) * is_shadowing + set_path
    _execute_atomically(connection, setup, _generate_update(overlay, groups))
    connection.execute(set_path)
    if is_shadowing:
        _execute_atomically(connection, "", f"DROP SCHEMA {_WRITE_GUARD.sql};")


def _install_persistently(connection: DuckDBPyConnection, groups: list[MacroGroup]) -> None:
    schema = _get_stored_schema(connection)
    _require_writable(connection, schema.catalog)
    schema = _CATALOG if normalize_identifier(schema.catalog) == "ff" else schema
    must_detach = schema != _CATALOG and _CATALOG.exists(connection)
    stored, in_memory = (each.read_contents(connection) for each in (schema, _CATALOG if must_detach else _OVERLAY))
    if must_detach and (
        _CATALOG.get_file_path(connection)
        or in_memory.installed != in_memory.macros
        or _CATALOG.catalog_has_other_objects(connection)
    ):
        raise InputError("A database of yours is attached as ff, and would hide the macros. DETACH it first.")
    statements = _generate_update(stored, _add_user_metrics(groups, in_memory, stored))
    statements = f"CREATE SCHEMA IF NOT EXISTS {schema.sql}; {statements}"
    connection.execute(render_sql(t"SET search_path = {_get_user_search_path(connection)}"))
    if must_detach:
        connection.execute("DETACH ff")
    if _is_in_transaction(connection):
        connection.execute(statements)
    else:
        _execute_atomically(connection, render_sql(t"USE {schema.catalog:identifier};"), statements)


def _require_writable(connection: DuckDBPyConnection, database: str) -> None:
    query = "SELECT readonly, tags['storage_version'] FROM duckdb_databases() WHERE database_name = current_database()"
    [(is_read_only, version)] = connection.execute(query).fetchall()
    if is_read_only:
        raise InputError(f"The database {database!r} is read-only. Open it for writing, or omit persist.")
    if re.match(OLD_STORAGE_VERSION, version or ""):
        raise InputError(f"The database has storage version {version}{STORAGE_VERSION_HINT}")


def _add_user_metrics(groups: list[MacroGroup], *sources: SchemaContents) -> list[MacroGroup]:
    """Add the user's metrics that `sources` contain. The first definition of a name takes precedence."""
    groups = list(groups)
    for source in sources:
        names = {normalize_identifier(group[-1].name) for group in groups}
        recovered = recover_user_metrics({macro.name: macro.comment for macro in source.installed.values()})
        groups += [group for group in recovered if normalize_identifier(group[-1].name) not in names]
    name_counts = Counter(normalize_identifier(macro.name) for macro in chain(*groups))
    if duplicates := [name for name, count in name_counts.items() if count > 1]:
        raise InputError(f"Two macros would be named {min(duplicates, key=len)!r}. Give the metric another name.")
    return groups


def _generate_update(contents: SchemaContents, groups: Sequence[MacroGroup]) -> str:
    """Return the statements after which the macros that fourfold installed in the schema are exactly `groups`."""
    macros, schema = [*chain(*groups)], contents.schema.sql
    contents.require_replaceable(macros)
    names = {normalize_identifier(macro.name) for macro in macros}
    drops = [
        f"DROP MACRO {'TABLE ' * macro.is_table}{qualify_name(macro.name, schema)};"
        for name, macro in contents.installed.items()
        if name not in names
    ]
    changed = [macro for group in groups if not contents.contains(group) for macro in group]
    if changed and USER_METRICS in names:
        changed.append(define_user_metric_list(names))
    return "\n".join([*drops, *(macro.generate_statements(schema) for macro in changed)])


def _generate_attach(schema: Schema) -> str:
    attach = render_sql(t"ATTACH IF NOT EXISTS ':memory:' AS {schema.catalog:identifier} (READ_WRITE);")
    return f"{attach} CREATE SCHEMA IF NOT EXISTS {schema.sql};"


def _execute_atomically(connection: DuckDBPyConnection, setup: str, statements: str) -> None:
    """Use a separate connection, since a transaction of the user's may write to only one database."""
    with closing(connection.cursor()) as cursor:
        cursor.execute(f"{setup} BEGIN; {statements} COMMIT;")


def _get_stored_schema(connection: DuckDBPyConnection) -> Schema:
    return Schema(fetch_column(connection, t"SELECT current_database()")[0], "ff")


def _get_user_search_path(connection: DuckDBPyConnection) -> str:
    return re.sub(SEARCH_PATH_SUFFIX, "", fetch_column(connection, t"SELECT current_setting('search_path')")[0])


def _is_in_transaction(connection: DuckDBPyConnection) -> bool:
    return fetch_column(connection, t"SELECT txid_current()") == fetch_column(connection, t"SELECT txid_current()")
