"""Calls, reports, batches and outputs, which all the commands share."""

import csv
import io
import os
import pty
import re
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

import tercel
from support.arrays import noise
from support.data import photo_path
from support.tool import command_line, read, records, run, write


@pytest.fixture
def image():
    return write("a.png", noise((20, 30), np.uint8))


def test_every_command_has_help_with_an_example():
    commands = re.findall(r"^  (\w+)  +[A-Z]", run("--help").stdout, re.MULTILINE)
    assert len(commands) >= 6
    for command in commands:
        assert re.search(rf"Examples?:\n  tercel {command}", run(command, "--help").stdout)
    assert run("--version").stdout.startswith(f"tercel {tercel.__version__} ")


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ("", "Usage"),
        ("sharpen a.png", "'sharpen' is not a command"),
        ("stats", "needs IMAGE"),
        ("stats a.png --frobnicate", "--frobnicate"),
        ("stats a.png --json --csv", "exclude each other"),
        ("stats a.png --device tpu", "tpu"),
        ("stats a.png --threads 0", "--threads is 0"),
        ("devices a.png", "takes no files"),
        ("resize a.png --size 2x2", "needs -o"),
        ("resize a.png -o b.png", "one of --size"),
        ("resize a.png -o b.png --size 0x5", "--size is '0x5'"),
        ("resize a.png -o b.png --factor nan", "--factor is 'nan'"),
        ("resize a.png -o b.xyz --factor 1", "must end in"),
        ("resize a.png a.png -o b.png --factor 1", "need a folder"),
        ("moments a.png --intensity a.png", "needs --labels"),
        ("hog a.png --cell 7", "cell"),
        ("detect a.png --scale 0.5", "--scale is 0.5"),
        ("detect a.png --group best", "one of clusters"),
    ],
)
def test_a_wrong_call_exits_with_2(image, call, words):
    done = run(*call.split(), status=2)
    assert words in done.stderr
    assert done.stdout == ""


def test_an_absent_device_is_refused(image):
    assert "cuda" in run("stats", image, "--device", "cuda:99", status=1).stderr


def test_time_names_the_device_and_small_jobs_stay_on_the_cpu(image, backend):
    assert re.search(r"detect takes [\d.]+ ms on cpu", run("detect", image, "--time").stderr)
    assert (
        f"ms on {backend}"
        in run(
            "resize", image, "-o", "b.png", "--factor", 0.5, "--time", "--device", backend
        ).stderr
    )


def test_odd_names_stay_text(image):
    names = ['say "cheese", please.png', "two\nlines.png", "=1+1.png", "-x.png", "é\\\x1b[2J.png"]
    for name in names:
        shutil.copy(image, name)
    done = run("stats", "--csv", "--", *names)
    cells = [row[0] for row in csv.reader(io.StringIO(done.stdout))]
    assert cells == ["file", *names[:2], "'=1+1.png", "'-x.png", names[4]]
    assert [row["file"] for row in records("stats", *names[:3], names[4])] == [*names[:3], names[4]]
    table = run("stats", "--", *names).stdout
    assert len(table.splitlines()) == 6
    assert "\x1b" not in table
    shutil.copy(image, os.fsdecode(b"latin\xe9.png"))
    assert records("stats", os.fsdecode(b"latin\xe9.png"))[0]["file"] == "latin\ufffd.png"


def test_a_batch_keeps_its_order_and_goes_on_past_bad_files():
    names = [f"{i:02}.{'jpg' if i % 3 else 'png'}" for i in range(60)]
    for i, name in enumerate(names):
        write(name, np.full((1500 if i == 0 else 30, 900), i, np.uint8))
    bad = names[10:20]
    for name in bad:
        Path(name).write_bytes(Path(name).read_bytes()[:-40])
    listed = records("stats", ".", "--threads", 8, status=1)
    assert [row["file"] for row in listed] == [f"./{name}" for name in names]
    assert [row.get("max") for row in listed] == [None if 10 <= i < 20 else i for i in range(60)]
    assert listed == records("stats", ".", "--threads", 1, status=1)
    assert "10 of 60 files failed" in run("stats", ".", status=1).stderr


def peak_kilobytes(*arguments):
    process = subprocess.Popen(command_line(*arguments), stdout=subprocess.DEVNULL)
    peak = 0
    while process.poll() is None:
        found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
        peak = int(found[1]) if found else peak
        time.sleep(0.002)
    assert process.returncode == 0
    return peak


def test_memory_does_not_grow_with_the_batch():
    name = write("a.jpg", np.zeros((1000, 1000), np.uint8))
    few, many = (peak_kilobytes("stats", "--threads", 2, *[name] * count) for count in (50, 500))
    assert many < few + 10_000


def test_a_terminal_shows_progress(image):
    terminal, follower = pty.openpty()
    subprocess.run(
        command_line("stats", image, image), stdout=subprocess.PIPE, stderr=follower, check=True
    )
    assert b" of 2" in os.read(terminal, 1000)
    os.close(terminal)
    os.close(follower)


def test_an_input_is_never_overwritten(image):
    before = Path(image).read_bytes()
    os.symlink(image, "soft.png")
    os.link(image, "hard.png")
    for output in (image, "./a.png", "soft.png", "hard.png", "."):
        done = run("resize", image, "-o", output, "--factor", "0.5", status=2)
        assert "would replace the input a.png" in done.stderr
    assert Path(image).read_bytes() == before


def test_two_inputs_never_share_an_output(image):
    Path("other").mkdir()
    shutil.copy(image, "other/a.png")
    shutil.copy(image, "a.jpg")
    for call in (["other/a.png"], ["a.jpg", "--format", "png"]):
        done = run("resize", image, *call, "-o", "out", "--factor", "0.5", status=2)
        assert "would replace an output for a.png" in done.stderr
    assert list(Path("out").iterdir()) == []


def test_a_failed_write_leaves_the_old_file():
    Path("out.png").write_text("old")

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    call = "resize", photo_path("graf1"), "-o", "out.png", "--factor", "1"
    assert "cannot write out.png" in run(*call, status=1, preexec_fn=limit_file_size).stderr
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"out.png": "old"}


def test_results_that_cannot_be_printed_are_a_failure(image):
    with open("/dev/full", "w") as full:
        done = subprocess.run(command_line("stats", image), stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 1
    assert b"cannot write the results" in done.stderr


def test_an_interruption_leaves_only_whole_files():
    write("source.tif", noise((1000, 1000), np.uint8))
    Path("in").mkdir()
    for i in range(1000):
        os.symlink("../source.tif", f"in/{i}.tif")
    process = subprocess.Popen(
        command_line("resize", "in", "-o", "out", "--factor", "1", "--threads", 4),
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    process.stdout.readline()
    process.send_signal(signal.SIGINT)
    process.communicate()
    assert process.returncode == -signal.SIGINT
    written = list(Path("out").iterdir())
    assert 0 < len(written) < 1000
    assert all(path.suffix == ".tif" and read(path).shape == (1000, 1000) for path in written)
