"""The AUC of the rest of each segment, in time that is linear in the rows.

A row's placement is the weight of the other class above it. In the rest, that is its placement among all rows minus
its placement in the segment. The latter changes only at the segment's own scores, so a sum over all rows needs only
cumulative sums at those.
"""

from collections.abc import Mapping

from fourfold._estimators.ranks import (
    RANK_CELL,
    STEP_CLASSES,
    build_steps,
    estimate_from_moments,
    estimate_ranks,
    get_step_sample,
)
from fourfold._ir.expr import Expr, when
from fourfold._ir.functions import any_of, clip, coalesce, over, sum_of, to_float
from fourfold._ir.record import flatten_records
from fourfold._ir.relation import Relation
from fourfold._metrics.score_metric import RankMetric
from fourfold._planning.grouping import Observe
from fourfold._planning.score_rows import has_positive_weight
from fourfold._planning.segmentation import SEGMENT, Segmentation, append_rests, is_compared
from fourfold._stats.inference import Inference
from fourfold._stats.variance import Moments

# Subtraction would lose the precision of a small rest. The rest of a segment with this share of a class is ranked
# like any group, which happens at most twice for each feature.
_DOMINANT_SHARE = 0.9

_OTHER_CLASS = dict(zip(STEP_CLASSES, reversed(STEP_CLASSES), strict=True))


def estimate_segment_aucs(
    observe: Observe, segmentation: Segmentation, metrics: Mapping[str, RankMetric], inference: Inference
) -> Relation:
    """Return what `estimate_ranks` does for each segment and its rest. Each metric must have `from_auc`."""
    cells = segmentation.split_observations(observe, RANK_CELL)
    feature, keys = (*cells.keys, "feature"), (*cells.keys, *SEGMENT)
    rows = cells.table.filter(has_positive_weight(cells))
    all_steps = build_steps(rows, feature, rows["score"], is_compared(rows))

    totals, step_columns = {}, {}
    for name, other in _OTHER_CLASS.items():
        sample, placement = get_step_sample(all_steps, name), _get_placement(all_steps, other)
        totals[f"total_{name}"] = Moments.aggregate(placement, sample)
        step_columns[f"{name}_placement"] = placement
        for index, term in enumerate(
            (sample.weight_sum, sample.squared_weight_sum, sample.squared_weight_sum * placement)
        ):
            cumulative = over("sum", term, all_steps.get_columns(feature), ascending=[all_steps["score"]])
            step_columns |= {f"{name}_tied_{index}": term, f"{name}_below_{index}": cumulative - term}
    steps = build_steps(rows, keys, rows["score"])
    steps = steps.join(all_steps.select([*feature, "score"], **step_columns), [*feature, "score"])
    removed = {f"removed_{name}": _sum_removed_moments(steps, name) for name in STEP_CLASSES}
    table = cells.aggregate(SEGMENT).join(all_steps.aggregate(feature, **flatten_records(totals)), feature)
    table = table.join(steps.aggregate(keys, **flatten_records(removed)), keys, "left")

    moments, shares = [], []
    for name in STEP_CLASSES:
        total, part = (Moments.from_relation(table, f"{prefix}_{name}") for prefix in ("total", "removed"))
        sums = zip(vars(total).values(), vars(part).values(), strict=True)
        moments.append(Moments(*(whole - when(table["has_reference"], 0, coalesce(own, 0)) for whole, own in sums)))
        shares.append(1 - moments[-1].weight_sum / total.weight_sum)
    is_dominant = any_of(coalesce(share > _DOMINANT_SHARE, False) for share in shares)
    auc = clip(1 - moments[0].mean / moments[1].weight_sum, 0.0, 1.0)
    estimates = {
        name: estimate_from_moments(metric, metric.from_auc(auc), moments, inference)
        for name, metric in metrics.items()
        if metric.from_auc
    }
    rests = table.filter(~is_dominant).select(keys, is_rest=1, **flatten_records(estimates))
    return estimate_ranks(append_rests(cells, RANK_CELL, table.filter(is_dominant)), metrics, inference).union(rests)


def _get_placement(steps: Relation, class_name: str) -> Expr:
    """Return the weight of a class above each step. A tie counts half."""
    return (steps[class_name] + steps[f"{class_name}_above"]) / 2


def _sum_removed_moments(steps: Relation, name: str) -> Moments:
    """Return by how much the Moments of one class's placements shrink without the segment."""
    other = _OTHER_CLASS[name]
    placement, above, through = _get_placement(steps, other), to_float(steps[f"{other}_above"]), to_float(steps[other])
    own = Moments.aggregate(steps[f"{name}_placement"] - placement, get_step_sample(steps, name))
    tied, below = ([steps[f"{name}_{part}_{index}"] for index in range(3)] for part in ("tied", "below"))
    # Over all rows of the class: the sum of each term times the placement in the segment, and times its square.
    linear = [sum_of((through - above) * (below[index] + tied[index] / 2)) for index in range(3)]
    quadratic = sum_of((through**2 - above**2) * below[1] + (placement**2 - above**2) * tied[1])
    return Moments(
        own.weight_sum,
        own.term_sum + linear[0],
        own.squared_weight_sum,
        own.first_moment + linear[1],
        own.second_moment + 2 * linear[2] - quadratic,
    )
