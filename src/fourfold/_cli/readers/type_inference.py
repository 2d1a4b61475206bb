"""Infers the SQL that converts a text column to keys, numbers or times."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from enum import Enum, auto
from itertools import product
from typing import NamedTuple, Self

from fourfold._backends.sql import render_sql
from fourfold._cli.readers.files import ReadOptions, Scan
from fourfold._errors import InputError

SAMPLE_TABLE, SAMPLE_ROW_COUNT = "first_rows", 50_000

# These mean null among numbers and dates. Among other text they are ambiguous: NA is also Namibia.
NULL_MARKERS = ("na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "\\n")

# No leading zero and no bare exponent: 007 and 2E1 are identifiers.
_NUMBER = re.compile(r"[-+]?((0|[1-9][0-9]*)([.,][0-9]+([eE][-+]?[0-9]{1,3})?)?|[1-9][eE]-[0-9]{1,3})")


def parse_label(text: str | None) -> bool | int | float | str | None:
    """Return the value that `text` has in a column of numbers or Booleans, or `text` if it has none."""
    if text is None or text.lower() in NULL_MARKERS:
        return None
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if _NUMBER.fullmatch(text) and abs(number := Decimal(text.replace(",", "."))) < 2**63:
        return int(number) if number == int(number) else float(number)
    return text


class Role(Enum):
    ACTUAL = auto()
    PREDICTED = auto()
    NUMBER = auto()
    BINNED = auto()  # a number, but an integer if possible, since quantiles are printed
    TIME = auto()
    KEY = auto()
    RAW = auto()  # not converted


@dataclass(frozen=True)
class SourceColumn:
    options: ReadOptions
    scan: Scan
    index: int
    name: str
    role: Role
    is_sampled: bool

    @property
    def cell(self) -> str:
        """SQL for the column's value, with the --null values replaced. `--null -100` also matches -100.0."""
        if not self.options.null:
            return f"c{self.index}"
        text = t"trim(c{self.index}::VARCHAR)"
        is_null = t"{text} IN {list(self.options.null)}"
        if numbers := [value for value in map(parse_label, self.options.null) if type(value) in (int, float)]:
            number = t"replace({text}, ',', '.')" if self.may_have_decimal_comma else text
            is_null += t" OR try_cast({number} AS DOUBLE) IN {numbers}"
        return render_sql(t"(CASE WHEN {is_null} THEN NULL ELSE c{self.index} END)")

    @property
    def may_have_decimal_comma(self) -> bool:
        return self.scan.has_semicolons or self.options.decimal == "comma"

    @property
    def inference_source(self) -> str:
        return SAMPLE_TABLE if self.is_sampled else f"({self.scan.sql})"

    def disable_sampling(self) -> Self:
        return replace(self, is_sampled=False)

    def add_mismatch_check(self, value: str, is_mismatch: str) -> str:
        """Return SQL for `value` that fails where it is null and `is_mismatch` holds."""
        return f"coalesce({value}, CASE WHEN {is_mismatch} THEN error('sample mismatch in c{self.index}') END)"

    def has_row(self, condition: str) -> bool:
        return bool(self.options.connection.sql(f"FROM {self.inference_source} WHERE {condition} LIMIT 1").fetchall())

    def find_first_row(self, condition: str) -> tuple[int, str]:
        rows = f"SELECT row_number() OVER (), c{self.index} FROM {self.inference_source}"
        ((row_number, text),) = self.options.connection.sql(f"FROM ({rows}) WHERE {condition} LIMIT 1").fetchall()
        return row_number, text


class Parsers(NamedTuple):
    """SQL expressions that parse a cell. The tiers are tried in order; parsers in one tier must agree."""

    tiers: list[list[str]]
    expected_type: str
    hint: str


def get_mismatched_indices(error: Exception) -> set[int]:
    return {int(index) for index in re.findall(r"sample mismatch in c(\d+)", str(error))}


def infer_column(column: SourceColumn) -> str:
    """Return the first parser that accepts every cell, provided that no other in its tier disagrees."""
    if column.role is Role.KEY:
        return _infer_key(column)
    tiers, expected_type, hint = (_build_time_parsers if column.role is Role.TIME else _build_number_parsers)(column)
    is_present = render_sql(t"lower(trim({column.cell:sql})) NOT IN {['', *NULL_MARKERS]}")

    def build_failure_test(parser: str) -> str:
        return f"({parser}) IS NULL AND {is_present}"

    for tier in tiers:
        parsers = [parser for parser in tier if not column.has_row(build_failure_test(parser))]
        if len(parsers) > 1 and column.is_sampled:
            return infer_column(column.disable_sampling())
        if len(parsers) > 1 and column.has_row(is_ambiguous := f"({parsers[0]}) <> ({parsers[1]})"):
            row_number, text = column.find_first_row(is_ambiguous)
            raise InputError(
                f"Column {column.name!r} contains the ambiguous {text!r} in data row {row_number}. {hint}."
            )
        if parsers:
            return column.add_mismatch_check(parsers[0], is_present)
    row_number, text = max(column.find_first_row(build_failure_test(parser)) for tier in tiers for parser in tier)
    raise InputError(
        f"Column {column.name!r} contains {text[:100]!r} in data row {row_number}; expected {expected_type}. "
        f"Correct it, or pass it to --null if it means missing. {hint}."
    )


