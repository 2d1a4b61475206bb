"""Converts flags to the arguments of a verb."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self
from unicodedata import normalize

import duckdb

import fourfold as ff
from fourfold._cli.flags import SECTIONS, split_fields
from fourfold._cli.readers import Role
from fourfold._cli.readers.type_inference import parse_label
from fourfold._errors import InputError
from fourfold._inputs.options import require_distinct
from fourfold._metrics.base import Metric
from fourfold._metrics.catalog import resolve_metric
from fourfold._planning.features import INTERSECTION

SCORE_VERBS = ("curve", "best_threshold", "calibration")

_IO_FLAGS = {"inputs", *(flag.name for flag in SECTIONS["Input"] + SECTIONS["Output"])}
_OPTIONS_BY_ROLE = {
    Role.ACTUAL: ("actual",),
    Role.PREDICTED: ("predicted",),
    Role.NUMBER: ("score", "threshold", "weight", "count"),
    Role.TIME: ("time",),
    Role.BINNED: ("bins",),
    Role.KEY: ("by", "features", "model", "id", "cluster"),
}


@dataclass(frozen=True)
class Request:
    """A verb and its options. Labels stay text until `run`, where the types of their columns are known."""

    verb: str
    options: Mapping[str, Any]
    is_predicted_explicit: bool = True

    @classmethod
    def from_flags(cls, verb: str, flags: Mapping[str, Any]) -> Self:
        options: dict[str, Any] = {
            name: list(value) if isinstance(value, tuple) else value
            for name, value in flags.items()
            if name not in _IO_FLAGS and value not in (None, ()) and value is not False
        }
        _resolve_metrics(options, _pop_direction(options, is_required=verb == "best_threshold"))
        options["predicted"] = _parse_predicted(options.get("predicted", ["predicted"]))
        if verb == "compare" and isinstance(options["predicted"], dict) and not options.keys() & {"model", "id"}:
            options["predicted"] = _group_by_model(options["predicted"])
        for name in ("threshold", "zero_division"):
            with suppress(KeyError, ValueError):
                options[name] = float(options[name])
        if len(bins := options.get("bins", ())) == 1:
            options["bins"] = int(bins[0]) if bins[0].is_integer() else bins[0]
        if verb == "segments":
            _parse_segment_options(options)
        return cls(verb, options, is_predicted_explicit=bool(flags["predicted"]))

    def add_defaults(self, **defaults: Any) -> Self:
        return replace(self, options={**defaults, **self.options})

    def replace_options(self, **changes: Any) -> Self:
        """Return a copy with `changes` applied. A value of None removes the option."""
        options = {**self.options, **changes}
        return replace(self, options={name: value for name, value in options.items() if value is not None})

    def switch_verb(self, verb: str, *inherited_names: str, **changes: Any) -> Self:
        """Return a request for `verb` on the same rows, with only the row options and `inherited_names`."""
        names = ("actual", "predicted", "by", "positive", "weight", "count", *inherited_names)
        options = {name: value for name, value in self.options.items() if name in names}
        return replace(self, verb=verb, options=options).replace_options(**changes)

    @property
    def metrics(self) -> list[Metric]:
        return [resolve_metric(metric) for metric in self.options.get("metrics", ())]

    @property
    def named_labels(self) -> list[str]:
        predicted = self.options["predicted"]
        classes = list(predicted) if isinstance(predicted, dict) else []
        if classes and isinstance(first_model := predicted[classes[0]], dict):
            classes = list(first_model)
        return [*self.get_names("positive"), *self.get_names("labels"), *classes]

    @property
    def has_scores(self) -> bool:
        """Whether `predicted` is read as scores."""
        return (
            self.verb in SCORE_VERBS
            or "threshold" in self.options
            or isinstance(self.options["predicted"], dict)
            or ("score" not in self.options and any(metric.needs_scores for metric in self.metrics))
        )

    @property
    def roles(self) -> dict[str, Role]:
        roles = dict.fromkeys(self.get_names("predicted"), Role.NUMBER) if self.has_scores else {}
        for role, options in _OPTIONS_BY_ROLE.items():
            for option in options:
                roles = dict.fromkeys(self.get_names(option), role) | roles
        return roles

    def get_names(self, option: str) -> list[str]:
        """Return the strings in the value of `option`: column names or labels."""
        value = self.options.get(option)
        return list(value if option == "bins" and isinstance(value, dict) else _find_strings(value))

    def run(self, data: Any) -> Any:
        """Call the verb on a relation or a warehouse table."""
        is_relation = isinstance(data, duckdb.DuckDBPyRelation)
        types = dict(zip(data.columns, data.types, strict=True)) if is_relation else {}
        options = dict(self.options)

        def convert(text: str, column: str = options["actual"]) -> object:
            return _convert_label(text, types[column].id if column in types else None)

        def convert_classes(columns: Any) -> Any:
            if not isinstance(columns, dict):
                return columns
            return {
                key if isinstance(value, dict) else convert(key): convert_classes(value)
                for key, value in columns.items()
            }

        options["predicted"] = convert_classes(options["predicted"])
        if "positive" in options:
            options["positive"] = convert(options["positive"])
        if "labels" in options:
            options["labels"] = [convert(text) for text in options["labels"]]
        if "baseline" in options and "model" in options:
            options["baseline"] = convert(options["baseline"], options["model"])
        if "reference" in options:
            options["reference"] = {
                INTERSECTION.join(columns): list(map(convert, texts, columns, strict=True))
                for columns, texts in options["reference"].items()
            }
        return getattr(ff, self.verb)(data, options.pop("actual"), options.pop("predicted"), **options)


def _find_strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _find_strings(item)


def _convert_label(text: str, type_id: str | None) -> object:
    """Convert `text` to the column type `type_id`. Inconvertible text is left for the verb to reject."""
    if type_id is None and len(text) > 1 and text[0] == text[-1] == "'":
        return text[1:-1]
    value = parse_label(text)
    if type_id in ("varchar", "enum") or value is None:
        return normalize("NFC", text)
    if type_id == "boolean" and value in (0, 1):
        return bool(value)
    return int(value) if type_id and isinstance(value, bool) else value


def _parse_predicted(values: list[str]) -> str | list[str] | dict[str, str]:
    if len(values) == 1:
        return values[0]
    pairs = [text.rpartition("=") for text in values]
    if not any(separator for _, separator, _ in pairs):
        return values
    columns_by_class = {label: column for label, separator, column in pairs if separator}
    if len(columns_by_class) < len(values):
        raise InputError("For class probabilities, write every --predicted as CLASS=COLUMN, once for each class.")
    return columns_by_class


def _group_by_model(columns_by_key: Mapping[str, str]) -> dict[str, dict[str, str]]:
    """Convert {"MODEL:CLASS": column} to {model: {class: column}}."""
    models: dict[str, dict[str, str]] = {}
    for key, column in columns_by_key.items():
        model, separator, label = key.partition(":")
        if not separator:
            raise InputError(
                f"The class {key!r} of --predicted has no model. Write every --predicted as MODEL:CLASS=COLUMN or, "
                "for a long table, pass --model, --id and --baseline."
            )
        models.setdefault(model, {})[label] = column
    return models


def _parse_segment_options(options: dict[str, Any]) -> None:
    """Set `features`, `bins` and `reference`, which maps each tuple of columns to the texts of their values."""
    features, intersections = options.get("features", []), options.pop("intersections", [])
    if not features and not intersections:
        raise InputError("There is no column to slice on. Pass --feature or --intersection.")
    bins, references = options.pop("feature_bins", []), options.get("reference", [])
    require_distinct((name for name, _ in bins), "--bins")
    require_distinct((name for name, _ in references), "--reference")
    options.update(features=features + intersections, bins=dict(bins), reference={})
    for name, text in references:
        is_intersection = name not in features and split_fields(name) in intersections
        columns, texts = (split_fields(name), split_fields(text)) if is_intersection else ((name,), (text,))
        if len(texts) != len(columns):
            raise InputError(f"--reference of {name!r} cannot be {text!r}. Pass one value for each of its columns.")
        options["reference"][columns] = texts


def parse_metric_flag(text: str, higher_is_better: bool | None = None) -> Metric:
    name, separator, formula = text.partition("=")
    return (
        ff.parse_metric(name.strip(), formula, higher_is_better=higher_is_better) if separator else resolve_metric(name)
    )


def _pop_direction(options: dict[str, Any], *, is_required: bool) -> bool | None:
    """Remove the direction flags from `options`, validate them and return `higher_is_better`."""
    is_higher, is_lower = options.pop("higher_is_better", False), options.pop("lower_is_better", False)
    if is_higher and is_lower:
        raise InputError("--higher-is-better and --lower-is-better are mutually exclusive. Pass one of them.")
    texts = [*options.get("metrics", ()), *filter(None, [options.get("metric")])]
    formulas = [text for text in texts if "=" in text]
    if not is_higher and not is_lower:
        if formulas and is_required:
            raise InputError(
                f"--metric {formulas[0]!r} has no direction. Pass --higher-is-better or --lower-is-better."
            )
        return None
    if not formulas and any(resolve_metric(name).higher_is_better != is_higher for name in texts or ["f1"]):
        flag = "--higher-is-better" if is_higher else "--lower-is-better"
        raise InputError(f"{flag} cannot change a built-in metric. Remove it, or pass --metric NAME=FORMULA.")
    return bool(is_higher)


def _resolve_metrics(options: dict[str, Any], higher_is_better: bool | None) -> None:
    """Replace each metric name or formula in `options` by a Metric. A limit may name a formula from --metric."""
    beta = options.pop("beta", None)
    resolved: dict[str, Metric] = {}

    def get_metric(text: str) -> Metric:
        metric = resolved.get(text) or parse_metric_flag(text, higher_is_better)
        if metric.name == "fbeta" and beta is not None:
            metric = metric.using(beta=beta)
        resolved[text] = resolved[metric.name] = metric
        return metric

    if "metric" in options:
        options["metric"] = get_metric(options["metric"])
    if "metrics" in options:
        options["metrics"] = [get_metric(text) for text in options["metrics"]]
    for name, select_strictest in {"at_least": max, "at_most": min, "min": max, "max": min}.items():
        if name in options:
            limits: dict[Metric, float] = {}
            for text, limit in options[name]:
                metric = get_metric(text)
                limits[metric] = select_strictest(limit, limits.get(metric, limit))
            options[name] = limits
    if beta is not None and "fbeta" not in resolved:
        raise InputError("--beta applies only to fbeta. Pass --metric fbeta too.")
