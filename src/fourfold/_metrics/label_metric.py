"""Metrics that are a formula over the four counts."""

import inspect
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any, Self

from fourfold._backends import registry
from fourfold._errors import InputError, build_unknown_name_error
from fourfold._inputs.arguments import MetricArguments, bind_constant_threshold
from fourfold._inputs.cells import sum_confusion_cells
from fourfold._inputs.columns import ABSENT, InputColumn
from fourfold._inputs.labels import POSITIVE_HINT, check_ordinal
from fourfold._inputs.options import Label, ScoringOptions, ZeroDivision, parse_scoring_options, to_constant
from fourfold._inputs.task import resolve_task
from fourfold._inputs.weights import build_weights, check_stored_count, read_stored_count
from fourfold._ir.checks import guard_value
from fourfold._ir.expr import NULL, Expr, IntoExpr, literal, make_rewriter, walk, when
from fourfold._ir.functions import column, to_float, variable
from fourfold._ir.kernels import CELLS
from fourfold._metrics.averaging import build_multiclass_formula
from fourfold._metrics.base import METRIC_OPTIONS, Column, Metric, NamedColumns
from fourfold._metrics.formula import Formula, find_trials, require_size_limits
from fourfold._metrics.notation import format_formula

if TYPE_CHECKING:
    import polars as pl

