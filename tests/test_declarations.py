"""tercel declares the little of CUDA and OpenCL that it uses. These compare it with the headers."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support.data import ROOT

# Two parameters agree if they are passed alike: both pointers, or integers of one size.
SAME_SIGNATURE = """
#include <cstddef>
#include <type_traits>
template <class A, class B> constexpr bool alike() {
    return sizeof(A) == sizeof(B) && std::is_pointer_v<A> == std::is_pointer_v<B>;
}
template <class R, class... A, class S, class... B> constexpr bool same(R (*)(A...), S (*)(B...)) {
    return alike<R, S>() && (alike<A, B>() && ...);
}
#define TEXT(name) #name
#define SYMBOL(name) TEXT(name)
constexpr bool equal(const char *a, const char *b) {
    return *a == *b && (!*a || equal(a + 1, b + 1));
}
"""


def assert_compiles(their_header, our_header, claims, *options):
    constants = re.findall(r"TC_(\w+) = ", (ROOT / "src" / our_header).read_text())
    assert constants
    source = [their_header, SAME_SIGNATURE, f'#include "{our_header}"', claims]
    source += [f"static_assert((long)TC_{name} == (long){name});" for name in constants]
    command = ["g++", "-std=c++23", "-fsyntax-only", f"-I{ROOT}/src", f"-I{ROOT}/include"]
    command += [*options, "-xc++", "-"]
    result = subprocess.run(command, input="\n".join(source), capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


@pytest.mark.skipif(not Path("/usr/include/CL/cl.h").exists(), reason="needs OpenCL's headers")
def test_opencl():
    claims = """
    #define CHECK(name, ...) static_assert(same(decltype(tc_cl.name)(), &name), #name);
    TC_OPENCL_FUNCTIONS(CHECK)
    """
    assert_compiles(
        "#include <CL/opencl.h>", "gpu/opencl/api.h", claims, "-DCL_TARGET_OPENCL_VERSION=120"
    )


def test_cuda():
    headers = (
        Path(shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc").resolve().parents[1] / "include"
    )
    if not (headers / "cuda.h").exists():
        pytest.skip("needs CUDA's headers")
    # cuda.h renames functions with macros, which must not reach our table's members.
    claims = """
    #define CHECK(name, suffix, ...) \\
        static_assert(same((int (*)(__VA_ARGS__))0, &name), #name); \\
        static_assert(equal(#name #suffix, SYMBOL(name)), #name);
    TC_CUDA_FUNCTIONS(CHECK)
    #define SAME_SIZE(type) static_assert(sizeof(tc_##type) == sizeof(type));
    #define SAME_PLACE(type, at) static_assert(offsetof(tc_##type, at) == offsetof(type, at));
    SAME_SIZE(CUlaunchAttribute) SAME_PLACE(CUlaunchAttribute, value)
    SAME_SIZE(CUlaunchConfig) SAME_PLACE(CUlaunchConfig, sharedMemBytes)
    SAME_PLACE(CUlaunchConfig, hStream) SAME_PLACE(CUlaunchConfig, numAttrs)
    SAME_SIZE(CUmemPoolProps) SAME_PLACE(CUmemPoolProps, location.id)
    """
    assert_compiles("#include <cuda.h>", "gpu/cuda/api.h", claims, f"-I{headers}")
