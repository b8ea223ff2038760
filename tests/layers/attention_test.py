"""Attention and the layers around it, against values computed here."""

import random
from itertools import accumulate, pairwise
from math import exp, log, sqrt

from program import ProgramTest, data, layer, main, values

ONE_STEP = {"value": [0] * 6, "sequence_starts": [0, 1]}


def dot(a, b):
    return sum(x * y for x, y in zip(a, b, strict=True))


def softmax(scores):
    powers = [exp(score - max(scores)) for score in scores]
    total = sum(powers)
    return [power / total for power in powers]


def attend(q, k, v, arriving, starts, heads, causal):
    """The output, and the gradients of q, k and v."""
    out, dq, dk, dv = ([[0] * len(q[0]) for _ in q] for _ in range(4))
    width = len(q[0]) // heads
    for begin, end in pairwise(starts):
        for row in range(begin, end):
            seen = range(begin, row + 1 if causal else end)
            for first in range(0, len(q[0]), width):
                head = slice(first, first + width)
                shares = softmax([dot(q[row][head], k[j][head]) / sqrt(width) for j in seen])
                pulls = [dot(arriving[row][head], v[j][head]) for j in seen]
                mean = dot(shares, pulls)
                for j, share, pull in zip(seen, shares, pulls, strict=True):
                    slope = share * (pull - mean) / sqrt(width)
                    for col in range(first, first + width):
                        out[row][col] += share * v[j][col]
                        dq[row][col] += slope * k[j][col]
                        dk[j][col] += slope * q[row][col]
                        dv[j][col] += share * arriving[row][col]
    return out, dq, dk, dv


def random_rows(draw, count, width):
    return [[draw.gauss(0, 1) for _ in range(width)] for _ in range(count)]


def attention_model(width, **options):
    """What arrives at the attention in the backward pass is the data layer g."""
    return (
        "".join(data(name, width) for name in "qkvg")
        + layer("y", "attention", "q", "k", "v", options=options)
        + layer("pulled", "dot_prod", "y", "g")
        + layer("cost", "sum_cost", "pulled")
    )


class AttentionTest(ProgramTest):
    def test_by_hand(self):
        rows = {"q": [0, log(3)], "k": [0, 1], "v": [4, 8], "g": [1, 1]}
        inputs = {name: {"value": flat, "sequence_starts": [0, 2]} for name, flat in rows.items()}
        self.assert_near(self.probe(attention_model(1), inputs)[1]["y"], [6, 7])
        self.assert_near(self.probe(attention_model(1, causal="true"), inputs)[1]["y"], [4, 7])
        inputs["q"]["value"] = [-1e4, 1e4]
        self.assert_near(self.probe(attention_model(1), inputs)[1]["y"], [4, 8])

    def test_empty_short_and_long_sequences(self):
        draw = random.Random(1)
        for lengths, heads, width in (([3, 0, 1, 17], 3, 15), ([131, 64], 2, 6), ([9], 1, 70)):
            starts = [0, *accumulate(lengths)]
            rows = {name: random_rows(draw, starts[-1], width) for name in "qkvg"}
            inputs = {name: values(own) | {"sequence_starts": starts} for name, own in rows.items()}
            for causal in (False, True):
                with self.subTest(lengths=lengths, causal=causal):
                    model = attention_model(width, heads=heads, causal=str(causal).lower())
                    _, outputs, gradients = self.probe(model, inputs)
                    found = [outputs["y"], *(gradients[name] for name in "qkv")]
                    expected = attend(*rows.values(), starts, heads, causal)
                    for ours, right in zip(found, expected, strict=True):
                        self.assert_near(ours, values(right)["value"])

    def test_heads_have_to_divide_the_width(self):
        self.probe(attention_model(6, heads=4), dict.fromkeys("qkvg", ONE_STEP), status=1)
        self.assert_logged("net.pbtxt:5", "heads is 4, but needs to divide its width, 6")


class AroundAttentionTest(ProgramTest):
    def test_layer_norm_adds_its_inputs_and_survives_a_large_mean(self):
        model = (
            data("a", 2) + data("b", 2) + layer("y", "layer_norm", "a", "b", options={"epsilon": 9})
        )
        inputs = {
            "a": values([[1, 3], [1e6, 1e6 + 8], [5, 5]]),
            "b": values([[0, 6], [0, 0], [0, 0]]),
        }
        _, outputs, _ = self.probe(model, inputs, {"_y.w0": [1, 10], "_y.wbias": [0, 100]})
        self.assert_near(outputs["y"], [-0.8, 108, -0.8, 108, 0, 100])

    def test_positions_start_again_in_each_sequence(self):
        model = data("x", 1) + layer("y", "position_embedding", "x", options={"positions": 3})
        model += layer("cost", "sum_cost", "y")
        inputs = {"x": {"value": [1, 2, 3, 4, 5], "sequence_starts": [0, 3, 3, 5]}}
        _, outputs, gradients = self.probe(model, inputs, {"_y.w0": [10, 20, 30]})
        self.assertEqual((outputs["y"], gradients["_y.w0"]), ([11, 22, 33, 14, 25], [2, 2, 1]))

    def test_a_composite_names_its_own_line_in_an_error(self):
        model = data("x", 6) + layer("deep", "transformer", "x", size=6, options={"heads": 4})
        self.probe(model, {"x": ONE_STEP}, status=1)
        self.assert_logged("net.pbtxt:2", "deep", "heads is 4")

    def test_composites_with_one_weights_name_share_every_weight(self):
        model = data("x", 4) + "".join(
            layer(name, "transformer", "x", size=4, weights_name=shared, options={"blocks": 2})
            for name, shared in (("a", "one"), ("b", "one"), ("c", "other"))
        )
        inputs = {"x": values(random_rows(random.Random(1), 3, 4)) | {"sequence_starts": [0, 3]}}
        outputs = self.probe(model, inputs)[1]
        self.assertEqual(outputs["a"], outputs["b"])
        self.assertNotEqual(outputs["a"], outputs["c"])


class InBatchSoftmaxTest(ProgramTest):
    def assert_rivals(self, queries, documents, rivals):
        model = data("q", 1) + data("d", 1)
        model += layer("cost", "in_batch_softmax", "q", "d", options={"scale": 0.5})
        costs = self.probe(model, {"q": {"value": queries}, "d": {"value": documents}})[1]["cost"]
        expected = [
            -log(softmax([0.5 * query * document for document in (own, *others)])[0])
            for query, own, others in zip(queries, documents, rivals, strict=True)
        ]
        self.assert_near(costs, expected)

    def test_the_other_documents_are_the_wrong_answers(self):
        self.assert_rivals([1, 2, -3], [4, -1, 2], [[-1, 2], [4, 2], [4, -1]])

    def test_a_repeated_document_counts_once_and_never_against_itself(self):
        self.assert_rivals([1, 2, -3], [4, 4, 2], [[2], [2], [4]])

    def test_another_answer_to_the_same_query_is_not_wrong(self):
        self.assert_rivals([1, 1, -3, 2], [4, -1, 2, -1], [[2], [2], [4, -1], [4, 2]])


if __name__ == "__main__":
    main()
