"""A metric's arguments as a macro's parameters, for the forms that need several aggregates."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from fourfold._inputs.arguments import MetricArguments
from fourfold._inputs.columns import ABSENT
from fourfold._inputs.options import ScoringOptions
from fourfold._inputs.weights import Weights
from fourfold._ir.checks import Check
from fourfold._ir.expr import NULL, TRUE, Expr
from fourfold._ir.functions import cast
from fourfold._macros import rules
from fourfold._macros.dispatch import ACTUAL, PREDICTED, bind_arguments
from fourfold._macros.expressions import call_macro
from fourfold._macros.rules import as_check


@dataclass(frozen=True, eq=False)
class MacroOptions(ScoringOptions):
    @property
    def fill_value(self) -> Expr:
        return rules.GET_FILL_VALUE(self.zero_division)

    def build_checks(self) -> list[Check]:
        return [as_check(rules.CHECK_OPTIONS(self.average, self.zero_division, self.positive))]


@dataclass(frozen=True, eq=False)
class MacroArguments(MetricArguments):
    """Each rule is a call to the private macro that contains it."""

    @classmethod
    def from_options(cls, options: Iterable[Expr]) -> Self:
        arguments = bind_arguments(cls, {node: node for node in (ACTUAL, PREDICTED, *options)})
        return replace(arguments, scoring=MacroOptions(**vars(arguments.scoring)))

    @cached_property
    def weights(self) -> Weights:
        weights, weight, count = super().weights, self.weight.values, self.count.values
        if weight is NULL and count is NULL:
            return weights
        row_count = cast(rules.GET_ROW_COUNT(count), "BIGINT", "integer")
        return replace(
            weights,
            is_present=rules.HAS_WEIGHT(weight, count),
            row_count=row_count,
            weight_sum=row_count if weight is NULL else cast(rules.GET_WEIGHT_SUM(weight, count), "DOUBLE", "float"),
            checks=[as_check(rules.CHECK_WEIGHTS(weight, count))],
        )

    @property
    def is_positive(self) -> Expr:
        return rules.IS_POSITIVE(ACTUAL, self.scoring.positive)

    @property
    def is_predicted_positive(self) -> Expr:
        return rules.IS_PREDICTED_POSITIVE(PREDICTED, self.scoring.positive, self.threshold.values)

    @property
    def is_complete(self) -> Expr:
        return rules.IS_PRESENT(ACTUAL) & rules.IS_PRESENT(PREDICTED) & self.weights.is_present

    def check_for_label_metric(self, requires_positive: Expr) -> list[Check]:
        labels = rules.CHECK_LABELS(ACTUAL, PREDICTED, self.scoring.positive, self.threshold.values, requires_positive)
        return [*self.scoring.build_checks(), *self.weights.checks, as_check(labels), self._check_volatility()]

    def check_for_score_metric(self, *, are_probabilities: bool) -> list[Check]:
        return [
            *self.scoring.build_checks(),
            as_check(rules.CHECK_SCORES()),
            *self.weights.checks,
            *([as_check(rules.CHECK_PROBABILITIES())] if are_probabilities else []),
            replace(self, threshold=ABSENT)._check_volatility(),
        ]

    def check_positive_spelling(self) -> Check:
        positive = self.scoring.positive
        if positive is NULL:
            return Check(TRUE, NULL)
        return as_check(rules.CHECK_SPELLING(positive, ACTUAL, PREDICTED, self.threshold.values))

    def _check_volatility(self) -> Check:
        columns = self.actual, self.predicted, self.threshold, self.weight, self.count
        return as_check(call_macro("_check_volatility", *(column.values for column in columns)))