def _infer_key(column: SourceColumn) -> str:
    """Convert a key only if every value round-trips, so 007 and 1.10 stay text."""
    cell = column.cell
    normalized = f"nullif(nfc_normalize(trim(trim({cell}), chr(0) || chr(9))), '')"
    # Normalizing costs as much as parsing the file, and unpadded ASCII text does not need it.
    is_normalized = f"strlen({cell}) = length({cell}) AND {cell} >= '!' AND {cell}[-1] >= '!'"
    text = f"CASE WHEN {is_normalized} THEN {cell} ELSE {normalized} END"
    for data_type in ("BIGINT", "DOUBLE", "BOOLEAN"):
        round_trip = f"try_cast({cell} AS {data_type})::VARCHAR"
        is_exact = f"({round_trip} = {cell} OR {round_trip} = {text}) AND {cell} NOT IN ('nan', 'inf')"
        value = f"CASE WHEN {is_exact} THEN {cell}::{data_type} END"
        if not column.has_row(f"({value}) IS NULL AND ({text}) IS NOT NULL"):
            return column.add_mismatch_check(value, f"({text}) IS NOT NULL")
    return text


def _build_number_parsers(column: SourceColumn) -> Parsers:
    cell = column.cell
    cast = f"try_cast({cell} AS DOUBLE)"

    def build_parser(decimal_mark: str, thousands_separator: str) -> str:
        separator = f"[{thousands_separator} \u00a0\u202f']"
        integer_part = rf"\d*|[1-9]\d{{0,2}}({separator}\d{{3}})+"
        pattern = rf"(?i)[-+]?(({integer_part})([{decimal_mark}]\d*)?(e[-+]?\d+)?|inf|infinity)"
        digits = t"replace(regexp_replace(trim({cell:sql}), {separator}, '', 'g'), ',', '.')"
        is_number = t"regexp_full_match(trim({cell:sql}), {pattern})"
        return render_sql(t"CASE WHEN {is_number} THEN try_cast({digits} AS DOUBLE) END")

    point = f"coalesce({cast}, {build_parser('.', ',')})"
    # Beside decimal commas, a point may be a thousands separator.
    comma = build_parser(",", "." if column.may_have_decimal_comma else "")
    unambiguous = f"CASE WHEN NOT contains({cell}, '.') THEN {cast} END" if column.may_have_decimal_comma else cast
    tiers = {"point": [[point]], "comma": [[comma]], None: [[unambiguous], [point, comma]]}[column.options.decimal]
    if column.role is Role.BINNED:
        tiers.insert(0, [f"CASE WHEN regexp_full_match({cell}, '-?[0-9]+') THEN try_cast({cell} AS BIGINT) END"])
    return Parsers(tiers, "a number", "To set the decimal mark, pass --decimal point or --decimal comma")


_DAY_FIRST_FORMATS = [f"%d{separator}%m{separator}{year}" for year in ("%y", "%Y") for separator in "/-."]
_MONTH_FIRST_FORMATS = [f"%m{separator}%d{separator}{year}" for year in ("%y", "%Y") for separator in "/-"]
_UNAMBIGUOUS_FORMATS = [
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%d-%b-%y", "%d-%b-%Y"),
    *("%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y"),
]
_TIME_FORMATS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")


def _build_time_parsers(column: SourceColumn) -> Parsers:
    cell, date_format = column.cell, column.options.date_format

    def build_iso_parser(data_type: str, time_pattern: str) -> str:
        pattern = rf" *\d{{4}}-\d\d-\d\d{time_pattern} *"
        return f"CASE WHEN regexp_full_match({cell}, '{pattern}') THEN try_cast({cell} AS {data_type}) END"

    def build_parser(date_formats: Sequence[str], time_formats: Sequence[str] = ("",)) -> str:
        formats = [date + time for date, time in product(date_formats, time_formats)]
        parsed = render_sql(t"try_strptime(trim({cell:sql}), {formats})")
        cast = "" if re.search("%-?[HIcXT]", formats[-1]) else "::DATE"
        # %Y also accepts two digits, as a year of the first century.
        return f"CASE WHEN year({parsed}) > 999 THEN {parsed}{cast} END"

    iso_patterns = {"DATE": "", "TIMESTAMP": "([ T][0-9:.]+)?", "TIMESTAMPTZ": ".*"}
    tiers = [[build_iso_parser(data_type, pattern)] for data_type, pattern in iso_patterns.items()]
    for time_formats in (("",), _TIME_FORMATS):
        tiers.append([build_parser(_DAY_FIRST_FORMATS, time_formats), build_parser(_MONTH_FIRST_FORMATS, time_formats)])
        tiers.append([build_parser(_UNAMBIGUOUS_FORMATS, time_formats)])
    hint = "To set the format, pass --date-format, such as %d/%m/%Y or %m/%d/%Y"
    return Parsers([[build_parser([date_format])]] if date_format else tiers, "a date", hint)
