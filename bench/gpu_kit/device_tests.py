"""The stages that run the device tests, by themselves and under compute-sanitizer."""

import re
import sys
import time
from argparse import Namespace
from dataclasses import replace

from gpu_kit.checks import Check, run_check, run_checks, summarise
from gpu_kit.machine import PROGRAM, find_sanitizer
from gpu_kit.manifest import Manifest
from gpu_kit.section import Section, quote_log
from measure import run_child
from workloads import ROOT

UNIT_TESTS = str(ROOT / "bin/unit_tests")
# memcheck also watches cuBLAS, to which we might give a wrong size. Races in it are not ours.
OUR_KERNELS = ["--kernel-name", "kernel_substring=paddle_mini"]
# racecheck is by far the slowest, so it gets the time that is left.
SANITIZER_TOOLS = {"memcheck": [], "synccheck": OUR_KERNELS, "racecheck": OUR_KERNELS}


def cpp_checks(use_gpu: bool) -> list[Check]:
    pattern = "*/gpu" if use_gpu else "*/cpu:*/cpu_baseline"
    listing = run_child([UNIT_TESTS, "--gtest_list_tests", f"--gtest_filter={pattern}"], 30)[0]
    names = [
        suite + case
        for suite, cases in re.findall(r"^(\S+\.)\n((?:  .*\n)+)", listing, re.M)
        for case in re.findall(r"^  (\S+)", cases, re.M)
    ]
    environment = {"PM_SOURCE_DIR": str(ROOT)}
    return [
        Check("C++", name, [UNIT_TESTS, f"--gtest_filter={name}"], environment) for name in names
    ]


def python_checks(use_gpu: bool) -> list[Check]:
    checks = []
    scripts = Manifest.read(ROOT).python_tests
    # The trainer's tests are the slowest. Started last, they would leave the other cores idle.
    for script in sorted(scripts, key=lambda script: "/trainer/" not in script):
        environment = {
            "PADDLE_MINI": str(PROGRAM),
            "PYTHONPATH": f"{(ROOT / script).parent}:{ROOT / 'tests/support'}",
            "PM_TEST_ON_GPU": "1" if use_gpu else "",
        }
        command = [sys.executable, "-B", "-m", "unittest", "-v"]
        checks += [Check("Python", case, [*command, case], environment) for case in scripts[script]]
    return checks


def run_chosen(checks: list[Check], args: Namespace, deadline: float) -> Section:
    chosen = [check for check in checks if args.only.search(f"{check.group} {check.name}")]
    if not chosen:
        return Section("skipped", "No test's name matches --only.")
    # A check that hangs leaves its core to others for the last quarter of the stage.
    return summarise(run_checks(chosen, args.jobs, deadline, 0.75 * (deadline - time.monotonic())))


def run_tests(args: Namespace, deadline: float) -> Section:
    section = run_chosen(cpp_checks(args.use_gpu) + python_checks(args.use_gpu), args, deadline)
    if args.use_gpu:
        return section
    note = "These ran on the CPU. The same tests on the GPU were skipped."
    return replace(section, summary=f"{note}\n\n{section.summary}")


def run_sanitizer(args: Namespace, deadline: float) -> Section:
    if not args.use_gpu:
        return Section("skipped", "compute-sanitizer needs a GPU.")
    sanitizer = find_sanitizer()
    if sanitizer is None:
        return Section("skipped", "compute-sanitizer is neither on PATH nor in a CUDA toolkit.")
    # The program checks what every CUDA call returns, and some tests make one fail on purpose.
    command = [sanitizer, "--error-exitcode", "1", "--report-api-errors", "no"]
    command += ["--print-limit", "10"]

    one_layer = [*command, str(PROGRAM), "checkgrad", "--layer=cos", "--use_gpu"]
    trial = run_check(
        Check("memcheck", "one layer", one_layer), min(20, deadline - time.monotonic())
    )
    if "Device not supported" in trial.log:
        details = quote_log("compute-sanitizer", trial.log)
        return Section("skipped", "compute-sanitizer does not support this device.", details)

    tests = cpp_checks(use_gpu=True)
    checks = [
        replace(test, group=tool, command=[*command, "--tool", tool, *flags, *test.command])
        for tool, flags in SANITIZER_TOOLS.items()
        for test in tests
    ]
    return run_chosen(checks, args, deadline)
