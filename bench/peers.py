"""The libraries that tercel is timed against, and how each gets its arrays and is waited for."""

import functools
import importlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Peer:
    version: str
    place: Callable[[Any], Any] = np.copy
    wait: Callable[[], object] | None = None


def _on_cpu(module: str) -> Peer:
    return Peer(importlib.import_module(module).__version__)


def _cv2_opencl() -> Peer:
    cv2 = importlib.import_module("cv2")
    if not cv2.ocl.haveOpenCL() or not cv2.ocl.useOpenCL():
        raise ImportError("cv2 has no OpenCL device")
    return Peer(cv2.__version__, cv2.UMat, cv2.ocl.finish)


def _torch() -> Peer:
    torch = importlib.import_module("torch")
    if not torch.cuda.is_available():
        raise ImportError("torch has no CUDA device")
    return Peer(torch.__version__, lambda a: torch.tensor(a, device="cuda"), torch.cuda.synchronize)


def _cupy() -> Peer:
    cupy = importlib.import_module("cupy")
    return Peer(cupy.__version__, cupy.asarray, cupy.cuda.Stream.null.synchronize)


def _npp() -> Peer:
    cupy = _cupy()
    return Peer(importlib.import_module("bench.npp").version(), cupy.place, cupy.wait)


#: Each peer's name, the back end that it stands beside, and how to load it.
PEERS: dict[str, tuple[str, Callable[[], Peer]]] = {
    "cv2": ("cpu", lambda: _on_cpu("cv2")),
    "numpy": ("cpu", lambda: _on_cpu("numpy")),
    "skimage": ("cpu", lambda: _on_cpu("skimage")),
    "cv2-opencl": ("opencl", _cv2_opencl),
    "torch": ("cuda", _torch),
    "cupy": ("cuda", _cupy),
    "npp": ("cuda", _npp),
}


@functools.cache
def load(name: str) -> Peer | None:
    """None if it is not installed."""
    try:
        return PEERS[name][1]()
    except (ImportError, OSError):
        return None
