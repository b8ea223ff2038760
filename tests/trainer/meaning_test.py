"""Weights, outliers, classes and repeats mean what their user meant."""

import json
import random

from program import ROOT, ProgramTest, data, layer, main

CSV = 'format: "csv" feeds { layer: "x" encoder: "numbers" }'
TWO_CLASSES = (
    data("x")
    + data("y")
    + layer("p", "fc", "x", active_type="softmax")
    + layer("cost", "multi-class-cross-entropy", "p", "y")
)


def table(header, rows):
    return header + "\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)


class ShippedTest(ProgramTest):
    def fit(self, config, rows, *flags, status=0):
        flags = [f"--train_data={self.write('train.txt', rows)}", "--save_dir=run", *flags]
        config = f"--config={ROOT}/configs/{config}.pbtxt"
        self.run_program("train", config, "--overwrite", *flags, status=status)

    def numbers(self, rows):
        return [float(cells[0]) for cells in self.predict(rows)]


class WeightsTest(ShippedTest):
    def test_a_file_of_weights_turns_the_margin(self):
        self.write("train.txt.weight", "10\n1\n1\n")
        self.fit("svm_hinge", "1 1:1\n-1 1:1\n-1 1:1\n", "--num_passes=300")
        self.assert_near(self.numbers("1:1\n"), [1], 0.1)

    def test_rows_of_weight_0_set_no_scale(self):
        rows = [(x, 1, 2 * x) for x in range(200)] + [(x, 0, 999999) for x in range(10)]
        self.fit("regression_huber", table("x,w,y", rows), "--weight_column=w")
        found = self.numbers("x\n10\n100\n190\n")
        self.assert_near([value / 400 for value in found], [20 / 400, 200 / 400, 380 / 400], 0.02)

    def test_nor_do_they_under_a_configs_own_weight_layer(self):
        model = data("x") + data("y") + data("w") + layer("p", "fc", "x")
        model += layer("cost", "square_error", "p", "y", "w")
        rows = [(x, 1, 2 * x) for x in range(200)] + [(x, 0, 999999) for x in range(10)]
        feeds = CSV + ' feeds { layer: "y" scaling: "standard" }'
        self.train(model, table("x,w,y", rows), "--num_passes=20", data_settings=feeds)
        self.assert_near(self.numbers("x\n100\n190\n"), [200, 380], 0.1)

    def test_a_column_of_weights_multiplies_class_weights(self):
        model = TWO_CLASSES.replace('input: "y"', 'input: "y" input: "by_class"') + data("by_class")
        feeds = CSV + ' feeds { layer: "by_class" encoder: "class_weights"'
        feeds += ' class_weight { label: "b" weight: 2 } }'
        rows = table("x,w,y", [(0, 1, "a"), (0, 3, "b")])
        self.train(model, rows, "--weight_column=w", "--num_passes=300", data_settings=feeds)
        self.assert_near(self.numbers("x\n0\n"), [1 / 7], 1e-3)
        self.train(
            model, rows.replace("3", "-3"), "--weight_column=w", data_settings=feeds, status=1
        )
        self.assert_logged("train.txt:3: ", "of 0 or more")

    def test_a_word_of_weight_0_stays_in_its_sentence(self):
        model = data("word") + data("label") + layer("e", "embedding", "word", size=4)
        model += layer("r", "recurrent", "e") + layer("p", "fc", "r", active_type="softmax")
        model += layer("cost", "multi-class-cross-entropy", "p", "label")
        self.write("train.txt.weight", "0\n1\n0\n1\n0\n")
        rows = "the D\nwalk N\n\nwe P\nwalk V\n\nnoise X\n"
        self.train(model, rows, "--num_passes=100", data_settings='format: "conll"')
        self.assert_logged("left out 1 row of weight 0")
        tags = self.predict("the\nwalk\n\nwe\nwalk\n", "--top_k=1")
        self.assertEqual((tags[1][0], tags[3][0]), ("N", "V"))

    def test_only_the_test_data_has_weights_and_a_cost_has_parameters(self):
        model = data("x") + data("y") + layer("tree", "hsigmoid", "x", "y")
        model += layer("p", "fc", "x", active_type="softmax")
        model += layer("cost", "multi-class-cross-entropy", "p", "y")
        self.train(
            model, table("x,y", [(0, "a"), (1, "b")] * 9), "--num_passes=20", data_settings=CSV
        )
        self.write("test.txt.weight", "3\n1\n")
        found = self.measure("x,y\n0,a\n1,a\n")
        self.assertEqual((found["tree.accuracy"], found["cost.accuracy"]), (0.75, 0.75))

    def test_some_row_has_to_weigh_something(self):
        for flags in ([], ["--set=shuffle_buffer=2"]):
            rows = table("x,w,y", [(1, 0, 2), (2, "0.0", 3)])
            self.fit("regression_huber", rows, "--weight_column=w", *flags, status=1)
            self.assert_logged("every row has the weight 0")


