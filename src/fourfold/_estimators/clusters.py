"""The cluster effect of an estimate: from sums of products if it is a function of a few sums, else from its rows.

If the keys include IS_REST, both sides get the effect of the difference between a segment and its rest.
"""

from collections.abc import Mapping, Sequence

from fourfold._ir.expr import Expr, case_when, is_constant, when
from fourfold._ir.functions import clip, coalesce, max_of, min_of, over, sum_horizontal, sum_of, to_float
from fourfold._ir.record import flatten_records
from fourfold._ir.relation import Relation
from fourfold._planning.grouping import IS_REST, GroupSums, sum_columns
from fourfold._planning.observations import Observations, broadcast_aggregates
from fourfold._planning.query import CLUSTER
from fourfold._stats.design import ZERO, ClusterEffect, Concentration, Sample
from fourfold._stats.variance import compute_variance

# Of more than two classes, one with a smaller share of the weight limits the degrees of freedom only in proportion.
_MAJOR_CLASS_SHARE = 0.1


def compute_cluster_effect(
    sums: GroupSums, influences: Mapping[str, Expr], row_variance: Expr, classes: Sequence[Sequence[str]]
) -> ClusterEffect:
    """`influences` has the coefficient of each sum, and `classes` the names of the Samples of each actual class."""
    if not sums.products:
        return ClusterEffect()

    def sum_cluster_squares(coefficients: Mapping[str, Expr | float]) -> Expr:
        terms = [
            product * coefficients[a] * coefficients[b] * (1 if a == b else 2)
            for (a, b), product in sums.products.items()
            if a in coefficients and b in coefficients
        ]
        return sum_horizontal(terms or [ZERO])

    def measure_class(names: Sequence[str]) -> Concentration:
        first, *others = (Sample.from_columns(sums.table, name) for name in names)
        return Concentration.from_sums(sum(others, first), sum_cluster_squares(dict.fromkeys(names, 1)))

    influences = {name: value.alias("influence") for name, value in influences.items() if not is_constant(value, 0)}
    cluster_variance = sum_cluster_squares(influences)
    first, second = map(measure_class, classes)
    sizes = first.cluster_size, second.cluster_size
    concentration = Concentration(
        when(first.excess >= second.excess, first.excess, second.excess),
        when(first.excess >= second.excess, first.variance_bias, second.variance_bias),
        case_when([(sizes[0] <= sizes[1], sizes[0])], coalesce(sizes[1], sizes[0])),
    )
    if IS_REST in sums.keys:
        pair = sums.table.get_columns(key for key in sums.keys if key != IS_REST)
        own, rest = (
            {name: over("max", when(sums[IS_REST] == side, value), pair) for name, value in influences.items()}
            for side in (0, 1)
        )
        covariances = [own[a] * rest[b] * sums.cross_products[a, b] for a in own for b in rest]
        cluster_variance = broadcast_aggregates(sum_of(cluster_variance), pair) - 2 * sum_horizontal(
            covariances or [ZERO]
        )
        row_variance = broadcast_aggregates(sum_of(row_variance), pair)
        is_largest = concentration.excess == over("max", concentration.excess, pair)
        bias = over("max", when(is_largest, concentration.variance_bias), pair)
        concentration = Concentration(concentration.excess, bias, over("min", concentration.cluster_size, pair))
    return ClusterEffect.from_variances(cluster_variance, row_variance, concentration)


def compute_cell_cluster_effect(
    sums: GroupSums, gradients: Mapping[str, Expr], classes: Sequence[Sequence[str]]
) -> ClusterEffect:
    """`gradients` has that of each cell. They are centered here, on the rows without pseudo-observations."""
    cells = {name: Sample.from_columns(sums.table, name) for name in gradients}
    total = sum_horizontal([cell.weight_sum for cell in cells.values()])
    mean = (sum_horizontal([gradients[name] * cell.weight_sum for name, cell in cells.items()]) / total).alias("mean")
    influences = {name: gradient - mean for name, gradient in gradients.items()}
    variance = compute_variance((influences[name], cell) for name, cell in cells.items())
    return compute_cluster_effect(sums, influences, variance, classes)


def join_cluster_effects(
    table: Relation, rows: Observations, influences: Mapping[str, Expr], actual_class: Expr
) -> Relation:
    """Set the ClusterEffect of each estimate in `table`, from the centered influence values of complete `rows`."""
    if not (rows.cluster_keys and influences):
        return table
    sample, keys = rows.sample, [key for key in rows.keys if key != IS_REST]
    sign = when(rows[IS_REST] == 0, 1.0, -1.0) if IS_REST in rows.keys else 1
    totals = {f"{name}_total": sum_of(sample.weight_sum * value * sign) for name, value in influences.items()}
    variances = {f"{name}_rows": sum_of(compute_variance([(value, sample)])) for name, value in influences.items()}
    cells = rows.table.with_columns(actual_class=actual_class).aggregate(
        [*rows.keys, CLUSTER, "actual_class"], **sample.sum_rows().to_columns("cell"), **totals, **variances
    )
    clusters = cells.aggregate([*keys, CLUSTER], **sum_columns(cells, [*totals, *variances]))
    squares = {f"{name}_clusters": sum_of(clusters[f"{name}_total"] ** 2) for name in influences}
    groups = clusters.aggregate(keys, **squares, **sum_columns(clusters, variances))
    groups = groups.join(_measure_classes(cells, rows.keys, keys), keys)

    concentration = Concentration(ZERO, groups["variance_bias"], groups["cluster_size"])
    effects = {
        f"{name}_cluster": ClusterEffect.from_variances(
            groups[f"{name}_clusters"], groups[f"{name}_rows"], concentration
        )
        for name in influences
    }
    table = table.join(groups.select(keys, **flatten_records(effects)), keys, "left")
    return table.with_columns(
        **flatten_records({name: ClusterEffect.from_relation(table, f"{name}_cluster") for name in influences})
    )


def _measure_classes(cells: Relation, side_keys: Sequence[str], keys: Sequence[str]) -> Relation:
    """Return the `variance_bias` of each group's most concentrated class, and the least `cluster_size`."""
    classes = cells.aggregate(
        [*side_keys, "actual_class"],
        **Sample.from_columns(cells, "cell").sum_rows().to_columns("support"),
        cluster_squares=sum_of(to_float(cells["cell"]) ** 2),
    )
    side, sample = classes.get_columns(side_keys), Sample.from_columns(classes, "support")
    share = sample.weight_sum / over("sum", sample.weight_sum, side)
    class_count = over("sum", when(sample.weight_sum > 0, 1, 0), side)
    relevance = when(class_count > 2, clip(share / _MAJOR_CLASS_SHARE, None, 1.0), 1.0)
    concentration = Concentration.from_sums(sample, classes["cluster_squares"], relevance)
    is_largest = concentration.excess == over("max", concentration.excess, classes.get_columns(keys))
    return classes.aggregate(
        keys,
        variance_bias=max_of(when(is_largest, concentration.variance_bias)),
        cluster_size=min_of(concentration.cluster_size),
    )
