"""tidy.py BUILD JOBS: run clang-tidy on every C file that the build compiles."""

import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path


def files_to_check(build: Path) -> list[str]:
    """A file that is compiled for each type and instruction set is checked once, for AVX2."""
    chosen: dict[str, str] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        file = Path(entry["file"])
        if not file.is_relative_to(build):
            chosen.setdefault(str(file), str(file))
        elif source := re.search(r'_avx2\n.*#include "(.*?)"', file.read_text(), re.DOTALL):
            chosen.setdefault(source[1], str(file))
    return list(chosen.values())


def passes(build: Path, file: str) -> bool:
    command = ["clang-tidy-22", "--quiet", "-p", str(build), file]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        print(result.stdout or result.stderr, flush=True)
    return result.returncode == 0


def main() -> None:
    build = Path(sys.argv[1]).resolve()
    with ThreadPoolExecutor(int(sys.argv[2])) as pool:
        results = list(pool.map(partial(passes, build), files_to_check(build)))
    print(f"clang-tidy: {sum(results)} of {len(results)} files pass")
    sys.exit(not all(results))


main()