class OutliersTest(ShippedTest):
    def error_beside(self, wild, *flags):
        rows = [(i / 40, i / 40) for i in range(400)]
        self.fit("regression_huber", table("x,y", rows + wild), *flags)
        self.fit_log = self.log
        return self.measure(table("x,y", rows))["mae"]

    def test_wild_targets_hardly_change_a_huber_model(self):
        self.assertLess(self.error_beside([]), 0.03)
        self.assertLess(self.error_beside([(5, 999999)]), 0.03)
        self.assertLess(self.error_beside([(i, -1e9) for i in range(8)]), 0.05)

    def test_a_value_that_sets_a_scale_is_named(self):
        self.error_beside([(5, 999999)], "--set=feeds.target.scaling=standard")
        self.assertIn('the target "y" has the value 999999', self.fit_log)
        rows = "".join(f"{i % 2} 1:{i % 7} 2:{i % 5}\n" for i in range(99))
        self.fit("svm_hinge", rows)
        self.assertNotIn("has the value", self.log)
        self.fit("svm_hinge", rows + "1 1:1 2:-99999\n")
        self.assert_logged("feature 2 has the value -99999")


class ClassesTest(ShippedTest):
    def chance_at_1(self, config, at_0, at_1, *flags):
        self.fit(config, table("x,y", [(0, at_0), (1, at_1)] * 50), *flags)
        self.fit_log = self.log
        return round(float(self.predict("x\n1\n")[0][-1]))

    def test_the_positive_class_is_named_and_can_be_chosen(self):
        for config in ("click_through", "classify_table"):
            self.assertEqual(self.chance_at_1(config, "Stayed", "Churned"), 0)
            self.assertIn('the positive class of "y" is "Stayed"', self.fit_log)
            chosen = "--set=positive_class=Churned"
            self.assertEqual(self.chance_at_1(config, "Stayed", "Churned", chosen), 1)
            self.assertIn('of "y" is "Churned"', self.run_program("show", "--model=run"))
            self.assertEqual(self.predict("x\n1\n", "--top_k=1")[0][0], "Churned")
            self.assertEqual(self.chance_at_1(config, 0, 1, "--set=positive_class=0"), 0)
            self.assertEqual(self.chance_at_1(config, 0, 1, "--set=positive_class=1"), 1)

    def test_yes_is_positive_however_it_sorts(self):
        self.assertEqual(self.chance_at_1("click_through", "no", "Yes"), 1)

    def test_a_positive_class_that_cannot_be_is_an_error(self):
        rows = table("x,y", [(0, "Stayed"), (1, "Churned")] * 9)
        self.fit("click_through", rows, "--set=positive_class=churned", status=1)
        self.assert_logged('Did you mean "Churned"')
        self.fit("classify_table", rows + "2,New\n", "--set=positive_class=New", status=1)
        self.assert_logged("not have exactly two classes")
        self.fit("click_through", rows, "--save_dir=first")
        flags = ["--init_model_path=first", "--set=positive_class=Churned"]
        self.fit("click_through", rows, *flags, status=1)
        self.assert_logged('has "Stayed" as the positive class')

    def test_validation_leaves_training_a_row_of_each_class(self):
        rows = "".join(f"__label__rare{i} w{i}\n__label__common usual\n" for i in range(100))
        for flags in ([], ["--set=shuffle_buffer=50"]):
            self.fit("text_hsigmoid", rows, "--set=valid_share=0.2", "--num_passes=1", *flags)
            self.assert_logged("101 classes", "valid: cost")
        self.fit("text_hsigmoid", "__label__a x\n__label__b y\n", "--num_passes=1")
        self.assert_logged("none is held out")

    def test_and_of_each_user_and_item(self):
        pairs = [(f"u{i}", f"i{i}") for i in range(50)] + [(f"u{i}", "i0") for i in range(1, 50)]
        self.fit("recommend_bpr", table("user,item", pairs), "--set=valid_share=0.3")
        self.assertNotIn("unknown", self.log)

    def test_a_test_labels_twin_is_named(self):
        self.fit("click_through", table("x,y", [(0, "<=50K"), (1, ">50K")] * 20))
        self.measure("x,y\n0,<=50K.\n1,>50K.\n", status=1)
        self.assert_logged("none of its labels", '"<=50K." looks like the class "<=50K"')
        self.assertEqual(self.measure("x,y\n0,<=50k\n1,>50K\n")["unknown_labels"], 1)
        self.assert_logged('"<=50k" looks like the class "<=50K"')

    def test_labels_that_a_set_loses_are_counted(self):
        self.fit("multilabel", "a,b 1:1\nb 2:1\n", "--num_passes=1")
        self.assertEqual(self.measure("a,z 1:1\nq,z 2:1\n")["unknown_labels_in_sets"], 3)


