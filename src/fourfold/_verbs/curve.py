"""`curve`: label metrics at many thresholds."""

from collections.abc import Iterable, Sequence

from fourfold._estimators.output_columns import build_curve_columns
from fourfold._inputs.options import Label, ZeroDivision, parse_scoring_options
from fourfold._ir.checks import Check, build_check
from fourfold._ir.expr import Expr, literal, when
from fourfold._ir.plan import Plan
from fourfold._ir.relation import Relation
from fourfold._metrics.label_metric import LabelMetric
from fourfold._planning.binding import bind_score_query
from fourfold._planning.edges import Edges, parse_edge_set
from fourfold._planning.observations import Observations
from fourfold._planning.options import Metrics, Names, resolve_label_metric, resolve_metrics
from fourfold._planning.query import BoundQuery
from fourfold._planning.score_rows import build_score_rows
from fourfold._planning.source import SourceSchema
from fourfold._planning.thresholds import count_at_every_score, count_at_thresholds, count_within_budgets
from fourfold._verbs.dispatch import verb

CURVE_METRICS = ("precision", "recall", "fpr")


@verb
def curve(
    data: SourceSchema,
    actual: str,
    predicted: Names,
    *,
    by: Names | None = None,
    metrics: Metrics | None = None,
    thresholds: float | Iterable[float] | None = None,
    top: float | Iterable[float] | None = None,
    positive: Label | None = None,
    weight: str | None = None,
    count: str | None = None,
    zero_division: ZeroDivision | None = None,
) -> Plan:
    """Return a row for each threshold, ascending: the keys, `threshold`, `tp`, `fp`, `fn`, `tn` and each metric.

    Args:
        metrics: Any label metrics; by default precision, recall and fpr.
        thresholds: By default every distinct score.
        top: Review budgets instead: for each, the lowest threshold that selects at most that share of the group.
    """
    resolved = [resolve_label_metric(metric, "curve") for metric in resolve_metrics(metrics, CURVE_METRICS).values()]
    scoring = parse_scoring_options(positive, zero_division=zero_division)
    query = bind_score_query(data, actual, predicted, by, scoring, weight, count)
    edges = None if thresholds is None else parse_edge_set(thresholds, "thresholds")
    budgets = None if top is None else parse_edge_set(top, "top")
    check_curve_options(literal(edges is not None), budgets)
    return build_curve_plan(query, resolved, edges, budgets)


def check_curve_options(has_thresholds: Expr, budgets: Edges | None) -> list[Check]:
    if budgets is None:
        return []
    return [
        build_check(
            has_thresholds & ~budgets.first.is_null(),
            "thresholds and top both select the rows of a curve. Pass only one of the two.",
        ),
        build_check(
            (budgets.first <= 0) | (budgets.last > 1),
            *("top cannot contain ", when(budgets.first <= 0, budgets.first, budgets.last)),
            ". Pass shares above 0 and at most 1, such as 0.05 for 5%.",
        ),
    ]


def build_curve_plan(
    query: BoundQuery, metrics: Sequence[LabelMetric], thresholds: Edges | None, budgets: Edges | None
) -> Plan:
    def count_cells(observations: Observations) -> Relation:
        if budgets:
            return count_within_budgets(observations, budgets)
        return count_at_thresholds(observations, thresholds) if thresholds else count_at_every_score(observations)

    table = query.union_models([count_cells(build_score_rows(query, arguments)) for arguments in query.models])
    columns = [("top", table["top"])] if budgets else []
    columns += build_curve_columns(table, metrics, query.scoring)
    return query.build_result(table, columns, then_by=[table["top" if budgets else "threshold"]])
