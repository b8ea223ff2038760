"""Times the ranking model on one row at a time, on one thread, beside PyTorch and ONNX Runtime."""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
import onnxruntime
import torch
from torch import nn

from hardware import describe_cpu
from measure import install_package
from peers.ranking import read_queries
from workloads import ROOT

Row = TypeVar("Row")
CALLS = 20_000


def seconds_a_call(predict: Callable[[Row], object], rows: Sequence[Row]) -> float:
    requests = [rows[call % len(rows)] for call in range(CALLS)]
    for _ in range(2):  # The first warms up.
        start = time.perf_counter()
        for row in requests:
            predict(row)
    return (time.perf_counter() - start) / CALLS


def build_native_peer(headers: Path, folder: Path) -> Path:
    """The wheel has ONNX Runtime's library, but not its headers."""
    (library,) = Path(onnxruntime.__file__).parent.glob("capi/libonnxruntime.so.*")
    (folder / "libonnxruntime.so.1").symlink_to(library)
    source, program = ROOT / "bench/peers/onnxruntime_latency.cc", folder / "peer"
    flags = ["-O2", f"-I{headers}", f"-Wl,-rpath,{folder}"]
    subprocess.run(["c++", *flags, source, library, "-o", program], check=True)
    return program


def compare(args: argparse.Namespace, folder: Path) -> dict[str, list[float]]:
    install_package(folder, args.build)
    sys.path.insert(0, str(folder))
    import paddle_mini as pm

    data = args.data_dir / "ranking" / "rank.train"
    pm.train(pm.CONFIGS / "rank_lambda.pbtxt", data, save_dir=folder, verbose=False, threads=1)
    model = pm.Model(folder)
    # The file counts its features from 1.
    features = np.ascontiguousarray(read_queries(str(data)).features[:256, 1:])
    features.tofile(folder / "rows")
    width = features.shape[1]
    arrays, tensors = np.split(features, len(features)), torch.from_numpy(features).split(1)

    # The same shape. Unlike ours, it is spared checking and scaling its input.
    torch.set_num_threads(1)
    net = nn.Sequential(
        nn.Linear(width, 64), nn.ReLU(), nn.Linear(64, 32), nn.ReLU(), nn.Linear(32, 1)
    ).eval()
    compiled = torch.compile(net)

    # Our model, exported. Its quickest call has the input bound beforehand.
    export = ["export", f"--model={folder}", "--format=onnx", f"--output={folder}/model.onnx"]
    subprocess.run([args.build / "bin" / "paddle_mini", *export], check=True, capture_output=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(str(folder / "model.onnx"), options)
    feeds = [{session.get_inputs()[0].name: row} for row in arrays]
    np.testing.assert_allclose(
        session.run(None, feeds[0])[0], model.predict(arrays[0]).reshape(1, 1), atol=1e-4
    )
    bindings = [session.io_binding() for _ in feeds]
    for binding, feed in zip(bindings, feeds, strict=True):
        binding.bind_cpu_input(*next(iter(feed.items())))
        binding.bind_output("output")

    native = [args.build / "bin" / "latency_bench", folder, folder / "rows", str(width), str(CALLS)]
    timers: dict[str, Callable[[], float]] = {
        "paddle_mini from C": lambda: float(subprocess.check_output(native)),
        "paddle_mini from Python": lambda: seconds_a_call(model.predict, arrays),
        "ONNX Runtime from Python": lambda: seconds_a_call(partial(session.run, ["output"]), feeds),
        "The same, with its input bound": lambda: seconds_a_call(
            session.run_with_iobinding, bindings
        ),
        "PyTorch": lambda: seconds_a_call(net, tensors),
        "torch.compile": lambda: seconds_a_call(compiled, tensors),
    }
    if args.onnx_headers:
        peer = [build_native_peer(args.onnx_headers, folder), folder / "model.onnx", *native[2:]]
        timers["ONNX Runtime from C++"] = lambda: float(subprocess.check_output(peer))
    with torch.inference_mode():
        runs = [{name: timer() for name, timer in timers.items()} for _ in range(args.runs)]
    return {name: [run[name] for run in runs] for name in timers}


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench latency", description=__doc__)
    add = parser.add_argument
    add("--data_dir", type=Path, required=True, metavar="DIR", help="holds ranking/rank.train")
    add("--runs", type=int, default=7, metavar="N", help="default: %(default)s")
    add("--onnx_headers", type=Path, metavar="DIR", help="holds onnxruntime_cxx_api.h")
    add("--build", type=Path, default=ROOT / "build" / "cpu", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.runs < 1 or not (args.data_dir / "ranking" / "rank.train").exists():
        parser.error("it needs at least 1 run, and ranking/rank.train under --data_dir")
    with tempfile.TemporaryDirectory() as folder:
        seconds = compare(args, Path(folder))
    ours = statistics.median(seconds["paddle_mini from C"])
    print("| Call | Microseconds: median (range) | Times ours from C |\n| --- | --- | --- |")
    for name, runs in seconds.items():
        median, spread = statistics.median(runs), f"{min(runs) * 1e6:.2f} to {max(runs) * 1e6:.2f}"
        print(f"| {name} | {median * 1e6:.2f} ({spread}) | {median / ours:.1f} |")
    print(
        f"\n{describe_cpu()}; PyTorch {torch.__version__}; "
        f"ONNX Runtime {onnxruntime.__version__}; {args.runs} runs of {CALLS} calls."
    )


if __name__ == "__main__":
    main()
