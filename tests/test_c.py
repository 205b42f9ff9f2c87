"""The C tests, as part of the one suite."""

import subprocess

from support.data import BUILD


def test_c_tests(device):
    command = [BUILD / "tests" / "c" / "tercel_tests", "-d", device]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
