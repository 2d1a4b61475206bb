"""The result of `evaluate`: its type, columns, keys, models, missing rows and totals."""

from datetime import date

import duckdb
import polars as pl
import pytest
from sklearn import metrics as sk
from support import reference, tables
from support.assertions import assert_refused, assert_rows

import fourfold as ff

local = pytest.mark.local
DEFAULTS = ["accuracy", "precision", "recall", "f1", "mcc"]
CALLS = {
    "evaluate": (ff.evaluate, "predicted", {"ci": 0.95}),
    "evaluate scores": (ff.evaluate, "score", {"metrics": ["roc_auc", "brier"], "ci": 0.95}),
    "confusion_matrix": (ff.confusion_matrix, "predicted", {"normalize": "all", "weight": "weight"}),
    "report": (ff.report, "predicted", {}),
    "curve": (ff.curve, "score", {}),
    "best_threshold": (ff.best_threshold, "score", {}),
    "calibration": (ff.calibration, "score", {"ci": 0.95}),
    "compare": (ff.compare, ["predicted", "second"], {}),
    "segments": (ff.segments, "predicted", {"features": ["cutoff"]}),
}
every_verb = pytest.mark.parametrize(("verb", "predicted", "options"), CALLS.values(), ids=CALLS)


@local
@pytest.mark.also("pandas", "arrow")
def test_the_default_result(engine):
    result = engine.run(ff.evaluate, tables.make_binary_cases(), by="case")
    counts, scores = dict.fromkeys(["n", "n_missing"], pl.Int64), dict.fromkeys(DEFAULTS, pl.Float64)
    assert result.schema == pl.Schema({"case": pl.String} | counts | scores)
    assert_rows(result, reference.evaluate(tables.make_binary_cases(), by="case", metrics=DEFAULTS))


@every_verb
def test_every_input_type_gives_the_same_result(get_engine, verb, predicted, options):
    names = ["polars", "polars-lazy", "duckdb", "duckdb-sql", "pandas", "arrow"]
    first, *others = (
        get_engine(name).run(verb, tables.make_large_cases(), "actual", predicted, by="case", **options)
        for name in names
    )
    for other in others:
        assert other.schema == first.schema
        assert_rows(other, first)


@local
@every_verb
def test_columns_and_types_do_not_depend_on_the_rows(engine, verb, predicted, options):
    full, empty = (
        engine.run(verb, frame, "actual", predicted, by="case", **options)
        for frame in (tables.make_binary_cases(), tables.make_binary_cases().clear())
    )
    assert empty.schema == full.schema
    assert empty.is_empty()
    assert all(column.is_finite().all() for column in full.select(pl.selectors.float()))


@every_verb
def test_a_lazy_table_is_not_read_until_its_result_is(verb, predicted, options):
    def raise_on_read(_):
        raise RuntimeError("was read")

    frame, connection = tables.make_large_cases(), duckdb.connect()
    lazy = verb(frame.lazy().map_batches(raise_on_read), "actual", predicted, **options)
    relation = verb(connection.from_arrow(frame).filter("error('was read')"), "actual", predicted, **options)
    for execute in (lazy.collect, relation.fetchall):
        with pytest.raises(Exception, match="was read"):
            execute()


def test_results_on_one_connection_are_independent():
    connection = duckdb.connect()
    frames = [tables.make_scored_table(seed, 50) for seed in range(2)]
    results = [ff.evaluate(connection.from_arrow(frame.to_arrow()), "actual", "predicted") for frame in frames]
    for frame, result in zip(frames, results, strict=True):
        assert_rows(result.pl(), reference.evaluate(frame, metrics=DEFAULTS))


