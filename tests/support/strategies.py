"""Hypothesis strategies: small tables of edge cases, valid options for them, and formulas."""

from dataclasses import dataclass
from math import inf, nan

import numpy as np
import polars as pl
from hypothesis import strategies as st

from . import reference

ZERO_ONE = [
    (pl.Boolean, [False, True]),
    (pl.Int64, [0, 1]),
    (pl.Int8, [0, 1]),
    (pl.Float32, [0.0, 1.0, nan]),
]
CLASSES = [
    *ZERO_ONE,
    (pl.Int64, [-3, 0, 1, 4]),
    (pl.UInt8, [0, 1, 2, 25]),
    (pl.Float64, [1.0, 2.0, 3.0, nan]),
    (pl.String, ["", "it's", "Cat", "cat"]),
    (pl.Categorical, ["z", "a", "m"]),
    (pl.Enum(["z", "a", "unseen"]), ["z", "a"]),
]
KEYS = [(pl.String, ["a", "b", ""]), (pl.Int32, [-1, 0]), (pl.Boolean, [False, True])]
WEIGHTS = [(pl.Float64, [1.0, 0.1, 0.7, 0.0, 30.0, nan]), (pl.Float32, [0.1, 3.0]), (pl.Int32, [1, 0, 7])]
COUNTS = [(pl.Int32, [1, 2, 0, 5]), (pl.UInt8, [1, 200]), (pl.Float64, [1.0, 3.0, nan])]
PROBABILITIES = [
    (pl.Float64, [0.0, 0.1, 0.25, 0.3, 0.5, 0.7, 0.99, 1.0, nan]),
    (pl.Float32, [0.0, 0.25, 0.5, 0.75]),
]
SCORES = [
    (pl.Float64, [-inf, -2.5, -0.0, 0.0, 1e-300, 0.7, inf, nan]),
    (pl.Float32, [0.1, 0.7]),
    (pl.Int16, [-1, 0, 3]),
]


@dataclass
class EvaluateCall:
    frame: pl.DataFrame
    options: dict

    def _repr_pretty_(self, printer, _):
        """Make Hypothesis print a failing table without truncation."""
        data, schema = self.frame.to_dict(as_series=False), dict(self.frame.schema)
        printer.text(f"EvaluateCall(DataFrame({data}, {schema}), {self.options})")


def columns(domain, row_count):
    dtype, values = domain
    elements = st.lists(st.sampled_from([*values, *values, None]), min_size=row_count, max_size=row_count)
    return elements.map(lambda elements: pl.Series(elements, dtype=dtype))


def name_lists(names):
    return st.lists(st.sampled_from(list(names)), min_size=1, max_size=4, unique=True)


@st.composite
def evaluate_calls(draw, scores=False, metrics=None):
    """A table and options that `evaluate` and the aggregates must both accept."""
    row_count, classes = draw(st.integers(0, 24)), draw(st.sampled_from(CLASSES))
    domains, options = {"actual": classes, "predicted": classes}, {}
    for option, choices in {"by": KEYS, "weight": WEIGHTS, "count": COUNTS}.items():
        if draw(st.booleans()):
            options[option] = "case" if option == "by" else option
            domains[options[option]] = draw(st.sampled_from(choices))
    metric_names = reference.LABEL
    if scores:
        domains["predicted"] = draw(st.sampled_from(PROBABILITIES + SCORES))
        metric_names = [
            *(reference.SCORE if domains["predicted"] in PROBABILITIES else reference.RANKING),
            "f1",
            "mcc",
        ]
        options["threshold"] = draw(st.sampled_from([0, 0.3, 0.5, 0.7]))
    frame = pl.DataFrame({name: draw(columns(domain, row_count)) for name, domain in domains.items()})

    # Add one fixed row: verbs reject a `positive` that occurs in no row, and text columns with no common label.
    label = classes[1][1]
    fixed_row = {name: label if domain is classes else domain[1][0] for name, domain in domains.items()}
    frame = pl.concat([frame, pl.DataFrame([fixed_row], schema=frame.schema)])
    task_options = [{}, {"positive": label}] if classes in ZERO_ONE else [{"positive": label}]
    task_options += [] if scores else [{"average": average} for average in ("macro", "weighted", "micro")]
    options |= draw(st.sampled_from(task_options))
    zero_division_values = [0, 1, "skip"] if "average" in options else [0, 1]
    options |= draw(st.sampled_from([{}] * 3 + [{"zero_division": value} for value in zero_division_values]))
    return EvaluateCall(frame, options | {"metrics": draw(name_lists(metric_names) if metrics is None else metrics)})


@dataclass
class Formula:
    """An SQL expression and the equivalent Python function."""

    text: str
    function: object


OPERATORS = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": reference.divide}
FUNCTIONS = {"-": np.negative, "abs": abs, "sqrt": lambda x: x**0.5 if x >= 0 else nan}
TERMS = [
    *(Formula(name, reference.BINARY[name]) for name in ("tp", "fp", "fn", "tn")),
    Formula("n", lambda *counts: sum(counts)),
    *(Formula(str(number), lambda *_, number=number: float(number)) for number in (0, 1, 2, 0.5)),
]


def apply_operator(left, operator, right):
    return Formula(
        f"({left.text} {operator} {right.text})",
        lambda *counts: OPERATORS[operator](left.function(*counts), right.function(*counts)),
    )


def apply_function(name, operand):
    return Formula(f"{name} ({operand.text})", lambda *counts: FUNCTIONS[name](operand.function(*counts)))


formulas = st.recursive(
    st.sampled_from(TERMS),
    lambda operand: (
        st.builds(apply_operator, operand, st.sampled_from(list(OPERATORS)), operand)
        | st.builds(apply_function, st.sampled_from(list(FUNCTIONS)), operand)
    ),
    max_leaves=8,
)
