"""HOG descriptors, blocks and scores."""

import copy
import dataclasses
import pickle

import numpy as np
import pytest

import tercel
from support.arrays import embedded, noise
from support.devices import is_real_gpu
from support.hog import (
    DESCRIPTOR_TOLERANCE,
    SCORE_TOLERANCE,
    assert_descriptors,
    draw_geometry,
    recorded,
    street,
    with_random_weights,
)
from support.processes import run_python

HOG = tercel.Hog()
UNUSUAL = tercel.Hog(window=(24, 30), block=(12, 15), block_stride=(4, 5), cell=(4, 5), bins=7)
both_kinds = pytest.mark.parametrize("hog", [HOG, UNUSUAL], ids=["usual", "unusual"])


def assert_close(found, expected, tolerance=DESCRIPTOR_TOLERANCE):
    np.testing.assert_allclose(np.asarray(found), expected, rtol=0, atol=tolerance)


@pytest.mark.parametrize("grey", [True, False])
@pytest.mark.parametrize(
    "options",
    [{}, {"gamma": False}, {"signed": True, "sigma": 3.0}],
    ids=["plain", "linear", "signed"],
)
def test_descriptors_are_opencvs(device, grey, options):
    hog, image = tercel.Hog(**options), street(203, 301, grey)
    assert_descriptors(hog.compute(embedded(image, device), device=device), hog, image)


@pytest.mark.parametrize("seed", range(24))
def test_any_geometry(device, seed):
    hog, scan = draw_geometry(np.random.default_rng(seed))
    hog = with_random_weights(hog)
    image = street(hog.window[0] + 50 + 7 * seed, hog.window[1] + 37, grey=seed % 2)
    descriptors = hog.compute(image, **scan, device=device)
    assert_descriptors(descriptors, hog, image, **scan)
    scores = descriptors.astype(np.float64) @ hog.weights[:-1] + hog.weights[-1]
    assert_close(hog.score(image, **scan, device=device).ravel(), scores, SCORE_TOLERANCE)


@pytest.mark.parametrize(
    ("options", "length"),
    [
        ({"window": (48, 96)}, 1980),
        ({"window": 64}, 1764),
        ({"window": (128, 64)}, 3780),
        ({"window": 256}, 34596),
        ({"window": (280, 40), "block": (270, 30), "block_stride": 10, "cell": (90, 10)}, 324),
        ({"window": 20, "block": 4, "block_stride": 8, "cell": 1}, 1296),
    ],
)
def test_unusual_windows(device, options, length):
    hog, image = tercel.Hog(**options), street(290, 264)
    assert hog.descriptor_length == length
    assert_descriptors(hog.compute(image, stride=16, device=device), hog, image, (16, 16))


@pytest.mark.parametrize("width", [64, 65, 66, 67])
def test_ties_between_channels_fall_as_in_opencv(device, width):
    image = noise((128, width, 3), np.uint8) % 3 * 100
    found = HOG.compute(image, stride=1, device=device)
    assert_descriptors(found, HOG, image, (1, 1))
    with_alpha = np.dstack([image, noise((128, width), np.uint8, seed=1)])
    others = {"rgb": [image[..., ::-1], with_alpha[..., [2, 1, 0, 3]]], "bgr": [with_alpha]}
    for order, images in others.items():
        for other in images:
            assert np.array_equal(HOG.compute(other, stride=1, order=order, device=device), found)


def test_faint_texture_at_every_brightness(device):
    """Here the last bit of each square root shows."""
    image = np.arange(64, 320).astype(np.uint8).repeat(3)[:, None] ^ noise((768, 64), np.uint8) % 2
    assert_descriptors(HOG.compute(image, device=device), HOG, image)


@both_kinds
def test_padding_mirrors_as_often_as_it_takes(device, hog):
    image = street(9, 14)
    found = hog.compute(image, stride=8, padding=(29, 61), device=device)
    assert_descriptors(found, hog, image, (8, 8), (29, 61))
    assert not hog.compute(image[:1, :1], padding=64, stride=32, device=device).any()


def test_padding_is_a_multiple_of_the_strides_divisor():
    hog = tercel.Hog(window=12, block=12, block_stride=6, cell=6)
    corners = hog.windows(width=12, height=13, padding=(5, -3))
    assert corners.tolist() == [[[-6, 0], [0, 0], [6, 0]]]


