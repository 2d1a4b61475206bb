"""`confusion_matrix`: the cells themselves, in a form that can be stored and scored again."""

from typing import Literal, get_args

from fourfold._inputs.columns import is_provided, nan_to_null
from fourfold._inputs.options import Label, check_choice, parse_scoring_options, to_constant
from fourfold._inputs.task import Task
from fourfold._ir.expr import FALSE, NULL, Expr, case_when, when
from fourfold._ir.functions import over, sum_of, to_float
from fourfold._ir.plan import Plan
from fourfold._ir.relation import Relation
from fourfold._planning.binding import bind_query
from fourfold._planning.label_counts import CountedModel, count_cells_by_model
from fourfold._planning.options import Invalid, Names, Period, Predicted
from fourfold._planning.query import BoundQuery
from fourfold._planning.source import SourceSchema
from fourfold._verbs.dispatch import verb

type Normalize = Literal["actual", "predicted", "all"]


@verb
def confusion_matrix(
    data: SourceSchema,
    actual: str,
    predicted: Predicted,
    *,
    by: Names | None = None,
    positive: Label | None = None,
    threshold: float | str | None = None,
    weight: str | None = None,
    count: str | None = None,
    invalid: Invalid | None = None,
    normalize: Normalize | None = None,
    time: str | None = None,
    every: Period | None = None,
) -> Plan:
    """Return a row for each observed cell: the keys, `actual`, `predicted`, `count` and, with a weight, `weight_sum`.

    Cells with a missing label are kept, so any label verb takes the result with `count="count"`. With `threshold` or
    `positive`, both labels are Booleans. The other options are those of `evaluate`.

    Args:
        normalize: Add each cell's `share` of its actual class, of its predicted class, or of the group.
    """
    query = bind_query(
        data,
        actual,
        predicted,
        by=by,
        scoring=parse_scoring_options(positive),
        weight=weight,
        count=count,
        threshold=threshold,
        invalid=invalid,
        time=time,
        every=every,
    ).unpivot_models()
    check_choice(normalize_option := to_constant(normalize, "normalize"), "normalize", Normalize)
    return build_confusion_matrix_plan(query, has_weight=weight is not None, normalize=normalize_option)


def build_confusion_matrix_plan(query: BoundQuery, *, has_weight: bool, normalize: Expr) -> Plan:
    kept = [*query.row_keys, "row_count", "weight_sum"]
    counted = count_cells_by_model(query, Task())
    cells = query.union_models([cells.select(kept, **build_output_labels(model, query)) for cells, model in counted])
    matrix = pool_matrix(cells, query)
    labels = matrix.get_columns(["actual", "predicted"])
    columns = [("actual", labels[0]), ("predicted", labels[1]), ("count", matrix["row_count"])]
    if has_weight:
        columns.append(("weight_sum", to_float(matrix["weight_sum"])))
    if normalize is not NULL:
        shares = [(normalize == axis, compute_share(matrix, query, axis)) for axis in get_args(Normalize.__value__)]
        columns.append(("share", case_when([*shares])))
    return query.build_result(matrix, columns, then_by=labels)


def pool_matrix(cells: Relation, query: BoundQuery) -> Relation:
    sums = {name: sum_of(cells[name]) for name in ("row_count", "weight_sum")}
    return cells.aggregate([*query.keys, "actual", "predicted"], **sums)


def build_output_labels(model: CountedModel, query: BoundQuery) -> dict[str, Expr]:
    """Return the labels in the source's types. A row with no weight has neither, so it is missing when scored again."""
    arguments = model.arguments
    if (is_provided(arguments.threshold.values) | ~arguments.scoring.positive.is_null()) is FALSE:
        # With invalid="wrong" the label is kept, since it already differs from every actual label.
        is_dropped = model.is_invalid & (query.invalid == "missing")
        actual, predicted = arguments.actual.values, when(is_dropped, None, nan_to_null(arguments.predicted.values))
        return {"actual": when(model.has_weight, nan_to_null(actual)), "predicted": when(model.has_weight, predicted)}
    labels = model.build_labels(query)
    return {"actual": labels["is_positive"], "predicted": when(model.has_weight, labels["is_predicted_positive"])}


def compute_share(cells: Relation, query: BoundQuery, normalize: Normalize) -> Expr:
    weight = when(~cells["actual"].is_null() & ~cells["predicted"].is_null(), cells["weight_sum"])
    partition = [*query.keys] if normalize == "all" else [*query.keys, normalize]
    return weight / over("sum", when(weight.is_null(), 0, weight), cells.get_columns(partition))
