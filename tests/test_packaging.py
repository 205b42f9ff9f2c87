"""Installing with pip, where the only development tools are gcc and g++.

Each test compiles the whole project, and downloads its build requirements."""

import os
import shutil
import subprocess
import sys
import zipfile

import pytest

import tercel
from support.data import BUILD, ROOT

TOOLCHAIN = ["gcc", "g++", "cc", "c++", "as", "ld", "ar", "ranlib", "strip", "sh", "uname", "git"]
MAX_WHEEL_BYTES = 10_000_000
FATBIN_MAGIC = bytes.fromhex("50ed55ba")

# The least that still goes through nvcc.
QUICK = ["-Ccmake.define.TERCEL_CUDA_ARCHITECTURES=75-virtual", "-Ccmake.build-type=Debug"]
QUICK += ["-Ccmake.define.TERCEL_ONLY_ISA=baseline"]
QUICK += ["-Ccmake.define.CMAKE_COMPILE_WARNING_AS_ERROR=ON"]

pytestmark = pytest.mark.skipif(
    not (BUILD / "CMakeCache.txt").exists(), reason="needs a machine that builds tercel"
)


@pytest.fixture
def python(tmp_path):
    """Runs Python outside the checkout, and gives what it printed."""
    tools = tmp_path / "bin"
    tools.mkdir()
    for name in TOOLCHAIN:
        (tools / name).symlink_to(shutil.which(name))

    def run(*arguments, path=""):
        variables = os.environ | {"PATH": str(tools), "PYTHONPATH": path}
        merged = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        done = subprocess.run([sys.executable, *arguments], cwd=tmp_path, env=variables, **merged)
        assert done.returncode == 0, done.stdout
        return done.stdout

    return run


def build_and_use_wheel(python, folder, source, options):
    log = python("-m", "pip", "wheel", "--verbose", "--no-deps", "--no-cache-dir", *options, source)
    assert "site-packages/nvidia/cu13/bin/nvcc" in log
    [wheel] = folder.glob(f"tercel-{tercel.__version__}-cp311-abi3-*.whl")
    assert wheel.stat().st_size < MAX_WHEEL_BYTES
    with zipfile.ZipFile(wheel) as archive:
        assert {"tercel/py.typed", "tercel/_core/__init__.pyi"} <= set(archive.namelist())
        assert FATBIN_MAGIC in archive.read("tercel/_core.abi3.so")

    python("-m", "pip", "install", "--no-deps", "--target", "site", wheel)
    script = """
import numpy, tercel
from tercel import cv
assert "/site/tercel/" in tercel.__file__
assert "not built" not in repr(tercel.devices())
print(cv.norm(numpy.ones((3, 3), "u1")))
"""
    assert python("-c", script, path="site") == "3.0\n"


def test_a_wheel_builds_from_the_sdist(python, tmp_path):
    python("-m", "build", "--sdist", "--outdir", ".", ROOT)
    build_and_use_wheel(python, tmp_path, next(tmp_path.glob("*.tar.gz")), QUICK)


@pytest.mark.slow
def test_the_full_wheel_builds_from_git(python, tmp_path):
    build_and_use_wheel(python, tmp_path, f"git+{ROOT.as_uri()}", [])
