"""tercel.cv: each script runs under cv2 and under tercel.cv, and must give the same."""

import cv2
import numpy as np
import pytest

import tercel
from support.arrays import noise
from support.data import photo
from support.processes import run_python
from tercel import cv

GREY, COLOUR = noise((24, 36), "u1"), noise((24, 36, 3), "u1")
OTHER, MASK = noise((24, 36), "u1", seed=1), (noise((24, 36), "u1", seed=2) > 99).astype("u1")
CONTOUR = np.array([[[3, 1]], [[20, 4]], [[17, 15]], [[9, 9]], [[1, 12]]], np.int32)
QUERY, TRAIN = noise((30, 64), "f4"), noise((20, 64), "f4", seed=1)
BOXES = [[10, 10, 60, 120], [12, 9, 62, 124], [11, 12, 59, 118], [200, 50, 64, 128]]
POINTS = noise((40, 1, 2), "f4") / 4 + 300
MOVED = cv2.perspectiveTransform(POINTS, np.array([[0.9, 0.1, 5], [-0.1, 1.1, 9], [1e-4, 2e-4, 1]]))
WITH_OUTLIERS = np.concatenate([MOVED[:30], MOVED[:29:-1] + 40])
SMALL_HOG = (32, 48), (16, 16), (8, 8), (8, 8), 9


def street():
    return photo("street_576p")[120:360, 200:440]


def people(cv):
    hog = cv.HOGDescriptor()
    hog.setSVMDetector(cv.HOGDescriptor_getDefaultPeopleDetector())
    return hog


def into(call, destination):
    return call(destination) is destination, destination


def hog_attributes(hog):
    names = "winSize blockSize blockStride cellSize nbins derivAperture winSigma histogramNormType"
    names += " L2HysThreshold gammaCorrection nlevels signedGradient svmDetector"
    getters = hog.getDescriptorSize(), hog.getWinSigma(), hog.checkDetectorSize()
    return [getattr(hog, name) for name in names.split()], getters


IMAGE_SCRIPTS = [
    "cv.resize(COLOUR, (12, 8), interpolation=cv.INTER_AREA)",
    "cv.resize(GREY[..., None], (18, 12), None, 7, 7, cv.INTER_AREA)",
    "cv.resize(GREY, None, fx=0.5, fy=0.25, interpolation=cv.INTER_AREA)",
    "cv.resize(GREY.astype('f4'), (0, 0), fx=0.7, fy=0.4, interpolation=cv.INTER_AREA)",
    "cv.resize(GREY[0], (1, 9), interpolation=cv.INTER_AREA)",
    "into(lambda dst: cv.resize(GREY, (9, 6), dst, interpolation=3), np.zeros((6, 9), 'u1'))",
    "into(lambda dst: cv.resize(GREY, (9, 6), dst, interpolation=3), np.zeros((2, 2), 'u1'))",
    "cv.norm(COLOUR), cv.norm(GREY, None), cv.norm(GREY[0]), cv.norm((3, 4))",
    "[cv.norm(GREY, kind) for kind in (cv.NORM_INF, cv.NORM_L1, cv.NORM_L2, cv.NORM_L2SQR)]",
    "cv.norm(GREY, cv.NORM_L1, MASK), cv.norm(COLOUR, normType=cv.NORM_INF, mask=MASK)",
    "cv.norm(GREY, OTHER), cv.norm(GREY, OTHER, cv.NORM_L1 | cv.NORM_RELATIVE, MASK)",
    "cv.norm(src1=GREY, src2=OTHER, normType=cv.NORM_INF)",
    "cv.norm(GREY.astype('i8')), cv.norm(COLOUR.reshape(4, 6, 36, 3))",
    "cv.minMaxLoc(GREY), cv.minMaxLoc(GREY, MASK), cv.minMaxLoc(GREY, mask=0 * MASK)",
    "cv.minMaxLoc(GREY[3].astype('f8')), cv.minMaxLoc(GREY[..., None])",
    "cv.moments(GREY), cv.moments(MASK * 7, True), cv.moments(0 * GREY, binaryImage=True)",
    "cv.moments(CONTOUR), cv.moments(CONTOUR[:, 0].astype('f4')), cv.moments(CONTOUR.astype('i8'))",
    "cv.moments(CONTOUR[:, 0].astype('f8')), cv.moments(CONTOUR[:2])",
    "cv.HuMoments(cv.moments(CONTOUR))",
    "cv.integral(COLOUR), cv.integral(GREY.astype('f4')), cv.integral(GREY, sdepth=cv.CV_64F)",
    "cv.integral2(GREY), cv.integral(GREY[0])",
    "into(lambda table: cv.integral(GREY, table), np.zeros((25, 37), 'i4'))",
]
MATCHING_SCRIPTS = [
    "cv.BFMatcher().match(QUERY, TRAIN), cv.BFMatcher_create(cv.NORM_L2SQR).match(QUERY, TRAIN)",
    "cv.BFMatcher(cv.NORM_L2, crossCheck=True).match(QUERY, TRAIN)",
    "cv.BFMatcher.create().knnMatch(QUERY, TRAIN, k=2), cv.BFMatcher().knnMatch(QUERY, TRAIN, 1)",
    "cv.BFMatcher().knnMatch(QUERY, TRAIN[:1], 2), cv.BFMatcher().knnMatch(QUERY, TRAIN[:0], 2)",
    "cv.BFMatcher(crossCheck=True).knnMatch(QUERY, TRAIN, 1)",
    "cv.BFMatcher().match(None, TRAIN), cv.BFMatcher().match(QUERY[:0], TRAIN)",
    "cv.findHomography(POINTS, MOVED), cv.findHomography(POINTS[:4, 0], MOVED[:4, 0], cv.RANSAC)",
    "cv.findHomography(POINTS, WITH_OUTLIERS, cv.RANSAC, 5.0)",
    "cv.findHomography(0 * POINTS, 0 * MOVED, cv.RANSAC)",
    "cv.KeyPoint(1, 2, 3), cv.DMatch(1, 2, 0.5), cv.KeyPoint_convert([cv.KeyPoint(1, 2, 3)])",
]
HOG_SCRIPTS = [
    "hog_attributes(cv.HOGDescriptor()), hog_attributes(people(cv))",
    "hog_attributes(cv.HOGDescriptor(*SMALL_HOG, 1, 2.5, 0, 0.2, True, 10, _signedGradient=True))",
    "cv.HOGDescriptor(*SMALL_HOG).compute(street()[:48, :32])",
    "cv.HOGDescriptor(*SMALL_HOG).compute(street()[:80, :64], (16, 16), padding=(8, 8))",
    "cv.HOGDescriptor().compute(street(), locations=[(3, 5), (100, 60)])",
    "cv.HOGDescriptor.getDefaultPeopleDetector(), cv.HOGDescriptor_getDaimlerPeopleDetector()",
    "people(cv).detect(street(), -1.0), people(cv).detect(street(), hitThreshold=99)",
    "people(cv).detect(street(), -9, searchLocations=[(8, 8), (500, 0), (41, 33)])",
    "people(cv).detectMultiScale(street(), winStride=(4, 4), padding=(8, 8))",
    "people(cv).detectMultiScale(street(), -0.5, (8, 8), (0, 0), 1.2, 0)",
    "people(cv).detectMultiScale(street(), -0.5, groupThreshold=0.01, useMeanshiftGrouping=True)",
    "people(cv).detectMultiScale(street(), 99), cv.HOGDescriptor().detectMultiScale(street())",
    "[cv.groupRectangles(BOXES, threshold) for threshold in (0, 1, 5)]",
    "cv.groupRectangles(np.array(BOXES), 1, eps=0.01), cv.groupRectangles([], 1)",
]
TOLERANCE = 1e-4  # that of a HOG score; each operation's own tests are stricter

