"""Files as people have them."""

import os
import struct
import zlib
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms, ImageOps

from support.arrays import noise
from support.data import photo, shared
from support.tool import read, record, records, run, write

RGB = photo("street_576p")[200:260, 300:390, ::-1]


def decoded(*paths):
    """Each file's pixels as the tool sees them, colour as RGB."""
    listed = records("resize", *paths, "--factor", "1", "--format", "tif", "-o", "decoded/")
    return [tifffile.imread(row["output"]) for row in listed]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.png", {}),
        ("a.webp", {"lossless": True}),
        ("a.ppm", {}),
        ("a.tif", {"compression": "tiff_lzw"}),
        ("a.JPG", {"progressive": True}),
        ("png-inside.jpg", {"format": "png"}),
        ("no extension", {"format": "png"}),
        ("снимок 写真 [page=2].png", {}),
    ],
)
def test_formats_go_by_contents(name, options):
    Image.fromarray(RGB).save(name, **options)
    np.testing.assert_array_equal(decoded(name)[0], Image.open(name))


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "f4"])
def test_tiffs_are_measured_and_resized_at_their_depth(dtype):
    values = noise((48, 64), np.dtype(dtype))
    tifffile.imwrite("a.tif", values, tile=(16, 16), compression="zlib", byteorder=">")
    got = record("stats", "a.tif")
    assert (got["min"], got["max"]) == (values.min(), values.max())
    run("resize", "a.tif", "-o", "half.tif", "--factor", "0.5")
    half = tifffile.imread("half.tif")
    assert half.dtype == values.dtype
    means = np.float64(values).reshape(24, 2, 32, 2).mean((1, 3))
    np.testing.assert_allclose(half, means, rtol=0, atol=1e-3 if dtype[0] == "f" else 0.5)


@pytest.mark.parametrize("name", ["a.pgm", "a.ppm", "a.png"])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_what_is_written_reads_back(name, dtype):
    values = noise((9, 7) if name == "a.pgm" else (9, 7, 3), dtype)
    run("resize", write(name, values), "-o", "copy" + name, "--factor", "1")
    np.testing.assert_array_equal(read("copy" + name), values)


@pytest.mark.parametrize("name", ["inks.jpg", "inks.tif"])
def test_cmyk_becomes_rgb(name):
    Image.fromarray(RGB).convert("CMYK").save(name, quality=100)
    assert cv2.norm(decoded(name)[0], RGB.copy(), cv2.NORM_INF) <= 2


def test_every_exif_orientation_comes_upright():
    names = [f"{orientation}.jpg" for orientation in range(1, 9)]
    for orientation, name in enumerate(names, 1):
        exif = Image.Exif()
        exif[0x0112] = orientation
        Image.fromarray(RGB).save(name, exif=exif)
    for name, got in zip(names, decoded(*names), strict=True):
        np.testing.assert_array_equal(got, ImageOps.exif_transpose(Image.open(name)))
    run("resize", "6.jpg", "-o", "again.jpg", "--factor", "1")
    assert ImageOps.exif_transpose(Image.open("again.jpg")).size == RGB.shape[:2]


def test_the_orientation_samples_show_one_scene():
    listed = records("resize", shared("formats/exif"), "--size", "90x60", "-o", "out")
    scenes = [read(row["output"]) for row in listed]
    assert len(scenes) == 8
    assert max(cv2.absdiff(scene, scenes[0]).mean() for scene in scenes) < 3


