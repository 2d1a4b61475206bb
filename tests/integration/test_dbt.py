"""The dbt package, run by real dbt from a copy of the example project."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import duckdb
import polars as pl
import pytest
from support import reference, tables
from support.assertions import assert_refused, assert_rows
from support.reference import LABEL

import fourfold as ff

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.skipif(
    not shutil.which("dbt") and not os.environ.get("FOURFOLD_REQUIRE_ALL"),
    reason="dbt is not on PATH: uv tool install --no-build dbt-core --with dbt-duckdb",
)

SPECIAL_TEXT = 'it\'s "a" `b` \\ ${x} {{ x }}'
FRAME = (
    tables.make_binary_cases()
    .rename({"case": "select"})
    .with_columns(
        pl.col("score").cast(pl.Float32),
        pl.col("actual").replace_strict({1: SPECIAL_TEXT, 0: "other"}).alias(SPECIAL_TEXT),
        pl.col("predicted").replace_strict({1: SPECIAL_TEXT, 0: "other"}).alias("guess"),
    )
)
CALLS = {
    "labels": ("actual", "predicted", {"metrics": LABEL}),
    "weighted": (
        "actual",
        "score",
        {"metrics": ["f1"], "threshold": 0.7, "weight": "weight", "count": "count"},
    ),
    "filled": (
        "actual",
        "score",
        {"metrics": ["mcc"], "threshold": "cutoff", "positive": 0, "zero_division": 0},
    ),
    "odd": (SPECIAL_TEXT, "guess", {"metrics": ["recall"], "positive": SPECIAL_TEXT}),
}
ANSWERS = pl.DataFrame(
    {
        "actual": ["yes", "no", "no", "no", "yes", "no", None],
        "predicted": ["yes", "no", "I refuse", "ERROR 500", None, "yes", "no"],
    }
).with_columns(
    actual_code=pl.col("actual").replace_strict({"yes": 1, "no": 0}),
    predicted_code=pl.col("predicted").replace_strict({"yes": 1, "no": 0, "I refuse": -1, "ERROR 500": 2}),
)
TEXT_LABELS, CODES = {"positive": "yes"}, {"actual": "actual_code", "predicted": "predicted_code"}
ANSWER_COLUMNS = ["n", "n_missing", "tp", "fp", "fn", "tn"]
VALID_ANSWER_CALLS = {
    "keep": (TEXT_LABELS | {"invalid": "keep"}, (5, 2, 1, 1, 0, 3)),
    "wrong": (TEXT_LABELS | {"invalid": "wrong"}, (5, 2, 1, 3, 0, 1)),
    "missing": (TEXT_LABELS | {"invalid": "missing"}, (3, 4, 1, 1, 0, 1)),
    "missing_is_wrong": (TEXT_LABELS | {"invalid": "missing", "missing": "wrong"}, (6, 1, 1, 3, 1, 1)),
    "wrong_codes": (CODES | {"invalid": "wrong"}, (5, 2, 1, 3, 0, 1)),
}
REFUSED_ANSWER_CALLS = {
    "third_label": (TEXT_LABELS, ["contains 'I refuse'", "invalid="]),
    "third_code": (CODES | {"positive": 1}, ["predicted_code", "invalid="]),
    "absent_positive": ({"positive": "Yes", "invalid": "keep"}, ["'Yes', which does not occur"]),
    "absent_code": (CODES | {"positive": 7, "invalid": "keep"}, ["'7', which does not occur"]),
    "missing_is_an_error": (TEXT_LABELS | {"invalid": "keep", "missing": "error"}, ["missing predictions"]),
}
# Makes dbt's DuckDB adapter generate another engine's SQL.
OTHER_DIALECT = (
    "{% macro duckdb__get_dialect() %}{{ return(fourfold[var('dialect') ~ '__get_dialect']()) }}{% endmacro %}"
)
DISPATCH = "dispatch: [{macro_namespace: fourfold, search_order: [scorecard, fourfold]}]\n"


def copy_example_project(directory):
    for path in ("examples/dbt", "sql/dbt"):
        shutil.copytree(ROOT / path, directory / path, ignore=shutil.ignore_patterns("dbt_packages", "*.duckdb"))
    shutil.copy(ROOT / "examples/predictions.csv", directory / "examples")
    project = directory / "examples/dbt"
    assert run_dbt(project, "deps").returncode == 0
    return project


def run_dbt(project, *arguments):
    return subprocess.run(["dbt", *arguments], cwd=project, capture_output=True, text=True)


def format_macro_call(macro, *arguments, **options):
    formatted = [
        *map(json.dumps, arguments),
        *(f"{name}={json.dumps(value)}" for name, value in options.items()),
    ]
    return "{{ fourfold." + f"{macro}({', '.join(formatted)})" + " }}"


def test_the_example_builds_and_data_tests_report_the_expected_status(tmp_path):
    project = copy_example_project(tmp_path)
    data_tests = {
        "at_the_floor": ("TRUE", {"metric": "prevalence", "floor": 1}, "pass"),
        "too_low": ("TRUE", {"metric": "recall", "floor": 0.99, "by": ["region"]}, "fail"),
        "undefined": ("TRUE", {"metric": "specificity", "floor": 0}, "fail"),
        "no_rows": ("FALSE", {"metric": "recall", "floor": 0, "by": ["region"]}, "fail"),
        "unanswered": ("TRUE", {"metric": "recall", "floor": 0.9, "predicted": "rarely"}, "fail"),
        "answered": ("TRUE", {"metric": "recall", "floor": 0.9, "predicted": "rarely", "missing": "drop"}, "pass"),
        "absent_positive": ("TRUE", {"metric": "accuracy", "floor": 0.5, "positive": 7}, "error"),
        "not_labels": ("TRUE", {"metric": "recall", "floor": 0, "predicted": "score"}, "error"),
    }
    for name, (condition, _, _) in data_tests.items():
        columns = "*, CASE WHEN score > 0.9 THEN 1 END AS rarely"
        model = f"SELECT {columns} FROM {{{{ ref('predictions') }}}} WHERE actual = 1 AND {condition}"
        (project / f"models/{name}_rows.sql").write_text(model)
    models = [
        {
            "name": f"{name}_rows",
            "data_tests": [{"fourfold.metric_at_least": {"name": name, "arguments": arguments}}],
        }
        for name, (_, arguments, _) in data_tests.items()
    ]
    (project / "models/gates.yml").write_text(json.dumps({"models": models}))

    assert run_dbt(project, "build").returncode == 1
    results = json.loads((project / "target/run_results.json").read_text())["results"]
    statuses = {result["unique_id"].split(".")[2]: result["status"] for result in results}
    assert {name: statuses.pop(name) for name in data_tests} == {
        name: status for name, (*_, status) in data_tests.items()
    }
    assert set(statuses.values()) == {"success", "pass"}

    rows = pl.read_csv(ROOT / "examples/predictions.csv")
    with duckdb.connect(project / "scorecard.duckdb") as connection:
        by_region = connection.sql("FROM scores_by_region ORDER BY model, region").pl()
        by_model = connection.sql("FROM scores_by_model ORDER BY model").pl()
    assert_rows(by_region, reference.evaluate(rows, by=["model", "region"], metrics=by_region.columns[4:]))
    expected = reference.evaluate(rows, "actual", "score", by="model", metrics=["recall"], threshold=0.3)
    assert_rows(by_model, [{"recall_at_30": row["recall"]} for row in expected])


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = copy_example_project(tmp_path_factory.mktemp("dbt"))
    shutil.rmtree(project / "models")
    models = {
        name: format_macro_call("evaluate", "predictions", actual, predicted, by="select", **options)
        for name, (actual, predicted, options) in CALLS.items()
    }
    models["fbeta"] = f"SELECT {format_macro_call('fbeta', 'actual', 'predicted', beta=2)} AS f2 FROM predictions"
    models["misspelled"] = f"SELECT {format_macro_call('f1', 'actual', 'predicted', positive='Yes ')} FROM predictions"
    models |= {
        name: format_macro_call("evaluate", "predictions", metrics=ANSWER_COLUMNS[2:], **options)
        for name, (options, _) in (VALID_ANSWER_CALLS | REFUSED_ANSWER_CALLS).items()
    }
    files = {f"models/{name}.sql": text for name, text in models.items()}
    for path, text in {**files, "macros/dialect.sql": OTHER_DIALECT}.items():
        (project / path).parent.mkdir(exist_ok=True)
        (project / path).write_text(text)
    with (project / "dbt_project.yml").open("a") as settings:
        settings.write(DISPATCH)
    return project


def test_the_macros_match_the_reference_in_each_dialect(project, sql_engine):
    compiled = run_dbt(project, "compile", "--vars", f"dialect: {sql_engine.dialect}")
    assert compiled.returncode == 0, compiled.stdout

    def run_model(model):
        return sql_engine.fetch((project / f"target/compiled/scorecard/models/{model}.sql").read_text())

    sql_engine.store(FRAME)
    for name, (actual, predicted, options) in CALLS.items():
        expected = reference.evaluate(FRAME, actual, predicted, by="select", **options)
        assert_rows(run_model(name).sort("select", nulls_last=True), expected)
    sql_engine.store(pl.DataFrame({"actual": [True, True, True, False], "predicted": [1.0, 0.0, 0.0, 1.0]}))
    assert_rows(run_model("fbeta"), [{"f2": 5 / 14}])
    sql_engine.store(pl.DataFrame({"actual": [0, 1, 2], "predicted": 1}))
    with assert_refused("actual", "positive"):
        run_model("fbeta")

    sql_engine.store(ANSWERS)
    for name, (_, values) in VALID_ANSWER_CALLS.items():
        assert_rows(run_model(name), [dict(zip(ANSWER_COLUMNS, values, strict=True))])
    for name, (_, substrings) in REFUSED_ANSWER_CALLS.items():
        with assert_refused(*substrings):
            run_model(name)
    with assert_refused("positive is 'Yes '", "the label 'yes'"):
        run_model("misspelled")


@pytest.mark.parametrize("name", VALID_ANSWER_CALLS)
def test_the_expected_counts_are_those_of_the_verb(name):
    options, values = VALID_ANSWER_CALLS[name]
    options = {"actual": "actual", "predicted": "predicted"} | options
    assert ff.evaluate(ANSWERS, metrics=ANSWER_COLUMNS[2:], **options).rows() == [values]


@pytest.mark.parametrize(
    ("macro_call", "misspelling"),
    [
        (format_macro_call("f1", "a", "p", treshold=0.5), "treshold"),
        (format_macro_call("evaluate", "t", metrics=["recal"]), "recal"),
    ],
    ids=["option", "metric"],
)
def test_a_misspelling_stops_the_compilation(project, macro_call, misspelling):
    result = run_dbt(project, "compile", "--vars", "dialect: postgres", "--inline", macro_call)
    assert result.returncode != 0
    assert "fourfold: There is no" in result.stdout
    assert misspelling in result.stdout
