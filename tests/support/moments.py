"""Moments in exact arithmetic."""

from fractions import Fraction
from math import comb

import numpy as np
import pytest

ORDERS = [(order - q, q) for order in range(4) for q in range(order + 1)]


def exact_raw(weights, left=0, top=0):
    """m_pq by (p, q)."""
    scale = Fraction(1)
    if weights.dtype.kind == "f":
        exponent = 53 - int(np.frexp(weights[weights != 0])[1].min(initial=0))
        scale = Fraction(2) ** -exponent
        weights = np.frompyfunc(int, 1, 1)(np.ldexp(weights.astype(np.float64), exponent))
    height, width = weights.shape
    x, y = np.arange(width).astype(object) + left, np.arange(height).astype(object) + top
    small = weights.dtype != object and weights.itemsize <= 2 and left + width < 4000
    rows = [weights @ (x**p).astype(np.int64 if small else object) for p in range(4)]
    return {(p, q): scale * (rows[p].astype(object) @ y**q) for p, q in ORDERS}


def exact_central(raw):
    mass = raw[0, 0]
    x, y = (-raw[1, 0] / mass, -raw[0, 1] / mass) if mass else (0, 0)
    return {
        (p, q): sum(
            comb(p, i) * comb(q, j) * x ** (p - i) * y ** (q - j) * raw[i, j]
            for i in range(p + 1)
            for j in range(q + 1)
        )
        for p, q in ORDERS[3:]
    }


def assert_exact_moments(got, weights, left=0, top=0):
    """`got` maps names to values. Central moments must be right at the shape's own scale."""
    raw, is_float = exact_raw(weights, left, top), weights.dtype.kind == "f"
    magnitudes = np.abs(weights.astype(np.float64))
    x, y = np.arange(weights.shape[1], dtype=float), np.arange(weights.shape[0], dtype=float)
    for (p, q), value in raw.items():
        bound = 1e-13 * ((y + top) ** q @ magnitudes @ (x + left) ** p) * is_float
        assert got[f"m{p}{q}"] == pytest.approx(float(value), rel=2.3e-16, abs=bound), (p, q)
    mass = abs(float(raw[0, 0]))
    reach = (
        max(weights.shape) * max(magnitudes.sum() / mass, 1)
        if mass
        else max(left, top) + x.size + y.size
    )
    for (p, q), value in exact_central(raw).items():
        bound = 1e-14 * magnitudes.sum() * reach ** (p + q)
        assert got[f"mu{p}{q}"] == pytest.approx(float(value), rel=1e-13, abs=bound), (p, q)
        normalised = got[f"mu{p}{q}"] / abs(got["m00"]) ** (1 + (p + q) / 2) if mass else 0
        assert got[f"nu{p}{q}"] == pytest.approx(normalised, rel=1e-14, abs=0), (p, q)


def by_name(record, row=None):
    """A Moments record, or one row of a table, as a dictionary."""
    fields = zip(record.__match_args__, record, strict=True)
    return {name: value if row is None else value[row] for name, value in fields}
