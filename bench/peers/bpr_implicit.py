"""implicit's BPR with 64 factors, and recall@20 over the items that a user has not seen."""

import time

from implicit.cpu.bpr import BayesianPersonalizedRanking

from peers.choice_matrix import training_matrix
from peers.interactions import read_interactions, recall_at_20
from peers.job import Job, Score


def train(job: Job) -> Score:
    data = read_interactions(job.train_data, job.test_data)
    chosen = training_matrix(data)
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

    users, items = model.user_factors, model.item_factors
    return Score(seconds, recall_at_20(lambda some: users[some] @ items.T, data))
