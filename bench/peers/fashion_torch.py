"""Trains and tests a PyTorch classifier on Fashion-MNIST, 128 images a batch."""

from collections.abc import Callable

import torch
from torch import nn

from peers.fashion import read_fashion
from peers.job import Job, Score
from peers.torch_loop import fit, start_torch


def classify_fashion(job: Job, make_net: Callable[[], nn.Module]) -> Score:
    device = start_torch(job)
    arrays = read_fashion(job.train_data) + read_fashion(job.test_data)
    x, y, test_x, test_y = (torch.from_numpy(array).to(device) for array in arrays)
    net = make_net().to(device)

    def cost(rows: torch.Tensor) -> torch.Tensor:
        return nn.functional.cross_entropy(net(x.index_select(0, rows)), y[rows])

    seconds = fit(
        job,
        net,
        lambda: torch.randperm(len(x), device=device).split(128),
        torch.compile(cost, dynamic=False) if job.compile else cost,
    )
    with torch.no_grad():
        guesses = torch.cat([net(part).argmax(1) for part in test_x.split(1000)])
    return Score(seconds, (guesses == test_y).float().mean().item())
