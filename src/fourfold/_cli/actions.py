"""The implementation of each subcommand."""

import sys
from pathlib import Path
from typing import Any

import duckdb

import fourfold as ff
from fourfold._cli.job import Job, open_connection, run_job
from fourfold._cli.limits import extract_limits, find_failures
from fourfold._cli.messages import format_error, print_message
from fourfold._cli.readers.files import InputFile
from fourfold._cli.request import Request, parse_metric_flag
from fourfold._cli.scores import select_score_column
from fourfold._cli.writers import select_format, write_result, write_text
from fourfold._cli.writers.destination import open_destination
from fourfold._cli.writers.text import render_catalog
from fourfold._errors import InputError

EXIT_CHECK_FAILED, EXIT_BAD_INPUT = 1, 2


def run_command(command: str, flags: dict[str, Any]) -> None:
    try:
        if command in _ACTIONS:
            _ACTIONS[command](flags)
        elif flags["dialect"] is None:
            run_job(Request.from_flags(command, flags), flags, Job.run_verb)
        else:
            _write_sql(Request.from_flags(command, flags), flags)
    except BrokenPipeError:
        raise
    except (InputError, duckdb.Error, OSError, UnicodeError) as error:
        print_message(format_error(error))
        sys.exit(EXIT_BAD_INPUT)


def _write_sql(request: Request, flags: dict[str, Any]) -> None:
    table, *other_tables = flags["inputs"]
    if other_tables:
        raise InputError(f"--dialect takes one table name, but got {len(flags['inputs'])}. Pass only one.")
    if flags.get("time_zone"):
        raise InputError("A warehouse truncates times in its session's zone. Set it there, and remove --time-zone.")
    if flags["null"] or flags["lookalikes"] == "merge":
        raise InputError(
            "--null and --lookalikes merge apply only to files. With --dialect, clean the table in a view."
        )
    sql = select_score_column(request, None).run(ff.sql_table(table, dialect=flags["dialect"]))
    with open_destination(flags["output"], [Path(table)] if Path(table).is_file() else []) as path:
        write_text(sql, path)


def _check_limits(flags: dict[str, Any]) -> None:
    limits, request = extract_limits(Request.from_flags("evaluate", flags))
    failures = run_job(request, flags, lambda job: find_failures(job.run_verb(), limits))
    for failure in failures:
        print_message(f"Failed: {failure}")
    if failures:
        sys.exit(EXIT_CHECK_FAILED)
    print_message(f"Passed: {', '.join(map(str, limits))}.")


def _write_html(flags: dict[str, Any]) -> None:
    try:
        from fourfold._cli.report import render_report
    except ModuleNotFoundError as error:
        raise InputError(f"The HTML report needs {error.name}. Install fourfold with its `plot` extra.") from None

    run_job(Request.from_flags("html", flags), flags, lambda job: write_text(render_report(job), job.output_path))


def _install_macros(flags: dict[str, Any]) -> None:
    path = Path(flags["database"]).expanduser()
    # DuckDB would also open a CSV or Parquet file, as a view in memory.
    if path.exists() and (file_format := InputFile.from_path(path, str(path)).format) != "DuckDB":
        raise InputError(f"{path} is {file_format}, not a DuckDB database. Pass a database or a new file name.")
    metrics = [parse_metric_flag(text) for text in flags["metrics"]]
    with duckdb.connect(path.absolute()) as connection:
        ff.install(connection, persist=True, metrics=metrics)
    print_message(f"The ff macros are in {path}. Try: SELECT ff.f1(actual, predicted) FROM your_table")


def _list_metrics(flags: dict[str, Any]) -> None:
    output_format = select_format(flags["format"], flags["output"])
    with open_connection() as (connection, directory), open_destination(flags["output"]) as path:
        ff.catalog().write_parquet(directory / "catalog.parquet")
        catalog = connection.read_parquet(str(directory / "catalog.parquet"))
        if output_format == "table":
            write_text(render_catalog(catalog), path)
        else:
            write_result(catalog, Request("metrics", {}), output_format, path)


_ACTIONS = {"check": _check_limits, "html": _write_html, "install": _install_macros, "metrics": _list_metrics}
