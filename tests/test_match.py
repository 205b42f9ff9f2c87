"""Nearest neighbours and matches, against float64 distances."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tercel
from support.data import GRAF_HOMOGRAPHY, shared
from support.devices import is_real_gpu


def normal(count, length, seed=0):
    return np.random.default_rng(seed).standard_normal((count, length), np.float32)


def all_distances(query, train):
    """Infinite where the float32 sum would not be finite."""
    with np.errstate(invalid="ignore"):
        squares = np.array([((train - row) ** 2).sum(1) for row in query.astype(np.float64)])
    return np.where(squares < np.finfo(np.float32).max, np.sqrt(squares), np.inf)


def find(query, train, device, **options):
    return tuple(map(np.asarray, tercel.nearest(query, train, device=device, **options)))


def assert_exact(query, train, device, signs=False):
    indices, distances = find(query, train, device, signs=signs)
    table = all_distances(query, train)
    if signs:
        table[(signs[0] < 0)[:, None] != (signs[1] < 0)] = np.inf
    table = np.pad(table, ((0, 0), (0, 2)), constant_values=np.inf)
    best = np.sort(table)[:, :2]
    np.testing.assert_array_equal(indices < 0, np.isinf(best))
    np.testing.assert_allclose(np.take_along_axis(table, indices, 1), best, rtol=1e-6)
    np.testing.assert_allclose(distances, best, rtol=1e-6)
    assert ((indices[:, 0] != indices[:, 1]) | (indices[:, 0] < 0)).all()


@given(
    queries=st.integers(1, 300),
    trains=st.integers(1, 700),
    length=st.sampled_from([1, 2, 3, 15, 16, 17, 61, 64, 128, 130]),
    with_signs=st.booleans(),
    seed=st.integers(0, 1000),
)
def test_neighbours_are_exact(device, queries, trains, length, with_signs, seed):
    signs = with_signs and (normal(queries, 1, seed + 2)[:, 0], normal(trains, 1, seed + 3)[:, 0])
    assert_exact(normal(queries, length, seed), normal(trains, length, seed + 1), device, signs)


@pytest.mark.parametrize(
    ("queries", "trains", "length"),
    [
        (1, 40_000, 8),
        (70, 20_000, 16),
        (9, 40, 5000),
        (3000, 2, 4),
        (5, 9000, 300),
        (2, 21_000, 200),
        (2, 40_000, 300),
        (12, 700_000, 3),
    ],
)
def test_lopsided_sets(device, queries, trains, length):
    assert_exact(normal(queries, length), normal(trains, length, 1), device)


def clusters(count, seed):
    return normal(5, 64)[np.arange(count) % 5] + 1e-4 * normal(count, 64, seed)


def with_rows(rows, value):
    rows[::37, 5] = value
    return rows


HARD_SETS = {
    "tight clusters": clusters,
    "far from the origin": lambda count, seed: 1000 + normal(count, 64, seed),
    "large": lambda count, seed: 1e17 * normal(count, 64, seed),
    "too large to square": lambda count, seed: 1e21 + 1e16 * normal(count, 64, seed),
    "small": lambda count, seed: 1e-17 * normal(count, 64, seed),
    "mixed scales": lambda count, seed: (
        normal(count, 64, seed) * np.exp(6 * normal(count, 1, seed))
    ),
    "some huge": lambda count, seed: with_rows(normal(count, 64, seed), 3e30),
    "some infinite": lambda count, seed: with_rows(normal(count, 64, seed), np.inf),
    "some NaN": lambda count, seed: with_rows(normal(count, 64, seed), np.nan),
    "mostly zero": lambda count, seed: 1e6 * np.maximum(normal(count, 64, seed) - 3, 0),
}


# A GPU bounds the distance to each descriptor of a small set, but to chunks of a large one.
SMALL_AND_LARGE = pytest.mark.parametrize("trains", [600, 3100])


@SMALL_AND_LARGE
@pytest.mark.parametrize("kind", HARD_SETS)
def test_sets_that_defeat_low_precision(device, kind, trains):
    assert_exact(HARD_SETS[kind](150, 1), HARD_SETS[kind](trains, 2), device)


@SMALL_AND_LARGE
def test_rounding_that_all_goes_one_way_hides_no_neighbour(device, trains):
    """Values just either side of a half-precision tie are near, but round far apart."""
    step = 2.0**-10
    query = np.full((8, 64), 1 + 0.49 * step, np.float32)
    train = np.full((trains, 64), 1 + 0.1 * step, np.float32)
    train[[333, 555]] = 1 + 0.51 * step
    indices, _ = find(query, train, device)
    assert (indices == [333, 555]).all()


@pytest.mark.parametrize("trains", [190, 3000])
def test_ties_go_to_the_lowest_index(device, trains):
    generator = np.random.default_rng(0)
    query, train = (generator.integers(0, 3, (n, 4)).astype(np.float32) for n in (100, trains))
    expected = np.argsort(all_distances(query, train), kind="stable")[:, :2]
    np.testing.assert_array_equal(find(query, train, device)[0], expected)


@pytest.mark.parametrize("length", [70, 300])
def test_every_back_end_gives_the_same_bytes(device, length):
    query, train = normal(300, length), normal(2500, length, 1)
    tercel.set_threads(1)
    expected = find(query, train, "cpu:baseline")
    tercel.set_threads(0)
    on_device = tercel.to_device(query, device), tercel.to_device(train, device)
    for got in (find(query, train, device), find(*on_device, device)):
        np.testing.assert_array_equal(got[0], expected[0])
        np.testing.assert_array_equal(got[1], expected[1])


def test_too_few_candidates(device):
    query = np.float32([[3, 4]])
    indices, distances = find(query, np.zeros((1, 2), np.float32), device)
    assert (indices.tolist(), distances.tolist()) == ([[0, -1]], [[5, np.inf]])
    assert tercel.match(query, query, device=device).train.tolist() == [0]
    none = np.zeros((0, 2), np.float32)
    assert find(query, none, device)[0].tolist() == [[-1, -1]]
    assert find(none, query, device)[0].shape == (0, 2)
    assert len(tercel.match(query, none, cross_check=True, device=device).query) == 0


def test_out_receives_the_neighbours(device):
    query, train = normal(20, 8), normal(30, 8, 1)
    out = tercel.empty((20, 4), "int32", device=device)
    tercel.nearest(query, train, out=out, device=device)
    np.testing.assert_array_equal(np.asarray(out)[:, :2], find(query, train, device)[0])


def as_pairs(matches):
    return list(zip(matches.query.tolist(), matches.train.tolist(), strict=True))


def test_ratio_test_and_cross_check_agree_with_opencv(device):
    query, train = normal(400, 6), normal(500, 6, 1)
    nearest = cv2.BFMatcher().knnMatch(query, train, k=2)
    distinct = [(a.queryIdx, a.trainIdx) for a, b in nearest if a.distance < 0.75 * b.distance]
    mutual = [(m.queryIdx, m.trainIdx) for m in cv2.BFMatcher(crossCheck=True).match(query, train)]
    assert as_pairs(tercel.match(query, train, device=device)) == distinct
    assert (
        as_pairs(tercel.match(query, train, ratio=None, cross_check=True, device=device)) == mutual
    )
    both = tercel.match(query, train, cross_check=True, device=device)
    assert as_pairs(both) == sorted(set(distinct) & set(mutual))


def test_a_list_is_a_batch(device):
    sets = [normal(count, 5, count) for count in (30, 0, 70)]
    train = normal(50, 5)
    alone = [as_pairs(tercel.match(query, train, device=device)) for query in sets]
    assert [as_pairs(found) for found in tercel.match(sets, train, device=device)] == alone


def test_recorded_surf_descriptors_match_as_in_opencv(backend):
    a, b = (np.load(shared(f"reference/surf/{name}.npz")) for name in ("graf1", "graf3"))
    matches = tercel.match(a["descriptors"], b["descriptors"], device=backend)
    moved = cv2.perspectiveTransform(a["keypoints"][None, matches.query, :2], GRAF_HOMOGRAPHY)[0]
    errors = np.linalg.norm(moved - b["keypoints"][matches.train, :2], axis=1)
    assert (len(errors), (errors <= 3).sum()) == (271, 150)


@pytest.mark.parametrize(
    ("queries", "trains"), [(1_000_000, 500), (1_000_000, 3000), (3000, 1_000_000)]
)
@pytest.mark.slow
def test_a_million_descriptors(backend, queries, trains):
    if backend != "cpu" and not is_real_gpu(backend):
        pytest.skip("too slow without a GPU")
    train = normal(trains, 32)
    chosen = np.random.default_rng(1).integers(0, trains, queries)
    indices, distances = find(train[chosen] + np.float32(0.01), train, backend)
    np.testing.assert_array_equal(indices[:, 0], chosen)
    expected = np.sort(all_distances(train[chosen[-3:]] + np.float32(0.01), train))[:, :2]
    np.testing.assert_allclose(distances[-3:], expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("train", "options", "error", "words"),
    [
        (normal(3, 5), {}, ValueError, "4 values, but train has descriptors of 5"),
        (np.zeros(4, np.float32), {}, ValueError, "train must have the shape"),
        (normal(3, 4), {"ratio": np.nan}, ValueError, "ratio is nan"),
        (normal(3, 4), {"signs": True}, TypeError, "needs features"),
        (normal(3, 4), {"signs": (np.ones(2), np.ones(2))}, ValueError, "train_signs must have"),
    ],
)
def test_refusals_name_the_cause(train, options, error, words):
    with pytest.raises(error, match=words):
        tercel.match(normal(2, 4), train, **options)
