"""Builds the two plan nodes that sort scores, each with its expansion."""

from collections.abc import Callable, Mapping, Sequence
from itertools import product

from fourfold._ir.expr import Expr, bind_variables, literal, make_rewriter, rebuild_node, walk, when
from fourfold._ir.functions import column, max_horizontal, max_of, over, sum_horizontal, sum_of
from fourfold._ir.kernels import (
    FP,
    FP_ABOVE,
    KS_DISTANCE,
    NEGATIVES,
    POSITIVES,
    STEP_POSITIVE_WEIGHT,
    TP,
    TP_ABOVE,
)
from fourfold._ir.ops import AGGREGATES
from fourfold._ir.plan import CumulativeSums, Objective, Ranking, get_column_names
from fourfold._ir.relation import Relation


def build_cumulative_sums(
    rows: Relation, keys: Sequence[str], score: Expr, sums: Mapping[str, Expr], objective: Objective | None = None
) -> Relation:
    """See plan.CumulativeSums."""
    # `score` comes first, so that it is no copy of a second column that a back end would store too.
    rows = rows.select([], score=score, **{name: rows[name] for name in rows.references if name != "score"})
    steps = rows.aggregate([*keys, "score"], **{name: sum_of(term) for name, term in sums.items()})
    cumulative = {name: over("sum", steps[name], steps.get_columns(keys), descending=[steps["score"]]) for name in sums}
    above = {f"{name}_above": cumulative[name] - steps[name] for name in sums}
    expansion, outputs = steps.select([*keys, "score"], **cumulative, **above), ("score", *cumulative, *above)
    return _wrap_node(CumulativeSums(rows.plan, tuple(keys), sums, outputs, expansion.plan, objective), expansion)


def split_weight_by_class(is_positive: Expr, weight: Expr) -> dict[str, Expr]:
    return {"tp": when(is_positive, weight, 0), "fp": when(is_positive, 0, weight)}


def bound_at_corners(value: Expr) -> Expr:
    """Return the `Objective.upper_bound` of a `value` that is monotonic or convex in TP and in FP, each by itself.

    That is its maximum over the four corners of the range of counts, or null if it is undefined at one.
    """
    corners = [bind_variables(value, {"tp": tp, "fp": fp}) for tp, fp in product((TP, TP_ABOVE), (FP, FP_ABOVE))]
    return when(~sum_horizontal(corners).is_null(), max_horizontal(corners))


def bind_step_variables(body: Expr, steps: Relation, keys: Sequence[str]) -> Expr:
    """Return a per_score `body` as an aggregate over `steps`, the cumulative sums of `split_weight_by_class`."""
    tp, fp, tp_above, fp_above = steps.get_columns(["tp", "fp", "tp_above", "fp_above"])
    values = {TP: tp, FP: fp, TP_ABOVE: tp_above, FP_ABOVE: fp_above, STEP_POSITIVE_WEIGHT: tp - tp_above}
    values |= {POSITIVES: over("max", tp, steps.get_columns(keys)), NEGATIVES: over("max", fp, steps.get_columns(keys))}

    def replace(expr: Expr, rewrite: Callable[[Expr], Expr]) -> Expr:
        if expr.op in AGGREGATES:
            return bind_variables(expr, {name.value: value for name, value in values.items()})
        return rebuild_node(expr, rewrite)

    return bind_variables(make_rewriter(replace)(body), {POSITIVES.value: max_of(tp), NEGATIVES.value: max_of(fp)})


def build_ranking(rows: Relation, keys: Sequence[str], bodies: Mapping[str, Expr]) -> Relation:
    """Evaluate per_score `bodies` for each group, from the columns `score`, `is_positive` and `weight_sum`."""
    rows = rows.select(["score", "is_positive", "weight_sum", *keys])
    score, is_positive, weight = rows.get_columns(["score", "is_positive", "weight_sum"])
    terms = set(walk(*bodies.values(), stop=lambda part: part is KS_DISTANCE))
    objective = None
    if KS_DISTANCE in terms and not any(term.op in AGGREGATES for term in terms):
        distance = abs(TP / POSITIVES - FP / NEGATIVES)
        objective = Objective(distance, bound_at_corners(distance))
    steps = build_cumulative_sums(rows, keys, score, split_weight_by_class(is_positive, weight), objective)
    expansion = steps.aggregate(keys, **{name: bind_step_variables(body, steps, keys) for name, body in bodies.items()})
    if weight is not literal(1):
        return expansion
    return _wrap_node(Ranking(rows.plan, tuple(keys), bodies, expansion.plan), expansion)


def _wrap_node(plan: CumulativeSums | Ranking, expansion: Relation) -> Relation:
    return Relation(plan, {name: column(name, expansion[name].dtype) for name in get_column_names(plan)})
