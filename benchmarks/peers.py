"""Candidates for the peer libraries, each with its fastest known calls."""

from functools import partial

import numpy as np
import polarbearings
import polars as pl
import polars_ds
import rapidstats
from measure import Candidate
from sklearn import metrics as sklearn
from sklearn.calibration import calibration_curve

MAX_LOOPED_GROUPS = 500  # with more groups, a slow peer's time is extrapolated
CELLS = ("tp", "fp", "fn", "tn")


def _preprocess(dataset, predicted):
    """Timed preprocessing that the peers require: drop nulls and encode binary text labels."""
    rows = dataset.polars.lazy().select(*dataset.by, "actual", predicted, *filter(None, [dataset.weight]))
    if dataset.positive:
        rows = rows.with_columns(pl.col(pl.String, pl.Categorical) == dataset.positive)
    return rows.drop_nulls() if dataset.spec.nulls else rows


def _limit_groups(dataset, predicted, max_groups):
    if dataset.spec.groups <= max_groups:
        return _preprocess(dataset, predicted), 1
    return _preprocess(dataset, predicted).filter(
        pl.col("segment") < max_groups
    ).collect().lazy(), max_groups / dataset.spec.groups


def _build_loop_candidate(name, dataset, predicted, score, max_groups=MAX_LOOPED_GROUPS):
    """`score(actual, predicted, weight)` returns the result columns of one group."""
    rows, group_fraction = _limit_groups(dataset, predicted, max_groups)

    def run():
        frame = rows.collect()
        groups = frame.partition_by(dataset.by, as_dict=True) if dataset.by else {(0,): frame}
        return {
            key: score(group["actual"], group[predicted], group.get_column("weight", default=None))
            for (key,), group in groups.items()
        }

    def to_frame(outputs):
        frames = (pl.DataFrame(output).with_columns(segment=pl.lit(key)) for key, output in outputs.items())
        return pl.concat(frames, how="vertical_relaxed")

    return Candidate(name, run, "peer", group_fraction=group_fraction, to_frame=to_frame)


def _build_sklearn_candidate(dataset, predicted, score):
    def score_arrays(*columns):
        return score(*(column if column is None else column.to_numpy() for column in columns))

    return _build_loop_candidate("scikit-learn", dataset, predicted, score_arrays)


def _build_query_candidates(name, query, group_fraction=1, engines=("in-memory", "streaming")):
    return [
        Candidate(name, partial(query.collect, engine=engine), "peer", group_fraction=group_fraction)
        for engine in engines
    ]


def _compute_five_metrics(tp, fp, fn, tn):
    return {
        "accuracy": (tp + tn) / (tp + fp + fn + tn),
        "precision": tp / (tp + fp),
        "recall": tp / (tp + fn),
        "f1": 2 * tp / (2 * tp + fp + fn),
        "mcc": (tp * tn - fp * fn) / ((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)) ** 0.5,
    }


def build_five_call_peers(dataset, predicted):
    functions = {
        "accuracy": sklearn.accuracy_score,
        "precision": sklearn.precision_score,
        "recall": sklearn.recall_score,
        "f1": sklearn.f1_score,
        "mcc": sklearn.matthews_corrcoef,
    }
    yield _build_sklearn_candidate(
        dataset,
        predicted,
        lambda actual, predictions, weight: {
            name: function(actual, predictions) for name, function in functions.items()
        },
    )


