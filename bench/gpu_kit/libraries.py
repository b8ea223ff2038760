"""Makes programs run from another folder, on a machine that has none of their libraries."""

import re
import shutil
from pathlib import Path

from measure import BenchError, run_child

GLIBC = re.compile(r"lib(c|m|mvec|dl|rt|pthread|resolv|util)\.so|ld-linux")
CUDA = re.compile(r"libcu(blas|blasLt|dart|da)\.so")
# The runner links the machine's CUDA libraries into lib/, where they hide the placeholders.
SEARCH_PATH = "$ORIGIN/../lib:$ORIGIN/../lib/placeholders"
PLACEHOLDER = """
int {symbol}(void) {{
  fputs("{library} is not linked into the kit. ./run looks for it.\\n", stderr);
  exit(1);
}}"""


def output_of(*command: str | Path) -> str:
    return run_child([str(word) for word in command])[0]


def libraries_of(program: Path) -> dict[str, Path]:
    """All that it loads, directly or not, by the names that it asks for."""
    found = dict(re.findall(r"^\s*(\S+) => (.+?)(?: \(0x\w+\))?$", output_of("ldd", program), re.M))
    if missing := [name for name, path in found.items() if path == "not found"]:
        raise BenchError(f"{program} needs {', '.join(missing)}, which ldd does not find.")
    return {name: Path(path) for name, path in found.items()}


def copy_relocated(source: Path, target: Path) -> None:
    # Symbols stay, since compute-sanitizer's backtraces name functions by them.
    output_of("strip", "--strip-debug", "-o", target, source)
    # RPATH, unlike RUNPATH, also serves the libraries' own needs. LD_LIBRARY_PATH would not do,
    # because Python and PyTorch would then load our libstdc++ and libgomp.
    output_of("patchelf", "--force-rpath", "--set-rpath", SEARCH_PATH, target)


def write_placeholder(library: str, users: list[Path], folder: Path) -> None:
    """The loader wants every library to be there, even for a run on the CPU that calls none."""
    undefined = output_of("nm", "--dynamic", "--undefined-only", *users)
    symbols = sorted(set(re.findall(rf"(\w+)@{re.escape(library)}$", undefined, re.M)))
    source = folder / "placeholder.c"
    source.write_text(
        "#include <stdio.h>\n#include <stdlib.h>\n"
        + "".join(PLACEHOLDER.format(symbol=symbol, library=library) for symbol in symbols)
    )
    versions = f"-Wl,-soname,{library},--default-symver"
    output_of("cc", "-shared", "-fPIC", versions, "-o", folder / library, source)
    source.unlink()


def copy_programs(programs: list[Path], build: Path, kit: Path) -> list[str]:
    """Fills the kit's bin/ and lib/, and returns the names of the CUDA libraries left out."""
    placeholders = kit / "lib/placeholders"
    placeholders.mkdir(parents=True)
    (kit / "bin").mkdir()
    needed: dict[str, Path] = {}
    for program in programs:
        copy_relocated(program, kit / "bin" / program.name)
        needed |= libraries_of(program)
    ours = list(programs)
    for name, path in needed.items():
        if path.resolve().is_relative_to(build):
            copy_relocated(path, kit / "lib" / name)
            ours.append(path)
        elif not (GLIBC.match(name) or CUDA.match(name)):
            shutil.copyfile(path, kit / "lib" / name)
    left_out = sorted(filter(CUDA.match, needed))
    for name in left_out:
        write_placeholder(name, ours, placeholders)
    return left_out
