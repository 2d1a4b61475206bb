"""Generated SQL: syntax, identifier quoting, and the number of table scans."""

from contextlib import contextmanager
from datetime import date, datetime, timedelta

import polars as pl
import pytest
import sqlglot
from sqlglot import exp
from support import tables
from support.assertions import assert_refused, assert_rows

import fourfold as ff
from fourfold._backends.sql.dialects import DIALECTS
from fourfold._codegen.functions import generate_script
from fourfold._codegen.warehouses import EXAMPLE_CALLS, HOSTED_DIALECTS, generate_example

SPECIAL_TEXT = 'it\'s "a" `b` \\ {{ x }}\n--'


def parse_sql(sql, dialect):
    return sqlglot.parse_one(sql, dialect=dialect, error_level=sqlglot.ErrorLevel.RAISE)


def generate_sql(table, dialect, actual="actual", **options):
    return ff.evaluate(ff.sql_table(table, dialect=dialect), actual, "predicted", **options)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_dialect_has_every_general_template(dialect):
    template_names = {name for other in DIALECTS.values() for name in other.templates if ":" not in name}
    assert template_names - DIALECTS[dialect].templates.keys() == set()


@pytest.mark.parametrize("dialect", HOSTED_DIALECTS)
@pytest.mark.parametrize("call", EXAMPLE_CALLS)
def test_a_verb_is_one_select_on_the_table_and_its_own_ctes(call, dialect):
    query = parse_sql(generate_example(call, dialect), dialect)
    assert isinstance(query, exp.Select)
    cte_names = {cte.alias for cte in query.ctes}
    assert {table.name.lower() for table in query.find_all(exp.Table)} - cte_names == {"predictions"}


@pytest.mark.parametrize("dialect", HOSTED_DIALECTS)
def test_hosted_functions_parse(dialect):
    statements = sqlglot.parse(generate_script(DIALECTS[dialect]), dialect=dialect)
    assert {type(statement) for statement in statements} == {exp.Create}


@pytest.mark.parametrize("call", EXAMPLE_CALLS)
def test_bigquery_tables_are_aliased_to_avoid_column_ambiguity(call):
    tables = parse_sql(generate_example(call, "bigquery"), "bigquery").find_all(exp.Table)
    assert all(table.alias for table in tables if table.name == "predictions")


@pytest.mark.parametrize("call", EXAMPLE_CALLS)
def test_redshift_selects_no_constant_without_a_type(call):
    for select in parse_sql(generate_example(call, "redshift"), "redshift").find_all(exp.Select):
        values = [item.unalias() for item in select.selects]
        assert not any(value.is_string for value in values)
        is_right_operand = isinstance(select.parent, exp.Union) and select.arg_key == "expression"
        assert is_right_operand or not any(isinstance(value, exp.Null) for value in values)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_names_and_labels_round_trip(dialect):
    query = parse_sql(generate_sql(f"db.{SPECIAL_TEXT}", dialect, actual=SPECIAL_TEXT, positive=SPECIAL_TEXT), dialect)
    assert SPECIAL_TEXT in {table.name for table in query.find_all(exp.Table)}
    assert SPECIAL_TEXT in {column.name for column in query.find_all(exp.Column)}
    assert SPECIAL_TEXT in {literal.name for literal in query.find_all(exp.Literal)}


@pytest.mark.parametrize(
    ("dialect", "table", "column", "expected"),
    [
        ("postgres", "Db.Rows", "Label", ['"db"."rows"', '"label"']),
        ("postgres", 'Db."Ro.ws"', '"Label"', ['"db"."Ro.ws"', '"Label"']),
        ("snowflake", "db.rows", "label", ['"DB"."ROWS"', '"LABEL"', '"F1"']),
        ("snowflake", "my rows", "true label", ['"my rows"', '"true label"']),
        ("bigquery", "my-project.Data.Rows", "Label", ["`my-project`.`Data`.`Rows`", "`Label`"]),
        ("clickhouse", "`Db`.Rows", "Label", ['"Db"."Rows"', '"Label"']),
    ],
)
def test_a_plain_name_is_case_folded_like_an_unquoted_identifier(dialect, table, column, expected):
    text = generate_sql(table, dialect, actual=column)
    assert [name for name in expected if name not in text] == []


