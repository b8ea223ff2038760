"""Each shipped config with its sample, as rows that a test can change and save again.

A config that is added to configs/ is found here, and so gets every test that goes through JOBS.
"""

import csv
import io
import json
import random
import re
import struct
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

from program import ROOT, ProgramTest
from tiny import ENCODER

SIDE = 8  # Of a synthetic image.
# A random encoder has everything to learn, where a pretrained one only has to adapt.
FROM_TINY_ENCODER = (f"--pretrained={ENCODER}", "--set=learning_rate=0.003", "--num_passes=12")
# The sample has fewer items than the full config has negatives or columns.
NARROW_RECOMMENDER = ("--set=negatives.size=64", "--set=chosen.size=31", "--set=item_table.size=31")


def read_libsvm(text):
    for line in text.splitlines():
        if words := line.split("#")[0].split():
            label = "" if ":" in words[0] else words.pop(0)
            yield {"label": label} | dict(word.split(":") for word in words)


def read_fasttext(text):
    for line in text.splitlines():
        labels = re.findall(r"__label__(\S+)", line)
        yield {"label": ",".join(labels), "text": re.sub(r"__label__\S+ ", "", line)}


def read_conll(text):
    for number, sentence in enumerate(text.strip().split("\n\n")):
        for line in sentence.splitlines():
            word, label = line.split()
            yield {"qid": str(number), "word": word, "label": label}


def draw_images(draw):
    """Each class has a bright stripe of its own."""
    for row in range(200):
        pixels = (draw.randrange(120) + 100 * (i // SIDE == 2 * (row % 3)) for i in range(SIDE**2))
        yield {"label": str(row % 3), "pixels": bytes(pixels)}


def write_csv(rows):
    out = io.StringIO()
    writer = csv.DictWriter(out, list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return out.getvalue()


def write_libsvm(rows):
    def line(row):
        keys = ["qid"] * ("qid" in row) + sorted((key for key in row if key.isdigit()), key=int)
        return " ".join([row["label"], *(f"{key}:{row[key]}" for key in keys)]) + "\n"

    return "".join(map(line, rows))


def write_fasttext(rows):
    return "".join(
        "".join(f"__label__{label} " for label in row["label"].split(",")) + row["text"] + "\n"
        for row in rows
    )


def write_conll(rows):
    return "\n".join(
        "".join(f"{row['word']} {row['label']}\n" for row in sentence)
        for _, sentence in groupby(rows, lambda row: row["qid"])
    )


def write_images(rows):
    header = struct.pack(">4I", 0x803, len(rows), SIDE, SIDE)
    return header + b"".join(row["pixels"] for row in rows)


READERS = {
    "csv": lambda text: csv.DictReader(io.StringIO(text)),
    "libsvm": read_libsvm,
    "fasttext": read_fasttext,
    "conll": read_conll,
}
WRITERS = {
    "csv": write_csv,
    "libsvm": write_libsvm,
    "fasttext": write_fasttext,
    "conll": write_conll,
    "idx": write_images,
}


@dataclass(frozen=True)
class Job:
    """A sample is a list of rows: those of a query or a sentence, or else just one."""

    name: str
    config: str
    format: str
    train: list
    test: list

    @staticmethod
    def of(path):
        config = path.read_text()
        form = re.search(r'format: "(\w+)"', config)[1]
        draw = random.Random(1)
        if form == "idx":
            rows = draw_images(draw)
        else:
            sample = path.parent / re.search(r'train_data: "(.*?)"', config)[1]
            rows = READERS[form](sample.read_text())
        if "lambda_cost" in config and '"pair"' in config:
            numbers = {}
            rows = (
                {"qid": str(numbers.setdefault(row["query"], len(numbers)))} | row for row in rows
            )
        groups = groupby(rows, lambda row: row.get("qid", object()))
        samples = [list(group) for _, group in groups]
        draw.shuffle(samples)
        cut = len(samples) // 4
        return Job(path.stem, config, form, samples[cut:], samples[:cut])

    @property
    def recommends(self):
        return '"sampled_' in self.config

    @property
    def searches(self):
        return '"in_batch_softmax"' in self.config

    @property
    def reads_histories(self):
        return "history: true" in self.config

    @property
    def flags(self):
        if self.name == "recommend_accurate":
            return (*NARROW_RECOMMENDER, "--set=learning_rate=0.003")
        if self.name == "recommend_next":
            return ("--set=negatives.size=64", "--set=batch_size=16", "--num_passes=8")
        return FROM_TINY_ENCODER if '"bert"' in self.config else ()

    @property
    def label(self):
        if self.recommends or self.searches:
            return None
        columns = list(self.train[0][0])
        return "label" if "label" in columns else columns[-1]

    def changed(self, change):
        """With change(row) in place of each row."""
        train, test = (
            [[change(row) for row in sample] for sample in part] for part in (self.train, self.test)
        )
        return replace(self, train=train, test=test)


JOBS = [Job.of(path) for path in sorted((ROOT / "configs").glob("*.pbtxt"))]


def rows_of(samples):
    return [row for sample in samples for row in sample]


class JobTest(ProgramTest):
    def for_each_job(self, check):
        for job in JOBS:
            with self.subTest(job.name):
                check(job)

    def save(self, job, part, samples, weights=None):
        """Writes the samples, with a weight for each in a file beside them, and gives the name."""
        rows, name = rows_of(samples), f"{part}-images"
        self.write(name, WRITERS[job.format](rows))
        if job.format == "idx":
            labels = bytes(int(row["label"]) for row in rows)
            self.write(f"{part}-labels", struct.pack(">2I", 0x801, len(rows)) + labels)
        Path(self.folder, f"{name}.weight").unlink(missing_ok=True)
        if weights:
            each = (f"{w}\n" * len(sample) for w, sample in zip(weights, samples, strict=True))
            self.write(f"{name}.weight", "".join(each))
        return name

    def fit(self, job, *flags, weights=None, status=0):
        self.write("job.pbtxt", job.config)
        rows = self.save(job, "train", job.train, weights)
        command = ["train", "--config=job.pbtxt", f"--train_data={rows}", "--save_dir=run"]
        self.run_program(*command, "--overwrite", "--threads=1", *job.flags, *flags, status=status)

    def score(self, job, weights=None):
        rows = self.save(job, "test", job.test, weights)
        return json.loads(self.run_program("test", "--model=run", f"--test_data={rows}"))

    def answers(self, job, *flags):
        rows = self.save(job, "test", job.test)
        output = self.run_program("predict", "--model=run", f"--data={rows}", *flags)
        return [line.split("\t") for line in output.splitlines()]

    def verdict(self):
        """The last training log's metric, the model's figure, and the baseline's."""
        found = re.search(
            r"(\S+) on (?:the \w+ data|rows .*) is (\S+), and .* gives (\S+?)[.;]?(?:\s|$)",
            self.log,
        )
        self.assertIsNotNone(found, self.log)
        return found[1], float(found[2]), float(found[3])
