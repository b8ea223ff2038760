"""Exported models pass ONNX's checker, and ONNX Runtime computes what we do."""

import json
import random
import re
import sys
from datetime import datetime, timedelta, timezone
from itertools import groupby, pairwise

import numpy as np
import onnx
import onnxruntime
from outside import BUILD, ROOT, main, run

from program import PROGRAM, ProgramTest, data, layer
from shipped import JOBS, JobTest, rows_of, write_csv
from tiny import CROSS_ENCODER, EXPECTED, FIXTURES, EncoderTest, json_lines

sys.path.append(str(ROOT / "examples/onnx"))
from predict_with_onnx import OnnxModel  # noqa: E402

IMAGE = layer("x", "data", size=2 * 7 * 6, height=7, width=6)
SPARSE = layer("x", "data", size=9, options={"form": "sparse"})
# These need loops over steps, or the rest of the batch.
NO_FORM = {"lstmemory", "gated_recurrent", "recurrent", "crf_decoding", "pair_label", "pair_score"}


def variations():
    """Settings that the registry's examples leave out."""
    reference = run(PROGRAM, "layers", "--markdown").stdout
    table = reference.split("## Activations")[1].split("## Evaluators")[0]
    for name in re.findall(r"^\| `(\w+)` \|", table, re.MULTILINE)[1:]:
        dense = data("x", 3) + layer(
            "y", "fc", "x", size=1 if "seq" in name else 4, active_type=name
        )
        needs_positive = name in ("log", "sqrt", "reciprocal")
        yield dense + layer("z", "max", "y") + "# positive" * needs_positive
    for options in (
        {"stride": 2, "padding": 1},
        {"filter_size": "2x3", "dilation": 2, "stride": "1x2", "groups": 2},
        {"stride": 4, "shared_biases": "false"},
    ):
        yield IMAGE + layer("y", "exconv", "x", "x", num_filters=4, options=options)
    for kind in ("max", "avg"):
        for size, stride, padding in ((2, 2, 0), (3, 2, 1), (2, 3, 0), (1, 4, 0), (2, 2, 3)):
            options = {"pool_type": kind, "pool_size": size, "stride": stride, "padding": padding}
            yield IMAGE + layer("y", "pool", "x", options=options)
    yield IMAGE + layer("y", "pool", "x", options={"pool_type": "avg", "exclude_mode": "false"})
    yield IMAGE + layer("y", "exconv", "x", num_filters=2) + layer("z", "average", "y")
    yield data("x", 4) + layer("y", "batch_norm", "x", bias=False, drop_rate=0.25)
    for pool in ("sum", "sqrtn"):
        yield SPARSE + layer("y", "embedding", "x", size=3, options={"pool": pool})
    yield SPARSE + layer("y", "concat", "x", "x") + layer("z", "max", "y")
    for strategy in ("sum", "squarerootn"):
        yield data("x", 3) + layer("y", "average", "x", average_strategy=strategy)
    for first in (False, True):
        yield data("x", 3) + layer("y", "seqlastins", "x", select_first=first)
    yield data("x", 3) + layer("y", "featmap_expand", "x", num_filters=2, user_arg="as_col_vec")
    for start, length in ((-2, 6), (9, 1), (-9, 2)):
        for learns in ("true", "false"):
            window = f"context_start: {start} context_length: {length} trainable_padding: {learns}"
            yield data("x", 2) + (
                f'layers {{ name: "y" type: "mixed" input: "x" '
                f'projection {{ type: "context" {window} }} }}'
            )


def inputs_of(feed):
    """Rows as they are, or sequences padded with what would ruin a result that read it."""
    if feed["form"] == "dense":
        rows, filler = np.float32(feed["values"]).reshape(-1, feed["width"]), np.nan
    elif feed["form"] == "ids":
        rows, filler = np.int64(feed["ids"]), 0
    else:
        bags = [feed["ids"][start:end] for start, end in pairwise(feed["row_starts"])]
        most = max(map(len, bags))
        rows, filler = np.int64([bag + [-1] * (most - len(bag)) for bag in bags]), 0
    if not feed["mask"]:
        return {feed["input"]: rows}
    lengths = np.diff(feed["sequence_starts"])
    mask = np.arange(lengths.max() + 1) < lengths[:, None]
    steps = np.full((*mask.shape, *rows.shape[1:]), filler, rows.dtype)
    steps[mask] = rows
    return {feed["input"]: steps, feed["mask"]: mask.astype(np.int64)}


def assert_agrees(found, expected):
    found, expected = np.ravel(found), np.ravel(np.float64(expected))
    assert np.isfinite(expected).all() and expected.size > 0
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-4)


