"""The GPU kit reports what happened to each check, and a hang costs it only a time limit."""

import os
import sys
import time
from pathlib import Path

from program import ROOT, ProgramTest, main

sys.path.append(str(ROOT / "bench"))

from gpu_kit.benchmarks import loses_quality  # noqa: E402
from gpu_kit.checks import Check, run_checks, summarise  # noqa: E402
from measure import OutOfTime, Run, run_child  # noqa: E402
from report import Comparison  # noqa: E402
from workloads import Peer  # noqa: E402


def run_scripts(*scripts, jobs=1, seconds=60, time_limit=60):
    checks = [Check("shell", script, ["sh", "-c", script]) for script in scripts]
    return run_checks(checks, jobs, time.monotonic() + seconds, time_limit)


def outcomes(results):
    return [result.outcome for result in results]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


class GpuKitTest(ProgramTest):
    def test_only_checks_that_all_ran_and_passed_are_a_pass(self):
        results = run_scripts(
            "true",
            "echo '[  SKIPPED ] Dense.Sums/gpu'",
            "echo 'OK (skipped=1)' >&2",
            "echo Invalid $((2 + 2))-byte write; exit 1",
            jobs=2,
        )
        self.assertEqual(outcomes(results), ["passed", "skipped", "skipped", "FAILED"])
        verdicts = [summarise(results[:count]).verdict for count in (0, 1, 3, 4)]
        self.assertEqual(verdicts, ["incomplete", "passed", "incomplete", "FAILED"])
        self.assertIn("Invalid 4-byte write", summarise(results).details)

    def test_a_hang_is_stopped_with_its_children_and_the_next_check_runs(self):
        hung, after = run_scripts("sleep 600 & echo $!; wait", "true", time_limit=1)
        self.assertEqual(outcomes([hung, after]), ["out of time", "passed"])
        deadline = time.monotonic() + 10
        while is_running(int(hung.log)):
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.01)

    def test_nothing_starts_after_the_deadline(self):
        self.assertEqual(outcomes(run_scripts("true", seconds=0)), ["not run"])

    def test_each_check_keeps_to_its_share_of_the_cores(self):
        cores = os.sched_getaffinity(0)
        script = "env -u OMP_NUM_THREADS nproc"
        self.assertEqual(run_scripts(script, jobs=len(cores))[0].log, "1\n")
        self.assertEqual(os.sched_getaffinity(0), cores)

    def test_a_benchmark_that_hangs_is_stopped(self):
        with self.assertRaises(OutOfTime):
            run_child(["sleep", "600"], time_limit=0.05)

    def test_a_broken_model_is_noticed(self):
        for quality, broken in ((0.85, False), (0.5, True), (float("nan"), True)):
            peers = {Peer("PyTorch", "mlp_torch", 1): [Run(1, 1, 0.88, 1, 1)]}
            comparison = Comparison("mlp", "accuracy", [Run(1, 1, quality, 1, 1)], peers)
            self.assertEqual(loses_quality(comparison), broken)


if __name__ == "__main__":
    main()
