"""DLPack without a framework: our declarations, and arrays that offer nothing but the protocol."""

import subprocess
from pathlib import Path

import numpy as np
import pytest

import tercel

OURS = Path(__file__).parents[1] / "python/src/dlpack.h"
IMAGE = np.random.default_rng(0).integers(0, 256, (12, 20), dtype=np.uint8)

# The fields of each struct, and the constants, by the version that brought them.
DECLARATIONS = {
    (0, 6): {
        "DLDevice": "device_type device_id",
        "DLDataType": "code bits lanes",
        "DLTensor": "data device ndim dtype shape strides byte_offset",
        "DLManagedTensor": "dl_tensor manager_ctx deleter",
        "": "kDLCPU kDLCUDA kDLCUDAHost kDLOpenCL kDLCUDAManaged kDLInt kDLUInt kDLFloat",
    },
    (1, 3): {
        "DLPackVersion": "major minor",
        "DLManagedTensorVersioned": "version manager_ctx deleter flags dl_tensor",
        "DLPackExchangeAPIHeader": "version prev_api",
        "DLPackExchangeAPI": "header managed_tensor_from_py_object_no_sync current_work_stream",
        "": "kDLBool DLPACK_FLAG_BITMASK_READ_ONLY DLPACK_FLAG_BITMASK_IS_COPIED",
    },
}


def real_header(version):
    """Debian's header is old; PyTorch ships a recent one."""
    if version == (0, 6):
        header = Path("/usr/include/dlpack/dlpack.h")
    else:
        header = Path(pytest.importorskip("torch").__file__).parent / "include/ATen/dlpack.h"
    if not header.exists():
        pytest.skip(f"{header} is not installed")
    return header


def evaluate(expressions, header, folder):
    lines = [f'printf("{text} %ld\\n", (long)({text}));' for text in expressions]
    source = f'#include <stddef.h>\n#include <stdio.h>\n#include "{header}"\n'
    source += "int main(void) {" + "\n".join(lines) + "}"
    subprocess.run(["c++", "-xc++", "-", "-o", folder / "show"], input=source.encode(), check=True)
    return subprocess.check_output([folder / "show"], text=True).splitlines()


@pytest.mark.parametrize("version", DECLARATIONS, ids=str)
def test_declarations_match_the_real_header(version, tmp_path):
    structs = dict(DECLARATIONS[version])
    expressions = structs.pop("").split()
    for name, fields in structs.items():
        expressions.append(f"sizeof({name})")
        for field in fields.split():
            expressions += [f"offsetof({name}, {field})", f"sizeof((({name} *)0)->{field})"]
    expected = evaluate(expressions, real_header(version), tmp_path)
    assert evaluate(expressions, OURS, tmp_path) == expected


class Foreign:
    """An array of a library that tercel has never heard of."""

    def __init__(self, array):
        self.array = array

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)


class OldForeign(Foreign):
    def __dlpack__(self, stream=None):
        return self.array.__dlpack__(stream=stream)


def test_foreign_arrays_are_read_and_written_in_place(backend):
    image, out = tercel.to_device(IMAGE, backend), tercel.empty((5, 4), "u1", device=backend)
    tercel.resize_area(
        Foreign(image[2:, 4::2]), width=4, height=5, out=Foreign(out), device=backend
    )
    expected = tercel.resize_area(IMAGE[2:, 4::2], width=4, height=5, device="cpu")
    np.testing.assert_array_equal(out, expected)


def test_capsules_from_before_version_one(backend):
    image = OldForeign(tercel.to_device(IMAGE, backend))
    if backend.startswith("opencl"):
        with pytest.raises(ValueError, match="OpenCL context"):
            tercel.norm(image, device=backend)
    else:
        assert tercel.norm(image, kind="l1", device=backend) == IMAGE.sum()


def test_types_and_flags_are_honoured():
    assert tercel.norm(IMAGE, kind="l1", mask=Foreign(IMAGE > 99)) == IMAGE[IMAGE > 99].sum()
    with pytest.raises(TypeError, match="16 bits"):
        tercel.norm(Foreign(IMAGE.astype("f2")))
    with pytest.raises(ValueError, match="writable"):
        tercel.norm(IMAGE, out=Foreign(np.frombuffer(bytes(8))))


def test_a_producer_may_itself_call_tercel(backend):
    class Lazy(Foreign):
        def __dlpack__(self, **options):
            return (tercel.to_device(self.array, backend)).__dlpack__(**options)

    image = Lazy(tercel.to_device(IMAGE, backend))
    assert tercel.norm(image, kind="l1", device=backend) == IMAGE.sum()


def test_a_device_array_is_lent_only_where_it_is_or_as_a_copy(gpu):
    image = tercel.to_device(IMAGE, gpu)
    np.testing.assert_array_equal(np.from_dlpack(image[::2], device="cpu"), IMAGE[::2])
    with pytest.raises(BufferError):
        np.from_dlpack(image, device="cpu", copy=False)
    assert "dltensor_versioned" in repr(image.__dlpack__(max_version=(1, 0), copy=True))
    assert '"dltensor"' in repr(image.__dlpack__())


def test_a_copy_for_the_host_is_marked_as_one(gpu):
    class OnHost(Foreign):
        def __dlpack__(self, **options):
            return self.array.__dlpack__(dl_device=(1, 0), **options)

        def __dlpack_device__(self):
            return 1, 0

    with pytest.raises(ValueError, match="writable"):  # writes to a copy would be lost
        tercel.norm(IMAGE, out=OnHost(tercel.empty(1, device=gpu)))


def test_a_negative_stream_is_refused(gpu):
    with pytest.raises(ValueError, match="stream is -2"):
        tercel.to_device(IMAGE, gpu).__dlpack__(stream=-2)
