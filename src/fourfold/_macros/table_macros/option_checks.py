"""Checks of a table macro's options. For a Python verb, these run as it parses its arguments."""

from collections.abc import Iterator, Sequence

from fourfold._inputs.columns import is_present
from fourfold._inputs.options import check_choice
from fourfold._ir.checks import Check, build_check, enable_checks
from fourfold._ir.expr import make_node
from fourfold._ir.functions import call, get_field, list_get, parameter, typeof
from fourfold._macros.table_macros.arguments import bind_symbolic_query
from fourfold._macros.table_macros.assembly import METRICS
from fourfold._macros.table_macros.symbols import PREDICTED_COLUMNS, call_macro, filter_list, is_given, is_list
from fourfold._planning.binding import check_labels_used, check_level
from fourfold._planning.options import Invalid, Missing
from fourfold._planning.periods import check_period_options
from fourfold._stats.inference import Method
from fourfold._verbs.confusion_matrix import Normalize

_CHOICES = {"missing": Missing, "invalid": Invalid, "method": Method, "normalize": Normalize}


def check_common_options(options: Sequence[str]) -> Iterator[Check]:
    query = bind_symbolic_query(options)
    for name in options:
        yield from _check_option(name)
    yield from query.scoring.build_checks()
    if "average" in options:
        yield check_labels_used(query)


def _check_option(name: str) -> Iterator[Check]:
    value = parameter(name)
    match name:
        case "actual" | "weight" | "count" | "cluster" | "model" | "time":
            is_required = is_given(name) | (name == "actual")
            yield build_check(is_required & (typeof(value) != "text"), f"{name} takes the name of one column, as text.")
        case "every":
            yield from check_period_options(is_given("time"), value)
        case "predicted":
            yield build_check(
                ~call("starts_with", call("typeof", value), "VARCHAR") | (call("len", PREDICTED_COLUMNS) == 0),
                "predicted takes a column's name or a list of names. For class probabilities, use the Python verb.",
            )
        case "threshold" | "positive":
            is_invalid = make_node("is_nan", value) | is_list(value)
            yield build_check(is_invalid, f"{name} cannot be ", value, ". Pass a single value.")
        case "labels":
            has_labels = is_list(value) & (call("len", call_macro("list", value)) > 0)
            yield build_check(is_given(name) & ~has_labels, "labels takes a list of one or more classes.")
        case "ci":
            yield from enable_checks([check_level(value)], is_given(name))
        case "metrics":
            yield build_check(call("len", METRICS) == 0, "metrics is empty. Pass at least one item.")
        case _ if name in _CHOICES:
            yield check_choice(value, name, _CHOICES[name])


def check_label_metrics(verb_name: str) -> Check:
    score_metric = list_get(filter_list(METRICS, lambda metric: get_field(metric, "family") != "label"), 1)
    name = get_field(score_metric, "name", "text")
    return build_check(
        ~name.is_null(), f"{verb_name} takes label metrics, but ", name, " has no threshold. Pass it to evaluate."
    )


def check_numbers(option: str) -> Check:
    numbers = call_macro("float_list", parameter(option))
    valid_count = call("len", filter_list(numbers, is_present))
    is_invalid = is_given(option) & ((valid_count == 0) | (valid_count < call("len", numbers)))
    return build_check(is_invalid, f"{option} cannot be ", parameter(option), ". Pass a number or a list of numbers.")
