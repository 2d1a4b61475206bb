"""Polars dtypes, columns and structs."""

from collections.abc import Mapping
from functools import reduce

import polars as pl

from fourfold._ir.ops import DataType

_DATA_TYPES: dict[type[pl.DataType], DataType] = {
    pl.Boolean: "boolean",
    pl.Float16: "float32",
    pl.Float32: "float32",
    pl.Float64: "float",
    pl.Decimal: "decimal",
    pl.String: "text",
    pl.Categorical: "category",
    pl.Enum: "category",
    pl.Date: "date",
    pl.Datetime: "time",
    pl.Null: "null",
    **dict.fromkeys((pl.List, pl.Array, pl.Struct, pl.Duration), "json"),
}
POLARS_DTYPES: dict[DataType | None, type[pl.DataType]] = {
    "boolean": pl.Boolean,
    "integer": pl.Int64,
    "float": pl.Float64,
    "text": pl.String,
}


def get_data_type(dtype: pl.DataType) -> DataType:
    return "integer" if dtype.is_integer() else _DATA_TYPES.get(type(dtype), "other")


def col(name: str) -> pl.Expr:
    """Return the column of exactly this name; `pl.col` parses `*` and `^a.*$` as patterns."""
    return pl.selectors.by_name(name).as_expr() if name.startswith(("*", "^")) else pl.col(name)


def struct(fields: Mapping[str, pl.Expr]) -> pl.Expr:
    return pl.struct(value.alias(name) for name, value in fields.items())


def implode_group(values: pl.Expr, *, ordered: bool = True) -> pl.Expr:
    """Without the `when`, Polars would combine the list with other aggregates one group at a time."""
    return pl.when(pl.len() >= 0).then(values.implode(maintain_order=ordered))


def get_element_field(name: str) -> pl.Expr:
    """Return a field of the struct that `let` binds, or of each struct in a list."""
    return pl.element().struct.field(name)


def let(value: pl.Expr, *bodies: pl.Expr) -> pl.Expr:
    """Evaluate each body in turn, with `pl.element()` bound to the previous result, starting from `value`.

    An eager frame shares no subexpression, but this evaluates each once. Binding through a list of one element keeps
    a lazy `group_by` on the streaming engine.
    """
    return reduce(lambda row, body: row.list.eval(body), bodies, pl.list(value)).list.first()
