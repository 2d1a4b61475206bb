"""Print a plan over static expressions as a text template, and the expression that turns it into SQL.

DuckDB binds even the dead branches of a CASE, which takes longer than scoring a small table. A template cuts them out:

    <2?+{0}-{1}>...</2>     kept if flag 0 is true and flag 1 is not; 2 is the depth of the spans within it
    <2!+{0}-{1}>...</2>     kept otherwise
    {{3}}                   the SQL text of value 3
    <*>...<*>               repeated for each label metric, with commas between

The values are filled in last, so that no text of the user's is ever read as a marker.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import and_

from fourfold._backends.duckdb.expressions import DuckDBExpressionGenerator
from fourfold._backends.duckdb.plans import DuckDBPlanGenerator
from fourfold._backends.sql.dialects import DUCKDB
from fourfold._backends.sql.expressions import Precedence, Sql
from fourfold._ir.expr import TRUE, Expr, case_when, flatten_operands, is_constant, literal
from fourfold._ir.functions import any_of, call, coalesce, get_field, lambda_, project_identity, to_float, variable
from fourfold._ir.passes.projection import optimize_plan
from fourfold._ir.passes.pruning import prune_columns
from fourfold._ir.plan import Aggregate, Filter, Plan, Project, Sort, Union, get_column_names
from fourfold._macros.expressions import translate_hints
from fourfold._macros.table_macros.liveness import find_static_terms, is_never_null, nullify_dead_columns
from fourfold._macros.table_macros.propagation import propagate_static_values
from fourfold._macros.table_macros.repetition import mark_repeated_columns
from fourfold._macros.table_macros.symbols import (
    EACH_METRIC,
    IS_GROUPED,
    LABEL_METRIC_ROWS,
    METRIC,
    METRIC_FUNCTIONS,
    OBJECTIVE,
    POSITION_PLACEHOLDER,
    SQL_TEXT,
    call_macro,
    is_static,
    unwrap_static,
)
from fourfold._planning.query import PERIOD

MAX_CONDITION_DEPTH = 9
SOURCE = "ff_rows"
KEY = "key"  # all of `by`, as one column


@dataclass
class _Slots:
    """The values and flags that a template refers to by index."""

    values: dict[Expr, int] = field(default_factory=lambda: {coalesce(get_field(METRIC, "position"), 0): 0})
    flags: dict[Expr, int] = field(default_factory=dict)

    def format_value(self, sql_text: Expr) -> str:
        return f"@value {self.values.setdefault(sql_text, len(self.values))}@"

    def format_conditional(self, condition: Expr, if_true: str, otherwise: str = "") -> str:
        test = "".join(map(self._format_flag, flatten_operands(condition, "and")))
        return _wrap_span(f"?{test}", if_true) + _wrap_span(f"!{test}", otherwise)

    def _format_flag(self, term: Expr) -> str:
        is_negated = term.op == "not" and is_never_null(term)
        flag = term.args[0] if is_negated else term
        flag = flag if is_never_null(flag) else coalesce(flag, False)
        return f"{'-' if is_negated else '+'}@flag {self.flags.setdefault(flag, len(self.flags))}@"


def _wrap_span(test: str, text: str) -> str:
    depth = 1 + max(map(int, re.findall(r"</(\d)>", text)), default=0)
    assert depth <= MAX_CONDITION_DEPTH
    return text and f"<{depth}{test}>{text}</{depth}>"


def _repeat_item(text: str) -> str:
    return f"<*>{text}<*>"


class _TemplateExpressionGenerator(DuckDBExpressionGenerator):
    def __init__(self, slots: _Slots) -> None:
        super().__init__(DUCKDB)
        self.slots = slots

    def print(self, expr: Expr) -> Sql:
        match expr.op, expr.args:
            case "parameter" | "get_field", _ if is_static(expr):
                value = call_macro("literal", expr if (inner := unwrap_static(expr)) is None else inner)
                return Sql(self.slots.format_value(value))
            case "call", [text] if expr.value == SQL_TEXT:
                return Sql(self.slots.format_value(text))
            case "call", [value] if expr.value == EACH_METRIC:
                return Sql(f"[{_repeat_item(self(value))}]")
            case "invoke", [Expr(op="parameter") as function, *arguments]:
                name = self.slots.format_value(get_function_name(function.value))
                return Sql(f"{name}({', '.join(map(self, arguments))})")
            case "assert_true", _:
                return super().print(translate_hints(expr))
            case "list_get", [elements, index]:  # a literal list ends in its type
                return Sql(f"({self(elements)})[{self(index)}]")
            case "truncate" | "shift", [time, *_]:  # a date stays a date
                return Sql(f"cast_to_type({super().print(expr).text}, {self(time)})")
            case "coalesce", [*values, last] if any(_get_static_guard(value) is not None for value in values):
                texts = (
                    self.slots.format_conditional(guard, f"{self(value)}, ")
                    if (guard := _get_static_guard(value)) is not None
                    else f"{self(value)}, "
                    for value in values
                )
                return Sql(f"COALESCE({''.join(texts)}{self(last)})")
            case "case", _ if (specialized := self._specialize_case(expr)) is not None:
                return Sql(specialized)
            case "and" | "or", _ if not is_static(expr) and (terms := find_static_terms(expr, expr.op)):
                decisive = literal(expr.op == "or")
                is_decided = any_of(terms) if expr.op == "or" else any_of(~term for term in terms)
                return Sql(self.slots.format_conditional(is_decided, self(decisive), f"({super().print(expr).text})"))
        return super().print(expr)

    def fill(self, name: str, *arguments: str, of: Expr | None = None, variant: str | None = None) -> str:
        text = super().fill(name, *arguments, of=of, variant=variant)
        return _repeat_item(text) if name == "join item" and POSITION_PLACEHOLDER in text else text

    def _specialize_case(self, expr: Expr) -> str | None:
        """Resolve the first branch whose condition has static terms."""
        branches = list(zip(expr.args[:-1:2], expr.args[1::2], strict=True))
        for index, (condition, value) in enumerate(branches):
            if static_terms := find_static_terms(condition, "and"):
                rest = reduce(and_, (term for term in flatten_operands(condition, "and") if not is_static(term)), TRUE)
                before, after = branches[:index], branches[index + 1 :]
                cases = (case_when([*before, *branch, *after], expr.args[-1]) for branch in ([(rest, value)], []))
                texts = (self(to_float(case) if expr.dtype == "float" else case, Precedence.ATOM) for case in cases)
                return self.slots.format_conditional(reduce(and_, static_terms), *texts)
        return None


def _get_static_guard(expr: Expr) -> Expr | None:
    """Return a static condition without which `expr` is null."""
    if expr.op != "case" or len(expr.args) != 3 or not is_constant(expr.args[2], None):
        return None
    terms = find_static_terms(expr.args[0], "and")
    return reduce(and_, terms) if terms else None


def _find_branch_filter(plan: Plan) -> Filter | None:
    """Return the static filter that `Relation.transform_if` puts on a branch of its union."""
    if isinstance(plan, Project):
        return _find_branch_filter(plan.input)
    return plan if isinstance(plan, Filter) and is_static(plan.condition) else None


def get_function_name(function: str) -> Expr:
    """Return the name of the macro that implements one of FUNCTIONS."""
    metadata = METRIC if function in METRIC_FUNCTIONS else OBJECTIVE
    return call_macro("function_name", metadata, "gradient" if function.endswith("_gradient") else "formula")


class _TemplatePlanGenerator(DuckDBPlanGenerator):
    def __init__(self, slots: _Slots) -> None:
        super().__init__(DUCKDB, SOURCE, _TemplateExpressionGenerator(slots), subqueries=True)
        self.slots = slots
        self.optional_inputs: list[Plan] = []

    def __call__(self, plan: Plan) -> str:
        text = super().__call__(plan)
        for node in self.optional_inputs:  # only one of its two consumers remains
            text = text.replace(f"{self._names[node]} AS MATERIALIZED", f"{self._names[node]} AS NOT MATERIALIZED")
        return text

    def generate_select(self, plan: Plan) -> str:
        match plan:
            case Union(inputs=[_, second]) if branch_filter := _find_branch_filter(second):
                if self._consumer_counts[branch_filter.input] == 2:
                    self.optional_inputs.append(branch_filter.input)
                return self.slots.format_conditional(
                    branch_filter.condition, *map(self.generate_select, plan.inputs[::-1])
                )
            case Union():  # a star projection changes the order of columns
                return super().generate_select(plan).replace("\nUNION ALL\n", "\nUNION ALL BY NAME\n")
            case Aggregate() if plan.keys and plan.columns and set(plan.keys) <= {KEY, PERIOD}:
                # Without groups there is one row, even for an empty table.
                keys = ", ".join(map(self.dialect.column, plan.keys))
                constants = ", ".join(
                    f"{0 if key == KEY else 'NULL'} AS {self.dialect.column(key)}" for key in plan.keys
                )
                select = super().generate_select(replace(plan, keys=())).removeprefix("SELECT")
                head = self.slots.format_conditional(IS_GROUPED, keys, constants)
                return f"SELECT {head},{select}\n{self.slots.format_conditional(IS_GROUPED, f'GROUP BY {keys}')}"
            case Project() if type(plan) is Project:
                return self._generate_star_projection(plan)
        return super().generate_select(plan)

    def _generate_star_projection(self, plan: Project) -> str:
        """Most columns are passed on unchanged, and DuckDB's parser is slow enough for their names to matter."""
        computed = {name: value for name, value in plan.columns.items() if value.op != "column" or value.value != name}
        dropped = [name for name in get_column_names(plan.input) if name in computed or name not in plan.columns]
        if len(dropped) >= len(plan.columns) - len(computed):
            return super().generate_select(plan)
        star = f"* EXCLUDE ({', '.join(self._generate_items(project_identity(dropped)))})" if dropped else "*"
        return f"SELECT {', '.join([star, *self._generate_items(computed)])}\n{self._generate_from(plan.input)}"

    def _generate_items(self, columns: Mapping[str, Expr]) -> list[str]:
        items = zip(columns, super()._generate_items(columns), strict=True)
        return [_repeat_item(item) if POSITION_PLACEHOLDER in name else item for name, item in items]


