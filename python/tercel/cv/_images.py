"""The one-pass operations."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

import tercel
from tercel.cv import _constants as constants

_Array = TypeVar("_Array")

_INT64 = np.dtype(np.int64)
_NORM_KINDS: dict[int, Literal["inf", "l1", "l2", "l2sqr"]] = {
    constants.NORM_INF: "inf",
    constants.NORM_L1: "l1",
    constants.NORM_L2: "l2",
    constants.NORM_L2SQR: "l2sqr",
}
_NORM_TYPES = (int, np.integer, type(None))
_SUM_TYPES = {
    constants.CV_32S: np.int32,
    constants.CV_32F: np.float32,
    constants.CV_64F: np.float64,
}
_MOMENT_NAMES = tercel.Moments.__match_args__[:-1]  # all but Hu's
_NORMALISED_NAMES = [name for name in _MOMENT_NAMES if name.startswith("nu")]


def as_matrix(array: Any, any_dimensions: bool = False) -> Any:
    """Reads an argument as cv2 does: a vector is a column, and a lone channel has no axis."""
    dimensions = getattr(array, "ndim", None)
    if dimensions is None:
        is_numbers = isinstance(array, tuple | list | int | float)
        return as_matrix(np.array(array, np.float64, ndmin=1)) if is_numbers else array
    if array.dtype is _INT64 and isinstance(array, np.ndarray):
        narrow = array.astype(np.int32)
        array = narrow if np.array_equal(narrow, array) else array.astype(np.float64)
    if dimensions == 2:
        return array
    if dimensions == 1:
        return array.reshape((-1, 1))
    if dimensions > 3 and any_dimensions:
        return array.reshape((len(array), -1))
    return array[..., 0] if dimensions == 3 and array.shape[2] == 1 else array


def deliver(result: _Array, destination: Any) -> _Array:
    """cv2 fills a destination that fits, and quietly ignores one that does not."""
    if isinstance(destination, np.ndarray) and isinstance(result, np.ndarray):
        target = destination[..., 0] if destination.shape == (*result.shape, 1) else destination
        if (target.shape, target.dtype) == (result.shape, result.dtype):
            target[...] = result
            return cast(_Array, destination)
    return result


def resize(
    src: Any,
    dsize: Sequence[int] | None,
    dst: Any = None,
    fx: float = 0,
    fy: float = 0,
    interpolation: int = constants.INTER_LINEAR,
) -> Any:
    """cv2.resize, for `interpolation=INTER_AREA` only. As in cv2, that is not the default."""
    if interpolation != constants.INTER_AREA:
        raise NotImplementedError(
            f"tercel resizes only with interpolation=INTER_AREA, not {interpolation}"
            " (cv2's default is INTER_LINEAR)"
        )
    width, height = (0, 0) if dsize is None else dsize
    if width > 0 and height > 0:
        result = tercel.resize_area(as_matrix(src), width=width, height=height)
    else:
        result = tercel.resize_area(as_matrix(src), fx=fx, fy=fy)
    return result if dst is None else deliver(result, dst)


def _norm(src1: Any, src2: Any, normType: int | None = None, mask: Any = None) -> float:
    flags = constants.NORM_L2 if normType is None else normType
    kind = _NORM_KINDS.get(flags & ~constants.NORM_RELATIVE)
    if kind is None:
        raise NotImplementedError(f"tercel has NORM_INF, L1, L2 and L2SQR, but not norm {flags}")
    result: float = tercel.norm(
        as_matrix(src1, any_dimensions=True),
        src2 if src2 is None else as_matrix(src2, any_dimensions=True),
        kind=kind,
        mask=mask if mask is None else as_matrix(mask),
        relative=src2 is not None and flags & constants.NORM_RELATIVE != 0,
    )
    return result


def norm(src1: Any, *arguments: Any, **keywords: Any) -> float:
    """cv2.norm: `norm(src1, normType, mask)`, or `norm(src1, src2, normType, mask)`."""
    has_second = not isinstance(arguments[0], _NORM_TYPES) if arguments else "src2" in keywords
    if has_second:
        return _norm(src1, *arguments, **keywords)
    return _norm(src1, None, *arguments, **keywords)


def minMaxLoc(src: Any, mask: Any = None) -> tuple[float, float, tuple[int, int], tuple[int, int]]:
    """cv2.minMaxLoc: the least and greatest values, and their positions as (x, y)."""
    extremes: tercel.Extremes = tercel.min_max_loc(
        as_matrix(src), mask=mask if mask is None else as_matrix(mask)
    )
    return extremes


def _is_contour(array: Any) -> bool:
    if not (isinstance(array, np.ndarray) and array.shape[-1] == 2):
        return False
    return array.dtype in (np.int32, np.float32) and (array.ndim == 2 or 1 in array.shape[:2])


def moments(array: Any, binaryImage: bool = False) -> dict[str, float]:
    """cv2.moments, of an image or a contour.

    As in cv2, an int32 or float32 array with two columns is a contour. tercel.moments takes it as
    an image.
    """
    array = as_matrix(array)
    if _is_contour(array):
        values = tercel.polygon_moments(array.reshape(-1, 2))
    else:
        values = tercel.moments(array, binary=binaryImage)
    return dict(zip(_MOMENT_NAMES, values, strict=False))


def HuMoments(m: Mapping[str, float], hu: Any = None) -> NDArray[np.float64]:
    """cv2.HuMoments: the seven invariants, as a column."""
    return deliver(tercel.hu_moments([m[name] for name in _NORMALISED_NAMES])[:, None], hu)


def _sum_type(depth: int) -> Any:
    if depth > 0 and depth not in _SUM_TYPES:
        raise NotImplementedError(f"sums are CV_32S, CV_32F or CV_64F, but not depth {depth}")
    return _SUM_TYPES.get(depth)


def integral(src: Any, sum: Any = None, sdepth: int = -1) -> Any:
    """cv2.integral. Where cv2's int32 sums would wrap, the default type is int64."""
    table = tercel.integral(as_matrix(src), dtype=None if sdepth == -1 else _sum_type(sdepth))
    return table if sum is None else deliver(table, sum)


def integral2(
    src: Any, sum: Any = None, sqsum: Any = None, sdepth: int = -1, sqdepth: int = -1
) -> tuple[Any, Any]:
    """cv2.integral2: the tables of sums and of sums of squares."""
    squares = tercel.integral(as_matrix(src), squared=True, dtype=_sum_type(sqdepth))
    return integral(src, sum, sdepth), deliver(squares, sqsum)
