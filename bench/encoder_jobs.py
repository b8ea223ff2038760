"""Our side of the encoder benchmarks, through the Python package."""

import tempfile
import time
from typing import Any

import paddle_mini as pm
from encoder_data import CROSS_MODEL, SENTENCE_MODEL, EncoderJob, Measured


def _train(
    job: EncoderJob,
    config: str,
    data: Any,  # noqa: ANN401
    **settings: Any,  # noqa: ANN401
) -> tuple[dict[str, Any], pm.Model]:
    with tempfile.TemporaryDirectory() as folder:
        settings |= {"seed": job.seed, "threads": job.threads, "save_dir": folder, "verbose": False}
        start = time.perf_counter()
        report = pm.train(pm.CONFIGS / f"{config}.pbtxt", data, **settings)
        report["seconds"] = time.perf_counter() - start
        return report, pm.Model(folder, threads=job.threads)


def _imported(job: EncoderJob, name: str) -> pm.Model:
    with tempfile.TemporaryDirectory() as folder:
        pm.import_model(name, folder)
        return pm.Model(folder, threads=job.threads)


def _search(job: EncoderJob, model: pm.Model) -> Measured:
    return job.time_search(lambda queries, documents: model.search(queries, documents).rows)


def _rerank(job: EncoderJob, model: pm.Model) -> Measured:
    return job.time_reranking(
        lambda queries, documents: model.predict({"query": queries, "document": documents})[:, 0]
    )


def similarity(job: EncoderJob) -> Measured:
    """The time covers reading the model and the data, tokenising, and saving the result too."""
    from scipy.stats import spearmanr

    report, model = _train(job, "similarity_encoder", job.pairs("train"), pretrained=SENTENCE_MODEL)
    test = job.pairs("test")
    return report["seconds"], spearmanr(model.predict(test)[:, 0], test.score).statistic


def search(job: EncoderJob) -> Measured:
    return _search(job, _imported(job, SENTENCE_MODEL))


def sentence(job: EncoderJob) -> Measured:
    model = _imported(job, SENTENCE_MODEL)
    return job.time_one_sentence(lambda text: model.embed([text]))


def rerank(job: EncoderJob) -> Measured:
    return _rerank(job, _imported(job, CROSS_MODEL))


def tune_search(job: EncoderJob) -> Measured:
    pairs = job.scifact("train")[1][["query", "document"]]
    report, model = _train(job, "search_encoder", pairs, pretrained=SENTENCE_MODEL)
    return report["seconds"], _search(job, model)[1]


def tune_bag(job: EncoderJob) -> Measured:
    report, model = _train(job, "search_bag", job.scifact("train")[1][["query", "document"]])
    return report["seconds"], _search(job, model)[1]


def tune_rerank(job: EncoderJob) -> Measured:
    report, model = _train(
        job,
        "rerank_encoder",
        job.answers("train"),
        valid_data=job.answers("dev"),
        pretrained=CROSS_MODEL,
    )
    return report["seconds"], _rerank(job, model)[1]


def classify(job: EncoderJob) -> Measured:
    train, test = (job.data / f"banking77/{part}.csv" for part in ("train", "test"))
    report, _ = _train(job, "text_encoder", train, test_data=test, pretrained=SENTENCE_MODEL)
    return report["seconds"], report["test"]["accuracy"]
