"""Notes and error messages on standard error."""

import re
import shlex

import click

from fourfold._errors import InputError, extract_message

_CONTROL_CHARACTER = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")

# The library's messages write an option in Python syntax.
_OPTION_NAMES = "positive|average|threshold|missing|invalid|weight|time|every|rolling|predicted|zero_division|bins"
_OPTION_VALUE = r"\[.*?\]|\{.*?\}|'\w*'(?:(?:,| or) '\w*')*|[\w.]*"
_OPTION = re.compile(
    rf"\b({_OPTION_NAMES})=({_OPTION_VALUE})|(?:(?<=[Pp]ass )|(?<=, with )|(?<=, or ))({_OPTION_NAMES})\b(?!=)"
)
_FLAGS_BY_PHRASE = {
    "model, id and baseline": "--model, --id and --baseline",
    "or {class: column}": "or --predicted CLASS=COLUMN for each class",
    "and every too": "and --every too",
    ", --every": " --every",
    "with at_most": "with --at-most",
    "Pass as id a list of columns": "Repeat --id for the columns",
    "higher_is_better=True or higher_is_better=False": "--higher-is-better or --lower-is-better",
    "or a list of edges": "or edges separated by commas",
}
# DuckDB wraps the error of an asynchronous write in JSON. The file is in one of our temporary directories.
_WRITE_FAILURE = re.compile(r'Could not write file \\?"(.*?)(?:[/\\]+\.?fourfold-[^"]*)?\\?": ([^"\n]+)')


def escape_control_characters(text: str) -> str:
    """Escape the characters that would move the cursor, change colors or reverse the text direction."""
    return _CONTROL_CHARACTER.sub(lambda match: repr(match[0])[1:-1], text)


def print_message(text: str) -> None:
    click.echo(f"fourfold: {escape_control_characters(text)}", err=True)


def print_note(text: str) -> None:
    """Print `text` once per command, however often the input is scanned."""
    printed_notes = click.get_current_context().meta.setdefault("fourfold.notes", set())
    if text not in printed_notes:
        printed_notes.add(text)
        print_message(f"Note: {text}")


def format_error(error: Exception) -> str:
    """Return one line, with flags in place of Python options and without DuckDB's advice on SQL."""
    if isinstance(error, OSError):
        return f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}."
    message = str(error) if isinstance(error, InputError) else extract_message(error)
    if message is not None:
        message = _OPTION.sub(_format_flag, message)
        for phrase, flags in _FLAGS_BY_PHRASE.items():
            message = message.replace(phrase, flags)
        return message
    text = re.sub(r"^[\w ]+ Error: ", "", str(error))
    if failure := _WRITE_FAILURE.search(text):
        return f"Cannot write to {failure[1]}: {failure[2]}. Free disk space, or change --output or TMPDIR."
    if re.search("Invalid unicode|is not .* encoded|does not support the encoding", text):
        return "The input does not match --encoding. Pass --encoding with utf-8, utf-16 or latin-1."
    quote_hint = "Check the quotes and line endings, or pass --quoting none if quotes are ordinary characters"
    text = text.replace("unterminated quote found", f"unterminated quote found. {quote_hint}")
    cause = re.split(r"\n\s*(?:Possible|LINE \d|file =)|\s+Try ", text)[0]
    return ". ".join(line.strip().rstrip(".")[:200] for line in cause.splitlines() if line.strip())[:600] + "."


def _format_flag(option: re.Match[str]) -> str:
    """Convert `name=value` to a flag. A list or dict becomes a repeated flag."""
    flag, value = f"--{(option[1] or option[3]).replace('_', '-')}", (option[2] or "").replace("'", "")
    if not value.startswith(("[", "{")):
        return f"{flag} {value}".strip()
    return " ".join(f"{flag} {shlex.quote(item)}" for item in value[1:-1].replace(": ", "=").split(", "))
