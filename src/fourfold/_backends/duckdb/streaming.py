"""Cumulative sums from one sort and windows with no ORDER BY, which DuckDB evaluates as the rows stream through.

Such a window cannot restart for each group, so two sentinel rows with a null score precede each group. The first adds
a number so large that the running sum is lost to rounding, and the second subtracts it, leaving exactly 0.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from fourfold._backends.sql.layout import format_block, indent
from fourfold._ir.expr import NULL, Expr, is_constant
from fourfold._ir.functions import column, project_identity
from fourfold._ir.plan import Aggregate, CumulativeSums, Join, Plan, Project, Union, Values, get_column_names


@dataclass(frozen=True, eq=False)
class StreamedSums(CumulativeSums):
    """Its input has the sentinel rows, and a column for each of `sums`."""


def build_streamed_sums(node: CumulativeSums, rows: Plan, sums: Mapping[str, Expr] | None = None) -> Plan:
    """Return the output of `node` on `rows`, which by default have a column for each of `node.sums`."""
    sums = sums or {name: column(name, term.dtype) for name, term in node.sums.items()}
    keys = project_identity(node.keys)
    padded: Plan = Project(rows, {**keys, "score": column("score"), **sums})
    if keys:
        signs = Join(Aggregate(rows, node.keys, {}), Values({"sign": (1, -1)}), (), "inner")
        padded = Union((padded, Project(signs, {**keys, "score": NULL, **dict.fromkeys(sums, column("sign"))})))
    return StreamedSums(padded, node.keys, sums, node.outputs, padded)


def generate_streamed_sums(node: StreamedSums, source: str, quote: Callable[[str], str]) -> str:
    keys, running, outputs = list(map(quote, node.keys)), ["LEAD(score) OVER () AS next_score"], []
    for name, term in node.sums.items():
        value = quote(name)
        if keys:  # floats, which are exact for integers up to 9e15
            aggregate = f"SUM(CASE WHEN score IS NULL THEN {value} * 1e308 ELSE {value} END)"
        else:  # a running count is several times faster than a running sum
            aggregate = f"COUNT(*) FILTER ({value} > 0)" if _is_indicator(term) else f"SUM({value}::DOUBLE)"
        running.append(f"{aggregate} OVER (ROWS UNBOUNDED PRECEDING) AS {value}")
        typed = f"{value}::BIGINT" if term.dtype == "integer" else value
        outputs += [f"{typed} AS {value}", f"LAG({typed}, 1, 0) OVER () AS {quote(f'{name}_above')}"]
    rows = f"FROM {source}\n{format_block('ORDER BY', [*keys, 'score DESC NULLS FIRST'])}"
    rows = _select_from([*keys, "score", *running], rows)
    steps = _select_from([*keys, "score", *outputs], rows) + "\nWHERE score IS DISTINCT FROM next_score"
    return _select_from(list(map(quote, get_column_names(node))), steps) + "\nWHERE score IS NOT NULL"


def _is_indicator(term: Expr) -> bool:
    """Return whether `term` is a CASE whose only values are 0 and 1."""
    return term.op == "case" and all(is_constant(value, 0, 1) for value in (*term.args[1::2], term.args[-1]))


def _select_from(items: Sequence[str], query: str) -> str:
    return f"{format_block('SELECT', items)}\nFROM (\n{indent(query)}\n)"
