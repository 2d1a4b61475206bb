"""Starts each warehouse for the shared suite, in a temporary directory, with no external network listener."""

import io
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import duckdb
import polars as pl
import polars.selectors as cs
from sqlglot import exp

from support.engines import SqlEngine, quote_identifier

TABLE = "predictions"


def cast_to_portable_types(frame):
    """Cast `frame` to types that every warehouse supports."""
    return frame.cast(
        {
            cs.categorical() | cs.enum() | cs.by_dtype(pl.Null): pl.String,
            cs.unsigned_integer(): pl.Int64,
            cs.datetime(time_zone=None): pl.Datetime("us"),
        }
    )


def get_column_types(frame, dialect):
    types = duckdb.from_arrow(frame.clear().to_arrow()).types
    return [exp.DataType.build(str(name), dialect="duckdb").sql(dialect) for name in types]


@cache
def get_polars_type(name, dialect):
    duckdb_type = exp.DataType.build(name, dialect=dialect).sql("duckdb")
    with duckdb.connect() as connection:
        connection.execute("SET TimeZone = 'UTC'")
        return connection.sql(f"SELECT CAST(NULL AS {duckdb_type})").pl().dtypes[0]


def build_frame(rows, types, dialect):
    schema = {name: get_polars_type(type_name, dialect) for name, type_name in types}
    return pl.DataFrame(rows, schema, orient="row")


def find_executable(name, *directories):
    path = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *map(str, directories)]))
    if not path:
        raise FileNotFoundError(f"{name} is not on PATH: .ci/run shows how to install it")
    return path


@contextmanager
def run_server(command, log, ready_message, **options):
    """Start `command`, wait until `log` contains `ready_message`, and terminate it when the block exits."""
    with log.open("w") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output, cwd=log.parent, **options)
    try:
        deadline = time.monotonic() + 180
        while ready_message not in log.read_text():
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{command[0]} did not start:\n{log.read_text()[-2000:]}")
            time.sleep(0.1)
        yield
    finally:
        process.terminate()
        process.wait()


class Postgres(SqlEngine):
    dialect = "postgres"

    def __init__(self, connection):
        self.connection, self.execute = connection, connection.execute

    def store(self, frame):
        frame = cast_to_portable_types(frame)
        columns = zip(map(quote_identifier, frame.columns), get_column_types(frame, self.dialect), strict=True)
        self.execute(f"DROP TABLE IF EXISTS {TABLE}")
        self.execute(f"CREATE TABLE {TABLE} ({', '.join(map(' '.join, columns))})")
        with self.connection.cursor().copy(f"COPY {TABLE} FROM STDIN") as copy:
            for row in frame.iter_rows():
                copy.write_row(row)
        self.execute(f"ANALYZE {TABLE}")
        return TABLE

    def fetch(self, result):
        cursor = self.execute(result)
        types = [(column.name, column.type_display) for column in cursor.description]
        return build_frame(cursor.fetchall(), types, self.dialect)

    def count_scans(self, query):
        return sum(f"Scan on {TABLE}" in line for (line,) in self.execute(f"EXPLAIN {query}"))


@contextmanager
def start_postgres():
    import psycopg

    debian_directories = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
    with tempfile.TemporaryDirectory() as directory:
        shutil.chown(directory, user or os.geteuid())
        # A collation that is not binary, as in most real databases.
        locale = ["--encoding=UTF8", "--locale=C", "--locale-provider=icu", "--icu-locale=en-US"]
        initdb_command = [
            find_executable("initdb", *debian_directories),
            "data",
            "--username=postgres",
            "--no-sync",
            *locale,
        ]
        subprocess.run(initdb_command, cwd=directory, user=user, check=True, capture_output=True)
        command = [
            find_executable("postgres", *debian_directories),
            "-D",
            "data",
            "-F",
            "-h",
            "",
            "-k",
            directory,
            "--TimeZone=UTC",
        ]
        with (
            run_server(command, Path(directory, "log"), "ready to accept connections", user=user),
            psycopg.connect(host=directory, user="postgres", autocommit=True) as connection,
        ):
            connection.execute("SET statement_timeout = '60s'")
            yield Postgres(connection)


class ClickHouse(SqlEngine):
    dialect = "clickhouse"

    def __init__(self, session, directory):
        self.execute, self.parquet_path = session.query, Path(directory, "input.parquet")

    def store(self, frame):
        cast_to_portable_types(frame).write_parquet(self.parquet_path)
        self.execute(f"CREATE OR REPLACE TABLE {TABLE} ENGINE = Memory AS FROM file('{self.parquet_path}') SELECT *")
        return TABLE

    def fetch(self, result):
        return pl.read_ipc_stream(io.BytesIO(self.execute(result, "ArrowStream").bytes()))

    def count_scans(self, query):
        rows = self.fetch(f"SELECT * FROM {TABLE}").height
        return self.execute(query).storage_rows_read() // rows


@contextmanager
def start_clickhouse():
    from chdb.session import Session

    with tempfile.TemporaryDirectory() as directory, Session(f"{directory}/data") as session:
        session.query("SET session_timezone = 'UTC'")
        yield ClickHouse(session, directory)


