"""EASE (Steck, 2019): a linear model of items from items, solved by inverting one matrix."""

import time

import numpy as np
import torch

from peers.choice_matrix import training_matrix
from peers.interactions import read_interactions, recall_at_20
from peers.job import Job, Score
from peers.torch_loop import start_torch

PENALTY = 50


def train(job: Job) -> Score:
    start_torch(job)
    data = read_interactions(job.train_data, job.test_data)
    chosen = training_matrix(data)
    start = time.perf_counter()
    gram = torch.from_numpy((chosen.T @ chosen).toarray())
    gram.diagonal().add_(PENALTY)
    inverse = torch.cholesky_inverse(torch.linalg.cholesky(gram))
    # The diagonal should be 0, but it scores only items that are left out anyway.
    weights = np.ascontiguousarray((inverse / -inverse.diagonal()).numpy())
    seconds = time.perf_counter() - start
    return Score(seconds, recall_at_20(lambda some: chosen[some] @ weights, data))
