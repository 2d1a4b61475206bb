"""Rank metrics of class probabilities: each class against the rest, and averages over the classes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from fourfold._errors import InputError
from fourfold._estimators.clusters import join_cluster_effects
from fourfold._estimators.output_columns import join_estimates
from fourfold._estimators.ranks import ScoreRanking
from fourfold._inputs.cells import IS_LISTED
from fourfold._inputs.labels import POSITIVE_OR_AVERAGE_HINT
from fourfold._ir.autodiff import differentiate
from fourfold._ir.expr import FALSE, TRUE, Expr, bind_variables, literal, when
from fourfold._ir.functions import coalesce, is_in, max_of, over, sum_of, variable
from fourfold._ir.record import flatten_records
from fourfold._ir.relation import Relation
from fourfold._metrics.averaging import average_class_values
from fourfold._metrics.score_metric import METRIC_VALUE, RankMetric
from fourfold._planning.observations import WEIGHT_COLUMNS, Observations, broadcast_aggregates
from fourfold._planning.query import BoundQuery
from fourfold._planning.score_rows import build_score_columns, get_probability_names
from fourfold._stats.intervals import Estimate
from fourfold._stats.variance import aggregate_variance

_SUPPORT = variable("support")


def get_class_cell(query: BoundQuery) -> list[str]:
    return ["actual_index", "argmax", "has_prediction", "is_complete", *get_probability_names(query)]


def unpivot_classes(observations: Observations, query: BoundQuery, prefixes: Sequence[str] = ("",)) -> Observations:
    """Repeat each row for each listed class, with its `position`, `is_positive`, and each model's `score` for it."""
    requested = {label.value for label in query.labels.values}
    positions = [index for index, label in enumerate(query.probabilities) if label.value in requested]
    if len(positions) < len(requested):
        raise InputError("labels names a class that predicted does not list. Add its column of probabilities.")

    table, class_count = observations.table, len(query.probabilities)
    kept = [*observations.keys, *observations.cluster_keys, *WEIGHT_COLUMNS, "is_complete", "actual_index", "row_index"]
    kept += [prefix + name for prefix in prefixes for name in ("argmax", "has_prediction")]
    table = table.with_columns(row_index=over("row_number", 1, ascending=[table["actual_index"]]))
    rows = table.unpivot(kept, [table[name] for prefix in prefixes for name in get_probability_names(query, prefix)])
    if len(prefixes) > 1:
        is_second = rows["position"] >= class_count
        rows = rows.with_columns(is_second=is_second, position=rows["position"] - when(is_second, class_count, 0))
        sides = zip(prefixes, (~rows["is_second"], rows["is_second"]), strict=True)
        values = {f"{prefix}value": max_of(when(is_side, rows["value"])) for prefix, is_side in sides}
        rows = rows.aggregate([*kept, "position"], **values)

    is_positive = rows["actual_index"] == rows["position"]
    scores = {
        f"{prefix}score": build_score_columns(
            query, rows[f"{prefix}value"], is_positive, rows[f"{prefix}has_prediction"]
        )["score"]
        for prefix in prefixes
    }
    rows = rows.with_columns(is_positive=is_positive, **scores)
    return Observations(rows.filter(is_in(rows["position"], *positions) if requested else TRUE), observations.keys)


def rank_classes(
    rows: Observations, metrics: Mapping[str, RankMetric], query: BoundQuery, prefix: str = ""
) -> ScoreRanking | AveragedRanking:
    """Return the ranking of the result of `unpivot_classes`, for the query's `average`."""
    if query.scoring.is_averaged is FALSE:
        raise InputError(f"{next(iter(metrics.values())).name} ranks one class at a time. {POSITIVE_OR_AVERAGE_HINT}")
    if query.scoring.average is literal("micro"):
        return ScoreRanking(rows, metrics, query.inference, prefix)
    return AveragedRanking(rows, metrics, query, prefix)


