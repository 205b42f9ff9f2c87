"""Keypoints, and the descriptors that go with them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tercel._types import Result

_REAL_FIELDS = 5


class Keypoints:
    """A sequence of keypoints, on the host or a GPU. Each field is an array that views them all.

    `records` is (N, 7) float32: each row is a tc_keypoint, whose last two words are integers.
    np.asarray(keypoints) gives the seven fields as numbers, in the order of the properties.
    """

    __slots__ = ("_integers", "records")

    def __init__(self, records: Result, integers: Result = None) -> None:
        """`integers` views the same memory as int32. Without it, `records` comes to the host."""
        self.records: Result = np.asarray(records) if integers is None else records
        self._integers = self.records.view(np.int32) if integers is None else integers

    @classmethod
    def from_array(cls, fields: ArrayLike) -> "Keypoints":
        """Make keypoints from rows of x, y and size, and optionally the four other fields."""
        given = np.asarray(fields, np.float32)
        given = given.reshape(0, 3) if given.size == 0 else given
        if given.ndim != 2 or given.shape[1] not in (3, 7):
            raise ValueError(f"keypoints must have 3 or 7 columns, but has the shape {given.shape}")
        records = np.zeros((len(given), 7), np.float32)
        records[:, : given.shape[1]] = given
        records.view(np.int32)[:, _REAL_FIELDS:] = records[:, _REAL_FIELDS:].astype(np.int32)
        return cls(records)

    @property
    def x(self) -> Result:
        return self.records[:, 0]

    @property
    def y(self) -> Result:
        return self.records[:, 1]

    @property
    def size(self) -> Result:
        """The side of the filter that found each, in pixels."""
        return self.records[:, 2]

    @property
    def angle(self) -> Result:
        """Degrees from +x towards +y."""
        return self.records[:, 3]

    @property
    def response(self) -> Result:
        return self.records[:, 4]

    @property
    def octave(self) -> Result:
        return self._integers[:, 5]

    @property
    def laplacian(self) -> Result:
        """+1 for a dark blob and -1 for a bright one."""
        return self._integers[:, 6]

    @property
    def xy(self) -> Result:
        """The positions, as (N, 2)."""
        return self.records[:, :2]

    def __len__(self) -> int:
        return len(self.records)

    def __getitem__(self, key: slice | ArrayLike) -> "Keypoints":
        """A slice is a view. Indices or booleans give a copy on the host."""
        if isinstance(key, slice):
            return Keypoints(self.records[key], self._integers[key])
        return Keypoints(np.atleast_2d(np.asarray(self.records)[np.asarray(key)]))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("keypoints cannot become an array of numbers without a copy")
        fields = np.array(self.records)
        fields[:, _REAL_FIELDS:] = fields.view(np.int32)[:, _REAL_FIELDS:].astype(np.float32)
        return fields if dtype is None else fields.astype(dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        return Keypoints, (np.asarray(self.records),)

    def __repr__(self) -> str:
        return f"<{len(self)} keypoints>"


class Features(NamedTuple):
    keypoints: Keypoints
    #: (N, 64) or (N, 128) float32: a row for each keypoint.
    descriptors: Result
