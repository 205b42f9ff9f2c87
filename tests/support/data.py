"""Where the tests' files are."""

import functools
import os
from pathlib import Path

import cv2
import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
BUILD = Path(os.environ.get("TERCEL_BUILD", ROOT / "build"))

#: From graf1 to graf3, as published with the photographs.
GRAF_HOMOGRAPHY = np.array(
    [
        [0.76285898, -0.29922929, 225.67123],
        [0.33443473, 1.0143901, -76.999973],
        [0.00034663091, -0.000014364524, 1],
    ]
)


def shared(relative):
    """A file or folder of the larger test data, which TERCEL_SHARED points to; or skip the test."""
    folder = os.environ.get("TERCEL_SHARED")
    if not folder or not (Path(folder) / relative).exists():
        pytest.skip(f"needs {relative} under TERCEL_SHARED")
    return Path(folder) / relative


def photo_path(name):
    bundled = ROOT / "photos" / f"{name}.png"
    return bundled if bundled.exists() else shared(f"images/{name}.png")


@functools.cache
def photo(name, flags=cv2.IMREAD_UNCHANGED):
    """A photograph, such as "graf1" or "scene_1080p", as a read-only array."""
    image = cv2.imread(str(photo_path(name)), flags)
    image.flags.writeable = False
    return image
