"""fc, the activations and cos, against values computed here."""

from math import erf, exp, log, sqrt, tanh

from program import ProgramTest, data, layer, main

ACTIVATIONS = {
    "": lambda x: x,
    "sigmoid": lambda x: 1 / (1 + exp(-x)),
    "tanh": tanh,
    "stanh": lambda x: 1.7159 * tanh(2 * x / 3),
    "relu": lambda x: max(x, 0),
    "gelu": lambda x: x * (1 + erf(x / sqrt(2))) / 2,
    "brelu": lambda x: min(max(x, 0), 24),
    "softrelu": lambda x: log(1 + exp(x)),
    "softsign": lambda x: x / (1 + abs(x)),
    "abs": abs,
    "square": lambda x: x * x,
    "exponential": exp,
    "log": log,
    "sqrt": sqrt,
    "reciprocal": lambda x: 1 / x,
}


class DenseTest(ProgramTest):
    def activate(self, name, x, sequences=None, **fields):
        model = (
            data("x", 1)
            + layer("y", "fc", "x", size=1, active_type=name, parameter="w", **fields)
            + layer("cost", "sum_cost", "y")
        )
        inputs = {"x": {"value": x, "sequence_starts": sequences or []}}
        _, outputs, gradients = self.probe(model, inputs, {"w": [1]})
        return outputs["y"], gradients["x"]

    def test_activations(self):
        for name, function in ACTIVATIONS.items():
            with self.subTest(name):
                x = [0.1, 1.5, 30] + ([] if name in ("log", "sqrt") else [-0.2, -4])
                y, slopes = self.activate(name, x)
                self.assert_near(y, [function(v) for v in x])
                self.assert_near(
                    slopes, [(function(v + 1e-6) - function(v - 1e-6)) / 2e-6 for v in x]
                )

    def test_activations_at_their_ends(self):
        self.assertEqual(self.activate("tanh", [-100, 100]), ([-1, 1], [0, 0]))
        self.assert_near(self.activate("sigmoid", [-100, 100])[0], [0, 1], 1e-30)
        self.assertEqual(self.activate("relu", [0]), ([0], [0]))
        self.assertEqual(self.activate("abs", [0]), ([0], [0]))
        self.assertEqual(self.activate("brelu", [0, 24]), ([0, 24], [0, 0]))

    def test_sequence_softmax(self):
        y, _ = self.activate("sequence_softmax", [0, log(3), 500], [0, 2, 3])
        self.assert_near(y, [0.25, 0.75, 1])

    def test_inverted_dropout_changes_nothing_when_off(self):
        self.assertEqual(self.activate("", [8], drop_rate=0.25, inverted_dropout=True), ([8], [1]))

    def test_dropout_scales_when_off_and_error_clipping_comes_first(self):
        self.assertEqual(
            self.activate("", [8], drop_rate=0.25, error_clipping_threshold=0.5), ([6], [0.375])
        )

    def test_fc_on_dense_sparse_and_ids_with_shared_and_static_weights(self):
        model = (
            data("dense", 2)
            + data("sparse", 3)
            + data("id", 3)
            + layer(
                "y", "fc", "dense", "sparse", "id", size=2, parameter=["fixed", "table", "table"]
            )
            + layer("cost", "sum_cost", "y")
            + 'parameters { name: "fixed" is_static: true }'
        )
        inputs = {
            "dense": {"value": [1, 2, 0, -1]},
            "sparse": {"ids": [2, 2, 0], "value": [1, 0.5, -1], "row_starts": [0, 3, 3]},
            "id": {"ids": [0, 1]},
        }
        weights = {"fixed": [1, 2, 3, 4], "table": [10, 20, 30, 40, 50, 60], "_y.wbias": [0.5, 0]}
        _, outputs, gradients = self.probe(model, inputs, weights)
        self.assertEqual(outputs["y"], [82.5, 100, 27.5, 36])
        self.assertEqual(
            gradients, {"dense": [3, 7, 3, 7], "table": [0, 0, 1, 1, 1.5, 1.5], "_y.wbias": [2, 2]}
        )

    def test_long_form_has_only_the_parameters_that_it_names(self):
        model = data("x", 1) + (
            'layers { name: "y" type: "fc" size: 1 '
            'inputs { input_layer_name: "x" input_parameter_name: "w" } }'
        )
        _, outputs, gradients = self.probe(model, {"x": {"value": [2]}}, {"w": [3]})
        self.assertEqual((outputs, set(gradients)), ({"y": [6]}, {"x", "w"}))

    def cos(self, a, b):
        model = (
            data("a", 2)
            + data("b")
            + layer("y", "cos", "a", "b", cos_scale=5)
            + layer("cost", "sum_cost", "y")
        )
        _, outputs, gradients = self.probe(model, {"a": {"value": a}, "b": {"value": b}})
        return outputs["y"], gradients["a"], gradients["b"]

    def test_cos_with_one_row_for_all(self):
        y, da, db = self.cos([3, 4, 0, 2], [1, 0])
        self.assert_near(y + da + db, [3, 0, 0.64, -0.48, 2.5, 0, 0, 9])

    def test_cos_of_tiny_and_zero_vectors(self):
        self.assert_near(self.cos([3e-30, 4e-30], [1e-25, 0])[0], [3])
        self.assertEqual(self.cos([0, 0, 0, 0], [1, 2, 0, 0]), ([0, 0], [0] * 4, [0] * 4))

    def test_embedding_pools_a_weighted_bag(self):
        bags = {"ids": [0, 2], "value": [3, -4], "row_starts": [0, 2, 2]}
        for pool, divisor in (("sum", 1), ("mean", 7), ("sqrtn", 5)):
            model = (
                data("x", 3)
                + layer("y", "embedding", "x", size=1, parameter="t", options={"pool": pool})
                + layer("cost", "sum_cost", "y")
            )
            _, outputs, gradients = self.probe(model, {"x": bags}, {"t": [10, 20, 30]})
            self.assert_near(
                outputs["y"] + gradients["t"], [v / divisor for v in (-90, 0, 3, 0, -4)]
            )

    def test_small_layers(self):
        model = (
            data("a", 2)
            + data("b", 2)
            + layer("sum", "addto", "a", "b")
            + layer("both", "concat", "b", "a")
            + layer("dot", "dot_prod", "a", "b")
            + layer("unit", "row_l2_norm", "a")
        )
        _, outputs, _ = self.probe(
            model,
            {"a": {"value": [3, 4, 0, 0]}, "b": {"value": [1, 2, 5, 6]}},
            {"_sum.wbias": [10, 0]},
        )
        self.assert_near(outputs.pop("unit"), [0.6, 0.8, 0, 0])
        self.assertEqual(
            outputs, {"sum": [14, 6, 15, 6], "both": [1, 2, 3, 4, 5, 6, 0, 0], "dot": [11, 0]}
        )

    def test_pairs_stay_in_their_query_and_differ_in_relevance(self):
        grades = [2, 0, 1, 0, 2, 1, 1]
        model = (
            data("s")
            + data("r")
            + layer("rival", "pair_score", "s", "r")
            + layer("wins", "pair_label", "r")
        )
        _, outputs, _ = self.probe(
            model,
            {"s": {"value": list(range(7))}, "r": {"value": grades, "sequence_starts": [0, 5, 7]}},
        )
        self.assertEqual((outputs["rival"][5:], outputs["wins"][5:]), ([5, 6], [0.5, 0.5]))
        for row, rival in enumerate(outputs["rival"][:5]):
            self.assertTrue(rival < 5 and grades[rival] != grades[row])
            self.assertEqual(outputs["wins"][row], grades[row] > grades[rival])


if __name__ == "__main__":
    main()
