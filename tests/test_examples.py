"""The Python examples of the documentation, and the Dask example."""

import csv
import importlib.util
import runpy
import subprocess
import sys

import cv2
import pytest

from support.data import ROOT, photo
from support.documents import code_blocks


@pytest.mark.parametrize("page", ["python", "from-opencv"])
def test_a_pages_examples_run_in_order(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    blocks = [block for block in code_blocks(page, "python") if "import torch" not in block]
    assert blocks
    exec("\n".join(blocks), {})


def test_the_pytorch_examples_run(cuda):
    pytest.importorskip("torch")
    blocks = [block for block in code_blocks("python", "python") if "import torch" in block]
    assert blocks
    exec("\n".join(["import tercel", *blocks]), {})


@pytest.mark.skipif(not importlib.util.find_spec("distributed"), reason="needs Dask")
def test_a_cluster_gives_the_table_of_a_single_process(tmp_path):
    script, folder = ROOT / "examples/survey_folder.py", tmp_path / "photos"
    folder.mkdir()
    for k in range(5):
        cv2.imwrite(str(folder / f"{k}.png"), photo("street_576p")[100:400, 100 * k :][:, :300])
    (folder / "2-cut-short.png").write_bytes((folder / "0.png").read_bytes()[:999])

    command = [sys.executable, script, folder, "--workers=2", "-o", tmp_path / "table.csv"]
    subprocess.run(command, check=True, timeout=120)
    with (tmp_path / "table.csv").open() as file:
        table = list(csv.DictReader(file))

    measure = runpy.run_path(str(script))["measure"]
    for row, path in zip(table, sorted(folder.iterdir()), strict=True):
        expected = measure(path, row["device"])
        assert row == {name: str(expected.get(name, "")) for name in row}
    assert [row["file"] for row in table if row["error"]] == [str(folder / "2-cut-short.png")]
    assert sum(int(row["people"] or 0) for row in table) > 0
