"""`ff.install` makes `ff.f1` callable and leaves the user's objects unchanged."""

import re
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import duckdb
import pytest

import fourfold as ff
from fourfold._macros.macro import Macro, read_macros
from fourfold._macros.script import generate_sections

FAILURE = "SELECT error('interrupted');"
CREATE_ROWS_SQL = "CREATE TABLE rows AS FROM (VALUES (1, 1), (1, 0), (0, 1), (0, 0), (1, 1)) AS t(y, p)"

cost = ff.parse_metric("cost", "(5 * fn + fp) / n")


@pytest.fixture
def database_path(tmp_path):
    return create_database(tmp_path / "my data.duckdb")


def create_database(path):
    with duckdb.connect(path) as connection:
        connection.execute(CREATE_ROWS_SQL)
    return path


def fetch_scalar(connection, query):
    return connection.execute(query).fetchone()[0]


def assert_metric_value(connection, metric="f1", value=2 / 3):
    assert fetch_scalar(connection, f"SELECT ff.{metric}(y, p) FROM rows") == pytest.approx(value)
    query = f"SELECT {metric} FROM ff.evaluate('rows', 'y', 'p', metrics := ['{metric}'])"
    assert fetch_scalar(connection, query) == pytest.approx(value)


def list_stored_macros(path):
    with duckdb.connect(path, read_only=True) as connection:
        rows = connection.execute("SELECT function_name FROM duckdb_functions() WHERE NOT internal").fetchall()
    return {name for (name,) in rows}


def test_a_read_only_file_is_unchanged(database_path):
    before = database_path.read_bytes()
    with duckdb.connect(database_path, read_only=True) as connection:
        ff.install(connection)
        assert_metric_value(connection.cursor())
        with pytest.raises(ff.InputError, match="read-only"):
            ff.install(connection, persist=True)
        assert_metric_value(connection)
    assert database_path.read_bytes() == before


@pytest.mark.parametrize(("first", "second"), list(product([False, True], repeat=2)))
def test_installs_in_any_order_keep_the_users_metrics(database_path, first, second):
    with duckdb.connect(database_path) as connection:
        ff.install(connection, persist=first, metrics=[cost])
        ff.install(connection, persist=second)
        assert_metric_value(connection)
        assert_metric_value(connection, "cost", 1.2)
    assert ("cost" in list_stored_macros(database_path)) == (first or second)


def test_a_view_survives_a_second_install_and_an_interrupted_one(database_path, monkeypatch):
    with duckdb.connect(database_path) as connection:
        ff.install(connection, persist=True, metrics=[cost])
        connection.execute("CREATE VIEW scores AS SELECT ff.cost(y, p) AS cost FROM rows")
        ff.install(connection, persist=True)
        # The last statement fails, after the metric's macros have been replaced.
        generate_statements = Macro.generate_statements
        monkeypatch.setattr(
            Macro,
            "generate_statements",
            lambda macro, schema: generate_statements(macro, schema) + FAILURE * (macro.name == "_cost_manifest"),
        )
        with pytest.raises(duckdb.Error, match="interrupted"):
            ff.install(connection, persist=True, metrics=[ff.parse_metric("cost", "fn")])
    with duckdb.connect(database_path, read_only=True) as connection:
        assert fetch_scalar(connection, "FROM scores") == pytest.approx(1.2)
        comment = fetch_scalar(connection, "SELECT comment FROM duckdb_functions() WHERE function_name = 'f1'")
        assert comment == ff.f1.description


def test_a_later_format_is_not_overwritten(database_path):
    with duckdb.connect(database_path) as connection:
        ff.install(connection, persist=True)
        connection.execute("COMMENT ON MACRO ff._manifest IS 'fourfold format 99'")
        with pytest.raises(ff.InputError, match="later version"):
            ff.install(connection, persist=True)


def test_a_metric_is_added_in_memory_beside_stored_macros(database_path):
    with duckdb.connect(database_path) as connection:
        ff.install(connection, persist=True, metrics=[cost])
    with duckdb.connect(database_path, read_only=True) as connection:
        ff.install(connection, metrics=[cost, ff.fbeta.using(beta=2)])
        assert fetch_scalar(connection, "SELECT ff.fbeta_2(y, p) FROM rows") == pytest.approx(2 / 3)
        ff.install(connection, metrics=[ff.parse_metric("cost", "fn / n")])
        assert fetch_scalar(connection, "SELECT ff.cost(y, p) FROM rows") == pytest.approx(0.2)


def test_a_file_named_ff_is_written_to_only_on_request(tmp_path):
    path = create_database(tmp_path / "ff.duckdb")
    with duckdb.connect(path) as connection, pytest.raises(ff.InputError, match="persist=True"):
        ff.install(connection)
    assert not list_stored_macros(path)
    with duckdb.connect(path) as connection:
        ff.install(connection, persist=True)
        ff.install(connection)
        assert_metric_value(connection)
        assert fetch_scalar(connection, "SELECT jaccard('ab', 'bc')") == pytest.approx(1 / 3)


