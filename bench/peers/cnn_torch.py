"""Two convolutions and two dense layers on Fashion-MNIST, in PyTorch's quicker memory layout."""

import torch
from torch import nn

from peers.fashion_torch import classify_fashion
from peers.job import Job, Score


def make_net() -> nn.Module:
    net = nn.Sequential(
        nn.Unflatten(1, (1, 28, 28)),
        *(nn.Conv2d(1, 32, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(32, 64, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Linear(3136, 128), nn.ReLU(), nn.Linear(128, 10)),
    )
    net.to(memory_format=torch.channels_last)
    return net


def train(job: Job) -> Score:
    return classify_fashion(job, make_net)
