"""Tests paddle_mini on this machine's GPU, times it beside PyTorch, and writes one report.

Without a GPU it runs the same tests and benchmarks on the CPU. It exits with 1 if anything failed,
and with 2 if nothing failed but a stage was left incomplete.
"""

import argparse
import os
import platform
import re
import sys
import time
from pathlib import Path

from gpu_kit.benchmarks import NAMES, run_benchmarks
from gpu_kit.device_tests import run_sanitizer, run_tests
from gpu_kit.machine import has_gpu, link_cuda_libraries, require_program_starts, version_of
from gpu_kit.manifest import Manifest
from gpu_kit.section import Section, quote_log, say
from hardware import describe_cpu, describe_gpu
from measure import BenchError
from workloads import ROOT

# Each stage and its share of the time. What one does not use goes to those after it.
STAGES = {"tests": (run_tests, 4), "sanitizer": (run_sanitizer, 3), "bench": (run_benchmarks, 3)}


def parse_args() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./run", description=__doc__, allow_abbrev=False)
    add, cores = parser.add_argument, len(os.sched_getaffinity(0))
    add("stages", nargs="*", metavar="STAGE", help=f"any of {', '.join(STAGES)} (default: all)")
    add("--output", type=Path, default=Path("report.md"), help="default: %(default)s")
    add("--seconds", type=int, default=450, help="for the whole run (default: %(default)s)")
    add("--cpu", action="store_true", help="use the CPU even if there is a GPU")
    add("--only", default="", metavar="REGEX", help="picks checks, as 'racecheck Dense' does")
    add("--jobs", type=int, default=min(cores, 16), help="checks at once (default: %(default)s)")
    add("--workloads", default=",".join(NAMES), help="default: %(default)s")
    add("--runs", type=int, default=3, help="of each benchmark (default: %(default)s)")
    add("--threads", type=int, default=2, help="for each benchmark (default: %(default)s)")
    args = parser.parse_intermixed_args()
    args.stages = list(dict.fromkeys(args.stages or STAGES))
    args.workloads = args.workloads.split(",")
    for kind, given, known in (("stage", args.stages, STAGES), ("workload", args.workloads, NAMES)):
        if unknown := [name for name in given if name not in known]:
            parser.error(f'unknown {kind} "{unknown[0]}"; choose from {", ".join(known)}')
    if min(args.seconds, args.jobs, args.runs, args.threads) < 1:
        parser.error("--seconds, --jobs, --runs and --threads must be at least 1")
    try:
        args.only = re.compile(args.only)
    except re.error as error:
        parser.error(f"--only is not a regular expression: {error}")
    return args


def describe_machine(manifest: Manifest, use_gpu: bool, cublas: Path | None) -> str:
    gpu = (describe_gpu() or "unnamed") if use_gpu else "none used, so its half was skipped"
    packages = [f"{name} {version_of(name) or 'absent'}" for name in ("numpy", "torch")]
    return f"""# paddle_mini {manifest.commit}

- GPU: {gpu}
- CPU: {describe_cpu()}
- cuBLAS: {cublas or "not found"}
- glibc {platform.libc_ver()[1]}, Python {platform.python_version()}, {", ".join(packages)}"""


def write_report(path: Path, parts: list[str]) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\n\n".join(parts) + "\n")
    except OSError as error:
        raise BenchError(f"cannot write {path}: {error.strerror}.") from error


def main() -> int:
    args = parse_args()
    end = time.monotonic() + args.seconds
    manifest = Manifest.read(ROOT)
    cublas = link_cuda_libraries(manifest.cuda_libraries)
    require_program_starts(manifest)
    args.use_gpu = not args.cpu and has_gpu()
    if args.use_gpu and cublas is None:
        raise BenchError(
            f"{' and '.join(manifest.cuda_libraries)} are neither among PyTorch's packages nor in "
            "a CUDA toolkit. Name their folder in LD_LIBRARY_PATH, or give --cpu."
        )

    summaries, details = [describe_machine(manifest, args.use_gpu, cublas)], []
    verdicts = set()
    write_report(args.output, summaries)
    for index, name in enumerate(args.stages):
        run_stage, share = STAGES[name]
        start = time.monotonic()
        seconds = (end - start) * share / sum(STAGES[later][1] for later in args.stages[index:])
        say(f"{name}: starting, with at most {seconds:.0f} s")
        try:
            section = run_stage(args, start + seconds)
        except BenchError as error:
            section = Section("FAILED", "It could not start.", quote_log(name, str(error)))
        verdicts.add(section.verdict)
        title = f"{name}: {section.verdict}, in {time.monotonic() - start:.0f} s"
        say(title)
        summaries.append(f"## {title}\n\n{section.summary}")
        if section.details:
            details.append(f"## Details of {name}\n\n{section.details}")
        # Written after each stage, in case the machine is taken away before the next one ends.
        write_report(args.output, summaries + details)
    print("\n\n".join([*summaries, f"The whole report is in {args.output}."]))
    return 1 if "FAILED" in verdicts else 2 if "incomplete" in verdicts else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except BenchError as error:
        sys.exit(f"gpu-kit: {error}")
