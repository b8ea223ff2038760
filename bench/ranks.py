"""Times a pass on 2 ranks of 1 thread against 1 rank of 1 thread."""

import argparse
import json
import re
import statistics
import subprocess
import tempfile
from pathlib import Path

from hardware import describe_cpu
from workloads import ROOT, WORKLOADS

MPIRUN = ["mpirun", "--allow-run-as-root", "-n", "2", "--mca", "pml", "ob1", "--mca", "btl"]
LINKS = {
    "shared memory": [*MPIRUN, "self,vader"],
    "TCP on loopback": [*MPIRUN, "self,tcp", "--mca", "btl_tcp_if_include", "lo"],
}
PASSES = {"cnn": 1, "recommend_softmax": 6}


def train(launcher: list[str], name: str, data_dir: Path) -> tuple[float, int]:
    """The seconds of a pass, and the bytes of a rank's gradients in a step."""
    workload = WORKLOADS[name]
    with tempfile.TemporaryDirectory() as folder:
        command = [*launcher, str(ROOT / "build/cpu/bin/paddle_mini"), "train", "--threads=1"]
        command += [f"--config={ROOT / workload.config}", *workload.data_flags(data_dir)]
        command += [f"--num_passes={PASSES[name]}", f"--save_dir={folder}"]
        log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        lines = (Path(folder) / "metrics.jsonl").read_text().splitlines()
    sent = re.search(r"took (\d+) bytes", log)
    seconds = statistics.mean(json.loads(line)["train_seconds"] for line in lines)
    return seconds, int(sent[1]) if sent else 0


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench ranks", description=__doc__)
    parser.add_argument("--data_dir", type=Path, required=True, help="holds citeulike/")
    parser.add_argument("--runs", type=int, default=5, metavar="N", help="default: %(default)s")
    args = parser.parse_args()
    print(f"{describe_cpu()}\n")
    print("| Workload | Link | 1 rank s | 2 ranks s | Speed-up | Bytes a step |")
    print("| --- " * 6 + "|")
    for name in PASSES:
        runs = [
            [train(launcher, name, args.data_dir) for launcher in ([], *LINKS.values())]
            for _ in range(args.runs)
        ]
        alone = [run[0][0] for run in runs]
        for place, link in enumerate(LINKS, 1):
            together = [run[place][0] for run in runs]
            ratios = [a / b for a, b in zip(alone, together, strict=True)]
            print(
                f"| {name} | {link} | {statistics.median(alone):.3f} "
                f"| {statistics.median(together):.3f} | {statistics.median(ratios):.2f}x "
                f"({min(ratios):.2f}-{max(ratios):.2f}) | {runs[0][place][1]:,} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
