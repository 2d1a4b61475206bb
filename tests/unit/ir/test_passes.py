"""Subexpression hoisting, projection merging and column pruning."""

import pytest

from fourfold._ir import functions as fn
from fourfold._ir.checks import build_check
from fourfold._ir.expr import make_rewriter, walk
from fourfold._ir.passes.cse import NameGenerator, hoist_subexpressions
from fourfold._ir.plan import (
    Aggregate,
    Composite,
    Filter,
    Project,
    Sort,
    Source,
    count_consumers,
    expand_composites,
    expand_many_sorts,
    find_reduced_nodes,
    get_column_names,
    list_nodes,
)
from fourfold._ir.ranking import build_cumulative_sums
from fourfold._ir.relation import Relation

A, B = fn.column("a", "float"), fn.column("b", "float")
LARGE = (A * B + A) * (A - B) + 1


def scan_rows():
    return Relation.scan(Source(), {"key": fn.column("key", "text"), "a": A, "b": B})


def optimize(relation, *names):
    return list_nodes(relation.build_plan([], {name: name for name in names}))


def inline_layers(layers, expr):
    definitions = {name: term for layer in layers for name, term in layer.items()}
    return make_rewriter(lambda part, rewrite: rewrite(definitions[part.value]) if part.value in definitions else None)(
        expr
    )


def test_a_large_shared_term_is_hoisted_and_a_small_one_is_not():
    columns = {"first": LARGE * (A + 2), "second": LARGE - (A + 2)}
    layers, results = hoist_subexpressions(columns, ["a", "b"])
    assert layers[0].keys() == {"term"}
    assert all(inline_layers(layers, results[name]) is columns[name] for name in columns)
    assert not any(part is LARGE for part in walk(*results.values()))


def test_an_alias_names_its_column_without_shadowing_an_input():
    total = (A + B).alias("A")
    layers, results = hoist_subexpressions({"square": total * total}, ["a", "b"])
    assert [list(layer) for layer in layers] == [["a_2"]]
    assert fn.column("a_2", "float") * fn.column("a_2", "float") is results["square"]


def test_nested_windows_get_one_layer_each():
    nested = fn.over("max", A - fn.over("sum", B)) + 1
    layers, results = hoist_subexpressions({"nested": nested}, ["a", "b"])
    assert [[term.value.function for term in layer.values()] for layer in layers] == [["sum"], ["max"]]
    assert inline_layers(layers, results["nested"]) is nested


def test_a_term_that_reads_a_lambda_variable_stays_inside_the_lambda():
    bound = fn.variable("bound")
    term = (bound * bound + bound) * (bound - 3)
    layers, _ = hoist_subexpressions({"value": fn.let(term * term, bound=A)}, ["a"])
    assert layers == []


def test_generated_names_are_plain_and_unique():
    generator = NameGenerator(["f1"])
    assert list(map(generator.generate_name, ["F1", "f1", '"; --', "é x"])) == ["f1_2", "f1_3", "term", "x"]


def test_a_chain_of_projections_becomes_one():
    rows = scan_rows()
    for _ in range(5):
        rows = rows.with_columns(a=rows["a"] + 1)
    source, scan, projection, _ = optimize(rows, "a")
    assert (type(source), get_column_names(scan)) == (Source, ("a",))
    assert projection.columns["a"] is A + 1 + 1 + 1 + 1 + 1


def test_unused_aggregates_and_their_inputs_are_pruned():
    groups = scan_rows().aggregate(["key"], used=fn.sum_of(A), unused=fn.sum_of(B))
    nodes = optimize(groups, "used")
    assert [type(node) for node in nodes] == [Source, Project, Aggregate, Project, Sort]
    assert [get_column_names(node) for node in nodes[1:3]] == [("key", "a"), ("key", "used")]


def test_a_check_survives_although_no_output_reads_its_column():
    groups = scan_rows().aggregate([], [build_check(fn.min_of(B) < 0, "negative")], total=fn.sum_of(A))
    nodes = optimize(groups, "total")
    assert get_column_names(nodes[1]) == ("a", "b")
    assert [node.condition.op for node in nodes if isinstance(node, Filter)] == ["assert_true"]


def test_a_shared_node_stays_shared_and_keeps_the_columns_of_both_consumers():
    rows = scan_rows()
    joined = rows.aggregate([], low=fn.min_of(A)).join(rows.aggregate([], high=fn.max_of(B)))
    root = optimize(joined, "low", "high")[-1]
    [shared] = (node for node, consumer_count in count_consumers(root).items() if consumer_count > 1)
    assert get_column_names(shared) == ("a", "b")
    assert set(list_nodes(root)) - find_reduced_nodes(root) == {shared, shared.input}


def test_a_composite_node_and_its_expansion_are_pruned_alike():
    steps = build_cumulative_sums(scan_rows(), ["key"], A, {"weight": B})
    nodes = optimize(steps, "key", "weight")
    [composite] = (node for node in nodes if isinstance(node, Composite))
    assert get_column_names(composite) == get_column_names(composite.expansion) == ("key", "weight")
    assert not any(isinstance(node, Composite) for node in list_nodes(expand_composites(nodes[-1])))


@pytest.mark.parametrize(("model_count", "sort_count"), [(32, 32), (33, 0)])
def test_only_a_plan_with_many_sorts_is_expanded(model_count, sort_count):
    rows = scan_rows()
    models = [build_cumulative_sums(rows, [], A + index, {"weight": B}) for index in range(model_count)]
    root = expand_many_sorts(optimize(Relation.union(*models), "weight")[-1])
    assert sum(isinstance(node, Composite) for node in list_nodes(root)) == sort_count
