"""Each way of saving a file gives the clean file's result, or a message that settles it."""

import gzip

from program import ProgramTest, data, layer, main

REGRESSION = layer("cost", "square_error", "p", "y") + data("y") + data("n")
TABLE = REGRESSION + data("c") + layer("p", "fc", "n", "c", size=1)
CSV = 'format: "csv" feeds { layer: "n" encoder: "numbers" } '
CSV += 'feeds { layer: "c" encoder: "categories" }'
ROWS = [("size", "town", "price"), ("1.5", "Köln", "10"), ("2", "Bonn", "20.5"), ("", "Ulm", "7")]
TEXT = data("t") + data("y") + layer("cost", "hsigmoid", "e", "y")
TEXT += layer("e", "embedding", "t", size=2)


def table(separator=",", mark=".", rows=ROWS):
    return "".join(separator.join(row).replace(".", mark) + "\n" for row in rows)


READERS = {
    "csv": (TABLE, CSV, table()),
    "libsvm": (
        REGRESSION + layer("p", "fc", "n", size=1),
        'format: "libsvm"',
        "1.5 1:0.25 3:1 # Köln\n2 2:4\n",
    ),
    "fasttext": (TEXT, 'format: "fasttext"', "__label__süd Köln am Rhein\n__label__b Ulm\n"),
}


