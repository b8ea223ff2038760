"""Finds CUDA and the GPU on the machine that a kit has been copied to."""

import os
import re
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

from gpu_kit.manifest import Manifest
from hardware import describe_gpu
from measure import BenchError, run_child
from workloads import ROOT

PROGRAM = ROOT / "bin/paddle_mini"


def toolkits() -> list[Path]:
    named = [os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH")]
    if nvcc := shutil.which("nvcc"):
        named.append(str(Path(nvcc).resolve().parents[1]))
    return [*(Path(folder) for folder in named if folder), *Path("/usr/local").glob("cuda*")]


def library_folders() -> list[Path]:
    """PyTorch's wheels come first, so that both sides of a benchmark use the same cuBLAS."""
    folders = [lib for packages in sys.path for lib in Path(packages).glob("nvidia/*/lib")]
    folders += [Path(name) for name in os.environ.get("LD_LIBRARY_PATH", "").split(":") if name]
    folders += [toolkit / lib for toolkit in toolkits() for lib in ("lib64", "lib")]
    if ldconfig := shutil.which("ldconfig") or shutil.which("/sbin/ldconfig"):
        known = subprocess.run([ldconfig, "-p"], capture_output=True, text=True).stdout
        folders += [Path(path).parent for path in re.findall(r"=> (.*libcublas.*)", known)]
    return folders


def link_cuda_libraries(names: list[str]) -> Path | None:
    """Links them into the kit from the first folder that has them all, and returns that folder."""
    for name in names:
        (ROOT / "lib" / name).unlink(missing_ok=True)
    for folder in library_folders():
        if all((folder / name).exists() for name in names):
            for name in names:
                (ROOT / "lib" / name).symlink_to((folder / name).resolve())
            return folder
    return None


def find_sanitizer() -> str | None:
    places = [
        str(toolkit / part) for toolkit in toolkits() for part in ("bin", "compute-sanitizer")
    ]
    return shutil.which("compute-sanitizer", path=":".join([os.environ.get("PATH", ""), *places]))


def version_of(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def require_program_starts(manifest: Manifest) -> None:
    try:
        run_child([str(PROGRAM), "--version"], time_limit=30)
    except BenchError as error:
        raise BenchError(
            f"{error}\nThe kit was built with glibc {manifest.glibc}, and needs that or later."
        ) from error


def has_gpu() -> bool:
    """A GPU that is there but does not work counts, so that its tests fail and are not skipped."""
    if describe_gpu() is not None:
        return True
    try:  # A container may have a GPU and no nvidia-smi.
        run_child([str(PROGRAM), "checkgrad", "--layer=cos", "--use_gpu"], time_limit=30)
    except BenchError as error:
        return "there is no GPU" not in str(error)
    return True
