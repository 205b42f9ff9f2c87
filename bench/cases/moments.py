"""Moments of images, and of labels."""

import importlib
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

import tercel
from bench.case import Binder, Case, Recorded, Target, one_pass_target
from bench.images import TYPES, Images, draw_images
from bench.one_pass import measurement
from bench.photos import noise

TARGET = partial(one_pass_target, factor=1.3, fixed=6, wait=5, cpu_limits=1.5)
RECORDED = {
    "moments 1080p u8": Recorded("OpenCV CUDA", 38.8, 26.1),
    "moments 4K u8": Recorded("OpenCV CUDA", 56.2, 44.6),
    "moments 4K u8 binary": Recorded("OpenCV CUDA", 56.2, 44.3),
    "moments 4K f32": Recorded("OpenCV CUDA", 67.4, 54.4),
    "moments 16384x16384 u8": Recorded("OpenCV CUDA", 345.0, 329.3),
}


def moments_name(images: Images, binary: bool = False) -> str:
    return f"moments {images}{' binary' * binary}"


def moments(images: Images, binary: bool = False) -> Case:
    inputs = [images.pixels(), images.selection()]
    layout = images.layout

    def bind(device: str, image: Any, mask: Any, out: Any = None) -> Callable[[], Any]:
        return lambda: tercel.moments(
            image, binary=binary, mask=mask, layout=layout, out=out, device=device
        )

    def check(result: Any) -> None:
        image, mask = map(images.last, inputs)
        image = image if mask is None else image * mask
        expected = cv2.moments(
            image.astype(np.float64) if images.type in ("s8", "s32") else image, binary
        )
        for name in ("m00", "m11", "m30", "m03"):
            np.testing.assert_allclose(np.ravel(getattr(result, name))[-1], expected[name], 1e-6)

    peers: dict[str, Binder] = {}
    if not images.mask:
        peers["cv2"] = peers["cv2-opencl"] = lambda _, a, __: partial(cv2.moments, a, binary)
    recorded = RECORDED.get(moments_name(images, binary))
    return measurement(
        images, inputs, (31,), bind, TARGET, check=check, peers=peers, recorded=recorded
    )


REGION_WORDS = 41
PROPERTIES = ["label", "area", "bbox", "axis_major_length", "axis_minor_length", "orientation"]


def regionprops(_: str, labels: Any, intensity: Any) -> Callable[[], Any]:
    if cv2.getNumThreads() > 1:
        raise NotImplementedError("it uses one thread, so it is timed in that row alone")
    kinds = ["centroid{}", "moments{}_central", "moments{}_hu"]
    moments = [kind.format("" if intensity is None else "_weighted") for kind in kinds]
    table = importlib.import_module("skimage.measure").regionprops_table
    return partial(table, labels, intensity, PROPERTIES + moments)


def squares(width: int, height: int, side: int) -> NDArray[np.int32]:
    y, x = np.ogrid[:height, :width]
    across = np.int32(-(-width // side))
    return np.asarray((y // side).astype(np.int32) * across + (x // side + 1).astype(np.int32))


def grid(side: int, intensity_type: str | None = None, peer: bool = False) -> Case:
    case = label_moments(squares(3840, 2160, side), intensity_type, peer)
    return replace(case, target=Target(cpu_speedup=50))


def label_moments(labels: Any, intensity_type: str | None, peer: bool) -> Case:
    """scikit-image takes half a millisecond a label, so it is timed only where asked."""
    height, width = labels.shape
    intensity = Images(width, height, intensity_type).pixels() if intensity_type else None
    present = np.flatnonzero(np.bincount(labels.ravel())[1:]) + 1
    masses = np.bincount(labels.ravel(), None if intensity is None else intensity.ravel())[present]

    def queued(device: str, *inputs: Any) -> Callable[[], Any]:
        out = tercel.empty((len(masses), REGION_WORDS), "float64", device=device)
        count = tercel.empty((1,), "int64", device=device)
        return partial(tercel.label_moments, *inputs, out=out, count=count, device=device)

    return Case(
        inputs=[labels, intensity],
        call=lambda device, *inputs: partial(tercel.label_moments, *inputs, device=device),
        queued=queued,
        check=lambda regions: np.testing.assert_allclose(regions.m00, masses, atol=1e-6),
        peers={"skimage": regionprops} if peer else {},
    )


MOMENTS: list[tuple[Any, ...]] = [
    *((Images(type=name),) for name in TYPES),
    (Images(1920, 1080),),
    (Images(), True),
    (Images(mask="random"),),
    (Images(margin=3),),
    (Images(16384, 16384),),
    (Images(64, 64, count=4096),),
    (Images(64, 64),),
]

CASES: dict[str, Callable[[], Case]] = {
    **{moments_name(*arguments): partial(moments, *arguments) for arguments in MOMENTS},
    "label moments 4K, 10,000 labels": partial(grid, 29, peer=True),
    "label moments 4K, 10,000 labels, u8 intensity": partial(grid, 29, "u8"),
    "label moments 4K, 10,000 labels, f32 intensity": partial(grid, 29, "f32"),
    "label moments 4K, 100,000 labels": partial(grid, 9),
    "label moments 4K, one label": partial(grid, 3840),
}


def draw_labels(generator: Any) -> tuple[str, Case]:
    """Squares; discs on a background; or squares with a pixel in four of the background."""
    width, height = (int(2 ** generator.uniform(6, 12)) for _ in range(2))
    side = int(max(2 ** generator.uniform(2, 9), (width * height / 50_000) ** 0.5))
    labels, shape = squares(width, height, side), generator.choice(["squares", "discs", "sieves"])
    if shape == "discs":
        y, x = ((np.arange(extent) % side - side // 2) ** 2 for extent in (height, width))
        labels *= y[:, None] + x < (0.4 * side) ** 2
    elif shape == "sieves":
        labels *= noise(labels.shape, np.uint8) >= 64
    labels *= generator.choice([1, 1, 37])  # leaves gaps in the numbering
    fitting = [name for name in ("u1", "u2", "i4", "i8") if labels.max() <= np.iinfo(name).max]
    labels = labels.astype(generator.choice(fitting))
    intensity = generator.choice([None, None, "u8", "u16", "f32"])
    name = f"label moments {width}x{height} {labels.dtype} {shape} of {side}"
    case = label_moments(labels, intensity, peer=width * height < 100 * side**2)
    return f"{name}, {intensity} intensity" if intensity else name, case


def draw(generator: Any) -> tuple[str, Case]:
    if generator.random() < 0.25:
        return draw_labels(generator)
    images = draw_images(generator, list(TYPES), (1,), masked=True)
    binary = generator.random() < 0.3
    return moments_name(images, binary), moments(images, binary)
