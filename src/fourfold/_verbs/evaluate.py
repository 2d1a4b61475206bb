"""`evaluate`: a row of metrics for each group."""

from collections.abc import Mapping, Sequence

from fourfold._estimators.metrics import estimate_metrics
from fourfold._estimators.output_columns import build_metric_columns, join_estimates
from fourfold._inputs.options import (
    Average,
    Label,
    ZeroDivision,
    check_integer,
    parse_scoring_options,
    to_constant,
)
from fourfold._ir.checks import Check, build_check
from fourfold._ir.expr import Expr, literal
from fourfold._ir.functions import coalesce, typeof
from fourfold._ir.plan import Plan
from fourfold._ir.relation import Relation
from fourfold._metrics.base import Metric
from fourfold._planning.binding import bind_query, check_labels_used, parse_inference
from fourfold._planning.grouping import LEVEL, Grouping, OverlappingGrouping
from fourfold._planning.options import (
    DEFAULT_METRICS,
    Invalid,
    Metrics,
    Missing,
    Names,
    Period,
    Predicted,
    resolve_metrics,
)
from fourfold._planning.query import MODEL, BoundQuery
from fourfold._planning.source import SourceSchema
from fourfold._stats.inference import Method
from fourfold._verbs.dispatch import verb

MAX_ROLLING = 1000


@verb
def evaluate(
    data: SourceSchema,
    actual: str,
    predicted: Predicted,
    *,
    by: Names | None = None,
    metrics: Metrics | None = None,
    positive: Label | None = None,
    threshold: float | str | None = None,
    average: Average | None = None,
    weight: str | None = None,
    count: str | None = None,
    zero_division: ZeroDivision | None = None,
    labels: Sequence[Label] | None = None,
    missing: Missing = "drop",
    invalid: Invalid | None = None,
    ci: float | None = None,
    totals: bool = False,
    time: str | None = None,
    every: Period | None = None,
    rolling: int | None = None,
    method: Method = "adjusted",
    cluster: str | None = None,
) -> Plan:
    """Score each group: the keys, `n`, `n_missing` and each metric, in a table of the same type as `data`.

    Args:
        data: A Polars, pandas or PySpark frame, an Arrow table, a DuckDB relation or `sql_table(...)`.
        actual: The column of true labels.
        predicted: A column of labels or scores, a list of them for several models, or {class: column}.
        by: The columns to group by.
        metrics: Names or metrics; by default accuracy, precision, recall, f1 and mcc.
        positive: The class to score against the rest. Booleans and 0/1 need none.
        threshold: Predict positive where the score is at least this number or column.
        average: Average over the classes instead.
        weight: A column of sampling weights.
        count: A column with the number of rows that each row represents.
        zero_division: 0 or 1 in place of an undefined score; "skip" excludes such classes from an average.
        labels: The classes to average over, in place of the observed ones.
        missing: What to do with a labeled row that has no prediction.
        invalid: What to do with a predicted label that is outside `labels` or, without those, not in `actual`.
        ci: A confidence level, which adds `<metric>_low` and `<metric>_high`.
        totals: Add the roll-up rows, and a column `level`.
        time: A column of dates or timestamps, to group by `every` period.
        rolling: Pool each period with the preceding ones, up to this number of periods.
        method: "classical" gives the textbook intervals, with no pseudo-observations, to reproduce a paper.
        cluster: A column whose equal values mark dependent rows, such as a customer id. It changes only intervals.
    """
    resolved = resolve_metrics(metrics, DEFAULT_METRICS)
    query = bind_query(
        data,
        actual,
        predicted,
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
        inference=parse_inference(ci, method, is_optional=True),
        cluster=cluster,
    ).unpivot_models()
    check_labels_used(query)
    has_totals, period_count, unit = to_constant(totals, "totals"), to_constant(rolling, "rolling"), literal(every)
    check_grouping_options(has_totals, period_count, unit)
    is_overlapping = totals or (rolling or 1) > 1
    grouping = OverlappingGrouping(totals, coalesce(period_count, 1), unit) if is_overlapping else Grouping()
    return build_evaluate_plan(query, resolved, grouping)


def check_grouping_options(totals: Expr, rolling: Expr, every: Expr) -> list[Check]:
    return [
        build_check(typeof(totals) != "boolean", "totals must be a Boolean. Pass totals=True or totals=False."),
        build_check(~rolling.is_null() & every.is_null(), "rolling pools periods of time. Pass time and every too."),
        check_integer(coalesce(rolling, 1), "rolling", 1, MAX_ROLLING),
    ]


def build_evaluate_plan(query: BoundQuery, metrics: Mapping[str, Metric], grouping: Grouping) -> Plan:
    table, has_totals = estimate_metrics(query, metrics, grouping), LEVEL in grouping.get_keys(())
    if has_totals or query.keys == (MODEL,):
        table = _add_empty_totals(table, query)
    columns = [(name, table[name]) for name in ([LEVEL] if has_totals else []) + ["n", "n_missing"]]
    columns += build_metric_columns(table, metrics, query)
    return query.build_result(table, columns, then_by=[-table[LEVEL]] if has_totals else [])


def _add_empty_totals(table: Relation, query: BoundQuery) -> Relation:
    """A table with no rows has no groups, but it still has a total for each model."""
    if query.model_names:
        table = join_estimates(Relation.from_values(model=range(len(query.model_names))), table, [MODEL])
    else:
        table = join_estimates(Relation.from_values(only_row=[1]), table, [])
    counts = {name: value for name, value in table.references.items() if value.dtype == "integer"}
    defaults = {name: int(name == LEVEL and bool(query.model_names)) for name in counts if name not in query.keys}
    return table.with_columns(**{name: coalesce(counts[name], default) for name, default in defaults.items()})
