"""LambdaRank on a network with hidden widths 64 and 32, 16 queries a batch."""

import numpy as np
import torch
from torch import nn

from peers.job import Job, Score
from peers.ranking import ndcg_at_10, read_queries
from peers.torch_loop import fit, start_torch


def lambda_cost(scores: torch.Tensor, gain: torch.Tensor, real: torch.Tensor) -> torch.Tensor:
    """All pairs at once. Each argument is [query][item]; real is false on the padding."""
    with torch.no_grad():
        place = torch.arange(real.shape[1], device=real.device)
        discounts = (place < 10) / torch.log2(place + 2.0)
        ideal = (gain.sort(descending=True).values @ discounts).clamp(min=1e-9)
        ranks = scores.masked_fill(~real, -torch.inf).argsort(descending=True).argsort()
        discount = discounts[ranks]
        weight = (gain[:, :, None] - gain[:, None]).clamp(min=0) * real[:, None]
        weight *= (discount[:, :, None] - discount[:, None]).abs() / ideal[:, None, None]
    return (weight * nn.functional.softplus(scores[:, None] - scores[:, :, None])).sum()


def train(job: Job) -> Score:
    device = start_torch(job)
    data = read_queries(job.train_data)
    width = data.features.shape[1]
    test = read_queries(job.test_data, width)
    x = torch.from_numpy(data.features).to(device)
    gains = (2 ** torch.from_numpy(data.relevance).float() - 1).to(device)
    lengths = torch.from_numpy(data.sizes)
    starts = torch.from_numpy(np.cumsum(data.sizes) - data.sizes)
    net = nn.Sequential(
        nn.Linear(width, 64), nn.ReLU(), nn.Linear(64, 32), nn.ReLU(), nn.Linear(32, 1)
    ).to(device)

    def padded_cost(rows: torch.Tensor, slots: torch.Tensor, real: torch.Tensor) -> torch.Tensor:
        def pad(values: torch.Tensor) -> torch.Tensor:
            return values.new_zeros(real.numel()).index_copy(0, slots, values).view(real.shape)

        return lambda_cost(pad(net(x[rows])[:, 0]), pad(gains[rows]), real)

    on_device = torch.compile(padded_cost, dynamic=True) if job.compile else padded_cost

    def cost(queries: torch.Tensor) -> torch.Tensor:
        # A batch's shape is worked out on the host, so that a step never waits for the GPU.
        place = torch.arange(int(lengths[queries].max()))
        real = place < lengths[queries, None]
        rows = (starts[queries, None] + place)[real].to(device, non_blocking=True)
        slots = real.flatten().nonzero()[:, 0].to(device, non_blocking=True)
        return on_device(rows, slots, real.to(device, non_blocking=True))

    seconds = fit(job, net, lambda: torch.randperm(len(lengths)).split(16), cost)
    with torch.no_grad():
        scores = net(torch.from_numpy(test.features).to(device))[:, 0].cpu().numpy()
    return Score(seconds, ndcg_at_10(scores, test))