@both_kinds
def test_locations(device, hog):
    hog, image = with_random_weights(hog), street(150, 200)
    inside, outside = [(3, 5), (80, 61), (-4, -4), (3, 5)], [(149, 0), (0, -30), (2**31 - 1, 0)]
    for locations in inside, inside + outside[:2]:
        found = hog.compute(image, stride=4, padding=4, locations=locations, device=device)
        assert_descriptors(found, hog, image, (4, 4), (4, 4), locations)
    scores = hog.score(image, stride=4, padding=4, locations=inside + outside, device=device)
    assert_close(scores[:4], found[:4] @ hog.weights[:-1] + hog.weights[-1], SCORE_TOLERANCE)
    assert np.all(scores[4:] == -np.inf)
    assert not hog.compute(image, locations=outside, device=device).any()
    assert hog.compute(image, locations=[], device=device).shape == (0, hog.descriptor_length)


def test_more_locations_than_one_pass_takes(device):
    hog, image = tercel.Hog(window=16), street(90, 80, grey=True)
    corners = hog.windows(width=90, height=80, stride=1).reshape(-1, 2)
    found = hog.compute(image, locations=corners, device=device)
    assert_close(found, hog.compute(image, stride=1, device=device))


@pytest.mark.parametrize("stride", [8, 12, 200])
def test_row_order_and_the_grid_hold_the_same_blocks(device, stride):
    image = street(280, 150)
    by_column = HOG.compute(image, stride=stride, device=device).reshape(-1, 7, 15, 36)
    by_row = HOG.compute(image, stride=stride, by="row", device=device).reshape(-1, 15, 7, 36)
    assert np.array_equal(by_row, by_column.swapaxes(1, 2))
    grid = HOG.blocks(image, device=device)
    assert grid.shape == (17, 34, 36)
    corners = HOG.windows(width=280, height=150, stride=stride).reshape(-1, 2)
    for (x, y), blocks in zip(corners, by_row, strict=True):
        if x % 8 == y % 8 == 0:
            assert np.array_equal(blocks, grid[y // 8 : y // 8 + 15, x // 8 : x // 8 + 7])


@both_kinds
def test_batches_equal_their_images_alone(device, hog):
    hog, (width, height) = with_random_weights(hog), hog.window
    crops = noise((5, height, width, 3), np.uint8)
    mixed = [street(width + 20, height + 9), street(5, 5), crops[0], street(width, height + 40)]
    for images, layout in (crops, "nhwc"), (list(crops), None), (mixed, None):
        alone = [hog.compute(image, device=device) for image in images]
        assert np.array_equal(hog.compute(images, layout=layout, device=device), np.vstack(alone))
        for method in hog.blocks, hog.score:
            for image, found in zip(
                images, method(images, layout=layout, device=device), strict=True
            ):
                assert_close(found, method(image, device=device))


def test_out_may_have_any_alignment_of_floats(backend):
    image = street(80, 140)
    expected = HOG.compute(image, device=backend)
    memory = tercel.to_device(np.full(expected.size + 2, 7, np.float32), backend)
    HOG.compute(image, out=memory[1:-1].reshape(expected.shape), device=backend)
    assert np.asarray(memory).tolist() == [7, *expected.ravel(), 7]


def test_out_may_not_overlap_the_image():
    out = np.zeros((1, 3780), np.float32)
    with pytest.raises(ValueError, match="overlaps"):
        HOG.compute(out.view(np.uint8)[0, -8192:].reshape(128, 64), out=out)


@pytest.mark.parametrize("shape", [(32, 32), (127, 64), (128, 63), (1, 1), (0, 0)])
def test_an_image_smaller_than_the_window_has_no_descriptors(device, shape):
    assert HOG.compute(np.zeros(shape, np.uint8), device=device).shape == (0, 3780)


def test_each_clipping_threshold_is_honoured(device, tmp_path):
    image = street(64, 128)

    def in_a_new_process():  # since cv2 keeps the first threshold that it ever used
        np.save(tmp_path / "image.npy", image)
        run_python(f"""
            import cv2
            hog = cv2.HOGDescriptor((64, 128), (16, 16), (8, 8), (8, 8), 9, 1, -1, 0, 0.11, True)
            np.save("{tmp_path}/answer.npy", hog.compute(np.load("{tmp_path}/image.npy")))
        """)
        return [np.load(tmp_path / "answer.npy")]

    (expected,) = recorded(in_a_new_process, "clip", image)
    assert_descriptors(HOG.compute(image, device=device), HOG, image)
    assert_close(tercel.Hog(clip=0.11).compute(image, device=device)[0], expected)


@pytest.mark.parametrize("bins", [1, 2, 180, 360])
def test_bins_that_opencv_gets_wrong(device, bins):
    """Every gradient of this ramp points at 45 degrees, so the votes are known."""
    hog = tercel.Hog(window=8, block=8, cell=8, bins=bins, gamma=False, clip=1)
    ramp = np.add.outer(np.arange(10), np.arange(10)).astype(np.uint8) * 10
    (found,) = hog.compute(ramp, locations=[(1, 1)], device=device)
    position = 44.990456 * bins / 180 - 0.5  # the polynomial's 45 degrees
    votes = np.zeros(bins)
    np.add.at(
        votes,
        [int(position // 1), (int(position // 1) + 1) % bins],
        [1 - position % 1, position % 1],
    )
    assert_close(found, votes / np.linalg.norm(votes), 2e-3)


@both_kinds
def test_results_are_the_same_on_every_run_and_thread_count(backend, hog):
    crop, frame = noise((128, 64), np.uint8), street(400, 300)
    first = hog.compute(crop, device=backend), hog.blocks(frame, device=backend)
    for _ in range(5000 if is_real_gpu(backend) else 50):
        assert np.array_equal(hog.compute(crop, device=backend), first[0])
    tercel.set_threads(1)
    try:
        assert np.array_equal(hog.blocks(frame, device=backend), first[1])
    finally:
        tercel.set_threads(0)


@pytest.mark.slow
@pytest.mark.parametrize("shape", [(16, 1_000_000), (1_000_000, 16), (46344, 46344)])
def test_huge_images(backend, shape):
    if backend.startswith("opencl") and not is_real_gpu(backend):
        pytest.skip("too slow on a CPU's OpenCL")
    hog, image = with_random_weights(tercel.Hog(window=16)), np.zeros(shape, np.uint8)
    corner = image[-40:, -40:]
    corner[:] = noise(corner.shape, np.uint8)
    scores = hog.score(image, device=backend)
    assert_close(scores[-1, -1], hog.score(corner, device=backend)[-1, -1])
    assert scores[0, 0] == hog.weights[-1]


def test_a_hog_is_a_value():
    people = tercel.Hog.people()
    assert pickle.loads(pickle.dumps(people)) == copy.deepcopy(people) == people != HOG
    assert len({people, tercel.Hog(weights=people.weights), HOG}) == 2
    assert dataclasses.replace(people, weights=None) == HOG
    assert not people.weights.flags.writeable


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"cell": 5}, "cell's width, 5, does not divide"),
        ({"block_stride": (8, 5)}, "block stride's height"),
        ({"window": 8}, "exceeds the window"),
        ({"window": -64}, "window is -64 x -64"),
        ({"window": 2**30}, "limit"),
        ({"window": 4096, "block_stride": 1}, "limit"),
        ({"bins": 0}, "bins"),
        ({"bins": 361}, "limit"),
        ({"sigma": np.nan}, "sigma"),
        ({"clip": -1}, "clip"),
        ({"max_levels": 0}, "max_levels"),
        ({"weights": np.zeros(1981)}, "1981 weights.*3780, or 3781"),
        ({"weights": np.full(3780, np.inf)}, "finite"),
    ],
)
def test_bad_parameters_are_named(options, words):
    with pytest.raises(ValueError, match=words):
        tercel.Hog(**options)


@pytest.mark.parametrize(
    ("image", "options", "words"),
    [
        (np.zeros((128, 64), np.float32), {}, "u8"),
        (np.zeros((128, 64, 2), np.uint8), {}, "2 channels"),
        (np.zeros((128, 64), np.uint8), {"stride": (8, 0)}, "stride"),
        (np.zeros((128, 64), np.uint8), {"padding": 2**31 - 1}, "padding"),
        (np.zeros((128, 64), np.uint8), {"locations": [1, 2, 3]}, "locations"),
    ],
)
def test_bad_arguments_are_named(image, options, words):
    with pytest.raises((TypeError, ValueError), match=words):
        HOG.compute(image, **options)
