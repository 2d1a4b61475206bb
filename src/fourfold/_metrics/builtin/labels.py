"""The built-in label metrics."""

from functools import partial

from fourfold._ir.expr import Expr
from fourfold._ir.functions import coalesce, count, sum_of
from fourfold._metrics.definition import define_metric
from fourfold._metrics.label_metric import LabelMetric

__all__ = [  # noqa: RUF022 (the catalog's order)
    "tp", "fp", "fn", "tn",
    "accuracy", "error_rate", "precision", "recall", "f1", "fbeta", "mcc",
    "specificity", "npv", "fpr", "fnr", "fdr", "false_omission_rate", "prevalence", "selection_rate",
    "balanced_accuracy", "kappa", "jaccard", "informedness", "markedness", "fowlkes_mallows", "g_mean", "lift",
    "lr_plus", "lr_minus", "diagnostic_odds_ratio",
    "ppv", "sensitivity", "tpr", "dice", "tnr", "iou", "youden_j",
]  # fmt: skip

count_metric = partial(define_metric, family="counts", bounds=(0, None), higher_is_better=True)
core_metric = partial(define_metric, family="core", bounds=(0, 1), higher_is_better=True)
rate_metric = partial(define_metric, family="rates", bounds=(0, 1), higher_is_better=True)
summary_metric = partial(define_metric, family="summaries", bounds=(0, 1), higher_is_better=True)
ratio_metric = partial(define_metric, family="ratios", bounds=(0, None), higher_is_better=True)


@count_metric()
def tp(tp: Expr) -> Expr:
    """True positives: positives that were predicted positive."""
    return tp


@count_metric(higher_is_better=False)
def fp(fp: Expr) -> Expr:
    """False positives: negatives that were predicted positive."""
    return fp


@count_metric(higher_is_better=False)
def fn(fn: Expr) -> Expr:
    """False negatives: positives that were predicted negative."""
    return fn


@count_metric()
def tn(tn: Expr) -> Expr:
    """True negatives: negatives that were predicted negative."""
    return tn


@core_metric(multiclass=lambda tp, fp, fn, tn: sum_of(tp) / (sum_of(tp) + sum_of(fn)))
def accuracy(tp: Expr, fp: Expr, fn: Expr, tn: Expr) -> Expr:
    """The share of predictions that are correct."""
    return (tp + tn) / (tp + fp + fn + tn)


@core_metric(multiclass=lambda tp, fp, fn, tn: sum_of(fn) / (sum_of(tp) + sum_of(fn)), higher_is_better=False)
def error_rate(tp: Expr, fp: Expr, fn: Expr, tn: Expr) -> Expr:
    """The share of predictions that are incorrect."""
    return (fp + fn) / (tp + fp + fn + tn)


@core_metric(aliases=("ppv",), undefined_class_is_zero=True)
def precision(tp: Expr, fp: Expr) -> Expr:
    """The share of predicted positives that are positive."""
    return tp / (tp + fp)


@core_metric(aliases=("sensitivity", "tpr"), undefined_class_is_zero=True)
def recall(tp: Expr, fn: Expr) -> Expr:
    """The share of positives that were predicted positive."""
    return tp / (tp + fn)


@core_metric(aliases=("dice",), undefined_class_is_zero=True)
def f1(tp: Expr, fp: Expr, fn: Expr) -> Expr:
    """The harmonic mean of precision and recall."""
    return 2 * tp / (2 * tp + fp + fn)


@core_metric(undefined_class_is_zero=True)
def fbeta(tp: Expr, fp: Expr, fn: Expr, *, beta: float = 1.0) -> Expr:
    """F1 with recall counting `beta` times as much as precision."""
    return (1 + beta**2) * tp / ((1 + beta**2) * tp + beta**2 * fn + fp)


def _compute_multiclass_mcc(tp: Expr, fp: Expr, fn: Expr, tn: Expr) -> Expr:
    return sum_of(tp * tn - fp * fn) / (sum_of((tp + fp) * (fn + tn)) * sum_of((tp + fn) * (fp + tn))).sqrt()


@core_metric(bounds=(-1, 1), multiclass=_compute_multiclass_mcc)
def mcc(tp: Expr, fp: Expr, fn: Expr, tn: Expr) -> Expr:
    """Matthews' correlation between actual and predicted."""
    return (tp * tn - fp * fn) / ((tp + fp) * (fn + tn) * (tp + fn) * (fp + tn)).sqrt()


@rate_metric(aliases=("tnr",))
def specificity(fp: Expr, tn: Expr) -> Expr:
    """The share of negatives that were predicted negative."""
    return tn / (fp + tn)


@rate_metric()
def npv(fn: Expr, tn: Expr) -> Expr:
    """The share of predicted negatives that are negative."""
    return tn / (fn + tn)


