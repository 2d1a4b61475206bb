"""Reference implementation of the metrics in NumPy, with NaN for undefined values. It shares no code with fourfold.

test_reference.py compares it with scikit-learn, which lacks some of the metrics and has other rules for 0/0.
"""

from dataclasses import dataclass
from math import nan

import numpy as np
import polars as pl
from scipy import stats
from sklearn import metrics as sk

from .aggregates import to_list


def divide(numerator, denominator):
    return nan if denominator == 0 else numerator / denominator


BINARY = {
    "tp": lambda tp, fp, fn, tn: tp,
    "fp": lambda tp, fp, fn, tn: fp,
    "fn": lambda tp, fp, fn, tn: fn,
    "tn": lambda tp, fp, fn, tn: tn,
    "precision": lambda tp, fp, fn, tn: divide(tp, tp + fp),
    "recall": lambda tp, fp, fn, tn: divide(tp, tp + fn),
    "f1": lambda tp, fp, fn, tn: divide(2 * tp, 2 * tp + fp + fn),
    "specificity": lambda tp, fp, fn, tn: divide(tn, tn + fp),
    "npv": lambda tp, fp, fn, tn: divide(tn, tn + fn),
    "fpr": lambda tp, fp, fn, tn: divide(fp, fp + tn),
    "fnr": lambda tp, fp, fn, tn: divide(fn, fn + tp),
    "fdr": lambda tp, fp, fn, tn: divide(fp, fp + tp),
    "false_omission_rate": lambda tp, fp, fn, tn: divide(fn, fn + tn),
    "prevalence": lambda tp, fp, fn, tn: divide(tp + fn, tp + fp + fn + tn),
    "selection_rate": lambda tp, fp, fn, tn: divide(tp + fp, tp + fp + fn + tn),
    "jaccard": lambda tp, fp, fn, tn: divide(tp, tp + fp + fn),
    "informedness": lambda tp, fp, fn, tn: divide(tp, tp + fn) + divide(tn, tn + fp) - 1,
    "markedness": lambda tp, fp, fn, tn: divide(tp, tp + fp) + divide(tn, tn + fn) - 1,
    "fowlkes_mallows": lambda tp, fp, fn, tn: np.sqrt(divide(tp, tp + fp) * divide(tp, tp + fn)),
    "g_mean": lambda tp, fp, fn, tn: np.sqrt(divide(tp, tp + fn) * divide(tn, tn + fp)),
    "lift": lambda tp, fp, fn, tn: divide(divide(tp, tp + fp), divide(tp + fn, tp + fp + fn + tn)),
    "lr_plus": lambda tp, fp, fn, tn: divide(divide(tp, tp + fn), divide(fp, fp + tn)),
    "lr_minus": lambda tp, fp, fn, tn: divide(divide(fn, tp + fn), divide(tn, fp + tn)),
    "diagnostic_odds_ratio": lambda tp, fp, fn, tn: divide(tp * tn, fp * fn),
}
UNDEFINED_CLASS_IS_ZERO = {"precision", "recall", "f1", "jaccard"}


def compute_kappa(matrix, distance):
    expected_disagreement = (np.outer(matrix.sum(1), matrix.sum(0)) * distance).sum()
    return 1 - divide((matrix * distance).sum() * matrix.sum(), expected_disagreement)


def compute_mcc(matrix, _):
    actual, predicted, off_diagonal = matrix.sum(1), matrix.sum(0), 1 - np.eye(len(matrix))
    variance_product = (actual @ off_diagonal @ actual) * (predicted @ off_diagonal @ predicted)
    return divide(matrix.trace() * matrix.sum() - actual @ predicted, np.sqrt(variance_product))


def compute_balanced_accuracy(matrix, _):
    recalls = [row[index] / row.sum() for index, row in enumerate(matrix) if row.sum().real > 0]
    return divide(sum(recalls), len(recalls))


