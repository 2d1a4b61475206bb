"""Executes the code blocks of each manual page, in a directory that contains only `examples` and `sql`."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

import fourfold as ff

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def find_code_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)


def parametrize_pages(language):
    return pytest.mark.parametrize(
        "page", [page for page in PAGES if find_code_blocks(page, language)], ids=lambda page: page.name
    )


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    for name in ("examples", "sql"):
        (tmp_path / name).symlink_to(ROOT / name)
    monkeypatch.chdir(tmp_path)


@parametrize_pages("python")
def test_python_blocks_run(page):
    namespace = {}
    for block in find_code_blocks(page, "python"):
        exec(compile(block, page.name, "exec"), namespace)


@parametrize_pages("sql")
def test_sql_blocks_run(page):
    connection = duckdb.connect()
    ff.install(connection)
    for block in find_code_blocks(page, "sql"):
        for statement in connection.extract_statements(block):
            connection.execute(statement).fetchall()


@parametrize_pages("console")
def test_commands_print_the_documented_output(page):
    program = shlex.join([sys.executable, "-m", "fourfold"])
    for block in find_code_blocks(page, "console"):
        for step in re.split(r"^\$ ", block.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
            command, _, expected_output = step.partition("\n")
            command = re.sub(r"(^|\| )(uv run )?fourfold ", lambda match: f"{match[1]}{program} ", command)
            process = subprocess.run(command, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
            if expected_output:
                assert process.stdout.split() == expected_output.split(), command
            else:
                assert process.returncode == 0, process.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_link_targets_exist(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
