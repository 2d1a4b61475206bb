"""How often a 95% interval contains the true value, and how often a test rejects a true null hypothesis.

    python benchmarks/coverage.py [--only segments] [--samples 2000] [--output cells.csv] [PATTERN]

Each sample is a group of one table, so one call scores all samples of a scenario. The true value is the metric on a
very large sample. A sample with no interval or test is excluded from that rate, and counted in `missing`.
"""

import argparse
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scipy.special import softmax

import fourfold as ff

POPULATION_SIZE = 400_000
LABEL_METRICS = ["accuracy", "precision", "recall", "f1", "mcc", "balanced_accuracy", "kappa"]
BINARY_METRICS = [*LABEL_METRICS, "specificity", "lr_plus", "diagnostic_odds_ratio"]
SCORE_METRICS = ["roc_auc", "average_precision", "log_loss", "brier"]
BOUNDED_METRICS = ["ks", "calibration_error"]
SEGMENT_METRICS = ["accuracy", "recall", "f1", "mcc", "roc_auc", "log_loss"]
SEGMENT_COUNT = 10
MODEL_NOISE = {"a": 0.7, "b": 0.7, "worse": 1.3}  # `a` and `b` are equally good


@dataclass
class Scenario:
    name: str
    shares: list[float]
    average: str | None = None
    skill: float = 1.2  # with two classes, 1.2 gives an AUC of 0.84 and 2 gives 0.95
    weight_spread: float = 0  # the standard deviation of the logarithms of the weights
    cluster_spread: float | None = None  # the same for the sizes of clusters, which have about five rows
    sizes: tuple[int, ...] = (30, 100, 300)  # in rows or clusters
    segmented_sizes: tuple[int, ...] = (300,)

    def draw_rows(self, clusters, rng):
        """Return a row for each element of `clusters`. A cluster shares most of its noise, and often its class."""
        class_count, row_count, cluster_count = len(self.shares), len(clusters), clusters[-1] + 1
        actual = rng.choice(class_count, cluster_count, p=self.shares)[clusters]
        actual = np.where(rng.random(row_count) < 0.5, actual, rng.choice(class_count, row_count, p=self.shares))

        def draw_noise():
            shared = rng.standard_normal((cluster_count, class_count))[clusters]
            return 0.8 * shared + 0.6 * rng.standard_normal(shared.shape)

        signal = self.skill * np.eye(class_count)[actual] + np.log(self.shares) / 2 + draw_noise()
        columns = {"actual": actual, "cluster": clusters, "segment": clusters % SEGMENT_COUNT}
        for model, noise in MODEL_NOISE.items():
            probabilities = softmax(signal + noise * draw_noise(), axis=1)
            columns |= {f"{model}_{index}": column for index, column in enumerate(probabilities.T)}
        # The weights depend on the label, as those of a stratified sample do.
        weight = rng.lognormal(0, self.weight_spread, row_count) * np.where(actual == 0, 1.5, 1)
        return pl.DataFrame(columns | {"weight": weight})

    def draw_samples(self, sample_count, size):
        rng = np.random.default_rng([size, *self.name.encode()])
        clusters = np.arange(sample_count * size)
        if self.cluster_spread is not None:
            sizes = 5 * rng.lognormal(-(self.cluster_spread**2) / 2, self.cluster_spread, len(clusters))
            clusters = np.repeat(clusters, np.maximum(sizes.round().astype(int), 1))
        return self.draw_rows(clusters, rng).with_columns(sample=pl.col("cluster") // size)

    def get_predicted(self, model):
        return {index: f"{model}_{index}" for index in range(len(self.shares))} if self.average else f"{model}_1"

    @cached_property
    def options(self):
        if not self.average:
            options = {"metrics": BINARY_METRICS + SCORE_METRICS + BOUNDED_METRICS, "threshold": 0.5}
        else:
            scores = SCORE_METRICS if len(self.shares) <= 3 else ["log_loss"]  # ranks cost rows times classes
            options = {"metrics": [*LABEL_METRICS, "quadratic_kappa", *scores], "average": self.average}
        clusters = {} if self.cluster_spread is None else {"cluster": "cluster"}
        return options | clusters | ({"weight": "weight"} if self.weight_spread else {})

    @cached_property
    def true_values(self):
        population = self.draw_rows(np.arange(POPULATION_SIZE), np.random.default_rng(0))
        return {
            model: ff.evaluate(population, "actual", self.get_predicted(model), **self.options).row(0, named=True)
            for model in ("a", "worse")
        }


BALANCED, RARE, SKEWED = [0.5, 0.5], [0.95, 0.05], [0.4, 0.25, 0.2, 0.1, 0.05]
SCENARIOS = [
    Scenario("balanced", BALANCED),
    Scenario("balanced, AUC 0.95", BALANCED, skill=2),
    Scenario("balanced, uneven weights", BALANCED, weight_spread=1),
    Scenario("5% positive", RARE),
    Scenario("5% positive, AUC 0.95", RARE, skill=2, segmented_sizes=(300, 1000)),
    Scenario("5% positive, weights", RARE, weight_spread=0.5),
    Scenario("5% positive, uneven weights", RARE, weight_spread=1, sizes=(30, 100, 1000)),
    Scenario("3 classes, macro", [0.5, 0.3, 0.2], "macro", sizes=(30, 100)),
    Scenario("10 classes, macro", [0.1] * 10, "macro", sizes=(30, 100)),
    Scenario("5 skewed, macro", SKEWED, "macro"),
    Scenario("5 skewed, weighted, weights", SKEWED, "weighted", weight_spread=0.5, sizes=(30, 100)),
    Scenario("clusters, balanced", BALANCED, cluster_spread=0, sizes=(10, 30, 100), segmented_sizes=(100,)),
    Scenario(
        "clusters, 20% positive, uneven",
        [0.8, 0.2],
        cluster_spread=1,
        weight_spread=0.5,
        sizes=(10, 30),
        segmented_sizes=(100,),
    ),
    Scenario(
        "clusters, 3 classes, macro",
        [0.5, 0.3, 0.2],
        "macro",
        cluster_spread=0.5,
        sizes=(10, 30),
        segmented_sizes=(100,),
    ),
    Scenario(
        "clusters, 5 skewed, macro", SKEWED, "macro", cluster_spread=0.5, sizes=(10, 30, 100), segmented_sizes=(100,)
    ),
]


def simulate(scenario, size, sample_count):
    """Yield the rates of each metric."""
    rows, options = scenario.draw_samples(sample_count, size), scenario.options | {"by": "sample", "ci": 0.95}
    intervals = ff.evaluate(rows, "actual", scenario.get_predicted("a"), **options)
    models = {model: scenario.get_predicted(model) for model in MODEL_NOISE}
    tests = ff.compare(rows, "actual", models if scenario.average else list(models.values()), **options)
    is_null_true = pl.col("model").is_in(["b", "b_1"])
    for metric in options["metrics"]:
        truth, worse = (values[metric] for values in scenario.true_values.values())
        covers = intervals.drop_nulls(metric).select(pl.lit(truth).is_between(f"{metric}_low", f"{metric}_high"))
        paired = tests.filter(metric=metric).select(
            difference_coverage=pl.lit(worse - truth).is_between("low", "high").filter(~is_null_true).mean(),
            rejection_rate=(pl.col("p_value") < 0.05).filter(is_null_true).mean(),
        )
        yield {
            "scenario": scenario.name,
            "size": size,
            "is_small": size < (100 if scenario.cluster_spread is None else 30),
            "metric": metric,
            "coverage": covers.to_series().mean(),
            "missing": covers.to_series().is_null().mean(),
            **paired.row(0, named=True),
        }


def simulate_segments(scenario, size, sample_count):
    """Yield how often one of ten identical segments has p < 0.05, and how often any of them has q < 0.05."""
    rows, metrics = scenario.draw_samples(sample_count, size), SEGMENT_METRICS
    if scenario.average or scenario.cluster_spread is not None:
        metrics = [metric for metric in metrics if metric != "roc_auc"]  # ranking each rest is slow
    options = scenario.options | {"by": "sample", "metrics": metrics, "min_rows": 0}
    result = ff.segments(rows, "actual", scenario.get_predicted("a"), features="segment", **options)
    samples = result.group_by("metric", "sample").agg(
        p=(pl.col("p_value") < 0.05).mean(), q=(pl.col("q_value") < 0.05).any()
    )
    for row in (
        samples.group_by("metric").agg(rejection_rate=pl.mean("p"), any_q=pl.mean("q")).sort("metric").to_dicts()
    ):
        yield {"scenario": scenario.name, "size": size, **row}


def print_table(title, table):
    with pl.Config(
        tbl_formatting="MARKDOWN",
        tbl_hide_column_data_types=True,
        tbl_hide_dataframe_shape=True,
        tbl_rows=-1,
        tbl_cols=-1,
        tbl_width_chars=200,
        fmt_str_lengths=50,
        float_precision=1,
    ):
        print(f"{title}, in percent\n\n{table.with_columns(pl.col(pl.Float64) * 100)}\n", flush=True)


def summarize(cells, *keys):
    return cells.group_by(keys, maintain_order=True).agg(
        pl.mean("coverage"),
        pl.min("coverage").alias("lowest"),
        pl.mean("difference_coverage"),
        pl.min("difference_coverage").alias("lowest of a difference"),
        pl.mean("rejection_rate"),
        pl.max("rejection_rate").alias("highest"),
        pl.max("missing"),
    )


def report_intervals(scenarios, arguments):
    cells = pl.DataFrame(
        [row for each in scenarios for size in each.sizes for row in simulate(each, size, arguments.samples)]
    )
    if arguments.output:
        cells.write_csv(arguments.output)
    regular, large = cells.filter(~pl.col("metric").is_in(BOUNDED_METRICS)), ~pl.col("is_small")
    has_clusters = pl.col("scenario").str.starts_with("clusters").alias("clusters")
    print_table("By size", summarize(regular.sort(has_clusters, "size"), has_clusters, "size"))
    print_table("By scenario, from 100 rows or 30 clusters", summarize(regular.filter(large), "scenario"))
    print_table("By metric, from 100 rows or 30 clusters", summarize(cells.filter(large), "metric"))
    is_miss = (pl.min_horizontal("coverage", "difference_coverage") < 0.91) | (pl.col("rejection_rate") > 0.07)
    print_table("Of those, coverage under 91% or rejection over 7%", cells.filter(large, is_miss).drop("is_small"))


def report_segments(scenarios, arguments):
    cases = [(scenario, size) for scenario in scenarios for size in scenario.segmented_sizes]
    segments = pl.DataFrame([row for case in cases for row in simulate_segments(*case, arguments.samples // 2)])
    rates = [
        pl.mean("rejection_rate"),
        pl.max("rejection_rate").alias("highest"),
        pl.mean("any_q"),
        pl.max("any_q").alias("highest any_q"),
    ]
    for keys in (["scenario", "size"], ["metric"]):
        print_table(f"Ten identical segments, by {keys[0]}", segments.group_by(keys, maintain_order=True).agg(rates))


def main():
    reports = {"intervals": report_intervals, "segments": report_segments}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("pattern", nargs="?", default="", help="a part of the names of the scenarios to run")
    parser.add_argument("--only", choices=reports)
    parser.add_argument("--samples", type=int, default=2000, help="samples of each scenario and size")
    parser.add_argument("--output", help="a CSV file for the rates of every scenario, size and metric")
    arguments = parser.parse_args()
    for name in [arguments.only] if arguments.only else reports:
        reports[name]([scenario for scenario in SCENARIOS if arguments.pattern in scenario.name], arguments)


if __name__ == "__main__":
    main()