def build_query_text(plan: Plan) -> Expr:
    """Return a static expression for the SQL of `plan`, which is the result of a MacroQuery."""
    slots = _Slots()
    plan = optimize_plan(propagate_static_values(prune_columns(plan)), keep_constants=True)
    assert isinstance(plan, Sort)
    text = _TemplatePlanGenerator(slots)(mark_repeated_columns(nullify_dead_columns(plan))).removeprefix("WITH \n")
    text = re.sub(r"(?<=\()\n *|\n *(?=\))", "", text)
    text = re.sub(r"\n *", " ", text).replace("(SELECT ", "(\nSELECT ")  # a line for each SELECT
    text = re.sub(r'"([a-z]+_[\w@]+)"', r"\1", text)  # no keyword is among these names
    text = text.replace("{", "{{{{").replace("}", "}}}}").replace(POSITION_PLACEHOLDER, "@value 0@")
    text = re.sub(r"@flag (\d+)@", r"{\1}", re.sub(r"@value (\d+)@", r"{{\1}}", text))
    parts = call_macro("select_spans", call("format", text, *slots.flags))
    fill_part = lambda_(["part"], call("format", variable("part"), *slots.values))
    fill_parts = lambda_([METRIC.value], call("list_transform", parts, fill_part))
    return call_macro("expand", call("list_transform", LABEL_METRIC_ROWS, fill_parts))
