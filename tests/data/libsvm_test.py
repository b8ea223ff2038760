import gzip
from math import log1p

from program import ProgramTest, data, layer, main

REGRESSION = (
    data("x") + data("y") + layer("p", "fc", "x", size=1) + layer("cost", "square_error", "p", "y")
)
RANKER = data("x") + data("y") + layer("p", "fc", "x") + layer("cost", "lambda_cost", "p", "y")
CLEAN = "2 qid:7 1:0.5 3:1e-3 # doc a\n0 qid:7 2:-4\n"


class LibsvmTest(ProgramTest):
    def features(self, rows, **options):
        return [
            [float(v) for v in row] for row in self.predict(rows, "--output_layer=x", **options)
        ]

    def test_files_as_people_save_them(self):
        self.train(RANKER, CLEAN)
        for form in (
            CLEAN,
            CLEAN.rstrip(),
            CLEAN.replace("\n", "\r\n"),
            CLEAN.replace("\n", "\r"),
            CLEAN.replace(" ", " \t"),
            "\ufeff# a title\n\n" + CLEAN + " \n",
            CLEAN.replace("1:0.5 3:1e-3", "3:+.001 1:0.5 2:1e-60"),
            "1:0.5 3:1e-3\n2:-4\n",
            gzip.compress(CLEAN.encode()),
        ):
            self.assertEqual(self.features(form), [[0.5, 0, 0.001], [0, -4, 0]])
        for column, first in (("label", "2"), ("qid", "7"), ("comment", "doc a")):
            self.assertEqual(self.predict(CLEAN, f"--id_column={column}")[0][0], first)

    def test_ramps_follow_the_features_and_have_a_knot_at_zero(self):
        rows = "1 1:2 2:5\n2 1:4 2:5\n3 1:12 2:5\n4 2:5\n"
        settings = 'format: "libsvm" feeds { layer: "x" bins: 2 }'
        for flags in ([], ["--set=shuffle_buffer=2"]):
            self.train(REGRESSION, rows, *flags, data_settings=settings)
            # The knots are 0, 2, 4 and 12. The second feature never varies, so it has no ramps.
            self.assertEqual(
                self.features("1:8 2:1\n1:1 3:7\n2:5\n"),
                [[8, 1, 1, 1, 0], [1, 0, 0, -1, -1], [0, 5, -1, -1, -1]],
            )
            self.assert_logged("left out 1 value of features above 2")

    def test_lines_longer_than_the_read_buffer(self):
        wide = "1 " + " ".join(f"{i}:1" for i in range(1, 90001)) + "\r\n"
        self.train(REGRESSION, wide * 2, "--num_passes=1")
        self.assertEqual([sum(row) for row in self.features(wide * 3)], [90000] * 3)

    def test_bad_lines_are_named(self):
        for line, *phrases in (
            ("1 2:nan", "feature 2", "finite"),
            ("1 2:1e39", "finite"),
            ("1 2:0,5", "decimal point"),
            ("1 2:1 2:3", "twice"),
            ("1 -1:1", "out of range"),
            ("1 99999999999:1", "out of range"),
            ("1 0.5 0.7", "index:value"),
            ("1 qid:1 1:1", "qid"),
            ("inf 1:1", "finite number"),
            ("0,5 1:1", "decimal point"),
            ("1:1", "missing"),
        ):
            with self.subTest(line):
                self.train(REGRESSION, f"1 1:1\r\n\r\n{line}\n", status=1)
                self.assert_logged("train.txt:3: ", *phrases)

    def test_bad_files_are_named(self):
        for contents, phrase in (
            ("# nothing\n", "no rows"),
            ("1\n2\n", "no features"),
            (CLEAN.encode("utf-16"), "UTF-16"),
            (gzip.compress(CLEAN.encode())[:-9], "cut short"),
        ):
            self.train(REGRESSION, contents, status=1)
            self.assert_logged("train.txt", phrase)

    def test_query_files_and_split_queries_train_alike(self):
        rows = ["2 1:1", "0 1:2 2:1", "1 2:3", "0 1:1 2:1"]

        def model_from(text):
            self.train(RANKER, text, "--set=batch_size=1")
            return (self.folder / "run/model.pmodel").read_bytes()

        def with_qids(order):
            return "".join(rows[i].replace(" ", f" qid:{i // 2} ", 1) + f" # {i}\n" for i in order)

        expected = model_from(with_qids([0, 1, 2, 3]))
        self.assertEqual(model_from(with_qids([0, 2, 1, 3])), expected)
        in_order = self.predict(with_qids([0, 1, 2, 3]), "--id_column=comment")
        self.assertEqual(
            self.predict(with_qids([0, 2, 1, 3]), "--id_column=comment"),
            [in_order[i] for i in (0, 2, 1, 3)],
        )

        self.train(RANKER, "\n".join(rows), status=1)
        self.assert_logged("train.txt.query", "qid:")
        self.write("train.txt.query", "2\r\n2\r\n")
        self.assertEqual(model_from("\n".join(rows)), expected)
        printed = self.predict("\n".join(rows), "--id_column=qid", name="train.txt")
        self.assertEqual([line[0] for line in printed], ["1", "1", "3", "3"])
        self.train(RANKER, "\n".join([*rows, "1 1:1"]), status=1)
        self.assert_logged("train.txt.query: ", "add up to 4", "train.txt has 5 rows")

    def test_other_files_may_be_narrower_or_wider(self):
        self.train(REGRESSION, "1 1:1 2:1\n")
        self.assertEqual(self.features("1:3\n2:1 9:5\n"), [[3, 0], [0, 1]])
        self.assert_logged("left out 1 value")
        self.predict("1 0:1\n", status=1)
        self.assert_logged("new.txt:1", "first_index")
        self.train(REGRESSION, "1 0:1 1:1\n")
        self.assertEqual(self.features("0:3\n"), [[3, 0]])
        self.train(REGRESSION, "1 1:1\n1 3:1\n", "--set=x.size=2", status=1)
        self.assert_logged("train.txt:2", "feature 3", 'layer "x"', "from 1 to 2")

    def test_scaling_is_fitted_on_the_training_data(self):
        rows = "1 1:1000001 2:-4 3:7\n1 1:1000003 3:7\n"
        for scaling, new, expected in (
            ("standard", "1:1000004 2:2 3:9", [2, 2, 0]),
            ("max_abs", "2:2 3:14", [0, 0.5, 2]),
            ("log_standard", "1:1000001 2:9", [-1, 1 + 2 * log1p(9) / log1p(4), 0]),
        ):
            self.train(
                REGRESSION,
                rows,
                data_settings=f'format: "libsvm" feeds {{ layer: "x" scaling: "{scaling}" }}',
            )
            self.assert_near(self.features(new)[0], expected)

    def test_sparse_and_dense_features_train_alike(self):
        rows = "".join(f"{i % 3} {i + 1}:1 {i + 21}:0.5\n" for i in range(20))
        costs = [
            self.train(REGRESSION, rows, f"--set=x.form={form}")["train"]["cost"]
            for form in ("sparse", "dense")
        ]
        self.assert_near(costs[:1], costs[1:])


if __name__ == "__main__":
    main()
