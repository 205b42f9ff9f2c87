"""Transforms estimated from pairs of points."""

import math

import cv2
import numpy as np
import pytest

import tercel
from support.data import GRAF_HOMOGRAPHY, shared
from support.devices import CPUS, require
from support.transforms import distance_between, moved

COSINE, SINE = math.cos(0.4), math.sin(0.4)
TRUTHS = {
    "translation": np.array([[1, 0, 31.5], [0, 1, -12.25], [0, 0, 1]]),
    "rigid": np.array([[COSINE, -SINE, 40], [SINE, COSINE, -70], [0, 0, 1]]),
    "similarity": np.array([[1.2, -0.5, 40], [0.5, 1.2, -70], [0, 0, 1]]),
    "affine": np.array([[-0.9, 0.3, 800], [0.1, 1.2, 15], [0, 0, 1]]),
    "homography": GRAF_HOMOGRAPHY,
}
SAMPLE_SIZES = {"translation": 1, "rigid": 2, "similarity": 2, "affine": 3, "homography": 4}
each_model = pytest.mark.parametrize("model", TRUTHS)


def scattered(count, seed):
    return np.random.default_rng(seed).uniform(0, 800, (count, 2))


def pairs(model, inliers, outliers, noise=0.0, seed=0):
    a = scattered(inliers + outliers, seed)
    b = moved(a, TRUTHS[model]) + np.random.default_rng(seed + 1).normal(0, noise, a.shape)
    b[inliers:] = scattered(outliers, seed + 2)
    return a, b


@each_model
@pytest.mark.parametrize("cpu", CPUS)
def test_exact_pairs_among_outliers_give_the_exact_transform(model, cpu):
    found = tercel.estimate_transform(*pairs(model, 41, 60), model=model, device=require(cpu))
    np.testing.assert_allclose(found.matrix, TRUTHS[model], rtol=1e-8, atol=1e-10)
    assert found.inliers.tolist() == [True] * 41 + [False] * 60
    assert found.residual < 1e-8


@each_model
@pytest.mark.parametrize(("inliers", "outliers"), [(100, 300), (20_000, 20_000)])
def test_refinement_averages_out_noise(model, inliers, outliers):
    a, b = pairs(model, inliers, outliers, noise=0.7)
    found = tercel.estimate_transform(a, b, model=model)
    assert distance_between(found.matrix, TRUTHS[model]) < 4 * 0.7 / math.sqrt(inliers)
    errors = np.linalg.norm(moved(a, found.matrix) - b, axis=1)
    np.testing.assert_array_equal(found.inliers, errors <= 3)
    assert found.residual == pytest.approx(np.sqrt(np.mean(errors[found.inliers] ** 2)))


def test_a_rigid_transform_has_no_scale():
    a, b = pairs("rigid", 200, 0)
    linear = tercel.estimate_transform(a, 1.002 * b, model="rigid").matrix[:2, :2]
    np.testing.assert_allclose(linear @ linear.T, np.eye(2), atol=1e-14)


def test_an_infinite_threshold_gives_least_squares():
    a, b = pairs("affine", 50, 5, noise=4)
    found = tercel.estimate_transform(a, b, model="affine", threshold=math.inf)
    expected = np.linalg.lstsq(np.c_[a, np.ones(len(a))], b, rcond=None)[0].T
    np.testing.assert_allclose(found.matrix[:2], expected, rtol=1e-9)
    a, b = pairs("homography", 50, 0, noise=4)
    found = tercel.estimate_transform(a, b, threshold=math.inf)
    assert distance_between(found.matrix, cv2.findHomography(a, b)[0]) < 1e-3


def test_points_far_from_the_origin_lose_no_precision():
    a, b = pairs("homography", 60, 20)
    found = tercel.estimate_transform(a + 1e6, b - 1e6)
    assert np.abs(moved(a[:60] + 1e6, found.matrix) - (b[:60] - 1e6)).max() < 1e-3


def test_the_seed_decides_the_result():
    a, b = pairs("homography", 60, 100, noise=1)
    first, again = (tercel.estimate_transform(a, b, seed=7).matrix for _ in range(2))
    assert first.tobytes() == again.tobytes()


