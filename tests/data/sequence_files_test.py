"""Sequences from files: CoNLL, cells of words, and vocabulary files."""

import json
import random
import unittest

from program import ROOT, ProgramTest, data, layer, main

ATIS = ROOT.parent / "shared/data/atis"
TAGGER = (
    data("word")
    + data("label")
    + layer("scores", "fc", "word")
    + layer("cost", "crf", "scores", "label", parameter="moves")
)
CONLL = 'format: "conll"'
PLAIN = "we P\nrun V\n\nthe D\nrun N\n# S\n"
TAGS = [["P"], ["V"], ["D"], ["N"], ["S"]]


def conllu(*rows):
    return "".join(
        "\t".join([number, word, "_", tag, tag.lower(), *"_____"]) + "\n"
        for number, word, tag in rows
    )


def classifier(pooling="seqlastins"):
    return (
        data("text")
        + data("label")
        + layer("gates", "fc", "text", size=32)
        + layer("state", "lstmemory", "gates")
        + layer("pooled", pooling, "state")
        + layer("probs", "fc", "pooled", active_type="softmax")
        + layer("cost", "multi-class-cross-entropy", "probs", "label")
    )


class ConllTest(ProgramTest):
    def train_tagger(self, rows=PLAIN, *flags, model=TAGGER, status=0):
        return self.train(
            model, rows, "--num_passes=30", *flags, data_settings=CONLL, status=status
        )

    def test_the_forms_of_a_file_read_alike(self):
        self.train_tagger()
        expected = self.measure(PLAIN)
        self.assertEqual(expected["accuracy"], 1)
        universal = (
            "# sent_id = 1\n# text = we run\n"
            + conllu(("1-2", "werun", "_"), ("1", "we", "P"), ("2", "run", "V"), ("2.1", "x", "V"))
            + "\n"
            + conllu(("1", "the", "D"), ("2", "run", "N"), ("3", "#", "S"))
        )
        for rows in [
            PLAIN.replace(" ", "\t").replace("\n", "\r\n"),
            "\ufeff\n\n" + PLAIN.replace(" ", "   ").replace("\n\n", "\n \n\n").rstrip(),
            "-DOCSTART- -X- O\n\n" + PLAIN.replace(" ", " chunk "),
            "# a comment on it\n" + PLAIN.replace("\n\n", "\n\n# sent_id = 2\n"),
            "1 we P\n2 run V\n\n1 the D\n2 run N\n3 # S\n",
            universal,
            universal.replace("\t", " "),
            universal.replace("\n\n", "\n"),
        ]:
            with self.subTest(rows):
                self.assertEqual(self.measure(rows), expected)
                self.assertEqual(self.predict(rows), TAGS)

    def test_predict_needs_only_words(self):
        self.train_tagger()
        words = "we\nrun\n\nthe\nrun\n#\n"
        self.assertEqual(self.predict(words, "--id_column=word")[3], ["run", "N"])
        self.assertEqual(
            [row[0] for row in self.predict(words, "--id_column=sentence")], [*"11222"]
        )
        listed = self.predict(words, "--top_k=5")
        self.assertEqual([row[:1] for row in listed], TAGS)
        self.assert_near([sum(map(float, row[1::2])) for row in listed], [1] * 5)
        self.measure(words, status=1)
        self.assert_logged("Put each word's tag after it")

    def test_decoding_layers_print_tags(self):
        decoders = layer("tags", "crf_decoding", "scores", parameter="moves") + layer(
            "best", "maxid", "scores"
        )
        self.train_tagger(model=TAGGER + decoders)
        self.assertEqual(self.predict(PLAIN, "--output_layer=tags"), TAGS)
        self.assertEqual(self.predict(PLAIN, "--output_layer=best")[0], ["P"])

    def test_another_column_as_the_label(self):
        self.train_tagger(conllu(("1", "we", "P"), ("2", "New York", "N")), "--label_column=xpos")
        self.assertEqual(self.predict("we\t_\nNew York\t_\n"), [["p"], ["n"]])

    def test_an_unseen_tag_is_a_miss_and_costs_nothing(self):
        self.train_tagger()
        [[tag]] = self.predict("we\n")
        known = self.measure(f"we {tag}\n")
        found = self.measure(f"we X\n\nwe {tag}\n")
        self.assertEqual((found["accuracy"], found["unknown_labels"]), (0.5, 1))
        self.assert_near([found["cost"]], [known["cost"] / 2])

    def test_a_label_for_each_sentence(self):
        rows = "good yes\nfilm yes\n\nbad no\nold no\nfilm no\n"
        self.train_tagger(rows, model=classifier("max"))
        self.assertEqual([row[0] for row in self.predict(rows, "--top_k=1")], ["yes", "no"])
        self.measure(rows.replace("old no", "old yes"), status=1)
        self.assert_logged("test.txt:5:", "one value for each sequence")

    def test_mistakes(self):
        for rows, phrase in [
            ("we P\nrun\n", "train.txt:2: found 1 column, but line 1 has 2"),
            (conllu(("1", "we", "P"), ("two", "run", "V")), 'train.txt:2: found "two"'),
            (conllu(("1", "we", "P"), ("2", "run", "_")), "train.txt:2: the label is missing"),
            (conllu(("one", "we", "P"), ("2", "run", "V")), 'train.txt:1: found "one"'),
            ("# nothing\n\n", "it has no rows"),
        ]:
            with self.subTest(phrase):
                self.train_tagger(rows, status=1)
                self.assert_logged(phrase)

    @unittest.skipUnless(ATIS.exists(), "../shared/data/atis is not here")
    def test_the_shipped_tagger_reads_a_treebank(self):
        files = [f"--train_data={ATIS}/en_atis-ud-dev.conllu", "--save_dir=run", "--num_passes=5"]
        self.run_program("train", f"--config={ROOT}/configs/tagger_crf.pbtxt", *files)
        output = self.run_program(
            "test", "--model=run", f"--test_data={ATIS}/en_atis-ud-test.conllu"
        )
        self.assertGreater(json.loads(output)["accuracy"], 0.85)


