"""`fourfold check`: compares a result with its limits."""

from dataclasses import dataclass
from typing import Any

import duckdb

from fourfold._cli.request import Request
from fourfold._cli.writers.display_table import fetch_rows
from fourfold._errors import InputError

MAX_REPORTED_FAILURES = 50
RELATIVE_TOLERANCE = 1e-12  # 0.8 may be computed as 0.7999999999999999


@dataclass(frozen=True)
class Limit:
    metric: str
    value: float
    is_minimum: bool

    def __str__(self) -> str:
        return f"{self.metric} {'>=' if self.is_minimum else '<='} {self.value:g}"

    def describe_violation(self, row: dict[str, Any]) -> str | None:
        bound_name = f"{self.metric}_{'low' if self.is_minimum else 'high'}"
        name = bound_name if bound_name in row else self.metric
        limit = f"the {'minimum' if self.is_minimum else 'maximum'} of {self.value:g}"
        if row[name] is None:
            return f"{name} is null (undefined), so it cannot meet {limit}"
        excess = self.value - row[name] if self.is_minimum else row[name] - self.value
        if excess <= RELATIVE_TOLERANCE * abs(row[name]):
            return None
        return f"{name} is {row[name]:.6g}, which is {excess:.4g} {'below' if self.is_minimum else 'above'} {limit}"


def extract_limits(request: Request) -> tuple[list[Limit], Request]:
    """Return the limits, and a request that computes all their metrics."""
    minimums, maximums = request.options.get("min", {}), request.options.get("max", {})
    if not minimums and not maximums:
        raise InputError("There is no limit to check. Pass --min or --max, such as --min f1=0.8.")
    limits = [Limit(metric.name, value, is_minimum=True) for metric, value in minimums.items()]
    limits += [Limit(metric.name, value, is_minimum=False) for metric, value in maximums.items()]
    metrics = list(dict.fromkeys([*request.metrics, *minimums, *maximums]))
    return limits, request.add_defaults(missing="wrong").replace_options(metrics=metrics, min=None, max=None)


def find_failures(result: duckdb.DuckDBPyRelation, limits: list[Limit]) -> list[str]:
    keys = result.columns[: result.columns.index("n")]
    rows = [dict(zip(result.columns, row, strict=True)) for row in fetch_rows(result)]
    failures = [] if rows else ["there are no rows to score."]
    for row in rows:
        group = ", ".join(f"{key}={'null' if row[key] is None else row[key]}" for key in keys)
        violations = [limit.describe_violation(row) for limit in limits] if row["n"] else ["there are no rows to score"]
        failures += [f"{group}: {violation}." if group else f"{violation}." for violation in violations if violation]
    omitted_count = len(failures) - MAX_REPORTED_FAILURES
    return [*failures[:MAX_REPORTED_FAILURES], f"and {omitted_count:,} more."] if omitted_count > 0 else failures
