"""The aggregate macros in each position of a DuckDB query, on each combination of argument types."""

from itertools import product

import duckdb
import pytest
from polars.testing import assert_frame_equal
from support import reference, tables
from support.assertions import assert_refused, assert_scores

import fourfold as ff

FRAME = tables.make_scored_table(0, 60).with_row_index("id")


@pytest.fixture(scope="module")
def connection():
    connection = duckdb.connect()
    ff.install(connection)
    connection.from_arrow(FRAME.to_arrow()).create("t")
    return connection


def fetch_row(connection, query, parameters=None):
    return connection.execute(query, parameters).fetchone()


@pytest.mark.parametrize(
    "call",
    [
        "f1(actual, predicted)",
        "accuracy(actual, predicted)",
        "mcc(actual, predicted)",
        "recall(actual, score, threshold := 0.5, weight := weight)",
        "f1(actual, predicted, average := 'macro')",
        "roc_auc(actual, score)",
    ],
)
def test_a_macro_can_be_aliased_and_can_order_a_window(connection, call):
    values = sorted(value for (value,) in connection.sql(f"SELECT ff.{call} FROM t GROUP BY id % 3").fetchall())
    result = connection.execute(
        f"SELECT ff.{call} AS m, m * 100, rank() OVER (ORDER BY ff.{call}) "
        "FROM t GROUP BY id % 3 HAVING m > ? ORDER BY m",
        [values[0] + 1e-9],
    )
    kept = [value for value in values if value > values[0] + 1e-9]
    assert kept
    assert result.fetchall() == [pytest.approx((value, value * 100, kept.index(value) + 1)) for value in kept]


@pytest.mark.parametrize(
    ("arguments", "metrics"),
    [
        ("actual, predicted", ["tp", "f1", "ppv", "accuracy", "error_rate"]),
        ("actual, predicted, positive := 1", ["mcc", "kappa", "accuracy"]),
        ("actual::TEXT, predicted::TEXT, positive := '1'", ["f1", "mcc"]),
        ("actual, score, threshold := 0.5", ["f1", "mcc"]),
    ],
)
def test_an_unweighted_macro_is_a_window_function(connection, arguments, metrics):
    calls = ", ".join(f"ff.main.{name}({arguments}) OVER w AS {name}" for name in metrics)
    result = connection.sql(f"SELECT {calls} FROM t WINDOW w AS (ORDER BY id ROWS 9 PRECEDING) ORDER BY id").pl()
    names = [name.replace("ppv", "precision") for name in metrics]
    expected = [reference.evaluate(FRAME[max(index - 9, 0) : index + 1], metrics=names)[0] for index in range(60)]
    assert_scores(result.rename(dict(zip(metrics, names, strict=True))), expected)


@pytest.mark.parametrize(
    "call",
    [
        "mcc(actual, predicted)",
        "linear_kappa(actual, predicted)",
        "f1(actual, predicted, weight := weight)",
        "accuracy(actual, predicted, weight := weight)",
        "roc_auc(actual, score)",
        "log_loss(actual, score)",
    ],
)
def test_a_macro_of_several_aggregates_refuses_a_window(connection, call):
    with pytest.raises(duckdb.BinderException, match="exactly one aggregate"):
        connection.sql(f"SELECT ff.main.{call} OVER () FROM t GROUP BY actual, predicted, score, weight")


@pytest.mark.parametrize(
    ("actual_type", "predicted_type"),
    [*product(["BOOLEAN", "TINYINT"], ["BOOLEAN", "TINYINT", "FLOAT"]), ("UBIGINT", "FLOAT")],
)
def test_each_pair_of_types_selects_one_overload(connection, actual_type, predicted_type):
    labels = f"actual::{actual_type}, predicted::{predicted_type}"
    options = ["", ", positive := true", ", threshold := 1", ", count := 1"]
    calls = ", ".join(
        [*(f"ff.f1({labels}{option})" for option in options), f"ff.accuracy({labels})", f"ff.mcc({labels})"]
    )
    [expected] = reference.evaluate(FRAME, metrics=["f1", "accuracy", "mcc"])
    values = [expected["f1"]] * len(options) + [expected["accuracy"], expected["mcc"]]
    assert fetch_row(connection, f"SELECT {calls} FROM t") == pytest.approx(values)


