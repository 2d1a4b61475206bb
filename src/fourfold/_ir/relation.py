"""The builder that verbs write their plans with."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from fourfold._ir.checks import Check, assert_true
from fourfold._ir.expr import NULL, TRUE, Constant, Expr, IntoExpr, literal, make_leaf, make_rewriter
from fourfold._ir.functions import coalesce, column, count, select_by_index
from fourfold._ir.ops import AGGREGATES, find_common_type
from fourfold._ir.passes.cse import NameGenerator
from fourfold._ir.passes.projection import optimize_plan
from fourfold._ir.plan import Aggregate, Filter, Join, Plan, Project, Sort, Source, Union, Unpivot, Values


@dataclass(frozen=True, eq=False)
class Relation:
    """A plan, and the expression that refers to each of its columns.

    The reference to a constant column is that constant, and to a copy its original. So unweighted rows, whose weight
    sum is their row count, are summed once, and no verb has to test whether there is a weight.
    """

    plan: Plan
    references: Mapping[str, Expr]

    @staticmethod
    def scan(source: Source, columns: Mapping[str, Expr]) -> Relation:
        """Read the user's columns under internal names, so that no later name can collide with theirs."""
        return Relation(Project(source, columns), _build_references(columns))

    @staticmethod
    def from_values(**columns: Sequence[Constant]) -> Relation:
        dtypes = {
            name: find_common_type([literal(value).dtype for value in values]) for name, values in columns.items()
        }
        plan = Values({name: tuple(values) for name, values in columns.items()})
        return Relation(plan, {name: column(name, dtype) for name, dtype in dtypes.items()})

    def __getitem__(self, name: str) -> Expr:
        return self.references[name]

    def get_columns(self, names: Iterable[str]) -> list[Expr]:
        return [self[name] for name in names]

    def drop_constant_names(self, names: Iterable[str]) -> tuple[str, ...]:
        return tuple(name for name in names if self[name].op != "literal")

    def select(self, keys: Iterable[str], /, **columns: IntoExpr) -> Relation:
        exprs = {key: self[key] for key in keys} | {name: literal(value) for name, value in columns.items()}
        return Relation(Project(self.plan, exprs), _build_references(exprs))

    def with_columns(self, /, **columns: IntoExpr) -> Relation:
        return self.select(self.references, **columns)

    def filter(self, condition: Expr) -> Relation:
        return self if condition is TRUE else Relation(Filter(self.plan, condition), self.references)

    def apply_checks(self, checks: Iterable[Check]) -> Relation:
        """Raise the first violation in any row. This is a filter, since engines prune an unused column."""
        return self.filter(assert_true(checks))

    def aggregate(self, keys: Sequence[str], checks: Iterable[Check] = (), /, **columns: IntoExpr) -> Relation:
        """Return a row for each group. `columns` and `checks` are any expressions over keys and aggregates."""
        exprs = {name: literal(value) for name, value in columns.items()}
        aggregate_names: dict[Expr, str] = {}
        generator = NameGenerator(keys)
        hints = {expr: name for name, expr in reversed(exprs.items())}

        def extract(expr: Expr, _: object) -> Expr | None:
            inner = _strip_alias(expr)
            if inner.op not in AGGREGATES:
                return None
            if inner not in aggregate_names:
                hint = hints.get(expr, inner.op) if expr is inner else expr.value
                aggregate_names[inner] = generator.generate_name(hint)
            return column(aggregate_names[inner], inner.dtype)

        rewrite = make_rewriter(extract)
        outputs, assertion = {name: rewrite(expr) for name, expr in exprs.items()}, rewrite(assert_true(checks))
        aggregates = {name: expr for expr, name in aggregate_names.items()} or {"row_count": count()}
        grouped = Relation(
            Aggregate(self.plan, self.drop_constant_names(keys), aggregates), self._build_key_references(keys)
        )
        return grouped.filter(assertion).select(keys, **outputs)

    def _build_key_references(self, names: Iterable[str]) -> dict[str, Expr]:
        return {name: self[name] if self[name].op == "literal" else column(name, self[name].dtype) for name in names}

    def join(self, other: Relation, keys: Sequence[str] = (), how: Literal["inner", "left"] = "inner") -> Relation:
        added = {
            name: ref if ref.op == "column" and ref.value not in keys else column(name, ref.dtype)
            for name, ref in other.references.items()
            if name not in keys
        }
        assert not added.keys() & self.references.keys()
        if how == "left" and not keys:  # not every engine has a left join without keys
            joined = self.with_columns(join_key=1).join(other.with_columns(join_key=1), ["join_key"], how)
            return joined.select([*self.references, *added])
        plan = Join(self.with_columns().plan, other.with_columns().plan, tuple(keys), how)
        return Relation(plan, {**self.references, **added})

    def repeat_rows(self, /, **columns: Sequence[Constant]) -> Relation:
        """Repeat each row for each row of `columns`. Unlike a union, this reads its input once in every engine."""
        if all(len(values) == 1 for values in columns.values()):
            return self.with_columns(**{name: values[0] for name, values in columns.items()})
        return self.join(Relation.from_values(**columns))

    def unpivot(self, kept: Sequence[str], values: Sequence[Expr]) -> Relation:
        """See plan.Unpivot."""
        columns = {f"value_{index}": value for index, value in enumerate(values)}
        wide = self.select(kept, **columns)
        long = wide.repeat_rows(position=range(len(values)))
        long = long.select([*kept, "position"], value=select_by_index(long["position"], long.get_columns(columns)))
        return Relation(Unpivot(wide.plan, tuple(kept), tuple(columns), long.plan), long.references)

    def union(self, *others: Relation) -> Relation:
        """Concatenate the rows, matching columns by name. A column that a relation lacks is null there."""
        if not others:
            return self
        tables = (self, *others)
        branch_references = {
            name: tuple(table.references.get(name, NULL) for table in tables)
            for name in dict.fromkeys(name for table in tables for name in table.references)
        }
        dtypes = {name: find_common_type([ref.dtype for ref in refs]) for name, refs in branch_references.items()}
        nulls = {name: make_leaf("literal", None, dtype or "null") for name, dtype in dtypes.items()}
        parts = [Project(t.plan, {name: t.references.get(name, null) for name, null in nulls.items()}) for t in tables]
        originals: dict[tuple[int, ...], Expr] = {}
        references = {}
        for name, refs in branch_references.items():
            is_constant = len(set(refs)) == 1 and refs[0].op == "literal"
            reference = refs[0] if is_constant else column(name, dtypes[name])
            references[name] = originals.setdefault(tuple(map(id, refs)), reference)
        return Relation(Union(tuple(parts)), references)

    def transform_if(self, condition: Expr, transform: Callable[[Relation], Relation]) -> Relation:
        """Return `transform(self)` if `condition` is true, and otherwise `self`. Only options may decide that."""
        if condition.op == "literal":
            return transform(self) if condition is TRUE else self
        return transform(self).filter(condition).union(self.filter(~coalesce(condition, False)))

    def build_plan(self, order: Sequence[str], columns: Mapping[str, str]) -> Plan:
        """Return the optimized plan, sorted by `order`. `columns` maps output names to internal names."""
        return optimize_plan(Sort(self.with_columns().plan, self.drop_constant_names(order), columns))


def _strip_alias(expr: Expr) -> Expr:
    return expr.args[0] if expr.op == "alias" else expr


def _build_references(columns: Mapping[str, Expr]) -> dict[str, Expr]:
    originals: dict[Expr, Expr] = {}
    return {
        name: expr if expr.op == "literal" else originals.setdefault(_strip_alias(expr), column(name, expr.dtype))
        for name, expr in columns.items()
    }
