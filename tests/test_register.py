"""From two images to a transform."""

import cv2
import numpy as np
import pytest

import tercel
from support.arrays import noise
from support.data import GRAF_HOMOGRAPHY, photo
from support.devices import is_real_gpu
from support.transforms import distance_between, moved

pytestmark = pytest.mark.skipif(not hasattr(tercel._core, "surf"), reason="built without SURF")

SHIFT = np.array([[1, 0, -45], [0, 1, 30], [0, 0, 1.0]])


def tiles():
    """Two overlapping parts of a photograph, related by SHIFT."""
    return photo("graf1")[200:400, 100:340], photo("graf1")[170:370, 145:385]


def assert_is_shift(found):
    assert distance_between(found.matrix, SHIFT, 240, 200) < 0.3


def test_the_graffiti_pair(backend):
    if backend != "cpu" and not is_real_gpu(backend):
        pytest.skip("too slow without a GPU")
    a, b = (tercel.to_device(photo(name), backend) for name in ("graf1", "graf3"))
    found = tercel.register(a, b, device=backend)
    errors = np.linalg.norm(moved(found.points_a, GRAF_HOMOGRAPHY) - found.points_b, axis=1)
    assert (errors <= 3).sum() >= 148
    opencv = cv2.findHomography(found.points_a, found.points_b, cv2.RANSAC)[0]
    ours = distance_between(found.matrix, GRAF_HOMOGRAPHY)
    assert ours <= distance_between(opencv, GRAF_HOMOGRAPHY)
    assert ours < 0.7


def test_it_is_the_three_steps_in_turn(device):
    surf = tercel.Surf(threshold=300, extended=True)
    a, b = (surf.extract(tile, device=device) for tile in tiles())
    matches = tercel.match(a, b, ratio=0.8, cross_check=True, signs=True, device=device)
    points = np.c_[a.keypoints.x, a.keypoints.y], np.c_[b.keypoints.x, b.keypoints.y]
    expected = tercel.estimate_transform(
        points[0][matches.query], points[1][matches.train], model="affine", device=device
    )
    found = tercel.register(
        *tiles(), model="affine", surf=surf, ratio=0.8, cross_check=True, device=device
    )
    np.testing.assert_array_equal(found.matrix, expected.matrix)
    np.testing.assert_array_equal(found.inliers, expected.inliers)
    assert found.residual == expected.residual


@pytest.mark.parametrize("model", ["translation", "rigid", "similarity", "affine", "homography"])
def test_each_model_finds_a_shift(model):
    assert_is_shift(tercel.register(*tiles(), model=model))


def test_a_turned_and_shrunk_colour_photograph():
    a = photo("street_576p")
    truth = np.r_[cv2.getRotationMatrix2D((384, 288), 130, 0.6), [[0, 0, 1]]]
    b = cv2.warpAffine(cv2.cvtColor(a, cv2.COLOR_BGR2GRAY), truth[:2], (700, 600))
    assert distance_between(tercel.register(a, b, model="similarity").matrix, truth) < 0.3


def test_twelve_bit_tiles_with_hot_pixels_need_no_preparation(backend):
    a, b = (tile.astype(np.uint16) * 16 + 100 for tile in tiles())
    a[50, 50] = b[90, 20] = 65535
    assert_is_shift(tercel.register(a, b.astype(np.float32), model="rigid", device=backend))


def test_faint_images_get_a_lower_threshold(backend):
    a, b = (tile // 12 for tile in tiles())
    assert len(tercel.Surf(threshold=400).detect(a)) == 0
    assert_is_shift(tercel.register(a, b, model="translation", device=backend))


def test_more_keypoints_than_a_photograph_has():
    field = noise((500, 500), np.uint8)
    surf = tercel.Surf(threshold=0, octaves=1, layers=4, upright=True)
    found = tercel.register(field, field, model="translation", surf=surf, ratio=None, device="cpu")
    assert len(found.inliers) == len(surf.detect(field)) > 1000 + field.size / 48


@pytest.mark.parametrize("model", ["translation", "similarity", "affine", "homography"])
def test_blank_or_unrelated_images_give_no_match(model):
    wall, street = photo("graf1")[:400, :400], photo("street_576p")[:400, :400]
    stripes = np.tile(np.arange(200, dtype=np.uint8) // 10 % 2 * 200, (200, 1))
    blank = np.zeros((100, 100), np.uint8)
    for a, b in [
        (blank, blank),
        (wall, blank),
        (blank[:1, :1], wall),
        (stripes, stripes),
        (wall, street),
        (street, wall),
        (wall, photo("graf1")[:400, 400:]),
        (noise((200, 200), np.uint8, 1), noise((200, 200), np.uint8, 2)),
    ]:
        assert tercel.register(a, b, model=model) is None


def test_refusals_name_the_cause():
    a, b = tiles()
    with pytest.raises(ValueError, match="threshold is -1"):
        tercel.register(a, b, threshold=-1)
    with pytest.raises(ValueError, match="b must be one image"):
        tercel.register(a, [b, b])
