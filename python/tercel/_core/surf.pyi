from collections.abc import Sequence
from typing import TypeAlias

from tercel._types import Array, DeviceName, Images, Layout, Order, Result

_Found: TypeAlias = tuple[Result, Result, Result]

def find(
    image: Images,
    threshold: float,
    octaves: int,
    layers: int,
    extended: bool,
    upright: bool,
    order: Order,
    limit: int | None = None,
    low: float | None = None,
    high: float | None = None,
    mask: Images | None = None,
    describe: bool = False,
    layout: Layout | None = None,
    device: DeviceName | None = None,
) -> _Found | list[_Found]: ...
def describe(
    image: Images,
    threshold: float,
    octaves: int,
    layers: int,
    extended: bool,
    upright: bool,
    order: Order,
    limit: int | None = None,
    low: float | None = None,
    high: float | None = None,
    keypoints: Array | None = None,
    counts: Sequence[int] | None = None,
    layout: Layout | None = None,
    device: DeviceName | None = None,
) -> _Found | list[_Found]: ...
def find_into(
    image: Images,
    threshold: float,
    octaves: int,
    layers: int,
    extended: bool,
    upright: bool,
    order: Order,
    limit: int | None = None,
    low: float | None = None,
    high: float | None = None,
    mask: Images | None = None,
    capacity: int = 0,
    keypoints: Array | None = None,
    descriptors: Array | None = None,
    counts: Array | None = None,
    layout: Layout | None = None,
    device: DeviceName | None = None,
) -> None: ...
def value_range(
    image: Images, layout: Layout | None = None, device: DeviceName | None = None
) -> tuple[float, float]: ...
