"""CumulativeSums from one sort of plain integers, which is several times faster than a sort by columns."""

from collections.abc import Mapping

import polars as pl

from fourfold._backends.polars.expressions import make_lowerer
from fourfold._backends.polars.sort_keys import encode_sort_key, narrow_scores
from fourfold._backends.polars.unstable import join_small_frame
from fourfold._ir.expr import Expr, find_columns
from fourfold._ir.plan import CumulativeSums, get_column_names

_GROUP_INDEX, _ROW_INDEX = pl.col("group_index"), pl.col("row_index")


def compute_cumulative_sums(rows: pl.LazyFrame, node: CumulativeSums, sums: Mapping[str, Expr]) -> pl.LazyFrame:
    """Return the output of `node`, with `sums` in place of `node.sums`."""
    keys, lower = node.keys, make_lowerer()
    score = ["score"] if "score" in node.outputs else []
    inputs = sorted({*score, *find_columns(sums.values())})
    rows = rows.with_row_index("row_index").cache()
    if keys:
        groups = rows.select(keys).unique().sort(keys, nulls_last=True).with_row_index("group_index").cache()
        order = _sort_row_indices(join_small_frame(rows, groups, keys))
    else:
        order = _sort_row_indices(rows.with_columns(group_index=pl.lit(0, pl.UInt32)))
    result = pl.concat([order, rows.select(inputs)], how="horizontal").with_columns(pl.col(inputs).gather(_ROW_INDEX))
    result = result.with_columns(lower(term).alias(name) for name, term in sums.items())

    suffix_sums, other_names = pl.col(*sums).cum_sum(reverse=True), [*score, "is_first_of_tie"]
    if keys:  # twice as fast as `over`
        grouped = result.set_sorted("group_index").group_by("group_index", maintain_order=True)
        result = grouped.agg(*other_names, suffix_sums)
        result = result.join(groups, on="group_index", maintain_order="left").explode(*other_names, *sums)
    else:
        result = result.with_columns(suffix_sums)
    has_next = pl.when(_GROUP_INDEX.shift(-1) == _GROUP_INDEX)
    above = {f"{name}_above": has_next.then(pl.col(name).shift(-1)).otherwise(0) for name in sums}
    return result.filter("is_first_of_tie").with_columns(**above).select(get_column_names(node))


def _sort_row_indices(rows: pl.LazyFrame) -> pl.LazyFrame:
    """Sort one Int128 for each row: 31 bits for its group index, 64 for its score and 32 for its row index."""
    parts = _GROUP_INDEX, encode_sort_key(narrow_scores(pl.col("score"))), _ROW_INDEX.cast(pl.UInt32)
    group, score, row = (part.cast(pl.Int128) for part in parts)
    key, bit = pl.col("key"), {index: pl.lit(2**index, pl.Int128) for index in (32, 63, 64, 96)}
    ordered = rows.select(key=(group * bit[64] + score + bit[63]) * bit[32] | row).sort(key)
    return ordered.select(
        group_index=(key // bit[96]).cast(pl.UInt32),
        is_first_of_tie=((key ^ key.shift()) >= bit[32]).fill_null(True),
        row_index=key.cast(pl.UInt32, wrap_numerical=True),
    )
