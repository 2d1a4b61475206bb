"""`segments`: each value of each feature against the other rows."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date
from itertools import pairwise
from typing import Any

from fourfold._errors import InputError, build_unknown_name_error
from fourfold._estimators.metrics import estimate_metrics
from fourfold._estimators.output_columns import get_variance_function
from fourfold._inputs.columns import InputColumn, check_numeric
from fourfold._inputs.options import (
    Average,
    Label,
    ZeroDivision,
    check_integer,
    parse_float,
    parse_scoring_options,
    require_distinct,
    to_constant,
    to_list,
)
from fourfold._ir.checks import Check
from fourfold._ir.expr import Expr, IntoExpr, literal, make_node, when
from fourfold._ir.functions import max_of, to_float
from fourfold._ir.plan import Plan
from fourfold._ir.record import flatten_records
from fourfold._ir.relation import Relation
from fourfold._metrics.base import Metric
from fourfold._planning.binding import bind_query, check_labels_used, parse_inference
from fourfold._planning.features import (
    INTERSECTION,
    Feature,
    check_bin_count,
    cut_at_edges,
    join_quantile_bins,
)
from fourfold._planning.grouping import IS_REST
from fourfold._planning.observations import unpivot_rows
from fourfold._planning.options import DEFAULT_METRICS, Invalid, Metrics, Missing, Names, Predicted, resolve_metrics
from fourfold._planning.query import BoundQuery
from fourfold._planning.segmentation import SEGMENT, Segmentation
from fourfold._planning.source import SourceSchema
from fourfold._stats.hypothesis_tests import compare_unpaired, compute_q_value
from fourfold._stats.inference import Method
from fourfold._stats.intervals import Estimate, VarianceFunction
from fourfold._stats.normal import compute_p_value
from fourfold._verbs.dispatch import verb

type Bins = Mapping[str, int | Iterable[float]]


@verb
def segments(
    data: SourceSchema,
    actual: str,
    predicted: Predicted,
    *,
    features: str | Sequence[str | Sequence[str]],
    by: Names | None = None,
    metrics: Metrics | None = None,
    reference: Mapping[Any, object] | None = None,
    bins: Bins | None = None,
    min_rows: int = 30,
    positive: Label | None = None,
    threshold: float | str | None = None,
    average: Average | None = None,
    weight: str | None = None,
    count: str | None = None,
    zero_division: ZeroDivision | None = None,
    labels: Sequence[Label] | None = None,
    missing: Missing = "drop",
    invalid: Invalid | None = None,
    ci: float = 0.95,
    method: Method = "adjusted",
    cluster: str | None = None,
) -> Plan:
    """Compare each value of each feature with all other rows, the most significant shortfall first.

    The columns are the keys, `feature`, `segment`, `metric`, `n`, `value`, `rest`, `difference`, its interval `low`
    and `high`, `ratio`, `p_value` and `q_value`. The other options are those of `evaluate`.

    Args:
        features: The columns to segment by. A tuple of columns in the list is their intersection.
        reference: For some features, the value to compare the others with, as in {"race": "White"}.
        bins: For numeric features, a number of quantile bins or a list of edges, as in {"age": [25, 45]}.
        min_rows: A smaller segment has no interval and no test.
    """
    resolved = resolve_metrics(metrics, DEFAULT_METRICS)
    members = [to_list(feature, "features") for feature in to_list(features, "features")]
    sources = {name: data.get_column(name, "features") for feature in members for name in feature}
    columns = {name: f"feature_{index}" for index, name in enumerate(sources, 1)}
    query = bind_query(
        data,
        actual,
        predicted,
        by=by,
        scoring=parse_scoring_options(positive, average, zero_division),
        weight=weight,
        count=count,
        threshold=threshold,
        missing=missing,
        invalid=invalid,
        labels=labels,
        inference=parse_inference(ci, method),
        cluster=cluster,
        extra_columns={columns[name]: values for name, values in sources.items()},
    )
    check_labels_used(query)
    query, columns = _apply_bins(query, columns, bins)
    parsed = _parse_features(members, columns, reference)
    query = query.unpivot_models()
    check_min_rows(min_row_count := to_constant(min_rows, "min_rows"))
    return build_segments_plan(query, resolved, Segmentation(parsed), min_row_count)


def check_min_rows(min_rows: Expr) -> Check:
    return check_integer(min_rows, "min_rows", 0)


def _apply_bins(query: BoundQuery, columns: Mapping[str, str], bins: Bins | None) -> tuple[BoundQuery, dict[str, str]]:
    """Return the query with a column of intervals for each feature in `bins`, and the column to read for each name."""
    if not isinstance(bins, Mapping | None):
        raise InputError(f"bins cannot be {bins!r}. Pass a mapping, as in {{'amount': 5}} or {{'age': [25, 45]}}.")
    rows, checks, columns = query.rows, list(query.extra_checks), dict(columns)
    for name, cuts in (bins or {}).items():
        if name not in columns:
            raise build_unknown_name_error("feature for bins called", name, columns)
        feature, columns[name] = InputColumn(rows[columns[name]], name), f"{columns[name]}_bin"
        checks.append(check_numeric(feature, "bins"))
        if not isinstance(cuts, list):
            check_bin_count(literal(name), bin_count := to_constant(cuts, "bins"))
            rows = join_quantile_bins(rows, feature.values, query.models[0].weights.row_count, bin_count, columns[name])
            continue
        edges = [parse_float(edge, "bins") for edge in to_list(cuts, "bins")]
        if any(low >= high for low, high in pairwise(edges)):
            raise InputError(
                f"bins of {name!r} cannot be {cuts!r}. Pass edges in ascending order, or a number of bins."
            )
        rows = rows.with_columns(
            **{columns[name]: cut_at_edges(feature, [edge for edge in edges if math.isfinite(edge)])}
        )
    return replace(query, rows=rows, extra_checks=tuple(checks)), columns


def _parse_features(
    members: Sequence[Sequence[str]], columns: Mapping[str, str], reference: Mapping[Any, object] | None
) -> list[Feature]:
    """An intersection has a reference under its own name, or if each of its columns has one."""
    if not isinstance(reference, Mapping | None):
        raise InputError(f"reference cannot be {reference!r}. Pass a feature and its value, as in {{'race': 'White'}}.")
    references = {
        INTERSECTION.join(map(str, to_list(key, "reference"))): value for key, value in (reference or {}).items()
    }
    features = []
    used_names: set[str] = set()
    for names in members:
        require_distinct(names, "An intersection in features")
        feature = Feature({columns[name]: name for name in names})
        keys = [feature.name] if feature.name in references else names if references.keys() >= set(names) else []
        values = [
            value
            for key in keys
            for value in to_list([None] if references[key] is None else references[key], "reference")
        ]
        if None in values or len(values) not in (0, 1, len(names)):
            raise InputError(
                f"reference of {feature.name!r} cannot be {values!r}. Pass one value for each of its columns."
            )
        constants = tuple(to_constant(str(each) if isinstance(each, date) else each, "reference") for each in values)
        features.append(replace(feature, reference=constants))
        used_names.update(keys)
    require_distinct((feature.name for feature in features), "features")
    for name in references:
        if name not in used_names:
            raise build_unknown_name_error("feature for the reference called", name, [each.name for each in features])
    return features


def _pivot_sides(sides: Relation, query: BoundQuery, metrics: Mapping[str, Metric]) -> Relation:
    """Return a row for each segment and metric, with the Estimates `own` and `rest`, and the metric's `bounds`."""
    estimates = {name: Estimate.from_relation(sides, name) for name in metrics}
    columns = flatten_records({name: replace(each, value=to_float(each.value)) for name, each in estimates.items()})
    table = sides.aggregate(
        [*query.keys, *SEGMENT],
        **{
            f"{side}_{name}": value if value.op == "literal" else max_of(when(sides[IS_REST] == is_rest, value))
            for is_rest, side in enumerate(("own", "rest"))
            for name, value in (columns | {"n": sides["n"]}).items()
        },
    )
    rows: list[dict[str, IntoExpr]] = [
        {
            "metric": metric.name,
            "direction": metric.direction,
            **flatten_records({side: Estimate.from_relation(table, f"{side}_{name}") for side in ("own", "rest")}),
            **flatten_records({"bounds": get_variance_function(metric, query)}),
        }
        for name, metric in metrics.items()
    ]
    return unpivot_rows(table, "metric_index", rows)


