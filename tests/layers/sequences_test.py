"""The sequence layers, against values from PyTorch, from enumeration, and worked out by hand."""

import json
import random
from itertools import groupby, pairwise, product
from math import exp, log, prod, sqrt

from program import ROOT, ProgramTest, data, layer, main, values

TORCH = json.loads((ROOT / "tests/fixtures/sequences_torch.json").read_text())

# Sequences of 3, 0 and 2 rows.
STEPS = values([[1, 6], [4, 6], [4, -3], [-2, -8], [-1, -9]]) | {"sequence_starts": [0, 3, 3, 5]}


class PoolingTest(ProgramTest):
    def pool(self, kind, **fields):
        model = data("x", 2) + layer("y", kind, "x", **fields) + layer("cost", "sum_cost", "y")
        _, outputs, gradients = self.probe(model, {"x": STEPS})
        return outputs["y"], gradients["x"]

    def test_average(self):
        for strategy, three, two in [
            ("average", 3, 2),
            ("sum", 1, 1),
            ("squarerootn", sqrt(3), sqrt(2)),
        ]:
            y, slopes = self.pool("average", average_strategy=strategy)
            self.assert_near(y, [9 / three, 9 / three, 0, 0, -3 / two, -17 / two])
            self.assert_near(slopes, [1 / three] * 6 + [1 / two] * 4)

    def test_max_gives_a_tie_to_the_earliest(self):
        self.assertEqual(self.pool("max"), ([4, 6, 0, 0, -1, -8], [0, 1, 1, 0, 0, 0, 0, 1, 1, 0]))
        self.assertEqual(self.pool("max", output_max_index=True), ([1, 0, -1, -1, 4, 3], [0] * 10))

    def test_last_and_first(self):
        self.assertEqual(
            self.pool("seqlastins"), ([4, -3, 0, 0, -1, -9], [0, 0, 0, 0, 1, 1, 0, 0, 1, 1])
        )
        self.assertEqual(self.pool("seqlastins", select_first=True)[0], [1, 6, 0, 0, -2, -8])

    def test_windows(self):
        self.assertEqual(self.pool("average", seq_pool_stride=2)[0], [2.5, 6, 4, -3, -1.5, -8.5])
        self.assertEqual(self.pool("max", seq_pool_stride=2)[0], [4, 6, 4, -3, -1, -8])
        self.assertEqual(self.pool("seqlastins", seq_pool_stride=2)[0], [4, 6, 4, -3, -1, -9])
        self.assertEqual(
            self.pool("seqlastins", seq_pool_stride=2, select_first=True)[0], [1, 6, 4, 6, -2, -8]
        )
        self.assertEqual(self.pool("max", seq_pool_stride=2**31 - 1)[0], [4, 6, -1, -8])

    def test_windows_are_a_sequence(self):
        model = (
            data("x", 2)
            + layer("windows", "max", "x", seq_pool_stride=2)
            + layer("y", "recurrent", "windows", active_type="linear", parameter="w")
        )
        _, outputs, _ = self.probe(model, {"x": STEPS}, {"w": [1, 0, 0, 1]})
        self.assertEqual(outputs["y"], [4, 6, 8, 3, -1, -8])

    def test_expand(self):
        model = (
            data("v", 1)
            + data("x", 2)
            + layer("y", "expand", "v", "x", bias_parameter_name="b")
            + layer("cost", "sum_cost", "y")
        )
        _, outputs, gradients = self.probe(
            model, {"v": {"value": [1, 2, 3]}, "x": STEPS}, {"b": [10]}
        )
        self.assertEqual(outputs["y"], [11, 11, 11, 13, 13])
        self.assertEqual(gradients, {"v": [3, 0, 2], "b": [5], "x": [0] * 10})
        self.probe(model, {"v": {"value": [1, 2]}, "x": STEPS}, status=1)
        self.assert_logged('layer "v" (data) gives it 2 rows, but it needs 3')

    def test_maxid(self):
        for count, expected in [(1, [1, 0]), (2, [1, 2, 0, 1])]:
            model = data("x", 3) + layer("y", "maxid", "x", beam_size=count)
            _, outputs, _ = self.probe(model, {"x": values([[1, 5, 2], [7, 7, 7]])})
            self.assertEqual(outputs["y"], expected)

    def test_mistakes(self):
        for layers, phrase in [
            (layer("y", "max", "x", trans_type="seq"), "trans_type"),
            (layer("y", "max", "x", output_max_index=True, active_type="tanh"), "no active_type"),
            (layer("p", "max", "x") + layer("y", "max", "p"), "before the pooling"),
            (layer("y", "lstmemory", "x"), "needs width 4 x size"),
            (layer("y", "gated_recurrent", "x", size=2), "has width 2, but needs width 6"),
            (layer("y", "recurrent", "x", drop_rate=0.5), "drop_rate"),
            (layer("y", "maxid", "x", beam_size=3), "from 1 to 2"),
        ]:
            with self.subTest(phrase):
                self.probe(data("x", 2) + layers, {"x": STEPS}, status=1)
                self.assert_logged(phrase)


