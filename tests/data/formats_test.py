"""The forms that other programs give csv, libsvm and word2vec files."""

import struct

from program import ProgramTest, data, layer, main

LINEAR = data("x") + data("y") + layer("p", "fc", "x", size=1)
REGRESSION = LINEAR + layer("cost", "square_error", "p", "y")
HINGE = LINEAR + data("w") + layer("cost", "hinge_loss", "p", "y", "w")
LABEL_SETS = data("x") + data("y") + layer("p", "fc", "x", active_type="sigmoid")
LABEL_SETS += layer("cost", "multi_binary_label_cross_entropy", "p", "y")
NUMBERS = 'format: "csv" feeds { layer: "x" encoder: "numbers" }'


def classifier(text="t", label="y"):
    return (
        data(text)
        + data(label)
        + layer("e", "embedding", text, size=2)
        + layer("cost", "hsigmoid", "e", label)
    )


class FormatsTest(ProgramTest):
    def column(self, name, rows, *flags):
        return [row[0] for row in self.predict(rows, f"--id_column={name}", *flags)]


class CsvFormsTest(FormatsTest):
    def train_text(self, rows, *flags, text="t", label="y", status=0):
        settings = f'format: "csv" feeds {{ layer: "{text}" encoder: "text" }}'
        self.train(classifier(text, label), rows, *flags, data_settings=settings, status=status)

    def test_quoting_can_be_turned_off(self):
        for cells in (['"open', "b", "c"], ['"open', 'b " c', "d"], ['"a', 'b"', '"c" ""']):
            rows = "text\tlabel\n" + "".join(f"{c}\t{i}\n" for i, c in enumerate(cells))
            self.train_text(rows, status=0 if cells[1] == 'b"' else 1)
            self.assert_logged("train.txt:2: ", "--set=quoting=false")
            self.train_text(rows, "--set=quoting=false")
            self.assertEqual(self.column("text", rows), cells)
        self.assertEqual(self.column("text", 'text\n"a"\n', "--set=quoting=true"), ["a"])
        self.train_text('text,label\na,b\n"c,d"\ne,f\n', status=1)
        self.assert_logged("train.txt:3: ", "--set=quoting=false")
        self.train(REGRESSION, "1 1:1\n", "--set=quoting=false", status=1)
        self.assert_logged("does not use quoting")

    def test_separators_of_several_marks(self):
        rows = '1::Up: a film, 2009::A|B\n2::"x::y"::A|C\n3::::B|C\n'
        self.train_text(rows, status=1)
        self.assert_logged("--set='separator=::'")
        self.train_text(rows, "--set=separator=::")
        self.assertEqual(self.column("2", rows), ["Up: a film, 2009", "x::y", ""])
        self.assertEqual(self.column("3", "1¦a¦b\n", "--set=separator=¦"), ["b"])
        self.train_text("text,label\nstd::map,a\nb,c\n")
        self.assertEqual(self.column("text", "std::map\nplain\n"), ["std::map", "plain"])

    def test_spaces_as_the_separator(self):
        rows = ' x  name   y\n 1  "a b"  2 \n3 "" 4\n5 c "6" \n'
        self.train(REGRESSION, rows, "--set=separator=space", data_settings=NUMBERS)
        self.assertEqual(self.column("name", rows), ["a b", "", "c"])
        self.assertEqual(self.column("y", rows), ["2", "4", "6"])

    def test_the_header_that_pandas_gives_numbered_columns(self):
        rows = ",0,1\n0,5,7\n1,6,8\n"
        settings = 'format: "csv" feeds { layer: "x" encoder: "numbers" column: "0" }'
        self.train(REGRESSION, rows, data_settings=settings)
        self.assert_logged("on 2 rows")
        self.assertEqual(self.column("Unnamed: 0", rows), ["0", "1"])
        self.assertEqual(self.column("1", rows), ["7", "8"])
        self.assertEqual(self.column("0", "0,1\n5,7\n"), ["5"])
        self.assertEqual(self.column("Unnamed: 0", ",0\n9,5\n"), ["9"])

    def test_the_row_names_of_r(self):
        settings = 'format: "csv" feeds { layer: "x" encoder: "numbers" column: "a" }'
        for rows, names in (
            ('"a","b"\n"Fiat",5,7\n"Ford",6,8\n', ["Fiat", "Ford"]),
            ("a\tb\n1\t5\t7\n2\t6\t8\n", ["1", "2"]),
        ):
            self.train(REGRESSION, rows, data_settings=settings)
            self.assert_logged("train.txt:1: ", "row names")
            self.assertEqual((self.column("1", rows), self.column("a", rows)), (names, ["5", "6"]))
        self.train(REGRESSION, "a,b\n4,5,7\n9,6,8\n", data_settings=settings, status=1)
        self.assert_logged("train.txt:1: ", "2 cells")

    def test_a_header_may_have_the_names_of_layers(self):
        for rows, label, count in (
            ("query,document\nred shoes,a shoe\nblue hat,a hat\n", "document", 2),
            ("Query,answer\nred shoes,a shoe\nblue hat,a hat\n", "document", 2),
            ("turn,left\ngo on,right\nbear off,left\n", "left", 3),
        ):
            self.train_text(rows, text="query", label=label)
            self.assert_logged(f"on {count} rows")

    def test_json_lines_are_not_taken_for_another_format(self):
        rows = (
            '\n{"text": "good \\"} day #1", "label": {"is": "pos"}}\n{"text": "a", "label": "b"}\n'
        )
        for model, settings, clean in (
            (REGRESSION, NUMBERS, "1,2\n3,4\n"),
            (REGRESSION, 'format: "libsvm"', "1 1:1\n"),
            (classifier(), 'format: "fasttext"', '__label__a {"b": 1}\n__label__c d\n'),
        ):
            self.train(model, clean, data_settings=settings)
            self.run_program("predict", "--model=run", "--data=-", input=rows, status=1)
            self.assert_logged("-:2: ", "--set=format=jsonl")
        self.train_text('{"a": 1}\t{"b": 2}\n{"a": 2}\t{"b": 3}\n')
        self.assert_logged("on 2 rows")


