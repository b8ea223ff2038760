"""A run's status and files can be believed whatever happens to its folder, data or process."""

import os
import pty
import re
import signal
import subprocess

from program import PROGRAM, ROOT, ProgramTest, data, layer, main

HUBER = ["train", f"--config={ROOT}/configs/regression_huber.pbtxt", "--save_dir=run"]
SVM = ["train", f"--config={ROOT}/configs/svm_hinge.pbtxt", "--save_dir=run"]
TABLE = f"{ROOT}/configs/samples/synthetic_table.csv"
# Pass 1 is best on these, as they contradict the training data.
CONTRARY = ["--train_data=train.txt", "--valid_data=valid.txt", "--set=early_stopping.metric=cost"]


class RunFaultsTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.model = self.folder / "run/model.pmodel"

    def start_on_terminal(self, *args):
        """Gives the child, and a function that reads its log up to a pattern."""
        ours, theirs = pty.openpty()
        child = subprocess.Popen(
            [PROGRAM, *args], cwd=self.folder, stdout=subprocess.DEVNULL, stderr=theirs
        )
        os.close(theirs)
        for clean_up in (lambda: os.close(ours), child.wait, child.kill):
            self.addCleanup(clean_up)
        self.log = ""

        def read_until(pattern):
            while not re.search(pattern, self.log):
                try:
                    self.log += os.read(ours, 4096).decode()
                except OSError:
                    self.fail(f"it ended without {pattern}: {self.log}")

        return child, read_until

    def damage_model(self):
        contents = bytearray(self.model.read_bytes())
        contents[-20] ^= 1
        self.model.write_bytes(contents)

    def test_long_validation_and_testing_show_a_bar_and_a_signal_saves_the_pass(self):
        wide = layer("h1", "fc", "x", size=1500) + layer("h2", "fc", "h1", size=1500)
        model = data("x") + data("y") + wide + layer("p", "fc", "h2", size=1)
        rows = "1 1:1\n0 1:2\n"
        self.train(model + layer("cost", "hinge_loss", "p", "y"), rows, "--num_passes=1")
        self.write("long.txt", rows * 500_000)
        _, read_until = self.start_on_terminal(
            "test", "--model=run", "--test_data=long.txt", "--threads=1"
        )
        read_until(r"testing \[[#.]+\] \d+%")
        child, read_until = self.start_on_terminal(
            "train", "--config=net.pbtxt", "--valid_data=long.txt", "--overwrite", "--threads=1"
        )
        read_until(r"validating pass 1 \[[#.]+\] \d+%")
        child.send_signal(signal.SIGTERM)
        read_until("stopped after batch 1 of pass 1, and saved")
        self.assertEqual(child.wait(), 128 + signal.SIGTERM)

    def test_a_finished_runs_model_is_made_again_from_its_checkpoint(self):
        self.run_program(*HUBER)
        whole = self.model.read_bytes()
        for harm in (self.damage_model, self.model.unlink):
            harm()
            self.run_program(*HUBER, "--resume")
            self.assertTrue(self.model.read_bytes() == whole)

    def test_a_lost_model_that_no_checkpoint_has_is_not_said_to_be_kept(self):
        self.write("train.txt", "1 1:1\n-1 2:1\n")
        self.write("valid.txt", "-1 1:1\n1 2:1\n")
        self.run_program(*SVM, *CONTRARY, "--num_passes=3")
        self.assert_logged("kept pass 1")
        for harm in (self.damage_model, self.model.unlink):
            harm()
            self.run_program(*SVM, *CONTRARY, "--num_passes=3", "--resume", status=1)
            self.assert_logged("missing or damaged")
        self.run_program(*SVM, *CONTRARY, "--num_passes=5", "--resume")
        self.assert_logged("warning: ", "kept pass 4")
        self.predict("1:1\n")

    def test_an_earlier_runs_model_cannot_be_taken_for_that_of_a_stopped_one(self):
        self.run_program(*HUBER)
        again = [*HUBER, "--init_model_path=run", "--overwrite", "--num_passes=1000000"]
        child, read_until = self.start_on_terminal(*again)
        read_until("pass 2/")
        child.send_signal(signal.SIGINT)
        read_until("and saved")
        child.wait()
        self.run_program("predict", "--model=run", f"--data={TABLE}", status=1)
        self.assert_logged("--resume")
        self.run_program(*HUBER, "--init_model_path=run", "--overwrite", "--num_passes=2")
        self.assertEqual(
            [path.name for path in sorted(self.folder.glob("run/*.pmodel"))],
            ["checkpoint.pmodel", "model.pmodel"],
        )

    def test_a_streamed_file_may_be_touched_but_not_changed(self):
        rows = "1 1:1\n-1 2:1\n" * 50
        self.write("train.txt", rows)
        flags = ["--train_data=train.txt", "--set=shuffle_buffer=10", "--num_passes=100000000"]
        child, read_until = self.start_on_terminal(*SVM, *flags)
        read_until("pass 2/")
        os.replace(self.folder / self.write("copy.txt", rows), self.folder / "train.txt")
        # A terminal holds only so much of the log, so this is well after the change.
        read_until(f"pass {self.log.count('pass ') + 2000}/")
        os.replace(
            self.folder / self.write("other.txt", rows.replace("2:1", "2:3")),
            self.folder / "train.txt",
        )
        read_until("train.txt: it has changed since this run began")
        self.assertEqual(child.wait(), 1)

    def test_a_folder_that_takes_no_files_is_found_before_any_data_is_read(self):
        # Even root can make no file in this one.
        self.run_program(*SVM, "--save_dir=/proc/self/fd", "--train_data=absent.txt", status=1)
        self.assert_logged("cannot write in the folder")

    def test_a_misnamed_metric_is_found_before_the_first_pass(self):
        self.run_program(*HUBER, "--set=early_stopping.metric=mea", status=1)
        self.assert_logged('no metric is named "mea"')
        self.assertNotIn("training ", self.log)

    def test_a_model_that_is_worse_than_a_constant_gets_a_warning(self):
        for flags in (
            [],
            ["--set=valid_share=0"],
            ["--set=valid_share=0", "--set=shuffle_buffer=9"],
        ):
            self.run_program(*HUBER, "--overwrite", "--set=learning_rate=1000", *flags)
            self.assertRegex(self.log.splitlines()[-1], "^warning: .* always guessing the median")


if __name__ == "__main__":
    main()
