"""The private macros that all metrics share. Each takes the metric's formula as a lambda."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import cast

from fourfold._inputs.arguments import MetricArguments
from fourfold._inputs.columns import InputColumn
from fourfold._inputs.options import ScoringOptions
from fourfold._ir.checks import Check, guard_value
from fourfold._ir.expr import NULL, TRUE, Expr, when
from fourfold._ir.functions import coalesce, get_field, invoke, let, parameter, struct, to_float, variable
from fourfold._ir.kernels import CELLS
from fourfold._macros.arguments import MacroArguments, MacroOptions
from fourfold._macros.classes import COUNT_BINARY_ROWS, HAS_OTHER_ROWS, list_classes
from fourfold._macros.dispatch import ACTUAL, AVERAGE, COUNT, POSITIVE, PREDICTED, THRESHOLD, WEIGHT, ZERO_DIVISION
from fourfold._macros.expressions import call_macro, define_macro, generate_sql, replace_nodes
from fourfold._macros.histograms import HISTOGRAM
from fourfold._macros.kernels import lower_class_body
from fourfold._macros.macro import Macro, Overload, define_scalar_macro
from fourfold._metrics.averaging import build_multiclass_formula
from fourfold._metrics.label_metric import LabelMetric

FORMULA, CLASS_VALUE, UNDEFINED_IS_ZERO = map(parameter, ("formula", "class_value", "undefined_is_zero"))
STORED_COUNTS = [parameter(cell.value) for cell in CELLS]
CLASSES = variable("classes", None)

# The options of the overloads that sum the rows. Sums of counts are integers, so `count` alone has its own.
COUNTED_OPTIONS = (POSITIVE, THRESHOLD, COUNT)
WEIGHTED_OPTIONS = (POSITIVE, THRESHOLD, COUNT, WEIGHT)

_VALUE, _COUNTS = parameter("score"), parameter("counts")


def _invoke_formula(tp: Expr, fp: Expr, fn: Expr, tn: Expr) -> Expr:
    return to_float(invoke(FORMULA, tp, fp, fn, tn))


class _AnyMetric(LabelMetric):
    """A metric whose formula and value over classes are parameters."""

    def evaluate_classes(self, arguments: MetricArguments) -> Expr:
        return CLASS_VALUE


_ANY_BINARY = _AnyMetric(
    name="any", family="", function=_invoke_formula, undefined_class_is_zero=cast(bool, UNDEFINED_IS_ZERO)
)
_ANY_MULTICLASS = _AnyMetric(name="any", family="", function=_invoke_formula, multiclass=_invoke_formula)


@dataclass(frozen=True, eq=False)
class _MulticlassArguments(MacroArguments):
    @property
    def has_two_classes(self) -> Expr:
        """A group whose labels are all 0 or 1 needs no list of classes. DuckDB would not fold an OR."""
        by_options = self.has_threshold | ~self.scoring.positive.is_null()
        return when(by_options, True, ~HAS_OTHER_ROWS())

    def check_for_label_metric(self, requires_positive: Expr) -> list[Check]:
        checks = super().check_for_label_metric(requires_positive)
        return checks[:-1] if self.scoring.positive is NULL else checks  # HAS_OTHER_ROWS checks for volatility


def _build_label_score(metric: LabelMetric, arguments: MacroArguments, counts: Expr) -> Expr:
    """Return the metric's aggregate, with the formula applied to the struct `counts`."""
    binary_value = metric.formula.evaluate_counts(arguments.count_cells())
    return replace_nodes(
        metric.build_aggregate(arguments), {binary_value: call_macro("_apply_formula", FORMULA, counts)}
    )


def _define_overloads(name: str, description: str, *overloads: tuple[Sequence[Expr], Expr]) -> Macro:
    texts = (Overload([node.value for node in parameters], generate_sql(body)) for parameters, body in overloads)
    return define_scalar_macro(name, description, *texts)