class LibsvmFormsTest(FormatsTest):
    def test_the_counts_of_extreme_classification(self):
        body = "0,2 0:1 3:1\n 1:1\n1 2:1\n"

        def model_from(rows, *flags):
            return self.train(LABEL_SETS, rows, *flags)["train"], self.predict(rows)

        self.assertEqual(model_from("3 4 3\n" + body), model_from(body))
        self.assertEqual(model_from("9 1 1\n" + body, "--set=skip_rows=1"), model_from(body))
        self.write("new.txt.weight", "4\n5\n6\n")
        self.assertEqual(self.column("weight", "3 4 3\n" + body), ["4", "5", "6"])
        self.train(LABEL_SETS, "2 2 2\n1 1:1\n2 2:1\n")
        for counts, *phrases in (
            ("4 4 3", "train.txt:1: ", "4 rows, but it has 3"),
            ("2 4 3", "train.txt:1: ", "2 rows, but it has 3"),
            ("3 3 3", "train.txt:2: ", "from 0 to 3", "3 features"),
            ("3 4 2", "train.txt:2: ", "from 0 to 2", "2 labels"),
        ):
            self.train(LABEL_SETS, f"{counts}\n{body}", status=1)
            self.assert_logged(*phrases, "skip_rows=1")

    def test_counts_are_checked_in_a_stream(self):
        body = f"0 0:1 # {'x' * 1000}\n1 1:1\n" * 3000
        flags = ("--set=shuffle_buffer=1", "--num_passes=1", "--set=batch_size=500")
        self.train(LABEL_SETS, "6000 2 2\n" + body, *flags)
        self.assert_logged("tream")
        self.train(LABEL_SETS, "6001 2 2\n" + body, *flags, status=1)
        self.assert_logged("6001 rows, but it has 6000")

    def test_weights_in_the_lines_train_as_those_in_a_file(self):
        self.write("train.txt.weight", "10\n1\n0.5\n")
        expected = self.train(HINGE, "1 1:1\n-1 1:1\n-1 2:1\n")["train"]
        self.train(HINGE, "1 cost:2 1:1\n-1 1:1\n-1 2:1\n", status=1)
        self.assert_logged("and so does train.txt.weight")
        (self.folder / "train.txt.weight").unlink()
        for rows in (
            "1:10 1:1\n-1 1:1\n-1:0.5 2:1\n",
            "1 cost:10 1:1\n-1 1:1\n-1 2:1 cost:0.5 # c\n",
        ):
            self.assertEqual(self.train(HINGE, rows)["train"], expected)

    def test_a_weighted_label_is_told_from_a_feature(self):
        self.train(REGRESSION, "1 1:1 2:1 3:1\n")
        for rows, labels, weights in (
            ("1:2 1:1\n0:3 2:1\n2:4 2:1\n", ["1", "0", "2"], ["2", "3", "4"]),
            ("1:2 qid:1 2:1\n0 qid:1 2:1\n", ["1", "0"], ["2", "1"]),
            ("1 cost:2 qid:1 2:1\n0 qid:1 cost:3 2:1\n", ["1", "0"], ["2", "3"]),
            ("1,2:5 3:1\n3 1:1\n", ["1,2", "3"], ["5", "1"]),
            ("1,2 cost:5 3:1\n3:1\ncost:2 1:1\n", ["1,2", "", ""], ["5", "1", "2"]),
            ("1 3:1\n" * 20000 + "0.5:2 3:1\n", ["1"] * 20000 + ["0.5"], ["1"] * 20000 + ["2"]),
        ):
            self.assertTrue(self.column("label", rows) == labels, rows[:50])
            self.assertTrue(self.column("weight", rows) == weights, rows[:50])
        self.assertEqual(
            self.predict("1:2 3:1\n3:1 2:5\n", "--output_layer=x"),
            [["2", "0", "1"], ["0", "5", "1"]],
        )

    def test_weights_that_are_unclear_or_wrong(self):
        for rows, *phrases in (
            ("1,2:5 3:1\n1:1 3:1\n", ":2: ", "no label", "cost:"),
            ("1:2 1:1\n2:1\n", ":1: ", "twice", "label:weight"),
            ("-1:-2 1:1\n", ":1: ", "a number of 0 or more"),
            ("1 cost:x 1:1\n", ":1: ", "a number of 0 or more"),
            ("-1:2 cost:2 1:1\n", ":1: ", "two weights"),
            ("1 1:1\n" * 200000 + "1 cost:2 1:1\n", ":200001: ", "1 cost:1"),
            ("1:2 3:1\n0:1 4:1\n", ":1: ", "missing"),
        ):
            self.train(REGRESSION, rows, status=1)
            self.assert_logged(*phrases)


