"""Microseconds for lists of calls, which take turns so that their inputs are not cached."""

import itertools
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

Calls = Sequence[Callable[[], Any]]
Wait = Callable[[], object] | None

#: Warming up and repeating would change little in a CPU call that takes this long.
LONG_NANOSECONDS = 2e9
LEAST_SAMPLES = 3
MOST_SAMPLES = 3000
TURN_SECONDS = 0.005
QUEUED_SAMPLES = 5
MOST_QUEUED = 500


def _samples(
    calls: Iterator[Callable[[], Any]], wait: Wait, seconds: float, least: int
) -> list[int]:
    clock = time.perf_counter_ns
    samples = []
    deadline = clock() + seconds * 1e9
    for call in itertools.islice(calls, MOST_SAMPLES):
        start = clock()
        call()
        if wait:
            wait()
        end = clock()
        samples.append(end - start)
        if end > deadline and len(samples) >= least:
            break
    return samples


def time_calls(calls: Calls, wait: Wait, seconds: float) -> float:
    """The median time until a result can be used, after a call to warm up."""
    clock = time.perf_counter_ns
    start = clock()
    calls[-1]()
    if wait:
        wait()
    elif (first := clock() - start) > LONG_NANOSECONDS:
        return first / 1e3
    return statistics.median(_samples(itertools.cycle(calls), wait, seconds, LEAST_SAMPLES)) / 1e3


def time_in_turns(
    rivals: Sequence[Calls], seconds: float, turn: float = TURN_SECONDS
) -> list[float]:
    """Medians for warm rivals, which take short turns so that the host's load falls on all."""
    cycles = [itertools.cycle(calls) for calls in rivals]
    samples: list[list[int]] = [[] for _ in rivals]
    deadline = time.perf_counter() + seconds * len(rivals)
    while time.perf_counter() < deadline or min(map(len, samples)) < LEAST_SAMPLES:
        for cycle, kept in zip(cycles, samples, strict=True):
            kept.append(statistics.median_low(_samples(cycle, None, turn, 1)))
    return [statistics.median(kept) / 1e3 for kept in samples]


def time_queued(calls: Calls, wait: Callable[[], object], seconds: float) -> float:
    """The median time per call, with many queued back to back."""
    single = time_calls(calls, wait, 0)
    count = min(max(int(seconds * 1e6 / single), 2 * LEAST_SAMPLES), MOST_QUEUED)
    turns = itertools.cycle(calls)
    samples = []
    for _ in range(QUEUED_SAMPLES):
        burst = list(itertools.islice(turns, count))
        start = time.perf_counter_ns()
        for call in burst:
            call()
        wait()
        samples.append((time.perf_counter_ns() - start) / count)
    return statistics.median(samples) / 1e3
