"""Selects the score column, and evaluates label and score metrics when they read different columns."""

from typing import Any, cast

import duckdb

from fourfold._backends.sql import render_sql
from fourfold._cli.messages import print_note
from fourfold._cli.readers import ReadOptions, Role, read_columns
from fourfold._cli.readers.files import UnknownColumnError
from fourfold._cli.readers.type_inference import SAMPLE_ROW_COUNT
from fourfold._cli.request import Request
from fourfold._errors import ERROR_PREFIX, InputError

_SCORE_COLUMN_HINT = "Pass --predicted or --score with the column of scores."


def select_score_column(request: Request, read_options: ReadOptions | None) -> Request:
    """Set `predicted` to the score column. If labels are needed too, set `score` instead.

    `read_options` is None for a warehouse table, whose columns are unknown.
    """
    score, is_html = request.options.get("score"), request.verb == "html"
    if not isinstance(request.options["predicted"], str):
        if score and not is_html:
            raise InputError("--score names one column, but --predicted is repeated. Pass the scores as --predicted.")
        return request
    if not request.has_scores and not any(metric.needs_scores for metric in request.metrics):
        if score and not is_html:
            raise InputError("--score is unused. Pass --threshold, or a metric of scores such as --metric roc_auc.")
        return request
    if score is None and request.is_predicted_explicit:
        return request
    score = score or _find_default_column(request.options["actual"], read_options)
    has_label_metric = request.verb == "evaluate" and not all(metric.needs_scores for metric in request.metrics)
    needs_labels = "threshold" not in request.options and (is_html or has_label_metric)
    if needs_labels and read_options and score != request.options["predicted"]:
        return request.replace_options(score=score)
    return request.replace_options(predicted=score, score=None)


def _find_default_column(actual: str, read_options: ReadOptions | None) -> str:
    """Return `predicted` if it contains fractions, or else `score`. Ranking 0/1 labels gives a plausible wrong AUC."""
    if read_options is None:
        raise InputError(f"With --dialect, there is no default score column. {_SCORE_COLUMN_HINT}")

    def probe_column(name: str) -> bool | None:
        """Return whether the column contains fractions, or None if it does not exist."""
        try:
            return read_columns(
                read_options,
                dict.fromkeys([actual, name], Role.RAW),
                lambda rows: has_fractions(rows, name, SAMPLE_ROW_COUNT),
            )
        except UnknownColumnError as error:
            if error.name != name:
                raise
            return None

    if probe_column("predicted"):
        return "predicted"
    if probe_column("score") is None:
        raise InputError(f"There is no column 'score', and no column 'predicted' with fractions. {_SCORE_COLUMN_HINT}")
    print_note("The scores are read from column 'score'. Pass --score to select another column.")
    return "score"


def has_fractions(rows: duckdb.DuckDBPyRelation, name: str, row_limit: int | None = None) -> bool:
    values = rows.select(render_sql(t"try_cast(replace({name:identifier}::VARCHAR, ',', '.') AS DOUBLE) AS value"))
    return bool((values.limit(row_limit) if row_limit else values).filter("value <> floor(value)").limit(1).fetchall())


def run_request(request: Request, rows: duckdb.DuckDBPyRelation) -> duckdb.DuckDBPyRelation:
    """Run the verb. With a `score` option, metrics of scores read that column and the others read `predicted`."""
    score_metrics = [metric for metric in request.metrics if metric.needs_scores]
    label_metrics = [metric for metric in request.metrics if not metric.needs_scores]

    def run_verb(**changes: Any) -> duckdb.DuckDBPyRelation:
        return cast(duckdb.DuckDBPyRelation, request.replace_options(score=None, **changes).run(rows))

    if "score" not in request.options or not score_metrics:
        return run_verb()
    score_result = run_verb(predicted=request.options["score"], metrics=score_metrics, threshold=None, invalid=None)
    if not label_metrics:
        return score_result
    return _join_results(run_verb(metrics=label_metrics), score_result, [metric.name for metric in request.metrics])


def _join_results(
    left: duckdb.DuckDBPyRelation, right: duckdb.DuckDBPyRelation, metric_names: list[str]
) -> duckdb.DuckDBPyRelation:
    """Join two results of `evaluate` by position. Their keys and row counts must be equal."""
    shared_names = right.columns[: right.columns.index("n_missing") + 1]
    value_names = [f"{name}{suffix}" for name in metric_names for suffix in ("", "_low", "_high")]
    value_names = [name for name in dict.fromkeys(value_names) if name in left.columns + right.columns]
    message = (
        f"{ERROR_PREFIX}The label and score columns differ in their number of missing values, so their metrics "
        "have no common n. Pass --threshold to derive the labels from the scores, or run one command for each column."
    )
    position, key = t"row_number() OVER () AS fourfold_position", t"struct_pack({shared_names:identifier})"
    left = left.select(render_sql(t"*, {position}"))
    right = right.select(render_sql(t"* EXCLUDE ({shared_names:identifier}), {position}, {key} AS fourfold_key"))
    return (
        left.join(right.set_alias("scores"), "fourfold_position", how="outer")
        .filter(render_sql(t"CASE WHEN {key} IS NOT DISTINCT FROM fourfold_key THEN true ELSE error({message}) END"))
        .order("fourfold_position")
        .select(render_sql(t"{shared_names + value_names:identifier}"))
    )
