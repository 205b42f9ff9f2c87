from typing import Any, Literal, NamedTuple

from tercel._types import Array, DeviceName, Images, Layout

class Extremes(NamedTuple):
    min: Any
    max: Any
    min_loc: Any
    max_loc: Any

def norm(
    a: Images,
    b: Images | None = None,
    *,
    kind: Literal["inf", "l1", "l2", "l2sqr"] = "l2",
    mask: Images | None = None,
    relative: bool = False,
    layout: Layout | None = None,
    out: Array | None = None,
    device: DeviceName | None = None,
) -> Any: ...
def min_max_loc(
    image: Images,
    *,
    mask: Images | None = None,
    all_channels: bool = False,
    layout: Layout | None = None,
    out: Array | None = None,
    device: DeviceName | None = None,
) -> Any: ...
