"""What each command computes and draws."""

import csv
import io
import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from skimage.measure import regionprops

import tercel
from support.arrays import noise
from support.data import GRAF_HOMOGRAPHY, photo, photo_path
from support.hog import needs_cv2_hog
from support.tool import needs_surf, read, record, records, run, write
from support.transforms import distance_between


def test_devices_lists_each_device_or_the_reason():
    listed = records("devices")
    assert [row["device"] for row in listed if row["available"]] == [d.id for d in tercel.devices()]
    assert {row["device"]: row["reason"] for row in listed if not row["available"]} == dict(
        tercel.devices().unavailable
    )
    assert sum(row["default"] for row in listed) == 1
    assert run("devices").stdout.split()[:2] == ["device", "default"]


def expected_stats(values, mask=None):
    low, high, (low_x, low_y), (high_x, high_y) = cv2.minMaxLoc(values, mask)
    norms = {"norm_l1": cv2.NORM_L1, "norm_l2": cv2.NORM_L2, "norm_inf": cv2.NORM_INF}
    return {
        "min": low,
        "min_x": low_x,
        "min_y": low_y,
        "max": high,
        "max_x": high_x,
        "max_y": high_y,
    } | {name: cv2.norm(np.float64(values), kind, mask) for name, kind in norms.items()}


def assert_has(got, expected):
    assert {name: got[name] for name in expected} == pytest.approx(expected, rel=1e-6, abs=1e-12)


def test_stats_with_a_mask_and_a_difference():
    a, b = noise((40, 60), np.uint16), noise((40, 60), np.uint16, 1)
    mask = noise((40, 60), np.uint8) % 2
    files = write("a.png", a), write("b.tif", b), write("mask.png", mask)
    assert_has(record("stats", files[0]), expected_stats(a))
    got = record("stats", files[0], "--minus", files[1], "--mask", files[2])
    assert_has(got, expected_stats(np.int32(a) - b, mask))


def test_stats_of_nothing_has_no_extremes():
    got = record("stats", write("a.tif", np.full((3, 3), np.nan, np.float32)))
    assert (got["min"], got["max_x"], got["norm_l1"]) == (None, -1, None)


def test_a_mask_must_fit():
    image, mask = write("a.png", noise((4, 6), np.uint8)), write("m.png", noise((6, 4), np.uint8))
    assert "6 x 4, but the mask is 4 x 6" in run("stats", image, "--mask", mask, status=1).stderr


@pytest.mark.parametrize("binary", [False, True])
def test_moments(binary):
    image = cv2.ellipse(np.zeros((90, 120), np.uint8), ((70, 40), (60, 25), 30), 200, -1)
    got = record("moments", write("a.png", image), *["--binary"] * binary)
    moments = cv2.moments(image, binary)
    assert_has(got, moments | {f"hu{i + 1}": hu for i, (hu,) in enumerate(cv2.HuMoments(moments))})
    assert_has(got, shape_of(regionprops(image)[0]))


def shape_of(region):
    return {
        "centroid_x": region.centroid[1],
        "centroid_y": region.centroid[0],
        "major_axis": region.axis_major_length,
        "minor_axis": region.axis_minor_length,
        "orientation": region.orientation,
    }


def test_moments_of_each_label():
    labels = noise((30, 50), np.uint8) % 4 * np.uint16(20_000)
    rows = list(
        csv.DictReader(
            io.StringIO(run("moments", write("l.png", labels), "--labels", "--csv").stdout)
        )
    )
    for row, region in zip(rows, regionprops(labels), strict=True):
        numbers = {name: float(text) for name, text in row.items() if name != "file"}
        assert_has(numbers, shape_of(region) | {"label": region.label, "area": region.area})
    weights = noise((30, 50), np.uint8, 1)
    weighed = record("moments", "l.png", "--labels", "--intensity", write("w.png", weights))
    assert weighed["regions"][0]["m00"] == weights[labels == 20_000].sum()


@pytest.mark.parametrize(
    ("options", "size"),
    [
        (["--size", "192x144"], (192, 144)),
        (["--factor", "0.5"], (384, 288)),
        (["--fit", "100x100"], (100, 75)),
        (["--fit", "1000"], (768, 576)),
    ],
)
def test_resize(options, size):
    got = record("resize", photo_path("street_576p"), "-o", "out.png", *options)
    assert got == {"width": size[0], "height": size[1], "output": "out.png"}
    expected = cv2.resize(photo("street_576p"), size, interpolation=cv2.INTER_AREA)
    assert cv2.norm(read("out.png"), expected, cv2.NORM_INF) <= (768 % size[0] != 0)


def test_hog_descriptors():
    image = photo("street_576p")[100:260, 200:300]
    got = record("hog", write("a.png", image), "--descriptors", "a.npy")
    assert (got["windows_x"], got["windows_y"], got["length"]) == (5, 5, 3780)
    expected = cv2.HOGDescriptor().compute(image).reshape(25, 3780)
    np.testing.assert_allclose(np.load("a.npy"), expected, atol=1e-5)


def test_the_hog_picture_has_strokes_along_the_edges():
    image = np.zeros((32, 32), np.uint8)
    image[12:] = 255
    run("hog", write("a.png", image), "-o", "cells.png")
    cells = read("cells.png")
    assert cells.shape == (60, 60)
    assert np.flatnonzero(cells.any(1)).tolist() == [7, 22, 37]
    assert cells[[7, 37]].max() < 200
    assert cells[22].min() > 200


