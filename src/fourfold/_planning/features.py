"""The features of `segments`: from the user's columns to each row's segment, as text."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from fourfold._inputs.columns import InputColumn, any_row, is_present, nan_to_null
from fourfold._inputs.options import check_integer
from fourfold._inputs.scores import match_precision
from fourfold._ir.checks import Check, build_check
from fourfold._ir.expr import FALSE, Expr, IntoExpr, literal, make_node, when
from fourfold._ir.functions import (
    any_of,
    bucket,
    cast_to_float,
    coalesce,
    concat,
    is_in,
    min_of,
    over,
    select_by_index,
    sum_of,
    to_float,
    to_text,
    typeof,
)
from fourfold._ir.relation import Relation
from fourfold._planning.check_placement import place_on_rows
from fourfold._planning.observations import unpivot_rows
from fourfold._planning.table_checks import matches_value

MAX_FLOAT_VALUES = 1000
INTERSECTION = " \N{MULTIPLICATION SIGN} "


@dataclass(frozen=True, eq=False)
class Feature:
    """One column, or the intersection of several."""

    columns: Mapping[str, str]  # the user's name of each internal column
    reference: tuple[Expr, ...] = ()  # a value for each column, or one for the text of the segment

    @property
    def name(self) -> str:
        return INTERSECTION.join(self.columns.values())

    def format_segment(self, cells: Relation) -> Expr:
        first, *others = map(format_value, cells.get_columns(self.columns))
        if not others:
            return first
        return concat(
            coalesce(first, "null"), *(part for text in others for part in (INTERSECTION, coalesce(text, "null")))
        )

    def matches_reference(self, cells: Relation) -> Expr:
        if not self.reference:
            return FALSE
        is_by_column = len(self.reference) == len(self.columns)
        values = cells.get_columns(self.columns) if is_by_column else [self.format_segment(cells)]
        return ~any_of(~matches_value(*pair) for pair in zip(values, self.reference, strict=True))

    def check_reference(self, cells: Relation) -> Check:
        text = concat(*[part for value in self.reference for part in (INTERSECTION, value)][1:])
        return check_reference_occurs(self.matches_reference(cells), self.format_segment(cells), text, self.name)


def check_reference_occurs(is_reference: Expr, segment: Expr, reference: Expr, feature_name: IntoExpr) -> Check:
    example = min_of(segment)
    return build_check(
        ~any_row(is_reference),
        *("reference '", reference, "' does not occur in feature '", feature_name, "'. Pass one of its values"),
        *(when(example.is_null(), "", concat(", such as '", example, "'")), "."),
        scope="table",
    )


def _is_float(values: Expr) -> Expr:
    return is_in(typeof(values), "float", "float32")


def format_value(values: Expr) -> Expr:
    """Rounding can give -0.0, which is the same value as 0.0."""
    text = to_text(nan_to_null(values))
    return when(_is_float(values) & (text == "-0.0"), "0.0", text)


def unpivot_features(cells: Relation, features: Mapping[int, Feature]) -> Relation:
    """Repeat each cell for each feature, with `feature` (its index), `segment`, `is_reference` and `has_reference`."""
    checks = [feature.check_reference(cells) for feature in features.values() if feature.reference]
    rows: list[dict[str, IntoExpr]] = [
        {
            "feature": index,
            "segment": feature.format_segment(cells),
            "is_reference": feature.matches_reference(cells),
            "has_reference": bool(feature.reference),
        }
        for index, feature in features.items()
    ]
    columns = {column: name for feature in features.values() for column, name in feature.columns.items()}
    checks = [
        *place_on_rows(checks),
        *(check_float_values(get_float_value(cells[column]), name) for column, name in columns.items()),
    ]
    return unpivot_rows(cells.apply_checks(checks), "feature_index", rows)


def get_float_value(values: Expr) -> Expr:
    """Return `values` if their type is a floating-point one, otherwise null."""
    return when(_is_float(values), nan_to_null(to_float(values)))


def check_float_values(number: Expr, name: IntoExpr, partition: Sequence[Expr] = ()) -> Check:
    is_first = ~number.is_null() & (over("row_number", 1, [*partition, number], ascending=[number]) == 1)
    return build_check(
        ~number.is_null() & (over("sum", when(is_first, 1, 0), partition) > MAX_FLOAT_VALUES),
        *("feature '", name, f"' has more than {MAX_FLOAT_VALUES:,} distinct floating-point values. "),
        *("Pass bins={'", name, "': 5} to cut it at quantiles, or a list of edges."),
    )


def cut_at_edges(column: InputColumn, edges: Sequence[float]) -> Expr:
    """Return the interval of each value, as text."""
    texts = [repr(edge).removesuffix(".0") for edge in (-math.inf, *edges, math.inf)]
    index = match_precision(
        column.values,
        lambda round_edge: bucket(cast_to_float(column.values), [round_edge(literal(edge)).value for edge in edges]),
    )
    intervals = [f"[{low}, {high})" for low, high in pairwise(texts)]
    return when(is_present(column.values), select_by_index(index.alias("bin"), intervals))


def check_bin_count(name: Expr, bin_count: Expr) -> Check:
    return check_integer(bin_count, concat("bins of '", name, "'"), 2, MAX_FLOAT_VALUES)


def join_quantile_bins(rows: Relation, values: Expr, row_count: Expr, bin_count: IntoExpr, name: str) -> Relation:
    """Add the column `name`: the interval of each value between the quantiles of all rows. Ties share an interval."""
    rows = rows.with_columns(bin_value=nan_to_null(values))
    distinct = rows.filter(~rows["bin_value"].is_null()).aggregate(["bin_value"], frequency=sum_of(row_count))
    value, frequency = distinct["bin_value"], distinct["frequency"]
    rows_below = to_float(over("sum", frequency, ascending=[value]) - frequency)
    distinct = distinct.with_columns(bin=make_node("floor", rows_below * bin_count / over("sum", frequency)))

    bins = distinct.aggregate(["bin"], low=min_of(value))
    bins = bins.with_columns(bin_rank=over("row_number", 1, ascending=[bins["low"]]))
    bins = bins.join(bins.select([], bin_rank=bins["bin_rank"] - 1, high=bins["low"]), ["bin_rank"], "left")
    low = when(bins["bin_rank"] == 1, "-inf", format_value(bins["low"]))
    bins = bins.select(["bin"], **{name: concat("[", low, ", ", coalesce(format_value(bins["high"]), "inf"), ")")})
    return rows.join(distinct.join(bins, ["bin"]).select(["bin_value", name]), ["bin_value"], "left")
