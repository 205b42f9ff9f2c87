"""The photographs that rows are timed on."""

import functools
import os
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

BUNDLED = Path(__file__).parents[1] / "photos"
#: Without TERCEL_SHARED, the large photographs are stood in for by tilings of the bundled ones.
STAND_INS = {
    "scene_1080p": ("graf1", 1920, 1080),
    "scene_4k": ("graf1", 3840, 2160),
    "street_1080p": ("street_576p", 1920, 1080),
}


def tiled(image: NDArray[Any], width: int, height: int) -> NDArray[Any]:
    """Repeat or crop an image to a size."""
    repeats = (-(-height // image.shape[0]), -(-width // image.shape[1]), 1)
    return np.ascontiguousarray(np.tile(image, repeats[: image.ndim])[:height, :width])


@functools.cache
def photo(name: str, flags: int = cv2.IMREAD_UNCHANGED) -> NDArray[Any]:
    for folder in (BUNDLED, Path(os.environ.get("TERCEL_SHARED", BUNDLED)) / "images"):
        if (folder / f"{name}.png").exists():
            return np.asarray(cv2.imread(str(folder / f"{name}.png"), flags))
    source, width, height = STAND_INS[name]
    return tiled(photo(source, flags), width, height)


def noise(shape: tuple[int, ...], dtype: Any, seed: int = 0) -> NDArray[Any]:
    """Random values. A large array repeats a block of odd length, which is far quicker to make."""
    count = int(np.prod(shape))
    generator, block = np.random.default_rng(seed), min(count, 1_000_003)
    if np.issubdtype(dtype, np.floating):
        values = generator.uniform(-1000, 1000, block).astype(dtype)
    else:
        values = generator.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, block, dtype, True)
    return np.resize(values, shape)
