"""Each cost against its formula in plain Python, and against values worked out by hand."""

import random
from math import exp, log

from program import ProgramTest, data, layer, main, values


def softplus(x):
    return log(1 + exp(x))


def huber(d, delta):
    return d * d / 2 if abs(d) <= delta else delta * (abs(d) - delta / 2)


def modified_huber(a):
    return -4 * a if a < -1 else (1 - a) ** 2 if a < 1 else 0


def logistic(p, y):
    return -y * log(p) - (1 - y) * log(1 - p)


def by_column(formula):
    return lambda x, y: sum(map(formula, x, y))


def selfnorm(p, y):
    return -log(p[y]) + log(sum(p)) + 0.3 * log(sum(p)) ** 2


def bpr(x, y):
    return sum(softplus(other - x[y]) for j, other in enumerate(x) if j != y) / (len(x) - 1)


def slopes(function, flat):
    def moved(index, step):
        return function([value + step * (i == index) for i, value in enumerate(flat)])

    return [(moved(i, 1e-6) - moved(i, -1e-6)) / 2e-6 for i in range(len(flat))]


ACTIVATIONS = {
    "linear": lambda x: x,
    "sigmoid": lambda x: [1 / (1 + exp(-v)) for v in x],
    "exponential": lambda x: [exp(v) for v in x],
    "softmax": lambda x: [exp(v) / sum(map(exp, x)) for v in x],
}

# Type, fields, width, kind of label, activations to feed it from, and a row's cost.
COSTS = [
    ("square_error", {}, 19, "real", ["linear"], by_column(lambda p, y: (p - y) ** 2)),
    ("smooth_l1", {}, 19, "real", ["linear"], by_column(lambda p, y: huber(p - y, 1))),
    (
        "huber_regression",
        {"delta": 0.7},
        19,
        "real",
        ["linear"],
        by_column(lambda p, y: huber(p - y, 0.7)),
    ),
    ("hinge_loss", {}, 1, "binary", ["linear"], lambda x, y: max(0, 1 - (2 * y - 1) * x[0])),
    (
        "huber_classification",
        {},
        1,
        "binary",
        ["linear"],
        lambda x, y: modified_huber((2 * y - 1) * x[0]),
    ),
    ("bpr_loss", {}, 19, "class", ["linear"], bpr),
    (
        "multi-class-cross-entropy",
        {},
        19,
        "class",
        ["softmax", "sigmoid", "exponential"],
        lambda p, y: -log(p[y]),
    ),
    (
        "multi_class_cross_entropy_with_selfnorm",
        {"softmax_selfnorm_alpha": 0.3},
        19,
        "class",
        ["exponential", "sigmoid", "softmax"],
        selfnorm,
    ),
    (
        "soft_binary_class_cross_entropy",
        {},
        19,
        "share",
        ["sigmoid", "softmax"],
        by_column(logistic),
    ),
    (
        "multi_binary_label_cross_entropy",
        {},
        19,
        "share",
        ["sigmoid", "softmax"],
        by_column(lambda p, y: logistic(p, y > 0.5)),
    ),
]


def identity(width):
    return [float(i == j) for i in range(width) for j in range(width)]


def activated(width, activation, kind, **fields):
    """x, through an fc that only applies the activation, into the cost."""
    weight = ["w"] if fields.pop("weighted", False) else []
    return (
        data("x", width)
        + data("y")
        + (data("w") if weight else "")
        + layer("p", "fc", "x", size=width, active_type=activation, parameter="eye", bias=False)
        + layer("cost", kind, "p", "y", *weight, **fields)
    )


