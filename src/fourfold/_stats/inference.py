"""The options of intervals and tests."""

from dataclasses import dataclass
from typing import Literal

from fourfold._ir.expr import FALSE, Expr

type Method = Literal["adjusted", "classical"]


@dataclass(frozen=True, eq=False)
class Inference:
    """Each option is an expression, since a table macro knows it only at run time."""

    level: Expr
    critical_value: Expr  # the two-sided normal quantile of `level`
    is_classical: Expr = FALSE  # no pseudo-observations
