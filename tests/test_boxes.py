"""Grouping boxes."""

import cv2
import numpy as np
import pytest

import tercel
from support.hog import recorded


def crowd(seed, count):
    """Boxes of many sizes, scattered around a few objects, some inside others."""
    generator = np.random.default_rng(seed)
    objects = np.hstack(
        [generator.integers(-50, 300, (25, 2)), generator.integers(10, 200, (25, 2))]
    )
    boxes = objects[generator.geometric(0.15, count) % 25] + generator.integers(-8, 9, (count, 4))
    return boxes.astype(np.int32), generator.integers(0, 50, count).astype(float)


@pytest.mark.parametrize("seed", range(20))
def test_rectangles_are_opencvs(seed):
    boxes, _ = crowd(seed, 10 + 20 * seed)
    threshold, eps = 1 + seed % 3, [0.2, 0.07, 0.5, 0.1][seed % 4]
    expected, counts = recorded(
        lambda: cv2.groupRectangles(boxes.tolist(), threshold, eps), boxes, threshold, eps
    )
    found = tercel.group_boxes(boxes, method="rectangles", threshold=threshold, eps=eps)
    assert np.array_equal(found.boxes, expected.reshape(-1, 4))
    assert np.array_equal(found.scores, counts.ravel())


def overlap_of(a, b):
    shared = np.prod(
        np.maximum(np.minimum(a[:2] + a[2:], b[:2] + b[2:]) - np.maximum(a[:2], b[:2]), 0)
    )
    return shared / (np.prod(a[2:]) + np.prod(b[2:]) - shared)


@pytest.mark.parametrize("overlap", [0, 0.3, 0.7, 1])
def test_suppression_is_greedy(overlap):
    boxes, scores = crowd(1, 120)
    kept = []
    for index in np.argsort(-scores, kind="stable"):
        if all(overlap_of(boxes[index], boxes[other]) <= overlap for other in kept):
            kept.append(index)
    found = tercel.group_boxes(boxes, scores, method="nms", overlap=overlap)
    assert np.array_equal(found.boxes, boxes[kept])
    assert np.array_equal(found.scores, scores[kept])


def test_two_piles_of_equal_boxes_take_no_quadratic_time():
    piles = np.array([[0, 0, 100, 100], [21, 0, 100, 100]], np.int32)
    boxes = np.tile(piles, (100_000, 1))
    found = tercel.group_boxes(boxes, np.arange(len(boxes)))
    assert np.array_equal(found.boxes, piles)
    assert found.scores.tolist() == [199_998, 199_999]


@pytest.mark.parametrize("method", ["clusters", "rectangles", "nms"])
def test_extreme_boxes(method):
    most = 2**31 - 1
    boxes = [[most, -most - 1, most, most]] * 3 + [[0, 0, 0, 0]] * 3
    found = tercel.group_boxes(boxes, method=method).boxes.tolist()
    assert (found[0], found[-1]) == (boxes[0], boxes[-1])
    assert tercel.group_boxes([], method=method).boxes.shape == (0, 4)


@pytest.mark.parametrize(
    ("boxes", "options", "words"),
    [
        ([[0, 0, -1, 5]], {}, "negative"),
        ([[0, 0, 1]], {}, "shape"),
        ([[0, 0, 1, 1]], {"scores": [1, 2]}, "as many"),
        ([[0, 0, 1, 1]], {"scores": [np.nan]}, "NaN"),
        ([[0, 0, 1, 1]], {"eps": -1}, "eps"),
        ([[0, 0, 1, 1]], {"overlap": 2}, "overlap"),
        ([[0, 0, 1, 1]], {"method": "mean_shift"}, "scale"),
    ],
)
def test_bad_arguments_are_named(boxes, options, words):
    with pytest.raises(ValueError, match=words):
        tercel.group_boxes(boxes, **options)
