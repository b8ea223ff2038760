"""Trains one peer once, and prints its loop time and test quality as a line of JSON."""

import argparse
import importlib
import json
from dataclasses import asdict

from peers.job import Job
from workloads import WORKLOADS


def main() -> None:
    modules = [peer.module for workload in WORKLOADS.values() for peer in workload.peers]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("module", choices=modules)
    parser.add_argument("--passes", type=int, required=True)
    parser.add_argument("--train_data", default="")
    parser.add_argument("--test_data", default="")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--use_gpu", action="store_true")
    parser.add_argument("--compile", action="store_true", help="use torch.compile")
    flags = vars(parser.parse_args())
    # Only the chosen peer is imported, so that it pays for no other's start-up or memory.
    peer = importlib.import_module(f"peers.{flags.pop('module')}")
    print(json.dumps(asdict(peer.train(Job(**flags)))))


if __name__ == "__main__":
    main()
