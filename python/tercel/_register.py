"""Transforms between two sets of points, or two images."""

from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tercel._core import register as _core
from tercel._surf import Surf
from tercel._types import Array, DeviceName, Layout, Order

Model: TypeAlias = Literal["translation", "rigid", "similarity", "affine", "homography"]

_DEFAULT_SURF = Surf(threshold=400)


class Transform(NamedTuple):
    matrix: NDArray[np.float64]
    """3 x 3; it takes (x, y, 1) in `a` to a multiple of (x, y, 1) in `b`."""
    inliers: NDArray[np.bool_]
    """Whether each pair agrees with it."""
    residual: float
    """The inliers' root mean square error."""


class Registration(NamedTuple):
    """A Transform between images, with the positions of the matches that `inliers` refers to."""

    matrix: NDArray[np.float64]
    inliers: NDArray[np.bool_]
    residual: float
    points_a: NDArray[np.float32]
    points_b: NDArray[np.float32]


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


def register(
    a: Array,
    b: Array,
    *,
    model: Model = "homography",
    surf: Surf = _DEFAULT_SURF,
    ratio: float | None = 0.75,
    cross_check: bool = False,
    threshold: float = 3.0,
    confidence: float = 0.999,
    max_iterations: int = 10_000,
    max_chance: float = 1e-4,
    seed: int = 0,
    order: Order = "bgr",
    layout: Layout | None = None,
    device: DeviceName | None = None,
) -> Registration | None:
    """Find the transform from the pixels of image `a` to those of `b`, or return None for no match.

    It extracts features with `surf`, matches those of equal sign as match() does, and goes on as
    estimate_transform(). Images deeper than uint8 share one range, unless `surf` has its own. If
    faint images give no match, a twentieth of the SURF threshold is tried too.
    """
    if not hasattr(_core, "register_images"):
        raise NotImplementedError("this tercel was built without SURF (TERCEL_SURF=OFF)")
    estimate = model, threshold, confidence, max_iterations, max_chance, seed
    found = _core.register_images(
        a, *surf._options(order), b, *estimate, ratio, cross_check, layout, device
    )
    if found is None:
        return None
    matrix, inliers, residual, points_a, points_b = found
    return Registration(matrix, inliers != 0, residual, points_a.copy(), points_b.copy())
