"""Integral images."""

import importlib
from collections.abc import Callable
from functools import partial
from typing import Any

import cv2
import numpy as np

import tercel
from bench import npp
from bench.case import Case, one_pass_target
from bench.photos import noise
from bench.warm import warmed


def _opencv(_: str, image: Any) -> Callable[[], Any]:
    return partial(cv2.integral, image, cv2.integral(image))


def _cumulative_sums(_: str, image: Any) -> Callable[[], Any]:
    return lambda: image.cumsum(1).cumsum(0)


def _npp(_: str, image: Any) -> Callable[[], Any]:
    height, width = image.shape
    out = importlib.import_module("cupy").empty((height + 1, width + 1), "int32")
    name = {"uint8": "nppiIntegral_8u32s_C1R"}[image.dtype.name]
    return npp.bind(name, image, image.strides[0], out, out.strides[0], npp.Size(width, height), 0)


def _check(image: Any, table: Any) -> None:
    columns = image.sum(0, dtype=np.float64)
    np.testing.assert_allclose(np.asarray(table[-1])[1:], columns.cumsum(0), rtol=0, atol=1e-3)


def integral(shape: tuple[int, ...], dtype: str = "uint8", count: int = 0) -> Case:
    """One image of that shape, or a stack of `count` with one channel."""
    stack_axis = (count,) if count else ()
    images = noise((*stack_axis, *shape), dtype)
    layout: Any = "nhw" if count else None
    table_type = tercel.integral(images[0] if count else images, device="cpu").dtype
    table_shape = (*stack_axis, shape[0] + 1, shape[1] + 1, *shape[2:])
    bytes_moved = images.nbytes + int(np.prod(table_shape)) * table_type.itemsize

    def bind(device: str, placed: Any) -> Callable[[], Any]:
        out = tercel.empty(table_shape, table_type, device=device)
        return warmed(partial(tercel.integral, placed, layout=layout, out=out, device=device))

    peers = {"cv2": _opencv, "npp": _npp, "torch": _cumulative_sums, "cupy": _cumulative_sums}
    return Case(
        inputs=[images],
        call=bind,
        queued=bind,
        waits=False,
        check=(lambda tables: _check(images[-1], tables[-1])) if count else partial(_check, images),
        peers={} if count else peers,
        target=one_pass_target(bytes_moved, 1.5, 10, 7, cpu_limits=1.2),
        bytes_moved=bytes_moved,
        widens=True,
    )


CASES: dict[str, Callable[[], Case]] = {
    "integral 4K u8": partial(integral, (2160, 3840)),
    "integral 1080p u8": partial(integral, (1080, 1920)),
    "integral 1080p u8 C3": partial(integral, (1080, 1920, 3)),
    "integral 4K f32": partial(integral, (2160, 3840), "float32"),
    "integral 64x64 u8": partial(integral, (64, 64)),
    "integral 4096 of 64x64 u8": partial(integral, (64, 64), count=4096),
}


def draw(generator: Any) -> tuple[str, Case]:
    dtype = str(generator.choice(["uint8", "uint8", "uint16", "int16", "float32", "float64"]))
    channels = int(generator.choice([1, 1, 2, 3, 4]))
    width, height = map(int, np.exp(generator.uniform(np.log(16), np.log(4096), 2)))
    shape = (height, width, channels) if channels > 1 else (height, width)
    return f"integral {width}x{height} {dtype} C{channels}", integral(shape, dtype)
