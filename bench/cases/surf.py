"""SURF. No official package ships OpenCV's, so its times are recorded ones."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

import tercel
from bench.case import Case, Recorded, Target
from bench.photos import noise, photo, tiled

PEER = "OpenCV 4.13 CUDA"
STANDARD = tercel.Surf(threshold=400)
#: A mask or an unaligned sub-image may cost this much more than the plain call.
ALLOWANCE = 1.2


def check(surf: tercel.Surf, image: Any, mask: Any, result: Any) -> None:
    """Against the CPU, which the tests hold to OpenCV's recorded outputs."""
    if isinstance(result, list):
        check(surf, image[-1], None, result[-1])
        return
    if isinstance(result, tercel.Keypoints):
        np.testing.assert_array_equal(result, surf.detect(image, mask, device="cpu"))
        return
    keypoints, descriptors = surf.extract(image, mask, device="cpu")
    np.testing.assert_array_equal(result.keypoints, keypoints)
    distances = np.linalg.norm(np.asarray(result.descriptors) - descriptors, axis=1)
    np.testing.assert_array_less(np.median(distances) if len(distances) else 0, 0.003)


def case(
    image: Any,
    mask: NDArray[Any] | None = None,
    *,
    surf: tercel.Surf = STANDARD,
    describe: bool = True,
    view: Callable[[Any], Any] | None = None,
    **figures: Any,
) -> Case:
    method = surf.extract if describe else surf.detect
    return Case(
        inputs=[image, mask],
        call=lambda device, *inputs: partial(method, *inputs, device=device),
        check=partial(check, surf, view(image) if view else image, mask),
        waits=False,
        view=view,
        **figures,
    )


def plain(name: str, target: float, peer: float, describe: bool = True) -> Case:
    return case(
        photo(name), describe=describe, target=Target(target), recorded=Recorded(PEER, peer)
    )


def masked() -> Case:
    image = photo("scene_1080p")
    mask = np.full(image.shape, 255, np.uint8)
    mask[400:500, 900:1000] = 0
    return case(image, mask, target=Target(ALLOWANCE * 460))


def unaligned() -> Case:
    frame = np.pad(photo("scene_1080p"), ((0, 0), (1, 2)))
    return case(frame, view=lambda image: image[:, 1:-2], target=Target(ALLOWANCE * 460))


def from_host() -> Case:
    return case(
        photo("scene_1080p"), from_host=True, target=Target(1200), backends=("cuda", "opencl")
    )


def tiles(side: int) -> Case:
    image = photo("scene_1080p")
    corners = np.ndindex(image.shape[0] // side, image.shape[1] // side)
    return case([image[y * side :, x * side :][:side, :side].copy() for y, x in corners])


CASES: dict[str, Callable[[], Case]] = {
    "extract graf1": partial(plain, "graf1", 210, 831),
    "extract 1080p": partial(plain, "scene_1080p", 460, 1856),
    "extract 4K": partial(plain, "scene_4k", 1500, 6016),
    "detect 1080p": partial(plain, "scene_1080p", 230, 1143, describe=False),
    "extract 1080p, mask": masked,
    "extract 1080p, unaligned sub-image": unaligned,
    "extract 1080p, numpy to numpy": from_host,
    "extract 1080p, 12 bits": lambda: case(photo("scene_1080p").astype(np.uint16) * 16),
    "extract 1080p in tiles of 256": partial(tiles, 256),
}


def draw(generator: Any) -> tuple[str, Case]:
    width, height = (int(2**power) for power in generator.uniform(4, 12, 2))
    content = generator.choice(["scene_1080p", "street_576p", "noise"])
    image = noise((height, width), np.uint8) if content == "noise" else photo(content)
    image = tiled(image, width, height).astype(generator.choice(["u1", "u1", "u2", "f4"]))
    mask = noise((height, width), np.uint8) // 64 if generator.random() < 0.25 else None
    surf = tercel.Surf(
        threshold=int(generator.choice([10, 100, 400, 2000])),
        octaves=int(generator.integers(1, 7)),
        layers=int(generator.integers(1, 6)),
        extended=bool(generator.integers(2)),
        upright=bool(generator.integers(2)),
    )
    name = f"extract {content} {width}x{height} {image.dtype}{'' if mask is None else ', mask'}"
    return f"{name}, {surf}", case(image, mask, surf=surf)
