"""HOG detection at many scales."""

import concurrent.futures
import dataclasses
import os

import cv2
import numpy as np
import pytest

import tercel
from support.arrays import embedded, noise
from support.data import photo
from support.devices import is_real_gpu
from support.hog import (
    SCORE_TOLERANCE,
    assert_same_detections,
    cv2_detections,
    draw_geometry,
    needs_cv2_hog,
    street,
    with_random_weights,
)

PEOPLE, DAIMLER = tercel.Hog.people(), tercel.Hog.people("daimler")
VIDEO = "/usr/share/doc/opencv-doc/examples/data/vtest.avi"
EVERY_WINDOW = {"threshold": -1e9, "group_threshold": 0}


def accepting_all(**geometry):
    hog = tercel.Hog(**geometry)
    return dataclasses.replace(hog, weights=[0] * hog.descriptor_length + [1.013])


def check(hog, image, device, **options):
    expected = cv2_detections(hog, image, **options)
    assert len(expected.boxes) > 0
    found = hog.detect(embedded(image, device), **options, device=device)
    assert_same_detections(found, expected)


@needs_cv2_hog
def test_the_built_in_weights_are_opencvs():
    assert np.array_equal(PEOPLE.weights, cv2.HOGDescriptor.getDefaultPeopleDetector())
    assert np.array_equal(DAIMLER.weights, cv2.HOGDescriptor.getDaimlerPeopleDetector())


@pytest.mark.parametrize("grey", [True, False])
@pytest.mark.parametrize("name", ["street_576p", "street_1080p"])
def test_people_in_the_street(backend, name, grey):
    if name == "street_1080p" and backend != "cpu" and not is_real_gpu(backend):
        pytest.skip("too slow on a CPU's OpenCL")
    image = photo(name)
    check(PEOPLE, cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) if grey else image, backend)


@pytest.mark.parametrize(
    "options",
    [
        {"threshold": -1, "group_threshold": 0},
        {"threshold": -1.5, "group_threshold": 1.9},
        {"threshold": -0.5, "stride": (4, 4), "padding": (8, 8), "scale": 1.2},
        {"threshold": -2, "stride": (16, 24), "padding": (32, 32), "group_threshold": 0},
        {"threshold": -1, "scale": 0.5, "group_threshold": 0},
    ],
)
def test_options(device, options):
    check(PEOPLE, street(241, 263), device, **options)


@pytest.mark.parametrize("group_threshold", [0, 0.3])
def test_mean_shift(backend, group_threshold):
    """A mode at a whole pixel is truncated either way, by the last bits of the scores."""
    image, options = (
        street(400, 300),
        {"grouping": "mean_shift", "group_threshold": group_threshold},
    )
    found = DAIMLER.detect(image, **options, device=backend)
    expected = cv2_detections(DAIMLER, image, **options)
    assert np.mean(found.boxes == expected.boxes) > 0.8
    np.testing.assert_allclose(found.boxes, expected.boxes, rtol=0, atol=1)
    np.testing.assert_allclose(found.scores, expected.scores, rtol=0, atol=SCORE_TOLERANCE)


