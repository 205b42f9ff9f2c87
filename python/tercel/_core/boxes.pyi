from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

__all__ = ["Detections", "group_boxes"]

class Detections(NamedTuple):
    boxes: NDArray[np.int32]
    scores: NDArray[np.float64]

def group_boxes(
    boxes: ArrayLike,
    scores: ArrayLike | None = None,
    *,
    method: Literal["clusters", "rectangles", "nms", "none"] = "clusters",
    threshold: float = 2,
    eps: float = 0.2,
    overlap: float = 0.3,
) -> Detections: ...
