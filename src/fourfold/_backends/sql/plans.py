"""Generates one WITH ... SELECT for a plan, with a CTE for each node."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from fourfold._backends.sql.dialect import Dialect
from fourfold._backends.sql.expressions import ExpressionGenerator
from fourfold._backends.sql.layout import format_block, indent
from fourfold._ir.expr import NULL, Constant, Expr, is_constant, literal, make_leaf
from fourfold._ir.functions import column, project_identity, to_float
from fourfold._ir.ops import DataType, find_common_type
from fourfold._ir.plan import (
    Aggregate,
    Filter,
    Join,
    Plan,
    Project,
    Sort,
    Source,
    Union,
    Values,
    count_consumers,
    find_reduced_nodes,
    get_column_names,
    get_inputs,
    list_nodes,
)

# The union branches that enclose a node, outermost first, each as the union and the index of its input.
type Scope = tuple[tuple[Union, int], ...]


class PlanGenerator:
    """Generates the SQL of one plan over `table`, which is SQL too. A subclass may add nodes in `generate_select`.

    With `subqueries`, a node that has one consumer is not a CTE. That is harder to read, and faster to plan.
    """

    def __init__(
        self, dialect: Dialect, table: str, generate: ExpressionGenerator | None = None, *, subqueries: bool = False
    ) -> None:
        self.dialect, self.table, self.subqueries = dialect, table, subqueries
        self.generate = generate or ExpressionGenerator(dialect)
        self._consumer_counts: Counter[Plan] = Counter()
        self._reduced: set[Plan] = set()
        self._scopes: dict[Plan, Scope] = {}
        self._names: dict[Plan, str] = {}
        self._ctes: defaultdict[Scope, list[str]] = defaultdict(list)

    def __call__(self, plan: Plan) -> str:
        self._consumer_counts, self._reduced = count_consumers(plan), find_reduced_nodes(plan)
        self._scopes = _assign_scopes(plan) if self.dialect.templates["union branch"] else {}
        select = self.generate_select(plan)
        return self.generate.fill("query", ",\n".join(self._ctes[()]), select)

    def generate_reference(self, plan: Plan, *, named: bool = False) -> str:
        """Return what follows FROM to read `plan`. The first call for a node adds its CTE."""
        if isinstance(plan, Source):
            return self.table
        if plan not in self._names:
            body, is_shared = indent(self.generate_select(plan)), self._consumer_counts[plan] > 1
            is_reduced = plan in self._reduced
            terms = plan.columns.values() if isinstance(plan, Project) and not is_reduced else ()
            is_expensive = any(term.size > 20 for term in terms)  # too large to inline at each use, for each row
            if self.subqueries and not (named or is_shared or is_expensive):
                return f"(\n{body}\n)"
            name = f"{type(plan).__name__.lower()}_{len(self._names) + 1}"
            while name in self.table.lower():
                name += "_"
            key = f"{'shared ' * is_shared}{'reduced' if is_reduced else 'row'} cte"
            if key == "shared row cte" and self._is_derived(plan):
                key = "derived row cte"
            cte = self.generate.fill(key, name, body, variant="expensive" if is_expensive else None)
            self._ctes[self._scopes.get(plan, ())].append(cte)
            self._names[plan] = name
        return self._names[plan]

    def _is_derived(self, plan: Plan) -> bool:
        """Return whether `plan` is a cheap function of each row of a shared node, and so not worth storing too."""
        match plan:
            case Project() if all(term.op != "window" for term in plan.columns.values()):
                child = plan.input
            case Filter():
                child = plan.input
            case Join(keys=()) if plan.right in self._reduced:
                child = plan.left
            case _:
                return False
        return not isinstance(child, Source) and (self._consumer_counts[child] > 1 or self._is_derived(child))

    def generate_select(self, plan: Plan) -> str:
        match plan:
            case Values():
                return self._generate_values(plan)
            case Project():
                return self._generate_projection(plan.input, plan.columns)
            case Filter():
                return f"SELECT *\n{self._generate_where(plan)}"
            case Aggregate():
                keys = list(map(self.dialect.column, plan.keys))
                select = format_block("SELECT", [*keys, *self._generate_items(plan.columns)])
                group_by = [format_block("GROUP BY", keys)] if keys else []
                return "\n".join([select, self._generate_from(plan.input), *group_by])
            case Join():
                return self._generate_join(plan)
            case Union():
                return self._generate_union(plan)
            case Sort():
                return self._generate_sort(plan)
        raise TypeError(f"{type(plan).__name__} has no SELECT; expand it first.")

    def _generate_items(self, columns: Mapping[str, Expr]) -> list[str]:
        items = []
        for name, value in columns.items():
            alias, sql = self.dialect.column(name), self.generate(value)
            if value.op not in ("column", "qualified_column"):
                sql = self.generate.fill("select item", sql, of=value)
            items.append(sql if sql == alias else f"{sql} AS {alias}")
        return items

    def _generate_from(self, plan: Plan) -> str:
        """A filter with one consumer becomes the WHERE clause of that consumer."""
        if isinstance(plan, Filter) and self._consumer_counts[plan] == 1:
            return self._generate_where(plan)
        return f"FROM {self._generate_table_expression(plan)}"

    def _generate_where(self, plan: Filter) -> str:
        return f"FROM {self._generate_table_expression(plan.input)}\nWHERE {self.generate(plan.condition)}"

    def _generate_table_expression(self, plan: Plan) -> str:
        """With `subqueries`, a cross join needs no SELECT of its own, since its inputs share no column."""
        is_cross_join = isinstance(plan, Join) and not plan.keys and plan.how == "inner"
        if self.subqueries and is_cross_join and self._consumer_counts[plan] == 1:
            return "\nCROSS JOIN ".join(map(self.generate_reference, get_inputs(plan)))
        return self.generate_reference(plan)

    def _generate_projection(self, source: Plan, columns: Mapping[str, Expr]) -> str:
        items, inputs = self._generate_items(columns), list(map(self.dialect.column, get_column_names(source)))
        if len(inputs) > 1 and items[: len(inputs)] == inputs:
            items[: len(inputs)] = ["*"]
        return f"{format_block('SELECT', items)}\n{self._generate_from(source)}"

    def _generate_sort(self, plan: Sort) -> str:
        child = plan.input
        if isinstance(child, Project) and all(child.columns[key].op == "column" for key in plan.keys):
            source, columns = child.input, child.columns  # the final SELECT computes what is no sort key
        else:
            source, columns = child, project_identity(get_column_names(child))
        reference = self.generate_reference(source, named=True)
        outputs = {output: columns[name] for output, name in plan.columns.items()}
        # Qualified, since a bare name would refer to an output column of that name.
        order = [
            self.generate.format_sort_term(
                column(key, _infer_column_type(plan.input, key)), f"{reference}.{self.generate(columns[key])}"
            )
            for key in plan.keys
        ]
        clauses = [format_block("SELECT", self._generate_items(outputs)), f"FROM {reference}"]
        return "\n".join([*clauses, format_block("ORDER BY", order)] if order else clauses)

    def _generate_join(self, plan: Join) -> str:
        left, right = self.generate_reference(plan.left), self.generate_reference(plan.right)
        quote, fill = self.dialect.column, self.generate.fill
        sides = dict.fromkeys(get_column_names(plan.right), "r") | dict.fromkeys(get_column_names(plan.left), "l")
        items = [fill("join item", sides[name], quote(name)) for name in get_column_names(plan)]
        equalities = [fill("null-safe equal", f"l.{key}", f"r.{key}") for key in map(quote, plan.keys)]
        join_type = f"{plan.how} join" if equalities or plan.how == "left" else "cross join"
        condition = format_block("ON", equalities or ["1 = 1"], between=" AND")
        variant = "constants" if _is_constant_table(plan.right) else None
        return f"{format_block('SELECT', items)}\n{fill(join_type, left, right, condition, variant=variant)}"

    def _generate_union(self, plan: Union) -> str:
        """A null takes its type from the other branches, so it is selected in the union itself, and not first."""
        branches = [
            (branch.input, dict(branch.columns))
            if isinstance(branch, Project) and self._consumer_counts[branch] == 1
            else (branch, project_identity(get_column_names(branch)))
            for branch in plan.inputs
        ]
        for name in get_column_names(plan):
            with_null = [columns for _, columns in branches if is_constant(columns[name], None)]
            for columns in with_null if len(with_null) < len(branches) else ():
                columns[name] = NULL
        selects = []
        for index in sorted(range(len(branches)), key=lambda i: sum(v is NULL for v in branches[i][1].values())):
            select = self._generate_projection(*branches[index])
            ctes = ",\n".join(self._ctes.pop((*self._scopes.get(plan, ()), (plan, index)), []))
            selects.append(self.generate.fill("union branch", indent(f"WITH {ctes}\n{select}")) if ctes else select)
        return "\nUNION ALL\n".join(selects)

    def _generate_values(self, plan: Values) -> str:
        rows = list(zip(*map(_unify_literals, plan.columns.values()), strict=True))
        if self.dialect.templates["values"] is None:
            items = (self._generate_items(dict(zip(plan.columns, row, strict=True))) for row in rows)
            return "\nUNION ALL ".join(format_block("SELECT", row) for row in items)
        tuples = (f"({', '.join(map(self.generate, row))})" for row in rows)
        names = ", ".join(map(self.dialect.column, plan.columns))
        return self.generate.fill("values", format_block("VALUES", tuples), names)


def _assign_scopes(root: Plan) -> dict[Plan, Scope]:
    """Return the innermost scope that contains all consumers of each node. Only a wide union opens scopes."""
    scopes: dict[Plan, Scope] = {root: ()}
    for plan in reversed(list_nodes(root, get_inputs)):
        for index, child in enumerate(get_inputs(plan)):
            scope = (*scopes[plan], (plan, index)) if isinstance(plan, Union) and len(plan.inputs) > 2 else scopes[plan]
            scopes[child] = tuple(a for a, b in zip(scope, scopes.get(child, scope), strict=False) if a == b)
    return scopes


def _is_constant_table(plan: Plan) -> bool:
    return _is_constant_table(plan.input) if isinstance(plan, Project) else isinstance(plan, Values)


def _unify_literals(constants: Iterable[Constant]) -> list[Expr]:
    values = list(map(literal, constants))
    dtype = find_common_type([value.dtype for value in values])
    return [
        make_leaf("literal", None, dtype) if value is NULL else to_float(value) if dtype == "float" else value
        for value in values
    ]


def _infer_column_type(plan: Plan, name: str) -> DataType | None:
    """Return the dtype of a column at the node that defines it."""
    definition = plan.columns.get(name) if isinstance(plan, Project | Aggregate) else None
    if definition is not None and (definition.dtype is not None or definition.op != "column"):
        return definition.dtype
    if isinstance(plan, Values):
        return _unify_literals(plan.columns[name])[0].dtype
    name = name if definition is None else definition.value
    children = (child for child in get_inputs(plan) if name in get_column_names(child))
    return next((_infer_column_type(child, name) for child in children), None)
