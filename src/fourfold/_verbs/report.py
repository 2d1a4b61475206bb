"""`report`: each class against the rest, then their averages."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from fourfold._errors import InputError
from fourfold._estimators.binary import estimate_formula
from fourfold._estimators.class_ranks import estimate_class_average, unpivot_classes
from fourfold._estimators.multiclass import aggregate_classes, estimate_multiclass
from fourfold._estimators.output_columns import build_metric_columns, join_estimates
from fourfold._estimators.ranks import estimate_ranks
from fourfold._inputs.labels import to_class_label
from fourfold._inputs.options import Label, ZeroDivision, parse_scoring_options
from fourfold._inputs.task import Task
from fourfold._ir.checks import Check, build_check
from fourfold._ir.expr import NULL, Expr, case_when, literal, when
from fourfold._ir.functions import concat, over, select_by_index, to_float, to_text
from fourfold._ir.plan import Plan
from fourfold._ir.record import flatten_records
from fourfold._ir.relation import Relation
from fourfold._metrics.base import Metric
from fourfold._metrics.formula import Formula
from fourfold._metrics.score_metric import RankMetric
from fourfold._planning.binding import bind_query, parse_inference
from fourfold._planning.label_counts import count_labels, resolve_verb_task
from fourfold._planning.observations import Observations
from fourfold._planning.one_vs_rest import build_class_counts, join_cluster_products
from fourfold._planning.options import (
    Invalid,
    Metrics,
    Missing,
    Names,
    Predicted,
    filter_by_type,
    get_formulas,
    get_score_metrics,
    resolve_metrics,
)
from fourfold._planning.query import BoundQuery
from fourfold._planning.score_rows import build_score_rows
from fourfold._planning.source import SourceSchema
from fourfold._stats.inference import Method
from fourfold._verbs.dispatch import verb

REPORT_METRICS = ("precision", "recall", "f1")

# By the column `row`, which orders a group's rows. The row of a class has no average.
_AVERAGES = (None, "macro", "weighted", "micro")


@verb
def report(
    data: SourceSchema,
    actual: str,
    predicted: Predicted,
    *,
    by: Names | None = None,
    metrics: Metrics | None = None,
    positive: Label | None = None,
    threshold: float | str | None = None,
    weight: str | None = None,
    count: str | None = None,
    zero_division: ZeroDivision | None = None,
    labels: Sequence[Label] | None = None,
    missing: Missing = "drop",
    invalid: Invalid | None = None,
    ci: float | None = None,
    method: Method = "adjusted",
    cluster: str | None = None,
) -> Plan:
    """Return a row for each class against the rest, then the macro, weighted and micro averages.

    The columns are the keys, `average`, `label` (as text), `support`, `n_missing` and each metric: by default
    precision, recall and f1. The options are those of `evaluate`.
    """
    resolved = resolve_metrics(metrics, REPORT_METRICS)
    query = bind_query(
        data,
        actual,
        predicted,
        by=by,
        scoring=parse_scoring_options(positive, zero_division=zero_division),
        weight=weight,
        count=count,
        threshold=threshold,
        missing=missing,
        invalid=invalid,
        labels=labels,
        inference=parse_inference(ci, method, is_optional=True),
        cluster=cluster,
    ).unpivot_models()
    check_report_options(query)
    return build_report_plan(query, resolved)


def check_report_options(query: BoundQuery) -> Check:
    return build_check(
        query.labels.is_given & ~query.scoring.positive.is_null(),
        "positive selects one class and labels selects several. Pass only one of the two.",
    )


def build_report_plan(query: BoundQuery, resolved: Mapping[str, Metric]) -> Plan:
    formulas = get_formulas(resolved)
    observations = count_labels(query, Task(is_ordinal=resolve_verb_task(query, formulas).is_ordinal))
    table = estimate_report_rows(observations, query, formulas)
    if get_score_metrics(resolved):
        table = join_estimates(table, _estimate_rank_rows(query, resolved), [*query.keys, "row", "label"])
    columns, order = build_class_columns(table, query)
    return query.build_result(table, [*columns, *build_metric_columns(table, resolved, query)], then_by=order)


def estimate_report_rows(observations: Observations, query: BoundQuery, formulas: Mapping[str, Formula]) -> Relation:
    classes = build_class_counts(observations, query.labels)
    n_missing = over("sum", classes["n_missing"], classes.get_columns(query.keys))
    sums = join_cluster_products(classes.with_columns(n_missing=n_missing), observations)
    estimates = {name: estimate_formula(formula, sums, query.inference) for name, formula in formulas.items()}
    class_rows = sums.table.filter(sums["is_listed"]).select(
        [*query.keys, "label", "label_type", "n_missing"],
        row=0,
        support=sums["tp"] + sums["fn"],
        **flatten_records({name: replace(each, value=to_float(each.value)) for name, each in estimates.items()}),
    )

    keys = (*query.keys, "row")
    source = (observations.table if query.inference else classes).repeat_rows(row=range(1, len(_AVERAGES)))
    query = query.with_average(select_by_index(source["row"] - 1, _AVERAGES[1:]).alias("average"))
    if query.inference:
        return class_rows.union(estimate_multiclass(Observations(source, keys), formulas, query))
    return class_rows.union(aggregate_classes(source, keys, formulas, query.scoring))


def build_class_columns(table: Relation, query: BoundQuery) -> tuple[list[tuple[str, Expr]], list[Expr]]:
    """Return the columns before the metrics, and the order of a group's rows."""
    label, positive = table["label"], query.scoring.positive
    is_one = when(~label.is_null(), to_float(label) == 1)
    text = case_when(
        [
            (label.is_null(), to_text(NULL)),
            (~positive.is_null(), when(is_one, to_text(positive), concat("not ", positive))),
            (table["label_type"] == "boolean", when(is_one, "true", "false")),
        ],
        to_text(label),
    )
    columns = [("average", select_by_index(table["row"], _AVERAGES)), ("label", text)]
    columns += [(name, table[name]) for name in ("support", "n_missing")]
    by_number = when(table["label_type"] != "text", to_float(label)) if query.models[0].is_untyped else NULL
    return columns, [table["row"], by_number, label]


def _estimate_rank_rows(query: BoundQuery, metrics: Mapping[str, Metric]) -> Relation:
    for metric in metrics.values():
        if metric.needs_scores and not (isinstance(metric, RankMetric) and query.probabilities):
            raise InputError(
                f"report cannot compute {metric.name}: its only score metrics are the rank metrics, which need a "
                "column for each class, as in predicted={'cat': 'p_cat', 'dog': 'p_dog'}. Use evaluate."
            )
    if query.scoring.positive is not NULL:
        raise InputError("report ranks every class against the rest. Omit positive, or use evaluate.")
    ranks = filter_by_type(metrics, RankMetric)
    rows = unpivot_classes(build_score_rows(query, query.models[0]), query)
    averages = [
        estimate_class_average(rows, ranks, query.with_average(literal(average))).with_columns(row=row)
        for row, average in enumerate(_AVERAGES)
        if average
    ]
    classes = estimate_ranks(replace(rows, keys=(*rows.keys, "position")), ranks, query.inference)
    labels = [to_class_label(label, as_text=query.models[0].is_untyped) for label in query.probabilities]
    return classes.with_columns(row=0, label=select_by_index(classes["position"], labels)).union(*averages)