@pytest.mark.parametrize(
    ("name", "dialect", "substrings"),
    [
        ("rows", "postgress", ["postgres"]),
        ("", "trino", ["table"]),
        ("a..b", "trino", ["a..b"]),
        ("a\0", "spark", ["NUL"]),
    ],
)
def test_an_invalid_table_or_dialect_is_refused_immediately(name, dialect, substrings):
    with assert_refused(*substrings):
        ff.sql_table(name, dialect=dialect)


def test_sql_text_of_a_score_metric_is_refused_with_a_hint():
    with assert_refused("roc_auc", "sql_table"):
        ff.roc_auc.sql("actual", "score", dialect="postgres")


@contextmanager
def create_view(engine, name, query):
    quoted = DIALECTS[engine.dialect].identifier(name)
    engine.execute(f"CREATE {'TEMPORARY ' if engine.dialect == 'spark' else ''}VIEW {quoted} AS {query}")
    try:
        yield ff.sql_table(name, dialect=engine.dialect)
    finally:
        engine.execute(f"DROP VIEW {quoted}")


@pytest.mark.parametrize("name", ["it's ${x} {{ x }}", "aggregate_2", "select"])
def test_a_table_may_have_any_name(sql_engine, name):
    table = sql_engine.store(pl.DataFrame({"actual": [1, 1], "predicted": [1, 0]}))
    if sql_engine.dialect == "clickhouse":
        name = name.replace("{", "").replace("}", "")  # chdb treats an unknown name as a file glob
    with create_view(sql_engine, name, f"SELECT * FROM {table}") as view:
        assert_rows(sql_engine.fetch(ff.evaluate(view, "actual", "predicted")), [{"n": 2, "recall": 0.5}])


def test_a_column_may_be_named_like_a_variable(sql_engine):
    table = sql_engine.store(pl.DataFrame({"actual": [1, 1], "${x}": [1, 0]}))
    query = ff.evaluate(ff.sql_table(table, dialect=sql_engine.dialect), "actual", "${x}", by="${x}")
    assert_rows(sql_engine.fetch(query), [{"${x}": 0, "recall": 0}, {"${x}": 1, "recall": 1}])


@pytest.mark.parametrize("values", [["1001", "2002"], ["1234567890"] * 2, [1001, 2002]], ids=str)
def test_a_time_column_with_no_dates_is_an_error(sql_engine, values):
    table = ff.sql_table(sql_engine.store(pl.DataFrame({"y": 1, "t": values})), dialect=sql_engine.dialect)
    with pytest.raises(Exception, match=r"(?i)no dates|date_trunc|interval|addSeconds"):
        sql_engine.fetch(ff.evaluate(table, "y", "y", time="t", every="day"))


@pytest.mark.parametrize(
    ("verb", "options", "reuses_cte"),
    [
        pytest.param(ff.evaluate, {"by": "case", "ci": 0.95, "weight": "weight"}, False, id="binary"),
        pytest.param(ff.evaluate, {"by": "case", "average": "macro", "totals": True}, False, id="macro"),
        pytest.param(ff.confusion_matrix, {"normalize": "actual"}, False, id="confusion_matrix"),
        pytest.param(ff.report, {}, True, id="report"),
    ],
)
def test_label_metrics_scan_the_table_once(warehouse, verb, options, reuses_cte):
    table = ff.sql_table(warehouse.store(tables.make_binary_cases()), dialect=warehouse.dialect)
    scans_twice = reuses_cte and warehouse.dialect == "trino"  # Trino inlines a CTE at each reference
    assert warehouse.count_scans(verb(table, "actual", "predicted", **options)) == (2 if scans_twice else 1)


def test_a_query_checks_the_types_of_weights_and_scores(sql_engine):
    rows = pl.DataFrame({"g": 0, "y": [1, 1, 0], "s": [0.9, 0.2, 0.4], "w": [1.0, 3.0, 2.0]})
    table = ff.sql_table(sql_engine.store(rows), dialect=sql_engine.dialect)
    query = ff.evaluate(table, "y", "s", by="g", weight="w", threshold=0.5, metrics=["recall", "roc_auc"])
    assert_rows(sql_engine.fetch(query), [{"recall": 0.25, "roc_auc": 0.25}])


