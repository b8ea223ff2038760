"""Fine-tunes, embeds, searches and reranks beside sentence-transformers and ONNX Runtime."""

import argparse
import importlib
import json
import math
import os
import statistics
import sys
import tempfile
from importlib import metadata
from pathlib import Path

from encoder_data import EncoderJob
from hardware import describe_cpu
from measure import BenchError, install_package, run_child

TOOLS = {
    "paddle_mini": "encoder_jobs",
    "sentence-transformers": "peers.encoders_sbert",
    "onnxruntime": "peers.encoders_onnx",
}
SBERT = ("sentence-transformers",)
# Each one's metric and peers. It is a function of that name in the module of each tool.
WORKLOADS = {
    "similarity": ("Spearman", SBERT),
    "search": ("NDCG@10", SBERT),
    "sentence": ("", (*SBERT, "onnxruntime")),
    "rerank": ("MAP", SBERT),
    "tune_search": ("NDCG@10", ()),
    "tune_bag": ("NDCG@10", ()),
    "tune_rerank": ("MAP", ()),
    "classify": ("accuracy", ()),
}


def parse_args() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench encoders", description=__doc__)
    add = parser.add_argument
    add(
        "--data_dir",
        type=Path,
        required=True,
        metavar="DIR",
        help="holds stsb/, scifact/, trecqa/ and banking77/",
    )
    add("--workloads", default=",".join(WORKLOADS), help="default: %(default)s")
    add("--runs", type=int, default=1, metavar="N", help="seeds 1 to N (default: %(default)s)")
    add("--threads", type=int, default=2, help="for both sides (default: %(default)s)")
    add("--child", nargs=2, help=argparse.SUPPRESS)  # A tool and a seed.
    args = parser.parse_args()
    if args.runs < 1 or args.threads < 1 or not set(args.workloads.split(",")) <= set(WORKLOADS):
        parser.error(
            f"it needs at least 1 run and 1 thread, and workloads from {', '.join(WORKLOADS)}"
        )
    return args


def compare(name: str, args: argparse.Namespace) -> None:
    """Each run has a process of its own, so that no tool's idle threads slow another."""
    metric, peers = WORKLOADS[name]
    flags = [f"--data_dir={args.data_dir}", f"--workloads={name}", f"--threads={args.threads}"]
    runs: dict[str, list[list[float]]] = {tool: [] for tool in ("paddle_mini", *peers)}
    for seed in range(1, args.runs + 1):
        for tool, results in runs.items():
            output, _, peak = run_child(
                [sys.executable, __file__, *flags, "--child", tool, str(seed)]
            )
            results.append([*json.loads(output.splitlines()[-1]), peak])
    ours = statistics.median(run[0] for run in runs["paddle_mini"])
    for tool, results in runs.items():
        seconds, quality, peak = map(statistics.median, zip(*results, strict=True))
        shown = "" if math.isnan(quality) else f"{metric} {quality:.4f}"
        print(
            f"| {name} | {tool} | {seconds:.3g} | {seconds / ours:.2f} | {shown} | {peak:.0f} |",
            flush=True,
        )


def main() -> None:
    args = parse_args()
    if args.child:
        work = getattr(importlib.import_module(TOOLS[args.child[0]]), args.workloads)
        print(
            json.dumps(
                [
                    float(value)
                    for value in work(EncoderJob(args.data_dir, int(args.child[1]), args.threads))
                ]
            )
        )
        return
    print("| Work | Tool | Seconds | Times ours | Quality | Peak MiB |\n" + "| --- " * 6 + "|")
    with tempfile.TemporaryDirectory() as folder:
        install_package(Path(folder))
        os.environ["PYTHONPATH"] = folder
        for name in args.workloads.split(","):
            compare(name, args)
    versions = ", ".join(f"{name} {metadata.version(name)}" for name in [*TOOLS, "torch"][1:])
    print(f"\n{describe_cpu()}; {args.threads} threads; medians of {args.runs}; {versions}.")


if __name__ == "__main__":
    try:
        main()
    except BenchError as error:
        sys.exit(f"bench: {error}")
