"""Every use of a Polars feature that is marked unstable. None has a stable equivalent that is as fast."""

import re
from collections.abc import Callable, Sequence

import polars as pl

# The nodes of `Expr.meta.show_graph` that are known to be deterministic.
_DETERMINISTIC_NODE = re.compile(
    r"(col|lit|(strict )?cast)\(.*|binary: .*|ternary|len|min|max|mean|median|sum"
    r"|function: (not|negate|abs|round|floor|ceil|clip|pow|sqrt|exp|log|coalesce|fill_null|replace(_strict)?|quantile"
    r"|is_(not_)?(null|nan)|is_in|is_between|to_physical|(min|max|sum)_horizontal|(list|arr)\.(get|arg_max)"
    r"|(str|cat|dt)\.\w+|struct\.field_by_name\(.*)",
    re.DOTALL,
)


def dispatch_on_dtypes(exprs: Sequence[pl.Expr], build: Callable[..., pl.Expr]) -> pl.Expr:
    """Return `build(*pairs)`, which Polars calls with an (expression, dtype) pair for each of `exprs` as it plans."""
    return pl.pipe_with_dtype(exprs, lambda pairs: build(*pairs))


def is_deterministic(expr: pl.Expr) -> bool:
    """Return whether every node of `expr` is known to give the same values each time. An unknown node is not."""
    try:
        graph = str(expr.meta.show_graph(raw_output=True))
    except pl.exceptions.PolarsError:  # a Python callback or a nested expression, which needs the schema
        return False
    labels = re.findall(r'label="(.*?)", ordering', graph, re.DOTALL)
    return bool(labels) and all(map(_DETERMINISTIC_NODE.fullmatch, labels))


def count_edges_reached(values: pl.Expr, edges: Sequence[float]) -> pl.Expr:
    return values.bin_intervals(edges, labels=False).cast(pl.Int64)


def join_small_frame(rows: pl.LazyFrame, small: pl.LazyFrame, keys: Sequence[str]) -> pl.LazyFrame:
    """Join on `keys`, where null equals null, with the hash table built from `small`."""
    return rows.join(small, on=keys, nulls_equal=True, build_side="force_right")
