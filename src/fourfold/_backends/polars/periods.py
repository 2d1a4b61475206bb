"""Calendar periods. Days and longer periods use local time, since some zones skip or repeat a midnight."""

import polars as pl

from fourfold._backends.polars.unstable import dispatch_on_dtypes

_UNITS = {"hour": "h", "day": "d", "week": "w", "month": "mo", "quarter": "q", "year": "y"}


def truncate_to_period(time: pl.Expr, period: str, offset: pl.Expr | None = None) -> pl.Expr:
    """Return the start of the period that contains `time`, or of the one that is `offset` periods later."""
    unit = _UNITS[period]

    def truncate(values: pl.Expr) -> pl.Expr:
        start = values.dt.truncate(f"1{unit}")
        return start if offset is None else start.dt.offset_by(offset.cast(pl.String) + unit)

    def truncate_in_zone(typed: tuple[pl.Expr, pl.DataType]) -> pl.Expr:
        values, dtype = typed
        if period == "hour" or not isinstance(dtype, pl.Datetime) or dtype.time_zone is None:
            return truncate(values)
        midnight = truncate(values.dt.replace_time_zone(None))
        return pl.coalesce(
            local_time.dt.replace_time_zone(dtype.time_zone, ambiguous="earliest", non_existent="null")
            for local_time in (midnight, midnight.dt.offset_by("1h"))
        )

    return dispatch_on_dtypes([time], truncate_in_zone)
