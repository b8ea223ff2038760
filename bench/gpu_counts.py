"""Counts what each shipped config's GPU kernels do at its real size, by running their PTX.

These are counts and not speeds. They need the CUDA build, but no GPU.
"""

import argparse
import gzip
import json
import math
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from real_data import DATA_OF_CONFIG
from wordnet import NOUNS, write_task
from workloads import ROOT, WORDNET

MANY_VALUES = 1_000_000
FEW_WARPS = 1_000
TEST_IMAGES = 512  # The most rows in a test batch.


@dataclass(frozen=True)
class Launch:
    phase: str  # "train" or "test".
    kernel: str
    warps: int
    instructions: int  # Of the lane that ran the most.
    dependent_loads: int
    values: int  # Read from or written to global memory.

    @property
    def is_starved(self) -> bool:
        return self.values > MANY_VALUES and self.warps < FEW_WARPS


class CountError(Exception):
    pass


def copy_first_images(source: Path, folder: Path) -> None:
    """Cuts an IDX file short. Its header is a magic number and then a 4-byte size for each axis."""
    content = gzip.decompress(source.read_bytes())
    start = 4 + 4 * content[3]
    row_bytes = math.prod(int.from_bytes(content[at : at + 4], "big") for at in range(8, start, 4))
    rest = content[8 : start + TEST_IMAGES * row_bytes]
    short = content[:4] + TEST_IMAGES.to_bytes(4, "big") + rest
    (folder / source.name).write_bytes(gzip.compress(short))


def first_batch(test: Path, lines: int, folder: Path) -> Path:
    if "images-idx3" in test.name:
        copy_first_images(test, folder)
        copy_first_images(test.with_name(test.name.replace("images-idx3", "labels-idx1")), folder)
    elif lines > 0:
        with test.open("rb") as file:
            (folder / test.name).write_bytes(b"".join(islice(file, lines)))
    else:
        return test
    return folder / test.name


def train(program: Path, name: str, reporter: str, flags: list[str], folder: Path) -> list[Any]:
    """Trains with one of the callbacks in tests/ptx/reporters.cc, and returns what it reported."""
    config = folder / f"{name}.pbtxt"
    shipped = (ROOT / "configs" / config.name).read_text()
    config.write_text(f'{shipped}\ncallbacks {{ type: "{reporter}" }}\n')
    command = [program, "train", f"--config={config}", f"--save_dir={folder / reporter}"]
    command += ["--use_gpu", "--threads=1", "--num_passes=2", "--set=valid_share=0", *flags]
    if "early_stopping" in shipped:
        command.append("--set=early_stopping.refit=false")
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True)
    if done.returncode != 0:
        raise CountError(f"{name} failed:\n{done.stderr}")
    return [json.loads(line) for line in done.stdout.splitlines()[:-1]]  # The metrics come last.


def format_launches(launches: list[Launch]) -> str:
    """A line for each kernel in each phase, with the launch of it that is most in need of work."""
    groups: dict[tuple[str, str], list[Launch]] = {}
    for launch in launches:
        groups.setdefault((launch.phase, launch.kernel), []).append(launch)
    lines = [
        f"{'phase':5} {'launches':>8} {'warps':>9} {'instructions':>12} {'dependent loads':>15} "
        f"{'values':>12}  kernel"
    ]
    for (phase, kernel), group in groups.items():
        worst = max(group, key=lambda one: (one.is_starved, one.instructions, one.values))
        lines.append(
            f"{phase:5} {len(group):8,} {worst.warps:9,} {worst.instructions:12,} "
            f"{worst.dependent_loads:15,} {worst.values:12,}  {kernel}"
            + ("  <- TOO FEW WARPS" if worst.is_starved else "")
        )
    return "\n".join(lines)


def count(name: str, args: argparse.Namespace) -> set[str]:
    """Prints one config's counts, and returns its kernels that have too few warps."""
    data = DATA_OF_CONFIG[name]
    train_file, test_file = args.data_dir / data.train, args.data_dir / data.test
    if train_file.parent == WORDNET and NOUNS.exists() and not test_file.exists():
        write_task(WORDNET)
    if not (train_file.exists() and test_file.exists()):
        print(f"{name}: skipped, as {train_file} or its test file is missing\n")
        return set()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        valid_file = first_batch(test_file, data.test_lines, folder)
        flags = [f"--train_data={train_file}", f"--valid_data={valid_file}", *data.flags]
        reports = train(args.program, name, "report_launches", flags, folder)
        second_pass = train(args.program, name, "report_replays", flags, folder)[1]
    launches = [Launch(**report) for report in reports]
    steps, replays = second_pass["steps"], second_pass["replays"]
    in_step = sum(launch.phase == "train" for launch in launches)
    print(
        f"{name} on {train_file.name}: a step launches {in_step} kernels, besides products; "
        f"{replays:,} of the second pass's {steps:,} steps ({replays / steps:.0%}) were replays"
    )
    print(format_launches(launches), end="\n\n", flush=True)
    return {f"{name}: {launch.kernel}" for launch in launches if launch.is_starved}


def parse_args() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./dev bench kernels", description=__doc__, allow_abbrev=False
    )
    add = parser.add_argument
    add("--data_dir", type=Path, default=Path(), metavar="DIR", help="holds ranking/ and the rest")
    add("--configs", default=",".join(DATA_OF_CONFIG), help="default: all")
    add("--program", type=Path, default=ROOT / "build/cuda/bin/paddle_mini_ptx")
    # Lets ./dev validate the flags before it builds.
    add("--check", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    args.configs = args.configs.split(",")
    for name in args.configs:
        if name not in DATA_OF_CONFIG:
            parser.error(f'unknown config "{name}"; choose from {", ".join(DATA_OF_CONFIG)}')
    return args


def main() -> int:
    args = parse_args()
    if args.check:
        return 0
    try:
        starved = sorted(kernel for name in args.configs for kernel in count(name, args))
    except (CountError, OSError) as error:
        print(f"bench: {error}", file=sys.stderr)
        return 1
    print(
        f"Kernels with over {MANY_VALUES:,} values and under {FEW_WARPS:,} warps: {len(starved)}",
        *starved,
        sep="\n  ",
    )
    return 1 if starved else 0


if __name__ == "__main__":
    sys.exit(main())
