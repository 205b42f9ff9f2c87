"""Transforms between two sets of points, or two images."""

from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tercel._core import register as _core
from tercel._types import DeviceName

Model: TypeAlias = Literal["translation", "rigid", "similarity", "affine", "homography"]


class Transform(NamedTuple):
    matrix: NDArray[np.float64]
    """3 x 3; it takes (x, y, 1) in `a` to a multiple of (x, y, 1) in `b`."""
    inliers: NDArray[np.bool_]
    """Whether each pair agrees with it."""
    residual: float
    """The inliers' root mean square error."""


def _points(points: ArrayLike) -> NDArray[np.float64]:
    """Also takes cv2's shape, (count, 1, 2), and an empty list."""
    array = np.asarray(points, np.float64)
    return array.reshape(-1, 2) if array.shape[1:] == (1, 2) or array.size == 0 else array


def estimate_transform(
    a: ArrayLike,
    b: ArrayLike,
    *,
    model: Model = "homography",
    threshold: float = 3.0,
    confidence: float = 0.999,
    max_iterations: int = 10_000,
    max_chance: float = 1e-4,
    seed: int = 0,
    device: DeviceName | None = None,
) -> Transform | None:
    """Find the transform that takes most points of `a` to their partners in `b`, or return None.

    A pair is an inlier if it is off by at most `threshold`; math.inf gives the least-squares fit to
    all pairs. Sampling stops at `confidence` or `max_iterations`. The result is None if unrelated
    points would give one as well supported with a probability above `max_chance`, or if its inliers
    leave it undetermined; `max_chance=1` accepts any. The work is done on the CPU.
    """
    options = model, threshold, confidence, max_iterations, max_chance, seed
    found = _core.estimate_transform(_points(a), _points(b), *options, device)
    if found is None:
        return None
    matrix, inliers, residual = found
    return Transform(matrix, inliers.view(np.bool_), residual)
