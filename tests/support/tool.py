"""Running the tercel command."""

import json
import re
import subprocess

import cv2
import pytest

from support.data import BUILD

TOOL = BUILD / "tercel"
# PoCL 5 and 6 print this for each kernel that they compile.
POCL_NOTICE = re.compile(r"^\[SubCFG\] Form SubCFGs in \w+\n", re.MULTILINE)


def command_line(*arguments):
    if not TOOL.exists():
        pytest.skip("the tool is not built")
    return [TOOL, *map(str, arguments)]


def run(*arguments, status=0, **options):
    """Check the exit status, and that success is quiet. Give the finished process, with texts."""
    done = subprocess.run(command_line(*arguments), capture_output=True, timeout=120, **options)
    done.stdout, done.stderr = done.stdout.decode(), POCL_NOTICE.sub("", done.stderr.decode())
    assert done.returncode == status, done.stderr
    assert (done.stderr == "") == (status == 0 and "--time" not in arguments), done.stderr
    return done


def records(*arguments, **options):
    return json.loads(run(*arguments, "--json", **options).stdout)


def record(*arguments, **options):
    """The only record, without its file's name."""
    (only,) = records(*arguments, **options)
    del only["file"]
    return only


def write(path, image, *parameters):
    """Save a BGR or grey array."""
    assert cv2.imwrite(str(path), image, parameters)
    return path


def read(path):
    return cv2.imread(str(path), cv2.IMREAD_UNCHANGED)


needs_surf = pytest.mark.skipif(
    TOOL.exists() and b"surf" not in subprocess.run([TOOL, "--help"], capture_output=True).stdout,
    reason="built without SURF",
)
