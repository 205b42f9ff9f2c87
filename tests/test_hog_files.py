"""OpenCV's detector files."""

import dataclasses
import json
import re

import cv2
import numpy as np
import pytest

import tercel
from support.data import ROOT
from support.hog import cv2_hog, needs_cv2_hog

#: Written by cv2 4.13, from SAMPLE.
SAMPLES = ROOT / "tests" / "fuzz" / "seeds" / "hog_file"
SAMPLE = tercel.Hog(
    window=(16, 24), block_stride=(4, 8), bins=2, signed=True, sigma=2.5, clip=0.3, max_levels=7,
    weights=[1, 2e10, -3.5e-7, 0.1, 0, *np.linspace(-1, 1, 12)],
)  # fmt: skip
every_format = pytest.mark.parametrize("extension", ["yml", "xml", "json"])


def sample_text(extension):
    return (SAMPLES / f"sample.{extension}").read_text()


@pytest.fixture
def load_text(tmp_path):
    def load(text, name=None):
        (tmp_path / "detector").write_bytes(text if isinstance(text, bytes) else text.encode())
        return tercel.Hog.load(tmp_path / "detector", name)

    return load


@every_format
@pytest.mark.parametrize(
    "hog", [SAMPLE, tercel.Hog(), tercel.Hog.people()], ids=["sample", "bare", "people"]
)
def test_what_is_saved_loads_the_same(tmp_path, extension, hog):
    hog.save(tmp_path / f"1 détecteur.{extension}")
    assert tercel.Hog.load(tmp_path / f"1 détecteur.{extension}") == hog


@needs_cv2_hog
@every_format
@pytest.mark.parametrize("hog", [SAMPLE, tercel.Hog.people()], ids=["sample", "people"])
def test_files_pass_to_and_from_opencv(tmp_path, extension, hog):
    path = str(tmp_path / f"_.{extension}")
    hog.save(path)
    loaded = cv2.HOGDescriptor()
    assert loaded.load(path)
    loaded.save(path, "again")
    assert tercel.Hog.load(path, "again") == hog
    cv2_hog(hog).save(path)
    assert tercel.Hog.load(path) == hog


@every_format
@pytest.mark.parametrize(
    "change",
    [
        lambda text: text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\ufeff" + text,
        lambda text: "\n\n" + text.replace("\n", "  \n\n").rstrip(),
        lambda text: re.sub(r"(?m)^ +(?=\W?[nw])", "\t", text),
        lambda text: text.replace(", ", ",").replace("[ ", "[").replace(": ", " :  "),
    ],
    ids=["unchanged", "crlf", "cr", "mark", "blank lines", "tabs", "spacing"],
)
def test_other_line_ends_and_spacing(load_text, extension, change):
    assert load_text(change(sample_text(extension))) == SAMPLE


def test_files_that_other_programs_saved_again(load_text):
    entry = json.loads(sample_text("json"))["sample"] | {"note": {"by": ["a, b", None]}}
    entry["gammaCorrection"] = True
    assert load_text(json.dumps({"sample": entry}, sort_keys=True, separators=",:")) == SAMPLE
    lines = [
        f"  {key}:" + "".join(f"\n  - {item}" for item in value)
        if isinstance(value, list)
        else f"  '{key}': {value} # a comment"
        for key, value in entry.items()
    ]
    assert load_text("\n".join(["# people", "sample:", *lines])) == SAMPLE
    assert load_text(sample_text("xml").replace("<nbins>", "<!-- <a> --><b/><nbins >")) == SAMPLE


def test_an_entry_is_chosen_by_name(load_text):
    entry = json.loads(sample_text("json"))["sample"]
    text = json.dumps({"first": entry | {"nlevels": 1}, "second": entry})
    assert (load_text(text).max_levels, load_text(text, "second")) == (1, SAMPLE)
    with pytest.raises(OSError, match='no entry named "third"'):
        load_text(text, "third")


def test_missing_options_are_zero(load_text):
    text = re.sub(r" +(winSigma|L2Hys|gamma|signed).*\n", "", sample_text("yml"))
    assert load_text(text) == dataclasses.replace(
        SAMPLE, sigma=None, clip=0, gamma=False, signed=False
    )


@pytest.mark.parametrize(
    ("extension", "old", "new", "words"),
    [
        ("yml", "nbins: 2", "nbins: two", 'line 8, nbins: "two" is not a finite number'),
        ("yml", "nbins: 2", "nbins: 2.5", "nbins: 2.5 is not a 32-bit integer"),
        ("yml", "nbins: 2", "nbins: 0", "nbins: 0 is not positive"),
        ("yml", "nbins: 2", "nbins: 3", "SVMDetector: there are 17 weights.*24"),
        ("yml", "nbins: 2", "nbins: 2\n   nbins: 2", "nbins: the key appears twice"),
        ("yml", "   nlevels: 7\n", "", "nlevels: the key is missing"),
        ("yml", "2.5", "2,5", 'winSigma: "2,5" is not'),
        ("yml", "[ 16, 24 ]", "[ 16 ]", "winSize: it has too few"),
        ("yml", "[ 16, 24 ]", "[ 16, 25 ]", "blockStride.*does not divide"),
        ("json", "[ 16, 24 ]", "[ 16 24 ]", "winSize: expected a comma or ]"),
        ("json", "[ 16, 24 ]", "[" * 99, "nested"),
        ("json", "2e+10", "2e+99", "SVMDetector: weight 1 is inf"),
        ("xml", "16 24", "16 24 3", "winSize: it has too many"),
        ("xml", "</nbins>", "", "nbins"),
    ],
)
def test_damage_is_named(load_text, extension, old, new, words):
    with pytest.raises(OSError, match=f"detector: .*{words}"):
        load_text(sample_text(extension).replace(old, new))


@every_format
def test_a_file_cut_within_its_weights_is_refused(load_text, extension):
    text = sample_text(extension)
    for end in range(text.index("2e+10"), text.rindex("1") + 2, 7):
        with pytest.raises(OSError, match="detector: "):
            load_text(text[:end])


def test_other_files_are_refused(load_text, tmp_path):
    for text, words in (
        (b"", "no detector"),
        (b"\x1f\x8b\x08", "gunzip"),
        ("a".encode("utf-16"), "UTF-8"),
    ):
        with pytest.raises(OSError, match=words):
            load_text(text)
    with pytest.raises(OSError, match="No such file"):
        tercel.Hog.load(tmp_path / "absent.yml")
    with pytest.raises(OSError, match="cannot create"):
        SAMPLE.save(tmp_path / "absent" / "a.yml")
    for path, name in ("a.txt", None), ("a.yml", "two words"):
        with pytest.raises(ValueError, match="must"):
            SAMPLE.save(tmp_path / path, name)
