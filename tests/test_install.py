"""`cmake --install`, and the programs of docs/c.md built against the installed copy."""

import os
import subprocess

import pytest

import tercel
from support.data import BUILD
from support.documents import code_blocks

PROGRAMS = {"measure": ("c", "cc", "-std=c23"), "people": ("cpp", "c++", "-std=c++23")}
STRICT = ["-Wall", "-Wextra", "-pedantic", "-Werror"]
OUTPUTS = code_blocks("c", "text")


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    if not (BUILD / "cmake_install.cmake").exists():
        pytest.skip("needs the build folder")
    folder = tmp_path_factory.mktemp("installed")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="module")
def libraries(prefix):
    return next(prefix.rglob("libtercel.so")).parent


@pytest.fixture
def project(tmp_path):
    for name, (language, _, _) in PROGRAMS.items():
        (tmp_path / f"{name}.{language}").write_text(code_blocks("c", language)[0])
    (tmp_path / "CMakeLists.txt").write_text(code_blocks("c", "cmake")[0])
    return tmp_path


def test_the_library_is_versioned_and_exports_only_its_own_names(libraries):
    library = libraries / f"libtercel.so.{tercel.__version__}"
    assert "[libtercel.so.0]" in run("readelf", "-d", library)
    names = run("nm", "-D", "--defined-only", "-j", library).split()
    assert "tc_norm" in names
    assert [name for name in names if not name.startswith("tc_")] == []


def test_the_tool_is_installed(prefix):
    if not (BUILD / "tercel").exists():
        pytest.skip("the tool was not built")
    assert "cpu" in run(prefix / "bin/tercel", "devices")


@pytest.mark.parametrize(("language", "standard"), [("c", "c11"), ("c++", "c++17")])
def test_the_headers_serve_older_standards(prefix, language, standard):
    options = [f"-x{language}", f"-std={standard}", *STRICT, f"-I{prefix}/include"]
    run("cc", *options, "-fsyntax-only", "-", input="#include <tercel/tercel.h>\n")


def test_programs_build_with_cmake(prefix, project):
    run("cmake", "-S", project, "-B", project / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", project / "build")
    assert [run(project / "build" / name) for name in PROGRAMS] == OUTPUTS


def test_programs_build_with_pkg_config(libraries, project):
    paths = {"PKG_CONFIG_PATH": str(libraries / "pkgconfig"), "LD_LIBRARY_PATH": str(libraries)}
    options = {"cwd": project, "env": os.environ | paths}
    flags = run("pkg-config", "--cflags", "--libs", "tercel", **options).split()
    for name, (language, compiler, standard) in PROGRAMS.items():
        run(compiler, standard, *STRICT, f"{name}.{language}", *flags, "-o", name, **options)
    assert [run(project / name, **options) for name in PROGRAMS] == OUTPUTS
