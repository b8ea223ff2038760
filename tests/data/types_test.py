"""What a column's cells are: numbers, times, names or lists, however they are spelled."""

import json
from datetime import UTC, datetime, timedelta

from program import ROOT, data, layer, main
from tables import NUMBERS, REGRESSION, TableTest, csv_text


class NumbersTest(TableTest):
    def test_unix_times_keep_their_digits(self):
        rows = csv_text(["t", "y"], [(1_700_000_000 + i, i) for i in range(600)])
        self.train_shipped("regression_huber", rows)
        found = self.scores(rows)
        self.assertGreater(len(set(found)), 590)
        self.assertLess(max(abs(value - i) for i, value in enumerate(found)), 20)

    def test_a_target_is_centred_in_64_bits(self):
        rows = csv_text(["x", "y"], [(0, 10**12), (1, 10**12 + 2)])
        scaled = NUMBERS + ' feeds { layer: "y" scaling: "standard" }'
        report = self.train(REGRESSION, rows, "--num_passes=200", data_settings=scaled)
        self.assertLess(report["train"]["mae"], 0.01)  # In 32 bits, both would be one number.
        self.assert_near([self.measure(f"x,y\n0,{10**12 + 2}\n")["mae"]], [2], 0.01)

    def test_every_spelling_of_a_gap(self):
        for gap in ("<NA>", "None", "\\N", "NULL", "#N/A", "-nan", " ", "unknown", "-", "."):
            with self.subTest(gap):
                cells = [gap if i % 5 == 0 else str(i) for i in range(100)]
                self.assertEqual(self.column_of(cells), ("number", "feature", "20"))
                self.assertEqual(self.values([gap, "7"]), [[0, 1], [7, 0]])

    def test_a_word_that_is_taken_for_a_gap_is_named(self):
        self.column_of(["n.a." if i % 5 == 0 else str(i) for i in range(100)])
        self.assert_logged('the column "c" has "n.a." among its values, which is read as missing')

    def test_one_unit_is_a_number(self):
        for cells, expected in (
            (["$12.50", "$1,250", "-$3", "($4.00)", "0"], [12.5, 1250, -3, -4, 0]),
            (["12%", "0.5%", "-3 %"], [12, 0.5, -3]),
            (["3 kg", "4.5kg", "1e3 kg"], [3, 4.5, 1000]),
            (["1 year", "2 years"], [1, 2]),
            (["€5", "€1,000.25"], [5, 1000.25]),
            (["809,36 €", "1.234,50 €", "900 €"], [809.36, 1234.5, 900]),
            (["27.7-", "3"], [-27.7, 3]),
            (["True", "false", "TRUE"], [1, 0, 1]),
        ):
            with self.subTest(cells[0]):
                self.assertTrue(self.column_of(cells)[0].startswith("number"))
                self.assertEqual([row[0] for row in self.values(cells)], expected)

    def test_another_unit_is_never_taken_for_the_columns_own(self):
        self.column_of(["3 kg", "4 kg"])
        self.predict("c\n5 lb\n", status=1)
        self.assert_logged('new.txt:2: the column "c" is "5 lb"', 'a number in "kg"')
        mixed = [f"{i} {'kg' if i % 2 else 'lb'}" for i in range(40)]
        self.assertEqual(self.column_of(mixed)[0], "category")
        self.assert_logged('the column "c" is mostly numbers', '"lb" and "kg"', "one unit")

    def test_a_comma_that_may_be_a_decimal_mark_is_an_error(self):
        for cell in ("12,50", "€2.000", "1,250 kg"):
            self.column_of([cell, cell.replace("2", "3")], status=1)
            self.assert_logged(f'train.txt:2: the column "c" is "{cell}"', "decimal point")

    def test_a_multiplier_is_no_unit(self):
        self.assertEqual(
            self.column_of([f"{i}K" if i % 3 else f"{i}" for i in range(40)])[0], "category"
        )
        self.assert_logged("is mostly numbers")

    def test_one_leading_zero_makes_no_codes(self):
        self.assertEqual(self.column_of(["05", *map(str, range(100))])[0], "number")
        self.assertEqual(self.column_of([f"{i:05}" for i in range(100)])[0], "category")
        self.assert_logged("leading zeros", "list it in the feed of numbers")

    def test_codes_stay_names(self):
        for cells in (["02134", "10001"], ["1st", "2nd", "3rd"], ["1", "2", "5+"], ["10.0.0.1"]):
            with self.subTest(cells[0]):
                self.assertEqual(self.column_of(cells)[0], "category")

    def test_a_vector_in_a_cell_is_numbers(self):
        self.assertEqual(self.column_of(["[0.5, 1.0]", "[2. 3.]", ""])[0], "vector of 2")
        self.assertEqual(self.values(["[4, 5]", ""]), [[4, 0, 5, 0], [0, 1, 0, 1]])
        self.predict('c\n"[1, 2, 3]"\n', status=1)
        self.assert_logged("new.txt:2", "2 finite numbers")

    def test_a_streams_types_come_from_all_of_it(self):
        rows = [("", i % 7, 0) for i in range(150_000)] + [("spring", 1, 1), ("fall", 2, 0)] * 500
        self.write("late.csv", csv_text(["coupon", "a_longer_name", "clicked"], rows))
        fitted = []
        for buffer in (0, 1000):
            self.run_program(
                "train",
                f"--config={ROOT}/configs/click_through.pbtxt",
                "--train_data=late.csv,./late.csv",
                f"--set=shuffle_buffer={buffer}",
                *("--set=valid_share=0", "--set=batch_size=4096", "--num_passes=1"),
                *("--set=hidden1.size=2", "--save_dir=run", "--overwrite"),
            )
            self.assertEqual(self.schema()["coupon"], ("category", "feature", "300000"))
            flags = ("--output_layer=numbers",)
            fitted.append(self.predict("coupon,a_longer_name\nfall,3\n", *flags))
        self.assertEqual(*fitted)


