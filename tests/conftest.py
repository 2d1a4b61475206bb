"""Runs each test that takes `engine` on every selected engine: `pytest --engines local,postgres`, or `all`."""

import os
import sys
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("support")

from support.aggregates import AGGREGATES, CONTEXTS  # noqa: E402
from support.engines import INTERFACES, LOCAL_ENGINES  # noqa: E402

OPT_IN_ENGINES = INTERFACES | AGGREGATES | CONTEXTS
FRAME_ENGINES = ["polars", "duckdb"]
WAREHOUSES = ["postgres", "clickhouse", "spark", "trino"]
ALL_MACROS = "all-macros"  # every test of a verb through the table macros, and not only those marked "macros"

settings.register_profile(
    "short", max_examples=16, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile("long", settings.get_profile("short"), max_examples=1000, derandomize=False)
settings.load_profile("short")


def pytest_addoption(parser):
    choices = ", ".join(["local", "all", *LOCAL_ENGINES, *OPT_IN_ENGINES, ALL_MACROS, *WAREHOUSES])
    parser.addoption("--engines", default="local", help=f"comma-separated, from: {choices}")
    parser.addoption("--thorough", action="store_true", help="run the tests marked `local` on every selected engine")


def pytest_configure(config):
    config.addinivalue_line("markers", "local: to save time, run only on Polars and DuckDB unless --thorough")
    config.addinivalue_line(
        "markers", f"also(*names): also run on these engines, from: {', '.join(LOCAL_ENGINES | OPT_IN_ENGINES)}"
    )
    if unknown := get_selected_engines(config) - {*LOCAL_ENGINES, *OPT_IN_ENGINES, ALL_MACROS, *WAREHOUSES}:
        raise pytest.UsageError(f"unknown --engines: {', '.join(sorted(unknown))}")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # idle BLAS threads busy-wait, and no test has a large matrix
    if sys.dont_write_bytecode:
        enable_bytecode_cache(config.rootpath / ".bytecode_cache")


def enable_bytecode_cache(directory):
    """Cache bytecode in `directory`. With PYTHONDONTWRITEBYTECODE, each subprocess would recompile every import."""
    sys.dont_write_bytecode, sys.pycache_prefix = False, str(directory)
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["PYTHONPYCACHEPREFIX"] = str(directory)


def pytest_xdist_auto_num_workers(config):
    """Run in one process if a JVM engine is selected: each worker would start its own, with a 3 GB heap."""
    return 0 if {"spark", "trino"} & get_selected_engines(config) else None


def get_selected_engines(config):
    aliases = {
        "local": [*LOCAL_ENGINES, *OPT_IN_ENGINES],
        "all": [*LOCAL_ENGINES, *OPT_IN_ENGINES, ALL_MACROS, *WAREHOUSES],
    }
    return {name for item in config.getoption("engines").split(",") for name in aliases.get(item, [item])}


def pytest_generate_tests(metafunc):
    definition = metafunc.definition
    is_local = definition.get_closest_marker("local") and not metafunc.config.getoption("thorough")
    defaults = FRAME_ENGINES if is_local else [*LOCAL_ENGINES, *WAREHOUSES]
    candidates = {
        "engine": dict.fromkeys(
            [*defaults, ALL_MACROS, *(name for mark in definition.iter_markers("also") for name in mark.args)]
        ),
        "frame_engine": [*FRAME_ENGINES, ALL_MACROS],
        "sql_engine": ["duckdb-sql", *WAREHOUSES],
        "warehouse": WAREHOUSES,
    }
    for fixture in candidates.keys() & metafunc.fixturenames:
        names = [name for name in candidates[fixture] if name in get_selected_engines(metafunc.config)]
        metafunc.parametrize(fixture, names, indirect=True)


def pytest_terminal_summary(terminalreporter, config):
    if skipped := [name for name in (ALL_MACROS, *WAREHOUSES) if name not in get_selected_engines(config)]:
        terminalreporter.write_line(f"Not run on {', '.join(skipped)}: pass --engines all to include them.")


@pytest.fixture(scope="session")
def get_engine():
    """Return a function from an engine's name to the engine. Each starts once and stops when the session ends."""
    with ExitStack() as exit_stack:

        @cache
        def get_engine(name):
            if name == ALL_MACROS:
                return get_engine("macros")
            if name not in WAREHOUSES:
                return (LOCAL_ENGINES | OPT_IN_ENGINES)[name]()
            from support import warehouses

            return exit_stack.enter_context(getattr(warehouses, f"start_{name}")())

        yield get_engine


@pytest.fixture
def engine(request, get_engine):
    return get_engine(request.param)


@pytest.fixture
def frame_engine(request, get_engine):
    """An engine whose column types are known before execution."""
    return get_engine(request.param)


@pytest.fixture
def sql_engine(request, get_engine):
    """An engine that runs SQL text: it has `dialect`, `store(frame)` and `fetch(sql)`."""
    return get_engine(request.param)


@pytest.fixture
def warehouse(request, get_engine):
    return get_engine(request.param)


@pytest.fixture(scope="session")
def shared_data():
    directory = Path(__file__).parents[2] / "shared" / "data"
    if not directory.is_dir():
        pytest.skip("the published data sets are not in ../shared/data")
    return directory
