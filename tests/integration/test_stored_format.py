"""A database with the macros of stored format 1 keeps its estimates through every kind of installation."""

import shutil
from pathlib import Path

import duckdb
import pytest

import fourfold as ff

SQL_DIRECTORY = Path(__file__).parents[2] / "sql"
SCORES_QUERY = """
    SELECT
        ff.f1(y, p), ff.cost(y, p), ff.loss(y, p, miss := 2, weight := w), ff.cost_from_counts(2, 1, 1, 1),
        ff.fbeta_2(y, c, average := 'macro'), ff._cost_formula(2, 1, 1, 1), ff.hit_rate(y, c),
        ff.squared_error(y, w / 4)
    FROM rows
"""
INSTALLERS = {
    "memory": ff.install,
    "persist": lambda connection: ff.install(connection, persist=True),
    "persist script": lambda connection: connection.execute((SQL_DIRECTORY / "duckdb_persist.sql").read_text("utf-8")),
}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    path = tmp_path_factory.mktemp("format_1") / "scores.duckdb"
    with duckdb.connect(path) as connection:
        connection.execute(Path(__file__).with_name("stored_format_1.sql").read_text("utf-8"))
        rows = "(1, 1, 1, 1), (1, 0, 2, 2), (0, 1, 3, 1), (0, 0, 1, 0), (1, 1, 2, 1)"
        connection.execute(f"CREATE TABLE rows AS FROM (VALUES {rows}) AS t(y, p, w, c)")
        connection.execute(f"CREATE VIEW scores AS {SCORES_QUERY}")
        return path, connection.execute("FROM scores").fetchone()


@pytest.fixture
def database_path(original, tmp_path):
    return shutil.copy(original[0], tmp_path)


def assert_estimates(connection, expected):
    for query in ("FROM scores", SCORES_QUERY):
        assert connection.execute(query).fetchone() == pytest.approx(expected)


def assert_uses_current_macros(connection, metric):
    with pytest.raises(duckdb.Error, match="does not occur"):  # format 1 had no such check
        connection.execute(f"SELECT ff.{metric}('fraud', 'ok', positive := 'Fraud')").fetchall()


@pytest.mark.parametrize("installer", INSTALLERS)
def test_views_and_user_metrics_keep_their_estimates(original, database_path, installer):
    _, expected = original
    assert expected[:2] == pytest.approx((2 / 3, 1.2))
    with duckdb.connect(database_path, read_only="memory" in installer) as connection:
        INSTALLERS[installer](connection)
        assert_uses_current_macros(connection, "f1" if "script" in installer else "cost")
        assert_estimates(connection, expected)
    with duckdb.connect(database_path) as connection:
        assert_estimates(connection, expected)
        ff.install(connection, persist=True)
        assert_estimates(connection, expected)
        assert_uses_current_macros(connection, "cost")
        query = "SELECT function_name FROM duckdb_functions() WHERE comment LIKE 'fourfold format 1%'"
        assert connection.execute(query).fetchall() == []


def test_the_memory_script_does_not_hide_a_stored_user_metric(original, database_path):
    with duckdb.connect(database_path, read_only=True) as connection:
        with pytest.raises(duckdb.Error, match="metrics of your own"):
            connection.execute((SQL_DIRECTORY / "duckdb.sql").read_text("utf-8"))
        assert_estimates(connection.rollback(), original[1])


def test_a_view_that_names_a_user_metric_needs_the_python_installer(database_path):
    with duckdb.connect(database_path) as connection:
        connection.execute("CREATE VIEW metric_names AS SELECT 'cost'")
        with pytest.raises(duckdb.Error, match="metric_names names your metric cost"):
            INSTALLERS["persist script"](connection)
        ff.install(connection.rollback(), persist=True)
        query = "SELECT cost, cost_low < cost FROM ff.evaluate('rows', 'y', 'p', metrics := ['cost'], ci := 0.9)"
        assert connection.execute(query).fetchone() == (pytest.approx(1.2), True)


@pytest.mark.parametrize("metric", ["cost", "loss", "fbeta_2", "hit_rate"])
def test_a_migrated_metric_is_the_same_in_a_table_macro_as_in_an_aggregate(database_path, metric):
    with duckdb.connect(database_path) as connection:
        connection.execute("INSERT INTO rows VALUES (1, 0, 1, 0), (1, 0, 1, 2)")  # so that the classes score unequally
        expected = connection.execute(
            f"SELECT ff.{metric}(y, p), ff.{metric}(c, y, average := 'macro') FROM rows"
        ).fetchone()
        ff.install(connection)
        calls = [f"'y', 'p', metrics := '{metric}'", f"'c', 'y', metrics := '{metric}', average := 'macro'"]
        found = [connection.execute(f"FROM ff.evaluate('rows', {call})").fetchone()[-1] for call in calls]
        assert found == pytest.approx(expected)


def test_a_new_table_never_goes_into_the_in_memory_schema_that_hides_older_macros(database_path):
    with duckdb.connect(database_path) as connection:
        connection.execute("CREATE TABLE ff.notes AS SELECT 7")
        for _ in range(2):
            ff.install(connection)
            assert connection.execute("FROM ff.notes").fetchall() == [(7,)]
            with pytest.raises(duckdb.CatalogException):
                connection.execute("CREATE TABLE ff.more AS SELECT 1")
        ff.install(connection, persist=True)
        connection.execute("CREATE TABLE ff.more AS SELECT 1")
    with duckdb.connect(database_path) as connection:
        assert connection.execute("FROM ff.more").fetchall() == [(1,)]
