"""The groups of a result. One observation can belong to several: totals, rolling windows, the rest of each segment."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import combinations_with_replacement

from fourfold._ir.checks import Check, build_check, enable_checks
from fourfold._ir.expr import TRUE, Expr, IntoExpr, literal, when
from fourfold._ir.functions import coalesce, concat, count, over, sum_of, to_float
from fourfold._ir.relation import Relation
from fourfold._planning.observations import Observations
from fourfold._planning.periods import truncate_time
from fourfold._planning.query import MODEL, PERIOD

LEVEL, IS_REST = "level", "is_rest"

# A plan may repeat each observation this often, or more often up to this many rows in total.
MAX_REPETITIONS, MAX_REPEATED_ROWS = 31, 5_000_000

type Observe = Callable[[Sequence[str]], Observations]  # returns observations that have these further columns
type BuildSums = Callable[[Observations], Mapping[str, Expr]]
type Products = Mapping[tuple[str, str], Expr]


@dataclass(frozen=True, eq=False)
class GroupSums:
    """A row of sums for each group. With clusters, also the sums over clusters of products of the cluster's sums."""

    table: Relation
    keys: tuple[str, ...]
    products: Products = field(default_factory=dict)  # for each unordered pair of names
    cross_products: Products = field(default_factory=dict)  # of a segment's sum and one of its rest

    def __getitem__(self, name: str) -> Expr:
        return self.table[name]


def name_products(terms: Iterable[str]) -> dict[tuple[str, str], str]:
    return {pair: f"product_{index}" for index, pair in enumerate(combinations_with_replacement(terms, 2))}


def sum_columns(table: Relation, names: Iterable[str]) -> dict[str, Expr]:
    return {name: sum_of(table[name]) for name in names}


def subtract_sums(total: Expr, part: Expr) -> Expr:
    """Sums of floats have rounding errors, which must not remain where `part` is all of `total`."""
    rest = total - part
    return rest if rest.dtype == "integer" else when(abs(rest) > abs(total) * 1e-13, rest, 0.0)


def check_repetitions(repeated_count: Expr, original_count: IntoExpr, cause: IntoExpr, hint: str) -> Check:
    return build_check(
        (repeated_count > MAX_REPEATED_ROWS) & (repeated_count > MAX_REPETITIONS * literal(original_count)),
        *(cause, " takes ", repeated_count, f" rows; the limit is {MAX_REPEATED_ROWS:,}, or {MAX_REPETITIONS} "),
        f"times the input if that is more. {hint}",
    )


@dataclass(frozen=True, eq=False)
class Grouping:
    """Groups by the keys of the observations."""

    def get_keys(self, keys: tuple[str, ...]) -> tuple[str, ...]:
        return keys

    def assign_observations(self, observe: Observe, cell: Sequence[str]) -> Observations:
        """Return each observation once for each of its groups. Those that have the same `cell` may be pooled."""
        return observe(())

    def sum_observations(self, observe: Observe, build_sums: BuildSums, cluster_terms: Sequence[str] = ()) -> GroupSums:
        """Return the sums of each group, and the products of `cluster_terms`. No source row is repeated for this."""
        observations = observe(())
        sums = build_sums(observations)
        table = observations.aggregate(observations.cluster_keys if cluster_terms else (), **sums)
        pooled = self._regroup_sums(Observations(table, observations.keys), list(sums))
        if not pooled.cluster_keys:
            return GroupSums(pooled.table, pooled.keys)
        names = name_products(cluster_terms)
        products = {name: sum_of(to_float(pooled[a]) * pooled[b]) for (a, b), name in names.items()}
        table = pooled.aggregate(**sum_columns(pooled.table, sums), **products)
        return GroupSums(table, pooled.keys, {pair: table[name] for pair, name in names.items()})

    def _regroup_sums(self, sums: Observations, names: Sequence[str]) -> Observations:
        return sums


