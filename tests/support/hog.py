"""cv2 as the oracle for HOG.

OpenCV 5 has no HOG. So each answer of a cv2 that has one is also recorded, in .hog-oracle/ or in
the folder that TERCEL_HOG_ORACLE names; copy that folder to a machine whose cv2 has none.
"""

import collections
import dataclasses
import hashlib
import os
from pathlib import Path

import cv2
import numpy as np
import pytest

import tercel
from support.data import ROOT, photo

HAS_HOG = hasattr(cv2, "HOGDescriptor")
RECORDS = Path(os.environ.get("TERCEL_HOG_ORACLE", ROOT / ".hog-oracle"))
RECORDED_VALUES = 2000  # of descriptors, which are large
DESCRIPTOR_TOLERANCE = 1e-5
SCORE_TOLERANCE = 1e-4

needs_cv2_hog = pytest.mark.skipif(not HAS_HOG, reason="this cv2 has no HOG")
Found = collections.namedtuple("Found", "boxes scores")
_answered = set()


def street(width=768, height=576, grey=False):
    """A part of a street scene, around a person if there is room."""
    left, top = (
        min(max(270 - width // 2, 0), 768 - width),
        min(max(260 - height // 2, 0), 576 - height),
    )
    image = photo("street_576p")[top : top + height, left : left + width]
    return np.ascontiguousarray(image[..., 1] if grey else image)


def with_random_weights(hog, seed=0):
    length = hog.descriptor_length
    weights = np.random.default_rng(seed).standard_normal(length + 1) * min(3 / length**0.5, 0.1)
    return dataclasses.replace(hog, weights=weights)


def cv2_hog(hog):
    sizes = hog.window, hog.block, hog.block_stride, hog.cell
    options = hog.sigma or -1, 0, hog.clip, hog.gamma, hog.max_levels, hog.signed
    twin = cv2.HOGDescriptor(*sizes, hog.bins, 1, *options)
    if hog.weights is not None:
        twin.setSVMDetector(hog.weights)
    return twin


def recorded(answer, *question, again=False):
    """The arrays that answer() gives, or gave when cv2 could be asked the same question.

    It is called once for each question, unless `again` is set.
    """
    digest = hashlib.sha256()
    for part in question:
        digest.update(part.tobytes() if isinstance(part, np.ndarray) else repr(part).encode())
    path = RECORDS / f"{digest.hexdigest()[:16]}.npz"
    if not HAS_HOG or (path in _answered and not again):
        if not path.exists():
            pytest.skip(f"this cv2 has no HOG, and {RECORDS} has no record of its answer")
        with np.load(path) as record:
            return list(record.values())
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)  # with more, levels finish in any order
    try:
        arrays = [np.asarray(array) for array in answer()]
    finally:
        cv2.setNumThreads(threads)
    RECORDS.mkdir(exist_ok=True)
    draft = path.with_suffix(f".{os.getpid()}.npz")  # another test process may be reading it
    np.savez_compressed(draft, *arrays)
    draft.replace(path)
    _answered.add(path)
    return arrays


def sample(descriptors):
    values = np.asarray(descriptors).ravel()
    return values[np.linspace(0, len(values) - 1, RECORDED_VALUES).astype(int)]


def assert_descriptors(found, hog, image, stride=(0, 0), padding=(0, 0), locations=()):
    """Compare all values, or with a record a sample of them."""
    found = np.asarray(found).ravel()

    def compare_all():
        expected = cv2_hog(hog).compute(image, stride, padding, locations)
        np.testing.assert_allclose(found, expected, rtol=0, atol=DESCRIPTOR_TOLERANCE)
        return len(expected), sample(expected)

    question = "compute", hog, image.shape, image, stride, padding, locations
    count, values = recorded(compare_all, *question, again=True)
    assert len(found) == count
    np.testing.assert_allclose(sample(found), values, rtol=0, atol=DESCRIPTOR_TOLERANCE)


def cv2_detections(
    hog,
    image,
    threshold=0,
    stride=(0, 0),
    padding=(0, 0),
    scale=1.05,
    group_threshold=2,
    grouping="clusters",
):
    options = threshold, stride, padding, scale, group_threshold, grouping == "mean_shift"
    boxes, scores = recorded(
        lambda: cv2_hog(hog).detectMultiScale(image, *options),
        *("detect", hog, hog.weights, image.shape, image, options),
    )
    return Found(boxes.reshape(-1, 4), scores.ravel())


def assert_same_detections(found, expected, tolerance=SCORE_TOLERANCE):
    np.testing.assert_array_equal(found.boxes, expected.boxes)
    np.testing.assert_allclose(found.scores, expected.scores, rtol=0, atol=tolerance)


def draw_geometry(generator):
    """A Hog, and the arguments of a scan, from among those that cv2 gets right."""
    cell, cells = generator.integers(2, 11, 2), generator.integers(1, 5, 2)
    block = cell * cells
    block_stride = np.where(generator.random(2) < 0.6, cell, generator.integers(2, 13, 2))
    hog = tercel.Hog(
        window=tuple(block + block_stride * generator.integers(0, 10, 2)),
        block=tuple(block),
        block_stride=tuple(block_stride),
        cell=tuple(cell),
        bins=generator.choice([4, 5, 9, 9, 12, 18, 50]),
        signed=generator.random() < 0.3,
        gamma=generator.random() < 0.6,
        sigma=float(generator.choice([0, 2.5, 9])) or None,
    )
    stride = np.where(
        generator.random(2) < 0.6,
        block_stride * generator.integers(1, 3, 2),
        generator.integers(3, 20, 2),
    )
    grain = np.gcd(stride, block_stride)
    # cv2 pads wrongly unless the grain is a power of two.
    padding = np.where(grain & (grain - 1), 0, generator.integers(0, 12, 2))
    return hog, {"stride": tuple(stride.tolist()), "padding": tuple(padding.tolist())}
