"""The four counts at many thresholds, from one sort or, if the thresholds are given, from none.

Each function returns the keys, `threshold`, `tp`, `fp`, `positives` and `negatives`.
"""

from collections.abc import Mapping
from dataclasses import replace

from fourfold._inputs.scores import match_precision
from fourfold._ir.expr import Expr, when
from fourfold._ir.functions import coalesce, max_of, min_of, over, subtract_with_tolerance, sum_of, to_float
from fourfold._ir.plan import Objective
from fourfold._ir.ranking import build_cumulative_sums, split_weight_by_class
from fourfold._ir.relation import Relation
from fourfold._planning.edges import Edges
from fourfold._planning.observations import Observations
from fourfold._planning.score_rows import has_positive_weight


def sum_class_totals(observations: Observations, **extra_columns: Expr) -> Relation:
    """Return `positives` and `negatives` for each group, even one with only missing rows. This evaluates the checks."""
    weights, is_included = _split_weight(observations), has_positive_weight(observations)
    totals = {"positives": sum_of(weights["tp"], is_included), "negatives": sum_of(weights["fp"], is_included)}
    return observations.aggregate(**totals, **extra_columns)


def count_at_every_score(
    observations: Observations, totals: Relation | None = None, objective: Objective | None = None
) -> Relation:
    """`totals` is from `sum_class_totals`. Scores at which an `objective` is not maximal may be omitted."""
    keys, rows = observations.keys, observations.table.filter(has_positive_weight(observations))
    sums = build_cumulative_sums(rows, keys, observations["score"], _split_weight(observations), objective)
    return sums.with_columns(threshold=to_float(sums["score"])).join(totals or sum_class_totals(observations), keys)


def count_edges_reached(observations: Observations, edges: Edges) -> Expr:
    """Return how many of the ascending `edges` are at or below each score."""
    scores = observations["probability"]
    return match_precision(observations["raw_score"], lambda round_edge: edges.count_reached(scores, round_edge))


def count_at_thresholds(observations: Observations, thresholds: Edges) -> Relation:
    keys, weights, is_included = observations.keys, _split_weight(observations), has_positive_weight(observations)
    rows = observations.table.with_columns(bin=when(is_included, count_edges_reached(observations, thresholds)))
    sums = {name: sum_of(weight, is_included) for name, weight in weights.items()}
    bins = replace(observations, table=rows).aggregate(["bin"], **sums)
    groups = bins.aggregate(keys, positives=sum_of(bins["tp"]), negatives=sum_of(bins["fp"]))
    grid = thresholds.repeat_rows(groups, "index", "threshold")
    grid = grid.with_columns(bin=grid["index"] + 1).join(bins, [*keys, "bin"], "left")
    group, order = grid.get_columns(keys), [grid["bin"]]
    return grid.with_columns(
        **{name: over("sum", coalesce(grid[name], 0), group, descending=order) for name in weights}
    )


def count_within_budgets(observations: Observations, budgets: Edges) -> Relation:
    """Add the column `top`. If the highest score alone exceeds a budget, the counts are 0 and the threshold is null."""
    keys, steps = observations.keys, count_at_every_score(observations)
    selection_rate = (steps["tp"] + steps["fp"]) / (steps["positives"] + steps["negatives"])
    # The tolerance admits a rate that equals the budget, whatever the rounding error in sums of weights.
    steps = steps.with_columns(budget_index=budgets.count_reached(selection_rate, lambda budget: budget * (1 + 1e-10)))
    last_steps = steps.aggregate(
        [*keys, "budget_index"], threshold=min_of(steps["threshold"]), tp=max_of(steps["tp"]), fp=max_of(steps["fp"])
    )
    grid = budgets.repeat_rows(sum_class_totals(observations), "budget_index", "top")
    grid = grid.join(last_steps, [*keys, "budget_index"], "left")
    group, order = grid.get_columns(keys), [grid["budget_index"]]
    return grid.with_columns(
        threshold=over("min", grid["threshold"], group, ascending=order),
        **{name: over("max", coalesce(grid[name], 0), group, ascending=order) for name in ("tp", "fp")},
    )


def complete_counts(tp: Expr, fp: Expr, table: Relation | Mapping[str, Expr]) -> dict[str, Expr]:
    """Return all four counts, from the class totals in `table`."""
    fn, tn = subtract_with_tolerance(table["positives"], tp), subtract_with_tolerance(table["negatives"], fp)
    return {"tp": tp, "fp": fp, "fn": fn.alias("fn"), "tn": tn.alias("tn")}


def _split_weight(observations: Observations) -> dict[str, Expr]:
    return split_weight_by_class(observations["is_positive"], observations["weight_sum"])
