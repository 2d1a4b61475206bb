"""The one exception that fourfold raises, and how to find its message inside an engine's error."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

ERROR_PREFIX = "fourfold: "


class InputError(ValueError):
    """The data or an option cannot be scored. The message names the cause and the remedy."""


def extract_message(error: BaseException) -> str | None:
    """Return the message of a check that failed inside an engine, without the engine's own text."""
    # Polars lists a message for each failing row.
    match = re.search(rf"{ERROR_PREFIX}((?:(?!{ERROR_PREFIX}).)*\.)", str(error))
    return match[1] if match else None


def build_unknown_name_error(
    category: str, name: object, known_names: Iterable[str], suggestion: str | None = None
) -> InputError:
    choices = list(known_names)
    by_casefold = {choice.casefold(): choice for choice in choices}
    if suggestion is None and (matches := get_close_matches(str(name).casefold(), by_casefold, n=1)):
        suggestion = by_casefold[matches[0]]
    hint = "" if suggestion is None else f" Did you mean {suggestion!r}?"
    listing = ", ".join(map(repr, choices[:50])) + (", ..." if len(choices) > 50 else "")
    return InputError(f"There is no {category} {name!r}.{hint} Pass one of: {listing or 'none'}.")
