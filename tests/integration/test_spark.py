"""Behavior specific to PySpark frames. The conformance tests check the values."""

import subprocess
import sys
from pathlib import Path

import pytest
from conftest import get_selected_engines
from support import tables

import fourfold as ff


@pytest.fixture
def spark(request, get_engine):
    if "spark" not in get_selected_engines(request.config):
        pytest.skip("needs --engines spark")
    return get_engine("spark")


def test_a_verb_runs_no_job_and_leaves_no_view(spark):
    session, frame = spark.session, spark.load(tables.make_binary_cases()).repartition(2)
    get_job_ids, views = session.sparkContext.statusTracker().getJobIdsForGroup, session.sql("SHOW VIEWS").collect()
    job_ids = get_job_ids()
    result = ff.evaluate(frame, "actual", "score", by="case", metrics=["f1", "roc_auc"], threshold=0.5)
    assert isinstance(result, type(frame))
    assert get_job_ids() == job_ids
    assert session.sql("SHOW VIEWS").collect() == views
    assert "Python" not in result._jdf.queryExecution().executedPlan().toString()


def test_a_cached_frame_stays_cached(spark):
    frame = spark.load(tables.make_binary_cases()).cache()
    result = ff.evaluate(frame, "actual", "predicted")
    assert frame.storageLevel.useMemory
    assert "InMemoryTableScan" in result._jdf.queryExecution().executedPlan().toString()
    frame.unpersist()


# A process can have only one SparkContext, so the cluster runs in a subprocess.
CLUSTER_SCRIPT = """
import fourfold as ff
from support import reference, tables, warehouses
from support.assertions import assert_rows

with warehouses.start_spark("local-cluster[2,1,1024]", {"spark.sql.shuffle.partitions": "4"}) as spark:
    rows, options = tables.make_binary_cases(), {"by": "case", "metrics": ["mcc", "roc_auc"], "threshold": 0.5}
    result = ff.evaluate(spark.load(rows).repartition(4), "actual", "score", **options)
    assert_rows(spark.fetch(result), reference.evaluate(rows, "actual", "score", **options))
"""


def test_separate_executor_processes_match_the_reference(spark):
    process = subprocess.run(
        [sys.executable, "-c", CLUSTER_SCRIPT], cwd=Path(__file__).parents[1], capture_output=True, text=True
    )
    assert process.returncode == 0, process.stderr[-3000:]