def build_segments_plan(
    query: BoundQuery, metrics: Mapping[str, Metric], segmentation: Segmentation, min_rows: Expr
) -> Plan:
    assert query.inference
    table = _pivot_sides(estimate_metrics(query, metrics, segmentation), query, metrics)
    own, rest = Estimate.from_relation(table, "own"), Estimate.from_relation(table, "rest")
    contrast = compare_unpaired(own, rest, VarianceFunction.from_relation(table, "bounds"), query.inference)
    is_tested = (table["own_n"] >= min_rows) & ~table["is_reference"]
    z = when(is_tested, contrast.z).alias("z")
    p_value = to_float(compute_p_value(z)).alias("p_value")
    value, rest_value = map(query.scoring.fill_undefined, (own.value, rest.value))
    columns = {
        "feature": segmentation.get_feature_name(table["feature"]),
        "segment": table["segment"],
        "metric": table["metric"],
        "n": table["own_n"],
        "value": value,
        "rest": rest_value,
        "difference": value - rest_value,
        "low": to_float(when(is_tested, contrast.low)),
        "high": to_float(when(is_tested, contrast.high)),
        "ratio": value / rest_value,
        "p_value": p_value,
        "q_value": compute_q_value(p_value, table.get_columns([*query.keys, "metric_index"])),
    }
    # For a metric with no direction, either sign is a shortfall. Rounding keeps ties in one order on every engine.
    shortfall = when(table["direction"] == 0, -abs(z), table["direction"] * z)
    order = [make_node("floor", shortfall * 1e6 + 0.5), *table.get_columns(["feature", "segment", "metric_index"])]
    return query.build_result(table, columns.items(), then_by=order)
