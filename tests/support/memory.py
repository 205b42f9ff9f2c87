"""How much memory is in use."""

import resource
import subprocess
from pathlib import Path


def resident_megabytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 1e6


def device_megabytes(device):
    """On a CUDA card, by all processes. Other devices have no such figure, and give 0."""
    if not device.startswith("cuda"):
        return 0
    query = ["nvidia-smi", "--id=0", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
    return int(subprocess.check_output(query))
