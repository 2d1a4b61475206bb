"""Formulas over expensive terms, with each term evaluated once."""

from collections.abc import Mapping

import polars as pl

from fourfold._backends.polars.columns import get_element_field, let, struct
from fourfold._backends.polars.expressions import Lower, make_lowerer
from fourfold._ir.expr import Expr, make_rewriter
from fourfold._ir.functions import column
from fourfold._ir.ops import AGGREGATES
from fourfold._ir.passes.cse import hoist_subexpressions, strip_aliases


def lower_formulas(formulas: Mapping[str, Expr], lower_term: Lower) -> pl.Expr:
    """Return a struct of `formulas`. `lower_term` lowers their aggregates, and the columns and variables outside."""
    terms: dict[str, pl.Expr] = {}

    def extract_term(expr: Expr, _: object) -> Expr | None:
        if expr.op not in ("column", "variable", *AGGREGATES):
            return None
        terms[name := f"input_{len(terms)}"] = lower_term(expr)
        return column(name, expr.dtype)

    rewrite, lower = make_rewriter(extract_term), make_lowerer(get_element_field)
    stripped, _ = strip_aliases(formulas)
    layers, results = hoist_subexpressions({name: rewrite(expr) for name, expr in stripped.items()}, terms)
    in_scope, bodies = {name: get_element_field(name) for name in terms}, []
    for layer in layers:
        bodies.append(struct(in_scope | {name: lower(expr) for name, expr in layer.items()}))
        in_scope |= {name: get_element_field(name) for name in layer}
    result = struct({name: lower(expr) for name, expr in results.items()})
    return let(struct(terms), *bodies, result) if terms else result
