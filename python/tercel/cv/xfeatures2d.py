"""cv2.xfeatures2d, of which tercel has SURF."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

import tercel
from tercel.cv import _constants as constants
from tercel.cv._images import deliver
from tercel.cv._records import record_class

__all__ = ["SURF", "SURF_create"]


def _keypoint_objects(keypoints: tercel.Keypoints) -> Sequence[Any]:
    on_host = tercel.Keypoints(keypoints.records)
    fields = on_host.x, on_host.y, on_host.size, on_host.angle, on_host.response
    columns = (column.tolist() for column in (*fields, on_host.octave, on_host.laplacian))
    return tuple(map(record_class("KeyPoint"), *columns))


def _pair(features: tercel.Features, destination: Any) -> tuple[Sequence[Any], Any]:
    keypoints = _keypoint_objects(features.keypoints)
    return keypoints, deliver(features.descriptors, destination) if keypoints else None


class SURF:
    """cv2.xfeatures2d.SURF. Descriptors lie beside the image, and are None if there are none."""

    def __init__(
        self,
        hessianThreshold: float = 100,
        nOctaves: int = 4,
        nOctaveLayers: int = 3,
        extended: bool = False,
        upright: bool = False,
    ) -> None:
        self._surf = tercel.Surf(
            threshold=hessianThreshold,
            octaves=nOctaves,
            layers=nOctaveLayers,
            extended=bool(extended),
            upright=bool(upright),
        )

    @classmethod
    def create(cls, *arguments: Any, **keywords: Any) -> "SURF":
        return cls(*arguments, **keywords)

    def detect(self, image: Any, mask: Any = None) -> Sequence[Any]:
        """Return the keypoints; for a list of images, those of each."""
        found = self._surf.detect(image, mask)
        if isinstance(found, list):
            return tuple(map(_keypoint_objects, found))
        return _keypoint_objects(found)

    def compute(self, image: Any, keypoints: Any, descriptors: Any = None) -> tuple[Any, Any]:
        """Return the keypoints that can be described, and their descriptors."""
        if isinstance(image, list | tuple):
            pairs = [self.compute(*one) for one in zip(image, keypoints, strict=True)]
            return tuple(kept for kept, _ in pairs), tuple(values for _, values in pairs)
        rows = [(*k.pt, k.size, k.angle, k.response, k.octave, k.class_id) for k in keypoints or ()]
        return _pair(self._surf.describe(image, np.array(rows, np.float32)), descriptors)

    def detectAndCompute(
        self, image: Any, mask: Any, descriptors: Any = None, useProvidedKeypoints: bool = False
    ) -> tuple[Sequence[Any], Any]:
        """Return the keypoints and their descriptors."""
        if useProvidedKeypoints:  # as in cv2, there is no way to provide any
            return (), None
        return _pair(self._surf.extract(image, mask), descriptors)

    def descriptorSize(self) -> int:
        return 128 if self._surf.extended else 64

    def descriptorType(self) -> int:
        return constants.CV_32F

    def defaultNorm(self) -> int:
        return constants.NORM_L2

    def getHessianThreshold(self) -> float:
        return float(self._surf.threshold)

    def getNOctaves(self) -> int:
        return self._surf.octaves

    def getNOctaveLayers(self) -> int:
        return self._surf.layers

    def getExtended(self) -> bool:
        return self._surf.extended

    def getUpright(self) -> bool:
        return self._surf.upright

    def setHessianThreshold(self, hessianThreshold: float) -> None:
        self._surf = dataclasses.replace(self._surf, threshold=hessianThreshold)

    def setNOctaves(self, nOctaves: int) -> None:
        self._surf = dataclasses.replace(self._surf, octaves=nOctaves)

    def setNOctaveLayers(self, nOctaveLayers: int) -> None:
        self._surf = dataclasses.replace(self._surf, layers=nOctaveLayers)

    def setExtended(self, extended: bool) -> None:
        self._surf = dataclasses.replace(self._surf, extended=bool(extended))

    def setUpright(self, upright: bool) -> None:
        self._surf = dataclasses.replace(self._surf, upright=bool(upright))


SURF_create = SURF
