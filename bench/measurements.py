"""Inputs for the rows of norms, min-max and moments, which are named by what they hold."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import repeat
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

import tercel
from bench.case import Binder, Case, Target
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
    count: int | None = None  # of a batch
    mixed: bool = False  # the batch is a list, with sides from half these up
    margin: int = 0  # columns that are left out on the left, to make a sub-image

    def __str__(self) -> str:
        parts = [
            f"{self.count} x{' up to' * self.mixed}" if self.count else "",
            f"{self.width}x{self.height} {self.type}",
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
        whole = values((self.count or 1, self.height, self.width))
        if not self.mixed:
            return whole if self.count else whole[0]
        most = np.array([self.height, self.width])
        sides = np.random.default_rng(0).integers(most // 2, most + 1, (len(whole), 2))
        return [image[:h, :w].copy() for image, (h, w) in zip(whole, sides, strict=True)]

    def pixels(self, seed: int = 0) -> Any:
        if replace(self, mask=None, margin=0) == Images() and seed == 0:
            return photo("scene_4k", cv2.IMREAD_GRAYSCALE)
        channels = (self.channels,) * (self.channels > 1)
        return self._arranged(lambda shape: noise(shape + channels, TYPES[self.type], seed))

    def selection(self) -> Any:
        if not self.mask:
            return None
        least = {"solid": 0, "sparse": 253, "random": 128}[self.mask]
        return self._arranged(lambda shape: (noise(shape, np.uint8, 7) >= least).view(np.uint8))

    def view(self, array: Any) -> Any:
        if not self.margin:
            return array
        return array[:, :, self.margin :] if self.stacked else array[:, self.margin :]

    def last(self, placed: Any) -> Any:
        """The image that a check looks at, if there is one."""
        if placed is None:
            return None
        return self.view(placed)[-1] if self.stacked else self.view(_parts(placed)[-1])

    def in_turn(self, bind: Binder) -> Binder:
        """Makes a peer that takes one image loop over a batch."""

        def bind_each(device: str, *batches: Any) -> Callable[[], Any]:
            filled = [repeat(None) if batch is None else batch for batch in batches]
            calls = [bind(device, *arrays) for arrays in zip(*filled, strict=False)]
            return lambda: [call() for call in calls]

        return bind_each if self.count else bind


def _parts(placed: Any) -> list[Any]:
    return placed if isinstance(placed, list) else [] if placed is None else [placed]


def measurement(
    images: Images,
    inputs: list[Any],
    words: tuple[int, ...],
    bind: Any,
    target: Callable[[int], Target],
    **rest: Any,
) -> Case:
    """A row whose result has the shape `words` for each image; `bind` also takes `out`."""
    size = sum(images.view(array).nbytes for placed in inputs for array in _parts(placed))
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
    """Sides of 16 to 16384, alone, stacked or in a list. Nine in ten are of 32 MB at most."""
    form = generator.choice(["large", "alone", "stack", "list"], p=[0.1, 0.6, 0.15, 0.15])
    least, most = {"large": (11, 14), "alone": (4, 14), "stack": (4, 9), "list": (5, 10)}[form]
    width, height = (int(2 ** generator.uniform(least, most)) for _ in range(2))
    if generator.random() < 0.4:
        width += -width % 16
    name, channel_count = str(generator.choice(["u8", "u8", *TYPES])), generator.choice(channels)
    row_bytes = width * int(channel_count) * np.dtype(TYPES[name]).itemsize
    height = min(height, 2 ** (27 if form == "large" else 25) // row_bytes)
    count = max(2**24 // (row_bytes * height), 2)
    return Images(
        width,
        height,
        name,
        int(channel_count),
        generator.choice([None, None, None, None, *MASKS]),
        {"stack": min(count, 16384), "list": min(count, 128)}.get(form),
        form == "list",
        int(generator.choice([0, 0, 0, 0, 3, 3, 16 * (width > 64)])),
    )
