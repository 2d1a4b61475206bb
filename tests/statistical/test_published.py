"""Figures that others have published, and faults that users have reported against other libraries."""

import json
from collections import defaultdict
from functools import cache
from pathlib import Path

import polars as pl
import pytest
from support.aggregates import AGGREGATES, get_metric_name
from support.assertions import assert_refused, assert_rows

import fourfold as ff

DATA = Path(__file__).parents[3] / "shared" / "data"
pytestmark = [
    pytest.mark.local,
    pytest.mark.skipif(not DATA.is_dir(), reason="the published data sets are not in ../shared/data"),
]


def load_entries(file):
    return json.loads((DATA / file).read_text()) if DATA.is_dir() else []


@cache
def read_table(file):
    return pl.read_csv(DATA / file, infer_schema_length=None)


def get_metric_and_options(entry):
    options = dict(entry["options"])
    return ff.fbeta.using(beta=options.pop("beta")) if "beta" in options else entry["metric"], options


def build_batches(keep):
    """The entries that one grouped call can answer."""
    calls = defaultdict(list)
    for entry in filter(keep, load_entries("published.json")):
        call = [entry[part] for part in ("file", "verb", "actual", "predicted", "options")]
        calls[json.dumps([*call, list(entry["filter"])])].append(entry)
    return [pytest.param(batch, id=f"{batch[0]['file']}-{batch[0]['metric']}") for batch in calls.values()]


def assert_published(engine, batch):
    first = batch[0]
    metrics = {entry["metric"]: get_metric_and_options(entry)[0] for entry in batch}
    options = get_metric_and_options(first)[1] | ({"by": list(first["filter"])} if first["filter"] else {})
    options |= {"method": "classical"} if any("column" in entry for entry in batch) else {}
    verb, columns = getattr(ff, first["verb"]), (first["actual"], first["predicted"])
    result = engine.run(verb, read_table(first["file"]), *columns, metrics=list(metrics.values()), **options)
    for entry in batch:
        keys = entry["filter"] | ({"metric": entry["metric"]} if verb is ff.compare else {})
        value = result.filter(True, **keys)[entry.get("column", get_metric_name(metrics[entry["metric"]]))].item()
        assert value == pytest.approx(entry["value"], abs=entry["tolerance"]), entry


@pytest.mark.also(*AGGREGATES)
@pytest.mark.parametrize("batch", build_batches(lambda entry: isinstance(entry["predicted"], str)))
def test_published_scores(engine, batch):
    assert_published(engine, batch)


@pytest.mark.parametrize("batch", build_batches(lambda entry: not isinstance(entry["predicted"], str)))
def test_published_comparisons_and_class_probabilities(engine, batch):
    assert_published(engine, batch)


def build_frame(case):
    columns = {
        name: [float(value) if value in ("NaN", "inf") else value for value in values]
        for name, values in case["rows"].items()
    }
    types = {name: getattr(pl, dtype) for name, dtype in case.get("dtypes", {}).items()}
    return pl.DataFrame(columns, schema_overrides=types, strict=False)


@pytest.mark.also(*AGGREGATES)
@pytest.mark.parametrize("case", load_entries("reported_cases.json"), ids=lambda case: case["id"])
def test_reported_faults(engine, case):
    frame, (metric, options) = build_frame(case), get_metric_and_options(case)
    options |= {name: name for name in ("weight", "count") if name in frame}
    options |= {"by": "group"} if "group" in frame else {}
    call = (ff.evaluate, frame, "actual", "score" if "score" in frame else "predicted")
    if case.get("expect_error"):
        with assert_refused():
            engine.run(*call, metrics=[metric], **options)
    else:
        values = [value for _, value in case.get("expected_by_group", [(None, case.get("expected"))])]
        result = engine.run(*call, metrics=[metric], **options)
        assert_rows(result, [{get_metric_name(metric): value} for value in values], tolerance=1e-12)


@pytest.mark.parametrize("method", ["adjusted", "classical"])
def test_clustered_intervals_are_near_those_of_genders(engine, method):
    """Genders et al., Radiology (2012): 702 coronary segments of 50 patients."""
    options = {"metrics": ["recall", "specificity"], "ci": 0.95, "cluster": "patient", "method": method}
    expected = {"recall_low": 0.414, "recall_high": 0.657, "specificity_low": 0.852, "specificity_high": 0.909}
    assert_rows(engine.run(ff.evaluate, read_table("genders2012_segments.csv"), **options), [expected], 0.015)


def test_compas_false_positives_fall_on_african_americans(engine):
    """ProPublica, "Machine Bias" (2016)."""
    result = engine.run(
        ff.segments,
        read_table("compas_counts.csv"),
        "two_year_recid",
        "decile_score",
        features=["race"],
        metrics=["fpr"],
        threshold=5,
        count="count",
        reference={"race": "Caucasian"},
    )
    expected = {"segment": "African-American", "value": 0.4485, "rest": 0.2345}
    assert_rows(result.head(1), [expected], tolerance=5e-5)
