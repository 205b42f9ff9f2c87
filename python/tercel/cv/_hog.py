"""HOG, and the grouping of boxes."""

import dataclasses
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

import tercel

Size: TypeAlias = Sequence[int]

# cv2's attributes and tercel.Hog's, in the order of cv2's constructor.
_PARAMETERS = {
    "winSize": "window",
    "blockSize": "block",
    "blockStride": "block_stride",
    "cellSize": "cell",
    "nbins": "bins",
    "derivAperture": "derivative_aperture",
    "winSigma": "sigma",
    "histogramNormType": "histogram_norm_type",
    "L2HysThreshold": "clip",
    "gammaCorrection": "gamma",
    "nlevels": "max_levels",
    "signedGradient": "signed",
}
_GEOMETRY = {"window", "block", "block_stride", "cell", "bins"}


def _vector(array: Any, dtype: Any = None) -> Any:
    """cv2 returns an empty vector as an empty tuple."""
    return np.array(array, dtype) if len(array) else ()


def _scan(stride: Size | None, padding: Size | None, locations: Any = None) -> dict[str, Any]:
    has_locations = locations is not None and len(locations) > 0
    return {
        "stride": None if stride is None or not any(stride) else stride,
        "padding": 0 if padding is None else tuple(max(side, 0) for side in padding),
        "locations": np.reshape(locations, (-1, 2)) if has_locations else None,
    }


def _given_parameters(arguments: Sequence[Any], keywords: dict[str, Any]) -> dict[str, Any]:
    names = {f"_{theirs}": ours for theirs, ours in _PARAMETERS.items()}
    given = dict(zip(names.values(), arguments, strict=False))
    given |= {names[name]: value for name, value in keywords.items() if name in names}
    if len(given) != len(arguments) + len(keywords) or not given.keys() >= _GEOMETRY:
        raise TypeError(f"HOGDescriptor takes nothing, a file name, or 5 to 12 of {list(names)}")
    return given


class HOGDescriptor:
    """cv2.HOGDescriptor: made from nothing, from a file's name, or from its parameters."""

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        if not arguments and not keywords:
            self._hog = tercel.Hog()
        elif len(arguments) + len(keywords) == 1:
            self.load(*arguments, **keywords)
        else:  # this constructor of cv2's has gamma off by default
            self._hog = tercel.Hog(**{"gamma": False} | _given_parameters(arguments, keywords))

    def __getattr__(self, name: str) -> Any:
        if name not in _PARAMETERS:
            raise AttributeError(f"tercel's HOGDescriptor has no {name!r}")
        value = getattr(self._hog, _PARAMETERS[name])
        return -1.0 if value is None else value

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _PARAMETERS:
            raise AttributeError(f"{name} is read-only; pass it to the constructor")
        super().__setattr__(name, value)

    @property
    def svmDetector(self) -> Any:
        return () if self._hog.weights is None else self._hog.weights.copy()

    @staticmethod
    def getDefaultPeopleDetector() -> NDArray[np.float32]:
        return np.array(tercel.Hog.people().weights)

    @staticmethod
    def getDaimlerPeopleDetector() -> NDArray[np.float32]:
        return np.array(tercel.Hog.people("daimler").weights)

    def setSVMDetector(self, svmdetector: ArrayLike) -> None:
        weights = svmdetector if np.size(svmdetector) else None
        self._hog = dataclasses.replace(self._hog, weights=weights)

    def checkDetectorSize(self) -> bool:
        """Always true, as setSVMDetector refuses any other size."""
        return True

    def getDescriptorSize(self) -> int:
        return self._hog.descriptor_length

    def getWinSigma(self) -> float:
        return float(self.winSigma if self.winSigma > 0 else sum(self.blockSize) / 8)

    def load(self, filename: str, objname: str = "") -> bool:
        self._hog = tercel.Hog.load(filename, objname or None)
        return True

    def save(self, filename: str, objname: str = "") -> None:
        self._hog.save(filename, objname or None)

    def compute(
        self,
        img: Any,
        winStride: Size | None = None,
        padding: Size | None = None,
        locations: Any = None,
    ) -> Any:
        """Return the descriptors of all windows, as one vector beside the image."""
        descriptors = self._hog.compute(img, **_scan(winStride, padding, locations))
        return descriptors.reshape(-1) if descriptors.size else ()

    def detect(
        self,
        img: Any,
        hitThreshold: float = 0,
        winStride: Size | None = None,
        padding: Size | None = None,
        searchLocations: Any = None,
    ) -> tuple[Any, Any]:
        """Return the corners and scores of the hits at the image's own scale."""
        if self._hog.weights is None:
            return (), ()
        scan = _scan(winStride, padding, searchLocations)
        if scan["stride"] is None:
            scan["stride"] = self._hog.cell
        boxes, scores = self._hog.detect(
            img, threshold=hitThreshold, scale=1, grouping=None, clip=False, **scan
        )
        return _vector(boxes[:, :2]), _vector(scores)

    def detectMultiScale(
        self,
        img: Any,
        hitThreshold: float = 0,
        winStride: Size | None = None,
        padding: Size | None = None,
        scale: float = 1.05,
        groupThreshold: float = 2.0,
        useMeanshiftGrouping: bool = False,
    ) -> tuple[Any, Any]:
        """Return the grouped boxes and their scores."""
        if self._hog.weights is None:
            return (), ()
        boxes, scores = self._hog.detect(
            img,
            threshold=hitThreshold,
            scale=scale,
            grouping="mean_shift" if useMeanshiftGrouping else "clusters",
            group_threshold=groupThreshold,
            **_scan(winStride, padding),
        )
        return _vector(boxes), _vector(scores)


def groupRectangles(rectList: ArrayLike, groupThreshold: int, eps: float = 0.2) -> tuple[Any, Any]:
    """cv2.groupRectangles: the merged boxes, and how many went into each."""
    given = np.reshape(rectList, (-1, 4))
    boxes, counts = tercel.group_boxes(
        given, np.ones(len(given)), method="rectangles", threshold=groupThreshold, eps=eps
    )
    return _vector(boxes), _vector(counts, np.int32)
