"""Rank metrics of one column of scores, from the steps of its ROC curve."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from fourfold._estimators.clusters import join_cluster_effects
from fourfold._ir.expr import TRUE, Expr, bind_variables, make_rewriter, when
from fourfold._ir.functions import over
from fourfold._ir.kernels import FP, FP_ABOVE, NEGATIVES, POSITIVES, STEP_POSITIVE_WEIGHT, TP, TP_ABOVE
from fourfold._ir.ranking import bind_step_variables, build_cumulative_sums, build_ranking, split_weight_by_class
from fourfold._ir.record import flatten_records
from fourfold._ir.relation import Relation
from fourfold._metrics.score_metric import CLASS_MEAN, METRIC_VALUE, RankMetric
from fourfold._planning.observations import Observations, broadcast_aggregates
from fourfold._planning.score_rows import has_positive_weight
from fourfold._stats.design import Sample
from fourfold._stats.inference import Inference
from fourfold._stats.intervals import Estimate
from fourfold._stats.variance import Influence, Moments

RANK_CELL = ("is_positive", "score", "is_complete")
STEP_CLASSES = ("tp", "fp")  # the cumulative sums of the positives and of the negatives


def estimate_ranks(
    observations: Observations, metrics: Mapping[str, RankMetric], inference: Inference | None
) -> Relation:
    """Return an Estimate of each metric, from one sort. A group with no complete row is omitted."""
    ranking = ScoreRanking(observations, metrics, inference)
    if not observations.cluster_keys:
        return ranking.estimates
    rows, influences = ranking.join_influences(ranking.rows)
    return join_cluster_effects(
        ranking.estimates, Observations(rows, observations.keys), influences, rows["is_positive"]
    )


class ScoreRanking:
    """The rows of each group, ranked by the column `<prefix>score`."""

    def __init__(
        self,
        observations: Observations,
        metrics: Mapping[str, RankMetric],
        inference: Inference | None,
        prefix: str = "",
    ) -> None:
        self.keys, self.metrics, self.inference, self.prefix = observations.keys, metrics, inference, prefix
        self.rows = observations.table.filter(has_positive_weight(observations))
        self.score = f"{prefix}score"

    @cached_property
    def _steps(self) -> Relation:
        return build_steps(self.rows, self.keys, self.rows[self.score])

    @cached_property
    def estimates(self) -> Relation:
        """An Estimate of each metric for each group, if its rows are independent."""
        if self.inference is None:
            rows = self.rows.with_columns(score=self.rows[self.score])
            table = build_ranking(
                rows, self.keys, {f"{name}_rank": metric.body for name, metric in self.metrics.items()}
            )
            estimates = {name: Estimate(table[f"{name}_rank"]) for name in self.metrics}
            return table.select(self.keys, **flatten_records(estimates))
        estimates = {
            name: estimate_from_moments(metric, *self._aggregate_steps(metric), self.inference)
            for name, metric in self.metrics.items()
        }
        return self._steps.aggregate(self.keys, **flatten_records(estimates))

    def _aggregate_steps(self, metric: RankMetric) -> tuple[Expr, list[Moments]]:
        moments = [
            Moments.aggregate(
                bind_step_term(influence.term, self._steps, self.keys), get_step_sample(self._steps, name)
            )
            for influence, name in zip(metric.influences, STEP_CLASSES, strict=True)
        ]
        return bind_step_variables(metric.body, self._steps, self.keys), moments

    def join_influences(self, rows: Relation) -> tuple[Relation, dict[str, Expr]]:
        """Return `rows`, which are among the ranked ones, and each row's influence on each metric."""
        assert self.inference
        steps, columns = self._steps, {}
        for name, metric in self.metrics.items():
            influences = _bind_influences(metric, *self._aggregate_steps(metric), self.inference)
            for influence, class_name in zip(influences, STEP_CLASSES, strict=True):
                value = replace(influence, term=bind_step_term(influence.term, steps, self.keys)).value
                columns[f"{self.prefix}{name}_{class_name}"] = broadcast_aggregates(value, steps.get_columns(self.keys))
        rows = rows.join(steps.select(self.keys, **{self.score: steps["score"]}, **columns), [*self.keys, self.score])
        return rows, {
            name: when(rows["is_positive"], *(rows[f"{self.prefix}{name}_{each}"] for each in STEP_CLASSES))
            for name in self.metrics
        }


