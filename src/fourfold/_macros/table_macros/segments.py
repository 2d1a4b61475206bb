"""The features of the table macro `segments`, which `ff_rows` holds as one struct of struct."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from fourfold._inputs.columns import InputColumn, check_numeric
from fourfold._ir.checks import Check, build_check, enable_checks
from fourfold._ir.expr import Expr
from fourfold._ir.functions import call, coalesce, column, get_field, invoke, list_get, parameter, sum_of
from fourfold._ir.plan import Plan, Source, expand_composites
from fourfold._ir.relation import Relation
from fourfold._macros.table_macros.symbols import (
    call_macro,
    evaluate_statically,
    filter_list,
    is_given,
    map_list,
    splice_sql,
    unnest_lists,
)
from fourfold._planning.check_placement import place_on_rows
from fourfold._planning.features import (
    INTERSECTION,
    Feature,
    check_float_values,
    check_reference_occurs,
    join_quantile_bins,
)
from fourfold._planning.segmentation import Segmentation

FEATURES = "features"
_MEMBERS, _BINS, _REFERENCE_MAP = map(parameter, ("feature_members", "bin_map", "reference_map"))
FEATURE_BINDINGS = {
    _MEMBERS.value: call_macro("feature_members", parameter("features")),
    _BINS.value: call_macro("map", parameter("bins")),
    _REFERENCE_MAP.value: call_macro("map", parameter("reference")),
}
_NAMES = map_list(_MEMBERS, lambda members: call("array_to_string", members, INTERSECTION))
_REFERENCES = call_macro("feature_references", _MEMBERS, _REFERENCE_MAP, INTERSECTION)

SEGMENT_COLUMNS = {FEATURES: call_macro("feature_struct", _MEMBERS, _BINS)}
SEGMENT_JOINS = call_macro("quantile_joins", _BINS, parameter("count"))


@dataclass(frozen=True, eq=False)
class SymbolicSegmentation(Segmentation):
    def get_feature_name(self, index: Expr) -> Expr:
        return list_get(evaluate_statically(_NAMES), index + 1, "text")

    def unpivot_cells(self, cells: Relation, features: Mapping[int, Feature]) -> Relation:
        table = cells.join(
            unnest_lists(
                {"feature": (call("range", call("len", _MEMBERS)), "integer"), "reference": (_REFERENCES, "text")}
            )
        )
        describe = splice_sql(call_macro("segment_function", _MEMBERS, INTERSECTION))
        description = invoke(describe, table[FEATURES], table["feature"]).alias("description")
        segment, reference = get_field(description, "segment", "text"), table["reference"]
        is_reference, name, partition = (
            coalesce(segment == reference, False),
            self.get_feature_name(table["feature"]),
            [table["feature"]],
        )
        reference_checks = place_on_rows([check_reference_occurs(is_reference, segment, reference, name)], partition)
        checks = [
            *enable_checks(reference_checks, is_given("reference")),
            check_float_values(
                get_field(description, "number", "float"), get_field(description, "name", "text"), partition
            ),
        ]
        return table.apply_checks(checks).with_columns(
            segment=segment, is_reference=is_reference, has_reference=~reference.is_null()
        )


SEGMENTATION = SymbolicSegmentation([Feature({FEATURES: FEATURES})])


def check_feature_options() -> list[Check]:
    members = call("flatten", _MEMBERS)

    def check_mapping(option: str, mapping: Expr, known: Expr, example: str) -> Iterator[Check]:
        is_empty = is_given(option) & (call("cardinality", mapping) == 0)
        yield build_check(is_empty, f"{option} takes a mapping, as in {option} := {example}.")
        unknown = list_get(filter_list(call("map_keys", mapping), lambda key: ~call("list_contains", known, key)), 1)
        yield build_check(~unknown.is_null(), f"{option} names '", unknown, "', which is not in features.")

    repeated = list_get(filter_list(_MEMBERS, lambda names: call("list_unique", names) < call("len", names)), 1)
    return [
        build_check(call("len", members) == 0, "features is empty. Pass at least one item."),
        build_check(
            call("list_unique", _NAMES) < call("len", _NAMES), "features contains an item twice. Pass each once."
        ),
        build_check(~repeated.is_null(), "The intersection ", repeated, " contains a column twice. Pass each once."),
        *check_mapping("reference", _REFERENCE_MAP, call("list_concat", members, _NAMES), "{'race': 'White'}"),
        *check_mapping("bins", _BINS, members, "{'amount': 5}"),
    ]


def build_quantile_bins() -> Plan:
    """Return the interval `segment` of each distinct `value` of a table that also has `row_count`."""
    rows = Relation.scan(Source(), {"value": column("value"), "row_count": column("row_count", "integer")})
    bin_count = parameter("bin_count", "integer")
    checks = [check_numeric(InputColumn(rows["value"], parameter("feature_name")), "bins")]
    values = rows.aggregate(["value"], checks, row_count=sum_of(rows["row_count"]))
    binned = join_quantile_bins(values, values["value"], values["row_count"], bin_count, "segment")
    return expand_composites(binned.build_plan([], {"value": "value", "segment": "segment"}))
