"""Times `evaluate` against a hand-written grouped count in each warehouse, and against MLlib on Spark.

uv run --all-groups python benchmarks/warehouses.py [postgres clickhouse spark] [--rows N] [--narrow] [--plans]
"""

import argparse
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import polars as pl
from datasets import DatasetSpec, simulate_predictions

import fourfold as ff

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support import warehouses

LAUNCHERS = {
    "postgres": warehouses.start_postgres,
    "clickhouse": warehouses.start_clickhouse,
    "spark": partial(warehouses.start_spark, settings={}),
}

NARROW_TYPES = {"segment": pl.Int32, "actual": pl.Int16, "predicted": pl.Int16, "score": pl.Float32}
JOBS = {
    "no groups": ("predicted", {}, "actual, predicted"),
    "100 groups": ("predicted", {"by": "segment"}, "segment, actual, predicted"),
    "100 groups, threshold": ("score", {"by": "segment", "threshold": 0.5}, "segment, actual, score >= 0.5"),
}


def load_table(engine, frame, directory):
    path = f"{directory}/big.parquet"
    frame.write_parquet(path)
    if engine.dialect == "postgres":
        columns = zip(frame.columns, warehouses.get_column_types(frame, "postgres"), strict=True)
        engine.execute("SET statement_timeout = 0")
        engine.execute(f"CREATE UNLOGGED TABLE big ({', '.join(map(' '.join, columns))})")
        with engine.connection.cursor().copy("COPY big FROM STDIN (FORMAT CSV, HEADER)") as copy:
            copy.write(frame.write_csv())
        engine.execute("VACUUM ANALYZE big")
    elif engine.dialect == "clickhouse":
        engine.execute("SET schema_inference_make_columns_nullable = 0")
        engine.execute(f"CREATE TABLE big ENGINE = MergeTree ORDER BY () AS FROM file('{path}') SELECT *")
    else:
        engine.session.read.parquet(path).createTempView("big")


def measure_best_times(candidates, rounds):
    """Interleave the candidates, so that changes in system load affect all of them equally."""
    times = {name: [] for name in candidates}
    for _ in range(rounds):
        for name, run in candidates.items():
            start = time.perf_counter()
            run()
            times[name].append(time.perf_counter() - start)
    return {name: min(seconds) for name, seconds in times.items()}


def run_mllib(frame):
    """Four of the five default metrics: MLlib has no MCC."""
    from pyspark.ml.evaluation import MulticlassClassificationEvaluator

    doubles = frame.selectExpr("CAST(actual AS DOUBLE) AS label", "CAST(predicted AS DOUBLE) AS prediction")
    names = ["accuracy", "precisionByLabel", "recallByLabel", "fMeasureByLabel"]
    return [MulticlassClassificationEvaluator(metricName=name, metricLabel=1).evaluate(doubles) for name in names]


def report_times(engine, rounds, *, plans):
    is_spark = engine.dialect == "spark"
    table = engine.session.table("big") if is_spark else ff.sql_table("big", dialect=engine.dialect)
    for job, (predicted, options, group_keys) in JOBS.items():
        evaluate = partial(ff.evaluate, table, "actual", predicted, **options)
        count_query = f"SELECT {group_keys} AS is_predicted_positive, COUNT(*) AS n FROM big GROUP BY {group_keys}"
        candidates = {
            "fourfold": lambda evaluate=evaluate: engine.fetch(evaluate()),
            "count": partial(engine.fetch, count_query),
            "sorted count": partial(engine.fetch, f"{count_query} ORDER BY 1"),
        }
        if is_spark and not options:
            candidates["MLlib"] = partial(run_mllib, table)
            values = candidates["fourfold"]().select("accuracy", "precision", "recall", "f1").row(0)
            assert all(abs(a - b) < 1e-9 for a, b in zip(values, run_mllib(table), strict=True))
        times = measure_best_times(candidates, rounds)
        comparisons = [
            f"{name} {seconds * 1000:,.0f} ms (fourfold takes {times['fourfold'] / seconds:.2f}x)"
            for name, seconds in times.items()
            if name != "fourfold"
        ]
        print(
            f"{engine.dialect}, {job}: fourfold {times['fourfold'] * 1000:,.0f} ms;", "; ".join(comparisons), flush=True
        )
        if plans and is_spark:
            evaluate().explain()
        elif plans:
            lines = engine.execute(f"EXPLAIN {evaluate()}")
            print(lines if engine.dialect == "clickhouse" else "\n".join(line[:150] for (line,) in lines))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("engines", nargs="*", default=list(LAUNCHERS))
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--narrow", action="store_true", help="columns of 16 and 32 bits, which are faster to count")
    parser.add_argument("--rounds", type=int, default=20, help="the JVM needs about this many to warm up")
    parser.add_argument("--plans", action="store_true", help="print each query's plan")
    arguments = parser.parse_args()
    frame = simulate_predictions(DatasetSpec(rows=arguments.rows)).cast(NARROW_TYPES if arguments.narrow else {})
    for name in arguments.engines:
        with LAUNCHERS[name]() as engine, tempfile.TemporaryDirectory() as directory:
            load_table(engine, frame, directory)
            report_times(engine, arguments.rounds, plans=arguments.plans)


if __name__ == "__main__":
    main()
