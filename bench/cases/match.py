"""The two nearest neighbours of each descriptor."""

import importlib
from collections.abc import Callable
from functools import partial
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

import tercel
from bench.case import Case, Recorded, Target

LISTED_PRODUCTS = 10_000 * 10_000 * 64
CHECKED_QUERIES = 16


def unit_vectors(count: int, length: int, seed: int) -> NDArray[np.float32]:
    values = np.random.default_rng(seed).standard_normal((count, length), np.float32)
    return np.asarray(values / np.linalg.norm(values, axis=1, keepdims=True))


def with_numpy(query: Any, train: Any) -> Any:
    """In blocks, which is quicker than the whole matrix."""
    biases = (train * train).sum(1) / 2
    blocks = np.array_split(query, max(len(query) * len(train) >> 21, 1))
    return [np.argpartition(biases - block @ train.T, 1)[:, :2] for block in blocks]


def with_torch(query: Any, train: Any) -> Any:
    """Two minima are quicker than topk."""
    torch = importlib.import_module("torch")
    scores = torch.addmm((train * train).sum(1), query, train.T, alpha=-2)
    first = scores.min(1)
    return first, scores.scatter_(1, first.indices[:, None], np.inf).min(1)


def with_cv2(query: Any, train: Any) -> Any:
    """BFMatcher's search, without its list of Python objects."""
    return cv2.batchDistance(query, train, cv2.CV_32F, normType=cv2.NORM_L2, K=2)


def peer(function: Callable[[Any, Any], Any]) -> Callable[..., Callable[[], Any]]:
    return lambda _, query, train: partial(function, query, train)


def nearest(queries: int, trains: int, length: int) -> Case:
    query, train = unit_vectors(queries, length, 0), unit_vectors(trains, length, 1)

    def bind(device: str, query: Any, train: Any) -> Callable[[], Any]:
        out = tercel.empty((queries, 4), "int32", device=device)
        return partial(tercel.nearest, query, train, out=out, device=device)

    def check(found: tercel.Neighbours) -> None:
        distances = np.asarray(found.distances)
        for row in np.linspace(0, queries - 1, CHECKED_QUERIES).astype(int):
            expected = np.sort(np.linalg.norm(train - query[row], axis=1))[:2]
            np.testing.assert_allclose(distances[row], expected, rtol=1e-5)

    listed = (queries, trains, length) == (10_000, 10_000, 64)
    return Case(
        inputs=[query, train],
        call=bind,
        queued=bind,
        waits=False,
        check=check,
        peers={"cv2": peer(with_cv2), "numpy": peer(with_numpy), "torch": peer(with_torch)},
        recorded=Recorded("OpenCV CUDA", 2055, 2035) if listed else None,
        target=Target(
            call=max(250 * queries * trains * length / LISTED_PRODUCTS, 100), cpu_speedup=2
        ),
    )


CASES = {
    "nearest 10000 x 10000 x 64": partial(nearest, 10_000, 10_000, 64),
    "nearest 3000 x 3000 x 128": partial(nearest, 3000, 3000, 128),
    "nearest 500 x 500 x 64": partial(nearest, 500, 500, 64),
    "nearest 100 x 100000 x 64": partial(nearest, 100, 100_000, 64),
}


def draw(generator: np.random.Generator) -> tuple[str, Case]:
    queries, trains = (int(10 ** generator.uniform(0.5, 4.3)) for _ in range(2))
    length = int(generator.choice([2, 31, 64, 64, 128, 128, 500]))
    return f"nearest {queries} x {trains} x {length}", nearest(queries, trains, length)
