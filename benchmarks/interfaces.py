"""Candidates for each fourfold interface, and baselines: the minimal equivalent query in each engine."""

from dataclasses import replace

import polars as pl
from measure import Candidate

import fourfold as ff


def _get_provided_options(dataset, options):
    options = {"positive": dataset.positive, "weight": dataset.weight} | options
    return {name: value for name, value in options.items() if value is not None}


def _build_duckdb_candidate(dataset, name, sql, role="fourfold"):
    connection = dataset.duckdb
    return Candidate(name, lambda: connection.sql(sql).to_arrow_table(), role, engine="DuckDB")


def build_aggregate_candidates(dataset, metrics, predicted, **options):
    options = _get_provided_options(dataset, options)

    def run(frame):
        return dataset.aggregate(frame, *(getattr(ff, name)("actual", predicted, **options) for name in metrics))

    yield Candidate("eager expression", lambda: run(dataset.polars))
    yield Candidate("lazy expression", lambda: run(dataset.polars.lazy()).collect())
    named_arguments = "".join(
        f", {name} := {value if name == 'weight' else repr(value)}" for name, value in options.items()
    )
    columns = [*dataset.by, *(f'ff.{name}(actual, {predicted}{named_arguments}) AS "{name}"' for name in metrics)]
    yield _build_duckdb_candidate(dataset, "macro", f"SELECT {', '.join(columns)} FROM predictions GROUP BY ALL")


def build_verb_candidates(dataset, verb, predicted, **options):
    options = _get_provided_options(dataset, {"by": dataset.by or None} | options)

    def run(data):
        return getattr(ff, verb)(data, "actual", predicted, **options)

    arrow, pandas, relation = dataset.arrow, dataset.pandas, dataset.duckdb.table("predictions")
    yield Candidate("Polars", lambda: run(dataset.polars))
    yield Candidate("lazy Polars", lambda: run(dataset.polars.lazy()).collect())
    yield Candidate("pandas", lambda: run(pandas), to_frame=pl.from_pandas)
    yield Candidate("Arrow", lambda: run(arrow))
    yield Candidate("DuckDB", lambda: run(relation).to_arrow_table(), engine="DuckDB")
    named_arguments = "".join(f', "{name}" := {value!r}' for name, value in options.items())
    query = f"FROM ff.{verb}('predictions', 'actual', {predicted!r}{named_arguments})"
    yield _build_duckdb_candidate(dataset, "table macro", query)


def build_count_baselines(dataset, *columns):
    """A plain grouped count of the cells and, where applicable, a plain sum of each 0/1 column."""
    columns = columns or ("actual", "predicted")
    rows, cells = dataset.polars.lazy(), [*dataset.by, *columns]
    total = pl.col("weight").sum() if dataset.weight else pl.len()
    yield Candidate("Polars baseline", lambda: rows.group_by(cells).agg(total).collect(), "baseline")
    query = (
        f"SELECT {', '.join(cells)}, {'sum(weight)' if dataset.weight else 'count(*)'} FROM predictions GROUP BY ALL"
    )
    yield _build_duckdb_candidate(dataset, "DuckDB baseline", query, "baseline")
    if dataset.spec.classes == 2 and not dataset.positive and len(columns) == 2:
        yield from build_sum_baselines(dataset, *columns)


def build_five_ratio_baselines(dataset):
    """An eager frame shares no subexpressions, and each of five metrics needs at least two counts."""
    yield from build_count_baselines(dataset)
    if dataset.spec.labels == "integer" and not dataset.weight:
        actual_count, predicted_count = (
            pl.when(pl.col(name) == 1).then(True).count() for name in ("actual", "predicted")
        )
        ratios = [(actual_count / predicted_count).alias(f"ratio_{index}") for index in range(5)]
        yield Candidate(
            "eager baseline", lambda: dataset.aggregate(dataset.polars, *ratios), "baseline", "eager expression"
        )
        yield from _build_cell_count_baselines(dataset)


def _build_cell_count_baselines(dataset):
    """The four counts without checks, formulas or sorting. They are reported, but matched to no candidate."""
    actual, predicted = pl.col("actual") == 1, pl.col("predicted") == 1
    cells = [a & p for a in (actual, ~actual) for p in (predicted, ~predicted)]
    query = dataset.aggregate(
        dataset.polars.lazy(), pl.len(), *(cell.sum().alias(str(index)) for index, cell in enumerate(cells))
    )
    yield Candidate("Polars cells", query.collect, "baseline", engine="")
    counts = [f"count_if({a} AND {p})" for a in ("a", "NOT a") for p in ("p", "NOT p")]
    flags = "SELECT *, actual = 1 AS a, predicted = 1 AS p FROM predictions"
    query = f"SELECT {', '.join([*dataset.by, 'count(*)', *counts])} FROM ({flags}) GROUP BY ALL"
    yield replace(_build_duckdb_candidate(dataset, "DuckDB cells", query, "baseline"), engine="")


def build_sum_baselines(dataset, *columns):
    columns = [*columns, dataset.weight] if dataset.weight else columns
    yield Candidate(
        "Polars baseline", lambda: dataset.aggregate(dataset.polars.lazy(), pl.col(columns).sum()).collect(), "baseline"
    )
    sums = [*dataset.by, *(f"sum({name})" for name in columns)]
    yield _build_duckdb_candidate(
        dataset, "DuckDB baseline", f"SELECT {', '.join(sums)} FROM predictions GROUP BY ALL", "baseline"
    )


def build_sort_baselines(dataset):
    """A plain sort of each group's scores."""
    sorted_scores = dataset.aggregate(dataset.polars.lazy(), pl.col("score").sort().implode())
    yield Candidate("Polars baseline", sorted_scores.collect, "baseline")
    order = ", ".join([*dataset.by, "score"])
    ranks = f"SELECT row_number() OVER () * actual::INT AS positive_rank FROM (FROM predictions ORDER BY {order})"
    yield _build_duckdb_candidate(dataset, "DuckDB baseline", f"SELECT sum(positive_rank) FROM ({ranks})", "baseline")
    list_query = f"SELECT {', '.join([*dataset.by, 'list_sort(list(score))[1]'])} FROM predictions GROUP BY ALL"
    yield replace(
        _build_duckdb_candidate(dataset, "macro baseline", list_query, "baseline"), engine="macro"
    )  # an aggregate can sort only lists
