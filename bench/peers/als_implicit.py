"""implicit's alternating least squares (Hu, Koren and Volinsky, 2008), with 64 factors."""

import time

from implicit.cpu.als import AlternatingLeastSquares
from threadpoolctl import threadpool_limits

from peers.choice_matrix import training_matrix
from peers.interactions import read_interactions, recall_at_20
from peers.job import Job, Score

LARGE = 500_000  # Pairs. More of them call for a stronger penalty.


def train(job: Job) -> Score:
    data = read_interactions(job.train_data, job.test_data)
    chosen = training_matrix(data)
    penalty, alpha = (50, 30) if len(data.train) > LARGE else (10, 40)
    with threadpool_limits(1, "blas"):  # It has threads of its own.
        model = AlternatingLeastSquares(
            64,
            penalty,
            alpha,
            iterations=job.passes,
            num_threads=job.threads,
            random_state=job.seed,
        )
        start = time.perf_counter()
        model.fit(chosen, show_progress=False)
        seconds = time.perf_counter() - start
    users, items = model.user_factors, model.item_factors
    return Score(seconds, recall_at_20(lambda some: users[some] @ items.T, data))
