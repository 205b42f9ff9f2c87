"""Colour to grey."""

from collections.abc import Callable
from functools import partial
from typing import Any

import cv2
import numpy as np

import tercel
from bench.case import Case, one_pass_target
from bench.images import Images, draw_images
from bench.one_pass import transform


def _opencv(_: str, image: Any) -> Callable[[], Any]:
    return partial(cv2.cvtColor, image, cv2.COLOR_BGR2GRAY, cv2.cvtColor(image, cv2.COLOR_BGR2GRAY))


def _check(image: Any, result: Any) -> None:
    expected = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    np.testing.assert_allclose(np.asarray(result), expected, atol=3e-4)


def grey(source: Images) -> Case:
    return transform(
        tercel.grey,
        source,
        check=_check,
        target=partial(one_pass_target, factor=1.1, fixed=3.5, wait=7, cpu_limits=1.5),
        peers={"cv2": _opencv, "cv2-opencl": _opencv},
    )


ROWS = [
    Images(channels=3),
    Images(channels=4),
    Images(1920, 1080, "u16", 3),
    Images(1920, 1080, "f32", 3),
    Images(64, 64, channels=3),
]
CASES: dict[str, Callable[[], Case]] = {f"grey {row}": partial(grey, row) for row in ROWS}


def draw(generator: Any) -> tuple[str, Case]:
    source = draw_images(generator, ("u8", "u16", "f32"), (3, 4))
    return f"grey {source}", grey(source)
