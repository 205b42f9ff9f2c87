"""The list of devices."""

from typing import NamedTuple

from tercel._core import DeviceError, describe_backend


class Device(NamedTuple):
    """One device. Pass it, or its `id`, as `device=`."""

    id: str
    backend: str
    name: str
    driver: str
    compute_units: int
    memory_bytes: int
    is_gpu: bool

    def __str__(self) -> str:
        return self.id


class Devices(list[Device]):
    """The usable devices. `unavailable` says, for each back end that has none, why not."""

    def __init__(self) -> None:
        super().__init__()
        self.unavailable: dict[str, str] = {}

    def __repr__(self) -> str:
        rows = [(device.id, f"{device.name} ({device.driver})") for device in self]
        rows += [(backend, f"unavailable: {why}") for backend, why in self.unavailable.items()]
        return "\n".join(f"{name:10}{text}" for name, text in rows)


def devices() -> Devices:
    """List the CPU, then the CUDA and OpenCL devices. This loads their drivers."""
    found = Devices()
    for backend in ("cpu", "cuda", "opencl"):
        try:
            found.extend(Device(*fields) for fields in describe_backend(backend))
        except DeviceError as error:
            found.unavailable[backend] = str(error)
    return found
