"""The built-in metrics by name."""

import copyreg
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from fourfold._errors import InputError, build_unknown_name_error
from fourfold._metrics.base import Metric
from fourfold._metrics.builtin import labels, ordinal, scores
from fourfold._metrics.label_metric import LabelMetric

if TYPE_CHECKING:
    import polars as pl

METRICS_BY_NAME: dict[str, Metric] = {
    name: getattr(module, name) for module in (labels, ordinal, scores) for name in module.__all__
}
_ALIASES = {alias for metric in METRICS_BY_NAME.values() for alias in metric.aliases}
BUILTIN_METRICS = tuple(metric for name, metric in METRICS_BY_NAME.items() if name not in _ALIASES)
LABEL_METRICS = tuple(metric for metric in BUILTIN_METRICS if isinstance(metric, LabelMetric))

# Names from other libraries and textbooks, for error messages only.
SYNONYMS = {
    synonym: name
    for name, synonyms in {
        "accuracy": "acc",
        "error_rate": "zero_one_loss misclassification_rate",
        "f1": "f_measure f_meas fscore",
        "mcc": "matthews_corrcoef matthews_correlation phi",
        "fpr": "false_positive_rate fall_out",
        "fnr": "false_negative_rate miss_rate",
        "recall": "true_positive_rate hit_rate",
        "kappa": "cohen_kappa cohens_kappa",
        "quadratic_kappa": "qwk",
        "roc_auc": "auc auroc auc_roc c_statistic",
        "average_precision": "pr_auc auc_pr auprc aupr ap",
        "log_loss": "cross_entropy neg_log_loss nll",
        "brier": "brier_score_loss neg_brier",
        "calibration_error": "ece expected_calibration_error",
    }.items()
    for synonym in synonyms.split()
}


def suggest_metric(name: str) -> str | None:
    """Return the metric that `name` means in another library."""
    stem = name.lower().replace("-", "_").removesuffix("_score")
    return stem if stem in METRICS_BY_NAME else SYNONYMS.get(stem)


def resolve_metric(metric: str | Metric) -> Metric:
    if isinstance(metric, Metric):
        return metric
    if not isinstance(metric, str):
        raise InputError(f"{metric!r} is not a metric. Pass a name, or a function decorated with @ff.metric.")
    if metric not in METRICS_BY_NAME:
        raise build_unknown_name_error("metric", metric, METRICS_BY_NAME, suggest_metric(metric))
    return METRICS_BY_NAME[metric]


def _reduce_metric(metric: Metric) -> Any:
    """Pickle a built-in metric as its name, and a metric that is derived from one as the changed fields."""
    if METRICS_BY_NAME.get(metric.name) is metric:
        return resolve_metric, (metric.name,)
    for builtin in BUILTIN_METRICS:
        if (builtin.family, builtin.description) == (metric.family, metric.description):
            changes = {key: value for key, value in vars(metric).items() if key in ("name", "aliases", "parameters")}
            return partial(replace, **changes), (builtin,)
    return object.__reduce_ex__(metric, 2)


for _metric_class in {type(metric) for metric in BUILTIN_METRICS}:
    copyreg.pickle(_metric_class, _reduce_metric)


def catalog() -> pl.DataFrame:
    """Return a row for each built-in metric: name, aliases, formula, bounds, direction, family and description."""
    import polars as pl

    rows = [
        {
            "name": metric.name,
            "aliases": list(metric.aliases),
            "formula": metric.notation,
            "low": metric.bounds[0],
            "high": metric.bounds[1],
            "higher_is_better": metric.higher_is_better,
            "family": metric.family,
            "description": metric.description,
        }
        for metric in BUILTIN_METRICS
    ]
    return pl.DataFrame(rows, schema_overrides={"low": pl.Float64, "high": pl.Float64})
