import json
from math import log, sqrt

from program import ProgramTest, data, layer, main

TABLE = (
    data("n")
    + data("c")
    + data("y")
    + layer("p", "fc", "n", "c", size=1)
    + layer("cost", "square_error", "p", "y")
)
CLEAN = 'size,town,price\n1.5,Bonn,10\n,"Köln, Süd",20\n4.5,Bonn,60\n'
TEXT = (
    data("t")
    + data("y")
    + layer("e", "embedding", "t", size=2)
    + layer("cost", "hsigmoid", "e", "y")
)


def feeds(numbers="", categories="", more=""):
    return (
        f'format: "csv" feeds {{ layer: "n" encoder: "numbers" {numbers} }} '
        f'feeds {{ layer: "c" encoder: "categories" {categories} }} {more}'
    )


class CsvTest(ProgramTest):
    def rows_of(self, name, rows):
        return [[float(v) for v in row] for row in self.predict(rows, f"--output_layer={name}")]

    def test_files_as_people_save_them(self):
        self.train(TABLE, CLEAN, data_settings=feeds())
        self.assertEqual(self.rows_of("n", CLEAN), [[-1, 0], [0, 1], [1, 0]])
        expected = self.predict(CLEAN)
        for form in (
            "\ufeff" + CLEAN.replace("\n", "\r\n\r\n") + ",,\n",
            "size;town;price\n1,5;Bonn;10\nNA;Köln, Süd;20\n4,5;Bonn;60",
            "size\ttown\tprice\n1.5\tBonn\t10\n\tKöln, Süd\t20\n4.5\tBonn\t60\n",
            'TOWN, extra, Size\nBonn, "two\n\nlines", 1.5\n"Köln, Süd", x, ?\nBonn, , 4.5\n',
            CLEAN.split("\n", 1)[1],
            '1.5,Bonn\nnan,"Köln, Süd"\n4.5,Bonn\n',
        ):
            self.assertEqual(self.predict(form), expected, form)

    def test_bad_tables_are_named(self):
        many = "size,town,price\n" + "1,a,1\n" * 20
        for rows, *phrases in (
            (CLEAN + '1,"open,3\n2,a,4\n', "train.txt:5", "never closed"),
            (CLEAN + "1,a,\n", "train.txt:5", "missing"),
            (many + "12kg,a,1\n", "train.txt:22", "12kg"),
            (many + '"1,234",a,1\n', "train.txt:22", "decimal point"),
            (many + "inf,a,1\n", "train.txt:22", "finite"),
            ("a,a,b\n1,2,3\n", "two columns"),
        ):
            self.train(TABLE, rows, data_settings=feeds(), status=1)
            self.assert_logged(*phrases)
        self.train(TABLE, CLEAN, "--label_column=prize", data_settings=feeds(), status=1)
        self.assert_logged('"price"')

    def test_the_label_column_may_be_anywhere_and_is_predicted_in_its_own_units(self):
        rows = "price,size,town\n" + "1000,1,a\n3000,2,a\n" * 4
        self.train(
            TABLE,
            rows,
            "--label_column=price",
            "--num_passes=100",
            data_settings=feeds(more='feeds { layer: "y" scaling: "standard" }'),
        )
        self.assert_near(self.rows_of("p", "size,town\n3,a\n")[0], [5000], 0.01)
        self.assert_near([self.measure("price,size,town\n1500,1,a\n")["mae"]], [500], 0.02)

    def test_ramps_and_categories(self):
        rows = "x,shop_id,y\n0,7,1\n2,7,1\n10,8,1\n"
        self.train(TABLE, rows, data_settings=feeds('scaling: "none" bins: 2', "min_count: 2"))
        new = "x,shop_id\n6,7\n-5,9\n"
        self.assertEqual(self.rows_of("n", new), [[6, 0, 1, 0], [-5, 0, -1, -1]])
        self.assertEqual(self.rows_of("c", new), [[1, 0], [0, 1]])
        self.assert_logged("1 cell had a category that was rare or unseen")
        self.train(TABLE, rows, data_settings=feeds("", "buckets: 50"))
        first, second = self.rows_of("c", new)
        self.assertEqual((len(first), sum(first), first == second), (50, 1, False))

    def test_a_header_of_words_is_told_from_data(self):
        body = "good film,up\nbad film,down\n" * 3
        settings = 'format: "csv" feeds { layer: "t" encoder: "text" }'
        for rows in (
            body,
            "review,mood\n" + body,
            "label,text\n" + "up,good film\ndown,bad film\n" * 3,
        ):
            self.train(TEXT, rows, data_settings=settings)
            self.assert_logged("on 6 rows")
            self.assertEqual(
                [line[0] for line in self.predict("good\nbad\n", "--top_k=1")], ["up", "down"]
            )

    def test_columns_are_chosen_with_care_and_guesses_are_reported(self):
        settings = 'format: "csv" feeds { layer: "t" encoder: "text" }'
        for rows in (
            "mood,t\n" + "up,good\ndown,bad\n" * 3,
            "id,words,mood\n" + "1,good,up\n2,bad,down\n" * 3,
        ):
            self.train(TEXT, rows, data_settings=settings)
            self.assertEqual(self.words(), ["good", "bad"])
        self.assertEqual(len(self.predict('words\ngood\n""\n\nbad\n')), 3)
        self.assert_logged("skipped 1 row")
        self.assertEqual(len(self.predict("key,sentence\nk,good\n")), 2)
        self.assert_logged("new.txt:1", "read as data")

    def words(self):
        return [
            line.split("\t")[0]
            for line in self.run_program("export", "--model=run", "--format=tsv").splitlines()
        ]

    def test_words_are_unicode_aware(self):
        rows = "__label__a Straße, ＣＡＦÉ! cafe\u0301 नमस्ते\n東京 __label__b __label__a it's 42\n"
        self.train(TEXT, rows, data_settings='format: "fasttext"')
        self.assertEqual(self.words(), ["strasse", "café", "नमस्ते", "東", "京", "it", "s", "42"])
        self.train(TEXT, rows, "--set=feeds.t.min_count=2", data_settings='format: "fasttext"')
        self.assertEqual(self.words(), ["café"])
        self.train(
            TEXT,
            b"__label__a ok\n__label__b caf\xe9\n",
            data_settings='format: "fasttext"',
            status=1,
        )
        self.assert_logged("train.txt:2", "UTF-8")

    def test_ngrams_and_idf(self):
        def bag(text, settings):
            self.train(
                TEXT,
                "__label__a xy z\n__label__b z\n",
                data_settings=f'format: "fasttext" feeds {{ layer: "t" {settings} }}',
            )
            return self.rows_of("t", text)[0]

        self.assertEqual(sum(bag("xy z z", "word_ngrams: 3 buckets: 99")), 3 + 2 + 1)
        self.assertEqual(sum(bag("äö", "min_char_ngram: 2 max_char_ngram: 3 buckets: 99")), 3 + 2)
        self.assert_near(bag("xy z z", "idf: true"), [1 + log(3 / 2), 2])

    def test_a_row_with_several_labels_trains_on_each(self):
        rows = "__label__a __label__b x\n" * 40 + "__label__c y\n" * 40
        self.train(
            TEXT + 'evaluators { type: "precision@2" } evaluators { type: "recall@1" }',
            rows,
            "--set=learning_rate=0.02",
            data_settings='format: "fasttext"',
        )
        self.assert_near(self.rows_of("cost", "x\n")[0], [0.5, 0.5, 0], 0.15)
        found = self.measure("__label__b __label__a __label__new x\n__label__new y\n")
        self.assertEqual(
            (found["precision@2"], found["recall@1"], found["unknown_labels"]), (0.5, 0.5, 1)
        )

    def test_class_weights(self):
        model = (
            data("n")
            + data("y")
            + data("w")
            + layer("p", "fc", "n", size=1)
            + layer("cost", "hinge_loss", "p", "y", "w")
        )
        rows = "x,y\n1,no\n2,no\n3,no\n4,yes\n"
        for given, expected in (
            ("", [2 / 3, 2]),
            ('class_weight { label: "yes" weight: 5 }', [1, 5]),
        ):
            settings = (
                'format: "csv" feeds { layer: "n" encoder: "numbers" } '
                f'feeds {{ layer: "w" encoder: "class_weights" {given} }}'
            )
            self.train(model, rows, data_settings=settings)
            self.assert_near([row[0] for row in self.rows_of("w", rows)[2:]], expected)

    def held_out_error(self, settings, *flags):
        """The model always says 0, so the error tells which rows were held out."""
        rows = "day,user,x,y\n2024-03-01,a,0,1\n2024-01-15,b,0,10\n"
        rows += "2024-12-01,a,0,100\n2023-12-31,b,0,1000\n"
        model = (
            data("n")
            + data("y")
            + layer("p", "fc", "n", size=1, bias=False)
            + layer("cost", "square_error", "p", "y")
        )
        return self.train(
            model,
            rows,
            *flags,
            data_settings=(
                'format: "csv" valid_share: 0.5 '
                f'feeds {{ layer: "n" encoder: "numbers" }} {settings}'
            ),
        )

    def test_splits_by_time_and_by_group(self):
        self.assert_near(
            [self.held_out_error('split_by_time: "day"')["valid"]["rmse"]], [sqrt(10001 / 2)]
        )
        errors = {
            self.held_out_error('split_by: "user" ignore_columns: "day"', f"--seed={seed}")[
                "valid"
            ]["mae"]
            for seed in range(8)
        }
        self.assertEqual(errors, {50.5, 505})

    def test_early_stopping_and_refit(self):
        kept = self.held_out_error('ignore_columns: "day"', "--set=patience=2", "--set=refit=true")
        passes = [
            json.loads(line)
            for line in (self.folder / "run/metrics.jsonl").read_text().splitlines()
        ]
        self.assertEqual(
            [(line["pass"], "refit" in line) for line in passes],
            [(1, False), (2, False), (3, False), (1, True)],
        )
        self.assertEqual((kept, kept["train"]["mae"]), (passes[-1], 1111 / 4))


if __name__ == "__main__":
    main()
