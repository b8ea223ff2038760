"""Inputs that have tripped other tools, each tried across its whole kind."""

from math import isfinite

from program import ProgramTest, data, layer, main

# Each cost, with what feeds it and labels that suit it.
COSTS = [
    ("square_error", {"size": 1}, [0.5, -2, 3]),
    ("huber_regression", {"size": 1}, [0.5, -2, 3]),
    ("smooth_l1", {"size": 1}, [0.5, -2, 3]),
    ("hinge_loss", {"size": 1}, [0, 1, 1]),
    ("huber_classification", {"size": 1}, [0, 1, 1]),
    ("soft_binary_class_cross_entropy", {"size": 1, "active_type": "sigmoid"}, [0, 1, 1]),
    ("multi_binary_label_cross_entropy", {"active_type": "sigmoid"}, ["0,1", 1, 2]),
    ("multi-class-cross-entropy", {"active_type": "softmax"}, [0, 1, 2]),
    ("multi_class_cross_entropy_with_selfnorm", {"active_type": "exponential"}, [0, 1, 2]),
    ("bpr_loss", {}, [0, 1, 2]),
    ("hsigmoid", {"size": 2}, [0, 1, 2]),
    ("listwise_softmax", {"size": 1}, [0, 1, 2]),
    ("lambda_cost", {"size": 1}, [0, 1, 2]),
]


class EdgeCasesTest(ProgramTest):
    def step(self, model, rows, *flags):
        """The cost of one batch, and then the first layer's weights after it."""
        settings = "learning_rate: 0.5 batch_size: 9"
        report = self.train(model, rows, "--num_passes=1", "--threads=1", *flags, settings=settings)
        lines = self.predict("1:1\n2:1\n", "--output_layer=p", "--threads=1")
        return [report["train"]["cost"], *(float(value) for line in lines for value in line)]

    def test_any_cost_takes_the_same_step_on_a_repeated_batch_and_twice_that_with_coeff(self):
        for cost, fields, labels in COSTS:
            model = data("x") + data("y") + layer("p", "fc", "x", **fields)
            model += layer("cost", cost, "p", "y")
            if cost == "hsigmoid":  # Its weights start at 0, which would give p no gradient.
                model += 'parameters { name: "_cost.w0" initial_std: 1 }'
            rows = "".join(f"{y} qid:1 1:{i + 1} 2:{i % 2}\n" for i, y in enumerate(labels))
            with self.subTest(cost):
                once = self.step(model, rows)
                self.assert_near(self.step(model, rows + rows.replace("qid:1", "qid:2")), once)
                twice_the_rate = self.step(model, rows, "--set=learning_rate=1")
                self.assertNotEqual(twice_the_rate[1:], once[1:])
                self.assert_near(
                    self.step(model, rows, "--set=cost.coeff=2"), [2 * once[0], *twice_the_rate[1:]]
                )

    def test_training_goes_on_through_a_cos_of_dead_relus(self):
        model = data("x") + data("y") + layer("cost", "square_error", "c", "y")
        model += layer("c", "cos", "a", "b")
        for name in "ab":
            model += layer(name, "fc", "x", size=8, active_type="relu", bias=False)
        rows = "0 1:0\n1 1:1 2:1\n"
        first = self.train(model, rows, "--num_passes=1")["train"]["cost"]
        last = self.train(model, rows, "--num_passes=30")["train"]["cost"]
        self.assertTrue(isfinite(first) and last < first / 10, (first, last))
        self.assertEqual(self.predict("1:0\n"), [["0"]])

    def test_the_gradient_checker_steps_round_a_tied_max(self):
        self.write("tied.txt", "1:1 2:1 3:1 4:1\n")
        self.write(
            "net.pbtxt",
            """model_config {
              layers { name: "x" type: "data" size: 4 }
              layers { name: "top" type: "pool" inputs { input_layer_name: "x" pool_conf {
                pool_type: "max-projection" channels: 1 img_size: 2 size_x: 2 stride: 2 } } }
              layers { name: "cost" type: "sum_cost" input: "top" } }
            data_config { format: "libsvm" train_data: "tied.txt" }""",
        )
        table = self.run_program("checkgrad", "--config=net.pbtxt")
        self.assertEqual(table.splitlines()[1].split()[:3], ["x", "4", "4"])


if __name__ == "__main__":
    main()
