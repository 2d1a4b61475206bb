"""A macro as SQL text."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from hashlib import md5
from importlib.resources import files
from textwrap import fill
from typing import NamedTuple

from fourfold._backends.sql import render_sql
from fourfold._backends.sql.layout import WIDTH, indent, restore_newlines

# Increment the format when a change to a private macro would break the stored macros of users' metrics.
FORMAT_PREFIX, FORMAT = "fourfold format ", 2

_RESERVED_AFTER_DOT = ("columns", "generated", "map", "struct", "try_cast", "tuple", "unpack")
_STATEMENT = re.compile(
    r"^(?P<note>(?:--.*\n)*)CREATE (?:OR REPLACE MACRO|MACRO IF NOT EXISTS) ff\.(?P<name>\w+)(?P<definition>(?s:.*?));$"
    r"(?:\nCOMMENT ON MACRO .*? IS '(?P<comment>.*)';$)?",
    re.MULTILINE,
)


class Overload(NamedTuple):
    parameters: Iterable[str]  # SQL, with any type or default
    body: str


@dataclass(frozen=True)
class Macro:
    name: str
    definition: str  # the SQL that follows the name
    comment: str = ""  # stored in the catalog
    is_table: bool = False
    note: str = field(default="", compare=False)  # SQL comment lines, for readers of the script

    def generate_statements(self, schema: str = "ff") -> str:
        """`schema` is SQL."""
        name = qualify_name(self.name, schema)
        create = f"CREATE OR REPLACE MACRO {name}{self.definition};"
        comment = render_sql(t"\nCOMMENT ON MACRO {'TABLE ' * self.is_table:sql}{name:sql} IS {self.comment};")
        return create + comment if self.comment else create


def define_scalar_macro(name: str, description: str, *overloads: Overload) -> Macro:
    """The `description` of a public macro becomes its comment. That of a private one is only in the script."""
    return _define_macro(name, description, overloads, is_table=False)


def define_table_macro(name: str, description: str, *overloads: Overload) -> Macro:
    return _define_macro(name, description, overloads, is_table=True)


def _define_macro(name: str, description: str, overloads: Sequence[Overload], *, is_table: bool) -> Macro:
    texts = [f"({', '.join(parameters)}) AS{' TABLE' * is_table}\n{indent(body)}" for parameters, body in overloads]
    definition = restore_newlines(texts[0] if len(texts) == 1 else "\n" + indent(",\n".join(texts)))
    if not name.startswith("_"):
        return Macro(name, definition, " ".join(description.split()), is_table)
    note = fill(description, WIDTH, initial_indent="-- ", subsequent_indent="-- ")
    return Macro(name, definition, "", is_table, note and f"{note}\n")


def add_manifest(name: str, macros: Sequence[Macro], content: str) -> list[Macro]:
    """Return `macros` and then their manifest, whose comment has the format, each fingerprint, and `content`.

    A later installation replaces only the macros that a manifest lists. `content` must change when any of them does.
    """
    fingerprints = ",".join(compute_fingerprint(macro.name, macro.comment) for macro in macros)
    return [*macros, Macro(name, "() AS NULL", f"{FORMAT_PREFIX}{FORMAT} {fingerprints} {content}")]


def compute_fingerprint(name: str, comment: str) -> str:
    """`preflight.sql` computes the same."""
    return md5((name + comment).encode(), usedforsecurity=False).hexdigest()[:8]


def read_package_file(path: str) -> str:
    return files(__package__).joinpath(path).read_text(encoding="utf-8")


def read_macros(path: str) -> list[Macro]:
    """Parse a SQL file of this package. Without a COMMENT statement, a public macro's comment is the text above it."""
    macros = []
    for match in _STATEMENT.finditer(read_package_file(path)):
        name, definition, note = match["name"], match["definition"], match["note"]
        is_table = bool(re.search(r"\) AS TABLE\s", definition))
        comment = (match["comment"] or "").replace("''", "'")
        if not comment and not name.startswith("_"):
            comment, note = " ".join(note.replace("--", "").split()), ""
        macros.append(Macro(name, definition, comment, is_table, note))
    return macros


def qualify_name(name: str, schema: str = "ff") -> str:
    is_plain = re.fullmatch(r"[a-z_][a-z0-9_]*", name) and name not in _RESERVED_AFTER_DOT
    return f"{schema}.{name}" if is_plain else render_sql(t"{schema:sql}.{name:identifier}")
