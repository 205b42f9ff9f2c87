"""Moving ordinary host memory to a GPU and back."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import tercel
from bench.case import Case
from bench.photos import noise


def upload(width: int, height: int) -> Case:
    image = noise((height, width, 3), np.uint8)
    return Case(
        inputs=[image],
        call=lambda device, host: partial(tercel.to_device, host, device),
        check=lambda result: np.testing.assert_array_equal(np.asarray(result), image),
        waits=False,
        from_host=True,
        backends=("cuda", "opencl"),
    )


def download(width: int, height: int) -> Case:
    image = noise((height, width, 3), np.uint8)
    return Case(
        inputs=[image],
        call=lambda _, on_device: on_device.numpy,
        check=partial(np.testing.assert_array_equal, image),
        backends=("cuda", "opencl"),
    )


CASES: dict[str, Callable[[], Case]] = {
    "upload 1080p u8 C3": partial(upload, 1920, 1080),
    "download 1080p u8 C3": partial(download, 1920, 1080),
}


def draw(generator: Any) -> tuple[str, Case]:
    width, height = map(int, generator.integers(16, 4096, 2))
    return f"upload {width}x{height} u8 C3", upload(width, height)
