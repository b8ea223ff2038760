"""The stage that trains on generated data, in turn with PyTorch eager."""

import sys
import tempfile
import time
from argparse import Namespace
from pathlib import Path
from statistics import mean, median

from gpu_kit.machine import PROGRAM, version_of
from gpu_kit.section import Section, quote_log, say
from measure import BenchError, OutOfTime, run_child, run_ours, run_peer
from report import Comparison, format_table, markdown_table
from workloads import WORKLOADS

NAMES = ("mlp", "rank", "recommend_softmax")
# A speed-up means nothing if the model is broken. The margin is for the 50 test queries of `rank`.
LEAST_SHARE_OF_QUALITY = 0.9
WARM_LEGEND = """\
On a GPU, PyTorch's loop is timed after untimed steps have loaded its kernels, while our first pass
includes that loading. The speed-up of the later passes compares like with like."""


def generate_data(name: str, folder: Path, time_limit: float) -> list[str]:
    """Returns the flags that name the files. A child writes them, to keep this process small."""
    workload = WORKLOADS[name]
    train, test = (str(folder / Path(str(file)).name) for file in (workload.train, workload.test))
    run_child([sys.executable, "-B", "-m", "gpu_kit.synthetic_data", name, train, test], time_limit)
    return [f"--train_data={train}", f"--test_data={test}"]


def add_runs(comparison: Comparison, flags: list[str], deadline: float) -> None:
    """Adds one run of each tool, or none if any of them fails."""

    def time_limit() -> float:
        return min(60, deadline - time.monotonic())

    ours = run_ours(PROGRAM, WORKLOADS[comparison.workload], flags, time_limit())
    say(f"{comparison.workload}: paddle_mini {ours.train_seconds:.3f} s, {ours.quality:.4f}")
    theirs = {peer: run_peer(peer, flags, time_limit()) for peer in comparison.peers}
    comparison.ours.append(ours)
    for peer, run in theirs.items():
        say(f"{comparison.workload}: {peer.name} {run.train_seconds:.3f} s, {run.quality:.4f}")
        comparison.peers[peer].append(run)


def warm_table(comparisons: list[Comparison]) -> str:
    rows = [["Workload", "Runs", "Our first pass ms", "Our later ms", "PyTorch's ms", "Speed-up"]]
    for comparison in comparisons:
        first = median(run.pass_seconds[0] for run in comparison.ours)
        later = median(mean(run.pass_seconds[1:]) for run in comparison.ours)
        theirs = ["", ""]
        for runs in comparison.peers.values():
            seconds = median(run.train_seconds / run.passes for run in runs)
            theirs = [f"{1000 * seconds:.2f}", f"{seconds / later:.2f}x"]
        ours = [f"{1000 * first:.2f}", f"{1000 * later:.2f}"]
        rows.append([comparison.workload, str(len(comparison.ours)), *ours, *theirs])
    return f"{markdown_table(rows)}\n\n{WARM_LEGEND}"


def loses_quality(comparison: Comparison) -> bool:
    ours = mean(run.quality for run in comparison.ours)
    return not all(
        ours >= LEAST_SHARE_OF_QUALITY * mean(run.quality for run in runs)
        for runs in comparison.peers.values()
    )


def run_benchmarks(args: Namespace, deadline: float) -> Section:
    if version_of("numpy") is None:
        return Section("skipped", "Generating the data needs numpy, which is not installed.")
    has_torch = version_of("torch") is not None
    notes = [] if has_torch else ["PyTorch is not installed, so paddle_mini ran alone."]
    if not args.use_gpu:
        notes.append("These ran on the CPU. The same runs on the GPU were skipped.")
    comparisons = []
    for name in args.workloads:
        peers = [peer for peer in WORKLOADS[name].peers if has_torch and peer.name == "PyTorch"]
        comparisons.append(Comparison(name, WORKLOADS[name].metric, [], {p: [] for p in peers}))

    errors: dict[str, BenchError] = {}
    data_flags: dict[str, list[str]] = {}
    device_flags = [f"--threads={args.threads}", *(["--use_gpu"] if args.use_gpu else [])]
    with tempfile.TemporaryDirectory() as scratch:
        # Seeds are the outer loop, so that a lack of time costs repeats and not workloads.
        for seed in range(1, args.runs + 1):
            for comparison in comparisons:
                name, time_left = comparison.workload, deadline - time.monotonic()
                if name in errors:
                    continue
                try:
                    if name not in data_flags:
                        data_flags[name] = generate_data(name, Path(scratch), time_left)
                    flags = [*data_flags[name], *device_flags, f"--seed={seed}"]
                    add_runs(comparison, flags, deadline)
                except BenchError as error:
                    errors[name] = error

    measured = [comparison for comparison in comparisons if comparison.ours]
    failed = [name for name, error in errors.items() if not isinstance(error, OutOfTime)]
    worse = [comparison.workload for comparison in measured if loses_quality(comparison)]
    notes += [f"`{name}` {'failed' if name in failed else 'ran out of time'}." for name in errors]
    notes += [f"`{name}` learned a worse model than PyTorch did." for name in worse]
    tables = [format_table(measured, None), warm_table(measured)] if measured else []
    return Section(
        "FAILED" if failed or worse else "incomplete" if errors else "passed",
        "\n\n".join([f"Each side had {args.threads} threads. {' '.join(notes)}".strip(), *tables]),
        "\n".join(quote_log(name, str(error)) for name, error in errors.items()),
    )
