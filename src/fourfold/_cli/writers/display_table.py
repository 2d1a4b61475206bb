"""A result formatted for display: rounded, with intervals beside their estimates and notes on nulls."""

from dataclasses import dataclass
from math import inf
from typing import Any, Self

import duckdb

from fourfold._backends.sql import render_sql
from fourfold._cli.messages import escape_control_characters
from fourfold._cli.request import SCORE_VERBS, Request
from fourfold._metrics.catalog import METRICS_BY_NAME

MAX_ROWS = 10_000

_COUNT_COLUMNS = ("n", "n_missing", "support", "count", "tp", "fp", "fn", "tn")
_FIRST_VALUE_COLUMNS = {
    "evaluate": "n",
    "confusion_matrix": "count",
    "report": "support",
    "curve": "tp",
    "best_threshold": "tp",
    "calibration": "n",
    "compare": "n",
    "segments": "n",
    "metrics": "low",
}
_NULL_REASONS = {
    "p_value": "there are too few rows or clusters, or the metric has no valid test",
    "value": "the metric is undefined for those rows",
    "share": "the total weight is 0",
    "ratio": "the rest is null or 0",
}


@dataclass(frozen=True)
class DisplayColumn:
    header: str
    cells: list[str]
    is_numeric: bool = False


@dataclass(frozen=True)
class DisplayTable:
    request: Request
    values: dict[str, list[Any]]
    keys: list[str]
    total_row_count: int  # before truncation

    @classmethod
    def from_result(cls, result: duckdb.DuckDBPyRelation, request: Request, row_limit: int = MAX_ROWS) -> Self:
        names, rows = result.columns, fetch_rows(result.limit(row_limit))
        values = {name: [row[index] for row in rows] for index, name in enumerate(names)}
        return cls(request, values, names[: names.index(_FIRST_VALUE_COLUMNS[request.verb])], len(result))

    def format_column(self, name: str) -> DisplayColumn:
        header, values = escape_control_characters(name), self.values[name]
        if name in self.keys:
            return DisplayColumn(header, [self._format_key(name, index) for index in range(len(values))])
        is_numeric = not any(isinstance(value, str | bool) for value in values)
        return DisplayColumn(header, [_format_number(value, name) for value in values], is_numeric)

    def _format_key(self, name: str, row_index: int) -> str:
        value = self.values[name][row_index]
        if value is None and self.request.options.get("totals") and self._is_rolled_up(name, row_index):
            return "(all)"
        if value is None and self.request.verb == "report" and name in self.keys[-2:]:
            return ""
        return format_value(value)

    def _is_rolled_up(self, name: str, row_index: int) -> bool:
        group_keys = [*self.request.get_names("by"), *self.request.get_names("time")]
        model_key_count = len(self.keys) - 1 - len(group_keys)
        return bool(name in group_keys[self.values["level"][row_index] - model_key_count :])

    def format_columns(self) -> list[DisplayColumn]:
        """Format every column, and merge the bounds of each interval into the column of its estimate."""
        columns = {name: self.format_column(name) for name in self.values}
        for name in [name for name in columns if name not in self.keys]:
            bounds = ("low", "high") if name == "difference" else (f"{name}_low", f"{name}_high")
            if all(bound in columns for bound in bounds):
                triples = zip(columns[name].cells, *(columns.pop(bound).cells for bound in bounds), strict=True)
                cells = [value if low == "null" else f"{value} [{low}, {high}]" for value, low, high in triples]
                columns[name] = DisplayColumn(columns[name].header, cells, is_numeric=True)
        return list(columns.values())

    def build_notes(self) -> list[str]:
        notes = []
        row_count, total_row_count = len(next(iter(self.values.values()))), self.total_row_count
        if row_count < total_row_count:
            notes.append(f"These are the first {row_count:,} of {total_row_count:,} rows. CSV and JSON have them all.")
        if any(self.values.get("n_missing", ())):
            notes.append("n_missing counts the rows excluded because a value is missing.")
        if not total_row_count or not any(self.values.get("n", [1])):
            return [*notes, "There are no rows to score."]
        thresholds = self.values.get("threshold", ()) if self.request.verb in SCORE_VERBS else ()
        if inf in thresholds:
            notes.append("At threshold inf, no finite score is predicted positive.")
        if None in thresholds:
            return [*notes, "A row is null where no threshold qualifies."]
        metrics = METRICS_BY_NAME | {metric.name: metric for metric in self.request.metrics}
        for name, values in self.values.items():
            if None not in values or name in self.request.get_names("by") or self.request.verb == "metrics":
                continue
            if name in metrics and name not in _COUNT_COLUMNS:
                reason = f"{metrics[name].notation} is undefined, as when it divides by 0"
                if metrics[name].needs_scores:
                    reason = "there are no rows, or none of a class that it needs"
                notes.append(f"{escape_control_characters(name)} is null where {reason}.")
            elif name in _NULL_REASONS:
                notes.append(f"{name} is null where {_NULL_REASONS[name]}.")
            elif values.count(None) > self.values.get(metric := name.removesuffix("_low"), values).count(None):
                reason = "there are too few rows or clusters, or no method applies"
                notes.append(f"{escape_control_characters(metric)} has no interval where {reason}.")
        return notes


def fetch_rows(result: duckdb.DuckDBPyRelation) -> list[tuple[Any, ...]]:
    """Fetch numbers and Booleans, and cast other types to text, since converting them may need other packages."""
    columns = [
        t"{name:identifier}{'' if data_type.id.endswith(('int', 'integer', 'double', 'boolean')) else '::VARCHAR':sql}"
        for name, data_type in zip(result.columns, result.types, strict=True)
    ]
    return result.select(render_sql(t"{columns:sql}")).fetchall()


def format_value(value: object) -> str:
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    return f'"{value}"' if value in ("", "null", "(all)") else escape_control_characters(str(value))


def _format_number(value: object, column_name: str) -> str:
    if not isinstance(value, float):
        return format_value(value)
    if column_name in _COUNT_COLUMNS and value.is_integer():
        return f"{value:.0f}"
    is_small = 1e-12 < abs(value) < 1e-4 or (column_name.endswith("_value") and 0 < value < 1e-4)
    return f"{value:.1e}" if is_small else f"{value:.4f}"
