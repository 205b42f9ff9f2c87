"""HOG detection and descriptors."""

import dataclasses
import functools
from collections.abc import Callable
from functools import partial
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

import tercel
from bench.case import Binder, Case, Recorded, Target
from bench.photos import photo, tiled

Pixels = NDArray[np.uint8]

PEOPLE = tercel.Hog.people()
CV2_HAS_HOG = hasattr(cv2, "HOGDescriptor")
CPU_SPEEDUP = 5
LISTED_PIXELS = 1920 * 1080
LISTED_MICROSECONDS = {1: 530, 3: 700, 4: 700}  # by channels
LEAST_MICROSECONDS = 220
CHECKED_WINDOWS = 50

#: Other geometries, and their work per pixel beside the default's: votes, or the scores' products.
GEOMETRIES: dict[str, tuple[dict[str, Any], float]] = {
    "48 x 96": ({"window": (48, 96)}, 1),
    "64 x 64": ({"window": 64}, 1),
    "18 signed bins": ({"bins": 18, "signed": True}, 2),
    "4-pixel cells": ({"window": (32, 64), "block": 8, "block_stride": 4, "cell": 4}, 4),
    "block stride 4": ({"window": (48, 48), "block_stride": 4}, 4),
}


def street(name: str, channels: int) -> Pixels:
    conversions = {1: cv2.COLOR_BGR2GRAY, 4: cv2.COLOR_BGR2BGRA}
    image = photo(name)
    return image if channels == 3 else np.asarray(cv2.cvtColor(image, conversions[channels]))


def detector_of(geometry: str) -> tercel.Hog:
    """Random weights, with a bias that lets about one window in a thousand through."""
    hog = tercel.Hog(**GEOMETRIES[geometry][0])
    weights = np.random.default_rng(0).normal(0, 0.05, hog.descriptor_length)
    scores = dataclasses.replace(hog, weights=weights).score(photo("street_576p"), device="cpu")
    return dataclasses.replace(hog, weights=np.append(weights, -np.quantile(scores, 0.999)))


def cv2_twin(hog: tercel.Hog) -> Any:
    sizes: Any = hog.window, hog.block, hog.block_stride, hog.cell
    twin = cv2.HOGDescriptor(*sizes, hog.bins, 1, -1, 0, hog.clip, hog.gamma, 64, hog.signed)  # type: ignore[call-overload]
    twin.setSVMDetector(hog.weights)
    return twin


def cv2_peer(bind: Binder, channels: int) -> dict[str, Binder]:
    return {"cv2": bind} if CV2_HAS_HOG and channels != 4 else {}


def detection(
    image: Pixels, hog: tercel.Hog, stride: int, target: Target, recorded: float | None = None
) -> Case:
    @functools.cache
    def expected() -> Any:
        return hog.detect(image, stride=stride, device="cpu:baseline").boxes

    def check(found: tercel.Detections) -> None:
        np.testing.assert_array_equal(found.boxes, expected())

    def with_cv2(_: str, pixels: Any) -> Callable[[], Any]:
        return partial(cv2_twin(hog).detectMultiScale, pixels, winStride=(stride, stride))

    return Case(
        inputs=[image],
        call=lambda device, pixels: partial(hog.detect, pixels, stride=stride, device=device),
        check=check,
        peers=cv2_peer(with_cv2, np.atleast_3d(image).shape[2]),
        recorded=Recorded("OpenCV CUDA", recorded) if recorded else None,
        target=target,
    )


def people(name: str, channels: int, target: float, recorded: float) -> Case:
    return detection(
        street(name, channels), PEOPLE, 8, Target(target, cpu_speedup=CPU_SPEEDUP), recorded
    )


def unlisted(image: Pixels, geometry: str | None, stride: int, allowance: float) -> Case:
    """Held to that many times the listed cost for its work."""
    hog, work = (detector_of(geometry), GEOMETRIES[geometry][1]) if geometry else (PEOPLE, 1)
    height, width, channels = np.atleast_3d(image).shape
    work = max(work, (8 / stride) ** 2) * width * height / LISTED_PIXELS
    call = allowance * max(LISTED_MICROSECONDS[channels] * work, LEAST_MICROSECONDS)
    return detection(image, hog, stride, Target(call, cpu_speedup=CPU_SPEEDUP / allowance))


def other(geometry: str | None, stride: int) -> Case:
    return unlisted(street("street_576p", 1), geometry, stride, allowance=2)


