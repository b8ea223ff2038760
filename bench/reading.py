"""Times reading libsvm beside scikit-learn and a DataFrame beside LightGBM, and trains on a file
larger than a memory cap."""

import json
import random
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from hardware import describe_cpu
from measure import run_child
from workloads import ROOT

PROGRAM = str(ROOT / "build/cpu/bin/paddle_mini")
CONFIG = f"--config={ROOT}/configs/svm_hinge.pbtxt"
MIB = 1 << 20
CAP_MIB = 256
RUNS = 5
SCIKIT_LEARN = """
import sys, time
from sklearn.datasets import load_svmlight_file
start = time.perf_counter()
load_svmlight_file(sys.argv[1])
print(time.perf_counter() - start)
"""
VALUES: dict[str, Callable[[float], str]] = {
    "all 1": lambda _: "1",
    "4 decimals": lambda value: f"{value:.4f}",
    "16 digits": lambda value: f"{value:.16g}",
}


def write_rows(path: Path, spell: Callable[[float], str], mib: int) -> None:
    draw = random.Random(1)
    lines = []
    for _ in range(10_000):
        indices = sorted(draw.sample(range(1, 100_000), 40))
        features = " ".join(f"{index}:{spell(draw.random())}" for index in indices)
        lines.append(f"{indices[0] % 2} {features}\n")
    block = "".join(lines)
    with path.open("w") as file:
        file.writelines(block for _ in range(mib * MIB // len(block) + 1))


def compare_parsing(path: Path) -> None:
    print("| Values | Our MiB/s | scikit-learn's | Our speed-up |\n| --- | --- | --- | --- |")
    show = [PROGRAM, "show", CONFIG, f"--train_data={path}", "--set=feeds.features.scaling=none"]
    for name, spell in VALUES.items():
        write_rows(path, spell, 100)
        ours, theirs = [], []
        for _ in range(RUNS):
            theirs.append(float(run_child([sys.executable, "-c", SCIKIT_LEARN, str(path)])[0]))
            ours.append(run_child(show)[1])
        ratios = [a / b for a, b in zip(theirs, ours, strict=True)]
        rates = (path.stat().st_size / MIB / statistics.median(each) for each in (ours, theirs))
        print(
            f"| {name} | {' | '.join(f'{rate:.0f}' for rate in rates)} "
            f"| {statistics.median(ratios):.1f}x ({min(ratios):.1f}-{max(ratios):.1f}) |"
        )


def train_under_cap(path: Path) -> None:
    print(f"\nUnder `ulimit -v` of {CAP_MIB} MiB:\n")
    print("| File MiB | Pass s | Command s | Peak MiB | Resumed |\n" + "| --- " * 5 + "|")
    capped = ["sh", "-c", f'ulimit -v {CAP_MIB * 1024}; exec "$@"', "-", PROGRAM, "train", CONFIG]
    capped += [f"--train_data={path}", "--threads=1", "--num_passes=1", "--resume"]
    for times in (1, 5):
        write_rows(path, VALUES["4 decimals"], times * CAP_MIB)
        whole, broken = (path.with_name(f"{name}{times}") for name in ("whole", "broken"))
        report, seconds, mib = run_child([*capped, f"--save_dir={whole}"])
        command = [*capped, f"--save_dir={broken}", "--set=checkpoint_batches=5000"]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as child:
            while child.poll() is None and not (broken / "checkpoint.pmodel").exists():
                continue
            child.kill()
        run_child(command)
        same = (whole / "model.pmodel").read_bytes() == (broken / "model.pmodel").read_bytes()
        print(
            f"| {path.stat().st_size // MIB} | {json.loads(report)['train_seconds']:.1f} "
            f"| {seconds:.1f} | {mib:.0f} | {'the same bits' if same else 'DIFFERENT'} |"
        )


def main() -> None:
    print(f"{describe_cpu()}\n")
    with tempfile.TemporaryDirectory() as scratch:
        compare_parsing(Path(scratch) / "rows.txt")
        train_under_cap(Path(scratch) / "rows.txt")
    # On its own, since a child's peak memory starts from that of its parent.
    sys.stdout.flush()
    subprocess.run([sys.executable, "-B", str(ROOT / "bench/frames.py")], check=True)


if __name__ == "__main__":
    main()
