"""Averages over classes, as formulas over sums over classes."""

from fourfold._inputs.cells import IS_LISTED
from fourfold._inputs.options import ScoringOptions
from fourfold._ir.expr import FALSE, Expr, bind_variables, is_constant, when
from fourfold._ir.functions import coalesce, count, sum_of
from fourfold._ir.kernels import CELLS, FN, TP
from fourfold._metrics.formula import Formula


def average_class_values(value: Expr, support: Expr, scoring: ScoringOptions, undefined_is_zero: Expr = FALSE) -> Expr:
    """Return the macro or weighted average of a `value` that each class has."""
    defaults_to_zero = undefined_is_zero & ~scoring.skips_undefined
    value = coalesce(value, scoring.fill_value, when(defaults_to_zero, 0.0)).alias("class_value")
    weight = when(scoring.average == "weighted", support, 1.0)
    mean = sum_of(weight * value, IS_LISTED) / sum_of(weight, IS_LISTED & ~value.is_null())
    is_never_null = is_constant(defaults_to_zero | ~scoring.fill_value.is_null(), True)
    return when(scoring.skips_undefined | is_never_null | (count(IS_LISTED & value.is_null()) == 0), mean)


def build_multiclass_formula(formula: Formula, scoring: ScoringOptions) -> Expr:
    """Return the metric's own multiclass formula or else its average, before `fill_undefined`."""
    pooled = bind_variables(formula.binary, {cell.value: sum_of(cell, IS_LISTED) for cell in CELLS})
    micro = when(count(IS_LISTED) > 0, pooled)
    mean = average_class_values(formula.binary, TP + FN, scoring, formula.undefined_class_is_zero)
    average = when(scoring.average == "micro", micro, formula.nullify_overflow(mean))
    return when(formula.accepts_multiclass, formula.multiclass, average)
