"""Every difference between dialects, as data. `standard.py` explains the templates."""

from fourfold._backends.sql.dialect import Dialect
from fourfold._backends.sql.standard import STANDARD, TYPES, build_type_tests, specialize
from fourfold._errors import build_unknown_name_error

_MATERIALIZED = "{0} AS MATERIALIZED (\n{1}\n)"
# A second scan of the source could return other rows: it may be a random sample, or a stream.
_MATERIALIZE_SHARED = {
    **dict.fromkeys(("shared reduced cte", "shared row cte"), _MATERIALIZED),
    "derived row cte": "{0} AS NOT MATERIALIZED (\n{1}\n)",
}
_WITHOUT_HIDDEN_COLUMNS = "(SELECT * FROM {0}) AS t"  # such as rowid
_INTEGER_IF_IN_RANGE = "CASE WHEN ABS({0}) < 9.2e18 THEN CAST({0} AS BIGINT) END"
_CREATE_FUNCTION = "CREATE OR REPLACE FUNCTION {name}({arguments})\nRETURNS {returns} "
_ARGUMENT_DEFAULT = " DEFAULT {value}"

DUCKDB_TYPE_PATTERNS = {
    "boolean": "BOOLEAN",
    "integer": "U?(TINYINT|SMALLINT|INTEGER|BIGINT|HUGEINT)",
    "float32": "FLOAT",
    "float": r"DOUBLE|DECIMAL.*\)",
    "text": r"VARCHAR|UUID|ENUM.*\)",
    "time": r"DATE|TIMESTAMP[\w ]*",
    "null": '"?NULL"?',
}

DUCKDB = Dialect(
    "duckdb",
    TYPES,
    {
        **STANDARD,
        **_MATERIALIZE_SHARED,
        **build_type_tests("{0} SIMILAR TO 'PATTERN'", **DUCKDB_TYPE_PATTERNS),
        "is_nan": "(TYPEOF({0}) IN ('FLOAT', 'DOUBLE') AND ISNAN(TRY_CAST({0} AS DOUBLE)))",
        **specialize("is_nan", "float float32", "ISNAN({0})"),
        "is_wide_integer": "(TYPEOF({0}) IN ('UBIGINT', 'HUGEINT', 'UHUGEINT'))",
        "to_float32": "CAST(COALESCE(TRY_CAST({0} AS REAL), {0}) AS DOUBLE)",
        # DATE_TRUNC would merge the hour that repeats when daylight saving time ends.
        "truncate:hour": "({0} - TO_MICROSECONDS(MINUTE({0}) * 60000000 + MICROSECOND({0})))",
        "shift:hour": "({0} + ({1}) * INTERVAL '1 hour')",
        # Where daylight saving time starts at midnight, a day starts at another time than the previous one.
        "shift": "DATE_TRUNC('{unit}', {0} + ({1}) * INTERVAL '1 {unit}')",
        "shift:date": "CAST({0} + ({1}) * INTERVAL '1 {unit}' AS DATE)",
        "assert_true": "COALESCE(ERROR({0}), TRUE)",
        "union branch": "(\n{0}\n)",  # each CTE in scope counts toward max_expression_depth
        "source": _WITHOUT_HIDDEN_COLUMNS,
    },
)