NATIVE_TYPES = {
    "postgres": (
        "CREATE TYPE pet AS ENUM ('dog', 'cat'); CREATE DOMAIN flag AS BOOLEAN",
        ["pet", "VARCHAR(5)", "flag", "NUMERIC(3, 1)"],
    ),
    "clickhouse": (None, ["Enum('dog' = 1, 'cat' = 2)", "LowCardinality(String)", "UInt64", "Decimal(3, 1)"]),
    "spark": (None, ["VARCHAR(5)", "STRING", "TINYINT", "DECIMAL(3, 1)"]),
    "trino": (None, ["VARCHAR(5)", "VARCHAR", "TINYINT", "DECIMAL(3, 1)"]),
}


def test_labels_of_engine_specific_types(warehouse):
    setup, types = NATIVE_TYPES[warehouse.dialect]
    rows = pl.DataFrame({"pet": ["cat", "cat", "dog"], "guess": ["cat", "dog", "dog"], "y": [1, 1, 0], "p": [1, 0, 0]})
    table = warehouse.store(rows.cast({"y": pl.Int32}))
    if setup:
        warehouse.execute(setup)
    columns = ", ".join(
        f"CAST({name} AS {native}) AS {name}_" for name, native in zip(rows.columns, types, strict=True)
    )
    with create_view(warehouse, "native", f"SELECT {columns} FROM {table}") as native:
        text_result = warehouse.fetch(ff.evaluate(native, "pet_", "guess_", metrics=["recall"], average="macro"))
        numeric_result = warehouse.fetch(
            ff.evaluate(native, "y_", "p_", by="y_", metrics=["recall", "roc_auc"], threshold=1)
        )
    assert_rows(text_result, [{"n": 3, "recall": 0.75}])
    assert_rows(numeric_result, [{"n": 1, "recall": None}, {"n": 2, "recall": 0.5}])


SET_ZONE = {"clickhouse": "SET session_timezone = '{}'", "trino": None}


def count_rows_in_zone(warehouse, zone, table_name, **options):
    if not (setting := SET_ZONE.get(warehouse.dialect, "SET TIME ZONE '{}'")):
        pytest.skip("the client sets the time zone")
    table = ff.sql_table(table_name, dialect=warehouse.dialect)
    warehouse.execute(setting.format(zone))
    try:
        return warehouse.fetch(ff.evaluate(table, "y", "y", time="t", **options))["n"].to_list()
    finally:
        warehouse.execute(setting.format("UTC"))


@pytest.mark.parametrize(
    ("hours", "every", "expected"), [((2, 12, 12), "day", [1, 3]), ((4, 5, 6, 7), "hour", [1, 2, 2, 2])]
)
def test_time_is_truncated_in_the_session_time_zone(warehouse, hours, every, expected):
    times = pl.Series([datetime(2024, 11, 3, hour, 30) for hour in hours]).dt.replace_time_zone("UTC")
    table = warehouse.store(pl.DataFrame({"y": 1, "t": times}))
    assert count_rows_in_zone(warehouse, "America/New_York", table, every=every, rolling=2) == expected


def test_a_naive_timestamp_has_no_dst_transition(warehouse):
    if warehouse.dialect == "clickhouse":
        pytest.skip("ClickHouse has no timestamp type without a time zone")
    naive_type = "TIMESTAMP_NTZ" if warehouse.dialect == "spark" else "TIMESTAMP"
    table = warehouse.store(pl.DataFrame({"y": 1, "s": [f"2024-03-10 0{hour}:30:01.5" for hour in (1, 2, 3)]}))
    with create_view(warehouse, "plain", f"SELECT y, CAST(s AS {naive_type}) AS t FROM {table}"):
        assert count_rows_in_zone(warehouse, "America/New_York", "plain", every="hour", rolling=2) == [1, 2, 2]


@pytest.mark.parametrize("is_date", [False, True], ids=["times", "dates"])
@pytest.mark.parametrize(
    ("zone", "first", "every", "days"),
    [
        ("Africa/Cairo", date(2023, 4, 26), "day", 1),
        ("America/Havana", date(2023, 11, 3), "day", 1),
        ("America/Asuncion", date(2023, 8, 15), "month", 30),
    ],
)
def test_rolling_where_midnight_is_skipped_or_repeated(warehouse, zone, first, every, days, is_date):
    dates = pl.Series([first + timedelta(days * index) for index in range(6)])
    times = dates.cast(pl.Datetime("us", "UTC")).dt.offset_by("15h")
    name = warehouse.store(pl.DataFrame({"y": 1, "t": dates if is_date else times}))
    assert count_rows_in_zone(warehouse, zone, name, every=every, rolling=3) == [1, 2, 3, 3, 3, 3]
