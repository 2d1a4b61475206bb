"""The operations that only DuckDB prints, checked by running their SQL."""

import duckdb
import pytest

from fourfold._backends.duckdb.expressions import DuckDBExpressionGenerator
from fourfold._backends.sql.dialects import DUCKDB
from fourfold._ir import functions as fn
from fourfold._ir.expr import literal, when

X, Y, SCORE = fn.variable("x"), fn.variable("y"), fn.column("score", "integer")


@pytest.mark.parametrize(
    ("expr", "expected"),
    [
        (fn.let(X * Y + X, x=3, y=SCORE), [9, 9, 18]),
        (fn.call("list_transform", fn.list_of(1, SCORE), fn.lambda_(["x"], X + 1)), [[2, 3], [2, 3], [2, 6]]),
        (fn.get_field(fn.struct(order=SCORE, other=0), "order"), [2, 2, 5]),
        (fn.list_get(when(SCORE > 0, fn.list_of(10, 20)), SCORE), [20, 20, None]),
        (fn.cast(fn.qualified_column("t", "score"), "VARCHAR"), ["2", "2", "5"]),
        (fn.sum_or_null(SCORE, SCORE > 2), [5]),
        (fn.sum_or_null(SCORE, SCORE > 5), [None]),
        (fn.over("rank", 1, ascending=[SCORE]), [1, 1, 3]),
        (fn.over("percent_rank", 1, ascending=[SCORE]), [0, 0, 1]),
        (fn.over("cume_dist", 1, ascending=[SCORE]), [2 / 3, 2 / 3, 1]),
    ],
)
def test_operation(expr, expected):
    sql = DuckDBExpressionGenerator(DUCKDB)(expr)
    rows = duckdb.connect().sql(f"SELECT {sql} FROM (VALUES (2), (2), (5)) AS t(score)").fetchall()
    assert [value for (value,) in rows] == expected


@pytest.mark.parametrize(
    ("label", "constant"),
    [("class 1", "Class1"), ("class 1 ", "class 1"), (" yes", "Yes"), ("Élevé", "élevé"), ("a\\b_%(", "A\\B_%(")],
)
def test_the_prefilter_of_find_near_match_lets_every_near_match_through(label, constant):
    near, far = (fn.find_near_match(fn.column("label", "text"), literal(text)) for text in (constant, constant[1:]))
    query = f"SELECT {DuckDBExpressionGenerator(DUCKDB)(fn.list_of(near, far))} FROM unnest(?) AS t(label)"
    assert duckdb.connect().execute(query, [[label, "other", None]]).fetchone() == ([label, None],)