_FULL_JOIN = (
    "FROM (SELECT *, TRUE AS is_matched FROM {0}) AS l\nFULL JOIN (SELECT *, TRUE AS is_matched FROM {1}) AS r {2}\n"
)
# Only the cast to text accepts every type, so values of unknown type are converted through text.
POSTGRES = Dialect(
    "postgres",
    {**TYPES, "double": "FLOAT8", "text": "TEXT"},
    {
        **STANDARD,
        **_MATERIALIZE_SHARED,
        "float": "{0}::FLOAT8",
        "type": "PG_TYPEOF(COALESCE({0}, NULL))",  # COALESCE resolves a domain to its base type
        "column type": "COALESCE(MIN(PG_TYPEOF(COALESCE({0}, NULL))::OID)::REGTYPE, 'void')",
        **build_type_tests(
            "{0} = ANY('{{PATTERN}}'::_REGTYPE)",
            # User-defined types, such as enums, have OIDs from 16384.
            also_text="{0}::OID >= 16384 AND {0}::TEXT NOT LIKE '%[]'",
            separator=",",
            boolean="bool",
            integer="int2,int4,int8",
            float32="float4",
            float="float8,numeric",
            text="text,varchar,bpchar,uuid",
            time="date,timestamp,timestamptz",
            null="void",
        ),
        "to_text": (
            "CASE WHEN PG_TYPEOF({0}) IN ('float4', 'float8') AND CAST({0} AS TEXT) !~ '[.a-z]'"
            " THEN CAST({0} AS TEXT) || '.0' ELSE CAST({0} AS TEXT) END"
        ),
        **specialize("to_text", "boolean integer float", "CAST({0} AS TEXT)"),
        # '01' takes the value's type, and is '1' unless that is text. Unlike PG_TYPEOF, this is constant-folded.
        # The cast comes first, since its error is clearer for an unsupported type.
        "cast_to_float": "(CAST({0} AS FLOAT8) * CASE WHEN (CASE WHEN FALSE THEN {0} ELSE '01' END) = '1' THEN 1 END)",
        "to_float": (
            "CASE\n"
            "  WHEN PG_TYPEOF(COALESCE({0}, NULL)) = 'bool'::REGTYPE THEN CAST({0} AS TEXT)::BOOL::INT\n"
            "  WHEN PG_TYPEOF(COALESCE({0}, NULL)) = 'float4'::REGTYPE THEN CAST({0} AS TEXT)::FLOAT4\n"
            "  WHEN PG_TYPEOF(COALESCE({0}, NULL)) IN ('float8', 'int4', 'int8', 'int2', 'numeric')"
            " THEN CAST({0} AS TEXT)::FLOAT8\n"
            "END"
        ),
        "to_float:text": "SUBSTRING({0}, '^-?[0-9]{{1,255}}$')::FLOAT8",
        "to_integer": (
            "CASE CAST({0} AS TEXT) WHEN '0' THEN 0 WHEN '1' THEN 1 WHEN 'false' THEN 0 WHEN 'true' THEN 1"
            " ELSE TRUNC(SUBSTRING(CAST({0} AS TEXT), '^-?[0-9]+(?:[.][0-9]+)?(?:e[+][0-9][0-9])?$')::NUMERIC) END"
        ),
        "bucket": "WIDTH_BUCKET({0}, ARRAY[{1}])",
        "to_integer:float": _INTEGER_IF_IN_RANGE,
        "to_float32": "CASE WHEN ABS({0}) BETWEEN 1e-45 AND 3.4e38 THEN CAST({0} AS REAL) ELSE {0} END",
        "is_nan": "(PG_TYPEOF({0}) IN ('float4', 'float8', 'numeric') AND CAST({0} AS TEXT) = 'NaN')",
        "is_nan:float": "({0} = 'NaN')",
        "nan to null:float": "NULLIF({0}, 'NaN')",  # a CASE would compute the value twice
        "truncate": "DATE_TRUNC('{unit}', {0} + INTERVAL '0')",  # otherwise a date would gain a zone
        "shift": "({0} + ({1}) * INTERVAL '1 {unit}')",
        "shift:quarter": "({0} + ({1}) * INTERVAL '3 month')",
        "assert_true": "COALESCE(CAST({0} AS BOOLEAN), TRUE)",
        "min:boolean": "BOOL_AND({0})",
        "max:boolean": "BOOL_OR({0})",
        "min:text": 'MIN(({0}) COLLATE "C")',
        "max:text": 'MAX(({0}) COLLATE "C")',
        "order": (
            "CASE WHEN PG_TYPEOF({0}) IN ('text', 'varchar', 'bpchar') THEN CAST({0} AS TEXT) END"
            ' COLLATE "C" {1}, {0} {1}'
        ),
        "order:text": '({0}) COLLATE "C" {1}',
        **specialize("order", "boolean integer float", "{0} {1}"),
        "source": _WITHOUT_HIDDEN_COLUMNS,
        # Without OFFSET each term is inlined at each use, and the plan grows exponentially.
        **dict.fromkeys(("reduced cte", "row cte:expensive"), "{0} AS (\n{1}\n  OFFSET 0\n)"),
        "derived row cte:expensive": "{0} AS NOT MATERIALIZED (\n{1}\n  OFFSET 0\n)",
        # The planner estimates one row for most CTEs and would choose nested loops, which a full join rules out.
        # Nor does a full join skip the checks on one side when the other is empty.
        **dict.fromkeys(
            ("inner join", "cross join"), _FULL_JOIN + "WHERE COALESCE(l.is_matched AND r.is_matched, FALSE)"
        ),
        "cross join:constants": STANDARD["cross join"],
        "left join": _FULL_JOIN + "WHERE COALESCE(l.is_matched, FALSE)",
        "null-safe equal": "JSONB_BUILD_ARRAY({0}) = JSONB_BUILD_ARRAY({1})",  # IS NOT DISTINCT FROM cannot be hashed
        "create function": _CREATE_FUNCTION + "LANGUAGE SQL IMMUTABLE PARALLEL SAFE AS $$ SELECT\n{body}\n$$;",
        "argument default": _ARGUMENT_DEFAULT,
    },
    folds=str.lower,
)

