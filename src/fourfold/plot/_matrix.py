"""The confusion matrix as a heat map."""

from typing import Any

import altair as alt
import polars as pl

from fourfold.plot._chart_data import (
    ChartData,
    find_key_columns,
    format_key,
    format_keys,
    select_column,
    to_inline_data,
    to_lazy_frame,
)

PAGE_WIDTH = 900  # pixels


def confusion_matrix(result: Any, *, max_classes: int = 20, max_groups: int = 12) -> alt.FacetChart:
    """A heat map for each group, from `ff.confusion_matrix`.

    The color is the result's `share`, or else the cell's share of its row, so rare classes stay visible.
    """
    frame = to_lazy_frame(result).collect().lazy()
    keys = find_key_columns(frame, ["actual", "predicted", "count"], "ff.confusion_matrix")
    value_columns = frame.collect_schema().names()[len(keys) :]
    has_share = "share" in value_columns
    cell_value = pl.col("weight_sum" if "weight_sum" in value_columns else "count").cast(pl.Float64)
    share = pl.col("share") if has_share else cell_value / cell_value.sum().over(*map(select_column, keys), "actual")
    size = cell_value.sum().over(*map(select_column, keys)) if keys else cell_value
    columns = format_keys(["actual", "predicted"]) | {"value": cell_value, "share": share}
    chart_data = ChartData.from_frame(frame, format_keys(keys), max_groups, size, **columns)

    labels = frame.select(label=pl.col("actual").append(pl.col("predicted")).unique().sort(nulls_last=True))
    classes = labels.select(format_key("label")).collect().to_series().to_list()
    cells = chart_data.rows.collect()
    if len(classes) > max_classes:
        chart_data.notes.append(f"The {max_classes} most confused of {len(classes):,} classes")
        classes = _find_most_confused(cells, max_classes)
    cells = cells.filter(pl.col("actual").is_in(classes), pl.col("predicted").is_in(classes))

    cell_size = max(28, min(70, 240 // max(len(classes), 1)))
    class_scale = alt.Scale(domain=classes)
    base = alt.Chart(width=alt.Step(cell_size), height=alt.Step(cell_size)).encode(
        x=alt.X(
            "predicted:N",
            scale=class_scale,
            axis=alt.Axis(labelAngle=0 if _fits_horizontally(classes, cell_size) else -45, labelLimit=110),
        ),
        y=alt.Y("actual:N", scale=class_scale, axis=alt.Axis(labelLimit=110)),
        tooltip=["actual:N", "predicted:N", "value:Q", alt.Tooltip("share:Q", format=".1%")],
    )
    color = alt.Color(
        "share:Q",
        scale=alt.Scale(scheme="blues", domain=[0, 1]),
        legend=alt.Legend(title="share" if has_share else "share of row", format=".0%", gradientLength=120),
    )
    is_large = cells.select(pl.max("value") >= 10 ** (cell_size // 8)).item()
    text = (
        alt.Text("share:Q", format=".2f") if has_share else alt.Text("value:Q", format=".2~s" if is_large else ".5~r")
    )
    text_color = alt.when(alt.datum.share > 0.55).then(alt.value("white")).otherwise(alt.value("black"))
    layers = [base.mark_rect().encode(color=color), base.mark_text(fontSize=11).encode(text=text, color=text_color)]
    header = alt.Header(
        title=chart_data.legend_title or None, labelExpr="datum.label" if keys else "''", labelFontSize=12
    )
    return alt.FacetChart(
        data=to_inline_data(cells),
        spec=alt.LayerChart(layer=layers),
        facet=alt.Facet("group:N", sort=chart_data.groups, header=header),
        columns=max(1, PAGE_WIDTH // (cell_size * len(classes) + 40)),
        title=chart_data.build_title("Confusion matrix"),
    )


def _find_most_confused(cells: pl.DataFrame, limit: int) -> list[str]:
    """Return the classes of the largest off-diagonal cells, with each pair adjacent."""
    pairs = cells.group_by("actual", "predicted").agg(pl.sum("value"))
    ranked = pairs.sort(pl.col("actual") == pl.col("predicted"), -pl.col("value"), "actual", "predicted")
    return list(dict.fromkeys(label for pair in ranked.select("actual", "predicted").rows() for label in pair))[:limit]


def _fits_horizontally(classes: list[str], cell_size: int) -> bool:
    return all(len(label) * 6 < cell_size for label in classes)
