"""Runs a plan on a Polars, pandas or Arrow table, and returns the same type of table."""

from collections import Counter
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any

import polars as pl

from fourfold._backends.polars.columns import get_data_type
from fourfold._backends.polars.plans import lower_plan
from fourfold._errors import InputError, extract_message
from fourfold._ir.expr import find_columns
from fourfold._ir.ops import DataType
from fourfold._ir.plan import Plan, Project, Source, list_nodes


def get_schema(frame: Any) -> dict[str, DataType]:
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return {name: get_data_type(dtype) for name, dtype in frame.collect_schema().items()}
    return dict(_import_converter(frame).get_schema(frame))


def run_plan(plan: Plan, frame: Any) -> Any:
    if isinstance(frame, pl.LazyFrame):
        return lower_plan(plan, frame)
    if isinstance(frame, pl.DataFrame):
        return _collect(plan, frame)
    names = _list_source_columns(plan)
    name_counts = Counter(map(str, frame.columns if _is_pandas(frame) else frame.column_names))
    for name in names:
        if name_counts[name] > 1:
            raise InputError(f"data has {name_counts[name]} columns named {name!r}. Rename all but one.")
    return _import_converter(frame).run_in_polars(frame, names, partial(_collect, plan))


def _import_converter(frame: Any) -> ModuleType:
    return import_module(f"{__package__}.{'pandas_frames' if _is_pandas(frame) else 'arrow_tables'}")


def _collect(plan: Plan, frame: pl.DataFrame) -> pl.DataFrame:
    try:
        return lower_plan(plan, frame.lazy()).collect()
    except pl.exceptions.InvalidOperationError as error:
        if message := extract_message(error):
            raise InputError(message) from None
        raise


def _list_source_columns(plan: Plan) -> list[str]:
    scans = [node for node in list_nodes(plan) if isinstance(node, Project) and isinstance(node.input, Source)]
    return sorted(find_columns(expr for scan in scans for expr in scan.columns.values()))


def _is_pandas(frame: Any) -> bool:
    return hasattr(frame, "iloc")