def build_five_metric_peers(dataset, predicted):
    """Compute the metrics from one confusion matrix, which is nearly always faster than five calls."""

    def run_sklearn(actual, predictions, weight):
        (tn, fp), (fn, tp) = sklearn.confusion_matrix(actual, predictions >= 0.5, sample_weight=weight).astype(float)
        return _compute_five_metrics(tp, fp, fn, tn)

    def run_rapidstats(actual, predictions, weight):
        predictions = predictions >= 0.5 if predicted == "score" else predictions
        result = rapidstats.metrics.confusion_matrix(actual, predictions, sample_weight=weight)
        return {
            "accuracy": result.acc,
            "precision": result.precision,
            "recall": result.tpr,
            "f1": result.fbeta,
            "mcc": result.mcc,
        }

    def build_metrics_query(matrix):
        cells = (pl.col("matrix").struct.field(name).cast(pl.Float64) for name in CELLS)
        return dataset.aggregate(rows, matrix.alias("matrix")).select(*dataset.by, **_compute_five_metrics(*cells))

    rows = _preprocess(dataset, predicted)
    yield _build_sklearn_candidate(dataset, predicted, run_sklearn)
    yield _build_loop_candidate("rapidstats", dataset, predicted, run_rapidstats)
    yield from _build_query_candidates(
        "polarbearings", build_metrics_query(polarbearings.confusion_matrix("actual", predicted, weight=dataset.weight))
    )
    if not dataset.by:
        functions = {"accuracy": "accuracy", "precision": "precision", "recall": "recall", "f1": "f1_score"}
        functions["mcc"] = "matthews_corrcoef"
        expressions = {
            name: getattr(polarbearings, function)("actual", predicted, weight=dataset.weight)
            for name, function in functions.items()
        }
        yield from _build_query_candidates("polarbearings", rows.select(**expressions))
    if not dataset.by and not dataset.weight:  # it panics in `group_by`
        yield from _build_query_candidates(
            "polars-ds", build_metrics_query(polars_ds.query_confusion_matrix("actual", predicted))
        )


def build_macro_f1_peers(dataset, predicted):
    yield _build_sklearn_candidate(
        dataset,
        predicted,
        lambda actual, predictions, weight: {
            "f1": sklearn.f1_score(actual, predictions, average="macro", sample_weight=weight)
        },
    )


# By metric: the functions of scikit-learn, rapidstats, polarbearings and polars-ds.
_SCORE_FUNCTIONS = {
    "roc_auc": (sklearn.roc_auc_score, rapidstats.metrics.roc_auc, polarbearings.roc_auc, polars_ds.query_roc_auc),
    "average_precision": (
        sklearn.average_precision_score,
        rapidstats.metrics.average_precision,
        polarbearings.average_precision,
        None,
    ),
    "gini": (lambda *args, **kwargs: 2 * sklearn.roc_auc_score(*args, **kwargs) - 1, None, None, None),
    "ks": (None, rapidstats.metrics.max_ks, None, None),
    "log_loss": (sklearn.log_loss, None, polarbearings.log_loss, polars_ds.query_log_loss),
    "brier": (sklearn.brier_score_loss, rapidstats.metrics.brier_loss, polarbearings.brier_score, None),
    "calibration_error": (None, None, polarbearings.expected_calibration_error, None),
}


def build_score_metric_peers(name, dataset, predicted):
    def wrap_function(function):
        return lambda actual, predictions, weight: {
            name: function(actual, predictions)
            if weight is None
            else function(actual, predictions, sample_weight=weight)
        }

    sklearn_function, rapidstats_function, polarbearings_function, polars_ds_function = _SCORE_FUNCTIONS[name]
    if sklearn_function:
        yield _build_sklearn_candidate(dataset, predicted, wrap_function(sklearn_function))
    if rapidstats_function:
        yield _build_loop_candidate("rapidstats", dataset, predicted, wrap_function(rapidstats_function))
    if polarbearings_function:
        value = polarbearings_function("actual", predicted, weight=dataset.weight).alias(name)
        yield from _build_query_candidates("polarbearings", dataset.aggregate(_preprocess(dataset, predicted), value))
    if polars_ds_function and not dataset.weight:
        rows, group_fraction = _limit_groups(dataset, predicted, MAX_LOOPED_GROUPS)
        value = polars_ds_function("actual", predicted).alias(name)
        yield from _build_query_candidates("polars-ds", dataset.aggregate(rows, value), group_fraction, ["in-memory"])


