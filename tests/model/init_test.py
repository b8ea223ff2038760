"""From a raw file to predictions in three commands."""

import gzip
import json
import random

from program import ROOT, main
from tables import TableTest, csv_text

SAMPLES = ROOT / "configs/samples"
QUICKLY = ("--set=ensemble=1", "--set=refit=false", "--num_passes=2")


class InitTest(TableTest):
    def init(self, data, *flags, status=0):
        # The config is saved elsewhere, as its paths have to hold from anywhere.
        config = self.run_program("init", f"--data={data}", *flags, status=status)
        self.write("elsewhere/config.pbtxt", config)
        return config

    def fit(self, *flags):
        command = ["train", "--config=elsewhere/config.pbtxt", "--save_dir=run", "--overwrite"]
        return json.loads(self.run_program(*command, *flags))

    def task_of(self, labels, *flags, status=0):
        rows = csv_text(["x", "y"], [(i % 7 / 2, label) for i, label in enumerate(labels)])
        self.init(self.write("rows.csv", rows), *flags, status=status)

    def test_each_kind_of_file_gets_its_job(self):
        for sample, said, metric in (
            ("clicks.csv", '"clicked", which is one of 2 classes', "auc"),
            ("plans.csv", 'Times: "joined".', "accuracy"),
            ("table.csv", 'the mean of "price"', "rmse"),
            ("text.csv", 'Text: "text".', "accuracy"),
            ("text.txt", "the label, which is one of", "precision@1"),
            ("binary.txt", "one of 2 classes", "auc"),
            ("multilabel.txt", "any number of 4 classes", "micro_f1"),
            ("searches.csv", 'Ranks the rows of each query by "grade"', "ndcg@10"),
            ("rank.train", "Ranks the rows of each query by the label", "ndcg@10"),
            ("choices.csv", 'Recommends "item" to "user"', "recall@20"),
            ("sessions.csv", '"time" orders them', "ndcg@10"),
        ):
            with self.subTest(sample):
                path = SAMPLES / f"synthetic_{sample}"
                self.init(path)
                self.assertIn(said, " ".join(self.log.split()))
                recommends = "Recommends" in self.log
                self.assertIn(metric, self.fit(*QUICKLY)["valid"])
                verb = "recommend" if recommends else "predict"
                self.assertTrue(self.run_program(verb, "--model=run", f"--data={path}"))

    def test_the_config_learns_as_it_stands(self):
        draw = random.Random(1)

        def rows():
            xs = [(draw.gauss(0, 1), draw.choice(["east", "west"])) for _ in range(200)]
            cells = [(x, town, "yes" if (x > 0) == (town == "east") else "no") for x, town in xs]
            return csv_text(["x", "town", "sold"], cells)

        self.init(self.write("shops.csv.gz", gzip.compress(rows().encode())))
        self.fit()
        self.assertGreater(self.measure(rows())["auc"], 0.97)

    def test_it_says_what_it_left_out_and_names_stay_text(self):
        names = ['a "b" }\n# c', "é\\n", "code", "same", "the {label}"]
        rows = [(i % 5, "pq"[i % 2], f"k{i}x", 7, "ab"[i % 5 > 2]) for i in range(60)]
        config = self.init(self.write('o"dd.csv', csv_text(names, rows)))
        self.assertIn('# Left out because they are constant: "same".', config)
        self.assertIn('every value is unique: "code".', config)
        self.fit(*QUICKLY)
        kept = csv_text(names[:2], [(1, "p")])
        self.assertIn(self.predict(kept, "--top_k=1")[0][0], "ab")

    def test_what_a_label_is_taken_for(self):
        for labels, flags, said in (
            ([i % 5 for i in range(60)], [], "one of 5 classes"),
            ([i % 5 for i in range(60)], ["--task=regression"], "as a number"),
            ([i % 20 for i in range(200)], [], "one of 20 classes"),
            ([i * i % 97 for i in range(200)], [], "as a number"),
            ([i % 3 + 0.5 for i in range(60)], [], "as a number"),
            (["a", "b", "a,b", "c", "b,c", "a,c"] * 10, [], "any number of 3 classes"),
            (["Paris, France", "Rome, Italy", "Oslo, Norway"] * 20, [], "one of 3 classes"),
        ):
            with self.subTest(said):
                self.task_of(labels, *flags)
                self.assert_logged(said)

    def test_a_short_scale_with_a_word_is_a_category(self):
        rows = [("3+" if i % 20 == 0 else i % 3, "pq"[i % 2], i % 7, i % 2) for i in range(60)]
        self.init(self.write("rows.csv", csv_text(["children", "town", "x", "y"], rows)))
        self.assert_logged('Numbers: "x".', 'Categories: "children", "town".')
        self.fit(*QUICKLY)

    def test_rows_are_fitted_closely_only_if_they_recur_with_their_labels(self):
        draw = random.Random(1)
        rows = [(draw.random(), draw.choice("ab")) for _ in range(200)]
        self.init(self.write("rows.csv", csv_text(["x", "y"], rows * 2)))
        self.assert_logged("200 rows repeat")
        self.fit(*QUICKLY)
        noisy = [(x, draw.choice("ab")) for x, _ in rows]
        self.assertNotIn(
            "repeat", self.init(self.write("rows.csv", csv_text(["x", "y"], rows + noisy)))
        )

    def test_codes_that_differ_only_in_zeros_train(self):
        self.task_of(["007", "7", "8"] * 20)
        self.fit(*QUICKLY)
        self.assert_logged("has 3 classes")

    def test_the_time_that_orders_the_rows_is_still_a_feature(self):
        rows = [(f"{1950 + i}-01-01", i % 3, i + 0.5) for i in range(60)]
        self.init(self.write("rows.csv", csv_text(["day", "x", "y"], rows)), "--time_column=day")
        self.fit(*QUICKLY)
        early, late = self.predict("day,x\n1950-01-01,0\n2000-01-01,0\n")
        self.assertNotEqual(early, late)
        self.write("rows.csv", csv_text(["day", "x", "y"], [*rows, ("", 0, 1)]))
        self.init("rows.csv", "--time_column=day", status=1)
        self.assert_logged("rows.csv:62")

    def test_an_order_in_time_may_be_ignored(self):
        sessions = SAMPLES / "synthetic_sessions.csv"
        self.assertIn("transformer", self.init(sessions))
        self.assertNotIn("transformer", self.init(sessions, "--time_column="))

    def test_refusals(self):
        self.task_of([f"name {i}" for i in range(60)], status=1)
        self.assert_logged("cannot be a class label", "--label_column")
        for flag, phrase in (
            ("--label_column=z", '"z"'),
            ("--task=regresion", '"regression"'),
            ("--set=batch_size=4", "only fields of data_config"),
        ):
            self.task_of("ab" * 30, flag, status=1)
            self.assert_logged(phrase)
        self.init(self.write("flat.csv", "x,y\n" + "1,a\n1,b\n" * 20), status=1)
        self.assert_logged("no column that varies")


if __name__ == "__main__":
    main()
