"""Subprocess benchmarks: the command line against a script, and peak memory on a large Parquet file."""

import io
import subprocess
import sys
import tempfile
from pathlib import Path

import duckdb
import polars as pl
from measure import Candidate, print_table

FOURFOLD = Path(sys.executable).with_name("fourfold")

SCRIPT = """
import sys, pandas, sklearn.metrics
path, columns = sys.argv[1], ["segment", "actual", "predicted"]
csv = path.endswith("csv")
frame = pandas.read_csv(path, usecols=columns, engine="pyarrow") if csv else pandas.read_parquet(path, columns=columns)
print("segment,accuracy,precision,recall,f1,mcc")
for segment, rows in frame.groupby("segment"):
    pair = rows.actual.to_numpy(), rows.predicted.to_numpy()
    *three, _ = sklearn.metrics.precision_recall_fscore_support(*pair, average="binary")
    print(segment, sklearn.metrics.accuracy_score(*pair), *three, sklearn.metrics.matthews_corrcoef(*pair), sep=",")
"""


def _build_process_candidate(name, command, role="fourfold"):
    def run():
        return subprocess.run(command, capture_output=True, check=True).stdout

    return Candidate(name, run, role, to_frame=lambda output: pl.read_csv(io.BytesIO(output)))


def build_help_candidates(dataset):
    yield Candidate("command", _build_process_candidate("", [FOURFOLD, "--help"]).run, to_frame=bytes)
    yield _build_process_candidate("Python and click", [sys.executable, "-c", "import click"], "baseline")


def build_evaluate_candidates(file_format, dataset):
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, f"predictions.{file_format}")
        getattr(dataset.polars, f"write_{file_format}")(path)
        yield _build_process_candidate("command", [FOURFOLD, "evaluate", path, "--by", "segment", "--format", "csv"])
        yield _build_process_candidate("pandas and scikit-learn", [sys.executable, "-c", SCRIPT, path], "peer")


_POLARS = "import polars as pl; rows = pl.scan_parquet(path)"
_DUCKDB = "import duckdb; con = duckdb.connect(); rows = con.read_parquet(path)"
MEMORY_JOBS = {
    "five metrics, Polars": [_POLARS, "ff.evaluate(rows, 'actual', 'predicted', by='segment').collect()"],
    "five metrics, DuckDB": [_DUCKDB, "ff.evaluate(rows, 'actual', 'predicted', by='segment').fetchall()"],
    "five metrics, lazy expressions": [
        _POLARS,
        "five = ff.accuracy, ff.precision, ff.recall, ff.f1, ff.mcc",
        "rows.group_by('segment').agg(metric('actual', 'predicted') for metric in five).collect()",
    ],
    "five metrics, command": [
        "sys.argv[1:] = ['evaluate', path, '--by', 'segment']",
        "import fourfold._cli; fourfold._cli.main()",
    ],
    "roc_auc, DuckDB limited to 1 GB": [
        _DUCKDB,
        "con.execute('SET memory_limit = ?', ['1GB'])",
        "ff.evaluate(rows, 'actual', 'score', by='segment', metrics=['roc_auc']).fetchall()",
    ],
}
# A child's ru_maxrss can be inherited from its parent, so the child reports VmHWM instead. Linux only.
_PRELUDE = """
import atexit, re, sys, time, fourfold as ff
path, start = sys.argv[1], time.perf_counter()
get_peak = lambda: re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
atexit.register(lambda: print(get_peak(), time.perf_counter() - start))
"""


def report_memory(row_count):
    results = []
    with tempfile.TemporaryDirectory() as directory:
        path = str(Path(directory, "predictions.parquet"))
        duckdb.sql(f"""
            SELECT (hash(i) % 100)::INT AS segment, (hash(i, 1) % 10 < 3)::INT AS actual,
                   hash(i, 2) / 2 ** 64 * 0.7 + actual * 0.3 AS score, (score >= 0.5)::INT AS predicted
            FROM range({row_count}) AS rows(i)
        """).write_parquet(path)
        for job, lines in MEMORY_JOBS.items():
            command = [sys.executable, "-c", "\n".join([_PRELUDE, *lines]), path]
            output = subprocess.check_output(command, cwd=directory, text=True)
            kilobytes, seconds = map(float, output.split()[-2:])
            results.append({"job": job, "peak MB": f"{kilobytes / 1000:,.0f}", "seconds": f"{seconds:.1f}"})
    print_table(f"{row_count:,} rows of Parquet in 100 groups, each job in a separate process:", results)
