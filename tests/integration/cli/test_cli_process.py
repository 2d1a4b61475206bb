"""The command as a process: its imports, terminal output, signals and write failures."""

import os
import re
import select
import signal
import subprocess
import sys

import duckdb
import pytest
from support.command import EXAMPLE_CSV, get_error_message, get_stdout, spawn_cli, write_file

pty = pytest.importorskip("pty", reason="needs a POSIX terminal")
termios = pytest.importorskip("termios")


def build_command(setup_code, *arguments):
    return [sys.executable, "-c", f"{setup_code}; import fourfold.__main__", *map(str, arguments)]


def run_without_modules(modules, *arguments):
    setup_code = f"import sys; sys.modules.update(dict.fromkeys({modules.split()}))"
    return subprocess.run(build_command(setup_code, *arguments), capture_output=True, text=True)


@pytest.mark.parametrize("arguments", [["--help"], ["evaluate", "--help"], ["--version"]])
def test_help_loads_no_engine(arguments):
    result = run_without_modules("duckdb polars sqlglot altair fourfold._ir", *arguments)
    assert (result.returncode, result.stderr) == (0, "")


def test_scoring_needs_no_data_frame_library(tmp_path):
    path = write_file(tmp_path, "at,actual,predicted\n2024-03-31T23:30:00-04:00,1,1\n")
    flags = ["--time", "at", "--every", "month", "--time-zone", "America/New_York"]
    result = run_without_modules("pandas pyarrow numpy polars pytz altair", "evaluate", path, *flags)
    assert "2024-03-01" in result.stdout, result.stderr
    assert "2024-04-01" in get_stdout("evaluate", path, "--time at --every month")


def test_html_needs_only_the_plot_extra():
    assert "<svg" in run_without_modules("pandas pyarrow numpy pytz", "html", EXAMPLE_CSV, "--metric", "f1").stdout


def test_html_names_the_missing_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "altair", None)
    for name in ("fourfold._cli.report", "fourfold._cli.writers.html"):
        monkeypatch.delitem(sys.modules, name, raising=False)
    assert "`plot` extra" in get_error_message("html", EXAMPLE_CSV)


def test_output_is_utf8_in_any_locale(tmp_path):
    ascii_locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    process = spawn_cli("report", write_file(tmp_path, "actual,predicted\n猫,猫\n"), env=os.environ | ascii_locale)
    assert "猫" in process.communicate()[0].decode()


def test_broken_pipe_prints_no_error():
    with spawn_cli("curve", EXAMPLE_CSV, "--predicted score --by id --format json") as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_wide_table_wraps_in_a_narrow_terminal():
    controller, terminal = pty.openpty()
    spawn_cli(
        "evaluate", EXAMPLE_CSV, "--by model --ci 0.95", stdout=terminal, env=os.environ | {"COLUMNS": "80"}
    ).communicate()
    os.close(terminal)
    lines = os.read(controller, 100_000).decode().splitlines()
    os.close(controller)
    assert max(map(len, lines)) <= 80
    assert sum(line.startswith("champion") for line in lines) > 1


def test_redirected_input_is_not_overwritten(tmp_path):
    path = write_file(tmp_path, EXAMPLE_CSV.read_bytes())
    with path.open() as stdin:
        assert b"is the input" in spawn_cli("evaluate", "-", f"--output {path}", stdin=stdin).communicate()[1]


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_signal_cancels_the_query_and_deletes_temporary_files(tmp_path, signal_number):
    database = tmp_path / "large.duckdb"
    with duckdb.connect(database) as connection:
        connection.execute("CREATE VIEW v AS SELECT range % 2 AS actual, 1 AS predicted FROM range(10_000_000_000_000)")
    controller, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    setup_code = (
        "import signal, fourfold._cli.progress as progress; progress.PROGRESS_DELAY_SECONDS = 0.01; "
        "signal.signal(signal.SIGHUP, signal.SIG_DFL); signal.signal(signal.SIGINT, signal.default_int_handler)"
    )
    command = build_command(setup_code, "evaluate", database, "--output", tmp_path / "out.csv")
    with subprocess.Popen(command, stderr=terminal, env=os.environ | {"TMPDIR": str(tmp_path)}) as process:
        try:
            assert select.select([controller], [], [], 60)[0], "no progress bar"
            output = os.read(controller, 1000)
            process.send_signal(signal_number)
            assert process.wait(60) == 130
        finally:
            process.kill()
    if select.select([controller], [], [], 0)[0]:  # the first read may have returned everything
        output += os.read(controller, 100_000)
    os.close(controller)
    os.close(terminal)
    assert b"%" in output
    assert not re.search(b"[A-Za-z\n]", output)
    assert list(tmp_path.iterdir()) == [database]


def test_ignored_sighup_stays_ignored():
    setup_code = (
        "import atexit, signal; signal.signal(signal.SIGHUP, signal.SIG_IGN); "
        "atexit.register(lambda: print(signal.getsignal(signal.SIGHUP) == signal.SIG_IGN))"
    )
    assert subprocess.check_output(build_command(setup_code, "--version")).split()[-1] == b"True"


def test_failed_write_names_the_directory_and_keeps_the_old_file(tmp_path):
    target = write_file(tmp_path, "old", "out.csv")
    setup_code = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))"
    command = build_command(f"import sys; sys.dont_write_bytecode = True; {setup_code}", "curve", EXAMPLE_CSV)
    result = subprocess.run([*command, "--predicted", "score", "--output", target], capture_output=True, text=True)
    assert result.returncode == 2
    assert result.stderr.startswith(f"fourfold: Cannot write to {tmp_path.resolve()}: File too large. ")
    assert (target.read_text(), list(tmp_path.iterdir())) == ("old", [target])
