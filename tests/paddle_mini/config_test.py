"""A mistake in a config is refused, before any data is read, with its line and a way out."""

import subprocess

from program import ROOT, ProgramTest, main

GOOD = """model_config {
  layers { name: "x" type: "data" size: 3 }
  layers { name: "label" type: "data" }
  layers { name: "score" type: "fc" input: "x" size: 1 }
  layers { name: "cost" type: "hinge_loss" input: ["score", "label"] }
}
opt_config { learning_rate: 0.1 }
data_config { format: "libsvm" train_data: "absent" }
"""

# What to replace, with what, the line to blame, and what the message has to say.
BEFORE_DATA = [
    ("learning_rate", "learning_rat", 7, '"learning_rate"'),
    ("0.1", "0.1 gradient_reduction: SUMM", 7, 'Did you mean "SUM"'),
    ('"fc"', "“fc”", 4, "curly quotes"),
    ('"absent" }', '"absent"', 9, "Close each {"),
    ("0.1", "-1", 7, "0 or more"),
    ("0.1", '0.1 learning_method: "adan"', 7, '"adam"'),
    ("0.1", '0.1 learning_method: "adam" momentum: 0.9', 7, "momentum of its own"),
    ("0.1", '0.1 learning_rate_schedule: "exp"', 7, "above 0"),
    ("0.1", '0.1 learning_rate_schedule: "manual"', 7, "increasing counts"),
    ("0.1", "0.1 batch_size: 0", 7, "1 or more"),
    ('"libsvm"', '"libsvn"', 8, '"libsvm"'),
    ('"libsvm"', '"libsvm" type: "py2"', 8, "not supported"),
    ('"libsvm"', '"libsvm" feeds { layer: "x" scaling: "standart" }', 8, '"standard"'),
    ('"fc"', '"fcc"', 4, '"fc"'),
    ('input: "x"', 'input: "xx"', 4, "no layer is named"),
    ('input: "x"', 'input: "cost"', "[45]", "cycle"),
    ('input: "x"', 'input: "x" inputs { input_layer_name: "x" }', 4, "mixes"),
    ("size: 1", 'size: 1 active_type: "rellu"', 4, '"relu"'),
    ("size: 1", "size: 1 drop_rate: 1", 4, "below 1"),
    ("size: 1", "size: 1 delta: 2", 4, "does not use"),
    ("size: 1", "size: 99999999999", 4, "from 1 to"),
    ('name: "label"', 'name: "x"', 3, "Rename"),
    ('"label"]', '"label"] active_type: "relu"', 5, "does not use"),
    ('"label"]', '"label"] options { key: "gama" value: "2" }', 5, "no option"),
    (', "label"]', "]", 5, "takes score, label"),
    ('"label"] }', '"label"] } evaluators { type: "acuracy" }', 5, '"accuracy"'),
]
WITH_SIZES = [
    (
        "size: 1",
        "size: 128",
        5,
        'input "score" from layer "score" has width 128, but needs width 1',
    ),
    (" size: 3", "", 2, "size is unknown"),
    ('"label"] }', '"label"] } parameters { name: "_score.w1" }', 5, '"_score.w0"'),
    ('"label"] }', '"label"] } parameters { name: "_score.w0" size: 4 }', 5, "3 x 1"),
]


class ConfigTest(ProgramTest):
    def assert_refused(self, verb, config, mistakes):
        for old, new, line, phrase in mistakes:
            with self.subTest(new):
                self.write("net.pbtxt", config.replace(old, new, 1))
                self.run_program(verb, "--config=net.pbtxt", status=1)
                self.assertRegex(self.log, f"^net.pbtxt:{line}: ")
                self.assert_logged(phrase)

    def test_mistakes_that_need_no_data_to_find(self):
        self.assert_refused("train", GOOD, BEFORE_DATA)

    def test_mistakes_in_sizes(self):
        self.assert_refused("show", GOOD.replace('train_data: "absent"', ""), WITH_SIZES)

    def test_a_model_too_large_for_memory_is_refused_before_allocating(self):
        self.write("absent", "1 1:1\n0 2:1\n")
        self.write(
            "net.pbtxt",
            GOOD.replace(
                '"hinge_loss" input: ["score", "label"]', '"sum_cost" input: "score"'
            ).replace('"label" type: "data"', '"unused" type: "fc" input: "x" size: 1'),
        )
        self.run_program(
            "train",
            "--config=net.pbtxt",
            "--set=x.size=1000000000",
            "--set=score.size=1000000000",
            status=1,
        )
        self.assert_logged("_score.w0", "GiB")

    def test_bare_and_binary_configs_read_alike(self):
        expected = self.run_program("show", "--config", self.write("whole", GOOD))
        bare = "\n".join(reversed(GOOD.splitlines()[3:5])) + "\n".join(GOOD.splitlines()[1:3])
        reordered = self.run_program("show", "--config", self.write("bare", bare))
        self.assertEqual(sorted(reordered.splitlines()), sorted(expected.splitlines()))
        encode = [
            "protoc",
            f"-I{ROOT}",
            "--encode=paddle_mini.TrainerConfig",
            f"{ROOT}/proto/trainer_config.proto",
        ]
        binary = subprocess.run(encode, input=GOOD.encode(), capture_output=True, check=True).stdout
        windows = "\ufeff" + GOOD.replace("\n", "\r\n")
        for contents in (binary, windows):
            self.assertEqual(
                self.run_program("show", "--config", self.write("other", contents)), expected
            )

    def test_overrides(self):
        self.write("net.pbtxt", GOOD)
        shown = self.run_program(
            "show",
            "--config=net.pbtxt",
            "--set=x.size=7",
            "--set=score.bias=false",
            "--set=gradient_reduction=SUM",
        )
        self.assertIn("7 x 1", shown)
        self.assertNotIn("wbias", shown)
        self.assertIn("gradient_reduction: SUM", shown)
        for assignment, phrase in (
            ("batch_sise=2", '"batch_size"'),
            ("score.sise=2", '"score.size"'),
            ("feeds.xx.scaling=none", 'no layer is named "xx"'),
            ("batch_size=two", "int32"),
            ("batch_size=0", "1 or more"),
            ("seed", "field=value"),
        ):
            self.run_program("train", "--config=net.pbtxt", f"--set={assignment}", status=1)
            self.assert_logged("--set: ", phrase)


if __name__ == "__main__":
    main()
