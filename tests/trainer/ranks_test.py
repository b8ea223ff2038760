"""Training under mpirun, on this machine alone."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

from program import PROGRAM, ROOT, SKIPPED, data, layer, main
from wide import WideTest, shipped

SHARED_MEMORY = ["--mca", "btl", "self,vader"]
LOOPBACK = ["--mca", "btl", "self,tcp", "--mca", "btl_tcp_if_include", "lo"]
MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
MPIRUN += ["--mca", "pml", "ob1", "--mca", "oob_tcp_if_include", "lo"]
MPIRUN += ["--mca", "mpi_yield_when_idle", "1"]
# Open MPI leaks.
ENVIRONMENT = os.environ | {"ASAN_OPTIONS": "detect_leaks=0"}
SMOOTH = "--set=adam_epsilon=1e-3"  # Adam would otherwise magnify the rounding of a tiny gradient.

# Between them: every kind of random draw, gradient, sample and metric.
SHIPPED = {
    "rank_lambda": [SMOOTH, "--set=batch_size=7"],
    "rank_pairwise": [SMOOTH, "--set=evaluators[0].type=rankauc"],
    "text_hsigmoid": ["--set=batch_size=23", "--set=gradient_clipping_norm=1"],
    "recommend_softmax": ["--set=batch_size=100", "--set=item_table.drop_rate=0.2"],
    "recommend_bpr": ["--set=feeds.negatives.shared=false", "--set=negatives.size=3"],
    "recommend_next": [
        SMOOTH,
        "--set=negatives.size=8",
        "--set=batch_size=25",
        "--set=early_stopping={}",
        "--set=evaluators[1].type=coverage@1",
    ],
    "tagger_crf": [SMOOTH, "--set=feeds.spelling.buckets=64"],
    "click_through": [SMOOTH, "--set=feeds.categories.buckets=64", "--set=feeds.numbers.bins=4"],
    "multilabel": [SMOOTH],
    "rank_table": ["--set=feeds.numbers.bins=4"],
}


class RanksTest(WideTest):
    def command(self, count, folder, *flags, link=SHARED_MEMORY):
        launcher = [*MPIRUN, *link, "-n", str(count)] if count > 1 else []
        config = [] if any("--config" in flag for flag in flags) else ["--config=net.pbtxt"]
        return [*launcher, PROGRAM, "train", *config, f"--save_dir={folder}", *flags]

    def fit(self, *args, status=0, wrap=lambda command: command, **options):
        done = subprocess.run(
            wrap(self.command(*args, **options)),
            cwd=self.folder,
            env=ENVIRONMENT,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
        )
        self.log = done.stderr
        self.assertEqual(done.returncode, status, done.stderr)
        self.assertNotIn("runtime error", done.stderr)
        return done.stdout

    def start(self, count, *flags):
        """Returns mpirun and its ranks' process ids, once there is a checkpoint."""
        pipes = {"stdin": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
        command = self.command(count, "run", *flags)
        child = subprocess.Popen(command, cwd=self.folder, env=ENVIRONMENT, **pipes)
        self.addCleanup(child.stderr.close)
        self.addCleanup(child.wait)
        self.addCleanup(child.terminate)
        self.assertTrue(any(line.startswith("pass") for line in child.stderr))
        ranks = Path(f"/proc/{child.pid}/task").glob("*/children")
        return child, sorted(int(pid) for path in ranks for pid in path.read_text().split())

    def test_the_schema_comes_from_every_ranks_files(self):
        for part in range(2):
            rows = [{"x": i, "rating": i % 5, "click": i % 2} for i in range(40)]
            for row in rows[::3] if part == 1 else []:
                row.update(x="many", rating=None, day="2024-01-31")
            self.write(f"part{part}.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
        flags = [f"--config={ROOT}/examples/two_tasks/two_tasks.pbtxt", "--train_data=part*"]
        flags += ["--num_passes=1", "--set=valid_share=0", "--set=batch_size=80", "--overwrite"]
        expected = json.loads(self.fit(1, "run", *flags))["train"]
        for buffer in (0, 100):
            found = json.loads(self.fit(2, "run", *flags, f"--set=shuffle_buffer={buffer}"))[
                "train"
            ]
            self.assertRegex(self.log, r"x +number +feature +14 (.|\n)*day +time +feature +66")
            self.assert_near(list(found.values()), list(expected.values()), 1e-4)

    def test_ranks_follow_one_process(self):
        for index, (name, own_flags) in enumerate(SHIPPED.items()):
            flags = [shipped(name), *own_flags, "--num_passes=2", "--overwrite", "--threads=1"]
            flags += ["--set=valid_share=0.2"]
            self.fit(1, "one", *flags)
            for count in (2, 3):
                with self.subTest(name, ranks=count):
                    link = LOOPBACK if (index + count) % 2 else SHARED_MEMORY
                    report = self.fit(count, "many", *flags, link=link)
                    self.assertEqual(report.count("\n"), 1)
                    self.assertEqual(self.log.count("kept pass"), 1)
                    self.assert_same_metrics("many", "one", 2e-4)

    def test_pooled_dropout_noise_and_ranks_with_no_sample(self):
        self.write(
            "all.txt",
            "".join(f"__label__{i % 3} {f'a{i % 3} b ' * (1 + i % 4)}\n" for i in range(21)),
        )
        model = (
            data("text")
            + data("label")
            + layer("steps", "embedding", "text", size=4, drop_rate=0.3)
            + layer("pooled", "average", "steps", drop_rate=0.3)
            + layer("cost", "nce", "pooled", "label")
        )
        self.write(
            "net.pbtxt",
            f'model_config {{ {model} }} data_config {{ format: "fasttext" train_data: "all.txt" }}'
            "opt_config { learning_rate: 0.1 momentum: 0.5 batch_size: 4 } num_passes: 3",
        )
        self.fit(1, "one")
        self.fit(3, "many")
        self.assert_same_metrics("many", "one", 1e-5)

    def test_only_touched_rows_travel(self):
        flags = [shipped("text_hsigmoid"), "--num_passes=1", "--set=batch_size=8"]
        whole_table = ["--set=feeds.text.min_count=1000000", "--set=text.size=131072"]
        self.fit(2, "run", *flags, "--set=feeds.text.word_ngrams=2", *whole_table)
        sent = int(self.log.split("gradients took ")[1].split()[0])
        self.assertLess(0, sent)
        self.assertLess(sent, (self.folder / "run/model.pmodel").stat().st_size / 500)

    def test_batch_normalisation_leaves_one_model(self):
        self.write_job("libsvm", count=420)
        norm = layer("norm", "batch_norm", "h")
        config = (self.folder / "net.pbtxt").read_text().replace('input: "h"', 'input: "norm"')
        self.write("net.pbtxt", config.replace('layers { name: "p"', norm + 'layers { name: "p"'))
        self.fit(3, "run", "--test_data=all.txt", "--set=h.drop_rate=0", "--train_data=part2.txt")
        found = self.measure((self.folder / "all.txt").read_text())
        self.assert_near(list(found.values()), list(self.passes("run")[-1]["test"].values()))

    def test_each_rank_opens_only_its_own_files_and_they_agree(self):
        """Each works in a folder where the others' files are unreadable gzip of the same size."""
        for name in ("csv", "fasttext", "libsvm queries"):
            self.write_job(name)
            still = ["--set=learning_rate=0", "--train_data=part*", "--test_data=part*"]
            still += ["--overwrite"] + ([] if "queries" in name else ["--set=h.drop_rate=0"])
            self.fit(1, "one", *still)
            for rank in range(3):
                self.write(f"{rank}/net.pbtxt", (self.folder / "net.pbtxt").read_bytes())
                for part in range(3):
                    rows = (self.folder / f"part{part}.txt").read_bytes()
                    self.write(
                        f"{rank}/part{part}.txt", rows if part == rank else b"\x1f\x8b" + rows[2:]
                    )

            def in_own_folder(command):
                at = command.index(PROGRAM)
                return [
                    *command[:at],
                    "sh",
                    "-c",
                    'cd $OMPI_COMM_WORLD_RANK; exec "$@"',
                    "-",
                    *command[at:],
                ]

            for stream in ([], ["--set=shuffle_buffer=300"]):
                with self.subTest(name, stream=stream):
                    self.fit(3, "run", *still, *stream, wrap=in_own_folder)
                    self.assert_same_metrics("0/run", "one", 1e-5)

            (self.folder / "2/part0.txt").unlink()
            self.fit(3, "run", *still, wrap=in_own_folder, status=1)
            self.assert_logged("rank 2: part*: this rank finds different files")

    def test_one_streamed_file_follows_one_process(self):
        self.write_job("conll")
        flags = ["--set=shuffle_buffer=500", "--set=valid_share=0.1"]
        self.fit(1, "one", *flags)
        self.fit(2, "many", *flags)
        self.assert_same_metrics("many", "one", 2e-4)

    def test_a_mistake_on_one_rank_or_all_ends_the_job_with_its_cause(self):
        self.write_job("libsvm", count=420)
        self.fit(3, "run", "--set=learning_rat=1", status=1)
        self.assertEqual(self.log.count('Did you mean "learning_rate"'), 1)
        self.fit(2, "run", "--set=learning_rate=3e38", "--set=h.active_type=relu", status=1)
        self.assert_logged("diverged in pass 1", "is the first whose")
        self.write("part2.txt", "1 1:1\n0 1:oops\n")
        self.fit(3, "run", "--train_data=part*", status=1, link=LOOPBACK)
        self.assert_logged('rank 2: part2.txt:2: feature 1 is "oops"')

    def test_a_killed_rank_ends_the_job_and_any_number_of_ranks_resume_it(self):
        self.write_job("libsvm", count=420)
        flags = ["--set=checkpoint_batches=4", "--resume", "--test_data=all.txt"]
        child, ranks = self.start(2, *flags, "--num_passes=100000")
        os.kill(ranks[1], signal.SIGKILL)
        self.assertIn("signal 9", child.communicate(timeout=60)[1])
        self.assertNotEqual(child.returncode, 0)
        flags.append(f"--num_passes={len(self.passes('run')) + 3}")
        self.fit(2, "unbroken", *flags)
        for count in (1, 2, 3):
            shutil.copytree(self.folder / "run", self.folder / f"with{count}")
            self.fit(count, f"with{count}", *flags)
            self.assert_logged("resuming at batch")
            self.assert_same_metrics(f"with{count}", "unbroken", 2e-3)
        self.assertEqual(self.outcome("with2"), self.outcome("unbroken"))

    def test_a_signal_to_one_rank_saves_a_stream_that_fewer_ranks_resume(self):
        self.write_job("fasttext", count=420)
        flags = ["--resume", "--train_data=part*", "--set=shuffle_buffer=50"]
        child, ranks = self.start(3, *flags, "--num_passes=100000")
        time.sleep(0.01)
        os.kill(ranks[2], signal.SIGTERM)
        self.assertIn("stopped after batch", child.communicate(timeout=60)[1])
        self.assertEqual(child.returncode, 128 + signal.SIGTERM)
        flags.append(f"--num_passes={len(self.passes('run')) + 8}")
        shutil.copytree(self.folder / "run", self.folder / "fewer")
        self.fit(3, "run", *flags)
        self.fit(3, "unbroken", *flags)
        self.assertEqual(self.outcome("run")[1], self.outcome("unbroken")[1])
        self.fit(2, "fewer", *flags)
        self.assert_logged("this pass starts again", "resuming at batch 1 ")
        costs = [report["train"]["cost"] for report in self.passes("fewer")]
        self.assertEqual(len(costs), len(self.passes("unbroken")))
        self.assertLess(costs[-1], costs[0] / 2)

    def test_a_launcher_that_mpi_does_not_match_is_an_error(self):
        config = f"--config={ROOT}/configs/svm_hinge.pbtxt"
        self.run_program(
            "train", config, "--save_dir=alone", status=1, env=ENVIRONMENT | {"PMI_SIZE": "2"}
        )
        self.assert_logged("PMI_SIZE=2", "joined only 1 process")
        self.assertFalse((self.folder / "alone").exists())

    def test_neither_the_program_nor_the_library_is_linked_to_mpi(self):
        linked = subprocess.run(["ldd", PROGRAM], capture_output=True, text=True).stdout
        self.assertIn("libpaddle_mini", linked)
        self.assertNotIn("libmpi", linked)


if __name__ == "__main__":
    if not shutil.which("mpirun"):
        print("mpirun is not installed")
        sys.exit(SKIPPED)
    main()