def test_an_argument_may_be_a_parameter_a_subquery_an_alias_or_null(connection):
    expected = fetch_row(connection, "SELECT ff.f1(actual, predicted) FROM t")
    connection.execute("CREATE TEMP MACRO my_f1(y, s, cutoff := NULL) AS ff.f1(y, s, threshold := cutoff)")
    assert (
        fetch_row(connection, "SELECT ff.f1(actual, score, threshold := ?, positive := ?) FROM t", [0.5, 1]) == expected
    )
    for query in (
        "SELECT ff.f1(actual, score, threshold := (SELECT 0.5), positive := (SELECT 1)) FROM t",
        "SELECT f1 FROM (SELECT score >= 0.5 AS flag, ff.main.f1(actual, flag) OVER () AS f1 FROM t)",
        "SELECT my_f1(actual, predicted) FROM t",
        "SELECT my_f1(actual, score, cutoff := 0.5) FROM t",
    ):
        assert fetch_row(connection, query) == expected
    assert fetch_row(connection, "SELECT ff.f1(actual, NULL), ff.mcc(NULL, NULL) FROM t") == (None, None)


def test_labels_of_64_bits_stay_distinct(connection):
    labels = "actual + 9223372036854775806, predicted + 9223372036854775806"
    query = "SELECT ff.mcc({0}), ff.accuracy({0}) FROM t"
    expected = fetch_row(connection, query.format("actual, predicted"))
    assert fetch_row(connection, query.format(labels)) == pytest.approx(expected)


def test_a_volatile_boolean_is_evaluated_once(connection):
    connection.execute("CREATE SEQUENCE draws")
    query = "SELECT unnest(ff.counts(range % 2, nextval('draws') <= 300)) FROM range(1000)"
    assert fetch_row(connection, query) == (150, 150, 350, 350)


@pytest.mark.parametrize(
    "call",
    [
        "f1(y, (random() < 0.5)::INTEGER)",
        "f1(y, random(), threshold := 0.5)",
        "f1(y::TEXT, (random() < 0.5)::INTEGER::TEXT, positive := '1', count := 1)",
        "counts(y, y, weight := random())",
        "f1(y, random() < 0.5, average := 'macro')",
        "mcc(y + 2, random() < 0.5)",
        "mcc(y::TEXT, (random() < 0.5)::TEXT)",
        "linear_kappa(y, random() < 0.5)",
        "roc_auc(y, random())",
        "brier(random() < 0.5, 0.5)",
    ],
)
def test_a_volatile_argument_that_would_be_evaluated_again_is_refused(connection, call):
    with assert_refused("random()", "subquery"):
        fetch_row(connection, f"SELECT ff.{call} FROM range(1000), LATERAL (SELECT range % 2 AS y)")


@pytest.mark.parametrize("label", ["fraud", " FR AUD "])
@pytest.mark.parametrize(
    "call", ["accuracy(y, 'ok', {})", "f1('ok', y, {}, weight := 2)", "f1(y, 1, {}, threshold := 1)", "ks(y, 1, {})"]
)
def test_a_positive_that_differs_only_in_case_or_spaces_is_refused(connection, call, label):
    query = f"SELECT ff.{call.format("positive := 'Fraud'")} FROM unnest(?) AS labels(y)"
    with assert_refused("positive is 'Fraud'", f"the label '{label}'"):
        fetch_row(connection, query, [[label, "ok"]])
    fetch_row(connection, query, [[label, "ok", "Fraud"]])
    fetch_row(connection, query, [["not fraud", "ok"]])


@pytest.mark.parametrize(
    ("call", "substrings"),
    [
        ("f1(actual + 1, predicted)", ["passed as actual contains 2", "average := 'macro'"]),
        ("f1(actual, -predicted)", ["passed as predicted contains -1", "threshold"]),
        ("f1(actual, score)", ["column 'score' contains", "threshold := 0.5"]),
        ("f1(actual, score, weight := 1)", ["column 'score' contains", "threshold := 0.5"]),
    ],
)
def test_an_error_names_the_value_and_suggests_sql_syntax(connection, call, substrings):
    with assert_refused(*substrings):
        fetch_row(connection, f"SELECT ff.{call} FROM t")


@pytest.mark.parametrize("arguments", ["actual, tpyo", "actual, score, threshold := tpyo", "actual, 1, weight := tpyo"])
def test_a_misspelled_column_is_named(connection, arguments):
    with pytest.raises(duckdb.BinderException, match='column "tpyo" not found'):
        fetch_row(connection, f"SELECT ff.f1({arguments}) FROM t")


def test_the_catalog_and_the_comments_are_those_of_python(connection):
    assert_frame_equal(connection.sql("FROM ff.catalog()").pl(), ff.catalog())
    query = (
        "SELECT function_name, comment FROM duckdb_functions() WHERE database_name = 'ff' AND function_name[1] <> '_'"
    )
    comments = dict(connection.execute(query).fetchall())
    assert all(comment and "\n" not in comment for comment in comments.values())
    assert comments.items() >= set(ff.catalog().select("name", "description").rows())
