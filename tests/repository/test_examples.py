"""Each example runs and produces the result that its docstring describes."""

import runpy
from pathlib import Path

import duckdb
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import fourfold as ff

EXAMPLES = Path(__file__).parents[2] / "examples"


def run_example(name):
    return runpy.run_path(str(EXAMPLES / f"{name}.py"))


def test_predictions_csv_matches_its_generator():
    generated = [",".join(map(str, row)) for row in run_example("make_predictions")["simulate_predictions"]()]
    assert (EXAMPLES / "predictions.csv").read_text().splitlines()[1:] == generated


def test_accuracy_misleads_on_a_rare_disease():
    scores = run_example("rare_disease")["scores"].row(0, named=True)
    assert [scores[name] for name in ("accuracy", "recall", "precision", "mcc")] == [0.95, 0, None, None]


def test_the_pipeline_finds_the_weak_region():
    assert run_example("polars_pipeline")["scores"]["region"].head(2).to_list() == ["south", "south"]


def test_a_custom_metric_is_the_same_in_both_engines():
    example = run_example("custom_metric")
    assert example["sql_scores"].pl()["cost"].to_list() == pytest.approx(example["scores"]["cost"].to_list())


def test_costly_false_negatives_lower_the_threshold():
    thresholds = run_example("cheapest_threshold")["thresholds"]
    assert thresholds["threshold"].max() < 0.5
    assert thresholds["selection_rate"].max() <= 0.3


def test_the_challenger_wins():
    assert run_example("champion_challenger")["comparison"]["low"].min() > 0


def test_the_audit_finds_the_higher_fnr_in_the_south():
    assert run_example("fairness_audit")["significant"].select("segment", "metric").rows() == [("south", "fnr")]


def test_monitoring_detects_the_drop_in_recall():
    trend = run_example("weekly_monitoring")["trend"]
    assert trend["recall_high"][-1] < trend["recall"].head(6).mean()


def test_the_dashboard_views_follow_late_labels(monkeypatch):
    monkeypatch.chdir(EXAMPLES.parent)
    connection = duckdb.connect()
    ff.install(connection)
    weak_segments = connection.sql((EXAMPLES / "dashboard.sql").read_text()).pl()
    assert set(weak_segments["segment"]) == {"south"}
    shares = connection.sql("FROM weekly_scores").pl()["labeled_share"]
    assert shares[0] == 1
    assert shares[-1] < 0.5

    connection.execute("INSERT INTO labels SELECT id, actual FROM 'examples/predictions.csv' EXCEPT FROM labels")
    options = {"by": "model", "time": "scored_at", "every": "week", "metrics": ["precision", "recall"], "ci": 0.95}
    expected = ff.evaluate(
        pl.read_csv("examples/predictions.csv", try_parse_dates=True), "actual", "predicted", **options
    )
    assert_frame_equal(connection.sql("SELECT * EXCLUDE labeled_share FROM weekly_scores").pl(), expected)
