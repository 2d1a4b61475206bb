"""One run of a subcommand: its connection, temporary directory, input and output."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb

from fourfold._backends.sql import render_sql
from fourfold._cli.flags import READER_FLAGS
from fourfold._cli.messages import print_note
from fourfold._cli.progress import run_with_progress
from fourfold._cli.readers import ReadOptions, read_columns
from fourfold._cli.readers.files import find_files
from fourfold._cli.readers.labels import find_lookalikes
from fourfold._cli.request import Request
from fourfold._cli.scores import run_request, select_score_column
from fourfold._cli.writers import select_format, write_result
from fourfold._cli.writers.destination import open_destination
from fourfold._planning.features import MAX_FLOAT_VALUES


@dataclass(frozen=True)
class Job:
    request: Request
    read_options: ReadOptions
    temporary_directory: Path
    output_format: str
    output_path: Path

    def run_verb(self) -> duckdb.DuckDBPyRelation:
        """Materialize the verb's result, write it to `output_path` and return it."""
        request = self.request
        read_columns(self.read_options, request.roles, lambda rows: run_request(request, rows).create("result"))
        result = self.read_options.connection.table("result")
        for key in request.get_names("by") + (["model"] if request.verb == "compare" else []):
            self._report_lookalikes(_fetch_texts(result, key), key)
        for feature in request.get_names("features"):
            segments = _fetch_texts(result.filter(render_sql(t"feature = {feature}")), "segment")
            self._report_lookalikes(segments, feature)
            # Amounts such as 12.50 are text in a key, so the verb's own limit does not apply to them.
            if len(segments) > MAX_FLOAT_VALUES:
                print_note(f"Feature {feature!r} has {len(segments):,} values. If they are numbers, pass --bins.")
        write_result(result, request, self.output_format, self.output_path)
        return result

    def _report_lookalikes(self, texts: list[str], column_name: str) -> None:
        if self.read_options.lookalikes != "keep":
            for first, second, *_ in find_lookalikes(texts)[:1]:
                print_note(f"{first!r} and {second!r} look alike, but are scored as two values of {column_name!r}.")


def run_job[T](request: Request, flags: Mapping[str, Any], function: Callable[[Job], T]) -> T:
    output_format = select_format(flags.get("format"), flags["output"])
    with open_connection(flags.get("time_zone")) as (connection, directory):
        files = find_files(flags["inputs"], directory)
        reader_flags = {name: flags[name] for name in READER_FLAGS if name in flags}
        # A confusion matrix lists wrong predictions, so their text must be read unchanged.
        is_listed = request.verb == "confusion_matrix" and flags["invalid"] == "wrong"
        reader_flags["invalid"] = "keep" if is_listed else flags.get("invalid")
        options = ReadOptions(connection, files, request.named_labels, **reader_flags)
        with open_destination(flags["output"], [file.path for file in files]) as path:
            return run_with_progress(
                connection,
                lambda: function(Job(select_score_column(request, options), options, directory, output_format, path)),
            )


@contextmanager
def open_connection(time_zone: str | None = None) -> Iterator[tuple[duckdb.DuckDBPyConnection, Path]]:
    """Yield a connection and its temporary directory."""
    with (
        TemporaryDirectory(prefix="fourfold-") as directory,
        # By default DuckDB spills into the working directory.
        duckdb.connect(config={"temp_directory": f"{directory}/spill"}) as connection,
    ):
        connection.execute(render_sql(t"SET TimeZone = {'UTC' if time_zone is None else time_zone}"))
        yield connection, Path(directory)


def _fetch_texts(result: duckdb.DuckDBPyRelation, name: str) -> list[str]:
    """Return the distinct values of a text column, and none for another type."""
    column = result.select(render_sql(t"{name:identifier}"))
    return [text for (text,) in column.distinct().fetchall() if text] if column.types[0].id == "varchar" else []
