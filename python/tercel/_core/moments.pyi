from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tercel._types import Array, DeviceName, Images, Layout, Result

class Moments(NamedTuple):
    m00: Any
    m10: Any
    m01: Any
    m20: Any
    m11: Any
    m02: Any
    m30: Any
    m21: Any
    m12: Any
    m03: Any
    mu20: Any
    mu11: Any
    mu02: Any
    mu30: Any
    mu21: Any
    mu12: Any
    mu03: Any
    nu20: Any
    nu11: Any
    nu02: Any
    nu30: Any
    nu21: Any
    nu12: Any
    nu03: Any
    hu: Any

class Regions(NamedTuple):
    image: Result
    label: Result
    area: Result
    box: Result
    centroid: Result
    major_axis: Result
    minor_axis: Result
    orientation: Result
    m00: Result
    m10: Result
    m01: Result
    m20: Result
    m11: Result
    m02: Result
    m30: Result
    m21: Result
    m12: Result
    m03: Result
    mu20: Result
    mu11: Result
    mu02: Result
    mu30: Result
    mu21: Result
    mu12: Result
    mu03: Result
    nu20: Result
    nu11: Result
    nu02: Result
    nu30: Result
    nu21: Result
    nu12: Result
    nu03: Result
    hu: Result

def moments(
    image: Images,
    *,
    binary: bool = False,
    mask: Images | None = None,
    layout: Layout | None = None,
    out: Array | None = None,
    device: DeviceName | None = None,
) -> Any: ...
def polygon_moments(vertices: ArrayLike) -> Moments: ...
def hu_moments(normalised: ArrayLike) -> NDArray[np.float64]: ...
def label_moments(
    labels: Images,
    intensity: Images | None = None,
    *,
    layout: Layout | None = None,
    out: Array | None = None,
    count: Array | None = None,
    device: DeviceName | None = None,
) -> Regions: ...
