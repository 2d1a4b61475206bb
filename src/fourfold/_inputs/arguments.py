"""The arguments of one use of a metric, from a Polars expression, a macro, SQL text or a verb."""

from dataclasses import dataclass, replace
from functools import cached_property

from fourfold._inputs.cells import IS_LISTED, sum_confusion_cells
from fourfold._inputs.columns import ABSENT, InputColumn, check_numeric, is_present, is_provided
from fourfold._inputs.labels import (
    POSITIVE_HINT,
    POSITIVE_OR_AVERAGE_HINT,
    check_binary_values,
    check_comparable,
    check_label_option,
    check_label_type,
    check_positive_spelling,
    check_zero_or_one,
    is_positive,
)
from fourfold._inputs.options import ScoringOptions, to_constant
from fourfold._inputs.scores import check_probability, reaches_threshold
from fourfold._inputs.weights import Weights, build_weights
from fourfold._ir.checks import Check, build_check, enable_checks
from fourfold._ir.expr import NULL, TRUE, Expr, bind_variables, when
from fourfold._ir.functions import column_typeof, to_integer
from fourfold._ir.kernels import per_class

THRESHOLD_HINT = "For scores, pass threshold."


@dataclass(frozen=True, eq=False)
class MetricArguments:
    actual: InputColumn
    predicted: InputColumn
    threshold: InputColumn = ABSENT
    weight: InputColumn = ABSENT
    count: InputColumn = ABSENT
    scoring: ScoringOptions = ScoringOptions()  # noqa: RUF009 (immutable)

    @cached_property
    def weights(self) -> Weights:
        return build_weights(self.weight, self.count)

    @property
    def is_positive(self) -> Expr:
        return is_positive(self.actual.values, self.scoring.positive).alias("is_positive")

    @property
    def is_predicted_positive(self) -> Expr:
        by_score = reaches_threshold(self.predicted.values, self.threshold.values)
        by_label = is_positive(self.predicted.values, self.scoring.positive)
        return when(is_provided(self.threshold.values), by_score, by_label).alias("is_predicted_positive")

    @property
    def is_complete(self) -> Expr:
        return is_present(self.actual.values) & is_present(self.predicted.values) & self.weights.is_present

    @property
    def is_untyped(self) -> bool:
        """Whether only the engine knows the type of the labels."""
        return self.actual.values.dtype is None

    @property
    def has_threshold(self) -> Expr:
        return is_provided(self.threshold.values, column_typeof)

    @property
    def has_two_classes(self) -> Expr:
        """Whether the options or the types alone show that there are at most two classes."""
        actual_type, predicted_type = column_typeof(self.actual.values), column_typeof(self.predicted.values)
        are_boolean = (actual_type == "boolean") & (predicted_type == "boolean")
        return self.has_threshold | ~self.scoring.positive.is_null() | are_boolean

    def count_cells(self) -> dict[str, Expr]:
        weights = self.weights
        sums = sum_confusion_cells(self.is_positive, self.is_predicted_positive, weights.weight_sum, weights.is_present)
        return {name: value.alias(name) for name, value in sums.items()}

    def aggregate_classes(self, body: Expr) -> Expr:
        """Return the `per_class` kernel with `body`, over the classes that occur."""
        body = bind_variables(body, {IS_LISTED.value: True})
        weight, is_included = self.weights.weight_sum, self.is_complete & (self.weights.row_count > 0)
        binarized = self.is_positive, self.is_predicted_positive
        return when(
            self.has_threshold,
            per_class(*binarized, weight, is_included & ~self.is_predicted_positive.is_null(), body),
            per_class(self.actual.values, self.predicted.values, weight, is_included, body),
        )

    def check_actual(self, requires_positive: Expr, hint: str = POSITIVE_HINT) -> list[Check]:
        positive = self.scoring.positive
        return [
            *check_label_type(self.actual),
            *check_label_option(self.actual, positive, "positive"),
            *check_zero_or_one(self.actual, hint, enabled=requires_positive & positive.is_null()),
        ]

    def check_predicted_labels(self) -> list[Check]:
        return [
            *check_label_type(self.predicted, enabled=~self.has_threshold),
            check_comparable(self.actual, self.predicted, enabled=~self.has_threshold),
        ]

    def check_labels(self, requires_positive: Expr, predicted_hint: str = THRESHOLD_HINT) -> list[Check]:
        """Check `actual`, and `predicted` unless it has a threshold."""
        is_required, has_no_positive = requires_positive & ~self.has_threshold, self.scoring.positive.is_null()
        predicted_hint = f"{POSITIVE_OR_AVERAGE_HINT} {predicted_hint}"
        return [
            *self.check_predicted_labels(),
            *self.check_actual(is_required, POSITIVE_OR_AVERAGE_HINT),
            *check_zero_or_one(self.predicted, predicted_hint, enabled=is_required & has_no_positive),
            *check_zero_or_one(self.actual, POSITIVE_HINT, enabled=self.has_threshold & has_no_positive),
        ]

    def check_binary_values(self, hint: str, predicted_hint: str = THRESHOLD_HINT) -> list[Check]:
        """The equivalent of `check_labels(TRUE)` in the shortest SQL for unknown types."""
        positive = self.scoring.positive
        hint = hint if positive is NULL else "Pass a positive of the column's type."
        predicted_check = check_binary_values(self.predicted, positive, f"{hint} {predicted_hint}")
        return [
            *check_label_option(ABSENT, positive, "positive"),
            check_binary_values(self.actual, positive, hint),
            *enable_checks([predicted_check], ~self.has_threshold),
        ]

    def cast_labels_to_integers(self) -> MetricArguments:
        """Return arguments with shorter SQL, for labels that pass `check_binary_values` with no text `positive`."""
        actual, predicted = (replace(each, values=to_integer(each.values)) for each in (self.actual, self.predicted))
        return replace(self, actual=actual, predicted=self.predicted if self.has_threshold is TRUE else predicted)

    def check_threshold(self) -> list[Check]:
        return [
            check_numeric(self.predicted, "score", enabled=self.has_threshold),
            check_numeric(self.threshold, "threshold", enabled=self.has_threshold),
        ]

    def check_for_label_metric(self, requires_positive: Expr) -> list[Check]:
        checks = [*self.scoring.build_checks(), *self.weights.checks, *self.check_threshold()]
        return [*checks, *self.check_labels(requires_positive)]

    def check_for_score_metric(self, *, are_probabilities: bool) -> list[Check]:
        return [
            *self.scoring.build_checks(),
            build_check(
                self.scoring.is_averaged,
                "One column of scores has no classes to average over. Pass positive, or give a verb a column for "
                "each class, as in predicted={'cat': 'p_cat', 'dog': 'p_dog'}.",
            ),
            *self.weights.checks,
            check_numeric(self.predicted, "score"),
            *self.check_actual(TRUE),
            *([check_probability(self.predicted)] if are_probabilities else []),
        ]

    def check_positive_spelling(self) -> Check:
        """For an aggregate over predicted labels. It sees one group, in which `positive` may validly be absent."""
        predicted = when(~is_provided(self.threshold.values), self.predicted.values)
        return check_positive_spelling([self.actual.values, predicted], self.scoring.positive)


def bind_constant_threshold(threshold: object) -> InputColumn:
    return InputColumn(to_constant(threshold, "threshold"), "threshold")
