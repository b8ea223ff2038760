"""SASRec (Kang and McAuley, 2018) of the same shape as recommend_next, under a sampled softmax.

A batch is padded only to its longest history, and the padding is left out of the cost.
"""

import numpy as np
import torch
from torch import nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from peers.interactions import ndcg_at_10, read_interactions
from peers.job import Job, Score
from peers.torch_loop import fit, start_torch

WIDTH, LENGTH, NEGATIVES, DROPOUT = 64, 50, 1024, 0.3


class SasRec(nn.Module):
    def __init__(self, num_items: int) -> None:
        super().__init__()
        self.items = nn.Parameter(0.02 * torch.randn(num_items, WIDTH))
        self.positions = nn.Parameter(0.02 * torch.randn(LENGTH, WIDTH))
        self.entry = nn.Sequential(
            nn.LayerNorm(WIDTH, elementwise_affine=False), nn.Dropout(DROPOUT)
        )
        block = nn.TransformerEncoderLayer(
            WIDTH, 2, 4 * WIDTH, DROPOUT, "gelu", batch_first=True, norm_first=True
        )
        self.blocks = nn.TransformerEncoder(
            block, 2, nn.LayerNorm(WIDTH), enable_nested_tensor=False
        )

    def vectors(self, items: torch.Tensor) -> torch.Tensor:
        return functional.embedding(items, self.items)

    def forward(self, histories: list[torch.Tensor]) -> torch.Tensor:
        """A row for each step of each history in turn."""
        items = pad_sequence(histories, batch_first=True)
        steps = items.shape[1]
        mask = nn.Transformer.generate_square_subsequent_mask(steps)
        entering = self.entry(self.vectors(items) + self.positions[:steps])
        is_real = torch.arange(steps) < torch.tensor([[len(own)] for own in histories])
        states: torch.Tensor = self.blocks(entering, mask, is_causal=True)
        return states[is_real]


def train(job: Job) -> Score:
    start_torch(job)
    data = read_interactions(job.train_data, job.test_data)
    users, items = data.train[np.argsort(data.train[:, 0], kind="stable")].T
    histories = torch.from_numpy(items.copy()).split(np.bincount(users).tolist())
    usable = [history[-LENGTH - 1 :] for history in histories if len(history) > 1]
    net = SasRec(data.num_items)

    def cost(batch: torch.Tensor) -> torch.Tensor:
        own = [usable[index] for index in batch.tolist()]
        states = net([history[:-1] for history in own])
        wanted = net.vectors(torch.cat([history[1:] for history in own]))
        negatives = net.vectors(torch.randint(data.num_items, (NEGATIVES,)))
        logits = torch.cat([(states * wanted).sum(1, keepdim=True), states @ negatives.T], 1)
        return functional.cross_entropy(logits, torch.zeros(len(logits), dtype=torch.long))

    seconds = fit(
        job,
        net,
        lambda: torch.randperm(len(usable)).split(128),
        cost,
        lambda model: torch.optim.Adam(model.parameters(), 2e-3, fused=True),
    )
    net.eval()

    def score(some: np.ndarray) -> np.ndarray:
        own = [histories[user][-LENGTH:] for user in some]
        last = np.cumsum([len(history) for history in own]) - 1
        with torch.no_grad():
            return np.asarray(net(own)[last] @ net.items.T)

    return Score(seconds, ndcg_at_10(score, data))
