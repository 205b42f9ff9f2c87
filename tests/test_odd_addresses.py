"""Packed rows that start at an odd address give what an aligned copy gives."""

from functools import partial

import numpy as np
import pytest

import tercel
from support.arrays import noise

CALLS = {
    "norm": tercel.norm,
    "extremes": tercel.min_max_loc,
    "moments": tercel.moments,
    "labels": tercel.label_moments,
    "integral": tercel.integral,
    "halving": partial(tercel.resize_area, width=5, height=5),
    "shrinking": partial(tercel.resize_area, width=3, height=7),
    "hog": tercel.Hog(window=8, block=8, cell=4).compute,
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_ten_by_ten_bytes(device, call):
    line = noise(101, np.uint8)
    odd = tercel.to_device(line, device)[1:].reshape((10, 10))
    aligned = tercel.to_device(line[1:].reshape(10, 10), device)
    got, expected = (call(image, device=device) for image in (odd, aligned))
    if not isinstance(got, tuple):
        got, expected = [got], [expected]
    for ours, theirs in zip(got, expected, strict=True):
        np.testing.assert_array_equal(ours, theirs)
