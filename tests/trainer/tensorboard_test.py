import json
import os
import subprocess
import sys

from program import ROOT, SKIPPED, ProgramTest, main

PYTHON = os.environ.get("PM_TEST_PYTHON", sys.executable)
READER = """
import json
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
events = EventAccumulator("run").Reload()
tags = events.Tags()["scalars"]
print(json.dumps({tag: [(e.step, e.value) for e in events.Scalars(tag)] for tag in tags}))
"""


class TensorBoardTest(ProgramTest):
    def rank(self, *flags):
        config = f"--config={ROOT}/configs/rank_lambda.pbtxt"
        self.run_program("train", config, "--save_dir=run", *flags)

    def assert_charts_match_the_metrics(self, count):
        output = subprocess.check_output([PYTHON, "-c", READER], cwd=self.folder)
        charts = json.loads(output)
        lines = (self.folder / "run/metrics.jsonl").read_text().splitlines()
        self.assertEqual(set(charts), {"cost/train", "cost/test", "ndcg@10/test", "seconds/train"})
        for metric, part in (("cost", "train"), ("ndcg@10", "test")):
            steps, values = zip(*charts[f"{metric}/{part}"], strict=True)
            self.assertEqual(steps, tuple(range(1, count + 1)))
            self.assert_near(values, [json.loads(line)[part][metric] for line in lines])

    def test_each_pass_is_read_once_after_resuming_and_overwriting(self):
        self.rank("--num_passes=2")
        # As if it had been killed after its last event, which it then writes again.
        log = self.folder / "run/metrics.jsonl"
        log.write_bytes(log.read_bytes()[:-5])
        self.rank("--num_passes=4", "--resume")
        self.assert_charts_match_the_metrics(4)
        self.rank("--num_passes=3", "--seed=2", "--overwrite")
        self.assert_charts_match_the_metrics(3)

    def test_passes_that_ran_ahead_of_the_checkpoint_are_dropped(self):
        checkpoint = self.folder / "run/checkpoint.pmodel"
        self.rank("--num_passes=2")
        earlier = checkpoint.read_bytes()
        self.rank("--num_passes=6", "--resume")
        for passes in (4, 2):
            checkpoint.write_bytes(earlier)
            self.rank(f"--num_passes={passes}", "--resume")
            self.assert_charts_match_the_metrics(passes)


if __name__ == "__main__":
    if subprocess.run([PYTHON, "-c", "import tensorboard"], capture_output=True).returncode != 0:
        print(f"{PYTHON} has no tensorboard; ./dev test installs it.")
        sys.exit(SKIPPED)
    main()
