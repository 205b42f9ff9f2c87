"""SURF keypoints and descriptors."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tercel import _core
from tercel._features import Features, Keypoints
from tercel._types import Array, DeviceName, Images, Layout, Order, Result


def _part() -> Any:
    if not hasattr(_core, "surf"):
        raise NotImplementedError("this tercel was built without SURF (TERCEL_SURF=OFF)")
    return _core.surf


def _keypoints(reals: Result, integers: Result, _: None) -> Keypoints:
    return Keypoints(reals, integers)


def _features(reals: Result, integers: Result, descriptors: Result) -> Features:
    return Features(Keypoints(reals, integers), descriptors)


def _each(make: Callable[..., Any], found: Any) -> Any:
    return [make(*one) for one in found] if isinstance(found, list) else make(*found)


def _records(keypoints: Keypoints | ArrayLike) -> Result:
    return (
        keypoints if isinstance(keypoints, Keypoints) else Keypoints.from_array(keypoints)
    ).records


@dataclasses.dataclass(frozen=True, kw_only=True)
class Surf:
    """SURF, with the results of OpenCV's CPU code. One object can serve many threads.

    Images are uint8, uint16, int16, float32 or float64, with 1, 3 or 4 channels. Results lie beside
    the image, on the host or its GPU. A batch gives a list, with an item for each image.
    """

    #: A keypoint's response exceeds it.
    threshold: float = 100.0
    octaves: int = 4
    #: Searched in each octave.
    layers: int = 3
    #: 128 values in a descriptor instead of 64.
    extended: bool = False
    #: Give every keypoint the angle 270 instead of measuring one.
    upright: bool = False
    #: Keep only this many of each image's strongest keypoints.
    limit: int | None = None
    #: The values that become 0 and 255 in an image deeper than uint8. None is each one's range_of.
    range: tuple[float, float] | None = None

    def _options(self, order: Order) -> tuple[Any, ...]:
        low, high = (None, None) if self.range is None else self.range
        detector = self.threshold, self.octaves, self.layers, self.extended, self.upright
        return *detector, order, self.limit, low, high

    def detect(
        self,
        image: Images,
        mask: Images | None = None,
        *,
        order: Order = "bgr",
        layout: Layout | None = None,
        device: DeviceName | None = None,
    ) -> Any:
        """Return the Keypoints, strongest first, with their angles.

        A keypoint needs its own pixel of `mask`, and half of its filter's square, to be non-zero.
        """
        found = _part().find(image, *self._options(order), mask, False, layout, device)
        return _each(_keypoints, found)

    def extract(
        self,
        image: Images,
        mask: Images | None = None,
        *,
        order: Order = "bgr",
        layout: Layout | None = None,
        device: DeviceName | None = None,
    ) -> Any:
        """Return the Features: the keypoints of detect(), and their descriptors."""
        found = _part().find(image, *self._options(order), mask, True, layout, device)
        return _each(_features, found)

    def describe(
        self,
        image: Images,
        keypoints: Keypoints | ArrayLike | Sequence[Keypoints | ArrayLike],
        *,
        order: Order = "bgr",
        layout: Layout | None = None,
        device: DeviceName | None = None,
    ) -> Any:
        """Return the Features of the given Keypoints, or rows of x, y and size; one set an image.

        Angles are measured anew. Keypoints too large for the image or far outside it are left out.
        """
        given: Any = keypoints
        is_batch = isinstance(image, list | tuple) or (layout or "").startswith("n")
        sets = [_records(one) for one in (given if is_batch else [given])]
        records = sets[0] if len(sets) == 1 else np.concatenate([_records([]), *sets])
        counts = [len(one) for one in sets]
        found = _part().describe(image, *self._options(order), records, counts, layout, device)
        return _each(_features, found)

    def extract_into(
        self,
        image: Images,
        mask: Images | None = None,
        *,
        keypoints: Result,
        descriptors: Array | None = None,
        counts: Array,
        order: Order = "bgr",
        layout: Layout | None = None,
        device: DeviceName | None = None,
    ) -> None:
        """extract() into fixed arrays. On a GPU it does not wait, and a CUDA graph can capture it.

        `keypoints` is (capacity, 7) float32, and receives Keypoints.records, image after image.
        `descriptors` has as many rows. `counts` is int32, with an entry for each image: if they add
        up to more than the capacity, the other two arrays are unspecified.
        """
        outputs = len(keypoints), keypoints, descriptors, counts
        _part().find_into(image, *self._options(order), mask, *outputs, layout, device)

    @staticmethod
    def range_of(
        image: Images, *, layout: Layout | None = None, device: DeviceName | None = None
    ) -> tuple[float, float]:
        """Return the 0.1th and 99.9th percentiles of a sample of an image's finite values.

        For a batch it spans those of all the images: as `range`, it makes them comparable.
        """
        low, high = _part().value_range(image, layout, device)
        return low, high
