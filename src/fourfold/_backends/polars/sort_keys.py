"""Integer encodings of scores and weights. Polars sorts and lists plain integers far faster than structs."""

import polars as pl

from fourfold._backends.polars.unstable import dispatch_on_dtypes

WEIGHT_MASK = 2**63 - 1


def pack_with_weight(key: pl.Expr, weight: pl.Expr) -> pl.Expr:
    """Return an Int128 that has the integer `key` above the 63 bits of a non-negative `weight`."""
    bits = weight.cast(pl.Float64).reinterpret(dtype=pl.Int64) & WEIGHT_MASK  # -0.0 has a sign bit
    return key.cast(pl.Int128) * (WEIGHT_MASK + 1) | bits.cast(pl.Int128)


def unpack_key(packed: pl.Expr) -> pl.Expr:
    return (packed // (WEIGHT_MASK + 1)).cast(pl.Int64)


def unpack_weight(packed: pl.Expr) -> pl.Expr:
    return (packed.cast(pl.Int64, wrap_numerical=True) & WEIGHT_MASK).reinterpret(dtype=pl.Float64)


def narrow_scores(scores: pl.Expr) -> pl.Expr:
    """Replace scores that may not fit a signed 64-bit integer by their ranks."""
    wide_dtypes = (pl.UInt64, pl.Int128, pl.UInt128)
    return dispatch_on_dtypes([scores], lambda typed: typed[0].rank("dense") if typed[1] in wide_dtypes else typed[0])


def encode_sort_key(scores: pl.Expr) -> pl.Expr:
    """Return integers with the order and ties of the result of `narrow_scores`."""

    def encode(typed: tuple[pl.Expr, pl.DataType]) -> pl.Expr:
        values, dtype = typed
        if dtype.is_integer():
            return values
        width, floats, integers = (64, pl.Float64, pl.Int64) if dtype == pl.Float64 else (32, pl.Float32, pl.Int32)
        bits = values.cast(floats).reinterpret(dtype=integers)
        return pl.when(bits < 0).then(pl.lit(-(2 ** (width - 1)), integers) - bits).otherwise(bits)

    return dispatch_on_dtypes([scores], encode)
