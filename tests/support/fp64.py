"""Devices without double precision."""

import numpy as np
import pytest

import tercel


def skip_without_fp64(device):
    try:
        tercel.integral(np.zeros((0, 0)), device=device)
    except TypeError as refusal:
        if "fp64" not in str(refusal):
            raise
        pytest.skip(str(refusal))
