"""Select the estimator of each metric."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from fourfold._estimators.binary import estimate_binary
from fourfold._estimators.class_ranks import estimate_class_average, get_class_cell, unpivot_classes
from fourfold._estimators.losses import estimate_losses
from fourfold._estimators.multiclass import estimate_multiclass
from fourfold._estimators.output_columns import join_estimates, join_metric_families
from fourfold._estimators.ranks import RANK_CELL, estimate_ranks
from fourfold._estimators.rest_auc import estimate_segment_aucs
from fourfold._inputs.arguments import MetricArguments
from fourfold._ir.expr import TRUE, literal
from fourfold._ir.functions import count, max_of, sum_of, to_integer
from fourfold._ir.kernels import NEGATIVES, POSITIVES
from fourfold._ir.ranking import build_ranking
from fourfold._ir.record import flatten_records
from fourfold._ir.relation import Relation
from fourfold._metrics.base import Metric
from fourfold._metrics.formula import Formula
from fourfold._metrics.score_metric import ProbabilityMetric, RankMetric, ScoreMetric
from fourfold._planning.grouping import Grouping
from fourfold._planning.label_counts import build_label_rows, can_aggregate_directly, count_labels, resolve_verb_task
from fourfold._planning.observations import Observations
from fourfold._planning.one_vs_rest import CLASS_CELL
from fourfold._planning.options import filter_by_type, get_formulas, get_score_metrics
from fourfold._planning.query import MODEL, BoundQuery
from fourfold._planning.score_rows import build_score_rows, scores_all_classes
from fourfold._planning.segmentation import Segmentation
from fourfold._stats.intervals import Estimate


def estimate_metrics(query: BoundQuery, metrics: Mapping[str, Metric], grouping: Grouping) -> Relation:
    """Return a row for each group, with `n`, `n_missing` and an Estimate of each metric."""
    parts = []
    if formulas := get_formulas(metrics):
        parts.append(estimate_labels(query, formulas, grouping))
    if scores := get_score_metrics(metrics):
        parts.append(query.union_models([estimate_scores(query, model, scores, grouping) for model in query.models]))
    return join_metric_families(parts, grouping.get_keys(query.keys))


def estimate_labels(query: BoundQuery, formulas: Mapping[str, Formula], grouping: Grouping) -> Relation:
    task = resolve_verb_task(query, formulas)

    def observe(columns: Sequence[str]) -> Observations:
        if task.is_binary is TRUE and (query.cluster_keys or not columns) and can_aggregate_directly(query):
            return build_label_rows(query)
        return count_labels(query, task, columns)

    if task.is_binary is TRUE:
        return estimate_binary(observe, grouping, formulas, query.inference)
    return estimate_multiclass(grouping.assign_observations(observe, CLASS_CELL), formulas, query)


def estimate_scores(
    query: BoundQuery, model: MetricArguments, metrics: Mapping[str, ScoreMetric], grouping: Grouping
) -> Relation:
    losses, ranks = filter_by_type(metrics, ProbabilityMetric), filter_by_type(metrics, RankMetric)
    rows = build_score_rows(query, model, are_probabilities=bool(losses))
    if query.has_model_columns:
        # Each model is scored alone, so that its scores keep their type, but the level of a total counts the model.
        rows = replace(rows, table=rows.table.with_columns(**{MODEL: query.models.index(model)}), keys=query.keys)

    def observe(_: Sequence[str]) -> Observations:
        return rows

    table, inference = estimate_losses(observe, grouping, losses, query), query.inference
    if not ranks:
        return table
    if scores_all_classes(query):
        classes = unpivot_classes(grouping.assign_observations(observe, get_class_cell(query)), query)
        estimates = estimate_class_average(classes, ranks, query)
    elif (
        inference
        and isinstance(grouping, Segmentation)
        and not query.cluster_keys
        and all(metric.from_auc for metric in ranks.values())
    ):
        estimates = estimate_segment_aucs(observe, grouping, ranks, inference)
    else:
        grouped = grouping.assign_observations(observe, RANK_CELL)
        is_grouped = grouped.table.drop_constant_names(grouped.keys)
        if not (losses or inference) and grouped["weight_sum"] is literal(1) and is_grouped:
            return _rank_and_count(grouped, ranks)
        estimates = estimate_ranks(grouped, ranks, inference)
    return join_estimates(table, estimates, grouping.get_keys(rows.keys))


def _rank_and_count(observations: Observations, metrics: Mapping[str, RankMetric]) -> Relation:
    """Without weights a ranking knows the size of each group, so only the missing rows have to be grouped again."""
    keys, rows, is_complete = observations.keys, observations.table, observations["is_complete"]
    model_keys = rows.drop_constant_names(key for key in keys if key == MODEL)  # a message may name the model
    bodies = {name: metric.body for name, metric in metrics.items()}
    ranks = build_ranking(rows.filter(is_complete), keys, {"size": POSITIVES + NEGATIVES, **bodies})
    parts = ranks.union(rows.filter(~is_complete).aggregate(keys, missing=count()))
    counts = {"n": sum_of(to_integer(parts["size"])), "n_missing": sum_of(parts["missing"])}
    estimates = {name: Estimate(max_of(parts[name])) for name in metrics}
    table = parts.aggregate(keys, **counts, **flatten_records(estimates))
    return table.join(replace(observations, keys=model_keys).aggregate(all_rows=count()), model_keys)
