"""Integral images."""

import importlib
from collections.abc import Callable
from functools import partial
from typing import Any

import cv2
import numpy as np

import tercel
from bench import npp
from bench.case import Case, Recorded, one_pass_target
from bench.images import Images, draw_images
from bench.one_pass import transform

RECORDED = {
    Images(): Recorded("OpenCV CUDA", 228.1, 222.0),
    Images(1920, 1080): Recorded("NPP", 83.2, 76.3),
}


def _opencv(_: str, image: Any) -> Callable[[], Any]:
    """Where 32-bit sums could wrap, cv2 has only doubles to give the right answer in."""
    depth = cv2.CV_64F if image.shape[0] * image.shape[1] * 255 >= 2**31 else -1
    return partial(cv2.integral, image, cv2.integral(image, None, depth), depth)


def _cumulative_sums(_: str, image: Any) -> Callable[[], Any]:
    return lambda: image.cumsum(1).cumsum(0)


def _npp(_: str, image: Any) -> Callable[[], Any]:
    height, width = image.shape
    out = importlib.import_module("cupy").empty((height + 1, width + 1), "int32")
    name = {"uint8": "nppiIntegral_8u32s_C1R"}[image.dtype.name]
    return npp.bind(name, image, image.strides[0], out, out.strides[0], npp.Size(width, height), 0)


def _check(image: Any, table: Any) -> None:
    columns = image.sum(0, dtype=np.float64)
    np.testing.assert_allclose(
        np.asarray(table[len(image)])[1:], columns.cumsum(0), rtol=0, atol=1e-3
    )


def integral(source: Images) -> Case:
    return transform(
        tercel.integral,
        source,
        check=_check,
        target=partial(one_pass_target, factor=1.5, fixed=10, wait=7, cpu_limits=1.2),
        peers={"cv2": _opencv, "npp": _npp, "torch": _cumulative_sums, "cupy": _cumulative_sums},
        recorded=RECORDED.get(source),
    )


ROWS = [
    Images(),
    Images(1920, 1080),
    Images(1920, 1080, channels=3),
    Images(type="f32"),
    Images(64, 64),
    Images(64, 64, count=4096),
]
CASES: dict[str, Callable[[], Case]] = {f"integral {row}": partial(integral, row) for row in ROWS}


def draw(generator: Any) -> tuple[str, Case]:
    types = ("u8", "u16", "s16", "f32", "f64")
    source = draw_images(generator, types, (1, 1, 1, 2, 3, 4, 6), most_bytes=2**25)
    return f"integral {source}", integral(source)
