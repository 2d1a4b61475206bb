"""A metric as one `pl.Expr`, which is built once Polars knows the dtypes of its arguments."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache

import polars as pl

from fourfold._backends.polars.columns import col, get_data_type, get_element_field, implode_group, struct
from fourfold._backends.polars.expressions import Lower, make_lowerer
from fourfold._backends.polars.formulas import lower_formulas
from fourfold._backends.polars.per_class import lower_per_class
from fourfold._backends.polars.per_score import lower_per_score
from fourfold._backends.polars.unstable import dispatch_on_dtypes, is_deterministic
from fourfold._errors import InputError
from fourfold._ir.expr import Expr, walk
from fourfold._ir.functions import column
from fourfold._ir.ops import AGGREGATES, DataType

# Maps each parameter's column, and its name in messages, to one expression or to the fields of a struct.
type Build = Callable[[Mapping[str, tuple[Expr, str]]], Mapping[str, Expr] | Expr]


@dataclass(frozen=True)
class _Argument:
    parameter: str
    dtype: DataType
    display_name: str
    cache_key: object  # None for a plain column, which its name identifies
    expr: pl.Expr = field(compare=False)


def build_expression(columns: Mapping[str, str | pl.Expr], build: Build, name: str) -> pl.Expr:
    """Lower the result of `build` on `columns`, which maps parameter names to the user's columns."""

    def lower_typed(*pairs: tuple[pl.Expr, pl.DataType]) -> pl.Expr:
        arguments = (
            _Argument(parameter, get_data_type(dtype), expr.meta.output_name(), None, expr)
            if expr.meta.is_column()  # the cast gives a literal its dtype
            else _Argument(parameter, get_data_type(dtype), expr.meta.output_name(), object(), expr.cast(dtype))
            for parameter, (expr, dtype) in zip(columns, pairs, strict=True)
        )
        return _lower_metric(build, tuple(arguments))

    return dispatch_on_dtypes([_parse_column(*entry) for entry in columns.items()], lower_typed).alias(name)


def _parse_column(parameter: str, value: object) -> pl.Expr:
    if isinstance(value, str):
        return col(value)
    if not isinstance(value, pl.Expr):
        raise InputError(f"{parameter} cannot be a {type(value).__name__}. Pass a column name or a Polars expression.")
    return value


@lru_cache(maxsize=256)
def _lower_metric(build: Build, arguments: tuple[_Argument, ...]) -> pl.Expr:
    built = build({each.parameter: (column(each.parameter, each.dtype), each.display_name) for each in arguments})
    formulas = {"value": built} if isinstance(built, Expr) else built
    exprs = {each.parameter: each.expr for each in arguments}

    def lower_with(lower: Lower) -> pl.Expr:
        fields = lower_formulas(formulas, lambda term: _lower_term(term, lower))
        return fields.struct.field("value") if isinstance(built, Expr) else fields

    # Polars evaluates an argument at each reference. A formula with no aggregate references it once.
    is_aggregate = any(part.op in AGGREGATES for part in walk(*formulas.values()))
    if not is_aggregate or all(each.cache_key is None or is_deterministic(each.expr) for each in arguments):
        return lower_with(make_lowerer(exprs.__getitem__, any_context=True))
    over_elements = make_lowerer(get_element_field, pl.element().len, any_context=True)
    return implode_group(struct(exprs)).list.agg(lower_with(over_elements))


def _lower_term(term: Expr, lower: Lower) -> pl.Expr:
    if term.op == "per_score":
        score, is_positive, weight, is_included, body = term.args
        return lower_per_score(score, is_positive, weight, is_included, {"value": body}, lower).struct.field("value")
    return lower_per_class(term, lower) if term.op == "per_class" else lower(term)
