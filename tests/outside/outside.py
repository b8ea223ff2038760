"""What the tests that work outside the checkout share."""

import importlib
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
BUILD = Path(os.environ.get("PM_BUILD", ROOT / "build/cpu"))

# Not by PYTHONPATH, which the interpreters that these tests start would inherit.
sys.path.append(str(ROOT / "tests/support"))
from skips import SKIPPED, run_tests  # noqa: E402


def run(*command, status=0, may_skip=False, **options):
    """With `may_skip`, a test script that skips a case skips the calling test too."""
    done = subprocess.run(
        [str(word) for word in command], capture_output=True, text=True, **options
    )
    if may_skip and done.returncode == SKIPPED:
        raise unittest.SkipTest(f"{command} passed only in part:\n{done.stderr}")
    if done.returncode != status:
        raise AssertionError(f"{command} gave {done.returncode}:\n{done.stdout}{done.stderr}")
    return done


def enter_scratch_folder():
    """Makes it the working directory until the module's tests are over."""
    scratch = tempfile.TemporaryDirectory()
    unittest.addModuleCleanup(scratch.cleanup)
    os.chdir(scratch.name)
    return Path(scratch.name).resolve()


def import_package():
    """The Python package: as this build installs it or, with no PM_BUILD, as pip has."""
    site = enter_scratch_folder() / "site"
    if "PM_BUILD" in os.environ:
        for part in ("Unspecified", "python"):
            run("cmake", "--install", BUILD, "--prefix", site / "paddle_mini", "--component", part)
        os.environ["PYTHONPATH"] = str(site)
        sys.path.insert(0, str(site))
    return importlib.import_module("paddle_mini")


def build_project(source, *flags, also=(), **options):
    """Builds a copy of a CMake project in the working directory, and returns its build folder."""
    copy = shutil.copytree(source, Path.cwd() / source.name, dirs_exist_ok=True)
    for file in also:
        shutil.copy(file, copy)
    run("cmake", "-GNinja", "-S", copy, "-B", copy / "build", *flags, **options)
    run("cmake", "--build", copy / "build", **options)
    return copy / "build"


def build_host(*flags):
    layer = ROOT / "examples/custom_layer/focal_loss.cc"
    return build_project(HERE / "host", *flags, also=[layer])


def main():
    run_tests()
