"""From predicted labels to observations: count first, then check and interpret the small table of cells.

The labels come in two forms, and a plan keeps the one that it reads: `is_positive` and `is_predicted_positive` for a
binary task, `actual` and `predicted` for a multiclass one.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import batched

from fourfold._inputs.arguments import MetricArguments
from fourfold._inputs.columns import ABSENT, any_row, check_numeric, is_present, is_provided
from fourfold._inputs.labels import POSITIVE_HINT, POSITIVE_OR_AVERAGE_HINT, check_ordinal, is_positive, to_class_label
from fourfold._inputs.scores import reaches_threshold
from fourfold._inputs.task import Task, resolve_task
from fourfold._ir.checks import Check, build_check
from fourfold._ir.expr import FALSE, NULL, TRUE, Expr, literal, when
from fourfold._ir.functions import any_of, coalesce, sum_of, to_float, typeof
from fourfold._ir.relation import Relation
from fourfold._metrics.formula import Formula
from fourfold._planning.check_placement import apply_row_checks, place_on_groups, place_on_rows
from fourfold._planning.invalid_labels import (
    INVALID_HINT,
    are_all_zero_or_one,
    check_no_third_label,
    mark_invalid_labels,
)
from fourfold._planning.observations import WEIGHT_COLUMNS, Observations, get_weight_columns
from fourfold._planning.query import BoundQuery
from fourfold._planning.table_checks import (
    check_class_options,
    check_missing_predictions,
    check_positive_occurs,
    require_common_label,
)

# Columns that are counted together share a scan, but multiply the number of cells.
COLUMNS_PER_SCAN = 4


@dataclass(frozen=True, eq=False)
class CountedModel:
    """The columns of one model in a table of cells."""

    arguments: MetricArguments  # `predicted` is null if there is a threshold
    reaches_threshold: Expr
    has_weight: Expr  # neither the weight nor the count is missing
    is_invalid: Expr = FALSE  # `invalid` replaces the prediction

    @property
    def valid_arguments(self) -> MetricArguments:
        predicted = self.arguments.predicted
        return replace(self.arguments, predicted=predicted.with_values(when(self.is_invalid, None, predicted.values)))

    def build_labels(self, query: BoundQuery) -> dict[str, Expr]:
        arguments, positive = self.valid_arguments, query.scoring.positive
        has_threshold = is_provided(arguments.threshold.values)
        actual_flag = when(self.has_weight, is_positive(arguments.actual.values, positive))
        predicted_flag = when(has_threshold, self.reaches_threshold, is_positive(arguments.predicted.values, positive))
        is_binarized = has_threshold | ~positive.is_null()

        def build_class(flag: Expr, label: Expr) -> Expr:
            return when(is_binarized, *(to_class_label(value, as_text=arguments.is_untyped) for value in (flag, label)))

        actual = build_class(actual_flag, when(self.has_weight, arguments.actual.values))
        predicted = build_class(predicted_flag, arguments.predicted.values)

        # With two classes the wrong one is known. With more, the row is predicted as no class.
        is_wrong_if_missing = (query.missing == "wrong") | (self.is_invalid & (query.invalid == "wrong"))
        has_two_classes = is_binarized | (
            (typeof(arguments.actual.values) != "text") & are_all_zero_or_one(actual, predicted)
        )
        opposite = to_class_label(to_float(actual) == 0, as_text=arguments.is_untyped)
        return {
            "is_positive": actual_flag,
            "is_predicted_positive": coalesce(predicted_flag, when(is_wrong_if_missing, ~actual_flag)),
            "actual": actual,
            "predicted": coalesce(predicted, when(is_wrong_if_missing & has_two_classes, opposite)),
            "is_complete": ~actual.is_null() & (is_wrong_if_missing | ~predicted.is_null()),
            "label_type": typeof(arguments.actual.values),
        }

    def build_checks(self, query: BoundQuery, task: Task) -> list[Check]:
        arguments = self.valid_arguments
        is_wrong = self.is_invalid & (query.invalid == "wrong")
        has_no_label = ~is_present(arguments.predicted.values) & ~is_wrong
        is_missing = when(is_provided(arguments.threshold.values), self.reaches_threshold.is_null(), has_no_label)
        are_types_unknown = arguments.is_untyped and not query.capabilities.resolves_types
        if are_types_unknown and _requires_zero_or_one(query, task) is TRUE:
            hint = POSITIVE_HINT if arguments.has_threshold is TRUE else POSITIVE_OR_AVERAGE_HINT
            label_checks = arguments.check_binary_values(hint, INVALID_HINT)
        else:
            label_checks = arguments.check_labels(task.requires_positive, INVALID_HINT)
        return [
            *(self.arguments.check_predicted_labels() if self.is_invalid is not FALSE else []),
            *label_checks,
            check_ordinal(arguments.actual, enabled=task.is_ordinal),
            *check_class_options(query, arguments),
            check_positive_occurs(arguments, [arguments.actual.values, arguments.predicted.values]),
            check_missing_predictions(query, arguments, self.has_weight & is_missing, is_ordinal=task.is_ordinal),
            build_check(
                task.is_ordinal & any_row(is_wrong),
                *("column ", arguments.predicted.quoted_name, " contains an invalid label, which has no distance. "),
                "For the ordinal kappas, pass invalid='missing' or 'keep'.",
            ),
        ]


def resolve_verb_task(query: BoundQuery, formulas: Mapping[str, Formula], *others: MetricArguments) -> Task:
    """Return the task of all `formulas` on all of the query's models and `others`."""
    if query.task:
        return query.task
    has_two_classes = all(arguments.has_two_classes is TRUE for arguments in (*query.models, *others))
    accepts_multiclass = ~any_of(~formula.accepts_multiclass for formula in formulas.values())
    is_ordinal = any_of(formula.is_ordinal for formula in formulas.values())
    return resolve_task(query.scoring, literal(has_two_classes), accepts_multiclass, is_ordinal)


