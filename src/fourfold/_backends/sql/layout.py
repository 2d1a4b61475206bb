"""Line breaks and indentation for generated SQL."""

from collections.abc import Iterable

from fourfold._backends.sql.dialect import NEWLINE_PLACEHOLDER

WIDTH = 100


def indent(text: str) -> str:
    return "  " + text.replace("\n", "\n  ")


def fits_on_line(line: str) -> bool:
    return len(line) <= WIDTH and "\n" not in line


def format_block(opening: str, parts: Iterable[str], closing: str = "", *, between: str = ",") -> str:
    """Join `parts` on one line if they fit, and otherwise on one line each."""
    parts = list(parts)
    space = "" if opening.endswith(("(", "[", "{")) else " "
    line = f"{opening}{space}{f'{between} '.join(parts)}{space}{closing}".rstrip()
    lines = indent((between + "\n").join(parts))
    return line if fits_on_line(line) else f"{opening}\n{lines}\n{closing}".rstrip()


def format_branch(condition: str, value: str) -> str:
    line = f"WHEN {condition} THEN {value}"
    return line if fits_on_line(line) or len(value) < 10 else f"WHEN {condition}\n{indent(f'THEN {value}')}"


def restore_newlines(text: str) -> str:
    return text.replace(NEWLINE_PLACEHOLDER, "\n")
