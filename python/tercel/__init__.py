"""SURF, HOG, image moments, area resize and norms, on CUDA, OpenCL and the CPU.

Operations take numpy arrays, and PyTorch, CuPy and JAX arrays on the GPU without a copy. An array
is one image, (H, W) or (H, W, C), unless `layout=` says "chw", "nhw", "nhwc" or "nchw"; a list is a
batch. Each takes `device=`: "auto", "cpu", "cuda[:N]" or "opencl[:N]".
"""

import importlib as _importlib
import typing as _typing

from tercel._core import DeviceArray as DeviceArray
from tercel._core import DeviceError as DeviceError
from tercel._core import __version__ as __version__
from tercel._core import empty as empty
from tercel._core import set_threads as set_threads
from tercel._core import synchronize as synchronize
from tercel._core import to_device as to_device
from tercel._core.boxes import *
from tercel._core.grey import *
from tercel._core.integral import *
from tercel._core.match import Matches as Matches
from tercel._core.match import Neighbours as Neighbours
from tercel._core.moments import *
from tercel._core.reduce import *
from tercel._core.resize import *

# The parts that are written in Python load on first use, which keeps `import tercel` quick.
if _typing.TYPE_CHECKING:
    from tercel import cv as cv
    from tercel._devices import Device as Device
    from tercel._devices import Devices as Devices
    from tercel._devices import devices as devices
    from tercel._features import Features as Features
    from tercel._features import Keypoints as Keypoints
    from tercel._hog import Hog as Hog
    from tercel._match import match as match
    from tercel._match import nearest as nearest
    from tercel._register import Registration as Registration
    from tercel._register import Transform as Transform
    from tercel._register import estimate_transform as estimate_transform
    from tercel._register import register as register
    from tercel._surf import Surf as Surf
else:
    _NAMES_BY_MODULE = {
        "tercel._devices": ["Device", "Devices", "devices"],
        "tercel._features": ["Features", "Keypoints"],
        "tercel._hog": ["Hog"],
        "tercel._match": ["match", "nearest"],
        "tercel._register": ["Registration", "Transform", "estimate_transform", "register"],
        "tercel._surf": ["Surf"],
    }
    __all__ = [name for name in globals() if not name.startswith("_")]
    __all__ += [name for names in _NAMES_BY_MODULE.values() for name in names]

    def __getattr__(name: str) -> object:
        if name == "cv":
            return _importlib.import_module("tercel.cv")
        for module, names in _NAMES_BY_MODULE.items():
            if name in names:
                return globals().setdefault(name, getattr(_importlib.import_module(module), name))
        raise AttributeError(f"module 'tercel' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
