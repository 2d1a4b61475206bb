"""The benchmark jobs. Each has a dataset specification and a factory that builds its candidates from the dataset."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import command_line
import peers
import polars as pl
from datasets import DatasetSpec
from interfaces import (
    build_aggregate_candidates,
    build_count_baselines,
    build_five_ratio_baselines,
    build_sort_baselines,
    build_sum_baselines,
    build_verb_candidates,
)
from measure import Candidate

import fourfold as ff

DEFAULT_METRICS = ["accuracy", "precision", "recall", "f1", "mcc"]
BINARY_METRICS = ff.catalog().filter(~ff.catalog()["family"].is_in(["scores", "ordinal labels"]))["name"].to_list()
GROUP_COUNTS = (1, 100, 100_000)
SMALL = {"rows": 1000, "groups": 1}


@dataclass
class Job:
    section: str
    name: str
    spec: DatasetSpec
    build_candidates: Callable
    is_headline: bool = False


def _build_no_peers(dataset, predicted):
    return []


def make_metric_factory(
    metrics, predicted="predicted", peer=_build_no_peers, baselines=build_count_baselines, **options
):
    def build_candidates(dataset):
        yield from build_verb_candidates(dataset, "evaluate", predicted, metrics=metrics, **options)
        yield from build_aggregate_candidates(dataset, metrics, predicted, **options)
        yield from peer(dataset, predicted)
        yield from baselines(dataset)

    return build_candidates


def make_verb_factory(name, predicted="predicted", peer=_build_no_peers, baselines=build_count_baselines, **options):
    return lambda dataset: [
        *build_verb_candidates(dataset, name, predicted, **options),
        *peer(dataset, predicted),
        *baselines(dataset),
    ]


def make_score_factory(metric, baselines=build_sort_baselines):
    return make_metric_factory([metric], "score", partial(peers.build_score_metric_peers, metric), baselines)


def build_score_sum_baselines(dataset):
    return build_sum_baselines(dataset, "actual", "score")


def make_count_baseline_factory(*columns):
    return lambda dataset: build_count_baselines(dataset, "actual", *columns)


def build_baselines_without_ci(dataset):
    for candidate in build_verb_candidates(dataset, "evaluate", "predicted"):
        if candidate.name in ("Polars", "DuckDB"):
            yield Candidate(f"{candidate.name} without ci", candidate.run, "baseline", candidate.engine)


def build_cluster_sum_baselines(dataset):
    """A plain sum by cluster."""
    sums = dataset.polars.lazy().group_by("customer").agg(pl.sum("actual")).select(pl.max("actual"))
    query = "SELECT max(total) FROM (SELECT sum(actual) AS total FROM predictions GROUP BY customer)"
    yield Candidate("Polars baseline", sums.collect, "baseline")
    yield Candidate("DuckDB baseline", lambda: dataset.duckdb.sql(query).fetchall(), "baseline", "DuckDB")


def _build_label_jobs():
    five_metrics = partial(
        Job,
        "labels",
        "five metrics",
        build_candidates=make_metric_factory(
            DEFAULT_METRICS, peer=peers.build_five_metric_peers, baselines=build_five_ratio_baselines
        ),
    )
    yield from (five_metrics(DatasetSpec(groups=groups), is_headline=True) for groups in GROUP_COUNTS)
    yield from (five_metrics(DatasetSpec(labels=labels)) for labels in ("boolean", "text", "categorical"))
    yield from (five_metrics(DatasetSpec(nulls=True)), five_metrics(DatasetSpec(weights=True)))
    at_threshold = make_metric_factory(
        DEFAULT_METRICS, "score", peers.build_five_metric_peers, build_score_sum_baselines, threshold=0.5
    )
    yield Job("labels", "five metrics at a threshold", DatasetSpec(), at_threshold)
    yield Job("labels", f"all {len(BINARY_METRICS)} binary metrics", DatasetSpec(), make_metric_factory(BINARY_METRICS))
    yield Job(
        "labels",
        "five calls",
        DatasetSpec(**SMALL),
        make_metric_factory(DEFAULT_METRICS, peer=peers.build_five_call_peers),
        is_headline=True,
    )


def _build_multiclass_jobs():
    macro_f1 = partial(
        Job,
        "classes",
        "macro f1",
        build_candidates=make_metric_factory(["f1"], peer=peers.build_macro_f1_peers, average="macro"),
    )
    yield from (macro_f1(DatasetSpec(groups=1, classes=classes), is_headline=True) for classes in (10, 1000))
    yield from (macro_f1(DatasetSpec(groups=groups, classes=10)) for groups in GROUP_COUNTS[1:])
    yield macro_f1(DatasetSpec(rows=1_000_000, groups=1, classes=10, labels="text"))
    yield macro_f1(DatasetSpec(groups=1, classes=10, weights=True))
    yield Job(
        "classes", "ordinal kappas", DatasetSpec(classes=10), make_metric_factory(["linear_kappa", "quadratic_kappa"])
    )


def _build_score_jobs():
    for metric in ("roc_auc", "average_precision"):
        for groups in GROUP_COUNTS:
            yield Job(
                "scores",
                metric,
                DatasetSpec(groups=groups),
                make_score_factory(metric),
                is_headline=metric == "roc_auc",
            )
    for spec in (
        DatasetSpec(groups=1, ties=True),
        DatasetSpec(prevalence=0.01),
        DatasetSpec(groups=1, weights=True),
        DatasetSpec(**SMALL),
    ):
        yield Job("scores", "roc_auc", spec, make_score_factory("roc_auc"))
    yield Job("scores", "average_precision", DatasetSpec(weights=True), make_score_factory("average_precision"))
    yield Job("scores", "ks", DatasetSpec(), make_score_factory("ks"))
    yield Job("scores", "gini", DatasetSpec(ties=True), make_score_factory("gini"))
    for metric in ("log_loss", "brier", "calibration_error"):
        yield Job("scores", metric, DatasetSpec(), make_score_factory(metric, build_score_sum_baselines))


def _build_verb_jobs():
    job = partial(Job, "verbs")
    yield job(
        "confusion_matrix",
        DatasetSpec(classes=10),
        make_verb_factory("confusion_matrix", peer=peers.build_confusion_matrix_peers),
    )
    yield job("report", DatasetSpec(classes=10), make_verb_factory("report", peer=peers.build_report_peers))
    curve = make_verb_factory(
        "curve", "score", peers.build_curve_peers, build_sort_baselines, metrics=["precision", "recall", "f1"]
    )
    yield from (job("curve", spec, curve) for spec in (DatasetSpec(groups=1), DatasetSpec(ties=True)))
    yield job(
        "best_threshold",
        DatasetSpec(),
        make_verb_factory("best_threshold", "score", peers.build_best_f1_peers, build_sort_baselines),
    )
    yield job(
        "calibration",
        DatasetSpec(),
        make_verb_factory("calibration", "score", peers.build_calibration_peers, build_score_sum_baselines),
    )
    intervals = make_verb_factory(
        "evaluate", peer=peers.build_bootstrap_peers, baselines=build_baselines_without_ci, ci=0.95
    )
    yield job("evaluate with ci", DatasetSpec(), intervals, is_headline=True)
    weekly = {"time": "day", "every": "week", "rolling": 4, "totals": True}
    yield job(
        "rolling weeks",
        DatasetSpec(days=365),
        make_verb_factory("evaluate", baselines=make_count_baseline_factory("predicted", "day"), **weekly),
    )
    models, features = ["predicted", "model_0", "model_1"], ["feature_0", "feature_1", "feature_2"]
    yield job(
        "compare",
        DatasetSpec(models=2),
        make_verb_factory("compare", models, baselines=make_count_baseline_factory(*models)),
    )
    segments = make_verb_factory(
        "segments", baselines=make_count_baseline_factory("predicted", *features), features=features
    )
    yield job("segments", DatasetSpec(groups=1, features=3), segments)


def _build_inference_jobs():
    job, clustered = partial(Job, "inference"), DatasetSpec(groups=1, cluster_size=10)
    with_clusters = partial(
        make_verb_factory, "evaluate", baselines=build_cluster_sum_baselines, ci=0.95, cluster="customer"
    )
    yield job("five metrics by cluster", clustered, with_clusters())
    yield job("log_loss by cluster", clustered, with_clusters("score", metrics="log_loss"))
    yield job("roc_auc by cluster", replace(clustered, rows=1_000_000), with_clusters("score", metrics="roc_auc"))
    for metric in ("roc_auc", "average_precision"):
        intervals = make_verb_factory("evaluate", "score", baselines=build_sort_baselines, metrics=metric, ci=0.95)
        yield job(f"{metric} with ci", DatasetSpec(), intervals)
    yield job(
        "segments with roc_auc",
        DatasetSpec(rows=100_000, groups=1, features=1, feature_values=400),
        make_verb_factory("segments", "score", baselines=build_sort_baselines, features="feature_0", metrics="roc_auc"),
    )
    rolling = {"time": "day", "every": "day", "rolling": 365}
    yield job(
        "rolling log_loss",
        DatasetSpec(groups=1, days=730),
        make_verb_factory("evaluate", "score", baselines=build_score_sum_baselines, metrics="log_loss", **rolling),
    )


def _build_command_jobs():
    yield Job("commands", "--help", DatasetSpec(**SMALL), command_line.build_help_candidates, is_headline=True)
    for file_format in ("csv", "parquet"):
        yield Job(
            "commands",
            f"evaluate {file_format}",
            DatasetSpec(),
            partial(command_line.build_evaluate_candidates, file_format),
            is_headline=True,
        )


JOBS = [
    *_build_label_jobs(),
    *_build_multiclass_jobs(),
    *_build_score_jobs(),
    *_build_verb_jobs(),
    *_build_inference_jobs(),
    *_build_command_jobs(),
]