class RecurrentTest(ProgramTest):
    def test_against_pytorch(self):
        for case in TORCH["recurrent"]:
            with self.subTest(case["type"], **case["fields"]):
                model = (
                    data("x", len(case["inputs"]["x"]["value"]) * 2 // len(case["output"]))
                    + data("factors", 2)
                    + layer("y", case["type"], "x", **case["fields"])
                    + layer("weighed", "dot_prod", "y", "factors")
                    + layer("cost", "sum_cost", "weighed")
                )
                _, outputs, gradients = self.probe(model, case["inputs"], case["parameters"])
                self.assert_near(outputs["y"], case["output"])
                for name, expected in case["gradients"].items():
                    self.assert_near(gradients[name], expected)

    def test_dropout_scales_only_an_lstms_finished_output(self):
        case = next(c for c in TORCH["recurrent"] if c["type"] == "lstmemory" and not c["fields"])
        model = data("x", 8) + layer("y", "lstmemory", "x", drop_rate=0.25)
        _, outputs, _ = self.probe(model, {"x": case["inputs"]["x"]}, case["parameters"])
        self.assert_near(outputs["y"], [0.75 * value for value in case["output"]])


class CrfTest(ProgramTest):
    MODEL = (
        data("x", 3)
        + data("label")
        + data("weight")
        + layer("cost", "crf", "x", "label", "weight", parameter="w", size=3)
        + layer("tags", "crf_decoding", "x", parameter="w")
        + layer("wrong", "crf_decoding", "x", "label", parameter="w", size=3)
    )

    def run_crf(self, x, w, labels, starts, weights, status=0):
        inputs = {
            "x": {"value": x, "sequence_starts": starts},
            "label": {"ids": labels},
            "weight": {"value": weights},
        }
        return self.probe(self.MODEL, inputs, {"w": w}, status=status)

    def test_against_every_tagging(self):
        draw = random.Random(1)
        starts, weights, labels = [0, 4, 5, 5, 7], [1, 2, 1, 0.5], [0, 2, 2, 1, 1, 2, 0]
        x, w = ([draw.gauss(0, 1) for _ in range(count)] for count in (21, 15))
        both, slopes, costs, best = x + w, [0] * 36, [], []
        for (first, end), weight in zip(pairwise(starts), weights, strict=True):
            if first == end:
                costs.append(0)
                continue
            uses = {
                tags: [3 * row + tag for row, tag in enumerate(tags, first)]
                + [21 + tags[0], 24 + tags[-1]]
                + [27 + 3 * a + b for a, b in pairwise(tags)]
                for tags in product(range(3), repeat=end - first)
            }
            mass = {tags: exp(sum(both[i] for i in used)) for tags, used in uses.items()}
            total, right = sum(mass.values()), tuple(labels[first:end])
            costs.append(-weight * log(mass[right] / total))
            best += max(mass, key=mass.get)
            for tags, used in uses.items():
                for i in used:
                    slopes[i] += weight * (mass[tags] / total - (tags == right))
        _, outputs, gradients = self.run_crf(x, w, labels, starts, weights)
        self.assert_near(outputs["cost"], costs)
        self.assert_near(gradients["x"] + gradients["w"], slopes)
        self.assertEqual(outputs["tags"], best)
        self.assertEqual(outputs["wrong"], [a != b for a, b in zip(best, labels, strict=True)])

    def test_a_long_sequence_of_ties(self):
        cost, outputs, gradients = self.run_crf([50] * 9000, [0] * 15, [2] * 3000, [0, 3000], [1])
        self.assert_near([cost], [3000 * log(3)])
        self.assert_near(gradients["x"], [1 / 3, 1 / 3, -2 / 3] * 3000, 1e-3)
        self.assertEqual(outputs["tags"], [0] * 3000)

    def test_huge_scores(self):
        moves = [0] * 6 + [0, 0, 0, 0, -1000, 0, 0, 0, 0]
        cost, _, gradients = self.run_crf([1000, 0, -1000] * 2, moves, [1, 1], [0, 2], [1])
        self.assertEqual((cost, gradients["x"]), (3000, [1, -1, 0] * 2))

    def test_rows_have_to_fit(self):
        self.run_crf([0] * 6, [0] * 15, [1, 1], [0, 2], [1, 1], status=1)
        self.assert_logged("gives it 2 rows, but it needs 1")
        self.run_crf([0] * 6, [0] * 15, [1], [0, 2], [1], status=1)
        self.assert_logged('layer "label"')


class CtcTest(ProgramTest):
    def after_softmax(self, classes, *more, **fields):
        return (
            data("x", classes)
            + data("label")
            + "".join(data(name) for name in more)
            + layer("p", "addto", "x", active_type="softmax", bias=False)
            + layer("cost", "ctc", "p", "label", *more, **fields)
        )

    def test_against_pytorch(self):
        case = TORCH["ctc"]
        _, outputs, gradients = self.probe(self.after_softmax(4, "weight"), case["inputs"])
        self.assert_near(outputs["cost"], case["output"])
        self.assert_near(gradients["x"], case["gradient"])

    def test_probabilities_against_every_path(self):
        rows = [[0.5, 0.2, 0.3], [0.1, 0, 0.9], [0.3, 0.3, 0.4], [0.2, 0.7, 0.1]]
        paths = [
            path
            for path in product(range(3), repeat=4)
            if [key for key, _ in groupby(path) if key != 2] == [0, 1]
        ]
        mass = {path: prod(row[k] for row, k in zip(rows, path, strict=True)) for path in paths}
        total = sum(mass.values())
        slopes = [
            -sum(m for path, m in mass.items() if path[t] == k) / total / p if p else 0
            for t, row in enumerate(rows)
            for k, p in enumerate(row)
        ]
        inputs = {
            "p": values(rows) | {"sequence_starts": [0, 4]},
            "label": {"ids": [0, 1], "sequence_starts": [0, 2]},
        }
        for by_times, divisor in [(False, 1), (True, 4)]:
            cost = layer("cost", "ctc", "p", "label", size=3, norm_by_times=by_times)
            _, outputs, gradients = self.probe(data("p", 3) + data("label", 2) + cost, inputs)
            self.assert_near(outputs["cost"], [-log(total)])
            self.assert_near(gradients["p"], [slope / divisor for slope in slopes])

    def test_huge_logits_and_an_empty_label(self):
        x = {"value": [0, 1000], "sequence_starts": [0, 1]}
        label = {"ids": [0], "sequence_starts": [0, 1]}
        cost, _, gradients = self.probe(self.after_softmax(2), {"x": x, "label": label})
        self.assertEqual((cost, gradients["x"]), (1000, [-1, 1]))
        label = {"ids": [], "sequence_starts": [0, 0]}
        self.assertEqual(self.probe(self.after_softmax(2), {"x": x, "label": label})[0], 0)

    def test_the_blank_is_no_label(self):
        x = {"value": [0, 0, 0], "sequence_starts": [0, 1]}
        label = {"ids": [2], "sequence_starts": [0, 1]}
        self.probe(self.after_softmax(3), {"x": x, "label": label}, status=1)
        self.assert_logged("label 2 is out of range", "from 0 to 1")


if __name__ == "__main__":
    main()
