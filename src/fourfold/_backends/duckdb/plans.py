"""Generates DuckDB SQL for a plan, with its own lowerings of the composite nodes."""

from collections.abc import Sequence
from dataclasses import replace

from fourfold._backends.duckdb.ranking import SAMPLE_ROWS, Sample, lower_score_sort
from fourfold._backends.duckdb.streaming import StreamedSums, generate_streamed_sums
from fourfold._backends.sql.layout import format_block
from fourfold._backends.sql.plans import PlanGenerator
from fourfold._ir.functions import column
from fourfold._ir.plan import (
    CumulativeSums,
    Plan,
    Project,
    Sort,
    Unpivot,
    expand_many_sorts,
    get_column_names,
    get_inputs,
    list_nodes,
    make_plan_rewriter,
)


class DuckDBPlanGenerator(PlanGenerator):
    def __call__(self, plan: Plan) -> str:
        plan = expand_many_sorts(plan)
        has_many_rows = any(isinstance(node, CumulativeSums) for node in list_nodes(plan, get_inputs))
        if isinstance(plan, Sort) and plan.keys and has_many_rows:
            plan = Project(_sort_early(plan.input, plan.keys), {new: column(old) for new, old in plan.columns.items()})
        return super().__call__(make_plan_rewriter(lower_score_sort)(plan))

    def generate_select(self, plan: Plan) -> str:
        match plan:
            case StreamedSums():
                return generate_streamed_sums(plan, self.generate_reference(plan.input), self.dialect.column)
            case Unpivot():
                kept, columns = (list(map(self.dialect.column, names)) for names in (plan.kept, plan.columns))
                unnested = [f'UNNEST(RANGE({len(columns)})) AS "position"', f"UNNEST([{', '.join(columns)}]) AS value"]
                return f"{format_block('SELECT', [*kept, *unnested])}\nFROM {self.generate_reference(plan.input)}"
            case Sample():
                return f"{super().generate_select(plan)}\nLIMIT {SAMPLE_ROWS}"
        return super().generate_select(plan)


def _sort_early(plan: Plan, keys: Sequence[str]) -> Plan:
    """Sort below the projections that only pass `keys` on. Fewer columns sort faster, and a projection keeps order."""
    if isinstance(plan, Project) and all(value.op != "window" for value in plan.columns.values()):
        terms = [plan.columns[key] for key in keys]
        if all(term.op == "column" for term in terms):
            return replace(plan, input=_sort_early(plan.input, [term.value for term in terms]))
    return Sort(plan, tuple(keys), {name: name for name in get_column_names(plan)})