def test_keys_come_first_and_sorted_with_nulls_last(engine):
    row = pl.int_range(pl.len())
    frame = tables.make_scored_table(0, 200).with_columns(
        number=(row % 4).replace_strict({0: 10, 1: 9, 2: -1, 3: None}),
        flag=(row % 3).replace_strict({0: True, 1: False, 2: None}),
        day=(row % 5 // 2).replace_strict({0: date(2024, 2, 1), 1: date(2023, 12, 31), 2: None}),
    )
    options = {"by": ["number", "day", "flag"], "metrics": ["f1"]}
    result = engine.run(ff.evaluate, frame, **options)
    assert result.columns == ["number", "day", "flag", "n", "n_missing", "f1"]
    assert_rows(result, reference.evaluate(frame, **options))


@local
@pytest.mark.parametrize("predicted", ["predicted", "score"])
@pytest.mark.parametrize("dtype", [pl.Int8, pl.UInt32, pl.Float32, pl.Decimal(4, 1), pl.Date], ids=str)
def test_a_key_keeps_its_type(engine, dtype, predicted):
    frame = tables.make_large_cases().with_columns(key=pl.col("count").cast(dtype))
    options = {"by": "key", "metrics": ["roc_auc" if predicted == "score" else "f1"]}
    result = engine.run(ff.evaluate, frame, "actual", predicted, **options)
    assert result.schema["key"] == dtype
    assert_rows(result, reference.evaluate(frame, "actual", predicted, **options))


@local
def test_the_actual_label_may_be_a_key_too(engine):
    options = {"by": "actual", "metrics": ["accuracy"]}
    assert_rows(
        engine.run(ff.evaluate, tables.make_binary_cases(), **options),
        reference.evaluate(tables.make_binary_cases(), **options),
    )


@pytest.mark.parametrize(
    ("models", "options"),
    [
        (["second", "predicted"], {"metrics": DEFAULTS}),
        (["score", "second_score"], {"metrics": ["roc_auc", "f1"], "threshold": 0.5}),
        (["second"], {"metrics": ["f1"], "weight": "weight"}),
    ],
    ids=["labels", "scores", "one"],
)
def test_several_models_keep_their_argument_order(engine, models, options):
    result = engine.run(ff.evaluate, tables.make_binary_cases(), "actual", models, by="case", **options)
    expected = [
        keys | {"model": model} | reference.evaluate(rows, "actual", model, **options)[0]
        for keys, rows in reference.split_groups(tables.make_binary_cases(), "case")
        for model in models
    ]
    assert result.columns == list(expected[0])
    assert_rows(result, expected)


@pytest.mark.parametrize("average", ["macro", "micro", "weighted"])
def test_labels_select_the_classes_to_average(engine, average):
    frame = tables.name_classes(tables.make_multiclass_cases()).filter(pl.col("case") != "unlabelled")
    options = {
        "metrics": ["precision", "f1", "specificity"],
        "average": average,
        "labels": ["dog", "fox", "yak"],
    }
    assert_rows(engine.run(ff.evaluate, frame, by="case", **options), reference.evaluate(frame, by="case", **options))


@local
@pytest.mark.parametrize("beta", [0, 0.5, 2])
def test_fbeta_matches_scikit_learn(engine, beta):
    frame, metric = tables.make_classified_table(2, 12), ff.fbeta.using(beta=beta)
    expected = sk.fbeta_score(frame["actual"], frame["predicted"], beta=beta, average="macro", zero_division=0)
    assert_rows(engine.run(ff.evaluate, frame, metrics=[metric], average="macro"), [{metric.name: expected}])


@pytest.mark.parametrize(
    ("table", "predicted", "options"),
    [
        (tables.make_binary_cases, "predicted", {}),
        (tables.make_multiclass_cases, "predicted", {"average": "macro"}),
        (tables.make_multiclass_cases, "predicted", {"average": "micro"}),
        (tables.make_multiclass_cases, "predicted", {"positive": 2}),
        (tables.make_binary_cases, "score", {"threshold": 0.5, "weight": "weight", "count": "count"}),
    ],
)
def test_a_missing_prediction_may_count_as_wrong(engine, table, predicted, options):
    options = options | {"by": "case", "metrics": [*DEFAULTS, "kappa", "specificity"], "missing": "wrong"}
    result = engine.run(ff.evaluate, table(), "actual", predicted, **options)
    assert_rows(result, reference.evaluate(table(), "actual", predicted, **options))


@local
def test_a_missing_prediction_may_be_refused(engine):
    frame = pl.DataFrame({"actual": [1, 0, None], "complete": [1, 0, None], "partial": [1, None, 0]})
    assert_rows(engine.run(ff.evaluate, frame, "actual", "complete", missing="error"), [{"n": 2, "n_missing": 1}])
    with assert_refused("partial", "missing"):
        engine.run(ff.evaluate, frame, "actual", "partial", missing="error")


@pytest.mark.parametrize(
    ("table", "predicted", "options"),
    [
        (tables.make_multiclass_cases, "predicted", {"metrics": ["f1", "mcc"], "average": "macro"}),
        (tables.make_binary_cases, "predicted", {"metrics": DEFAULTS, "weight": "weight"}),
        (tables.make_binary_cases, "score", {"metrics": ["roc_auc", "brier"]}),
    ],
)
def test_totals_pool_the_rows_and_level_distinguishes_them_from_null_keys(engine, table, predicted, options):
    frame, keys = table(), ["case", "count"]
    result = engine.run(ff.evaluate, frame, "actual", predicted, by=keys, totals=True, **options)
    assert result.columns == [*keys, "level", "n", "n_missing", *options["metrics"]]
    assert result.select(keys).equals(result.select(keys).sort(keys, nulls_last=True))
    for level in range(3):
        expected = reference.evaluate(frame, "actual", predicted, by=keys[:level], **options)
        assert_rows(result.filter(level=level), [dict.fromkeys(keys) | row for row in expected])


@local
def test_totals_never_pool_listed_models(engine):
    models = ["second", "predicted"]
    result = engine.run(ff.evaluate, tables.make_large_cases(), "actual", models, by="case", totals=True)
    assert result.columns[:3] == ["case", "model", "level"]
    expected = [
        {"model": model} | reference.evaluate(tables.make_large_cases(), "actual", model, metrics=DEFAULTS)[0]
        for model in models
    ]
    assert_rows(result.filter(pl.col("case").is_null()), expected)