class CellsTest(ProgramTest):
    def train_table(self, model, rows, feeds, passes=30, status=0):
        settings = f'format: "csv" header: true {feeds}'
        return self.train(
            model, rows, f"--num_passes={passes}", data_settings=settings, status=status
        )

    def test_an_lstm_tells_word_order(self):
        rows = "__label__dull Dog bites man.\n__label__news Man bites dog!\n"
        model = classifier() + 'evaluators { type: "precision@1" }'
        self.train(model, rows, "--num_passes=30", data_settings='format: "fasttext"')
        self.assertEqual(self.measure(rows)["precision@1"], 1)
        found = self.predict("man, bites DOG\n?\ndog bites new man\n", "--top_k=1")
        self.assertEqual((len(found), found[0][0], found[2][0]), (3, "news", "dull"))
        self.assert_logged("1 word that the model does not know")
        self.assertEqual([len(row) for row in self.predict(rows, "--output_layer=state")], [24, 24])

    def test_tags_in_a_cell(self):
        rows, feeds = (
            "word,label\nwe run,P V\nthe run,D N\n",
            'feeds { layer: "word" encoder: "tokens" }',
        )
        self.train_table(TAGGER, rows, feeds)
        self.assertEqual(self.predict("word\nthe run\nwe\n"), [["D", "N"], ["P"]])
        self.measure(rows + "we run,P\n", status=1)
        self.assert_logged("test.txt:4:", 'layer "label" gets 1 step and layer "word" gets 2')

    def test_ctc_learns_a_transcript(self):
        draw = random.Random(1)
        lines = ["frames,label"]
        for _ in range(60):
            label = draw.choices("abc", k=draw.randint(0, 3))
            frames = [frame for letter in label for frame in [letter] * draw.randint(1, 2) + ["-"]]
            lines.append(f"- {' '.join(frames)},{' '.join(label).upper()}")
        model = (
            data("frames")
            + data("label")
            + layer("probs", "fc", "frames", active_type="softmax")
            + layer("cost", "ctc", "probs", "label")
        )
        self.train_table(model, "\n".join(lines), 'feeds { layer: "frames" encoder: "tokens" }', 10)
        self.assertEqual(self.predict("frames\na a - a b\n-\n"), [["A", "A", "B"], [""]])
        self.assertEqual(self.measure("frames,label\na - b,A C C B\n")["edit_distance"], 0.5)

    def test_with_a_size_numbers_are_their_own_ids(self):
        model = classifier().replace(data("text"), data("text", 5))
        feeds = 'feeds { layer: "text" encoder: "tokens" }'
        self.train_table(model, "text,label\n4 0,a\n2,b\n", feeds, 1)
        self.assertEqual(self.predict("text\n3 1 4\n", "--output_layer=text"), [["3", "1", "4"]])
        self.predict("text\n1\n1 5\n", status=1)
        self.assert_logged("new.txt:3:", "id 5 is out of range")

    def test_layers_and_encoders_have_to_agree(self):
        rows = "text,label\na b,x\nb,y\n"
        self.train_table(classifier(), rows, 'feeds { layer: "text" encoder: "text" }', status=1)
        self.assert_logged('give layer "text" the encoder "words"')
        unpooled = classifier().replace('input: "pooled"', 'input: "state"')
        self.train_table(unpooled, rows, 'feeds { layer: "text" encoder: "words" }', status=1)
        self.assert_logged("Pool the first")


class VocabularyFileTest(ProgramTest):
    ROWS = "text,label\nb,no\na,yes\n"

    def train_with(self, feed, model=None, status=0):
        self.write("labels.txt", "yes\nmaybe\nno\n")
        feeds = (
            f'format: "csv" feeds {{ layer: "text" vocabulary_file: "names.txt" {feed} }} '
            'feeds { layer: "label" vocabulary_file: "labels.txt" }'
        )
        self.train(model or classifier(), self.ROWS, data_settings=feeds, status=status)

    def test_a_lines_place_is_its_id(self):
        flat = (
            data("text")
            + data("label")
            + layer("probs", "fc", "text", active_type="softmax")
            + layer("cost", "multi-class-cross-entropy", "probs", "label")
        )
        for encoder, model in [("words", None), ("tokens", None), ("ids", flat)]:
            self.write("names.txt", "z\t9\r\n<unk>\r\na\r\nb\r\n\r\n")
            self.train_with(f'encoder: "{encoder}" unknown_word: "<unk>"', model)
            (self.folder / "names.txt").unlink()
            rows = "text,label\nb,no\nz,maybe\nnew,yes\n"
            self.assertEqual(self.predict(rows, "--output_layer=text"), [["3"], ["0"], ["1"]])
            self.assertEqual(self.predict(rows, "--output_layer=label"), [["2"], ["1"], ["0"]])

    def test_mistakes(self):
        for names, feed, phrase in [
            ("a\nb\na\n", "", 'names.txt:3: "a" is on line 1 too'),
            ("a\n\nb\n", "", "names.txt:2: this line has no name"),
            ("", "", "it has no names"),
            ("a\n", 'unknown_word: "unk"', "which is not in"),
            ("a\n", "min_count: 2", "min_count has no effect"),
        ]:
            with self.subTest(phrase):
                self.write("names.txt", names)
                self.train_with(f'encoder: "words" {feed}', status=1)
                self.assert_logged(phrase)


if __name__ == "__main__":
    main()
