"""PoCL forgives much, and never compiles the paths for NVIDIA's cards. A strict compiler does."""

import re
import shutil
import subprocess

import pytest

from support.data import BUILD

SHARED = {"TC_GROUP": 256, "TC_HAS_FP64": 1, "TC_HAS_ATOMICS64": 1}
DEVICES = {
    "nvidia": {
        **SHARED,
        "TC_PTX": 90,
        "TC_LOAD_BYTES": 1,
        "TC_MAX_GROUP": 1024,
        "TC_MAX_SHARED": 49136,
    },
    "other": {
        **SHARED,
        "TC_PTX": 0,
        "TC_LOAD_BYTES": 4,
        "TC_MAX_GROUP": 256,
        "TC_MAX_SHARED": 32768,
    },
}
CLANG = ["clang-22", "-x", "cl", "-cl-std=CL1.2", "--target=nvptx64-nvidia-nvcl", "-fsyntax-only"]
STRICT = ["-pedantic-errors", "-Wno-language-extension-token", "-Xclang", "-cl-ext=+all"]


@pytest.mark.skipif(not shutil.which(CLANG[0]), reason="needs clang 22")
@pytest.mark.parametrize("traits", DEVICES.values(), ids=DEVICES)
@pytest.mark.parametrize("program", sorted(BUILD.rglob("*_program.c")), ids=lambda path: path.stem)
def test_kernels_are_standard_opencl_c(program, traits):
    source = program.with_name(program.name.replace("_program.c", ".cl"))
    variants = re.findall(r'\{"([\w.]+)", \w+\},', program.read_text())
    assert variants
    for variant in variants:
        macros = traits | {f"TC_VARIANT_{word}": 1 for word in variant.split(".")}
        command = [
            *CLANG,
            *STRICT,
            *(f"-D{name}={value}" for name, value in macros.items()),
            source,
        ]
        result = subprocess.run(command, capture_output=True, text=True)
        assert result.returncode == 0, f"variant {variant}:\n{result.stderr}"
