"""The templates that most dialects share.

A template is named after an operation of `_ir/ops.py` or a syntax element. `{0}` and `{1}` are its arguments, and
`{double}` and the like are the dialect's types. `op:unit` takes precedence for that time unit, and `op:dtype` where
Python knows the dtype of the first argument. A template with no suffix must accept any type.

Each dialect must add those with no standard syntax: `build_type_tests(...)`, "is_nan", "shift" and "assert_true".
"""


def build_type_tests(test: str, *, separator: str = "|", also_text: str = "", **patterns: str) -> dict[str, str]:
    """Return the templates that classify the type name `{0}`: "typeof", and "is <dtype>" for each dtype."""
    tests = {dtype: test.replace("PATTERN", pattern) for dtype, pattern in patterns.items()}
    if also_text:
        tests["text"] = f"({tests['text']} OR {also_text})"
    is_known = test.replace("PATTERN", separator.join(patterns.values()))
    branches = "".join(f"\n  WHEN {condition} THEN '{dtype}'" for dtype, condition in tests.items())
    return {
        "typeof": f"CASE{branches}\n  ELSE 'other'\nEND",
        **{f"is {dtype}": "FALSE" for dtype in ("integer", "float32", "time", "null")},
        **{f"is {dtype}": condition for dtype, condition in tests.items()},
        "is other": f"NOT ({is_known} OR {also_text})" if also_text else f"NOT {is_known}",
    }


def specialize(op: str, dtypes: str, template: str) -> dict[str, str]:
    return {f"{op}:{dtype}": template for dtype in dtypes.split()}


TYPES = {"boolean": "BOOLEAN", "bigint": "BIGINT", "double": "DOUBLE", "real": "REAL", "text": "VARCHAR"}

STANDARD: dict[str, str | None] = {
    # Constants
    "float": "{1}",  # {0} is 0.5, which most engines parse as a decimal; {1} is 0.5e0
    "non-finite float": "CAST('{0}' AS {double})",
    "null": "NULL",
    "null:boolean": "CAST(NULL AS {boolean})",
    "null:integer": "CAST(NULL AS {bigint})",
    "null:float": "CAST(NULL AS {double})",
    "null:text": "CAST(NULL AS {text})",
    "dollar brace": "${",  # these two characters inside a string literal
    # Arithmetic
    "pow": "POWER({0}, {1})",
    "sqrt": "SQRT({0})",
    "ln": "LN({0})",
    "exp": "EXP({0})",
    "abs": "ABS({0})",
    "floor": "FLOOR({0})",
    "bucket": None,  # of a value and a list of edges. The default is a nested CASE
    # Types
    "type": "TYPEOF({0})",
    "column type": "TYPEOF(ANY_VALUE({0}))",
    "is_wide_integer": "FALSE",
    "to_text": "CAST({0} AS {text})",
    "cast_to_float": "TRY_CAST({0} AS {double})",
    "to_float": "TRY_CAST({0} AS {double})",
    "to_float:boolean": "CAST(CAST({0} AS INTEGER) AS {double})",
    **specialize("to_float", "integer float32 decimal", "CAST({0} AS {double})"),
    **specialize("to_float", "category date time null other", "CAST(NULL AS {double})"),
    "to_float:text": "TRY_CAST({0} AS {double})",
    "to_integer": "TRY_CAST({0} AS {bigint})",
    "to_integer:boolean": "CAST(CAST({0} AS INTEGER) AS {bigint})",
    **specialize("to_integer", "category date time null other", "CAST(NULL AS {bigint})"),
    "to_float32": "CAST(CAST({0} AS {real}) AS {double})",
    "fold_text": "LOWER(REPLACE({0}, ' ', ''))",
    # Time
    "to_timestamp": "{0}",  # for engines whose truncation rejects every other type
    "truncate": "DATE_TRUNC('{unit}', {0})",
    "truncate:date": "CAST(DATE_TRUNC('{unit}', {0}) AS DATE)",
    # Aggregates and windows
    "count": "COUNT({0})",
    "sum": "COALESCE(SUM({0}), 0)",
    "sum:integer": "CAST(COALESCE(SUM({0}), 0) AS {bigint})",
    "min": "MIN({0})",
    "max": "MAX({0})",
    "window sum": "SUM({0}) OVER ({1})",
    "window sum:integer": "CAST(SUM({0}) OVER ({1}) AS {bigint})",
    "row_number": "ROW_NUMBER() OVER ({0})",
    "arbitrary order": "",
    "partition": "{0}",
    "order": "{0} {1}",
    # Queries. A row CTE has a row for each source row, and a reduced CTE is past an aggregate. A shared CTE has several
    # consumers and should be evaluated once, unless it is derived from another that is.
    # A row CTE may have an ":expensive" variant, and a join a ":constants" one.
    "query": "WITH {0}\n{1}",
    **dict.fromkeys(("reduced cte", "row cte", "shared reduced cte", "shared row cte"), "{0} AS (\n{1}\n)"),
    "derived row cte": "{0} AS (\n{1}\n)",
    "union branch": None,  # a branch of a wide union with its own WITH clause. The default is one flat WITH clause
    "select item": "{0}",
    "source": "{0} AS t",  # the user's table, whose columns are read as t.name
    "values": "SELECT * FROM ({0}) AS constants({1})",
    "cross join": "FROM {0} AS l\nCROSS JOIN {1} AS r",
    "inner join": "FROM {0} AS l\nJOIN {1} AS r {2}",
    "left join": "FROM {0} AS l\nLEFT JOIN {1} AS r {2}",
    "join item": "{0}.{1}",
    "null-safe equal": "{0} IS NOT DISTINCT FROM {1}",
    # The functions of `sql/<dialect>.sql`. There is no such file without "create function".
    "create function": None,  # of {name}, {arguments}, {returns} and {body}
    "function setup": "CREATE SCHEMA IF NOT EXISTS ff;",
    "function prefix": "ff.",
    "declare argument": "{name} {double}",
    "argument default": "",  # of {value}
    "read argument": "{name}",  # or {position}, from 1
}
