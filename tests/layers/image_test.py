"""Convolution, pooling and batch normalisation, against PyTorch's values and legacy's rules."""

import json
import random
import struct
from pathlib import Path

from program import ROOT, ProgramTest, data, layer, main

REFERENCE = json.loads(Path(__file__).with_name("image_reference.json").read_text())
COST = layer("cost", "sum_cost", "y")


def image(channels, height, width):
    return layer("x", "data", size=channels * height * width, height=height, width=width)


def legacy(kind, conf, fields="", parameter=""):
    return (
        f'layers {{ name: "y" type: "{kind}" {fields} '
        f'inputs {{ input_layer_name: "x" input_parameter_name: "{parameter}" {conf} }} }}'
    )


class ImageTest(ProgramTest):
    def run_layer(self, model, x, parameters=None):
        _, outputs, gradients = self.probe(model + COST, {"x": {"value": x}}, parameters)
        return outputs["y"], gradients["x"]

    def test_values_and_gradients_are_pytorchs(self):
        for name, case in REFERENCE.items():
            with self.subTest(name):
                inputs = {source: {"value": flat} for source, flat in case["inputs"].items()}
                _, outputs, gradients = self.probe(case["model"], inputs, case["parameters"])
                self.assert_near(outputs["y"], case["output"])
                for variable, expected in case["gradients"].items():
                    self.assert_near(gradients[variable], expected)

    def test_a_filter_is_not_flipped(self):
        conf = "conv_conf { filter_size: 2 filter_size_y: 1 channels: 1 img_size: 3 img_size_y: 1 }"
        fields = 'num_filters: 1 shared_biases: true bias_parameter_name: "b"'
        model = data("x", 3) + legacy("cudnn_conv", conf, fields, "w")
        found = self.run_layer(model, [1, 2, 3], {"w": [10, 1], "b": [0.5]})
        self.assertEqual(found, ([12.5, 23.5], [10, 11, 1]))

    def test_every_pool_type(self):
        for kind, expected in {
            "max-projection": [-2, -4],
            "max-pool-with-mask": [-2, -4],
            "cudnn-max-pool": [-2, -4],
            "avg-projection": [-2, -5],
            "cudnn-avg-pool": [-2, -5],
            "cudnn-avg-incl-pad-pool": [-1, -5],
        }.items():
            window = "size_x: 2 size_y: 1 stride: 2 padding: 1 padding_y: 0"
            conf = f'pool_conf {{ pool_type: "{kind}" channels: 1 {window} }}'
            y, _ = self.run_layer(image(1, 1, 3) + legacy("pool", conf), [-2, -4, -6])
            # Rounding up adds a third window, which has no pixel.
            self.assertEqual(y, [*expected, 0], kind)

    def test_tied_pixels_each_get_the_whole_gradient(self):
        pool = layer("y", "pool", "x")
        self.assertEqual(self.run_layer(data("x", 4) + pool, [7, 1, 7, 7]), ([7], [1, 0, 1, 1]))
        self.assertEqual(self.run_layer(image(1, 1, 3) + pool, [5, 5, 1]), ([5, 1], [1, 1, 1]))

    def test_gradients_of_two_pools_add_up(self):
        pools = layer("a", "pool", "x") + layer("b", "pool", "x") + layer("y", "addto", "a", "b")
        self.assertEqual(self.run_layer(data("x", 4) + pools, [1, 4, 2, 3]), ([8], [0, 2, 0, 0]))

    def test_legacy_batch_norm_names_its_statistics(self):
        model = """layers { name: "y" type: "cudnn_batch_norm" epsilon: 1
            inputs { input_layer_name: "x" input_parameter_name: "gain"
                     image_conf { channels: 2 img_size: 2 img_size_y: 1 } }
            inputs { input_layer_name: "x" input_parameter_name: "mean" }
            inputs { input_layer_name: "x" input_parameter_name: "variance" } }"""
        parameters = {"gain": [1, 8], "mean": [1, 2], "variance": [3, 15]}
        found = self.run_layer(data("x", 4) + model, [1, 2, 3, 4], parameters)
        self.assertEqual(found, ([0, 0.5, 2, 4], [0.5, 0.5, 2, 2]))

    def test_mistakes(self):
        def conv(*inputs, filters=2, **options):
            return layer("y", "exconv", "x", *inputs, num_filters=filters, options=options)

        def conf(text, kind="exconv", fields=""):
            return legacy(kind, f"conv_conf {{ {text} }}", f"num_filters: 1 {fields}", "w")

        x = image(3, 4, 6)
        for model, message in [
            (data("x", 12) + conv(), "Give the data layer a height and a width"),
            (data("x", 7) + conf("filter_size: 1 img_size: 2"), "whole channels of 2 x 2"),
            (x + conv(channels=2), "2 channels of 4 x 6 pixels"),
            (x + conv(filters=0), "1 filter or more"),
            (x + conv(filters=2**30), "weights. Use fewer filters"),
            (x + conv(padding=30000), "a row holds at most"),
            (x + conv(filter_size=5), "spans 5 pixels, but the image is 4 high"),
            (x + conv(filter_size="3x"), 'filter_size is "3x"'),
            (x + conv(stride=0), "stride is 0, but needs to be from 1"),
            (x + conv(groups=2), "divide both its 3 channels and its 2 filters"),
            (x + data("z", 9) + conv("z"), "It gives 1 x 1"),
            (x + conf("filter_size: 1 filter_channels: 2"), "channels / groups is 3"),
            (x + conf("filter_size: 1 caffe_mode: false", "cudnn_conv"), "rounds its size down"),
            (x + conf("filter_size: 1 img_size_z: 2"), "3-D images are not supported"),
            (x + conf("", fields='options { key: "stride" value: "2" }'), "in one of those ways"),
            (x + legacy("pool", 'pool_conf { pool_type: "max" size_x: 2 }'), "unknown pool_type"),
            (x + layer("y", "pool", "x", options={"exclude_mode": "false"}), "a max does not use"),
            (x + layer("y", "batch_norm", "x", "x"), "it takes one input"),
            (x + layer("y", "batch_norm", "x", epsilon=0), "epsilon needs to be above 0"),
            (data("x", 7) + layer("y", "batch_norm", "x", options={"channels": 2}), "to divide"),
        ]:
            with self.subTest(message):
                self.run_program("show", f"--config={self.write('net.pbtxt', model)}", status=1)
                self.assert_logged('layer "y"', message)

    def write_stripes(self):
        """Noisy 8 x 8 images whose stripes run across or down. Returns the flags that read them."""
        noise = random.Random(1)
        labels = [index % 2 for index in range(128)]
        pixels = [
            100 * ((pixel // 8 if label else pixel) % 2) + noise.randrange(100)
            for label in labels
            for pixel in range(64)
        ]
        self.write("labels", struct.pack(">2I", 0x801, len(labels)) + bytes(labels))
        self.write("images", struct.pack(">4I", 0x803, len(labels), 8, 8) + bytes(pixels))
        return "--train_data=images", "--test_data=images", "--save_dir=run"

    def test_the_shipped_network_learns(self):
        config = f"--config={ROOT}/configs/fashion_cnn.pbtxt"
        self.run_program("train", config, *self.write_stripes(), "--num_passes=10")
        report = self.run_program("test", "--model=run", "--test_data=images")
        self.assertEqual(json.loads(report)["accuracy"], 1)

    def test_moving_statistics_are_saved_with_the_model(self):
        model = (
            data("x")
            + data("label")
            + layer("edges", "exconv", "x", num_filters=2, bias=False)
            + layer("normal", "batch_norm", "edges", active_type="relu")
            + layer("probs", "fc", "normal", active_type="softmax")
            + layer("cost", "multi-class-cross-entropy", "probs", "label")
        )
        settings = 'learning_method: "adam" learning_rate: 0.003 batch_size: 16'
        self.write("net.pbtxt", f"model_config {{ {model} }} opt_config {{ {settings} }}")
        flags = (*self.write_stripes(), "--set=data_config.format=idx", "--num_passes=12")
        self.run_program("train", "--config=net.pbtxt", *flags)
        output = self.run_program(
            "predict", "--model=run", "--data=images", "--output_layer=normal"
        )
        # A standard value has a positive part of at most a half, on average.
        values = [float(value) for value in output.split()]
        self.assertLess(abs(sum(values) / len(values) - 0.5), 0.25)


if __name__ == "__main__":
    main()