def _define_counting_macros() -> Iterator[Macro]:
    summed = {options: MacroArguments.from_options(options) for options in (COUNTED_OPTIONS, WEIGHTED_OPTIONS)}
    yield _define_overloads(
        "_sum_cells",
        "The four counts, unchecked.",
        *(([ACTUAL, PREDICTED, *options], struct(**arguments.count_cells())) for options, arguments in summed.items()),
    )
    yield _define_overloads(
        "_sum_checked_cells",
        "",
        *(
            (
                [ACTUAL, PREDICTED, *options],
                guard_value(
                    call_macro("_sum_cells", ACTUAL, PREDICTED, *options),
                    [*arguments.check_for_label_metric(TRUE), arguments.check_positive_spelling()],
                ),
            )
            for options, arguments in summed.items()
        ),
    )


def define_scoring_macros() -> Iterator[Macro]:
    yield from _define_counting_macros()
    cells = (coalesce(to_float(get_field(variable("cells", None), cell.value)), 0) for cell in CELLS)
    applied = let(invoke(FORMULA, *cells), cells=_COUNTS)
    yield define_macro("_apply_formula", "A formula on a struct of counts.", [FORMULA, _COUNTS], applied)

    scoring = MacroOptions(POSITIVE, AVERAGE, ZERO_DIVISION)
    options = [POSITIVE, AVERAGE, ZERO_DIVISION]
    filled = guard_value(scoring.fill_undefined(_VALUE), scoring.build_checks())
    yield define_macro("_apply_options", "Checks the options, and applies zero_division.", [_VALUE, *options], filled)
    value = call_macro("_apply_formula", FORMULA, call_macro("_decode_histogram", HISTOGRAM, POSITIVE))
    yield define_macro(
        "_score_histogram", "", [FORMULA, HISTOGRAM, *options], call_macro("_apply_options", value, *options)
    )

    mean = build_multiclass_formula(_ANY_BINARY.formula, ScoringOptions(NULL, AVERAGE, ZERO_DIVISION))
    averaged = MacroArguments.from_options([*WEIGHTED_OPTIONS, AVERAGE, ZERO_DIVISION])
    class_value = let(lower_class_body(mean, CLASSES), classes=list_classes(averaged, expects_many=True))
    sums = call_macro("_sum_cells", ACTUAL, PREDICTED, *WEIGHTED_OPTIONS)
    yield define_macro(
        "_score_average",
        "A formula's average over the classes, or the binary metric if average is null.",
        [FORMULA, UNDEFINED_IS_ZERO, ACTUAL, PREDICTED, *WEIGHTED_OPTIONS, AVERAGE, ZERO_DIVISION],
        replace_nodes(_build_label_score(_ANY_BINARY, averaged, sums), {CLASS_VALUE: class_value}),
    )
    yield _define_overloads(
        "_score_multiclass",
        "The formula if the group has two classes, otherwise class_value.",
        *(
            (
                [FORMULA, CLASS_VALUE, ACTUAL, PREDICTED, *row_options, AVERAGE, ZERO_DIVISION],
                _build_label_score(
                    _ANY_MULTICLASS, _MulticlassArguments.from_options([*row_options, AVERAGE, ZERO_DIVISION]), counts
                ),
            )
            for row_options, counts in (((), COUNT_BINARY_ROWS()), (WEIGHTED_OPTIONS, sums))
        ),
    )

    scoring = MacroOptions(zero_division=ZERO_DIVISION)
    columns = {node.value: InputColumn(node, node.value) for node in STORED_COUNTS}
    yield define_macro(
        "_score_stored_counts",
        "A formula on counts that are stored as columns, which it checks.",
        [FORMULA, *STORED_COUNTS, ZERO_DIVISION],
        guard_value(_ANY_BINARY.evaluate_stored_counts(columns, scoring), scoring.build_checks()),
    )
