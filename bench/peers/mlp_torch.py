"""A 784-256-128-10 network on Fashion-MNIST."""

from torch import nn

from peers.fashion_torch import classify_fashion
from peers.job import Job, Score


def make_net() -> nn.Module:
    return nn.Sequential(
        nn.Linear(784, 256), nn.ReLU(), nn.Linear(256, 128), nn.ReLU(), nn.Linear(128, 10)
    )


def train(job: Job) -> Score:
    return classify_fashion(job, make_net)
