"""The first step of every verb: validate the options, and select the user's columns under internal names."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from fourfold._errors import ERROR_PREFIX, InputError
from fourfold._inputs.arguments import MetricArguments, bind_constant_threshold
from fourfold._inputs.columns import ABSENT, InputColumn, is_present
from fourfold._inputs.options import (
    Label,
    ScoringOptions,
    parse_choice,
    parse_labels,
    require_distinct,
    to_constant,
    to_float_or_null,
    to_list,
)
from fourfold._ir.checks import Check, build_check
from fourfold._ir.expr import TRUE, Expr, literal, make_node, when
from fourfold._ir.functions import (
    cast_to_float,
    coalesce,
    find_first_true,
    is_in,
    max_horizontal,
    select_by_index,
    sum_horizontal,
    to_text,
    typeof,
)
from fourfold._ir.plan import Source
from fourfold._ir.relation import Relation
from fourfold._planning.label_set import NO_LABELS, LabelSet
from fourfold._planning.options import Invalid, Missing, Names, Period, Predicted
from fourfold._planning.periods import check_period_options, check_time_type, truncate_time
from fourfold._planning.query import CLUSTER, MODEL, PERIOD, BoundQuery
from fourfold._planning.source import SourceSchema
from fourfold._stats.inference import Inference, Method
from fourfold._stats.normal import compute_critical_value


def bind_query(
    data: SourceSchema,
    actual: str,
    predicted: Predicted,
    *,
    by: Names | None,
    scoring: ScoringOptions,
    weight: str | None,
    count: str | None,
    threshold: float | str | None = None,
    missing: Missing = "drop",
    invalid: Invalid | None = None,
    labels: Sequence[Label] | None = None,
    time: str | None = None,
    every: Period | None = None,
    inference: Inference | None = None,
    cluster: str | None = None,
    extra_columns: Mapping[str, Expr] | None = None,
) -> BoundQuery:
    by = to_list(by, "by", allow_empty=True)
    columns = {f"key_{index}": data.get_column(name, "by") for index, name in enumerate(by, 1)}
    require_distinct(by, "by")
    key_names = dict(zip(columns, by, strict=True))
    if has_model_list := isinstance(predicted, list | tuple):
        key_names[MODEL] = "model"
    if time is not None or every is not None:
        columns[PERIOD], key_names[PERIOD] = _bind_period(data, time, every), str(time)

    names = to_list(list(predicted.values()) if isinstance(predicted, Mapping) else predicted, "predicted")
    predictions = {"predicted" if len(names) == 1 else f"predicted_{i}": name for i, name in enumerate(names, 1)}
    optional = {"threshold": threshold if isinstance(threshold, str) else None, "weight": weight, "count": count}
    roles = {"actual": actual, **predictions, **{role: name for role, name in optional.items() if name is not None}}
    columns |= {role: data.get_column(name, role.partition("_")[0]) for role, name in roles.items()}
    require_distinct(names, "predicted")
    if cluster is not None:
        clusters = data.get_column(cluster, "cluster")
        columns |= {CLUSTER: clusters} if inference else {}  # no estimate depends on it
    rows = Relation.scan(Source(), {**columns, **(extra_columns or {})})

    inputs = {role: InputColumn(rows[role], name) for role, name in roles.items()}
    shared = MetricArguments(
        actual=inputs["actual"],
        predicted=ABSENT,
        threshold=inputs.get("threshold") or bind_constant_threshold(threshold),
        weight=inputs.get("weight", ABSENT),
        count=inputs.get("count", ABSENT),
        scoring=scoring,
    )
    query = BoundQuery(
        rows,
        key_names,
        models=tuple(replace(shared, predicted=inputs[role]) for role in predictions),
        model_names=tuple(names) if has_model_list else (),
        missing=literal(parse_choice(missing, "missing", Missing)),
        invalid=literal(None if invalid is None else parse_choice(invalid, "invalid", Invalid)),
        labels=NO_LABELS if labels is None else LabelSet(parse_labels(to_list(labels, "labels"), "labels")),
        # An aggregate for each check in each of a million clusters costs more than a branch in each row.
        capabilities=replace(data.capabilities, prefers_row_checks=True) if CLUSTER in columns else data.capabilities,
        inference=inference,
        cluster_name=cluster or "",
    )
    return bind_class_probabilities(query, list(predicted)) if isinstance(predicted, Mapping) else query


def bind_score_query(
    data: SourceSchema,
    actual: str,
    predicted: Names,
    by: Names | None,
    scoring: ScoringOptions,
    weight: str | None,
    count: str | None,
    inference: Inference | None = None,
    cluster: str | None = None,
) -> BoundQuery:
    """Bind the arguments of a verb that takes one column of scores for each model."""
    if isinstance(predicted, Mapping):
        raise InputError(
            "This verb takes the scores of one class. Pass that class's column as predicted, with positive."
        )
    return bind_query(
        data,
        actual,
        predicted,
        by=by,
        scoring=scoring,
        weight=weight,
        count=count,
        inference=inference,
        cluster=cluster,
    ).unpivot_models()


def parse_inference(ci: object, method: Method, *, is_optional: bool = False) -> Inference | None:
    is_classical = literal(parse_choice(method, "method", Method)) == "classical"
    if is_optional and ci is None:
        return None
    check_level(level := to_constant(ci, "ci"))
    return Inference(level, compute_critical_value(level.value), is_classical)


def check_level(level: Expr) -> Check:
    is_valid = is_in(typeof(level), "float", "float32") & (to_float_or_null(level) > 0) & (to_float_or_null(level) < 1)
    return build_check(
        ~is_valid, "ci cannot be ", coalesce(to_text(level), "null"), ". Pass a level between 0 and 1, such as 0.95."
    )


def check_labels_used(query: BoundQuery) -> Check:
    return build_check(
        query.labels.is_given & ~query.scoring.is_averaged & query.invalid.is_null(),
        "labels selects the classes of an average. Pass average too, or positive for one class.",
    )


def _bind_period(data: SourceSchema, time: str | None, every: Period | None) -> Expr:
    unit = to_constant(every, "every")
    check_period_options(literal(time is not None), unit)
    timestamps = InputColumn(data.get_column(time, "time"), str(time))
    if timestamps.values.dtype is None:
        message = f"{ERROR_PREFIX}time column {time!r} contains no dates. Cast it to a date or timestamp."
        return truncate_time(make_node("to_timestamp", timestamps.values, message), unit)
    check_time_type(timestamps, unit, is_date=literal(timestamps.values.dtype == "date"))
    return truncate_time(timestamps.values, unit)


def bind_class_probabilities(query: BoundQuery, classes: Sequence[object]) -> BoundQuery:
    """Turn the query's models into one, which predicts the most likely class."""
    if query.models[0].has_threshold is TRUE or len(classes) < 2:
        raise InputError("Class probabilities need two or more classes and no threshold. For one, pass its column.")
    columns = [arguments.predicted for arguments in query.models]
    probabilities = dict(zip(parse_labels(classes, "predicted"), columns, strict=True))
    index = build_argmax(probabilities)
    most_likely = InputColumn(when(~index.is_null(), select_by_index(index, list(probabilities))), "predicted")
    return replace(query, models=(replace(query.models[0], predicted=most_likely),), probabilities=probabilities)


def build_argmax(probabilities: Mapping[Expr, InputColumn]) -> Expr:
    """Return the index of the first class with the highest probability, or null if any is missing."""
    values = [cast_to_float(column.values) for column in probabilities.values()]
    maximum = max_horizontal(values).alias("max_probability")
    index = find_first_true([value == maximum for value in values])
    return when(is_present(sum_horizontal([abs(value) for value in values])), index).alias("argmax")
