"""implicit's BPR with 64 factors, and recall@20 over the items that a user has not seen."""

import time

import numpy as np
from implicit.cpu.bpr import BayesianPersonalizedRanking
from scipy.sparse import csr_matrix

from peers.interactions import read_interactions, recall_at_20
from peers.job import Job, Score


def train(job: Job) -> Score:
    data = read_interactions(job.train_data, job.test_data)
    ones = np.ones(len(data.train), np.float32)
    chosen = csr_matrix((ones, data.train.T), shape=(data.num_users, data.num_items))
    model = BayesianPersonalizedRanking(
        64,
        learning_rate=0.05,
        regularization=0.01,
        iterations=job.passes,
        num_threads=job.threads,
        random_state=job.seed,
    )
    start = time.perf_counter()
    model.fit(chosen, show_progress=False)
    seconds = time.perf_counter() - start

    scores = model.user_factors @ model.item_factors.T
    scores[data.train[:, 0], data.train[:, 1]] = -np.inf
    return Score(seconds, recall_at_20(np.argpartition(-scores, 20, axis=1)[:, :20], data))
