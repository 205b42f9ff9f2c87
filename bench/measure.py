"""Running one case on one device, beside its peers and the memory limit."""

import contextlib
import ctypes
import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

import tercel
from bench import peers
from bench.built import library
from bench.case import H100_BYTES_PER_MICROSECOND, Binder, Case, Recorded, Target
from bench.timing import Calls, time_calls, time_in_turns, time_queued

#: Three times the last-level cache of an H100, and of the largest share of one on a server CPU.
ROTATED_BYTES = {"cpu": 300e6, "cuda": 150e6, "opencl": 150e6}
MOST_COPIES = 64
REFERENCE_CARD = "H100 80GB HBM3"


@dataclass(frozen=True)
class Settings:
    device: tercel.Device
    threads: int
    seconds: float
    peers: list[str]


@dataclass
class Row:
    """Times are microseconds."""

    case: str
    device: str
    threads: int
    call: float
    queued: float | None = None
    limit: float | None = None
    frames_per_second: float | None = None
    peers: list[Recorded] = field(default_factory=list)
    #: The target's bounds on `call` and `queued`, where it has any on this device.
    call_target: float | None = None
    queued_target: float | None = None

    @property
    def place(self) -> str:
        return f"cpu x{self.threads}" if self.device.startswith("cpu") else self.device

    @property
    def best_peer(self) -> Recorded | None:
        return min(
            (peer for peer in self.peers if peer.call), key=lambda p: p.call or 0, default=None
        )

    @property
    def speedup(self) -> float | None:
        return self.best_peer.call / self.call if self.best_peer and self.best_peer.call else None

    @property
    def share_of_target(self) -> float | None:
        """Above 1, the row misses."""
        pairs = ((self.call, self.call_target), (self.queued, self.queued_target))
        return max((time / bound for time, bound in pairs if time and bound), default=None)


def copy_count(backend: str, size: int) -> int:
    """How many inputs of that many bytes have to take turns, for none to stay cached."""
    return min(int(ROTATED_BYTES[backend] / max(size, 1)) + 1, MOST_COPIES)


def _arrays(case: Case) -> list[Any]:
    nested = [item if isinstance(item, list) else [item] for item in case.inputs]
    return [array for items in nested for array in items if array is not None]


def _copies(case: Case, backend: str, place: Callable[[Any], Any]) -> list[list[Any]]:
    def placed(item: Any) -> Any:
        if isinstance(item, list):
            return [placed(part) for part in item]
        if item is None:
            return None
        return case.view(place(item)) if case.view else place(item)

    size = sum(array.nbytes for array in _arrays(case))
    count = copy_count(backend, size) if case.bytes_moved else 1
    return [[placed(item) for item in case.inputs] for _ in range(count)]


def _plain_loops(case: Case) -> Calls:
    """A plain loop over as many bytes as the case reads; and writes, if that is half as many."""
    size = sum((case.view(a) if case.view else a).nbytes for a in _arrays(case))
    written, calls = case.bytes_moved - size, []
    for _ in range(copy_count("cpu", size)):
        source = np.ones(size, np.uint8).ctypes
        if 2 * written >= size:
            reads, writes = ctypes.c_size_t(size // 64), ctypes.c_size_t(written // 64)
            output = np.ones(written, np.uint8).ctypes
            calls.append(functools.partial(library().move_lines, source, reads, output, writes))
        else:
            calls.append(
                functools.partial(library().read_words, source, ctypes.c_size_t(size // 8))
            )
    return calls


def _installed_peers(case: Case, settings: Settings) -> Iterator[tuple[str, peers.Peer, Binder]]:
    for name, bind in case.peers.items():
        wanted = name in settings.peers and peers.PEERS[name][0] == settings.device.backend
        if wanted and (peer := peers.load(name)):
            yield name, peer, bind


def _time_peers(case: Case, settings: Settings) -> list[Recorded]:
    backend, timed = settings.device.backend, []
    for name, peer, bind in _installed_peers(case, settings):
        try:
            calls = [bind(backend, *inputs) for inputs in _copies(case, backend, peer.place)]
            call = time_calls(calls, peer.wait, settings.seconds)
        except Exception:  # peers refuse many types and sizes, each in its own way
            continue
        queued = time_queued(calls, peer.wait, settings.seconds) if peer.wait else None
        timed.append(Recorded(name, call, queued))
    return timed


def _race_on_one_thread(name: str, case: Case, settings: Settings, calls: Calls) -> Row:
    """With more threads, those that one library leaves spinning would slow the next."""
    rivals = {"tercel": calls} | ({"limit": _plain_loops(case)} if case.bytes_moved else {})
    for peer_name, peer, bind in _installed_peers(case, settings):
        with contextlib.suppress(Exception):  # a refusal
            bound = [bind("cpu", *inputs) for inputs in _copies(case, "cpu", peer.place)]
            bound[-1]()
            rivals[peer_name] = bound
    times = dict(zip(rivals, time_in_turns(list(rivals.values()), settings.seconds), strict=True))
    row = Row(name, settings.device.id, 1, times.pop("tercel"), limit=times.pop("limit", None))
    row.frames_per_second = case.frames * 1e6 / row.call or None
    row.peers = [Recorded(peer, time, None) for peer, time in times.items()]
    _set_cpu_target(row, case.target)
    return row


def _set_cpu_target(row: Row, target: Target) -> None:
    bounds = []
    if row.limit and target.cpu_limits:
        bounds.append(row.limit * target.cpu_limits)
    if row.best_peer and row.best_peer.call:
        bounds.append(row.best_peer.call / target.cpu_speedup)
    row.call_target = min(bounds, default=None)


def _set_h100_target(row: Row, target: Target, backend: str) -> None:
    if backend == "cuda":
        row.call_target, row.queued_target = target.call, target.queued
    elif target.queued:
        row.queued_target = target.queued * target.opencl_factor
    elif target.call:
        row.call_target = target.call * target.opencl_factor


def measure(name: str, case: Case, settings: Settings) -> Row:
    device, backend = settings.device.id, settings.device.backend
    on_cpu = backend == "cpu"
    place = np.copy if on_cpu or case.from_host else lambda a: tercel.to_device(a, device)
    copies = _copies(case, backend, place)
    calls = [case.call(device, *inputs) for inputs in copies]
    case.check(calls[0]())
    if on_cpu and settings.threads == 1:
        return _race_on_one_thread(name, case, settings, calls)
    wait = None if on_cpu or case.waits else tercel.synchronize
    row = Row(name, device, settings.threads, time_calls(calls, wait, settings.seconds))
    row.frames_per_second = case.frames * 1e6 / row.call or None
    if case.queued and not on_cpu:
        calls = [case.queued(device, *inputs) for inputs in copies]
        row.queued = time_queued(calls, tercel.synchronize, settings.seconds)
    del copies, calls

    row.peers = _time_peers(case, settings)
    if on_cpu:
        _set_cpu_target(row, case.target)
    elif REFERENCE_CARD in settings.device.name:
        row.limit = case.bytes_moved / H100_BYTES_PER_MICROSECOND or None
        _set_h100_target(row, case.target, backend)
        if recorded := case.recorded:
            row.peers.append(Recorded(f"{recorded.peer}, recorded", recorded.call, recorded.queued))
    return row
