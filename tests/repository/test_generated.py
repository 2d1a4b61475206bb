"""The committed files match the output of `python -m fourfold._codegen`."""

from pathlib import Path

from fourfold._codegen import generate_files

ROOT = Path(__file__).parents[2]


def test_generated_files_are_current():
    stale = [path for path, text in generate_files().items() if (ROOT / path).read_text(encoding="utf-8") != text]
    assert not stale, "run `uv run python -m fourfold._codegen` and read the diff"
