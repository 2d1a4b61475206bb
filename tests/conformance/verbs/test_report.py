"""`report`: one-vs-rest metrics for each class, then the averages."""

import polars as pl
import pytest
from sklearn.metrics import classification_report
from support import reference, tables
from support.assertions import assert_rows

import fourfold as ff

local = pytest.mark.local
macros = pytest.mark.also("macros")
AVERAGES = ["macro", "weighted", "micro"]
DEFAULTS = ["precision", "recall", "f1"]


def compute_expected_report(frame, metrics=DEFAULTS, labels=None, **options):
    for keys, rows in reference.split_groups(frame, "case"):
        complete = rows.drop_nulls(["actual", "predicted"])
        for label in labels or sorted({*complete["actual"], *complete["predicted"]}):
            [scores] = reference.evaluate(rows, metrics=metrics, positive=label, **options)
            support = (complete["actual"] == label).sum()
            yield (
                keys
                | {"average": None, "label": str(label), "support": support}
                | {metric: scores[metric] for metric in metrics}
            )
        for average in AVERAGES:
            [scores] = reference.evaluate(rows, metrics=metrics, average=average, labels=labels, **options)
            del scores["n"]
            yield keys | {"average": average, "label": None} | scores


@local
def test_report_matches_scikit_learn(engine):
    frame = tables.name_classes(tables.make_classified_table(0, 100))
    expected = classification_report(frame["actual"], frame["predicted"], output_dict=True)
    expected["micro avg"] = dict.fromkeys(["precision", "recall", "f1-score"], expected.pop("accuracy")) | {
        "support": 100
    }
    result = engine.run(ff.report, frame)
    assert result.columns == ["average", "label", "support", "n_missing", *DEFAULTS]
    assert_rows(result.rename({"f1": "f1-score"}), expected.values())


@macros
def test_edge_case_groups(engine):
    frame, metrics = tables.name_classes(tables.make_multiclass_cases()), [*DEFAULTS, "specificity", "npv"]
    assert_rows(engine.run(ff.report, frame, by="case", metrics=metrics), compute_expected_report(frame, metrics))


@local
@macros
def test_integer_labels_are_text_in_numeric_order(engine):
    frame = tables.name_classes(tables.make_large_multiclass_cases(), [10, 9, -1])
    assert_rows(engine.run(ff.report, frame, by="case"), compute_expected_report(frame))


def test_boolean_labels_are_formatted_alike_on_every_engine(engine):
    result = engine.run(ff.report, tables.make_large_cases().cast({"actual": pl.Boolean, "predicted": pl.Boolean}))
    assert result["label"].to_list() == ["false", "true", None, None, None]


@local
@pytest.mark.parametrize(
    "options", [{"zero_division": 1}, {"zero_division": "skip"}, {"labels": ["dog", "fox", "yak"]}], ids=str
)
def test_options(engine, options):
    frame = tables.name_classes(tables.make_multiclass_cases()).filter(pl.col("case") != "unlabelled")
    assert_rows(engine.run(ff.report, frame, by="case", **options), compute_expected_report(frame, **options))


@local
def test_each_row_matches_evaluate(engine):
    frame = tables.name_classes(
        tables.add_missing_values(tables.make_classified_table(0, 300, class_count=3), "actual", "predicted")
    )
    options = {"metrics": [*DEFAULTS, "fpr"], "ci": 0.9, "weight": "weight", "count": "count"}
    choices = [{"positive": label} for label in tables.ANIMALS[:3]] + [{"average": average} for average in AVERAGES]
    expected = pl.concat(engine.run(ff.evaluate, frame, **choice, **options) for choice in choices)
    assert_rows(engine.run(ff.report, frame, **options), expected.drop("n"))


@local
def test_a_missing_prediction_that_counts_as_wrong_is_assigned_to_no_class(engine):
    frame = pl.DataFrame({"actual": ["cat", "cat", "dog", "emu"], "predicted": ["cat", None, "dog", "emu"]})
    result = engine.run(ff.report, frame, metrics=["precision", "recall"], missing="wrong").head(3)
    assert result.drop("average").rows() == [("cat", 2, 0, 1, 0.5), ("dog", 1, 0, 1, 1), ("emu", 1, 0, 1, 1)]


@local
def test_a_thousand_real_classes(engine, shared_data):
    frame = pl.read_parquet(shared_data / "imagenet.parquet")
    expected = classification_report(frame["actual"], frame["predicted"], output_dict=True, zero_division=0)
    del expected["accuracy"]
    result = engine.run(ff.report, frame, zero_division=0).rename({"f1": "f1-score"})
    assert_rows(result.head(-1), expected.values())


@local
@macros
def test_the_class_average_of_a_count_is_not_rounded(engine):
    frame = pl.DataFrame({"actual": [0, 0, 1], "predicted": [0, 0, 1]})
    assert engine.run(ff.report, frame, metrics=["tp"])["tp"].to_list() == pytest.approx([2, 1, 1.5, 5 / 3, 3])
    assert engine.run(ff.evaluate, frame, metrics=["tp"], average="macro")["tp"].item() == 1.5
