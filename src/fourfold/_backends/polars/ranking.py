"""Lowers the two plan nodes that sort scores.

Rows with many ties are faster to pre-aggregate by score. A query therefore samples its first rows, and routes all
rows to one of two branches. Both are exact.
"""

from collections.abc import Sequence
from functools import lru_cache

import polars as pl

from fourfold._backends.polars.cumulative_sums import compute_cumulative_sums
from fourfold._backends.polars.expressions import make_lowerer
from fourfold._backends.polars.per_score import lower_per_score
from fourfold._ir import plan as nodes
from fourfold._ir.expr import TRUE, Expr, literal
from fourfold._ir.functions import column

_SAMPLE_ROWS = 200_000


def aggregate_by(frame: pl.LazyFrame, keys: Sequence[str], aggregates: Sequence[pl.Expr]) -> pl.LazyFrame:
    return frame.group_by(keys).agg(aggregates) if keys else frame.select(aggregates)


def _route_by_ties(frame: pl.LazyFrame, by: Sequence[str], distinct_share: float) -> tuple[pl.LazyFrame, pl.LazyFrame]:
    """Return (all rows, no rows) if less than `distinct_share` of the sample is distinct in `by`, else the reverse."""
    sample = pl.struct(by).head(_SAMPLE_ROWS)
    # The cache gives both branches the same decision, even if the row order is not deterministic.
    rows = frame.with_columns(is_tied=sample.hash().approx_n_unique() < sample.len() * distinct_share).cache()
    return rows.filter("is_tied"), rows.filter(is_tied=False)


def lower_ranking(frame: pl.LazyFrame, node: nodes.Ranking) -> pl.LazyFrame:
    """Sorting each group's scores as a list is so fast that only the heaviest ties are worth pre-aggregating."""
    cell = [*node.keys, "score", "is_positive"]

    def evaluate(rows: pl.LazyFrame, weight: Expr) -> pl.LazyFrame:
        groups = aggregate_by(rows, node.keys, [_lower_kernel(node, weight).alias("values"), pl.len()])
        return groups.filter(pl.col("len") > 0).select(*node.keys, pl.col("values").struct.unnest())

    tied, distinct = _route_by_ties(frame, cell, 0.2)
    counted = tied.group_by(cell).len("row_count")
    return pl.concat([evaluate(counted, column("row_count", "integer")), evaluate(distinct, literal(1))])


@lru_cache(maxsize=128)
def _lower_kernel(node: nodes.Ranking, weight: Expr) -> pl.Expr:
    is_positive = column("is_positive", "boolean")
    return lower_per_score(column("score"), is_positive, weight, TRUE, node.columns, make_lowerer())


def lower_cumulative_sums(frame: pl.LazyFrame, node: nodes.CumulativeSums) -> pl.LazyFrame:
    """The result is sorted by the keys, then by the score."""
    cell, lower = [*node.keys, "score"], make_lowerer()
    tied, distinct = _route_by_ties(frame, cell, 0.75)
    tied = tied.with_columns(lower(term).alias(name) for name, term in node.sums.items())
    summed = tied.group_by(cell).agg(pl.col(*node.sums).sum())
    branches = (summed, {name: column(name) for name in node.sums}), (distinct, node.sums)
    return pl.concat([compute_cumulative_sums(rows, node, sums) for rows, sums in branches], how="vertical_relaxed")


def is_sorted_by(plan: nodes.Plan, keys: Sequence[str]) -> bool:
    """Return whether `plan` preserves the order of a CumulativeSums, and `keys` are a prefix of that order."""
    match plan:
        case nodes.CumulativeSums():
            return tuple(keys) == (*plan.keys, "score")[: len(keys)]
        case nodes.Filter():
            return is_sorted_by(plan.input, keys)
        case nodes.Join():
            return is_sorted_by(plan.left, keys)
        case nodes.Project() if all(expr.op != "window" for expr in plan.columns.values()):
            terms = [plan.columns[key] for key in keys if key in plan.columns]
            operands = [term.args[0] if term.op == "to_float" else term for term in terms]
            names = [term.value for term in operands if term.op == "column"]
            return len(names) == len(keys) and is_sorted_by(plan.input, names)
    return False
