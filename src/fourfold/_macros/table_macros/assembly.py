"""The macros of one verb: a public one with the verb's signature, which calls a private one for each variant."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from fourfold._backends.duckdb.expressions import DuckDBExpressionGenerator
from fourfold._backends.sql.dialects import DUCKDB
from fourfold._backends.sql.expressions import Sql
from fourfold._backends.sql.layout import restore_newlines
from fourfold._backends.sql.quoting import render_sql
from fourfold._ir.checks import Check, guard_value
from fourfold._ir.expr import NULL, Expr, IntoExpr, case_when, literal, walk, when
from fourfold._ir.functions import call, cast, coalesce, get_field, let, list_get, list_of, parameter, struct, variable
from fourfold._ir.kernels import CELLS
from fourfold._ir.plan import Plan, get_column_names
from fourfold._macros.expressions import translate_hints
from fourfold._macros.macro import Macro, Overload, define_table_macro
from fourfold._macros.table_macros.propagation import TYPE_SUFFIX
from fourfold._macros.table_macros.symbols import (
    IS_GROUPED,
    LABEL_METRIC_ROWS,
    METRIC,
    call_macro,
    filter_list,
    map_list,
    unwrap_static,
)
from fourfold._macros.table_macros.templates import KEY, MAX_CONDITION_DEPTH, SOURCE, build_query_text
from fourfold._metrics.catalog import BUILTIN_METRICS
from fourfold._planning.query import MODEL, PERIOD

# Bound once by each public macro.
_SUMMARY, KEYS, MODELS = parameter("summary"), parameter("keys"), parameter("models")
METRICS, REQUESTED_NAMES = get_field(_SUMMARY, "metrics"), get_field(_SUMMARY, "names")
ALL_ACCEPT_MULTICLASS, ANY_IS_ORDINAL = (
    get_field(_SUMMARY, name, "boolean") for name in ("accepts_multiclass", "is_ordinal")
)
_STATE = parameter("state")
_VARIANTS = get_field(_STATE, "variants")


NO_METRICS = cast(list_of(), "VARCHAR[]")


@dataclass(frozen=True)
class Variant:
    """One shape of a verb's plan. For each family of metrics, the first variant whose condition holds is used."""

    name: str
    condition: Expr
    plan: Plan
    family: str = "label"


@dataclass(frozen=True, kw_only=True)
class TableMacro:
    verb: Callable[..., object]
    variants: Sequence[Variant]
    source_columns: Mapping[str, Expr]  # the SQL text of each column of `ff_rows`
    metric_names: Expr = NO_METRICS
    checks: Sequence[Check] = ()
    models: Expr = NULL  # the columns of predictions, if they make a part of the key
    model_output: Expr = NULL  # the SQL text of the column `model`, if that is a key of its own
    source_joins: Expr = literal("")  # noqa: RUF009 (immutable)
    bindings: Mapping[str, Expr] = field(default_factory=dict)  # values that the others use often, as variables
    derived: Mapping[str, Expr] = field(default_factory=dict)  # parameters that the verb's signature lacks

    @property
    def defaults(self) -> dict[str, object]:
        return {name: each.default for name, each in inspect.signature(self.verb).parameters.items()}

    def get_option(self, name: str) -> Expr:
        return parameter(name) if name in self.defaults else NULL


def define_verb_macros(table_macro: TableMacro) -> Iterator[Macro]:
    texts = {_name_variant(table_macro, variant): build_query_text(variant.plan) for variant in table_macro.variants}
    parameters = sorted({node.value for node in walk(*texts.values()) if node.op == "parameter"} - {METRIC.value})
    for name, text in texts.items():
        types = {node.value: node for node in walk(text) if node.op == "parameter" and node.value.endswith(TYPE_SUFFIX)}
        quoted = [render_sql(t"{each:identifier}") for each in parameters]
        yield define_table_macro(name, "", Overload(quoted, _generate_body(let(text, **types))))
    signature = [
        render_sql(t"{name:identifier}" if default is inspect.Parameter.empty else t"{name:identifier} := {default}")
        for name, default in table_macro.defaults.items()
    ]
    summary = (inspect.getdoc(table_macro.verb) or "").split("\n\n")[0]
    description = f"{summary} Pass the names of the table and its columns as text."
    body = _generate_body(_build_dispatch(table_macro, parameters))
    yield define_table_macro(table_macro.verb.__name__, description, Overload(signature, body))


def _name_variant(table_macro: TableMacro, variant: Variant) -> str:
    return f"_table_{table_macro.verb.__name__}_{variant.name}"


