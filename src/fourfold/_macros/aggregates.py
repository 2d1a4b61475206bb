"""The public aggregate and from-counts macros of each metric.

An overload requires one option and accepts those of the overloads before it, so each call matches exactly one. DuckDB
allows OVER on an overload whose own text contains exactly one aggregate.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from fourfold._backends.sql.dialects import DUCKDB
from fourfold._backends.sql.layout import format_block
from fourfold._errors import InputError
from fourfold._inputs.arguments import MetricArguments
from fourfold._inputs.columns import is_provided
from fourfold._inputs.labels import check_ordinal, check_positive_spelling
from fourfold._ir.checks import guard_value
from fourfold._ir.expr import NULL, TRUE, Expr, literal, walk, when
from fourfold._ir.functions import (
    call,
    cast,
    column_typeof,
    get_field,
    lambda_,
    let,
    parameter,
    sum_of,
    to_float,
    variable,
)
from fourfold._ir.kernels import CELLS, FN, TP
from fourfold._ir.ops import AGGREGATES
from fourfold._macros import rules
from fourfold._macros.arguments import MacroArguments
from fourfold._macros.classes import list_classes
from fourfold._macros.dispatch import (
    ACTUAL,
    AVERAGE,
    COUNT,
    OPTIONS,
    POSITIVE,
    PREDICTED,
    THRESHOLD,
    WEIGHT,
    ZERO_DIVISION,
    bind_arguments,
)
from fourfold._macros.expressions import (
    MacroGenerator,
    bind_repeated,
    call_macro,
    define_macro,
    replace_nodes,
)
from fourfold._macros.histograms import ENCODE_CORRECTNESS, build_histogram
from fourfold._macros.kernels import build_curve, lower_class_body, lower_score_body
from fourfold._macros.macro import Macro, Overload, define_scalar_macro
from fourfold._macros.scoring import CLASSES, COUNTED_OPTIONS, STORED_COUNTS, WEIGHTED_OPTIONS
from fourfold._metrics.base import Metric
from fourfold._metrics.builtin.scores import roc_auc
from fourfold._metrics.label_metric import LabelMetric
from fourfold._metrics.score_metric import RankMetric

_CURVE_PARAMETERS = ACTUAL, PREDICTED, POSITIVE, WEIGHT, COUNT


@dataclass(frozen=True, eq=False)
class _Variant:
    required: Sequence[Expr]
    optional: Sequence[Expr]
    body: Expr

    def to_overload(self, generator: MacroGenerator, defaults: Sequence[str] = ()) -> Overload:
        required = [node.value for node in (ACTUAL, PREDICTED, *self.required)]
        optional = [f"{node.value} := NULL" for node in self.optional]
        return Overload([*required, *optional, *defaults], _format_call(self.body, generator))


def _format_call(body: Expr, generator: MacroGenerator) -> str:
    """Put the trailing parameters of a call on one line."""
    if body.op != "call":
        return generator(body)
    index = max((index for index, arg in enumerate(body.args, 1) if arg.args), default=0)
    trailing = ", ".join(map(generator, body.args[index:]))
    return format_block(f"{body.value}(", filter(None, [*map(generator, body.args[:index]), trailing]), ")")


def _build_count_variants() -> list[_Variant]:
    """Each body is the checked struct of the four counts."""
    histogram = call_macro("_decode_histogram", build_histogram(POSITIVE, THRESHOLD), POSITIVE)
    return [
        _Variant([], [POSITIVE, THRESHOLD], histogram),
        *(
            _Variant(options[-1:], options[:-1], call_macro("_sum_checked_cells", ACTUAL, PREDICTED, *options))
            for options in (COUNTED_OPTIONS, WEIGHTED_OPTIONS)
        ),
    ]


def define_counts_macro() -> Macro:
    overloads = (variant.to_overload(MacroGenerator()) for variant in _build_count_variants())
    return define_scalar_macro("counts", "The four counts, as a struct of tp, fp, fn and tn.", *overloads)


def define_metric_macros(metric: Metric) -> list[Macro]:
    if not isinstance(metric, LabelMetric):
        overload = _Variant([], OPTIONS, _build_score_aggregate(metric)).to_overload(MacroGenerator())
        return [*_define_for_each_name(metric, "", metric.description, [overload])]
    parameters = _find_settable_parameters(metric)
    generator = MacroGenerator({f"parameter_{index}": DUCKDB.identifier(name) for index, name in enumerate(parameters)})
    variables = {name: variable(f"parameter_{index}") for index, name in enumerate(parameters)}
    defaults = [f"{DUCKDB.identifier(name)} := {generator(literal(value))}" for name, value in parameters.items()]
    formula = Overload(
        [*(cell.value for cell in CELLS), *defaults], generator(metric.using(**variables).formula.binary)
    )
    arguments = [cast(node, "DOUBLE") for node in variables.values()]
    function = lambda_([cell.value for cell in CELLS], call_macro(f"_{metric.name}_formula", *CELLS, *arguments))

    build_variants = _build_multiclass_variants if metric.formula.accepts_multiclass is TRUE else _build_binary_variants
    aggregate = [variant.to_overload(generator, defaults) for variant in build_variants(metric, function)]
    from_counts = Overload(
        [*(node.value for node in STORED_COUNTS), "zero_division := NULL", *defaults],
        _format_call(call_macro("_score_stored_counts", function, *STORED_COUNTS, ZERO_DIVISION), generator),
    )
    return [
        define_scalar_macro(f"_{metric.name}_formula", "", formula),
        *_define_class_formula(metric),
        *_define_for_each_name(metric, "", metric.description, aggregate),
        *_define_for_each_name(
            metric, "_from_counts", f"{metric.name} of the counts tp, fp, fn and tn.", [from_counts]
        ),
    ]


def _define_for_each_name(metric: Metric, suffix: str, description: str, overloads: list[Overload]) -> Iterator[Macro]:
    for name in (metric.name, *metric.aliases):
        yield define_scalar_macro(name + suffix, description, *overloads)


def _find_settable_parameters(metric: LabelMetric) -> Mapping[str, float]:
    """Return the numeric parameters, unless the formula needs their values in Python, as in an `if`."""
    numbers = {name: value for name, value in metric.parameters.items() if type(value) in (int, float)}
    with suppress(InputError, TypeError):
        metric.using(**{name: variable(name) for name in numbers})
        return numbers
    return {}


def _build_binary_variants(metric: LabelMetric, function: Expr) -> Iterator[_Variant]:
    unweighted, counted, weighted = _build_count_variants()
    for variant in (unweighted, counted, weighted):
        if metric.formula.is_count:  # a count keeps its type, and is never undefined
            checks = [rules.as_check(rules.CHECK_OPTIONS(NULL, ZERO_DIVISION, POSITIVE))]
            body = guard_value(get_field(variant.body, metric.formula.binary.value), checks)
        elif variant is unweighted:
            histogram = build_histogram(POSITIVE, THRESHOLD)
            body = call_macro("_score_histogram", function, histogram, POSITIVE, NULL, ZERO_DIVISION)
        else:
            value = call_macro("_apply_formula", function, variant.body)
            body = call_macro("_apply_options", value, POSITIVE, NULL, ZERO_DIVISION)
        yield _Variant(variant.required, [*variant.optional, ZERO_DIVISION], body)
    arguments = metric.formula.undefined_class_is_zero, ACTUAL, PREDICTED, *WEIGHTED_OPTIONS, AVERAGE, ZERO_DIVISION
    yield _Variant([AVERAGE], [*WEIGHTED_OPTIONS, ZERO_DIVISION], call_macro("_score_average", function, *arguments))


def _build_multiclass_variants(metric: LabelMetric, function: Expr) -> Iterator[_Variant]:
    """`average` is checked, but has no effect."""
    options = [AVERAGE, ZERO_DIVISION]

    def score_classes(row_options: Sequence[Expr]) -> Expr:
        arguments = _ClassArguments.from_options(row_options)
        value = metric.evaluate_classes(replace(arguments, metric=metric))
        if metric.formula.is_ordinal is TRUE:
            value = guard_value(value, [check_ordinal(arguments.actual, enabled=TRUE)])
            row_options = row_options or [NULL] * len(WEIGHTED_OPTIONS)  # it has histograms of its own
        return call_macro("_score_multiclass", function, value, ACTUAL, PREDICTED, *row_options, *options)

    if _is_share_of_rows(metric):
        is_counted = ENCODE_CORRECTNESS() == int(metric.formula.multiclass.args[0] is sum_of(TP))
        share = call("avg", cast(is_counted, "DOUBLE"))
        yield _Variant([], options, call_macro("_apply_options", share, NULL, *options))
    else:
        yield _Variant([], options, score_classes([]))
    for required, optional, threshold in ((POSITIVE, [], NULL), (THRESHOLD, [POSITIVE], THRESHOLD)):
        body = call_macro("_score_histogram", function, build_histogram(POSITIVE, threshold), POSITIVE, *options)
        yield _Variant([required], [*optional, *options], body)
    yield _Variant(
        [COUNT], [POSITIVE, THRESHOLD, *options], replace_nodes(score_classes(WEIGHTED_OPTIONS), {WEIGHT: NULL})
    )
    yield _Variant([WEIGHT], [*COUNTED_OPTIONS, *options], score_classes(WEIGHTED_OPTIONS))


def _is_share_of_rows(metric: LabelMetric) -> bool:
    """Return whether the metric is the share of correct or of incorrect rows, which needs no list of classes."""
    multiclass = metric.formula.multiclass
    aggregates = {node for node in walk(multiclass) if node.op in AGGREGATES}
    return metric.formula.is_proportion is TRUE and aggregates == {sum_of(TP), sum_of(FN)}


@dataclass(frozen=True, eq=False)
class _ClassArguments(MacroArguments):
    metric: LabelMetric | None = None

    def aggregate_classes(self, body: Expr) -> Expr:
        assert self.metric
        if _is_share_of_rows(self.metric):
            weight, is_correct = self.weights.weight_sum, rules.IS_CORRECT()
            sums = {
                TP: sum_of(weight, self.is_complete & is_correct),
                FN: sum_of(weight, self.is_complete & ~is_correct),
            }
            pooled = replace_nodes(self.metric.formula.multiclass, {sum_of(cell): sums[cell] for cell in sums})
            return bind_repeated(pooled, lambda node: node.op == "sum", "total")
        classes = list_classes(self, expects_many=self.metric.formula.is_ordinal is TRUE)
        if any(node.op == "cumulative_sum" for node in walk(body)):
            classes = call("list_sort", classes, "ASC")
        return let(to_float(call_macro(f"_{self.metric.name}_over_classes", CLASSES)), classes=classes)


def _define_class_formula(metric: LabelMetric) -> Iterator[Macro]:
    """Yield the macro of the metric's per_class body, if it needs one."""
    if metric.formula.accepts_multiclass is TRUE and not _is_share_of_rows(metric):
        arguments = bind_arguments(MetricArguments, {ACTUAL: ACTUAL, PREDICTED: PREDICTED})
        body = next(node for node in walk(metric.evaluate_classes(arguments)) if node.op == "per_class").args[-1]
        classes = parameter("class_list")
        yield define_macro(f"_{metric.name}_over_classes", "", [classes], lower_class_body(body, classes))


