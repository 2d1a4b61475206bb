"""Builds the DuckDB query that scans each file format."""

from collections.abc import Sequence
from string.templatelib import Template

from fourfold._backends.sql import render_sql
from fourfold._cli.readers.delimited import build_csv_scans
from fourfold._cli.readers.files import ReadOptions, Scan, escape_paths, find_column_indices
from fourfold._errors import InputError, build_unknown_name_error


def build_scans(options: ReadOptions, names: Sequence[str]) -> list[Scan]:
    """Return the fastest scan of the columns `names`, followed by any slower, more lenient one."""
    first = options.files[0]
    for file in options.files:
        if file.format != first.format:
            raise InputError(f"{first.name} is {first.format} but {file.name} is {file.format}. Pass one format.")
    if options.table and first.format != "DuckDB":
        raise InputError(f"--table needs a DuckDB database, but {first.name} is {first.format}. Remove --table.")
    if first.format == "CSV":
        return build_csv_scans(options, names)
    builders = {"JSON": _build_json_scan, "Parquet": _build_parquet_scan, "DuckDB": _build_database_scan}
    return [builders[first.format](options, names)]


def _build_parquet_scan(options: ReadOptions, names: Sequence[str]) -> Scan:
    source = t"read_parquet({escape_paths(options.files)}, union_by_name = true, hive_types_autocast = false)"
    return Scan(_build_select(_match_columns(options, source, names), source))


def _build_json_scan(options: ReadOptions, names: Sequence[str]) -> Scan:
    paths, compression = escape_paths(options.files), options.files[0].compression
    arguments = t"{paths}, compression = {compression}, hive_partitioning = false"
    columns = _match_columns(options, t"read_json({arguments}, field_appearance_threshold = 0)", names)
    # Lists and objects keep their types, so that the verb rejects them.
    types = {name: data_type if data_type.endswith(("]", ")")) else "VARCHAR" for name, data_type in columns.items()}
    return Scan(_build_select(columns, t"read_json({arguments}, columns = {types})"), is_text=True)


def _build_database_scan(options: ReadOptions, names: Sequence[str]) -> Scan:
    file, *other_files = options.files
    if other_files:
        raise InputError(f"{file.name} and {other_files[0].name} are both databases. Pass one.")
    options.connection.execute(render_sql(t"ATTACH IF NOT EXISTS {file.path} AS input (READ_ONLY)"))
    query = "SELECT table_schema, table_name FROM information_schema.tables WHERE table_catalog = 'input' ORDER BY ALL"
    tables = {
        f"{schema}.{table}".removeprefix("main."): t"input.{schema:identifier}.{table:identifier}"
        for schema, table in options.connection.sql(query).fetchall()
    }
    if options.table is None and len(tables) != 1:
        raise InputError(f"{file.name} has {len(tables)} tables. Pass --table with one of {list(tables)}.")
    table_name = (options.table or next(iter(tables))).lower().removeprefix("main.")
    source = next((table for name, table in tables.items() if name.lower() == table_name), None)
    if source is None:
        raise build_unknown_name_error("table", options.table, tables)
    return Scan(_build_select(_match_columns(options, source, names), source))


def _match_columns(options: ReadOptions, source: Template, names: Sequence[str]) -> dict[str, str]:
    """Return the name and type of the column of `source` that each of `names` refers to."""
    relation = options.connection.sql(render_sql(t"FROM {source}"))
    indices = find_column_indices(names, relation.columns, options.files[0])
    return {relation.columns[index]: str(relation.types[index]) for index in indices}


def _build_select(columns: dict[str, str], source: Template) -> str:
    selected = [t"r.{name:identifier} AS c{index}" for index, name in enumerate(columns)]
    return render_sql(t"SELECT {selected:sql} FROM {source} r")