def from_host() -> Case:
    case = detection(street("street_1080p", 3), PEOPLE, 8, Target(1200))
    return dataclasses.replace(case, from_host=True, backends=("cuda", "opencl"))


def frames_from_host(count: int) -> Case:
    single = from_host()
    return dataclasses.replace(
        single,
        inputs=[[single.inputs[0].copy() for _ in range(count)]],
        check=lambda found: [single.check(one) for one in found],
        target=Target(count * LISTED_MICROSECONDS[3]),
        frames=count,
        peers={},
    )


def description(images: Pixels, stacked: bool, target: Target) -> Case:
    height, width, channels = np.atleast_3d(images[0] if stacked else images).shape
    corners = PEOPLE.windows(width=width, height=height).reshape(-1, 2)
    windows = len(corners) * (len(images) if stacked else 1)
    layout: Any = "nhwc"[: images.ndim] if stacked else None

    def bind(device: str, pixels: Any) -> Callable[[], Any]:
        out = tercel.empty((windows, PEOPLE.descriptor_length), "float32", device=device)
        return partial(PEOPLE.compute, pixels, layout=layout, out=out, device=device)

    def check(found: Any) -> None:
        last = images[-CHECKED_WINDOWS:] if stacked else images
        locations = corners[-CHECKED_WINDOWS:]
        expected = PEOPLE.compute(last, locations=locations, layout=layout, device="cpu:baseline")
        np.testing.assert_allclose(np.asarray(found[-len(expected) :]), expected, atol=1e-5)

    def with_cv2(_: str, pixels: Any) -> Callable[[], Any]:
        twin = cv2_twin(PEOPLE)
        return lambda: [twin.compute(image) for image in (pixels if stacked else [pixels])]

    peers = cv2_peer(with_cv2, channels)
    return Case(inputs=[images], call=bind, check=check, waits=False, peers=peers, target=target)


def all_windows() -> Case:
    case = description(street("street_1080p", 1), False, Target(175))
    return dataclasses.replace(case, recorded=Recorded("OpenCV CUDA", 351, 334))


def crops(count: int, channels: int) -> Case:
    image, random = street("street_576p", channels), np.random.default_rng(0)
    corners = random.integers(0, (576 - 128, 768 - 64), (count, 2))
    stack = np.stack([image[y : y + 128, x : x + 64] for y, x in corners])
    return description(stack, True, Target(cpu_speedup=CPU_SPEEDUP))


CASES: dict[str, Callable[[], Case]] = {
    "HOG people 576p grey": partial(people, "street_576p", 1, 220, 2238),
    "HOG people 1080p grey": partial(people, "street_1080p", 1, 530, 5315),
    "HOG people 1080p BGR": partial(people, "street_1080p", 3, 700, 5652),
    "HOG people 1080p BGRA": partial(people, "street_1080p", 4, 700, 5652),
    "HOG people 1080p BGR from the host": from_host,
    "HOG people 16 x 1080p BGR from the host": partial(frames_from_host, 16),
    "HOG descriptors 1080p grey": all_windows,
    "HOG descriptors 10000 crops grey": partial(crops, 10_000, 1),
    "HOG descriptors 10000 crops BGR": partial(crops, 10_000, 3),
    "HOG people 576p grey, stride 4": partial(other, None, 4),
}
for label, (options, _) in GEOMETRIES.items():
    CASES[f"HOG detect 576p grey, {label}"] = partial(other, label, options.get("block_stride", 8))


def draw(generator: np.random.Generator) -> tuple[str, Case]:
    width, height = (int(2 ** generator.uniform(7, 11.5)) for _ in range(2))
    channels, stride = int(generator.choice([1, 3, 4])), int(generator.choice([4, 8, 8, 16]))
    image = tiled(street("street_576p", channels), width, height)
    if generator.random() < 0.25:
        call = max(175 * width * height / LISTED_PIXELS, LEAST_MICROSECONDS / 4)
        target = Target(call, cpu_speedup=CPU_SPEEDUP)
        return f"HOG descriptors {width}x{height} C{channels}", description(image, False, target)
    geometry = [None, *GEOMETRIES][generator.integers(len(GEOMETRIES) + 1)]
    name = f"HOG detect {width}x{height} C{channels}, {geometry or 'people'}, stride {stride}"
    return name, unlisted(image, geometry, stride, allowance=1)
