"""Loads a ranker that scores 100 documents a request, beside LightGBM behind FastAPI."""

import argparse
import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import lightgbm
import numpy as np

from hardware import describe_cpu
from peers.ranking import read_queries
from workloads import ROOT

DOCUMENTS, CONNECTIONS, CORES = 100, 16, 2
SCRIPT = """
wrk.method, wrk.headers["Content-Type"] = "POST", "application/json"
wrk.body = io.open("body.json"):read("*a")
function done(all, latency)
  local errors = all.errors
  io.stderr:write(string.format("[%d, %d, %d, %d, %d]", all.requests, all.duration,
    latency:percentile(50), latency:percentile(99),
    errors.connect + errors.read + errors.write + errors.status + errors.timeout))
end
"""
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def load(url: str, seconds: int, folder: Path) -> tuple[int, float, float, float]:
    """The requests, their number a second, and the median and 99th percentile in milliseconds."""
    command = ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "-s", "wrk.lua", url]
    done = subprocess.run(command, cwd=folder, check=True, capture_output=True)
    requests, microseconds, median, slow, errors = json.loads(done.stderr)
    if errors:
        sys.exit(f"{url}: {errors} requests failed")
    return requests, requests / microseconds * 1e6, median / 1000, slow / 1000


@contextmanager
def serving(command: Sequence[str | Path], folder: Path) -> Iterator[tuple[str, int]]:
    """Gives the server's address and process, once it has answered with a score for each row."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    env = os.environ | {"LIGHTGBM_MODEL": str(folder / "trees"), "PYTHONPATH": str(ROOT / "bench")}
    url = f"http://127.0.0.1:{port}"
    with subprocess.Popen([*command, f"--port={port}"], env=env, stderr=subprocess.DEVNULL) as own:
        try:
            headers = {"Content-Type": "application/json"}
            first = urllib.request.Request(
                f"{url}/predict", (folder / "body.json").read_bytes(), headers
            )
            for _ in range(600):
                try:
                    assert len(json.load(DIRECT.open(first))["scores"]) == DOCUMENTS
                    break
                except OSError:
                    time.sleep(0.1)
            yield url, own.pid
        finally:
            own.terminate()


def prepare(data: Path, program: Path, folder: Path) -> int:
    """Trains both rankers, writes the request, and gives its number of features."""
    config = f"--config={ROOT}/configs/rank_lambda.pbtxt"
    train = [str(program), "train", config, f"--train_data={data}", f"--save_dir={folder}"]
    subprocess.run(train, check=True, capture_output=True)
    queries = read_queries(str(data))
    features = queries.features[:, 1:]  # The file counts them from 1.
    rows = lightgbm.Dataset(features, queries.relevance, group=queries.sizes)
    lightgbm.train({"objective": "lambdarank", "verbose": -1}, rows).save_model(folder / "trees")
    documents = [[float(str(value)) for value in row] for row in np.float32(features[:DOCUMENTS])]
    (folder / "body.json").write_text(
        json.dumps({"rows": [{"features": own} for own in documents]})
    )
    (folder / "wrk.lua").write_text(SCRIPT)
    return len(documents[0])


def watch_memory(url: str, process: int, requests: int, folder: Path) -> None:
    print("\n| Requests so far | Resident MiB |\n| --- | --- |")
    served = shown = 0
    while served < requests:
        served += load(f"{url}/predict", 5, folder)[0]
        if served >= shown or served >= requests:
            pages = int(Path(f"/proc/{process}/statm").read_text().split()[1])
            print(f"| {served} | {pages * os.sysconf('SC_PAGESIZE') / 2**20:.1f} |", flush=True)
            shown += requests // 5


def compare(args: argparse.Namespace, data: Path, folder: Path) -> None:
    program = args.build / "bin" / "paddle_mini"
    width = prepare(data, program, folder)
    ours = [program, "serve", f"--model={folder}", f"--threads={CORES}"]
    uvicorn = [
        sys.executable,
        "-m",
        "uvicorn",
        "peers.serve_lightgbm:app",
        "--no-access-log",
        f"--workers={CORES}",
    ]
    with serving(ours, folder) as (our_url, process), serving(uvicorn, folder) as (their_url, _):
        urls = {
            "paddle_mini": f"{our_url}/predict",
            "LightGBM, FastAPI": f"{their_url}/predict",
            "The same, with orjson and no validation": f"{their_url}/tuned",
        }
        for url in urls.values():
            load(url, 2, folder)  # It warms up, and lets every worker start.
        runs = [[load(url, 5, folder) for url in urls.values()] for _ in range(args.runs)]
        print("| Server | Requests a second | Our lead | Median ms | 99th percentile ms |")
        print("| --- | --- | --- | --- | --- |")
        for place, name in enumerate(urls):
            _, rate, median, slow = np.median([run[place] for run in runs], axis=0)
            leads = [run[0][1] / run[place][1] for run in runs]
            lead = f"{statistics.median(leads):.1f}x ({min(leads):.1f}-{max(leads):.1f})"
            print(f"| {name} | {rate:.0f} | {lead if place else ''} | {median:.1f} | {slow:.1f} |")
        if args.requests > 0:
            watch_memory(our_url, process, args.requests, folder)
    size = (folder / "body.json").stat().st_size / 1024
    print(
        f"\n{describe_cpu()}; {width} features, {size:.0f} KiB a request; "
        f"{CONNECTIONS} connections."
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench serving", description=__doc__)
    add = parser.add_argument
    add("--data_dir", type=Path, required=True, metavar="DIR", help="holds ranking/rank.train")
    add("--runs", type=int, default=3, metavar="N", help="default: %(default)s")
    add(
        "--requests",
        type=int,
        default=10**6,
        metavar="N",
        help="to watch memory over; default: %(default)s",
    )
    add("--build", type=Path, default=ROOT / "build" / "cpu", help=argparse.SUPPRESS)
    args = parser.parse_args()
    data = args.data_dir.resolve() / "ranking" / "rank.train"
    if args.runs < 1 or not data.exists():
        parser.error("it needs at least 1 run, and ranking/rank.train under --data_dir")
    with tempfile.TemporaryDirectory() as folder:
        compare(args, data, Path(folder))


if __name__ == "__main__":
    main()
