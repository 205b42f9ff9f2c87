"""Running Python in a new process, for what depends on a process's first moments."""

import os
import subprocess
import sys
import textwrap


def start_python(code, **environment):
    """A variable set to None is removed."""
    variables = {
        name: str(value) for name, value in (os.environ | environment).items() if value is not None
    }
    command = [sys.executable, "-c", "import numpy as np, tercel\n" + textwrap.dedent(code)]
    return subprocess.Popen(
        command, env=variables, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )


def finish(process, seconds=120):
    """Give what it printed. It must succeed, and print no warnings."""
    try:
        output, errors = process.communicate(timeout=seconds)
    finally:
        process.kill()
    assert (process.returncode, errors) == (0, "")
    return output


def run_python(code, **environment):
    return finish(start_python(code, **environment))
