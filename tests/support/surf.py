"""What SURF's results are compared with, and how."""

import functools
import importlib.util

import numpy as np
import pytest

import tercel
from support.data import ROOT, shared

needs_surf = pytest.mark.skipif(not hasattr(tercel._core, "surf"), reason="built without SURF")

X, Y, SIZE, ANGLE, RESPONSE, OCTAVE, LAPLACIAN = range(7)


def recording(name):
    """One case of OpenCV's outputs, as tests/data/surf/README.md describes them."""
    bundled = ROOT / "tests" / "data" / "surf" / f"{name}.npz"
    with np.load(bundled if bundled.exists() else shared(f"reference/surf/{name}.npz")) as case:
        return dict(case)


@functools.cache
def oracle():
    """A slow SURF in numpy that reproduces the recordings."""
    spec = importlib.util.spec_from_file_location("oracle", shared("tools/surf_from_spec.py"))
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.surf


def assert_keypoints_equal(keypoints, expected):
    """Every field of every keypoint, in order: stricter than the tolerances that are promised."""
    np.testing.assert_array_equal(np.asarray(keypoints), expected)


def assert_descriptors_close(descriptors, expected):
    descriptors = np.asarray(descriptors)
    assert descriptors.shape == expected.shape
    if len(expected):
        distances = np.linalg.norm(descriptors - expected, axis=1)
        assert np.median(distances) <= 0.003
        assert np.percentile(distances, 99) <= (0.05 if expected.shape[1] == 64 else 0.2)


def assert_features_close(features, expected):
    assert_keypoints_equal(features.keypoints, np.asarray(expected[0]))
    assert_descriptors_close(features.descriptors, np.asarray(expected[1]))


def assert_features_equal(features, expected):
    assert_keypoints_equal(features.keypoints, np.asarray(expected.keypoints))
    np.testing.assert_array_equal(
        np.asarray(features.descriptors), np.asarray(expected.descriptors)
    )