class VectorFormsTest(FormatsTest):
    def start_from(self, vectors, status=0):
        self.write("v.vec", vectors)
        table = 'parameters { name: "v" is_static: true initial_file: "v.vec" }'
        model = classifier().replace("size: 2", 'size: 2 parameter: "v"') + table
        rows = "__label__a café\n__label__b tea\n"
        self.train(model, rows, data_settings='format: "fasttext"', status=status)

    def test_a_word_that_is_cut_inside_a_character_is_skipped(self):
        self.start_from("3 2\ncafé 1 2\n".encode() + b"caf\xc3 3 4\ntea 5 6\n")
        self.assert_logged("initialised 2 of the", "Skipped 1 word")
        self.assertEqual(self.run_program("export", "--model=run"), "2 2\ncafé 1 2\ntea 5 6\n")

    def test_files_that_are_not_text_are_named(self):
        for vectors, phrase in (
            (b"1 2\ntea " + struct.pack("<2f", 1, 2) + b"\n", "binary=True"),
            (b"1 2\ntea " + struct.pack("<2f", -0.123, 0.456) + b"\n", "binary=True"),
            (b"1 2\ntea \n\x11\x92\xbe\x11\x11\x92\xbe\n", "binary=True"),
            (struct.pack("<4i", 793712314, 12, 2, 5), "binary fastText"),
            ("tea 1 2\n".encode("utf-16"), "not UTF-8"),
            ("1 3\ncafé 1 2 3\n", "v.vec:2: this vector has 3 values"),
        ):
            self.start_from(vectors, status=1)
            self.assert_logged(phrase)


if __name__ == "__main__":
    main()
