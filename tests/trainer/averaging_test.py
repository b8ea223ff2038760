"""Ensembles, averaged weights, and the other aids to training on little data."""

import json
from math import log

from program import ROOT, data, layer, main
from tables import NUMBERS, REGRESSION, TableTest, csv_text

PLANS = (ROOT / "configs/samples/synthetic_plans.csv").read_text()
LINE = "x,y\n1,2\n-1,0\n"
PLAIN_STEPS = 'learning_method: "momentum" learning_rate: 0.1 batch_size: 2'


class EnsembleTest(TableTest):
    def odds(self, *flags):
        return [log(float(row[0]) / float(row[1])) for row in self.predict(PLANS, *flags)[:5]]

    def test_it_averages_the_logits_of_members_that_differ(self):
        self.train_shipped("classify_table", PLANS, "--set=ensemble=3", "--num_passes=2")
        members = [self.odds(f"--output_layer=member{i}.probs") for i in (1, 2, 3)]
        self.assertNotEqual(members[0], members[1])
        self.assert_near(self.odds(), [sum(own) / 3 for own in zip(*members, strict=True)])

    def test_each_member_learns_from_its_own_error_alone(self):
        weights = {"_member1.p.w0": [1], "_member2.p.w0": [5]}
        biases = {"_member1.p.wbias": [0], "_member2.p.wbias": [0]}
        model = REGRESSION.replace(data("x"), data("x", 1))
        inputs = {"x": {"value": [1]}, "y": {"value": [3]}}
        _, _, alone = self.probe(model, inputs, {"_p.w0": [5], "_p.wbias": [0]})
        _, outputs, gradients = self.probe(model + "ensemble: 2", inputs, weights | biases)
        self.assertEqual(outputs["p"], [3])
        self.assertEqual(gradients["_member2.p.w0"], alone["_p.w0"])
        self.assertEqual(gradients["_member1.p.w0"], [-alone["_p.w0"][0]])

    def test_settings_reach_all_members_or_the_one_that_they_name(self):
        model = (
            REGRESSION + 'ensemble: 2 parameters { name: "_p.w0" initial_mean: 7 initial_std: 0 }'
        )
        model += ' parameters { name: "_member2.p.w0" is_static: true }'
        model += ' parameters { name: "_side.w0" initial_mean: 3 initial_std: 0 }' + layer(
            "side", "fc", "x", size=1
        )
        model = model.replace(data("x"), data("x", 1))
        _, outputs, gradients = self.probe(model, {"x": {"value": [1]}, "y": {"value": [3]}})
        self.assertEqual((outputs["p"], outputs["side"]), ([7], [3]))
        self.assertIn("_member1.p.w0", gradients)
        self.assertNotIn("_member2.p.w0", gradients)

    def test_gradients_and_refusals(self):
        def check(config, members, status=0):
            path = f"--config={ROOT}/configs/{config}.pbtxt"
            self.run_program("checkgrad", path, f"--set=ensemble={members}", status=status)

        check("svm_hinge", 2)
        check("svm_hinge", 0, status=1)
        self.assert_logged("needs to be from 1 to 64")
        check("recommend_softmax", 2, status=1)
        self.assert_logged("an ensemble averages scores")


class WeightAverageTest(TableTest):
    def fit(self, passes, *flags):
        flags = (f"--num_passes={passes}", *flags)
        self.train(REGRESSION, LINE, *flags, settings=PLAIN_STEPS, data_settings=NUMBERS)
        return float(self.predict(LINE)[0][0])

    def test_a_window_of_all_the_steps_is_their_mean(self):
        steps = [self.fit(passes) for passes in (1, 2, 3, 4)]
        self.assert_near([self.fit(4, "--set=average_window=1")], [sum(steps) / 4])
        latest = steps[3] / 2 + steps[2] / 4 + (steps[1] + steps[0]) / 8
        found = self.fit(4, "--set=average_window=1", "--set=max_average_window=1")
        self.assert_near([found], [latest])

    def test_a_resumed_run_goes_on_from_the_weights_that_were_not_averaged(self):
        unbroken = self.fit(4, "--set=average_window=1")
        self.fit(2, "--set=average_window=1")
        self.run_program(
            "train", "--config=net.pbtxt", "--set=average_window=1", "--num_passes=4", "--resume"
        )
        self.assertEqual(float(self.predict(LINE)[0][0]), unbroken)


class ValidationTest(TableTest):
    def test_no_pass_before_min_passes_is_kept(self):
        # Training moves away from these rows, so the earliest pass is best.
        flags = [
            "--num_passes=6",
            "--valid_data=" + self.write("valid.csv", "x,y\n1,-20\n-1,-21\n"),
        ]
        for least in (1, 3):
            own = [*flags, f"--set=min_passes={least}", "--set=patience=1"]
            report = self.train(REGRESSION, LINE, *own, settings=PLAIN_STEPS, data_settings=NUMBERS)
            self.assertEqual(report["pass"], least)

    def test_each_class_has_its_share_of_the_held_out_rows(self):
        # With nothing to go on, the model gets just the commonest class right.
        model = (
            data("x")
            + data("y")
            + layer("p", "fc", "x", active_type="softmax")
            + layer("cost", "multi-class-cross-entropy", "p", "y")
        )
        rows = csv_text(["x", "y"], [(0, "aaaaaaabbc"[i % 10]) for i in range(100)])
        for seed in range(1, 5):
            self.train(
                model,
                rows,
                f"--seed={seed}",
                "--num_passes=3",
                data_settings=NUMBERS + " valid_share: 0.2",
            )
            last = (self.folder / "run/metrics.jsonl").read_text().splitlines()[-1]
            self.assert_near([json.loads(last)["valid"]["accuracy"]], [0.7])


if __name__ == "__main__":
    main()
