"""Common subexpression elimination: hoists windows and shared terms into columns, so that expressions can nest."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

from fourfold._ir.expr import Expr, find_columns, make_rewriter, rebuild_node, walk
from fourfold._ir.functions import column
from fourfold._ir.ops import AGGREGATES

_MIN_SAVED_NODES = 8  # fewer are cheaper to repeat than to hoist


class NameGenerator:
    """Generates unique names that need no escaping in any engine, whatever the hint contains."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)
        self._uses: Counter[str] = Counter()

    def generate_name(self, hint: str) -> str:
        name = plain = re.sub(r"[^a-z0-9]+", "_", hint.lower())[:40].strip("_") or "term"
        while name in self._taken:
            self._uses[plain] += 1
            name = f"{plain}_{self._uses[plain] + 1}"
        self._taken.add(name)
        return name


def strip_aliases(columns: Mapping[str, Expr]) -> tuple[dict[str, Expr], dict[Expr, str]]:
    """Return `columns` without `alias` nodes, and the alias of each expression that had one."""
    names: dict[Expr, str] = {}

    def replace(expr: Expr, rewrite: Callable[[Expr], Expr]) -> Expr | None:
        if expr.op != "alias":
            return None
        names.setdefault(inner := rewrite(expr.args[0]), expr.value)
        return inner

    strip = make_rewriter(replace)
    return {name: strip(expr) for name, expr in columns.items()}, names


def hoist_subexpressions(
    columns: Mapping[str, Expr], inputs: Collection[str], *, keep_windows: bool = False, keep_constants: bool = False
) -> tuple[list[dict[str, Expr]], dict[str, Expr]]:
    """Return the layers of columns to add to `inputs`, in order, and `columns` rewritten over them.

    `keep_windows` lets a whole column be a window. `keep_constants` does not hoist a term that depends only on options
    and types: an engine folds that inline, but not once it is a column.
    """
    columns, names = strip_aliases(columns)
    uses = Counter(arg for expr in walk(*columns.values(), stop=lambda part: part.op == "lambda") for arg in expr.args)
    uses.update(set(columns.values()))
    hints = {expr: name for name, expr in reversed(columns.items())} | names
    generator = NameGenerator(inputs)
    layers: list[dict[str, Expr]] = []
    first_available_layer: dict[Expr, int] = {}

    def replace(expr: Expr, rewrite: Callable[[Expr], Expr]) -> Expr:
        if expr.op == "lambda":  # its terms may read the variables that it binds
            return expr
        new = rebuild_node(expr, rewrite)
        if expr.op == "window":
            is_inline = keep_windows and uses[expr] == 1 and expr in roots
        else:
            saved_nodes = (uses[expr] - 1) * new.size
            is_inline = not new.args or not saved_nodes or (expr not in names and saved_nodes < _MIN_SAVED_NODES)
        if is_inline or (keep_constants and not _reads_values(new)):
            return new
        layer = max(first_available_layer.get(part, 0) for part in walk(new))
        if layer == len(layers):
            layers.append({})
        name = generator.generate_name(hints.get(expr, ""))
        layers[layer][name] = new
        first_available_layer[reference := column(name, new.dtype)] = layer + 1
        return reference

    roots = set(columns.values())
    rewrite = make_rewriter(replace)
    results = {name: rewrite(expr) for name, expr in columns.items()}
    return _sink_terms(layers, results), results


def _reads_values(expr: Expr) -> bool:
    return expr.op != "typeof" and (expr.op in ("column", "window", *AGGREGATES) or any(map(_reads_values, expr.args)))


def _sink_terms(layers: Sequence[Mapping[str, Expr]], results: Mapping[str, Expr]) -> list[dict[str, Expr]]:
    """Move each term to the layer before its first use, since a column costs planning time in each layer with it.

    Windows stay, so that those with one order still share their sort. So does the first layer, which narrows its input.
    """
    moved: list[dict[str, Expr]] = [{} for _ in layers]
    first_use = dict.fromkeys(find_columns(results.values()), len(layers))
    for earliest, layer in reversed([*enumerate(layers)]):
        for name, term in reversed([*layer.items()]):
            index = earliest if term.op == "window" or not earliest else first_use.get(name, earliest + 1) - 1
            moved[index] = {name: term, **moved[index]}
            first_use |= {used: min(index, first_use.get(used, index)) for used in find_columns([term])}
    return moved
