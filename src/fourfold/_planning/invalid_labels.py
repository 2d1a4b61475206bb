"""Predicted labels that are not classes of the problem, such as a refusal from a language model."""

from fourfold._inputs.arguments import THRESHOLD_HINT, MetricArguments
from fourfold._inputs.columns import any_row, is_provided
from fourfold._inputs.labels import is_positive, to_class_label
from fourfold._ir.checks import Check, build_check
from fourfold._ir.expr import FALSE, NULL, Expr, literal, when
from fourfold._ir.functions import any_of, coalesce, count, is_in, max_of, min_of, over
from fourfold._ir.passes.cse import NameGenerator
from fourfold._ir.relation import Relation
from fourfold._planning.query import BoundQuery

INVALID_HINT = f"{THRESHOLD_HINT} For other values, pass invalid='wrong', 'missing' or 'keep'."


def check_no_third_label(query: BoundQuery, arguments: MetricArguments, row_count: Expr, *, enabled: Expr) -> Check:
    """Without `invalid`, a table whose two actual labels are 0 and 1, or have a `positive`, predicts no other label."""
    positive = arguments.scoring.positive
    actual, predicted = (
        when(row_count > 0, to_class_label(column.values, as_text=arguments.is_untyped))
        for column in (arguments.actual, arguments.predicted)
    )
    zero, one = (to_class_label(literal(label), as_text=actual.dtype == "text") for label in (0, 1))
    first, second = when(positive.is_null(), zero, min_of(actual)), when(positive.is_null(), one, max_of(actual))
    has_two_labels = (min_of(actual) == first) & (max_of(actual) == second) & (first != second)
    has_two_labels &= ~any_row(~is_in(actual, first, second))
    is_listed = query.labels.contains(arguments.predicted.values)
    third_label = max_of(when(~is_in(predicted, first, second) & ~is_listed, predicted)).alias("third_label")
    return build_check(
        enabled
        & query.invalid.is_null()
        & _predicts_labels(query, arguments)
        & has_two_labels
        & ~third_label.is_null(),
        *("column ", arguments.predicted.quoted_name, " contains '", third_label, "', but column "),
        *(arguments.actual.quoted_name, " has only the labels '", first, "' and '", second, f"'. {INVALID_HINT}"),
        scope="table",
    )


def mark_invalid_labels(query: BoundQuery, cells: Relation, arguments: MetricArguments) -> tuple[Relation, Expr]:
    """Return `cells`, and whether `invalid` replaces a cell's prediction.

    The valid labels are `labels`, or else those of `actual`. A sample may lack a class that the options imply, so
    `positive` is always valid, and so are both 0 and 1 if `actual` has no other label.
    """
    is_enabled = coalesce(is_in(query.invalid, "wrong", "missing"), False) & _predicts_labels(query, arguments)
    if is_enabled is FALSE:
        return cells, FALSE
    actual, predicted = (
        to_class_label(column.values, as_text=arguments.is_untyped)
        for column in (arguments.actual, arguments.predicted)
    )
    is_implied = ~arguments.scoring.positive.is_null() & is_positive(
        arguments.predicted.values, arguments.scoring.positive
    )
    is_unlisted = ~predicted.is_null() & ~is_implied & ~query.labels.contains(arguments.predicted.values)
    name = NameGenerator(cells.references).generate_name("is_invalid")  # the cells may hold another model's too

    def join_actual_labels(_: Relation) -> Relation:
        actual_labels = cells.filter(cells["row_count"] > 0).select([], valid_label=actual)
        actual_labels = actual_labels.aggregate(["valid_label"], actual_cell_count=count())
        joined = cells.with_columns(valid_label=predicted).join(actual_labels, ["valid_label"], "left")
        is_valid = is_implied | (are_all_zero_or_one(actual) & is_zero_or_one(predicted))
        is_invalid = ~predicted.is_null() & joined["actual_cell_count"].is_null() & ~is_valid
        return joined.select(cells.references, **{name: is_invalid})

    needs_join = is_enabled & ~query.labels.is_given & (actual is not NULL)
    marked = cells.transform_if(needs_join, join_actual_labels)
    return marked, is_enabled & when(query.labels.is_given, is_unlisted, marked.references.get(name, FALSE))


def is_zero_or_one(label: Expr) -> Expr:
    """`label` is a result of `to_class_label`."""
    return is_in(label, "0", "1") if label.dtype == "text" else is_in(label, 0, 1)


def are_all_zero_or_one(*labels: Expr) -> Expr:
    """Return a window over all cells."""
    return over("max", when(any_of(~is_zero_or_one(label) for label in labels), 1, 0)) == 0


def _predicts_labels(query: BoundQuery, arguments: MetricArguments) -> Expr:
    """A threshold and class probabilities give only valid labels, and so does a column that has none."""
    if query.probabilities or arguments.predicted.values.dtype == "null":
        return FALSE
    return ~is_provided(arguments.threshold.values)