class Spark(SqlEngine):
    """Verbs receive a PySpark frame; `store` and `fetch` also support SQL text."""

    dialect = "spark"

    def __init__(self, session):
        self.session, self.execute = session, session.sql

    def load(self, frame):
        return self.session.createDataFrame(
            cast_to_portable_types(frame).to_arrow(compat_level=pl.CompatLevel.oldest())
        )

    def store(self, frame):
        self.load(frame).createOrReplaceTempView(TABLE)
        return TABLE

    def fetch(self, result):
        return pl.from_arrow((self.session.sql(result) if isinstance(result, str) else result).toArrow())

    def count_scans(self, query):
        plan = self.execute(f"EXPLAIN {query}").first()[0]
        return sum("Scan" in line and "actual#" in line for line in plan.splitlines())


SMALL_DATA_SETTINGS = {
    "spark.sql.shuffle.partitions": "2",
    "spark.sql.optimizer.excludedRules": "org.apache.spark.sql.catalyst.optimizer.ConvertToLocalRelation",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
}


@contextmanager
def start_spark(master="local[2]", settings=SMALL_DATA_SETTINGS):
    from pyspark.sql import SparkSession

    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    with tempfile.TemporaryDirectory() as directory:
        base_settings = {
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.log.level": "OFF",
            "spark.driver.host": "127.0.0.1",
            "spark.driver.memory": "3g",
            "spark.sql.session.timeZone": "UTC",
            "spark.sql.warehouse.dir": directory,
        }
        with SparkSession.builder.master(master).config(map=base_settings | settings).getOrCreate() as session:
            yield Spark(session)


class Trino(SqlEngine):
    dialect = "trino"

    def __init__(self, connection):
        self.cursor = connection.cursor()

    def execute(self, statement):
        return self.cursor.execute(statement).fetchall()

    def store(self, frame):
        # The rows are sent as one JSON literal, since a long VALUES list takes Trino minutes to plan.
        frame = cast_to_portable_types(frame)
        renamed = frame.rename(
            {name: f"c{index}" for index, name in enumerate(frame.columns)}
        )  # a name may be a pattern
        text_rows = renamed.cast({cs.float(): pl.Float64}).cast({~cs.nested(): pl.String}).rows()
        rows = exp.Literal.string(json.dumps(text_rows)).sql(self.dialect)
        columns = []
        for index, (name, type_name) in enumerate(zip(frame.columns, get_column_types(frame, "trino"), strict=True)):
            cell = f"cells[{index + 1}]" if frame[name].dtype.is_nested() else f"CAST(cells[{index + 1}] AS VARCHAR)"
            if frame[name].dtype.is_float():
                cell = f"REPLACE({cell}, 'inf', 'Infinity')"
            columns.append(f"CAST({cell} AS {type_name}) AS {quote_identifier(name)}")
        source = f"UNNEST(CAST(JSON {rows} AS ARRAY(ARRAY(JSON)))) AS t(cells)"
        self.execute(f"DROP TABLE IF EXISTS {TABLE}")
        self.execute(f"CREATE TABLE {TABLE} AS SELECT {', '.join(columns)} FROM {source}")
        return TABLE

    def fetch(self, result):
        rows = self.execute(result)
        return build_frame(rows, [column[:2] for column in self.cursor.description], self.dialect)

    def count_scans(self, query):
        return self.execute(f"EXPLAIN {query}")[0][0].count("table = memory:")


@contextmanager
def start_trino():
    from trino.dbapi import connect
    from trino.exceptions import TrinoQueryError

    home = Path(find_executable("trino-server")).parents[1] / "opt/trino-server"  # conda-forge's layout
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        settings = {
            "config.properties": [
                f"http-server.http.port={port}",
                f"discovery.uri=http://127.0.0.1:{port}",
                f"plugin.dir={directory}/plugin",
                "query.max-length=100000000",
                "sql.default-function-catalog=memory",
                "sql.default-function-schema=default",
                "sql.path=memory.default",
            ],
            "node.properties": [
                "node.environment=test",
                "node.bind-ip=127.0.0.1",
                "node.internal-address=127.0.0.1",
            ],
            "jvm.config": [
                "-Xmx3G",
                "-XX:TieredStopAtLevel=1",
                "-XX:ReservedCodeCacheSize=256M",  # with only the first tier the default is 48 MB, which overflows
                "-Djdk.attach.allowAttachSelf=true",
            ],
            "catalog/memory.properties": ["connector.name=memory"],
        }
        for path in ("catalog", "plugin"):
            (directory / path).mkdir()
        for path, lines in settings.items():
            (directory / path).write_text("\n".join(lines))
        # Load only the memory connector: loading all fifty takes a minute.
        (directory / "plugin/memory").symlink_to(home / "plugin/memory")
        command = [home / "bin/launcher", "run", "--etc-dir", directory, "--data-dir", directory / "data"]
        with run_server(command, directory / "log", "SERVER STARTED"):
            address = {"host": "127.0.0.1", "port": port, "user": "test", "timezone": "UTC"}
            engine = Trino(connect(**address, catalog="memory", schema="default"))
            for _ in range(60):  # the node announces its catalog some seconds after it has started
                with suppress(TrinoQueryError):
                    engine.execute("CREATE TABLE IF NOT EXISTS ready AS SELECT 1 AS one")
                    engine.execute("SELECT one, COUNT(*) FROM ready GROUP BY one ORDER BY one")
                    break
                time.sleep(0.5)
            yield engine
