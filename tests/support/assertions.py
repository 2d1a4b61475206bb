"""Assertions on result tables and on error messages."""

import math
from contextlib import contextmanager
from numbers import Real

import polars as pl
import pytest

import fourfold as ff
from fourfold._errors import extract_message


def is_close(actual, expected, tolerance=1e-9):
    """An `expected` NaN matches only None. A NaN in `actual` never matches."""
    if expected is None or expected != expected:
        return actual is None
    if isinstance(expected, Real) and isinstance(actual, Real):
        return math.isclose(actual, expected, rel_tol=tolerance, abs_tol=tolerance)
    return actual == expected


def assert_rows(result, expected, tolerance=1e-9):
    """Assert that `result` has the `expected` rows, in order. Columns absent from `expected` are ignored."""
    __tracebackhide__ = True
    expected = expected.to_dicts() if isinstance(expected, pl.DataFrame) else list(expected)
    assert result.height == len(expected), f"expected {len(expected)} rows, found {result}"
    mismatches = [
        f"row {index} ({next(iter(row.values()))}), {column}: found {row[column]!r}, expected {value!r}"
        for index, (row, expected_row) in enumerate(zip(result.to_dicts(), expected, strict=True))
        for column, value in expected_row.items()
        if not is_close(row[column], value, tolerance)
    ]
    assert not mismatches, "\n".join([f"{len(mismatches)} values differ", *mismatches[:12]])


def assert_scores(result, expected, tolerance=1e-9):
    """Like `assert_rows`, but ignore `n` and `n_missing` if `result` lacks them, as aggregates do."""
    __tracebackhide__ = True
    absent_columns = {"n", "n_missing"} - set(result.columns)
    expected = [{name: value for name, value in row.items() if name not in absent_columns} for row in expected]
    assert_rows(result, expected, tolerance)


@contextmanager
def assert_refused(*substrings):
    """Assert that the block raises a fourfold error whose message contains each of `substrings`."""
    __tracebackhide__ = True
    with pytest.raises(Exception) as exception_info:  # noqa: PT011 - a lazy result raises its engine's error
        yield
    error = exception_info.value
    message = str(error) if isinstance(error, ff.InputError) else extract_message(error)
    if message is None:
        raise error
    assert all(substring in message for substring in substrings), f"{message!r} should contain {substrings}"
