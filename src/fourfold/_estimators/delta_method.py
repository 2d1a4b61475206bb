"""The delta method for many classes, at a cost that follows the filled cells of the confusion matrix.

The influence of a cell is a term of its actual class plus a term of its predicted class. The two pseudo-observations,
one spread over the diagonal and one over the other cells, therefore have sums in closed form.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from fourfold._inputs.cells import DISTANCES, compute_distance
from fourfold._inputs.options import ScoringOptions
from fourfold._ir.autodiff import differentiate
from fourfold._ir.expr import Expr, bind_variables, is_constant, when
from fourfold._ir.functions import coalesce, over, sum_horizontal, sum_of, to_float
from fourfold._ir.kernels import CELLS
from fourfold._ir.record import Record, flatten_records
from fourfold._ir.relation import Relation
from fourfold._metrics.averaging import build_multiclass_formula
from fourfold._metrics.formula import Formula
from fourfold._planning.observations import Observations, broadcast_aggregates
from fourfold._planning.one_vs_rest import bind_class_variables
from fourfold._stats.design import ZERO, Sample
from fourfold._stats.inference import Inference


@dataclass(frozen=True, eq=False)
class ClassInfluence(Record):
    """The influence of a row on a formula, by what the row is for one class."""

    true_positive: Expr
    false_negative: Expr
    false_positive: Expr
    distance: Expr  # for each unit of distance between the two labels
    squared_distance: Expr

    def rescale(self, factor: Expr, offset: Expr = ZERO) -> ClassInfluence:
        """Return `influence * factor + offset` for every cell."""
        scaled = ClassInfluence(*(value if is_constant(value, 0) else value * factor for value in vars(self).values()))
        return replace(
            scaled, true_positive=scaled.true_positive + offset, false_negative=scaled.false_negative + offset
        )


def get_support(classes: Relation) -> Sample:
    return Sample.from_columns(classes, "tp") + Sample.from_columns(classes, "fn")


def count_pseudo_observations(classes: Relation, formula: Formula, inference: Inference) -> Expr:
    """Return the rows that each class gets on the diagonal, and again off it. Such a row would have no distance."""
    is_enabled = ~inference.is_classical & ~formula.is_ordinal & (classes["class_count"] > 1)
    return when(is_enabled, 1 / classes["class_count"], 0.0)


def add_class_influences(
    classes: Relation,
    keys: Sequence[str],
    formulas: Mapping[str, Formula],
    scoring: ScoringOptions,
    inference: Inference,
    is_smoothed: Expr,
) -> Relation:
    """Add each formula's centered ClassInfluence and its `<name>_smoothed` value, with pseudo-observations.

    Those go to the classes where `is_smoothed` holds, which number `class_count`, and have the weight `row_weight`.
    """
    group, support = classes.get_columns(keys), get_support(classes)
    overall = Sample(*(over("sum", value, group) for value in vars(support).values()))
    classes = classes.with_columns(
        is_smoothed=is_smoothed,
        class_count=over("sum", when(is_smoothed, 1, 0), group),
        row_weight=when(is_smoothed, coalesce(support.estimate_row_weight(overall), 0.0), 0.0),
        total_weight=overall.weight_sum,
    )
    columns: dict[str, Expr] = {}
    for name, formula in formulas.items():
        row_count = count_pseudo_observations(classes, formula, inference)
        own, total = (
            ZERO if row_count is ZERO else row_count * weight
            for weight in (classes["row_weight"], over("sum", classes["row_weight"], group))
        )
        received = when(classes["is_smoothed"], coalesce((total - own) / (classes["class_count"] - 1), 0.0), 0.0)
        added = {"tp": own, "fn": own, "fp": received, "tn": 2 * (total - own) - received}
        counts = {cell: (classes[cell] + weight).alias(f"smoothed_{cell}") for cell, weight in added.items()}

        def evaluate_per_class(expr: Expr, counts: Mapping[str, Expr] = counts) -> Expr:
            return broadcast_aggregates(bind_class_variables(expr, classes, keys, counts), group)

        multiclass, variables = build_multiclass_formula(formula, scoring), [*CELLS, *DISTANCES.values()]
        gradients = [evaluate_per_class(differentiate(multiclass, each)).alias("gradient") for each in variables]
        tp, fp, fn, tn, *distances = gradients
        # A row is also a true negative of every other class.
        shift = broadcast_aggregates(sum_of(tn), group)
        if not formula.is_scale_invariant:
            values = {each.value: classes[each.value] for each in DISTANCES.values()} | counts
            terms = [
                sum_of(gradient * bind_variables(each, values))
                for gradient, each in zip(gradients, variables, strict=True)
            ]
            shift -= broadcast_aggregates(sum_horizontal(terms), group) / (classes["total_weight"] + 2 * total)
        columns |= flatten_records({name: ClassInfluence(tp - tn + shift, fn - tn + shift, fp - tn, *distances)})
        columns[f"{name}_smoothed"] = to_float(evaluate_per_class(multiclass))
    return classes.with_columns(**columns)


def join_cell_influences(
    cells: Observations, classes: Relation, influences: Mapping[str, ClassInfluence], predicted: str = "predicted"
) -> tuple[Observations, dict[str, Expr]]:
    """Return the complete cells, and each one's influence values if the column `predicted` is the prediction."""
    keys = cells.keys
    by_predicted = {f"{name}_false_positive": influence.false_positive for name, influence in influences.items()}
    by_actual = {name: value for name, value in flatten_records(influences).items() if name not in by_predicted}
    table = cells.table.filter(cells["is_complete"])
    for role, columns in {"actual": by_actual, predicted: by_predicted}.items():
        table = table.join(classes.select(keys, **{role: classes["label"]}, **columns), [*keys, role])
    labels = table["actual"], table[predicted]

    def compute_influence(name: str) -> Expr:
        influence = ClassInfluence.from_relation(table, name)
        # A table macro has the distance terms for every metric, also for text, which has no distance.
        distance_terms = [
            getattr(influence, each.value) * coalesce(compute_distance(*labels, power), 0.0)
            for power, each in DISTANCES.items()
            if not is_constant(getattr(influences[name], each.value), 0)
        ]
        incorrect = sum_horizontal([influence.false_negative, influence.false_positive, *distance_terms])
        return when(labels[0] == labels[1], influence.true_positive, incorrect).alias("influence")

    return Observations(table, keys), {name: compute_influence(name) for name in influences}