CLICKHOUSE = Dialect(
    "clickhouse",
    {
        "boolean": "Nullable(Bool)",
        "bigint": "Nullable(Int64)",
        "double": "Nullable(Float64)",
        "real": "Nullable(Float32)",
        "text": "Nullable(String)",
    },
    {
        **STANDARD,
        "type": "toTypeName({0})",
        "column type": "toTypeName(any({0}))",
        **build_type_tests(
            "match({0}, '^(LowCardinality.)?(Nullable.)?(PATTERN)')",
            boolean="Bool",
            integer="U?Int[0-9]",
            float32="Float32",
            float="Float64|Decimal",
            text="String|FixedString|Enum|UUID",
            time="Date",
            null="Nothing",
        ),
        "to_text": (
            "concat(toString({0}),"
            " if(match(toTypeName({0}), 'Float') AND NOT match(toString({0}), '[.a-z]'), '.0', ''))"
        ),
        "to_text:boolean": "toString(toBool({0}))",
        **specialize("to_text", "integer float", "toString({0})"),
        **dict.fromkeys(("cast_to_float", "to_float", "to_float:text"), "CAST({0} AS {double})"),
        "to_float:integer": "toFloat64({0})",
        "to_integer": "accurateCastOrNull({0}, 'Int64')",
        "to_integer:boolean": "toInt64({0})",
        "is_nan": "(match(toTypeName({0}), 'Float') AND toString({0}) IN ('nan', '-nan'))",
        "is_nan:float": "isNaN({0})",
        "fold_text": "lowerUTF8(replaceAll({0}, ' ', ''))",
        "is_wide_integer": "match(toTypeName({0}), 'UInt64|Int128|Int256')",
        # Converted through a number, which discards the column's time zone.
        "to_timestamp": (
            "toDateTime64(toDecimal64(toDateTime64("
            "addSeconds({0}, throwIf(NOT match(toTypeName({0}), 'Date'), {1})), 0), 0), 0)"
        ),
        "truncate": "dateTrunc('{unit}', toDateTime64({0}, 0))",
        "shift": "dateAdd({unit}, {1}, {0})",
        "shift:day": "addDays(addHours({0}, 12), {1})",  # a skipped midnight would become the day before
        "assert_true": "(CAST(COALESCE({0}, '') AS Enum('' = 1)) = '')",  # throwIf takes only a constant message
        "count": "toInt64(COUNT({0}))",
        "sum:integer": "accurateCast(COALESCE(SUM(toInt128({0})), 0), 'Int64')",  # 64-bit sums wrap
        "min": "minOrNull({0})",
        "max": "maxOrNull({0})",
        "row_number": "toInt64(ROW_NUMBER() OVER ({0}))",
        "query": (
            "WITH {0}\n{1}\nSETTINGS prefer_column_name_to_alias = 1, join_use_nulls = 1, enable_materialized_cte = 1"
        ),
        "shared reduced cte": _MATERIALIZED,
        "select item:boolean": "toBool({0})",
        "join item": "{0}.{1} AS {1}",
        "create function": "CREATE OR REPLACE FUNCTION {name} AS ({arguments}) ->\n{body};",
        "function setup": "",
        "function prefix": "",
        "declare argument": "{name}",
        "read argument": "toFloat64({name})",
    },
)

