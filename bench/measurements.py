"""Inputs for the rows of norms, min-max and moments, which are named by what they hold."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

import tercel
from bench.case import Case, Target
from bench.photos import noise, photo

TYPES = {"u8": "u1", "s8": "i1", "u16": "u2", "s16": "i2", "s32": "i4", "f32": "f4", "f64": "f8"}
MASKS = ("solid", "sparse", "random")


@dataclass(frozen=True)
class Images:
    width: int = 3840
    height: int = 2160
    type: str = "u8"
    channels: int = 1
    mask: str | None = None
    count: int | None = None  # of a stack
    window: bool = False  # the first three columns are left out, so rows are unaligned

    def __str__(self) -> str:
        parts = [
            f"{self.count} x" if self.count else "",
            f"{self.width}x{self.height} {self.type}",
            f"C{self.channels}" if self.channels > 1 else "",
            f"{self.mask} mask" if self.mask else "",
            "window" if self.window else "",
        ]
        return " ".join(filter(None, parts))

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.count, self.height, self.width) if self.count else (self.height, self.width)

    @property
    def layout(self) -> Any:
        return ("nhwc" if self.channels > 1 else "nhw") if self.count else None

    def pixels(self, seed: int = 0) -> NDArray[Any]:
        if (self.shape, self.channels, self.type, seed) == ((2160, 3840), 1, "u8", 0):
            return photo("scene_4k", cv2.IMREAD_GRAYSCALE)
        shape = self.shape + (self.channels,) * (self.channels > 1)
        return noise(shape, np.dtype(TYPES[self.type]), seed)

    def selection(self) -> NDArray[np.uint8] | None:
        if not self.mask:
            return None
        least = {"solid": 0, "sparse": 253, "random": 128}[self.mask]
        return (noise(self.shape, np.uint8, seed=7) >= least).view(np.uint8)

    def view(self, array: Any) -> Any:
        return (
            array[(slice(None),) * (len(self.shape) - 1) + (slice(3, None),)]
            if self.window
            else array
        )

    def last(self, array: Any) -> Any:
        """The image that a check looks at, if there is one."""
        return None if array is None else self.view(array)[-1] if self.count else self.view(array)


def measurement(
    images: Images,
    inputs: list[Any],
    words: tuple[int, ...],
    bind: Any,
    target: Callable[[int], Target],
    **rest: Any,
) -> Case:
    """A row whose result has the shape `words` for each image; `bind` also takes `out`."""
    size = sum(images.view(array).nbytes for array in inputs if array is not None)
    shape = (images.count, *words) if images.count else words or (1,)
    return Case(
        inputs=inputs,
        call=bind,
        queued=lambda device, *arrays: bind(
            device, *arrays, out=tercel.empty(shape, "float64", device=device)
        ),
        target=target(size),
        bytes_moved=size,
        view=images.view,
        **rest,
    )


def draw_images(generator: Any, channels: tuple[int, ...]) -> Images:
    """Up to 2^28 values: any size from 16 x 16, perhaps as a stack."""
    width, height = (int(2 ** generator.uniform(4, 14)) for _ in range(2))
    channel_count = int(generator.choice(channels))
    height = min(height, 2**28 // (width * channel_count))
    stacked = width * height < 2**16 and generator.random() < 0.5
    return Images(
        width,
        height,
        str(generator.choice(list(TYPES))),
        channel_count,
        generator.choice([None, None, None, *MASKS]),
        2**23 // (width * height) if stacked else None,
        generator.random() < 0.3,
    )
