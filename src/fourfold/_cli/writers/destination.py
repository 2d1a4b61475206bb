"""Delivers output to standard output, a device or, atomically, a file."""

import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from fourfold._errors import InputError


@contextmanager
def open_destination(output: str | None, input_paths: Sequence[Path] = ()) -> Iterator[Path]:
    """Yield a temporary path. Its content reaches `output` only if the block succeeds."""
    if output is None or output in ("-", "/dev/stdout"):
        with _create_temporary_path() as temporary_path:
            yield temporary_path
            _copy_to_stream(temporary_path, sys.stdout.buffer)
        return
    target = Path(output).expanduser()
    _validate_target(target, input_paths)
    if target.exists() and not target.is_file():
        with _create_temporary_path() as temporary_path, target.open("wb") as device:
            yield temporary_path
            _copy_to_stream(temporary_path, device)
        return
    # A rename is atomic only within one file system.
    with _create_temporary_path(target.resolve().parent) as temporary_path:
        yield temporary_path
        with suppress(FileNotFoundError):
            shutil.copymode(target, temporary_path)
        temporary_path.replace(target.resolve())


@contextmanager
def _create_temporary_path(parent: Path | None = None) -> Iterator[Path]:
    with TemporaryDirectory(prefix=".fourfold-", dir=parent) as directory:
        yield Path(directory, "output")


def _copy_to_stream(path: Path, stream: BinaryIO) -> None:
    with path.open("rb") as source:
        shutil.copyfileobj(source, stream)
    stream.flush()


def _validate_target(target: Path, input_paths: Sequence[Path]) -> None:
    if target.is_dir() or not target.parent.is_dir():
        raise InputError(f"Cannot write {str(target)!r}. Pass --output a file name in an existing directory.")
    if target.is_file():
        input_stats = [path.stat() for path in input_paths]
        with suppress(OSError, ValueError, AttributeError):
            input_stats.append(os.fstat(sys.stdin.fileno()))
        if any(os.path.samestat(target.stat(), stat) for stat in input_stats):
            raise InputError(f"--output {str(target)!r} is the input. Pass another file name.")
