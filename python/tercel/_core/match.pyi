from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tercel._types import Array, DeviceName, Result

class Neighbours(NamedTuple):
    indices: Result
    distances: Result

class Matches(NamedTuple):
    query: NDArray[np.int32]
    train: NDArray[np.int32]
    distance: NDArray[np.float32]

def nearest(
    query: Array,
    train: Array,
    query_signs: Array | None = None,
    train_signs: Array | None = None,
    out: Array | None = None,
    device: DeviceName | None = None,
) -> Neighbours: ...
def match(
    query: Array,
    train: Array,
    query_signs: Array | None = None,
    train_signs: Array | None = None,
    ratio: float | None = None,
    cross_check: bool = False,
    device: DeviceName | None = None,
) -> Matches: ...
