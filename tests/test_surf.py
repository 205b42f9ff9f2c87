"""SURF's options, inputs and edge cases. test_surf_reference.py holds its numbers to OpenCV's."""

import dataclasses
import pickle

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tercel
from support.arrays import embedded, noise
from support.data import photo
from support.devices import is_real_gpu
from support.surf import (
    assert_features_close,
    assert_features_equal,
    assert_keypoints_equal,
    needs_surf,
)

pytestmark = needs_surf

SURF = tercel.Surf(threshold=400)


def wall(width=200, height=160):
    return photo("graf1")[250 : 250 + height, 300 : 300 + width]


def blobs(width, height, period):
    """A fine grid of spots: many keypoints, whose responses are all alike."""
    y, x = np.indices((height, width)) * (2 * np.pi / period)
    return (127 + 120 * np.sin(x + 0.3) * np.sin(y + 0.2)).astype(np.uint8)


def assert_in_opencvs_order(keypoints):
    x, y, size, _, response, octave, _ = np.asarray(keypoints).T
    order = np.lexsort((x, -y, -octave, -size, -response))
    np.testing.assert_array_equal(order, np.arange(len(keypoints)))


# ---- Repeatability ----


def test_runs_give_the_same_bytes(backend):
    runs, shape = (200, (480, 640)) if is_real_gpu(backend) else (5, (120, 160))
    image = noise(shape, np.uint8)
    first = SURF.extract(image, device=backend)
    assert len(first.keypoints) > 100
    for _ in range(runs):
        assert_features_equal(SURF.extract(image, device=backend), first)


@pytest.mark.parametrize("threads", [1, 3, 8])
def test_threads_do_not_matter(threads):
    expected = SURF.extract(photo("graf1"), device="cpu")
    tercel.set_threads(threads)
    try:
        assert_features_equal(SURF.extract(photo("graf1"), device="cpu"), expected)
    finally:
        tercel.set_threads(0)


def test_detect_gives_the_keypoints_of_extract(device):
    expected = np.asarray(SURF.extract(wall(), device=device).keypoints)
    assert_keypoints_equal(SURF.detect(wall(), device=device), expected)


def test_equal_responses_are_ordered_by_place(device):
    keypoints = SURF.detect(blobs(500, 400, 14), device=device)
    assert len(np.unique(keypoints.response)) < 100
    assert len(keypoints) > 1500
    assert_in_opencvs_order(keypoints)


# ---- Sizes ----


@pytest.mark.parametrize(
    ("width", "height"), [(1601, 901), (2040, 100), (183, 183), (40, 3000), (8, 8), (1, 1), (0, 5)]
)
def test_no_size_is_refused(gpu, width, height):
    image = np.tile(photo("graf1"), (5, 3))[:height, :width]
    surf = tercel.Surf(threshold=3000)
    expected = surf.extract(image, device="cpu")
    assert (len(expected.keypoints) > 0) == (width > 8)
    assert expected.descriptors.shape == (len(expected.keypoints), 64)
    assert_features_close(surf.extract(image, device=gpu), expected)


@pytest.mark.parametrize("shape", [(1, 1_000_000), (1_000_000, 1)])
def test_strips_one_pixel_thick_have_no_keypoints(device, shape):
    assert len(SURF.detect(noise(shape, np.uint8), device=device)) == 0


@given(
    width=st.integers(20, 150),
    height=st.integers(20, 150),
    octaves=st.integers(1, 3),
    layers=st.integers(1, 5),
    upright=st.booleans(),
    extended=st.booleans(),
)
def test_back_ends_agree(device, width, height, octaves, layers, upright, extended):
    surf = tercel.Surf(
        threshold=10, octaves=octaves, layers=layers, upright=upright, extended=extended
    )
    expected = surf.extract(wall(width, height), device="cpu:baseline")
    assert_features_close(
        surf.extract(embedded(wall(width, height), device), device=device), expected
    )


def test_an_integral_past_two_to_the_32_does_no_harm(backend):
    image = np.full((4224, 4224), 255, np.uint8)
    image[-200:-40, -240:-40] = wall()
    surf = tercel.Surf(threshold=400, octaves=1, layers=1, upright=True)
    far, near = surf.detect(image, device=backend), surf.detect(image[-256:, -256:], device=backend)
    assert len(near) > 20
    np.testing.assert_array_equal(far.response, near.response)
    np.testing.assert_allclose(far.xy - (4224 - 256), near.xy, atol=0.001)


