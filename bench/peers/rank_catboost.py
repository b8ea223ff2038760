"""YetiRank with CatBoost's default settings; a pass is a tree."""

import time

import catboost
import numpy as np

from peers.job import Job, Score
from peers.ranking import ndcg_at_10, read_queries


def train(job: Job) -> Score:
    data = read_queries(job.train_data)
    test = read_queries(job.test_data, width=data.features.shape[1])
    queries = np.repeat(np.arange(len(data.sizes)), data.sizes)
    model = catboost.CatBoostRanker(
        loss_function="YetiRank",
        iterations=job.passes,
        thread_count=job.threads,
        random_seed=job.seed,
        verbose=False,
        allow_writing_files=False,
    )
    start = time.perf_counter()
    model.fit(data.features, data.relevance, group_id=queries)
    seconds = time.perf_counter() - start
    return Score(seconds, ndcg_at_10(model.predict(test.features), test))
