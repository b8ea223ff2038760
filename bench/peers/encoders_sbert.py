"""The encoder benchmarks under sentence-transformers. Seconds leave out loading the model."""

import time
from typing import Any

import torch
from scipy.stats import spearmanr
from sentence_transformers import CrossEncoder, SentenceTransformer

from encoder_data import CROSS_MODEL, SENTENCE_MODEL, EncoderJob, Measured


def _open(job: EncoderJob, kind: Any = SentenceTransformer, name: str = SENTENCE_MODEL) -> Any:  # noqa: ANN401
    torch.manual_seed(job.seed)
    torch.set_num_threads(job.threads)
    torch.set_flush_denormal(True)
    return kind(name, device="cpu")


def similarity(job: EncoderJob) -> Measured:
    """What configs/similarity_encoder.pbtxt does."""
    model, test = _open(job).train(), job.pairs("test")
    shuffled = job.pairs("train").sample(frac=1, random_state=job.seed)
    adamw = torch.optim.AdamW(model.parameters(), lr=2e-5, weight_decay=0.01, fused=True)
    start = time.perf_counter()
    for first in range(0, len(shuffled), 32):
        batch = shuffled[first : first + 32]
        vectors = [
            model(model.preprocess(list(texts)))["sentence_embedding"]
            for texts in (batch.left, batch.right)
        ]
        errors = torch.cosine_similarity(*vectors) - torch.tensor(list(batch.score / 5))
        errors.square().mean().backward()
        adamw.step()
        adamw.zero_grad()
    seconds = time.perf_counter() - start
    cosines = model.similarity_pairwise(
        model.encode(list(test.left)), model.encode(list(test.right))
    )
    return seconds, spearmanr(cosines, test.score).statistic


def search(job: EncoderJob) -> Measured:
    model = _open(job)
    return job.time_search(
        lambda queries, documents: (
            model.similarity(model.encode(queries), model.encode(documents))
            .topk(10)
            .indices.numpy()
        )
    )


def sentence(job: EncoderJob) -> Measured:
    return job.time_one_sentence(_open(job).encode)


def rerank(job: EncoderJob) -> Measured:
    model = _open(job, CrossEncoder, CROSS_MODEL)
    return job.time_reranking(lambda *texts: model.predict(list(zip(*texts, strict=True))))
