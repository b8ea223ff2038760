"""Each way to get paddle_mini from its source. Each builds the last commit from nothing."""

import os
import shutil
import sys
import unittest
from pathlib import Path

from outside import HERE, ROOT, build_host, enter_scratch_folder, main, run


def setUpModule():
    global SCRATCH
    SCRATCH = enter_scratch_folder()
    os.environ.pop("PM_BUILD", None)
    # With a compiler cache, builds in different folders can then share their objects.
    os.environ.setdefault("CCACHE_BASEDIR", str(SCRATCH.parent))


class Packages(unittest.TestCase):
    def setUp(self):
        folder = SCRATCH / self._testMethodName
        self.source = folder / "source"
        run("git", "clone", ROOT, self.source)
        os.chdir(folder)

    def pip(self, *args):
        if not Path("venv").exists():
            run(sys.executable, "-m", "venv", "venv")
        run("venv/bin/pip", *args)

    def check_pip_install(self, what):
        self.pip("install", what, "scipy")
        shutil.rmtree(self.source)
        self.assertIn("hsigmoid", run("venv/bin/paddle_mini", "layers").stdout)
        run(Path.cwd() / "venv/bin/python", "-B", HERE / "python_test.py", may_skip=True)

    def test_pip_install_of_a_folder(self):
        self.check_pip_install(self.source)

    def test_pip_install_from_git(self):
        self.check_pip_install(f"git+{self.source.as_uri()}")

    def test_a_wheel(self):
        self.pip("wheel", "--no-deps", self.source)
        (wheel,) = Path.cwd().glob("paddle_mini-*.whl")
        self.check_pip_install(wheel)

    def test_fetch_content(self):
        commit = run("git", "-C", self.source, "rev-parse", "HEAD").stdout.strip()
        built = build_host(f"-DPM_URL={self.source.as_uri()}", f"-DPM_TAG={commit}")
        Path("rows.txt").write_text("1 1:2\n0 2:1\n")
        Path("net.pbtxt").write_text(
            (self.source / "examples/custom_layer/focal.pbtxt")
            .read_text()
            .replace('"focal_loss"', '"soft_binary_class_cross_entropy"')
            .replace('options { key: "gamma" value: "1.5" }', "")
        )
        program = built / "_deps/paddle_mini-build/bin/paddle_mini"
        run(program, "train", "--config=net.pbtxt", "--train_data=rows.txt", "--save_dir=run")
        self.assertEqual(run(built / "host", "run", 2).stdout.split()[1], "0")

    def test_conda_forge(self):
        conda = shutil.which("micromamba") or self.skipTest("micromamba is not installed")
        env = Path.cwd() / "env"
        run(conda, "create", "-y", "-p", env, "-f", self.source / "environment.yml")
        within = (conda, "run", "-p", env, "cmake")
        where = (f"-DCMAKE_INSTALL_PREFIX={env}", f"-DCMAKE_PREFIX_PATH={env}")
        run(*within, "-GNinja", "-S", self.source, "-B", "build", "-DPM_TESTS=OFF", *where)
        run(*within, "--build", "build", "--target", "install")
        program = env / "bin/paddle_mini"
        self.assertIn(f"{env}/lib/libprotobuf", run("ldd", program).stdout.replace("/bin/..", ""))
        run(program, "checkgrad", "--all")
        run(program, "train", f"--config={env}/share/paddle_mini/configs/rank_lambda.pbtxt")
        run(program, "export", "--model=output/rank_lambda", "--format=onnx", "--output=net.onnx")
        self.assertTrue((env / "lib/libpaddle_mini_http.so").exists())


if __name__ == "__main__":
    main()
