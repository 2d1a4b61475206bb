"""The operations of the expression tree: their semantics, result types and values on constants.

Nulls follow SQL: they propagate through every operation except `and`, `or`, `is_null`, `case` and `coalesce`.
"""

import math
import operator
import struct
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple, cast

type Op = Literal[
    "literal",  # value: the constant. A null may still have a dtype
    "column",  # value: its name
    "qualified_column",  # value: a table alias and a column name
    "parameter",  # value: the name of a macro's argument, which is an untyped null when it is not passed
    "variable",  # value: a name that a formula, a kernel or a lambda binds, such as "tp"
    "alias",  # value: a name for its argument, which is then computed once. An optimized plan contains none
    "call",  # value: the name of a SQL function
    "cast",  # value: a Typed with the engine's name for the target type
    "lambda",  # body; value: the names that it binds. Its dtype is that of the body
    "invoke",  # a lambda or a parameter that is bound to one, then its arguments
    "struct",  # value: the field names
    "get_field",  # value: a Typed with the field name
    "list",
    "list_get",  # list, index from 1; null if out of range. value: the dtype of the elements
    "add",
    "sub",
    "mul",
    "div",  # of floats; null when the divisor is 0. value: true if it is never 0
    "pow",
    "sqrt",
    "ln",
    "exp",
    "abs",
    "floor",
    "max_horizontal",  # the greatest of any number of arguments; unspecified if one is null
    "bucket",  # value: ascending edges; how many of them are at or below the argument
    "eq",
    "lt",
    "le",
    "and",
    "or",
    "not",
    "is_null",
    "is_nan",  # of any type
    "is_wide_integer",  # of an unknown type: whether it is an integer type that may overflow `to_integer`
    "case",  # condition, value, condition, value, ..., default
    "coalesce",
    "concat",
    "fold_text",  # text in lower case, without spaces
    "typeof",  # the argument's dtype, mapped by REPORTED_TYPES
    "to_text",  # any type as text
    "to_float",  # any type as a 64-bit float: booleans are 0 and 1, float32 widens exactly, text is unspecified
    "cast_to_float",  # `to_float` for source rows, by a plain cast: a non-numeric value may raise an engine error
    "to_integer",  # like `to_float`, as an integer of at least 64 bits; fractions are unspecified, but raise no error
    "to_float32",  # a 64-bit float, rounded to the nearest float32
    "to_timestamp",  # of a value of unknown type and a message: that time in the session's zone, or else an error
    "truncate",  # value: a unit of time. Weeks start on Monday
    "shift",  # value: a unit of time; adds an integer number of calendar units to a truncated time
    "assert_true",  # true if its argument is null, otherwise raises ERROR_PREFIX and that message
    "window",  # value: a Window; arguments: the input, then the partition, then the order
    "count",  # condition: the rows where it is true, in 64 bits
    "sum",  # value, condition: in 64 bits, and 0 over no rows
    "sum_or_null",  # `sum`, but null over no rows
    "min",
    "max",
    "column_typeof",  # `typeof` as an aggregate; may be null over no rows
    "cumulative_sum",  # in the body of per_class: the sum over this class and those with a lower label
    "per_class",  # see kernels.py
    "per_score",
]
AGGREGATES: frozenset[Op] = frozenset(
    ("count", "sum", "sum_or_null", "min", "max", "column_typeof", "per_class", "per_score")
)

type DataType = Literal[
    "boolean", "integer", "float32", "float", "decimal", "text", "category", "date", "time", "null", "json", "other"
]
# Back ends need these finer types for casts; the rules about labels and scores do not.
# "json" covers the types that Polars converts to text only as JSON: lists, structs and durations.
REPORTED_TYPES: dict[DataType, DataType] = {"decimal": "float", "category": "text", "date": "time", "json": "other"}


type WindowFunction = Literal["sum", "prior_sum", "min", "max", "row_number", "rank", "percent_rank", "cume_dist"]
RANKING_TYPES: dict[WindowFunction, DataType] = {
    "row_number": "integer",
    "rank": "integer",
    "percent_rank": "float",
    "cume_dist": "float",
}


class Window(NamedTuple):
    """An aggregate's frame is the whole partition or, given an order without ties, every row up to the current one.

    "prior_sum" excludes the current row. Only the SQL back ends have it, and the ranks other than "row_number".
    """

    function: WindowFunction
    partition_key_count: int
    descending: tuple[bool, ...] = ()  # one for each term of the order
    nulls_first: bool = False


class Typed(NamedTuple):
    """The value of a node whose result type does not follow from its arguments."""

    name: str
    dtype: DataType | None


_OPS_BY_RESULT_TYPE: dict[DataType, tuple[Op, ...]] = {
    "boolean": ("eq", "lt", "le", "and", "or", "not", "is_null", "is_nan", "is_wide_integer", "assert_true"),
    "integer": ("to_integer", "bucket", "count"),
    "float": ("div", "pow", "sqrt", "ln", "exp", "to_float", "cast_to_float", "to_float32", "per_class", "per_score"),
    "text": ("concat", "typeof", "to_text", "fold_text", "column_typeof"),
}
_RESULT_TYPES = {op: dtype for dtype, ops in _OPS_BY_RESULT_TYPE.items() for op in ops}


def find_common_type(dtypes: Sequence[DataType | None]) -> DataType | None:
    """Return the common supertype of `dtypes`, or None if only the engine knows it."""
    distinct = set(dtypes) - {"null"}
    if distinct == {"integer", "float"}:
        return "float"
    return "null" if not distinct else distinct.pop() if len(distinct) == 1 else None


def infer_result_type(op: Op, dtypes: Sequence[DataType | None], value: Any) -> DataType | None:
    if op in _RESULT_TYPES:
        return _RESULT_TYPES[op]
    if op == "case":
        return find_common_type([*dtypes[1::2], dtypes[-1]])
    if op in ("add", "sub", "mul", "coalesce", "max_horizontal"):
        return find_common_type(dtypes)
    if op == "window":
        return RANKING_TYPES.get(value.function, dtypes[0])
    if op in ("cast", "get_field", "list_get"):
        return cast("DataType | None", value if op == "list_get" else value.dtype)
    return None if op in ("call", "struct", "list") else dtypes[0]


def round_to_float32(number: float) -> float:
    try:
        return float(struct.unpack("f", struct.pack("f", number))[0])
    except OverflowError:
        return math.copysign(math.inf, number)


CONSTANT_EVALUATORS: dict[Op, Callable[..., Any]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
    "pow": math.pow,
    "sqrt": math.sqrt,
    "ln": math.log,
    "exp": math.exp,
    "abs": abs,
    "floor": lambda number: float(math.floor(number)),
    "eq": operator.eq,
    "lt": operator.lt,
    "le": operator.le,
    "not": operator.not_,
    "is_nan": lambda value: value != value,
    "concat": lambda *parts: "".join(parts),
    "to_text": lambda value: str(value).lower() if isinstance(value, bool) else str(value),
    "to_float": float,
    "to_integer": int,
    "to_float32": round_to_float32,
}
