"""A seeded random table gives one model and one set of predictions, in any format and by any
entrance. PM_SEEDS says how many tables to try."""

import bz2
import csv
import gzip
import io
import json
import lzma
import os
import random
import sys
import unittest
import warnings
import zipfile
from datetime import UTC, date, datetime, timedelta, timezone
from pathlib import Path

import c_interface
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.testing import assert_allclose, assert_array_equal
from outside import import_package, main, run

WORDS = ["plain", "two words", "a, b", 'say "hi"', "café", "東京", "C++", "it's", "x=1", "7b"]
EPOCH = datetime(2021, 1, 1, tzinfo=UTC)

# The end of a column's name, the type that it has to get, and how to draw a value.
KINDS = [
    ("real", "number", lambda draw: round(draw.gauss(0, 50), 3)),
    ("tiny", "number", lambda draw: draw.random() * 1e-7),
    ("count", "number", lambda draw: draw.randrange(-5, 300)),
    ("unix", "number", lambda draw: 1_700_000_000 + draw.randrange(600)),
    ("flag", "number", lambda draw: draw.random() < 0.3),
    ("shop_id", "category", lambda draw: draw.randrange(1, 6)),
    ("word", "category", lambda draw: draw.choice(WORDS)),
    ("day", "time", lambda draw: date(2021, 1, 1) + timedelta(draw.randrange(900))),
    ("moment", "time", lambda draw: EPOCH + timedelta(milliseconds=125 * draw.randrange(10**8))),
    ("tags", "list", lambda draw: draw.sample(WORDS, draw.randrange(4))),
    ("codes", "list", lambda draw: draw.sample(range(9), draw.randrange(3))),
    ("vector", "vector of 3", lambda draw: [draw.randrange(1, 99, 2) / 8 for _ in range(3)]),
]
JOBS = {
    "regression_huber": lambda draw: round(draw.gauss(100, 20), 2),
    "click_through": lambda draw: draw.randrange(2),
    "classify_table": lambda draw: draw.choice(["low", "mid", "V15.51"]),
    "rank_table": lambda draw: draw.randrange(4),
}


def setUpModule():
    global pm
    pm = import_package()