type FormulaFunction = Callable[..., IntoExpr]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LabelMetric(Metric):
    """A formula over `tp`, `fp`, `fn` and `tn`."""

    function: FormulaFunction
    parameters: Mapping[str, Any] = field(default_factory=dict)
    # Takes the one-vs-rest counts of each class, for a metric that needs no positive class or average.
    multiclass: FormulaFunction | None = None
    undefined_class_is_zero: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name:
            raise InputError(f"A metric cannot be named {self.name!r}. Pass a name such as 'cost'.")
        match self.bounds:
            case (Real() | None as low, Real() | None as high) if low is None or high is None or low < high:
                pass
            case _:
                raise InputError(f"The bounds of {self.name} are {self.bounds}. Pass (low, high), with low below high.")
        if self.higher_is_better not in (True, False, None):
            raise InputError(f"higher_is_better cannot be {self.higher_is_better!r}. Pass True, False or None.")
        super().__post_init__()
        _ = self.formula  # a formula that cannot be traced fails where it is defined

    def _get_defaults(self) -> Mapping[str, Any]:
        return self.parameters

    @property
    def needs_scores(self) -> bool:
        return False

    @property
    def notation(self) -> str:
        symbols = {name: variable(name) for name in self.parameters}
        return format_formula(self.using(**symbols)._trace_function(self.function))

    @cached_property
    def formula(self) -> Formula:
        binary = self._trace_function(self.function)
        trials = find_trials(binary)
        low, high = (to_float(None if bound is None or math.isinf(bound) else bound) for bound in self.bounds)
        formula = Formula(
            binary=binary,
            low=low,
            high=high,
            accepts_multiclass=literal(self.multiclass is not None),
            multiclass=self._trace_function(self.multiclass) if self.multiclass else NULL,
            is_proportion=literal(trials is not None),
            trials=NULL if trials is None else trials,
            undefined_class_is_zero=literal(self.undefined_class_is_zero),
            direction=self.direction,
            may_overflow=self.family == "custom" and trials is None and binary.op != "variable",
        )
        return replace(formula, binary=formula.nullify_overflow(binary))

    @property
    def required_cells(self) -> list[str]:
        nodes = set(walk(self.formula.binary))
        return [cell.value for cell in CELLS if cell in nodes] or ["tp"]

    def _trace_function(self, function: FormulaFunction) -> Expr:
        signature = inspect.signature(function).parameters
        try:
            result = function(**{cell.value: cell for cell in CELLS if cell.value in signature}, **self.parameters)
        except OverflowError:
            raise InputError(f"A number in the formula of {self.name} overflows. Pass smaller values.") from None
        if not isinstance(result, Expr | int | float) or literal(result).dtype not in ("integer", "float"):
            raise InputError(f"The formula of {self.name} returns no number. Return arithmetic on tp, fp, fn and tn.")
        require_size_limits(self.name, literal(result))
        return make_rewriter(_widen_large_integer)(to_float(result))

    def using(self, **parameters: Any) -> Self:
        if not parameters:
            return self
        for name, value in parameters.items():
            if name not in self.parameters:
                raise build_unknown_name_error(f"{self.name} option", name, [*self.parameters, *METRIC_OPTIONS])
            if isinstance(self.parameters[name], int | float) and not isinstance(value, Expr):
                number = to_constant(value, name).value
                if not isinstance(number, int | float) or math.isinf(number):
                    raise InputError(f"{name} cannot be {value!r}. Pass a finite number.")
        fixed = {key: parameters[key] for key in self.parameters if not isinstance(parameters.get(key, NULL), Expr)}
        is_partial = len(fixed) < len(self.parameters)  # then the values alone would be ambiguous
        suffixes = (f"{key}_" * is_partial + str(value).removesuffix(".0") for key, value in fixed.items())
        name = "_".join([self.name, *suffixes])
        return replace(self, name=name, aliases=(), parameters={**self.parameters, **parameters})

    def evaluate_counts(self, counts: Mapping[str, Expr], scoring: ScoringOptions) -> Expr:
        return scoring.fill_undefined(self.formula.evaluate_counts(counts))

    def evaluate_classes(self, arguments: MetricArguments) -> Expr:
        return arguments.aggregate_classes(build_multiclass_formula(self.formula, arguments.scoring))

    def evaluate_stored_counts(self, cells: Mapping[str, InputColumn], scoring: ScoringOptions) -> Expr:
        """Return the metric for each row of a table of counts."""
        counts = {name: read_stored_count(cell.values) for name, cell in cells.items()}
        checks = [check for cell in cells.values() for check in check_stored_count(cell)]
        return guard_value(self.evaluate_counts(counts, scoring), checks)

    def build_aggregate(self, arguments: MetricArguments) -> Expr:
        formula, scoring = self.formula, arguments.scoring
        task = resolve_task(scoring, arguments.has_two_classes, formula.accepts_multiclass, formula.is_ordinal)
        multiclass = scoring.fill_undefined(self.evaluate_classes(arguments))
        checks = [
            *arguments.check_for_label_metric(task.requires_positive),
            check_ordinal(arguments.actual, enabled=task.is_ordinal),
            arguments.check_positive_spelling(),
        ]
        return guard_value(
            when(task.is_binary, self.evaluate_counts(arguments.count_cells(), scoring), multiclass), checks
        )

    def from_counts(
        self,
        tp: Column = "tp",
        fp: Column = "fp",
        fn: Column = "fn",
        tn: Column = "tn",
        *,
        zero_division: ZeroDivision | None = None,
        **parameters: float,
    ) -> pl.Expr:
        """Return a Polars expression that scores each row of counts. It reads only the counts in the formula."""
        metric, scoring = self.using(**parameters), parse_scoring_options(zero_division=zero_division)
        columns = {"tp": tp, "fp": fp, "fn": fn, "tn": tn}

        def build_from_columns(cells: NamedColumns) -> Expr:
            return metric.evaluate_stored_counts({name: InputColumn(*cell) for name, cell in cells.items()}, scoring)

        required = {name: columns[name] for name in metric.required_cells}
        return registry.build_expression(required, build_from_columns, metric.name)

    def sql(
        self,
        actual: str,
        predicted: str,
        *,
        dialect: str = "duckdb",
        positive: Label | None = None,
        threshold: float | str | None = None,
        weight: str | None = None,
        count: str | None = None,
        zero_division: ZeroDivision | None = None,
        **parameters: float,
    ) -> str:
        """Return the binary metric as the text of a SQL aggregate, for a query of your own."""

        def bind_column(name: str | None) -> InputColumn:
            return ABSENT if name is None else InputColumn(column(name), name)

        arguments = MetricArguments(
            bind_column(actual),
            bind_column(predicted),
            bind_column(threshold) if isinstance(threshold, str) else bind_constant_threshold(threshold),
            bind_column(weight),
            bind_column(count),
            parse_scoring_options(positive, zero_division=zero_division),
        )
        return registry.generate_expression(self.using(**parameters).build_untyped_aggregate(arguments), dialect)

    def build_untyped_aggregate(self, arguments: MetricArguments) -> Expr:
        """Return the binary case of `build_aggregate`, in the shortest SQL for unknown types."""
        checks = [
            *arguments.check_binary_values(POSITIVE_HINT),
            *arguments.weights.checks,
            *arguments.check_threshold(),
            arguments.check_positive_spelling(),
        ]
        has_count = build_weights(ABSENT, arguments.count).is_present  # a missing weight makes its term null
        checked = arguments if arguments.scoring.positive.dtype == "text" else arguments.cast_labels_to_integers()
        labels = checked.is_positive, checked.is_predicted_positive
        counts = sum_confusion_cells(*labels, arguments.weights.weight_sum, has_count)
        return guard_value(self.evaluate_counts(counts, arguments.scoring), checks)


def _widen_large_integer(expr: Expr, _: object) -> Expr | None:
    is_large = expr.op == "literal" and expr.dtype == "integer" and abs(expr.value or 0) >= 2**63
    return to_float(expr) if is_large else None
