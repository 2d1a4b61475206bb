"""Score metrics of a model and the baseline on the same rows, with the variance of their difference."""

from collections.abc import Mapping
from dataclasses import replace

from fourfold._estimators.class_ranks import AveragedRanking, join_row_variances, rank_classes, unpivot_classes
from fourfold._estimators.losses import estimate_loss_differences
from fourfold._estimators.output_columns import join_estimates
from fourfold._estimators.ranks import ScoreRanking
from fourfold._ir.record import flatten_records
from fourfold._ir.relation import Relation
from fourfold._metrics.score_metric import ProbabilityMetric, RankMetric, ScoreMetric
from fourfold._planning.model_alignment import AlignedModels
from fourfold._planning.observations import Observations
from fourfold._planning.options import filter_by_type
from fourfold._planning.query import BoundQuery
from fourfold._planning.score_rows import build_aligned_score_rows, scores_all_classes
from fourfold._stats.hypothesis_tests import PairedEstimate, compute_error_variance
from fourfold._stats.inference import Inference

_PREFIXES = ("baseline_", "")


def estimate_score_differences(
    pairs: AlignedModels, metrics: Mapping[str, ScoreMetric], inference: Inference
) -> Relation:
    """Return a row for each group, with `n`, `n_missing` and a PairedEstimate of each metric."""
    query, losses, ranks = pairs.query, filter_by_type(metrics, ProbabilityMetric), filter_by_type(metrics, RankMetric)
    tables = []
    for arguments in query.models:
        models = dict(zip(_PREFIXES, (pairs.baseline, replace(query, models=(arguments,))), strict=True))
        rows = build_aligned_score_rows(models, are_probabilities=bool(losses))
        table = estimate_loss_differences(rows, losses, query, inference)
        tables.append(
            join_estimates(table, _compare_ranks(rows, ranks, query, inference), rows.keys) if ranks else table
        )
    return query.union_models(tables)


def _compare_ranks(
    observations: Observations, metrics: Mapping[str, RankMetric], query: BoundQuery, inference: Inference
) -> Relation:
    keys = observations.keys
    tested = {name: metric.paired_error_factor for name, metric in metrics.items() if metric.error_cost is not None}
    rankings: list[ScoreRanking | AveragedRanking]
    if scores_all_classes(query):
        classes = unpivot_classes(observations, query, _PREFIXES)
        rankings = [rank_classes(classes, metrics, query, prefix) for prefix in _PREFIXES]
    else:
        rankings = [ScoreRanking(observations, metrics, inference, prefix) for prefix in _PREFIXES]
    baseline, model = rankings

    baseline_values = {f"{name}_baseline": baseline.estimates[f"{name}_value"] for name in metrics}
    table = model.estimates.join(baseline.estimates.select(keys, **baseline_values), keys)
    values = {name: table.get_columns([f"{name}_baseline", f"{name}_value"]) for name in metrics}
    estimates = {name: PairedEstimate(*pair, *pair) for name, pair in values.items()}
    table = table.select([*keys, *(f"{name}_error_size" for name in tested)], **flatten_records(estimates))

    rows, baseline_influences = baseline.join_influences(model.rows)
    rows, influences = model.join_influences(rows)
    differences = {name: influences[name] - baseline_influences[name] for name in tested}
    table = join_row_variances(table, Observations(rows, keys), differences)
    variances = {
        f"{name}_variance": table[f"{name}_variance"]
        + compute_error_variance(table[f"{name}_error_size"] * factor, inference)
        for name, factor in tested.items()
    }
    return table.with_columns(**variances)