@dataclass(frozen=True, eq=False)
class OverlappingGrouping(Grouping):
    """Adds totals, rolling windows or both."""

    has_totals: bool
    period_count: Expr
    every: Expr

    def get_keys(self, keys: tuple[str, ...]) -> tuple[str, ...]:
        return (*keys, LEVEL) if self.has_totals else keys

    def assign_observations(self, observe: Observe, cell: Sequence[str]) -> Observations:
        return self._repeat_observations(observe(()))

    def _regroup_sums(self, sums: Observations, names: Sequence[str]) -> Observations:
        if (self.period_count > MAX_REPETITIONS) is TRUE and not sums.cluster_keys:
            return self._sum_long_windows(_add_rollup(sums) if self.has_totals else sums, names)
        repeated = self._repeat_observations(sums)
        return replace(repeated, table=repeated.aggregate(sums.cluster_keys, **sum_columns(repeated.table, names)))

    def _sum_long_windows(self, sums: Observations, names: Sequence[str]) -> Observations:
        """Return the sums over each window, as all that has entered it minus all that has left it."""
        table = sums.table.repeat_rows(is_exit=[0, 1])
        period, is_entry = table[PERIOD], table["is_exit"] == 0
        exit_period = truncate_time(period, self.every, self.period_count).alias("exit_period")
        # A missing or infinite time has no later period, and is a series of its own.
        is_finite = coalesce(exit_period > period, False)
        series = {"is_finite": is_finite, "infinite_period": when(~is_finite, period)}
        shifted = truncate_time(period, self.every, table["is_exit"] * self.period_count)
        table = table.filter(is_entry | is_finite).with_columns(**series, **{PERIOD: shifted})
        events = {"entered": is_entry, "left": ~is_entry}
        changes = {f"{name}_{event}": sum_of(table[name], where) for name in names for event, where in events.items()}
        table = table.aggregate([*sums.keys, *series], **changes, entry_count=count(is_entry))
        partition = table.get_columns(key for key in (*sums.keys, *series) if key != PERIOD)
        totals = {name: over("sum", table[name], partition, ascending=[table[PERIOD]]) for name in changes}
        windows = {name: subtract_sums(totals[f"{name}_entered"], totals[f"{name}_left"]) for name in names}
        return replace(sums, table=table.with_columns(**windows).filter(table["entry_count"] > 0))

    def _repeat_observations(self, observations: Observations) -> Observations:
        if observations.pending_checks is not None or observations.cluster_keys:  # then they grow with the rows
            cause = concat("With cluster or a rank metric, rolling=", self.period_count)
            hint = "Pass a smaller rolling with a longer every, or fewer rows."
            check = check_repetitions(over("sum", 1) * self.period_count, 0, cause, hint)
            checks = enable_checks([check], self.period_count > MAX_REPETITIONS)
            observations = replace(observations, table=observations.table.apply_checks(checks))
        observations = _add_rollup(observations) if self.has_totals else observations
        apply_window = partial(self._apply_rolling_window, keys=observations.keys)
        return replace(observations, table=observations.table.transform_if(self.period_count > 1, apply_window))

    def repeat_lags(self, table: Relation) -> Relation:
        return table.repeat_rows(lag=range(self.period_count.value))

    def _apply_rolling_window(self, table: Relation, keys: Sequence[str]) -> Relation:
        """Repeat each observation in the following periods of its window, if its group has rows in them."""
        table = self.repeat_lags(table)
        shifted = truncate_time(table[PERIOD], self.every, table["lag"])
        is_later = shifted > table[PERIOD]  # a missing or infinite time has no later period
        table = table.filter((table["lag"] == 0) | is_later).with_columns(**{PERIOD: shifted})
        return table.filter(over("min", table["lag"], table.get_columns(keys)) == 0)


def _add_rollup(observations: Observations) -> Observations:
    """Repeat the observations for each shorter prefix of the keys, with the other keys null."""
    rollup_keys = [key for key in observations.keys if key != MODEL]
    table = observations.table.repeat_rows(prefix_length=range(len(rollup_keys) + 1))
    keys = {key: when(table["prefix_length"] > index, table[key]) for index, key in enumerate(rollup_keys)}
    level = table["prefix_length"] + (len(observations.keys) - len(rollup_keys))
    return replace(observations, table=table.with_columns(**keys, level=level), keys=(*observations.keys, LEVEL))
