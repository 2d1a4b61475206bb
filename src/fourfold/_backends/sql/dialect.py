"""A dialect: a table of templates, and the quoting of identifiers and strings."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache

from sqlglot import exp

from fourfold._errors import InputError

# Replaces a newline in the user's text until formatting is complete, so that indentation cannot change the text.
NEWLINE_PLACEHOLDER = "\0"

_PLAIN_IDENTIFIER = r"[A-Za-z_][A-Za-z0-9_]*"
_TABLE_PART = r'"(?:[^"]|"")+"|`(?:[^`]|``)+`|[^.]+'


@dataclass(frozen=True, eq=False)
class Dialect:
    """`name` is also sqlglot's. A template of None marks an unsupported feature."""

    name: str
    types: Mapping[str, str]
    templates: Mapping[str, str | None]
    folds: Callable[[str], str] | None = None  # the case folding of unquoted identifiers

    def template(self, *keys: str) -> str:
        """Return the template of the first key that has one."""
        key = next((key for key in keys if key in self.templates), keys[-1])
        if (template := self.templates.get(key)) is None:
            raise InputError(f"This needs {key!r}, which {self.name} lacks. Run it on another engine.")
        return template

    def string(self, text: str) -> str:
        quoted = _quote_text(text, self.name, is_name=False)
        return quoted.replace("${", self.template("dollar brace"))

    def identifier(self, name: str) -> str:
        quoted = _quote_text(name, self.name, is_name=True)
        needs_escape = "${" in name and self.template("dollar brace") != "${"
        return f"IDENTIFIER({self.string(quoted.replace(NEWLINE_PLACEHOLDER, chr(10)))})" if needs_escape else quoted

    def column(self, name: str) -> str:
        """Quote a column name. A plain name is case-folded as if unquoted, unless it is in double quotes."""
        if self.folds and re.fullmatch(f'"{_PLAIN_IDENTIFIER}"', name):
            return self.identifier(name[1:-1])
        return self.identifier(self._normalize_identifier(name))

    def table(self, name: str) -> str:
        """Quote a table name. Dots separate its parts, except inside double quotes or backticks."""
        parts = re.findall(rf"({_TABLE_PART})(?:\.|\Z)", name)
        if not parts or ".".join(parts) != name:
            raise InputError(f"{name!r} is not the name of a table. Pass one like 'schema.table'.")
        return ".".join(self.identifier(_strip_quotes(part) or self._normalize_identifier(part)) for part in parts)

    def _normalize_identifier(self, name: str) -> str:
        return self.folds(name) if self.folds and re.fullmatch(_PLAIN_IDENTIFIER, name) else name


def _strip_quotes(part: str) -> str | None:
    quote = part[0]
    return part[1:-1].replace(quote * 2, quote) if quote in '"`' and part.endswith(quote) else None


@lru_cache(4096)
def _quote_text(text: str, dialect: str, *, is_name: bool) -> str:
    if NEWLINE_PLACEHOLDER in text:
        raise InputError(f"SQL cannot contain the NUL character in {text!r}. Remove it.")
    quoted = exp.to_identifier(text, quoted=True) if is_name else exp.Literal.string(text)
    return quoted.sql(dialect).replace("\n", NEWLINE_PLACEHOLDER)