def count_cells(
    query: BoundQuery, models: Sequence[MetricArguments], extra_keys: Sequence[str] = ()
) -> tuple[Relation, list[CountedModel]]:
    """Count the cells of all `models` in one pass over the source."""
    weights, extra_keys = models[0].weights, [*extra_keys, *query.cluster_keys]
    keys = [*query.row_keys, *extra_keys]
    cell = {"raw_actual": models[0].actual.values, "has_weight": weights.is_present}
    for index, arguments in enumerate(models, 1):
        scores, threshold = arguments.predicted.values, arguments.threshold.values
        cell[f"raw_predicted_{index}"] = when(~is_provided(threshold), scores)
        cell[f"reaches_threshold_{index}"] = when(is_provided(threshold), reaches_threshold(scores, threshold))
    checks = [
        *query.scoring.build_checks(),
        *weights.checks,
        *(check for arguments in models for check in arguments.check_threshold()),
        *(check_numeric(column, "probability") for column in query.probabilities.values()),
        *query.checks,
    ]
    cell["raw_actual"], checks = apply_row_checks(query, cell["raw_actual"], checks)
    rows = query.rows.with_columns(**cell)
    sums = {name: sum_of(value) for name, value in get_weight_columns(weights).items()}
    cells = rows.aggregate([*keys, *cell], place_on_groups(checks, rows, query.row_keys, [*extra_keys, *cell]), **sums)

    def bind_model(index: int, arguments: MetricArguments) -> CountedModel:
        threshold = arguments.threshold.values  # from here on, only its presence matters
        on_cells = MetricArguments(
            arguments.actual.with_values(cells["raw_actual"]),
            arguments.predicted.with_values(cells[f"raw_predicted_{index}"]),
            arguments.threshold.with_values(
                threshold if threshold.op == "literal" else when(is_provided(threshold), TRUE)
            ),
            scoring=arguments.scoring,
        )
        return CountedModel(on_cells, cells[f"reaches_threshold_{index}"], cells["has_weight"])

    return cells, [bind_model(index, arguments) for index, arguments in enumerate(models, 1)]


