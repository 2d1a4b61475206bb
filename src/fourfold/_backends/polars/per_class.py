"""The per_class kernel: sum each group's tp, fp and fn by label, then merge the three lists."""

import polars as pl

from fourfold._backends.polars.columns import get_element_field as field
from fourfold._backends.polars.columns import implode_group, let, struct
from fourfold._backends.polars.expressions import Lower, make_lowerer
from fourfold._backends.polars.formulas import lower_formulas
from fourfold._backends.polars.sort_keys import pack_with_weight, unpack_key, unpack_weight
from fourfold._ir.expr import Expr, is_constant, walk
from fourfold._ir.functions import (
    is_outside_unit_interval,
    subtract_with_tolerance,
    sum_of,
    to_float,
    to_integer,
    to_text,
    variable,
)
from fourfold._ir.kernels import FN, FP, LABEL_OFFSET, TN, TP
from fourfold._ir.ops import AGGREGATES

_CELL_NAMES = ("tp", "fp", "fn")


def lower_per_class(kernel: Expr, lower: Lower) -> pl.Expr:
    *labels, weight, is_included, body = kernel.args
    is_text = any(label.dtype in ("text", "category") for label in labels)
    actual, predicted = map(to_text if is_text else to_integer, labels)
    is_correct = actual == predicted
    cells = {TP: (actual, is_correct), FP: (predicted, ~is_correct), FN: (actual, ~is_correct)}

    # A cell's total over all classes needs no grouping by class, and accuracy reads nothing else.
    totals = {sum_of(cell): to_float(sum_of(weight, is_included & in_cell)) for cell, (_, in_cell) in cells.items()}
    if all(part in totals for part in walk(body) if part.op in AGGREGATES):
        return lower_formulas({"value": body}, lambda term: lower(totals[term])).struct.field("value")

    weights = None if is_constant(weight, 1) else lower(weight).cast(pl.Float64)
    aggregates, entries = {}, [_build_cell_entries(name, is_weighted=weights is not None) for name in _CELL_NAMES]
    if not is_text:
        # The labels 0 and 1 reduce to four sums, so that a binary problem collects no rows.
        for a, p in ((0, 0), (0, 1), (1, 0), (1, 1)):
            in_cell = is_included & (actual == a) & (predicted == p)
            aggregates[f"{a} as {p}"] = lower(to_float(sum_of(weight, in_cell)))
        entries.append(_build_binary_entries())
        is_included &= is_outside_unit_interval(actual) | is_outside_unit_interval(predicted) | (weight <= 0)
    for cell, (label, in_cell) in cells.items():
        aggregates[cell.value] = _collect_labels(lower(label), weights, lower(is_included & in_cell), is_text=is_text)
    classes = pl.concat_list(entries).list.eval(_sum_by_label(*_CELL_NAMES))
    return let(struct(aggregates), _evaluate_body(classes, body))


def _collect_labels(labels: pl.Expr, weights: pl.Expr | None, mask: pl.Expr, *, is_text: bool) -> pl.Expr:
    """Return a list of the labels in `mask`, or of `label` and `weight` structs. Only an unordered list can stream."""
    typed = labels.cast(pl.String if is_text else pl.Int64, wrap_numerical=True)
    if weights is None:  # unlike a filter, `when` retains no buffer for a batch that contributes no label
        return implode_group(pl.when(mask).then(typed).drop_nulls(), ordered=False)
    if is_text:  # an unordered list of structs is twenty times slower
        return implode_group(pl.struct(label=typed, weight=weights).filter(mask))
    packed = implode_group(pl.when(mask).then(pack_with_weight(typed, weights)).drop_nulls(), ordered=False)
    return packed.list.eval(pl.struct(label=unpack_key(pl.element()), weight=unpack_weight(pl.element())))


def _evaluate_body(classes: pl.Expr, body: Expr) -> pl.Expr:
    variables, referenced = {name: field(name) for name in _CELL_NAMES}, set(walk(body))
    if TN in referenced:
        lower = make_lowerer((variables | {"total": (field("tp") + field("fn")).sum()}).__getitem__)
        variables[TN.value] = lower(subtract_with_tolerance(variable("total"), TP + FP + FN))
    if LABEL_OFFSET in referenced:
        classes = classes.list.eval(pl.element().sort_by(field("label")))
        variables[LABEL_OFFSET.value] = (field("label") - field("label").min()).cast(pl.Float64)
    value = lower_formulas({"value": to_float(body)}, make_lowerer(field, pl.element().len)).struct.field("value")
    return classes.list.eval(struct(variables)).list.agg(value)


def _sum_by_label(*names: str) -> pl.Expr:
    sums = pl.struct(field("label").first(), *(field(name).sum() for name in names))
    return sums.over(field("label"), mapping_strategy="explode")


def _build_entry(label: pl.Expr, **cells: pl.Expr) -> pl.Expr:
    return struct({"label": label} | {name: cells.get(name, pl.lit(0.0)) for name in _CELL_NAMES})


def _build_cell_entries(cell: str, *, is_weighted: bool) -> pl.Expr:
    """Return an entry for each label in the rows of `cell`."""
    sums = _sum_by_label("weight") if is_weighted else pl.element().alias("label").value_counts(name="weight")
    rows = pl.when(field(cell).list.len() > 0).then(field(cell))  # a null list is skipped; an empty one is evaluated
    entry = _build_entry(field("label"), **{cell: field("weight").cast(pl.Float64)})
    return rows.list.eval(sums).list.eval(entry).fill_null([])


def _build_binary_entries() -> pl.Expr:
    entries = (
        _build_entry(pl.lit(a, pl.Int64), tp=field(f"{a} as {a}"), fp=field(f"{b} as {a}"), fn=field(f"{a} as {b}"))
        for a, b in ((0, 1), (1, 0))
    )
    return pl.list(entries).list.filter(pl.sum_horizontal(map(field, _CELL_NAMES)) > 0)
