"""Lowers the plan tree to a `pl.LazyFrame`."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import cache, lru_cache, partial

import polars as pl

from fourfold._backends.polars.columns import POLARS_DTYPES, col
from fourfold._backends.polars.expressions import make_lowerer
from fourfold._backends.polars.ranking import aggregate_by, is_sorted_by, lower_cumulative_sums, lower_ranking
from fourfold._ir import plan as nodes
from fourfold._ir.expr import Expr
from fourfold._ir.functions import column
from fourfold._ir.plan import Plan, get_inputs

# Maps the frames of a node's inputs to the frame of that node.
type Operator = Callable[..., pl.LazyFrame]


def lower_plan(plan: Plan, source: pl.LazyFrame) -> pl.LazyFrame:
    plan = nodes.expand_many_sorts(plan)
    consumer_counts = nodes.count_consumers(plan)

    @cache
    def build_frame(node: Plan) -> pl.LazyFrame:
        frame = source if isinstance(node, nodes.Source) else _lower_node(node)(*map(build_frame, get_inputs(node)))
        # Polars misses nested common subplans, and a second scan of a random sample would return other rows.
        return frame.cache() if consumer_counts[node] > 1 else frame

    return build_frame(plan)


@lru_cache(maxsize=2048)
def _lower_node(node: Plan) -> Operator:
    match node:
        case nodes.Values():
            return pl.DataFrame({name: list(values) for name, values in node.columns.items()}, strict=False).lazy
        case nodes.Project():
            return _lower_project(node.columns)
        case nodes.Filter():
            condition = make_lowerer()(node.condition)
            return lambda frame: frame.filter(condition)
        case nodes.Aggregate():
            return partial(aggregate_by, keys=node.keys, aggregates=_lower_columns(node.columns))
        case nodes.Ranking():
            return partial(lower_ranking, node=node)
        case nodes.Unpivot():
            lists = {"position": pl.int_ranges(len(node.columns)), "value": pl.concat_list(map(col, node.columns))}
            return lambda frame: frame.select(*map(col, node.kept), **lists).explode(*lists)
        case nodes.CumulativeSums():
            return partial(lower_cumulative_sums, node=node)
        case nodes.Join():
            return partial(_join_frames, node=node)
        case nodes.Union():
            return lambda *frames: pl.concat(frames, how="vertical_relaxed")
        case nodes.Sort():
            outputs = [col(name).alias(output) for output, name in node.columns.items()]
            keys = [] if is_sorted_by(node.input, node.keys) else list(map(col, node.keys))
            return lambda frame: (frame.sort(keys, nulls_last=True) if keys else frame).select(outputs)
    raise NotImplementedError(f"Polars has no lowering for {node!r}.")


def _lower_columns(columns: Mapping[str, Expr]) -> list[pl.Expr]:
    lower = make_lowerer()
    return [lower(expr).alias(name) for name, expr in columns.items()]


def _lower_project(columns: Mapping[str, Expr]) -> Operator:
    windows_by_order: dict[tuple[tuple[Expr, bool], ...], list[pl.Expr]] = defaultdict(list)
    changed = {name: expr for name, expr in columns.items() if expr.op != "column" or expr.value != name}
    for name, expr in columns.items():
        if expr.op == "window":
            order = zip(expr.args[1 + expr.value.partition_key_count :], expr.value.descending, strict=True)
            windows_by_order[tuple(order)].append(_lower_window(expr).alias(f"window {name}"))
            changed[name] = column(f"window {name}")
    computed, outputs = _lower_columns(changed), list(map(col, columns))

    def project(frame: pl.LazyFrame) -> pl.LazyFrame:
        for order, windows in windows_by_order.items():
            if order:
                terms, descending = zip(*order, strict=True)
                frame = frame.sort(map(make_lowerer(), terms), descending=descending, nulls_last=True)
            frame = frame.with_columns(windows)
        # `select` alone would leave one row if every column were a constant.
        return frame.with_columns(computed).select(outputs)

    return project


def _lower_window(expr: Expr) -> pl.Expr:
    """The frame must already be in the order of the window."""
    function, partition_key_count, order, _ = expr.value
    value, *terms = map(make_lowerer(), expr.args)
    if expr.args[0].op == "literal":
        value = pl.repeat(value, pl.len())
    if function == "sum":
        value = value.cast(POLARS_DTYPES.get(expr.dtype, pl.Float64))
    if function == "row_number":
        result = pl.int_range(1, pl.len() + 1)
    else:
        result = getattr(value, f"cum_{function}")().forward_fill() if order else getattr(value, function)()
    return result.over(terms[:partition_key_count]) if partition_key_count else result


def _join_frames(left: pl.LazyFrame, right: pl.LazyFrame, node: nodes.Join) -> pl.LazyFrame:
    join = partial(pl.LazyFrame.join, maintain_order="left" if is_sorted_by(node.left, ()) else "none")
    if node.keys:
        return join(left, right, on=node.keys, how=node.how, nulls_equal=True)
    if node.how == "inner":
        return join(left, right, how="cross")
    left, right = (side.with_columns(pl.lit(0).alias("join key")) for side in (left, right))
    return join(left, right, on="join key", how="left").drop("join key")
