"""Label metrics of a model and the baseline on the same rows: the delta method over the cells of all three labels.

Two pseudo-observations are spread over the cells in which exactly one model is correct. For either model alone they
are those of `evaluate`.
"""

from collections.abc import Mapping
from dataclasses import replace
from itertools import batched, product

from fourfold._estimators.binary import (
    CLASS_CELLS,
    add_pseudo_observations,
    compute_influences,
    get_counts,
    sum_samples,
)
from fourfold._estimators.clusters import compute_cell_cluster_effect, join_cluster_effects
from fourfold._estimators.delta_method import (
    ClassInfluence,
    add_class_influences,
    center_influence,
    count_pseudo_observations,
    join_cell_influences,
    sum_pseudo_squares,
    sum_pseudo_variance,
)
from fourfold._ir.expr import TRUE, Expr, bind_variables, when
from fourfold._ir.functions import coalesce, max_of, over, select_by_index, to_float
from fourfold._ir.record import flatten_records
from fourfold._ir.relation import Relation
from fourfold._metrics.averaging import build_multiclass_formula
from fourfold._metrics.formula import Formula
from fourfold._planning.grouping import Grouping, GroupSums
from fourfold._planning.label_counts import COLUMNS_PER_SCAN, count_cells, resolve_verb_task, validate_cells
from fourfold._planning.model_alignment import AlignedModels
from fourfold._planning.observations import WEIGHT_COLUMNS, Observations, broadcast_aggregates
from fourfold._planning.one_vs_rest import bind_class_variables, build_class_counts
from fourfold._planning.query import BoundQuery
from fourfold._stats.design import Sample
from fourfold._stats.hypothesis_tests import PairedEstimate, compute_error_variance
from fourfold._stats.inference import Inference
from fourfold._stats.variance import aggregate_variance, compute_variance

_SIDES = ("baseline", "model")
_PAIRED_CELL = ("actual", "baseline_predicted", "predicted", "is_complete", "label_type")
# The eight cells of two classes: each has the baseline's cell and the model's.
_CELL_PAIRS = {"_".join(pair): pair for names in CLASS_CELLS for pair in product(names, repeat=2)}


def estimate_label_differences(pairs: AlignedModels, formulas: Mapping[str, Formula], inference: Inference) -> Relation:
    """Return a row for each group, with `n`, `n_missing` and a PairedEstimate of each formula."""
    query, task = pairs.query, resolve_verb_task(pairs.query, formulas, *pairs.baseline.models)
    tables = []
    for batch in batched(query.models, COLUMNS_PER_SCAN - 1, strict=False):
        cells, (baseline, *models) = count_cells(query, [*pairs.baseline.models, *batch])
        cells, baseline = validate_cells(cells, baseline, query, task)
        baseline_labels = baseline.build_labels(query)
        for unchecked_model in models:
            model_cells, model = validate_cells(cells, unchecked_model, query, task)
            labels = model.build_labels(query)
            labels |= {f"baseline_{name}": baseline_labels[name] for name in ("predicted", "is_predicted_positive")}
            labels["is_complete"] &= baseline_labels["is_complete"]
            tables.append(model_cells.select([*query.row_keys, *query.cluster_keys, *WEIGHT_COLUMNS], **labels))
    observations = Observations(query.union_models(tables), query.keys)
    if task.is_binary is not TRUE:
        return _estimate_multiclass(observations, formulas, query, inference)

    sums = Grouping().sum_observations(lambda _: observations, _sum_cell_pairs, list(_CELL_PAIRS))
    estimates = {name: _estimate_binary(formula, sums, inference) for name, formula in formulas.items()}
    return sums.table.select([*sums.keys, "n", "n_missing"], **flatten_records(estimates))


def _is_logarithmic(formula: Formula, inference: Inference, baseline_center: Expr, center: Expr) -> Expr:
    """A metric with the bounds 0 and infinity is skewed, and only its logarithm is near normal."""
    is_ratio = coalesce(formula.low == 0, False) & formula.high.is_null() & ~formula.is_proportion
    return is_ratio & ~inference.is_classical & (baseline_center > 0) & (center > 0)


