"""DuckDB statements from t-strings, in which a value is quoted unless it is marked as SQL."""

import math
from collections.abc import Mapping
from string.templatelib import Template

from fourfold._backends.sql.dialects import DUCKDB
from fourfold._backends.sql.layout import restore_newlines


def render_sql(template: Template) -> str:
    """Render `{value}` as a literal, `{name:identifier}` as a quoted name and `{text:sql}` unchanged.

    A nested t-string is rendered in place. With `:identifier` or `:sql`, a list is joined by commas.
    """
    return "".join(part if isinstance(part, str) else _render_value(part.value, part.format_spec) for part in template)


def _render_value(value: object, format_spec: str = "") -> str:
    match value, format_spec:
        case Template() as nested, _:
            return render_sql(nested)
        case list() | tuple() as items, _:
            joined = ", ".join(_render_value(item, format_spec) for item in items)
            return joined if format_spec else f"[{joined}]"
        case _, "sql":
            return str(value)
        case _, "identifier":
            return restore_newlines(DUCKDB.identifier(str(value)))
        case Mapping() as fields, "":
            return "{" + ", ".join(f"{_render_value(key)}: {_render_value(item)}" for key, item in fields.items()) + "}"
        case None, "":
            return "NULL"
        case float() as number, "" if not math.isfinite(number):
            return f"'{number}'::DOUBLE"
        case bool() | int() | float(), "":
            return str(value).upper()
        case _, "":
            return restore_newlines(DUCKDB.string(str(value)))
    raise ValueError(f"Unknown format specifier {format_spec!r}; expected 'identifier', 'sql' or none.")
