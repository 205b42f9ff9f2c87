"""HOG descriptors and detectors."""

import dataclasses
import os
from collections.abc import Callable
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tercel._core import hog as _run
from tercel._core import hog_detector as _detector
from tercel._types import Array, DeviceName, Images, Layout, Order, Result

#: Width and height, or one number for both.
Pair: TypeAlias = int | tuple[int, int]
Grouping: TypeAlias = Literal["clusters", "mean_shift", "nms", "none"]
Path: TypeAlias = str | os.PathLike[str]


def _weight_bytes(weights: ArrayLike | None) -> bytes | None:
    return None if weights is None else np.asarray(weights, np.float32).tobytes()


def _encoded(name: str | None) -> bytes | None:
    return None if name is None else name.encode()


@dataclasses.dataclass(frozen=True, kw_only=True, eq=False)
class Hog:
    """Histograms of oriented gradients, as cv2.HOGDescriptor() computes them.

    With weights it is also a detector. It never changes, so threads can share it; make variations
    with dataclasses.replace. Images are uint8, with 1, 3 or 4 channels.
    """

    window: Pair = (64, 128)
    block: Pair = (16, 16)
    block_stride: Pair = (8, 8)
    cell: Pair = (8, 8)
    bins: int = 9
    #: The bins span 360 degrees instead of 180.
    signed: bool = False
    #: Use the square roots of the pixels.
    gamma: bool = True
    #: Of a block's Gaussian. None is (block width + block height) / 8.
    sigma: float | None = None
    #: The threshold of L2-Hys normalisation.
    clip: float = 0.2
    max_levels: int = 64
    #: These two are kept for OpenCV's files, and have no effect.
    derivative_aperture: int = dataclasses.field(default=1, repr=False)
    histogram_norm_type: int = dataclasses.field(default=0, repr=False)
    #: One for each value of a descriptor in column order, then optionally a bias. Any sequence is
    #: taken, and becomes a read-only float32 array.
    weights: Any = dataclasses.field(default=None, repr=False)

    def __post_init__(self) -> None:
        *parameters, weights = (getattr(self, field.name) for field in dataclasses.fields(self))
        self._handle: object
        handle = _detector.create(*parameters, _weight_bytes(weights))
        settled = self._fields_of(handle) | {"sigma": self.sigma, "_handle": handle}
        for name, value in settled.items():
            object.__setattr__(self, name, value)

    @classmethod
    def _fields_of(cls, handle: object) -> dict[str, Any]:
        *parameters, weights = _detector.arguments(handle)
        values = *parameters, None if weights is None else np.frombuffer(weights, np.float32)
        return dict(zip((field.name for field in dataclasses.fields(Hog)), values, strict=True))

    @classmethod
    def _from_arguments(cls, *arguments: Any) -> "Hog":
        return cls(**cls._fields_of(_detector.create(*arguments)))

    def __reduce__(self) -> tuple[Callable[..., "Hog"], tuple[Any, ...]]:
        return self._from_arguments, _detector.arguments(self._handle)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Hog) and self.__reduce__()[1] == other.__reduce__()[1]

    def __hash__(self) -> int:
        return hash(self.__reduce__()[1])

    @classmethod
    def people(cls, variant: Literal["default", "daimler"] = "default") -> "Hog":
        """Return one of OpenCV's people detectors: 64 x 128, or Daimler's 48 x 96."""
        fields = cls._fields_of(_detector.people(variant))
        fields["sigma"] = None
        return cls(**fields)

    @classmethod
    def load(cls, path: Path, name: str | None = None) -> "Hog":
        """Read the first detector of an OpenCV file (YAML, XML or JSON), or the one so named."""
        return cls(**cls._fields_of(_detector.load(os.fsencode(path), _encoded(name))))

    def save(self, path: Path, name: str | None = None) -> None:
        """Write a file that cv2 loads. Its extension picks the format: .yml, .xml or .json."""
        _detector.save(self._handle, os.fsencode(path), _encoded(name))

    @property
    def descriptor_length(self) -> int:
        return _detector.descriptor_length(self._handle)

    def windows(
        self, *, width: int, height: int, stride: Pair | None = None, padding: Pair = 0
    ) -> NDArray[np.int32]:
        """Return the (x, y) corner of each window that compute() visits, as (rows, columns, 2)."""
        axes = _run.window_grid(self._handle, (width, height), stride, padding)
        x, y = (first + step * np.arange(count, dtype=np.int32) for first, count, step in axes)
        return np.stack(np.meshgrid(x, y), axis=-1)

    def compute(
        self,
        image: Images,
        *,
        stride: Pair | None = None,
        padding: Pair = 0,
        locations: ArrayLike | None = None,
        by: Literal["column", "row"] = "column",
        order: Order = "bgr",
        layout: Layout | None = None,
        out: Array | None = None,
        device: DeviceName | None = None,
    ) -> Result:
        """Return float32 descriptors, a row for each window, beside the image.

        Windows are `stride` apart, by default a cell, row by row; or at the (x, y) corners in
        `locations`, where one that leaves the padded image gets zeros. `by` orders the blocks
        within a descriptor. The rows of a batch follow each other, so crops give one each.
        """
        scan = stride, padding, locations, order
        return _run.compute(self._handle, image, *scan, by, layout, out, device)

    def blocks(
        self,
        image: Images,
        *,
        padding: Pair = 0,
        order: Order = "bgr",
        layout: Layout | None = None,
        out: Array | None = None,
        device: DeviceName | None = None,
    ) -> Result:
        """Return each normalised block once, as (rows, columns, values), beside the image."""
        return _run.blocks(self._handle, image, None, padding, None, order, layout, out, device)

    def score(
        self,
        image: Images,
        *,
        stride: Pair | None = None,
        padding: Pair = 0,
        locations: ArrayLike | None = None,
        order: Order = "bgr",
        layout: Layout | None = None,
        out: Array | None = None,
        device: DeviceName | None = None,
    ) -> Result:
        """Return the score of each window of compute(), as (rows, columns), beside the image.

        With `locations` there is a score for each: minus infinity if it leaves the padded image.
        """
        scan = stride, padding, locations, order
        return _run.score(self._handle, image, *scan, layout, out, device)

    def detect(
        self,
        image: Images,
        *,
        threshold: float = 0.0,
        stride: Pair | None = None,
        padding: Pair = 0,
        scale: float = 1.05,
        locations: ArrayLike | None = None,
        grouping: Grouping | None = "clusters",
        group_threshold: float = 2,
        eps: float = 0.2,
        overlap: float = 0.3,
        trim: bool | Pair = False,
        clip: bool = True,
        order: Order = "bgr",
        layout: Layout | None = None,
        device: DeviceName | None = None,
    ) -> Any:
        """Return the Detections, boxes and scores, as detectMultiScale does; a list for a batch.

        Windows are `stride` apart, by default the block stride, on levels that shrink by `scale`;
        1 gives one level, and allows `locations`. Those that score `threshold` are grouped: as in
        group_boxes(), or by "mean_shift". `trim` removes a margin, in pixels of the window, from
        each side of the boxes: True means an eighth of its height. `clip` cuts them to the image.
        """
        scan = stride, padding, locations, order
        groups = grouping or "none", group_threshold, eps, overlap
        fitting = (trim, None, clip) if isinstance(trim, bool) else (np.any(trim), trim, clip)
        return _run.detect(
            self._handle, image, *scan, threshold, scale, *groups, *fitting, layout, device
        )
