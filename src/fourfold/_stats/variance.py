"""Variances from influence values: the change in an estimate for each unit of an observation's weight."""

from collections.abc import Iterable
from dataclasses import dataclass

from fourfold._ir.expr import TRUE, Expr, is_constant, when
from fourfold._ir.functions import count, subtract_with_tolerance, sum_horizontal, sum_of, to_float
from fourfold._ir.record import Record
from fourfold._stats.design import ZERO, Sample


def compute_variance(observations: Iterable[tuple[Expr, Sample]]) -> Expr:
    """Return the variance for independent rows, from the centered influence value of each observation."""
    terms = [value**2 * sample.squared_weight_sum for value, sample in observations if not is_constant(value, 0)]
    return sum_horizontal(terms or [ZERO])


def aggregate_variance(influence: Expr, sample: Sample) -> Expr:
    """Return `compute_variance` as an aggregate over rows."""
    has_gap = count(influence.is_null() & (sample.weight_sum > 0)) > 0
    return when(has_gap, None, sum_of(compute_variance([(influence, sample)])))


@dataclass(frozen=True, eq=False)
class Influence:
    """An influence value of `(term - center) * scale`, where only `term` varies within a group."""

    term: Expr
    center: Expr
    scale: Expr

    @property
    def value(self) -> Expr:
        return (self.term - self.center) * self.scale


@dataclass(frozen=True, eq=False)
class Moments(Record):
    """The sums of a term from which `compute_variance` follows in one pass, before the center is known."""

    weight_sum: Expr
    term_sum: Expr  # by weight
    squared_weight_sum: Expr
    first_moment: Expr  # by squared weight, as is the second
    second_moment: Expr

    @staticmethod
    def aggregate(term: Expr, sample: Sample, where: Expr = TRUE) -> Moments:
        weight, squared_weight, term = sample.weight_sum, sample.squared_weight_sum, to_float(term)
        products = (weight, weight * term, squared_weight, squared_weight * term, squared_weight * term * term)
        return Moments(*(sum_of(product, where) for product in products))

    @property
    def sample(self) -> Sample:
        return Sample(self.weight_sum, self.squared_weight_sum)

    @property
    def mean(self) -> Expr:
        return (self.term_sum / self.weight_sum).alias("mean")

    def compute_variance(self, center: Expr, scale: Expr) -> Expr:
        """The result is exactly 0 if the term is constant."""
        correction = center * (2 * self.first_moment - center * self.squared_weight_sum)
        sum_of_squares = subtract_with_tolerance(self.second_moment, correction)
        return when(correction.is_null(), None, sum_of_squares * scale**2)
