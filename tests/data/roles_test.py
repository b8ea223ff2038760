"""What a column is for. Each has one role."""

import json
import random

from program import ROOT, data, layer, main
from tables import BOTH, MIXED, NUMBERS, REGRESSION, TableTest, csv_text

TWO_TASKS = ROOT / "examples/two_tasks/two_tasks.pbtxt"
RANKER = REGRESSION.replace("square_error", "lambda_cost")


def judgements(queries=12):
    """Rows of query, feature and label, where the feature decides the order within a query."""
    draw = random.Random(1)
    return [(q, q + grade + draw.random(), grade) for q in range(queries) for grade in range(3)]


class IndexTest(TableTest):
    def test_an_index_is_no_feature(self):
        rows = [(i, i % 7, i) for i in range(60)]
        for name in ("", "Unnamed: 0", "__index_level_0__", "index", "PassengerID", "_c0"):
            with self.subTest(name):
                self.train(MIXED, csv_text([name, "x", "y"], rows), data_settings=BOTH)
                self.assertEqual(self.schema()[name or "1"][1], "unused")
                self.assert_logged("is an index of the rows, so it is unused")
                self.assertEqual(
                    self.scores("x\n3\n"), self.scores(csv_text([name, "x"], [(900, 3)]))
                )

    def test_an_index_is_no_label(self):
        self.train(
            MIXED,
            csv_text(["a", "b", "id"], [(i % 7, i % 3, i) for i in range(60)]),
            data_settings=BOTH,
        )
        self.assertEqual(
            [role for _, role, _ in self.schema().values()], ["feature", "label", "unused"]
        )

    def test_a_rising_column_of_another_name_is_a_feature(self):
        self.train(MIXED, csv_text(["year", "y"], [(i, i) for i in range(60)]), data_settings=BOTH)
        self.assertEqual(self.schema()["year"][1], "feature")

    def test_text_passes_over_an_index(self):
        self.train_shipped("text_softmax", ",review,stars\n0,good,5\n1,bad,1\n")
        self.assertEqual(
            [role for _, role, _ in self.schema().values()], ["unused", "feature", "label"]
        )

    def test_a_feed_may_still_ask_for_one(self):
        settings = NUMBERS.replace('layer: "x"', 'layer: "x" column: ["1", "x"]')
        self.train(REGRESSION, ",x,y\n0,1,2\n1,3,4\n", data_settings=settings)
        self.assertEqual(self.schema()["1"][1], "feature")