class Registry(ProgramTest):
    def check(self, case):
        path = str(self.folder / case["file"])
        onnx.checker.check_model(path, full_check=True)
        session = onnxruntime.InferenceSession(path)
        for batch in case["batches"]:
            inputs = {name: own for feed in batch["feeds"] for name, own in inputs_of(feed).items()}
            (output,) = session.run(None, inputs)
            if output.ndim == 3:
                output = output[inputs[next(f["mask"] for f in batch["feeds"] if f["mask"])] > 0]
            assert_agrees(output, batch["expected"])

    def test_every_layer_agrees_or_is_refused_by_name(self):
        configs = "".join(config.replace("\n", " ") + "\n" for config in variations())
        printed = run(BUILD / "bin/onnx_cases", input=configs, cwd=self.folder).stdout
        cases = [json.loads(line) for line in printed.splitlines()]
        for case in cases:
            with self.subTest(case["config"], layer=case["name"]):
                if "file" in case:
                    self.check(case)
                else:
                    self.assertRegex(
                        case["refusal"], r'layer "\S+" \(\S+\): it cannot be exported to ONNX'
                    )
        exported = {case["type"] for case in cases if "file" in case}
        self.assertEqual(exported, {case["type"] for case in cases if case["has_form"]})
        costs = {path.stem for path in (ROOT / "layers/cost").iterdir()}
        for path in (ROOT / "layers").glob("[dis]*/*.cc"):
            for kind in re.findall(r'\.type = "(\w+)"', path.read_text()):
                self.assertEqual(kind in exported, kind not in NO_FORM | costs, kind)


class Exporting:
    def export(self, *flags, model="run", status=0):
        command = ["export", f"--model={model}", "--format=onnx", "--output=net.onnx", *flags]
        self.run_program(*command, status=status)
        if status != 0:
            return None
        onnx.checker.check_model(str(self.folder / "net.onnx"), full_check=True)
        return OnnxModel(self.folder / "net.onnx")

    def printed(self, *args):
        return [line.split("\t") for line in self.run_program(*args, "--model=run").splitlines()]


class ShippedConfigs(Exporting, JobTest):
    def as_json(self, job, row):
        if job.format == "idx":
            return {"features": list(row["pixels"])}
        if job.format == "libsvm":
            return {"features": {key: float(value) for key, value in row.items() if key.isdigit()}}
        return {
            key: re.findall(r"\w+", value) if value.startswith("[") else value.lstrip("$")
            for key, value in row.items()
        }

    def check_predictions(self, job):
        model = self.export()
        rows = [self.as_json(job, row) for row in rows_of(job.test)]
        if "attention" in job.name:
            ends = np.cumsum([0, *map(len, job.test)])
            found = np.concatenate([model.predict(rows[a:b]).ravel() for a, b in pairwise(ends)])
        else:
            found = model.predict(rows)
            assert_agrees(model.predict(rows[:1]), found[0])
        assert_agrees(found, self.answers(job))

    def check_towers(self, job):
        rows = rows_of(job.train)
        if job.recommends:
            rows.sort(key=lambda row: (row["user"], int(row.get("time", 0))))
            chosen = {user: list(own) for user, own in groupby(rows, lambda row: row["user"])}
            rows = [own[0] | {"history": own} for own in chosen.values()]
        for side in ("user", "item") if job.recommends else ("query", "document"):
            model = self.export(f"--side={side}")
            self.write("side.csv", write_csv([{side: row[side]} for row in rows]))
            assert_agrees(
                model.predict(rows), self.printed("embed", f"--side={side}", "--data=side.csv")
            )
        if job.recommends:
            self.write(
                "pairs.csv", write_csv([{"user": r["user"], "item": r["item"]} for r in rows])
            )
            assert_agrees(self.export().predict(rows), self.printed("predict", "--data=pairs.csv"))

    def test_each_agrees_with_predict_or_embed(self):
        def check(job):
            self.fit(job, "--num_passes=2")
            if job.name == "tagger_crf":
                self.export(status=1)
                self.assert_logged("it cannot be exported to ONNX", "--output_layer")
                return
            if job.recommends or job.searches:
                self.check_towers(job)
            if not job.recommends:
                self.check_predictions(job)

        self.assertGreater(len(JOBS), 20)
        self.for_each_job(check)


