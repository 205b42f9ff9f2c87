"""Time the same jobs through C, Python, tercel.cv and the tool: `python -m bench.layers`."""

import argparse
import os
import re
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

import tercel
from bench.built import TOOL, library
from bench.measure import copy_count
from bench.photos import photo, tiled
from bench.report import microseconds
from bench.timing import LEAST_SAMPLES, MOST_SAMPLES, time_calls
from tercel import cv

Pixels = NDArray[np.uint8]
Call = Callable[[], Any]

LISTED_SIZES = [(64, 64), (1920, 1080), (3840, 2160)]
COLUMNS = ("C", "Python", "from numpy", "tercel.cv", "tool", "cv2")


@dataclass(frozen=True)
class Job:
    """jobs.c has the same under the same name."""

    #: Takes the image and the device.
    python: Callable[[Any, str], Call]
    #: Takes the image, and cv2 or tercel.cv. None if that cannot do the job.
    as_cv2: Callable[[Pixels, Any], Call | None]
    command: tuple[str, ...] = ()
    waits: bool = True
    one_pass: bool = True


def on_device(function: Callable[..., Any]) -> Callable[[Any, str], Call]:
    return lambda image, device: partial(function, image, device=device)


def halve(image: Any, device: str) -> Call:
    out = tercel.resize_area(image, width=image.shape[1] // 2, height=image.shape[0] // 2)
    return partial(tercel.resize_area, image, out=out, device=device)


def halve_as_cv2(image: Pixels, module: Any) -> Call:
    size = (image.shape[1] // 2, image.shape[0] // 2)
    return partial(module.resize, image, size, interpolation=module.INTER_AREA)


def integral(image: Any, device: str) -> Call:
    return partial(tercel.integral, image, out=tercel.integral(image), device=device)


def people_as_cv2(image: Pixels, module: Any) -> Call | None:
    # cv2 has no HOG since version 5, and reads outside an image that is smaller than the window.
    if not hasattr(module, "HOGDescriptor") or min(image.shape) < 128:
        return None
    hog = module.HOGDescriptor()
    hog.setSVMDetector(hog.getDefaultPeopleDetector())
    return partial(hog.detectMultiScale, image)


def surf_as_cv2(image: Pixels, module: Any) -> Call | None:
    if not hasattr(module, "xfeatures2d"):
        return None
    return partial(module.xfeatures2d.SURF_create().detectAndCompute, image, None)


def named(function: str) -> Callable[[Pixels, Any], Call]:
    return lambda image, module: partial(getattr(module, function), image)


JOBS = {
    "min-max": Job(on_device(tercel.min_max_loc), named("minMaxLoc")),
    "norm": Job(on_device(tercel.norm), named("norm")),
    "moments": Job(on_device(tercel.moments), named("moments"), ("moments",)),
    "halve": Job(halve, halve_as_cv2, ("resize", "--factor", "0.5", "-o", "half.pgm"), waits=False),
    "integral": Job(integral, named("integral"), waits=False),
    "people": Job(
        on_device(tercel.Hog.people().detect), people_as_cv2, ("detect",), one_pass=False
    ),
    "SURF": Job(
        on_device(tercel.Surf().extract),
        surf_as_cv2,
        ("surf", "--threshold", "100", "--descriptors", "surf.npy"),
        waits=False,
        one_pass=False,
    ),
}


def time_in_c(name: str, image: Pixels, device: str, copies: int, calls: float) -> float:
    times = np.empty(int(np.clip(calls, LEAST_SAMPLES, MOST_SAMPLES)) + 1)
    arguments = (image.ctypes, *image.shape[::-1], copies, times.ctypes, len(times))
    if status := library().time_job(name.encode(), device.encode(), *arguments):
        raise RuntimeError(f"{name} gave status {status} in C")
    return float(np.median(times[1:]))


def time_as_cv2(job: Job, images: list[Pixels], module: Any, seconds: float) -> float | None:
    calls = [call for image in images if (call := job.as_cv2(image, module))]
    return time_calls(calls, None, seconds) if calls else None


def time_in_tool(job: Job, image: Pixels, device: str) -> float | None:
    """What --time reports, which leaves out decoding and starting up."""
    if not job.command or not TOOL.exists():
        return None
    with tempfile.TemporaryDirectory() as folder:
        cv2.imwrite(str(Path(folder, "image.pgm")), image)
        command = [str(TOOL), *job.command, "image.pgm", "--time", "--device", device]
        ran = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    return float(re.findall(r"([\d.]+) ms", ran.stderr)[0]) * 1e3


def time_layers(name: str, image: Pixels, device: str, seconds: float) -> list[float | None]:
    job, backend = JOBS[name], device.partition(":")[0]
    copies = copy_count(backend, image.nbytes) if job.one_pass else 1
    on_host = [image.copy() for _ in range(copies)]
    placed = on_host if backend == "cpu" else [tercel.to_device(a, device) for a in on_host]
    wait = None if job.waits or backend == "cpu" else tercel.synchronize
    python = time_calls([job.python(a, device) for a in placed], wait, seconds)
    return [
        time_in_c(name, image, device, copies, seconds * 1e6 / python),
        python,
        time_calls([job.python(a, device) for a in on_host], None, seconds),
        time_as_cv2(job, on_host, cv, seconds),
        time_in_tool(job, image, device),
        time_as_cv2(job, on_host, cv2, seconds),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.layers", description=__doc__)
    add = parser.add_argument
    add("jobs", nargs="*", default=list(JOBS), help="default: %(default)s")
    add("-d", "--device", default="cpu", help="default: %(default)s")
    add("-t", "--threads", type=int, default=1, help="CPU threads (%(default)s)")
    add("-s", "--seconds", type=float, default=0.1, help="spent on each figure (%(default)s)")
    add("--sweep", type=int, metavar="N", help="draw N sizes instead of the listed ones")
    add("--seed", type=int, default=0, help="of the sweep")
    arguments = parser.parse_args()
    os.environ.update(TERCEL_DEVICE=arguments.device, TERCEL_THREADS=str(arguments.threads))
    cv2.setNumThreads(arguments.threads)
    powers = np.random.default_rng(arguments.seed).uniform(4, 12, (arguments.sweep or 0, 2))
    print(f"{'microseconds':22}" + "".join(f"{column:>12}" for column in COLUMNS))
    for width, height in (2**powers).astype(int).tolist() or LISTED_SIZES:
        image = tiled(photo("street_1080p", cv2.IMREAD_GRAYSCALE), width, height)
        for name in arguments.jobs:
            times = time_layers(name, image, arguments.device, arguments.seconds)
            cells = "".join(f"{microseconds(time):>12}" for time in times)
            print(f"{f'{name} {width}x{height}':22}{cells}", flush=True)


if __name__ == "__main__":
    main()
