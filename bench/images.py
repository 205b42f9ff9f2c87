"""Inputs for the rows of one-pass operations, which are named by what they hold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from bench.photos import noise, photo

TYPES = {"u8": "u1", "s8": "i1", "u16": "u2", "s16": "i2", "s32": "i4", "f32": "f4", "f64": "f8"}
MASKS = ("solid", "sparse", "random")
SIZE_NAMES = {(3840, 2160): "4K", (1920, 1080): "1080p"}


@dataclass(frozen=True)
class Images:
    width: int = 3840
    height: int = 2160
    type: str = "u8"
    channels: int = 1
    mask: str | None = None
    count: int | None = None  # of a batch
    mixed: bool = False  # the batch is a list, with sides from a third of these up
    margin: int = 0  # further columns on the left, which make each image a sub-image

    def __str__(self) -> str:
        parts = [
            f"{self.count} of{' up to' * self.mixed}" if self.count else "",
            SIZE_NAMES.get((self.width, self.height), f"{self.width}x{self.height}"),
            self.type,
            f"C{self.channels}" if self.channels > 1 else "",
            f"{self.mask} mask" if self.mask else "",
            "" if not self.margin else "window" if self.margin % 16 else "window at 16",
        ]
        return " ".join(filter(None, parts))

    @property
    def stacked(self) -> bool:
        return bool(self.count) and not self.mixed

    @property
    def layout(self) -> Any:
        return ("nhwc" if self.channels > 1 else "nhw") if self.stacked else None

    def _arranged(self, values: Callable[[tuple[int, ...]], NDArray[Any]]) -> Any:
        whole = values((self.count or 1, self.height, self.margin + self.width))
        if not self.mixed:
            return whole if self.count else whole[0]
        most = np.array([self.height, self.width])
        sides = np.random.default_rng(0).integers(most // 3, most + 1, (len(whole), 2))
        return [
            image[:h, : self.margin + w].copy() for image, (h, w) in zip(whole, sides, strict=True)
        ]

    def pixels(self, seed: int = 0) -> Any:
        """With their margins."""
        if replace(self, mask=None) == Images() and seed == 0:
            return photo("scene_4k", cv2.IMREAD_GRAYSCALE)
        channels = (self.channels,) * (self.channels > 1)
        return self._arranged(lambda shape: noise(shape + channels, TYPES[self.type], seed))

    def selection(self) -> Any:
        if not self.mask:
            return None
        least = {"solid": 0, "sparse": 253, "random": 128}[self.mask]
        return self._arranged(lambda shape: (noise(shape, np.uint8, 7) >= least).view(np.uint8))

    def view(self, frames: Any) -> Any:
        """Without their margins."""
        if isinstance(frames, list):
            return [self.view(frame) for frame in frames]
        if frames is None or not self.margin:
            return frames
        return frames[:, :, self.margin :] if self.stacked else frames[:, self.margin :]

    def last(self, frames: Any) -> Any:
        """The image that a check looks at, if there is one."""
        viewed = self.view(frames)
        return viewed[-1] if self.count and viewed is not None else viewed


def draw_images(
    generator: Any,
    types: Sequence[str],
    channels: Sequence[int],
    masked: bool = False,
    most_bytes: int = 2**27,
) -> Images:
    """Sides of 16 to 16384, alone, stacked or in a list. One in ten nears `most_bytes`."""
    form = generator.choice(["large", "alone", "stack", "list"], p=[0.1, 0.6, 0.15, 0.15])
    least, most = {"large": (11, 14), "alone": (4, 14), "stack": (4, 9), "list": (5, 10)}[form]
    powers = generator.uniform(least, most, 2)
    if generator.random() < 0.2:  # common sizes, whose rows compete for the same sets of a cache
        powers = powers.round()
    width, height = (int(2**power) for power in powers)
    if generator.random() < 0.4:
        width += -width % 16
    name, channel_count = str(generator.choice(["u8", *types])), int(generator.choice(channels))
    row_bytes = width * channel_count * np.dtype(TYPES[name]).itemsize
    height = min(height, most_bytes // (1 if form == "large" else 4) // row_bytes)
    count = max(most_bytes // 8 // (row_bytes * height), 2)
    return Images(
        width,
        height,
        name,
        channel_count,
        generator.choice([None, None, None, None, *MASKS]) if masked else None,
        {"stack": min(count, 16384), "list": min(count, 128)}.get(form),
        form == "list",
        int(generator.choice([0, 0, 0, 0, 3, 3, 16])),
    )
