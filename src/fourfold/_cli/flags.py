"""Declares each flag once, in the section where `--help` lists it."""

import csv
import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import click

FORMATS = ("table", "csv", "json", "markdown", "parquet")


def parse_number(text: str) -> float:
    with suppress(ValueError):
        if not math.isnan(value := float(text)):
            return value
    raise click.BadParameter(f"{text!r} is not a number.")


def split_fields(text: str) -> tuple[str, ...]:
    """Split `text` as a CSV row, so that a field in double quotes may contain a comma."""
    with suppress(csv.Error):
        return tuple(next(csv.reader([text], skipinitialspace=True, strict=True)))
    raise click.BadParameter(f"{text!r} is not a CSV row. Check its double quotes.")


def _parse_cuts(text: str) -> int | list[float]:
    """Return a bin count for one integer, and otherwise the edges."""
    return int(text) if text.strip().isdecimal() else list(map(parse_number, text.removesuffix(",").split(",")))


def _build_pair_parser(convert: Callable[[str], object], example: str) -> Callable[[str], tuple[str, object]]:
    def parse_pair(text: str) -> tuple[str, object]:
        name, separator, value = text.partition("=")
        if not separator:
            raise click.BadParameter(f"{text!r} has no '='; expected a value such as {example}.")
        return name.strip(), convert(value)

    return parse_pair


class Flag(click.Option):
    def __init__(self, declarations: str, metavar: str | None, help: str, **settings: Any) -> None:
        super().__init__(declarations.split(), metavar=metavar, help=help, show_default=True, **settings)


class ListFlag(Flag):
    def __init__(self, declarations: str, metavar: str, help: str, **settings: Any) -> None:
        super().__init__(declarations, metavar, f"{help} Repeat for several.", multiple=True, **settings)


class ChoiceFlag(Flag):
    def __init__(self, declarations: str, choices: str, help: str) -> None:
        super().__init__(declarations, None, help, type=click.Choice(choices.split()))


class LimitFlag(ListFlag):
    def __init__(self, declarations: str, example: str, help: str) -> None:
        parse_limit = _build_pair_parser(parse_number, example)
        super().__init__(declarations, "METRIC=X", f"{help}, such as {example}.", type=parse_limit)


