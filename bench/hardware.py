"""Describes the machine, without which a timing means little."""

import os
import platform
import re
import subprocess
from pathlib import Path


def describe_cpu() -> str:
    name = re.search(r"^model name\s*: (.+)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return f"{name[1] if name else platform.machine()}, {len(os.sched_getaffinity(0))} cores"


def describe_gpu() -> str | None:
    """The kinds of NVIDIA GPU present, or None if there is none."""
    command = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]
    try:
        names = subprocess.check_output(command, stderr=subprocess.DEVNULL, text=True, timeout=20)
    except (OSError, subprocess.SubprocessError):
        return None
    return ", ".join(dict.fromkeys(names.strip().splitlines())) or None
