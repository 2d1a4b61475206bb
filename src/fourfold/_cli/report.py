"""`fourfold html`: selects the verbs and charts of the report."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path

import duckdb
import polars as pl

from fourfold import plot
from fourfold._backends.sql import render_sql
from fourfold._cli.job import Job
from fourfold._cli.messages import format_error
from fourfold._cli.readers import read_columns
from fourfold._cli.readers.files import UnknownColumnError
from fourfold._cli.request import Request
from fourfold._cli.scores import has_fractions, run_request
from fourfold._cli.writers.display_table import DisplayTable
from fourfold._cli.writers.html import render_charts, render_document, render_heading, render_paragraph, render_table
from fourfold._errors import InputError, extract_message

MAX_TABLE_ROWS = 2_000
MAX_CLASS_CURVES = 10

_INTERVAL_OPTIONS = ("ci", "method", "cluster")
_REPORT_OPTIONS = (*_INTERVAL_OPTIONS, "zero_division", "labels", "missing", "invalid")
_EVALUATE_OPTIONS = (*_REPORT_OPTIONS, "metrics", "threshold", "average", "score")
# Polars cannot read or format keys of these types.
_TYPES_CAST_TO_TEXT = ("uuid", "blob", "time", "time with time zone", "interval", "list", "array", "struct", "map")


def render_report(job: Job) -> str:
    first_file, *other_files = job.read_options.files
    title = Path(first_file.name).name + (f" and {len(other_files):,} more" if other_files else "")
    request, notes = job.request.add_defaults(ci=0.95), []
    if "score" not in request.options and not request.has_scores:
        # The default score column is optional, so an error in it omits only the curves.
        try:
            return render_document(title, Report(job, request.add_defaults(score="score")).render_sections())
        except UnknownColumnError:
            pass
        except InputError as error:
            notes.append(render_paragraph(f"There are no curves. {format_error(error)}"))
    return render_document(title, [*Report(job, request).render_sections(), *notes])


class Report:
    def __init__(self, job: Job, request: Request) -> None:
        self.connection, self.request = job.read_options.connection, request
        self.paths = (str(job.temporary_directory / f"part{index}.parquet") for index in count())
        # Several verbs scan the rows, so they are parsed once and stored as Parquet.
        self.rows = self.connection.read_parquet(read_columns(job.read_options, request.roles, self._write_parquet))

    def render_sections(self) -> Iterator[str]:
        if self._needs_threshold():
            self.request = self.request.add_defaults(threshold=0.5)
            yield render_paragraph("Scores of 0.5 and above count as positive. Pass --threshold to change this.")
        matrix_request = self.request.switch_verb("confusion_matrix", "threshold", "invalid")
        if matrix_request.options.get("invalid") == "wrong":
            matrix_request = matrix_request.replace_options(invalid="missing")
            yield render_paragraph("Invalid predictions count as wrong. The confusion matrix shows them as null.")
        matrix = self._scan_result(matrix_request).collect()
        is_binary = {*matrix["actual"], *matrix["predicted"]} <= {0, 1, None}
        if not is_binary and "average" not in self.request.options:
            self.request = self.request.add_defaults(average="macro")
            yield render_paragraph("Metrics are macro averages over the classes. Pass --positive for a single class.")
        request, options = self.request, self.request.options

        yield render_heading("Scores")
        method = " classical" if options.get("method") == "classical" else ""
        cluster = f", clustered by {options['cluster']!r}" if "cluster" in options else ""
        intervals = f"{options['ci'] * 100:g}%{method} confidence intervals{cluster}"
        yield render_paragraph(f"Brackets, bars and bands are {intervals}.")
        yield from self._render_metrics(request.switch_verb("evaluate", *_EVALUATE_OPTIONS))
        yield render_heading("Errors") + render_charts(plot.confusion_matrix(matrix))
        if not is_binary:
            metrics = [metric for metric in request.metrics if not metric.needs_scores]
            yield render_heading("Each class against the rest")
            yield from self._render_metrics(request.switch_verb("report", *_REPORT_OPTIONS, metrics=metrics or None))
        if options.keys() & {"time", "every", "rolling"}:
            trend = request.switch_verb("evaluate", *_EVALUATE_OPTIONS, "time", "every", "rolling")
            trend = trend.add_defaults(every="week")
            yield render_heading(f"Trend by {trend.options['every']}")
            yield render_charts(plot.metrics(self._scan_result(trend)))
        scores = options.get("score", options["predicted"] if request.has_scores else None)
        if isinstance(scores, dict) or (scores and is_binary):
            yield render_heading("Ranking and calibration" + (f" of {scores!r}" if "score" in options else ""))
            yield from self._render_curves(request.replace_options(predicted=scores))

    def _needs_threshold(self) -> bool:
        """Return whether a `predicted` column contains fractions and no threshold is set."""
        if "threshold" in self.request.options or isinstance(self.request.options["predicted"], dict):
            return False
        types = dict(zip(self.rows.columns, self.rows.types, strict=True))
        return any(
            types[name].id in ("float", "double", "decimal") and has_fractions(self.rows, name)
            for name in self.request.get_names("predicted")
        )

    def _render_metrics(self, request: Request, *, include_chart: bool = True) -> Iterator[str]:
        path = self._store_result(request)
        yield render_table(DisplayTable.from_result(self.connection.read_parquet(path), request, MAX_TABLE_ROWS))
        if include_chart:
            yield render_charts(plot.metrics(pl.scan_parquet(path)))

    def _render_curves(self, request: Request) -> Iterator[str]:
        predicted = request.options["predicted"]
        class_options = ["average"] if isinstance(predicted, dict) else []
        ranking = request.switch_verb(
            "evaluate", *_INTERVAL_OPTIONS, *class_options, metrics=["roc_auc", "average_precision"]
        )
        yield from self._render_metrics(ranking, include_chart=False)
        if class_options and len(predicted) > MAX_CLASS_CURVES and "positive" not in request.options:
            yield render_paragraph(f"The curves are of the first {MAX_CLASS_CURVES} of {len(predicted):,} classes.")
        curve = self._scan_one_vs_rest(request.switch_verb("curve"))
        charts = [plot.roc(curve), plot.precision_recall(curve)]
        calibration = request.switch_verb("calibration", *_INTERVAL_OPTIONS, "bins")
        try:
            charts.append(plot.calibration(self._scan_one_vs_rest(calibration)))
        except duckdb.Error as error:
            if extract_message(error) is None:
                raise
            yield render_paragraph(f"There is no calibration chart. {format_error(error)}")
        yield render_charts(*charts)

    def _scan_one_vs_rest(self, request: Request) -> pl.LazyFrame:
        """Return the verb's result; with class probabilities, one for each class against the rest."""
        predicted, positive = request.options["predicted"], request.options.get("positive")
        if not isinstance(predicted, dict):
            return self._scan_result(request)
        return pl.concat(
            self._scan_result(request.replace_options(predicted=predicted[label], positive=label)).select(
                pl.lit(label).alias("positive class"), pl.all()
            )
            for label in ([positive] if positive in predicted else list(predicted)[:MAX_CLASS_CURVES])
        )

    def _scan_result(self, request: Request) -> pl.LazyFrame:
        """Return the verb's result as a Parquet scan, because a curve can be as long as the input."""
        ((time_zone,),) = self.connection.sql("SELECT current_setting('TimeZone')").fetchall()
        local_times = pl.selectors.datetime(time_zone="*").as_expr().dt.convert_time_zone(time_zone)
        return pl.scan_parquet(self._store_result(request)).with_columns(local_times)

    def _store_result(self, request: Request) -> str:
        result = run_request(request, self.rows)
        columns = [
            t"{name:identifier}{'::VARCHAR' if data_type.id in _TYPES_CAST_TO_TEXT else '':sql} AS {name:identifier}"
            for name, data_type in zip(result.columns, result.types, strict=True)
        ]
        return self._write_parquet(result.select(render_sql(t"{columns:sql}")))

    def _write_parquet(self, relation: duckdb.DuckDBPyRelation) -> str:
        path = next(self.paths)
        relation.write_parquet(path)
        return path
