"""The example that trains a detector, on drawn targets among other shapes."""

import re
import runpy

import cv2
import numpy as np
import pytest

import tercel
from support.data import ROOT

pytest.importorskip("sklearn")


def clutter(random, side):
    image = random.integers(100, 130, (side, side, 3), np.uint8)
    for _ in range(side // 8):
        start, end, colour = (random.integers(0, side, n).tolist() for n in (2, 2, 3))
        cv2.line(image, start, end, colour, 2)
        cv2.circle(image, start, int(random.integers(5, 25)), colour, 2)
    return image


def with_target(image, centre, radius):
    cv2.circle(image, centre, radius, (240, 240, 240), -1)
    cv2.drawMarker(image, centre, (20, 20, 20), cv2.MARKER_TILTED_CROSS, radius, radius // 5)
    return image


def test_a_trained_detector_finds_its_object(tmp_path, monkeypatch, capsys):
    random = np.random.default_rng(0)
    monkeypatch.chdir(tmp_path)
    for folder in "objects", "backgrounds":
        (tmp_path / folder).mkdir()
    for k in range(40):
        centre, radius = random.integers(29, 36, 2).tolist(), int(random.integers(22, 27))
        cv2.imwrite(f"objects/{k}.png", with_target(clutter(random, 64), centre, radius))
    for k in range(6):
        cv2.imwrite(f"backgrounds/{k}.png", clutter(random, 200))
    cv2.imwrite("photo.png", with_target(clutter(random, 250), (150, 90), 36))

    arguments = "train objects backgrounds --window 48x48 -o target.xml --try photo.png"
    monkeypatch.setattr("sys.argv", arguments.split())
    runpy.run_path(str(ROOT / "examples/train_detector.py"), run_name="__main__")

    summary, found = capsys.readouterr().out.splitlines()
    assert re.fullmatch(r"40 objects, 120 random and [1-9]\d* hard negatives", summary)
    width, height, x, y = map(int, re.findall(r"\d+", found)[:4])
    assert (x + width / 2, y + height / 2, width) == pytest.approx((150, 90, 96), abs=12)
    assert tercel.Hog.load("target.xml").window == (48, 48)
