"""Runs the command line in this process, or in a subprocess for tests of process behavior."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

from click.testing import CliRunner

from fourfold._cli.commands import fourfold

EXAMPLE_CSV = Path(__file__).parents[2] / "examples" / "predictions.csv"
CLI_COMMAND = [sys.executable, "-m", "fourfold"]


def build_arguments(verb, source, flags):
    return [verb, *([str(source)] if source else []), *shlex.split(flags)]


def run_cli(verb, source=None, flags="", stdin=None):
    return CliRunner().invoke(fourfold, build_arguments(verb, source, flags), input=stdin, catch_exceptions=False)


def get_stdout(verb, source=None, flags="", stdin=None):
    result = run_cli(verb, source, flags, stdin)
    assert result.exit_code == 0, result.stderr
    return result.stdout


def get_json_rows(verb, source=None, flags="", stdin=None):
    return json.loads(get_stdout(verb, source, f"{flags} --format json", stdin), parse_constant=_reject_constant)


def get_error_message(verb, source=None, flags="", stdin=None):
    result = run_cli(verb, source, flags, stdin)
    assert (result.exit_code, result.stdout) == (2, ""), result.stderr
    return result.stderr


def spawn_cli(verb, source=None, flags="", **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([*CLI_COMMAND, *build_arguments(verb, source, flags)], **pipes | options)


def write_file(directory, content, name="predictions.csv"):
    path = directory / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def _reject_constant(constant):
    raise AssertionError(f"{constant} is not JSON")
