from typing import Any

import numpy as np
from numpy.typing import NDArray

from tercel._types import DeviceName

def estimate_transform(
    a: NDArray[np.float64],
    b: NDArray[np.float64],
    model: str,
    threshold: float,
    confidence: float,
    max_iterations: int,
    max_chance: float,
    seed: int,
    device: DeviceName | None = None,
) -> tuple[NDArray[np.float64], NDArray[np.uint8], float] | None: ...
def register_images(
    *arguments: Any,
) -> (
    tuple[NDArray[np.float64], NDArray[np.int32], float, NDArray[np.float32], NDArray[np.float32]]
    | None
): ...
