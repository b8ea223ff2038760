"""Runs the program as a user does. CTest says where it is."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from skips import SKIPPED, run_tests

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = os.environ.get("PADDLE_MINI", str(ROOT / "build/cpu/bin/paddle_mini"))
DEVICE_FLAGS = ["--use_gpu"] if os.environ.get("PM_TEST_ON_GPU") else []


def layer(name, kind, *inputs, **fields):
    """One layer in the short form. A dict stands for its options."""
    parts = [f"name: {json.dumps(name)} type: {json.dumps(kind)}"]
    parts += [f"input: {json.dumps(source)}" for source in inputs]
    for key, value in fields.pop("options", {}).items():
        parts.append(f'options {{ key: "{key}" value: "{value}" }}')
    parts += [f"{key}: {json.dumps(value)}" for key, value in fields.items()]
    return f"layers {{ {' '.join(parts)} }}\n"


def data(name, size=None):
    return layer(name, "data", **({"size": size} if size else {}))


def values(rows):
    return {"value": [value for row in rows for value in row]}


class ProgramTest(unittest.TestCase):
    """Each test has a folder of its own as the working directory."""

    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)

    def write(self, name, contents):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return name

    def run_program(self, *args, status=0, **options):
        if args and args[0] in (
            "train",
            "test",
            "predict",
            "recommend",
            "similar",
            "probe",
            "embed",
            "search",
        ):
            args = (*args, *DEVICE_FLAGS)
        done = subprocess.run(
            [PROGRAM, *args],
            cwd=self.folder,
            capture_output=True,
            text=True,
            errors="replace",
            **options,
        )
        self.assertEqual(done.returncode, status, done.stderr)
        self.assertNotIn("Sanitizer", done.stderr)
        self.assertNotIn("runtime error", done.stderr)
        self.log = done.stderr
        return done.stdout

    def assert_logged(self, *phrases):
        for phrase in phrases:
            self.assertIn(phrase, self.log)

    def assert_near(self, found, expected, tolerance=2e-5):
        self.assertEqual(len(found), len(expected))
        for ours, right in zip(found, expected, strict=True):
            self.assertLessEqual(
                abs(ours - right), tolerance * max(1, abs(right)), (found, expected)
            )

    def probe(self, model, inputs, parameters=None, status=0):
        """Returns the cost, and then the outputs and the gradients as lists by name."""
        given = {name: {"value": flat} for name, flat in (parameters or {}).items()}
        self.write("net.pbtxt", model)
        self.write("feed.json", json.dumps({"inputs": inputs, "parameters": given}))
        output = self.run_program("probe", "--config=net.pbtxt", "--feed=feed.json", status=status)
        if status != 0:
            return None
        result = json.loads(output)
        return result["cost"], *(
            {name: entry["value"] for name, entry in result[part].items()}
            for part in ("outputs", "gradients")
        )

    def train(self, model, rows, *flags, settings="", data_settings='format: "libsvm"', status=0):
        """Trains into the folder "run", and returns the kept pass's report."""
        self.write("train.txt", rows)
        settings = settings or 'learning_method: "adam" learning_rate: 0.1 batch_size: 4'
        self.write(
            "net.pbtxt",
            f"model_config {{ {model} }}\nopt_config {{ {settings} }}\n"
            f'data_config {{ train_data: "train.txt" {data_settings} }}\nsave_dir: "run"\n',
        )
        output = self.run_program(
            "train", "--config=net.pbtxt", "--overwrite", *flags, status=status
        )
        return json.loads(output) if status == 0 else None

    def measure(self, rows, status=0):
        name = self.write("test.txt", rows)
        output = self.run_program("test", "--model=run", f"--test_data={name}", status=status)
        return json.loads(output) if status == 0 else None

    def predict(self, rows, *flags, name="new.txt", status=0):
        self.write(name, rows)
        output = self.run_program("predict", "--model=run", f"--data={name}", *flags, status=status)
        return [line.split("\t") for line in output.splitlines()]


def main():
    if DEVICE_FLAGS:
        trial = subprocess.run(
            [PROGRAM, "checkgrad", "--layer=cos", *DEVICE_FLAGS], capture_output=True, text=True
        )
        if "there is no GPU" in trial.stderr:
            print(trial.stderr)
            sys.exit(SKIPPED)
    run_tests()