def boxes_of(found):
    return sorted([box[name] for name in ("x", "y", "width", "height")] for box in found["boxes"])


def people(image):
    hog = cv2.HOGDescriptor()
    hog.setSVMDetector(hog.getDefaultPeopleDetector())
    return hog, sorted(np.reshape(hog.detectMultiScale(image)[0], (-1, 4)).tolist())


@needs_cv2_hog
def test_detect_finds_and_draws_opencvs_boxes(backend):
    _, expected = people(photo("street_576p"))
    found = record("detect", photo_path("street_576p"), "-o", "boxes.png", "--device", backend)
    assert boxes_of(found) == expected != []
    x, y, width, _ = expected[0]
    drawn = read("boxes.png")
    assert (drawn[y, x : x + width] == (90, 235, 0)).all()
    np.testing.assert_array_equal(drawn[-20:], photo("street_576p")[-20:])


@needs_cv2_hog
def test_detect_takes_a_detector_file():
    hog, expected = people(photo("street_576p"))
    hog.save("people.yml")
    assert (
        boxes_of(record("detect", photo_path("street_576p"), "--detector", "people.yml"))
        == expected
    )
    Path("bad.yml").write_text("no detector")
    assert "bad.yml" in run("detect", photo_path("graf1"), "--detector", "bad.yml", status=1).stderr


def as_frame(image):
    return cv2.imencode(".ppm" if image.ndim == 3 else ".pgm", image)[1].tobytes()


@needs_cv2_hog
def test_detect_gives_a_line_for_each_frame_of_a_stream():
    street = photo("street_576p")
    frames = [street, street[:50, :50, 0], street[::-1], street] * 2
    stream = b"".join(map(as_frame, frames))
    lines = [json.loads(line) for line in run("detect", "-", input=stream).stdout.splitlines()]
    assert [line["frame"] for line in lines] == list(range(8))
    assert [line["width"] for line in lines] == [frame.shape[1] for frame in frames]
    assert boxes_of(lines[0]) == boxes_of(lines[7]) == people(street)[1]


@pytest.mark.parametrize(
    ("rest", "words"),
    [
        (b"P5 9 9 255\n1234", "frame 1: the frame is cut short"),
        (b"P5 99999 99999 255\n", "--max-pixels"),
        (b"P5 99999999999999 1 255\n", "header"),
        (b"YUV4MPEG2", "image2pipe"),
    ],
)
def test_a_damaged_stream_ends_with_an_error(rest, words):
    done = run("detect", "-", input=b"P5 # a comment\n2 2 255\nabcd" + rest, status=1)
    assert words in done.stderr
    assert json.loads(done.stdout.splitlines()[0])["boxes"] == []


@needs_surf
def test_surf_gives_the_librarys_features():
    image, mask = photo("street_576p")[:200, :300], np.tri(200, 300, dtype=np.uint8)
    options = ["--mask", write("mask.png", mask), "--extended"]
    found = record("surf", write("a.png", image), "--descriptors", "a.npy", "-o", "k.png", *options)
    expected = tercel.Surf(threshold=400, extended=True).extract(image, mask, device="cpu")
    np.testing.assert_array_equal(
        np.float32([k["x"] for k in found["keypoints"]]), expected.keypoints.x
    )
    np.testing.assert_array_equal(np.load("a.npy"), expected.descriptors)
    changed = (read("k.png") != image).any(2)
    assert (
        changed[np.int32(expected.keypoints.y + 0.5), np.int32(expected.keypoints.x + 0.5)].mean()
        > 0.9
    )
    assert not changed[:20, -20:].any()


@needs_surf
def test_surf_on_a_blank_image_gives_empty_results():
    run("surf", write("a.png", np.zeros((50, 50), np.uint8)), "-o", "a.npy")
    assert np.load("a.npy").shape == (0, 64)


@needs_surf
def test_register_draws_the_matches_and_warps():
    found = record(
        "register", photo_path("graf1"), photo_path("graf3"), "-o", "m.png", "--warp", "w.png"
    )
    assert distance_between(found["matrix"], GRAF_HOMOGRAPHY) < 0.7
    assert 140 < found["inliers"] < found["matches"]
    assert 0.5 < found["residual"] < 2
    assert read("m.png").shape == (640, 1600, 3)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    expected = cv2.warpPerspective(
        photo("graf3"), np.array(found["matrix"]), (800, 640), flags=flags
    )
    assert np.percentile(cv2.absdiff(read("w.png"), expected), 99) <= 2


@needs_surf
def test_register_says_no_match_and_goes_on():
    tile = photo("graf1")[:300, :300].astype(np.uint16) * 16
    files = (
        write("a.tif", tile[:250, :250]),
        write("blank.tif", tile * 0),
        write("b.tif", tile[20:, 30:]),
    )
    done = run("register", *files, "--model", "translation", "--warp", "out", "--json", status=1)
    assert "blank.tif: no match with a.tif" in done.stderr
    blank, shifted = json.loads(done.stdout)
    assert (blank["found"], blank["matrix"]) == (False, None)
    np.testing.assert_allclose(np.array(shifted["matrix"])[:2, 2], [-30, -20], atol=0.05)
    assert [path.name for path in Path("out").iterdir()] == ["b.tif"]
    assert np.abs(np.int32(read("out/b.tif")) - tile[:250, :250])[25:, 35:].mean() < 4
