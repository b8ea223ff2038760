"""Ranks films for the queries of the Movie Search Ranking Dataset, beside LightGBM."""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hardware import describe_cpu
from workloads import ROOT

PROGRAM = str(ROOT / "build/cpu/bin/paddle_mini")
ROLES = ["query_id", "grade"]
CUT_OFF = 10


def joined(folder: Path) -> pd.DataFrame:
    """Each judgement, with every column of its film."""
    judgements = pd.read_csv(
        folder / "movies-judgments.tsv.gz", sep="\t", dtype={"doc_id": str}, keep_default_na=False
    )
    films = pd.read_json(folder / "movies-corpus.jsonl.gz", lines=True, dtype={"id": str})
    return judgements.merge(films.rename(columns={"id": "doc_id"}), on="doc_id", how="left")


def with_matches(table: pd.DataFrame) -> pd.DataFrame:
    """Adds the share of the query's words that each of a film's texts has."""

    def words(column: str) -> list[set[str]]:
        cells = table[column].astype(str).fillna("")
        known = dict(
            zip(
                cells.unique(),
                map(set, pd.Series(cells.unique()).str.lower().str.findall(r"\w+")),
                strict=True,
            )
        )
        return [known[cell] for cell in cells]

    asked, table = words("query"), table.copy()
    for column in ("title", "overview", "actors", "characters", "director"):
        pairs = zip(asked, words(column), strict=True)
        table[f"{column}_match"] = [len(query & text) / max(len(query), 1) for query, text in pairs]
    return table


def ndcg(table: pd.DataFrame, scores: NDArray[np.float64]) -> pd.Series:
    """With gain 2^grade - 1, for each query that has a relevant film."""
    rows = pd.DataFrame(
        {
            "query": table.query_id.to_numpy(),
            "gain": 2.0 ** table.grade.to_numpy() - 1,
            "score": scores,
        }
    )

    def dcg(order: str) -> pd.Series:
        ranked = rows.sort_values(order, ascending=False, kind="stable")
        place = ranked.groupby("query").cumcount()
        return (ranked.gain / np.log2(place + 2) * (place < CUT_OFF)).groupby(ranked["query"]).sum()

    ideal = dcg("gain")
    return (dcg("score") / ideal)[ideal > 0]


def ours(
    train: pd.DataFrame, test: pd.DataFrame, flags: list[str]
) -> tuple[NDArray[np.float64], float]:
    with tempfile.TemporaryDirectory() as scratch:
        train.to_parquet(f"{scratch}/train.parquet", index=False)
        test.to_parquet(f"{scratch}/test.parquet", index=False)
        command = [
            PROGRAM,
            "train",
            f"--config={ROOT}/configs/rank_table.pbtxt",
            f"--save_dir={scratch}",
        ]
        command += [
            f"--train_data={scratch}/train.parquet",
            "--query_column=query_id",
            "--label_column=grade",
            *flags,
        ]
        start = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        seconds = time.perf_counter() - start
        command = [PROGRAM, "predict", f"--model={scratch}", f"--data={scratch}/test.parquet"]
        return np.array(
            subprocess.run(command, check=True, capture_output=True).stdout.split(), float
        ), seconds


def theirs(
    train: pd.DataFrame, test: pd.DataFrame, unused: list[str]
) -> tuple[NDArray[np.float64], float]:
    """LightGBM's defaults. Each text, or whole list, is a category."""
    both = pd.concat([train.sort_values("query_id", kind="stable"), test]).drop(
        columns=ROLES + unused
    )
    others = both.select_dtypes(exclude="number").columns
    both = both.astype(dict.fromkeys(others, str)).astype(dict.fromkeys(others, "category"))
    start = time.perf_counter()
    ranker = lightgbm.LGBMRanker(n_jobs=2, verbose=-1)
    ranker.fit(
        both[: len(train)],
        train.sort_values("query_id", kind="stable").grade,
        group=train.groupby("query_id").size(),
    )
    return np.asarray(ranker.predict(both[len(train) :]), float), time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench tables", description=__doc__)
    parser.add_argument("--data_dir", type=Path, required=True, help="a folder that holds msrd/")
    parser.add_argument(
        "--validate",
        action="store_true",
        help="leave the test queries out, and score a fifth of the others",
    )
    options, flags = parser.parse_known_args()
    # Shuffled, so that tied scores gain nothing from the file's order.
    table = joined(options.data_dir / "msrd").sample(frac=1, random_state=1)
    queries = np.sort(table.query_id.unique())
    fold = table.query_id.map(
        dict(zip(queries, np.random.default_rng(1).permutation(len(queries)) % 5, strict=True))
    )
    is_scored, is_trained = (fold == 1, fold > 1) if options.validate else (fold == 0, fold > 0)

    print(f"{describe_cpu()}\n\n| Table | Ranker | NDCG@{CUT_OFF} | Our lead | Seconds |")
    print("| --- " * 5 + "|")
    for name, rows in (("The join", table), ("With word matches", with_matches(table))):
        train, test = rows[is_trained], rows[is_scored]
        scores, seconds = ours(train, test, flags)
        own = ndcg(test, scores)
        print(f"| {name} | `rank_table` | {own.mean():.4f} | | {seconds:.1f} |")
        for ranker, unused in (("LightGBM", []), ("LightGBM, without the query's text", ["query"])):
            scores, seconds = theirs(train, test, unused)
            other = ndcg(test, scores)
            lead = f"{(own - other).mean():+.4f} ± {(own - other).sem():.4f}"
            print(f"| | {ranker} | {other.mean():.4f} | {lead} | {seconds:.1f} |", flush=True)


if __name__ == "__main__":
    main()
