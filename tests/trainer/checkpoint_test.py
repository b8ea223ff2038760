import json
import random
import shutil
import signal
import subprocess
import time

from program import PROGRAM, ROOT, ProgramTest, main

SAMPLE = ROOT / "configs/samples/synthetic_rank"
TRAIN = [
    "train",
    f"--config={ROOT}/configs/rank_lambda.pbtxt",
    "--threads=1",
    "--set=learning_rate_schedule=constant",
    "--set=hidden1.size=8",
    "--set=hidden2.size=4",
]


class CheckpointTest(ProgramTest):
    def rank(self, *flags, folder="run", status=0):
        return self.run_program(*TRAIN, f"--save_dir={folder}", *flags, status=status)

    def outcome(self, folder="run"):
        lines = (self.folder / folder / "metrics.jsonl").read_text().splitlines()
        passes = [json.loads(line) | {"train_seconds": 0} for line in lines]
        return passes, (self.folder / folder / "model.pmodel").read_bytes()

    def stamps(self):
        return {path.name: path.stat().st_mtime_ns for path in (self.folder / "run").iterdir()}

    def start(self, *flags):
        """Returns once the run is training, or has ended."""
        command = [PROGRAM, *TRAIN, "--save_dir=run", *flags]
        child = subprocess.Popen(
            command, cwd=self.folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        )
        self.addCleanup(child.stderr.close)
        self.addCleanup(child.wait)
        self.addCleanup(child.kill)
        any(line.startswith("training") for line in child.stderr)
        return child

    def test_a_run_killed_at_any_moment_ends_as_an_unbroken_one(self):
        self.assert_kills_change_nothing("--num_passes=60", "--set=checkpoint_batches=3")

    def test_so_does_one_whose_log_runs_ahead_of_its_checkpoint(self):
        self.rank("--num_passes=2", f"--valid_data={SAMPLE}.test")
        self.assert_kills_change_nothing("--num_passes=200")

    def assert_kills_change_nothing(self, *flags):
        flags = [*flags, f"--valid_data={SAMPLE}.test"]
        self.rank(*flags, folder="unbroken")
        moments, ends = random.Random(1), []
        for _ in range(12):
            child = self.start(*flags, "--resume")
            time.sleep(moments.uniform(0, 0.02))
            child.kill()
            ends.append(child.wait())
        self.assertIn(-signal.SIGKILL, ends)
        self.assertLessEqual(set(ends), {0, -signal.SIGKILL})
        self.rank(*flags, "--resume")
        self.assertEqual(self.outcome(), self.outcome("unbroken"))
        self.assertEqual(list(self.folder.glob("run/*.partial")), [])

    def test_what_a_kill_left_unwritten_after_the_checkpoint_is_written(self):
        self.rank("--num_passes=2")
        shutil.copytree(self.folder / "run", self.folder / "before")
        self.rank("--num_passes=3", "--resume")
        whole = self.outcome()
        for torn_line in (b"", b'{"pass": 3, "tra'):
            shutil.copy(self.folder / "before/model.pmodel", self.folder / "run")
            earlier_lines = (self.folder / "before/metrics.jsonl").read_bytes()
            self.write("run/metrics.jsonl", earlier_lines + torn_line)
            self.rank("--num_passes=3", "--resume")
            self.assertEqual(self.outcome(), whole)

    def test_a_signal_saves_and_says_how_to_go_on(self):
        for number in (signal.SIGINT, signal.SIGTERM):
            child = self.start("--num_passes=1000000", "--resume")
            child.send_signal(number)
            child.send_signal(number)  # As `timeout` does.
            self.assertRegex(child.stderr.read(), "stopped after batch .* --resume")
            self.assertEqual(child.wait(), 128 + number)
        log = self.folder / "run/metrics.jsonl"
        passes = f"--num_passes={len(log.read_text().splitlines()) + 2}"
        self.rank(passes, "--resume")
        self.rank(passes, folder="unbroken")
        self.assertEqual(self.outcome(), self.outcome("unbroken"))

    def test_a_finished_run_is_left_alone_until_it_is_given_more_passes(self):
        kept = self.rank("--num_passes=2", "--resume")
        before = self.stamps()
        for passes in (1, 2):
            self.assertEqual(self.rank(f"--num_passes={passes}", "--resume"), kept)
        self.rank("--num_passes=4", status=1)
        self.assert_logged("--resume", "--overwrite")
        self.assertEqual(self.stamps(), before)
        self.rank("--num_passes=4", "--resume")
        self.rank("--num_passes=4", folder="unbroken")
        self.assertEqual(self.outcome(), self.outcome("unbroken"))

    def test_a_model_without_its_checkpoint_is_not_overwritten_by_resume(self):
        self.rank("--num_passes=1")
        (self.folder / "run/checkpoint.pmodel").unlink()
        self.rank("--resume", status=1)
        self.assert_logged("no checkpoint", "--overwrite")

    def test_a_changed_config_or_data_file_is_noticed(self):
        rows = SAMPLE.with_suffix(".train").read_text()
        flags = ["--train_data=rows.txt", "--num_passes=1", "--resume"]
        self.write("rows.txt", rows)
        self.rank(*flags)
        before = self.stamps()
        self.rank(*flags, "--set=batch_size=3", status=1)
        self.assert_logged("--set: the config has changed", "batch_size: 16 -> 3")
        self.rank(*flags, "--seed=2", status=1)
        self.rank(*flags, "--test_data=rows.txt", status=1)
        self.assert_logged("rows.txt: this is not the test_data")
        self.write("rows.txt", rows.replace(" 1:", " 1:1", 1).replace(":1-", ":1"))
        self.rank(*flags, status=1)
        self.assert_logged("rows.txt: this is not the train_data")
        self.assertEqual(self.stamps(), before)
        self.rank(*flags, "--overwrite")
        self.assert_logged("starts from the beginning")

    def test_moved_or_resaved_data_and_other_threads_are_no_change(self):
        self.rank(f"--train_data={SAMPLE}.train", "--num_passes=1")
        self.write("copy.txt", SAMPLE.with_suffix(".train").read_text().replace("\n", "\r\n"))
        self.rank("--train_data=copy.txt", "--num_passes=2", "--threads=2", "--resume")
        self.assert_logged("began on 1 thread", "kept pass 2")

    def test_a_refit_cannot_be_given_more_passes(self):
        flags = ["--set=valid_share=0.2", "--set=refit=true", "--resume"]
        kept = self.rank(*flags, "--num_passes=2")
        self.assertEqual(self.rank(*flags, "--num_passes=2"), kept)
        self.rank(*flags, "--num_passes=3", status=1)
        self.assert_logged("has begun its refit")

    def test_two_runs_cannot_share_a_folder(self):
        first = self.start("--num_passes=1000000")
        self.rank("--overwrite", status=1)
        self.assert_logged("another run is using")
        first.kill()
        first.wait()
        self.rank("--overwrite", "--num_passes=1")

    def test_a_failed_start_leaves_no_folder(self):
        self.rank("--train_data=absent", folder="new/run", status=1)
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_a_checkpoint_predicts_as_its_model_and_a_damaged_one_is_refused(self):
        self.rank("--num_passes=1")
        answers = {
            self.run_program("predict", f"--model=run/{name}.pmodel", f"--data={SAMPLE}.test")
            for name in ("model", "checkpoint")
        }
        self.assertEqual(len(answers), 1)
        whole = (self.folder / "run/checkpoint.pmodel").read_bytes()
        self.write("run/checkpoint.pmodel", whole[:-20] + bytes([whole[-20] ^ 1]) + whole[-19:])
        self.rank("--resume", status=1)
        self.assert_logged("checkpoint.pmodel", "damaged")
        shutil.copy(self.folder / "run/model.pmodel", self.folder / "run/checkpoint.pmodel")
        self.rank("--resume", status=1)
        self.assert_logged("does not say where its run stopped")

    def test_the_last_good_checkpoint_survives_divergence(self):
        flags = ["--set=learning_method=momentum", "--set=learning_rate=1e6"]
        for _ in range(2):
            self.rank(*flags, "--set=checkpoint_batches=1", "--resume", status=1)
            self.assertRegex(self.log, r'diverged in pass \d+, batch \d+: layer "\w+"')
        self.assert_logged("resuming at")
        self.run_program("show", "--model=run/checkpoint.pmodel")


if __name__ == "__main__":
    main()