class SavedFormsTest(ProgramTest):
    def learn(self, contents, *flags, reader="csv", status=0):
        """Returns the metrics of a pass over the file."""
        model, settings, _ = READERS[reader]
        flags = (*flags, "--num_passes=1", "--threads=1")
        report = self.train(model, contents, *flags, data_settings=settings, status=status)
        return report and report["train"]

    def test_what_any_text_file_may_look_like(self):
        for reader, (_, _, clean) in READERS.items():
            expected = self.learn(clean, reader=reader)
            predictions = self.predict(clean)
            forms = (
                ("\ufeff" + clean.replace("\n", "\r\n"),),
                (clean.replace("\n", "\r").rstrip(),),
                ("\n \n" + clean.replace("\n", "\n\t\n"),),
                (gzip.compress(clean.encode()),),
                (clean.encode("cp1252"), "--set=encoding=windows-1252"),
                (gzip.compress(clean.encode("utf-16")), "--set=encoding=UTF-16"),
                ('A "title, 2024\n\n' + clean, "--set=skip_rows=2"),
            )
            for contents, *flags in forms:
                with self.subTest(reader=reader, contents=contents):
                    self.assertEqual(self.predict(contents, *flags), predictions)
            self.assert_logged("skipped its first 2 lines")
            contents, flag = forms[4]
            self.assertEqual(self.learn(contents, flag, reader=reader), expected)
            self.assertEqual(self.predict(contents), predictions)
            self.assert_logged("read as windows-1252")
            self.assertEqual(self.predict(clean, "--set=encoding=UTF-8"), predictions)

    def test_text_in_another_encoding_is_named(self):
        for reader, (_, _, clean) in READERS.items():
            line = clean[: clean.index("ö")].count("\n") + 1
            for encoding, at in (("cp1252", line), ("utf-16", 1), ("utf-16-le", 1)):
                self.learn(clean.encode(encoding), reader=reader, status=1)
                self.assert_logged(f"train.txt:{at}: ", "not UTF-8", "--set=encoding=")

    def test_characters_across_the_read_buffer_and_cut_off_at_its_end(self):
        rows = "".join(f"__label__{i % 2} {'東' * (i % 7)} ü\n" for i in range(9000))
        self.assertEqual(
            self.learn(rows.encode("utf-16"), "--set=encoding=UTF-16", reader="fasttext"),
            self.learn(rows, reader="fasttext"),
        )
        self.learn(rows.encode() + "東".encode()[:2], reader="fasttext", status=1)
        self.assert_logged("train.txt:9001: ", "not UTF-8")

    def test_tables(self):
        expected = self.learn(table())
        predictions = self.predict(table())
        header, body = table().split("\n", 1)
        for contents, note, *flags in (
            ("Prices; 2024\nIn euros, rounded\n\n" + table(), "train.txt:4: took this row as"),
            ("Prices 2024,,\n,,\n" + table(), "skipped the title"),
            ("sep=;\n" + table(";", ","), "skipped the title"),
            ("Prices, 2024\t\t\n" + table("\t"), "skipped the title"),
            (table(rows=ROWS[:2]) + header + "\n" + table(rows=ROWS[2:]), "1 repeat of the header"),
            (table(rows=[[f' "{cell}" ' for cell in row] for row in ROWS]), ""),
            (table(";"), ""),
            (table().replace("\n", ",\n"), ""),
            (table("|"), "", "--set=separator=|"),
            (table("\t", ","), "", "--set=separator=tab", "--set=decimal_mark=,"),
            (
                table(mark=",", rows=[[f'"{c}"' for c in r] for r in ROWS]),
                "",
                "--set=decimal_mark=,",
            ),
        ):
            with self.subTest(contents):
                self.assertEqual(self.predict(contents, *flags), predictions)
                if not flags:
                    self.assertEqual(self.learn(contents), expected)
                    self.assert_logged(note)
        self.assertEqual(self.predict(body.replace(",", ";").replace(".", ",")), predictions)

    def test_tables_that_could_be_read_two_ways(self):
        body = table(rows=ROWS[1:])
        for contents, *phrases in (
            ("Prices\n" + body, "train.txt:1: ", "--set=skip_rows=1"),
            ("size,town\n" + body, "train.txt:1: ", "2 cells"),
            (table() + "3,Ulm\n", "train.txt:5: ", "2 cells"),
            ("a;b,c\n" * 3, "--set=separator"),
            (table("|"), "separator=|"),
            (table("\t", ","), "train.txt:3: ", "--set=decimal_mark=,"),
            ("size;town;price\n1.500;a;2,5\n", "train.txt:2: ", "thousands", "decimal_mark=."),
            ("size;town;price\n1,500;a;2\n", "train.txt:2: ", "thousands", "decimal_mark=,"),
            (table(";", ",") + "1.234,5;a;2\n", "train.txt:5: ", "thousands"),
            (table() + '1,"Ulm,2\n3,a,4\n5,"b,c",6\n', "train.txt:5: ", "line 7"),
        ):
            with self.subTest(contents):
                self.learn(contents, status=1)
                self.assert_logged(*phrases)
        for mark in ".,":
            self.assertEqual(
                self.learn(f"size;town;price\n1;a;2{mark}500\n", f"--set=decimal_mark={mark}"),
                self.learn("size,town,price\n1,a,2.5\n"),
            )

    def test_quotes_never_swallow_a_row(self):
        self.learn(table())
        cells = ['"Hi" she said', '5" nail', '"say ""hi"", ok"', '"two\r\nlines"']
        for separator in ",;\t":
            rows = table(separator, rows=[ROWS[0], *(("1", cell, "2") for cell in cells)])
            self.assertEqual(
                [line[0] for line in self.predict(rows, "--id_column=town")],
                ['"Hi" she said', '5" nail', 'say "hi", ok', "two\\nlines"],
            )

    def test_a_title_above_other_formats_is_not_taken_for_a_row(self):
        for reader, title in (("libsvm", "Prices"), ("libsvm", "In 2024"), ("fasttext", "Towns")):
            self.learn(f"{title}\n{READERS[reader][2]}", reader=reader, status=1)
            self.assert_logged("train.txt:1: ", "skip_rows=1")

    def test_labels_that_look_alike_are_reported(self):
        for other in ("Süd", "su\u0308d", "süd.", "ｓüd"):
            self.learn(f"__label__süd a\n__label__{other} b\n", reader="fasttext")
            self.assert_logged(f'train.txt:2: the label "{other}" looks like "süd"')

    def test_mistakes_in_the_settings(self):
        for reader, setting, phrase in (
            ("csv", "encoding=utf-9", "iconv --list"),
            ("csv", "encoding=UTF-8//IGNORE", "iconv --list"),
            ("csv", "separator=ab", '"tab"'),
            ("csv", "decimal_mark=comma", '"." or ","'),
            ("csv", "skip_rows=-1", "0 or more"),
            ("libsvm", "separator=;", "does not use"),
        ):
            self.learn("", f"--set={setting}", reader=reader, status=1)
            self.assert_logged("--set: ", phrase)

    def test_a_layer_as_wide_as_its_columns_takes_plain_values(self):
        self.learn(table(rows=ROWS[:3]), "--set=n.size=1")
        self.assertEqual(self.predict(table(rows=ROWS[:3]), "--output_layer=n"), [["1.5"], ["2"]])
        self.predict(table(), status=1)
        self.assert_logged("new.txt:4: ", '"size" is missing')


if __name__ == "__main__":
    main()
