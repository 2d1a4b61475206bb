"""Converts a verb's result to the data of a chart, limited to the largest groups."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import altair as alt
import polars as pl

from fourfold._errors import InputError

MAX_COLORS = 10
PANEL_SIZE = 280  # pixels


def to_lazy_frame(result: Any) -> pl.LazyFrame:
    if isinstance(result, str):
        raise InputError("A chart needs rows, not SQL. Run the query and pass its result as a data frame.")
    if not isinstance(result, pl.DataFrame | pl.LazyFrame):
        result = pl.DataFrame(result.toArrow() if hasattr(result, "toArrow") else result)
    times = (pl.selectors.date() | pl.selectors.datetime()).as_expr()
    # Polars cannot format SQL's 'infinity', so it becomes null.
    finite_times = pl.when(times.dt.year().is_not_null()).then(times).name.keep()
    return result.lazy().with_columns(finite_times)  # type: ignore[no-any-return]


def find_key_columns(frame: pl.LazyFrame, columns: Sequence[str], verb: str) -> list[str]:
    """Return the names that precede `columns`, the first value columns of the verb's result."""
    names = frame.collect_schema().names()
    for start in range(len(names)):
        if names[start : start + len(columns)] == list(columns):
            return names[:start]
    raise InputError(f"This chart needs the columns {', '.join(columns)}. Pass the result of {verb}.")


def select_column(name: str) -> pl.Expr:
    """Select the column `name`, even if Polars would treat the name as a regular expression."""
    return pl.selectors.by_name(name).as_expr()


def format_key(name: str, null: pl.Expr | str = "null") -> pl.Expr:
    return select_column(name).cast(pl.String).str.replace_all(r"\p{Cc}", "\ufffd").fill_null(null)


def format_keys(names: Sequence[str]) -> dict[str, pl.Expr]:
    return {name: format_key(name) for name in names}


@dataclass
class ChartData:
    """The rows to draw. Key columns are merged into `group`, because Vega-Lite would parse their names."""

    rows: pl.LazyFrame
    legend_title: str
    groups: list[str]
    notes: list[str] = field(default_factory=list)

    @classmethod
    def from_frame(
        cls, frame: pl.LazyFrame, keys: dict[str, pl.Expr], limit: int, size: pl.Expr, **columns: pl.Expr
    ) -> Self:
        """Keep the `limit` groups with the greatest `size`, in their original order."""
        group = pl.concat_str(keys.values(), separator=" · ") if keys else pl.lit("all")
        rows = frame.select(group=group, size=size, **columns)
        sizes = rows.with_row_index().group_by("group").agg(pl.min("index"), pl.max("size")).collect()
        largest = sizes.sort("size", "index", descending=[True, False], nulls_last=True).head(limit).sort("index")
        groups = largest["group"].to_list()
        notes = [f"The {limit} largest of {len(sizes):,} groups"] if len(sizes) > limit else []
        return cls(rows.filter(pl.col("group").is_in(groups)).drop("size"), " · ".join(keys), groups, notes)

    def build_title(self, text: str) -> alt.Title:
        return alt.Title(text, subtitle=self.notes or alt.Undefined, anchor="start", subtitleColor="#555")

    def build_color(self) -> alt.Color:
        legend = alt.Legend(title=self.legend_title, symbolOpacity=1, orient="bottom", columns=2)
        return alt.Color("group:N", scale=alt.Scale(domain=self.groups), legend=legend if self.legend_title else None)


def to_inline_data(rows: pl.DataFrame) -> dict[str, Any]:
    """Return inline values, which Altair accepts without pandas and without a row limit."""
    floats = pl.selectors.float().as_expr()
    return {"values": rows.with_columns(pl.when(floats.is_finite()).then(floats).name.keep()).to_dicts()}
