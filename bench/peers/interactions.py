"""Reads and scores the items that users chose."""

import csv
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Interactions:
    num_users: int
    num_items: int
    train: np.ndarray  # A row for each choice: the user's number and the item's.
    test: np.ndarray  # The same, less the users and items that training never saw.


def read_pairs(path: str) -> list[tuple[str, str]]:
    with open(path, newline="") as file:
        return [(row["user"], row["item"]) for row in csv.DictReader(file)]


def read_interactions(train_path: str, test_path: str) -> Interactions:
    users: dict[str, int] = {}
    items: dict[str, int] = {}
    train = [
        (users.setdefault(u, len(users)), items.setdefault(i, len(items)))
        for u, i in read_pairs(train_path)
    ]
    test = [(users[u], items[i]) for u, i in read_pairs(test_path) if u in users and i in items]
    return Interactions(len(users), len(items), np.array(train), np.array(test))


def recall_at_20(best: np.ndarray, data: Interactions) -> float:
    """The mean over users. best is [user][20], and leaves out the items chosen in training."""
    users = data.test[:, 0]
    hits = np.bincount(users, (best[users] == data.test[:, 1:]).any(1), data.num_users)
    counts = np.bincount(users, minlength=data.num_users)
    return float((hits[counts > 0] / counts[counts > 0]).mean())
