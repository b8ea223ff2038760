"""JSON Lines and Parquet, as pandas and Polars write them, train as the same csv does."""

import os
import subprocess
import sys

from program import ProgramTest, data, layer, main

PYTHON = os.environ.get("PM_TEST_PYTHON", sys.executable)
WRITER = """
import pandas, polars
rows = {"text": [f"word{i % 7} é{i % 3}" for i in range(200)], "label": ["no", "yes"] * 100}
frame = pandas.DataFrame(rows)
frame.to_csv("a.csv", index=False)
frame.to_json("pandas.jsonl", orient="records", lines=True)
frame.to_json("pandas.jsonl.gz", orient="records", lines=True)
polars.DataFrame(rows).write_ndjson("polars.jsonl")
for codec in ("snappy", "gzip", "brotli", "lz4", "zstd"):
    frame.to_parquet(f"{codec}.parquet", compression=codec, row_group_size=70)
polars.DataFrame(rows).write_parquet("polars.parquet")
"""
MODEL = (
    data("text")
    + data("label")
    + layer("p", "fc", "text", active_type="softmax")
    + layer("cost", "multi-class-cross-entropy", "p", "label")
)


class TableFilesTest(ProgramTest):
    def setUp(self):
        super().setUp()
        if subprocess.run([PYTHON, "-c", "import pandas, polars, pyarrow"]).returncode != 0:
            self.skipTest("PM_TEST_PYTHON lacks pandas, polars or pyarrow.")
        subprocess.run([PYTHON, "-c", WRITER], cwd=self.folder, check=True)

    def cost(self, name, form):
        settings = f'format: "{form}" feeds {{ layer: "text" encoder: "text" }}'
        report = self.train(MODEL, (self.folder / name).read_bytes(), data_settings=settings)
        return report["train"]["cost"]

    def assert_as_csv(self, form):
        expected = self.cost("a.csv", "csv")
        for path in self.folder.glob(f"*.{form}*"):
            self.assertEqual(self.cost(path.name, form), expected, path.name)

    def test_json_lines(self):
        self.assert_as_csv("jsonl")

    def test_parquet(self):
        try:
            self.assert_as_csv("parquet")
        except AssertionError as failure:
            if "made without Apache Arrow" not in str(failure):
                raise
            self.skipTest("This build was made without Apache Arrow.")


if __name__ == "__main__":
    main()
