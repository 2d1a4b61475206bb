"""Options that have one value for all rows, and the checks on them that need no data."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal, TypeAliasType, get_args

from fourfold._errors import InputError
from fourfold._ir.checks import Check, build_check
from fourfold._ir.expr import NULL, Expr, IntoExpr, literal, when
from fourfold._ir.functions import coalesce, is_in, to_float, to_text, typeof

type Label = bool | int | float | str
type Average = Literal["macro", "micro", "weighted"]
type ZeroDivision = float | Literal["skip"]


@dataclass(frozen=True, eq=False)
class ScoringOptions:
    """The options that turn counts into a score. They are expressions, since a macro knows them only at run time."""

    positive: Expr = NULL
    average: Expr = NULL
    zero_division: Expr = NULL

    @property
    def is_averaged(self) -> Expr:
        return ~self.average.is_null()

    @property
    def skips_undefined(self) -> Expr:
        return coalesce(to_text(self.zero_division) == "skip", False)

    @property
    def fill_value(self) -> Expr:
        return when(self.skips_undefined, None, to_float(self.zero_division))

    def fill_undefined(self, value: Expr) -> Expr:
        """Apply `zero_division`. A count is never undefined, and keeps its type."""
        return value if value.dtype == "integer" else coalesce(value, self.fill_value)

    def build_checks(self) -> list[Check]:
        is_valid_fill = self.skips_undefined | coalesce(is_in(self.fill_value, 0, 1), False)
        return [
            check_choice(self.average, "average", Average),
            build_check(
                ~self.zero_division.is_null() & ~is_valid_fill,
                *("zero_division cannot be '", self.zero_division, "'. Pass 0, 1 or 'skip', or omit it."),
            ),
            build_check(
                self.is_averaged & ~self.positive.is_null(),
                "positive scores one class and average scores all of them. Pass only one of the two.",
            ),
        ]


def parse_scoring_options(
    positive: object = None, average: object = None, zero_division: object = None
) -> ScoringOptions:
    return _get_scoring_options(
        to_constant(positive, "positive"), to_constant(average, "average"), to_constant(zero_division, "zero_division")
    )


@lru_cache(maxsize=256)
def _get_scoring_options(positive: Expr, average: Expr, zero_division: Expr) -> ScoringOptions:
    options = ScoringOptions(positive, average, zero_division)
    options.build_checks()  # on constants, a violation raises here
    return options


def to_constant(value: object, option: str) -> Expr:
    """Return the value of an option, which may be a NumPy scalar, as a literal."""
    scalar = value.item() if hasattr(value, "item") and hasattr(value, "dtype") else value
    if not isinstance(scalar, bool | int | float | str | None) or scalar != scalar:
        raise InputError(f"{option} cannot be {value!r}. Pass a single number, text or Boolean value.")
    return literal(scalar)


def check_choice(value: Expr, option: str, choices: TypeAliasType) -> Check:
    """`value` is null or a member of the Literal type `choices`."""
    *others, last = map(repr, members := get_args(choices.__value__))
    return build_check(
        ~is_in(to_text(value), *members), f"{option} cannot be '", value, f"'. Pass {', '.join(others)} or {last}."
    )


def parse_choice[T](value: T, option: str, choices: TypeAliasType) -> T:
    """Return `value` if it is a member of the Literal type `choices`."""
    check_choice(literal(str(value)), option, choices)
    return value


def to_float_or_null(value: Expr) -> Expr:
    return to_float(NULL if value.dtype == "text" else value)


def check_integer(value: Expr, option: IntoExpr, low: int, high: float = math.inf) -> Check:
    expected = f"from {low} to {high:,}" if high < math.inf else f"of at least {low}"
    number = to_float_or_null(value)
    return build_check(
        ~((typeof(value) == "integer") & (number >= low) & (number <= high)),
        *(option, " cannot be ", coalesce(to_text(value), "null"), f". Pass an integer {expected}."),
    )


def parse_integer(value: object, option: str, low: int, high: float = math.inf) -> int:
    check_integer(constant := to_constant(value, option), option, low, high)
    return int(constant.value)


def parse_float(value: object, option: str) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or math.isnan(value):
        raise InputError(f"{option} cannot contain {value!r}. Pass a number.")
    return float(value)


def parse_labels(labels: Sequence[object], option: str) -> tuple[Expr, ...]:
    """Return the distinct labels as literals."""
    literals = dict.fromkeys(to_constant(label, option) for label in labels)
    if len({label.dtype == "text" for label in literals}) > 1 or NULL in literals:
        raise InputError(f"{option} mixes text, numbers or None. Pass labels of the actual column's type.")
    return tuple(literals)


def to_list(value: object, option: str, *, allow_empty: bool = False) -> list[Any]:
    items = [] if value is None else list(value) if isinstance(value, list | tuple) else [value]
    if not (items or allow_empty):
        raise InputError(f"{option} is empty. Pass at least one item.")
    return items


def require_distinct(names: Iterable[str], option: str) -> None:
    seen = set()
    for name in names:
        if name in seen:
            raise InputError(f"{option} contains {name!r} twice. Pass each item once.")
        seen.add(name)
