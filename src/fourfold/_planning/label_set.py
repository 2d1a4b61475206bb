"""The classes that the option `labels` lists."""

from dataclasses import dataclass

from fourfold._inputs.labels import is_positive, to_class_label
from fourfold._ir.expr import Expr, literal
from fourfold._ir.functions import any_of
from fourfold._ir.relation import Relation


@dataclass(frozen=True, eq=False)
class LabelSet:
    """Plans use these methods, so that a table macro can substitute a list that it knows only at run time."""

    values: tuple[Expr, ...] = ()

    @property
    def is_given(self) -> Expr:
        return literal(bool(self.values))

    def contains(self, labels: Expr) -> Expr:
        return any_of(is_positive(labels, value) for value in self.values)

    def repeat_rows(self, table: Relation, name: str, *, as_text: bool) -> Relation:
        """Repeat each row of `table` for each class, with its label in the column `name`."""
        labels = dict.fromkeys(to_class_label(value, as_text=as_text).value for value in self.values)
        return table.repeat_rows(**{name: list(labels)})


NO_LABELS = LabelSet()