@pytest.mark.parametrize("seed", range(100, 108))
def test_any_geometry_on_every_level(device, seed):
    hog, scan = draw_geometry(np.random.default_rng(seed))
    hog = with_random_weights(dataclasses.replace(hog, max_levels=4))
    image = street(hog.window[0] * 3 // 2 + 20, hog.window[1] * 3 // 2 + 9, grey=seed % 2)
    check(hog, image, device, **scan, scale=1.13, **EVERY_WINDOW)


@pytest.mark.parametrize("source", [257, 269, 283, 301, 333, 451, 777])
def test_pyramid_weights_that_fall_between_two(device, source):
    """In a level 256 wide every position is a tie, which the last bit of a double decides."""
    hog = with_random_weights(tercel.Hog(window=16, max_levels=2))
    check(hog, noise((50, source), np.uint8), device, scale=source / 256, **EVERY_WINDOW)


def test_locations_are_scored_in_their_order(device):
    image, locations = street(150, 200), [(40, 40), (-3, 0), (1, 2), (100, 0)]
    found = PEOPLE.detect(
        image, locations=locations, scale=1, threshold=-np.inf, grouping=None, device=device
    )
    assert found.boxes.tolist() == [[40, 40, 64, 128], [1, 2, 64, 128]]
    assert np.array_equal(
        found.scores, PEOPLE.score(image, locations=locations, device=device)[::2]
    )


def test_a_batch_equals_its_frames_alone(backend):
    frames = [street(200, 220), street(30, 30), street(131, 190), street(200, 220)[::-1]]
    stack = np.stack([frames[0], frames[3], frames[0]])
    for batch, layout in (
        (frames, None),
        (stack, "nhwc"),
        (tercel.to_device(stack, backend), "nhwc"),
    ):
        found = PEOPLE.detect(batch, threshold=-1.5, layout=layout, device=backend)
        assert len(found[0].boxes) > 0
        for frame, one in zip(stack if layout else frames, found, strict=True):
            assert_same_detections(one, PEOPLE.detect(frame, threshold=-1.5, device=backend))
    assert PEOPLE.detect([], device=backend) == []


def test_a_batch_larger_than_one_upload(backend):
    frames = np.zeros((3, 1200, 1300), np.uint8)
    frames[:, 300:520, 900:1100] = street(200, 220, grey=True)
    frames[1] = 0
    found = PEOPLE.detect(
        frames, layout="nhw", scale=1, threshold=-1, grouping=None, device=backend
    )
    assert len(found[0].boxes) > len(found[1].boxes) == 0
    assert_same_detections(found[2], found[0], 0)


def test_no_hit_is_dropped_when_the_buffer_fills(backend):
    hog, image = accepting_all(window=16), np.zeros((290, 280), np.uint8)
    found = hog.detect(image, stride=1, scale=1, grouping=None, device=backend)
    assert np.array_equal(
        found.boxes[:, :2], hog.windows(width=280, height=290, stride=1).reshape(-1, 2)
    )


@pytest.mark.parametrize("grouping", ["clusters", "nms", "mean_shift"])
def test_a_hundred_thousand_hits_are_grouped(grouping):
    hog, image = accepting_all(window=16), np.zeros((640, 1024), np.uint8)
    options = (
        {"scale": 1.05, "device": "cpu"} if grouping != "mean_shift" else {"stride": 2, "scale": 1}
    )
    assert len(hog.detect(image, grouping=None, **options).boxes) > 100_000
    assert len(hog.detect(image, grouping=grouping, eps=0.5, **options).boxes) > 0


def test_an_image_smaller_than_the_window_has_no_detections(device):
    found = PEOPLE.detect(noise((101, 77, 3), np.uint8), stride=4, padding=8, device=device)
    assert (found.boxes.shape, found.scores.shape) == ((0, 4), (0,))


def test_a_lone_hit_survives_suppression(device):
    found = accepting_all().detect(
        noise((128, 64), np.uint8), threshold=1.01, grouping="nms", device=device
    )
    assert found.boxes.tolist() == [[0, 0, 64, 128]]
    assert found.scores == pytest.approx([1.013])


def test_the_threshold_is_compared_exactly(backend):
    hog, image, score = accepting_all(), np.zeros((128, 64), np.uint8), float(np.float32(1.013))
    for threshold, count in (score, 1), (np.nextafter(score, 2), 0):
        assert (
            len(hog.detect(image, threshold=threshold, grouping=None, device=backend).boxes)
            == count
        )


@pytest.mark.parametrize(
    ("options", "first"),
    [
        ({}, [0, 0, 56, 120]),
        ({"clip": False}, [-8, -8, 64, 128]),
        ({"trim": True}, [8, 8, 32, 96]),
        ({"trim": (10, 0)}, [2, 0, 44, 120]),
    ],
)
def test_trimming_and_clipping(options, first):
    found = accepting_all().detect(
        np.zeros((128, 64), np.uint8), padding=8, grouping=None, **options
    )
    assert found.boxes[0].tolist() == first


def test_two_detectors_share_nothing(backend):
    image, detectors = street(160, 200), [PEOPLE, DAIMLER] * 4

    def detect(hog):
        return hog.detect(image, threshold=-2, grouping=None, device=backend)

    in_turn = list(map(detect, detectors))
    with concurrent.futures.ThreadPoolExecutor(2) as pool:
        together = list(pool.map(detect, detectors))
    for index, found in enumerate(in_turn + together):
        assert_same_detections(found, in_turn[index % 2], 0)


@pytest.mark.parametrize(
    ("hog", "options", "words"),
    [
        (tercel.Hog(), {}, "no weights"),
        (PEOPLE, {"threshold": np.nan}, "threshold"),
        (PEOPLE, {"scale": np.nan}, "scale"),
        (PEOPLE, {"locations": [(0, 0)]}, "scale of 1"),
        (PEOPLE, {"grouping": "best"}, "grouping"),
        (PEOPLE, {"trim": 32}, "margin"),
        (dataclasses.replace(PEOPLE, max_levels=10**9), {"scale": 1.0000001}, "1024 levels"),
    ],
)
def test_bad_options_are_named(hog, options, words):
    with pytest.raises(ValueError, match=words):
        hog.detect(street(100, 150), **options)


@pytest.mark.slow
@pytest.mark.skipif(not os.path.exists(VIDEO), reason="needs vtest.avi, from Debian's opencv-doc")
def test_frames_of_a_video(backend):
    """A window that scores within the tolerance of the threshold may fall either way."""
    video, compared = cv2.VideoCapture(VIDEO), 0
    step = 1 if backend == "cpu" or is_real_gpu(backend) else 40
    for number in range(int(video.get(cv2.CAP_PROP_FRAME_COUNT))):
        _, frame = video.read()
        if number % step:
            continue
        near = PEOPLE.detect(frame, threshold=-SCORE_TOLERANCE, grouping=None, device=backend)
        if np.all(near.scores > SCORE_TOLERANCE):
            found = PEOPLE.detect(frame, device=backend)
            assert_same_detections(found, cv2_detections(PEOPLE, frame))
            compared += 1
    assert compared * step > 700