class NamedRolesTest(TableTest):
    ROWS = "q,w,t,note,x,y\na,1,5,hi,1,2\na,2,6,ho,2,1\nb,1,7,hi,3,0\nb,1,8,hi,4,1\n"

    def test_each_field_is_a_flag_and_takes_its_column_out_of_the_features(self):
        flags = (
            "--query_column=q",
            "--weight_column=W",
            "--time_column=t",
            "--ignore_columns=note",
        )
        self.train(MIXED, self.ROWS, *flags, data_settings=BOTH)
        roles = {name: role for name, (_, role, _) in self.schema().items()}
        expected = {"q": "query", "w": "weight", "t": "time", "note": "unused"}
        self.assertEqual(roles, expected | {"x": "feature", "y": "label"})
        self.assertEqual(self.scores("x\n1\n")[0], self.scores(self.ROWS)[0])
        self.assertIn("weight", self.run_program("show", "--model=run"))

    def test_two_roles_for_one_column_are_refused(self):
        for flags, phrase in (
            (("--query_column=q", "--weight_column=q"), "both query_column and weight_column"),
            (("--ignore_columns=y", "--label_column=y"), "which ignore_columns names too"),
            (("--weight_column=y", "--label_column=y"), "which weight_column names too"),
            (("--ignore_columns=note,nte",), 'Did you mean "note"'),
        ):
            self.train(MIXED, self.ROWS, *flags, data_settings=BOTH, status=1)
            self.assert_logged(phrase)

    def test_weights_apply_with_no_layer_for_them(self):
        # With no features the best guess is the weighted mean, (3 * 0 + 1 * 8) / 4.
        slow = 'learning_method: "momentum" learning_rate: 0.1 batch_size: 2'
        for rows, flags, settings in (
            ("w,x,y\n3,0,0\n1,0,8\n", ["--weight_column=w"], NUMBERS),
            ("0 cost:3 1:0\n8 1:0\n", [], 'format: "libsvm"'),
        ):
            self.train(
                REGRESSION, rows, *flags, "--num_passes=99", settings=slow, data_settings=settings
            )
            self.assert_near(self.scores(rows), [2, 2], 1e-3)
        self.write("train.txt.weight", "3\n1\n")
        self.train(
            REGRESSION, "x,y\n0,0\n0,8\n", "--num_passes=99", settings=slow, data_settings=NUMBERS
        )
        self.assert_near([self.measure("x,y\n0,0\n0,8\n")["mae"]], [4], 1e-3)
        self.assert_logged("test.txt: it has no weights, so each row gets weight 1")
        self.write("test.txt.weight", "3\n1\n")
        self.assert_near([self.measure("x,y\n0,0\n0,8\n")["mae"]], [3], 1e-3)

    def test_a_weight_column_beats_a_file_of_weights(self):
        self.write("train.txt.weight", "3\n1\n")
        self.train(REGRESSION, "a,w,b\n1,1,2\n2,1,3\n", "--weight_column=w", data_settings=NUMBERS)
        self.assertEqual(
            [role for _, role, _ in self.schema().values()],
            ["feature", "weight", "label", "unused"],
        )

    def test_fine_tuning_reads_the_columns_that_it_has_weights_for(self):
        self.train(REGRESSION, "x,z,y\n1,2,3\n2,1,0\n", "--save_dir=first", data_settings=NUMBERS)
        start, wider = "--init_model_path=first", "x,new,z,y\n1,5,2,3\n2,6,1,0\n"
        self.train(REGRESSION, wider, start, data_settings=NUMBERS)
        self.assertEqual(self.schema()["new"][1], "unused")
        self.assert_logged('no weights for the column "new"')
        for flag in ("--ignore_columns=z", "--label_column=z", "--weight_column=z"):
            self.train(REGRESSION, wider, start, flag, data_settings=NUMBERS, status=1)
            self.assert_logged('reads the column "z", which is no longer a feature')

    def test_a_column_that_is_only_called_weight_is_a_feature(self):
        self.train(REGRESSION, "weight,y\n70,1\n80,2\n", data_settings=NUMBERS)
        self.assertEqual(self.schema()["weight"][1], "feature")

    def test_a_name_stays_text_in_the_schema(self):
        self.train(REGRESSION, '"a\x1b[31m\nb",y\n1,1\n2,2\n', data_settings=NUMBERS)
        self.assert_logged('"a\\x1b[31m\\x0ab"')
        self.assertNotIn("\x1b", self.log)


class QueriesTest(TableTest):
    def model_from(self, rows, *flags):
        self.train(RANKER, rows, *flags, data_settings=NUMBERS)
        self.training_log = self.log
        return self.scores("f\n1\n2\n")

    def test_queries_by_name_by_flag_or_by_file_adjacent_or_not(self):
        rows = judgements()
        expected = self.model_from(csv_text(["qid", "f", "label"], rows))
        self.assertIn("batches of 4 queries", self.training_log)
        self.assertGreater(expected[1], expected[0])
        self.assertEqual(self.measure(csv_text(["qid", "f", "label"], rows))["ndcg@10"], 1)
        scattered = sorted(rows, key=lambda row: row[2])
        self.assertEqual(self.model_from(csv_text(["query_id", "f", "label"], scattered)), expected)
        lines = "".join(
            json.dumps({"s": f"q {q}", "f": f, "label": y}) + "\n" for q, f, y in scattered
        )
        self.assertEqual(self.model_from(lines, "--query_column=s"), expected)
        self.write("train.txt.query", "3\n" * 12)
        self.assertEqual(
            self.model_from(csv_text(["f", "label"], [row[1:] for row in rows])), expected
        )

    def test_a_query_may_go_on_in_another_file(self):
        rows, header = judgements(), ["qid", "f", "label"]
        self.train(
            RANKER, csv_text(header, [(q, -f, y) for q, f, y in rows]), data_settings=NUMBERS
        )
        for grade in range(3):
            self.write(
                f"part{grade}.csv",
                csv_text(
                    header, [(q * 1.0 if grade else q, f, y) for q, f, y in rows if y == grade]
                ),
            )
        in_parts = self.run_program("test", "--model=run", "--test_data=part*.csv")
        self.assertEqual(json.loads(in_parts), self.measure(csv_text(header, rows)))

    def test_a_qid_with_few_values_is_a_feature_unless_the_model_ranks(self):
        self.train(REGRESSION, "qid,y\n1,1\n2,4\n,2\n", data_settings=NUMBERS)
        self.assertEqual(self.schema()["qid"][1], "feature")

    def test_a_query_id_never_moves_a_score(self):
        self.train_shipped("rank_table", csv_text(["qid", "f", "label"], judgements()))
        self.assertEqual(*self.scores("qid,f\n1,2.5\n900,2.5\n"))

    def test_the_advice_for_a_table_with_no_queries_works(self):
        rows = csv_text(["search", "f", "label"], judgements())
        self.train(RANKER, rows, data_settings=NUMBERS, status=1)
        self.assert_logged("--query_column")
        self.train(
            RANKER, rows + ",1,1\n", "--query_column=search", data_settings=NUMBERS, status=1
        )
        self.assert_logged('train.txt:38: the column "search" is missing')

    def test_a_stream_keeps_queries_whole_across_its_pieces(self):
        padded = [(*row, "p" * 900) for row in judgements(900)]  # Three pieces.
        rows = csv_text(["qid", "f", "label", "pad"], padded)
        held = self.model_from(rows, "--num_passes=2")
        self.assertEqual(self.model_from(rows, "--num_passes=2", "--set=shuffle_buffer=900"), held)
        self.assertIn("streaming", self.training_log)
        flags = ("--set=shuffle_buffer=100",)
        self.train(RANKER, rows + "0,1,1,p\n", *flags, data_settings=NUMBERS, status=1)
        self.assert_logged('query "0" began earlier', "shuffle_buffer=0")

    def test_a_score_that_depends_on_its_query_keeps_the_files_order(self):
        model = RANKER.replace("size: 1", 'size: 1 active_type: "sequence_softmax"')
        self.train(model, csv_text(["qid", "f", "label"], judgements()), data_settings=NUMBERS)
        self.assertEqual(self.scores("qid,f\na,1\nb,5\na,1\n"), [0.5, 1, 0.5])


