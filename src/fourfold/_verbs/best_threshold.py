"""`best_threshold`: the threshold that optimizes a metric, within limits on others."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import and_

from fourfold._errors import InputError
from fourfold._estimators.output_columns import build_curve_columns
from fourfold._inputs.options import Label, ScoringOptions, ZeroDivision, parse_float, parse_scoring_options
from fourfold._ir.checks import Check, build_check
from fourfold._ir.expr import FALSE, TRUE, Expr, literal, when
from fourfold._ir.functions import any_of, coalesce, count, max_of, min_of, over, to_float
from fourfold._ir.kernels import FP, NEGATIVES, POSITIVES, TP
from fourfold._ir.plan import Objective, Plan
from fourfold._ir.ranking import bound_at_corners
from fourfold._ir.relation import Relation
from fourfold._metrics.base import Metric
from fourfold._metrics.label_metric import LabelMetric
from fourfold._planning.binding import bind_score_query
from fourfold._planning.observations import Observations
from fourfold._planning.options import Names, resolve_label_metric
from fourfold._planning.query import BoundQuery
from fourfold._planning.score_rows import build_score_rows, has_positive_weight
from fourfold._planning.source import SourceSchema
from fourfold._planning.thresholds import complete_counts, count_at_every_score, sum_class_totals
from fourfold._verbs.dispatch import verb

type Limits = Mapping[str, float] | Mapping[Metric, float] | Mapping[str | Metric, float]

_RELATIVE_TOLERANCE = 1e-12  # values this close differ only by rounding error
_TOTALS = {"positives": POSITIVES, "negatives": NEGATIVES}


@dataclass(frozen=True, eq=False)
class Constraint:
    metric: LabelMetric
    sign: Expr  # 1 for a lower limit, -1 for an upper one
    limit: Expr

    def is_met(self, counts: Mapping[str, Expr], scoring: ScoringOptions) -> Expr:
        return _is_at_least(self.sign * self.metric.evaluate_counts(counts, scoring), self.sign * self.limit)


@verb
def best_threshold(
    data: SourceSchema,
    actual: str,
    predicted: Names,
    *,
    by: Names | None = None,
    metric: str | Metric = "f1",
    at_least: Limits | None = None,
    at_most: Limits | None = None,
    positive: Label | None = None,
    weight: str | None = None,
    count: str | None = None,
    zero_division: ZeroDivision | None = None,
) -> Plan:
    """Return, for each group, the row of `curve` that is best in the metric's direction, with the limited metrics too.

    Predicting no positives is a candidate too, with the threshold infinity. On a tie the highest threshold is selected.
    A group in which none meets the limits has nulls.

    Args:
        at_least: Lower limits that a threshold must meet, as in {"precision": 0.9}.
        at_most: Upper limits, likewise.
    """
    objective = resolve_label_metric(metric, "best_threshold")
    check_direction(literal(objective.name), objective.formula.direction)
    constraints = [*_parse_constraints(at_least, "at_least", 1), *_parse_constraints(at_most, "at_most", -1)]
    scoring = parse_scoring_options(positive, zero_division=zero_division)
    query = bind_score_query(data, actual, predicted, by, scoring, weight, count)
    are_monotonic = all(map(is_monotonic, [objective, *(constraint.metric for constraint in constraints)]))
    return build_best_threshold_plan(query, objective, constraints, literal(are_monotonic))


def check_direction(name: Expr, direction: Expr) -> Check:
    return build_check(
        direction == 0,
        *("The metric ", name, " has no direction, so no threshold is the best. For a metric of your own, declare "),
        "higher_is_better=True or higher_is_better=False. Otherwise optimize another, and limit this one with at_most.",
    )


def build_best_threshold_plan(
    query: BoundQuery, objective: LabelMetric, constraints: Sequence[Constraint], are_monotonic: Expr = FALSE
) -> Plan:
    """Where `are_monotonic` is true of every metric, a back end need not evaluate every threshold."""
    scoring = query.scoring
    models = [build_score_rows(query, arguments) for arguments in query.models]
    table = query.union_models([_find_best(rows, objective, constraints, scoring, are_monotonic) for rows in models])
    metrics = {each.name: each for each in (objective, *(constraint.metric for constraint in constraints))}
    has_threshold = ~table["threshold"].is_null()
    columns = build_curve_columns(table, metrics.values(), scoring)
    return query.build_result(table, [(name, when(has_threshold, value)) for name, value in columns])


def is_monotonic(metric: LabelMetric) -> bool:
    """Return whether `metric` is known to be monotonic in tp and in fp, for fixed class totals.

    Every built-in metric is, and so is a linear formula, or its quotient by one that has no negative coefficient.
    """
    formula = metric.formula.binary
    if formula.op == "case" and formula is metric.formula.nullify_overflow(formula.args[1]):
        formula = formula.args[1]
    is_quotient = formula.op == "div" and _is_linear(formula.args[0]) and _is_linear(formula.args[1], signed=False)
    return metric.family != "custom" or is_quotient or _is_linear(formula)


def _is_linear(formula: Expr, *, signed: bool = True) -> bool:
    if formula.op == "literal":
        return formula.value is not None and (signed or formula.value >= 0)
    is_scaled = formula.op in ("mul", "div") and formula.args[1].op == "literal"
    is_scaled |= formula.op == "mul" and formula.args[0].op == "literal"
    is_sum = formula.op in ("variable", "add") or (signed and formula.op == "sub")
    return (is_scaled or is_sum) and all(_is_linear(operand, signed=signed) for operand in formula.args)


def _parse_constraints(limits: Limits | None, option: str, sign: int) -> list[Constraint]:
    if not isinstance(limits, Mapping | None):
        raise InputError(f"{option} cannot be {limits!r}. Pass metrics and their limits, as in {{'precision': 0.9}}.")
    return [
        Constraint(resolve_label_metric(metric, option), literal(sign), literal(parse_float(limit, option)))
        for metric, limit in (limits or {}).items()
    ]


def _is_at_least(value: Expr, limit: Expr | float) -> Expr:
    return value + abs(value) * _RELATIVE_TOLERANCE >= limit


def _bound_utility(objective: LabelMetric, constraints: Sequence[Constraint]) -> Expr:
    """Return the `Objective.upper_bound` for monotonic metrics: -infinity where no counts meet the constraints."""

    def bound_metric(metric: LabelMetric, sign: Expr) -> Expr:
        return bound_at_corners(sign * to_float(metric.formula.evaluate_counts(complete_counts(TP, FP, _TOTALS))))

    is_infeasible = any_of(  # by much more than the tolerance
        bound_metric(each.metric, each.sign) + abs(each.limit) * 1e-9 < each.sign * each.limit for each in constraints
    )
    return when(is_infeasible, -math.inf, bound_metric(objective, objective.formula.direction))


def _find_best(
    observations: Observations,
    objective: LabelMetric,
    constraints: Sequence[Constraint],
    scoring: ScoringOptions,
    are_monotonic: Expr,
) -> Relation:
    def compute_utility(tp: Expr, fp: Expr, table: Relation | Mapping[str, Expr]) -> Expr:
        """Return the objective with a sign that makes higher better, or null outside the constraints."""
        counts = complete_counts(tp, fp, table)
        are_met = (constraint.is_met(counts, scoring) for constraint in constraints)
        value = objective.evaluate_counts(counts, scoring)
        return when(reduce(and_, are_met, TRUE), value * objective.formula.direction)

    # No threshold excludes a score of infinity.
    is_infinite = has_positive_weight(observations) & (observations["probability"] == math.inf)
    keys, totals = observations.keys, sum_class_totals(observations, infinite_count=count(is_infinite))
    upper_bound = when(are_monotonic, _bound_utility(objective, constraints))
    hint = None if are_monotonic is FALSE else Objective(compute_utility(TP, FP, _TOTALS), upper_bound)
    steps = count_at_every_score(observations, totals, hint)
    steps = steps.with_columns(utility=compute_utility(steps["tp"], steps["fp"], steps))
    ties = steps.filter(_is_at_least(steps["utility"], over("max", steps["utility"], steps.get_columns(keys))))
    # The counts only grow as the threshold falls, so these three come from one row.
    step = {"threshold": max_of(ties["threshold"]), "tp": min_of(ties["tp"]), "fp": min_of(ties["fp"])}
    best = ties.aggregate(keys, **step, utility=max_of(ties["utility"]))

    table = totals.join(best, keys, "left")
    is_candidate = (table["infinite_count"] == 0) & (table["positives"] + table["negatives"] > 0)
    zero = table["positives"] * 0
    utility = when(is_candidate, compute_utility(zero, zero, table)).alias("utility_at_infinity")
    is_best = coalesce(_is_at_least(utility, table["utility"]), ~utility.is_null())
    return table.with_columns(
        threshold=when(is_best, math.inf, table["threshold"]),
        **{name: when(is_best, zero, table[name]) for name in ("tp", "fp")},
    )
