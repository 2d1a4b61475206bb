"""Define a label metric from a Python function or from SQL text."""

import inspect
import sys
from collections.abc import Callable
from functools import partial
from typing import Any, overload

from fourfold._backends import registry
from fourfold._errors import InputError
from fourfold._ir.expr import literal
from fourfold._ir.functions import sum_horizontal
from fourfold._ir.kernels import CELLS
from fourfold._metrics.base import METRIC_OPTIONS, Bounds
from fourfold._metrics.formula import require_size_limits
from fourfold._metrics.label_metric import FormulaFunction, LabelMetric


@overload
def metric(function: FormulaFunction, /) -> LabelMetric: ...
@overload
def metric(
    *, bounds: Bounds = ..., higher_is_better: bool | None = ..., name: str | None = ..., aliases: tuple[str, ...] = ...
) -> Callable[[FormulaFunction], LabelMetric]: ...
def metric(
    function: FormulaFunction | None = None,
    /,
    *,
    bounds: Bounds = (None, None),
    higher_is_better: bool | None = None,
    name: str | None = None,
    aliases: tuple[str, ...] = (),
) -> LabelMetric | Callable[[FormulaFunction], LabelMetric]:
    """Make a metric of a function of `tp`, `fp`, `fn` and `tn`. Keyword arguments with defaults are its parameters.

    Args:
        bounds: The lowest and highest value, or None. Intervals stay inside them.
        higher_is_better: The metric's direction. `best_threshold` requires one, and `segments` sorts by it.
        name: In place of the function's name.
        aliases: More names for its DuckDB macros.
    """
    aliases = (aliases,) if isinstance(aliases, str) else tuple(aliases)
    decorate = define_metric(bounds=bounds, higher_is_better=higher_is_better, name=name, aliases=aliases)
    return decorate if function is None else decorate(function)


def define_metric(*, name: str | None = None, **fields: Any) -> Callable[[FormulaFunction], LabelMetric]:
    """Return the decorator of `metric`. `fields` may include those that only built-in metrics set."""

    def decorate_function(function: FormulaFunction) -> LabelMetric:
        signature = inspect.signature(function).parameters
        cells = [cell.value for cell in CELLS]
        parameters = {key: parameter.default for key, parameter in signature.items() if key not in cells}
        for key, default in parameters.items():
            if default is inspect.Parameter.empty or key in METRIC_OPTIONS:
                raise InputError(
                    f"A formula cannot take the argument {key!r}. It takes any of tp, fp, fn and tn, and "
                    "parameters of its own, which need a default and a name that is not an option's."
                )

        module = sys.modules.get(function.__module__)
        if inspect.isfunction(function) and getattr(module, function.__qualname__, None) is not function:
            # The metric is about to take the function's name, so pickle must look up the function as its attribute.
            function.__qualname__ += ".function"

        description = " ".join((function.__doc__ or "").split())
        return LabelMetric(
            name=name or function.__name__, description=description, function=function, parameters=parameters, **fields
        )

    return decorate_function


def parse_metric(
    name: str, formula: str, *, bounds: Bounds = (None, None), higher_is_better: bool | None = None
) -> LabelMetric:
    """Make a metric of SQL arithmetic on `tp`, `fp`, `fn`, `tn` and their sum `n`. Division by 0 is null."""
    parsed = registry.parse_formula(formula, {cell.value: cell for cell in CELLS} | {"n": sum_horizontal(CELLS)})
    require_size_limits(name, parsed)
    function = partial(literal, parsed)  # unlike a closure, it pickles
    return LabelMetric(
        name=name, description=formula, bounds=bounds, higher_is_better=higher_is_better, function=function
    )
