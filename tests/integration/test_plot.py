"""Charts contain the result's values, stay small, and state in their subtitle when they are truncated."""

import json

import duckdb
import numpy as np
import polars as pl
import pytest
from sklearn.metrics import average_precision_score, confusion_matrix, roc_auc_score
from support.command import EXAMPLE_CSV

import fourfold as ff

vl_convert = pytest.importorskip("vl_convert")
plot = pytest.importorskip("fourfold.plot")

ROWS = pl.read_csv(EXAMPLE_CSV, try_parse_dates=True).gather_every(7)
VERBS_BY_CHART = {
    "confusion_matrix": lambda data, **options: ff.confusion_matrix(data, "actual", "predicted", **options),
    "roc": lambda data, **options: ff.curve(data, "actual", "score", **options),
    "precision_recall": lambda data, **options: ff.curve(data, "actual", "score", **options),
    "calibration": lambda data, **options: ff.calibration(data, "actual", "score", ci=0.95, **options),
    "metrics": lambda data, **options: ff.evaluate(data, "actual", "predicted", ci=0.95, **options),
}


def get_points(chart):
    return pl.DataFrame(next(rows for rows in chart.to_dict(validate=False)["datasets"].values() if "group" in rows[0]))


def render_svg(chart):
    return vl_convert.vegalite_to_svg(chart.to_dict())


@pytest.mark.parametrize("name", VERBS_BY_CHART)
def test_every_result_type_gives_the_same_chart(name):
    sources = [ROWS, ROWS.lazy(), ROWS.to_pandas(), ROWS.to_arrow(), duckdb.from_arrow(ROWS.to_arrow())]
    first, *others = (get_points(getattr(plot, name)(VERBS_BY_CHART[name](data, by="model"))) for data in sources)
    assert set(first["group"]) == {"champion", "challenger"}
    for other in others:
        assert other.to_dicts() == [pytest.approx(row) for row in first.to_dicts()]


@pytest.mark.parametrize("name", VERBS_BY_CHART)
@pytest.mark.parametrize("key", ["a.b[0]", "^.*$", "group"])
def test_special_characters_in_names_and_labels_are_escaped(name, key):
    data = ROWS.with_columns(pl.col("model").replace("champion", "<b>'x\"").alias(key))
    svg = render_svg(getattr(plot, name)(VERBS_BY_CHART[name](data, by=key)))
    assert key in svg
    assert "&lt;b&gt;" in svg
    assert "<b>" not in svg


@pytest.mark.parametrize("name", VERBS_BY_CHART)
def test_empty_result_gives_an_empty_chart(name):
    assert "<svg" in render_svg(getattr(plot, name)(VERBS_BY_CHART[name](ROWS.clear(), by="model")))


@pytest.mark.parametrize("name", VERBS_BY_CHART)
def test_truncated_groups_are_stated_in_the_subtitle(name):
    chart = getattr(plot, name)(VERBS_BY_CHART[name](ROWS.with_columns(g=pl.col("id") % 50), by="g"), max_groups=3)
    assert get_points(chart)["group"].n_unique() == 3
    assert "The 3 largest of 50 groups" in chart.title.subtitle


@pytest.mark.parametrize("name", VERBS_BY_CHART)
def test_result_of_another_verb_is_rejected(name):
    with pytest.raises(ff.InputError, match="Pass the result of"):
        getattr(plot, name)(ROWS)


def test_downsampled_curves_keep_their_area():
    rng = np.random.default_rng(0)
    actual = rng.random(50_000) < 0.1
    score = rng.normal(actual.astype(float))
    curve = ff.curve(pl.DataFrame({"actual": actual, "score": score}), "actual", "score", metrics=["f1"])
    roc, steps = get_points(plot.roc(curve)), get_points(plot.precision_recall(curve))
    assert len(roc) + len(steps) < 3000
    assert "of 50,000 thresholds" in plot.roc(curve).title.subtitle[0]
    assert np.trapezoid(roc["y"], roc["x"]) == pytest.approx(roc_auc_score(actual, score), abs=1e-3)
    assert (steps["x"].diff() * steps["y"]).sum() == pytest.approx(average_precision_score(actual, score), abs=3e-3)


def test_single_class_groups_are_stated_in_the_subtitle():
    curve = ff.curve(ROWS.with_columns(g=pl.col("actual")), "actual", "score", by="g")
    assert "No curve for 2" in plot.roc(curve).title.subtitle[-1]


def test_cells_are_shaded_by_their_share_of_the_row():
    cells = get_points(plot.confusion_matrix(ff.confusion_matrix(ROWS, "actual", "predicted")))
    expected = confusion_matrix(ROWS["actual"], ROWS["predicted"], normalize="true")
    assert cells["share"].to_list() == pytest.approx(expected.ravel().tolist())


def test_a_thousand_classes_show_the_most_confused():
    data = pl.DataFrame({"actual": [*range(1000), *[777] * 5], "predicted": [*range(1000), *[888] * 5]})
    chart = plot.confusion_matrix(ff.confusion_matrix(data, "actual", "predicted"))
    assert chart.title.subtitle == ["The 20 most confused of 1,000 classes"]
    assert ("777", "888", 5) in get_points(chart).select("actual", "predicted", "value").rows()
    assert get_points(plot.metrics(ff.report(data, "actual", "predicted")))["group"].n_unique() == 40


def test_a_time_key_gives_lines_with_bands():
    result = ff.evaluate(ROWS, "actual", "predicted", metrics=["f1"], time="scored_at", every="week", ci=0.9)
    chart = plot.metrics(result)
    assert get_points(chart)["low"].to_list() == result["f1_low"].to_list()
    assert "mark-area" in render_svg(chart)


@pytest.mark.parametrize("predicted", ["predicted", ["predicted", "actual"]])
def test_rollup_rows_are_labelled(predicted):
    chart = plot.metrics(ff.evaluate(ROWS, "actual", predicted, by="region", totals=True))
    assert any(group.startswith("(all)") for group in get_points(chart)["group"])
    assert not any("null" in group for group in get_points(chart)["group"])


@pytest.mark.parametrize("name", ["roc", "precision_recall"])
def test_infinite_thresholds_give_valid_json(name):
    data = pl.DataFrame({"actual": [0, 1, 0, 1], "score": [0.1, 0.4, 0.6, np.inf]})
    chart = getattr(plot, name)(ff.curve(data, "actual", "score"))
    json.dumps(chart.to_dict(validate=False), allow_nan=False)
    assert (0.5 if name == "roc" else 1.0) in get_points(chart).filter(pl.col("threshold").is_null())["y"].to_list()