@pytest.mark.slow
def test_more_than_two_to_the_31_pixels(backend):
    if backend.startswith("opencl") and not is_real_gpu(backend):
        pytest.skip("too large for OpenCL on a CPU")
    side, corner = 46_400, 320
    image = np.zeros((side, side), np.uint8)
    image[-200:-40, -240:-40] = wall()
    surf = tercel.Surf(threshold=400, octaves=1, upright=True)
    far, near = (surf.extract(part, device=backend) for part in (image, image[-corner:, -corner:]))
    assert len(near.keypoints) > 20
    np.testing.assert_array_equal(far.keypoints.response, near.keypoints.response)
    assert np.median(np.linalg.norm(far.descriptors - near.descriptors, axis=1)) == 0


@pytest.mark.slow
@pytest.mark.parametrize("axes", [(0, 1), (1, 0)], ids=["wide", "tall"])
def test_keypoints_either_side_of_two_to_the_21(backend, axes):
    """Some cards step along a window in doubles, which are exact only up to there."""
    part, start = wall()[:72], 2**21 - 100
    image = np.pad(part, ((0, 0), (start, 0)))
    places = np.array([(x, 36) for x in range(40, 170, 8)])
    surf = tercel.Surf(upright=True)

    def describe(pixels, shift):
        given = np.insert((places + np.array([shift, 0]))[:, axes], 2, 15, axis=1)
        return surf.describe(pixels.transpose(axes), given, device=backend).descriptors

    np.testing.assert_array_equal(describe(image, start), describe(part, 0))


# ---- Counts ----


def test_there_is_no_cap_and_a_limit_keeps_the_strongest(backend):
    side = 4096 if is_real_gpu(backend) else 800
    image, surf = noise((side, side), np.uint8), tercel.Surf(threshold=1)
    keypoints = surf.detect(image, device=backend)
    assert len(keypoints) > side * side / 30
    assert_in_opencvs_order(keypoints)
    assert_keypoints_equal(keypoints, np.asarray(surf.detect(image, device="cpu")))
    strongest = dataclasses.replace(surf, limit=1000).extract(image, device=backend)
    assert_features_equal(strongest, surf.describe(image, keypoints[:1000], device=backend))


def test_the_list_grows_for_more_keypoints_than_noise_has(device):
    image, surf = blobs(400, 400, 4.3), tercel.Surf(threshold=0)
    keypoints = surf.detect(image, device=device)
    assert len(keypoints) > image.size / 16 + 256
    records, counts = np.empty((len(keypoints), 7), np.float32), np.empty(1, np.int32)
    surf.extract_into(image, keypoints=records, counts=counts, device=device)
    assert_keypoints_equal(tercel.Keypoints(records), np.asarray(keypoints))


# ---- Masks ----

MASKS = {
    "left half": lambda y, x: x < 100,
    "checkerboard": lambda y, x: (x // 8 + y // 8) % 2 == 0,
    "sparse holes": lambda y, x: (x * 7 + y * 3) % 5 > 0,
}


@pytest.mark.parametrize("name", MASKS)
def test_the_mask_is_set_at_every_keypoint(device, name):
    mask = MASKS[name](*np.indices(wall().shape)).astype(np.uint8) * 3
    keypoints = SURF.detect(embedded(wall(), device), embedded(mask, device), device=device)
    x, y = np.rint(np.asarray(keypoints.xy)).astype(int).T
    assert len(keypoints) > 10
    assert mask[y, x].all()
    assert_keypoints_equal(keypoints, np.asarray(SURF.detect(wall(), mask, device="cpu")))


def test_an_empty_mask_allows_nothing(device):
    keypoints, descriptors = SURF.extract(wall(), np.zeros_like(wall()), device=device)
    assert len(keypoints) == 0
    assert descriptors.shape == (0, 64)


# ---- Colour and depth ----


def test_colour_is_taken_as_grey(device):
    bgr = photo("street_576p")[100:260, 200:400]
    expected = SURF.extract(cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY), device=device)
    assert_features_equal(SURF.extract(bgr, device=device), expected)
    rgba = cv2.cvtColor(bgr, cv2.COLOR_BGR2RGBA)
    assert_features_equal(
        SURF.extract(embedded(rgba, device), order="rgb", device=device), expected
    )


