import os
import re

from program import ROOT, ProgramTest, data, layer, main

RANKING = f"--config={ROOT}/configs/rank_lambda.pbtxt"
VERBS = [
    "train",
    "test",
    "predict",
    "recommend",
    "similar",
    "export",
    "checkgrad",
    "probe",
    "time",
    "show",
    "layers",
]


class VerbsTest(ProgramTest):
    def test_help(self):
        overview = self.run_program("--help")
        for verb in VERBS:
            self.assertIn(f"  {verb} ", overview)
            self.assertIn(f"usage: paddle_mini {verb} ", self.run_program(verb, "--help"))
        self.assertEqual(self.run_program("--job=layers"), self.run_program("layers"))

    def test_mistakes_in_a_command(self):
        for args, phrase in (
            ([], "usage"),
            (["trian"], '"train"'),
            (["train"], "--config is needed"),
            (["train", "--confg=x"], '"config"'),
            (["train", "net.pbtxt"], "--config=FILE"),
            (["train", "--config=absent"], "absent: cannot read"),
            (["train", RANKING, "--num_passes=many"], "whole number"),
            (["train", RANKING, "--num_passes=0"], "--num_passes: "),
            (["train", RANKING, "--threads=-1"], "--threads: "),
            (["train", RANKING, "--tf32"], "--use_gpu"),
            (["test", "--model=absent", "--test_data=x"], "absent: cannot read"),
            (["layers", "hinge"], "hinge_loss"),
            (["checkgrad"], "exactly one"),
        ):
            with self.subTest(args):
                self.assertEqual(self.run_program(*args, status=1), "")
                self.assert_logged(phrase)

    def test_use_gpu_says_why_there_is_none(self):
        self.run_program(
            "train", RANKING, "--use_gpu", status=1, env=os.environ | {"CUDA_VISIBLE_DEVICES": ""}
        )
        self.assertRegex(self.log, "^--use_gpu: .*(built without CUDA|there is no GPU)")

    def test_checkgrad(self):
        self.assertIn("layer types passed", self.run_program("checkgrad", "--all"))
        self.assertIn("_cost.wbias", self.run_program("checkgrad", "--layer=hsigmoid"))
        self.assertEqual(self.run_program("checkgrad", RANKING).count(" ok\n"), 7)
        undefined = data("x", 1) + layer(
            "y", "fc", "x", size=1, active_type="reciprocal", bias=False
        )
        self.write(
            "net.pbtxt", f'model_config {{ {undefined} }} data_config {{ format: "libsvm" }}'
        )
        zeros = self.write("zeros.txt", "1:0\n")
        self.assertIn(
            "FAILED",
            self.run_program("checkgrad", "--config=net.pbtxt", f"--train_data={zeros}", status=1),
        )

    def test_time_has_a_row_for_each_layer(self):
        rows = [line.split() for line in self.run_program("time", RANKING).splitlines()[2:]]
        self.assertEqual([row[0] for row in rows], ["hidden1", "hidden2", "score", "cost", "total"])

    def test_show_fits_missing_sizes_on_the_data(self):
        self.assertRegex(self.run_program("show", RANKING), r"_hidden1.w0 +6 x 64 ")

    def test_names_stay_text_in_a_graph_and_in_json(self):
        name = 'a"\\N &lt; }'
        model = data(name, 1) + layer("cost", "sum_cost", name)
        self.assertEqual(self.probe(model, {name: {"value": [1]}})[2], {name: [1]})
        self.assertIn(
            r'label="a\"\\N &amp;lt; }\ndata"',
            self.run_program("show", "--config=net.pbtxt", "--dot"),
        )

    def test_mistakes_in_a_feed(self):
        model = data("a", 2) + data("b") + layer("y", "cos", "a", "b")
        two = {"value": [1, 2]}
        for inputs, parameters, phrase in (
            ({"a": two}, {}, 'no values for layer "b"'),
            ({"a": two, "bb": two}, {}, "no layer is named"),
            ({"a": two, "b": {"value": [1, 2, 3]}}, {}, "whole rows of width 2"),
            ({"a": two, "b": {"value": [1, 2, 3, 4]}}, {}, "2 rows"),
            ({"a": two, "b": {"value": [1, "NaN"]}}, {}, "finite"),
            ({"a": two, "b": {"values": [1, 2]}}, {}, "values"),
            ({"a": two, "b": {"ids": [2], "row_starts": [0, 1]}}, {}, "out of range"),
            ({"a": two, "b": {"ids": [1], "row_starts": [0, 2]}}, {}, "row_starts"),
            ({"a": two | {"sequence_starts": [0, 2]}, "b": two}, {}, "sequence_starts"),
            ({"a": two, "b": two}, {"w": [1]}, "no parameter"),
        ):
            with self.subTest(phrase):
                self.probe(model, inputs, parameters, status=1)
                self.assert_logged(phrase)

    def test_an_ambiguous_prediction_has_to_be_named(self):
        towers = layer("a", "fc", "x", size=1) + layer("b", "fc", "x", size=1)
        model = data("x") + data("y") + towers + layer("cost", "rank-cost", "a", "b", "y")
        self.train(model, "1 1:1\n")
        self.predict("1:1\n", status=1)
        self.assert_logged('"a" and "b"', "prediction_layer")
        expected = self.predict("1:1\n", "--output_layer=b")
        self.train(model + 'prediction_layer: "b"', "1 1:1\n")
        self.assertEqual(self.predict("1:1\n"), expected)

    def test_the_field_reference_is_current_and_explains_every_field(self):
        reference = self.run_program("fields")
        self.assertEqual(
            (ROOT / "docs/fields.md").read_text(),
            reference,
            "run: paddle_mini fields > docs/fields.md",
        )
        self.assertNotRegex(reference, r"(?m)^- `\w+` \([^\n]*\)\.\n(?!  )")
        self.assertIn(
            "(integer, default `10`). The number of epochs",
            self.run_program("fields", "num_passes"),
        )
        self.run_program("fields", "num_pases", status=1)
        self.assert_logged('Did you mean "num_passes"?')

    def test_the_layer_reference_is_current(self):
        reference = self.run_program("layers", "--markdown")
        self.assertEqual(
            (ROOT / "docs/layers.md").read_text(),
            reference,
            "run: paddle_mini layers --markdown > docs/layers.md",
        )
        for line in self.run_program("layers").splitlines():
            self.assertRegex(reference, f"### {re.escape(line.split()[0])}\n")


if __name__ == "__main__":
    main()