_NONDETERMINISTIC_CTE = "{0} AS (SELECT * FROM (\n{1}\n) WHERE SPARK_PARTITION_ID() >= 0)"
SPARK = Dialect(
    "spark",
    {**TYPES, "real": "FLOAT", "text": "STRING"},
    {
        **STANDARD,
        "dollar brace": r"$\{",  # otherwise Spark would substitute it
        **build_type_tests(
            "{0} RLIKE '^(PATTERN)'",
            boolean="boolean",
            integer="(tiny|small|big)?int$",
            float32="float",
            float="double|decimal",
            text="string|varchar|char",
            time="date|timestamp",
            null="void",
        ),
        # The optimizer would inline a constant, with its aggregate, into later CTEs, and then fail.
        "column type": "IF(COUNT(*) >= 0, TYPEOF(ANY_VALUE({0})), NULL)",
        "floor:float": "IF(ABS({0}) < 9e15, FLOOR({0}), {0})",  # FLOOR gives a BIGINT, which can overflow
        "is_nan": "(TYPEOF({0}) IN ('float', 'double') AND CAST({0} AS STRING) = 'NaN')",
        **specialize("is_nan", "float float32", "ISNAN({0})"),
        "to_timestamp": "IF(TYPEOF({0}) RLIKE '^(date|timestamp)', {0}, RAISE_ERROR({1}))",
        "truncate": "DATE_TRUNC('{unit}', CAST({0} AS DATE))",  # or a repeated midnight starts two days
        # DATE_TRUNC would apply a time zone, with its transitions, to a timestamp that has none.
        "truncate:hour": "({0} - MAKE_DT_INTERVAL(0, 0, MINUTE({0}), EXTRACT(SECOND FROM {0})))",
        "shift": "TIMESTAMPADD({unit}, {1}, {0})",
        "shift:date": "CAST(TIMESTAMPADD({unit}, {1}, {0}) AS DATE)",
        "assert_true": "FORALL(ARRAY({0}), message -> IF(message IS NULL, TRUE, RAISE_ERROR(message)))",
        # Spark evaluates a CTE once only if it is not deterministic. That also stops filter pushdown, which takes
        # exponential time for a filter on many columns.
        "shared reduced cte": _NONDETERMINISTIC_CTE,
        **{f"{sharing}row cte:expensive": _NONDETERMINISTIC_CTE for sharing in ("", "shared ", "derived ")},
        "arbitrary order": "ORDER BY NULL",
        "null-safe equal": "{0} <=> {1}",
        "create function": _CREATE_FUNCTION + "RETURN (\n{body}\n);",
        "argument default": _ARGUMENT_DEFAULT,
    },
)

TRINO = Dialect(
    "trino",
    TYPES,
    {
        **STANDARD,
        **build_type_tests(
            "REGEXP_LIKE({0}, '^(PATTERN)')",
            boolean="boolean",
            integer="tinyint|smallint|integer|bigint",
            float32="real",
            float="double|decimal",
            text="varchar|char|uuid",
            time="date|timestamp",
            null="unknown",
        ),
        "to_text": "IF(TYPEOF({0}) IN ('real', 'double') AND {0} IS NOT NULL, FORMAT('%s', {0}), CAST({0} AS VARCHAR))",
        **specialize("to_text", "boolean integer", "CAST({0} AS VARCHAR)"),
        "to_text:float": "NULLIF(FORMAT('%s', {0}), 'null')",
        "is_nan": "(TYPEOF({0}) IN ('real', 'double') AND CAST({0} AS VARCHAR) = 'NaN')",
        "is_nan:float": "IS_NAN({0})",
        "shift": "DATE_ADD('{unit}', {1}, {0})",
        "assert_true": "COALESCE(FAIL({0}), TRUE)",
        # IS NOT DISTINCT FROM alone cannot be hashed.
        "null-safe equal": (
            "COALESCE(CAST({0} AS VARCHAR), '') = COALESCE(CAST({1} AS VARCHAR), '') AND {0} IS NOT DISTINCT FROM {1}"
        ),
        "create function": _CREATE_FUNCTION + "RETURN (\n{body}\n);",
        "function setup": "-- They go where sql.default-function-catalog and sql.default-function-schema say.",
        "function prefix": "",
    },
)

DATABRICKS = Dialect("databricks", SPARK.types, SPARK.templates)

