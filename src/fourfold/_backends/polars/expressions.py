"""Lowers the expression tree to `pl.Expr`."""

import operator
from collections.abc import Callable
from functools import cache

import polars as pl

from fourfold._backends.polars.columns import POLARS_DTYPES, col, get_element_field, let, struct
from fourfold._backends.polars.periods import truncate_to_period
from fourfold._backends.polars.unstable import count_edges_reached
from fourfold._errors import ERROR_PREFIX
from fourfold._ir.expr import TRUE, Expr, flatten_operands, walk, when
from fourfold._ir.functions import any_of, get_near_match_operands, is_outside_unit_interval
from fourfold._ir.ops import Op

type Lower = Callable[[Expr], pl.Expr]


def _divide(dividend: pl.Expr, divisor: pl.Expr) -> pl.Expr:
    # Polars multiplies by the reciprocal of a scalar column, so that 49 / 49 < 1. Adding zeros materializes the column.
    return pl.when(divisor != 0).then(dividend / (divisor + dividend.is_null()))


def _chain_cases(*args: pl.Expr) -> pl.Expr:
    result = args[-1]
    for condition, value in zip(args[-3::-2], args[-2::-2], strict=True):
        result = pl.when(condition).then(value).otherwise(result)
    return result


_FUNCTIONS: dict[Op, Callable[..., pl.Expr]] = {
    "pow": pl.Expr.pow,
    "sqrt": pl.Expr.sqrt,
    "ln": pl.Expr.log,
    "exp": pl.Expr.exp,
    "abs": pl.Expr.abs,
    "floor": pl.Expr.floor,
    "max_horizontal": pl.max_horizontal,
    "lt": operator.lt,
    "le": operator.le,
    "and": operator.and_,
    "or": operator.or_,
    "not": operator.invert,
    "is_null": pl.Expr.is_null,
    "is_nan": lambda value: value.is_nan().fill_null(False),
    "case": _chain_cases,
    "coalesce": pl.coalesce,
    "concat": pl.concat_str,
    "fold_text": lambda text: text.str.replace_all(" ", "", literal=True).str.to_lowercase(),
    "to_float32": lambda value: value.cast(pl.Float32).cast(pl.Float64),
    "min": pl.Expr.min,
    "max": pl.Expr.max,
    "cumulative_sum": pl.Expr.cum_sum,
}
_ARITHMETIC: dict[Op, Callable[..., pl.Expr]] = {"add": operator.add, "sub": operator.sub, "mul": operator.mul}
_NON_NUMERIC_TYPES = ("text", "category", "json", "other")


def make_lowerer(
    read: Callable[[str], pl.Expr] = col, count_rows: Callable[[], pl.Expr] = pl.len, *, any_context: bool = False
) -> Lower:
    """Return a function that lowers expressions, each shared node once.

    `read` returns the column or variable of a name. `any_context` is for an expression that the user receives, and
    may evaluate on an eager frame or a sliding window.
    """

    @cache
    def lower(expr: Expr) -> pl.Expr:
        if expr.op in ("column", "variable"):
            return read(expr.value)
        return _lower_operation(expr, lower, count_rows, any_context=any_context)

    return lower


