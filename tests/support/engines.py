"""Engine adapters. Each runs a verb on a Polars frame and returns a Polars frame, so a test is written once."""

import warnings
from datetime import date

import duckdb
import numpy as np
import polars as pl
import pytest

import fourfold as ff


class Engine:
    """Subclasses convert the input in `load` and the result in `fetch`."""

    def run(self, verb, frame, actual="actual", predicted="predicted", **options):
        return self.fetch(verb(self.load(frame), actual, predicted, **options))

    def load(self, frame):
        raise NotImplementedError

    def fetch(self, result):
        raise NotImplementedError


class SqlEngine(Engine):
    """Executes the SQL generated for `ff.sql_table`. Subclasses define `dialect`, `store` and `fetch`."""

    dialect: str

    def load(self, frame):
        return ff.sql_table(self.store(frame), dialect=self.dialect)

    def store(self, frame):
        """Write `frame` to a table and return the table's name."""
        raise NotImplementedError


class Polars(Engine):
    def load(self, frame):
        return frame

    def fetch(self, result):
        assert isinstance(result, pl.DataFrame)
        return result


class LazyPolars(Engine):
    def load(self, frame):
        return frame.lazy()

    def fetch(self, result):
        return result.collect()


class Pandas(Engine):
    def load(self, frame):
        return frame.to_pandas()

    def fetch(self, result):
        return pl.from_pandas(result)


class Arrow(Engine):
    def load(self, frame):
        return frame.to_arrow()

    def fetch(self, result):
        return pl.from_arrow(result)


class DuckDB(Engine):
    def __init__(self):
        self.connection = duckdb.connect()
        self.connection.execute("SET TimeZone = 'UTC'")

    def store(self, frame):
        self.connection.register("input_frame", frame.to_arrow())
        self.connection.execute("CREATE OR REPLACE TABLE predictions AS FROM input_frame")
        return "predictions"

    def load(self, frame):
        return self.connection.table(self.store(frame))

    def fetch(self, result):
        return result.pl()

    def run_query(self, query):
        """Bind `query` once. `connection.sql(query).pl()` binds it twice, and binding dominates on small tables."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Arrow output on a DB-API result makes an extra copy")
            return pl.from_arrow(self.connection.execute(query).to_arrow_table())


class DuckDBSql(DuckDB):
    dialect = "duckdb"
    load = SqlEngine.load

    def execute(self, statement):
        self.connection.execute(statement)

    def fetch(self, result):
        return self.run_query(result)


class TableMacros(DuckDB):
    def __init__(self):
        super().__init__()
        ff.install(self.connection)

    def run(self, verb, frame, actual="actual", predicted="predicted", **options):
        if isinstance(predicted, dict):
            pytest.skip("table macros take no class probabilities")
        options = {name: self.install_metrics(value) for name, value in options.items()}
        if any(isinstance(feature, tuple) for feature in options.get("features", ())):
            options["features"] = [list(each) if isinstance(each, tuple) else [each] for each in options["features"]]
        arguments = [quote_literal(name) for name in (self.store(frame), actual, predicted)]
        arguments += [f'"{name}" := {quote_literal(value)}' for name, value in options.items()]
        return self.run_query(f"FROM ff.{verb.__name__}({', '.join(arguments)})")

    def install_metrics(self, value):
        """Install each metric object in an option's value, and return the value with their names instead."""
        match value:
            case ff.Metric():
                ff.install(self.connection, metrics=value)
                return value.name
            case list():
                return [self.install_metrics(item) for item in value]
            case dict():
                return {self.install_metrics(key): item for key, item in value.items()}
        return value


def quote_literal(value):
    """Return `value` as a DuckDB literal."""
    match value:
        case None:
            return "NULL"
        case str():
            return "'" + value.replace("'", "''") + "'"
        case list() | tuple() | range() | np.ndarray():
            return f"[{', '.join(map(quote_literal, value))}]"
        case dict():
            fields = [f"{quote_literal(name)}: {quote_literal(item)}" for name, item in value.items()]
            return f"{{{', '.join(fields)}}}" if fields else "NULL"
        case float():
            return f"'{float(value)}'::DOUBLE"
        case date():
            return f"'{value}'"
    return str(value)


def quote_identifier(name):
    return '"' + name.replace('"', '""') + '"'


LOCAL_ENGINES = {"polars": Polars, "polars-lazy": LazyPolars, "duckdb": DuckDB, "duckdb-sql": DuckDBSql}
INTERFACES = {"macros": TableMacros, "pandas": Pandas, "arrow": Arrow}
