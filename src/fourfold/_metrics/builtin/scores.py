"""The built-in score metrics."""

import sys
from collections.abc import Sequence

from fourfold._ir.expr import Expr, make_node, when
from fourfold._ir.functions import clip, coalesce, greatest, least, max_of, sum_horizontal, sum_of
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
from fourfold._metrics.score_metric import CLASS_MEAN, METRIC_VALUE, ClassProbability, ProbabilityMetric, RankMetric
from fourfold._stats.design import ZERO, Sample
from fourfold._stats.variance import Influence

__all__ = ["roc_auc", "average_precision", "gini", "ks", "log_loss", "brier", "calibration_error"]  # noqa: RUF022

_AUC = 1 - DISCORDANT_PAIR_WEIGHT / (2 * POSITIVES * NEGATIVES)
_PRECISION = TP / (TP + FP)


def _build_auc_influences(factor: float) -> tuple[Influence, Influence]:
    """Return DeLong's influence values times `factor`. A term is the weight of the other class above the row."""
    scale = factor / (POSITIVES * NEGATIVES)
    return Influence((FP + FP_ABOVE) / 2, CLASS_MEAN, -scale), Influence((TP + TP_ABOVE) / 2, CLASS_MEAN, scale)


def _build_precision_influences() -> tuple[Influence, Influence]:
    """A row also changes the precision at each positive that has the same score or a lower one."""
    share = coalesce(STEP_POSITIVE_WEIGHT / (TP + FP), 0.0)
    gain, loss = (make_node("cumulative_sum", term) for term in (share, coalesce(share * _PRECISION, 0.0)))
    return Influence(_PRECISION + gain - loss, METRIC_VALUE, 1 / POSITIVES), Influence(-loss, ZERO, 1 / POSITIVES)


def _compute_positive_share(positives: Sample, negatives: Sample) -> Expr:
    return least(greatest((positives + negatives).row_weight / positives.weight_sum, 1 / positives.size), 1.0)


roc_auc = RankMetric(
    name="roc_auc",
    description="The probability that a positive has a higher score than a negative; a tie counts half.",
    definition="area under the ROC curve",
    bounds=(0, 1),
    body=_AUC,
    influences=_build_auc_influences(1),
    error_cost=0.5,
    from_auc=lambda auc: auc,
)
average_precision = RankMetric(
    name="average_precision",
    description="The mean over positives of the precision at their score.",
    definition="sum of precision * step in recall",
    bounds=(0, 1),
    body=sum_of(STEP_POSITIVE_WEIGHT * TP / (TP + FP)) / POSITIVES,
    influences=_build_precision_influences(),
    row_share=_compute_positive_share,
    error_cost=1.5,
    paired_error_factor=1 / 1.5,
)
gini = RankMetric(
    name="gini",
    description="The AUC on a scale where chance is 0.",
    definition="2 * roc_auc - 1",
    bounds=(-1, 1),
    body=2 * _AUC - 1,
    influences=_build_auc_influences(2),
    error_cost=1,
    from_auc=lambda auc: 2 * auc - 1,
)
ks = RankMetric(
    name="ks",
    description="The Kolmogorov-Smirnov distance between the score distributions of the two classes.",
    definition="max of abs(recall - fpr)",
    bounds=(0, 1),
    # recall - fpr has its maximum just after a positive, and its minimum just before one.
    body=greatest(max_of(TP / POSITIVES - FP / NEGATIVES), max_of(FP_ABOVE / NEGATIVES - TP_ABOVE / POSITIVES)),
    influences=_build_auc_influences(1),  # a maximum has none, so the effect of clusters uses the AUC's
)


def _compute_log_loss(classes: Sequence[ClassProbability]) -> Expr:
    if len(classes) == 1:
        likelihood = when(classes[0].is_actual, classes[0].probability, 1 - classes[0].probability)
    else:
        likelihood = sum_horizontal([when(each.is_actual, each.probability, 0.0) for each in classes])
    return -make_node("ln", clip(likelihood, sys.float_info.epsilon, 1 - sys.float_info.epsilon))


def _is_negligible(residual: Expr) -> Expr:
    """Such a residual is replaced by 0, since PostgreSQL raises an error where a product underflows."""
    return abs(residual) < 1e-50


def _compute_squared_error(classes: Sequence[ClassProbability]) -> Expr:
    return sum_horizontal([when(_is_negligible(each.residual), 0.0, each.residual * each.residual) for each in classes])


def _compute_residual(classes: Sequence[ClassProbability]) -> Expr:
    return when(_is_negligible(classes[0].residual), 0.0, classes[0].residual)


log_loss = ProbabilityMetric(
    name="log_loss",
    description="The mean negative log-likelihood of the actual class.",
    definition="mean of -ln(probability of the actual class)",
    bounds=(0, None),
    higher_is_better=False,
    loss=_compute_log_loss,
    error_cost=2,
)
brier = ProbabilityMetric(
    name="brier",
    description="The mean squared error of the probabilities; summed over classes it can reach 2.",
    definition="mean of (score - outcome) ^ 2",
    bounds=(0, 1),
    higher_is_better=False,
    loss=_compute_squared_error,
    error_cost=0.6,
)
calibration_error = ProbabilityMetric(
    name="calibration_error",
    description="The mean over ten equal bins of abs(mean score - positive rate), weighted by their rows.",
    definition="mean of abs(mean score - positive rate)",
    bounds=(0, 1),
    higher_is_better=False,
    loss=_compute_residual,
    bin_count=10,
)
