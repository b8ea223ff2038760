"""Writes data that a model can learn, in the shapes of the benchmarks' real data sets.

The noise keeps each metric well below its ceiling, so that a worse model shows a worse score.
"""

import gzip
import struct
import sys
from pathlib import Path

import numpy as np


def write_idx(path: Path, values: np.ndarray) -> None:
    header = struct.pack(f">{1 + values.ndim}I", 0x800 + values.ndim, *values.shape)
    path.write_bytes(gzip.compress(header + values.astype(np.uint8).tobytes(), compresslevel=0))


def write_images(random: np.random.Generator, train: Path, test: Path) -> None:
    """As Fashion-MNIST: 60,000 and 10,000 images of 28 by 28 bytes, in 10 classes."""
    # An image is a view of a point in 24 dimensions, and each class is three clusters of points.
    centres = random.standard_normal((30, 24), np.float32)
    view = random.standard_normal((24, 784), np.float32)
    for path, count in ((train, 60_000), (test, 10_000)):
        clusters = random.integers(30, size=count)
        points = centres[clusters] + 1.25 * random.standard_normal((count, 24), np.float32)
        write_idx(path, (12 * points @ view).clip(0, 255).reshape(count, 28, 28))
        write_idx(path.with_name(path.name.replace("images-idx3", "labels-idx1")), clusters % 10)


def write_queries(random: np.random.Generator, train: Path, test: Path) -> None:
    """As LightGBM's example: 201 and 50 queries of about 15 rows, with 95 of 300 features set."""
    weights = random.standard_normal(300) * (random.random(300) < 0.1)
    for path, count in ((train, 201), (test, 50)):
        sizes = random.normal(15, 4.5, count).round().clip(1, 27).astype(int)
        shape = sizes.sum(), 300
        features = random.integers(1, 100, shape) / 100 * (random.random(shape) < 95 / 300)
        merit = features @ weights
        merit += 0.7 * merit.std() * random.standard_normal(len(merit))
        grades = np.searchsorted(np.quantile(merit, [0.21, 0.62, 0.9, 0.98]), merit)
        with path.open("w") as file:
            for grade, row in zip(grades, features, strict=True):
                print(grade, *(f"{i + 1}:{row[i]:.2f}" for i in row.nonzero()[0]), file=file)
        np.savetxt(f"{path}.query", sizes, fmt="%d")


def write_choices(random: np.random.Generator, train: Path, test: Path) -> None:
    """As citeulike-a: 5,551 users, 16,980 items and 205,000 choices, a fifth held out."""
    num_users, num_items, num_topics = 5551, 16_980, 150
    # Item i has the topic i % num_topics, and items with low numbers are the popular ones.
    per_topic = num_items // num_topics
    training, held_out = ["user,item"], ["user,item"]
    for user in range(num_users):
        count = min(400, 10 + int(random.lognormal(2.75, 1.15)))
        topics = random.choice(random.integers(num_topics, size=1 + count // 40), count)
        items = topics + num_topics * (per_topic * random.random(count) ** 1.5).astype(int)
        items = np.where(random.random(count) < 0.3, random.integers(num_items, size=count), items)
        rows = [f"u{user},i{item}" for item in random.permutation(np.unique(items))]
        held_out += rows[: len(rows) // 5]
        training += rows[len(rows) // 5 :]
    train.write_text("\n".join(training) + "\n")
    test.write_text("\n".join(held_out) + "\n")


WRITERS = {"mlp": write_images, "rank": write_queries, "recommend_softmax": write_choices}

if __name__ == "__main__":
    workload, train_path, test_path = sys.argv[1:]
    WRITERS[workload](np.random.default_rng(1), Path(train_path), Path(test_path))
