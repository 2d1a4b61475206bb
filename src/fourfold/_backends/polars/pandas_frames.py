"""Converts the columns that a verb reads from pandas to Polars, and its result back."""

from collections.abc import Callable, Sequence

import pandas as pd  # type: ignore[import-untyped]
import polars as pl
import pyarrow as pa  # type: ignore[import-untyped]

from fourfold._backends.polars.arrow_tables import get_arrow_data_type
from fourfold._errors import InputError
from fourfold._ir.ops import DataType

_DATA_TYPES: dict[str, DataType] = {
    "boolean": "boolean",
    "integer": "integer",
    "floating": "float",
    "mixed-integer-float": "float",
    "decimal": "decimal",
    "string": "text",
    "date": "date",
    "datetime": "time",
    "datetime64": "time",
    "empty": "null",
}


def get_schema(frame: pd.DataFrame) -> dict[str, DataType]:
    return {str(name): _infer_data_type(values) for name, values in frame.items()}


def run_in_polars(
    frame: pd.DataFrame, names: Sequence[str], run: Callable[[pl.DataFrame], pl.DataFrame]
) -> pd.DataFrame:
    frame = frame.set_axis(map(str, frame.columns), axis="columns")
    # Polars has no intervals or periods, so those become an Enum. So do pandas categoricals, to keep their order.
    categoricals = {
        name: _to_categorical(frame[name])
        for name in names
        if _infer_data_type(frame[name]) in ("category", "other") and not _is_arrow_dictionary(frame[name].dtype)
    }
    rows = pl.DataFrame(
        [_to_enum(name, categoricals[name]) if name in categoricals else _to_polars(frame[name]) for name in names]
    )
    result = run(rows)
    restored = result.to_pandas()
    for key in (name for name, dtype in result.schema.items() if rows.schema.get(name) == dtype):
        dtype = frame[key].dtype
        if key in categoricals:
            codes = result[key].to_physical().cast(pl.Int64).fill_null(-1).to_pandas()
            restored[key] = pd.Series(pd.Categorical.from_codes(codes, categoricals[key].categories)).astype(dtype)
        elif _is_arrow_dictionary(dtype):  # Arrow casts only text to a dictionary
            encoded = result[key].to_arrow().cast(dtype.pyarrow_dtype.value_type).dictionary_encode()
            restored[key] = pd.arrays.ArrowExtensionArray(encoded.cast(dtype.pyarrow_dtype))
        elif isinstance(dtype, pd.api.extensions.ExtensionDtype):
            restored[key] = result[key].to_pandas(use_pyarrow_extension_array=True).astype(dtype)
        elif result[key].dtype.is_integer() and result[key].has_nulls():  # as floats, large keys would merge
            restored[key] = result[key].to_pandas(use_pyarrow_extension_array=True).convert_dtypes()
        elif result[key].dtype.is_temporal():
            restored[key] = pd.Series(result[key].to_list(), dtype=dtype)
    return restored


def _infer_data_type(values: pd.Series) -> DataType:
    if isinstance(values.dtype, pd.CategoricalDtype):
        dtype = _infer_data_type(values.cat.categories)
        return "category" if dtype == "text" else dtype
    if _is_arrow_dictionary(values.dtype):
        return get_arrow_data_type(values.dtype.pyarrow_dtype)
    dtype = _DATA_TYPES.get(pd.api.types.infer_dtype(values), "other")
    stored_dtype = values.dtype.subtype if isinstance(values.dtype, pd.SparseDtype) else values.dtype
    return "float32" if dtype == "float" and stored_dtype.itemsize < 8 else dtype


def _is_arrow_dictionary(dtype: object) -> bool:
    return isinstance(dtype, pd.ArrowDtype) and pa.types.is_dictionary(dtype.pyarrow_dtype)


def _to_polars(values: pd.Series) -> pl.Series:
    try:
        return pl.Series(pl.from_pandas(values.sparse.to_dense() if hasattr(values, "sparse") else values))
    except NotImplementedError, pl.exceptions.ComputeError:
        raise InputError(
            f"Column {values.name!r} has the type {values.dtype}, which Polars does not support. Convert numbers with "
            ".astype(float), or times to a named zone with .dt.tz_convert."
        ) from None


def _to_categorical(values: pd.Series) -> pd.Categorical:
    try:
        return values.astype("category").cat
    except TypeError, NotImplementedError:
        raise InputError(
            f"Column {values.name!r} contains lists or dicts, which pandas cannot group. Convert it with .astype(str)."
        ) from None


def _to_enum(name: str, values: pd.Categorical) -> pl.Series:
    names = [str(category) for category in values.categories]
    if len(set(names)) < len(names):
        raise InputError(
            f"Column {name!r} contains different values with the same text, such as 1 and '1'. "
            "Convert it with .astype(str)."
        )
    return pl.Series(name, [*names, None], pl.Enum(names)).gather(pl.Series(values.codes))  # a null's code is -1