def define_curve_macro() -> Macro:
    score, is_positive, weight, is_included, _ = _find_score_kernel(roc_auc).args
    is_weighted = is_provided(WEIGHT, column_typeof) | is_provided(COUNT, column_typeof)
    curve = build_curve(score, is_positive, weight, is_included, is_weighted)
    return define_macro("_compute_curve", "A group's ROC steps and totals.", _CURVE_PARAMETERS, curve)


def _find_score_kernel(metric: Metric) -> Expr:
    aggregate = metric.build_aggregate(MacroArguments.from_options(OPTIONS))
    return next(node for node in walk(aggregate) if node.op == "per_score")


def _build_score_aggregate(metric: Metric) -> Expr:
    spelling = check_positive_spelling([ACTUAL], POSITIVE).violation
    aggregate = metric.build_aggregate(MacroArguments.from_options(OPTIONS))
    aggregate = replace_nodes(aggregate, {spelling: rules.CHECK_SPELLING(POSITIVE, ACTUAL, NULL, NULL)})
    if isinstance(metric, RankMetric):
        value = lower_score_body(metric.body, variable("curve", None))
        lowered = let(value, curve=call_macro("_compute_curve", *_CURVE_PARAMETERS))
        return replace_nodes(aggregate, {_find_score_kernel(metric): lowered})
    is_valid, value, _ = aggregate.args
    return when(is_valid, bind_repeated(value, lambda node: node.op == "sum", "total"))
