"""Label metrics of many classes, and averages over classes."""

from collections.abc import Mapping, Sequence

from fourfold._estimators.binary import complete_estimate
from fourfold._estimators.clusters import join_cluster_effects
from fourfold._estimators.delta_method import (
    ClassInfluence,
    add_class_influences,
    center_influence,
    count_pseudo_observations,
    get_support,
    join_cell_influences,
    sum_pseudo_variance,
)
from fourfold._inputs.options import ScoringOptions
from fourfold._ir.expr import TRUE, Expr, when
from fourfold._ir.functions import max_of, sum_of, to_float
from fourfold._ir.record import NULL_FLOAT, flatten_records
from fourfold._ir.relation import Relation
from fourfold._metrics.averaging import build_multiclass_formula
from fourfold._metrics.formula import Formula
from fourfold._planning.observations import Observations
from fourfold._planning.one_vs_rest import CLASS_CELL, bind_class_variables, build_class_counts
from fourfold._planning.query import BoundQuery
from fourfold._stats.design import Sample
from fourfold._stats.intervals import Estimate
from fourfold._stats.variance import aggregate_variance, compute_variance


def aggregate_classes(
    classes: Relation, keys: Sequence[str], formulas: Mapping[str, Formula], scoring: ScoringOptions, **columns: Expr
) -> Relation:
    """Return `n`, `n_missing`, the `support` of the listed classes, and an Estimate with only its value."""
    estimates = {
        name: Estimate(to_float(bind_class_variables(build_multiclass_formula(formula, scoring), classes, keys)))
        for name, formula in formulas.items()
    }
    sums = {"n": sum_of(classes["n"]), "n_missing": sum_of(classes["n_missing"])}
    support = sum_of(get_support(classes).weight_sum, classes["is_listed"])
    return classes.aggregate(keys, **sums, support=support, **flatten_records(estimates), **columns)


def estimate_multiclass(observations: Observations, formulas: Mapping[str, Formula], query: BoundQuery) -> Relation:
    """Return the columns of `aggregate_classes`, with variances if the query has intervals.

    The query's `average` may be one of the keys.
    """
    keys, scoring, inference = observations.keys, query.scoring, query.inference
    if inference is None:
        return aggregate_classes(build_class_counts(observations, query.labels), keys, formulas, scoring)

    cells = observations.pool_cells(CLASS_CELL)
    classes = build_class_counts(cells, query.labels)
    # A proportion needs no gradient, unless it has clusters.
    differentiated = {
        name: formula
        for name, formula in formulas.items()
        if observations.cluster_keys or formula.is_multiclass_proportion is not TRUE
    }
    classes = add_class_influences(classes, keys, differentiated, scoring, inference, classes["is_observed"])
    influences = {name: ClassInfluence.from_relation(classes, name) for name in differentiated}
    columns = {name: sum_of(classes[name]) for name in ("tp", "tp_squared", "fn", "fn_squared")}
    for name, formula in differentiated.items():
        columns[f"{name}_smoothed"] = max_of(classes[f"{name}_smoothed"])
        columns[f"{name}_pseudo_rows"] = max_of(count_pseudo_observations(classes, formula, inference))
        columns[f"{name}_pseudo_variance"] = sum_pseudo_variance(classes, keys, influences[name])
    table = aggregate_classes(classes, keys, formulas, scoring, **columns)
    if differentiated:
        rows = observations if observations.cluster_keys else cells
        rows, values = join_cell_influences(rows, classes, influences)
        variances = {f"{name}_row_variance": aggregate_variance(value, rows.sample) for name, value in values.items()}
        table = table.join(rows.aggregate(**variances), keys, "left")

    correct, incorrect, overall = Sample.from_columns(table, "tp"), Sample.from_columns(table, "fn"), get_support(table)
    shares = [sample.weight_sum / overall.weight_sum / overall.weight_sum for sample in (incorrect, correct)]
    proportion_variance = compute_variance(zip(shares, (correct, incorrect), strict=True))

    def build_estimate(name: str, formula: Formula) -> Estimate:
        value, is_proportion = table[f"{name}_value"], formula.is_multiclass_proportion
        center, row_variance, pseudo_rows, pseudo_variance = (
            table.references.get(f"{name}_{part}", NULL_FLOAT)
            for part in ("smoothed", "row_variance", "pseudo_rows", "pseudo_variance")
        )
        variance = formula.nullify_overflow(row_variance + when(pseudo_rows > 0, pseudo_rows * pseudo_variance, 0.0))
        estimate = Estimate(
            value, when(is_proportion, value, center), when(is_proportion, proportion_variance, variance)
        )
        return complete_estimate(estimate, formula, is_proportion, overall, overall, pseudo_rows > 0)

    estimates = {name: build_estimate(name, formula) for name, formula in formulas.items()}
    table = table.select([*keys, "n", "n_missing", "support"], **flatten_records(estimates))
    if not observations.cluster_keys:
        return table
    centered = {name: center_influence(rows, value) for name, value in values.items()}
    return join_cluster_effects(table, rows, centered, rows["actual"])