def validate_cells(
    cells: Relation, model: CountedModel, query: BoundQuery, task: Task
) -> tuple[Relation, CountedModel]:
    """Apply `invalid` and the checks on labels to one model's columns."""
    cells, is_invalid = mark_invalid_labels(query, cells, model.arguments)
    model, partition = replace(model, is_invalid=is_invalid), cells.get_columns(query.model_keys)
    checks = model.build_checks(query, task)
    requires_zero_or_one = _requires_zero_or_one(query, task)
    are_boolean = model.arguments.actual.values.dtype == model.arguments.predicted.values.dtype == "boolean"
    if query.probabilities or are_boolean or requires_zero_or_one is TRUE:  # then the other checks cannot fail
        return cells.apply_checks(place_on_rows(checks, partition)), model
    checks.append(check_no_third_label(query, model.arguments, cells["row_count"], enabled=~requires_zero_or_one))
    return require_common_label(query, cells.apply_checks(place_on_rows(checks, partition)), model.arguments), model


def _requires_zero_or_one(query: BoundQuery, task: Task) -> Expr:
    return task.requires_positive & query.scoring.positive.is_null()


def count_cells_by_model(
    query: BoundQuery, task: Task, extra_keys: Sequence[str] = ()
) -> list[tuple[Relation, CountedModel]]:
    """Return the validated cells of each of the query's models."""
    scans = (count_cells(query, batch, extra_keys) for batch in batched(query.models, COLUMNS_PER_SCAN, strict=False))
    return [validate_cells(cells, model, query, task) for cells, models in scans for model in models]


def count_labels(query: BoundQuery, task: Task, extra_keys: Sequence[str] = ()) -> Observations:
    kept = [*query.row_keys, *extra_keys, *query.cluster_keys, *WEIGHT_COLUMNS]
    counted = count_cells_by_model(query, task, extra_keys)
    tables = [cells.select(kept, **model.build_labels(query)) for cells, model in counted]
    return Observations(query.union_models(tables), query.keys)


def can_aggregate_directly(query: BoundQuery) -> bool:
    """Return whether the four counts are best summed from the rows, which needs checks that are cheap on each row."""
    arguments = query.models[0]
    if query.model_names or query.probabilities or query.missing is not literal("drop") or query.invalid is not NULL:
        return False
    has_threshold, has_positive = arguments.has_threshold is TRUE, query.scoring.positive is not NULL
    prefers_sums = query.capabilities.prefers_direct_aggregation
    # Direct aggregation groups by the keys only; counting also groups by both label columns.
    is_direct_faster = (
        not query.keys or bool(query.cluster_keys) or (prefers_sums and not has_positive and arguments.weight is ABSENT)
    )
    dtypes = {arguments.actual.values.dtype, *([] if has_threshold else [arguments.predicted.values.dtype])}
    if dtypes == {"boolean"}:
        return is_direct_faster or prefers_sums
    # With `positive`, only the cells show whether a predicted label is a third one.
    return is_direct_faster and dtypes <= {"boolean", "integer"} and (has_threshold or not has_positive)


def build_label_rows(query: BoundQuery) -> Observations:
    """Return the source's rows as observations of a binary task; see `can_aggregate_directly`."""
    arguments = query.models[0]
    weights = arguments.weights
    checks = [*weights.checks, *arguments.check_threshold(), *arguments.check_labels(TRUE, INVALID_HINT), *query.checks]
    actual_flag, checks = apply_row_checks(query, when(weights.is_present, arguments.is_positive), checks)
    table = query.rows.with_columns(
        is_positive=actual_flag, is_predicted_positive=arguments.is_predicted_positive, **get_weight_columns(weights)
    )
    labels = [arguments.actual.values, when(~arguments.has_threshold, arguments.predicted.values)]
    return Observations(table, query.keys, (*checks, check_positive_occurs(arguments, labels)))
