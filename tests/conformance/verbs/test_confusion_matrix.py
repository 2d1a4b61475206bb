"""`confusion_matrix`, and evaluation of its stored counts."""

import polars as pl
import pytest
from sklearn import metrics as sk
from support import tables
from support.assertions import assert_rows

import fourfold as ff

local = pytest.mark.local
macros = pytest.mark.also("macros")


def count_cells(frame, *keys, **aggregates):
    keys = [*keys, "actual", "predicted"]
    return frame.group_by(keys).agg(**aggregates or {"count": pl.len()}).sort(keys, nulls_last=True)


@macros
def test_one_row_per_observed_cell_including_null_labels(engine):
    frame = tables.name_classes(tables.make_multiclass_cases())
    result = engine.run(ff.confusion_matrix, frame, by="case")
    assert set(result.columns) == {"case", "actual", "predicted", "count"}
    assert_rows(result, count_cells(frame, "case"))


@local
def test_columns_are_named_actual_and_predicted_whatever_the_input(engine):
    frame = tables.make_large_cases().select("case", "weight", y="actual", y_hat=pl.col("predicted").cast(pl.Int64))
    result = engine.run(ff.confusion_matrix, frame, "y", "y_hat", by="case", weight="weight", normalize="all")
    assert result.columns == ["case", "actual", "predicted", "count", "weight_sum", "share"]
    assert result.dtypes == [pl.String, pl.Int64, pl.Int64, pl.Int64, pl.Float64, pl.Float64]


@macros
@pytest.mark.parametrize(
    ("normalize", "sklearn_normalize"),
    [
        ("actual", "true"),
        ("predicted", "pred"),
        ("all", "all"),
    ],
)
def test_weights_and_shares_match_scikit_learn(engine, normalize, sklearn_normalize):
    frame, total_weight = tables.make_large_multiclass_cases(), pl.col("weight") * pl.col("count")
    result = engine.run(ff.confusion_matrix, frame, by="case", weight="weight", count="count", normalize=normalize)
    assert_rows(result, count_cells(frame, "case", count=pl.col("count").sum(), weight_sum=total_weight.sum()))
    for (case,), rows in frame.with_columns(total_weight).group_by("case"):
        shares = sk.confusion_matrix(
            rows["actual"], rows["predicted"], sample_weight=rows["weight"], normalize=sklearn_normalize
        )
        assert_rows(result.filter(case=case), [{"share": share} for share in shares.ravel()])


@local
def test_a_threshold_or_a_positive_gives_boolean_labels(engine):
    frame = tables.make_binary_cases()
    thresholded = frame.with_columns(pl.col("actual") == 1, predicted=pl.col("score").fill_nan(None) >= 0.7)
    result = engine.run(ff.confusion_matrix, frame, "actual", "score", threshold=0.7)
    assert result.dtypes[:2] == [pl.Boolean, pl.Boolean]
    assert_rows(result, count_cells(thresholded))

    frame = tables.name_classes(tables.make_multiclass_cases())
    result = engine.run(ff.confusion_matrix, frame, positive="dog")
    assert_rows(result, count_cells(frame.with_columns(pl.col("actual", "predicted") == "dog")))


@local
def test_several_models(engine):
    frame, models = tables.make_large_cases(), ["second", "predicted"]
    expected = [count_cells(frame.with_columns(model=pl.lit(model), predicted=model), "model") for model in models]
    assert_rows(engine.run(ff.confusion_matrix, frame, "actual", models), pl.concat(expected))


@local
@pytest.mark.parametrize(
    ("verb", "options"),
    [
        (ff.evaluate, {"average": "macro", "ci": 0.95, "totals": True}),
        (ff.evaluate, {"positive": "cat", "missing": "wrong"}),
        (ff.report, {"ci": 0.9}),
        (ff.confusion_matrix, {"normalize": "actual"}),
        (ff.segments, {"positive": "cat", "features": ["second"], "metrics": ["f1"], "min_rows": 5}),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_stored_counts_give_the_same_table_as_the_rows(engine, verb, options):
    frame = tables.name_classes(tables.make_multiclass_cases())
    stored = engine.run(ff.confusion_matrix, frame, by=["case", "second"])
    from_counts = engine.run(verb, stored, by="case", count="count", **options)
    assert_rows(from_counts, engine.run(verb, frame, by="case", **options))


@local
def test_stored_counts_include_rows_with_a_missing_weight(engine):
    frame = tables.make_binary_cases()
    stored = engine.run(ff.confusion_matrix, frame, by="case", weight="weight")
    from_counts = engine.run(ff.evaluate, stored, by="case", count="count").select("n", "n_missing")
    assert_rows(engine.run(ff.evaluate, frame, by="case", weight="weight"), from_counts)
