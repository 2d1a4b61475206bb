"""Builds and generates the bodies of macros.

DuckDB binds each operator again at each use of a macro, so the generator chooses the SQL with the fewest operators.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from fourfold._backends.duckdb.expressions import DuckDBExpressionGenerator
from fourfold._backends.sql.dialect import NEWLINE_PLACEHOLDER
from fourfold._backends.sql.dialects import DUCKDB, DUCKDB_TYPE_PATTERNS
from fourfold._backends.sql.expressions import Precedence, Sql
from fourfold._backends.sql.layout import format_block
from fourfold._errors import ERROR_PREFIX
from fourfold._ir.expr import TRUE, Expr, IntoExpr, flatten_operands, literal, make_node, make_rewriter
from fourfold._ir.functions import call, let, variable
from fourfold._ir.ops import DataType
from fourfold._macros.macro import Macro, Overload, define_scalar_macro, qualify_name

# The sets of types that the input rules test for, by the name of the macro that does so.
_TYPE_TESTS: dict[str, set[DataType]] = {
    "_is_null": {"null"},
    "_is_boolean": {"boolean"},
    "_is_text": {"text"},
    "_is_text_or_integer": {"text", "integer"},
    "_is_float32": {"float32"},
    "_is_fractional": {"float32", "float"},
    "_is_number_or_boolean": {"boolean", "integer", "float32", "float"},
    "_is_not_label": {"time", "other"},
    "_is_not_number": {"text", "time", "other"},
}

MACRO_DIALECT = replace(
    DUCKDB,
    templates={
        **DUCKDB.templates,
        "type": "{0}",
        "column type": "ANY_VALUE({0})",
        "typeof": "ff._get_type_name({0})",
        "is_nan": "ff._is_nan({0})",
        "to_float32": "ff._round_to_float32({0})",
    },
)


def call_macro(name: str, *arguments: IntoExpr) -> Expr:
    return call(qualify_name(name).replace("\n", NEWLINE_PLACEHOLDER), *arguments)


def define_macro(name: str, description: str, parameters: Sequence[Expr], body: Expr) -> Macro:
    """Define a scalar macro with one overload and no defaults."""
    return define_scalar_macro(name, description, Overload([node.value for node in parameters], generate_sql(body)))


def replace_nodes(body: Expr, replacements: Mapping[Expr, Expr]) -> Expr:
    return make_rewriter(lambda node, _: replacements.get(node))(body)


def list_occurrences(expr: Expr, predicate: Callable[[Expr], bool]) -> list[Expr]:
    """Return the outermost nodes that satisfy `predicate`, once for each time that the SQL contains them."""
    return [expr] if predicate(expr) else [node for arg in expr.args for node in list_occurrences(arg, predicate)]


def bind_repeated(body: Expr, is_expensive: Callable[[Expr], bool], prefix: str) -> Expr:
    """Return `body` with a `let` for each expensive term that it repeats."""
    repeated = [term for term, count in Counter(list_occurrences(body, is_expensive)).items() if count > 1]
    variables = {term: variable(f"{prefix}_{index}", term.dtype) for index, term in enumerate(repeated, 1)}
    return let(replace_nodes(body, variables), **{name.value: term for term, name in variables.items()})


def translate_hints(message: Expr) -> Expr:
    """Replace Python's `option=value` by SQL's `option := value` in the text literals of `message`."""

    def translate_literal(node: Expr, _: object) -> Expr | None:
        is_text = node.op == "literal" and isinstance(node.value, str)
        return (
            literal(re.sub(r"(?<=[a-z])(?<!higher_is_better)=(?=['{\[\dTF])", " := ", node.value)) if is_text else None
        )

    return make_rewriter(translate_literal)(message)


def define_type_macros() -> Iterator[Macro]:
    """The macros that `MacroGenerator` emits calls to."""

    def define_unary(name: str, description: str, body: str) -> Macro:
        return define_scalar_macro(name, description, Overload(["x"], body))

    for name, dtypes in _TYPE_TESTS.items():
        is_negated = "other" in dtypes
        patterns = [pattern for dtype, pattern in DUCKDB_TYPE_PATTERNS.items() if (dtype in dtypes) != is_negated]
        # DuckDB folds the type of a null only inside a list.
        yield define_unary(name, "", f"typeof([x]) {'NOT ' * is_negated}SIMILAR TO '({'|'.join(patterns)})\\[]'")
    yield define_unary("_get_type_name", "For error messages.", DUCKDB.template("typeof").format("TYPEOF(x)"))
    yield define_unary("_is_nan", "Accepts any type.", DUCKDB.template("is_nan").format("x"))
    yield define_unary("_round_to_float32", "", DUCKDB.template("to_float32").format("x"))
    yield define_unary(
        "_assert_valid",
        "Raises the message x, or returns true if it is null. error() is volatile, so DuckDB would accept no alias "
        "of a macro that contains it; a failing cast is not.",
        f"COALESCE(CAST({DUCKDB.string(ERROR_PREFIX)} || x AS BOOLEAN), TRUE)",
    )


class MacroGenerator(DuckDBExpressionGenerator):
    def __init__(self, variables: Mapping[str, str] | None = None) -> None:
        super().__init__(MACRO_DIALECT, variables)

    def print(self, expr: Expr) -> Sql:
        match expr.op, expr.args:
            case "parameter", _:
                return Sql(expr.value)
            case "to_float", [Expr(op="count", args=[condition])] if condition is not TRUE:
                return Sql(f"COALESCE(COUNT_IF({self(condition)})::DOUBLE, 0)")
            case "is_nan", [Expr(op="to_float" | "cast_to_float", args=[value])] if value.dtype is None:
                return self.print(make_node("is_nan", value))
            case "case", [Expr(op="is_nan"), Expr(op="literal", value=None), Expr(op="to_integer") as value]:
                return self.print(value)  # the cast converts NaN to null
            case "or" | "eq", _ if test := self._print_membership(flatten_operands(expr, "or")):
                return test
            case "assert_true", [message]:
                return Sql(format_block("ff._assert_valid(", [self(message)], ")"))
            case "concat", _:
                return Sql(self._print_message(flatten_operands(translate_hints(expr), "concat")))
        return super().print(expr)

    def _print_membership(self, tests: Sequence[Expr]) -> Sql | None:
        """Return one test in place of several that compare the same value with constants."""
        subject = tests[0].args[0] if tests[0].op == "eq" else None
        if subject is None or not all(t.op == "eq" and t.args[0] is subject and not t.args[1].args for t in tests):
            return None
        choices = [test.args[1] for test in tests]
        is_type = subject.op in ("typeof", "column_typeof")
        for name, dtypes in _TYPE_TESTS.items() if is_type else ():
            if dtypes == {choice.value for choice in choices}:
                return Sql(f"ff.{name}({self._type(subject)})")
        membership = f"{self(subject, Precedence.SUM)} IN ({', '.join(map(self, choices))})"
        return Sql(membership, Precedence.COMPARISON) if len(choices) > 1 or is_type else None

    def _print_message(self, parts: Sequence[Expr]) -> str:
        """The result is null if any part is."""
        pattern = "".join(part.value.replace("%", "%%") if part.op == "literal" else "%s" for part in parts)
        values = [self(part) for part in parts if part.op != "literal"]
        return format_block("printf(", [self.dialect.string(pattern), *values], ")")


def generate_sql(expr: Expr) -> str:
    return MacroGenerator()(expr)
