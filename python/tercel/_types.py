"""Names for the types that operations take and return."""

from collections.abc import Sequence
from typing import Any, Literal, Protocol, TypeAlias

from tercel._devices import Device


class SupportsDLPack(Protocol):
    def __dlpack_device__(self) -> tuple[Any, int]: ...


Array: TypeAlias = SupportsDLPack
"""A numpy array, a DeviceArray, or an array of PyTorch, CuPy or JAX."""

Images: TypeAlias = Array | Sequence[Array]
"""One image, a stack of them, or a list."""

Result: TypeAlias = Any
"""A numpy array for input on the host, a DeviceArray for input on a GPU, or the `out` argument."""

Layout: TypeAlias = Literal["hw", "hwc", "chw", "nhw", "nhwc", "nchw"]
Order: TypeAlias = Literal["bgr", "rgb"]
DeviceName: TypeAlias = str | Device
