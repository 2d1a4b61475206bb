"""`compare`: paired tests of models against a baseline."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from fourfold._errors import InputError
from fourfold._estimators.label_differences import estimate_label_differences
from fourfold._estimators.output_columns import join_metric_families
from fourfold._estimators.score_differences import estimate_score_differences
from fourfold._inputs.options import (
    Average,
    Label,
    ZeroDivision,
    parse_scoring_options,
    require_distinct,
    to_constant,
    to_list,
)
from fourfold._ir.expr import IntoExpr
from fourfold._ir.functions import to_float
from fourfold._ir.plan import Plan
from fourfold._ir.record import flatten_records
from fourfold._ir.relation import Relation
from fourfold._metrics.base import Metric
from fourfold._planning.binding import bind_query, check_labels_used, parse_inference
from fourfold._planning.model_alignment import (
    AlignedModels,
    align_long_models,
    align_wide_models,
    align_wide_probabilities,
)
from fourfold._planning.observations import unpivot_rows
from fourfold._planning.options import (
    DEFAULT_METRICS,
    Invalid,
    Metrics,
    Missing,
    Names,
    Period,
    Predicted,
    get_formulas,
    get_score_metrics,
    resolve_metrics,
)
from fourfold._planning.query import MODEL, BoundQuery
from fourfold._planning.source import SourceSchema
from fourfold._stats.hypothesis_tests import PairedEstimate, compare_paired, compute_q_value
from fourfold._stats.inference import Method
from fourfold._stats.normal import compute_p_value
from fourfold._verbs.dispatch import verb


@verb
def compare(
    data: SourceSchema,
    actual: str,
    predicted: Predicted | Mapping[str, Mapping[Any, str]],
    *,
    by: Names | None = None,
    metrics: Metrics | None = None,
    model: str | None = None,
    id: Names | None = None,
    baseline: Label | None = None,
    positive: Label | None = None,
    threshold: float | str | None = None,
    average: Average | None = None,
    weight: str | None = None,
    count: str | None = None,
    zero_division: ZeroDivision | None = None,
    labels: Sequence[Label] | None = None,
    missing: Missing = "drop",
    invalid: Invalid | None = None,
    ci: float = 0.95,
    time: str | None = None,
    every: Period | None = None,
    method: Method = "adjusted",
    cluster: str | None = None,
) -> Plan:
    """Compare each model with the baseline, on the rows where both have a prediction.

    The columns are the keys, `model`, `metric`, `n`, `n_missing`, `baseline`, `value`, `difference`, its interval
    `low` and `high`, `p_value` and `q_value`. The other options are those of `evaluate`.

    Args:
        predicted: For a wide table, a column for each model or {model: {class: column}}, the baseline first. For a
            long one, a single column or {class: column}.
        model: For a long table, the column that names the model.
        id: For a long table, the column or columns that pair the rows of a group.
        baseline: For a long table, the baseline's value of `model`. For a wide one, a model other than the first.
    """
    resolved, is_long = resolve_metrics(metrics, DEFAULT_METRICS), model is not None or id is not None
    mapping: Mapping[Any, Any] = predicted if isinstance(predicted, Mapping) else {}
    is_nested = bool(mapping) and all(isinstance(value, Mapping) for value in mapping.values())
    if is_long and (None in (model, id, baseline) or is_nested or isinstance(predicted, list)):
        raise InputError("For a long table, pass one predicted column or {class: column}, with model, id and baseline.")
    if mapping and not (is_long or is_nested):
        raise InputError(
            "predicted has the class probabilities of one model. Pass {model: {class: column}} or, for a long table, "
            "model, id and baseline."
        )
    ids = {f"id_{index}": name for index, name in enumerate(to_list(id, "id", allow_empty=not is_long), 1)}
    long_columns = {key: data.get_column(name, "id") for key, name in ids.items()}
    require_distinct(ids.values(), "id")
    columns = [name for each in mapping.values() for name in each.values()] if is_nested else list(mapping.values())
    query = bind_query(
        data,
        actual,
        columns if isinstance(predicted, Mapping) else predicted,
        by=by,
        scoring=parse_scoring_options(positive, average, zero_division),
        weight=weight,
        count=count,
        threshold=threshold,
        missing=missing,
        invalid=invalid,
        labels=labels,
        time=time,
        every=every,
        inference=parse_inference(ci, method),
        cluster=cluster,
        extra_columns={MODEL: data.get_column(model, "model"), **long_columns} if is_long else None,
    )
    check_labels_used(query)
    if is_nested:
        models = align_wide_probabilities(
            query, {str(name): each for name, each in mapping.items()}, None if baseline is None else str(baseline)
        )
        query = replace(query, model_names=tuple(models))
        return _build_tests(
            query.union_models([_estimate_pairs(each, resolved) for each in models.values()]), query, resolved
        )
    if is_long:
        pairs = align_long_models(query, str(model), ids, to_constant(baseline, "baseline"))
        pairs = pairs.bind_classes(list(mapping)) if mapping else pairs
    else:
        pairs = align_wide_models(query, baseline)
    return build_compare_plan(pairs, resolved)


def build_compare_plan(pairs: AlignedModels, metrics: Mapping[str, Metric]) -> Plan:
    return _build_tests(_estimate_pairs(pairs, metrics), pairs.query, metrics)


def _estimate_pairs(pairs: AlignedModels, metrics: Mapping[str, Metric]) -> Relation:
    parts, inference = [], pairs.query.inference
    assert inference
    if formulas := get_formulas(metrics):
        parts.append(estimate_label_differences(pairs, formulas, inference))
    if scores := get_score_metrics(metrics):
        parts.append(estimate_score_differences(pairs, scores, inference))
    return join_metric_families(parts, pairs.query.keys)


def _build_tests(estimates: Relation, query: BoundQuery, metrics: Mapping[str, Metric]) -> Plan:
    assert query.inference
    rows: list[dict[str, IntoExpr]] = [
        {"metric": metric.name, **flatten_records({"pair": PairedEstimate.from_relation(estimates, name)})}
        for name, metric in metrics.items()
    ]
    table = unpivot_rows(estimates, "metric_index", rows)
    estimate = PairedEstimate.from_relation(table, "pair")
    contrast = compare_paired(estimate, query.inference)
    baseline, value = map(query.scoring.fill_undefined, (estimate.baseline, estimate.value))
    p_value = to_float(compute_p_value(contrast.z)).alias("p_value")
    family = table.get_columns([*(key for key in query.keys if key != MODEL), "metric_index"])
    columns = {
        **{name: table[name] for name in ("metric", "n", "n_missing")},
        "baseline": baseline,
        "value": value,
        "difference": value - baseline,
        "low": to_float(contrast.low),
        "high": to_float(contrast.high),
        "p_value": p_value,
        "q_value": p_value if len(query.model_names) == 1 else compute_q_value(p_value, family),
    }
    return query.build_result(table, columns.items(), then_by=[table["metric_index"]])
