"""`calibration`: the rate of positives in each range of probabilities."""

from collections.abc import Iterable
from dataclasses import replace

from fourfold._estimators.binary import estimate_formula, sum_cells
from fourfold._estimators.output_columns import get_variance_function
from fourfold._inputs.arguments import MetricArguments
from fourfold._inputs.options import Label, parse_float, parse_integer, parse_scoring_options
from fourfold._inputs.scores import check_range
from fourfold._ir.checks import Check, build_check
from fourfold._ir.expr import Expr, when
from fourfold._ir.functions import count as count_rows
from fourfold._ir.functions import sum_of
from fourfold._ir.plan import Plan
from fourfold._ir.record import flatten_records
from fourfold._ir.relation import Relation
from fourfold._metrics.builtin.labels import precision
from fourfold._planning.binding import bind_score_query, parse_inference
from fourfold._planning.edges import Edges
from fourfold._planning.grouping import Grouping
from fourfold._planning.observations import Observations
from fourfold._planning.one_vs_rest import CELL_NAMES
from fourfold._planning.options import MAX_LIST_LENGTH, Names
from fourfold._planning.query import BoundQuery
from fourfold._planning.score_rows import build_score_rows
from fourfold._planning.source import SourceSchema
from fourfold._planning.thresholds import count_edges_reached
from fourfold._stats.inference import Method
from fourfold._stats.intervals import Estimate, compute_interval
from fourfold._verbs.dispatch import verb


@verb
def calibration(
    data: SourceSchema,
    actual: str,
    predicted: Names,
    *,
    by: Names | None = None,
    bins: int | Iterable[float] = 10,
    ci: float | None = None,
    positive: Label | None = None,
    weight: str | None = None,
    count: str | None = None,
    method: Method = "adjusted",
    cluster: str | None = None,
) -> Plan:
    """Return a row for each bin that has rows: the keys, `bin_low`, `bin_high`, `n`, `mean_score` and `positive_rate`.

    The other options are those of `evaluate`.

    Args:
        bins: A number of equal bins, or their edges. A bin includes its low edge; the last also its high edge.
        ci: A confidence level, which adds `positive_rate_low` and `positive_rate_high`.
    """
    edges = _parse_edges(bins)
    inference = parse_inference(ci, method, is_optional=True)
    query = bind_score_query(
        data, actual, predicted, by, parse_scoring_options(positive), weight, count, inference, cluster
    )
    return build_calibration_plan(query, edges)


def build_calibration_plan(query: BoundQuery, edges: Edges) -> Plan:
    inference = query.inference
    table = query.union_models([_estimate_bins(query, arguments, edges) for arguments in query.models])
    table = table.join(edges.to_bins(), ["bin"])
    rate = Estimate.from_relation(table, "rate")
    columns = [(name, table[name]) for name in ("bin_low", "bin_high", "n", "mean_score")]
    columns.append(("positive_rate", rate.value))
    if inference:
        low, high = compute_interval(rate, get_variance_function(precision, query), inference)
        columns += [("positive_rate_low", low), ("positive_rate_high", high)]
    return query.build_result(table, columns, then_by=[table["bin"]])


def _parse_edges(bins: int | Iterable[float]) -> Edges:
    if not isinstance(bins, list):
        bin_count = parse_integer(bins, "bins", 1, MAX_LIST_LENGTH)
        return Edges(tuple(index / bin_count for index in range(bin_count + 1)))
    edges = Edges(tuple(parse_float(edge, "bins") for edge in bins))
    check_bin_edges(edges)
    return edges


def check_bin_edges(edges: Edges) -> Check:
    return build_check(
        (edges.count < 2) | ~edges.is_ascending,
        "bins must be a number of bins, or two or more edges in ascending order.",
    )


def _estimate_bins(query: BoundQuery, arguments: MetricArguments, edges: Edges) -> Relation:
    range_check = check_range(
        arguments.predicted, edges.first, edges.last, "Pass bins whose edges include every score."
    )
    observations = build_score_rows(query, arguments, range_check, are_probabilities=True)
    # Missing rows make a separate bin, so that they are checked too.
    bin_index = when(observations["is_complete"], count_edges_reached(observations, edges.interior))
    # With every row predicted positive, the precision is the rate of positives.
    table = observations.table.with_columns(bin=bin_index, is_predicted_positive=True)
    rows = replace(observations, table=table, keys=(*observations.keys, "bin"), check_keys=observations.keys)

    def build_sums(rows: Observations) -> dict[str, Expr]:
        return sum_cells(rows) | {
            "score_sum": sum_of(rows["weight_sum"] * rows["probability"]),
            "nonzero_rows": count_rows(rows["row_count"] != 0),  # an engine may filter first: negative counts must pass
        }

    sums = Grouping().sum_observations(lambda _: rows, build_sums, CELL_NAMES)
    return sums.table.filter(sums["nonzero_rows"] > 0).select(
        sums.keys,
        n=sums["all_rows"],
        mean_score=sums["score_sum"] / (sums["tp"] + sums["fp"]),
        **flatten_records({"rate": estimate_formula(precision.formula, sums, query.inference)}),
    )
