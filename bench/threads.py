"""Times a pass on more and more threads, alone and on a busy machine.

It also counts how often threads meet in a step, and estimates the gain on 16 cores.
"""

import argparse
import contextlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from hardware import describe_cpu
from measure import BenchError, run_child
from real_data import DATA_OF_CONFIG, RANKING, Data
from wordnet import write_task
from workloads import ROOT, WORDNET

BIN = ROOT / "build/cpu/bin"
USUAL_CONFIGS = "fashion_mlp,recommend_softmax,text_hsigmoid,rank_lambda"
YANDEX = Data("yandex/train.txt.gz", "yandex/test.txt.gz")
SECONDS_A_RUN = 0.6
MANY_CORES = 16
SECONDS_A_BARRIER = 2e-6  # An allowance for that many cores, and not a measurement.


@dataclass(frozen=True)
class Job:
    config: str
    settings: tuple[str, ...]  # Each is FIELD=VALUE.
    passes: int = 1

    def arguments(self, save_dir: str) -> list[str]:
        return [*self.settings, f"num_passes={self.passes}", f"save_dir={save_dir}"]

    @property
    def path(self) -> Path:
        return ROOT / "configs" / f"{self.config}.pbtxt"


def time_pass(job: Job, threads: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        command = [str(BIN / "paddle_mini"), "train", f"--config={job.path}"]
        command += [f"--set={setting}" for setting in job.arguments(folder)]
        run_child([*command, f"--threads={threads}"])
        lines = (Path(folder) / "metrics.jsonl").read_text().splitlines()
    return float(statistics.mean(json.loads(line)["train_seconds"] for line in lines))


def time_two_at_once(job: Job, threads: int) -> float:
    with ThreadPoolExecutor(2) as pool:
        return max(pool.map(time_pass, [job, job], [threads, threads]))


def make_job(config: str, data_dir: Path) -> Job:
    """With as many passes as make a run long enough to time."""
    data = YANDEX if DATA_OF_CONFIG[config] is RANKING else DATA_OF_CONFIG[config]
    path = data_dir / data.train
    if not path.exists():
        raise BenchError(f"{config} needs {path}. docs/performance.md says where it comes from.")
    settings = (f"train_data={path}", "test_data=", "patience=0", "refit=false", "valid_share=0")
    job = Job(config, (*settings, *(flag.removeprefix("--") for flag in data.flags)))
    return replace(job, passes=min(round(SECONDS_A_RUN / time_pass(job, 1) + 0.5), 200))


@contextlib.contextmanager
def busy_process() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as process:
        try:
            os.sched_setaffinity(process.pid, {max(os.sched_getaffinity(0))})
            yield
        finally:
            process.kill()


def ratios(above: list[float], below: list[float]) -> str:
    values = [a / b for a, b in zip(above, below, strict=True)]
    return f"{statistics.median(values):.2f} ({min(values):.2f}-{max(values):.2f})"


def print_sweep(job: Job, counts: list[int], runs: int) -> None:
    idle, busy, paired = ({count: list[float]() for count in counts} for _ in range(3))
    for _ in range(runs):
        for count in counts:
            idle[count].append(time_pass(job, count))
        with busy_process():
            for count in counts:
                busy[count].append(time_pass(job, count))
        for count in counts:
            paired[count].append(time_two_at_once(job, count))
    for count in counts[1:]:
        cells = [job.config, str(count), f"{statistics.median(idle[1]):.3f}"]
        cells += [ratios(idle[1], idle[count]), ratios(busy[count], busy[1])]
        cells += [ratios(paired[count], paired[1]), ratios(paired[1], idle[1])]
        print(f"| {' | '.join(cells)} |", flush=True)


def time_loops(job: Job, threads: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        short = replace(job, passes=min(job.passes, 2))
        command = [str(BIN / "loops_bench"), str(job.path), str(threads), *short.arguments(folder)]
        return dict(json.loads(run_child(command)[0]))


def print_division(job: Job, counts: list[int], runs: int) -> None:
    """A pass on that many cores is put at its serial time plus each loop's longest part."""
    for count in counts:
        shares, alone, estimates = [], [], []
        for _ in range(runs):
            alone.append(time_loops(job, 1)["seconds"])
            loops = time_loops(job, count)
            serial = loops["seconds"] - loops["all_parts"]
            shares.append(serial / loops["seconds"])
            waits = SECONDS_A_BARRIER * loops["barriers"]
            estimates.append(serial + loops["longest_parts"] + waits)
        cells = [job.config, str(count), f"{loops['barriers'] / loops['steps']:.0f}"]
        cells += [f"{statistics.median(shares):.1%}", ratios(alone, estimates)]
        print(f"| {' | '.join(cells)} |", flush=True)


def print_header(*names: str) -> None:
    print(f"\n| {' | '.join(names)} |\n{'| --- ' * len(names)}|")


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench threads", description=__doc__)
    add = parser.add_argument
    add("--data_dir", type=Path, default=Path(), help="holds citeulike/, yandex/ and the others")
    add("--configs", default=USUAL_CONFIGS, help='or "all" (default: %(default)s)')
    add("--runs", type=int, default=5, metavar="N", help="default: %(default)s")
    add("--no_estimate", action="store_true", help="only time the sweep")
    args = parser.parse_args()
    configs = list(DATA_OF_CONFIG) if args.configs == "all" else args.configs.split(",")
    if unknown := [config for config in configs if config not in DATA_OF_CONFIG]:
        parser.error(f'unknown config "{unknown[0]}"; choose from {", ".join(DATA_OF_CONFIG)}')
    if args.runs < 1:
        parser.error("--runs must be at least 1")
    if "text_hsigmoid" in configs:
        write_task(WORDNET)
    jobs = [make_job(config, args.data_dir.resolve()) for config in configs]

    cores = max(len(os.sched_getaffinity(0)), 2)
    counts = sorted({cores, *(1 << power for power in range(cores.bit_length()))})
    print(f"{describe_cpu()}. Each ratio is the median and range of {args.runs} runs.")
    print_header(
        *("Config", "Threads", "Pass on 1 thread, s", "Idle: speed-up"),
        *("Busy core: time over 1 thread's", "Two runs: time over 1 thread's"),
        "Two runs of 1 thread: time over one run's",
    )
    for job in jobs:
        print_sweep(job, counts, args.runs)
    if args.no_estimate:
        return
    print_header("Config", "Threads", "Barriers a step", "Serial share", "Estimated speed-up")
    for job in jobs:
        print_division(job, sorted({2, cores, MANY_CORES}), args.runs)


if __name__ == "__main__":
    try:
        main()
    except BenchError as error:
        sys.exit(f"bench: {error}")
