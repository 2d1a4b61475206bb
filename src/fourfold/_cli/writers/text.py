"""Renders tables as plain text or Markdown."""

import re
import shutil
import sys
from collections import defaultdict
from collections.abc import Sequence

import duckdb

from fourfold._cli.messages import escape_control_characters
from fourfold._cli.writers.display_table import DisplayColumn, DisplayTable, format_value

MAX_GRID_CLASSES = 20

_MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]<>|~&$]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")


def render_plain_text(table: DisplayTable) -> str:
    is_matrix = table.request.verb == "confusion_matrix"
    blocks = (is_matrix and _render_grids(table)) or _wrap_columns(table.format_columns(), len(table.keys))
    return "\n\n".join(filter(None, [*blocks, "\n".join(table.build_notes())]))


def render_markdown(table: DisplayTable) -> str:
    columns = [
        DisplayColumn(_escape_markdown(column.header), list(map(_escape_markdown, column.cells)), column.is_numeric)
        for column in map(table.format_column, table.values)
    ]
    return "\n\n".join([_render_columns(columns, "pipe"), *map(_escape_markdown, table.build_notes())])


def render_catalog(metrics: duckdb.DuckDBPyRelation) -> str:
    summary = metrics.select("""
        concat_ws(', ', name, nullif(array_to_string(aliases, ', '), '')) AS metric,
        format('{:g} to {:g}', coalesce(low, '-inf'), coalesce(high, 'inf')) AS range,
        CASE higher_is_better WHEN true THEN 'higher' WHEN false THEN 'lower' ELSE '' END AS better,
        formula
    """)
    columns = zip(summary.columns, *summary.fetchall(), strict=True)
    return _render_columns([DisplayColumn(header, cells) for header, *cells in columns])


def _escape_markdown(text: str) -> str:
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", escape_control_characters(text))


def _render_grids(table: DisplayTable) -> list[str]:
    """Render a confusion matrix as one grid per group. Return none if it is truncated or has too many classes."""
    *group_keys, _, _ = table.keys
    values, options = table.values, table.request.options
    classes = sorted({*values["actual"], *values["predicted"]}, key=lambda label: (label is None, label))
    if len(classes) > MAX_GRID_CLASSES or table.total_row_count > len(values["count"]):
        return []
    cells = table.format_column("weight_sum" if "weight" in options else "count").cells
    if "normalize" in options:
        cells = [f"{share} ({cell})" for share, cell in zip(table.format_column("share").cells, cells, strict=True)]
    grids: dict[str, dict[object, str]] = defaultdict(dict)
    for index, cell in enumerate(cells):
        heading = "".join(
            f"{escape_control_characters(key)} = {format_value(values[key][index])}\n" for key in group_keys
        )
        grids[heading][values["actual"][index], values["predicted"][index]] = cell
    blocks = []
    for heading, grid in grids.items():
        columns = [DisplayColumn("actual \\ predicted", list(map(format_value, classes)))]
        for predicted in classes:
            cells = [grid.get((actual, predicted), "0") for actual in classes]
            columns.append(DisplayColumn(format_value(predicted), cells, is_numeric=True))
        blocks += [heading + block for block in _wrap_columns(columns, key_count=1)]
    return blocks


def _wrap_columns(columns: list[DisplayColumn], key_count: int) -> list[str]:
    """Split a table that is wider than the terminal into blocks, each with the key columns."""
    if not sys.stdout.isatty():
        return [_render_columns(columns)]
    terminal_width = shutil.get_terminal_size().columns
    widths = [len(_render_columns([column]).split("\n")[1]) + 2 for column in columns]  # the rule and the separator
    blocks: list[list[DisplayColumn]] = []
    block_width = sys.maxsize
    for column, width in zip(columns[key_count:], widths[key_count:], strict=True):
        if block_width + width > terminal_width + 2:
            blocks.append(columns[:key_count])
            block_width = sum(widths[:key_count])
        blocks[-1].append(column)
        block_width += width
    return list(map(_render_columns, blocks))


def _render_columns(columns: Sequence[DisplayColumn], table_format: str = "simple") -> str:
    import tabulate  # slow to import, and unused by the machine-readable formats

    tabulate.MIN_PADDING = 0
    return tabulate.tabulate(
        zip(*(column.cells for column in columns), strict=True),
        [column.header for column in columns],
        table_format,
        colalign=["right" if column.is_numeric else "left" for column in columns],
        disable_numparse=True,
        preserve_whitespace=True,
    )
