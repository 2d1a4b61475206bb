"""The facts about an engine that change which plan is built."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Capabilities:
    case_sensitive_names: bool
    # A check in a branch that no row takes is free, and a grouped maximum is not.
    prefers_row_checks: bool
    # Conditional sums by the group keys are faster than a count by the keys and both label columns.
    prefers_direct_aggregation: bool
    # Types that Python does not know are resolved before the engine binds the query, as in a table macro.
    resolves_types: bool = False


SQL_CAPABILITIES = Capabilities(case_sensitive_names=False, prefers_row_checks=False, prefers_direct_aggregation=False)