class LabelsTest(TableTest):
    def test_each_task_reads_its_own_column_and_may_lack_it(self):
        rows = [
            (x / 50, "" if x % 3 else 1 + x / 25, "" if x % 7 == 0 else int(x < 50))
            for x in range(100)
        ] * 8
        text = csv_text(["x", "rating", "click"], rows)
        self.train_shipped(TWO_TASKS, text, "--set=valid_share=0")
        self.assertEqual(
            [role for _, role, _ in self.schema().values()], ["feature", "label", "label"]
        )
        new = "x\n0.2\n1.8\n"
        self.assert_near(self.scores(new, "--output_layer=stars"), [1.4, 4.6], 0.1)
        self.assert_near(self.scores(new, "--output_layer=chance"), [1, 0], 0.1)

        rated = [row for row in rows if row[1] != ""]
        errors = [
            abs(guess - row[1])
            for guess, row in zip(
                self.scores(csv_text(["x", "rating", "click"], rated), "--output_layer=stars"),
                rated,
                strict=True,
            )
        ]
        metrics = self.measure(text)
        self.assert_near([metrics["rating_cost.mae"]], [sum(errors) / len(errors)], 1e-4)
        self.assertNotIn("unknown_labels", metrics)

    def test_two_tasks_on_one_column_are_pointed_out(self):
        self.train_shipped(TWO_TASKS, "x,stars,click\n1,3,0\n2,4,1\n", "--set=valid_share=0")
        self.assert_logged('the column "click" is the label of several layers')

    def test_a_key_that_comes_late_is_no_label(self):
        lines = '{"a": 1, "b": 2}\n{"a": 2, "promo": 1, "b": 3}\n'
        self.train(REGRESSION, lines, data_settings=NUMBERS)
        self.assertEqual(self.schema()["b"][1], "label")
        self.train(REGRESSION, lines + '{"a": 3}\n', data_settings=NUMBERS, status=1)
        self.assert_logged('train.txt:3: the column "b" is missing')

    def test_the_only_task_needs_its_label(self):
        self.train(REGRESSION, "x,y\n1,2\n2,\n", data_settings=NUMBERS, status=1)
        self.assert_logged('train.txt:3: the column "y" is missing')

    def test_a_label_layers_name_beats_the_last_column(self):
        self.train(REGRESSION, "y,a,b\n1,2,3\n2,3,4\n", data_settings=NUMBERS)
        self.assertEqual(self.schema()["y"][1], "label")

    def test_a_header_of_layer_names(self):
        towers = "".join(
            data(name) + layer(f"{name}_bag", "embedding", name, size=4)
            for name in ("query", "document")
        )
        model = (
            towers
            + layer("cos", "cos", "query_bag", "document_bag")
            + layer("cost", "sum_cost", "cos")
        )
        feeds = "".join(
            f' feeds {{ layer: "{name}" encoder: "text" }}' for name in ("query", "document")
        )
        self.train(
            model,
            "query,document\nred shoe,a red shoe\nhat,a hat\n",
            data_settings='format: "csv"' + feeds,
        )
        self.assertEqual(list(self.schema()), ["query", "document"])
        self.assert_logged("on 2 rows")


if __name__ == "__main__":
    main()
