"""Area resize."""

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

Size = tuple[int, int]
NPP_TYPES = {"uint8": "8u", "uint16": "16u", "int16": "16s", "float32": "32f", "float64": "64f"}
NPPI_INTER_SUPER = 8


def _shape(size: Size, channels: int) -> tuple[int, ...]:
    return (size[1], size[0], channels) if channels > 1 else (size[1], size[0])


def _opencv(size: Size, _: str, image: Any) -> Callable[[], Any]:
    out = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    return partial(cv2.resize, image, size, out, 0, 0, cv2.INTER_AREA)


def _torch(size: Size, _: str, image: Any) -> Callable[[], Any]:
    interpolate = importlib.import_module("torch").nn.functional.interpolate
    planes = image.reshape(1, *image.shape[:2], -1).permute(0, 3, 1, 2)
    return partial(interpolate, planes, size[::-1], mode="area")


def _npp(size: Size, _: str, image: Any) -> Callable[[], Any]:
    height, width, channels = (*image.shape, 1)[:3]
    out = importlib.import_module("cupy").empty(_shape(size, channels), image.dtype)
    return npp.bind(
        f"nppiResize_{NPP_TYPES[image.dtype.name]}_C{channels}R",
        *(image, image.strides[0], npp.Size(width, height), npp.Rect(0, 0, width, height)),
        *(out, out.strides[0], npp.Size(*size), npp.Rect(0, 0, *size)),
        NPPI_INTER_SUPER,
    )


def _check(image: Any, size: Size, result: Any) -> None:
    # One axis at a time, as cv2 does not average if the other grows; and in floats, for big cells.
    wide = cv2.resize(image.astype(np.float32), (size[0], len(image)), interpolation=cv2.INTER_AREA)
    expected = cv2.resize(wide, size, interpolation=cv2.INTER_AREA)
    tolerance = 0.5 + 0.002 * float(np.ptp(image[:16].astype(float)))
    assert np.mean(abs(np.asarray(result).reshape(expected.shape) - expected) <= tolerance) > 0.9


def _target(source: Size, size: Size, bytes_moved: int) -> Any:
    if source[0] % size[0] or source[1] % size[1]:
        return one_pass_target(bytes_moved, 1.3, 4, 7, cpu_limits=2.4)
    return one_pass_target(bytes_moved, 1.1, 3.5, 7, cpu_limits=1.5)


def single(
    source: Size,
    size: Size,
    channels: int = 1,
    dtype: str = "uint8",
    margin: int = 0,
) -> Case:
    """With a margin, the source is a window that far into each side of a wider image."""
    frame = noise(_shape((source[0] + 2 * margin, source[1]), channels), dtype)
    window = np.s_[:, margin : margin + source[0]]
    bytes_moved = (source[0] * source[1] + size[0] * size[1]) * channels * frame.itemsize

    def bind(device: str, image: Any) -> Callable[[], Any]:
        out = tercel.empty(_shape(size, channels), dtype, device=device)
        return warmed(partial(tercel.resize_area, image, out=out, device=device))

    return Case(
        inputs=[frame],
        call=bind,
        queued=bind,
        waits=False,
        check=partial(_check, frame[window], size),
        peers={
            "cv2": partial(_opencv, size),
            "cv2-opencl": partial(_opencv, size),
            "torch": partial(_torch, size),
            "npp": partial(_npp, size),
        },
        target=_target(source, size, bytes_moved),
        bytes_moved=bytes_moved,
        view=(lambda image: image[window]) if margin else None,
    )


def batch(count: int, size: Size, mixed: bool) -> Case:
    """A stack of 64 x 64 images, or a list of as many of 32 to 96 pixels a side."""
    stack = noise((count, 64, 64), np.uint8)
    shapes = np.random.default_rng(0).integers(32, 97, (count, 2))
    images = [noise(tuple(shape), np.uint8) for shape in shapes] if mixed else stack
    bytes_moved = sum(image.size for image in images) + count * size[0] * size[1]

    def bind(device: str, placed: Any) -> Callable[[], Any]:
        out = tercel.empty((count, size[1], size[0]), "uint8", device=device)
        layout: Any = None if mixed else "nhw"
        return warmed(partial(tercel.resize_area, placed, layout=layout, out=out, device=device))

    return Case(
        inputs=[images],
        call=bind,
        queued=bind,
        waits=False,
        check=lambda results: _check(images[-1], size, results[count - 1]),
        target=_target((1, 1) if mixed else (64, 64), size, bytes_moved),
        bytes_moved=bytes_moved,
    )


UHD, HD, HUGE = (3840, 2160), (1920, 1080), (16384, 16384)
CASES: dict[str, Callable[[], Case]] = {
    "resize 4K u8 C1, halved": partial(single, UHD, HD),
    "resize 4K u8 C3, halved": partial(single, UHD, HD, 3),
    "resize 4K u8 C1 to 1280x720": partial(single, UHD, (1280, 720)),
    "resize 4K u8 C3 to 384x216": partial(single, UHD, (384, 216), 3),
    "resize 4K u8 C1 to 1000x563": partial(single, UHD, (1000, 563)),
    "resize 4K u8 C3 to 1000x563": partial(single, UHD, (1000, 563), 3),
    "resize 4K u8 C1 to 1000x563, unaligned": partial(single, UHD, (1000, 563), margin=1),
    "resize 4K u8 C1 to 2560x1440": partial(single, UHD, (2560, 1440)),
    "resize 4K f32 C1 to 1000x563": partial(single, UHD, (1000, 563), dtype="float32"),
    "resize 1080p u8 C1, halved": partial(single, HD, (960, 540)),
    "resize 1080p u8 C3 to 224x224": partial(single, HD, (224, 224), 3),
    "resize 1080p u8 C3, doubled": partial(single, HD, UHD, 3),
    "resize 16384² u8 C1, halved": partial(single, HUGE, (8192, 8192)),
    "resize 64x64 u8 C1, halved": partial(single, (64, 64), (32, 32)),
    "resize 4096 of 64x64 u8, halved": partial(batch, 4096, (32, 32), mixed=False),
    "resize 4096 mixed u8 to 24x24": partial(batch, 4096, (24, 24), mixed=True),
}


def draw(generator: Any) -> tuple[str, Case]:
    dtype = str(generator.choice(list(NPP_TYPES)))
    channels = int(generator.choice([1, 1, 2, 3, 3, 4]))
    extents = np.exp(generator.uniform(np.log(16), np.log(4096), 2))
    steps = np.exp(generator.uniform(np.log(0.5), np.log(32)) + generator.uniform(-0.3, 0.3, 2))
    if generator.random() < 0.5:
        steps = np.ceil(steps)
    cells = np.ceil(extents / steps)
    source = (max(round(cells[0] * steps[0]), 1), max(round(cells[1] * steps[1]), 1))
    size, margin = (int(cells[0]), int(cells[1])), int(generator.integers(2))
    name = "resize {}x{} {} C{} to {}x{}".format(*source, dtype, channels, *size)
    return name + ", window" * margin, single(source, size, channels, dtype, margin=margin)