def center_influence(cells: Observations, influence: Expr) -> Expr:
    """Center on the rows without pseudo-observations."""
    mean = sum_of(cells["weight_sum"] * influence) / sum_of(cells["weight_sum"])
    return influence - broadcast_aggregates(mean, cells.table.get_columns(cells.keys))


def sum_pseudo_squares(classes: Relation, keys: Sequence[str], actual_term: Expr, predicted_term: Expr = ZERO) -> Expr:
    """Return the variance that one row in each class adds, spread over the other classes as its predictions.

    The row's influence is `actual_term` of its own class plus `predicted_term` of the predicted one.
    """
    mean_square = actual_term**2
    if predicted_term is not ZERO:
        group, is_smoothed = classes.get_columns(keys), classes["is_smoothed"]
        first, second = (
            broadcast_aggregates(sum_of(term, is_smoothed), group) - term
            for term in (predicted_term, predicted_term**2)
        )
        mean_square += (2 * actual_term * first + second) / (classes["class_count"] - 1)
    return sum_of(classes["row_weight"] ** 2 * mean_square, classes["is_smoothed"])


def sum_pseudo_variance(classes: Relation, keys: Sequence[str], influence: ClassInfluence) -> Expr:
    """Return the variance that one correct and one incorrect row in each class add."""
    incorrect = sum_pseudo_squares(classes, keys, influence.false_negative, influence.false_positive)
    return sum_pseudo_squares(classes, keys, influence.true_positive) + incorrect
