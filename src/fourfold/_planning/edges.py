"""An ascending list of numbers from an option: thresholds, budgets or bin edges."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import pairwise

from fourfold._inputs.options import parse_float, to_list
from fourfold._ir.expr import Expr, literal
from fourfold._ir.functions import bucket
from fourfold._ir.relation import Relation


@dataclass(frozen=True, eq=False)
class Edges:
    """Plans use only these methods, so that a table macro can substitute a list that it knows only at run time."""

    values: tuple[float, ...]

    @property
    def count(self) -> Expr:
        return literal(len(self.values))

    @property
    def is_ascending(self) -> Expr:
        """Whether the list is in the order that the other methods assume."""
        return literal(all(low < high for low, high in pairwise(self.values)))

    @property
    def first(self) -> Expr:
        return literal(self.values[0])

    @property
    def last(self) -> Expr:
        return literal(self.values[-1])

    @property
    def interior(self) -> Edges:
        return Edges(self.values[1:-1])

    def count_reached(self, value: Expr, transform: Callable[[Expr], Expr]) -> Expr:
        """Return how many edges are at or below `value`, after an increasing `transform` of each."""
        return bucket(value, [transform(literal(edge)).value for edge in self.values])

    def repeat_rows(self, table: Relation, index_name: str, value_name: str) -> Relation:
        """Repeat each row of `table` for each edge, with its index from 0 and its value."""
        return table.repeat_rows(**{index_name: range(len(self.values)), value_name: self.values})

    def to_bins(self) -> Relation:
        """Return a row for each pair of adjacent edges: `bin` from 0, `bin_low` and `bin_high`."""
        return Relation.from_values(bin=range(len(self.values) - 1), bin_low=self.values[:-1], bin_high=self.values[1:])


def parse_edge_set(values: float | Iterable[float], option: str) -> Edges:
    """Return the distinct `values`, sorted."""
    return Edges(tuple(sorted({parse_float(value, option) for value in to_list(values, option)})))
