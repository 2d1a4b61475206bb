"""Each verb as a table macro: its plan, traced with symbolic options, once for each shape that the plan can have."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from itertools import product
from operator import and_
from typing import Any

from fourfold._inputs.columns import is_present
from fourfold._inputs.options import ScoringOptions, check_integer
from fourfold._inputs.task import Task, resolve_task
from fourfold._ir.checks import Check, build_check, enable_checks
from fourfold._ir.expr import NULL, TRUE, Expr, literal, when
from fourfold._ir.functions import (
    any_of,
    call,
    cast,
    coalesce,
    get_field,
    list_get,
    list_of,
    parameter,
    to_float,
    to_integer,
    to_text,
    typeof,
    variable,
)
from fourfold._ir.plan import Plan
from fourfold._macros.metadata import FAMILIES
from fourfold._macros.table_macros.arguments import (
    Design,
    MacroQuery,
    SymbolicWindows,
    bind_arguments,
    bind_symbolic_query,
    get_column_name,
)
from fourfold._macros.table_macros.assembly import (
    ALL_ACCEPT_MULTICLASS,
    ANY_IS_ORDINAL,
    METRICS,
    REQUESTED_NAMES,
    TableMacro,
    Variant,
)
from fourfold._macros.table_macros.option_checks import check_common_options, check_label_metrics, check_numbers
from fourfold._macros.table_macros.segments import (
    FEATURE_BINDINGS,
    FEATURES,
    SEGMENT_COLUMNS,
    SEGMENT_JOINS,
    SEGMENTATION,
    check_feature_options,
)
from fourfold._macros.table_macros.symbols import (
    IS_ORDINAL,
    METRIC,
    METRIC_NAMES,
    OBJECTIVE,
    POSITION_PLACEHOLDER,
    PREDICTED_COLUMNS,
    REQUIRES_POSITIVE,
    SYMBOLIC_NAME,
    SymbolicEdges,
    SymbolicMetric,
    call_macro,
    collect_metrics,
    evaluate_statically,
    filter_list,
    is_given,
    is_list,
    map_list,
)
from fourfold._metrics.base import Metric
from fourfold._metrics.catalog import BUILTIN_METRICS
from fourfold._metrics.score_metric import RankMetric
from fourfold._planning.binding import check_level
from fourfold._planning.edges import Edges
from fourfold._planning.grouping import Grouping
from fourfold._planning.model_alignment import AlignedModels, align_long_models
from fourfold._planning.options import DEFAULT_METRICS, MAX_LIST_LENGTH
from fourfold._planning.query import MODEL
from fourfold._verbs.best_threshold import Constraint, best_threshold, build_best_threshold_plan, check_direction
from fourfold._verbs.calibration import build_calibration_plan, calibration, check_bin_edges
from fourfold._verbs.compare import build_compare_plan, compare
from fourfold._verbs.confusion_matrix import build_confusion_matrix_plan, confusion_matrix
from fourfold._verbs.curve import CURVE_METRICS, build_curve_plan, check_curve_options, curve
from fourfold._verbs.evaluate import build_evaluate_plan, check_grouping_options, evaluate
from fourfold._verbs.report import REPORT_METRICS, build_report_plan, check_report_options, report
from fourfold._verbs.segments import build_segments_plan, check_min_rows, segments

_LABEL_METRIC = SymbolicMetric(name=SYMBOLIC_NAME, function=lambda: 0)
_FAMILY_METRICS: dict[str, dict[str, Metric]] = {
    family: {metric.name: metric for metric in BUILTIN_METRICS if isinstance(metric, metric_type)}
    for family, metric_type in FAMILIES.items()
} | {"label": {"metric": _LABEL_METRIC}}
_AUC_METRICS = {
    name: metric
    for name, metric in _FAMILY_METRICS["rank"].items()
    if isinstance(metric, RankMetric) and metric.from_auc
}

_IS_UNWEIGHTED = ~is_given("weight") & ~is_given("count")
_DESIGNS: dict[Design, Expr] = {"none": ~is_given("ci"), "independent": ~is_given("cluster"), "clustered": TRUE}
_HAS_ONLY_AUC = ~call(
    "list_has_any", REQUESTED_NAMES, list_of(*(name for name in _FAMILY_METRICS["rank"] if name not in _AUC_METRICS))
)
_COLUMN_OPTIONS = ("actual", "weight", "count", "cluster")


def _get_options(verb: Callable[..., object], *excluded: str) -> list[str]:
    return [name for name in inspect.signature(verb).parameters if name not in excluded]


def _get_metric_names(default: Sequence[str]) -> Expr:
    return coalesce(call_macro("optional_list", parameter("metrics")), list_of(*default))


def _resolve_task(options: Sequence[str]) -> Task:
    """Return the task of the requested metrics, over the parameters of a public macro."""
    arguments = bind_symbolic_query(options).models[0]
    has_two_classes = arguments.has_threshold | ~arguments.scoring.positive.is_null()
    return resolve_task(arguments.scoring, has_two_classes, ALL_ACCEPT_MULTICLASS, ANY_IS_ORDINAL)


def _has_edges(options: Sequence[str]) -> Expr:
    """Return whether a call compares its scores with a threshold or with the edges of bins."""
    is_provided = any_of(is_given(name) for name in ("threshold", "thresholds") if name in options)
    is_calibration = "bins" in options and "features" not in options
    return is_provided | is_calibration | call("list_contains", REQUESTED_NAMES, "calibration_error")


def _trace_families(
    verb: Callable[..., object],
    build_plan: Callable[[MacroQuery, Mapping[str, Metric]], Plan],
    designs: Iterable[Design],
    extra_columns: Sequence[str] = (),
) -> Iterator[Variant]:
    """Yield a variant for each design and each of: binary labels, multiclass labels, and each family of scores."""
    options = _get_options(verb)
    for design in designs:
        query = bind_symbolic_query(options, design, extra_columns=extra_columns)
        is_binary = _resolve_task(options).is_binary
        yield Variant(f"binary_{design}", _DESIGNS[design] & is_binary, build_plan(query, _FAMILY_METRICS["label"]))
        multiclass = bind_symbolic_query(options, design, is_binary=False, extra_columns=extra_columns)
        yield Variant(f"multiclass_{design}", _DESIGNS[design], build_plan(multiclass, _FAMILY_METRICS["label"]))
        for family in ("probability", "rank"):
            yield Variant(f"{family}_{design}", _DESIGNS[design], build_plan(query, _FAMILY_METRICS[family]), family)


def _define_macro(
    verb: Callable[..., object], variants: Iterable[Variant], checks: Iterable[Check] = (), **fields: Any
) -> TableMacro:
    """Add the columns and checks of the options that several verbs have."""
    options, predicted = _get_options(verb), parameter("predicted")
    columns = {name: call_macro("column", parameter(name)) for name in _COLUMN_OPTIONS if name in options}
    columns["predicted"] = call_macro("unpivot", PREDICTED_COLUMNS, _has_edges(options))
    if "threshold" in options:
        threshold = parameter("threshold")
        columns["threshold"] = when(
            typeof(threshold) == "text", call_macro("column", threshold), call_macro("literal", threshold)
        )
    task = _resolve_task(options)
    derived = {
        REQUIRES_POSITIVE.value: task.requires_positive,
        IS_ORDINAL.value: task.is_ordinal,
        METRIC_NAMES.value: REQUESTED_NAMES,
        **fields.pop("derived", {}),
    }
    return TableMacro(
        verb=verb,
        variants=list(variants),
        source_columns=columns | fields.pop("source_columns", {}),
        checks=[*check_common_options(options), *checks],
        derived=derived,
        bindings={PREDICTED_COLUMNS.value: call_macro("list", predicted), **fields.pop("bindings", {})},
        **{"models": when(is_list(predicted), call_macro("list", predicted))} | fields,
    )


def _define_evaluate() -> TableMacro:
    totals, rolling, every = map(parameter, ("totals", "rolling", "every"))
    windows = SymbolicWindows(False, evaluate_statically(coalesce(cast(rolling, "BIGINT"), 1), "integer"), every)

    def build_plan(query: MacroQuery, metrics: Mapping[str, Metric]) -> Plan:
        return build_evaluate_plan(query, metrics, windows)

    def trace_shortcut(name: str, condition: Expr, metrics: Mapping[str, Metric], family: str, *unused: str) -> Variant:
        """The commonest calls get a plan without the options that they do not use, which is shorter and faster."""
        unused = (*unused, "rolling", "weight", "count")
        condition = reduce(and_, [condition, _DESIGNS["none"], *(~is_given(option) for option in unused)])
        plan = build_evaluate_plan(bind_symbolic_query(_get_options(evaluate, *unused)), metrics, Grouping())
        return Variant(name, condition, plan, family)

    is_binary = _resolve_task(_get_options(evaluate)).is_binary
    shortcuts = [
        trace_shortcut(
            "binary", is_binary, _FAMILY_METRICS["label"], "label", "positive", "average", "invalid", "labels"
        ),
        trace_shortcut("auc", _HAS_ONLY_AUC, _AUC_METRICS, "rank"),
        trace_shortcut("rank", TRUE, _FAMILY_METRICS["rank"], "rank"),
    ]
    variants = [*shortcuts, *_trace_families(evaluate, build_plan, _DESIGNS)]
    checks = check_grouping_options(totals, rolling, every)
    return _define_macro(evaluate, variants, checks, metric_names=_get_metric_names(DEFAULT_METRICS))


def _define_report() -> TableMacro:
    queries = {design: bind_symbolic_query(_get_options(report), design, is_binary=False) for design in _DESIGNS}
    variants = (
        Variant(design, _DESIGNS[design], build_report_plan(query, _FAMILY_METRICS["label"]))
        for design, query in queries.items()
    )
    checks = [check_report_options(queries["none"]), check_label_metrics("report")]
    return _define_macro(report, variants, checks, metric_names=_get_metric_names(REPORT_METRICS))


def _define_confusion_matrix() -> TableMacro:
    has_own_labels = ~is_given("positive") & ~is_given("threshold")
    variants = []
    for is_binary, has_weight, has_share in product([False, True], repeat=3):
        query = bind_symbolic_query(_get_options(confusion_matrix, *([] if is_binary else ["positive", "threshold"])))
        plan = build_confusion_matrix_plan(
            query, has_weight=has_weight, normalize=parameter("normalize") if has_share else NULL
        )
        condition = (
            (has_own_labels != is_binary) & (is_given("weight") == has_weight) & (is_given("normalize") == has_share)
        )
        name = ("binary" if is_binary else "labels") + "_weighted" * has_weight + "_normalized" * has_share
        variants.append(Variant(name, condition, plan))
    return _define_macro(confusion_matrix, variants)


def _get_edge_set(option: str) -> Edges:
    return SymbolicEdges((), call("list_sort", call("list_distinct", call_macro("float_list", parameter(option)))))


def _define_curve() -> TableMacro:
    query, thresholds, top = bind_symbolic_query(_get_options(curve)), _get_edge_set("thresholds"), _get_edge_set("top")
    variants = [
        Variant("top", is_given("top"), build_curve_plan(query, [_LABEL_METRIC], None, top)),
        Variant("thresholds", is_given("thresholds"), build_curve_plan(query, [_LABEL_METRIC], thresholds, None)),
        *(
            Variant(name, condition, build_curve_plan(each, [_LABEL_METRIC], None, None))
            for name, condition, each in _split_by_weight(curve)
        ),
    ]
    checks = [
        *map(check_numbers, ("thresholds", "top")),
        *check_curve_options(is_given("thresholds"), top),
        check_label_metrics("curve"),
    ]
    return _define_macro(curve, variants, checks, metric_names=_get_metric_names(CURVE_METRICS))


def _split_by_weight(verb: Callable[..., object]) -> Iterator[tuple[str, Expr, MacroQuery]]:
    """Rows without weights are faster to sort."""
    yield "unweighted", _IS_UNWEIGHTED, bind_symbolic_query(_get_options(verb, "weight", "count"))
    yield "weighted", TRUE, bind_symbolic_query(_get_options(verb))


class _SymbolicConstraint(Constraint):
    """The limit of each metric that has one."""

    def is_met(self, counts: Mapping[str, Expr], scoring: ScoringOptions) -> Expr:
        is_met = when(self.limit.is_null(), True, coalesce(super().is_met(counts, scoring), False))
        return cast(call("list_bool_and", collect_metrics(is_met)), "BOOLEAN", "boolean")


def _define_best_threshold() -> TableMacro:
    objective = SymbolicMetric(name="objective", function=lambda: 0, metadata=OBJECTIVE, function_name="objective")
    limits = {option: call_macro("map", parameter(option)) for option in ("at_least", "at_most")}
    constraints = [
        _SymbolicConstraint(
            _LABEL_METRIC,
            literal(sign),
            evaluate_statically(to_float(list_get(limits[option], get_field(METRIC, "name"))), "float"),
        )
        for option, sign in zip(limits, (1, -1), strict=True)
    ]
    first, only_metric = list_get(METRICS, 1), replace(objective, name=SYMBOLIC_NAME.replace(POSITION_PLACEHOLDER, "1"))
    can_bound = get_field(first, "is_monotonic", "boolean") & ~is_given("at_least") & ~is_given("at_most")
    variants = [
        *(
            Variant(name, condition & can_bound, build_best_threshold_plan(query, only_metric, [], TRUE))
            for name, condition, query in _split_by_weight(best_threshold)
        ),
        Variant(
            "exhaustive",
            TRUE,
            build_best_threshold_plan(bind_symbolic_query(_get_options(best_threshold)), objective, constraints),
        ),
    ]
    checks = [
        check_label_metrics("best_threshold"),
        check_direction(get_field(first, "name"), coalesce(get_field(first, "direction"), 0)),
    ]
    for option, mapping in limits.items():
        numbers = filter_list(map_list(call("map_values", mapping), to_float), is_present)
        is_invalid = is_given(option) & (call("len", numbers) < call("greatest", call("cardinality", mapping), 1))
        checks.append(
            build_check(is_invalid, f"{option} takes metrics and their limits, as in {option} := {{'precision': 0.9}}.")
        )
    names = call(
        "list_concat", list_of(to_text(parameter("metric"))), *(call("map_keys", each) for each in limits.values())
    )
    return _define_macro(
        best_threshold, variants, checks, metric_names=call_macro("distinct", names), derived={OBJECTIVE.value: first}
    )


def _define_calibration() -> TableMacro:
    bins = parameter("bins")
    numbers = call_macro("float_list", bins)
    bin_count = list_get(numbers, 1, "float")
    equal_edges = map_list(call("generate_series", 0, to_integer(bin_count)), lambda index: index / bin_count)
    edges = SymbolicEdges((), when(is_list(bins), numbers, equal_edges))
    queries = {design: bind_symbolic_query(_get_options(calibration), design) for design in _DESIGNS}
    variants = (
        Variant(design, _DESIGNS[design], build_calibration_plan(query, edges)) for design, query in queries.items()
    )
    checks = [
        *enable_checks([check_integer(bins, "bins", 1, MAX_LIST_LENGTH)], ~is_list(bins)),
        *enable_checks([check_numbers("bins"), check_bin_edges(SymbolicEdges((), numbers))], is_list(bins)),
    ]
    return _define_macro(calibration, variants, checks)


def _define_compare() -> TableMacro:
    is_long, baseline = is_given("model") | is_given("id"), parameter("baseline")

    def build_plan(query: MacroQuery, metrics: Mapping[str, Metric]) -> Plan:
        aligned = align_long_models(query, parameter("model"), {"id": get_column_name("id")}, baseline).query.rows
        wide = query.rows.with_columns(baseline_threshold=query.rows["threshold"])
        rows = wide.transform_if(is_long, lambda _: aligned.select(wide.references))
        challenger, first = (
            replace(query, rows=rows, models=(bind_arguments(rows, query.scoring, prefix),))
            for prefix in ("", "baseline_")
        )
        return build_compare_plan(AlignedModels(challenger, first), metrics)

    variants = _trace_families(compare, build_plan, ("independent", "clustered"), [MODEL, "id", "baseline_predicted"])
    baseline_name = when(
        is_long, list_get(PREDICTED_COLUMNS, 1), coalesce(to_text(baseline), list_get(PREDICTED_COLUMNS, 1))
    )
    challengers = filter_list(PREDICTED_COLUMNS, lambda name: is_long | (name != baseline_name))
    ids = call_macro("list", parameter("id"))
    columns = {
        "predicted": call_macro("unpivot", challengers, _has_edges(_get_options(compare))),
        "baseline_predicted": call_macro("column", baseline_name),
        MODEL: when(is_long, call_macro("column", parameter("model")), call_macro("unpivot_names", challengers)),
        "id": call_macro("composite_id", ids),
    }
    is_complete = is_given("model") & is_given("id") & is_given("baseline") & (call("len", PREDICTED_COLUMNS) == 1)
    checks = [
        check_level(parameter("ci")),
        build_check(is_long & ~is_complete, "For a long table, pass one predicted column with model, id and baseline."),
        build_check(
            ~is_long & (call("len", PREDICTED_COLUMNS) < 2),
            "compare needs two or more models. Pass predicted as ['baseline', 'challenger'] or, for a long table, "
            "model, id and baseline.",
        ),
        build_check(
            ~call("list_contains", PREDICTED_COLUMNS, baseline_name),
            "baseline is '",
            baseline,
            "', which is not in predicted.",
        ),
    ]
    return _define_macro(
        compare,
        variants,
        checks,
        metric_names=_get_metric_names(DEFAULT_METRICS),
        source_columns=columns,
        models=NULL,
        model_output=when(is_long, "result.model", "result.model::VARCHAR"),
    )


def _define_segments() -> TableMacro:
    def build_plan(query: MacroQuery, metrics: Mapping[str, Metric]) -> Plan:
        return build_segments_plan(query, metrics, SEGMENTATION, parameter("min_rows"))

    query = bind_symbolic_query(_get_options(segments), "independent", extra_columns=[FEATURES])
    variants = [
        Variant("auc", _DESIGNS["independent"] & _HAS_ONLY_AUC, build_plan(query, _AUC_METRICS), "rank"),
        *_trace_families(segments, build_plan, ("independent", "clustered"), [FEATURES]),
    ]
    return _define_macro(
        segments,
        variants,
        [check_level(parameter("ci")), check_min_rows(parameter("min_rows")), *check_feature_options()],
        metric_names=_get_metric_names(DEFAULT_METRICS),
        source_columns=SEGMENT_COLUMNS,
        source_joins=SEGMENT_JOINS,
        bindings=FEATURE_BINDINGS,
        derived={name: variable(name, None) for name in FEATURE_BINDINGS},
    )


DEFINITIONS = (
    _define_evaluate,
    _define_confusion_matrix,
    _define_report,
    _define_curve,
    _define_best_threshold,
    _define_calibration,
    _define_compare,
    _define_segments,
)
