"""Times a job's candidates, checks that their results agree, and prints the ratios."""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field

import polars as pl

KEYS = ["segment", "threshold", "bin_low", "label", "average", "actual", "predicted", "feature", "model", "metric"]
KEYS += ["day", "level"]


@dataclass
class Candidate:
    name: str  # of several candidates with one name, only the fastest is reported
    run: Callable[[], object]
    role: str = "fourfold"  # or "peer", "baseline"
    engine: str = "Polars"  # matches a fourfold candidate to its baseline, which may instead name the candidate
    group_fraction: float = 1  # a slow peer processes this fraction of the groups; its time is extrapolated
    to_frame: Callable[[object], pl.DataFrame] = pl.DataFrame  # not timed


@dataclass
class JobResult:
    job: str
    seconds: dict[str, float] = field(default_factory=dict)
    candidates: dict[str, Candidate] = field(default_factory=dict)

    def get_names(self, role):
        return [name for name, candidate in self.candidates.items() if candidate.role == role]

    def format_time(self, name):
        return f"{'~' if self.candidates[name].group_fraction < 1 else ''}{format_milliseconds(self.seconds[name])}"


def format_milliseconds(seconds):
    return f"{seconds * 1000:,.{1 if seconds < 0.01 else 0}f}"


def format_ratio(numerator, denominator):
    return f"{numerator / denominator:,.{1 if numerator >= denominator else 2}f}"


def measure_best_time(run):
    """Return the output and the shortest time of at least three runs, or of fewer if they exceed two seconds."""
    times = []
    while sum(times) < (2 if len(times) < 3 else 0.3):
        start = time.perf_counter()
        output = run()
        times.append(time.perf_counter() - start)
    return output, min(times)


def measure_job(job, candidates):
    result, expected = JobResult(job), None
    for candidate in candidates:
        output, seconds = measure_best_time(candidate.run)
        seconds /= candidate.group_fraction
        print(f"{job}: {candidate.name} {format_milliseconds(seconds)} ms", file=sys.stderr)
        if seconds < result.seconds.get(candidate.name, float("inf")):
            result.seconds[candidate.name], result.candidates[candidate.name] = seconds, candidate
        if candidate.role != "baseline" and expected is None:
            expected = candidate.to_frame(output)
        elif candidate.role != "baseline":
            mismatch = find_mismatch(candidate.to_frame(output), expected, strict=candidate.role == "fourfold")
            if mismatch and (candidate.role == "fourfold" or candidate.name == "scikit-learn"):
                sys.exit(f"{job}: {candidate.name} {mismatch}")
            if mismatch:  # only scikit-learn is the reference; another peer's time is still reported
                print(f"\n{job}: {candidate.name} {mismatch}\n")
    return result


def find_mismatch(actual, expected, *, strict):
    """Compare a sample of rows in the common columns. Unless `strict`, an expected null matches any value."""
    keys = [name for name in KEYS if name in actual.columns and name in expected.columns]
    values = [name for name in actual.select(pl.selectors.numeric()).columns if name in expected and name not in keys]
    sample = actual.sample(min(actual.height, 1000), seed=0).cast({key: expected.schema[key] for key in keys})
    pairs = expected.join(sample, on=keys, nulls_equal=True) if keys else expected.join(sample, how="cross")
    if not values or pairs.height != sample.height or (strict and actual.height != expected.height):
        return f"returns different rows or columns:\n{actual}\n{expected}"
    for name in values:
        expected_value, actual_value = pl.col(name).cast(pl.Float64), pl.col(f"{name}_right").cast(pl.Float64)
        is_close = expected_value.is_close(actual_value, rel_tol=1e-9, abs_tol=1e-9).fill_null(False)
        mismatches = pairs.filter(~(is_close | (expected_value.is_null() & (actual_value.is_null() | (not strict)))))
        if mismatches.height:
            return f"disagrees on {name}: {mismatches.select(*keys, actual_value, expected_value).row(0)}"
    return None


def print_table(title, rows):
    if rows := [row for row in rows if len(row) > 1]:
        names = list(dict.fromkeys(name for row in rows for name in row))
        lines = [names, ["---"] + ["--:"] * (len(names) - 1), *([row.get(name, "") for name in names] for row in rows)]
        print(f"\n{title}\n", *(f"| {' | '.join(line)} |" for line in lines), sep="\n", flush=True)


def print_results(results):
    print_table(
        "Milliseconds:",
        [{"job": result.job} | {name: result.format_time(name) for name in result.candidates} for result in results],
    )
    print_table("Times as fast as the fastest peer:", map(compare_with_peers, results))
    print_table("Times as slow as the baseline:", map(compare_with_baselines, results))


def compare_with_peers(result):
    row = {"job": result.job}
    if peer := min(result.get_names("peer"), key=result.seconds.get, default=None):
        row["fastest peer"] = f"{peer}, {result.format_time(peer)} ms"
        row |= {name: format_ratio(result.seconds[peer], result.seconds[name]) for name in result.get_names("fourfold")}
    return row


def compare_with_baselines(result):
    baselines = {result.candidates[name].engine: result.seconds[name] for name in result.get_names("baseline")}
    baseline_seconds = {
        name: baselines.get(name, baselines.get(result.candidates[name].engine))
        for name in result.get_names("fourfold")
    }
    return {"job": result.job} | {
        name: format_ratio(result.seconds[name], baseline) for name, baseline in baseline_seconds.items() if baseline
    }
