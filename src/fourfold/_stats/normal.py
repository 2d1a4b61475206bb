"""The normal distribution, in plain arithmetic: not every engine has `erf`."""

import math
from statistics import NormalDist

from fourfold._ir.expr import Expr, case_when, literal, make_node, when
from fourfold._ir.functions import clip, sum_horizontal

_STEP, _TERMS = 0.5, 12  # the sum's error is below exp(-(pi / step) ** 2) = 7e-18


def compute_critical_value(ci: float) -> Expr:
    return literal(max(-NormalDist().inv_cdf((1 - ci) / 2), 1e-9))  # an interval has a width


def compute_p_value(z: Expr) -> Expr:
    """Return erfc(|z| / sqrt 2), to a relative 1e-12 down to 1e-290, below which it is 0.

    This is the trapezoid rule on erfc's integral, less the term of its pole. Near 0 those two cancel, so the Taylor
    series serves there.
    """
    x = (abs(z) / math.sqrt(2)).alias("x")
    tail = clip(x, 0.01, 26.0).alias("tail_from")
    square = (tail * tail).alias("tail_square")
    nodes = [(k * _STEP) ** 2 for k in range(1, _TERMS + 1)]
    trapezoid = sum_horizontal([0.5 / square, *(math.exp(-node) / (node + square) for node in nodes)])
    pole = when(tail < math.pi / _STEP, 2 / (make_node("exp", 2 * math.pi / _STEP * tail) - 1), 0.0)
    far = 2 * _STEP / math.pi * tail * trapezoid * make_node("exp", -square) - pole
    near = 1 - 2 / math.sqrt(math.pi) * x * (1 - x * x * (1 / 3 - x * x / 10))
    return case_when([(x < 0.01, near), (x < 26, far), (x >= 26, 0.0)])
