"""Measure every image in a folder on a Dask cluster, and write one table.

    pip install 'dask[distributed]' pillow
    python examples/survey_folder.py PHOTOS -o table.csv
    python examples/survey_folder.py PHOTOS -o table.csv --scheduler tcp://HOST:8786

Each worker gets a GPU of its own, while its machine has one left, and otherwise uses the CPU.
The workers must all see the folder at the same path.
"""

import argparse
import collections
import csv
from pathlib import Path

import numpy as np
from distributed import Client, LocalCluster, get_worker
from PIL import Image, ImageOps

import tercel

COLUMNS = ["file", "device", "width", "height", "min", "max", "mean", "people", "error"]

Row = dict[str, object]


def measure(path: Path, device: str) -> Row:
    """One row of the table. A file that cannot be measured gets its reason instead."""
    row: Row = {"file": str(path), "device": device}
    try:
        with Image.open(path) as picture:
            pixels = np.asarray(ImageOps.exif_transpose(picture).convert("RGB"))
        image = tercel.to_device(pixels, device)  # one upload serves all three operations
        extremes = tercel.min_max_loc(image, all_channels=True, device=device)
        return row | {
            "width": pixels.shape[1],
            "height": pixels.shape[0],
            "min": extremes.min,
            "max": extremes.max,
            "mean": tercel.norm(image, kind="l1", device=device) / pixels.size,
            "people": len(tercel.Hog.people().detect(image, order="rgb", device=device).boxes),
        }
    except Exception as error:  # decoders raise many kinds
        return row | {"error": f"{type(error).__name__}: {error}"}


def local_gpus() -> list[str]:
    """This machine's GPUs. OpenCL lists NVIDIA's cards again, so it comes second."""
    gpus = [device for device in tercel.devices() if device.is_gpu]
    return [gpu.id for gpu in gpus if gpu.backend == gpus[0].backend]


def assign_devices(client: Client) -> dict[str, str]:
    """A device for each worker's address."""
    found = client.run(lambda dask_worker: (dask_worker.ip, local_gpus()))
    taken: collections.Counter[str] = collections.Counter()
    devices = {}
    for address, (host, gpus) in sorted(found.items()):
        devices[address] = gpus[taken[host]] if taken[host] < len(gpus) else "cpu"
        taken[host] += 1
    return devices


def survey(client: Client, paths: list[Path]) -> list[Row]:
    devices = assign_devices(client)

    def measure_here(path: Path) -> Row:
        return measure(path, devices.get(get_worker().address, "cpu"))

    return list(client.gather(client.map(measure_here, paths)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True, help="the CSV file to write")
    parser.add_argument("--scheduler", help="a running cluster; by default, one is started here")
    parser.add_argument("--workers", type=int, help="processes to start; by default, one per GPU")
    options = parser.parse_args()
    if not options.folder.is_dir():
        parser.error(f"{options.folder} is not a folder")

    paths = sorted(path for path in options.folder.resolve().rglob("*") if path.is_file())
    if options.scheduler:
        with Client(options.scheduler) as client:
            rows = survey(client, paths)
    else:
        workers = options.workers or max(1, len(local_gpus()))
        cluster = LocalCluster(n_workers=workers, threads_per_worker=1, dashboard_address=None)
        with cluster, Client(cluster) as client:
            rows = survey(client, paths)

    with options.output.open("w", newline="", errors="surrogateescape") as file:
        table = csv.DictWriter(file, COLUMNS)
        table.writeheader()
        table.writerows(rows)
    print(f"{len(rows)} files, {sum('error' in row for row in rows)} of them with errors")


if __name__ == "__main__":
    main()