@pytest.mark.parametrize("name", ["graf1", "street_576p"])
@pytest.mark.parametrize(
    ("dtype", "low", "gain"),
    [("u2", 100, 16), ("i2", -2000, 9), ("f4", 0, 1 / 255), ("f8", -1, 0.01)],
)
def test_a_range_maps_deeper_images_to_8_bits(device, name, dtype, low, gain):
    image = photo(name)[100:261, 200:401]
    deep = embedded((image.astype(float) * gain + low).astype(dtype), device)
    surf = dataclasses.replace(SURF, range=(low, low + 255 * gain))
    try:
        features = surf.extract(deep, device=device)
    except TypeError as error:
        pytest.skip(str(error)) if dtype == "f8" else pytest.fail(str(error))
    assert_features_equal(features, SURF.extract(image, device=device))


def test_the_default_range_ignores_stray_values(device):
    image = wall(120, 100).astype(np.float32) * 16
    image[10, 10], image[20, 20], image[30, 30], image[40, 40] = 65535, -1e9, np.nan, np.inf
    finite = np.sort(image[np.isfinite(image)])
    own_range = tercel.Surf.range_of(tercel.to_device(image, device), device=device)
    assert own_range == (finite[11], finite[-12])
    expected = dataclasses.replace(SURF, range=own_range).extract(image, device=device)
    assert len(expected.keypoints) > 20
    assert_features_equal(SURF.extract(image, device=device), expected)


def test_the_range_of_a_large_image_is_near_its_percentiles(device):
    image = photo("graf1").astype(np.uint16) * 16
    low, high = tercel.Surf.range_of(tercel.to_device(image, device), device=device)
    assert (low, high) == tercel.Surf.range_of(image, device="cpu")
    assert np.mean(image < low) < 0.002
    assert np.mean(image <= low) > 0.0005
    assert np.mean(image > high) < 0.002
    assert np.mean(image >= high) > 0.0005


def test_a_shared_range_spans_every_image(device):
    dark, bright = wall().astype(np.uint16), wall().astype(np.uint16) + 1000
    shared = tercel.Surf.range_of([dark, bright], device=device)
    assert shared == (tercel.Surf.range_of(dark)[0], tercel.Surf.range_of(bright)[1])


def test_a_few_spots_on_a_flat_ground_set_the_range(device):
    image = np.full((100, 100), 500, np.uint16)
    image[50, 50:53] = 900
    assert tercel.Surf.range_of(tercel.to_device(image, device), device=device) == (500, 900)


@pytest.mark.parametrize("value", [0, 7, -3e38, np.nan])
def test_a_flat_image_has_a_range_and_no_keypoints(device, value):
    image = tercel.to_device(np.full((60, 60), value, np.float32), device)
    low, high = tercel.Surf.range_of(image, device=device)
    assert low < high
    assert len(tercel.Surf(threshold=0).detect(image, device=device)) == 0


# ---- Batches ----


