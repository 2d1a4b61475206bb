"""sql/duckdb.sql and sql/duckdb_persist.sql, in the DuckDB shell and together with `ff.install`."""

import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

import fourfold as ff

ROOT = Path(__file__).parents[2]
MEMORY, PERSIST = ".read sql/duckdb.sql", ".read sql/duckdb_persist.sql"
QUERY = "SELECT ff.recall(y, p) FROM (VALUES (1, 1), (1, 0)) AS t(y, p);"


def run_shell(database, *lines):
    """Return the shell's output and errors. Like an interactive session, it continues after an error."""
    command = [Path(sys.executable).with_name("duckdb"), "-no-init", "-list", "-noheader", database]
    script = "\n".join([".bail off", *lines])
    result = subprocess.run(command, input=script, cwd=ROOT, capture_output=True, text=True)
    return result.stdout, result.stderr


def count_stored_macros(path):
    with duckdb.connect(path, read_only=True) as connection:
        return connection.execute("SELECT count(*) FROM duckdb_functions() WHERE NOT internal").fetchone()[0]


def test_the_scripts_are_silent_and_repeatable_in_either_order(tmp_path):
    path, view = tmp_path / "my data.duckdb", f"CREATE OR REPLACE VIEW scores AS {QUERY} FROM scores;"
    assert run_shell(path, MEMORY, MEMORY, QUERY) == ("0.5\n", "")
    assert count_stored_macros(path) == 0
    lines = [MEMORY, PERSIST, view, MEMORY, view, MEMORY, QUERY, PERSIST, PERSIST, view]
    assert run_shell(path, *lines, "SELECT jaccard('a', 'a');") == ("0.5\n" * 4 + "1.0\n", "")
    assert run_shell(path, "FROM scores;", QUERY) == ("0.5\n" * 2, "")


@pytest.mark.parametrize(
    ("file_name", "setup", "script", "message"),
    [
        ("ff", "", MEMORY, "taken by the file"),
        ("db", "CREATE SCHEMA ff; CREATE TABLE ff.notes AS SELECT 1;", MEMORY, "a schema with your notes"),
        ("db", "ATTACH ':memory:' AS ff; CREATE MACRO ff.f1(x) AS 1;", MEMORY, "your macro ff.f1"),
        ("db", "ATTACH ':memory:' AS ff; CREATE TABLE ff.notes AS SELECT 1;", PERSIST, "it has your notes"),
        ("db", "ATTACH '{directory}/old.duckdb' (STORAGE_VERSION 'v1.0.0'); USE old;", PERSIST, "STORAGE_VERSION"),
    ],
)
def test_a_script_changes_nothing_on_a_conflict(tmp_path, file_name, setup, script, message):
    count_macros = "SELECT count(*) FROM duckdb_functions() WHERE NOT internal;"
    count_tables = "SELECT count(*) FROM duckdb_tables();"
    state = f"{count_macros} {count_tables}"
    output, errors = run_shell(tmp_path / f"{file_name}.duckdb", setup.format(directory=tmp_path), state, script, state)
    assert message in errors.splitlines()[0]
    assert output.split()[:2] == output.split()[2:]


def test_the_scripts_keep_a_metric_that_install_added(tmp_path):
    memory_script, persist_script = ((ROOT / line.split()[1]).read_text("utf-8") for line in (MEMORY, PERSIST))
    query = "SELECT ff.cost(1, 0), max(cost) FROM ff.evaluate('rows', 'y', 'p', metrics := ['cost'])"
    with duckdb.connect(tmp_path / "scores.duckdb") as connection:
        connection.execute("CREATE TABLE rows AS SELECT 1 AS y, 0 AS p")
        ff.install(connection, metrics=ff.parse_metric("cost", "5 * fn"))
        assert connection.execute(memory_script).execute(query).fetchall() == [(5, 5)]
        with pytest.raises(duckdb.Error, match="your metric cost"):
            connection.execute(persist_script)
        connection.rollback()
        ff.install(connection, persist=True)
        assert connection.execute(persist_script).execute(query).fetchall() == [(5, 5)]
