"""Legacy's evaluators, on models whose score is simply their input."""

import random
from itertools import combinations

from evaluators_test import scored

from program import ProgramTest, data, layer, main

# The best classes are 0, 0 (the first of a tie), 0, 1 and 2.
CLASSES = "0 1:3 2:2 3:1\n0 1:3 2:3 3:1\n2 1:3 2:2 3:1\n0 1:2 2:3 3:1\n2 1:1 2:2 3:3\n"
LABEL_SETS = "0,1 1:0.5 2:0.2 3:0.6\n0 1:0.7 2:0.1 3:0.1\n"
MULTI_LABEL = "multi_binary_label_cross_entropy"


def evaluator(kind, fields=""):
    return f'evaluators {{ type: "{kind}" {fields} }}'


class LegacyEvaluatorsTest(ProgramTest):
    def metrics(self, model, rows, **settings):
        report = self.train(model, rows, "--test_data=train.txt", "--num_passes=1", **settings)
        return report["test"]

    def test_classification_error_with_one_name_twice(self):
        name = "classification_error_evaluator"
        generated = f'name: "{name}" input_layers: "x" input_layers: "y" input_layers: "w"'
        chosen = evaluator("classification_error", generated)
        chosen += evaluator("classification_error", generated + " top_k: 2")
        self.write("train.txt.weight", "1\n1\n2\n3\n3\n")
        report = self.train(scored("bpr_loss", 3, chosen, weighted=True), CLASSES)
        for found in (report["train"], self.metrics(scored("bpr_loss", 3, chosen, True), CLASSES)):
            self.assert_near([found[name], found[name + "_2"]], [0.5, 0.2])

    def test_classification_error_of_columns(self):
        chosen = evaluator("classification_error")
        found = self.metrics(scored(MULTI_LABEL, 3, chosen), LABEL_SETS)
        self.assert_near([found["classification_error"]], [1 / 3])
        dense = data("x", 2) + layer("y", "slope_intercept", "x", slope=-1, intercept=1)
        dense += layer("cost", "square_error", "x", "y") + chosen
        found = self.metrics(dense, "0 1:0.9 2:0.1\n0 1:0.5 2:0.2\n")
        self.assert_near([found["classification_error"]], [1.5])
        found = self.metrics(scored("hinge_loss", 1, chosen), "1 1:0.9\n0 1:0.1\n0 1:0.7\n1 1:1\n")
        self.assert_near([found["classification_error"]], [0.25])

    def test_sum_is_a_weighted_mean_of_rows(self):
        chosen = evaluator("sum", 'input: ["x", "w"]') + evaluator("sum", 'name: "ids" input: "y"')
        self.write("train.txt.weight", "3\n1\n")
        found = self.metrics(scored("bpr_loss", 2, chosen, True), "0 1:1 2:2\n1 1:4 2:4\n")
        self.assert_near([found["sum"], found["ids"]], [17 / 4, 0.5])

    def test_last_column_auc(self):
        rows = "1 1:9 3:0.9\n0 1:8 3:0.6\n2 1:7 3:0.6\n0 1:6 3:0.1\n1 1:5 3:0.2\n"
        found = self.metrics(scored("bpr_loss", 3, evaluator("last-column-auc")), rows)
        self.assert_near([found["last-column-auc"]], [4.5 / 6])
        self.assertEqual(self.measure("1 3:0.5\n")["last-column-auc"], 0)

    def assert_rates(self, found, prefix, precision, recall):
        self.assert_near(
            [found[prefix + part] for part in ("precision", "recall", "F1-score")],
            [precision, recall, 2 * precision * recall / (precision + recall)],
        )

    def test_precision_recall(self):
        chosen = evaluator("precision_recall", 'name: "all"')
        chosen += evaluator("precision_recall", 'name: "last" positive_label: 2')
        found = self.metrics(scored("bpr_loss", 3, chosen), CLASSES)
        self.assert_rates(found, "last.", 1, 1 / 2)
        self.assert_rates(found, "all.macro-average-", (2 / 3 + 0 + 1) / 3, (2 / 3 + 1 + 1 / 2) / 3)
        self.assert_rates(found, "all.micro-average-", 3 / 5, 3 / 5)
        found = self.metrics(scored(MULTI_LABEL, 3, chosen), LABEL_SETS)
        self.assert_rates(found, "all.macro-average-", 2 / 3, 2 / 3)
        self.assert_rates(found, "all.micro-average-", 2 / 3, 2 / 3)

    def test_pnpair_is_that_of_all_pairs_across_batches(self):
        draw = random.Random(1).randrange
        rows = [(draw(9), draw(3), draw(6), draw(3)) for _ in range(600)]
        counts = {1: 0, 0: 0, -1: 0}
        for (q, y, x, w), (q2, y2, x2, w2) in combinations(rows, 2):
            order = (y - y2) * (x - x2)
            counts[(order > 0) - (order < 0)] += (w + w2) / 2 if q == q2 else 0
        model = scored("square_error", 1, evaluator("pnpair", 'input: ["x", "y", "q", "w"]'), True)
        feeds = "".join(
            f' feeds {{ layer: "{n}" column: "{n}" encoder: "targets" scaling: "none" }}'
            for n in "xq"
        )
        found = self.metrics(
            model + data("q"),
            "q,y,x,w\n" + "".join(",".join(map(str, row)) + "\n" for row in rows),
            data_settings='format: "csv" label_column: "y"' + feeds,
        )
        self.assert_near([found["pnpair"]], [counts[1] / counts[-1]])
        self.write("train.txt.weight", "".join(f"{w}\n" for *_, w in rows))
        found = self.metrics(
            scored("square_error", 1, evaluator("pnpair"), True),
            "".join(f"{y} qid:{q} 1:{x}\n" for q, y, x, _ in rows),
        )
        self.assert_near([found["pnpair"]], [counts[1] / counts[-1]])

    def test_rankauc_of_clicks_and_views(self):
        rows = "2 qid:a 1:3\n1 qid:a 1:1\n0 qid:b 1:1\n1 qid:c 1:2\n0 qid:c 1:2\n"
        self.write("train.txt.weight", "3\n4\n1\n1\n1\n")
        chosen = evaluator("rankauc") + evaluator("rankauc", 'name: "once" input: ["x", "y"]')
        found = self.metrics(scored("square_error", 1, chosen, True), rows)
        first = (2 * 3 + 2 * 1 / 2 + 1 * 3 / 2) / (3 * 4)
        self.assert_near([found["rankauc"], found["once"]], [(first + 0 + 0.5) / 3, 0.5 / 3])

    def test_mistakes(self):
        for chosen, phrase in (
            (evaluator("rankauc"), "grouped into queries"),
            (evaluator("pnpair"), "grouped into queries"),
            (evaluator("precision_recall", "positive_label: 5"), "from -1 to 0"),
            (evaluator("value_printer"), "legacy PaddlePaddle and is not supported"),
        ):
            self.train(scored("square_error", 1, chosen), "0 1:1\n", status=1)
            self.assert_logged("net.pbtxt:4", phrase)


if __name__ == "__main__":
    main()
