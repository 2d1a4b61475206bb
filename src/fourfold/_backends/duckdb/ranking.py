"""Chooses DuckDB's lowering of the two plan nodes that sort scores.

Aggregating the rows before the sort is the fastest plan if scores have many ties, or if large groups have an objective,
and otherwise the slowest. A query therefore measures its input, and routes all rows to one of two exact branches.
"""

from collections.abc import Callable
from dataclasses import dataclass

from fourfold._backends.duckdb.branch_and_bound import estimate_group_size, lower_with_objective
from fourfold._backends.duckdb.rank_windows import lower_to_ranks
from fourfold._backends.duckdb.streaming import build_streamed_sums
from fourfold._ir.functions import coalesce, column, project_identity, sum_of
from fourfold._ir.plan import (
    Aggregate,
    CumulativeSums,
    Filter,
    Join,
    Plan,
    Project,
    Ranking,
    Union,
    get_column_names,
    list_nodes,
    make_plan_rewriter,
)

SAMPLE_ROWS = 200_000
_MIN_TIE_SIZE = 1.7  # the mean number of rows in the sample with the same keys and score
_MIN_BOUNDED_GROUP_SIZE = 5000


@dataclass(frozen=True, eq=False)
class Sample(Project):
    """Only the first SAMPLE_ROWS rows."""


def lower_score_sort(node: Plan, rewrite: Callable[[Plan], Plan]) -> Plan | None:
    """A transform for `make_plan_rewriter`."""
    if not isinstance(node, CumulativeSums | Ranking):
        return None
    rows = rewrite(node.input)
    has_objective = any(isinstance(part, CumulativeSums) and part.objective for part in list_nodes(node))
    if has_objective and not node.keys:
        return _lower_preaggregated(node, rows)
    if has_objective:
        decision = Aggregate(rows, (), {"decision": estimate_group_size(node.keys) >= _MIN_BOUNDED_GROUP_SIZE})
    else:
        sample = Sample(rows, project_identity([*node.keys, "score"]))
        decision = Aggregate(sample, (), {"decision": estimate_group_size([*node.keys, "score"]) > _MIN_TIE_SIZE})
    # A gate has one row or none. A join with an empty gate never reads its other side.
    gates = Filter(decision, column("decision")), Filter(decision, ~coalesce(column("decision"), False))
    branches = [_lower_preaggregated(node, Join(rows, gates[0], (), "inner"))]
    if isinstance(node, CumulativeSums):
        branches.append(build_streamed_sums(node, Join(rows, gates[1], (), "inner"), node.sums))
    else:
        branches.append(lower_to_ranks(node, rows, gates[1]))
        if not node.keys:  # an aggregate with no keys has a row even if its input is empty
            branches = [Join(branch, gate, (), "inner") for branch, gate in zip(branches, gates, strict=True)]
    return Union(tuple(Project(branch, project_identity(get_column_names(node))) for branch in branches))


def _lower_preaggregated(node: CumulativeSums | Ranking, rows: Plan) -> Plan:
    def lower(part: Plan, rewrite: Callable[[Plan], Plan]) -> Plan | None:
        if part is node.input:
            return rows
        if isinstance(part, CumulativeSums) and part.objective:
            return lower_with_objective(part, part.objective, rewrite(part.input))
        if isinstance(part, CumulativeSums):
            sums = {name: sum_of(term) for name, term in part.sums.items()}
            return build_streamed_sums(part, Aggregate(rewrite(part.input), (*part.keys, "score"), sums))
        return rewrite(part.expansion) if isinstance(part, Ranking) else None

    return make_plan_rewriter(lower)(node)
