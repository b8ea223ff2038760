"""The wheel of `./dev wheel`, in a bare Debian that has only Python, and beside torch."""

import csv
import json
import os
import platform
import shutil
import subprocess
import sys
import unittest
import zipfile
from pathlib import Path

import pyarrow
import pyarrow.parquet
from outside import ROOT, enter_scratch_folder, main, run

from server import Server

WHEEL = Path(os.environ["PM_WHEEL"])
TRAINING = """
import paddle_mini as pm
pm.train(pm.CONFIGS / "classify_table.pbtxt", "plans.parquet", save_dir="{}", num_passes=3)
print(pm.Model("{}").predict("plans.parquet").shape)
"""


def setUpModule():
    global SCRATCH
    SCRATCH = enter_scratch_folder()
    with open(ROOT / "configs/samples/synthetic_plans.csv") as rows:
        pyarrow.parquet.write_table(
            pyarrow.Table.from_pylist(list(csv.DictReader(rows))), "plans.parquet"
        )


class Contents(unittest.TestCase):
    def test_each_library_has_its_licence(self):
        with zipfile.ZipFile(WHEEL) as wheel:
            names = wheel.namelist()
            (index,) = (name for name in names if name.endswith("licenses/CONTENTS.txt"))
            lines = wheel.read(index).decode().splitlines()[2:]
        folders = dict(line.split("\t")[:2] for line in lines)
        libraries = [Path(name).name for name in names if name.startswith("paddle_mini.libs/lib")]
        self.assertGreater(len(libraries), 10)
        for library in libraries:
            folder = index.replace("CONTENTS.txt", folders[library]) + "/"
            self.assertTrue(any(name.startswith(folder) for name in names), library)

    def test_its_tags(self):
        _, _, _, abi, system = WHEEL.stem.split("-")
        self.assertEqual(abi == "abi3", sys.version_info >= (3, 12))
        self.assertTrue(system.startswith("manylinux"))


class BareDebian(unittest.TestCase):
    def bootstrap(self, root):
        """The root is of this machine's release, from the mirror that apt uses."""
        release = platform.freedesktop_os_release()["VERSION_CODENAME"]
        targets = ("apt-get", "indextargets", "--format=$(REPO_URI)", f"Codename: {release}")
        mirror = run(*targets, "Component: main").stdout.split()[0]
        run("debootstrap", "--variant=minbase", "--include=python3-venv", release, root, mirror)

    def test_it_installs_trains_from_parquet_and_serves(self):
        if subprocess.run(["unshare", "--mount", "chroot", "/", "true"]).returncode != 0:
            self.skipTest("making a bare Debian needs root")
        self.folder = root = SCRATCH / "root"
        self.bootstrap(root)
        shutil.copy(WHEEL, root)
        shutil.copy("plans.parquet", root)
        run(sys.executable, "-m", "pip", "download", "--only-binary=:all:", "-d", root, "numpy")
        # The mount goes away with the process.
        enter = (
            'mount -t proc proc "$0/proc" && exec chroot "$0" env -i PATH=/venv/bin:/usr/bin "$@"'
        )
        inside = ("unshare", "--mount", "sh", "-c", enter, root)
        self.assertFalse(list(root.glob("usr/bin/*cc")) + list(root.glob("usr/lib/*/libproto*")))
        run(*inside, "python3", "-m", "venv", "/venv")
        run(*inside, "pip", "install", "--no-index", "--find-links=/", f"/{WHEEL.name}")

        program = (*inside, "paddle_mini")
        config = run(*program, "init", "--data=plans.parquet", "--label_column=plan").stdout
        (root / "net.pbtxt").write_text(config)
        run(*program, "train", "--config=net.pbtxt", "--save_dir=run", "--num_passes=3")
        run(*program, "export", "--model=run", "--format=onnx", "--output=net.onnx")
        self.assertEqual(
            json.loads((root / "net.vocab.json").read_text())["output"]["classes"],
            ["enterprise", "free", "team"],
        )
        self.assertEqual(
            run(*inside, "python", "-c", TRAINING.format("own", "own")).stdout, "(400, 3)\n"
        )

        first = pyarrow.parquet.read_table("plans.parquet").to_pylist()[0]
        printed = run(*program, "predict", "--model=run", "--data=plans.parquet").stdout.split()[:3]
        for command in (program, (*inside, "python", "-m", "paddle_mini")):
            server = Server(self, program=command)
            (scores,) = server.answer("/predict", {"rows": [first]})["scores"]
            for served, expected in zip(scores, printed, strict=True):
                self.assertAlmostEqual(served, float(expected), places=5)
            server.close()


class BesideOthers(unittest.TestCase):
    def check(self, python, other, work):
        site = SCRATCH / "site"
        if not site.exists():
            run(sys.executable, "-m", "pip", "install", "--no-deps", "--target", site, WHEEL)
        for order in ((other, "paddle_mini"), ("paddle_mini", other)):
            shutil.rmtree("both", ignore_errors=True)
            script = f"import {', '.join(order)}\n{work}\n{TRAINING.format('both', 'both')}\n{work}"
            printed = run(python, "-c", script, env=os.environ | {"PYTHONPATH": str(site)}).stdout
            self.assertEqual(printed, "(400, 3)\n")

    def check_torch(self, python):
        convolves = "torch.conv2d(torch.ones(1, 8, 99, 99), torch.ones(8, 8, 3, 3)).mean() == 72"
        self.check(python, "torch", f"assert {convolves}")

    def test_torch_from_debian(self):
        """It has the same libraries as the wheel, under their usual names."""
        self.check_torch("/usr/bin/python3")

    def test_torch_and_pyarrow_from_pypi(self):
        python = os.environ.get("PM_TORCH_PYTHON")
        if not python or run(python, "-V").stdout.split(".")[1] != str(sys.version_info.minor):
            self.skipTest("PM_TORCH_PYTHON names no interpreter of this version that has torch")
        self.check_torch(python)
        self.check(python, "pyarrow.parquet", "pyarrow.parquet.read_table('plans.parquet')")


if __name__ == "__main__":
    main()
