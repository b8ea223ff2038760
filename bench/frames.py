"""Times a DataFrame's way to the first batch, beside LightGBM's building its Dataset from it."""

import ctypes
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from workloads import ROOT

ROWS = 1_000_000
RUNS = 5
CONFIG = ROOT / "configs/click_through.pbtxt"
MIB = 1 << 20
# A number is kept in 8 bytes and a category in 4, and each row has an offset and a label.
ENCODED_MIB = ROWS * (35 * 8 + 15 * 4 + 4 + 4) / MIB


def frame(text: str) -> pd.DataFrame:
    """It has 25 columns of floats with missing values, 10 of integers, and 15 of categories."""
    draw = np.random.default_rng(1)
    columns = {}
    for place in range(25):
        columns[f"real{place}"] = np.where(draw.random(ROWS) < 0.05, np.nan, draw.normal(size=ROWS))
    for place in range(10):
        columns[f"count{place}"] = draw.poisson(5 + place, ROWS)
    for place in range(15):
        names = [f"name{i}" for i in range(10 ** (1 + place % 3))]
        codes = draw.integers(0, len(names), ROWS)
        columns[f"kind{place}"] = pd.Series(pd.Categorical.from_codes(codes, names)).astype(text)
    return pd.DataFrame(columns | {"label": draw.integers(0, 2, ROWS)})


def status_mib(field: str) -> float:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


def ours(table: pd.DataFrame, done: Callable[[], None]) -> None:
    import paddle_mini as pm

    class FirstBatch(pm.Callback):
        def on_batch_end(self, state: pm.TrainState) -> None:
            done()

    with tempfile.TemporaryDirectory() as run:
        pm.train(CONFIG, table, save_dir=run, threads=2, callbacks=[FirstBatch()], verbose=False)


def theirs(table: pd.DataFrame, done: Callable[[], None]) -> None:
    import lightgbm

    # It takes no strings.
    words = table.select_dtypes(exclude=["number", "category"]).columns
    label, table = table.pop("label"), table.astype(dict.fromkeys(words, "category"))
    lightgbm.Dataset(table, label, params={"num_threads": 2, "verbose": -1}).construct()
    done()


def measure_here(side: str, text: str) -> None:
    """Prints the seconds, and the most memory that was added to the DataFrame's."""
    __import__("paddle_mini" if side == "ours" else "lightgbm")
    table = frame(text)
    # Memory that was freed in making it would otherwise be used again, and go uncounted.
    pa.default_memory_pool().release_unused()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # The peak starts again.
    before, start = status_mib("VmRSS"), time.perf_counter()

    def done() -> None:
        print(json.dumps([time.perf_counter() - start, status_mib("VmHWM") - before]), flush=True)
        os._exit(0)

    (ours if side == "ours" else theirs)(table, done)


def compare(scratch: Path) -> None:
    for part in ("Unspecified", "python"):
        install = ["cmake", "--install", ROOT / "build/cpu", "--prefix", scratch / "paddle_mini"]
        subprocess.run([*map(str, install), "--component", part], check=True, capture_output=True)
    environment = os.environ | {"PYTHONPATH": str(scratch), "TMPDIR": str(scratch)}

    def measure(side: str, text: str) -> list[float]:
        command = [sys.executable, "-B", __file__, side, text]
        done = subprocess.run(command, check=True, stdout=subprocess.PIPE, env=environment)
        return list(json.loads(done.stdout))

    print(f"\nA million rows by 50 columns, which take {ENCODED_MIB:.0f} MiB once encoded:\n")
    print("| Categories as | Our s | LightGBM's s | Our speed-up | Our MiB | LightGBM's MiB |")
    print("| --- " * 6 + "|")
    for text in ("category", "str"):
        runs = [(*measure("ours", text), *measure("theirs", text)) for _ in range(RUNS)]
        seconds, mib, their_seconds, their_mib = map(statistics.median, zip(*runs, strict=True))
        ratios = [run[2] / run[0] for run in runs]
        print(
            f"| `{text}` | {seconds:.2f} | {their_seconds:.2f} | {statistics.median(ratios):.1f}x "
            f"({min(ratios):.1f}-{max(ratios):.1f}) | {mib:.0f} | {their_mib:.0f} |"
        )


if __name__ == "__main__":
    if len(sys.argv) > 1:
        measure_here(*sys.argv[1:])
    else:
        with tempfile.TemporaryDirectory() as folder:
            compare(Path(folder))