needs_hog = pytest.mark.skipif(not hasattr(cv2, "HOGDescriptor"), reason="this cv2 has no HOG")


def fields(record):
    values = {name: getattr(record, name) for name in dir(record) if not name.startswith("_")}
    return {name: value for name, value in values.items() if not callable(value)}


def assert_same(ours, theirs):
    if isinstance(theirs, cv2.KeyPoint | cv2.DMatch):
        assert_same(fields(ours), fields(theirs))
        return
    assert isinstance(ours, type(theirs))
    if isinstance(theirs, dict):
        assert_same(list(ours.items()), list(theirs.items()))
    elif isinstance(theirs, tuple | list):
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair)
    elif np.asarray(theirs).dtype.kind == "f":
        np.testing.assert_allclose(ours, theirs, rtol=1e-6, atol=TOLERANCE, strict=True)
    else:
        np.testing.assert_array_equal(ours, theirs, strict=True)


@pytest.fixture(autouse=True)
def ordered_cv2():
    """With several threads, cv2 lists its detections in any order."""
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    yield
    cv2.setNumThreads(threads)


@pytest.mark.skipif(not cv2.__version__.startswith("4."), reason="tercel.cv follows OpenCV 4")
@pytest.mark.parametrize("script", IMAGE_SCRIPTS + MATCHING_SCRIPTS + HOG_SCRIPTS)
def test_a_script_gives_the_same_under_both(script):
    ours, theirs = (eval(script, globals() | {"cv": module}) for module in (cv, cv2))
    assert_same(ours, theirs)


@needs_hog
@pytest.mark.parametrize(("writer", "reader"), [(cv, cv2), (cv2, cv)])
def test_each_reads_the_others_detector_files(writer, reader, tmp_path):
    path = str(tmp_path / "people.yml")
    people(writer).save(path)
    loaded = reader.HOGDescriptor(*SMALL_HOG)
    assert loaded.load(path) is True
    assert_same(hog_attributes(reader.HOGDescriptor(path)), hog_attributes(loaded))
    assert_same(loaded.detect(street(), -1), people(cv2).detect(street(), -1))


