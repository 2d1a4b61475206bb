"""Time every interface, the peers and the engines' baselines, and check that all results agree.

    python benchmarks/run.py                     everything but memory
    python benchmarks/run.py --quick             the headline jobs
    python benchmarks/run.py roc_auc scaling     the sections or jobs whose names contain one of these patterns
    python benchmarks/run.py memory              peak memory at twenty times the rows

Markdown tables go to standard output, progress to standard error.
"""

import argparse
import os
import platform
import re
import warnings
from dataclasses import replace
from functools import lru_cache
from importlib.metadata import version
from itertools import groupby

from command_line import report_memory
from datasets import Dataset, DatasetSpec
from jobs import JOBS
from measure import measure_job, print_results
from scaling import report_scaling

LIBRARIES = ("polars", "duckdb", "scikit-learn", "polars-ds", "rapidstats", "polarbearings")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("patterns", nargs="*")
    parser.add_argument("--quick", action="store_true")
    parser.add_argument(
        "--rows",
        type=int,
        default=DatasetSpec.rows,
        help="row count (default: ten million); limits the group count too",
    )
    parser.add_argument(
        "--candidates", default="", help="a regular expression for the candidates to time, such as 'Polars|rapid'"
    )
    options = parser.parse_args()
    warnings.simplefilter("ignore")  # the peers warn about each undefined score

    def is_selected(name, is_headline=False):
        return any(pattern in name for pattern in options.patterns or [""]) and (is_headline or not options.quick)

    def run_job(job):
        rows = job.spec.rows if job.spec.rows <= 1000 else job.spec.rows * options.rows // DatasetSpec.rows
        spec = replace(job.spec, rows=rows, groups=min(job.spec.groups, rows // 100))
        candidates = (
            candidate
            for candidate in job.build_candidates(get_dataset(spec))
            if re.search(options.candidates, candidate.name)
        )
        return measure_job(f"{job.name}, {spec}", candidates)

    versions = ", ".join(f"{name} {version(name)}" for name in LIBRARIES)
    print(
        f"{options.rows:,} rows unless stated, {os.cpu_count()} cores, Python {platform.python_version()}, {versions}."
    )
    print("Each time is the best of a few runs; ~ marks one extrapolated from a subset of the groups.")
    get_dataset = lru_cache(maxsize=1)(Dataset)
    selected_jobs = [job for job in JOBS if is_selected(f"{job.section}: {job.name}, {job.spec}", job.is_headline)]
    for section, jobs in groupby(selected_jobs, lambda job: job.section):
        print(f"\n## {section.capitalize()}")
        print_results([run_job(job) for job in jobs])
    if is_selected("scaling"):
        print("\n## Scaling")
        report_scaling(options.rows)
    if "memory" in options.patterns:
        print("\n## Memory")
        report_memory(20 * options.rows)


if __name__ == "__main__":
    main()
