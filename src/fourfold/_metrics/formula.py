"""A label metric as data. Each field is an expression, so a table macro can select its metric at run time."""

import math
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

from fourfold._errors import InputError
from fourfold._ir.expr import FALSE, NULL, Expr, bind_variables, flatten_operands, when
from fourfold._ir.kernels import CELLS, to_float_counts

MAX_FORMULA_DEPTH, MAX_FORMULA_SIZE = 60, 1000


@dataclass(frozen=True, eq=False)
class Formula:
    binary: Expr  # over tp, fp, fn and tn
    low: Expr  # bounds; null where there is none
    high: Expr
    # Whether the metric needs no positive class or average, and if so its formula over sums over classes.
    accepts_multiclass: Expr = FALSE
    multiclass: Expr = NULL
    # Whether it is a proportion, and if so its denominator. That of a multiclass proportion is all rows.
    is_proportion: Expr = FALSE
    trials: Expr = NULL
    undefined_class_is_zero: Expr = FALSE
    is_ordinal: Expr = FALSE
    direction: Expr = NULL  # 1 if higher is better, -1 if lower is, otherwise 0
    may_overflow: bool = False  # the limits on weights keep the built-in formulas in range

    @property
    def is_count(self) -> bool:
        """Whether it is one of the four counts."""
        return self.binary.op == "variable"

    @property
    def is_multiclass_proportion(self) -> Expr:
        return self.accepts_multiclass & self.is_proportion

    @property
    def has_fixed_trials(self) -> Expr:
        """Whether it is a proportion whose denominator does not depend on the predictions."""
        tp, fp, fn, tn = (self.count_trials(cell.value) for cell in CELLS)
        return self.is_proportion & (tp == fn) & (fp == tn)

    @property
    def is_scale_invariant(self) -> bool:
        """If this is evident from the formula, its gradient has the mean 0, by Euler's theorem."""
        return _find_degree(self.binary) == 0

    def count_trials(self, cell_name: str) -> Expr:
        """Return 1 if the cell is in the denominator of the proportion, otherwise 0."""
        return bind_variables(self.trials, {cell.value: float(cell.value == cell_name) for cell in CELLS})

    def nullify_overflow(self, value: Expr) -> Expr:
        """Return a value that is derived from this formula, with null in place of infinity or NaN."""
        return when(abs(value) <= sys.float_info.max, value) if self.may_overflow else value

    def evaluate_counts(self, counts: Mapping[str, Expr]) -> Expr:
        """Return a float, unless the metric is itself a count, which keeps its type."""
        if self.is_count:
            return counts[self.binary.value]
        return bind_variables(self.binary, to_float_counts(counts))


@lru_cache(maxsize=4096)
def _find_degree(formula: Expr) -> float:
    """Doubling all counts multiplies `formula` by 2 to this power. Return NaN if that is not evident."""
    match formula.op, [_find_degree(arg) for arg in formula.args]:
        case "literal", _:
            return 0
        case "variable", _:
            return 1
        case "add" | "sub" | "coalesce", [first, *others] if all(other == first for other in others):
            return first
        case "mul" | "div", [left, right]:
            return left + right if formula.op == "mul" else left - right
        case "sqrt", [inner]:
            return inner / 2
        case "case", [_, then, _] if formula.args[2].op == "literal" and formula.args[2].value is None:
            return then
    return math.nan


def require_size_limits(name: str, formula: Expr) -> None:
    if formula.depth > MAX_FORMULA_DEPTH or formula.size > MAX_FORMULA_SIZE:
        raise InputError(
            f"The formula of {name} is too large: the limits are {MAX_FORMULA_SIZE:,} terms and a depth of "
            f"{MAX_FORMULA_DEPTH}. Simplify it."
        )


def find_trials(formula: Expr) -> Expr | None:
    """Return the denominator if `formula` is a proportion: a sum of distinct counts over a sum of those and others."""
    if formula.op != "div":
        return None
    successes, trials = map(_find_summed_counts, formula.args)
    return formula.args[1] if successes and trials and successes < trials else None


def _find_summed_counts(expr: Expr) -> frozenset[str] | None:
    terms = flatten_operands(expr, "add")
    names = frozenset(term.value for term in terms if term.op == "variable")
    return names if len(names) == len(terms) else None