class BaselinesTest(ShippedTest):
    def assert_verdict(self, ending, warns):
        line = self.log.splitlines()[-1]
        self.assertIn(ending, line)
        self.assertEqual(line.startswith("warning: "), warns, line)

    def test_a_fine_tuned_model_is_set_beside_its_new_data(self):
        self.fit("svm_hinge", "1 1:1\n" * 90 + "-1 1:1\n" * 10, "--save_dir=first")
        flags = ["--init_model_path=first", "--num_passes=200"]
        self.fit("svm_hinge", "1 1:1\n" * 10 + "-1 1:1\n" * 90, *flags)
        self.assert_verdict(
            "is 0.9, and always guessing the most frequent class gives 0.9", warns=True
        )

    def test_small_weights_count_in_the_guess(self):
        self.write("train.txt.weight", "0.125\n" * 200 + "1\n" * 100)
        self.fit("svm_hinge", "1 1:1\n" * 200 + "-1 1:1\n" * 100)
        self.assert_verdict(
            "is 0.8, and always guessing the most frequent class gives 0.8", warns=True
        )

    def test_a_wild_test_label_hides_no_good_model(self):
        rows = [(i / 40, i / 40) for i in range(400)]
        test = self.write("test.txt", table("x,y", [*rows, (5, 999999)]))
        self.fit("regression_huber", table("x,y", rows), f"--test_data={test}")
        self.assert_verdict("always guessing the median gives 2496", warns=False)

    def test_an_undefined_metric_gives_way_to_other_data_or_to_a_warning(self):
        rows, test = table("x,y", [(0, 0), (1, 1)] * 200), self.write("test.txt", "x,y\n0,0\n")
        self.fit("click_through", rows, f"--test_data={test}")
        self.assert_verdict("auc on the validation data is 1", warns=False)
        self.fit("click_through", rows, f"--test_data={test}", "--set=valid_share=0")
        self.assert_verdict("auc is undefined on the test data", warns=True)

    def test_f1_has_a_baseline_above_0_where_labels_are_rare(self):
        self.fit("multilabel", "a 1:1\n" * 20 + "".join(f"l{i} 1:1\n" for i in range(80)))
        self.assert_verdict("the most frequent labels gives 0.2", warns=True)

    def test_entities_have_one_too_and_survive_a_stray_tag(self):
        rows = "x O\nx O\nx B-A\n\n" * 40 + "x 0\n"
        self.fit("tagger_crf", rows, "--num_passes=1")
        self.assertRegex(self.log, r"entity_f1 on .* other than O gives 0\.[45]")

    def test_transcripts_that_cannot_be_aligned_are_counted_or_refused(self):
        model = data("text") + data("label") + layer("e", "embedding", "text", size=4)
        model += layer("p", "fc", "e", active_type="softmax") + layer("cost", "ctc", "p", "label")
        feeds = 'format: "csv" feeds { layer: "text" encoder: "tokens" }'
        rows = "text,label\na,A B\na b,A A\n"
        self.train(model, rows, data_settings=feeds, status=1)
        self.assert_logged("nothing to learn")
        self.train(model, rows + "a b,A B\n", data_settings=feeds)
        self.assert_logged("predicting no labels gives 1")
        self.assertEqual(self.measure(rows)["long_transcripts"], 2)


class RecommendersTest(ShippedTest):
    def test_a_pair_on_both_sides_is_counted_and_may_be_allowed(self):
        self.fit("recommend_bpr", "user,item\na,i0\nb,i1\nb,i2\n")
        found = self.measure("user,item\na,i1\na,i0\n")
        self.assertEqual((found["recall@20"], found["repeated_pairs"]), (1, 1))
        self.assert_logged("allow_repeats")
        command = [
            "test",
            "--model=run",
            f"--test_data={self.write('again', 'user,item' + chr(10) + 'a,i0')}",
        ]
        found = json.loads(self.run_program(*command, "--set=allow_repeats=true"))
        self.assertEqual((found["recall@20"], "repeated_pairs" in found), (1, False))

    def test_no_known_pair_at_all_is_an_error(self):
        self.fit("recommend_bpr", "user,item\na,i0\nb,i1\n")
        self.measure("user,item\nA,i0\na,I1\n", status=1)
        self.assert_logged("no row has both a user and an item that the model knows")

    def test_towers_of_text_score_queries_and_items_that_training_never_saw(self):
        draw = random.Random(1)

        def pairs(count, mark):
            topics = [draw.randrange(30) for _ in range(count)]
            return [(f"about t{t} {mark}{i}", f"page on t{t}") for i, t in enumerate(topics)]

        feeds = [f"--set=feeds.{side}.encoder=text" for side in ("user", "item")]
        settings = ["--num_passes=30", '--set=evaluators={type: "recall@1"}']
        self.fit("recommend_softmax", table("user,item", pairs(300, "q")), *feeds, *settings)
        test = pairs(50, "new")
        self.assertEqual(set(found := self.measure(table("user,item", test))), {"cost", "recall@1"})
        lines = self.run_program("recommend", "--model=run", "--data=test.txt", "--top_k=1")
        best = [tuple(line.split("\t")[:2]) for line in lines.splitlines()]
        self.assert_near([found["recall@1"]], [len(set(best) & set(test)) / 50])
        self.assertGreater(found["recall@1"], 0.9)
        self.assertNotIn("unknown_items", self.measure("user,item\nabout t1,all on t1\n"))


if __name__ == "__main__":
    main()
