"""Metrics with their intervals: dots by group, or lines over time."""

from typing import Any

import altair as alt
import polars as pl

from fourfold.plot._chart_data import (
    MAX_COLORS,
    PANEL_SIZE,
    ChartData,
    find_key_columns,
    format_key,
    format_keys,
    select_column,
    to_inline_data,
    to_lazy_frame,
)

MAX_DOT_ROWS = 40
MAX_PERIODS = 400

_TOOLTIP = ["group:N", "metric:N", "value:Q", "low:Q", "high:Q"]


def metrics(result: Any, *, max_groups: int | None = None) -> alt.FacetChart:
    """A panel for each metric of `ff.evaluate` or `ff.report`; lines with bands if the last key is a time."""
    frame = to_lazy_frame(result).collect().lazy()
    schema = frame.collect_schema()
    size_column = "support" if "n" not in schema else "n"
    keys = find_key_columns(frame, [size_column, "n_missing"], "ff.evaluate or ff.report")
    value_columns = schema.names()[len(keys) + 2 :]
    bounds = {f"{name}_{bound}" for name in value_columns for bound in ("low", "high")}
    metric_names = [name for name in value_columns if name not in bounds]
    formatted_keys = _format_result_keys(frame, keys)
    time_key = next((key for key in list(formatted_keys)[-1:] if schema[key].is_temporal()), None)

    def select_float(name: str) -> pl.Expr:
        return (select_column(name) if name in schema else pl.lit(None)).cast(pl.Float64)

    points = [
        pl.struct(
            metric=pl.lit(name),
            value=select_float(name),
            low=select_float(f"{name}_low"),
            high=select_float(f"{name}_high"),
        )
        for name in metric_names
    ]
    columns = {"point": pl.concat_list(points)}
    if time_key:
        # Wall-clock time, which the browser must not convert to its time zone.
        columns["time"] = select_column(time_key).dt.to_string("%F" if schema[time_key] == pl.Date else "%FT%TZ")
        del formatted_keys[time_key]
    chart_data = ChartData.from_frame(
        frame, formatted_keys, max_groups or (MAX_COLORS if time_key else MAX_DOT_ROWS), pl.col(size_column), **columns
    )
    rows = chart_data.rows.explode("point").unnest("point").collect()
    if time_key:
        rows = _keep_latest_periods(chart_data, rows)
    if undefined_count := rows["value"].null_count():
        chart_data.notes.append(f"{undefined_count:,} undefined value(s) not drawn")
    return alt.FacetChart(
        data=to_inline_data(rows),
        spec=_build_line_chart(chart_data, time_key) if time_key else _build_dot_chart(chart_data),
        facet=alt.Facet(
            "metric:N", sort=metric_names, header=alt.Header(title=None, labelFontSize=12, labelFontWeight="bold")
        ),
        columns=3,
        resolve=alt.Resolve(scale={"y" if time_key else "x": "independent"}, axis={"x": "independent"}),
        title=chart_data.build_title("Scores over time" if time_key else "Scores"),
    )


def _format_result_keys(frame: pl.LazyFrame, keys: list[str]) -> dict[str, pl.Expr]:
    """Format each key as text, with a label for roll-up and average rows."""
    if keys[-2:] == ["average", "label"]:
        label = format_key("label", null=pl.col("average") + " average")
        return format_keys(keys[:-2]) | {"label": label}
    if keys[-1:] != ["level"] or not _is_rolled_up(frame, keys):
        return format_keys(keys)
    # Models from a list are never rolled up, so even the grand totals have level 1.
    depth, has_model_list = pl.col("level") - pl.min("level"), frame.select(pl.min("level")).collect().item()
    rollup_keys = [key for key in keys[:-1] if not (has_model_list and key == "model")]
    totals = {key: pl.when(depth <= index).then(pl.lit("(all)")) for index, key in enumerate(rollup_keys)}
    return {key: format_key(key, pl.coalesce(totals.get(key), pl.lit("null"))) for key in keys[:-1]}


def _is_rolled_up(frame: pl.LazyFrame, keys: list[str]) -> bool:
    """Return whether `level` is the roll-up level of `totals=True`, and not a group key."""
    levels = frame.select("level").collect().to_series()
    return set(levels) in ({*range(len(keys))}, {*range(1, len(keys))}) and len(keys) > 1


def _keep_latest_periods(chart_data: ChartData, rows: pl.DataFrame) -> pl.DataFrame:
    if rows["time"].has_nulls():
        chart_data.notes.append("Rows with no time are not drawn")
    times = rows["time"].drop_nulls().unique().sort()
    if len(times) > MAX_PERIODS:
        chart_data.notes.append(f"The last {MAX_PERIODS} of {len(times):,} periods")
    return rows.filter(pl.col("time").is_in(times.tail(MAX_PERIODS).to_list()))


def _build_dot_chart(chart_data: ChartData) -> alt.LayerChart:
    axis = alt.Axis(title=chart_data.legend_title, grid=True, labelLimit=220) if chart_data.legend_title else None
    base = alt.Chart(width=PANEL_SIZE, height=alt.Step(20)).encode(
        y=alt.Y("group:N", scale=alt.Scale(domain=chart_data.groups), axis=axis), tooltip=_TOOLTIP
    )
    x_encoding = alt.X(
        "value:Q", title=None, scale=alt.Scale(zero=len(chart_data.groups) == 1), axis=alt.Axis(tickCount=5)
    )
    bars = base.mark_rule(color="#4c78a8", strokeWidth=2).encode(x="low:Q", x2="high:Q")
    return alt.LayerChart(layer=[base.mark_circle(size=70, opacity=1).encode(x=x_encoding), bars])


def _build_line_chart(chart_data: ChartData, time_key: str) -> alt.LayerChart:
    base = alt.Chart(width=PANEL_SIZE, height=160).encode(
        x=alt.X("time:T", title=time_key, scale=alt.Scale(type="utc")), color=chart_data.build_color(), tooltip=_TOOLTIP
    )
    line = base.mark_line(point={"size": 15}).encode(y=alt.Y("value:Q", title=None, scale=alt.Scale(zero=False)))
    return alt.LayerChart(layer=[line, base.mark_area(opacity=0.15).encode(y="low:Q", y2="high:Q")])