def _lower_operation(expr: Expr, lower: Lower, count_rows: Callable[[], pl.Expr], *, any_context: bool) -> pl.Expr:
    def widen(number: Expr) -> pl.Expr:
        dtype = pl.Int64 if number.dtype in ("integer", "boolean") else pl.Float64
        is_wide = number.dtype == "float" or number.op in ("literal", *_ARITHMETIC)
        return lower(number) if is_wide else lower(number).cast(dtype)

    match expr.op, expr.args:
        case "or", [Expr(args=[Expr(dtype="integer") as value, _]), _] if expr is is_outside_unit_interval(value):
            return lower(value).reinterpret(signed=False) > 1  # one comparison instead of two
        case "max", _ if (pair := get_near_match_operands(expr)) and pair[1].op == "literal":
            return _find_near_match(pair[0], pair[1].value, lower)
        case op, args if op in _FUNCTIONS:
            return _FUNCTIONS[op](*map(lower, args))
        case op, args if op in _ARITHMETIC:
            return _ARITHMETIC[op](*map(widen, args))
        case "literal", _ if expr.dtype == "integer" and abs(expr.value or 0) >= 2**63:
            return pl.lit(expr.value, pl.Int128)
        case "literal", _:
            return pl.lit(expr.value, POLARS_DTYPES.get(expr.dtype))
        case "assert_true", [message]:
            return _lower_assertion(message, lower)
        case "div", [dividend, divisor] if expr.depth > 8:  # otherwise nested quotients would double at each level
            operands = pl.struct(dividend=lower(dividend), divisor=lower(divisor))
            return let(operands, _divide(get_element_field("dividend"), get_element_field("divisor")))
        case "div", [dividend, divisor]:
            return _divide(lower(dividend), lower(divisor))
        case "eq", [Expr(op="to_text", args=[Expr(dtype="category") as labels]), Expr(op="literal", value=name)]:
            return lower(labels) == str(name)  # compares codes, not text
        case "eq", [left, right]:
            return lower(left) == lower(right)
        case "to_text", [value] if value.dtype == "time":
            return lower(value).dt.to_string("%F %T%.f")
        case "to_text", [value] if value.dtype == "json":
            return pl.struct(value=lower(value)).struct.json_encode().str.json_path_match("$.value")
        case "to_text", [value]:
            return lower(value).cast(pl.String)
        case "to_float" | "cast_to_float" | "to_integer", [value] if value.dtype in _NON_NUMERIC_TYPES:
            return pl.lit(None, POLARS_DTYPES[expr.dtype])
        case "to_float" | "cast_to_float" | "to_integer", [value]:
            return lower(value).cast(POLARS_DTYPES[expr.dtype], strict=False)
        case "bucket", [value]:
            return count_edges_reached(widen(value), expr.value)
        case "truncate" | "shift", [time, *offset]:
            return truncate_to_period(lower(time), expr.value, *map(lower, offset))
        case "count", [where] if where is TRUE:
            return count_rows().cast(pl.Int64)
        case "count", [where]:
            # An eager frame widens booleans to sum them, which takes five times as long as counting non-nulls.
            true_count = pl.when(lower(where)).then(True).count() if any_context else lower(where).sum()
            # Past Polars' row limit a sum of booleans would wrap, but the row count raises an error.
            return pl.min_horizontal(true_count, count_rows()).cast(pl.Int64)
        case "sum", [value, where] if where is not TRUE:
            # Polars updates a plain sum from one window to the next, so that an empty cell keeps a rounding error.
            terms = pl.when(lower(where)).then(widen(value))
            return (terms.drop_nulls() if any_context else terms).sum()
        case "sum", [value, _]:
            return widen(value) * count_rows() if value.op == "literal" else widen(value).sum()
    raise NotImplementedError(f"Polars has no lowering for {expr.op!r}.")


def _lower_assertion(message: Expr, lower: Lower) -> pl.Expr:
    """An expression can raise only by a failed cast, whose error quotes the input.

    Polars skips a branch that no row takes. `let` prevents it from hoisting a part of the message out of that branch.
    """
    inputs = struct({part.value: lower(part) for part in walk(message) if part.op == "column"})
    failure = let(inputs, (ERROR_PREFIX + make_lowerer(get_element_field)(message)).cast(pl.Int8).is_null())
    conditions = (
        part.args[0] if part.op == "case" and part is when(*part.args[:2]) else ~part.is_null()
        for part in flatten_operands(message, "coalesce")
    )
    return pl.when(lower(any_of(conditions))).then(failure).otherwise(True)


def _find_near_match(text: Expr, constant: str, lower: Lower) -> pl.Expr:
    """A cheap test of the one character that usually tells labels apart nullifies most values before the regex."""
    is_categorical = text.op == "to_text" and text.args[0].dtype == "category"
    values, characters = lower(text.args[0] if is_categorical else text), constant.replace(" ", "")
    index = -1 if characters[-1:].isdigit() else 0  # numbered classes share their prefix
    character = characters[index] if characters else " "
    variants = sorted({character, character.lower(), character.upper(), " "})
    if is_categorical:
        is_candidate = pl.any_horizontal(map(values.cat.ends_with if index else values.cat.starts_with, variants))
    else:
        byte = values.cast(pl.Binary).bin.get(index, null_on_oob=True)
        is_candidate = byte.is_in([variant.encode()[index] for variant in variants]).fill_null(not characters)
    candidates = pl.when((values != constant) & is_candidate).then(values).cast(pl.String)
    return candidates.str.extract(" *".join(["(?i)^", *map(pl.escape_regex, characters), "$"]), 0).max()
