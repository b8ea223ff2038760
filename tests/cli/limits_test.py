"""What is past a limit is refused by name, before memory is taken for it."""

import gzip
import os
import re
import resource
import subprocess

from program import PROGRAM, ProgramTest, data, layer, main

MIB = 1 << 20
LINEAR = data("x") + data("y") + layer("p", "fc", "x") + layer("cost", "square_error", "p", "y")
WIDE = LINEAR.replace('input: "x"', 'input: "h"') + layer("h", "fc", "x", size=1_000_000)
TREE = data("x") + data("y") + layer("cost", "hsigmoid", "x", "y", options={"tree": "huffman"})
TABLE = 'format: "csv" feeds { layer: "x" encoder: "numbers" bins: 1000 }'
TEXT = 'format: "fasttext" feeds { layer: "x" word_ngrams: 2 buckets: 500000000 idf: true }'
FAR = "0 1:1\n1 1000000000:1\n"

# The model, the data, its settings, flags, and what the message has to say.
TOO_LARGE = [
    (LINEAR, FAR, "", [], "1000000000 x 1"),
    (LINEAR, FAR, "", ["--set=feeds.x.scaling=max_abs"], "scaling 2 rows"),
    (LINEAR, FAR, "", ["--set=x.form=dense"], "writing out 2 rows"),
    (
        WIDE,
        "1 1:1\n0 1:2\n" * 500,
        "",
        ["--set=batch_size=1000"],
        'layer "h" (fc): a batch of 1000 rows',
    ),
    (TREE, "0 1:1\n1 1:2\n", "", ["--set=y.size=1000000000"], "Huffman tree"),
    (TREE, "0 1:1\n999999999 1:2\n", "", ["--set=y.size=1000000000"], "counting its classes"),
    (TREE, "__label__a b\n__label__c d\n", TEXT, [], "fewer buckets"),
]


class LimitsTest(ProgramTest):
    cap = None

    def run_program(self, *args, **options):
        def set_cap():
            if self.cap:
                resource.setrlimit(self.cap[0], (self.cap[1], self.cap[1]))

        return super().run_program(*args, "--threads=1", preexec_fn=set_cap, timeout=60, **options)

    def test_bins_take_no_memory_until_their_batch(self):
        self.cap = resource.RLIMIT_RSS, 600 * MIB  # Written out, they would take 765 MiB.
        rows = "a,y\n" + "".join(f"{i},{i % 2}\n" for i in range(200_000))
        self.train(LINEAR, rows, "--num_passes=1", "--set=batch_size=256", data_settings=TABLE)
        self.assert_logged("1003 weights on 200000 rows")

    def assert_large_jobs_are_refused(self, kind):
        self.cap = kind, 600 * MIB
        self.train(LINEAR, "0 1:1\n1 100000:1\n", "--num_passes=1")
        for model, rows, settings, flags, phrase in TOO_LARGE:
            with self.subTest(phrase):
                settings = settings or 'format: "libsvm"'
                self.train(model, rows, *flags, data_settings=settings, status=1)
                self.assert_logged(phrase, "there are only 600 MiB")

    def test_under_a_limit_on_resident_memory(self):
        self.assert_large_jobs_are_refused(resource.RLIMIT_RSS)

    def test_under_a_limit_on_address_space(self):
        trial = subprocess.run(
            ["sh", "-c", 'ulimit -v 600000; exec "$0" --version', PROGRAM], capture_output=True
        )
        if trial.returncode != 0 or os.environ.get("PM_TEST_ON_GPU"):
            self.skipTest("this build cannot start in 600 MiB of address space")
        self.assert_large_jobs_are_refused(resource.RLIMIT_AS)

    def test_a_small_gzip_of_a_file_too_large_for_memory(self):
        self.cap = resource.RLIMIT_RSS, 2 * MIB
        rows = gzip.compress(b"0 1:2\n1 1:1 # " + b"x" * MIB + b"\n") * 10
        self.train(LINEAR, rows, "--num_passes=1")
        self.assert_logged("streaming")
        self.train(LINEAR, rows, "--set=split_by_time=label", status=1)
        self.assert_logged("train.txt: ", "there are only 2 MiB")

    def test_the_longest_line(self):
        self.train(LINEAR, gzip.compress(b"1" * MIB) * 258, status=1)
        self.assert_logged("train.txt:1: ", "256 MiB")

    def test_the_most_layers(self):
        chain = "".join(layer(f"c{i + 1}", "addto", f"c{i}") for i in range(10_000))
        self.train(LINEAR + data("c0") + chain, "1 1:1\n", status=1)
        self.assert_logged("10005 layers", "from 1 to 10000")


class ThreadCountTest(ProgramTest):
    def threads_under(self, **variables):
        self.write("train.txt", "0 1:1\n1 2:1\n")
        self.write("net.pbtxt", f"model_config {{ {LINEAR} }} opt_config {{ learning_rate: 0.1 }}")
        plain = {name: value for name, value in os.environ.items() if "OMP_" not in name}
        flags = ["--train_data=train.txt", "--set=format=libsvm", "--save_dir=run", "--overwrite"]
        self.run_program("train", "--config=net.pbtxt", *flags, env=plain | variables)
        return int(re.search(r"on (\d+) thread", self.log)[1])

    def test_openmps_count_is_a_limit_but_its_binding_is_not(self):
        self.assertEqual(self.threads_under(OMP_NUM_THREADS="1"), 1)
        self.assertEqual(self.threads_under(OMP_PROC_BIND="true"), self.threads_under())
        self.assertEqual(self.threads_under(OMP_PLACES="threads"), self.threads_under())


if __name__ == "__main__":
    main()
