"""What the first result costs beyond the driver's own start-up: `python -m bench.startup`."""

import multiprocessing
import statistics
import time
from collections.abc import Callable
from typing import Any

import tercel
from bench.photos import photo

RUNS = 3
JOBS: dict[str, Callable[..., Any]] = {
    "min-max": lambda image, **device: tercel.min_max_loc(image, **device),
    "HOG": lambda image, **device: tercel.Hog.people().detect(image, **device),
    "SURF": lambda image, **device: tercel.Surf().extract(image, **device),
}


def first_call(job: str, device: str) -> tuple[float, float]:
    """Milliseconds to open the device, and then to the first result from a numpy array."""
    image = photo("scene_1080p")
    start = time.perf_counter()
    tercel.norm([], device=device)
    opened = time.perf_counter()
    JOBS[job](image, device=device)
    return (opened - start) * 1e3, (time.perf_counter() - opened) * 1e3


def main() -> None:
    print(f"{'milliseconds':20}{'opening':>10}{'first result':>14}")
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as fresh:
        for device in (found.id for found in tercel.devices() if found.is_gpu):
            for job in JOBS:
                runs = [fresh.apply(first_call, (job, device)) for _ in range(RUNS)]
                opening, result = map(statistics.median, zip(*runs, strict=True))
                print(f"{job:10}{device:10}{opening:10.1f}{result:14.1f}", flush=True)


if __name__ == "__main__":
    main()
