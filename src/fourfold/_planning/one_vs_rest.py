"""From cells to classes, each against the rest."""

from collections.abc import Mapping, Sequence

from fourfold._inputs.cells import DISTANCES, IS_LISTED, compute_distance
from fourfold._ir.checks import build_check
from fourfold._ir.expr import Expr, bind_variables, make_rewriter, when
from fourfold._ir.functions import coalesce, max_of, over, subtract_with_tolerance, sum_of, to_float
from fourfold._ir.kernels import CELLS, LABEL_OFFSET
from fourfold._ir.relation import Relation
from fourfold._planning.grouping import GroupSums, name_products
from fourfold._planning.label_set import NO_LABELS, LabelSet
from fourfold._planning.observations import Observations
from fourfold._planning.query import CLUSTER

MAX_CLASSES = 500_000
CLASS_CELL = ("actual", "predicted", "is_complete", "label_type")
CELL_NAMES: tuple[str, ...] = tuple(cell.value for cell in CELLS)


def build_class_counts(observations: Observations, labels: LabelSet = NO_LABELS) -> Relation:
    """Return a row for each class of each group, with a Sample for each of the four cells.

    Rows that were predicted as no class have a null label.
    """
    cells = observations.table.with_columns(is_requested=0)
    cells = cells.transform_if(labels.is_given, lambda table: table.union(_build_empty_cells(observations, labels)))
    roles = cells.repeat_rows(role=[0, 1])
    actual, predicted, is_complete = roles.get_columns(["actual", "predicted", "is_complete"])
    as_actual, is_correct = roles["role"] == 0, coalesce(actual == predicted, False)
    roles = roles.with_columns(label=when(as_actual, actual, when(is_complete, predicted)))

    is_support, weight = as_actual & is_complete, roles["weight_sum"]
    conditions = {
        "tp": is_support & is_correct,
        "fn": is_support & ~is_correct,
        "fp": ~as_actual & is_complete & ~is_correct,
    }
    classes = roles.aggregate(
        [*observations.keys, "label"],
        **{name: sum_of(weight, where) for name, where in conditions.items()},
        **{f"{name}_squared": sum_of(roles["squared_weight_sum"], where) for name, where in conditions.items()},
        **{
            distance.value: sum_of(weight * compute_distance(actual, predicted, power), is_support)
            for power, distance in DISTANCES.items()
        },
        n=sum_of(roles["row_count"], is_support),
        n_missing=sum_of(roles["row_count"], as_actual & ~is_complete),
        occurrences=sum_of(roles["row_count"], is_complete),
        is_requested=max_of(roles["is_requested"]),
        label_type=max_of(roles["label_type"]),
    )
    group, label = classes.get_columns(observations.keys), classes["label"]
    is_observed = ~label.is_null() & (classes["occurrences"] > 0)

    def sum_true_negatives(suffix: str) -> Expr:
        tp, fp, fn = classes.get_columns([f"tp{suffix}", f"fp{suffix}", f"fn{suffix}"])
        return subtract_with_tolerance(over("sum", tp + fn, group).alias("total"), tp + fp + fn)

    class_limit = build_check(
        over("sum", 1, group) > MAX_CLASSES,
        f"A group has more than {MAX_CLASSES:,} classes, which is the limit. Check that neither column is an id.",
    )
    return classes.apply_checks([class_limit]).with_columns(
        tn=sum_true_negatives(""),
        tn_squared=sum_true_negatives("_squared"),
        is_observed=is_observed,
        is_listed=when(labels.is_given, classes["is_requested"] == 1, is_observed),
        position=to_float(label) - over("min", to_float(label), group),
    )


def _build_empty_cells(observations: Observations, labels: LabelSet) -> Relation:
    """Return a cell with no rows for each of `labels`, so that every group has every listed class."""
    groups = observations.table.aggregate([*observations.keys, "label_type"])
    groups = labels.repeat_rows(groups, "actual", as_text=observations["actual"].dtype == "text")
    return groups.with_columns(
        predicted=groups["actual"], row_count=0, weight_sum=0, squared_weight_sum=0, is_complete=True, is_requested=1
    )


def join_cluster_products(classes: Relation, observations: Observations) -> GroupSums:
    """Add to the class counts of `observations` the products of each class's four cells."""
    keys = (*observations.keys, "label")
    if not observations.cluster_keys:
        return GroupSums(classes, keys)
    clusters = build_class_counts(Observations(observations.table, (*observations.keys, CLUSTER)))
    tp, fp, fn, tn = cells = [to_float(clusters[name]) for name in CELL_NAMES]
    values, names, total = dict(zip(CELL_NAMES, cells, strict=True)), name_products(CELL_NAMES), tp + fp + fn + tn
    sums = {name: sum_of(values[a] * values[b]) for (a, b), name in names.items()}
    sums[names["tn", "tn"]] = sum_of(tn * tn - total * total)
    table = classes.join(clusters.aggregate(keys, **sums, support_product=sum_of((tp + fn) * total)), keys, "left")
    products = {pair: coalesce(table[name], 0.0) for pair, name in names.items()}
    # A cluster in which a class does not occur has no row for it, and consists of true negatives.
    products["tn", "tn"] += over("sum", coalesce(table["support_product"], 0.0), table.get_columns(observations.keys))
    table = table.with_columns(**{names[pair]: product for pair, product in products.items()})
    return GroupSums(table, keys, {pair: table[name] for pair, name in names.items()})


def bind_class_variables(
    formula: Expr, classes: Relation, keys: Sequence[str], counts: Mapping[str, Expr] | None = None
) -> Expr:
    """Return a formula over sums over classes as an aggregate over `classes`, with `counts` for its four cells."""
    variables = [*CELLS, IS_LISTED, LABEL_OFFSET, *DISTANCES.values()]
    bound = bind_variables(formula, {each.value: classes[each.value] for each in variables} | dict(counts or {}))

    def replace_cumulative_sum(expr: Expr, _: object) -> Expr | None:
        if expr.op != "cumulative_sum":
            return None
        return over("sum", coalesce(expr.args[0], 0.0), classes.get_columns(keys), ascending=[classes["position"]])

    return make_rewriter(replace_cumulative_sum)(bound)
