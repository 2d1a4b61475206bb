"""The part of a dbt model that validates and labels its cells, from the rules that the verbs apply to theirs.

`sql/dbt/macros/evaluate.sql` defines the CTE `fourfold_cells`, with the columns below, and reads `fourfold_labels`.
"""

from collections.abc import Mapping
from dataclasses import replace

from fourfold._backends.sql.layout import format_block, indent
from fourfold._codegen.jinja import JinjaGenerator
from fourfold._inputs.arguments import MetricArguments
from fourfold._inputs.columns import InputColumn
from fourfold._inputs.labels import POSITIVE_HINT, to_class_label
from fourfold._inputs.options import ScoringOptions
from fourfold._ir.checks import assert_true
from fourfold._ir.expr import NULL, TRUE, Expr, literal, make_rewriter, walk, when
from fourfold._ir.functions import column, parameter
from fourfold._ir.plan import Project, Source
from fourfold._ir.relation import Relation
from fourfold._planning.check_placement import place_on_rows
from fourfold._planning.invalid_labels import INVALID_HINT, check_no_third_label, mark_invalid_labels
from fourfold._planning.label_counts import CountedModel
from fourfold._planning.query import BoundQuery
from fourfold._planning.table_checks import check_missing_predictions, check_positive_occurs

# With a threshold, the predicted label is a copy of the actual one, which passes every check on predicted labels.
ACTUAL, PREDICTED = column("fourfold_actual"), column("fourfold_predicted")
REACHES_THRESHOLD, HAS_WEIGHT = (column(f"fourfold_{name}", "boolean") for name in ("reaches_threshold", "has_weight"))
ROW_COUNT, IS_INVALID = column("fourfold_row_count", "integer"), column("fourfold_is_invalid", "boolean")


def generate_invalid_cte(generator: JinjaGenerator, positive: Expr) -> str:
    """Return a SELECT that adds IS_INVALID to the cells, for `invalid` of "wrong" or "missing"."""
    query = replace(_bind_query(positive), invalid=literal("wrong"))
    marked, is_invalid = mark_invalid_labels(query, query.rows, query.models[0])
    assert isinstance(marked.plan, Project)
    actual, predicted = (generator(to_class_label(labels, as_text=True)) for labels in (ACTUAL, PREDICTED))
    # A subquery replaces the plan's left join, whose syntax and nulls differ between dialects.
    is_actual_label = f"{predicted} IN (SELECT {actual} FROM fourfold_cells WHERE {generator(ROW_COUNT > 0)})"
    joined = f"SELECT *, CASE WHEN {is_actual_label} THEN 1 END AS actual_cell_count\nFROM fourfold_cells"
    condition = generator(marked.plan.columns[is_invalid.value])
    select = f"SELECT *, {condition} AS {IS_INVALID.value}\nFROM (\n{indent(joined)}\n) AS joined"
    return generator.prepend_assignments(select)


def generate_label_ctes(generator: JinjaGenerator, positive: Expr) -> str:
    """Return the CTEs from `fourfold_marked`, which has IS_INVALID, to `fourfold_labels`."""
    query = _bind_query(positive)
    [arguments] = query.models
    threshold = InputColumn(when(parameter("has_threshold | upper", "boolean"), TRUE), "threshold")
    model = CountedModel(replace(arguments, threshold=threshold), REACHES_THRESHOLD, HAS_WEIGHT, IS_INVALID)
    labels = model.build_labels(query)
    valid = replace(arguments, predicted=model.valid_arguments.predicted)
    is_unanswered = model.build_labels(replace(query, missing=literal("drop")))["is_predicted_positive"].is_null()
    checks = [
        *valid.check_binary_values(POSITIVE_HINT, INVALID_HINT),
        check_missing_predictions(query, valid, HAS_WEIGHT & is_unanswered),
    ]
    if positive is not NULL:
        checks.append(check_positive_occurs(valid, [ACTUAL, valid.predicted.values]))
        has_no_invalid = parameter("(invalid is none) | upper", "boolean")
        checks.append(check_no_third_label(replace(query, invalid=NULL), arguments, ROW_COUNT, enabled=has_no_invalid))
    layers, condition = _hoist_windows(assert_true(place_on_rows(checks)))
    flags = {f"fourfold_{name}": labels[name] for name in ("is_positive", "is_predicted_positive")}
    ctes, source = [], "fourfold_marked"
    for index, layer in enumerate(layers, 1):
        ctes.append(f"fourfold_windows_{index} AS (\n{indent(_generate_select(generator, layer, source))}\n)")
        source = f"fourfold_windows_{index}"
    select = f"{_generate_select(generator, flags, source)}\nWHERE {generator(condition)}"
    return generator.prepend_assignments(",\n".join([*ctes, f"fourfold_labels AS (\n{indent(select)}\n)"]))


def _bind_query(positive: Expr) -> BoundQuery:
    def bind_column(values: Expr, role: str) -> InputColumn:
        return InputColumn(values, parameter(f"fourfold.quote_text({role})", "text"))

    columns = bind_column(ACTUAL, "actual"), bind_column(PREDICTED, "predicted")
    cells = Relation(Source(), {"actual": ACTUAL, "predicted": PREDICTED, "row_count": ROW_COUNT})
    missing, invalid = (parameter(f"fourfold.quote_text({code})", "text") for code in ("missing", "invalid or 'keep'"))
    arguments = MetricArguments(*columns, scoring=ScoringOptions(positive))
    return BoundQuery(cells, {}, (arguments,), missing=missing, invalid=invalid)


def _hoist_windows(expr: Expr) -> tuple[list[dict[str, Expr]], Expr]:
    """Return the windows of `expr` as columns, innermost layer first, and `expr` over those columns."""
    layers: list[dict[str, Expr]] = []
    while windows := [node for node in walk(expr) if node.op == "window" and not _contains_window(node.args)]:
        names = {window: f"fourfold_window_{len(layers) + 1}_{index}" for index, window in enumerate(windows, 1)}
        layers.append({name: window for window, name in names.items()})
        expr = _replace_windows(expr, names)
    return layers, expr


def _contains_window(exprs: tuple[Expr, ...]) -> bool:
    return any(node.op == "window" for node in walk(*exprs))


def _replace_windows(expr: Expr, names: Mapping[Expr, str]) -> Expr:
    return make_rewriter(lambda node, _: column(names[node], node.dtype) if node in names else None)(expr)


def _generate_select(generator: JinjaGenerator, columns: Mapping[str, Expr], source: str) -> str:
    items = [f"{generator(value)} AS {name}" for name, value in columns.items()]
    return f"{format_block('SELECT', ['*', *items])}\nFROM {source}"
