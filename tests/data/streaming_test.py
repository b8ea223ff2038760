"""Many files, data that is not held, and predicting from a pipe."""

import gzip
import json
import resource
import select
import subprocess
import time

from program import PROGRAM, data, layer, main
from wide import JOBS, PADDING, RANKER, WideTest, libsvm_rows

STREAM = "--set=shuffle_buffer=700"
MIB = 1 << 20


class StreamingTest(WideTest):
    def fit(self, folder, *flags, **options):
        return self.run_program(
            "train", "--config=net.pbtxt", f"--save_dir={folder}", *flags, **options
        )

    def test_many_files_give_the_model_that_one_gives(self):
        for name in JOBS:
            with self.subTest(name):
                self.write_job(name, count=420)
                self.write("part1.txt.gz", gzip.compress((self.folder / "part1.txt").read_bytes()))
                self.fit("one", "--overwrite")
                for files in ("part?.txt", "part0.txt,part1.txt.gz,part[2].txt"):
                    self.fit("many", "--overwrite", f"--train_data={files}")
                    self.assertEqual(self.passes("many"), self.passes("one"))
                    self.assertNotIn("streaming", self.log)

    def test_a_stream_fits_the_same_features_and_has_every_sample_once_a_pass(self):
        """With still weights and no dropout, order does not matter."""
        for name in JOBS:
            with self.subTest(name):
                self.write_job(name)
                still = ["--overwrite", "--set=learning_rate=0", "--test_data=part2.txt"]
                still += [] if "queries" in name else ["--set=h.drop_rate=0"]
                self.fit("held", *still)
                for files in ("all.txt", "part*"):
                    self.fit("streamed", *still, STREAM, f"--train_data={files}")
                    self.assert_logged("with a shuffle_buffer of 700")
                    self.assert_same_metrics("streamed", "held", 1e-5)

    def test_a_stream_learns_holds_out_and_refits(self):
        self.write_job("fasttext")
        flags = ["--set=valid_share=0.2", "--set=early_stopping.refit=true"]
        self.fit("run", STREAM, "--train_data=part*", *flags, "--set=feeds.text.min_count=200")
        self.assert_logged("had been rare or unseen in training")
        self.assertRegex(self.log, r"(?s)on 33\d\d rows.*on 4200 rows")
        self.assertGreater(self.passes("run")[1]["valid"]["precision@1"], 0.9)

    def test_a_stream_that_is_killed_ends_as_an_unbroken_one(self):
        self.write_job("libsvm queries")
        flags = ["--set=shuffle_buffer=90", "--set=batch_size=9", "--train_data=part*"]
        flags += ["--set=checkpoint_batches=7", "--resume"]
        command = [PROGRAM, "train", "--config=net.pbtxt", "--save_dir=run", "--num_passes=9999"]
        pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
        for delay in (0.003, 0.01, 0.006, 0.015):
            with subprocess.Popen([*command, *flags], cwd=self.folder, **pipes) as child:
                self.assertTrue(any(line.startswith("pass") for line in child.stderr))
                time.sleep(delay)
                child.kill()
        flags.append(f"--num_passes={len(self.passes('run')) + 2}")
        self.fit("run", *flags)
        self.assert_logged("resuming at batch")
        self.fit("unbroken", *flags)
        self.assertEqual(self.outcome("run"), self.outcome("unbroken"))
        self.fit("run", *flags, "--train_data=all.txt", status=1)
        self.assert_logged("all.txt: this is not the train_data")
        self.write("part1.txt", (self.folder / "part1.txt").read_text().replace("1:", "2:", 1))
        self.fit("run", *flags, status=1)
        self.assert_logged("part*: this is not the train_data")

    def test_side_files_are_read_in_step(self):
        self.write_job("libsvm queries")
        self.write("net.pbtxt", (self.folder / "net.pbtxt").read_text().replace(RANKER, WEIGHTED))
        weights = [1 + query % 4 for query in range(600)]
        self.write("all.txt.weight", "".join(f"{weight}\n" * 7 for weight in weights))
        self.write("plain.txt", "".join(libsvm_rows(4200)))
        self.write("plain.txt.query", "7\n" * 600)
        self.write("plain.txt.weight", "".join(f"{weight}\n" for weight in weights))
        self.fit("held", "--set=learning_rate=0")
        self.fit("streamed", "--set=learning_rate=0", STREAM, "--train_data=plain*")
        self.assert_same_metrics("streamed", "held", 1e-5)

    def test_mistakes_name_the_file_and_the_line(self):
        self.write_job("csv", count=420)
        self.write("odd.txt", "size,kind,label\n1,a,0\n")
        self.write("bad.txt", "label,note,kind,size\n0,,a,1\n1,,b,big\n")
        for stream in ([], [STREAM]):
            for files, phrase in (
                ("part0.txt,odd.txt", "odd.txt:2: this file has the columns size, kind, label"),
                ("part*,bad.txt", 'bad.txt:3: the column "size" is "big"'),
                ("part*,none.txt", "none.txt: cannot read"),
                ("none*", "none*: no file matches"),
                ("part*,part1.txt", "names part1.txt twice"),
            ):
                self.fit("run", f"--train_data={files}", *stream, status=1)
                self.assert_logged(phrase)
        self.write_job("libsvm queries", count=420)
        self.write("all.txt", "1 qid:1 1:1\n0 qid:2 1:2\n0 qid:1 1:3\n")
        self.fit("run", STREAM, status=1)
        self.assert_logged("all.txt:3:", "sort the file by qid")
        lines = (f"{grade} qid:{qid} 1:1 # {PADDING}\n" for grade in (1, 0) for qid in range(3000))
        self.write("all.txt", "".join(lines))
        self.fit("run", STREAM, status=1)
        self.assert_logged('all.txt:3001: query "0" began earlier')
        self.fit("run", "--set=shuffle_buffer=0")

    def test_only_the_first_part_of_a_table_needs_its_header(self):
        self.write_job("csv", count=420)
        self.fit("one")
        self.write("part1.txt", (self.folder / "part1.txt").read_text().split("\n", 1)[1])
        self.fit("many", "--train_data=part*")
        self.assertEqual(self.passes("many"), self.passes("one"))

    def test_a_file_five_times_the_memory_cap_trains_tests_and_predicts(self):
        cap = 32 * MIB

        def capped():
            resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
            resource.setrlimit(resource.RLIMIT_STACK, (MIB, MIB))

        if subprocess.run([PROGRAM, "layers"], capture_output=True, preexec_fn=capped).returncode:
            self.skipTest("this build cannot start under the cap")
        self.write_job("libsvm")
        block = (self.folder / "all.txt").read_bytes()
        copies = 5 * cap // len(block) + 1
        self.write("large.txt", block * copies)
        self.fit("run", "--train_data=large.txt", "--num_passes=1", preexec_fn=capped)
        self.assert_logged(f"on {4200 * copies} rows", "streaming")
        small, large = (
            json.loads(
                self.run_program("test", "--model=run", "--threads=1", flag, preexec_fn=capped)
            )
            for flag in ("--test_data=all.txt", "--test_data=large.txt")
        )
        self.assertGreater(large["accuracy"], 0.5)
        self.assert_near(list(large.values()), list(small.values()))
        flags = ["--model=run", "--threads=1", "--data=large.txt", "--top_k=1"]
        output = self.run_program("predict", *flags, preexec_fn=capped)
        self.assertEqual(output.count("\n"), 4200 * copies)

    def test_predict_answers_each_row_of_a_pipe_as_it_comes(self):
        for name, (_, _, make_rows, header) in JOBS.items():
            with self.subTest(name):
                self.write_job(name, count=420)
                self.fit("run", "--overwrite")
                expected = self.run_program("predict", "--model=run", "--data=all.txt")
                command = [PROGRAM, "predict", "--model=run", "--data=-"]
                pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
                with subprocess.Popen(command, cwd=self.folder, **pipes) as child:
                    child.stdin.write(header.encode())
                    answers = b""
                    for row in list(make_rows(420))[:4]:
                        child.stdin.write(row.encode())
                        self.assertTrue(select.select([child.stdout], [], [], 30)[0], "no answer")
                        answers += child.stdout.read(1 << 16)
                    child.stdin.close()
                self.assertEqual(child.returncode, 0)
                self.assertTrue(answers and expected.startswith(answers.decode()))

    def test_predict_reads_gzip_from_a_pipe_and_sums_its_notes(self):
        self.write_job("libsvm")
        self.fit("run", "--train_data=part0.txt")
        expected = self.run_program("predict", "--model=run", "--data=all.txt")
        self.assertEqual(self.log.count("left out"), 1)
        self.assert_logged("left out 3570 values")
        parts = (gzip.compress((self.folder / f"part{i}.txt").read_bytes()) for i in range(3))
        with (self.folder / self.write("parts.gz", b"".join(parts) + b"\n")).open() as file:
            found = self.run_program("predict", "--model=run", "--data=-", stdin=file)
        self.assertEqual(found, expected)


WEIGHTED = (
    data("x")
    + data("label")
    + data("weight")
    + layer("s", "fc", "x", size=1)
    + layer("cost", "square_error", "s", "label", "weight")
    + 'evaluators { type: "ndcg" }'
)

if __name__ == "__main__":
    main()