MULTICLASS = {
    "accuracy": lambda matrix, _: divide(matrix.trace(), matrix.sum()),
    "error_rate": lambda matrix, _: 1 - divide(matrix.trace(), matrix.sum()),
    "mcc": compute_mcc,
    "kappa": lambda matrix, _: compute_kappa(matrix, 1 - np.eye(len(matrix))),
    "balanced_accuracy": compute_balanced_accuracy,
}
ORDINAL = {
    "linear_kappa": lambda matrix, classes: compute_kappa(matrix, abs(np.subtract.outer(classes, classes))),
    "quadratic_kappa": lambda matrix, classes: compute_kappa(matrix, np.subtract.outer(classes, classes) ** 2),
}
LABEL = [*BINARY, *MULTICLASS]
NO_CLASS = object()


def compute_binary_counts(matrix, index):
    is_other = np.arange(len(matrix)) != index
    return (
        matrix[index, index],
        matrix[is_other, index].sum(),
        matrix[index, is_other].sum(),
        matrix[is_other][:, is_other].sum(),
    )


def compute_from_matrix(metric, matrix, classes, average=None, zero_division=None, labels=None):
    """`metric` is a name, or a function of the four counts. Rows of the matrix are actual classes."""

    def fill_undefined(value, fallback=nan):
        return value if np.isfinite(value) else zero_division if zero_division in (0, 1) else fallback

    if multiclass_formula := (MULTICLASS | ORDINAL).get(metric):
        return fill_undefined(multiclass_formula(matrix, classes))
    formula = BINARY.get(metric, metric)
    if average is None:
        return fill_undefined(formula(*compute_binary_counts(matrix, classes.index(1))))
    selected_labels = labels or [label for label in classes if label is not NO_CLASS]
    counts = np.array([compute_binary_counts(matrix, classes.index(label)) for label in selected_labels]).reshape(-1, 4)
    if not selected_labels:
        return fill_undefined(nan)
    if average == "micro":
        return fill_undefined(formula(*counts.sum(0)))
    fallback = 0 if metric in UNDEFINED_CLASS_IS_ZERO and zero_division != "skip" else nan
    values = np.array([fill_undefined(formula(*class_counts), fallback) for class_counts in counts])
    class_weights = counts[:, 0] + counts[:, 2] if average == "weighted" else np.ones(len(counts))
    is_included = np.isfinite(values) | (zero_division != "skip")
    return fill_undefined(divide((values * class_weights)[is_included].sum(), class_weights[is_included].sum()))


def compute_calibration_error(actual, score, weights):
    bins = np.digitize(score, np.arange(1, 10) / 10)
    return abs(np.bincount(bins, weights * (score - actual))).sum() / weights.sum()


def compute_roc_auc(actual, score, weights):
    return sk.roc_auc_score(actual, stats.rankdata(score), sample_weight=weights) if has_both_classes(actual) else nan


def compute_average_precision(actual, score, weights):
    return sk.average_precision_score(actual, stats.rankdata(score), sample_weight=weights) if any(actual) else nan


def compute_ks(actual, score, weights):
    if not has_both_classes(actual):
        return nan
    fpr, tpr, _ = sk.roc_curve(actual, stats.rankdata(score), sample_weight=weights)
    return abs(tpr - fpr).max()


def has_both_classes(actual):
    return actual.any() and not actual.all()


RANKING = {
    "roc_auc": compute_roc_auc,
    "average_precision": compute_average_precision,
    "gini": lambda *rows: 2 * compute_roc_auc(*rows) - 1,
    "ks": compute_ks,
}
PROBABILITY = {
    "log_loss": lambda actual, score, weights: sk.log_loss(actual, score, sample_weight=weights, labels=[0, 1]),
    "brier": lambda actual, score, weights: np.average((score - actual) ** 2, weights=weights),
    "calibration_error": compute_calibration_error,
}
SCORE = RANKING | PROBABILITY


