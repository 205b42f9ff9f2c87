"""Area resize."""

import importlib
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import cv2
import numpy as np

import tercel
from bench import npp
from bench.case import Case, Recorded, Target, one_pass_target
from bench.images import Images, draw_images
from bench.one_pass import transform

Size = tuple[int, int]
NPP_TYPES = {"uint8": "8u", "uint16": "16u", "int16": "16s", "float32": "32f", "float64": "64f"}
NPPI_INTER_SUPER = 8
CHANNELS = (1, 1, 1, 2, 3, 3, 4, 6)
RECORDED = {
    "resize 4K u8 to 1920x1080": Recorded("OpenCV CUDA", 23.2, 16.4),
    "resize 4K u8 C3 to 1920x1080": Recorded("OpenCV CUDA", 26.6, 19.7),
    "resize 4K u8 to 1280x720": Recorded("OpenCV CUDA", 19.3, 12.4),
    "resize 4K u8 C3 to 384x216": Recorded("OpenCV CUDA", 24.0, 16.9),
    "resize 4K u8 to 1000x563": Recorded("OpenCV CUDA", 25.8, 18.7),
    "resize 4K u8 C3 to 1000x563": Recorded("OpenCV CUDA", 31.0, 24.2),
    "resize 4K f32 to 1000x563": Recorded("OpenCV CUDA", 28.7, 21.7),
    "resize 1080p u8 C3 to 224x224": Recorded("NPP", 21.6, 14.7),
    "resize 16384x16384 u8 to 8192x8192": Recorded("OpenCV OpenCL", 241.2, 220.3),
}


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


def _check(image: Any, result: Any) -> None:
    # One axis at a time, as cv2 does not average if the other grows; and in floats, for big cells.
    plane, found = (np.atleast_3d(np.asarray(array))[..., -1] for array in (image, result))
    size = found.shape[::-1]
    wide = cv2.resize(plane.astype(np.float32), (size[0], len(plane)), interpolation=cv2.INTER_AREA)
    expected = cv2.resize(wide, size, interpolation=cv2.INTER_AREA)
    tolerance = 0.5 + 0.002 * float(np.ptp(plane[:16].astype(float)))
    assert np.mean(abs(found - expected) <= tolerance) > 0.9


def _target(whole: bool, bytes_moved: int) -> Target:
    if not whole:
        return one_pass_target(bytes_moved, 1.3, 4, 7, cpu_limits=2.4)
    return one_pass_target(bytes_moved, 1.1, 3.5, 7, cpu_limits=1.5)


def name_of(source: Images, size: Size) -> str:
    return "resize {} to {}x{}".format(source, *size)


def resize(source: Images, size: Size) -> Case:
    peers = {"cv2": _opencv, "cv2-opencl": _opencv, "torch": _torch, "npp": _npp}
    whole = source.width % size[0] == source.height % size[1] == 0 and not source.mixed
    return transform(
        tercel.resize_area,
        source,
        check=_check,
        target=partial(_target, whole),
        peers={name: partial(peer, size) for name, peer in peers.items()},
        options={"width": size[0], "height": size[1]},
        recorded=RECORDED.get(name_of(source, size)),
    )


ROWS = [
    (Images(), (1920, 1080)),
    (Images(channels=3), (1920, 1080)),
    (Images(), (1280, 720)),
    (Images(channels=3), (384, 216)),
    (Images(), (1000, 563)),
    (Images(channels=3), (1000, 563)),
    (Images(margin=3), (1000, 563)),
    (Images(), (2560, 1440)),
    (Images(), (16, 9)),
    (Images(type="f32"), (1000, 563)),
    (Images(1920, 1080), (960, 540)),
    (Images(1920, 1080, channels=3), (224, 224)),
    (Images(1920, 1080, channels=3), (3840, 2160)),
    (Images(16384, 16384), (8192, 8192)),
    (Images(64, 64), (32, 32)),
    (Images(64, 64, count=4096), (32, 32)),
    (Images(63, 63, count=4096), (24, 24)),
    (Images(96, 96, count=4096, mixed=True), (24, 24)),
]
CASES: dict[str, Callable[[], Case]] = {name_of(*row): partial(resize, *row) for row in ROWS}


def draw(generator: Any) -> tuple[str, Case]:
    source = draw_images(generator, ("u8", "u16", "s16", "f32", "f64"), CHANNELS)
    extents = np.array([source.width, source.height])
    steps = np.exp(generator.uniform(np.log(0.5), np.log(128)) + generator.uniform(-0.3, 0.3, 2))
    if generator.random() < 0.4:
        steps = np.minimum(np.ceil(steps), extents)
        extents -= extents % steps.astype(int)
    source = replace(source, width=int(extents[0]), height=int(extents[1]))
    width, height = map(int, np.ceil(extents / steps))
    return name_of(source, (width, height)), resize(source, (width, height))
