"""Measures how time and memory grow with ten times the rows, features, classes or answers."""

import argparse
import random
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from hardware import describe_cpu
from measure import run_child
from workloads import ROOT

Lines = Iterator[str]


def libsvm(rows: int, features: int, present: int, classes: int, per_query: int = 0) -> Lines:
    draw = random.Random(1)
    for row in range(rows):
        query = f" qid:{row // per_query}" if per_query else ""
        indices = sorted(draw.sample(range(1, features + 1), present))
        yield f"{row % classes}{query} " + " ".join(f"{i}:0.{draw.getrandbits(9)}" for i in indices)


def one_list(rows: int) -> Lines:
    return libsvm(rows, 10, 10, 3, rows)


def table(rows: int, columns: int) -> Lines:
    draw = random.Random(1)
    yield ",".join(f"x{i}" for i in range(columns)) + ",label"
    for _ in range(rows):
        yield ",".join(str(draw.getrandbits(10)) for _ in range(columns + 1))


def text(rows: int, classes: int) -> Lines:
    draw = random.Random(1)
    for row in range(rows):
        words = (f"w{draw.getrandbits(14)}" for _ in range(10))
        yield f"__label__{row % classes} " + " ".join(words)


def pairs(items: int, of_one_user: int = 0) -> Lines:
    """Each item is chosen by one of a thousand users, and the first few by one more."""
    yield "user,item"
    yield from (f"u{item % 1000},i{item}" for item in range(items))
    yield from (f"keen,i{item}" for item in range(of_one_user))


def sentence(words: int) -> Lines:
    return (f"w{word % 500} T{word % 7}" for word in range(words))


@dataclass(frozen=True)
class Case:
    name: str  # {} stands for the size.
    config: str
    size: int
    lines: Callable[[int], Lines]
    settings: tuple[str, ...] = ()
    # A command to measure in place of training, and the first few lines of the data for it to read.
    verb: tuple[str, ...] = ()
    asked: int | None = None


PLAIN_TABLE = ("feeds.numbers.bins=0",)
NO_NGRAMS = ("word_ngrams=1", "min_char_ngram=0", "max_char_ngram=0")
PLAIN_TEXT = ("format=fasttext", *(f"feeds.text.{each}" for each in NO_NGRAMS))
CASES = [
    Case("{} sparse rows", "svm_hinge", 100_000, lambda n: libsvm(n, 10_000, 20, 2)),
    Case("{} table rows", "regression_huber", 30_000, lambda n: table(n, 20), PLAIN_TABLE),
    Case("{} rows of text", "text_hsigmoid", 50_000, lambda n: text(n, 100)),
    Case("{} sparse features", "svm_hinge", 1_000_000, lambda n: libsvm(20_000, n, 20, 2)),
    Case("{} dense features", "rank_lambda", 200, lambda n: libsvm(3_000, n, n, 3, 20)),
    Case("{} table columns", "regression_huber", 2_000, lambda n: table(300, n), PLAIN_TABLE),
    Case("{} classes, softmax", "text_softmax", 1_000, lambda n: text(20_000, n), PLAIN_TEXT),
    Case("{} classes, hsigmoid", "text_hsigmoid", 10_000, lambda n: text(100_000, n)),
    Case("{} rows in one list", "rank_lambda", 5_000, one_list),
    Case("{} rows, 100 sorted", "rank_lambda", 20_000, one_list, ("cost.max_sort_size=100",)),
    Case("{} items of one user", "recommend_bpr", 20_000, lambda n: pairs(250_000, n)),
    Case("{} items of one user, softmax", "recommend_softmax", 20_000, lambda n: pairs(250_000, n)),
    Case("{} words in one sentence", "tagger_crf", 10_000, sentence),
    Case(
        "`recommend` the best {} of 300,000 items",
        "recommend_bpr",
        30_000,
        lambda _: pairs(300_000),
        verb=("recommend", "--top_k={}"),
        asked=21,
    ),
    Case(
        "`predict` the best {} of 100,000 classes",
        "text_hsigmoid",
        10_000,
        lambda _: text(100_000, 100_000),
        verb=("predict", "--top_k={}"),
        asked=50,
    ),
    Case(
        "`predict` all of {} classes",
        "text_hsigmoid",
        10_000,
        lambda n: text(100_000, n),
        verb=("predict",),
        asked=100,
    ),
    Case("`predict` {} words in one sentence", "tagger_crf", 10_000, sentence, verb=("predict",)),
    Case(
        "`test` one user's {} items",
        "recommend_bpr",
        20_000,
        lambda n: pairs(250_000, n),
        ("allow_repeats=true",),
        ("test",),
    ),
]


def write_lines(path: Path, lines: Lines) -> None:
    with path.open("w") as file:
        file.writelines(line + "\n" for line in lines)


def measure(program: Path, case: Case, size: int) -> tuple[float, float]:
    """The seconds and peak MiB of the whole command: the quickest of three runs."""
    with tempfile.TemporaryDirectory() as scratch:
        data = Path(scratch) / "data"
        write_lines(data, case.lines(size))
        command = [str(program), "train", f"--config={ROOT}/configs/{case.config}.pbtxt"]
        command += [f"--train_data={data}", f"--save_dir={scratch}/run", "--overwrite"]
        command += ["--num_passes=1", "--threads=1"]
        command += [
            f"--set={each}" for each in ("valid_share=0", "early_stopping={}", *case.settings)
        ]
        if case.verb:
            run_child(command)
            asked = Path(scratch) / "asked"
            write_lines(asked, islice(case.lines(size), case.asked))
            # Reading its output would add to this process's memory, from which a child's starts.
            command = ["sh", "-c", 'exec "$@" >/dev/null', "sh", str(program)]
            command += [*(word.format(size) for word in case.verb), "--threads=1"]
            flag = "test_data" if case.verb[0] == "test" else "data"
            command += [f"--model={scratch}/run", f"--{flag}={asked}"]
        return min(run_child(command)[1:] for _ in range(3))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=ROOT / "build/cpu/bin/paddle_mini")
    program = parser.parse_args().program
    print(f"{describe_cpu()}\n")
    print("| From | Seconds | At 10 times | Growth | MiB | At 10 times | Growth |")
    print("| --- |" + " ---: |" * 6)
    for case in CASES:
        (seconds, mib), (more_seconds, more_mib) = (
            measure(program, case, size) for size in (case.size, 10 * case.size)
        )
        print(
            f"| {case.name.format(f'{case.size:,}')} | {seconds:.2f} | {more_seconds:.2f} "
            f"| {more_seconds / seconds:.1f} | {mib:.0f} | {more_mib:.0f} | {more_mib / mib:.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
