"""The plan tree. `relation.py` builds these nodes and back ends lower them. A node may be the input of several."""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import Literal, NamedTuple

from fourfold._ir.expr import Constant, Expr
from fourfold._ir.ops import DataType

type Schema = Mapping[str, DataType | None]


@dataclass(frozen=True, eq=False)
class Source:
    """The user's table. `name` is the back end's own; only a Project reads from here."""

    name: Hashable = None


@dataclass(frozen=True, eq=False)
class Values:
    """A small table of constants."""

    columns: Mapping[str, tuple[Constant, ...]]


@dataclass(frozen=True, eq=False)
class Project:
    """A row for each row of the input. A window occurs only here, and only as a whole column."""

    input: Plan
    columns: Mapping[str, Expr]


@dataclass(frozen=True, eq=False)
class Filter:
    input: Plan
    condition: Expr


@dataclass(frozen=True, eq=False)
class Aggregate:
    """The keys, then columns that are each one aggregate. With no keys there is always one row."""

    input: Plan
    keys: tuple[str, ...]
    columns: Mapping[str, Expr]


@dataclass(frozen=True, eq=False)
class Join:
    """On equal keys, where null equals null; with no keys, every pair. The inputs share no other column."""

    left: Plan
    right: Plan
    keys: tuple[str, ...]
    how: Literal["inner", "left"]


@dataclass(frozen=True, eq=False)
class Union:
    """All rows of inputs that have the same columns in the same order. Integers may differ in width."""

    inputs: tuple[Plan, ...]


@dataclass(frozen=True, eq=False)
class Sort:
    """The root of every plan: ascending by `keys`, nulls last, then `columns` from output name to input."""

    input: Plan
    keys: tuple[str, ...]
    columns: Mapping[str, str]


class Objective(NamedTuple):
    """What the consumer of a CumulativeSums maximizes in each group, over the variables of a per_score body."""

    value: Expr  # over TP, FP, POSITIVES and NEGATIVES
    upper_bound: Expr  # of `value`, for counts from TP_ABOVE to TP and from FP_ABOVE to FP; null if unknown


@dataclass(frozen=True, eq=False)
class CumulativeSums:
    """A row for each distinct score of each group, with the keys and `outputs`. Those are among `score`, each of `sums`
    summed over the rows with that score or a higher one, and `<sum>_above`: the same over strictly higher scores.
    Scores are never null or NaN, and `sums` are never null or negative.

    With an `objective`, `sums` are `tp` and `fp`, and a back end may merge consecutive scores into the lowest of them
    where the objective is below its maximum by more than rounding error.

    This and the next two are composite nodes: `expansion` computes the same from basic nodes, for any back end.
    """

    input: Plan
    keys: tuple[str, ...]
    sums: Mapping[str, Expr]
    outputs: tuple[str, ...]
    expansion: Plan
    objective: Objective | None = None


@dataclass(frozen=True, eq=False)
class Ranking:
    """An Aggregate of per_score bodies over the unweighted rows `score` and `is_positive`."""

    input: Plan
    keys: tuple[str, ...]
    columns: Mapping[str, Expr]
    expansion: Plan


@dataclass(frozen=True, eq=False)
class Unpivot:
    """Each row once for each of `columns`, which have one type: the `kept` columns, `position` from 0, and `value`."""

    input: Plan
    kept: tuple[str, ...]
    columns: tuple[str, ...]
    expansion: Plan


Composite = CumulativeSums | Ranking | Unpivot
type Plan = Source | Values | Project | Filter | Aggregate | Join | Union | Sort | Composite


def get_inputs(plan: Plan) -> tuple[Plan, ...]:
    match plan:
        case Source() | Values():
            return ()
        case Join():
            return plan.left, plan.right
        case Union():
            return plan.inputs
        case _:
            return (plan.input,)


def get_children(plan: Plan) -> tuple[Plan, ...]:
    """Return the inputs and any expansion."""
    return (plan.input, plan.expansion) if isinstance(plan, Composite) else get_inputs(plan)


def replace_children(plan: Plan, children: Sequence[Plan]) -> Plan:
    match plan:
        case Source() | Values():
            return plan
        case Join():
            return replace(plan, left=children[0], right=children[1])
        case Union():
            return Union(tuple(children))
        case CumulativeSums() | Ranking() | Unpivot():
            return replace(plan, input=children[0], expansion=children[1])
        case _:
            return replace(plan, input=children[0])


def make_plan_rewriter(transform: Callable[[Plan, Callable[[Plan], Plan]], Plan | None]) -> Callable[[Plan], Plan]:
    """Return a memoized top-down rewriter. `transform(node, rewrite)` returns a new node, or None to recurse."""

    @cache
    def rewrite(plan: Plan) -> Plan:
        return transform(plan, rewrite) or replace_children(plan, [*map(rewrite, get_children(plan))])

    return rewrite


def expand_composites(root: Plan) -> Plan:
    rewrite = make_plan_rewriter(lambda plan, rewrite: rewrite(plan.expansion) if isinstance(plan, Composite) else None)
    return rewrite(root)


@lru_cache(maxsize=128)
def expand_many_sorts(root: Plan) -> Plan:
    """Expand the composite nodes of a plan that sorts scores more than 32 times, as one for many models may.

    An expansion is much smaller than a lowering, and engines take quadratic time in the size of such a plan.
    """
    sort_count = sum(isinstance(plan, CumulativeSums | Ranking) for plan in list_nodes(root, get_inputs))
    return expand_composites(root) if sort_count > 32 else root


def list_nodes(root: Plan, get_edges: Callable[[Plan], Sequence[Plan]] = get_children) -> list[Plan]:
    """Return each node once, after its children."""
    order: dict[Plan, None] = {}

    def visit(plan: Plan) -> None:
        if plan not in order:
            for child in get_edges(plan):
                visit(child)
            order[plan] = None

    visit(root)
    return list(order)


def count_consumers(root: Plan) -> Counter[Plan]:
    """Count how often each node is an input, ignoring expansions."""
    return Counter(child for plan in list_nodes(root, get_inputs) for child in get_inputs(plan))


def find_reduced_nodes(root: Plan) -> set[Plan]:
    """Return the nodes that read the source only through an aggregate or a sort of scores, or not at all."""
    reduced: set[Plan] = set()
    for plan in list_nodes(root, get_inputs):
        has_reduced_inputs = not isinstance(plan, Source) and reduced.issuperset(get_inputs(plan))
        if has_reduced_inputs or isinstance(plan, Aggregate | CumulativeSums | Ranking):
            reduced.add(plan)
    return reduced


def get_column_names(plan: Plan) -> tuple[str, ...]:
    """Return the names of the output columns, in order."""
    match plan:
        case Source():
            return ()
        case Values() | Project() | Sort():
            return tuple(plan.columns)
        case Filter():
            return get_column_names(plan.input)
        case Aggregate() | Ranking():
            return (*plan.keys, *plan.columns)
        case Join():
            return tuple(dict.fromkeys(get_column_names(plan.left) + get_column_names(plan.right)))
        case Union():
            return get_column_names(plan.inputs[0])
        case Unpivot():
            return (*plan.kept, "position", "value")
        case CumulativeSums():
            return (*plan.keys, *plan.outputs)
