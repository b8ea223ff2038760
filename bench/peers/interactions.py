"""Reads and scores the items that users chose."""

import csv
import gzip
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

Scorer = Callable[[np.ndarray], np.ndarray]  # From users' numbers to a score for every item.


@dataclass(frozen=True)
class Interactions:
    num_users: int
    num_items: int
    # A row for each choice: the user's number and the item's. It is in time order, if it has times.
    train: np.ndarray
    test: np.ndarray  # The same, less the users and items that training never saw.


def read_pairs(path: str) -> list[tuple[str, str]]:
    with gzip.open(path, "rt") if path.endswith(".gz") else open(path, newline="") as file:
        rows = sorted(csv.DictReader(file), key=lambda row: float(row.get("time", 0)))
    return [(row["user"], row["item"]) for row in rows]


def read_interactions(train_path: str, test_path: str) -> Interactions:
    users: dict[str, int] = {}
    items: dict[str, int] = {}
    train = [
        (users.setdefault(u, len(users)), items.setdefault(i, len(items)))
        for u, i in read_pairs(train_path)
    ]
    test = [(users[u], items[i]) for u, i in read_pairs(test_path) if u in users and i in items]
    return Interactions(len(users), len(items), np.array(train), np.array(test))


def hits_at(k: int, score: Scorer, data: Interactions) -> tuple[np.ndarray, np.ndarray]:
    """For each tested user, which of the k best unseen items are hits, and how many could be."""
    users, hits, counts = np.unique(data.test[:, 0]), [], []

    def marks(some: np.ndarray, pairs: np.ndarray) -> np.ndarray:
        own = pairs[np.isin(pairs[:, 0], some)]
        chosen = np.zeros((len(some), data.num_items), bool)
        chosen[np.searchsorted(some, own[:, 0]), own[:, 1]] = True
        return chosen

    for first in range(0, len(users), 1000):
        some = users[first : first + 1000]
        scores, wanted = score(some), marks(some, data.test)
        scores[marks(some, data.train)] = -np.inf
        best = np.argpartition(-scores, k, axis=1)[:, :k]
        best = np.take_along_axis(best, np.argsort(-np.take_along_axis(scores, best, 1)), 1)
        hits.append(np.take_along_axis(wanted, best, 1))
        counts.append(wanted.sum(1))
    return np.concatenate(hits), np.concatenate(counts)


def recall_at_20(score: Scorer, data: Interactions) -> float:
    hits, counts = hits_at(20, score, data)
    return float((hits.sum(1) / counts).mean())


def ndcg_at_10(score: Scorer, data: Interactions) -> float:
    hits, counts = hits_at(10, score, data)
    discounts = 1 / np.log2(np.arange(2, 12))
    return float((hits @ discounts / discounts.cumsum()[np.minimum(counts, 10) - 1]).mean())
