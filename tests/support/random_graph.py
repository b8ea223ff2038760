"""Seeded random graphs over the data layers x (features) and y (a class from 0 to 2)."""

import json
import random

from program import data, layer

ACTIVATIONS = ["linear", "tanh", "sigmoid", "softrelu", "stanh", "relu", "softmax"]
HEADS = [
    ("multi-class-cross-entropy", "softmax"),
    ("multi_binary_label_cross_entropy", "sigmoid"),
    ("square_error", "linear"),
    ("huber_regression", "linear"),
    ("bpr_loss", "linear"),
    ("hsigmoid", None),
]


class RandomGraph:
    """Has branches, joins, shared weights, dropout and up to two costs. It ends in "last"."""

    def __init__(self, seed, features, widest):
        self.draw = random.Random(seed)
        self.widest = widest
        self.widths = {}
        self.text = data("x", features) + data("y", 3)
        self.add("fc", ["x"], self.width(), active_type="tanh")
        for _ in range(self.draw.randint(2, 6)):
            self.draw.choice([self.fc, self.twins, self.join, self.product, self.unary])()
        loose = [name for name in self.widths if f"input: {json.dumps(name)}" not in self.text]
        self.text += layer("last", "fc", *loose, size=self.width(), active_type="tanh")
        for i, (cost, activation) in enumerate(self.draw.sample(HEADS, self.draw.randint(1, 2))):
            scored = f"head{i}" if activation else "last"
            if activation:
                self.text += layer(scored, "fc", "last", size=3, active_type=activation)
            self.text += layer(f"cost{i}", cost, scored, "y", coeff=self.draw.choice([1, 0.5, 2]))

    def width(self):
        return self.draw.randint(2, self.widest)

    def pick(self):
        return self.draw.choice(list(self.widths))

    def add(self, kind, inputs, width, **fields):
        name = f"{kind}{len(self.widths)}"
        self.text += layer(name, kind, *inputs, size=width, **fields)
        self.widths[name] = width
        return name

    def fc(self):
        inputs = sorted({self.pick(), self.draw.choice(["x", self.pick()])})
        activation = self.draw.choice(ACTIVATIONS)
        drop_rate = 0 if activation == "softmax" else self.draw.choice([0, 0.25])
        bias = self.draw.random() < 0.7
        self.add("fc", inputs, self.width(), active_type=activation, drop_rate=drop_rate, bias=bias)

    def twins(self):
        source, width, shared = self.pick(), self.width(), f"shared{len(self.widths)}"
        return [
            self.add("fc", [source], width, parameter=shared, active_type=activation)
            for activation in ("tanh", "sigmoid")
        ]

    def join(self):
        inputs = [self.pick(), self.pick()]
        if self.widths[inputs[0]] == self.widths[inputs[1]]:
            self.add("addto", inputs, self.widths[inputs[0]], active_type="tanh")
        else:
            self.add("concat", inputs, sum(self.widths[name] for name in inputs))

    def product(self):
        pair = self.twins()
        gate = self.add(self.draw.choice(["cos", "dot_prod", "l2_distance"]), pair, 1)
        if self.draw.random() < 0.5:
            self.add("interpolation", [gate, *pair], self.widths[pair[0]])

    def unary(self):
        source = self.pick()
        self.add(self.draw.choice(["prelu", "scale_shift"]), [source], self.widths[source])