def _sum_cell_pairs(observations: Observations) -> dict[str, Expr]:
    actual, *predictions = observations.table.get_columns(
        ["is_positive", "baseline_is_predicted_positive", "is_predicted_positive"]
    )
    is_complete = ~actual.is_null() & ~predictions[0].is_null() & ~predictions[1].is_null()
    sums = observations.count_rows(is_complete)
    for name, pair in _CELL_PAIRS.items():
        flags = [flag if cell in ("tp", "fp") else ~flag for flag, cell in zip(predictions, pair, strict=True)]
        is_in_cell = (actual if pair[0] in CLASS_CELLS[0] else ~actual) & flags[0] & flags[1]
        sums |= observations.sample.sum_rows(is_in_cell).to_columns(name)
    return sums


def _estimate_binary(formula: Formula, sums: GroupSums, inference: Inference) -> PairedEstimate:
    cells = {name: Sample.from_columns(sums.table, name) for name in _CELL_PAIRS}
    classes = [[name for name, pair in _CELL_PAIRS.items() if pair[0] in names] for names in CLASS_CELLS]

    def get_matrix(cells: Mapping[str, Sample], side: int) -> dict[str, Sample]:
        return {
            cell: sum_samples({name: cells[name] for name, pair in _CELL_PAIRS.items() if pair[side] == cell})
            for names in CLASS_CELLS
            for cell in names
        }

    smoothed = add_pseudo_observations(cells, ~inference.is_classical, classes)
    smoothed |= {name: cells[name] for name, pair in _CELL_PAIRS.items() if pair[0] == pair[1]}
    matrices = [get_matrix(smoothed, side) for side in (0, 1)]
    values = [formula.evaluate_counts(get_counts(get_matrix(cells, side))) for side in (0, 1)]
    centers = [to_float(formula.evaluate_counts(get_counts(matrix))).alias("center") for matrix in matrices]
    is_logarithmic = _is_logarithmic(formula, inference, *centers)
    is_mcnemar = inference.is_classical & formula.has_fixed_trials

    def compute_side(matrix: Mapping[str, Sample], center: Expr) -> dict[str, Expr]:
        # McNemar's variance is that under the null hypothesis, so the influence values are not centered.
        offset = center / bind_variables(formula.trials, get_counts(matrix))
        return {
            cell: when(
                is_logarithmic, value / center, value + when(is_mcnemar, offset * formula.count_trials(cell), 0.0)
            )
            for cell, value in compute_influences(formula, matrix).items()
        }

    sides = list(map(compute_side, matrices, centers, strict=True))
    influences = {name: sides[1][model] - sides[0][baseline] for name, (baseline, model) in _CELL_PAIRS.items()}
    variance = compute_variance((influences[name], cell) for name, cell in smoothed.items())
    log_variances = [
        when(is_logarithmic, compute_variance((side[name], cell) for name, cell in matrix.items()))
        for side, matrix in zip(sides, matrices, strict=True)
    ]
    estimate = PairedEstimate(*[*values, *centers, formula.nullify_overflow(variance), *log_variances])
    return replace(estimate, **vars(compute_cell_cluster_effect(sums, influences, classes)))


def _build_class_influences(
    cells: Observations, formulas: Mapping[str, Formula], query: BoundQuery, inference: Inference
) -> Relation:
    """Return a row for each class, with each side's ClassInfluence, `value` and `smoothed` value of each formula."""
    # A side has the other's cells too, with no rows, so that both have the same classes.
    matrices = cells.table.repeat_rows(side=[0, 0, 1, 1], source=[0, 1, 0, 1])
    matrices = matrices.with_columns(
        predicted=select_by_index(matrices["source"], matrices.get_columns(["baseline_predicted", "predicted"])),
        **{name: when(matrices["side"] == matrices["source"], matrices[name], 0) for name in WEIGHT_COLUMNS},
    )
    side_keys, class_keys = (*cells.keys, "side"), (*cells.keys, "label")
    classes = build_class_counts(Observations(matrices, side_keys), query.labels)
    is_smoothed = over("max", when(classes["is_observed"], 1, 0), classes.get_columns(class_keys)) == 1
    classes = add_class_influences(classes, side_keys, formulas, query.scoring, inference, is_smoothed)

    columns = {}
    for name, formula in formulas.items():
        value = bind_class_variables(build_multiclass_formula(formula, query.scoring), classes, side_keys)
        columns[f"{name}_value"] = to_float(broadcast_aggregates(value, classes.get_columns(side_keys)))
        columns[f"{name}_smoothed"] = classes[f"{name}_smoothed"]
        columns |= flatten_records({name: ClassInfluence.from_relation(classes, name)})
    return classes.aggregate(
        class_keys,
        is_smoothed=max_of(when(classes["is_smoothed"], 1, 0)) == 1,
        **{name: max_of(classes[name]) for name in ("class_count", "row_weight", "total_weight")},
        **{
            f"{side}_{name}": value if value.op == "literal" else max_of(when(classes["side"] == index, value))
            for index, side in enumerate(_SIDES)
            for name, value in columns.items()
        },
    )


