"""The macros through which table macros know a metric, besides its formula: its metadata and its gradient."""

import json
from collections.abc import Iterable
from typing import Any

from fourfold._backends.sql.dialects import DUCKDB
from fourfold._ir.autodiff import differentiate
from fourfold._ir.expr import TRUE, walk
from fourfold._ir.functions import call, list_of, to_float
from fourfold._ir.kernels import CELLS
from fourfold._macros.expressions import bind_repeated, call_macro, define_macro
from fourfold._macros.macro import Macro, Overload, define_scalar_macro
from fourfold._metrics.base import Metric
from fourfold._metrics.catalog import BUILTIN_METRICS, LABEL_METRICS
from fourfold._metrics.label_metric import LabelMetric
from fourfold._metrics.score_metric import ProbabilityMetric, RankMetric
from fourfold._verbs.best_threshold import is_monotonic

# Score metrics of one family share a template.
FAMILIES = {"label": LabelMetric, "probability": ProbabilityMetric, "rank": RankMetric}
FLAGS = ("accepts_multiclass", "undefined_class_is_zero", "is_ordinal")
USER_METRICS, METADATA_SUFFIX = "_user_metrics", "_metadata"

METADATA_TYPE = (
    "STRUCT(name TEXT, formula TEXT, family TEXT, low DOUBLE, high DOUBLE, direction INT, trials TEXT[], "
    f"is_count BOOL, is_monotonic BOOL, multiclass TEXT, {', '.join(f'{flag} BOOL' for flag in FLAGS)})[]"
)


def define_gradient_macro(metric: LabelMetric) -> Macro:
    gradient = call("list_value", *(to_float(differentiate(metric.formula.binary, cell)) for cell in CELLS))
    body = bind_repeated(gradient, lambda term: term.op in ("case", "sqrt"), "term")
    return define_macro(f"_{metric.name}_gradient", "", CELLS, body)


def define_metadata_macro(name: str, metrics: Iterable[Metric]) -> Macro:
    """It lists a struct for each name and alias, in one literal, which DuckDB binds far sooner than many."""
    rows = [_describe_metric(metric) | {"name": each} for metric in metrics for each in (metric.name, *metric.aliases)]
    structs = ("{" + ", ".join(f"{key}: {_format_value(value)}" for key, value in row.items()) + "}" for row in rows)
    text = "[" + ",\n".join(structs) + "]"
    return define_scalar_macro(name, "", Overload([], f"{DUCKDB.string(text)}::{METADATA_TYPE}"))


def define_user_metric_list(macro_names: Iterable[str]) -> Macro:
    names = sorted(name for name in macro_names if name.startswith("_") and name.endswith(METADATA_SUFFIX))
    body = call("list_concat", list_of(), *map(call_macro, names))
    return define_macro(USER_METRICS, "ff.install lists the metadata of users' metrics here.", [], body)


def _describe_metric(metric: Metric) -> dict[str, Any]:
    row: dict[str, Any] = {"family": next(name for name, family in FAMILIES.items() if isinstance(metric, family))}
    if not isinstance(metric, LabelMetric):  # a user can only rename a score metric, which keeps its description
        return row | {"formula": next(each.name for each in BUILTIN_METRICS if each.description == metric.description)}
    formula = metric.formula
    trials = [cell.value for cell in CELLS if cell in set(walk(formula.trials))]
    same_multiclass = (other.name for other in LABEL_METRICS if other.formula.multiclass is formula.multiclass)
    return row | {
        "formula": metric.name,
        "trials": trials or None,
        "is_count": formula.is_count,
        "is_monotonic": is_monotonic(metric) and not formula.is_count,
        "multiclass": next(same_multiclass) if formula.accepts_multiclass is TRUE else None,
        **{name: getattr(formula, name).value for name in ("low", "high", "direction", *FLAGS)},
    }


def _format_value(value: object) -> str:
    """Return the text that DuckDB casts to a field of a struct."""
    if isinstance(value, str):
        return "'" + value.replace("\\", "\\\\").replace("'", "\\'") + "'"
    return json.dumps(value)
