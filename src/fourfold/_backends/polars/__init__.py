"""Lowers expressions to `pl.Expr` and plans to `pl.LazyFrame`."""

from fourfold._backends.polars.aggregates import build_expression
from fourfold._backends.polars.frames import get_schema, run_plan
from fourfold._ir.capabilities import Capabilities

__all__ = ["CAPABILITIES", "build_expression", "get_schema", "run_plan"]

CAPABILITIES = Capabilities(case_sensitive_names=True, prefers_row_checks=True, prefers_direct_aggregation=True)
