"""The verbs as DuckDB table macros, generated from their plans.

symbols, arguments     stand-ins for the options of a call
verbs, segments        each verb's plan, traced on those, once for each of its shapes
option_checks          what a macro refuses before it reads any row
propagation, liveness, repetition, templates     from such a plan to a text template
assembly               the public macros, which check the options and choose the templates
dynamic_sql.sql        quoting and select lists, which are written by hand since they run without Python
"""

from collections.abc import Iterator

from fourfold._backends.duckdb.expressions import DuckDBExpressionGenerator
from fourfold._backends.duckdb.plans import DuckDBPlanGenerator
from fourfold._backends.sql.dialects import DUCKDB
from fourfold._backends.sql.quoting import render_sql
from fourfold._ir.checks import guard_value
from fourfold._ir.expr import when
from fourfold._ir.functions import parameter, to_float, to_integer, to_text
from fourfold._macros.macro import Macro, Overload, define_scalar_macro, define_table_macro, read_macros
from fourfold._macros.metadata import define_gradient_macro, define_metadata_macro, define_user_metric_list
from fourfold._macros.table_macros.arguments import build_critical_value
from fourfold._macros.table_macros.assembly import define_verb_macros, generate_span_pattern, generate_static_sql
from fourfold._macros.table_macros.segments import build_quantile_bins
from fourfold._macros.table_macros.verbs import DEFINITIONS
from fourfold._metrics.catalog import BUILTIN_METRICS, LABEL_METRICS, SYNONYMS
from fourfold._planning.features import check_bin_count, format_value, get_float_value


def define_table_macros() -> Iterator[Macro]:
    """Yield the macros in dependency order."""
    yield from map(define_gradient_macro, LABEL_METRICS)
    yield define_metadata_macro("_builtin_metrics", BUILTIN_METRICS)
    yield define_user_metric_list([])
    yield from _define_scalar_macros()
    yield from read_macros("table_macros/dynamic_sql.sql")
    yield from read_macros("table_macros/segments.sql")
    generate = DuckDBPlanGenerator(DUCKDB, "query_table(values_table)", DuckDBExpressionGenerator(DUCKDB))
    quantile_bins = Overload(["values_table", "bin_count", "feature_name"], generate(build_quantile_bins()))
    yield define_table_macro("_table_quantile_bins", "", quantile_bins)
    for trace_verb in DEFINITIONS:
        yield from define_verb_macros(trace_verb())


def _define_scalar_macros() -> Iterator[Macro]:
    """Yield the generated macros that the hand-written ones call."""
    value, name, level = map(parameter, ("value", "name", "level"))
    bin_count = to_integer(value)
    checked_bin_count = guard_value(bin_count, [check_bin_count(name, when(to_text(bin_count) == value, bin_count))])
    overloads = {
        "span_pattern": Overload([], generate_span_pattern()),
        "synonyms": Overload([], render_sql(t"{str(SYNONYMS).replace(':', '=')}::MAP(TEXT, TEXT)")),
        "critical_value": Overload(["level"], generate_static_sql(build_critical_value(to_float(level)))),
        "format_value": Overload(["value"], generate_static_sql(format_value(value))),
        "float_value": Overload(["value"], generate_static_sql(get_float_value(value))),
        "bin_count": Overload(["name", "value"], generate_static_sql(checked_bin_count)),
    }
    for suffix, overload in overloads.items():
        yield define_scalar_macro(f"_table_{suffix}", "", overload)
