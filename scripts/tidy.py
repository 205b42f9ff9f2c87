"""tidy.py BUILD JOBS: run clang-tidy on every C file that the build compiles."""

import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path


def commands_to_check(build: Path) -> list[dict[str, str]]:
    """A file that is compiled for each type and instruction set is checked once, for AVX2."""
    chosen: dict[str, dict[str, str]] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        file = Path(entry["file"])
        if not file.is_relative_to(build):
            chosen.setdefault(str(file), entry)
        elif "_avx2.dir" in entry["output"] and (
            source := re.search(r'#include "(.*?)"', file.read_text())
        ):
            chosen.setdefault(source[1], entry)
    return list(chosen.values())


def passes(database: Path, file: str) -> bool:
    # Clang cannot read GCC's precompiled headers.
    command = ["clang-tidy-22", "--quiet", "--extra-arg=-Wno-ignored-gch", f"-p={database}", file]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        print(result.stdout or result.stderr, flush=True)
    return result.returncode == 0


def main() -> None:
    build = Path(sys.argv[1]).resolve()
    commands, database = commands_to_check(build), build / "tidy"
    database.mkdir(exist_ok=True)
    (database / "compile_commands.json").write_text(json.dumps(commands))
    with ThreadPoolExecutor(int(sys.argv[2])) as pool:
        results = list(pool.map(partial(passes, database), (entry["file"] for entry in commands)))
    print(f"clang-tidy: {sum(results)} of {len(results)} files pass")
    sys.exit(not all(results))


main()
