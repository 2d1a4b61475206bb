"""Polars arguments that are not plain columns, sources that are not repeatable, and unusual pandas and Arrow types."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from polars.testing import assert_frame_equal
from support import tables

import fourfold as ff

ROWS = tables.make_scored_table(0, 60).select(
    "actual", "predicted", "score", "weight", "count", index=pl.row_index(), part=pl.row_index() % 3
)
CONTEXTS = {
    "select": lambda expr: ROWS.select(expr),
    "empty select": lambda expr: ROWS.clear().select(expr),
    "streaming select": lambda expr: ROWS.lazy().select(expr).collect(engine="streaming"),
    "eager group_by": lambda expr: ROWS.group_by("part").agg(expr).sort("part"),
    "lazy group_by": lambda expr: ROWS.lazy().group_by("part").agg(expr).sort("part").collect(engine="in-memory"),
    "streaming group_by": lambda expr: ROWS.lazy().group_by("part").agg(expr).sort("part").collect(engine="streaming"),
    "over": lambda expr: ROWS.select(expr.over("part")),
    "rolling": lambda expr: ROWS.rolling("index", period="20i").agg(expr),
}


@pytest.mark.parametrize("context", CONTEXTS)
def test_a_shuffled_argument_is_evaluated_once(context):
    counts = CONTEXTS[context](ff.counts(pl.col("actual").shuffle(), pl.col("predicted").shuffle())).unnest("counts")
    expected = CONTEXTS[context](ff.counts("actual", "predicted")).unnest("counts")
    marginals = {name: pl.col("tp") + pl.col(name) for name in ("fp", "fn")} | {"n": pl.sum_horizontal("^[tf][pn]$")}
    assert_frame_equal(counts.select(**marginals), expected.select(**marginals))


@pytest.mark.parametrize("context", CONTEXTS)
@pytest.mark.parametrize(
    ("metric", "predicted", "options"),
    [
        (ff.f1, "predicted", {"average": "macro", "weight": "weight"}),
        (ff.mcc, "score", {"threshold": pl.col("score").median(), "count": "count"}),
        (ff.roc_auc, "score", {}),
        (ff.calibration_error, "score", {"weight": "weight"}),
    ],
    ids=["per class", "threshold", "per score", "sums"],
)
def test_an_opaque_argument_gives_the_result_of_its_column(context, metric, predicted, options):
    opaque = pl.col("actual").reverse().reverse()
    assert_frame_equal(*(CONTEXTS[context](metric(actual, predicted, **options)) for actual in (opaque, "actual")))


@pytest.mark.parametrize("parameter", ["actual", "predicted", "threshold", "weight", "count"])
def test_a_python_function_in_any_argument_is_called_once(parameter):
    calls = []
    columns = {"actual": "actual", "predicted": "score", "threshold": "score", "weight": "weight", "count": "count"}
    logged = pl.col(columns[parameter]).map_batches(lambda values: calls.append(1) or values, pl.self_dtype())
    assert_frame_equal(ROWS.select(ff.f1(**columns | {parameter: logged})), ROWS.select(ff.f1(**columns)))
    assert len(calls) == 1


def test_from_counts_evaluates_each_count_once():
    counts = pl.DataFrame({"tp": range(1, 200), "fn": 0})
    assert set(counts.select(ff.recall.from_counts(tp=pl.col("tp").shuffle()))["recall"]) == {1}


def test_a_permutation_test_has_the_right_spread():
    rows = pl.DataFrame({"round": np.repeat(range(400), 100), "label": [0, 1] * 20_000})
    null_distribution = rows.group_by("round").agg(ff.mcc(pl.col("label").shuffle(), "label"))["mcc"]
    assert null_distribution.std() == pytest.approx(99**-0.5, rel=0.2)


def test_deterministic_arguments_stay_on_the_streaming_engine():
    f1 = ff.f1(pl.col("actual").is_in([1]), (pl.col("score").fill_null(0) > 0.3).cast(pl.Int8), weight=pl.lit(2))
    query = ROWS.lazy().group_by("part").agg(f1)
    assert "in-memory-map" not in query.show_graph(raw_output=True, plan_stage="physical", engine="streaming")


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_a_sparse_float_column_is_scored_or_ignored(dtype):
    frame = pd.DataFrame({"actual": [1, 0, 1], "score": pd.arrays.SparseArray([0.7, 0.0, np.nan], dtype=dtype)})
    assert ff.evaluate(frame, "actual", "actual")["f1"].item() == 1
    result = ff.evaluate(frame, "actual", "score", threshold=0.7)
    assert result[["n", "f1"]].to_numpy().tolist() == [[2, 1]]


@pytest.mark.parametrize(("positive", "negative"), [("yes", "no"), (1, 0), (True, False)])
def test_arrow_dictionaries_are_labels_and_keys(positive, negative):
    columns = {"actual": [positive, negative, positive, None], "predicted": [positive, negative, negative, negative]}
    table = pa.table({name: pa.array(values).dictionary_encode() for name, values in columns.items()})
    frame = table.to_pandas(types_mapper=pd.ArrowDtype)
    categoricals = pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype).astype("category")
    for data in (table, frame, categoricals):
        assert pl.DataFrame(ff.evaluate(data, "actual", "predicted", positive=positive))["recall"].item() == 0.5
    keys = ff.evaluate(frame, "actual", "predicted", positive=positive, by="predicted")["predicted"]
    assert (keys.dtype, keys.tolist()) == (frame["predicted"].dtype, [negative, positive])


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
@pytest.mark.parametrize(
    ("label", "positive"),
    [("class 1", "Class1"), ("class 1 ", "class 1"), (" yes", "Yes"), ("Élevé", "élevé"), ("a.b_%(", "A.B_%(")],
)
def test_the_prefilter_for_a_misspelled_positive_lets_every_near_match_through(dtype, label, positive):
    rows = pl.DataFrame({"label": [label, "other", None]}, {"label": dtype})
    with pytest.raises(pl.exceptions.InvalidOperationError, match="does not occur"):
        rows.select(ff.f1("label", "label", positive=positive))
    assert rows.select(ff.tp("label", "label", positive=positive + "1")).item() == 0
