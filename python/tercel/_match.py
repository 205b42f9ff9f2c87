"""Nearest neighbours and matches between sets of descriptors."""

from typing import Any, Protocol, TypeAlias, overload

from tercel._core import match as _core
from tercel._core.match import Matches, Neighbours
from tercel._types import Array, DeviceName


class HasDescriptors(Protocol):
    """What Surf.extract returns."""

    @property
    def keypoints(self) -> Any: ...
    @property
    def descriptors(self) -> Any: ...


Descriptors: TypeAlias = Array | HasDescriptors
Signs: TypeAlias = bool | tuple[Array, Array]


def _arrays(query: Any, train: Any, signs: Signs) -> tuple[Any, Any, Any, Any]:
    values = getattr(query, "descriptors", query), getattr(train, "descriptors", train)
    if isinstance(signs, tuple | list):
        query_signs, train_signs = signs
        return *values, query_signs, train_signs
    if not signs:
        return *values, None, None
    if not (hasattr(query, "keypoints") and hasattr(train, "keypoints")):
        raise TypeError("signs=True needs features; with arrays, pass (query_signs, train_signs)")
    return *values, query.keypoints.laplacian, train.keypoints.laplacian


def nearest(
    query: Descriptors,
    train: Descriptors,
    *,
    signs: Signs = False,
    out: Array | None = None,
    device: DeviceName | None = None,
) -> Neighbours:
    """Find the two train descriptors nearest to each query, exactly, by Euclidean distance.

    Each set is a (count, length) array, or the features that Surf.extract returns. Ties go to the
    lowest index. `signs=True` compares only features whose Laplacians have the same sign; for
    arrays, give a pair of arrays of signs. The result lies beside the input, or is a view of `out`,
    a (count, 4) int32 array.
    """
    return _core.nearest(*_arrays(query, train, signs), out, device)


@overload
def match(
    query: Descriptors,
    train: Descriptors,
    *,
    ratio: float | None = 0.75,
    cross_check: bool = False,
    signs: Signs = False,
    device: DeviceName | None = None,
) -> Matches: ...
@overload
def match(
    query: list[Descriptors],
    train: Descriptors | list[Descriptors],
    *,
    ratio: float | None = 0.75,
    cross_check: bool = False,
    signs: bool = False,
    device: DeviceName | None = None,
) -> list[Matches]: ...
def match(
    query: Descriptors | list[Descriptors],
    train: Descriptors | list[Descriptors],
    *,
    ratio: float | None = 0.75,
    cross_check: bool = False,
    signs: Signs = False,
    device: DeviceName | None = None,
) -> Matches | list[Matches]:
    """Pair each query with its nearest train descriptor, and keep the convincing pairs.

    A match is kept if its distance is below `ratio` times that of the second nearest (None keeps
    all), and, with `cross_check`, if the query is in turn the nearest to its train descriptor. The
    sets and `signs` are as for nearest(). The result is in host memory.

    A list of query sets gives a list of results: against one train set, or each against its own.
    """
    if not isinstance(query, list):
        return _core.match(*_arrays(query, train, signs), ratio, cross_check, device)
    trains = train if isinstance(train, list) else [train] * len(query)
    if len(trains) != len(query):
        raise ValueError(f"query has {len(query)} sets, but train has {len(trains)}")
    return [
        _core.match(*_arrays(*pair, signs), ratio, cross_check, device)
        for pair in zip(query, trains, strict=True)
    ]
