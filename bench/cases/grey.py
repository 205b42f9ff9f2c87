"""Colour to grey."""

from collections.abc import Callable
from functools import partial
from typing import Any

import cv2
import numpy as np

import tercel
from bench.case import Case, one_pass_target
from bench.photos import noise
from bench.warm import warmed


def _opencv(_: str, image: Any) -> Callable[[], Any]:
    return partial(cv2.cvtColor, image, cv2.COLOR_BGR2GRAY, cv2.cvtColor(image, cv2.COLOR_BGR2GRAY))


def grey(width: int, height: int, channels: int = 3, dtype: str = "uint8") -> Case:
    image = noise((height, width, channels), dtype)
    expected = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    bytes_moved = image.nbytes + expected.nbytes

    def bind(device: str, placed: Any) -> Callable[[], Any]:
        out = tercel.empty((height, width), dtype, device=device)
        return warmed(partial(tercel.grey, placed, out=out, device=device))

    return Case(
        inputs=[image],
        call=bind,
        queued=bind,
        waits=False,
        check=lambda result: np.testing.assert_allclose(np.asarray(result), expected, atol=3e-4),
        peers={"cv2": _opencv, "cv2-opencl": _opencv},
        target=one_pass_target(bytes_moved, 1.1, 3.5, 7, cpu_limits=1.5),
        bytes_moved=bytes_moved,
    )


CASES: dict[str, Callable[[], Case]] = {
    "grey 4K u8 C3": partial(grey, 3840, 2160),
    "grey 4K u8 C4": partial(grey, 3840, 2160, 4),
    "grey 1080p u16 C3": partial(grey, 1920, 1080, 3, "uint16"),
    "grey 1080p f32 C3": partial(grey, 1920, 1080, 3, "float32"),
}


def draw(generator: Any) -> tuple[str, Case]:
    dtype = str(generator.choice(["uint8", "uint8", "uint16", "float32"]))
    channels = int(generator.integers(3, 5))
    width, height = map(int, np.exp(generator.uniform(np.log(16), np.log(4096), 2)))
    return f"grey {width}x{height} {dtype} C{channels}", grey(width, height, channels, dtype)
