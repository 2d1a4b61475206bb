"""Label metrics of two classes, from the four cells of the confusion matrix."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from fourfold._estimators.clusters import compute_cell_cluster_effect
from fourfold._inputs.cells import sum_confusion_cells
from fourfold._ir.autodiff import differentiate
from fourfold._ir.expr import TRUE, Expr, bind_variables, when
from fourfold._ir.functions import coalesce, sum_horizontal, sum_of, to_float
from fourfold._ir.kernels import CELLS
from fourfold._ir.record import flatten_records
from fourfold._ir.relation import Relation
from fourfold._metrics.formula import Formula
from fourfold._planning.grouping import Grouping, GroupSums, Observe
from fourfold._planning.observations import Observations
from fourfold._planning.one_vs_rest import CELL_NAMES
from fourfold._stats.design import ZERO, Sample
from fourfold._stats.inference import Inference
from fourfold._stats.intervals import Estimate
from fourfold._stats.variance import compute_variance

type Cells = Mapping[str, Sample]

CLASS_CELLS = (("tp", "fn"), ("fp", "tn"))  # by actual class


def sum_cells(observations: Observations) -> dict[str, Expr]:
    labels = observations["is_positive"], observations["is_predicted_positive"]
    sums = {"all_rows": sum_of(observations["row_count"])}
    for suffix, name in {"": "weight_sum", "_squared": "squared_weight_sum", "_rows": "row_count"}.items():
        sums |= {cell + suffix: value for cell, value in sum_confusion_cells(*labels, observations[name]).items()}
    return sums


def estimate_binary(
    observe: Observe, grouping: Grouping, formulas: Mapping[str, Formula], inference: Inference | None
) -> Relation:
    """Return a row for each group, with `n`, `n_missing` and an Estimate of each formula."""
    sums = grouping.sum_observations(observe, sum_cells, CELL_NAMES)
    n = sum_horizontal([sums[f"{name}_rows"] for name in CELL_NAMES])
    estimates = {name: estimate_formula(formula, sums, inference) for name, formula in formulas.items()}
    return sums.table.select(sums.keys, n=n, n_missing=sums["all_rows"] - n, **flatten_records(estimates))


def estimate_formula(formula: Formula, sums: GroupSums, inference: Inference | None) -> Estimate:
    cells = {name: Sample.from_columns(sums.table, name) for name in CELL_NAMES}
    value = formula.evaluate_counts(get_counts(cells))
    if inference is None:
        return Estimate(value)
    smoothed = add_pseudo_observations(cells, ~formula.is_proportion & ~inference.is_classical)
    influences = compute_influences(formula, smoothed)
    variance = compute_variance((influences[name], cell) for name, cell in smoothed.items())
    trials = Sample(
        bind_variables(formula.trials, get_counts(cells)),
        bind_variables(formula.trials, {name: cell.squared_weight_sum for name, cell in cells.items()}),
    )
    estimate = Estimate(
        value, to_float(formula.evaluate_counts(get_counts(smoothed))), formula.nullify_overflow(variance)
    )
    effect = compute_cell_cluster_effect(sums, influences, CLASS_CELLS)
    return replace(
        complete_estimate(estimate, formula, formula.is_proportion, trials, sum_samples(cells)), **vars(effect)
    )


def complete_estimate(
    estimate: Estimate, formula: Formula, is_proportion: Expr, trials: Sample, overall: Sample, is_smoothed: Expr = TRUE
) -> Estimate:
    """Set the fields that follow from the kind of formula. If `is_smoothed`, the variance has pseudo-observations."""
    width = formula.high - formula.low
    # The gradients of a constant formula cancel, up to rounding errors.
    is_constant = estimate.variance * overall.size**2 <= 1e-13 * coalesce(width, estimate.center) ** 2
    has_bound = ~formula.low.is_null() | ~formula.high.is_null()
    error_size = when(is_constant | ~is_smoothed, when(has_bound, coalesce(width, 1.0) / overall.size), 0.0)
    return replace(
        estimate,
        error_size=when(is_proportion, trials.estimate_row_weight(overall) / trials.weight_sum, error_size),
        sample_size=when(is_proportion, trials.size, overall.size),
        is_proportion=is_proportion,
        is_formula=~is_proportion,
    )


def get_counts(cells: Cells) -> dict[str, Expr]:
    return {name: cell.weight_sum for name, cell in cells.items()}


def sum_samples(cells: Cells) -> Sample:
    first, *others = cells.values()
    return sum(others, first)


def add_pseudo_observations(
    cells: Cells, is_enabled: Expr, classes: Sequence[Sequence[str]] = CLASS_CELLS
) -> dict[str, Sample]:
    """Add half a row to each cell, with the typical weight of its actual class."""
    smoothed = {}
    for names in classes:
        weight = sum_samples({name: cells[name] for name in names}).estimate_row_weight(sum_samples(cells))
        for name in names:
            sums = zip(vars(cells[name].add_rows(0.5, weight)).values(), vars(cells[name]).values(), strict=True)
            smoothed[name] = Sample(
                *(when(is_enabled, new, to_float(old)).alias(f"smoothed_{name}") for new, old in sums)
            )
    return smoothed


def compute_influences(formula: Formula, cells: Cells) -> dict[str, Expr]:
    """Return the centered gradient of `formula` by each cell."""
    counts = get_counts(cells)
    gradients = {
        cell.value: bind_variables(differentiate(formula.binary, cell), counts).alias("gradient") for cell in CELLS
    }
    mean = sum_horizontal([gradients[name] * counts[name] for name in counts]) / sum_samples(cells).weight_sum
    mean = ZERO if formula.is_scale_invariant else mean.alias("mean")
    return {name: gradient - mean for name, gradient in gradients.items()}
