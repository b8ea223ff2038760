"""Any number of threads reads, encodes and predicts as one does."""

import gzip
import subprocess

from program import PROGRAM, main
from wide import JOBS, WideTest

THREADS = (1, 2, 7)


class ParsingThreadsTest(WideTest):
    def same_for_all(self, *args, status=0):
        """Returns what was printed."""
        outcomes = [
            (self.run_program(*args, f"--threads={count}", status=status), self.log)
            for count in THREADS
        ]
        for other in outcomes[1:]:
            self.assertTrue(other == outcomes[0], f"{other[1]} differs from {outcomes[0][1]}")
        return outcomes[0][0]

    def prepare(self, name, *flags):
        self.write_job(name)
        self.run_program("train", "--config=net.pbtxt", "--save_dir=run", "--overwrite", *flags)
        return (self.folder / "all.txt").read_bytes().splitlines(keepends=True)

    def test_fitting_gives_the_same_model(self):
        for name in JOBS:
            self.write_job(name)
            for buffer in (0, 50):
                with self.subTest(name, buffer=buffer):
                    flags = ["--set=learning_rate=0", f"--set=shuffle_buffer={buffer}"]
                    flags += ["--num_passes=1", "--overwrite"]
                    models = set()
                    for count in THREADS:
                        run = ["--config=net.pbtxt", "--save_dir=run", f"--threads={count}"]
                        self.run_program("train", *run, *flags)
                        models.add((self.folder / "run/model.pmodel").read_bytes())
                    self.assertEqual(len(models), 1)

    def test_predictions_and_notes_are_the_same_and_in_order(self):
        for name in ("libsvm", "libsvm queries", "csv", "fasttext"):
            with self.subTest(name):
                lines = self.prepare(name)
                whole = self.same_for_all("predict", "--model=run", "--data=all.txt").splitlines()
                self.assertEqual(len(whole), 4200)
                header = lines[:1] if name == "csv" else []
                last = self.predict(b"".join(header + lines[-1:]))[0]
                self.assert_near(*([float(v) for v in row] for row in (whole[-1].split(), last)))
                spaced = (line + b"\n" * (row % 500 == 1) for row, line in enumerate(lines))
                self.write("odd.gz", gzip.compress(b"".join(spaced).replace(b"c1", b"new"), 1))
                self.same_for_all("predict", "--model=run", "--data=odd.gz")

    def test_a_cell_of_very_many_lines_that_look_like_rows_stays_one_cell(self):
        self.prepare("csv")
        rows = ["1,c1,short,0\n"] * 9000
        for place in (4000, 4001, 8000):
            rows[place] = '2,c2,"' + "3,c3,inside,1\n" * 20000 + '",1\n'
        self.write("long.csv", "size,kind,note,label\n" + "".join(rows))
        printed = self.same_for_all("predict", "--model=run", "--data=long.csv", "--id_column=size")
        sizes = [line[0] for line in printed.splitlines()]
        self.assertEqual(sizes, [row[0] for row in rows])

    def test_the_first_mistake_is_the_one_named(self):
        mistakes = {
            "libsvm": (b"1 1:oops\n", b"1 qid:3 1:1\n", b"1 1:1 # caf\xe9\n"),
            "csv": (b"1,c1\n", b'1,c1,"open,1\n', b"1,caf\xe9,x,1\n"),
        }
        for name, kinds in mistakes.items():
            lines = self.prepare(name)
            for first, second in zip(kinds, kinds[1:] + kinds[:1], strict=True):
                with self.subTest(name, first=first):
                    parts = [*lines[:2401], first, *lines[2401:2521], second, *lines[2521:]]
                    self.write("bad.txt", b"".join(parts))
                    printed = self.same_for_all(
                        "predict", "--model=run", "--data=bad.txt", status=1
                    )
                    self.assert_logged("bad.txt:2402: ")
                    self.assertGreater(len(printed.splitlines()), 1000)

    def test_mistakes_in_encoding_and_predicting_are_named_alike(self):
        self.prepare("csv", "--set=h.active_type=square")
        for bad, phrase in (("oops", "needs a finite number"), ("1e30", "is not finite")):
            rows = [f"{bad if row in (7000, 19000) else 1},c1,\n" for row in range(20000)]
            self.write("bad.txt", "size,kind,note\n" + "".join(rows))
            self.same_for_all("predict", "--model=run", "--data=bad.txt", status=1)
            self.assert_logged("bad.txt:7002: ", phrase)

    def test_a_denormal_is_read_alike(self):
        self.write_job("libsvm")
        self.write("all.txt", "0 1:1e-40\n1 1:1\n" * 20000)
        train = ["train", "--config=net.pbtxt", "--save_dir=run", "--resume", "--num_passes=1"]
        for count in THREADS:
            self.run_program(*train, f"--threads={count}")
        self.assert_logged("this run ended after 1 pass")

    def test_a_pipe_is_answered_while_it_is_open(self):
        lines = self.prepare("libsvm")[:400]
        command = [PROGRAM, "predict", "--model=run", "--data=-", "--threads=3"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(command, cwd=self.folder, **pipes) as child:
            child.stdin.write(b"".join(lines))
            child.stdin.flush()
            self.assertTrue(all(child.stdout.readline() for _ in lines))


if __name__ == "__main__":
    main()