class TimesTest(TableTest):
    def test_the_month_is_learned(self):
        days = [datetime(2021, 1, 1) + timedelta(days=i) for i in range(3 * 365)]
        rows = [(day.date().isoformat(), 10 * day.month) for day in days]
        self.train_shipped("regression_huber", csv_text(["day", "y"], rows))
        self.assertEqual(self.schema()["day"][0], "time")
        january, december = self.scores("day\n2024-01-15\n2024-12-15\n")
        self.assertLess(abs(january - 10), 8)
        self.assertLess(abs(december - 120), 8)

    def test_a_time_gives_its_trend_and_its_place_in_the_calendar(self):
        # Two times scale to -1 and 1, so each part is told by where a third falls between them.
        self.column_of(["2024-01-01T00:00:00Z", "2024-03-03T12:00:00Z"])
        [row] = self.values(["2024-02-29 18:00"])
        seconds = [
            datetime(2024, *at, tzinfo=UTC).timestamp() for at in ((1, 1), (3, 3, 12), (2, 29, 18))
        ]
        ends = [seconds, (1, 3, 2), (1, 3, 29), (0, 6, 3), (0, 12, 18)]
        self.assert_near(row[::2], [(2 * x - low - high) / (high - low) for low, high, x in ends])

    def test_every_spelling_of_an_instant(self):
        self.column_of(["2024-01-01", "2024-12-31 23:00:00"])
        spellings = [
            "2024-03-05 18:30",
            "2024-03-05T18:30:00.000Z",
            "2024-03-06T03:30:00+09:00",
            "2024-03-05 13:30:00 -0500",
            "2024/03/05 18:30:00 UTC",
            "3/5/2024 6:30 PM",
            "05.03.2024 18:30",
            "5 Mar 2024 18:30",
            "05MAR2024 18:30:00,000",
            "March 5, 2024 6:30:00 PM",
            "Tue, 05 Mar 2024 18:30:00 GMT",
        ]
        found = self.values(spellings)
        self.assertEqual(found, [found[0]] * len(spellings))
        for wrong in ("2024-02-30", "2024-03-05 25:00", "1709663400"):
            self.predict(f"c\n{wrong}\n", status=1)
            self.assert_logged("new.txt:2", "needs a time")

    def test_the_order_of_day_and_month_is_never_guessed(self):
        for cells, same in (
            (["01/02/2024", "25/03/2024"], "2024-02-01"),
            (["01/02/2024", "03/25/2024"], "2024-01-02"),
        ):
            self.column_of(cells)
            self.assertEqual(*self.values([cells[0], same]))
        either = ["01/02/2024", "03/04/2024"]
        self.assertEqual(self.column_of(either)[0], "category")
        self.assert_logged('the column "c"', "--set=day_first=true")
        self.column_of(either, "--set=day_first=true")
        self.assertEqual(*self.values([either[0], "2024-02-01"]))
        self.assertEqual(*self.scores("c\n01/02/2024\n2024-01-02\n", "--set=day_first=false"))

    def test_zero_dates_are_gaps_and_short_years_are_explained(self):
        cells = ["2024-01-05", "0001-01-01T00:00:00", "0000-00-00", "1/25/68"]
        self.assertEqual(self.column_of(cells), ("time", "feature", "2"))
        self.assert_logged("1969 to 1999")

    def test_the_latest_instant_is_held_out(self):
        # As text the second is the latest. The model says 0, so its error names the row.
        rows = "t,x,y\n2024-03-05T20:00:00-08:00,0,1\n2024-03-06T01:00:00Z,0,10\n3/1/2024,0,100\n"
        for field in ("split_by_time", "time_column"):
            settings = f'{NUMBERS} valid_share: 0.1 {field}: "t" day_first: false'
            model = REGRESSION.replace("size: 1", "size: 1 bias: false")
            self.assertEqual(self.train(model, rows, data_settings=settings)["valid"]["mae"], 1)
            self.assertEqual(self.schema()["t"], ("time", "time", "0"))