@rate_metric(higher_is_better=False)
def fpr(fp: Expr, tn: Expr) -> Expr:
    """The share of negatives that were predicted positive."""
    return fp / (fp + tn)


@rate_metric(higher_is_better=False)
def fnr(tp: Expr, fn: Expr) -> Expr:
    """The share of positives that were predicted negative."""
    return fn / (tp + fn)


@rate_metric(higher_is_better=False)
def fdr(tp: Expr, fp: Expr) -> Expr:
    """The share of predicted positives that are negative."""
    return fp / (tp + fp)


@rate_metric(higher_is_better=False)
def false_omission_rate(fn: Expr, tn: Expr) -> Expr:
    """The share of predicted negatives that are positive."""
    return fn / (fn + tn)


@rate_metric(higher_is_better=None)
def prevalence(tp: Expr, fp: Expr, fn: Expr, tn: Expr) -> Expr:
    """The share of rows that are positive."""
    return (tp + fn) / (tp + fp + fn + tn)


@rate_metric(higher_is_better=None)
def selection_rate(tp: Expr, fp: Expr, fn: Expr, tn: Expr) -> Expr:
    """The share of rows that were predicted positive."""
    return (tp + fp) / (tp + fp + fn + tn)


@summary_metric(multiclass=lambda tp, fp, fn, tn: sum_of(tp / (tp + fn)) / count(tp + fn > 0))
def balanced_accuracy(tp: Expr, fp: Expr, fn: Expr, tn: Expr) -> Expr:
    """The mean recall of the classes that occur."""
    tpr, tnr = tp / (tp + fn), tn / (fp + tn)
    return coalesce((tpr + tnr) / 2, tpr, tnr)


@summary_metric(
    bounds=(-1, 1), multiclass=lambda tp, fp, fn, tn: sum_of(tp * tn - fp * fn) / sum_of((tp + fn) * (fn + tn))
)
def kappa(tp: Expr, fp: Expr, fn: Expr, tn: Expr) -> Expr:
    """Cohen's agreement beyond chance."""
    return 2 * (tp * tn - fp * fn) / ((tp + fn) * (fn + tn) + (tp + fp) * (fp + tn))


@summary_metric(aliases=("iou",), undefined_class_is_zero=True)
def jaccard(tp: Expr, fp: Expr, fn: Expr) -> Expr:
    """The share of actual or predicted positives that are both."""
    return tp / (tp + fp + fn)


@summary_metric(bounds=(-1, 1), aliases=("youden_j",))
def informedness(tp: Expr, fp: Expr, fn: Expr, tn: Expr) -> Expr:
    """Recall + specificity - 1."""
    return tp / (tp + fn) - fp / (fp + tn)


@summary_metric(bounds=(-1, 1))
def markedness(tp: Expr, fp: Expr, fn: Expr, tn: Expr) -> Expr:
    """Precision + NPV - 1."""
    return tp / (tp + fp) - fn / (fn + tn)


@summary_metric()
def fowlkes_mallows(tp: Expr, fp: Expr, fn: Expr) -> Expr:
    """The geometric mean of precision and recall."""
    return tp / ((tp + fp) * (tp + fn)).sqrt()


@summary_metric()
def g_mean(tp: Expr, fp: Expr, fn: Expr, tn: Expr) -> Expr:
    """The geometric mean of recall and specificity."""
    return (tp * tn / ((tp + fn) * (fp + tn))).sqrt()


@summary_metric(bounds=(0, None))
def lift(tp: Expr, fp: Expr, fn: Expr, tn: Expr) -> Expr:
    """Precision over prevalence: how many times better than a random selection."""
    return tp * (tp + fp + fn + tn) / ((tp + fp) * (tp + fn))


@ratio_metric()
def lr_plus(tp: Expr, fp: Expr, fn: Expr, tn: Expr) -> Expr:
    """How a positive prediction multiplies the odds of a positive: recall over FPR."""
    return (tp / (tp + fn)) / (fp / (fp + tn))


@ratio_metric(higher_is_better=False)
def lr_minus(tp: Expr, fp: Expr, fn: Expr, tn: Expr) -> Expr:
    """How a negative prediction multiplies those odds: FNR over specificity."""
    return (fn / (tp + fn)) / (tn / (fp + tn))


@ratio_metric()
def diagnostic_odds_ratio(tp: Expr, fp: Expr, fn: Expr, tn: Expr) -> Expr:
    """The odds of a positive prediction for a positive over those for a negative."""
    return tp * tn / (fp * fn)


def _build_aliases(metric: LabelMetric) -> list[LabelMetric]:
    return [metric.renamed(alias) for alias in metric.aliases]


(ppv,) = _build_aliases(precision)
sensitivity, tpr = _build_aliases(recall)
(dice,) = _build_aliases(f1)
(tnr,) = _build_aliases(specificity)
(iou,) = _build_aliases(jaccard)
(youden_j,) = _build_aliases(informedness)
