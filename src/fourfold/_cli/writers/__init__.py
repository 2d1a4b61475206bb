"""Writes a result in one of the output formats."""

import sys
from pathlib import Path
from string.templatelib import Template

import duckdb

from fourfold._backends.sql import render_sql
from fourfold._cli.request import Request
from fourfold._cli.writers.display_table import DisplayTable
from fourfold._cli.writers.text import render_markdown, render_plain_text
from fourfold._errors import InputError

_FORMATS_BY_SUFFIX = {".csv": "csv", ".json": "json", ".md": "markdown", ".parquet": "parquet"}

# Text that a spreadsheet evaluates as a formula, unless it is a signed number.
_FORMULA_PATTERN = r"\s*[=+@\t\r-].*"
_SIGNED_NUMBER_PATTERN = r"[-+][0-9.]+"


def select_format(format_flag: str | None, output: str | None) -> str:
    output_format = format_flag or _FORMATS_BY_SUFFIX.get(Path(output or "").suffix.lower(), "table")
    if output_format == "parquet" and not output and sys.stdout.isatty():
        raise InputError("Parquet cannot be written to a terminal. Pass --output with a file name.")
    return output_format


def write_text(text: str, path: Path) -> None:
    path.write_text(f"{text}\n", encoding="utf-8")


def write_result(result: duckdb.DuckDBPyRelation, request: Request, output_format: str, path: Path) -> None:
    if output_format in ("table", "markdown"):
        render = render_plain_text if output_format == "table" else render_markdown
        write_text(render(DisplayTable.from_result(result, request)), path)
        return
    # DuckDB writes the machine-readable formats, at full precision and with no row limit.
    if encode_column := {"csv": _encode_csv_column, "json": _encode_json_column}.get(output_format):
        columns = list(map(encode_column, result.columns, (data_type.id for data_type in result.types), strict=True))
        result = result.select(render_sql(t"{columns:sql}"))
    options = f"FORMAT {output_format}" + (", ARRAY true" if output_format == "json" else "")
    result.query("exported", render_sql(t"COPY exported TO {path} ({options:sql})"))


def _encode_json_column(name: str, type_id: str) -> Template:
    """Write an infinite value as a string, because JSON has no number for it."""
    column = t"{name:identifier}"
    if type_id not in ("double", "float"):
        return column
    return t"CASE WHEN isfinite({column}) THEN to_json({column}) ELSE to_json({column}::VARCHAR) END AS {column}"


def _encode_csv_column(name: str, type_id: str) -> Template:
    """Prefix an apostrophe to text that a spreadsheet would evaluate."""
    header = f"'{name}" if name.lstrip().startswith(tuple("=+-@")) else name
    if type_id not in ("varchar", "enum"):
        return t"{name:identifier} AS {header:identifier}"
    text = t"{name:identifier}::VARCHAR"
    return t"""
        CASE WHEN regexp_full_match({text}, {_FORMULA_PATTERN}, 's')
                  AND NOT regexp_full_match({text}, {_SIGNED_NUMBER_PATTERN})
             THEN '''' || {text} ELSE {text} END AS {header:identifier}
    """