class NamesTest(TableTest):
    def test_one_value_in_any_spelling(self):
        rows = [(i % 3 + 1, int(i % 3 == 2)) for i in range(1500)]
        self.train_shipped("click_through", csv_text(["shop_id", "clicked"], rows))
        found = self.scores("shop_id\n3\n3.0\n+3\n3e0\n2.0\n")
        self.assertEqual(found[:4], [found[0]] * 4)
        self.assertGreater(found[0], 0.95)
        self.assertLess(found[4], 0.05)
        self.assertNotIn("unseen", self.log)

    def test_a_whole_number_among_words_in_any_spelling(self):
        self.column_of(["4", "other", "True"])
        self.assertEqual(
            self.values(["4.0", "1"], "categories"), self.values(["4", "True"], "categories")
        )
        self.assertNotIn("unseen", self.log)

    def test_a_recommenders_ids_in_any_spelling(self):
        rows = [(f"{user}.0", 10 + (user + k) % 4) for user in range(8) for k in range(2)]
        self.train_shipped("recommend_bpr", csv_text(["user", "item"], rows))
        self.write("seen.csv", "user,item\n1,11.0\n1,12.0\n")
        found = self.run_program(
            "recommend", "--model=run", "--data=seen.csv", "--exclude=seen.csv"
        )
        self.assertEqual(sorted(found.split()[1::3]), ["10", "13"])
        self.assertNotIn("never saw", self.log)

    def test_ids_that_only_look_alike_stay_apart(self):
        users = ["7", "007", "9007199254740992", "9007199254740993"]
        self.train_shipped(
            "recommend_bpr", csv_text(["user", "item"], zip(users, "abcd", strict=True))
        )
        found = self.run_program("recommend", "--model=run", "--data=train.txt", "--top_k=1")
        self.assertEqual(found.split()[::3], users)

    def test_labels_that_are_codes_are_spelled_as_given(self):
        for labels in (
            ["250.01", "401.9", "V15.51"],
            ["250.1", "250.10", "401.0"],
            ["0.5", "1.5", "4"],
            ["042", "42", "None"],
        ):
            with self.subTest(labels):
                rows = [(f"word{i}", label) for i, label in enumerate(labels)] * 40
                self.train_shipped("text_softmax", csv_text(["text", "label"], rows))
                found = self.predict("text\nword0\nword1\nword2\n", "--top_k=1")
                self.assertEqual([line[0] for line in found], labels)
                self.assertEqual(self.measure(csv_text(["text", "label"], rows))["accuracy"], 1)

    def test_a_label_that_may_mean_none_is_pointed_out(self):
        self.train_shipped("text_softmax", "text,label\na,yes\nb,no\nc,NULL\n")
        self.assert_logged('train.txt:4: the label "NULL" is read as a class')

    def test_measurements_are_no_classes(self):
        rows = csv_text(["text", "label"], [("a", i / 7) for i in range(40)])
        self.train_shipped("text_softmax", rows, status=1)
        self.assert_logged("needs classes", "huber_regression")

    def test_symbols_tell_texts_apart(self):
        for texts in (
            ["learning C++", "learning C#", "learning C"],
            ["ok :)", "ok :(", "5$", "5%", "-5", "5", "A-", "A", ".NET", "NET"],
        ):
            rows = csv_text(["text", "label"], [(text, i) for i, text in enumerate(texts)] * 60)
            self.train_shipped("text_softmax", rows)
            self.assertEqual(self.measure(rows)["accuracy"], 1)