class CostsTest(ProgramTest):
    def check_formula(self, kind, fields, width, label_kind, activation, formula):
        draw = random.Random(1)
        x = [[draw.uniform(-3, 3) for _ in range(width)] for _ in range(7)]
        weights = [draw.uniform(0, 2) for _ in x]
        if label_kind in ("class", "binary"):
            labels = [draw.randrange(max(width, 2)) for _ in x]
            fed = {"ids": labels}
        else:
            low, high = (0, 1) if label_kind == "share" else (-3, 3)
            labels = [[draw.uniform(low, high) for _ in row] for row in x]
            fed = values(labels)

        def rows(flat):
            split = [flat[i : i + width] for i in range(0, len(flat), width)]
            return [
                w * formula(ACTIVATIONS[activation](row), y)
                for row, y, w in zip(split, labels, weights, strict=True)
            ]

        model = activated(width, activation, kind, weighted=True, coeff=1.5, **fields)
        inputs = {"x": values(x), "y": fed, "w": {"value": weights}}
        cost, outputs, gradients = self.probe(model, inputs, {"eye": identity(width)})
        flat = values(x)["value"]
        self.assert_near(outputs["cost"], rows(flat))
        self.assert_near([cost], [1.5 * sum(rows(flat))])
        self.assert_near(gradients["x"], slopes(lambda moved: 1.5 * sum(rows(moved)), flat))
        self.assertEqual(set(gradients), {"x", "eye"})

    def test_formulas_with_weights_and_coeff(self):
        for kind, fields, width, label_kind, activations, formula in COSTS:
            for activation in activations:
                with self.subTest(kind=kind, activation=activation):
                    self.check_formula(kind, fields, width, label_kind, activation, formula)

    def direct(self, kind, x, y, width=1, status=0, **fields):
        model = data("x", width) + data("y") + layer("cost", kind, "x", "y", **fields)
        return self.probe(
            model, {"x": x if isinstance(x, dict) else {"value": x}, "y": y}, status=status
        )

    def test_values_by_hand(self):
        for kind, fields, width, x, y, costs, gradient in [
            ("huber_regression", {"delta": 2}, 1, [3, -3], {"value": [0, 0]}, [4, 4], [2, -2]),
            ("smooth_l1", {}, 2, [0.5, -3], {"value": [0, 0]}, [2.625], [0.5, -1]),
            ("square_error", {}, 2, [1, 3], {"ids": [1]}, [5], [2, 4]),
            (
                "square_error",
                {},
                2,
                [1, 3],
                {"ids": [0], "value": [4], "row_starts": [0, 1]},
                [18],
                [-6, 6],
            ),
            ("hinge_loss", {}, 1, [-1.5, -2.5, 1], {"value": [1, 0, 1]}, [2.5, 0, 0], [-1, 0, 0]),
            ("huber_classification", {}, 1, [-2, 0, 2], {"ids": [1, 0, 1]}, [8, 1, 0], [-4, 2, 0]),
            ("bpr_loss", {}, 2, [0, 1000], {"ids": [0]}, [1000], [-1, 1]),
            ("multi-class-cross-entropy", {}, 2, [0.25, 0.75], {"ids": [0]}, [log(4)], [-4, 0]),
            (
                "multi_class_cross_entropy_with_selfnorm",
                {},
                2,
                [2, 2],
                {"ids": [0]},
                [0.8853284],
                [-0.1806853, 0.3193147],
            ),
            ("soft_binary_class_cross_entropy", {}, 2, [0, 1], {"value": [0, 1]}, [0], [1, -1]),
        ]:
            with self.subTest(kind=kind):
                _, outputs, gradients = self.direct(kind, x, y, width, **fields)
                self.assert_near(outputs["cost"], costs)
                self.assert_near(gradients["x"], gradient)

    def test_label_sets_as_ids_sparse_or_dense(self):
        for y in ({"ids": [1]}, {"ids": [1, 1], "row_starts": [0, 2]}, {"value": [0.5, 0.6]}):
            cost, _, gradients = self.direct("multi_binary_label_cross_entropy", [0.5, 0.25], y, 2)
            self.assert_near([cost, *gradients["x"]], [log(8), 2, -4])

    def test_huge_logits_stay_exact(self):
        for kind, activation, y, cost, gradient in [
            ("multi-class-cross-entropy", "softmax", {"ids": [1]}, 2000, [1, -1]),
            ("soft_binary_class_cross_entropy", "sigmoid", {"value": [0, 1]}, 2000, [1, -1]),
            ("multi_binary_label_cross_entropy", "sigmoid", {"ids": [0]}, 0, [0, 0]),
        ]:
            inputs = {"x": {"value": [1000, -1000]}, "y": y}
            found, _, gradients = self.probe(
                activated(2, activation, kind), inputs, {"eye": identity(2)}
            )
            self.assert_near([found, *gradients["x"]], [cost, *gradient])

    def test_rank_cost(self):
        model = data("a") + data("b") + data("y") + data("w") + layer("cost", "rank-cost", *"abyw")
        given = {"a": [0, 1, 2], "b": [1000, 1, 0.5], "y": [1, 0.5, 0.2], "w": [1, 1, 3]}
        _, outputs, gradients = self.probe(model, {k: {"value": v} for k, v in given.items()})
        slope = 3 * (1 / (1 + exp(-1.5)) - 0.2)
        self.assert_near(outputs["cost"], [1000, log(2), 3 * (softplus(1.5) - 0.3)])
        self.assert_near(gradients["a"] + gradients["b"], [-1, 0, slope, 1, 0, -slope])

    def test_coeff_scales_only_its_own_cost(self):
        model = (
            data("x", 2)
            + data("w")
            + layer("one", "sum_cost", "x", coeff=2)
            + layer("two", "sum_cost", "x", "w", coeff=-0.5)
        )
        cost, outputs, gradients = self.probe(model, {"x": {"value": [1, 2]}, "w": {"value": [3]}})
        self.assertEqual(
            (cost, outputs, gradients), (1.5, {"one": [3], "two": [9]}, {"x": [0.5, 0.5]})
        )

    def ranked(self, scores, labels, starts=None, **fields):
        x = {"value": scores, "sequence_starts": starts or [0, len(scores)]}
        return self.direct("lambda_cost", x, {"value": labels}, **fields)

    def test_lambda_cost(self):
        cost, outputs, gradients = self.ranked([3, 2, 1, 1, 2, 3], [2, 1, 0] * 2, [0, 3, 6])
        self.assert_near(gradients["x"], [-0.10392, 0.04498, 0.05894, -0.41660, -0.02159, 0.43818])
        worst = (1 / log(3, 2) + 1.5) / (3 + 1 / log(3, 2))
        self.assert_near([cost, *outputs["cost"]], [1 - worst] + [1] * 3 + [worst] * 3)

    def test_lambda_cost_divides_a_pair_by_how_far_apart_it_is(self):
        _, _, gradients = self.ranked([0, 2], [1, 0], options={"norm_offset": 0.5})
        pull = (1 - 1 / log(3, 2)) / (1 + exp(-2)) / 2.5
        self.assert_near(gradients["x"], [-pull, pull])

    def test_lambda_cost_with_legacy_ranks_and_a_short_sort(self):
        _, _, gradients = self.ranked(
            [0, 0, 0], [0, 1, 0], max_sort_size=1, options={"rank_by_label": "true"}
        )
        self.assert_near(gradients["x"], [0.5, -1, 0.5])

    def test_lambda_cost_on_lone_and_irrelevant_lists(self):
        self.assertEqual(
            self.ranked([5, 1, 2], [1, 0, 0], [0, 1, 3]), (0, {"cost": [1, 0, 0]}, {"x": [0, 0, 0]})
        )

    def test_lambda_cost_on_large_labels(self):
        self.assert_near(self.ranked([2, 1], [39, 40])[1]["cost"], [0.8597] * 2, 1e-4)
        self.ranked([2, 1], [0, 2000], status=1)
        self.assert_logged("2000", "linear")
        _, outputs, _ = self.ranked([2, 1], [0, 2000], options={"gain": "linear"})
        self.assert_near(outputs["cost"], [1 / log(3, 2)] * 2)

    def test_hsigmoid(self):
        draw = random.Random(1)
        classes, labels, weights = 6, [0, 1, 2, 3, 4, 5, 5], [1, 1, 1, 1, 1, 1, 3]
        sizes = {"a": 14, "b": 7, "_cost.w0": 10, "_cost.w1": 5, "_cost.wbias": 5}
        given = {name: [draw.uniform(-1, 1) for _ in range(size)] for name, size in sizes.items()}

        def rows(v):
            costs = [0] * len(labels)
            for row, label in enumerate(labels):
                code = label + classes
                while code > 1:
                    node, bit = code // 2 - 1, code % 2
                    z = v["_cost.wbias"][node] + v["_cost.w1"][node] * v["b"][row]
                    z += sum(v["_cost.w0"][2 * node + i] * v["a"][2 * row + i] for i in (0, 1))
                    costs[row] += weights[row] * (softplus(z) - bit * z)
                    code //= 2
            return costs

        model = (
            data("a", 2)
            + data("b", 1)
            + data("y")
            + data("w")
            + layer("cost", "hsigmoid", *"abyw", num_classes=classes)
        )
        inputs = {name: {"value": given[name]} for name in "ab"} | {
            "y": {"ids": labels},
            "w": {"value": weights},
        }
        _, outputs, gradients = self.probe(
            model, inputs, {k: v for k, v in given.items() if k not in "ab"}
        )
        self.assert_near(outputs["cost"], rows(given))
        for name, flat in given.items():
            self.assert_near(
                gradients[name],
                slopes(lambda moved, name=name: sum(rows(given | {name: moved})), flat),
            )

    def test_hsigmoid_at_zero_weights(self):
        _, outputs, _ = self.direct("hsigmoid", [1, 1, 1], {"ids": [0, 1, 2]}, num_classes=3)
        self.assert_near([exp(-cost) for cost in outputs["cost"]], [0.5, 0.25, 0.25])

    def test_labels_that_do_not_suit_the_cost(self):
        self.direct("huber_classification", [1], {"value": [0.3]}, status=1)
        self.assert_logged('layer "cost"', "huber_regression")
        self.direct("multi_binary_label_cross_entropy", [0.5], {"ids": [1]}, status=1)
        self.assert_logged("class numbers", "soft_binary_class_cross_entropy")
        self.direct("bpr_loss", [1, 2], {"ids": [2]}, 2, status=1)
        self.assert_logged("label 2", 'layer "cost"', "from 0 to 1")

    def test_selfnorm_warns_after_a_softmax(self):
        model = activated(2, "softmax", "multi_class_cross_entropy_with_selfnorm")
        self.probe(model, {"x": {"value": [1, 2]}, "y": {"ids": [0]}})
        self.assert_logged("warning", "the penalty does nothing")

    def test_positive_weight(self):
        cost, _, gradients = self.direct(
            "multi_binary_label_cross_entropy",
            [0.5, 0.5],
            {"ids": [1]},
            2,
            options={"positive_weight": 3},
        )
        self.assert_near([cost, *gradients["x"]], [4 * log(2), 2, -6])

    def test_listwise_softmax(self):
        x = {"value": [log(3), 0, 0, 1000, 5], "sequence_starts": [0, 3, 5]}
        _, outputs, gradients = self.direct("listwise_softmax", x, {"value": [1, 3, 0, 0, 0]})
        self.assert_near(outputs["cost"], [-log(0.6) / 4, -log(0.2) * 3 / 4, 0, 0, 0])
        self.assert_near(gradients["x"], [0.35, -0.55, 0.2, 0, 0])

    def test_sampled_costs_with_shared_and_own_negatives(self):
        draw = random.Random(1)
        offsets = [[0.3, -1e30, 0], [-1e30] * 3, [0, 0.5, -0.2]]

        def rows(kind, users, items):
            costs = []
            for row, own in enumerate(offsets):
                scores = [
                    2 * (users[2 * row] * items[i] + users[2 * row + 1] * items[i + 1])
                    for i in range(0, len(items), 2)
                ]
                first = 3 if len(scores) == 6 else 3 + 3 * row
                leads = [
                    (scores[first + j] - scores[row], c) for j, c in enumerate(own) if c > -1e29
                ]
                if kind == "sampled_softmax":
                    costs.append(log(1 + sum(exp(lead + c) for lead, c in leads)))
                else:
                    costs.append(sum(softplus(lead) for lead, _ in leads) / max(len(leads), 1))
            return costs

        for kind in ("sampled_softmax", "sampled_bpr"):
            for item_rows in (6, 12):
                u, v = ([draw.uniform(-1, 1) for _ in range(2 * count)] for count in (3, item_rows))
                model = (
                    data("u", 2)
                    + data("v")
                    + data("n", 3)
                    + layer("cost", kind, *"uvn", options={"scale": 2})
                )
                _, outputs, gradients = self.probe(
                    model, {"u": {"value": u}, "v": {"value": v}, "n": values(offsets)}
                )
                self.assert_near(outputs["cost"], rows(kind, u, v))
                expected = slopes(
                    lambda both, kind=kind: sum(rows(kind, both[:6], both[6:])), u + v
                )
                self.assert_near(gradients["u"] + gradients["v"], expected)


if __name__ == "__main__":
    main()
