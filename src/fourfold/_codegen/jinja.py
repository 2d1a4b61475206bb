"""Generates Jinja text whose SQL dialect is selected when dbt runs."""

import json
import re
from collections.abc import Iterable, Mapping

from fourfold._backends.sql.dialect import Dialect
from fourfold._backends.sql.dialects import DIALECTS, DUCKDB
from fourfold._backends.sql.expressions import ExpressionGenerator, Precedence, Sql
from fourfold._backends.sql.layout import indent, restore_newlines
from fourfold._ir.expr import Expr
from fourfold._ir.functions import parameter
from fourfold._ir.passes.cse import NameGenerator


class JinjaGenerator(ExpressionGenerator):
    """A `parameter` is Jinja code. A template that differs between dialects is added to `template_keys`."""

    def __init__(self, template_keys: set[str]) -> None:
        super().__init__(DUCKDB)
        self.template_keys = template_keys
        self._variable_names: dict[str, str] = {}  # by the text that follows the name in its `set` tag

    def print(self, expr: Expr) -> Sql:
        match expr.op, expr.value:
            case "parameter", code:
                return Sql("{{ " + code + " }}")
            case "column", name:
                return Sql(name)
            case "literal", float(number):
                return Sql(repr(number))
            case "literal", str(text) if "'" in text:
                return self.print(parameter(f"fourfold.quote_text({json.dumps(text)})"))
        return super().print(expr)

    def fill(self, name: str, *arguments: str, of: Expr | None = None, variant: str | None = None) -> str:
        typed_key = f"{name}:{of.dtype if of is not None else None}"
        key = typed_key if any(typed_key in dialect.templates for dialect in DIALECTS.values()) else name
        if len({_get_template(dialect, key) for dialect in DIALECTS.values()}) == 1:
            return super().fill(name, *arguments, of=of)
        self.template_keys.add(key)
        code = f"fourfold.fill_template({', '.join([json.dumps(key), *map(self._to_jinja_code, arguments)])})"
        return self(parameter(self._assign_variable(name.replace(" ", "_") + "_sql", f"= {code} -%}}")))

    def prepend_assignments(self, body: str) -> str:
        """Return `body`, which this generator printed, after the variables that it reads."""
        return "\n".join([*(f"{{%- set {name} {value}" for value, name in self._variable_names.items()), body])

    def generate_operand(self, expr: Expr) -> str:
        """Return a macro body. A condition is parenthesized, since its caller may negate it."""
        return self.prepend_assignments(self(expr, Precedence.ATOM if expr.dtype == "boolean" else Precedence.OR))

    def _to_jinja_code(self, text: str) -> str:
        match = re.fullmatch(r"\{\{ ([^{]*) \}\}", text)
        return match[1] if match else self._assign_variable("argument", f"-%}}\n{indent(text)}\n{{%- endset -%}}")

    def _assign_variable(self, prefix: str, value: str) -> str:
        if value not in self._variable_names:
            self._variable_names[value] = NameGenerator(self._variable_names.values()).generate_name(prefix)
        return self._variable_names[value]


def format_macro(signature: str, description: str, body: str) -> str:
    return f"{{# {description} #}}\n{{% macro {signature} -%}}\n{indent(body)}\n{{%- endmacro %}}"


def format_branches(bodies_by_condition: Mapping[str, str], error_message: str) -> str:
    otherwise = '{{ fourfold.raise_error("' + error_message + '") }}'
    branches = "\n{%- el".join(f"if {test} -%}}\n{indent(body)}" for test, body in bodies_by_condition.items())
    return f"{{%- {branches}\n{{%- else -%}}\n{indent(otherwise)}\n{{%- endif -%}}"


def format_dialect_macro(dialect: Dialect, template_keys: Iterable[str]) -> str:
    escapes = {
        "text": {raw: restore_newlines(dialect.string(raw))[1:-1] for raw in ("\\", "'", "\n", "\r", "${")},
        "name": {raw: restore_newlines(dialect.identifier(raw))[1:-1] for raw in '\\"`\n'},
    }
    properties = {
        "quote": dialect.identifier("x")[0],
        "folds": dialect.folds.__name__ if dialect.folds else "",
        **{f"{target} escapes": {k: v for k, v in pairs.items() if k != v} for target, pairs in escapes.items()},
        **{key: _get_template(dialect, key) for key in template_keys},
    }
    entries = "".join(f"  {json.dumps(key)}: {json.dumps(value)},\n" for key, value in properties.items())
    description = f"The quoting rules and SQL templates of {dialect.name}."
    return format_macro(f"{dialect.name}__get_dialect()", description, f"{{{{ return({{\n{entries}}}) }}}}")


def _get_template(dialect: Dialect, key: str) -> str:
    return dialect.template(key, key.partition(":")[0]).format("{0}", "{1}", **dialect.types)
