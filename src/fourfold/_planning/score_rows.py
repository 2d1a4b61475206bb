"""From scores to observations. Counting continuous scores would reduce nothing, so each row is an observation.

For one column of scores it has `is_positive`, `score` for ranking, `probability`, and `raw_score` in the source's
type. For class probabilities it has `actual_index`, `argmax`, `has_prediction` and `probability_<index>`.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from fourfold._errors import build_unknown_name_error
from fourfold._inputs.arguments import MetricArguments
from fourfold._inputs.columns import check_numeric, is_present
from fourfold._inputs.labels import check_label_type, is_positive
from fourfold._inputs.scores import check_probability, check_probability_sum, to_sort_key
from fourfold._ir.checks import Check
from fourfold._ir.expr import NULL, Expr, literal, when
from fourfold._ir.functions import any_of, cast_to_float, find_first_true
from fourfold._metrics.score_metric import ClassProbability
from fourfold._planning.binding import build_argmax
from fourfold._planning.check_placement import apply_row_checks
from fourfold._planning.observations import Observations, get_weight_columns
from fourfold._planning.query import BoundQuery
from fourfold._planning.table_checks import check_class_options, check_missing_predictions, check_positive_occurs


@dataclass(frozen=True, eq=False)
class _ModelColumns:
    labels: Mapping[str, Expr]  # the same for every model
    scores: Mapping[str, Expr]
    has_prediction: Expr
    checks: Sequence[Check]


def scores_all_classes(query: BoundQuery) -> bool:
    """Return whether score metrics read a probability for each class, and not one column of scores."""
    return bool(query.probabilities) and query.scoring.positive is NULL


def build_score_columns(query: BoundQuery, scores: Expr, is_positive: Expr, has_prediction: Expr) -> dict[str, Expr]:
    score, probability = to_sort_key(scores), cast_to_float(scores)
    is_wrong = query.missing == "wrong"
    score = when(is_wrong, when(has_prediction, probability, when(is_positive, -math.inf, math.inf)), score)
    probability = when(is_wrong, when(has_prediction, probability, when(is_positive, 0.0, 1.0)), probability)
    return {"score": score, "probability": probability, "raw_score": scores}


def build_score_rows(
    query: BoundQuery, arguments: MetricArguments, *extra_checks: Check, are_probabilities: bool = False
) -> Observations:
    """Return the observations of one model."""
    model = replace(query, models=(arguments,), extra_checks=(*query.extra_checks, *extra_checks))
    return build_aligned_score_rows({"": model}, are_probabilities=are_probabilities)


def build_aligned_score_rows(models: Mapping[str, BoundQuery], *, are_probabilities: bool) -> Observations:
    """Return the observations of queries that have the same rows and one model each, by the prefix of its columns."""
    *_, query = models.values()
    bind_model = _bind_class_probabilities if scores_all_classes(query) else _bind_scores
    bound = {prefix: bind_model(model, are_probabilities=are_probabilities) for prefix, model in models.items()}
    columns = {name: value for model in bound.values() for name, value in model.labels.items()}
    columns |= {prefix + name: value for prefix, model in bound.items() for name, value in model.scores.items()}

    arguments = query.models[0]
    has_prediction = (query.missing == "wrong") | ~any_of(~model.has_prediction for model in bound.values())
    is_complete = is_present(arguments.actual.values) & arguments.weights.is_present & has_prediction
    checks = [*(check for model in bound.values() for check in model.checks), *query.checks]
    is_complete, checks = apply_row_checks(query, is_complete, checks)
    table = query.rows.with_columns(**columns, is_complete=is_complete, **get_weight_columns(arguments.weights))
    return Observations(table, query.row_keys, (*checks, check_positive_occurs(arguments, [arguments.actual.values])))


def _bind_scores(query: BoundQuery, *, are_probabilities: bool) -> _ModelColumns:
    arguments = _select_positive_class(query) if query.probabilities else query.models[0]
    has_prediction = is_present(arguments.predicted.values)
    # With a threshold, the average is for the label metrics of the same call.
    average = when(~arguments.has_threshold, arguments.scoring.average)
    arguments = replace(arguments, scoring=replace(arguments.scoring, average=average))
    checks = [
        *check_class_options(query, arguments),
        *arguments.check_for_score_metric(are_probabilities=are_probabilities),
        *(_check_distributions(query) if are_probabilities else []),
        check_missing_predictions(query, arguments, arguments.weights.is_present & ~has_prediction),
    ]
    scores = build_score_columns(query, arguments.predicted.values, arguments.is_positive, has_prediction)
    return _ModelColumns({"is_positive": arguments.is_positive}, scores, has_prediction, checks)


def _select_positive_class(query: BoundQuery) -> MetricArguments:
    positive = query.scoring.positive.value
    columns = {label.value: column for label, column in query.probabilities.items()}
    if positive not in columns:
        raise build_unknown_name_error("class in predicted called", positive, map(str, columns))
    return replace(query.models[0], predicted=columns[positive])


def _bind_class_probabilities(query: BoundQuery, *, are_probabilities: bool) -> _ModelColumns:
    arguments, columns, argmax = query.models[0], query.probabilities.values(), build_argmax(query.probabilities)
    checks = [
        *arguments.weights.checks,
        *(check_numeric(column, "probability") for column in columns),
        *check_label_type(arguments.actual),
        *check_class_options(query, arguments),
        check_missing_predictions(query, arguments, arguments.weights.is_present & argmax.is_null()),
        *(_check_distributions(query) if are_probabilities else []),
    ]
    actual_index = find_first_true([is_positive(arguments.actual.values, label) for label in query.probabilities])
    scores = {f"probability_{index}": cast_to_float(column.values) for index, column in enumerate(columns)}
    scores |= {"argmax": argmax, "has_prediction": ~argmax.is_null()}
    return _ModelColumns({"actual_index": actual_index}, scores, ~argmax.is_null(), checks)


def _check_distributions(query: BoundQuery) -> list[Check]:
    """If the query has a column for each class, each row is a probability distribution."""
    columns = query.probabilities.values()
    checks = [
        check for column in columns for check in (check_numeric(column, "probability"), check_probability(column))
    ]
    return [*checks, check_probability_sum(columns)] if columns else []


def get_probability_names(query: BoundQuery, prefix: str = "") -> list[str]:
    return [f"{prefix}probability_{index}" for index in range(len(query.probabilities))]


def get_class_probabilities(query: BoundQuery, rows: Observations, prefix: str = "") -> list[ClassProbability]:
    """Return the probability of each class, or only that of the positive one."""
    if not scores_all_classes(query):
        return [ClassProbability(rows[f"{prefix}probability"], rows["is_positive"], rows[f"{prefix}raw_score"])]
    classes = []
    for index, name in enumerate(get_probability_names(query, prefix)):
        is_actual = rows["actual_index"] == index
        columns = build_score_columns(query, rows[name], is_actual, rows[f"{prefix}has_prediction"])
        classes.append(ClassProbability(columns["probability"], is_actual, rows[name]))
    return classes


def has_positive_weight(observations: Observations) -> Expr:
    """Not an AND, whose terms Polars may filter by in turn: that would drop a negative weight before it is checked."""
    is_complete, weight = observations.table.get_columns(["is_complete", "weight_sum"])
    return is_complete if weight is literal(1) else when(is_complete, weight > 0, False)
