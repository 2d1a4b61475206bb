"""Engine adapters for Polars expressions and aggregate macros, so that tests of `evaluate` also cover them.

Their results have the key and metric columns, but no `n` or `n_missing`.
"""

from functools import partial

import polars as pl

import fourfold as ff

from .engines import DuckDB, quote_identifier, quote_literal


def get_metric(metric):
    return getattr(ff, metric) if isinstance(metric, str) else metric


def get_metric_name(metric):
    return metric if isinstance(metric, str) else metric.name


def to_list(names):
    return [names] if isinstance(names, str) else list(names or [])


class Expressions:
    def __init__(self, context):
        self.context = context

    def run(self, verb, frame, actual="actual", predicted="predicted", *, metrics, by=None, **options):
        assert verb is ff.evaluate
        expressions = [
            get_metric(metric)(actual, predicted, **options).alias(get_metric_name(metric)) for metric in metrics
        ]
        if not by:
            return run_select(frame, [], expressions)
        keys = [pl.selectors.by_name(key) for key in to_list(by)]
        return self.context(frame, keys, expressions).sort(keys, nulls_last=True)


def run_select(frame, keys, expressions):
    if not keys:
        return frame.select(expressions)
    groups = frame.partition_by(keys)
    return pl.concat(group.select(*(key.first() for key in keys), *expressions) for group in groups)


def run_group_by(frame, keys, expressions):
    return frame.group_by(keys).agg(expressions)


def run_lazy_group_by(frame, keys, expressions, engine):
    return run_group_by(frame.lazy(), keys, expressions).collect(engine=engine)


def run_over(frame, keys, expressions):
    return frame.select(*keys, *(expression.over(keys) for expression in expressions)).unique(keys)


def run_group_by_dynamic(frame, keys, expressions):
    indexed = frame.with_row_index("row_index").cast({"row_index": pl.Int64})
    return indexed.group_by_dynamic("row_index", every="1000000i", group_by=keys).agg(expressions).drop("row_index")


def run_rolling(frame, keys, expressions):
    """The window that ends on a group's last row contains the whole group."""
    indexed = frame.with_row_index("row_index").cast({"row_index": pl.Int64})
    windows = indexed.rolling("row_index", period="1000000i", group_by=keys).agg(expressions)
    return windows.sort("row_index").unique(keys, keep="last").drop("row_index")


class AggregateMacros(DuckDB):
    def __init__(self):
        super().__init__()
        ff.install(self.connection)

    def run(self, verb, frame, actual="actual", predicted="predicted", *, metrics, by=None, **options):
        assert verb is ff.evaluate
        if custom_metrics := [metric for metric in metrics if not isinstance(metric, str)]:
            ff.install(self.connection, metrics=custom_metrics)
        arguments = [quote_identifier(actual), quote_identifier(predicted)]
        for option, value in options.items():
            is_column = option in ("weight", "count", "threshold") and isinstance(value, str)
            arguments.append(f"{option} := {quote_identifier(value) if is_column else quote_literal(value)}")
        names = [quote_identifier(get_metric_name(metric)) for metric in metrics]
        columns = [quote_identifier(key) for key in to_list(by)]
        columns += [f"ff.{name}({', '.join(arguments)}) AS {name}" for name in names]
        query = f"SELECT {', '.join(columns)} FROM {self.store(frame)} GROUP BY ALL ORDER BY ALL NULLS LAST"
        return self.run_query(query)


AGGREGATES = {
    "expressions": partial(Expressions, run_group_by),
    "aggregate-macros": AggregateMacros,
}
CONTEXTS = {
    "select": partial(Expressions, run_select),
    "in-memory": partial(Expressions, partial(run_lazy_group_by, engine="in-memory")),
    "streaming": partial(Expressions, partial(run_lazy_group_by, engine="streaming")),
    "over": partial(Expressions, run_over),
    "group_by_dynamic": partial(Expressions, run_group_by_dynamic),
    "rolling": partial(Expressions, run_rolling),
}
