"""configs/recommend_softmax.pbtxt: two tables of unit vectors under a sampled softmax."""

import math
from dataclasses import replace

import torch
from torch import nn
from torch.nn.functional import normalize

from peers.interactions import Interactions, read_interactions, recall_at_20
from peers.job import Job, Score
from peers.torch_loop import fit, start_torch

WIDTH, NEGATIVES, SCALE, BATCH = 64, 256, 8, 1024
# Which is fastest depends on the device and on the size of the tables, so each is tried.
UPDATES = ("sparse", "foreach", "fused")


class Towers(nn.Module):
    def __init__(self, data: Interactions, update: str) -> None:
        super().__init__()
        self.update = update
        self.users = nn.Embedding(data.num_users, WIDTH, sparse=update == "sparse")
        self.items = nn.Embedding(data.num_items, WIDTH, sparse=update == "sparse")
        for table in self.parameters():
            nn.init.uniform_(table, -0.1, 0.1)

    def forward(self, pairs: torch.Tensor, liked: torch.Tensor) -> torch.Tensor:
        """The summed cost of rows of (user, item). The whole batch shares one draw of negatives."""
        users, items = pairs.unbind(1)
        drawn = torch.randint(len(liked), (NEGATIVES,), device=pairs.device)
        queries = SCALE * normalize(self.users(users))
        vectors = normalize(self.items(torch.cat([items, drawn])))
        chosen, negatives = vectors.split([len(items), NEGATIVES])
        # On the CPU, taking whole rows is ten times as fast as liked[drawn, users[:, None]].
        known = liked.index_select(0, drawn).T.index_select(0, users)
        sampled = (queries @ negatives.T).masked_fill(known, -math.inf)
        scores = torch.cat([(queries * chosen).sum(1, keepdim=True), sampled], 1)
        return nn.functional.cross_entropy(scores, torch.zeros_like(users), reduction="sum")


def adagrad(net: Towers) -> torch.optim.Optimizer:
    # Our ada_epsilon is under the root, which is the same as starting the sum of squares from it.
    method = {} if net.update == "sparse" else {net.update: True}
    return torch.optim.Adagrad(net.parameters(), 0.15, initial_accumulator_value=1, **method)


def train(job: Job) -> Score:
    device = start_torch(job)
    torch.sparse.check_sparse_tensor_invariants.disable()
    data = read_interactions(job.train_data, job.test_data)
    pairs = torch.from_numpy(data.train).to(device)
    # A byte for each item and user takes much memory, but makes the mask quick to look up.
    liked = torch.zeros(data.num_items, data.num_users, dtype=torch.bool, device=device)
    liked[pairs[:, 1], pairs[:, 0]] = True

    def fit_towers(update: str, passes: int, rows: torch.Tensor) -> tuple[Towers, float]:
        net = Towers(data, update).to(device)
        seconds = fit(
            replace(job, passes=passes),
            net,
            lambda: rows[torch.randperm(len(rows), device=device)].split(BATCH),
            lambda batch: net(batch, liked),
            adagrad,
        )
        return net, seconds

    def trial_seconds(update: str) -> float:
        try:
            return min(fit_towers(update, 1, pairs[: 20 * BATCH])[1] for _ in range(2))
        except RuntimeError:
            if update != "fused":
                raise
            return math.inf  # Not every release has fused Adagrad for the GPU.

    net, seconds = fit_towers(min(UPDATES, key=trial_seconds), job.passes, pairs)
    users, items = (
        normalize(table.weight.detach()).cpu().numpy() for table in (net.users, net.items)
    )
    return Score(seconds, recall_at_20(lambda some: users[some] @ items.T, data))
