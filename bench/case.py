"""What a benchmark row is made of."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

#: Takes the name of a device and a copy of each input there, and returns the call to time. Make
#: outputs here. functools.partial adds the least time; with keywords, a lambda does.
Binder = Callable[..., Callable[[], Any]]

H100_BYTES_PER_MICROSECOND = 3182e3


@dataclass(frozen=True)
class Target:
    """What a row has to reach. Times are microseconds on an H100 through CUDA."""

    call: float | None = None
    queued: float | None = None
    #: OpenCL may take this many times as long: when queued, if that has a target; else per call.
    opencl_factor: float = 2.0
    #: On one CPU thread: at most this many times the memory limit.
    cpu_limits: float | None = None
    #: On the CPU: at least this many times as fast as the best peer.
    cpu_speedup: float = 1.0


def one_pass_target(
    bytes_moved: int, factor: float, fixed: float, wait: float, cpu_limits: float
) -> Target:
    """Queued: `factor` times the memory limit, plus `fixed`. A call may take `wait` more."""
    queued = factor * bytes_moved / H100_BYTES_PER_MICROSECOND + fixed
    return Target(queued + wait, queued, opencl_factor=1.5, cpu_limits=cpu_limits)


@dataclass(frozen=True)
class Recorded:
    """A peer's microseconds on an H100, for peers that no package installs."""

    peer: str
    call: float | None = None
    queued: float | None = None


@dataclass(frozen=True)
class Case:
    #: numpy arrays, lists of them, or None.
    inputs: Sequence[Any]
    #: The plain call. If `waits` is false, the harness waits for the device after it.
    call: Binder
    #: Raises if the result of `call` is wrong.
    check: Callable[[Any], object]
    waits: bool = True
    #: The form that neither allocates nor waits, if there is one.
    queued: Binder | None = None
    #: By the names in peers.py, which gives each its own kind of array, and waits for it.
    peers: Mapping[str, Binder] = field(default_factory=dict)
    recorded: Recorded | None = None
    target: Target = Target()
    #: Read and written, for a one-pass operation. Its inputs are rotated past the caches.
    bytes_moved: int = 0
    #: Applied to each input once it is in place, to make sub-images.
    view: Callable[[Any], Any] | None = None
    #: The inputs stay numpy arrays on every device.
    from_host: bool = False
    #: How many video frames a call takes, if frames per second should be reported.
    frames: int = 0
    backends: Sequence[str] = ("cpu", "cuda", "opencl")
