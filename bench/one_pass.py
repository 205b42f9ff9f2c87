"""The two kinds of one-pass row: those that measure images, and those that make new ones."""

from collections.abc import Callable, Mapping
from itertools import repeat
from typing import Any

import tercel
from bench.case import Binder, Case, Target
from bench.images import Images
from bench.warm import warmed


def _bytes_of(arrays: Any) -> int:
    if isinstance(arrays, list):
        return sum(map(_bytes_of, arrays))
    return 0 if arrays is None else int(arrays.nbytes)


def _for_batches(images: Images, peers: Mapping[str, Binder]) -> Mapping[str, Binder]:
    """Peers take one image at a time. cv2 loops over a batch; on a GPU that is no contest."""

    def bind_each(device: str, *batches: Any) -> Callable[[], Any]:
        filled = [repeat(None) if batch is None else batch for batch in batches]
        calls = [peers["cv2"](device, *arrays) for arrays in zip(*filled, strict=False)]
        return lambda: [call() for call in calls]

    return peers if not images.count else {"cv2": bind_each} if "cv2" in peers else {}


def measurement(
    images: Images,
    inputs: list[Any],
    words: tuple[int, ...],
    bind: Any,
    target: Callable[[int], Target],
    peers: Mapping[str, Binder],
    **rest: Any,
) -> Case:
    """A row whose result has the shape `words` for each image; `bind` also takes `out`."""
    size = _bytes_of(images.view(inputs))
    shape = (images.count, *words) if images.count else words or (1,)
    return Case(
        inputs=inputs,
        call=bind,
        queued=lambda device, *arrays: bind(
            device, *arrays, out=tercel.empty(shape, "float64", device=device)
        ),
        peers=_for_batches(images, peers),
        target=target(size),
        bytes_moved=size,
        view=images.view,
        **rest,
    )


def _room_like(results: Any, device: str) -> Any:
    """A list's results are stacked if they are of one size."""
    if not isinstance(results, list):
        return tercel.empty(results.shape, results.dtype, device=device)
    if len({result.shape for result in results}) == 1:
        return tercel.empty((len(results), *results[0].shape), results[0].dtype, device=device)
    return [_room_like(result, device) for result in results]


def transform(
    function: Callable[..., Any],
    images: Images,
    check: Callable[[Any, Any], object],
    target: Callable[[int], Target],
    peers: Mapping[str, Binder],
    options: Mapping[str, Any] | None = None,
    **rest: Any,
) -> Case:
    """`check` gets the last image and its result. `options` say what `out` would."""
    frames = images.pixels()
    results = function(images.view(frames), layout=images.layout, device="cpu", **options or {})
    size = _bytes_of([images.view(frames), results])

    def bind(device: str, placed: Any) -> Callable[[], Any]:
        out, layout = _room_like(results, device), images.layout
        return warmed(lambda: function(placed, layout=layout, out=out, device=device))

    return Case(
        inputs=[frames],
        call=bind,
        queued=bind,
        waits=False,
        check=lambda made: check(images.last(frames), made[-1] if images.count else made),
        peers=_for_batches(images, peers),
        target=target(size),
        bytes_moved=size,
        view=images.view,
        **rest,
    )
