"""The data and the metrics that both sides of the encoder benchmarks use."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

SENTENCE_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
CROSS_MODEL = "cross-encoder/ms-marco-MiniLM-L6-v2"
Measured = tuple[float, float]  # Seconds, and quality.


@dataclass(frozen=True)
class EncoderJob:
    data: Path
    seed: int
    threads: int

    def pairs(self, part: str) -> pd.DataFrame:
        path = self.data / f"stsb/stsb-en-{part}.csv"
        return pd.read_csv(path, names=["left", "right", "score"], keep_default_na=False)

    def answers(self, part: str) -> pd.DataFrame:
        rows = pd.read_csv(self.data / f"trecqa/{part}.csv", keep_default_na=False)
        return rows.rename(columns={"qtext": "query", "atext": "document"})

    def scifact(self, part: str) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The corpus, with each title in its text; and a row for each judgement, with its texts."""
        corpus, queries = (
            pd.read_json(self.data / "scifact" / name, lines=True, dtype={"_id": str}).set_index(
                "_id"
            )
            for name in ("corpus.jsonl.gz", "queries.jsonl")
        )
        corpus["text"] = corpus.title + " " + corpus.text
        judged = pd.read_csv(self.data / f"scifact/qrels/{part}.tsv", sep="\t", dtype=str)
        judged["query"] = judged["query-id"].map(queries.text)
        judged["document"] = judged["corpus-id"].map(corpus.text)
        return corpus, judged

    def time_search(self, search: Callable[[list[str], list[str]], Any]) -> Measured:
        """`search` takes the queries and the documents, and gives each query's best ten rows."""
        corpus, judged = self.scifact("test")
        groups = [rows for _, rows in judged.groupby("query-id")]
        start = time.perf_counter()
        best = search([rows["query"].iloc[0] for rows in groups], list(corpus.text))
        seconds = time.perf_counter() - start
        discounts = 1 / np.log2(np.arange(10) + 2)
        return seconds, statistics.mean(
            corpus.index[places].isin(rows["corpus-id"]) @ discounts / discounts[: len(rows)].sum()
            for rows, places in zip(groups, best, strict=True)
        )

    def time_reranking(self, score: Callable[[list[str], list[str]], Any]) -> Measured:
        """MAP is over the questions that have both right and wrong answers."""
        rows = self.answers("test")
        start = time.perf_counter()
        rows["score"] = score(list(rows["query"]), list(rows.document))
        seconds = time.perf_counter() - start
        precisions = []
        for _, own in rows.groupby("query"):
            places = np.flatnonzero(own.sort_values("score", ascending=False).label) + 1
            if 0 < len(places) < len(own):
                precisions.append(np.mean(np.arange(1, len(places) + 1) / places))
        return seconds, float(np.mean(precisions))

    def time_one_sentence(self, embed: Callable[[str], Any]) -> Measured:
        seconds = []
        for text in self.pairs("test").left[::5]:
            start = time.perf_counter()
            embed(text)
            seconds.append(time.perf_counter() - start)
        return statistics.median(seconds), float("nan")
