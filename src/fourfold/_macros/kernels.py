"""The bodies of the per_class and per_score kernels, as operations on the lists that `lists.sql` builds."""

from collections.abc import Iterable

from fourfold._inputs.cells import IS_LISTED
from fourfold._ir.expr import TRUE, Expr, bind_variables, make_rewriter, walk, when
from fourfold._ir.functions import (
    call,
    cast,
    get_field,
    lambda_,
    let,
    list_get,
    struct,
    subtract_with_tolerance,
    sum_of,
    to_float,
    variable,
)
from fourfold._ir.kernels import (
    CELLS,
    FP,
    FP_ABOVE,
    LABEL_OFFSET,
    NEGATIVES,
    POSITIVES,
    STEP_POSITIVE_WEIGHT,
    TP,
    TP_ABOVE,
)
from fourfold._macros.expressions import bind_repeated, call_macro, replace_nodes

_ELEMENT, _INDEX = variable("element", None), variable("element_index", "integer")


def build_class_list(partial_counts: Expr) -> Expr:
    """Return a struct for each class of `partial_counts`, with the variables of a per_class body."""
    merged = variable("merged", None)
    tp, fp, fn, label = (get_field(_ELEMENT, name, "float") for name in ("tp", "fp", "fn", "numeric_label"))
    tn = subtract_with_tolerance(variable("total_weight"), tp + fp + fn)
    fields = {LABEL_OFFSET.value: label - variable("first_label"), "tp": tp, "fp": fp, "fn": fn, "tn": tn}
    classes = let(
        _map_list(merged, struct(**fields)),
        total_weight=call_macro("_sum_list", _map_list(merged, tp + fn)),
        first_label=get_field(list_get(merged, 1), "numeric_label"),
    )
    return let(classes, merged=call_macro("_merge_partial_counts", partial_counts))


def build_curve(score: Expr, is_positive: Expr, weight: Expr, is_included: Expr, is_weighted: Expr) -> Expr:
    """Return a struct with the steps and the totals that a per_score body reads."""
    sides = when(is_included, is_positive), ~when(is_included, is_positive)
    weights = (when(is_weighted, call_macro("_accumulate_weights", score, weight, side)) for side in sides)
    steps = call_macro("_apply_weights", call_macro("_compute_roc_steps", score, sides[0]), *weights)
    positives, negatives = (to_float(sum_of(weight, side)) for side in sides)
    return struct(steps=steps, **{POSITIVES.value: positives, NEGATIVES.value: negatives})


def lower_class_body(body: Expr, classes: Expr) -> Expr:
    """`classes` is a variable for a result of `build_class_list`. Sorting that list orders it by label."""
    fields = _get_fields(_ELEMENT, [*CELLS, LABEL_OFFSET]) | {IS_LISTED.value: TRUE}
    return _lower_aggregates(bind_variables(body, fields), classes)


def lower_score_body(body: Expr, curve: Expr) -> Expr:
    """`curve` is a variable for a result of `build_curve`."""
    fields = _get_fields(_ELEMENT, [TP, FP, TP_ABOVE, FP_ABOVE]) | _get_fields(curve, [POSITIVES, NEGATIVES])
    fields[STEP_POSITIVE_WEIGHT.value] = fields[TP.value] - fields[TP_ABOVE.value]
    return _lower_aggregates(bind_variables(body, fields), get_field(curve, "steps"))


def _get_fields(record: Expr, variables: Iterable[Expr]) -> dict[str, Expr]:
    return {node.value: get_field(record, node.value, "float") for node in variables}


def _map_list(elements: Expr, value: Expr) -> Expr:
    names = [_ELEMENT.value, *([_INDEX.value] if _INDEX in set(walk(value)) else [])]
    return call("list_transform", elements, lambda_(names, value))


def _lower_aggregates(body: Expr, elements: Expr) -> Expr:
    lowered: set[Expr] = set()

    def sum_elements(value: Expr) -> Expr:
        cumulative_sums = [node for node in walk(value) if node.op == "cumulative_sum"]
        names = {node: f"cumulative_{index}" for index, node in enumerate(cumulative_sums, 1)}
        terms = replace_nodes(value, {n: list_get(variable(name, None), _INDEX, "float") for n, name in names.items()})
        lists = {name: call_macro("_accumulate_list", _map_list(elements, n.args[0])) for n, name in names.items()}
        return call_macro("_sum_list", let(_map_list(elements, terms), **lists))

    def lower_aggregate(expr: Expr, _: object) -> Expr | None:
        match expr.op, expr.args:
            case "sum", [value, condition]:
                result = sum_elements(when(condition, value))
            case "count", [condition]:
                result = sum_elements(when(condition, 1.0))
            case "min" | "max", [value]:
                result = call(f"list_{expr.op}", _map_list(elements, value))
            case _:
                return None
        lowered.add(result := cast(result, "DOUBLE", "float"))
        return result

    return bind_repeated(make_rewriter(lower_aggregate)(body), lowered.__contains__, "total")
