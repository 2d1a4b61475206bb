"""The `<metric>_from_counts` functions of `sql/<dialect>.sql`, installed in each warehouse."""

from functools import cache
from math import nan
from pathlib import Path

import polars as pl
import pytest
from support import reference, tables
from support.assertions import assert_refused, assert_rows
from support.reference import LABEL

from fourfold._backends.sql.dialects import DIALECTS

LARGE_COUNT = 3_000_000_000
COUNTS = pl.DataFrame(
    [
        (5, 3, 2, 11),
        (0, 0, 5, 95),
        (4, 0, 0, 0),
        (0, 2, 3, 0),
        (LARGE_COUNT, 2 * LARGE_COUNT, LARGE_COUNT // 2, 7 * LARGE_COUNT),
    ],
    schema=["tp", "fp", "fn", "tn"],
    orient="row",
).with_row_index("id")


@cache
def install_functions(warehouse):
    script = (Path(__file__).parents[2] / "sql" / f"{warehouse.dialect}.sql").read_text(encoding="utf-8")
    for statement in script.rstrip(";\n").split(";\n\n"):
        warehouse.execute(statement)
    return DIALECTS[warehouse.dialect].template("function prefix")


def call_functions(warehouse, frame, **calls):
    prefix = install_functions(warehouse)
    columns = ", ".join(f"{prefix}{call} AS m_{name}" for name, call in calls.items())
    result = warehouse.fetch(f"SELECT {columns} FROM {warehouse.store(frame)} ORDER BY id")
    return result.rename(lambda name: name.removeprefix("m_"))


def test_each_function_gives_its_metric(warehouse):
    calls = {name: f"{name}_from_counts(tp, fp, fn, tn)" for name in LABEL if name != "fbeta"}
    expected = [
        reference.evaluate(tables.make_count_table(*counts), metrics=list(calls), count="count")[0]
        for counts in COUNTS.drop("id").rows()
    ]
    assert_rows(call_functions(warehouse, COUNTS, **calls), [{name: row[name] for name in calls} for row in expected])


def test_parameters_and_aliases(warehouse):
    calls = {"f2": "fbeta_from_counts(tp, fp, fn, tn, 2)", "tpr": "tpr_from_counts(tp, fp, fn, tn)"}
    assert_rows(call_functions(warehouse, COUNTS.head(1), **calls), [{"f2": 25 / 36, "tpr": 5 / 7}])


def test_a_missing_count_gives_null(warehouse):
    frame = COUNTS.head(2).with_columns(tp=pl.Series([None, nan]))
    assert_rows(call_functions(warehouse, frame, f1="f1_from_counts(tp, fp, fn, tn)"), [{"f1": None}] * 2)


@pytest.mark.parametrize("count", [-1.0, float("inf")])
def test_an_invalid_count_is_refused(warehouse, count):
    with assert_refused("count", "negative"):
        call_functions(warehouse, COUNTS.with_columns(fp=count), f1="f1_from_counts(tp, fp, fn, tn)")
