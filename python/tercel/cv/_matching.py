"""Matching, and homographies."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

import tercel
from tercel.cv import _constants as constants
from tercel.cv._images import deliver
from tercel.cv._records import record_class

_PAIRS_FOR_A_HOMOGRAPHY = 4


class BFMatcher:
    """cv2.BFMatcher, for the one or two nearest neighbours by NORM_L2 or NORM_L2SQR."""

    def __init__(self, normType: int = constants.NORM_L2, crossCheck: bool = False) -> None:
        if normType not in (constants.NORM_L2, constants.NORM_L2SQR):
            raise NotImplementedError(f"tercel matches by NORM_L2 or NORM_L2SQR, not {normType}")
        self._power = 2 if normType == constants.NORM_L2SQR else 1
        self._cross_check = crossCheck

    @classmethod
    def create(cls, normType: int = constants.NORM_L2, crossCheck: bool = False) -> "BFMatcher":
        return cls(normType, crossCheck)

    def match(
        self, queryDescriptors: Any, trainDescriptors: Any, mask: Any = None
    ) -> Sequence[Any]:
        """Return the best DMatch of each query that has one."""
        rows = self.knnMatch(queryDescriptors, trainDescriptors, 1, mask, compactResult=True)
        return tuple(best for (best,) in rows)

    def knnMatch(
        self,
        queryDescriptors: Any,
        trainDescriptors: Any,
        k: int,
        mask: Any = None,
        compactResult: bool = False,
    ) -> Sequence[Sequence[Any]]:
        """Return up to `k` DMatch for each query, nearest first."""
        if k not in (1, 2):
            raise NotImplementedError(f"tercel finds the 1 or 2 nearest neighbours, not {k}")
        if mask is not None:
            raise NotImplementedError("tercel matches without a mask")
        if queryDescriptors is None:  # what a detector gives for no keypoints
            return ()
        rows: list[tuple[Any, ...]] = [()] * len(queryDescriptors)
        if rows and trainDescriptors is not None and len(trainDescriptors):
            make = record_class("DMatch")
            columns = self._search(queryDescriptors, trainDescriptors, k)
            for query, train, distance in zip(*(c.tolist() for c in columns), strict=True):
                rows[query] += (make(query, train, 0, distance**self._power),)
        return tuple(filter(None, rows) if compactResult else rows)

    def _search(self, query: Any, train: Any, k: int) -> Sequence[NDArray[Any]]:
        """The query index, train index and distance of each match."""
        if self._cross_check:
            matches: tercel.Matches = tercel.match(query, train, ratio=None, cross_check=True)
            return matches
        indices, distances = (np.asarray(array)[:, :k] for array in tercel.nearest(query, train))
        present = indices >= 0
        return present.nonzero()[0], indices[present], distances[present]


def findHomography(
    srcPoints: Any,
    dstPoints: Any,
    method: int = 0,
    ransacReprojThreshold: float = 3.0,
    mask: Any = None,
    maxIters: int = 2000,
    confidence: float = 0.995,
) -> tuple[NDArray[np.float64] | None, NDArray[np.uint8]]:
    """cv2.findHomography, by least squares (0) or RANSAC. The matrix is None if there is none."""
    if method not in (0, constants.RANSAC):
        raise NotImplementedError(f"tercel's methods are 0 and RANSAC, but not {method}")
    points, partners = (_plane_points(given) for given in (srcPoints, dstPoints))
    if len(points) < _PAIRS_FOR_A_HOMOGRAPHY:
        raise ValueError(f"a homography needs 4 pairs of points, but there are {len(points)}")
    threshold = ransacReprojThreshold if ransacReprojThreshold > 0 else 3.0
    found = tercel.estimate_transform(
        points,
        partners,
        threshold=threshold if method == constants.RANSAC else math.inf,
        confidence=confidence,
        max_iterations=maxIters,
        max_chance=1,
    )
    inliers = np.zeros(len(points), np.bool_) if found is None else found.inliers
    return found.matrix if found else None, deliver(inliers.astype(np.uint8)[:, None], mask)


def _plane_points(points: Any) -> NDArray[np.float64]:
    array = np.asarray(points, np.float64)
    return array.reshape(-1, array.shape[-1]) if array.size else array
