"""Two images to a homography. No peer's package has SURF."""

from collections.abc import Callable
from functools import partial
from typing import Any

import cv2
import numpy as np

import tercel
from bench.case import Case, Target
from bench.photos import photo

TILT = np.array([[0.97, -0.08, 60], [0.07, 0.98, -50], [1e-5, -2e-5, 1]])
MICROSECONDS_PER_PIXEL = 3000 / (1920 * 1080)


def registration(name: str) -> Case:
    a = photo(name)
    height, width = a.shape[:2]
    corners = np.array([[[0, 0], [width, 0], [0, height], [width, height]]], np.float64)

    def bind(device: str, a: Any, b: Any) -> Callable[[], Any]:
        return partial(tercel.register, a, b, device=device)

    def check(found: tercel.Registration) -> None:
        expected = cv2.perspectiveTransform(corners, TILT)
        np.testing.assert_allclose(
            cv2.perspectiveTransform(corners, found.matrix), expected, atol=1
        )

    return Case(
        inputs=[a, cv2.warpPerspective(a, TILT, (width, height))],
        call=bind,
        check=check,
        target=Target(call=max(MICROSECONDS_PER_PIXEL * width * height, 1500)),
    )


CASES = {f"register {name}": partial(registration, name) for name in ("graf1", "scene_1080p")}


def draw(generator: np.random.Generator) -> tuple[str, Case]:
    name = str(generator.choice(["graf1", "graf3", "street_576p", "scene_1080p"]))
    return f"register {name}", registration(name)
