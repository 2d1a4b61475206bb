"""Whether a set of metrics and options makes a binary or a multiclass problem."""

from dataclasses import dataclass

from fourfold._inputs.options import ScoringOptions
from fourfold._ir.expr import FALSE, Expr, when


@dataclass(frozen=True, eq=False)
class Task:
    is_binary: Expr = FALSE  # four counts suffice
    requires_positive: Expr = FALSE  # labels must be 0 or 1, unless `positive` is given
    is_ordinal: Expr = FALSE  # labels must be numbers


def resolve_task(scoring: ScoringOptions, has_two_classes: Expr, accepts_multiclass: Expr, is_ordinal: Expr) -> Task:
    """`accepts_multiclass` must hold for all of the metrics, and `is_ordinal` for any of them."""
    return Task(
        is_binary=when(accepts_multiclass, has_two_classes, ~scoring.is_averaged),
        requires_positive=~accepts_multiclass & ~scoring.is_averaged,
        is_ordinal=is_ordinal & ~has_two_classes,
    )
