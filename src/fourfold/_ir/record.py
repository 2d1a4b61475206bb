"""A group of expressions that a plan stores as adjacent columns."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Self

from fourfold._ir.expr import NULL, Expr
from fourfold._ir.functions import to_float
from fourfold._ir.relation import Relation

NULL_FLOAT = to_float(NULL)


@dataclass(frozen=True, eq=False)
class Record:
    """In a relation, each field is the column `<name>_<field>`."""

    @classmethod
    def from_relation(cls, relation: Relation, name: str) -> Self:
        return cls(*(relation[f"{name}_{part.name}"] for part in fields(cls)))


def flatten_records(records: Mapping[str, Record]) -> dict[str, Expr]:
    return {f"{name}_{part}": value for name, record in records.items() for part, value in vars(record).items()}