# A TIMESTAMP_TZ is truncated at its own offset, which would split a month at a daylight saving transition.
# The inner truncation refuses numbers, which the cast would read as seconds since 1970.
_SNOWFLAKE_DAY = "DATE_TRUNC('minute', {0})::TIMESTAMP_LTZ::DATE"
# TRY_CAST takes only text here, so values of unknown type are converted through VARIANT. Every float has 64 bits.
SNOWFLAKE = Dialect(
    "snowflake",
    TYPES,
    {
        **STANDARD,
        "float": "'{0}'::DOUBLE",  # a bare number is fixed-point first, and may lose digits
        "type": "SYSTEM$TYPEOF({0})",
        "column type": "ANY_VALUE(SYSTEM$TYPEOF({0}))",
        **build_type_tests(
            "REGEXP_LIKE({0}, '(PATTERN).*')",
            boolean="BOOLEAN",
            integer="NUMBER[(][0-9]+,0",
            float="FLOAT|NUMBER[(][0-9]+,[1-9]",
            text="VARCHAR",
            time="DATE|TIMESTAMP",
            null="NULL",
        ),
        **dict.fromkeys(
            ("cast_to_float", "to_float"),
            "CASE WHEN IS_DOUBLE(TO_VARIANT({0})) OR IS_BOOLEAN(TO_VARIANT({0})) THEN TO_DOUBLE(TO_VARIANT({0})) END",
        ),
        "to_integer": (
            "CASE\n"
            "  WHEN IS_BOOLEAN(TO_VARIANT({0})) THEN CAST(AS_BOOLEAN(TO_VARIANT({0})) AS BIGINT)\n"
            "  WHEN IS_DECIMAL(TO_VARIANT({0})) OR ABS(AS_DOUBLE(TO_VARIANT({0}))) < 9.2e18"
            " THEN CAST(TO_VARIANT({0}) AS BIGINT)\n"
            "END"
        ),
        "to_integer:float": _INTEGER_IF_IN_RANGE,
        "to_integer:text": "TRY_CAST({0} AS BIGINT)",
        "to_float32": "({0})",
        "is_nan": "(SYSTEM$TYPEOF({0}) LIKE 'FLOAT%' AND CAST({0} AS VARCHAR) = 'NaN')",
        "is_nan:float": "({0} = 'NaN')",
        "truncate": f"DATE_TRUNC('{{unit}}', {_SNOWFLAKE_DAY})",
        "truncate:hour": STANDARD["truncate"],
        # Monday, whatever WEEK_START is.
        "truncate:week": f"DATEADD(day, 1 - DAYOFWEEKISO({_SNOWFLAKE_DAY}), {_SNOWFLAKE_DAY})",
        "shift": "DATEADD({unit}, {1}, {0})",
        "assert_true": "COALESCE(CAST({0} AS BOOLEAN), TRUE)",
        "arbitrary order": "ORDER BY NULL",
        "create function": _CREATE_FUNCTION + "AS $$\n{body}\n$$;",
        "argument default": _ARGUMENT_DEFAULT,
    },
    folds=str.upper,
)

BIGQUERY = Dialect(
    "bigquery",
    {"boolean": "BOOL", "bigint": "INT64", "double": "FLOAT64", "text": "STRING"},
    {
        **STANDARD,
        **build_type_tests(
            "REGEXP_CONTAINS({0}, '^(PATTERN)')",
            boolean="BOOL",
            integer="INT64",
            float="FLOAT64|(BIG)?NUMERIC",
            text="STRING",
            time="DATE|TIMESTAMP",
        ),
        **dict.fromkeys(("cast_to_float", "to_float:text"), "SAFE_CAST({0} AS FLOAT64)"),
        "to_float": "COALESCE(SAFE_CAST(CAST({0} AS STRING) AS FLOAT64), SAFE_CAST({0} AS INT64))",
        "to_integer": "SAFE_CAST({0} AS INT64)",
        "to_float32": "({0})",
        "is_nan": "(TYPEOF({0}) = 'FLOAT64' AND LOWER(CAST({0} AS STRING)) = 'nan')",
        "is_nan:float": "IS_NAN({0})",
        "truncate": "DATETIME_TRUNC(CAST({0} AS DATETIME), {unit})",  # a TIMESTAMP cannot move by months
        "truncate:week": "DATETIME_TRUNC(CAST({0} AS DATETIME), ISOWEEK)",
        "shift": "DATETIME_ADD({0}, INTERVAL {1} {unit})",
        "assert_true": "IF(({0}) IS NULL, TRUE, ERROR({0}))",
        "partition": "TO_JSON_STRING({0})",  # floats cannot partition
        "values": None,
        "null-safe equal": "TO_JSON_STRING({0}) = TO_JSON_STRING({1})",
        "create function": _CREATE_FUNCTION + "AS (\n{body}\n);",
    },
)

