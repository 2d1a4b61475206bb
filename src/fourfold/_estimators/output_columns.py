"""The columns that a metric gives a result."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from fourfold._estimators.losses import get_loss_scale
from fourfold._inputs.options import ScoringOptions
from fourfold._ir.expr import Expr, when
from fourfold._ir.functions import to_float
from fourfold._ir.relation import Relation
from fourfold._metrics.base import Metric
from fourfold._metrics.label_metric import LabelMetric
from fourfold._metrics.score_metric import ProbabilityMetric
from fourfold._planning.query import BoundQuery
from fourfold._planning.thresholds import complete_counts
from fourfold._stats.intervals import Estimate, VarianceFunction, compute_interval


def join_estimates(groups: Relation, estimates: Relation, keys: Sequence[str]) -> Relation:
    """Return a left join in which the constant columns of `estimates` remain constants."""
    constants = {name: value for name, value in estimates.references.items() if value.op == "literal"}
    return groups.join(estimates, keys, "left").with_columns(**constants)


def join_metric_families(parts: Sequence[Relation], keys: Sequence[str]) -> Relation:
    """Return the label metrics beside the score metrics, with the row counts of the first part."""
    table = parts[0]
    for part in parts[1:]:
        names = (name for name in part.references if name in keys or name not in table.references)
        table = join_estimates(table, part.select(names), keys)
    return table


def get_variance_function(metric: Metric, query: BoundQuery) -> VarianceFunction:
    if isinstance(metric, LabelMetric):
        formula = metric.formula  # a proportion has its bounds, even if it declares none
        return VarianceFunction(
            when(formula.is_proportion, 0.0, formula.low), when(formula.is_proportion, 1.0, formula.high)
        )
    low, high = map(to_float, metric.bounds)
    return VarianceFunction(
        low, high * get_loss_scale(metric, query) if isinstance(metric, ProbabilityMetric) else high
    )


def build_metric_columns(
    table: Relation, metrics: Mapping[str, Metric], query: BoundQuery
) -> Iterator[tuple[str, Expr]]:
    for name, metric in metrics.items():
        estimate = Estimate.from_relation(table, name)
        yield metric.name, query.scoring.fill_undefined(estimate.value)
        if query.inference:
            low, high = compute_interval(estimate, get_variance_function(metric, query), query.inference)
            yield f"{metric.name}_low", to_float(low)
            yield f"{metric.name}_high", to_float(high)


def build_curve_columns(
    table: Relation, metrics: Iterable[LabelMetric], scoring: ScoringOptions
) -> list[tuple[str, Expr]]:
    counts = complete_counts(table["tp"], table["fp"], table)
    values = [(metric.name, metric.evaluate_counts(counts, scoring)) for metric in metrics]
    others = [(name, value) for name, value in values if counts.get(name) is not value]  # a count is there already
    return [("threshold", table["threshold"]), *counts.items(), *others]