@needs_hog
def test_constants_are_cv2s():
    names = [name for name, value in vars(cv).items() if isinstance(value, int)]
    assert "INTER_AREA" in names
    assert [getattr(cv, name) for name in names] == [getattr(cv2, name) for name in names]


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("cv.resize(GREY, (4, 4))", "only with interpolation=INTER_AREA"),
        ("cv.norm(GREY, cv.NORM_HAMMING)", "not norm 6"),
        ("cv.integral(GREY, sdepth=cv.CV_16S)", "not depth 3"),
        ("cv.BFMatcher(cv.NORM_L1)", "NORM_L2 or NORM_L2SQR"),
        ("cv.BFMatcher().knnMatch(QUERY, TRAIN, 3)", "1 or 2 nearest"),
        ("cv.BFMatcher().match(QUERY, TRAIN, MASK)", "without a mask"),
        ("cv.findHomography(POINTS, MOVED, cv.LMEDS)", "0 and RANSAC"),
        ("cv.findHomography(POINTS[:3], MOVED[:3])", "needs 4 pairs"),
        ("cv.minMaxLoc(None)", "is None"),
        ("cv.minMaxLoc(COLOUR)", "channels"),
        ("cv.HOGDescriptor().setSVMDetector(np.zeros(5))", "3780"),
    ],
)
def test_what_is_left_out_says_so(script, message):
    with pytest.raises(cv.error, match=message):
        eval(script)


def test_other_functions_point_to_cv2():
    with pytest.raises(AttributeError, match=r"imread.*cv2"):
        cv.imread("a.png")


def test_gpu_arrays_pass_through(gpu):
    there = tercel.to_device(GREY, gpu)
    assert cv.minMaxLoc(there) == cv.minMaxLoc(GREY)
    assert cv.moments(there) == cv.moments(GREY)
    assert cv.resize(there, (9, 6), interpolation=cv.INTER_AREA).device == gpu


def test_cv2_draws_the_keypoints_and_matches_of_a_registration():
    first = photo("graf1")[100:400, 200:500]
    second = np.ascontiguousarray(first[20:, 30:])
    surf = cv.xfeatures2d.SURF_create(400)
    keypoints, descriptors = surf.detectAndCompute(first, None)
    others, other_descriptors = surf.detectAndCompute(second, None)
    pairs = cv.BFMatcher().knnMatch(descriptors, other_descriptors, k=2)
    good = [best for best, runner_up in pairs if best.distance < 0.75 * runner_up.distance]
    points = np.float32([keypoints[match.queryIdx].pt for match in good])
    partners = np.float32([others[match.trainIdx].pt for match in good])
    matrix, _ = cv.findHomography(points, partners, cv.RANSAC)
    centre = cv2.perspectiveTransform(np.array([[[150.0, 150.0]]]), matrix)
    np.testing.assert_allclose(centre.ravel(), [120, 130], atol=0.3)
    assert cv2.drawKeypoints(first, keypoints, None).shape[:2] == (300, 300)
    assert cv2.drawMatches(first, keypoints, second, others, good, None).shape[:2] == (300, 570)


def test_surf_passes_on_its_settings_and_every_field():
    image = photo("graf1")[:200, :200]
    surf = cv.xfeatures2d.SURF.create()
    settings = {
        "HessianThreshold": 300,
        "NOctaves": 2,
        "NOctaveLayers": 4,
        "Extended": True,
        "Upright": True,
    }
    for name, value in settings.items():
        getattr(surf, f"set{name}")(value)
    assert {name: getattr(surf, f"get{name}")() for name in settings} == settings
    native = tercel.Surf(threshold=300, octaves=2, layers=4, extended=True, upright=True)
    expected = native.extract(image)
    keypoints, descriptors = surf.compute(image, surf.detect(image))
    rows = [(*k.pt, k.size, k.angle, k.response, k.octave, k.class_id) for k in keypoints]
    np.testing.assert_array_equal(rows, expected.keypoints)
    np.testing.assert_array_equal(descriptors, expected.descriptors)
    assert descriptors.shape[1] == surf.descriptorSize() == 128
    assert surf.detectAndCompute(0 * image, None) == ((), None)
    assert [len(found) for found in surf.detect([image, 0 * image])] == [len(keypoints), 0]


def test_records_stand_in_for_those_of_an_absent_cv2():
    script = """
        import sys
        sys.modules["cv2"] = None
        from tercel import cv
        print(cv.KeyPoint(1, 2, size=3), cv.KeyPoint_convert([cv.KeyPoint(1, 2, 3)]))
        print(cv.DMatch(1, 2, 0.5), *cv.BFMatcher().match(np.ones((1, 4), "f4"), np.eye(4) * 0))
    """
    assert run_python(script).splitlines() == [
        "KeyPoint(pt=(1, 2), size=3, angle=-1.0, response=0.0, octave=0, class_id=-1) [[1. 2.]]",
        "DMatch(queryIdx=1, trainIdx=2, imgIdx=-1, distance=0.5) "
        "DMatch(queryIdx=0, trainIdx=0, imgIdx=0, distance=2.0)",
    ]