@each_model
@pytest.mark.parametrize(("crowd", "jitter"), [(27, 0), (27, 0.3), (2000, 0)])
def test_many_pairs_that_lead_to_one_point_do_not_win(model, crowd, jitter):
    a = scattered(20 + crowd, 0)
    b = np.add(a, (10, 5))
    b[20:] = np.random.default_rng(1).normal(-50, jitter, (crowd, 2))
    found = tercel.estimate_transform(a, b, model=model)
    np.testing.assert_allclose(found.matrix, [[1, 0, 10], [0, 1, 5], [0, 0, 1]], atol=1e-8)
    assert np.flatnonzero(found.inliers).tolist() == list(range(20))


@each_model
def test_unrelated_points_give_no_match(model):
    for seed, count in enumerate([0, 1, 2, 3, 4, 5, 8, 20, 50, 200, 1000] * 3):
        a, b = scattered(count, seed), scattered(count, seed + 100)
        assert tercel.estimate_transform(a, b, model=model) is None
        assert tercel.estimate_transform(a, b / 20, model=model) is None


@each_model
def test_coincident_points_give_no_match(model):
    same = np.full((50, 2), 7.0)
    for a, b in [(same, same), (same, scattered(50, 0)), (scattered(50, 0), same)]:
        assert tercel.estimate_transform(a, b, model=model) is None


@each_model
@pytest.mark.parametrize("outliers", [0, 30])
def test_points_along_a_line_determine_only_the_simpler_models(model, outliers):
    generator = np.random.default_rng(0)
    line = np.linspace((0, 100), (700, 500), 60)
    a = np.r_[line + generator.normal(0, 0.3, line.shape), scattered(outliers, 1)]
    b = np.r_[line + 20 + generator.normal(0, 0.3, line.shape), scattered(outliers, 2)]
    found = tercel.estimate_transform(a, b, model=model)
    assert (found is None) == (SAMPLE_SIZES[model] > 2)


@each_model
def test_a_bare_sample_is_solved_only_on_request(model):
    a, b = pairs(model, SAMPLE_SIZES[model], 0)
    assert tercel.estimate_transform(a, b, model=model) is None
    found = tercel.estimate_transform(a, b, model=model, max_chance=1)
    np.testing.assert_allclose(found.matrix, TRUTHS[model], rtol=1e-8, atol=1e-10)


@each_model
def test_a_few_exact_pairs_are_enough(model):
    a, b = pairs(model, SAMPLE_SIZES[model] + 2, 0)
    assert tercel.estimate_transform(a, b, model=model).inliers.all()


def test_wild_coordinates_are_outliers():
    a, b = pairs("homography", 30, 0)
    a[0], a[1, 0], b[2, 1], b[3], a[4] = np.nan, np.inf, -1e300, 1e14, 1e14
    found = tercel.estimate_transform(a, b)
    assert found.inliers.tolist() == [False] * 5 + [True] * 25
    np.testing.assert_allclose(found.matrix, TRUTHS["homography"], rtol=1e-8)


def test_the_graffiti_homography_is_as_near_as_opencvs():
    first, third = (np.load(shared(f"reference/surf/{name}.npz")) for name in ("graf1", "graf3"))
    matches = tercel.match(first["descriptors"], third["descriptors"])
    a, b = first["keypoints"][matches.query, :2], third["keypoints"][matches.train, :2]
    opencv = distance_between(cv2.findHomography(a, b, cv2.RANSAC)[0], GRAF_HOMOGRAPHY)
    for seed in range(10):
        found = tercel.estimate_transform(a, b, seed=seed)
        assert distance_between(found.matrix, GRAF_HOMOGRAPHY) <= opencv


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"model": "projective"}, "model"),
        ({"threshold": 0}, "threshold is 0"),
        ({"threshold": math.nan}, "threshold is nan"),
        ({"confidence": 1.5}, "confidence is 1.5"),
        ({"max_chance": 0}, "max_chance is 0"),
        ({"max_iterations": 2_000_000_000}, "the limit is 10000000"),
    ],
)
def test_refusals_name_the_cause(options, words):
    with pytest.raises(ValueError, match=words):
        tercel.estimate_transform(*pairs("affine", 9, 0), **options)


def test_the_sets_must_pair_up():
    with pytest.raises(ValueError, match="a has 3 points, but b has 4"):
        tercel.estimate_transform(scattered(3, 0), scattered(4, 0))
