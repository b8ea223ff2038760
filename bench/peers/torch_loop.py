"""The set-up and timed loop that the PyTorch peers share."""

import copy
import time
from collections.abc import Callable, Iterable

import torch

from peers.job import Job


def start_torch(job: Job) -> torch.device:
    if job.use_gpu and not torch.cuda.is_available():
        raise SystemExit("PyTorch finds no GPU that it can use.")
    torch.set_num_threads(job.threads)
    torch.set_flush_denormal(True)
    torch.manual_seed(job.seed)
    return torch.device("cuda" if job.use_gpu else "cpu")


def adam(net: torch.nn.Module) -> torch.optim.Optimizer:
    return torch.optim.Adam(net.parameters(), 1e-3, fused=True)


def fit(
    job: Job,
    net: torch.nn.Module,
    batches: Callable[[], Iterable[torch.Tensor]],
    cost: Callable[[torch.Tensor], torch.Tensor],
    make_optimizer: Callable[[torch.nn.Module], torch.optim.Optimizer] = adam,
) -> float:
    """Trains net and returns the seconds taken. Each call of batches() gives one shuffled pass."""

    def step(optimizer: torch.optim.Optimizer, batch: torch.Tensor) -> None:
        optimizer.zero_grad()
        cost(batch).backward()
        optimizer.step()

    if job.use_gpu or job.compile:
        # The first steps compile and load kernels. They are untimed, so they must teach nothing.
        weights = copy.deepcopy(net.state_dict())
        with torch.random.fork_rng(devices=[]):  # So the timed steps meet the same shapes.
            for _ in range(job.passes):
                one_pass = list(batches())
                for batch in one_pass[:12] + one_pass[-1:]:
                    step(make_optimizer(net), batch)
        net.load_state_dict(weights)
    if job.use_gpu:
        torch.cuda.synchronize()

    optimizer = make_optimizer(net)
    start = time.perf_counter()
    for _ in range(job.passes):
        for batch in batches():
            step(optimizer, batch)
    if job.use_gpu:
        torch.cuda.synchronize()
    return time.perf_counter() - start