def _estimate_multiclass(
    observations: Observations, formulas: Mapping[str, Formula], query: BoundQuery, inference: Inference
) -> Relation:
    keys, cells = observations.keys, observations.pool_cells(_PAIRED_CELL)
    classes = _build_class_influences(cells, formulas, query, inference)
    influences: dict[str, dict[str, ClassInfluence]] = {side: {} for side in _SIDES}
    columns = {}
    for name, formula in formulas.items():
        centers = [classes[f"{side}_{name}_smoothed"] for side in _SIDES]
        is_logarithmic = _is_logarithmic(formula, inference, *centers)
        is_mcnemar = inference.is_classical & formula.is_multiclass_proportion
        for side, center in zip(_SIDES, centers, strict=True):
            factor, offset = (
                when(is_logarithmic, 1 / center, 1.0),
                when(is_mcnemar, center / classes["total_weight"], 0.0),
            )
            influence = ClassInfluence.from_relation(classes, f"{side}_{name}").rescale(factor, offset)
            influences[side][f"{side}_{name}"] = influence
            columns[f"{side}_{name}_pseudo"] = sum_pseudo_variance(classes, keys, influence)
            columns |= {
                f"{side}_{name}_{part}": max_of(classes[f"{side}_{name}_{part}"]) for part in ("value", "smoothed")
            }
        baseline, model = (influences[side][f"{side}_{name}"] for side in _SIDES)
        gains, losses = (
            sum_pseudo_squares(classes, keys, wrong.false_negative - correct.true_positive, wrong.false_positive)
            for wrong, correct in ((baseline, model), (model, baseline))
        )
        columns[f"{name}_pseudo"] = gains + losses
        columns[f"{name}_pseudo_rows"] = max_of(count_pseudo_observations(classes, formula, inference))

    rows = observations if observations.cluster_keys else cells
    rows, baseline_values = join_cell_influences(rows, classes, influences["baseline"], "baseline_predicted")
    rows, model_values = join_cell_influences(rows, classes, influences["model"])
    differences = {name: model_values[f"model_{name}"] - baseline_values[f"baseline_{name}"] for name in formulas}
    variances = {
        f"{name}_rows": aggregate_variance(value, rows.sample)
        for name, value in (baseline_values | model_values | differences).items()
    }
    table = cells.aggregate(**cells.count_rows()).join(classes.aggregate(keys, **columns), keys)
    table = table.join(rows.aggregate(**variances, sample_size=rows.sample.sum_rows().size), keys, "left")

    def build_estimate(name: str, formula: Formula) -> PairedEstimate:
        values, centers = ([table[f"{side}_{name}_{part}"] for side in _SIDES] for part in ("value", "smoothed"))
        row_count, error_size = table[f"{name}_pseudo_rows"], (formula.high - formula.low) / table["sample_size"]
        unsmoothed_variance = coalesce(compute_error_variance(error_size, inference), 0.0)
        variance, *log_variances = (
            table[f"{each}_rows"] + when(row_count > 0, row_count * table[f"{each}_pseudo"], unsmoothed_variance)
            for each in (name, *(f"{side}_{name}" for side in _SIDES))
        )
        is_logarithmic = _is_logarithmic(formula, inference, *centers)
        log_variances = [when(is_logarithmic, each) for each in log_variances]
        return PairedEstimate(*[*values, *centers, formula.nullify_overflow(variance), *log_variances])

    estimates = {name: build_estimate(name, formula) for name, formula in formulas.items()}
    table = table.select([*keys, "n", "n_missing"], **flatten_records(estimates))
    centered = {name: center_influence(rows, value) for name, value in differences.items()}
    return join_cluster_effects(table, rows, centered, rows["actual"])