SECTIONS = {
    "Columns": [
        Flag("--actual", "COLUMN", "The true labels.", default="actual"),
        Flag(
            "--predicted",
            "COLUMN",
            "The predicted labels or scores, by default the column named predicted. "
            "Repeat for several models, or as CLASS=COLUMN for class probabilities.",
            multiple=True,
        ),
        Flag("--score", "COLUMN", "The scores, where --predicted contains labels. By default the column named score."),
        ListFlag("--by", "COLUMN", "Score each group separately."),
        ListFlag("--feature features", "COLUMN", "A column to slice on."),
        ListFlag("--intersection intersections", "A,B", "Columns to slice on jointly.", type=split_fields),
        Flag("--model", "COLUMN", "In a long table, the model of each row."),
        ListFlag("--id", "COLUMN", "In a long table, a column of the key that pairs the rows."),
        Flag("--weight", "COLUMN", "Sampling weights."),
        Flag("--count", "COLUMN", "The frequency of each row."),
        Flag("--cluster", "COLUMN", "Rows with equal values are dependent, as for one customer. Changes intervals."),
        Flag("--time", "COLUMN", "Dates or times, to group by --every."),
    ],
    "Scoring": [
        LimitFlag("--min", "f1=0.8", "Fail below this minimum"),
        LimitFlag("--max", "fpr=0.05", "Fail above this maximum"),
        ListFlag("--metric metrics", "NAME", "A name from `fourfold metrics`, or NAME=FORMULA over tp fp fn tn n."),
        Flag("--metric", "NAME", "The metric to optimize, or NAME=FORMULA over tp fp fn tn n. By default f1."),
        Flag("--higher-is-better", None, "The direction of each NAME=FORMULA, as for a profit.", is_flag=True),
        Flag("--lower-is-better", None, "The direction of each NAME=FORMULA, as for a cost.", is_flag=True),
        Flag("--beta", "X", "The weight of recall relative to precision in fbeta.", type=parse_number),
        Flag("--positive", "LABEL", "The positive class. Booleans and 0/1 need none."),
        ChoiceFlag("--average", "macro micro weighted", "Average over the classes."),
        ListFlag("--label labels", "LABEL", "A class to average over."),
        Flag("--threshold", "X|COLUMN", "Predict positive where the score is at least this."),
        ListFlag("--threshold --thresholds thresholds", "X", "A threshold; by default every score.", type=parse_number),
        ListFlag("--top", "SHARE", "The share of each group to predict positive, at most.", type=parse_number),
        LimitFlag("--at-least", "precision=0.9", "Require this minimum"),
        LimitFlag("--at-most", "fpr=0.01", "Require this maximum"),
        Flag("--bins", "N|EDGE", "The bin count, by default 10. Repeat for edges.", multiple=True, type=parse_number),
        ListFlag(
            "--bins feature_bins",
            "FEATURE=N|EDGES",
            "Cut a numeric feature at quantiles, as in amount=5, or at edges, as in age=25,45 or age=65.0.",
            type=_build_pair_parser(_parse_cuts, "amount=5 or age=25,45"),
        ),
        ChoiceFlag("--normalize", "actual predicted all", "Add each cell's share of its row, column or table."),
        Flag("--ci", "LEVEL", "Confidence intervals at this level, such as 0.95.", type=parse_number),
        ChoiceFlag("--method", "adjusted classical", "The formulas of intervals and tests. By default adjusted."),
        ChoiceFlag("--zero-division", "0 1 skip", "The replacement for an undefined value. By default null."),
        ChoiceFlag("--missing", "drop wrong error", "How to treat a labelled row that has no prediction."),
        ChoiceFlag("--invalid", "wrong missing keep", "How to treat a predicted label that is not one of the classes."),
        ChoiceFlag("--every", "hour day week month quarter year", "The length of a period."),
        Flag("--rolling", "N", "Pool each period with the N - 1 before it.", type=int),
        Flag("--totals", None, "Add the roll-up rows.", is_flag=True),
        Flag("--baseline", "MODEL", "The model that the others are compared with."),
        Flag("--min-rows", "N", "Test only segments of at least this size. By default 30.", type=int),
        ListFlag(
            "--reference",
            "FEATURE=VALUE",
            "Compare with this segment, not with all other rows. For an intersection, as in race,sex=White,Male.",
            type=_build_pair_parser(str, "race=White"),
        ),
    ],
    "Input": [
        Flag("--table", "NAME", "The table or view to read in a DuckDB database."),
        Flag("--encoding", "NAME", "Of a CSV file: utf-8, utf-16 or latin-1.", default="utf-8"),
        ChoiceFlag("--quoting", "double none", "Whether double quotes enclose CSV fields or are ordinary characters."),
        ListFlag("--null", "VALUE", "A value that means missing, such as NA or -100."),
        ListFlag("--keep-label keep_labels", "TEXT", "A class that looks like a missing value or a list, such as NA."),
        ChoiceFlag("--decimal", "point comma", "The decimal mark, if the file is ambiguous."),
        Flag("--date-format", "FORMAT", "The format of dates, such as %d/%m/%Y."),
        Flag("--time-zone", "ZONE", "The zone of the periods, for times that have an offset. By default UTC."),
        ChoiceFlag("--lookalikes", "merge keep", "Whether labels such as Spam and spam are one class."),
    ],
    "Output": [
        ChoiceFlag("--format", " ".join(FORMATS), "By default inferred from the extension of --output, or else table."),
        Flag("--output -o", "FILE", "Write here instead of to standard output."),
        Flag("--dialect", "NAME", "Treat INPUT as a warehouse table and print the SQL that scores it."),
    ],
}
READER_FLAGS = [flag.name for flag in SECTIONS["Input"] if flag.name and flag.name != "time_zone"]


def get_flags(names: str) -> list[click.Parameter]:
    flags_by_name = {flag.name: flag for flags in SECTIONS.values() for flag in flags}
    return [flags_by_name[name] for name in names.split()]
