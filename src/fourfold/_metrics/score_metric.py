"""Metrics of scores: those of the ranking, and those of probabilities."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NoReturn

from fourfold._errors import InputError
from fourfold._inputs.arguments import MetricArguments
from fourfold._inputs.labels import check_positive_spelling
from fourfold._inputs.scores import match_precision, to_sort_key
from fourfold._ir.checks import guard_value
from fourfold._ir.expr import TRUE, Expr, literal, when
from fourfold._ir.functions import cast_to_float, least, sum_horizontal, sum_of, variable
from fourfold._ir.kernels import per_score
from fourfold._metrics.base import Metric
from fourfold._stats.design import Sample
from fourfold._stats.variance import Influence

# The value of a rank metric, and the mean of an influence's term over the rows of its class.
METRIC_VALUE, CLASS_MEAN = variable("value"), variable("class_mean")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ScoreMetric(Metric):
    family: str = "scores"
    higher_is_better: bool | None = True
    definition: str
    # The size of a pseudo-observation, in rows. A metric with none has conservative bounds and no test.
    error_cost: float | None = None

    @property
    def notation(self) -> str:
        return self.definition

    @property
    def needs_scores(self) -> bool:
        return True

    def sql(self, *_: object, **__: object) -> NoReturn:
        raise InputError(f"{self.name} has no form as a SQL aggregate. Pass ff.sql_table(...) to ff.evaluate.")

    def _guard_result(self, value: Expr, arguments: MetricArguments, *, are_probabilities: bool) -> Expr:
        checks = arguments.check_for_score_metric(are_probabilities=are_probabilities)
        checks.append(check_positive_spelling([arguments.actual.values], arguments.scoring.positive))
        return guard_value(arguments.scoring.fill_undefined(value), checks)


def _compute_smaller_class_share(positives: Sample, negatives: Sample) -> Expr:
    return 1 / least(positives.size, negatives.size)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RankMetric(ScoreMetric):
    """A formula over the steps of the ROC curve; see `kernels.per_score`."""

    body: Expr
    # Of a positive row and of a negative one. A term reads the step's variables, and its `cumulative_sum` is over
    # this step and the lower ones. A center or scale reads POSITIVES, NEGATIVES, METRIC_VALUE and CLASS_MEAN.
    influences: tuple[Influence, Influence]
    row_share: Callable[[Sample, Sample], Expr] = _compute_smaller_class_share  # from the positives and the negatives
    paired_error_factor: float = 1.0  # on `error_cost`, in a paired test
    from_auc: Callable[[Expr], Expr] | None = None  # for a linear function of the AUC

    def build_aggregate(self, arguments: MetricArguments) -> Expr:
        weight = arguments.weights.weight_sum
        is_included = arguments.is_complete & (weight > 0)
        value = per_score(
            to_sort_key(arguments.predicted.values), arguments.is_positive, weight, is_included, self.body
        )
        return self._guard_result(value, arguments, are_probabilities=False)


@dataclass(frozen=True, eq=False)
class ClassProbability:
    """A row's probability for one class, and whether that class is the actual one."""

    probability: Expr
    is_actual: Expr
    raw_score: Expr  # the probability in its original type, for its precision

    @property
    def residual(self) -> Expr:
        return self.probability - when(self.is_actual, 1.0, 0.0)

    def reaches_edge(self, edge: float) -> Expr:
        return match_precision(self.raw_score, lambda round_edge: self.probability >= round_edge(literal(edge)))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ProbabilityMetric(ScoreMetric):
    """The weighted mean of `loss`. With several probability bins, it adds the absolute sum of each."""

    loss: Callable[[Sequence[ClassProbability]], Expr]  # one probability is a binary problem
    bin_count: int = 1

    def sum_tails(self, probabilities: Sequence[ClassProbability], term: Expr, is_included: Expr) -> list[Expr]:
        """Return the sum of `term` over each bin and those above it."""
        edges = (index / self.bin_count for index in range(1, self.bin_count))
        return [sum_of(term, is_included & where) for where in (TRUE, *map(probabilities[0].reaches_edge, edges))]

    def combine_tails(self, tails: Sequence[Expr]) -> Expr:
        return sum_horizontal([abs(each) for each in subtract_adjacent(tails)]) if self.bin_count > 1 else tails[0]

    def build_aggregate(self, arguments: MetricArguments) -> Expr:
        scores = arguments.predicted.values
        classes = [ClassProbability(cast_to_float(scores), arguments.is_positive, scores)]
        weight, is_included = arguments.weights.weight_sum, arguments.is_complete
        total = self.combine_tails(self.sum_tails(classes, weight * self.loss(classes), is_included))
        value = total / sum_of(weight, is_included)
        return self._guard_result(value, arguments, are_probabilities=True)


def subtract_adjacent(tails: Sequence[Expr]) -> list[Expr]:
    """Return the sum of each bin, from the result of `sum_tails`."""
    return [lower - upper for lower, upper in pairwise([*tails, literal(0)])]
