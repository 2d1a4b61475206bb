"""The per_score kernel: sort the scores of each class, and binary-search both for each positive row."""

from collections.abc import Mapping
from typing import Literal

import polars as pl

from fourfold._backends.polars.columns import get_element_field as field
from fourfold._backends.polars.columns import implode_group, let, struct
from fourfold._backends.polars.expressions import Lower, make_lowerer
from fourfold._backends.polars.formulas import lower_formulas
from fourfold._backends.polars.sort_keys import (
    WEIGHT_MASK,
    encode_sort_key,
    narrow_scores,
    pack_with_weight,
    unpack_weight,
)
from fourfold._ir.expr import Expr, bind_variables, is_constant, walk
from fourfold._ir.kernels import FP, FP_ABOVE, NEGATIVES, POSITIVES, STEP_POSITIVE_WEIGHT, TP, TP_ABOVE
from fourfold._ir.ops import AGGREGATES

_CLASSES = ("positive", "negative")
_PARALLEL_SORT_LENGTH = 100_000


def lower_per_score(
    score: Expr, is_positive: Expr, weight: Expr, is_included: Expr, bodies: Mapping[str, Expr], lower: Lower
) -> pl.Expr:
    """Return a struct with the kernel's value for each of `bodies`. Each positive row is a step."""
    is_weighted = not is_constant(weight, 1)

    def collect_sort_keys(in_class: Expr) -> pl.Expr:
        rows, sort_key = narrow_scores(lower(score)), ~encode_sort_key(pl.element())
        if is_weighted:
            rows = pl.struct(score=rows, weight=lower(weight))
            sort_key = pack_with_weight(~encode_sort_key(field("score")), field("weight"))
        return implode_group(rows.filter(lower(is_included & in_class))).list.eval(sort_key)

    add_prefix_sums, variables = _build_weighted_variables() if is_weighted else _build_unweighted_variables()
    if not is_weighted:
        bodies = {name: bind_variables(body, {STEP_POSITIVE_WEIGHT.value: 1}) for name, body in bodies.items()}
    aggregates = [part for part in walk(*bodies.values()) if part.op in AGGREGATES]
    steps = struct({part.value: variables[part] for part in walk(*aggregates) if part.op == "variable"})
    curve = pl.struct(steps=steps.implode(), positives=variables[POSITIVES], negatives=variables[NEGATIVES])
    lower_over_steps = make_lowerer(field, pl.element().len)

    def lower_term(term: Expr) -> pl.Expr:
        return field(term.value) if term.op == "variable" else field("steps").list.agg(lower_over_steps(term))

    return let(
        pl.struct(positive=collect_sort_keys(is_positive), negative=collect_sort_keys(~is_positive)),
        struct({name: _sort_lists(field(name)) for name in _CLASSES}),
        add_prefix_sums,
        pl.list(pl.element()).list.agg(curve),
        lower_formulas(bodies, lower_term),
    )


def _sort_lists(lists: pl.Expr) -> pl.Expr:
    """`list.sort` uses all threads for each list; `list.eval` distributes the lists over the threads."""
    is_long = lists.list.len() > _PARALLEL_SORT_LENGTH
    long, short = pl.when(is_long).then(lists), pl.when(~is_long).then(lists)
    return pl.coalesce(long.list.sort(), short.list.eval(pl.element().sort()))


def _build_unweighted_variables() -> tuple[pl.Expr, dict[Expr, pl.Expr]]:
    def count_above(name: str, side: Literal["left", "right"]) -> pl.Expr:
        return field(name).explode().search_sorted(field("positive").explode(), side).cast(pl.Float64)

    return pl.element(), {
        TP: count_above("positive", "right"),
        FP: count_above("negative", "right"),
        TP_ABOVE: count_above("positive", "left"),
        FP_ABOVE: count_above("negative", "left"),
        POSITIVES: field("positive").explode().len().cast(pl.Float64),
        NEGATIVES: field("negative").explode().len().cast(pl.Float64),
    }


def _build_weighted_variables() -> tuple[pl.Expr, dict[Expr, pl.Expr]]:
    def sum_above(name: str, sort_key: pl.Expr) -> pl.Expr:
        return field(f"{name}_sums").explode().gather(field(name).explode().search_sorted(sort_key))

    positive, prefix_sum = field("positive").explode(), unpack_weight(pl.element()).cum_sum()
    sums = {f"{name}_sums": pl.concat_list(0.0, field(name).list.eval(prefix_sum)) for name in _CLASSES}
    return struct({name: field(name) for name in _CLASSES} | sums), {
        TP: sum_above("positive", positive | WEIGHT_MASK),
        FP: sum_above("negative", positive | WEIGHT_MASK),
        TP_ABOVE: sum_above("positive", positive & ~WEIGHT_MASK),
        FP_ABOVE: sum_above("negative", positive & ~WEIGHT_MASK),
        STEP_POSITIVE_WEIGHT: unpack_weight(positive),
        POSITIVES: field("positive_sums").explode().last(),
        NEGATIVES: field("negative_sums").explode().last(),
    }
