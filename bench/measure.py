"""Runs one training, ours or a peer's, as a child process and measures it."""

import json
import os
import shlex
import signal
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path

from workloads import ROOT, Peer, Workload


class BenchError(Exception):
    """A failure to show the user, with no traceback."""


class OutOfTime(BenchError):
    """A child was stopped at its time limit."""


@dataclass(frozen=True)
class Run:
    passes: int
    train_seconds: float  # The training loop alone.
    quality: float
    command_seconds: float
    peak_mib: float
    pass_seconds: tuple[float, ...] = ()  # Only ours reports each pass.


def run_child(command: list[str], time_limit: float | None = None) -> tuple[str, float, float]:
    """Returns the child's output, its seconds and its peak memory in MiB.

    A child's peak starts from its parent's, so this process must not import the peers.
    """
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        try:
            child = subprocess.Popen(command, stdout=output, stderr=log)
        except OSError as error:
            raise BenchError(f"cannot run {command[0]}: {error.strerror}") from error
        # Popen.wait has a time limit, but does not give the child's memory.
        timer = threading.Timer(time_limit or 0, os.kill, (child.pid, signal.SIGKILL))
        if time_limit is not None:
            timer.start()
        try:
            _, status, usage = os.wait4(child.pid, 0)
        finally:
            timer.cancel()
        seconds = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode != 0 and time_limit is not None and seconds >= time_limit:
            raise OutOfTime(f"{shlex.join(command)} was stopped after {seconds:.0f} s.")
        if child.returncode != 0:
            log.seek(0)
            raise BenchError(f"{shlex.join(command)} exited with {child.returncode}:\n{log.read()}")
        output.seek(0)
        return output.read(), seconds, usage.ru_maxrss / 1024


def install_package(folder: Path, build: Path = ROOT / "build" / "cpu") -> None:
    """Python then imports this build's package from `folder`."""
    for part in ("Unspecified", "python"):
        run_child(
            [
                "cmake",
                "--install",
                str(build),
                "--prefix",
                str(folder / "paddle_mini"),
                "--component",
                part,
            ]
        )


def measure_peak_flops(threads: int) -> float:
    return float(run_child([str(ROOT / "build/cpu/bin/peak_bench"), str(threads)])[0])


def run_ours(
    program: Path, workload: Workload, flags: list[str], time_limit: float | None = None
) -> Run:
    with tempfile.TemporaryDirectory() as scratch:
        save_dir = Path(scratch) / "run"
        config = ROOT / workload.config
        command = [str(program), "train", f"--config={config}", *flags, f"--save_dir={save_dir}"]
        kept, seconds, peak_mib = run_child(command, time_limit)
        lines = (save_dir / "metrics.jsonl").read_text().splitlines()
    passes = tuple(json.loads(line)["train_seconds"] for line in lines)
    quality = json.loads(kept).get("test", {}).get(workload.metric)
    if quality is None:
        raise BenchError(f'{workload.config} reports no "{workload.metric}" on its test data.')
    return Run(len(passes), sum(passes), quality, seconds, peak_mib, passes)


def run_peer(peer: Peer, flags: list[str], time_limit: float | None = None) -> Run:
    script = str(ROOT / "bench" / "run_peer.py")
    command = [sys.executable, script, peer.module, f"--passes={peer.passes}", *peer.flags, *flags]
    output, seconds, peak_mib = run_child(command, time_limit)
    score = json.loads(output.splitlines()[-1])
    return Run(peer.passes, score["train_seconds"], score["quality"], seconds, peak_mib)
