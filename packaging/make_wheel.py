"""Builds a wheel that has its libraries and their licences inside. `./dev wheel` runs it."""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
from importlib import metadata
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# Debian's packages whose code is compiled in, and so is not among the shared libraries.
COMPILED_IN = ["libonnx-dev"]
# MPI has to be the one that mpirun belongs to.
LEFT_TO_THE_SYSTEM = "libmpi.so*"


def run_module(*words: str | Path) -> None:
    subprocess.run([sys.executable, "-m", *words], check=True, stdout=sys.stderr)


def only_one(folder: Path, pattern: str) -> Path:
    (found,) = folder.glob(pattern)
    return found


def debian_package_of(library: str) -> str:
    found = subprocess.run(["dpkg-query", "-S", f"*/{library}"], capture_output=True, text=True)
    if found.returncode != 0:
        sys.exit(
            f"{library} is not from a Debian package, so its licence is not known. "
            "Build the wheel on Debian or Ubuntu, with that system's libraries."
        )
    return found.stdout.split(":")[0]


def copy_debian_licence(package: str, licences: Path) -> str:
    """Debian's notice names the text of a common licence by its path, so that is copied too."""
    notice = Path("/usr/share/doc", package, "copyright")
    if not notice.exists():
        sys.exit(
            f"{notice} is missing, as in a slim image. Let dpkg keep it, and reinstall {package}."
        )
    (licences / package).mkdir(exist_ok=True)
    shutil.copy(notice, licences / package)
    for name in re.findall(r"/usr/share/common-licenses/([\w.-]*\w)", notice.read_text()):
        if (text := Path("/usr/share/common-licenses", name)).exists():
            shutil.copy(text, licences / package)
    source = "${source:Package} ${source:Version}"
    return subprocess.check_output(["dpkg-query", "-W", "-f", source, package], text=True)


def copy_python_licence(package: str, licences: Path) -> str:
    (licences / package).mkdir(exist_ok=True)
    for file in metadata.files(package) or []:
        if file.name.startswith(("LICENSE", "NOTICE")):
            shutil.copy(str(file.locate()), licences / package / "-".join(file.parts[-2:]))
    return f"{package} {metadata.version(package)}"


def add_licences(unpacked: Path) -> None:
    licences = only_one(unpacked, "*.dist-info") / "licenses"
    licences.mkdir(exist_ok=True)
    lines = ["Each line has a file or a part, the folder of its licence here, and its source.", ""]
    for file in sorted((unpacked / "paddle_mini.libs").iterdir()):
        library = re.sub(r"-[0-9a-f]{8}(?=\.)", "", file.name)  # auditwheel adds a hash.
        if library.startswith(("libarrow", "libparquet")):
            package, source = "pyarrow", copy_python_licence("pyarrow", licences)
        else:
            package = debian_package_of(library)
            source = copy_debian_licence(package, licences)
        lines.append(f"{file.name}\t{package}\t{source}")
    lines += [f"compiled in\t{own}\t{copy_debian_licence(own, licences)}" for own in COMPILED_IN]
    lines.append(f"compiled in\tnanobind\t{copy_python_licence('nanobind', licences)}")
    (licences / "CONTENTS.txt").write_text("\n".join(lines) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev wheel", description=__doc__)
    parser.add_argument("--output", type=Path, default=ROOT / "dist", help="default: dist")
    output = parser.parse_args().output
    with tempfile.TemporaryDirectory() as folder:
        plain, repaired, unpacked = (Path(folder, name) for name in ("plain", "repaired", "files"))
        settings = [
            "--config-settings=cmake.define.PM_VENDOR_LIBRARIES=ON",
            f"--config-settings=build-dir=build/wheel-{sys.implementation.cache_tag}",
        ]
        run_module(
            "pip", "wheel", "--no-deps", "--no-build-isolation", *settings, "-w", plain, ROOT
        )
        run_module(
            "auditwheel",
            "repair",
            "--exclude",
            LEFT_TO_THE_SYSTEM,
            "-z",
            "0",
            "-w",
            repaired,
            only_one(plain, "*.whl"),
        )
        run_module("wheel", "unpack", "-d", unpacked, only_one(repaired, "*.whl"))
        add_licences(only_one(unpacked, "*"))
        output.mkdir(parents=True, exist_ok=True)
        run_module("wheel", "pack", "-d", output, only_one(unpacked, "*"))
        print(output / only_one(repaired, "*.whl").name)


if __name__ == "__main__":
    main()
