"""Lowers a CumulativeSums that has an objective, without sorting most of the rows.

The first pass sums the rows by bucket of scores. Each bucket ends in a point of the curve, and bounds the objective
at the points inside it. The second pass sorts only the range of scores in which a bound reaches the best of those ends.
Outside that range, one row stands in for each bucket.
"""

import math
from collections.abc import Sequence

from fourfold._backends.duckdb.streaming import build_streamed_sums
from fourfold._ir.expr import Expr, bind_variables, make_node, walk, when
from fourfold._ir.functions import (
    call,
    coalesce,
    column,
    count,
    max_of,
    min_of,
    over,
    project_identity,
    sum_of,
    to_float,
)
from fourfold._ir.passes.projection import optimize_plan
from fourfold._ir.plan import Aggregate, CumulativeSums, Objective, Plan, Source, make_plan_rewriter
from fourfold._ir.relation import Relation

_RELATIVE_MARGIN = 1e-9  # well above the rounding error of sums of weights, and the tolerance for ties
_MAX_SCALED_SCORE = 1e300  # differences of larger scores could overflow


def lower_with_objective(node: CumulativeSums, objective: Objective, input_rows: Plan) -> Plan:
    keys, source = node.keys, Source()  # a placeholder, so that the optimizer leaves `input_rows` as it is
    inputs = {part.value: part for part in walk(*node.sums.values()) if part.op == "column"}
    rows = Relation.scan(source, project_identity([*keys, "score"]) | inputs)

    scaled = rows.join(_measure_scale(rows, keys))
    scaled = scaled.with_columns(bucket=_compute_bucket(scaled))
    sums = {name: sum_of(term) for name, term in node.sums.items()}
    buckets = scaled.aggregate([*keys, "bucket"], score=min_of(rows["score"]), top=max_of(rows["score"]), **sums)
    ranges = _find_candidate_ranges(buckets, keys, objective)

    has_range = ~coalesce(*ranges.get_columns(["upper_end", "lower_end", "range_low"])).is_null()
    buckets, rows = buckets.join(ranges, keys), rows.join(ranges.filter(has_range), keys)  # if empty, there is no scan
    outside = buckets.filter(~coalesce(_is_in_ranges(buckets), False)).select([*keys, "score", *sums])
    merged = outside.union(rows.filter(_is_in_ranges(rows)).select([*keys, "score"], **node.sums))
    plan = optimize_plan(merged.with_columns().plan)
    return build_streamed_sums(node, make_plan_rewriter(lambda part, _: input_rows if part is source else None)(plan))


def estimate_group_size(keys: Sequence[str]) -> Expr:
    """Return an aggregate that approximates the mean number of rows with equal `keys`."""
    return count() / (call("APPROX_COUNT_DISTINCT", call("HASH", *map(column, keys))) if keys else 1)


def _take_fourth_root(value: Expr) -> Expr:
    return make_node("sqrt", make_node("sqrt", value))


def _measure_scale(rows: Relation, keys: Sequence[str]) -> Relation:
    """Return one row: the range of the scores, and a `factor` that gives a group of n rows up to sqrt(2n) buckets.

    If there are not many more distinct scores than that, `factor` is null and each score is a bucket.
    """
    score, distinct_count = to_float(rows["score"]), call("APPROX_COUNT_DISTINCT", rows["score"])
    columns = {"low": min_of(score), "high": max_of(score), "size": estimate_group_size(keys), "scores": distinct_count}
    plan = Aggregate(rows.filter(abs(score) < _MAX_SCALED_SCORE).plan, (), columns)
    low, high, group_size, distinct_count = (column(name, "float") for name in columns)
    resolution = make_node("sqrt", group_size / 2)
    factor = when(distinct_count > 10 * resolution, resolution / _take_fourth_root(high - low))
    return Relation(plan, {"low": low, "high": high}).with_columns(factor=factor)


def _compute_bucket(rows: Relation) -> Expr:
    """Return a number that never falls as the score rises. The fourth roots resolve scores that cluster at an end."""
    score, (low, high, factor) = to_float(rows["score"]), rows.get_columns(["low", "high", "factor"])
    position = _take_fourth_root(score - low) - _take_fourth_root(high - score)
    return when(~factor.is_null() & (abs(score) < _MAX_SCALED_SCORE), make_node("floor", position * factor), score)


def _find_candidate_ranges(buckets: Relation, keys: Sequence[str], objective: Objective) -> Relation:
    """Return the ranges of scores, for each group, that cover every bucket with a candidate inside it.

    A bound tends to be undefined at either end of the curve, so each end has a range of its own.
    """
    group, score, top = buckets.get_columns(keys), buckets["score"], buckets["top"]
    counts: dict[str, Expr] = {}
    for name, total in (("tp", "positives"), ("fp", "negatives")):
        above = over("prior_sum", to_float(buckets[name]), group, descending=[buckets["bucket"]])
        counts |= {f"{name}_above": above, name: above + buckets[name], total: over("sum", buckets[name], group)}
    value, bound = (bind_variables(expr, counts) for expr in objective)
    best = over("max", value, group)
    is_candidate = (score < top) & (bound > -math.inf) & coalesce(bound >= best - abs(best) * _RELATIVE_MARGIN, True)
    is_unbounded = (score < top) & bound.is_null()
    is_upper_half = 2 * (counts["tp"] + counts["fp"]) < counts["positives"] + counts["negatives"]
    return buckets.aggregate(
        keys,
        upper_end=min_of(when(is_unbounded & is_upper_half, score)),
        lower_end=max_of(when(is_unbounded & ~is_upper_half, top)),
        range_low=min_of(when(is_candidate, score)),
        range_high=max_of(when(is_candidate, top)),
    )


def _is_in_ranges(rows: Relation) -> Expr:
    score = rows["score"]
    is_at_an_end = (score >= rows["upper_end"]) | (score <= rows["lower_end"])
    return is_at_an_end | ((score >= rows["range_low"]) & (score <= rows["range_high"]))
