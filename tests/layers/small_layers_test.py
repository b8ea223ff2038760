"""The element-wise layers and the factorisation machine, against values computed here."""

from itertools import combinations

from program import ProgramTest, data, layer, main, values


class SmallLayersTest(ProgramTest):
    def run_layer(self, kind, inputs, parameters=None, **fields):
        """The output for rows given by name, and the gradients of its sum."""
        model = "".join(data(name, len(rows[0])) for name, rows in inputs.items())
        model += layer("y", kind, *inputs, **fields) + layer("cost", "sum_cost", "y")
        feed = {name: values(rows) for name, rows in inputs.items()}
        _, outputs, gradients = self.probe(model, feed, parameters)
        return outputs["y"], gradients

    def test_slope_intercept(self):
        found = self.run_layer("slope_intercept", {"x": [[1, -2]]}, slope=3, intercept=0.5)
        self.assertEqual(found, ([3.5, -5.5], {"x": [3, 3]}))
        self.assertEqual(self.run_layer("slope_intercept", {"x": [[7]]})[0], [7])

    def test_clip_passes_the_gradient_at_its_bounds(self):
        x = [-2, -1, 0, 3, 4]
        found = self.run_layer("clip", {"x": [x]}, options={"min": -1, "max": 3})
        self.assertEqual(found, ([-1, -1, 0, 3, 3], {"x": [0, 1, 1, 1, 0]}))
        long_form = """layers { name: "y" type: "clip"
            inputs { input_layer_name: "x" clip_conf { min: -1 max: 3 } } }"""
        _, outputs, _ = self.probe(data("x", 5) + long_form, {"x": {"value": x}})
        self.assertEqual(outputs["y"], found[0])

    def test_scaling_and_interpolation_take_the_weight_first(self):
        w, a, b = [[2], [0.25]], [[1, 2], [4, 8]], [[10, 20], [0, 4]]
        self.assertEqual(
            self.run_layer("scaling", {"w": w, "a": a}),
            ([2, 4, 1, 2], {"w": [3, 12], "a": [2, 2, 0.25, 0.25]}),
        )
        self.assertEqual(
            self.run_layer("interpolation", {"w": w, "a": a, "b": b}),
            (
                [-8, -16, 1, 5],
                {"w": [-27, 8], "a": [2, 2, 0.25, 0.25], "b": [-1, -1, 0.75, 0.75]},
            ),
        )

    def test_l2_distance_of_equal_and_tiny_vectors(self):
        y, gradients = self.run_layer(
            "l2_distance", {"a": [[4, 6], [1, 1], [3e-30, 0]], "b": [[1, 2], [1, 1], [0, 4e-30]]}
        )
        self.assert_near([y[0], y[1], y[2] * 1e30], [5, 0, 5])
        self.assert_near(gradients["a"], [0.6, 0.8, 0, 0, 0.6, -0.8])
        self.assert_near(gradients["b"], [-0.6, -0.8, 0, 0, -0.6, 0.8])

    def test_cos_vm(self):
        inputs = {"v": [[1, 0], [0, 2]], "m": [[3, 4, 0, 2], [0, 0, 3, 4]]}
        y, gradients = self.run_layer("cos_vm", inputs, cos_scale=5)
        self.assert_near(y, [3, 0, 0, 4])
        self.assert_near(gradients["v"], [0, 9, 1.5, 0])
        self.assert_near(gradients["m"], [0.64, -0.48, 2.5, 0, 0, 0, -0.48, 0.36])

    def test_prelu_shares_a_slope_among_neighbours(self):
        rows = {"x": [[-1, -2, 3, -4], [0, 5, -6, 7]]}
        self.assertEqual(
            self.run_layer("prelu", rows, {"_y.w0": [0.5, 2]}, partial_sum=2),
            (
                [-0.5, -1, 3, -8, 0, 5, -12, 7],
                {"x": [0.5, 0.5, 1, 2, 0.5, 1, 2, 1], "_y.w0": [-3, -10]},
            ),
        )
        self.assertEqual(self.run_layer("prelu", {"x": [[-4, 4]]})[0], [-1, 4])

    def test_scale_shift(self):
        rows = {"x": [[1, 2], [3, 4]]}
        self.assertEqual(
            self.run_layer("scale_shift", rows, {"_y.w0": [2], "_y.wbias": [-1]}),
            ([1, 3, 5, 7], {"x": [2] * 4, "_y.w0": [10], "_y.wbias": [4]}),
        )
        self.assertEqual(self.run_layer("scale_shift", rows, bias=False)[0], [1, 2, 3, 4])

    def test_featmap_expand_in_both_orders(self):
        for order, y in (("as_row_vec", [1, 2, 1, 2, 1, 2]), ("as_col_vec", [1, 1, 1, 2, 2, 2])):
            found = self.run_layer(
                "featmap_expand",
                {"x": [[1, 2]]},
                num_filters=3,
                user_arg=order,
                active_type="square",
            )
            self.assertEqual(found, ([value**2 for value in y], {"x": [6, 12]}))

    def test_factorization_machine_is_the_sum_over_pairs(self):
        v = [[1, 2], [-1, 0.5], [3, 1], [0, -2]]
        rows = [[2, 0, -1, 0.5], [0, 0, 0, 0], [0, 3, 0, 1]]
        y = [
            sum(
                v[i][f] * v[j][f] * x[i] * x[j]
                for i, j in combinations(range(4), 2)
                for f in (0, 1)
            )
            for x in rows
        ]
        dv = [
            sum(x[i] * x[j] * v[j][f] for x in rows for j in range(4) if j != i)
            for i in range(4)
            for f in (0, 1)
        ]
        sparse = {"ids": [0, 2, 3, 1, 3], "value": [2, -1, 0.5, 3, 1], "row_starts": [0, 3, 3, 5]}
        for feed, by_rows in ((values(rows), "false"), (sparse, "false"), (sparse, "true")):
            model = (
                data("x", 4)
                + layer("y", "factorization_machine", "x", factor_size=2, parameter="v")
                + layer("cost", "sum_cost", "y")
                + f'parameters {{ name: "v" sparse_update: {by_rows} }}'
            )
            _, outputs, gradients = self.probe(model, {"x": feed}, {"v": values(v)["value"]})
            self.assert_near(outputs["y"] + gradients["v"], y + dv)

    def test_mistakes(self):
        for model, phrase in (
            (layer("y", "clip", "x", options={"min": 1, "max": 1}), "Make min the smaller"),
            (layer("y", "prelu", "x", partial_sum=2), "needs to divide the width, 3"),
            (layer("y", "cos_vm", "x", "z"), "has width 4, but needs width a multiple of 3"),
            (layer("y", "scaling", "x", "z"), "has width 3, but needs width 1"),
            (layer("y", "featmap_expand", "x"), "number of copies"),
            (layer("y", "factorization_machine", "x", factor_size=0), "1 or more"),
            (layer("y", "addto", "z", height=3, width=1), "not a whole number of channels"),
        ):
            with self.subTest(phrase):
                config = self.write("net.pbtxt", data("x", 3) + data("z", 4) + model)
                self.run_program("show", f"--config={config}", status=1)
                self.assert_logged('net.pbtxt:3: layer "y"', phrase)


if __name__ == "__main__":
    main()