class AveragedRanking:
    """The macro or weighted average of a ScoreRanking for each class, with the same interface."""

    def __init__(self, rows: Observations, metrics: Mapping[str, RankMetric], query: BoundQuery, prefix: str) -> None:
        self.keys, self.metrics, self.prefix = rows.keys, metrics, prefix
        classes = replace(rows, keys=(*rows.keys, "position"))
        self._ranking = ScoreRanking(classes, metrics, query.inference, prefix)
        self.rows = self._ranking.rows
        occurs = rows["is_positive"] | (rows[f"{prefix}argmax"] == rows["position"])
        support = classes.aggregate(
            support=sum_of(rows["weight_sum"], rows["is_complete"] & rows["is_positive"]),
            is_listed=query.labels.is_given | (sum_of(rows["row_count"], rows["is_complete"] & occurs) > 0),
        )
        self._classes = join_estimates(support, self._ranking.estimates, classes.keys)
        self._mean = average_class_values(METRIC_VALUE, _SUPPORT, query.scoring)

    def _bind_classes(self, formula: Expr, name: str) -> Expr:
        columns = {METRIC_VALUE: f"{name}_value", _SUPPORT: "support", IS_LISTED: "is_listed"}
        return bind_variables(formula, {each.value: self._classes[column] for each, column in columns.items()})

    def _compute_gradient(self, name: str, by: Expr) -> Expr:
        gradient = self._bind_classes(differentiate(self._mean, by), name)
        return broadcast_aggregates(gradient, self._classes.get_columns(self.keys))

    @cached_property
    def estimates(self) -> Relation:
        """These have no variance, since the classes share their rows."""
        estimates = {}
        for name in self.metrics:
            value, per_class = self._bind_classes(self._mean, name), Estimate.from_relation(self._classes, name)
            error_size = sum_of((self._compute_gradient(name, METRIC_VALUE) * per_class.error_size) ** 2).sqrt()
            estimates[name] = Estimate(value, value, error_size=error_size, sample_size=max_of(per_class.sample_size))
        return self._classes.aggregate(self.keys, **flatten_records(estimates))

    def join_influences(self, rows: Relation) -> tuple[Relation, dict[str, Expr]]:
        rows, influences = self._ranking.join_influences(rows)
        gradients = {
            f"{self.prefix}{name}_by_{by.value}": self._compute_gradient(name, by)
            for name in self.metrics
            for by in (METRIC_VALUE, _SUPPORT)
        }
        rows = rows.join(self._classes.select(self._ranking.keys, **gradients), self._ranking.keys)
        return rows, {
            name: coalesce(influence * rows[f"{self.prefix}{name}_by_{METRIC_VALUE.value}"], 0.0)
            + when(rows["is_positive"], rows[f"{self.prefix}{name}_by_support"], 0.0)
            for name, influence in influences.items()
        }


def estimate_class_average(rows: Observations, metrics: Mapping[str, RankMetric], query: BoundQuery) -> Relation:
    """Return an Estimate of each metric, from the result of `unpivot_classes`."""
    ranking = rank_classes(rows, metrics, query)
    if query.inference is None:
        return ranking.estimates
    table, influences = ranking.join_influences(ranking.rows)
    influences = {name: influences[name] for name, metric in metrics.items() if metric.error_cost is not None}
    unbounded = {name: Estimate(ranking.estimates[f"{name}_value"]) for name in metrics if name not in influences}
    estimates = ranking.estimates.with_columns(**flatten_records(unbounded))
    return join_row_variances(estimates, Observations(table, rows.keys), influences)


def join_row_variances(table: Relation, rows: Observations, influences: Mapping[str, Expr]) -> Relation:
    """Set the variance and the ClusterEffect of each estimate in `table`, from each ranked row's influence values."""
    if not influences:
        return table
    actual_class = "is_positive"
    if "row_index" in rows.table.references:  # the classes of one source row are one observation
        sums = {f"{name}_influence": sum_of(value) for name, value in influences.items()}
        weights = {name: max_of(rows[name]) for name in WEIGHT_COLUMNS}
        pooled = rows.aggregate(["row_index", "actual_index", *rows.cluster_keys], **sums, **weights)
        rows, actual_class = Observations(pooled, rows.keys), "actual_index"
        influences = {name: pooled[f"{name}_influence"] for name in influences}
    variances = {f"{name}_row_variance": aggregate_variance(value, rows.sample) for name, value in influences.items()}
    table = table.join(rows.aggregate(**variances), rows.keys, "left")
    table = table.with_columns(**{f"{name}_variance": table[f"{name}_row_variance"] for name in influences})
    return join_cluster_effects(table, rows, influences, rows[actual_class])
