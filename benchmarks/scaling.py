"""Measures the slowdown from a tenfold increase in each input dimension, including planning time."""

from dataclasses import replace

from datasets import Dataset, DatasetSpec
from measure import format_milliseconds, measure_best_time, print_table

import fourfold as ff


def _build_column_names(prefix, count):
    return [f"{prefix}_{index}" for index in range(count)]


def _run_evaluate(data, dataset, count):
    average = "macro" if dataset.spec.classes > 2 else None
    predicted = _build_column_names("model", dataset.spec.models) or "predicted"
    return ff.evaluate(data, "actual", predicted, by=dataset.by, metrics=_make_uncached_metrics(count), average=average)


def _run_segments(data, dataset, count):
    features = _build_column_names("feature", dataset.spec.features)
    return ff.segments(data, "actual", "predicted", features=features, metrics=_make_uncached_metrics(count))


def _make_uncached_metrics(count):
    """Return new metric objects, so that every call misses the plan cache."""
    return [ff.fbeta.using(beta=index + 1) for index in range(count)]


def report_scaling(rows):
    base = DatasetSpec(rows=rows // 10)
    dimensions = {
        "rows": (base.rows, _run_evaluate),
        "groups": (10_000, _run_evaluate),
        "classes": (100, _run_evaluate),
        "models": (4, _run_evaluate),
        "features": (4, _run_segments),
        "metrics": (10, _run_evaluate),
    }
    results = []
    for name, (size, verb) in dimensions.items():
        before, after = (_measure_engines(base, name, value, verb) for value in (size, 10 * size))
        ratios = {
            engine: f"{after[engine] / before[engine]:.1f} ({format_milliseconds(before[engine])} to "
            f"{format_milliseconds(after[engine])} ms)"
            for engine in before
        }
        results.append({"growth": f"{size:,} to {10 * size:,} {name}"} | ratios)
    print_table(f"Times as slow, from {base.rows:,} rows in 100 groups:", results)


def _measure_engines(base, name, value, verb):
    dataset, count = (Dataset(base), value) if name == "metrics" else (Dataset(replace(base, **{name: value})), 2)
    relation = dataset.duckdb.table("predictions")
    return {
        "Polars": measure_best_time(lambda: verb(dataset.polars, dataset, count))[1],
        "DuckDB": measure_best_time(lambda: verb(relation, dataset, count).to_arrow_table())[1],
    }