# No function returns a column's type, so the type of each value is tested through SUPER.
_REDSHIFT_TYPE = (
    "CASE WHEN IS_FLOAT(CAST({0} AS SUPER)) AND ABS(CAST({0} AS SUPER)::FLOAT8) BETWEEN 1e-37 AND 1e38"
    " THEN DECODE(CAST({0} AS SUPER)::FLOAT8::REAL, CAST({0} AS SUPER)::FLOAT8, 'real', 'number')"
    " ELSE NULLIF(JSON_TYPEOF(CAST({0} AS SUPER)), 'null') END"
)
REDSHIFT = Dialect(
    "redshift",
    {**TYPES, "double": "FLOAT8", "text": "VARCHAR(MAX)"},
    {
        **STANDARD,
        "float": "{0}::FLOAT8",
        "type": f"COALESCE({_REDSHIFT_TYPE}, 'null')",
        "column type": f"COALESCE(MIN({_REDSHIFT_TYPE}), 'null')",
        **build_type_tests(
            "{0} SIMILAR TO 'PATTERN'",
            boolean="boolean",
            float32="real",
            float="number",
            text="string",
            null="null",
        ),
        "to_text": (
            "CASE WHEN JSON_TYPEOF(CAST({0} AS SUPER)) = 'string' THEN CAST({0} AS SUPER)::VARCHAR(MAX)"
            " ELSE JSON_SERIALIZE(CAST({0} AS SUPER)) END"
        ),
        "to_text:boolean": "DECODE({0}, TRUE, 'true', FALSE, 'false')",
        **specialize("to_text", "integer float", "CAST({0} AS {text})"),
        "cast_to_float": "CAST({0} AS SUPER)::FLOAT8",
        "to_float": "COALESCE(CAST({0} AS SUPER)::FLOAT8, CAST({0} AS SUPER)::BOOLEAN::INTEGER)",
        "to_float:text": "CASE WHEN ({0}) ~ '^-?[0-9]+$' THEN CAST({0} AS FLOAT8) END",
        "to_integer": "COALESCE(CAST({0} AS SUPER)::BIGINT, CAST({0} AS SUPER)::BOOLEAN::INTEGER)",
        "to_integer:float": _INTEGER_IF_IN_RANGE,
        "to_float32": POSTGRES.templates["to_float32"],
        "is_nan": "COALESCE(IS_FLOAT(CAST({0} AS SUPER)) AND CAST({0} AS SUPER)::FLOAT8 = 'NaN'::FLOAT8, FALSE)",
        "is_nan:float": "({0} = 'NaN'::FLOAT8)",
        "shift": "DATEADD({unit}, CAST({1} AS INTEGER), CAST({0} AS TIMESTAMP))",  # it takes no TIMESTAMPTZ
        "assert_true": "(COALESCE(CAST({0} AS INTEGER), 0) = 0)",  # IS NULL could be evaluated without the cast
        "min:boolean": "BOOL_AND({0})",
        "max:boolean": "BOOL_OR({0})",
        "select item:text": "CAST({0} AS {text})",  # a bare string literal has no type in a CTE, and cannot be sorted
        "values": None,
        "null-safe equal": "({0} = {1} OR {0} IS NULL AND {1} IS NULL)",
        "create function": _CREATE_FUNCTION + "IMMUTABLE AS $$ SELECT\n{body}\n$$ LANGUAGE SQL;",
        "declare argument": "{double}",
        "read argument": "${position}",
    },
    folds=str.lower,
)

DIALECTS = {
    dialect.name: dialect
    for dialect in (DUCKDB, POSTGRES, CLICKHOUSE, SPARK, TRINO, DATABRICKS, SNOWFLAKE, BIGQUERY, REDSHIFT)
}


def get_dialect(name: str) -> Dialect:
    if name not in DIALECTS:
        raise build_unknown_name_error("dialect", name, DIALECTS)
    return DIALECTS[name]