class Tables(Exporting, ProgramTest):
    def test_the_config_of_init_with_times_missing_values_lists_and_text(self):
        draw = random.Random(1)
        words = ["Tea", "C++", "a-", "-5", ":)", "Straße", "茶道", ".net", "½", "it's"]

        def row(years):
            start = datetime(2020, 1, 1, tzinfo=timezone.utc)
            own = {
                "when": (start + timedelta(days=draw.uniform(-365, 365) * years)).isoformat()[:19],
                "clock": 1.7e9 + draw.randrange(600),
                "longitude": round(draw.gauss(-122.3, 0.01), 5),
                "income": draw.lognormvariate(8, 2),
                "shop": draw.choice(["a", "b", "É c"]),
                "tags": draw.sample(["x", "y", "z"], draw.randrange(3)),
                "note": " ".join(draw.choices(words, k=9)),
            }
            price = int(own["when"][5:7]) + own["clock"] % 7
            lacks = draw.choice(["income", "when", "shop", "", "", "", ""])
            return {key: None if key == lacks else own[key] for key in own} | {"price": price}

        self.write("train.jsonl", json_lines(row(2) for _ in range(400)))
        config = self.run_program(
            "init", "--data=train.jsonl", "--label_column=price", "--task=regression"
        )
        self.write("net.pbtxt", config)
        self.run_program("train", "--config=net.pbtxt", "--save_dir=run", "--num_passes=5")
        rows = [row(years) for years in (2, 150) for _ in range(100)]
        for date in ("2000-02-29", "2100-03-01", "1900-02-28", "1969-12-31T23:59:59"):
            rows.append(row(1) | {"when": date, "longitude": None, "shop": "new"})
        expected = self.predict(json_lines(rows), name="new.jsonl")
        assert_agrees(self.export().predict(rows), expected)

    def check_column(self, values, feed):
        rows = [{"a": value, "y": index % 2} for index, value in enumerate(values)]
        model = data("x") + data("y") + layer("p", "fc", "x", size=1)
        settings = f'format: "jsonl" feeds {{ layer: "x" column: "a" {feed} }}'
        self.train(
            model + layer("cost", "hinge_loss", "p", "y"), json_lines(rows), data_settings=settings
        )
        assert_agrees(self.export().predict(rows), self.predict(json_lines(rows), name="new.jsonl"))

    def test_a_vector_keeps_digits_that_32_bits_would_lose(self):
        draw = random.Random(1)
        vectors = [[draw.gauss(-122.3, 0.001), 1.7e9 + draw.randrange(600)] for _ in range(50)]
        for feed in ('scaling: "standard"', 'scaling: "standard" bins: 4'):
            self.check_column(vectors, feed)

    def test_categories_that_are_missing_values_or_numbers(self):
        for values in (["EU", "NA", "none", None, " ? "], [1e-7, 0.5, "2.0", 2, -0.0, 2**60]):
            self.check_column(values * 5, 'encoder: "categories"')

    def test_wide_sparse_features_are_ids_and_values(self):
        draw = random.Random(1)
        rows = [
            {
                str(index): draw.uniform(-9, 9)
                for index in sorted(draw.sample(range(1, 9000), n % 5))
            }
            for n in range(50)
        ] + [{"9000": 1}]
        lines = "".join(
            f"{n % 2} {' '.join(f'{key}:{value}' for key, value in own.items())}\n"
            for n, own in enumerate(rows)
        )
        model = data("x") + data("y") + layer("p", "factorization_machine", "x")
        model += layer("q", "fc", "x", "p", size=1) + layer("cost", "hinge_loss", "q", "y")
        self.train(
            model, lines, data_settings='format: "libsvm" feeds { layer: "x" scaling: "max_abs" }'
        )
        exported = self.export()
        self.assertEqual([own.name for own in exported.session.get_inputs()], ["x_ids", "x_values"])
        assert_agrees(exported.predict([{"features": own} for own in rows]), self.predict(lines))

    def test_a_mistake_writes_nothing(self):
        model = data("x") + data("y") + layer("p", "fc", "x", size=1)
        self.train(model + layer("cost", "hinge_loss", "p", "y"), "1 1:1\n0 2:1\n")
        stored = (self.folder / "run/model.pmodel").read_bytes()
        for flag, phrase in (
            ("--output=run/model.pmodel", "it is not replaced"),
            ("--output=none/net.onnx", "none/net"),
            ("--output_layer=cost", 'layer "cost" (hinge_loss): it cannot be exported to ONNX'),
            ("--side=item", "no hidden layer"),
            ("--save_dir=out", "takes --output"),
        ):
            self.export(flag, status=1)
            self.assert_logged(phrase)
        self.assertEqual(list(self.folder.glob("net.[ov]*")), [])
        self.assertEqual((self.folder / "run/model.pmodel").read_bytes(), stored)

    def test_models_of_every_format_version_export(self):
        models = list(FIXTURES.glob("*.pmodel"))
        self.assertTrue(models)
        for model in models:
            with self.subTest(model.name):
                self.assertTrue(self.export(model=model).feeds)


class Encoders(Exporting, EncoderTest):
    def test_an_imported_encoder_has_the_usual_inputs(self):
        self.import_model()
        model = self.export()
        self.assertEqual(
            {own.name for own in model.session.get_inputs()}, {"input_ids", "attention_mask"}
        )
        assert_agrees(model.predict([{"text": text} for text in EXPECTED["texts"]]), self.embed())

    def test_an_imported_cross_encoder(self):
        self.import_model(CROSS_ENCODER)
        rows = [{"query": left, "document": right} for left, right in EXPECTED["pairs"]]
        assert_agrees(self.export().predict(rows), self.score_pairs())


if __name__ == "__main__":
    main()
