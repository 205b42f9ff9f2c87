"""Time tercel beside each installed peer and the memory limit."""

import argparse
import dataclasses
import importlib
import json
import os
import pkgutil
import re
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

import cv2
import numpy as np
import threadpoolctl

import tercel
from bench import cases, peers, report
from bench.case import Case
from bench.measure import Row, Settings, measure


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    add = parser.add_argument
    add("operations", nargs="*", help="modules of bench/cases (default: all)")
    add("-k", "--match", default="", help="only the rows whose names match this expression")
    add("-d", "--device", action="append", help="cpu, cuda or opencl (default: the CPU and GPUs)")
    add("-t", "--threads", type=int, action="append", help="CPU threads (default: 1, then all)")
    add("-p", "--peers", default=",".join(peers.PEERS), help="default: %(default)s")
    add("-s", "--seconds", type=float, default=0.1, help="spent on each figure (%(default)s)")
    add("--sweep", type=int, metavar="N", help="draw N cases of each operation; worst comes first")
    add("--seed", type=int, default=0, help="of the sweep")
    add("--json", type=Path, metavar="FILE", help="write the figures here too")
    return parser.parse_args()


def selected_cases(arguments: argparse.Namespace) -> Iterator[tuple[str, Case]]:
    names = arguments.operations or [found.name for found in pkgutil.iter_modules(cases.__path__)]
    for name in names:
        module: ModuleType = importlib.import_module(f"bench.cases.{name}")
        if arguments.sweep:
            generator = np.random.default_rng(arguments.seed)
            drawn = (module.draw(generator) for _ in range(arguments.sweep))
            yield from (pair for pair in drawn if re.search(arguments.match, pair[0]))
        else:
            listed = module.CASES.items()
            yield from ((row, make()) for row, make in listed if re.search(arguments.match, row))


def selected_settings(arguments: argparse.Namespace) -> Iterator[Settings]:
    cores = len(os.sched_getaffinity(0))
    for device in tercel.devices():
        on_cpu = device.backend == "cpu"
        named = {device.id, device.backend} & set(arguments.device or [])
        if named or (not arguments.device and (on_cpu or device.is_gpu)):
            for threads in (arguments.threads or sorted({1, cores})) if on_cpu else [cores]:
                yield Settings(device, threads, arguments.seconds, arguments.peers.split(","))


def write_json(path: Path, rows: list[Row], devices: set[tercel.Device]) -> None:
    timed = {peer.peer for row in rows for peer in row.peers} & set(peers.PEERS)
    figures = {
        "tercel": tercel.__version__,
        "devices": [device._asdict() for device in sorted(devices)],
        "peers": {name: peer.version for name in sorted(timed) if (peer := peers.load(name))},
        "rows": [dataclasses.asdict(row) for row in rows],
    }
    path.write_text(json.dumps(figures, indent=1) + "\n")


def main() -> None:
    arguments = parse_arguments()
    all_settings = list(selected_settings(arguments))
    devices = {settings.device for settings in all_settings}
    for device in sorted(devices):
        print(f"{device.id}: {device.name} ({device.driver})")
    print(report.HEADER)
    rows: list[Row] = []
    pools = threadpoolctl.ThreadpoolController()
    for name, case in selected_cases(arguments):
        for settings in all_settings:
            if settings.device.backend not in case.backends:
                continue
            tercel.set_threads(settings.threads)
            cv2.setNumThreads(settings.threads)
            pools.limit(limits=settings.threads)
            rows.append(measure(name, case, settings))
            print(report.line(rows[-1]), flush=True)
            if arguments.json:
                write_json(arguments.json, rows, devices)
    if arguments.sweep:
        print("\nWorst first:")
        rows.sort(key=lambda row: -max((row.share_of_target or 0) / 2, 1 / (row.speedup or np.inf)))
        print("\n".join(map(report.line, rows)))


main()
