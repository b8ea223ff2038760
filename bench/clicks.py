"""Ranks from simulated clicks, with and without a correction for position, beside LightGBM."""

import argparse
import gzip
import io
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.datasets import load_svmlight_file

from hardware import describe_cpu
from tables import ndcg, ours

SHOWN = 10
STRAY_CLICKS = 0.1  # The chance of a click on an irrelevant result that is looked at.


def read(path: Path) -> pd.DataFrame:
    contents = io.BytesIO(gzip.decompress(path.read_bytes()))
    features, grades, queries = load_svmlight_file(contents, query_id=True, n_features=51)
    rows = pd.DataFrame(features.toarray().astype(np.float32)).add_prefix("f")
    return rows.assign(query_id=queries, grade=grades).sample(frac=1, random_state=1)


def theirs(train: pd.DataFrame, test: pd.DataFrame) -> NDArray[np.float64]:
    """LightGBM's defaults, which correct for positions if the data has them."""
    train = train.sort_values("query_id", kind="stable")
    rows = lightgbm.Dataset(
        train.filter(regex=r"^f\d"),
        train.grade,
        group=train.groupby("query_id").size(),
        position=train.position.to_numpy(np.int32) - 1 if "position" in train else None,
    )
    model = lightgbm.train({"objective": "lambdarank", "num_threads": 2, "verbose": -1}, rows)
    return np.asarray(model.predict(test.filter(regex=r"^f\d")), float)


def simulate(judged: pd.DataFrame, sessions: int, decay: float, seed: int) -> pd.DataFrame:
    """Each session is a query of its own, and its `grade` says what was clicked.

    A ranker that saw 1% of the judgements shows each query's best results. The one at position k
    is looked at with chance k^-decay, and then clicked with a chance that rises with its gain
    (Joachims, Swaminathan and Schnabel, 2017).
    """
    random = np.random.default_rng(seed)
    queries = judged.query_id.unique()
    few = judged[judged.query_id.isin(random.choice(queries, len(queries) // 100, replace=False))]
    scores = pd.Series(theirs(few, judged), judged.index).groupby(judged.query_id)
    shown = judged.assign(position=scores.rank(method="first", ascending=False).astype(int))
    shown = shown[shown.position <= SHOWN]
    log = pd.concat(shown.assign(query_id=shown.query_id * sessions + i) for i in range(sessions))
    appeal = STRAY_CLICKS + (1 - STRAY_CLICKS) * (2**log.grade - 1) / (2 ** log.grade.max() - 1)
    return log.assign(grade=(random.random(len(log)) < appeal / log.position**decay).astype(int))


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench clicks", description=__doc__)
    parser.add_argument("--data_dir", type=Path, required=True, help="a folder that holds yandex/")
    parser.add_argument("--sessions", type=int, default=100, help="how often each query is asked")
    parser.add_argument("--decay", type=float, default=1, help="how strong the bias is")
    parser.add_argument("--runs", type=int, default=1, help="how many logs to simulate")
    parser.add_argument(
        "--validate", action="store_true", help="score a quarter of the training queries"
    )
    options, flags = parser.parse_known_args()
    train, test = (read(options.data_dir / f"yandex/{part}.txt.gz") for part in ("train", "test"))
    if options.validate:
        train, test = train[train.query_id % 4 > 0], train[train.query_id % 4 == 0]

    def score(rows: pd.DataFrame, seed: int) -> tuple[float, float]:
        own = [f"--seed={seed}", *flags] + ["--position_column=position"] * ("position" in rows)
        return ndcg(test, ours(rows, test, own)[0]).mean(), ndcg(test, theirs(rows, test)).mean()

    found = []
    for seed in range(1, options.runs + 1):
        log = simulate(train, options.sessions, options.decay, seed)
        found.append([score(rows, seed) for rows in (train, log.drop(columns="position"), log)])
    judged, raw, corrected = np.mean(found, axis=0)
    print(f"{describe_cpu()}\n\n| Trained on | `rank_table` | LightGBM |\n| --- | --- | --- |")
    for name, (own, other) in (
        ("The judgements", judged),
        ("Clicks", raw),
        ("Clicks and positions", corrected),
    ):
        print(f"| {name} | {own:.4f} | {other:.4f} |")
    own, other = (corrected - raw) / (judged - raw)
    print(f"| Share of the lost NDCG that is recovered | {own:.0%} | {other:.0%} |")


if __name__ == "__main__":
    main()
