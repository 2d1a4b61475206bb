"""Runs long queries with a progress bar, and cancels them on Ctrl-C."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from threading import RLock

import click
import duckdb
from tqdm import tqdm

PROGRESS_DELAY_SECONDS = 1.0
POLL_INTERVAL_SECONDS = 0.1

# The carriage return lets a note overwrite the bar.
_BAR_FORMAT = "{percentage:3.0f}% |{bar:30}|\r"

tqdm.set_lock(RLock())  # the default is a multiprocessing lock, which starts a resource tracker process


def run_with_progress[T](connection: duckdb.DuckDBPyConnection, function: Callable[[], T]) -> T:
    """Call `function` on a worker thread, because DuckDB does not handle signals during a query."""
    context = click.get_current_context()

    def run_in_context() -> T:
        with context.scope(cleanup=False):
            return function()

    # DuckDB would print its own bar to standard output.
    connection.execute("SET enable_progress_bar = true; SET enable_progress_bar_print = false")
    with (
        ThreadPoolExecutor(1) as executor,
        tqdm(
            total=100, delay=PROGRESS_DELAY_SECONDS, miniters=0, leave=False, disable=None, bar_format=_BAR_FORMAT
        ) as bar,
    ):
        future = executor.submit(run_in_context)
        try:
            while not wait([future], POLL_INTERVAL_SECONDS).done:
                if (percent := connection.query_progress()) >= 0:
                    bar.update(int(percent) - bar.n)
            return future.result()
        finally:
            while not future.done():
                connection.interrupt()
                wait([future], POLL_INTERVAL_SECONDS)
