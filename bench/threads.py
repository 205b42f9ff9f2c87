"""What SURF and HOG gain from all the CPU's cores: `python -m bench.threads`."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import tercel
from bench.cases import hog, surf
from bench.timing import time_in_turns

CASES = surf.CASES | hog.CASES
NAMES = ["SURF 1080p", "HOG people 1080p grey", "HOG people 1080p BGR"]
SECONDS = 3
CALLS_PER_CORE = 3
TURN_SECONDS = 0.1


def on_threads(threads: int, call: Callable[[], Any]) -> Any:
    tercel.set_threads(threads)
    return call()


def side_by_side(pool: ThreadPoolExecutor, count: int, call: Callable[[], Any]) -> Any:
    """Separate one-thread calls share no work, so they show what the cores can give."""
    tercel.set_threads(1)
    return list(pool.map(lambda _: call(), range(count)))[-1]


def main() -> None:
    cores = len(os.sched_getaffinity(0))
    pool, count = ThreadPoolExecutor(cores), CALLS_PER_CORE * cores
    print(f"{'microseconds':24}{'1 thread':>12}{f'{cores} threads':>12}{'gain':>8}{'separate':>10}")
    for name in NAMES:
        case = CASES[name]()
        call = case.call("cpu", *case.inputs)
        rivals = [partial(on_threads, threads, call) for threads in (1, cores)]
        rivals.append(partial(side_by_side, pool, count, call))
        for rival in rivals:
            case.check(rival())
        one, many, all_calls = time_in_turns([[rival] for rival in rivals], SECONDS, TURN_SECONDS)
        gains = f"{one / many:7.1f}x{one * count / all_calls:9.1f}x"
        print(f"{name:24}{one:12.0f}{many:12.0f}{gains}", flush=True)


main()