@pytest.mark.parametrize("persist", [False, True])
def test_the_users_schema_named_ff_keeps_working(database_path, persist):
    with duckdb.connect(database_path) as connection:
        connection.execute("CREATE SCHEMA ff; CREATE TABLE ff.mine AS SELECT 7; CREATE MACRO ff.twice(x) AS 2 * x")
        ff.install(connection, persist=persist)
        ff.install(connection, persist=persist, metrics=[cost])
        assert_metric_value(connection, "cost", 1.2)
        connection.execute("CREATE TABLE ff.more AS SELECT ff.twice(#1) + jaccard('a', 'a') FROM ff.mine")
    with duckdb.connect(database_path) as connection:
        assert fetch_scalar(connection, "FROM ff.more") == 15
    assert ("f1" in list_stored_macros(database_path)) == persist


@pytest.mark.parametrize("persist", [False, True])
@pytest.mark.parametrize("namespace_ddl", ["CREATE SCHEMA ff", "ATTACH ':memory:' AS ff"])
def test_the_users_macro_is_never_replaced(database_path, namespace_ddl, persist):
    with duckdb.connect(database_path) as connection:
        connection.execute(f"{namespace_ddl}; CREATE MACRO ff.F1(x) AS 'mine'")
        with pytest.raises(ff.InputError, match="ff"):
            ff.install(connection, persist=persist)
        assert fetch_scalar(connection, "SELECT ff.f1(0)") == "mine"


def test_a_table_in_the_macro_catalog_is_not_dropped(database_path):
    with duckdb.connect(database_path) as connection:
        ff.install(connection)
        connection.execute("CREATE TABLE ff.notes AS SELECT 7")
        with pytest.raises(ff.InputError, match="DETACH"):
            ff.install(connection, persist=True)
        assert fetch_scalar(connection, "FROM ff.notes") == 7


@pytest.mark.parametrize("persist", [False, True])
def test_an_open_transaction_stays_open(database_path, persist):
    with duckdb.connect(database_path) as connection:
        connection.execute("BEGIN; CREATE TABLE draft AS SELECT 1")
        ff.install(connection, persist=persist)
        assert_metric_value(connection)
        connection.execute("INSERT INTO draft VALUES (2); ROLLBACK")
        assert fetch_scalar(connection, "SELECT count(*) FROM duckdb_tables()") == 1


@pytest.mark.parametrize("name", ["f1", "PPV", "evaluate", "recall_from_counts"])
def test_a_metric_cannot_take_the_name_of_a_macro(name):
    with pytest.raises(ff.InputError, match=name.lower()):
        ff.install(duckdb.connect(), metrics=[ff.parse_metric(name, "tp")])


def test_a_metric_may_have_any_other_name(database_path):
    name = 'it\'s "É"\n{0} %s; --'
    with duckdb.connect(database_path) as connection:
        ff.install(connection, metrics=[ff.parse_metric(name, "fn / n")])
        ff.install(connection, persist=True)
        result = connection.execute("FROM ff.evaluate('rows', 'y', 'p', metrics := [?], ci := 0.9)", [name])
        assert (result.description[2][0], result.fetchone()[2]) == (name, 0.2)


@pytest.mark.parametrize("persist", [False, True])
def test_concurrent_installs_all_succeed(database_path, persist):
    with duckdb.connect(database_path) as connection, ThreadPoolExecutor(4) as executor:
        futures = [executor.submit(ff.install, connection.cursor(), persist=persist, metrics=cost) for _ in range(4)]
        assert [future.result() for future in futures] == [None] * 4
        assert_metric_value(connection, "cost", 1.2)


def test_an_old_storage_version_is_unchanged_until_the_upgrade_step_in_the_error(tmp_path):
    path = tmp_path / "old.duckdb"
    with duckdb.connect() as connection:
        connection.execute(f"ATTACH '{path}' AS db (STORAGE_VERSION 'v1.0.0'); USE db; {CREATE_ROWS_SQL}")
    before = path.read_bytes()
    with duckdb.connect(path) as connection:
        ff.install(connection)
        with pytest.raises(ff.InputError, match=r"storage version v1\.0\.0") as error:
            ff.install(connection, persist=True)
        assert_metric_value(connection)
    assert path.read_bytes() == before
    with duckdb.connect() as connection:
        connection.execute(re.search("ATTACH .*;", str(error.value))[0].replace("<file>", str(path)))
        ff.install(connection, persist=True)
    with duckdb.connect(path) as connection:
        assert_metric_value(connection, "mcc", 1 / 6)


def test_a_macro_that_the_user_replaced_is_not_replaced_again(database_path):
    with duckdb.connect(database_path) as connection:
        ff.install(connection, persist=True)
        connection.execute("CREATE OR REPLACE MACRO ff.lift(x) AS 'mine'")
        with pytest.raises(ff.InputError, match=r"ff\.lift of your own"):
            ff.install(connection, persist=True)


def test_install_reads_exactly_the_generated_macros():
    assert read_macros("builtin.sql") == [macro for section in generate_sections().values() for macro in section]
