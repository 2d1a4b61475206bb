"""Finds the input files, detects their formats and matches column names with their headers."""

import glob
import re
import shutil
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import BinaryIO, Self
from unicodedata import normalize

import duckdb
from pure_magic_rs import MagicDb

from fourfold._errors import InputError, build_unknown_name_error

# Keyed by the start of libmagic's description, because DuckDB and OLE files have no MIME type.
_COMPRESSIONS = {"gzip": "gzip", "Zstandard": "zstd"}
_FORMATS = {"Apache Parquet": "Parquet", "DuckDB": "DuckDB"}
_UNSUPPORTED_FORMATS = (
    *("Microsoft Excel", "Microsoft OOXML", "OpenDocument", "OLE 2", "Composite Document"),
    *("Zip archive", "XZ", "bzip2", "SQLite", "Apache Arrow"),
)
_load_magic_database = cache(MagicDb)


class UnknownColumnError(InputError):
    name: str


@dataclass(frozen=True)
class InputFile:
    path: Path
    name: str  # as shown in messages
    format: str
    compression: str

    @classmethod
    def from_path(cls, path: Path, name: str) -> Self:
        with path.open("rb") as stream:
            prefix = stream.read(4096)
        if not prefix:
            raise InputError(f"{name} is empty. Pass a file with a header and rows.")
        description = _load_magic_database().best_magic_buffer(prefix).message
        if description.startswith(_UNSUPPORTED_FORMATS):
            raise InputError(
                f"{name} has the unsupported format {description.split(',')[0]!r}. Save it as CSV or Parquet."
            )

        def look_up(table: dict[str, str], default: str) -> str:
            return next((value for key, value in table.items() if description.startswith(key)), default)

        # libmagic recognizes JSON only if it can parse all of it, and a pipe has no suffix.
        is_json = re.search(r"\.(jsonl?|ndjson)(\.\w+)?$", path.name.lower()) or re.match(rb'\s*\[?\s*\{\s*"', prefix)
        default_format = "Parquet" if path.suffix.lower() == ".parquet" else "JSON" if is_json else "CSV"
        return cls(path.absolute(), name, look_up(_FORMATS, default_format), look_up(_COMPRESSIONS, "uncompressed"))


@dataclass(frozen=True)
class ReadOptions:
    """The input files, and the flags that control how they are read."""

    connection: duckdb.DuckDBPyConnection
    files: Sequence[InputFile]
    named_labels: Sequence[str]
    table: str | None
    encoding: str
    quoting: str | None
    null: Sequence[str]
    keep_labels: Sequence[str]
    decimal: str | None
    lookalikes: str | None
    date_format: str | None = None
    invalid: str | None = None


@dataclass(frozen=True)
class Scan:
    """A query that selects the requested columns as c0, c1 and so on."""

    sql: str
    is_text: bool = False
    has_semicolons: bool = False
    needs_fallback: Callable[[duckdb.Error], bool] = lambda error: False


def find_files(patterns: Sequence[str], temporary_directory: Path) -> list[InputFile]:
    files = [file for pattern in patterns for file in _expand_pattern(pattern, temporary_directory)]
    return list({file.path.resolve(): file for file in files}.values())


def _expand_pattern(pattern: str, temporary_directory: Path) -> list[InputFile]:
    path = Path(pattern).expanduser()
    if pattern == "-":
        return [_spool_stream(sys.stdin.buffer, "Standard input", temporary_directory)]
    if path.is_file():
        return [InputFile.from_path(path, pattern)]
    if path.is_dir():
        # Spark writes marker files such as _SUCCESS beside the data.
        names = glob.glob(f"{glob.escape(str(path))}/**/[!_]*", recursive=True)
    elif path.exists():
        with path.open("rb") as pipe:
            return [_spool_stream(pipe, pattern, temporary_directory)]
    else:
        names = glob.glob(str(path), recursive=True)
    files = [InputFile.from_path(Path(name), name) for name in sorted(names) if Path(name).is_file()]
    if not files:
        raise InputError(f"No file matches {pattern!r}. Check the path, or pass --dialect for a warehouse table.")
    return files


def _spool_stream(stream: BinaryIO, name: str, temporary_directory: Path) -> InputFile:
    """Copy `stream` to a file, because a pipe can be read only once."""
    path = temporary_directory / f"pipe{len(list(temporary_directory.iterdir()))}"
    with path.open("wb") as copy:
        shutil.copyfileobj(stream, copy)
    return InputFile.from_path(path, name)


def escape_paths(files: Iterable[InputFile]) -> list[str]:
    """Escape glob syntax, which DuckDB would expand."""
    return [glob.escape(str(file.path)) for file in files]


@cache
def normalize_name(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", normalize("NFKC", name).strip().casefold())


def find_column_indices(names: Sequence[str], header: Sequence[str], file: InputFile) -> tuple[int, ...]:
    """Return the index of each name in `header`. Case and spacing only break ties."""
    names_by_index: dict[int, str] = {}
    for name in names:
        candidates = [index for index, column in enumerate(header) if normalize_name(column) == normalize_name(name)]
        matches = [index for index in candidates if header[index] == name] or candidates
        if not matches:
            error = UnknownColumnError(f"{file.name}: {build_unknown_name_error('column', name, filter(None, header))}")
            error.name = name
            raise error
        if len(matches) > 1:
            raise InputError(f"{file.name} has {len(matches)} columns named {name!r}. Rename all but one.")
        for index, other_name in names_by_index.items():
            if index == matches[0] or other_name.lower() == name.lower():
                raise InputError(f"DuckDB treats {other_name!r} and {name!r} as the same column. Rename one of them.")
        names_by_index[matches[0]] = name
    return tuple(names_by_index)