def _build_dispatch(table_macro: TableMacro, parameters: Sequence[str]) -> Expr:
    """Return the text of the query that selects the user's columns, calls the variants and sorts their result."""
    time, has_totals = table_macro.get_option("time"), coalesce(table_macro.get_option("totals"), False)
    has_models = ~MODELS.is_null()
    label_metrics = filter_list(METRICS, lambda metric: get_field(metric, "family") == "label")
    derived = {
        LABEL_METRIC_ROWS.value: call("list_resize", label_metrics, call("greatest", call("len", label_metrics), 1)),
        IS_GROUPED.value: (call("len", KEYS) > 0) | has_models | has_totals | ~time.is_null(),
        **table_macro.derived,
    }
    arguments = list_of(*(_build_argument(name, derived) for name in parameters))
    calls = map_list(
        _VARIANTS, lambda each: call("format", "ff.{}({})", get_field(each, "macro"), get_field(_STATE, "arguments"))
    )
    first = list_get(_VARIANTS, 1)
    is_long = "metric" in get_column_names(table_macro.variants[0].plan)

    roles = ", ".join(render_sql(t"{'{}':sql} AS {role:identifier}") for role in table_macro.source_columns)
    role_items = call("format", roles, *table_macro.source_columns.values())
    items = get_field(_STATE, "key_items"), call_macro("output_items", first, get_field(_STATE, "metrics"))
    query = call(
        "format",
        f"WITH {SOURCE} AS {{}}MATERIALIZED ({{}}) SELECT {{}} FROM {{}} ORDER BY {{}}"
        + ", requested.position ASC" * is_long,
        when(call("len", _VARIANTS) > 1, "", "NOT "),  # all families must see the same rows
        get_field(_STATE, "source"),
        call_macro("select_list", call("list_concat", *items)),
        call_macro("stack_results", calls, get_field(_STATE, "metrics"))
        if is_long
        else call_macro("join_results", calls),
        get_field(first, "order"),
    )
    state = struct(
        metrics=METRICS,
        variants=_choose_variants(table_macro),
        arguments=call_macro("join", arguments),
        source=call_macro(
            "source", parameter("data"), KEYS, MODELS, time, has_totals, role_items, table_macro.source_joins
        ),
        key_items=call_macro("key_items", KEYS, has_models, table_macro.model_output, time, has_totals),
    )
    # The time to bind grows exponentially with the depth of lambdas, so these two are chained and not nested.
    checked_state = let(
        guard_value(state, table_macro.checks),
        summary=_summarize_metrics(table_macro.metric_names),
        keys=call_macro("list", parameter("by")),
        models=cast(table_macro.models, "VARCHAR[]"),
        **table_macro.bindings,
    )
    return let(query, state=checked_state)


def _summarize_metrics(names: Expr) -> Expr:
    rows = variable("metric_rows", None)

    def list_field(name: str) -> Expr:
        return map_list(rows, lambda row: get_field(row, name))

    summary = struct(
        metrics=rows,
        names=list_field("formula"),
        families=list_field("family"),
        accepts_multiclass=coalesce(call("list_bool_and", list_field("accepts_multiclass")), True),
        is_ordinal=coalesce(call("list_bool_or", list_field("is_ordinal")), False),
    )
    return let(summary, metric_rows=call_macro("choose_metrics", names))


def _build_argument(name: str, derived: Mapping[str, Expr]) -> Expr:
    """Return the SQL text of a variant's argument."""
    if name.endswith(TYPE_SUFFIX):
        return literal(
            render_sql(t"ff._table_type((SELECT {name.removesuffix(TYPE_SUFFIX):identifier} FROM {SOURCE:sql}))")
        )
    return call_macro("literal", derived.get(name, parameter(name)))


def _choose_variants(table_macro: TableMacro) -> Expr:
    families: dict[str, list[tuple[IntoExpr, IntoExpr]]] = {}
    for variant in table_macro.variants:
        families.setdefault(variant.family, []).append((variant.condition, _describe_variant(table_macro, variant)))
    if len(families) == 1:
        return list_of(*map(case_when, families.values()))
    requested = get_field(_SUMMARY, "families")
    choices = (when(call("list_contains", requested, name), case_when(branches)) for name, branches in families.items())
    return filter_list(list_of(*choices), lambda choice: ~choice.is_null())


def _describe_variant(table_macro: TableMacro, variant: Variant) -> Expr:
    names = get_column_names(variant.plan)
    order = [name for name in names if name in (KEY, PERIOD, MODEL) or name.startswith("sort_")]
    metric_columns = [name for name in names if name not in _COUNT_NAMES and name.startswith(_METRIC_PREFIXES)]
    suffixes = ["", *(end for end in ("_low", "_high") if any(name.endswith(end) for name in metric_columns))]
    return struct(
        macro=_name_variant(table_macro, variant),
        order=", ".join(f"result.{name} ASC NULLS LAST" for name in order),
        outputs=" ".join(name for name in names if name not in (*order, *metric_columns)),
        suffixes=" ".join(suffixes) if metric_columns else None,
    )


_COUNT_NAMES = [cell.value for cell in CELLS]
_METRIC_PREFIXES = ("metric_", "objective", *(metric.name for metric in BUILTIN_METRICS if metric.needs_scores))


def generate_span_pattern() -> str:
    """Return the regular expression for a template's spans whose condition fails, and for the markers of the others."""
    failed = r"(?:\?[^>]*(?:\+f|-t)[^>]*|!(?:\+true|-false)+)"
    spans = (f"<{depth}{failed}>.*?</{depth}>" for depth in range(1, MAX_CONDITION_DEPTH + 1))
    return render_sql(t"{'|'.join([*spans, r'<\d[?!][^>]*>', r'</\d>'])}")


class _StaticExpressionGenerator(DuckDBExpressionGenerator):
    def print(self, expr: Expr) -> Sql:
        if expr.op == "assert_true":
            return super().print(translate_hints(expr))
        inner = unwrap_static(expr)
        return super().print(expr) if inner is None else self.print(inner)


def generate_static_sql(expr: Expr) -> str:
    return restore_newlines(_StaticExpressionGenerator(DUCKDB)(expr))


def _generate_body(query_text: Expr) -> str:
    return f"FROM query({generate_static_sql(query_text)})"
