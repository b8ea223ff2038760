"""nce, against its formula. A distribution with one class in it makes the draws known."""

from math import exp, log

from program import ProgramTest, data, layer, main

SCORES = {"sigmoid": lambda z: 1 / (1 + exp(-z)), "exponential": exp}


def model(classes=3, **fields):
    return (
        data("x", 1)
        + data("label")
        + layer("y", "nce", "x", "label", num_classes=classes, **fields)
    )


class NceTest(ProgramTest):
    def test_cost_and_gradients(self):
        def cost(score, x, w, b):
            o = score(w * x + b)
            return -log(o / (o + 4)) - 4 * log(4 / (o + 4))

        point = {"x": 2, "w": 0.75, "b": -1}
        for name, score in SCORES.items():
            _, outputs, gradients = self.probe(
                model(num_neg_samples=4, neg_sampling_dist=[0, 1, 0], active_type=name),
                {"x": {"value": [2]}, "label": {"ids": [1]}},
                {"_y.w0": [9, 0.75, 9], "_y.wbias": [9, -1, 9]},
            )
            dx, dw, db = (
                (cost(score, **point | {key: at + 1e-6}) - cost(score, **point | {key: at - 1e-6}))
                / 2e-6
                for key, at in point.items()
            )
            self.assert_near(outputs["y"], [cost(score, **point)])
            self.assert_near(
                gradients["x"] + gradients["_y.w0"] + gradients["_y.wbias"],
                [dx, 0, dw, 0, 0, db, 0],
            )

    def test_every_label_of_a_sparse_row_counts(self):
        labels = {"ids": [0, 2, 1], "row_starts": [0, 2, 3, 3]}
        _, outputs, _ = self.probe(
            model(num_neg_samples=6), {"x": {"value": [1, 1, 1]}, "label": labels}
        )
        true, drawn = -log(0.5 / 2.5), -6 * log(2 / 2.5)
        self.assert_near(outputs["y"], [2 * true + drawn, true + drawn, 0])

    def test_draws_follow_the_distribution(self):
        # A draw adds o / (o + B) (1 - o) to its class's bias gradient, and o is 1/2.
        rows, draws, odds = 100, 100, [1, 0, 3, 6]
        for given, chances in (({"neg_sampling_dist": odds}, [0.1, 0, 0.3]), ({}, [0.25] * 3)):
            _, _, gradients = self.probe(
                model(4, num_neg_samples=draws, **given),
                {"x": {"value": [0] * rows}, "label": {"ids": [3] * rows}},
            )
            shares = [
                slope * (0.5 + draws * chance) / 0.25 / (rows * draws)
                for slope, chance in zip(gradients["_y.wbias"], chances, strict=False)
            ]
            self.assert_near(shares, chances, 0.02)

    def test_huge_logits(self):
        _, outputs, gradients = self.probe(
            model(2, num_neg_samples=1, neg_sampling_dist=[0, 1]),
            {"x": {"value": [-1000]}, "label": {"ids": [1]}},
            {"_y.w0": [0, 1]},
        )
        self.assert_near(outputs["y"] + gradients["x"], [1000, -1])

    def test_it_learns_and_predicts(self):
        rows = "".join(f"c{c} {c + 1}:1\n" for c in range(8))
        net = data("x") + data("label") + layer("cost", "nce", "x", "label", num_neg_samples=4)
        self.train(net, rows, "--num_passes=40")
        self.assertEqual(self.measure(rows)["accuracy"], 1)
        chances = [float(cell) for cell in self.predict(rows)[2]]
        label, chance = self.predict(rows, "--top_k=1")[2]
        self.assertEqual(label, "c2")
        self.assert_near([sum(chances), float(chance)], [1, max(chances)])

    def test_mistakes(self):
        for fields, phrase in (
            ({"neg_sampling_dist": [1, 1]}, "has 2 values, but needs 3"),
            ({"neg_sampling_dist": [2, -1, 1]}, "none negative"),
            ({"num_neg_samples": 0}, "from 1 to"),
            ({"active_type": "relu"}, "sigmoid"),
        ):
            self.run_program("show", "--config", self.write("net.pbtxt", model(**fields)), status=1)
            self.assert_logged('net.pbtxt:3: layer "y"', phrase)


if __name__ == "__main__":
    main()
