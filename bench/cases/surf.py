"""SURF. No official package ships OpenCV's, so its times are recorded ones."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

import tercel
from bench.case import Case, Recorded, Target
from bench.photos import noise, photo, tiled

PEER = "OpenCV CUDA"
STANDARD = tercel.Surf(threshold=400)
#: A mask or an unaligned sub-image may cost this much more than the plain call.
ALLOWANCE = 1.2


def check(expected: Callable[[], tercel.Features], result: Any) -> None:
    """Against the CPU, which the tests hold to OpenCV's recorded outputs."""
    result = result[-1] if isinstance(result, list) else result
    keypoints, descriptors = expected()
    if isinstance(result, tercel.Keypoints):
        np.testing.assert_array_equal(result, keypoints)
        return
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
    last = image[-1] if isinstance(image, list) else view(image) if view else image
    return Case(
        inputs=[image, mask],
        call=lambda device, *inputs: partial(method, *inputs, device=device),
        check=partial(check, cache(partial(surf.extract, last, mask, device="cpu"))),
        waits=False,
        view=view,
        **figures,
    )


@cache
def listed_work() -> NDArray[np.float64]:
    return work(STANDARD, photo("scene_1080p"), None)


def work(surf: tercel.Surf, image: Any, mask: Any) -> NDArray[np.float64]:
    """Filters, keypoints and the area of their windows."""
    sizes = surf.detect(image, mask, device="cpu").size.astype(np.float64)
    return np.array([image.shape[0] * image.shape[1] * surf.layers, len(sizes), sizes @ sizes])


def implied_target(surf: tercel.Surf, image: Any, mask: Any) -> Target:
    """The listed 1080p row's, half for finding and half for describing, scaled by the work."""
    filters, keypoints, area = work(surf, image, mask) / listed_work()
    return Target(max(460 * (filters + max(keypoints, area)) / 2, 210))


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
    "SURF graf1": partial(plain, "graf1", 210, 831),
    "SURF 1080p": partial(plain, "scene_1080p", 460, 1856),
    "SURF 4K": partial(plain, "scene_4k", 1500, 6016),
    "SURF 1080p, keypoints only": partial(plain, "scene_1080p", 230, 1143, describe=False),
    "SURF 1080p, mask": masked,
    "SURF 1080p, unaligned sub-image": unaligned,
    "SURF 1080p, numpy to numpy": from_host,
    "SURF 1080p, 12 bits": lambda: case(photo("scene_1080p").astype(np.uint16) * 16),
    "SURF 1080p in tiles of 256": partial(tiles, 256),
}


def draw(generator: Any) -> tuple[str, Case]:
    width, height = (int(2**power) for power in generator.uniform(4, 11.5, 2))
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
    name = f"SURF {content} {width}x{height} {image.dtype}{'' if mask is None else ', mask'}"
    name += f", threshold {surf.threshold:g}, {surf.octaves} octaves of {surf.layers}"
    name += ", extended" * surf.extended + ", upright" * surf.upright
    return name, case(image, mask, surf=surf, target=implied_target(surf, image, mask))