@dataclass
class Sample:
    """The rows of one group that have no missing input."""

    actual: np.ndarray
    predicted: np.ndarray
    score: np.ndarray
    count: np.ndarray
    weight: np.ndarray
    n_missing: int

    @classmethod
    def from_frame(cls, frame, actual="actual", predicted="predicted", **options):
        positive, threshold = options.get("positive"), options.get("threshold")
        rows = frame.with_columns(pl.selectors.float().fill_nan(None)).select(
            actual=actual,
            predicted=predicted,
            count=options.get("count", 1),
            weight=options.get("weight", 1),
            threshold=0 if threshold is None else threshold,
        )
        is_binary = positive is not None or threshold is not None or is_zero_one(frame, actual, predicted)
        required = pl.exclude("predicted") if options.get("missing") == "wrong" else pl.all()
        valid_rows = rows.filter(pl.all_horizontal(required.is_not_null()), pl.col("count") > 0)
        actual_labels, predicted_labels = (
            np.array(valid_rows[name].to_list(), dtype=object) for name in ("actual", "predicted")
        )
        is_missing, score = valid_rows["predicted"].is_null().to_numpy(), valid_rows["predicted"].to_numpy()
        if is_binary:
            actual_labels, predicted_labels = (
                1 * (labels == (1 if positive is None else positive)) for labels in (actual_labels, predicted_labels)
            )
        if threshold is not None:
            float_type = np.float32 if frame[predicted].dtype == pl.Float32 else float
            predicted_labels = 1 * (score >= valid_rows["threshold"].to_numpy().astype(float_type))
        predicted_labels = np.where(is_missing, 1 - actual_labels if is_binary else NO_CLASS, predicted_labels)
        count, weight = (valid_rows[name].cast(pl.Float64).to_numpy() for name in ("count", "weight"))
        n_missing = rows["count"].fill_null(1).sum() - count.sum()
        return cls(actual_labels, predicted_labels, score, count, weight, n_missing)

    def get_classes(self, labels=None, average=None):
        observed = [*self.actual.tolist(), *self.predicted.tolist(), *(labels or [])]
        return list(dict.fromkeys(observed if average else [*observed, 1, 0]))

    def build_matrix(self, classes, power=1):
        matrix = np.zeros((len(classes), len(classes)))
        for actual, predicted, weight in zip(self.actual, self.predicted, self.count * self.weight**power, strict=True):
            matrix[classes.index(actual), classes.index(predicted)] += weight
        return matrix

    def compute_metric(self, metric, average=None, zero_division=None, labels=None):
        if metric in SCORE:
            weights = self.count * self.weight
            rows = [column[weights > 0] for column in (self.actual == 1, self.score.astype(float), weights)]
            value = SCORE[metric](*rows) if weights.any() else nan
            return zero_division if np.isnan(value) and zero_division in (0, 1) else value
        classes = self.get_classes(labels, average or metric in ORDINAL)
        return compute_from_matrix(metric, self.build_matrix(classes), classes, average, zero_division, labels)


def is_zero_one(frame, *columns):
    return all(value in (0, 1, None) or value != value for name in columns for value in frame[name].unique())


def split_groups(frame, by):
    """Return each group's keys and rows, in the sort order of a result."""
    if not (by := to_list(by)):
        return [({}, frame)]
    partitions = frame.sort(by, nulls_last=True, maintain_order=True).partition_by(by, as_dict=True)
    return [(dict(zip(by, keys, strict=True)), partition) for keys, partition in partitions.items()]


_CACHED_ROWS = {}  # a test requests the same rows once per engine


def evaluate(frame, actual="actual", predicted="predicted", *, metrics, by=None, **options):
    """Return the expected rows of `ff.evaluate`. A dict of `metrics` maps names to functions of four counts."""
    if isinstance(metrics, dict):  # the repr of a function does not identify it
        return _compute_rows(frame, actual, predicted, metrics, by, options)
    key = frame.serialize(), repr((actual, predicted, list(metrics), by, options))
    if key not in _CACHED_ROWS:
        _CACHED_ROWS[key] = _compute_rows(frame, actual, predicted, metrics, by, options)
    return [row.copy() for row in _CACHED_ROWS[key]]


def _compute_rows(frame, actual, predicted, metrics, by, options):
    averaging = {name: options.pop(name, None) for name in ("average", "zero_division", "labels")}
    formulas = metrics if isinstance(metrics, dict) else {name: name for name in metrics}
    rows = []
    for keys, partition in split_groups(frame, by):
        sample = Sample.from_frame(partition, actual, predicted, **options)
        values = {name: sample.compute_metric(formula, **averaging) for name, formula in formulas.items()}
        rows.append(keys | {"n": sample.count.sum(), "n_missing": sample.n_missing} | values)
    return rows
