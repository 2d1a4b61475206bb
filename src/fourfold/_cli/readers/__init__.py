"""Reads the input files as one typed DuckDB relation.

The types of text columns are inferred from a sample, and the verb's query validates every cell against them.
So a file is scanned once, unless a cell does not match: then its column is inferred from all rows and the
query is retried.
"""

from collections.abc import Callable, Mapping

import duckdb

from fourfold._backends.sql import render_sql
from fourfold._cli.readers import labels, type_inference
from fourfold._cli.readers.files import ReadOptions, Scan
from fourfold._cli.readers.scans import build_scans
from fourfold._cli.readers.type_inference import SAMPLE_ROW_COUNT, SAMPLE_TABLE, Role, SourceColumn

__all__ = ["ReadOptions", "Role", "read_columns"]


def read_columns[T](
    options: ReadOptions, roles: Mapping[str, Role], consume: Callable[[duckdb.DuckDBPyRelation], T]
) -> T:
    """Call `consume` on the columns in `roles`. It must execute its queries before it returns, and may be retried."""
    scan, *fallback_scans = build_scans(options, list(roles))
    unsampled_indices: set[int] = set()
    while True:
        try:
            return consume(_build_relation(options, scan, roles, unsampled_indices))
        except duckdb.Error as error:
            if mismatched_indices := type_inference.get_mismatched_indices(error) - unsampled_indices:
                unsampled_indices |= mismatched_indices
            elif fallback_scans and scan.needs_fallback(error):
                scan = fallback_scans.pop()
            else:
                raise


def _build_relation(
    options: ReadOptions, scan: Scan, roles: Mapping[str, Role], unsampled_indices: set[int]
) -> duckdb.DuckDBPyRelation:
    connection = options.connection
    columns = [
        SourceColumn(options, scan, index, name, role, is_sampled=scan.is_text and index not in unsampled_indices)
        for index, (name, role) in enumerate(roles.items())
    ]
    types = connection.sql(scan.sql).types
    text_columns = [
        column for column in columns if types[column.index].id in ("varchar", "enum") and column.role is not Role.RAW
    ]
    if scan.is_text and text_columns:
        connection.execute(f"CREATE OR REPLACE TEMP TABLE {SAMPLE_TABLE} AS FROM ({scan.sql}) LIMIT {SAMPLE_ROW_COUNT}")
    label_columns = [column for column in text_columns if column.role in (Role.ACTUAL, Role.PREDICTED)]
    expressions = (labels.infer_labels if scan.is_text else labels.merge_typed_labels)(options, label_columns)
    expressions |= {
        column.name: type_inference.infer_column(column)
        for column in text_columns
        if column.role is Role.TIME or (scan.is_text and column not in label_columns)
    }
    selected = [t"{expressions.get(column.name, column.cell):sql} AS {column.name:identifier}" for column in columns]
    return connection.sql(render_sql(t"SELECT {selected:sql} FROM ({scan.sql:sql})"))
