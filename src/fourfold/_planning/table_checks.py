"""The checks that only a verb makes, since only it sees the whole table."""

from collections.abc import Sequence

from fourfold._inputs.arguments import MetricArguments
from fourfold._inputs.columns import any_row, is_present, is_provided
from fourfold._inputs.labels import check_label_option, is_positive, to_class_label
from fourfold._inputs.scores import match_precision
from fourfold._ir.checks import Check, build_check
from fourfold._ir.expr import FALSE, NULL, Expr, is_constant, literal, when
from fourfold._ir.functions import any_of, coalesce, concat, fold_text, max_of, min_of, over, to_float, to_text, typeof
from fourfold._ir.relation import Relation
from fourfold._planning.query import BoundQuery


def matches_value(values: Expr, expected: Expr) -> Expr:
    """Return whether a column of any type equals the value of an option."""
    is_numeric = (typeof(values) != "text") & (typeof(values) != "time") & (typeof(expected) != "text")
    as_floats = match_precision(values, lambda round_edge: to_float(values) == round_edge(to_float(expected)))
    as_numbers = values == expected if values.dtype == expected.dtype else as_floats
    return coalesce(when(is_numeric, as_numbers, to_text(values) == to_text(expected)), False)


def check_positive_occurs(arguments: MetricArguments, columns: Sequence[Expr]) -> Check:
    """`positive` occurs in one of `columns`, unless they have a single label that is clearly another."""
    positive = arguments.scoring.positive
    columns = [column for column in columns if not is_constant(column, None)]
    occurs = any_row(any_of(is_positive(column, positive) for column in columns))
    labels = [to_class_label(column, as_text=arguments.is_untyped) for column in columns]
    first = min_of(labels[0]) if labels else NULL
    extrema = [extremum(label) for label in labels for extremum in (max_of, min_of)]
    second = coalesce(*(when(label != first, label) for label in extrema))
    is_near_match = (typeof(positive) == "text") & (fold_text(first) == fold_text(positive))
    return build_check(
        ~positive.is_null() & ~occurs & (~second.is_null() | is_near_match),
        *("positive is '", positive, "', which does not occur in column ", arguments.actual.quoted_name),
        *(". Its labels include '", first, coalesce(concat("' and '", second), "")),
        "'. Pass a label exactly as it is in the data.",
        scope="table",
    )


def check_missing_predictions(
    query: BoundQuery, arguments: MetricArguments, is_missing: Expr, *, is_ordinal: Expr = FALSE
) -> Check:
    """No labeled row has a missing prediction, where `missing` does not allow one."""
    is_refused = (query.missing == "error") | ((query.missing == "wrong") & is_ordinal)
    return build_check(
        is_refused & any_row(is_present(arguments.actual.values) & is_missing),
        *("column ", arguments.predicted.quoted_name, " has missing predictions for rows that have a label. "),
        "Fill them in, or pass missing='drop'",
        when(query.missing == "error", " or 'wrong'.", ", since they have no distance."),
    )


def check_class_options(query: BoundQuery, arguments: MetricArguments) -> list[Check]:
    """The classes in `labels` and in class probabilities are labels, and the latter include every actual label."""
    checks = []
    for option, labels in {"labels": query.labels.values, "predicted": tuple(query.probabilities)}.items():
        examples = {(label.dtype, label.dtype == "float" and label.value % 1 != 0): label for label in labels}
        checks += [
            check for label in examples.values() for check in check_label_option(arguments.actual, label, option)
        ]
    if query.probabilities:
        actual = arguments.actual.values
        unlisted = max_of(when(~any_of(is_positive(actual, label) for label in query.probabilities), to_text(actual)))
        checks.append(
            build_check(
                ~unlisted.is_null(),
                *("column ", arguments.actual.quoted_name, " contains the label '", unlisted),
                "', which predicted does not list. Add its column of probabilities, or filter out those rows.",
            )
        )
    return checks


def require_common_label(query: BoundQuery, cells: Relation, arguments: MetricArguments) -> Relation:
    """Refuse two text columns with disjoint labels, such as 'yes' and 'no' against 'Y' and 'N'."""
    actual, predicted = arguments.actual.values, arguments.predicted.values
    are_text = (typeof(actual) == "text") & (typeof(predicted) == "text") & ~is_provided(arguments.threshold.values)
    may_be_text = are_text if query.capabilities.resolves_types else literal(are_text is not FALSE)
    return cells.transform_if(may_be_text, lambda _: _check_overlap(cells, arguments, are_text, query.model_keys))


def _check_overlap(cells: Relation, arguments: MetricArguments, are_text: Expr, keys: Sequence[str]) -> Relation:
    columns = to_text(arguments.actual.values), to_text(arguments.predicted.values)
    partition = cells.get_columns(keys)
    first = [over("min", labels, partition).alias("first_label") for labels in columns]
    last = [over("max", labels, partition).alias("last_label") for labels in columns]
    has_no_match = over("max", when(columns[0] == columns[1], 1, 0), partition) == 0
    may_be_disjoint = are_text & has_no_match & (first[0] != last[0]) & (first[1] != last[1])

    # Only a table with no correct row is duplicated, to put the labels of both columns into one.
    copies = Relation.from_values(may_be_disjoint=[0, 1, 1], is_copy=[0, 0, 1])
    duplicated = cells.with_columns(may_be_disjoint=when(may_be_disjoint, 1, 0)).join(copies, ["may_be_disjoint"])
    is_duplicated, is_copy = duplicated["may_be_disjoint"] == 1, duplicated["is_copy"]
    label = when(is_duplicated, when(is_copy == 0, *columns)).alias("label")
    same_label = [*partition, label]
    is_common = ~label.is_null() & (over("min", is_copy, same_label) < over("max", is_copy, same_label))
    check = build_check(
        are_text & is_duplicated & (over("max", when(is_common, 1, 0), partition) == 0),
        *("columns ", arguments.actual.quoted_name, " and ", arguments.predicted.quoted_name),
        *(" have no label in common: one has '", first[0], "' and the other '", first[1]),
        "'. Use the same labels in both.",
    )
    return duplicated.apply_checks([check]).filter(is_copy == 0).select(cells.references)
