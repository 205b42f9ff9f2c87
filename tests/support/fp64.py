"""Devices without double precision."""

import numpy as np
import pytest

import tercel


def has_fp64(device):
    try:
        tercel.integral(np.zeros((0, 0)), device=device)
    except TypeError as refusal:
        if "fp64" not in str(refusal):
            raise
        return False
    return True


def skip_without_fp64(device):
    if not has_fp64(device):
        pytest.skip("the device lacks fp64")
