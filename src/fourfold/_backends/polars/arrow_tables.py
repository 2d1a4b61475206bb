"""Converts the columns that a verb reads from Arrow to Polars, and its result back."""

from collections.abc import Callable, Sequence
from contextlib import suppress

import polars as pl
import pyarrow as pa  # type: ignore[import-untyped]

from fourfold._ir.ops import DataType

_ARROW_TYPE_NAMES: dict[DataType, str] = {
    "boolean": "boolean",
    "integer": "integer",
    "float32": "float16 float32",
    "float": "float64",
    "decimal": "decimal",
    "text": "string large_string string_view",
    "date": "date",
    "time": "timestamp",
    "null": "null",
    "json": "nested duration",
}


def get_schema(table: pa.Table) -> dict[str, DataType]:
    return {field.name: get_arrow_data_type(field.type) for field in table.schema}


def get_arrow_data_type(arrow_type: pa.DataType) -> DataType:
    if pa.types.is_dictionary(arrow_type):
        dtype = get_arrow_data_type(arrow_type.value_type)
        return "category" if dtype == "text" else dtype
    names = ((dtype, name) for dtype, listed in _ARROW_TYPE_NAMES.items() for name in listed.split())
    return next((dtype for dtype, name in names if getattr(pa.types, f"is_{name}")(arrow_type)), "other")


def run_in_polars(table: pa.Table, names: Sequence[str], run: Callable[[pl.DataFrame], pl.DataFrame]) -> pa.Table:
    rows = pl.DataFrame(table.select(names))
    result = run(rows)
    restored = result.to_arrow()
    for index, (name, dtype) in enumerate(result.schema.items()):
        if rows.schema.get(name) == dtype:  # a group key; Polars maps several Arrow types to one dtype
            with suppress(NotImplementedError):  # Arrow casts only text to a dictionary
                restored = restored.set_column(index, name, restored[name].cast(table[name].type))
    return restored
