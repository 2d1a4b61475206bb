"""The macros of a user's metric, and how to recover them from the comments in a database."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple, replace
from functools import partial
from typing import Any

from fourfold._ir.expr import Expr
from fourfold._ir.functions import to_float
from fourfold._ir.kernels import CELLS
from fourfold._macros.aggregates import define_metric_macros
from fourfold._macros.macro import FORMAT, FORMAT_PREFIX, Macro, add_manifest, compute_fingerprint, qualify_name
from fourfold._macros.metadata import METADATA_SUFFIX, METADATA_TYPE, define_gradient_macro, define_metadata_macro
from fourfold._metrics.base import Metric
from fourfold._metrics.catalog import METRICS_BY_NAME
from fourfold._metrics.label_metric import LabelMetric

_IDENTIFIER = r'"(?:[^"]|"")*"'
# In format 1, the comment of each macro of a user's metric is its SQL, after any comment lines.
_FORMAT_1_COMMENT = re.compile(
    rf"{FORMAT_PREFIX}1 (?:-- (?P<description>.*?))?\n"
    rf"CREATE OR REPLACE MACRO ff\.(?:\w+|{_IDENTIFIER})(?P<definition>.*);",
    re.DOTALL,
)
# Format 1 identifies a renamed built-in metric only by its description at that time. These are the fingerprints of the
# descriptions of those metrics that are more than a binary formula.
_FORMAT_1_BUILTINS = {
    "0da3d2f4": "accuracy", "15ec48fc": "error_rate", "42606a67": "precision", "061a9285": "recall",
    "eb1360bf": "f1", "f3701b84": "fbeta", "d4fa9307": "mcc", "21aae8ec": "balanced_accuracy",
    "6142c9be": "kappa", "e4cda9e7": "jaccard", "d3474d4c": "linear_kappa", "0f8db6b4": "quadratic_kappa",
    "c6f12ac4": "roc_auc", "80b8b8d7": "average_precision", "217614c3": "gini", "522b1cd3": "ks",
    "b901ab52": "log_loss", "bf77378f": "brier", "f1a0011a": "calibration_error",
}  # fmt: skip


def define_user_macros(metric: Metric) -> list[Macro]:
    macros = define_metric_macros(metric)
    if isinstance(metric, LabelMetric):
        macros.append(define_gradient_macro(metric))
    return _add_user_manifest(
        metric.name, [*macros, define_metadata_macro(f"_{metric.name}{METADATA_SUFFIX}", [metric])]
    )


def _add_user_manifest(name: str, macros: Sequence[Macro]) -> list[Macro]:
    """The manifest contains the SQL, so that a later installation can copy the metric to another schema."""
    return add_manifest(f"_{name}_manifest", macros, json.dumps([astuple(macro)[:4] for macro in macros]))


def recover_user_metrics(comments: Mapping[str, str]) -> Iterator[list[Macro]]:
    """Yield the macros of each user's metric in the current format, given each stored macro's comment by its name."""
    for name, comment in comments.items():
        if comment.startswith(f"{FORMAT_PREFIX}{FORMAT} ") and name != "_manifest":
            macros = [Macro(*fields) for fields in json.loads(comment.split(" ", 4)[-1])]
            yield [*macros, Macro(name, "() AS NULL", comment)]
    stored = {name: match for name, comment in comments.items() if (match := _FORMAT_1_COMMENT.fullmatch(comment))}
    yield from _migrate_format_1(stored)


def _migrate_format_1(stored: Mapping[str, re.Match[str]]) -> Iterator[list[Macro]]:
    """Generate the public macros again. The SQL of a user's own formula is kept, since its Python source is unknown."""
    for macro_name, match in stored.items():
        description = (match["description"] or "").replace("\n-- ", " ")
        builtin = METRICS_BY_NAME.get(_FORMAT_1_BUILTINS.get(compute_fingerprint("", description), ""))
        if builtin and builtin.needs_scores and not macro_name.endswith("_formula"):
            yield define_user_macros(builtin.renamed(macro_name))
        elif formula_match := re.fullmatch(r"_(.*)_formula", macro_name, re.DOTALL):
            name, (header, body) = formula_match[1], match["definition"].split(") AS\n", 1)
            callers = [other for other in stored if f"{qualify_name(macro_name)}(" in stored[other]["definition"]]
            defaults = re.findall(rf"({_IDENTIFIER}) := ([-+.\de]+)", header)
            fields: dict[str, Any] = {
                "name": name,
                "aliases": tuple(other for other in callers if other != name and f"{other}_from_counts" in callers),
                "parameters": {quoted[1:-1]: float(default) for quoted, default in defaults},
            }
            facts = stored[f"_{name}_facts"]["definition"].removeprefix("() AS")
            if builtin and ", TRUE" in facts:  # a user's formula has no flag, even if it has the same description
                yield define_user_macros(replace(builtin, **fields))
                continue
            metric = LabelMetric(description=description, function=partial(_get_placeholder, body.strip()), **fields)
            new_fields = f"family := 'label', accepts_multiclass := false, is_count := {metric.formula.is_count}"
            metadata = f"() AS [struct_insert(each_row, {new_fields}) FOR each_row IN {facts}]::{METADATA_TYPE}"
            kept = [
                Macro(macro_name, match["definition"]),
                Macro(f"_{name}_gradient", stored[f"_{name}_slopes"]["definition"]),
                Macro(f"_{name}{METADATA_SUFFIX}", metadata),
            ]
            yield _add_user_manifest(name, [*kept, *define_metric_macros(metric)[1:]])


def _get_placeholder(body: str, **_: object) -> Expr:
    """Return a formula with the same public macros, which depend only on whether it is one of the counts."""
    return next((cell for cell in CELLS if cell.value == body), to_float(0))
