"""Seeded tables. Each group is a separate test case, so that one query covers all of them."""

from functools import cache

import numpy as np
import polars as pl
from scipy.special import expit, softmax

ANIMALS = ["cat", "dog", "emu", "fox"]


def add_weights(frame, rng):
    row_count = frame.height
    return frame.with_columns(weight=rng.lognormal(0, 0.6, row_count), count=rng.integers(1, 4, row_count))


def make_scored_table(seed, row_count, prevalence=0.4, digits=12):
    """Two models with correlated errors: `score` or `predicted`, and `second_score` or `second`."""
    rng = np.random.default_rng(seed)
    actual = (rng.random(row_count) < prevalence).astype(int)
    signal = 1.4 * (actual - 0.5) + rng.normal(0, 0.8, row_count)
    score, second = (expit(signal + rng.normal(0, noise, row_count)).round(digits) for noise in (0.5, 1.0))
    columns = {
        "actual": actual,
        "predicted": (score >= 0.5).astype(int),
        "score": score,
        "second": (second >= 0.5).astype(int),
        "second_score": second,
        "cutoff": rng.choice([0.3, 0.5, 0.7], row_count),
    }
    return add_weights(pl.DataFrame(columns), rng)


def make_classified_table(seed, row_count, class_count=4):
    """Labels 0 to `class_count` - 1 of unequal frequency, two models, and the first one's probabilities."""
    rng = np.random.default_rng(seed)
    actual = rng.choice(class_count, row_count, p=softmax(-np.arange(class_count) / class_count))
    logits = 1.2 * np.eye(class_count)[actual] + rng.normal(size=(row_count, class_count))
    columns = {
        "actual": actual,
        "predicted": logits.argmax(1),
        "second": (logits + rng.normal(size=logits.shape)).argmax(1),
    }
    probabilities = {f"p_{index}": column for index, column in enumerate(softmax(logits, axis=1).T)}
    return add_weights(pl.DataFrame(columns | probabilities), rng)


def stack_cases(cases):
    """One shuffled table, with each case's name in the column `case`."""
    parts = [frame.with_columns(case=pl.lit(name, pl.String)) for name, frame in cases.items()]
    return pl.concat(parts, how="vertical_relaxed").sample(fraction=1, shuffle=True, seed=0)


def add_missing_values(frame, *columns):
    """Insert nulls into each of `columns`, and NaN too into those of a float type."""
    row_index = pl.int_range(pl.len())
    for offset, name in enumerate(columns):
        missing_value = float("nan") if frame[name].dtype.is_float() else None
        masked = (
            pl.when(row_index % 17 == offset)
            .then(None)
            .when(row_index % 19 == offset)
            .then(missing_value)
            .otherwise(name)
        )
        frame = frame.with_columns(masked.alias(name))
    return frame


@cache
def make_binary_cases():
    small = make_scored_table(0, 12)
    return stack_cases(
        {
            "balanced": make_scored_table(1, 60),
            "rare": make_scored_table(2, 60, prevalence=0.08),
            "tied": make_scored_table(3, 50, digits=1),
            "perfect": small.with_columns(predicted="actual", score="actual"),
            "inverted": small.with_columns(predicted=1 - pl.col("actual"), score=1 - pl.col("actual")),
            "allpredictedpositive": small.with_columns(predicted=1, score=0.7),
            "allpredictednegative": small.with_columns(predicted=0, score=0.3),
            "nopositives": small.with_columns(actual=0),
            "nonegatives": small.with_columns(actual=1),
            "onlytn": small.with_columns(actual=0, predicted=0, score=0.1),
            "onlytp": small.with_columns(actual=1, predicted=1, score=0.9),
            "single": small.head(1),
            "missingvalues": add_missing_values(
                make_scored_table(4, 60), "actual", "predicted", "score", "weight", "count", "second"
            ),
            "unlabelled": small.with_columns(actual=None),
            "unanswered": small.with_columns(predicted=None, score=None),
            "zeros": make_scored_table(5, 30).with_columns(pl.col("weight").floor(), pl.col("count") - 1),
            None: make_scored_table(6, 20),
        }
    )


@cache
def make_multiclass_cases():
    small = make_classified_table(0, 16)
    return stack_cases(
        {
            "ordinary": make_classified_table(1, 80),
            "sparse": make_classified_table(2, 6),
            "perfect": small.with_columns(predicted="actual"),
            "shifted": small.with_columns(predicted=(pl.col("actual") + 1) % 4),
            "constant": small.with_columns(predicted=2),
            "neverpredicted": small.with_columns(pl.col("predicted").clip(0, 2)),
            "neveractual": small.with_columns(pl.col("actual").clip(0, 1)),
            "oneclass": small.with_columns(actual=3, predicted=3),
            "missingvalues": add_missing_values(make_classified_table(3, 60), "actual", "predicted", "weight", "count"),
            "unlabelled": small.with_columns(actual=None),
            None: make_classified_table(4, 20),
        }
    )


@cache
def make_large_cases():
    """Groups with no empty cell, so that no interval or test needs a correction."""
    return stack_cases(
        {
            "a": make_scored_table(7, 300),
            "b": make_scored_table(8, 200, prevalence=0.2),
            "c": make_scored_table(9, 150, digits=1),
        }
    )


@cache
def make_large_multiclass_cases():
    return stack_cases(
        {"a": make_classified_table(7, 400, class_count=3), "b": make_classified_table(8, 300, class_count=3)}
    )


def name_classes(frame, names=ANIMALS, columns=("actual", "predicted", "second")):
    """Replace each class index in `columns` by its element of `names`."""
    return frame.with_columns(pl.col(*columns).replace_strict(dict(enumerate(names))))


def make_count_table(tp, fp, fn, tn):
    """A binary confusion matrix, to evaluate with `count="count"`."""
    return pl.DataFrame({"actual": [1, 0, 1, 0], "predicted": [1, 1, 0, 0], "count": [tp, fp, fn, tn]})


def expand_counts(frame):
    """Repeat each row `count` times."""
    return frame[np.repeat(np.arange(frame.height), frame["count"].fill_null(1).to_numpy())]
