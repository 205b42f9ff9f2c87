"""Time the whole tercel process beside the equivalent cv2 scripts: `python -m bench.tool`."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from bench.built import TOOL
from bench.photos import photo

SCRIPT = [sys.executable, str(Path(__file__).with_name("tool_peer.py"))]
THUMBNAIL = "480x270"


def write_frames(folder: Path, name: str, count: int) -> None:
    """JPEGs of a photograph that drifts sideways."""
    folder.mkdir()
    for i in range(count):
        cv2.imwrite(str(folder / f"{i:04}.jpg"), np.roll(photo(name), 3 * i, axis=1))


def time_process(command: list[str], repeats: int) -> tuple[float, str]:
    """The least wall time, and what it printed."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
        times.append(time.perf_counter() - start)
    return min(times), printed


def print_row(job: str, threads: int, ours: float, theirs: float, target: float) -> None:
    verdict = "" if theirs / ours >= target else "  MISS"
    print(
        f"{job:32}{threads:8}{ours:10.2f}{theirs:10.2f}{theirs / ours:9.2f}x{verdict}", flush=True
    )


def compare_detection(frames: Path, threads: int, repeats: int) -> None:
    options = ["--device", "cpu", "--threads", str(threads), "--json"]
    ours, printed = time_process([str(TOOL), "detect", str(frames), *options], repeats)
    theirs, expected = time_process([*SCRIPT, "detect", str(frames), str(threads)], 1)
    counts = [record["count"] for record in json.loads(printed)]
    agree = np.equal(counts, [len(json.loads(line)) for line in expected.splitlines()])
    assert agree.mean() >= 0.95, "the two find different people"
    print_row(f"detect, {len(counts)} frames of 768 x 576", threads, ours, theirs, 3)


def compare_resizing(photos: Path, threads: int, repeats: int) -> None:
    out, peer_out = photos.with_name("ours"), photos.with_name("theirs")
    options = ["--size", THUMBNAIL, "--device", "cpu", "--threads", str(threads)]
    ours, _ = time_process([str(TOOL), "resize", str(photos), "-o", str(out), *options], repeats)
    script = [*SCRIPT, "resize", str(photos), str(threads), str(peer_out), THUMBNAIL]
    theirs, _ = time_process(script, repeats)
    results = sorted(out.iterdir())
    first, expected = (np.asarray(cv2.imread(str(f / results[0].name))) for f in (out, peer_out))
    assert cv2.absdiff(first, expected).mean() < 1, "the two give different pictures"
    print_row(f"resize, {len(results)} JPEGs of 1080p", threads, ours, theirs, 1)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.tool", description=__doc__)
    add = parser.add_argument
    add("-t", "--threads", type=int, action="append", help="default: 1, then all")
    add("--frames", type=int, default=100, help="to detect people in (%(default)s)")
    add("--photos", type=int, default=200, help="to resize (%(default)s)")
    add("--repeats", type=int, default=3, help="the least time counts (%(default)s)")
    arguments = parser.parse_args()
    print(f"{'seconds':32}{'threads':>8}{'tercel':>10}{'cv2':>10}{'speed-up':>10}")
    with tempfile.TemporaryDirectory() as temporary:
        frames, photos = Path(temporary, "frames"), Path(temporary, "photos")
        write_frames(frames, "street_576p", arguments.frames)
        write_frames(photos, "street_1080p", arguments.photos)
        for threads in arguments.threads or sorted({1, len(os.sched_getaffinity(0))}):
            if arguments.frames and hasattr(cv2, "HOGDescriptor"):
                compare_detection(frames, threads, arguments.repeats)
            if arguments.photos:
                compare_resizing(photos, threads, arguments.repeats)


if __name__ == "__main__":
    main()