def build_curve_peers(dataset, predicted):
    def run_sklearn(actual, score, weight):
        precision, recall, threshold = sklearn.precision_recall_curve(actual, score, sample_weight=weight)
        return {"threshold": threshold, "precision": precision[:-1], "recall": recall[:-1]}

    def run_rapidstats(actual, score, weight):
        result = rapidstats.metrics.confusion_matrix_at_thresholds(actual, score, metrics=["precision", "tpr"])
        return result.filter(metric="tpr").select("threshold", recall="value")

    yield _build_sklearn_candidate(dataset, predicted, run_sklearn)
    yield _build_loop_candidate("rapidstats", dataset, predicted, run_rapidstats)
    yield from _build_query_candidates("polarbearings", _build_polarbearings_curve(dataset, predicted))


def _build_polarbearings_curve(dataset, predicted):
    cells = polarbearings.confusion_curve(
        dataset.polars.lazy(), "actual", predicted, by=dataset.by or None, endpoints=False
    )
    metrics = _compute_five_metrics(*(pl.col(name).cast(pl.Float64) for name in CELLS))
    return cells.with_columns(**{name: metrics[name] for name in ("precision", "recall", "f1")})


def build_best_f1_peers(dataset, predicted):
    def run_sklearn(actual, score, weight):
        precision, recall, _ = sklearn.precision_recall_curve(actual, score, sample_weight=weight)
        return {"f1": np.nanmax(2 * precision * recall / (precision + recall))}

    def run_rapidstats(actual, score, weight):
        return {
            "f1": rapidstats.metrics.confusion_matrix_at_thresholds(actual, score, metrics=["fbeta"])["value"].max()
        }

    yield _build_sklearn_candidate(dataset, predicted, run_sklearn)
    yield _build_loop_candidate("rapidstats", dataset, predicted, run_rapidstats)
    yield from _build_query_candidates(
        "polarbearings", dataset.aggregate(_build_polarbearings_curve(dataset, predicted), pl.col("f1").max())
    )


def build_calibration_peers(dataset, predicted):
    def run_sklearn(actual, score, weight):
        rates, means = calibration_curve(actual, score, n_bins=10, strategy="uniform")
        return {"bin_low": np.floor(means * 10) / 10, "positive_rate": rates, "mean_score": means}

    yield _build_sklearn_candidate(dataset, predicted, run_sklearn)
    bins = polarbearings.calibration_curve(dataset.polars.lazy(), "actual", predicted, n_bins=10, by=dataset.by or None)
    query = bins.filter(pl.col("count") > 0).select(*dataset.by, bin_low=pl.col("bin_lower").round(1), n="count")
    yield from _build_query_candidates("polarbearings", query)


def build_confusion_matrix_peers(dataset, predicted):
    def run_sklearn(actual, predicted, weight):
        matrix = sklearn.confusion_matrix(actual, predicted)
        rows, columns = matrix.nonzero()
        return {"actual": rows, "predicted": columns, "count": matrix[rows, columns]}

    yield _build_sklearn_candidate(dataset, predicted, run_sklearn)


def build_report_peers(dataset, predicted):
    def run_sklearn(actual, predicted, weight):
        precision, recall, f1, _ = sklearn.precision_recall_fscore_support(actual, predicted)
        return {"label": list(map(str, range(len(f1)))), "precision": precision, "recall": recall, "f1": f1}

    yield _build_sklearn_candidate(dataset, predicted, run_sklearn)


def build_bootstrap_peers(dataset, predicted):
    """1,000 resamples. The interval methods differ, so only the estimate is compared."""

    def run_rapidstats(actual, predictions, weight):
        rapidstats.Bootstrap(iterations=1000).confusion_matrix(actual, predictions)  # its Poisson sampling crashes
        return {"f1": rapidstats.metrics.confusion_matrix(actual, predictions).fbeta}

    yield _build_loop_candidate("rapidstats", dataset, predicted, run_rapidstats, max_groups=2)
