"""Packs a CUDA build, its device tests and the benchmarks into one archive."""

import argparse
import platform
import re
import shutil
import sys
import tempfile
from pathlib import Path

from gpu_kit.libraries import copy_programs, output_of
from gpu_kit.manifest import Manifest
from measure import BenchError
from workloads import ROOT

MOST_MIB = 40
PROGRAMS = ("paddle_mini", "unit_tests")
LIST_CASES = """
import sys, unittest
sys.path[:0] = sys.argv[2:]
for suite in unittest.defaultTestLoader.loadTestsFromModule(__import__(sys.argv[1])):
    for case in suite:
        print(case.id())
"""


def source_of(build: Path) -> Path:
    cache = (build / "CMakeCache.txt").read_text()
    return Path(re.findall(r"^CMAKE_HOME_DIRECTORY:INTERNAL=(.+)$", cache, re.M)[0])


def python_device_tests(build: Path) -> dict[str, list[str]]:
    """The cases of each script that CTest runs as NAME_on_gpu."""
    registered = (build / "tests/CTestTestfile.cmake").read_text()
    scripts = re.findall(r'^add_test\(\S+_on_gpu\S* .*"([^"]+\.py)"\)$', registered, re.M)
    if not scripts:
        raise BenchError(f"{build} has no tests for the GPU. Give a build made with -DPM_CUDA=ON.")
    tests = {}
    for script in (Path(path).relative_to(source_of(build)) for path in scripts):
        folders = ROOT / script.parent, ROOT / "tests/support"
        cases = output_of(sys.executable, "-B", "-c", LIST_CASES, script.stem, *folders)
        tests[str(script)] = cases.split()
    return tests


def commit_of(source: Path) -> str:
    try:
        return output_of("git", "-C", source, "describe", "--always", "--dirty").strip()
    except BenchError:
        return "unknown"


def fill(kit: Path, build: Path) -> None:
    programs = [build / "bin" / name for name in PROGRAMS]
    for program in programs:
        if not program.exists():
            raise BenchError(f"{program} is absent. ./dev gpu-kit builds it.")
    tests = python_device_tests(build)
    left_out = copy_programs(programs, build, kit)
    unused = shutil.ignore_patterns("*.cc", "*.cu", "*.h", "CMakeLists.txt", "__pycache__")
    for folder in ("bench", "configs", "tests"):
        shutil.copytree(ROOT / folder, kit / folder, ignore=unused)
    (kit / "bench/gpu_kit/run").rename(kit / "run")
    Manifest(commit_of(source_of(build)), platform.libc_ver()[1], left_out, tests).write(kit)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a CUDA build folder, which is only read")
    parser.add_argument("archive", type=Path, help="the .tar.xz file to write")
    parser.add_argument("--level", type=int, choices=range(10), default=2, help="xz's level")
    args = parser.parse_args()
    args.archive.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        fill(Path(scratch) / "gpu-kit", args.build.resolve())
        flags = f"--use-compress-program=xz -T0 -{args.level}", "--owner=0", "--group=0"
        output_of("tar", "-cf", args.archive, *flags, "-C", scratch, "gpu-kit")
    mib = args.archive.stat().st_size / 2**20
    if mib > MOST_MIB:
        raise BenchError(
            f"{args.archive} has {mib:.1f} MiB, but may have {MOST_MIB}. Try a higher --level, or "
            "fewer CMAKE_CUDA_ARCHITECTURES."
        )
    print(f"Wrote {args.archive}, {mib:.1f} MiB. On the machine with the GPU, run:")
    print(f"  python3 -m tarfile -e {args.archive.name} && gpu-kit/run")  # tar would need xz.


if __name__ == "__main__":
    try:
        main()
    except BenchError as error:
        sys.exit(f"gpu-kit: {error}")
