"""Runs bench/gpu_counts.py on small files of its own."""

import subprocess
import sys

from program import PROGRAM, ROOT, ProgramTest, main

SCRIPT = ROOT / "bench/gpu_counts.py"


class GpuCounts(ProgramTest):
    def count(self, *flags):
        command = [sys.executable, "-B", SCRIPT, f"--program={PROGRAM}", *flags]
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True)

    def test_reports_the_launches_and_the_replays(self):
        for name in ("a9a/a9a", "a9a/a9a.t"):
            self.write(name, "+1 1:1 3:1\n-1 2:1 4:1\n" * 80)
        done = self.count("--configs=svm_hinge", "--data_dir=.")
        self.assertEqual(done.returncode, 0, done.stderr)
        # The five batches have one shape. If the first test grows a buffer that is older than the
        # graph, one more step runs before the next is recorded.
        self.assertRegex(
            done.stdout, r"[45] of the second pass's 5 steps \((80|100)%\) were replays"
        )
        costs = [line.split() for line in done.stdout.splitlines() if "CostKernel<Hinge>" in line]
        # The cost has a warp for each row: 32 in training, and all 160 in the test.
        self.assertEqual([cost[:3] for cost in costs], [["train", "1", "32"], ["test", "1", "160"]])

    def test_says_which_data_is_missing(self):
        self.assertIn("svm_hinge: skipped, as a9a/a9a", self.count("--configs=svm_hinge").stdout)

    def test_knows_every_shipped_config(self):
        names = ",".join(config.stem for config in (ROOT / "configs").glob("*.pbtxt"))
        done = self.count(f"--configs={names}", "--check")
        self.assertEqual(done.returncode, 0, done.stderr)


if __name__ == "__main__":
    main()
