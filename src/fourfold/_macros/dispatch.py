"""Private macros with an overload for each common combination of argument types.

With known types most input rules fold away in Python, so DuckDB binds a small fraction of the untyped body.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from fourfold._inputs.arguments import MetricArguments
from fourfold._inputs.columns import ABSENT, InputColumn
from fourfold._inputs.options import ScoringOptions
from fourfold._inputs.scores import match_precision
from fourfold._ir.expr import NULL, Expr, IntoExpr
from fourfold._ir.functions import call, cast, parameter
from fourfold._ir.ops import DataType
from fourfold._macros.expressions import call_macro, define_macro, generate_sql
from fourfold._macros.macro import Macro, Overload, define_scalar_macro
from fourfold._metrics.base import METRIC_OPTIONS

type Signature = tuple[DataType, ...]

ACTUAL, PREDICTED = parameter("actual"), parameter("predicted")
OPTIONS = POSITIVE, THRESHOLD, AVERAGE, WEIGHT, COUNT, ZERO_DIVISION = tuple(map(parameter, METRIC_OPTIONS))

# NULL, as for an omitted option, gets the type BIT, to which no other type is cast implicitly; see `_tag_null`.
_SQL_TYPES: dict[DataType, str] = {
    "null": "BIT",
    "boolean": "BOOLEAN",
    "integer": "BIGINT",
    "float": "DOUBLE",
    "text": "VARCHAR",
}


def bind_arguments[T: MetricArguments](
    arguments_class: type[T], values: Mapping[Expr, Expr], name_macro: str = "_get_aggregated_name"
) -> T:
    """`values` has an expression for each parameter that is passed. `name_macro` returns a column's name."""

    def bind_column(node: Expr) -> InputColumn:
        value = values.get(node, NULL)
        return ABSENT if value is NULL else InputColumn(value, call_macro(name_macro, node))

    scoring = ScoringOptions(*(values.get(option, NULL) for option in (POSITIVE, AVERAGE, ZERO_DIVISION)))
    columns = {node.value: bind_column(node) for node in (ACTUAL, PREDICTED, THRESHOLD, WEIGHT, COUNT)}
    return arguments_class(**columns, scoring=scoring)


@dataclass(frozen=True, eq=False)
class TypedMacro:
    """A signature has the types of the first parameters.

    A type that casts implicitly matches too: an ENUM is "text", and an integer is also "float". No combination of
    types may match two signatures, since DuckDB does not rank tuples by all of their elements.
    """

    name: str
    description: str
    parameters: Sequence[Expr]
    signatures: Sequence[Signature]
    build: Callable[[MetricArguments], Expr]
    is_aggregate: bool = False

    def __call__(self, *arguments: IntoExpr) -> Expr:
        """Return a call. By default, the arguments are the caller's parameters of the same names."""
        return call_macro(self.name, *(arguments or self.parameters))

    def define(self) -> Iterator[Macro]:
        """Yield the untyped body, the overloads, and the macro that selects one.

        The overloads differ in the type of an unused tuple of the arguments, so DuckDB casts no argument itself. If it
        cannot bind that tuple, as with a misspelled column, the type matches all of them; `tie_breaker` then selects
        the untyped body.
        """
        untyped_name, typed_name = f"{self.name}_untyped", f"{self.name}_typed"
        yield define_macro(untyped_name, self.description, self.parameters, self._build_body(()))
        names = [node.value for node in self.parameters]
        fallback = generate_sql(call_macro(untyped_name, *self.parameters))
        overloads = [
            Overload(
                [f"types TUPLE({', '.join(_SQL_TYPES[dtype] for dtype in signature)})", "tie_breaker", *names],
                generate_sql(self._build_body(signature)),
            )
            for signature in self.signatures
        ]
        overloads.append(Overload(["types BIT", "tie_breaker BOOLEAN", *names], fallback))
        yield define_scalar_macro(typed_name, "", *overloads, Overload(["types", "tie_breaker", *names], fallback))
        types = [call_macro("_tag_null", node) for node in self.parameters[: len(self.signatures[0])]]
        body = call_macro(typed_name, call("row", *types), True, *self.parameters)
        yield define_macro(self.name, "", self.parameters, body)

    def _build_body(self, signature: Signature) -> Expr:
        values = {node: node for node in self.parameters}
        for node, dtype in zip(self.parameters, signature, strict=False):
            values[node] = NULL if dtype == "null" else cast(node, _SQL_TYPES[dtype], dtype)
        if PREDICTED in values and (threshold := values.get(THRESHOLD, NULL)).dtype == "float":
            # A FLOAT score matches "float" too, so its precision is tested on the original.
            values[THRESHOLD] = cast(
                match_precision(PREDICTED, lambda round_edge: round_edge(threshold)), "DOUBLE", "float"
            )
        name_macro = "_get_aggregated_name" if self.is_aggregate else "_get_column_name"
        return self.build(bind_arguments(MetricArguments, values, name_macro))
