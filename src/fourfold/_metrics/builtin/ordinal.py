"""The kappas for ordered labels: 1 - observed distance / distance expected by chance."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

from fourfold._inputs.arguments import MetricArguments
from fourfold._inputs.cells import DISTANCES, compute_distance
from fourfold._ir.expr import TRUE, Expr, make_node
from fourfold._ir.functions import sum_of
from fourfold._ir.kernels import FN, FP, LABEL_OFFSET, TP
from fourfold._metrics.builtin.labels import kappa
from fourfold._metrics.formula import Formula
from fourfold._metrics.label_metric import LabelMetric

__all__ = ["linear_kappa", "quadratic_kappa"]

_ACTUAL, _PREDICTED = TP + FN, TP + FP
_TOTAL = sum_of(_ACTUAL)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class OrdinalKappa(LabelMetric):
    power: int
    pairwise_distance: Expr  # the sum of the distances between every actual label and every predicted one

    @property
    def notation(self) -> str:
        return f"1 - (mean of abs(actual - predicted){' ^ 2' * (self.power == 2)}) / (the same by chance)"

    @cached_property
    def formula(self) -> Formula:
        multiclass = 1 - sum_of(DISTANCES[self.power]) / (self.pairwise_distance / _TOTAL)
        return replace(kappa.formula, multiclass=multiclass, is_ordinal=TRUE)  # two classes have one distance

    def evaluate_classes(self, arguments: MetricArguments) -> Expr:
        distance = compute_distance(arguments.actual.values, arguments.predicted.values, self.power)
        observed = sum_of(arguments.weights.weight_sum * distance, arguments.is_complete)
        return 1 - observed / arguments.aggregate_classes(self.pairwise_distance / _TOTAL)


_define_kappa = partial(
    OrdinalKappa, family="ordinal labels", bounds=kappa.bounds, higher_is_better=True, function=kappa.function
)

# A label is added once for each row of the other column below it, and subtracted once for each row above it.
_PAIRS_BELOW = (
    _ACTUAL * make_node("cumulative_sum", _PREDICTED)
    + _PREDICTED * make_node("cumulative_sum", _ACTUAL)
    - _ACTUAL * _PREDICTED
)
linear_kappa = _define_kappa(
    name="linear_kappa",
    description="Kappa in which an error costs the distance between the two labels.",
    power=1,
    pairwise_distance=2 * sum_of(LABEL_OFFSET * _PAIRS_BELOW) - _TOTAL * sum_of(LABEL_OFFSET * (_ACTUAL + _PREDICTED)),
)
quadratic_kappa = _define_kappa(
    name="quadratic_kappa",
    description="Kappa in which an error costs the squared distance between the two labels.",
    power=2,
    pairwise_distance=_TOTAL * sum_of(LABEL_OFFSET**2 * (_ACTUAL + _PREDICTED))
    - 2 * sum_of(LABEL_OFFSET * _ACTUAL) * sum_of(LABEL_OFFSET * _PREDICTED),
)
