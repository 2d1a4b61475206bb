"""The types of the verbs' options, and the metrics that they select."""

from collections.abc import Mapping, Sequence
from typing import Literal

from fourfold._errors import InputError
from fourfold._inputs.options import Label, require_distinct, to_list
from fourfold._ir.passes.cse import NameGenerator
from fourfold._metrics.base import Metric
from fourfold._metrics.catalog import resolve_metric
from fourfold._metrics.formula import Formula
from fourfold._metrics.label_metric import LabelMetric
from fourfold._metrics.score_metric import ScoreMetric

type Names = str | Sequence[str]
type Predicted = Names | Mapping[str, str] | Mapping[int, str] | Mapping[bool, str] | Mapping[Label, str]
type Metrics = str | Metric | Sequence[str | Metric]
type Missing = Literal["drop", "wrong", "error"]
type Invalid = Literal["wrong", "missing", "keep"]
type Period = Literal["hour", "day", "week", "month", "quarter", "year"]

DEFAULT_METRICS = ("accuracy", "precision", "recall", "f1", "mcc")
MAX_LIST_LENGTH = 10_000


def resolve_metrics(metrics: Metrics | None, default: Sequence[str]) -> dict[str, Metric]:
    """Return each metric under a plain identifier, from which the plan's columns are named."""
    resolved = [resolve_metric(metric) for metric in to_list(default if metrics is None else metrics, "metrics")]
    require_distinct((metric.name for metric in resolved), "metrics")
    names = NameGenerator()
    return {names.generate_name(f"m{index}_{metric.name[:20]}"): metric for index, metric in enumerate(resolved, 1)}


def resolve_label_metric(metric: str | Metric, option: str) -> LabelMetric:
    resolved = resolve_metric(metric)
    if not isinstance(resolved, LabelMetric):
        raise InputError(f"{option} takes label metrics, but {resolved.name} has no threshold. Pass it to evaluate.")
    return resolved


def filter_by_type[T](metrics: Mapping[str, Metric], metric_type: type[T]) -> dict[str, T]:
    return {name: metric for name, metric in metrics.items() if isinstance(metric, metric_type)}


def get_formulas(metrics: Mapping[str, Metric]) -> dict[str, Formula]:
    return {name: metric.formula for name, metric in filter_by_type(metrics, LabelMetric).items()}


def get_score_metrics(metrics: Mapping[str, Metric]) -> dict[str, ScoreMetric]:
    return {name: metric for name, metric in metrics.items() if isinstance(metric, ScoreMetric)}
