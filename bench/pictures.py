"""Inputs for the rows of resize, integral and grey, which turn images into images."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

import tercel
from bench.case import Binder, Case, Target
from bench.photos import noise
from bench.warm import warmed

TYPES = {"u8": "u1", "u16": "u2", "s16": "i2", "s32": "i4", "s64": "i8", "f32": "f4", "f64": "f8"}


@dataclass(frozen=True)
class Pictures:
    width: int = 3840
    height: int = 2160
    type: str = "u8"
    channels: int = 1
    count: int | None = None  # of a stack
    window: bool = False  # of an image with a pixel more on each side, so rows are unaligned

    def __str__(self) -> str:
        size = {(3840, 2160): "4K", (1920, 1080): "1080p"}.get((self.width, self.height))
        stack = f"{self.count} of " if self.count else ""
        window = " window" * self.window
        return (
            f"{stack}{size or f'{self.width}x{self.height}'} {self.type} C{self.channels}{window}"
        )

    @property
    def shape(self) -> tuple[int, ...]:
        stack, channels = (self.count,) if self.count else (), (self.channels,)
        return (*stack, self.height, self.width, *channels[: self.channels > 1])

    @property
    def bytes(self) -> int:
        return int(np.prod(self.shape)) * np.dtype(TYPES[self.type]).itemsize

    def view(self, frame: Any) -> Any:
        return frame[(np.s_[:],) * (1 + bool(self.count)) + (np.s_[1:-1],)]


def transform(
    function: Callable[..., Any],
    source: Pictures,
    result: Pictures,
    check: Callable[[Any, Any], object],
    target: Callable[[int], Target],
    peers: Mapping[str, Binder],
    **rest: Any,
) -> Case:
    """`check` gets the last image and its result. Peers take no stacks."""
    shape = list(source.shape)
    shape[1 + bool(source.count)] += 2 * source.window
    frame = noise(tuple(shape), np.dtype(TYPES[source.type]))
    images = source.view(frame) if source.window else frame
    layout = ("nhwc" if source.channels > 1 else "nhw") if source.count else None

    def bind(device: str, placed: Any) -> Callable[[], Any]:
        out = tercel.empty(result.shape, TYPES[result.type], device=device)
        return warmed(partial(function, placed, layout=layout, out=out, device=device))

    def check_last(results: Any) -> None:
        check(*((images[-1], results[source.count - 1]) if source.count else (images, results)))

    return Case(
        inputs=[frame],
        call=bind,
        queued=bind,
        waits=False,
        check=check_last,
        peers={} if source.count else peers,
        target=target(source.bytes + result.bytes),
        bytes_moved=source.bytes + result.bytes,
        view=source.view if source.window else None,
        **rest,
    )


def draw_pictures(
    generator: Any, types: tuple[str, ...], channels: tuple[int, ...], most_values: int
) -> Pictures:
    """Any size from 16 x 16 to 16384 a side; small ones perhaps as a stack."""
    sides = [int(2 ** generator.uniform(4, 14)) for _ in range(2)]
    channel_count, shortened = int(generator.choice(channels)), generator.integers(2)
    sides[shortened] = min(sides[shortened], most_values // (sides[1 - shortened] * channel_count))
    values = sides[0] * sides[1] * channel_count
    stacked = values < 2**17 and generator.random() < 0.5
    return Pictures(
        sides[0],
        sides[1],
        str(generator.choice(types)),
        channel_count,
        2**22 // values if stacked else None,
        generator.random() < 0.3,
    )
