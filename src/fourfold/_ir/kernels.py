"""The two aggregates that each back end implements itself. Every formula is written on top of them.

A kernel's body is a formula over aggregates (`sum`, `count`, `max`) of the kernel's variables. It contains no column
and no nested aggregate, but may contain a macro's constant parameters.
"""

from collections.abc import Mapping

from fourfold._ir.expr import Expr, make_node
from fourfold._ir.functions import greatest, max_of, sum_of, to_float, variable

# Both kernels, and all formulas: the weight of true and false positives and negatives.
TP, FP, FN, TN = CELLS = (variable("tp"), variable("fp"), variable("fn"), variable("tn"))

# per_class: the class's label minus the lowest label of the group, if labels are numbers.
LABEL_OFFSET = variable("position")

# per_score: the weight of the step's positives, the weight with a strictly higher score, and the group's totals.
STEP_POSITIVE_WEIGHT = variable("step_positives")
TP_ABOVE, FP_ABOVE = variable("tp_above"), variable("fp_above")
POSITIVES, NEGATIVES = variable("positives"), variable("negatives")

# Back ends have faster plans for these two bodies. The first is twice the weight of the pairs in which the negative
# has the higher score, where a tie counts half.
DISCORDANT_PAIR_WEIGHT = sum_of(STEP_POSITIVE_WEIGHT * (FP + FP_ABOVE))
KS_DISTANCE = greatest(max_of(TP / POSITIVES - FP / NEGATIVES), max_of(FP_ABOVE / NEGATIVES - TP_ABOVE / POSITIVES))


def per_class(actual: Expr, predicted: Expr, weight: Expr, is_included: Expr, body: Expr) -> Expr:
    """Evaluate `body` over the classes of the rows where `is_included` is true, each against the rest.

    The labels are both text, or both integer-valued of any type, where booleans are 0 and 1. A class is any label in
    either column, even with zero weight. TN is the total minus the other cells, by `subtract_with_tolerance`. `weight`
    is the literal 1 for unweighted rows.
    """
    return make_node("per_class", actual, predicted, weight, is_included, body)


def per_score(score: Expr, is_positive: Expr, weight: Expr, is_included: Expr, body: Expr) -> Expr:
    """Evaluate `body` over the ranking of the rows where `is_included` is true: none has a null, NaN or zero weight.

    The body aggregates over steps. A step is a run of tied scores or, if the back end prefers, each positive row of
    a run; runs with no positive row may be omitted. TP and FP are the weight at or above the step's score. POSITIVES
    and NEGATIVES may also occur outside the aggregates.
    """
    return make_node("per_score", score, is_positive, weight, is_included, body)


def to_float_counts(counts: Mapping[str, Expr]) -> dict[str, Expr]:
    return {name: to_float(count).alias(name) for name, count in counts.items()}
