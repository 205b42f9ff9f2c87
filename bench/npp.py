"""NVIDIA's NPP through ctypes, on CuPy arrays and the default stream."""

import ctypes
import functools
import importlib
from collections.abc import Callable
from typing import Any

LIBRARIES = ("nppc", "nppist", "nppig", "nppicc")


def _structure(kind: Any, *names: str) -> Any:
    return type("Structure", (ctypes.Structure,), {"_fields_": [(name, kind) for name in names]})


Size = _structure(ctypes.c_int, "width", "height")
Rect = _structure(ctypes.c_int, "x", "y", "width", "height")


class StreamContext(ctypes.Structure):
    _fields_ = (
        ("stream", ctypes.c_void_p),
        ("device", ctypes.c_int),
        ("multiprocessors", ctypes.c_int),
        ("threads_per_multiprocessor", ctypes.c_int),
        ("threads_per_block", ctypes.c_int),
        ("shared_bytes_per_block", ctypes.c_size_t),
        ("major", ctypes.c_int),
        ("minor", ctypes.c_int),
        ("stream_flags", ctypes.c_uint),
        ("reserved", ctypes.c_int),
    )


@functools.cache
def _libraries() -> list[ctypes.CDLL]:
    return [ctypes.CDLL(f"lib{name}.so.13", ctypes.RTLD_GLOBAL) for name in LIBRARIES]


def version() -> str:
    get_version = _libraries()[0].nppGetLibVersion
    get_version.restype = ctypes.POINTER(ctypes.c_int)
    return ".".join(map(str, get_version()[:3]))


@functools.cache
def _stream_context() -> StreamContext:
    card = importlib.import_module("cupy").cuda.runtime.getDeviceProperties(0)
    keys = ["multiProcessorCount", "maxThreadsPerMultiProcessor", "maxThreadsPerBlock"]
    keys += ["sharedMemPerBlock", "major", "minor"]
    return StreamContext(None, 0, *(card[key] for key in keys))


def bind(name: str, *arguments: Any) -> Callable[[], Any]:
    """A call of `<name>_Ctx`, tried once. CuPy arrays go as pointers; the context is added."""
    symbol = f"{name}_Ctx"
    function = next(getattr(found, symbol) for found in _libraries() if hasattr(found, symbol))
    values = [ctypes.c_void_p(a.data.ptr) if hasattr(a, "device") else a for a in arguments]
    call = functools.partial(function, *values, _stream_context())
    call.arrays = arguments  # type: ignore[attr-defined]  # keeps them alive
    if (status := call()) < 0:
        raise RuntimeError(f"{symbol} gave status {status}")
    return call


def scratch(size_query: str, *arguments: Any) -> Any:
    """A work buffer of the size that one of NPP's GetBufferHostSize functions asks for."""
    size = ctypes.c_size_t()
    bind(size_query, *arguments, ctypes.byref(size))
    return importlib.import_module("cupy").empty(size.value, "uint8")