def build_steps(rows: Relation, keys: Sequence[str], score: Expr, is_included: Expr = TRUE) -> Relation:
    """Return a row for each distinct score, with the cumulative sums that `get_step_sample` reads."""
    weight, squared_weight = (when(is_included, value, 0) for value in vars(Sample.from_rows(rows)).values())
    sums = split_weight_by_class(rows["is_positive"], weight)
    if squared_weight is not weight:
        sums |= {
            f"{name}_squared": term for name, term in split_weight_by_class(rows["is_positive"], squared_weight).items()
        }
    return build_cumulative_sums(rows, keys, score, sums)


def get_step_sample(steps: Relation, class_name: str) -> Sample:
    """Return the rows of one class that have the step's score."""
    squared_name = f"{class_name}_squared" if f"{class_name}_squared" in steps.references else class_name
    return Sample(*(steps[name] - steps[f"{name}_above"] for name in (class_name, squared_name)))


def bind_step_term(term: Expr, steps: Relation, keys: Sequence[str]) -> Expr:
    """Return the term of an Influence for each step."""
    values = {each.value: steps[each.value] for each in (TP, FP, TP_ABOVE, FP_ABOVE)}
    values[STEP_POSITIVE_WEIGHT.value] = get_step_sample(steps, "tp").weight_sum

    def replace_cumulative_sum(expr: Expr, rewrite: Callable[[Expr], Expr]) -> Expr | None:
        if expr.op != "cumulative_sum":
            return None
        return over("sum", rewrite(expr.args[0]), steps.get_columns(keys), ascending=[steps["score"]])

    return make_rewriter(replace_cumulative_sum)(bind_variables(term, values))


def _bind_influences(
    metric: RankMetric, value: Expr, moments: Sequence[Moments], inference: Inference
) -> list[Influence]:
    """Bind the center and scale of each class's Influence."""
    totals = {POSITIVES.value: moments[0].weight_sum, NEGATIVES.value: moments[1].weight_sum, METRIC_VALUE.value: value}
    influences = []
    for influence, own in zip(metric.influences, moments, strict=True):
        # DeLong's variance has the factor n / (n - 1) in each class.
        correction = when(inference.is_classical & bool(metric.from_auc), own.sample.bessel_factor.sqrt(), 1.0)
        center, scale = (
            bind_variables(each, totals | {CLASS_MEAN.value: own.mean}) for each in (influence.center, influence.scale)
        )
        influences.append(Influence(influence.term, center, scale * correction))
    return influences


def estimate_from_moments(
    metric: RankMetric, value: Expr, moments: Sequence[Moments], inference: Inference
) -> Estimate:
    """`moments` are those of the terms of the metric's influences, over the positives and over the negatives."""
    positives, negatives = (each.sample for each in moments)
    estimate = Estimate(value, value, sample_size=(positives + negatives).size)
    if metric.error_cost is None:
        # The Kolmogorov-Smirnov quantile bounds the overestimate, and half the normal quantile the underestimate.
        scale = (1 / positives.size + 1 / negatives.size).sqrt()
        quantile = ((2 / (1 - inference.level)).log() / 2).sqrt()
        return replace(estimate, variance=scale**2 / 4, bias=scale * (quantile - inference.critical_value / 2))
    first, second = (
        own.compute_variance(influence.center, influence.scale)
        for own, influence in zip(moments, _bind_influences(metric, value, moments, inference), strict=True)
    )
    return replace(
        estimate, variance=first + second, error_size=metric.error_cost * metric.row_share(positives, negatives)
    )
