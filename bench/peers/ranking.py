"""Reads and scores ranking data."""

import gzip
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Queries:
    features: np.ndarray
    relevance: np.ndarray
    sizes: np.ndarray  # Rows in each query.


def read_queries(path: str, width: int | None = None) -> Queries:
    """Takes the queries from `qid:` fields or, with none, from a `.query` file beside the data."""
    # Parsed here and not by scikit-learn, so that the PyTorch peer needs only PyTorch and numpy.
    with gzip.open(path, "rt") if path.endswith(".gz") else open(path) as file:
        lines = [words for line in file if (words := line.partition("#")[0].split())]
    rows = [dict(word.split(":") for word in words[1:]) for words in lines]
    qid = [int(row.pop("qid")) for row in rows if "qid" in row]
    width = width or 1 + max(int(column) for row in rows for column in row)
    features = np.zeros((len(rows), width), np.float32)
    for values, row in zip(features, rows, strict=True):
        values[list(map(int, row))] = list(map(float, row.values()))
    if qid:
        sizes = np.diff(np.r_[0, np.flatnonzero(np.diff(qid)) + 1, len(qid)])
    else:
        sizes = np.loadtxt(path + ".query", dtype=int, ndmin=1)
    return Queries(features, np.array([float(words[0]) for words in lines]), sizes)


def ndcg_at_10(scores: np.ndarray, queries: Queries) -> float:
    """Gain 2^relevance - 1. Queries with no relevant item are left out; ties keep row order."""
    values = []
    for end, size in zip(np.cumsum(queries.sizes), queries.sizes, strict=True):
        rows = slice(end - size, end)
        gain = 2.0 ** queries.relevance[rows] - 1
        discount = 1 / np.log2(np.arange(min(10, size)) + 2)
        ideal = np.sort(gain)[::-1][:10] @ discount
        if ideal > 0:
            values.append(gain[np.argsort(-scores[rows], kind="stable")][:10] @ discount / ideal)
    return float(np.mean(values))
