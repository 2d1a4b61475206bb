"""Lowers a Ranking to the ranking window functions, which DuckDB evaluates in parallel as it sorts."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from fourfold._ir.expr import NULL, TRUE, Expr, bind_variables, find_columns, make_node, make_rewriter, walk, when
from fourfold._ir.functions import cast, clip, column, count, min_of, over, project_identity, sum_of
from fourfold._ir.kernels import (
    DISCORDANT_PAIR_WEIGHT,
    FP,
    FP_ABOVE,
    NEGATIVES,
    POSITIVES,
    STEP_POSITIVE_WEIGHT,
    TP,
    TP_ABOVE,
)
from fourfold._ir.ops import AGGREGATES, WindowFunction
from fourfold._ir.plan import Aggregate, Filter, Join, Plan, Project, Ranking, Union
from fourfold._ir.relation import Relation

_RANK_FUNCTIONS: tuple[WindowFunction, ...] = ("rank", "percent_rank", "cume_dist")


def lower_to_ranks(node: Ranking, rows: Plan, gate: Plan) -> Plan:
    """Each positive row is a step. Its ranks among all rows and among the positives give the four counts."""
    bodies = {name: _bind_ranks(body) for name, body in node.columns.items()}
    gated_rows = Join(rows, gate, (), "inner")
    if not node.keys:
        return _aggregate_ranks(gated_rows, gate, (), bodies)
    # A shorter sort key is faster, so a group index replaces the keys: of two bytes, for as many groups as fit.
    index, keys = column("group_index", "integer"), project_identity(node.keys)
    all_groups = Project(Aggregate(gated_rows, node.keys, {}), {**keys, "group_index": over("row_number", 1)})

    def rank_groups(condition: Expr, sql_type: str) -> Plan:
        groups = Project(Filter(all_groups, condition), {**keys, "group_index": cast(index, sql_type)})
        values = _aggregate_ranks(Join(rows, groups, node.keys, "inner"), groups, ("group_index",), bodies)
        return Project(Join(values, groups, ("group_index",), "inner"), project_identity([*node.keys, *bodies]))

    return Union((rank_groups(index < 2**16, "USMALLINT"), rank_groups(index >= 2**16, "UINTEGER")))


def _aggregate_ranks(rows: Plan, groups: Plan, keys: Sequence[str], bodies: Mapping[str, Expr]) -> Plan:
    """A sentinel row with a null score precedes each group, so that every other row can derive the group's size from
    its own ranks, which is faster than a count window.
    """
    sentinels = Project(groups, {**project_identity(keys), "score": NULL, "is_positive": TRUE})
    padded = Union((Project(rows, project_identity(sentinels.columns)), sentinels))
    used = find_columns(bodies.values())
    among_positives = _build_ranks("positive", used, keys, ascending=[column("all_cume_dist")])
    used |= find_columns(among_positives.values())
    among_all = _build_ranks("all", used, keys, descending=[column("score")], nulls_first=True)
    ranked = Project(padded, {**project_identity([*keys, "is_positive"]), **among_all})
    steps = Project(Filter(ranked, column("is_positive")), {**project_identity([*keys, *among_all]), **among_positives})
    return Relation(steps, project_identity(keys)).aggregate(keys, **bodies).plan


def _build_ranks(prefix: str, used: Collection[str], keys: Sequence[str], **order: Any) -> dict[str, Expr]:
    ranks = {f"{prefix}_{function}": over(function, 1, [*map(column, keys)], **order) for function in _RANK_FUNCTIONS}
    return {name: rank for name, rank in ranks.items() if name in used}


def _derive_counts(prefix: str) -> tuple[Expr, Expr, Expr]:
    """Return the number of rows above a row's score, at or above it, and in its group, all without the sentinel.

    The sentinel's own first and last are null, so aggregates skip it.
    """
    rank, percent_rank, cume_dist = (column(f"{prefix}_{function}", "float") for function in _RANK_FUNCTIONS)
    size = make_node("floor", (rank - 1) / percent_rank + 0.5)
    return when(rank > 1, rank - 2), make_node("floor", cume_dist * (size + 1) - 0.5), size


def _bind_ranks(body: Expr) -> Expr:
    (above, at_or_above, size), (tp_above, tp, positives) = _derive_counts("all"), _derive_counts("positive")
    step = {TP: tp, FP: at_or_above - tp, TP_ABOVE: tp_above, FP_ABOVE: above - tp_above}
    step |= {STEP_POSITIVE_WEIGHT: when(above >= 0, 1.0), POSITIVES: positives, NEGATIVES: size - positives}
    variables = {part.value: value for part, value in step.items()}
    terms = {part: bind_variables(part, variables) for part in walk(body) if part.op in AGGREGATES}

    positives = count() - 1.0
    negatives = make_node("floor", 1 / min_of(column("all_cume_dist", "float")) - 0.5) - positives
    # The Mann-Whitney statistic needs no ranks among the positives, since those sum to a square.
    discordant = clip(sum_of(above + at_or_above) - positives * positives, 0.0, 2 * positives * negatives)
    terms |= {DISCORDANT_PAIR_WEIGHT: discordant, POSITIVES: positives, NEGATIVES: negatives}
    return make_rewriter(lambda part, _: terms.get(part))(body)
