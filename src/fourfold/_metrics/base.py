"""What every metric has: its metadata, and its form as a Polars expression."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Self

from fourfold._backends import registry
from fourfold._errors import build_unknown_name_error
from fourfold._inputs.arguments import MetricArguments
from fourfold._inputs.columns import InputColumn
from fourfold._inputs.options import Average, Label, ScoringOptions, ZeroDivision, parse_scoring_options, to_constant
from fourfold._ir.checks import guard_value
from fourfold._ir.expr import TRUE, Expr, literal

if TYPE_CHECKING:
    import polars as pl

type Column = str | pl.Expr
type Bounds = tuple[float | None, float | None]
type BuildAggregate = Callable[[MetricArguments], Expr | Mapping[str, Expr]]
type NamedColumns = Mapping[str, tuple[Expr, str]]

METRIC_OPTIONS = ("positive", "threshold", "average", "weight", "count", "zero_division")

_USAGE = "Call it for a Polars aggregate that has the metric's name, or pass it to a verb or to `install`."
_ARGUMENT_HELP = {
    "actual": "The true labels.",
    "predicted": "The predicted labels, or the scores.",
    "positive": "The class to score against the rest. Booleans and 0/1 need none.",
    "threshold": "Predict positive where the score is at least this number or column.",
    "average": '"macro", "micro" or "weighted", to average over the classes instead.',
    "weight": "A sampling weight for each row.",
    "count": "The number of rows that each row represents.",
    "zero_division": '0 or 1 in place of an undefined score; "skip" excludes such classes from an average.',
}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Metric(ABC):
    """A score for predictions. Call it for a Polars expression, or pass it to a verb or to `install`."""

    name: str
    description: str = ""
    bounds: Bounds = (None, None)
    higher_is_better: bool | None = None  # None if neither direction is better, or none was declared
    aliases: tuple[str, ...] = ()
    family: str = "custom"

    def __post_init__(self) -> None:
        # `help` shows an instance's own docstring instead of its class.
        low, high = self.bounds
        direction = {True: " Higher is better.", False: " Lower is better.", None: ""}[self.higher_is_better]
        value_range = f"Range: {'-inf' if low is None else low} to {'inf' if high is None else high}.{direction}"
        arguments = _ARGUMENT_HELP | {name: f"By default {value!r}." for name, value in self._get_defaults().items()}
        if self.needs_scores:
            del arguments["threshold"], arguments["average"]
            arguments |= {"predicted": "The scores.", "zero_division": "0 or 1 in place of an undefined score."}
        listing = "".join(f"\n    {name}: {text}" for name, text in arguments.items())
        summary = f"{self.name}(actual, predicted, **options)\n\n{self.description}\n{value_range}"
        object.__setattr__(self, "__doc__", f"{summary}\n\n{_USAGE}\n\nArgs:{listing}")

    def _get_defaults(self) -> Mapping[str, Any]:
        return {}

    @property
    def direction(self) -> Expr:
        """1 if higher is better, -1 if lower is, otherwise 0."""
        return literal({True: 1, False: -1, None: 0}[self.higher_is_better])

    @property
    @abstractmethod
    def needs_scores(self) -> bool:
        """Whether `predicted` must be a score, not a label."""

    @property
    @abstractmethod
    def notation(self) -> str:
        """The formula as the catalog shows it."""

    @abstractmethod
    def build_aggregate(self, arguments: MetricArguments) -> Expr:
        """Return the metric and its checks as one aggregate."""

    def using(self, **parameters: Any) -> Self:
        """Return the metric with its own parameters fixed: `ff.fbeta.using(beta=2)` is named `fbeta_2`."""
        if parameters:
            raise build_unknown_name_error(f"{self.name} option", next(iter(parameters)), METRIC_OPTIONS)
        return self

    def renamed(self, name: str) -> Self:
        """Return the same metric with another name for its column."""
        return replace(self, name=name, aliases=())

    def __call__(
        self,
        actual: Column,
        predicted: Column,
        *,
        positive: Label | None = None,
        threshold: float | Column | None = None,
        average: Average | None = None,
        weight: Column | None = None,
        count: Column | None = None,
        zero_division: ZeroDivision | None = None,
        **parameters: float,
    ) -> pl.Expr:
        """Return a Polars aggregate that has the metric's name. `help(metric)` describes the options."""
        metric = self.using(**parameters)
        scoring = parse_scoring_options(positive, average, zero_division)
        columns = {"actual": actual, "predicted": predicted, "weight": weight, "count": count}
        return _build_polars_expression(metric.build_aggregate, metric.name, scoring, columns, threshold)

    def __repr__(self) -> str:
        return f"<metric {self.name}>"


def counts(
    actual: Column,
    predicted: Column,
    *,
    positive: Label | None = None,
    threshold: float | Column | None = None,
    weight: Column | None = None,
    count: Column | None = None,
) -> pl.Expr:
    """Return the four counts as a Polars aggregate: a struct of `tp`, `fp`, `fn` and `tn`, named "counts"."""
    columns = {"actual": actual, "predicted": predicted, "weight": weight, "count": count}
    return _build_polars_expression(_build_counts, "counts", parse_scoring_options(positive), columns, threshold)


def _build_counts(arguments: MetricArguments) -> dict[str, Expr]:
    checks = [*arguments.check_for_label_metric(TRUE), arguments.check_positive_spelling()]
    return {name: guard_value(value, checks) for name, value in arguments.count_cells().items()}


def _build_polars_expression(
    build: BuildAggregate,
    name: str,
    scoring: ScoringOptions,
    columns: Mapping[str, Column | None],
    threshold: float | Column | None,
) -> pl.Expr:
    import polars as pl

    is_column = isinstance(threshold, str | pl.Expr)
    constant_threshold = to_constant(None if is_column else threshold, "threshold")
    all_columns: dict[str, Any] = {**columns, "threshold": threshold if is_column else None}
    provided = {role: column for role, column in all_columns.items() if column is not None}
    return registry.build_expression(provided, _bind_options(build, scoring, constant_threshold), name)


@lru_cache(maxsize=256)
def _bind_options(
    build: BuildAggregate, scoring: ScoringOptions, threshold: Expr
) -> Callable[[NamedColumns], Expr | Mapping[str, Expr]]:
    """Return the same function for the same options, so that the back end can cache what it has lowered."""

    def build_from_columns(columns: NamedColumns) -> Expr | Mapping[str, Expr]:
        all_columns = {"threshold": (threshold, "threshold"), **columns}
        return build(MetricArguments(**{role: InputColumn(*c) for role, c in all_columns.items()}, scoring=scoring))

    return build_from_columns
