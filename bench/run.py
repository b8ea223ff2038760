"""Trains each workload with paddle_mini and with its peers in turn, and compares them."""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor
from importlib import metadata
from pathlib import Path

from hardware import describe_cpu, describe_gpu
from measure import BenchError, Run, measure_peak_flops, run_ours, run_peer
from report import Comparison, format_table
from wordnet import NOUNS, write_task
from workloads import ROOT, WORDNET, WORKLOADS


def parse_args() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("--data_dir", type=Path, metavar="DIR", help="holds ranking/, citeulike/ and the like")
    add("--workloads", default=",".join(WORKLOADS), help="default: %(default)s")
    add("--runs", type=int, default=5, metavar="N", help="seeds 1 to N (default: %(default)s)")
    add("--threads", type=int, default=2, help="for both sides (default: %(default)s)")
    add("--use_gpu", action="store_true", help="train both sides on the GPU")
    # Lets ./dev validate the flags before it builds and installs.
    add("--check", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    args.workloads = args.workloads.split(",")
    for name in args.workloads:
        if name not in WORKLOADS:
            parser.error(f'unknown workload "{name}"; choose from {", ".join(WORKLOADS)}')
    if args.runs < 1 or args.threads < 1:
        parser.error("--runs and --threads must be at least 1")
    return args


def say(message: str) -> None:
    print(f"bench: {message}", file=sys.stderr)


def compare(name: str, args: argparse.Namespace) -> Comparison:
    workload = WORKLOADS[name]
    program = ROOT / "build" / ("cuda" if args.use_gpu else "cpu") / "bin" / "paddle_mini"
    shared_flags = [*workload.data_flags(args.data_dir), f"--threads={args.threads}"]
    if args.use_gpu:
        shared_flags.append("--use_gpu")

    result = Comparison(name, workload.metric, ours=[], peers={})
    for peer in workload.peers:
        if args.use_gpu and not peer.runs_on_gpu:
            say(f"{name}: skipping {peer.name}, which is only compared on the CPU")
        else:
            result.peers[peer] = []

    def record(runs: list[Run], tool: str, run: Run) -> None:
        runs.append(run)
        figures = f"{run.train_seconds:.3f} s, {workload.metric} {run.quality:.4f}"
        say(f"{name} {len(runs)}/{args.runs}: {tool} {figures}")

    for seed in range(1, args.runs + 1):
        flags = [*shared_flags, f"--seed={seed}"]
        for peer, runs in result.peers.items():
            record(runs, peer.name, run_peer(peer, flags))
        record(result.ours, "paddle_mini", run_ours(program, workload, flags))
    return result


def peer_versions() -> str:
    lines = (ROOT / "bench" / "requirements.txt").read_text().splitlines()
    names = [line.split("[")[0] for line in lines if line and not line.startswith("#")]
    return ", ".join(f"{name} {metadata.version(name)}" for name in names)


def main() -> None:
    args = parse_args()
    hardware = f"{describe_cpu()}; {args.threads} threads"
    if args.use_gpu:
        gpu = describe_gpu()
        if gpu is None:
            raise BenchError("--use_gpu needs an NVIDIA GPU, and none was found.")
        hardware += f"; {gpu}"
    if args.check:
        return

    if "text" in args.workloads and NOUNS.exists():
        with ProcessPoolExecutor(1) as pool:  # Memory used here would count in every child's peak.
            pool.submit(write_task, WORDNET).result()

    comparisons = []
    for name in args.workloads:
        workload = WORKLOADS[name]
        if missing := workload.missing_files(args.data_dir):
            say(f"skipping {name}: {missing[0]} is absent. Its data is {workload.source}.")
        else:
            comparisons.append(compare(name, args))
    if comparisons:
        peak = None if args.use_gpu else measure_peak_flops(args.threads)
        hardware += f"; peak {peak / 1e9:.0f} GFLOP/s" if peak else ""
        print(format_table(comparisons, peak))
        print(f"\nHardware: {hardware}. Runs: {args.runs}.\nPeers: {peer_versions()}.")


if __name__ == "__main__":
    try:
        main()
    except BenchError as error:
        sys.exit(f"bench: {error}")
