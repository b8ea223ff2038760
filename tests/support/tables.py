"""Helpers for tests of how tables are read."""

import csv
import io
import json
import re

from program import ROOT, ProgramTest, data, layer

REGRESSION = (
    data("x") + data("y") + layer("p", "fc", "x", size=1) + layer("cost", "square_error", "p", "y")
)
NUMBERS = 'format: "csv" feeds { layer: "x" encoder: "numbers" scaling: "none" }'
MIXED = REGRESSION.replace('input: "x"', 'input: ["x", "categories"]') + data("categories")
BOTH = NUMBERS + ' feeds { layer: "categories" encoder: "categories" }'


def csv_text(header, rows):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([header, *rows])
    return text.getvalue()


class TableTest(ProgramTest):
    def train_shipped(self, name, rows, *flags, status=0):
        self.write("train.txt", rows)
        config = name if str(name).endswith(".pbtxt") else ROOT / f"configs/{name}.pbtxt"
        flags = ("--train_data=train.txt", "--save_dir=run", "--overwrite", *flags)
        output = self.run_program("train", f"--config={config}", *flags, status=status)
        return json.loads(output) if status == 0 else None

    def schema(self):
        """Each column's type, role and missing count, from the table in the log."""
        lines = self.log[self.log.index("column ") :].splitlines()
        cells = [re.split(r"  +", line) for line in lines[1:]]
        return {row[0]: tuple(row[1:4]) for row in cells if len(row) >= 4 and row[3].isdigit()}

    def column_of(self, cells, *flags, status=0):
        """Trains on these cells as the column c, and gives its line of the schema."""
        rows = csv_text(["c", "y"], [(cell, i % 2) for i, cell in enumerate(cells)])
        flags = ("--num_passes=1", "--set=learning_rate=1e-9", *flags)
        self.train(MIXED, rows, *flags, data_settings=BOTH, status=status)
        return self.schema()["c"] if status == 0 else None

    def values(self, cells, name="x"):
        """What a data layer gets for these cells of the column c."""
        rows = csv_text(["c", "y"], [(cell, 0) for cell in cells])
        return [list(map(float, line)) for line in self.predict(rows, f"--output_layer={name}")]

    def scores(self, rows, *flags):
        return [float(line[0]) for line in self.predict(rows, *flags)]
