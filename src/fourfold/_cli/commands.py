"""Declares the subcommands with their flags and help."""

import os
import sys
from importlib import import_module
from typing import Any

import click

from fourfold._cli import flags

EXIT_INTERRUPTED, EXIT_BROKEN_PIPE = 130, 141  # as a shell reports SIGINT and SIGPIPE

_INPUT_HELP = (
    "INPUT is CSV, TSV, Parquet or JSON lines, compressed or not: a file, a directory, a glob, or - for "
    "standard input. It may also be a DuckDB database."
)


class Group(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        # click would exit with status 1 in both cases, which is reserved for a failed check.
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            sys.exit(EXIT_INTERRUPTED)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(EXIT_BROKEN_PIPE)


class Command(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, section in flags.SECTIONS.items():
            records = [flag.get_help_record(ctx) for flag in section if flag in self.params]
            if records:
                with formatter.section(heading):
                    formatter.write_dl([record for record in records if record], col_max=24)


def _format_examples(*lines: str) -> str:
    return "\b\nExamples:\n" + "\n".join(f"  fourfold {line}" for line in lines)


fourfold = Group(
    "fourfold",
    help="Score a classifier's predictions, directly from a file.\n\n"
    "Exit status: 0 on success, 1 when `check` fails, 2 for bad input.",
    epilog=_format_examples(
        "evaluate predictions.csv --by model --ci 0.95",
        "check predictions.csv --by region --min f1=0.8",
        "html predictions.csv --by model --output report.html",
        "evaluate --help",
    ),
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
click.version_option(package_name="fourfold", message="%(prog)s %(version)s")(fourfold)


def _add_command(name: str, help: str, params: list[click.Parameter], *examples: str) -> None:
    def run(**values: Any) -> None:
        import_module("fourfold._cli.actions").run_command(name.replace("-", "_"), values)

    epilog = _format_examples(*(f"{name} {example}".strip() for example in examples))
    summary = help.partition("\n")[0]
    fourfold.add_command(Command(name, callback=run, params=params, help=help, short_help=summary, epilog=epilog))


def _add_file_command(name: str, help: str, flag_names: str, *examples: str) -> None:
    column_flags = "actual predicted score by positive weight count"
    io_flags = "table encoding quoting null keep_labels decimal lookalikes output"
    time_flags = "date_format time_zone" if "time" in flag_names.split() else ""
    inputs = click.Argument(["inputs"], metavar="INPUT...", nargs=-1, required=True)
    _add_command(
        name,
        f"{help}\n\n{_INPUT_HELP}",
        [inputs, *flags.get_flags(f"{column_flags} {io_flags} {time_flags} {flag_names}")],
        *examples,
    )


def _add_verb_command(name: str, help: str, flag_names: str, *examples: str) -> None:
    _add_file_command(name, help, f"{flag_names} format dialect", *examples)


_METRIC_FLAGS = "metrics beta zero_division"
_INTERVAL_FLAGS = "ci method cluster"
_SCORING_FLAGS = f"{_METRIC_FLAGS} {_INTERVAL_FLAGS} threshold labels missing invalid"

_add_verb_command(
    "evaluate",
    "Score predictions, overall or by group.\n\nBy default: accuracy, precision, recall, f1 and mcc.",
    f"{_SCORING_FLAGS} average totals time every rolling",
    "predictions.csv --by model --ci 0.95",
    "predictions.csv --predicted score --threshold 0.5 --metric roc_auc --metric f1",
    "predictions.csv --metric 'cost=(5*fn+fp)/n' --time scored_at --every week",
    "pets.parquet --predicted cat=p_cat --predicted dog=p_dog --average macro",
    "analytics.predictions --by model --dialect snowflake",
)
_add_verb_command(
    "confusion-matrix",
    "Count each pair of actual and predicted label.",
    "threshold invalid normalize time every",
    "predictions.csv --by model --normalize actual",
    "predictions.csv --time scored_at --every day --output counts.parquet",
)
_add_verb_command(
    "report",
    "Score each class against the rest, then average.",
    _SCORING_FLAGS,
    "pets.csv --actual species --predicted guess",
)
_add_verb_command(
    "curve",
    "Score every threshold, or a review budget.",
    f"{_METRIC_FLAGS} thresholds top",
    "predictions.csv --predicted score --by model --output curve.csv",
    "predictions.csv --predicted score --top 0.01 --top 0.05 --metric lift",
)
_add_verb_command(
    "best-threshold",
    "Find the threshold that optimizes a metric.",
    "metric higher_is_better lower_is_better beta zero_division at_least at_most",
    "predictions.csv --predicted score --metric recall --at-least precision=0.9",
    "predictions.csv --predicted score --metric 'cost=(5*fn+fp)/n' --lower-is-better",
)
_add_verb_command(
    "calibration",
    "Compare the scores with the observed positive rates.",
    f"bins {_INTERVAL_FLAGS}",
    "predictions.csv --predicted score --by model --bins 5 --ci 0.95",
)
_add_verb_command(
    "compare",
    "Test models against a baseline on the same rows.\n\nFor class probabilities in a wide table, repeat "
    "--predicted as MODEL:CLASS=COLUMN.",
    f"{_SCORING_FLAGS} average model id baseline time every",
    "wide.csv --predicted old --predicted new --cluster customer --time scored_at --every month",
    "predictions.csv --model model --id id --baseline champion --metric f1",
)
_add_verb_command(
    "segments",
    "Find the segments in which a model performs worse.",
    f"{_SCORING_FLAGS} higher_is_better lower_is_better average features intersections feature_bins min_rows reference",
    "predictions.csv --feature region --metric recall",
    "loans.csv --feature race --reference race=White --metric fpr",
    "loans.csv --intersection race,sex --feature age --bins age=25,45",
)
_add_file_command(
    "check",
    "Fail unless every group meets the limits.\n\nA null metric or a group with no rows fails too, and a "
    "missing prediction counts as wrong. With --ci, the whole interval must meet the limit.",
    f"min max {_SCORING_FLAGS} average time every rolling format",
    "predictions.csv --by region --min f1=0.8 --max fpr=0.05",
    "predictions.csv --metric 'cost=(5*fn+fp)/n' --max cost=0.4",
)
_add_file_command(
    "html",
    "Write a report with charts, as one self-contained HTML file.",
    f"{_SCORING_FLAGS} average bins time every rolling",
    "predictions.csv --by model --output report.html",
    "predictions.csv --by model --score score --time scored_at --every week -o report.html",
)
_add_command(
    "install",
    "Store the ff macros in a DuckDB database.",
    [click.Argument(["database"]), *flags.get_flags("metrics")],
    "warehouse.duckdb",
    "warehouse.duckdb --metric 'cost=(5*fn+fp)/n'",
)
_add_command("metrics", "List the built-in metrics.", flags.get_flags("format output"), "", "--format json")
