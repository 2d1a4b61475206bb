"""ROC, precision-recall and calibration charts."""

from typing import Any

import altair as alt
import polars as pl

from fourfold.plot._chart_data import (
    MAX_COLORS,
    PANEL_SIZE,
    ChartData,
    find_key_columns,
    format_keys,
    select_column,
    to_inline_data,
    to_lazy_frame,
)

_TP, _FP, _FN, _TN = (pl.col(cell).cast(pl.Float64) for cell in ("tp", "fp", "fn", "tn"))
_RECALL = _TP / (_TP + _FN)
_UNIT_SCALE = alt.Scale(domain=[0, 1])


def roc(result: Any, *, max_groups: int = MAX_COLORS) -> alt.LayerChart:
    """The ROC curve of each group, from `ff.curve`."""
    chart_data, points = _compute_curve_points(result, max_groups, x=_FP / (_FP + _TN), y=_RECALL)
    corners = points.select("group").unique().join(pl.DataFrame({"x": [0.0, 1.0], "y": [0.0, 1.0]}), how="cross")
    points = pl.concat([points, corners], how="diagonal").sort("group", "x", "y")
    lines = _build_base_chart(chart_data, points, "False positive rate", "Recall").mark_line()
    return alt.LayerChart(layer=[_build_diagonal(), lines], title=chart_data.build_title("ROC curve"))


def precision_recall(result: Any, *, max_groups: int = MAX_COLORS) -> alt.LayerChart:
    """The precision-recall curve of each group, from `ff.curve`. Its area is the average precision."""
    chart_data, points = _compute_curve_points(result, max_groups, x=_RECALL, y=_TP / (_TP + _FP))
    start_points = points.group_by("group", maintain_order=True).first().with_columns(x=0.0)
    base_chart = _build_base_chart(chart_data, pl.concat([start_points, points]), "Recall", "Precision")
    return alt.LayerChart(
        layer=[base_chart.mark_line(interpolate="step-before")], title=chart_data.build_title("Precision and recall")
    )


def calibration(result: Any, *, max_groups: int = MAX_COLORS) -> alt.LayerChart:
    """The positive rate against the mean score in each bin, from `ff.calibration`."""
    frame = to_lazy_frame(result)
    keys = find_key_columns(frame, ["bin_low", "bin_high", "n", "mean_score", "positive_rate"], "ff.calibration")
    has_intervals = "positive_rate_low" in frame.collect_schema()
    bounds = {bound: pl.col(f"positive_rate_{bound}") for bound in ("low", "high") if has_intervals}
    size = pl.sum("n").over(*map(select_column, keys)) if keys else pl.col("n")
    columns = {"x": pl.col("mean_score"), "y": pl.col("positive_rate"), "n": pl.col("n").cast(pl.Int64), **bounds}
    chart_data = ChartData.from_frame(frame, format_keys(keys), max_groups, size, **columns)
    base_chart = _build_base_chart(chart_data, chart_data.rows.collect(), "Mean score", "Positive rate")
    layers = [_build_diagonal(), base_chart.mark_line(point=True).encode(tooltip=["group:N", "n:Q", "x:Q", "y:Q"])]
    if has_intervals:
        layers.append(base_chart.mark_rule(opacity=0.6).encode(y="low:Q", y2="high:Q"))
    return alt.LayerChart(layer=layers, title=chart_data.build_title("Calibration"))


def _compute_curve_points(result: Any, max_groups: int, x: pl.Expr, y: pl.Expr) -> tuple[ChartData, pl.DataFrame]:
    """Compute the points of a curve. Of the thresholds that map to one pixel, keep the lowest."""
    frame = to_lazy_frame(result)
    keys = find_key_columns(frame, ["threshold", "tp", "fp", "fn", "tn"], "ff.curve")
    keys = keys[:-1] if keys[-1:] == ["top"] else keys
    columns = {"threshold": pl.col("threshold").cast(pl.Float64), "tp": _TP, "fp": _FP, "fn": _FN, "tn": _TN}
    chart_data = ChartData.from_frame(frame, format_keys(keys), max_groups, _TP + _FP + _FN + _TN, **columns)
    points = (
        chart_data.rows.filter(x.is_finite(), y.is_finite())
        .group_by("group", pixel_x=(x * PANEL_SIZE).floor(), pixel_y=(y * PANEL_SIZE).floor())
        .agg(pl.min("threshold", "fn", "tn"), pl.max("tp", "fp"), threshold_count=pl.len())
        .sort("group", "threshold", descending=[False, True])
        .collect()
    )
    if (threshold_count := points["threshold_count"].cast(pl.Int64).sum()) > len(points):
        chart_data.notes.append(f"{len(points):,} of {threshold_count:,} thresholds, one per pixel")
    if undefined_count := len(chart_data.groups) - points["group"].n_unique():
        chart_data.notes.append(f"No curve for {undefined_count} group(s) that lack a class")
    return chart_data, points.select("group", "threshold", x=x, y=y)


def _build_base_chart(chart_data: ChartData, points: pl.DataFrame, x_title: str, y_title: str) -> alt.Chart:
    return alt.Chart(to_inline_data(points.with_row_index("step")), width=PANEL_SIZE, height=PANEL_SIZE).encode(
        x=alt.X("x:Q", title=x_title, scale=_UNIT_SCALE),
        y=alt.Y("y:Q", title=y_title, scale=_UNIT_SCALE),
        color=chart_data.build_color(),
        order="step:Q",
    )


def _build_diagonal() -> alt.Chart:
    endpoints = to_inline_data(pl.DataFrame({"x": [0, 1], "y": [0, 1]}))
    line: alt.Chart = alt.Chart(endpoints).mark_line(color="#999", strokeDash=[4, 4], strokeWidth=1)
    return line.encode(x="x:Q", y="y:Q")