@pytest.mark.parametrize("limit", [None, 15])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_a_list_gives_what_each_image_gives(device, limit, dtype):
    sizes = [(200, 160), (5, 5), (61, 300), (0, 0), (200, 160), (130, 47)]
    images = [wall(*size).astype(dtype) for size in sizes]
    masks = [noise(image.shape, np.uint8) // 32 for image in images]
    surf = dataclasses.replace(SURF, limit=limit)
    batch = surf.extract(images, masks, device=device)
    assert len(batch) == len(images)
    for features, image, mask in zip(batch, images, masks, strict=True):
        assert_features_equal(features, surf.extract(image, mask, device=device))


def test_a_stack_of_many_tiles(device):
    tiles = photo("graf1")[:, :768].reshape(16, 40, 16, 48).swapaxes(1, 2).reshape(-1, 40, 48)
    tiles = np.concatenate([tiles, tiles[:9]])
    batch = SURF.extract(tercel.to_device(tiles, device), layout="nhw", device=device)
    assert sum(len(features.keypoints) for features in batch) > 100
    for index in range(0, len(tiles), 11):
        assert_features_equal(batch[index], SURF.extract(tiles[index], device=device))


def test_an_empty_list_gives_an_empty_list(device):
    assert SURF.extract([], device=device) == []


# ---- Provided keypoints, and fixed outputs ----


def test_describing_found_keypoints_repeats_extract(device):
    images = [tercel.to_device(image, device) for image in (wall(), wall(90, 120))]
    expected = SURF.extract(images, device=device)
    assert_features_equal(
        SURF.describe(images[0], expected[0].keypoints, device=device), expected[0]
    )
    batch = SURF.describe(images, [features.keypoints for features in expected], device=device)
    for features, alone in zip(batch, expected, strict=True):
        assert_features_equal(features, alone)


def test_keypoints_absurdly_far_or_large(device):
    given = [(1e30, 50, 20), (50, -1e30, 20), (50, 50, 1e30), (50, 50, 20)]
    assert len(SURF.describe(wall(), given, device=device).keypoints) == 1
    upright = tercel.Surf(upright=True)
    far = upright.describe(wall(), given, device=device)
    near = upright.describe(wall(), [(400, 50, 20), (50, -200, 20), given[3]], device=device)
    np.testing.assert_array_equal(far.descriptors, near.descriptors)


@pytest.mark.parametrize("capacity", [1000, 20])
def test_extract_into_reports_the_true_counts(device, capacity):
    images = [tercel.to_device(image, device) for image in (wall(), wall(90, 120))]
    expected = SURF.extract(images, device=device)
    keypoints, descriptors = (tercel.empty((capacity, n), "f4", device=device) for n in (7, 64))
    counts = tercel.empty(2, "i4", device=device)
    SURF.extract_into(
        images, keypoints=keypoints, descriptors=descriptors, counts=counts, device=device
    )
    first, second = np.asarray(counts)
    assert [first, second] == [len(features.keypoints) for features in expected]
    if first + second <= capacity:
        rows = np.s_[first : first + second]
        features = tercel.Features(tercel.Keypoints(keypoints[rows]), descriptors[rows])
        assert_features_equal(features, expected[1])


def test_a_graph_captures_extract_into(cuda):
    torch = pytest.importorskip("torch")
    image = torch.zeros(wall().shape, dtype=torch.uint8, device="cuda")
    keypoints, descriptors = (torch.empty((1000, n), device="cuda") for n in (7, 64))
    counts = torch.empty(1, dtype=torch.int32, device="cuda")
    SURF.extract_into(image, keypoints=keypoints, descriptors=descriptors, counts=counts)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        SURF.extract_into(image, keypoints=keypoints, descriptors=descriptors, counts=counts)
    for source in (wall().copy(), 255 - wall()):
        image.copy_(torch.from_numpy(source))
        graph.replay()
        found = [array[: counts.item()].cpu().numpy() for array in (keypoints, descriptors)]
        features = tercel.Features(tercel.Keypoints(found[0]), found[1])
        assert_features_equal(features, SURF.extract(source, device=cuda))


def test_results_stay_on_the_device(gpu):
    keypoints, descriptors = SURF.extract(tercel.to_device(wall(), gpu))
    assert descriptors.device == keypoints.laplacian.device == gpu
    assert set(np.asarray(keypoints.laplacian)) == {-1, 1}


def test_keypoints_index_and_pickle():
    keypoints = SURF.detect(wall(), device="cpu")
    fields = np.asarray(keypoints)
    assert_keypoints_equal(keypoints[keypoints.laplacian < 0], fields[fields[:, 6] < 0])
    assert_keypoints_equal(keypoints[2:9:3], fields[2:9:3])
    assert_keypoints_equal(tercel.Keypoints.from_array(fields), fields)
    assert_keypoints_equal(pickle.loads(pickle.dumps(keypoints)), fields)
    assert pickle.loads(pickle.dumps(SURF)) == SURF


# ---- Refusals ----


@pytest.mark.parametrize(
    "options",
    [
        {"threshold": -1},
        {"threshold": np.nan},
        {"octaves": 0},
        {"layers": -3},
        {"limit": 0},
        {"range": (5, 5)},
        {"range": (0, np.inf)},
    ],
)
def test_bad_options_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        tercel.Surf(**options).detect(wall(), device="cpu")


def test_bad_images_are_refused():
    with pytest.raises(TypeError, match="channels"):
        SURF.detect(np.zeros((30, 30, 2), np.uint8))
    with pytest.raises(TypeError, match="s32"):
        SURF.detect(np.zeros((30, 30), np.int32))
    with pytest.raises(ValueError, match="mask"):
        SURF.detect(wall(), np.ones((3, 3), np.uint8))


@pytest.mark.parametrize("keypoint", [(np.nan, 5, 9), (5, np.inf, 9), (5, 5, 0.35), (5, 5, -9)])
def test_bad_keypoints_are_named(keypoint):
    with pytest.raises(ValueError, match=r"keypoints\[1\]"):
        SURF.describe(wall(), [(50, 50, 9), keypoint], device="cpu")
