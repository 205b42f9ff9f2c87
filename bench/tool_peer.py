"""The cv2 scripts that bench/tool.py times. Like the tool, they give each thread whole files.

tool_peer.py detect FOLDER THREADS
tool_peer.py resize FOLDER THREADS OUT WxH
"""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import cv2
import numpy as np


def read(path: Path) -> Any:
    return cv2.imread(str(path))


def detect(pool: ThreadPoolExecutor, paths: list[Path]) -> None:
    hog = cv2.HOGDescriptor()
    hog.setSVMDetector(np.asarray(hog.getDefaultPeopleDetector()))
    for boxes, _ in pool.map(lambda path: hog.detectMultiScale(read(path)), paths):
        print(json.dumps([[int(number) for number in box] for box in boxes]))


def resize(pool: ThreadPoolExecutor, paths: list[Path], out: str, size: str) -> None:
    width, height = map(int, size.split("x"))
    Path(out).mkdir(exist_ok=True)

    def resize_one(path: Path) -> bool:
        small = cv2.resize(read(path), (width, height), interpolation=cv2.INTER_AREA)
        return cv2.imwrite(str(Path(out, path.name)), small)

    assert all(pool.map(resize_one, paths))


def main(job: str, folder: str, threads: str, *rest: str) -> None:
    cv2.setNumThreads(1)
    cv2.ocl.setUseOpenCL(False)
    paths = sorted(Path(folder).iterdir())
    with ThreadPoolExecutor(int(threads)) as pool:
        if job == "detect":
            detect(pool, paths)
        else:
            resize(pool, paths, *rest)


if __name__ == "__main__":
    main(*sys.argv[1:])
