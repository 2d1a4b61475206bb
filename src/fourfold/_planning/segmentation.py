"""The groups of `segments`: each segment, and its rest, which is the reference if the feature has one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import batched, product

from fourfold._ir.expr import Expr, when
from fourfold._ir.functions import coalesce, count, over, select_by_index, sum_of, to_float
from fourfold._ir.relation import Relation
from fourfold._planning.features import Feature, unpivot_features
from fourfold._planning.grouping import (
    IS_REST,
    BuildSums,
    Grouping,
    GroupSums,
    Observe,
    check_repetitions,
    name_products,
    subtract_sums,
    sum_columns,
)
from fourfold._planning.label_counts import COLUMNS_PER_SCAN
from fourfold._planning.observations import WEIGHT_COLUMNS, Observations

SEGMENT = ("feature", "segment", "is_reference", "has_reference")


@dataclass(frozen=True, eq=False)
class Segmentation(Grouping):
    features: Sequence[Feature]

    def get_keys(self, keys: tuple[str, ...]) -> tuple[str, ...]:
        return (*keys, *SEGMENT, IS_REST)

    def get_feature_name(self, index: Expr) -> Expr:
        return select_by_index(index, [feature.name for feature in self.features])

    def unpivot_cells(self, cells: Relation, features: Mapping[int, Feature]) -> Relation:
        return unpivot_features(cells, features)

    def split_observations(
        self, observe: Observe, cell: Sequence[str], build_sums: BuildSums = Observations.sum_weights
    ) -> Observations:
        """Return the sums of each cell and cluster of each segment. The keys do not include SEGMENT."""
        parts = []
        for batch in batched(enumerate(self.features), COLUMNS_PER_SCAN, strict=False):
            columns = list(dict.fromkeys(column for _, feature in batch for column in feature.columns))
            observations = observe(columns)
            sums, kept = build_sums(observations), [*cell, *observations.cluster_keys]
            cells = self.unpivot_cells(observations.aggregate([*columns, *kept], **sums), dict(batch))
            parts.append(cells.aggregate([*observations.keys, *SEGMENT, *kept], **sum_columns(cells, sums)))
        return Observations(parts[0].union(*parts[1:]), observations.keys)

    def assign_observations(self, observe: Observe, cell: Sequence[str]) -> Observations:
        cells = self.split_observations(observe, cell)
        return append_rests(cells, cell, cells.aggregate(SEGMENT))

    def sum_observations(self, observe: Observe, build_sums: BuildSums, cluster_terms: Sequence[str] = ()) -> GroupSums:
        cells = self.split_observations(observe, (), build_sums)
        keys, table = (*cells.keys, *SEGMENT), cells.table
        feature = table.get_columns([*cells.keys, "feature"])
        names = [name for name in table.references if name not in (*keys, *cells.cluster_keys)]
        pairs = name_products(cluster_terms) if cells.cluster_keys else {}
        cross_pairs = {pair: f"cross_{i}" for i, pair in enumerate(product(cluster_terms, cluster_terms)) if pairs}

        if cells.cluster_keys:
            own = {name: to_float(table[name]) for name in cluster_terms}
            cluster = [*feature, *table.get_columns(cells.cluster_keys)]
            totals = {name: _sum_compared(table, value, cluster) for name, value in own.items()}
            rest = {name: _subtract_segment(table, totals[name], own[name]) for name in own}
            products = {name: sum_of(own[a] * rest[b]) for (a, b), name in cross_pairs.items()}
            for (a, b), name in pairs.items():
                products[name] = sum_of(own[a] * own[b])
                products[f"{name}_total"] = sum_of(own[a] * totals[b])
                # In a cluster that has no row in the segment, the rest is the total.
                products[f"{name}_change"] = sum_of(rest[a] * rest[b] - totals[a] * totals[b])
            table = table.aggregate(keys, **sum_columns(table, names), **products)

        feature = table.get_columns([*cells.keys, "feature"])
        rests = {
            name: _subtract_segment(table, _sum_compared(table, table[name], feature), table[name]) for name in names
        }
        for name in pairs.values():
            rests[name] = _sum_compared(table, table[f"{name}_total"], feature) + table[f"{name}_change"]
        table = table.with_columns(**{f"rest_{name}": value for name, value in rests.items()})
        table = table.repeat_rows(is_rest=[0, 1])
        table = table.with_columns(
            **{name: when(table[IS_REST] == 0, table[name], table[f"rest_{name}"]) for name in rests}
        )
        return GroupSums(
            table,
            (*keys, IS_REST),
            {pair: table[name] for pair, name in pairs.items()},
            {pair: table[name] for pair, name in cross_pairs.items()},
        )


def is_compared(table: Relation) -> Expr:
    """Return whether a row is in the rest of the other segments of its feature."""
    return ~table["has_reference"] | table["is_reference"]


def _sum_compared(table: Relation, value: Expr, partition: Sequence[Expr]) -> Expr:
    return over("sum", when(is_compared(table), value, 0), partition).alias("total")


def _subtract_segment(table: Relation, total: Expr, own: Expr) -> Expr:
    return when(table["has_reference"], total, subtract_sums(total, own))


def append_rests(cells: Observations, cell: Sequence[str], segments: Relation) -> Observations:
    """Add the key IS_REST to the result of `split_observations`, and the cells of the rest of each of `segments`."""
    own, feature, cell = cells.table, [*cells.keys, "feature"], [*cell, *cells.cluster_keys]
    sums = {f"total_{name}": sum_of(own[name], is_compared(own)) for name in WEIGHT_COLUMNS}
    totals = own.aggregate([*feature, *cell], **sums, segment_count=count())
    sizes = totals.aggregate(feature, cell_count=count(), input_count=sum_of(totals["segment_count"]))
    grid = segments.select([*cells.keys, *SEGMENT]).join(sizes, feature)
    limit = check_repetitions(
        over("sum", grid["cell_count"]),
        over("sum", grid["input_count"] / over("sum", 1, grid.get_columns(feature))),
        "For these metrics, scoring the rest of each segment",
        "Pass features with fewer values or use bins, or round the scores. Without cluster, roc_auc has no limit.",
    )
    grid = grid.apply_checks([limit]).select([*cells.keys, *SEGMENT]).join(totals, feature)
    grid = grid.join(own.select([*feature, "segment", *cell, *WEIGHT_COLUMNS]), [*feature, "segment", *cell], "left")
    weights = {name: _subtract_segment(grid, grid[f"total_{name}"], coalesce(grid[name], 0)) for name in WEIGHT_COLUMNS}
    rests = grid.select([*cells.keys, *SEGMENT, *cell], **weights, is_rest=1)
    return Observations(own.with_columns(is_rest=0).union(rests), (*cells.keys, *SEGMENT, IS_REST))
