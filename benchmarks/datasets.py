"""Simulated predictions, in each library's input format."""

from dataclasses import dataclass
from functools import cached_property

import duckdb
import numpy as np
import polars as pl

import fourfold as ff


@dataclass(frozen=True)
class DatasetSpec:
    rows: int = 10_000_000
    groups: int = 100
    classes: int = 2
    labels: str = "integer"  # or boolean, text, categorical
    prevalence: float = 0.3
    nulls: bool = False
    weights: bool = False
    ties: bool = False
    models: int = 0  # additional prediction columns
    features: int = 0  # feature columns for `segments`
    feature_values: int = 10
    days: int = 0
    cluster_size: int = 0  # the mean number of rows for each `customer`

    def __str__(self):
        non_default = {name: value for name, value in vars(self).items() if value != getattr(DatasetSpec, name)}
        parts = [
            name if value is True else f"{value} {name}" if isinstance(value, str) else f"{value:,} {name}"
            for name, value in (non_default | {"groups": self.groups}).items()
        ]
        return ", ".join(parts).replace(", 1 groups", "").replace("1 groups", "no groups")


def simulate_predictions(spec, seed=0):
    rng, row_count = np.random.default_rng(seed), spec.rows

    def predict(actual):
        return np.where(rng.random(row_count) < 0.7, actual, rng.integers(spec.classes, size=row_count))

    if spec.classes == 2:
        actual = (rng.random(row_count) < spec.prevalence).astype(np.int64)
        score = 1 / (1 + np.exp(1 - 1.5 * actual - rng.standard_normal(row_count)))
        columns = {"actual": actual, "predicted": (score >= 0.5).astype(np.int64)}
        columns["score"] = score.round(3) if spec.ties else score
    else:
        actual = rng.integers(spec.classes, size=row_count)
        columns = {"actual": actual, "predicted": predict(actual)}
    columns["segment"] = rng.integers(spec.groups, size=row_count)
    columns |= {f"model_{index}": predict(actual) for index in range(spec.models)}
    columns |= {f"feature_{index}": rng.integers(spec.feature_values, size=row_count) for index in range(spec.features)}
    if spec.cluster_size:
        columns["customer"] = rng.integers(row_count // spec.cluster_size, size=row_count)
    if spec.weights:
        columns["weight"] = rng.random(row_count) + 0.5
    if spec.days:
        columns["day"] = np.datetime64("2024-01-01") + rng.integers(spec.days, size=row_count)

    labels = pl.col("actual", "predicted")
    text = "class " + labels.cast(pl.String)
    labels_by_type = {"integer": labels, "boolean": labels == 1, "text": text, "categorical": text.cast(pl.Categorical)}
    frame = pl.DataFrame(columns).with_columns(labels_by_type[spec.labels].name.keep())
    if spec.nulls:
        frame = frame.with_columns(pl.when(pl.Series(rng.random(row_count) > 0.05)).then("predicted"))
    return frame.rechunk()


class Dataset:
    """One simulated table in every input format. Conversion is not timed."""

    def __init__(self, spec):
        self.spec, self.polars = spec, simulate_predictions(spec)
        self.by = ["segment"] if spec.groups > 1 else []
        self.weight = "weight" if spec.weights else None
        self.positive = "class 1" if spec.classes == 2 and spec.labels in ("text", "categorical") else None

    @cached_property
    def arrow(self):
        return self.polars.to_arrow()

    @cached_property
    def pandas(self):
        return self.polars.to_pandas()

    @cached_property
    def duckdb(self):
        """A connection with the macros and a table `predictions`."""
        connection = duckdb.connect()
        connection.execute("SET enable_progress_bar = false")
        connection.from_arrow(self.arrow).create("predictions")
        ff.install(connection)
        return connection

    def aggregate(self, frame, *aggregates):
        return frame.group_by(self.by).agg(aggregates) if self.by else frame.select(aggregates)
