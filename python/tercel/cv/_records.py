"""KeyPoint and DMatch.

cv2's drawing functions take only cv2's own classes, so those are used if cv2 is installed."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

_NO_DISTANCE = float(np.finfo(np.float32).max)


@dataclasses.dataclass(init=False, slots=True, eq=False)
class KeyPoint:
    """cv2.KeyPoint, where there is no cv2."""

    pt: tuple[float, float]
    size: float
    angle: float
    response: float
    octave: int
    class_id: int

    def __init__(
        self,
        x: float = 0.0,
        y: float = 0.0,
        size: float = 0.0,
        angle: float = -1.0,
        response: float = 0.0,
        octave: int = 0,
        class_id: int = -1,
    ) -> None:
        self.pt, self.size, self.angle, self.response = (x, y), size, angle, response
        self.octave, self.class_id = octave, class_id

    @staticmethod
    def convert(keypoints: Sequence["KeyPoint"]) -> NDArray[np.float32]:
        """The positions, as rows of x and y."""
        return np.array([keypoint.pt for keypoint in keypoints], np.float32).reshape(-1, 2)


@dataclasses.dataclass(init=False, slots=True, eq=False)
class DMatch:
    """cv2.DMatch, where there is no cv2."""

    queryIdx: int
    trainIdx: int
    imgIdx: int
    distance: float

    def __init__(self, _queryIdx: int = -1, _trainIdx: int = -1, *rest: Any) -> None:
        """`rest` is the distance, or the image's index and the distance."""
        self.queryIdx, self.trainIdx = _queryIdx, _trainIdx
        self.imgIdx, self.distance = rest if len(rest) > 1 else (-1, *(rest or [_NO_DISTANCE]))


@functools.cache
def record_class(name: str) -> Any:
    try:
        import cv2
    except ImportError:
        return globals()[name]
    return getattr(cv2, name)