class ListsTest(TableTest):
    def test_label_sets_in_any_notation(self):
        for both in (
            "['short', 'drama']",
            '["short","drama"]',
            "['short' 'drama']",
            "{'short', 'drama'}",
            "{short,drama}",
            "('short', 'drama')",
            'c("short", "drama")',
            "[np.str_('short'), u'drama']",
            "short, drama",
        ):
            with self.subTest(both):
                rows = csv_text(
                    ["x", "label"],
                    [(1, both), (2, "[]" if "[" in both else "set()" if "{" in both else "")],
                )
                model = REGRESSION.replace("size: 1", 'active_type: "sigmoid"')
                model = model.replace("square_error", "multi_binary_label_cross_entropy")
                self.train(model, rows, data_settings=NUMBERS)
                [line] = self.predict("x\n1\n", "--top_k=9")
                self.assertEqual(sorted(line[::2]), ["drama", "short"])

    def test_a_list_gives_each_of_its_categories(self):
        cells = [json.dumps(["é", "b, c"]), "['é']", "[]"]
        self.assertEqual(self.column_of(cells)[0], "list")
        found = self.values([*cells, "b, c", ""], "categories")
        self.assertEqual(
            [row[:3] for row in found], [[1, 1, 0], [1, 0, 0], [0, 0, 1], [0, 1, 0], [0, 0, 1]]
        )

    def test_a_tagger_reads_lists_of_tokens(self):
        line = json.dumps({"word": ["to", "New York"], "label": ["O", "LOC"]}) + "\n"
        model = data("word") + data("label") + layer("table", "embedding", "word", size=4)
        model += layer("tags", "fc", "table") + layer("cost", "crf", "tags", "label")
        settings = 'format: "jsonl" feeds { layer: "word" encoder: "tokens" }'
        self.train(model, line * 40, data_settings=settings)
        self.assertEqual(self.predict(line), [["O", "LOC"]])


class SurprisesTest(TableTest):
    def test_a_new_hashed_category_is_counted_even_if_its_bucket_is_in_use(self):
        rows = csv_text(["shop", "clicked"], [(f"s{i}", i % 2) for i in range(200)])
        for buckets in (4, 65536):
            self.train_shipped("click_through", rows, f"--set=feeds.categories.buckets={buckets}")
            self.predict("shop\ns1\nnew\nnew\nother\n")
            self.assert_logged("3 cells had a category that was unseen", '"shop" 3')

    def test_new_gaps_and_far_values_are_counted(self):
        rows = csv_text(["a", "b", "y"], [(i, i if i else "", i) for i in range(101)])
        self.train_shipped("regression_huber", rows, "--set=valid_share=0")
        found = self.scores("a,b\n50,\nNA,\n150,1e6\n-1000,1e6\n")
        self.assertEqual(found[0], found[1])
        self.assert_logged(
            "1 cell had a missing value where training had none, and got a typical value. "
            'By column: "a" 1.'
        )
        self.assert_logged(
            '3 values lay far outside the range of the training data. By column: "a" 1, "b" 2.'
        )

    def test_libsvm_says_when_32_bits_are_too_few(self):
        rows = "".join(f"{i} 1:{1_700_000_000 + i}\n" for i in range(600))
        settings = 'format: "libsvm" feeds { layer: "x" scaling: "standard" }'
        self.train(REGRESSION, rows, data_settings=settings)
        self.assert_logged("feature 1 varies only in digits that 32-bit floats lose")


if __name__ == "__main__":
    main()
