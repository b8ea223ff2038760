"""mixed and concat2, against values worked out by hand."""

from program import ProgramTest, data, layer, main


def projected(kind, inputs, *projections, extra="", **fields):
    """The layer "y" in the short form."""
    listed = "".join(f" projection {{ {projection} }}" for projection in projections)
    return layer("y", kind, *inputs, **fields).removesuffix("}\n") + f"{listed} {extra} }}\n"


class MixedTest(ProgramTest):
    def run_layer(self, model, inputs, parameters=None, arriving=None):
        """The output of "y", and the gradients of its sum, weighted by `arriving`."""
        if arriving:
            model += data("arriving") + layer("dot", "dot_prod", "y", "arriving")
            inputs = inputs | {"arriving": {"value": arriving}}
        model += layer("cost", "sum_cost", "dot" if arriving else "y")
        _, outputs, gradients = self.probe(model, inputs, parameters)
        gradients.pop("arriving", None)
        return outputs["y"], gradients

    def test_each_projection(self):
        slices = "slices { start: 2 end: 3 } slices { start: 1 end: 3 }"
        six = [1, 2, 3, 4, 5, 6]
        # The projection, its weight, the output, and the gradients for x and for the weight.
        for projection, weight, y, dx, dw in (
            ('type: "fc" output_size: 2', six, [22, 28], [21, 43, 65], [1, 10, 2, 20, 3, 30]),
            ('type: "trans_fc" output_size: 2', six, [14, 32], [41, 52, 63], [1, 2, 3, 10, 20, 30]),
            ('type: "identity"', None, [1, 2, 3], [1, 10, 100], None),
            ('type: "identity_offset" offset: 1 output_size: 2', None, [2, 3], [0, 1, 10], None),
            (f'type: "slice" {slices}', None, [3, 2, 3], [0, 10, 101], None),
            ('type: "dot_mul"', [2, 0, -1], [2, 0, -3], [2, 0, -100], [1, 20, 300]),
            ('type: "scaling"', [2], [2, 4, 6], [2, 20, 200], [321]),
        ):
            for kind in ("mixed", "concat2"):
                with self.subTest(projection, kind=kind):
                    found = self.run_layer(
                        data("x", 3) + projected(kind, ["x"], projection, bias=False),
                        {"x": {"value": [1, 2, 3]}},
                        {"_y.w0": weight} if weight else {},
                        [1, 10, 100][: len(y)],
                    )
                    self.assertEqual(found, (y, {"x": dx} | ({"_y.w0": dw} if dw else {})))

    def test_id_minus_one_picks_zeros_from_a_table(self):
        model = data("x", 3) + projected("mixed", ["x"], 'type: "table"', size=2, bias=False)
        found = self.run_layer(model, {"x": {"ids": [2, -1, 2]}}, {"_y.w0": [1, 2, 3, 4, 5, 6]})
        self.assertEqual(found, ([5, 6, 0, 0, 5, 6], {"_y.w0": [0, 0, 0, 0, 2, 2]}))
        for bad in (-2, 3):
            self.probe(model, {"x": {"ids": [bad]}}, status=1)
            self.assert_logged("out of range")

    def test_context_with_zeros_and_with_learned_padding(self):
        steps = {"x": {"value": [1, 2, 3], "sequence_starts": [0, 2, 2, 3]}}
        window = 'type: "context" context_start: -2 context_length: 4'
        arriving = [2**i for i in range(12)]
        y, gradients = self.run_layer(
            data("x", 1) + projected("mixed", ["x"], window, bias=False), steps, {}, arriving
        )
        self.assertEqual(y, [0, 0, 1, 2, 0, 1, 2, 0, 0, 0, 3, 0])
        self.assertEqual(gradients, {"x": [4 + 32, 8 + 64, 1024]})
        model = projected("mixed", ["x"], window + " trainable_padding: true", bias=False)
        y, gradients = self.run_layer(data("x", 1) + model, steps, {"_y.w0": [7, 8, 9]}, arriving)
        self.assertEqual(y, [7, 8, 1, 2, 8, 1, 2, 9, 7, 8, 3, 9])
        self.assertEqual(gradients["_y.w0"], [1 + 256, 2 + 16 + 512, 128 + 2048])

    def test_context_that_lies_wholly_ahead(self):
        window = 'type: "context" context_start: 1 context_length: 2 trainable_padding: true'
        found = self.run_layer(
            data("x", 1) + projected("mixed", ["x"], window, bias=False),
            {"x": {"value": [1, 2], "sequence_starts": [0, 2]}},
            {"_y.w0": [7, 8]},
        )
        self.assertEqual(found, ([2, 7, 7, 8], {"x": [0, 1], "_y.w0": [2, 1]}))

    def test_long_form_with_an_operator_whose_inputs_lie_apart(self):
        model = (
            data("a", 2)
            + data("b", 2)
            + """layers { name: "y" type: "mixed" size: 2 bias_parameter_name: "b0"
              inputs { input_layer_name: "a" }
              inputs { input_layer_name: "a" input_parameter_name: "w"
                       proj_conf { type: "scaling" name: "w" input_size: 2 output_size: 2 } }
              inputs { input_layer_name: "b" }
              operator_confs { type: "dot_mul" input_indices: [0, 2] input_sizes: [2, 2]
                               output_size: 2 dotmul_scale: 3 } }"""
        )
        found = self.run_layer(
            model, {"a": {"value": [1, 2]}, "b": {"value": [4, 5]}}, {"w": [10], "b0": [100, 0]}
        )
        self.assertEqual(found, ([122, 50], {"a": [22, 25], "b": [3, 6], "w": [3], "b0": [1, 1]}))

    def test_a_shared_bias_covers_neighbouring_columns(self):
        both = ['type: "identity"'] * 2
        model = projected("concat2", ["x", "x"], *both, shared_biases=True, bias_size=3)
        found = self.run_layer(
            data("x", 3) + model,
            {"x": {"value": [1, 2, 3]}},
            {"_y.wbias": [10, 20, 30]},
            [1, 2, 4, 8, 16, 32],
        )
        self.assertEqual(
            found, ([11, 12, 23, 21, 32, 33], {"x": [9, 18, 36], "_y.wbias": [3, 12, 48]})
        )

    def test_a_model_in_the_short_form_is_saved_and_read_back(self):
        model = (
            data("x")
            + data("label")
            + projected("mixed", ["x"], 'type: "fc"', active_type="softmax")
            + layer("cost", "multi-class-cross-entropy", "y", "label")
        )
        rows = "0 1:1\n1 2:1\n2 3:1\n"
        self.train(model, rows)
        self.assertEqual(self.measure(rows)["accuracy"], 1)

    def test_mistakes(self):
        same, product = 'type: "identity"', 'operator_confs { type: "dot_mul" input_indices: %s }'
        for model, phrase in (
            (projected("mixed", ["x"], 'type: "tabel"'), '"table"'),
            (projected("mixed", ["x", "x"], same), "lists 1 projection, but needs 2"),
            (projected("mixed", ["x"], same + " offset: 1"), 'does not use the field "offset"'),
            (projected("mixed", ["x"], same, size=4), "has width 3, but the sum has width 4"),
            (projected("mixed", ["x"], same + " input_size: 2"), "has input_size 2"),
            (projected("mixed", ["x"], same, bias_size=1), "with shared_biases"),
            (projected("mixed", ["x"], 'type: "identity_offset" offset: 2', size=2), "up to 4"),
            (projected("mixed", ["x"], 'type: "slice"'), "has no slices"),
            (projected("mixed", ["x"], 'type: "context"'), "context_length 0"),
            (projected("mixed", ["x"], extra=product % "[0, 5]"), "from 0 to 0"),
            (projected("concat2", ["x"], 'type: "fc"'), "needs an output_size"),
        ):
            with self.subTest(phrase):
                config = self.write("net.pbtxt", data("x", 3) + model)
                self.run_program("show", f"--config={config}", status=1)
                self.assert_logged('net.pbtxt:2: layer "y"', phrase)


if __name__ == "__main__":
    main()
