"""Observations: rows, or cells that represent many rows, with normalized labels. Estimators take either.

Each has the WEIGHT_COLUMNS (see `Weights`), `is_complete`, which is false if a value is missing, and, if the rows
are clustered, the column CLUSTER.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from fourfold._inputs.weights import Weights
from fourfold._ir.checks import Check
from fourfold._ir.expr import Expr, IntoExpr, make_rewriter, when
from fourfold._ir.functions import coalesce, over, select_by_index, sum_of
from fourfold._ir.relation import Relation
from fourfold._planning.check_placement import place_on_groups
from fourfold._planning.query import get_cluster_keys
from fourfold._stats.design import Sample

WEIGHT_COLUMNS = ("row_count", "weight_sum", "squared_weight_sum")


def get_weight_columns(weights: Weights) -> dict[str, Expr]:
    return {name: getattr(weights, name) for name in WEIGHT_COLUMNS}


@dataclass(frozen=True, eq=False)
class Observations:
    table: Relation
    keys: tuple[str, ...]
    # If these are still the source's rows: the checks to evaluate in the next aggregate, which reads them anyway.
    pending_checks: tuple[Check, ...] | None = None
    check_keys: tuple[str, ...] | None = None  # the keys of a group for those checks, if fewer than `keys`

    def __getitem__(self, name: str) -> Expr:
        return self.table[name]

    @property
    def cluster_keys(self) -> tuple[str, ...]:
        return get_cluster_keys(self.table)

    @property
    def sample(self) -> Sample:
        return Sample.from_rows(self.table)

    def aggregate(self, extra_keys: Sequence[str] = (), /, **columns: IntoExpr) -> Relation:
        keys, group = [*self.keys, *extra_keys], self.keys if self.check_keys is None else self.check_keys
        checks = place_on_groups(
            self.pending_checks or (), self.table, group, [key for key in keys if key not in group]
        )
        return self.table.aggregate(keys, checks, **columns)

    def count_rows(self, is_complete: Expr | None = None) -> dict[str, Expr]:
        n = sum_of(self["row_count"], self["is_complete"] if is_complete is None else is_complete).alias("n")
        return {"n": n, "n_missing": sum_of(self["row_count"]) - n}

    def sum_weights(self) -> dict[str, Expr]:
        return {name: sum_of(self[name]) for name in WEIGHT_COLUMNS}

    def pool_cells(self, cell: Sequence[str]) -> Observations:
        """Return one observation for each value of the `cell` columns in each group."""
        return Observations(self.aggregate(cell, **self.sum_weights()), self.keys)


def unpivot_rows(table: Relation, index_name: str, rows: Sequence[Mapping[str, IntoExpr]]) -> Relation:
    """Repeat each row of `table` for each of `rows`, with its columns, and its index in the column `index_name`."""
    table = table.repeat_rows(**{index_name: range(len(rows))})
    index = table[index_name]
    return table.with_columns(**{name: select_by_index(index, [row[name] for row in rows]) for name in rows[0]})


def broadcast_aggregates(value: Expr, partition: Sequence[Expr]) -> Expr:
    """Return `value` for each row of a partition, with a window in place of each sum, count and maximum."""

    def replace_aggregate(expr: Expr, rewrite: Callable[[Expr], Expr]) -> Expr | None:
        if expr.op == "max":
            return over("max", rewrite(expr.args[0]), partition)
        if expr.op not in ("sum", "count"):
            return None
        term = coalesce(rewrite(expr.args[0]), 0) if expr.op == "sum" else 1
        return over("sum", when(rewrite(expr.args[-1]), term, 0), partition).alias("total")

    return make_rewriter(replace_aggregate)(value)