def random_table(draw, job, rows):
    """Returns its columns, and the types that its features have to get."""
    columns, types = {}, {}
    for place, (name, kind, value) in enumerate(draw.sample(KINDS, draw.randint(3, len(KINDS)))):
        gaps, late = draw.choice([0, 0, 0.2]), draw.choice([0, 0, 0, rows // 2])
        cells = [None if row < late or draw.random() < gaps else value(draw) for row in range(rows)]
        columns[f"c{place} {name}"], types[f"c{place} {name}"] = cells, kind
    columns["long_id"] = [2**60 + draw.randrange(4) for _ in range(rows)]
    columns["w"] = [draw.choice([0.5, 1.0, 3.0]) for _ in range(rows)]
    if job == "rank_table":
        columns["qid"] = [f"q{row // 7}" for row in range(rows)]
    return columns | {"label": [JOBS[job](draw) for _ in range(rows)]}, types


def as_json(value):
    if isinstance(value, datetime):
        return value.astimezone(timezone(timedelta(hours=5, minutes=30))).isoformat()
    return value.isoformat() if isinstance(value, date) else value


def as_text(value):
    return "" if value is None else str(value)


def rows_of(columns):
    return zip(*columns.values(), strict=True)


def delimited(columns, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(
        [columns, *([*map(as_text, row)] for row in rows_of(columns))]
    )
    return text.getvalue().encode()


def json_lines(columns, drops_gaps):
    lines = []
    for place, row in enumerate(rows_of(columns)):
        pairs = zip(columns, map(as_json, row), strict=True)
        kept = {name: v for name, v in pairs if v is not None or not (drops_gaps and place > 0)}
        lines.append(json.dumps(kept) + "\n")
    return "".join(lines).encode()


def write_files(stem, columns):
    """Returns their names."""
    plain = delimited(columns, ",")
    contents = {
        "csv": plain,
        "tsv": delimited(columns, "\t"),
        "pandas.csv": pd.DataFrame(columns).to_csv(index=False, na_rep="NA").encode(),
        "csv.gz": gzip.compress(plain),
        "csv.bz2": bz2.compress(plain),
        "csv.xz": lzma.compress(plain),
        "csv.zst": pa.compress(plain, "zstd", asbytes=True),
        "jsonl": json_lines(columns, drops_gaps=False),
        "jsonl.gz": gzip.compress(json_lines(columns, drops_gaps=True)),
    }
    for ending, content in contents.items():
        Path(f"{stem}.{ending}").write_bytes(content)
    with zipfile.ZipFile(f"{stem}.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("table.csv", plain)
    pq.write_table(pa.table(columns), f"{stem}.parquet", row_group_size=17)
    return [f"{stem}.{ending}" for ending in (*contents, "zip", "parquet")]


def in_memory(columns):
    table = pa.table(columns)
    return {
        "dict": columns,
        "arrays": {name: pd.Series(cells).to_numpy() for name, cells in columns.items()},
        "pandas": pd.DataFrame(columns),
        "pandas with nullable types": pd.DataFrame(columns).convert_dtypes(),
        "pandas on Arrow": table.to_pandas(types_mapper=pd.ArrowDtype),
        "Polars": pl.from_arrow(table),
        "Arrow": table,
        "Arrow in batches": pa.Table.from_batches(table.to_batches(max_chunksize=13)),
    }


def program(*args):
    return run(sys.executable, "-m", "paddle_mini", *args).stdout


class Entrances(unittest.TestCase):
    def model_from(self, job, data, **settings):
        settings |= {"weight_column": "w", "num_passes": 2, "hidden1.size": 8, "threads": 1}
        config = pm.CONFIGS / f"{job}.pbtxt"
        pm.train(config, data, save_dir="run", overwrite=True, verbose=False, **settings)
        return Path("run/model.pmodel").read_bytes()

    def check_training(self, job, columns, types):
        files = write_files("train", columns)
        expected = self.model_from(job, files[0])
        shown = program("show", "--model=run")
        for name, kind in types.items():
            self.assertRegex(shown, rf"\n{name}  +{kind}  +feature ")
        for name, data in ({file: file for file in files} | in_memory(columns)).items():
            with self.subTest(train=name):
                self.assertTrue(self.model_from(job, data) == expected)

        # A stream draws its held-out rows in its own way, and its model records the buffer.
        self.model_from(job, files[0], valid_share=0)
        expected = pm.Model("run").predict(files[0])
        for file in files:
            with self.subTest(stream=file):
                self.model_from(job, file, valid_share=0, shuffle_buffer=1000)
                assert_array_equal(pm.Model("run").predict(files[0]), expected)

    def check_predictions(self, columns):
        model, files = pm.Model("run"), write_files("new", columns)
        expected = model.predict(files[0])
        self.assertGreater(len(np.unique(expected)), 5)
        for name, data in ({file: file for file in files} | in_memory(columns)).items():
            with self.subTest(predict=name):
                assert_array_equal(model.predict(data), expected)
        for file in ("new.csv", "new.jsonl.gz", "new.parquet"):
            lines = program("predict", "--model=run", f"--data={file}").splitlines()
            assert_allclose(np.float32([line.split("\t") for line in lines]), expected, 1e-5, 1e-6)

        text = {name: [as_text(cell) for cell in cells] for name, cells in columns.items()}
        exact = [name for name in columns if name.endswith(("count", "flag", "shop_id"))]
        floats = {
            name: np.float32([np.nan if cell is None else cell for cell in columns[name]])
            for name in exact
        }
        for request in (text, text | floats):
            assert_array_equal(c_interface.scores(pm.PREFIX, "run", request)[0], expected)

    def test_random_tables(self):
        warnings.simplefilter("ignore", pm.DataWarning)
        for seed in range(int(os.environ.get("PM_SEEDS", "12"))):
            draw, job = random.Random(seed), list(JOBS)[seed % len(JOBS)]
            columns, types = random_table(draw, job, rows=140)
            with self.subTest(seed=seed):
                self.check_training(
                    job, {name: cells[:110] for name, cells in columns.items()}, types
                )
                self.check_predictions({name: cells[50:] for name, cells in columns.items()})


if __name__ == "__main__":
    main()