def test_all_of_pngsuite_is_measured_as_opencv_reads_it():
    listed = records("stats", shared("formats/pngsuite"))
    assert len(listed) > 150
    for row in listed:
        values = np.atleast_3d(read(row["file"]))[..., : row["channels"]]
        assert (row["norm_l1"], row["max"]) == (values.sum(), values.max()), row["file"]
    assert len(decoded(shared("formats/pngsuite"))) == len(listed)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_transparent_pixels_do_not_bleed(dtype, name):
    white = np.iinfo(dtype).max
    image = np.zeros((4, 4, 4), dtype)
    image[:, ::2] = (100, 0, 0, white)
    image[:, 1::2] = (0, white, 0, 0)
    run("resize", write("in.png", image), "-o", name, "--size", "2x2")
    got = read(name)[..., [2, 1, 0, 3]] if name == "a.png" else tifffile.imread(name)
    assert (got == (0, 0, 100, (white + 1) // 2)).all()


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.tif", "a.webp"])
def test_resizing_keeps_the_colour_profile(name):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    Image.fromarray(RGB).save("in.jpg", icc_profile=profile)
    run("resize", "in.jpg", "-o", name, "--factor", "0.5")
    assert Image.open(name).info["icc_profile"] == profile


@pytest.mark.parametrize(
    ("image", "words"),
    [
        (noise((4, 4), np.uint16), "cannot hold 1-channel u16"),
        (noise((4, 4, 4), np.uint8), "transparency"),
    ],
)
def test_a_format_that_would_lose_something_is_refused(image, words):
    done = run("resize", write("a.png", image), "-o", "a.jpg", "--factor", "1", status=1)
    assert words in done.stderr
    assert not Path("a.jpg").exists()


def test_deep_and_transparent_copies_give_the_same_descriptors():
    image = photo("street_576p")[100:228, 200:264]
    write("plain.png", image)
    write("deep.png", image * np.uint16(257))
    write("alpha.png", cv2.cvtColor(image, cv2.COLOR_BGR2BGRA))
    tifffile.imwrite("float.tif", np.float32(image[..., ::-1] / 255), photometric="rgb")
    run("hog", ".", "--descriptors", "out")
    for name in ("deep", "alpha", "float"):
        np.testing.assert_array_equal(np.load(f"out/{name}.npy"), np.load("out/plain.npy"))


@pytest.mark.parametrize("name", ["labels.png", "labels.tif"])
def test_palette_labels_are_refused_by_name(name):
    image = Image.fromarray(np.uint8([[0, 1], [2, 1]]))
    image.putpalette([0, 0, 0, 90, 90, 90, 40, 40, 40])
    image.save(name)
    assert f"{name}: it is a palette image" in run("moments", name, "--labels", status=1).stderr


def test_labels_of_few_bits_keep_their_numbers():
    found = record("moments", shared("formats/pngsuite/basn0g02.png"), "--labels")
    assert [region["label"] for region in found["regions"]] == [1, 2, 3]


@pytest.mark.parametrize("name", ["a.tif", "a.webp", "a.png", "a.pgm"])
def test_several_pages_are_never_cut_silently(name):
    first, second = (Image.new("L", (8, 8), grey) for grey in (10, 20))
    if name == "a.pgm":
        Path(name).write_bytes(
            b"".join(b"P5 8 8 255\n" + page.tobytes() for page in (first, second))
        )
    else:
        first.save(name, save_all=True, append_images=[second], lossless=True)
    assert "--page 0" in run("stats", name, status=1).stderr
    assert record("stats", name, "--page", 0)["max"] == 10
    if name in ("a.tif", "a.webp"):
        assert record("stats", name, "--page", 1)["max"] == 20
        assert "no page 2" in run("stats", name, "--page", 2, status=1).stderr


@pytest.mark.parametrize("extension", ["jpg", "png", "tif", "webp", "ppm", "progressive.jpg"])
def test_truncated_files_are_errors(extension):
    whole = Path(f"whole.{extension}")
    if extension == "tif":
        tifffile.imwrite(whole, RGB, rowsperstrip=4)
    else:
        Image.fromarray(RGB).save(whole, progressive="progressive" in extension)
    size = whole.stat().st_size
    names = [f"{kept}.{extension}" for kept in (0, 3, 30, size // 2, size - 30)]
    for name in names:
        Path(name).write_bytes(whole.read_bytes()[: int(name.split(".")[0])])
    listed = records("stats", *names, whole, status=1)
    assert ["error" in row for row in listed] == [True] * len(names) + [False]


@pytest.mark.parametrize(
    ("extension", "compression"),
    [("jpg", None), ("png", None), ("tif", "tiff_lzw"), ("tif", "jpeg")],
)
def test_damaged_files_are_errors(extension, compression):
    path = Path(f"a.{extension}")
    Image.fromarray(RGB).save(path, compression=compression)
    data = bytearray(path.read_bytes())
    data[len(data) // 2 : len(data) // 2 + 100] = b"\xff\xd3" * 50
    path.write_bytes(data)
    assert f"{path}: cannot decode" in run("stats", path, status=1).stderr


def test_a_huge_image_is_refused_from_its_header():
    data = bytearray(cv2.imencode(".png", RGB)[1])
    data[16:24] = struct.pack(">II", 100_000, 100_000)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    Path("huge.png").write_bytes(data)
    assert "100000 x 100000 is past the limit" in run("stats", "huge.png", status=1).stderr
    write("a.png", RGB)
    assert "limit of 100 pixels" in run("stats", "a.png", "--max-pixels", 100, status=1).stderr
    assert "limit" in run("resize", "a.png", "-o", "b.png", "--factor", 1e4, status=1).stderr


def test_files_that_libvips_would_misread_are_refused():
    Path("cut.pgm").write_text("P2 2 2 # three of four\n255 1 2 3")
    tifffile.imwrite("stack.tif", np.zeros((3, 5, 5), np.uint8), imagej=True, truncate=True)
    tifffile.imwrite("doubles.tif", np.zeros((5, 5)))
    cut, stack, doubles = records("stats", "cut.pgm", "stack.tif", "doubles.tif", status=1)
    assert "fewer" in cut["error"]
    assert "several frames" in stack["error"]
    assert "float32" in doubles["error"]
    Path("whole.pgm").write_text("P2 2 2 # all four\n1023 1 2 3 1000")
    assert record("stats", "whole.pgm")["norm_l1"] == 1006


def test_a_second_channel_of_data_is_not_taken_for_alpha():
    values = noise((5, 6, 2), np.uint16)
    tifffile.imwrite("a.tif", values, photometric="minisblack", planarconfig="contig")
    assert record("stats", "a.tif")["norm_l1"] == values.sum()


def test_what_is_no_image_is_named():
    Path("notes.png").write_text("hello")
    os.mkfifo("pipe.png")
    errors = run("stats", "notes.png", "pipe.png", "absent.png", status=1).stderr
    assert "notes.png: not a JPEG" in errors
    assert "pipe.png: not a regular file" in errors
    assert "absent.png: No such file" in errors
