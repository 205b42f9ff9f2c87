"""Norms and min-max."""

import importlib
from collections.abc import Callable
from functools import partial
from typing import Any

import cv2
import numpy as np

import tercel
from bench import npp
from bench.case import Binder, Case, Recorded, one_pass_target
from bench.images import TYPES, Images, draw_images
from bench.one_pass import measurement

CV2_KINDS = {"inf": cv2.NORM_INF, "l1": cv2.NORM_L1, "l2": cv2.NORM_L2}
ORDERS = {"inf": np.inf, "l1": 1, "l2": 2}
NPP_TYPES = {"u8": "8u", "u16": "16u", "s16": "16s", "f32": "32f"}

TARGET = partial(one_pass_target, factor=1.1, fixed=5, wait=5, cpu_limits=1.1)
RECORDED = {
    "min-max 1080p u8": Recorded("CV-CUDA", 32.6, 15.0),
    "norm l1 1080p u8": Recorded("OpenCV CUDA", 21.4, 8.9),
    "norm l1 4K u8": Recorded("OpenCV CUDA", 30.5, 14.6),
    "min-max 4K u8": Recorded("CV-CUDA", 40.8, 21.5),
    "min-max 4K u8 random mask": Recorded("OpenCV CUDA", 102.2, 92.6),
    "norm inf 16384x16384 u8 random mask": Recorded("NPP", 448.3, 440.0),
}


def npp_norm(images: Images, kind: str, _: str, a: Any, b: Any, mask: Any) -> Callable[[], Any]:
    suffix = f"{NPP_TYPES[images.type]}_C1{'' if mask is None else 'M'}R"
    size, stem = npp.Size(a.shape[1], a.shape[0]), "Norm" if b is None else "NormDiff"
    scratch = npp.scratch(f"nppi{stem}{kind.capitalize()}GetBufferHostSize_{suffix}", size)
    arrays = [part for x in (a, b, mask) if x is not None for part in (x, x.strides[0])]
    out = importlib.import_module("cupy").empty(1)
    return npp.bind(f"nppi{stem}_{kind.capitalize()}_{suffix}", *arrays, size, out, scratch)


def cv2_norm(kind: str, _: str, a: Any, b: Any, mask: Any) -> Callable[[], Any]:
    return partial(cv2.norm, *([a] if b is None else [a, b]), CV2_KINDS[kind], mask)


def torch_norm(kind: str, _: str, a: Any, *__: Any) -> Callable[[], Any]:
    return partial(importlib.import_module("torch").linalg.vector_norm, a, ORDERS[kind])


def norm(images: Images, kind: Any, difference: bool = False) -> Case:
    inputs = [images.pixels(), images.pixels(seed=1) if difference else None, images.selection()]
    layout = images.layout

    def bind(device: str, a: Any, b: Any, mask: Any, out: Any = None) -> Callable[[], Any]:
        return lambda: tercel.norm(
            a, b, kind=kind, mask=mask, layout=layout, out=out, device=device
        )

    def check(result: Any) -> None:
        a, b, mask = map(images.last, inputs)
        if images.type == "s32":  # cv2's differences wrap
            a, b = (x if x is None else x.astype(np.float64) for x in (a, b))
        np.testing.assert_allclose(np.ravel(result)[-1], cv2_norm(kind, "", a, b, mask)(), 1e-5)

    peers: dict[str, Binder] = dict.fromkeys(("cv2", "cv2-opencl"), partial(cv2_norm, kind))
    if images.channels == 1:
        peers["npp"] = partial(npp_norm, images, kind)
    if not difference and not images.mask:
        peers["torch"] = partial(torch_norm, kind)
    recorded = RECORDED.get(norm_name(images, kind, difference))
    return measurement(
        images, inputs, (), bind, TARGET, check=check, peers=peers, recorded=recorded
    )


def min_max(images: Images) -> Case:
    inputs = [images.pixels(), images.selection()]
    layout = images.layout

    def bind(device: str, image: Any, mask: Any, out: Any = None) -> Callable[[], Any]:
        return lambda: tercel.min_max_loc(image, mask=mask, layout=layout, out=out, device=device)

    def check(result: Any) -> None:
        found = [field[-1] for field in result] if images.count else result
        expected = cv2.minMaxLoc(*map(images.last, inputs))
        np.testing.assert_array_equal(np.hstack(found), np.hstack(expected))

    peers: dict[str, Binder] = {}
    peers["cv2"] = peers["cv2-opencl"] = lambda _, *arrays: partial(cv2.minMaxLoc, *arrays)
    if not images.mask:
        peers["torch"] = peers["cupy"] = lambda _, a, __: lambda: (a.argmin(), a.argmax())
    recorded = RECORDED.get(f"min-max {images}")
    return measurement(
        images, inputs, (4,), bind, TARGET, check=check, peers=peers, recorded=recorded
    )


def norm_name(images: Images, kind: str, difference: bool = False) -> str:
    return f"norm {kind} {images}{' difference' * difference}"


NORMS: list[tuple[Any, ...]] = [
    *((Images(), kind) for kind in CV2_KINDS),
    *((Images(1920, 1080), kind) for kind in CV2_KINDS),
    *((Images(type=name), "l2") for name in TYPES if name != "u8"),
    (Images(), "l2", True),
    (Images(type="f32", mask="random"), "inf", True),
    (Images(channels=3, mask="random"), "l1"),
    (Images(margin=3), "l1"),
    (Images(16384, 16384, mask="random"), "inf"),
    (Images(16384, 16384, "f32"), "inf"),
    (Images(64, 64, count=4096), "l2"),
    (Images(96, 96, count=4096, mixed=True), "l2"),
    (Images(64, 64), "l2"),
]
SEARCHES = [
    *(Images(type=name) for name in TYPES),
    Images(1920, 1080),
    Images(mask="random"),
    Images(type="f32", mask="random"),
    Images(margin=3),
    Images(16384, 16384),
    Images(64, 64, count=4096),
    Images(64, 64),
]

CASES: dict[str, Callable[[], Case]] = {
    **{f"min-max {images}": partial(min_max, images) for images in SEARCHES},
    **{norm_name(*arguments): partial(norm, *arguments) for arguments in NORMS},
}


def draw(generator: Any) -> tuple[str, Case]:
    kind = generator.choice([None, *CV2_KINDS])
    if not kind:
        images = draw_images(generator, list(TYPES), (1,), masked=True)
        return f"min-max {images}", min_max(images)
    images = draw_images(generator, list(TYPES), (1, 1, 2, 3, 4), masked=True)
    difference = generator.random() < 0.4
    return norm_name(images, kind, difference), norm(images, kind, difference)
