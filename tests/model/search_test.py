"""`embed`, `search` and `test --qrels`, against what follows from the vectors."""

import gzip
import json
import random
from math import log2

from program import ROOT, main
from tiny import EncoderTest, flat, json_lines

QUERIES = ["warm soup", "storm, rain", "a coach"]
DOCUMENTS = ["rain storm, snow", "soup", "hotel trip", "coach team", "soup"]


class SearchTest(EncoderTest):
    def setUp(self):
        super().setUp()
        self.import_model()
        self.write(
            "queries.jsonl", json_lines({"_id": f"q{i}", "text": q} for i, q in enumerate(QUERIES))
        )
        self.write_corpus(DOCUMENTS)

    def write_corpus(self, texts):
        self.write(
            "corpus.jsonl", json_lines({"_id": f"d{i}", "text": t} for i, t in enumerate(texts))
        )

    def search(self, *flags, corpus="corpus.jsonl", status=0):
        given = [f"--corpus={corpus}"] if corpus else []
        return self.lines(
            "search", "--model=run", "--data=queries.jsonl", *given, *flags, status=status
        )

    def test_it_is_exact_across_blocks_and_threads(self):
        draw = random.Random(1)
        words = " ".join(DOCUMENTS).split()
        texts = [" ".join(draw.choices(words, k=2)) for _ in range(1100)]
        self.write_corpus(texts)
        documents, found = self.embed(texts), self.search("--top_k=40", "--threads=1")
        self.assertEqual(self.search("--top_k=40", "--threads=3"), found)
        for number, query in enumerate(self.embed(QUERIES)):
            scores = [sum(a * b for a, b in zip(query, own, strict=True)) for own in documents]
            hits = [(int(name[1:]), float(score)) for q, name, score in found if q == f"q{number}"]
            self.assert_near([score for _, score in hits], sorted(scores, reverse=True)[:40])
            self.assert_near([score for _, score in hits], [scores[row] for row, _ in hits])
            self.assertEqual(hits, sorted(set(hits), key=lambda hit: (-hit[1], hit[0])))

    def test_a_small_corpus_is_given_whole(self):
        self.assertEqual(len(self.search("--top_k=99")), len(QUERIES) * len(DOCUMENTS))

    def test_every_form_of_a_corpus_gives_the_same_hits(self):
        expected = [[q, str(int(name[1:]) + 1), score] for q, name, score in self.search()]
        titled = [
            dict(zip(("title", "text"), text.rpartition(" ")[::2], strict=True))
            for text in DOCUMENTS
        ]
        for name, contents in {
            "lines.txt": "\r\n".join(DOCUMENTS),
            "bare": "\n".join(DOCUMENTS),
            "quoted.txt": '"text","other"\n' + "".join(f'"{text}",x\n' for text in DOCUMENTS),
            "lines.txt.gz": gzip.compress("\n".join(DOCUMENTS).encode()),
            "one.csv": "\ufefftext\n" + "".join(f'"{text}"\n' for text in DOCUMENTS),
            "ids.tsv": "document\tid\n"
            + "".join(f"{t}\t{i + 1}\n" for i, t in enumerate(DOCUMENTS)),
            "titled.jsonl": json_lines(titled),
        }.items():
            with self.subTest(name):
                self.assertEqual(self.search(corpus=self.write(name, contents)), expected)

    def test_standard_input_is_read_as_a_file_is(self):
        expected = flat(self.embed(DOCUMENTS))
        for text in (
            "\n".join(DOCUMENTS),
            "\nid;text\n" + "".join(f"1;{text}\n" for text in DOCUMENTS),
            json_lines({"text": text} for text in DOCUMENTS),
            json_lines({"text": text} for text in DOCUMENTS).replace("{", "{ "),
        ):
            with self.subTest(text):
                found = self.lines("embed", "--model=run", "--data=-", input=text)
                self.assert_near(flat(found), expected)

    def test_lines_of_several_files_have_ids_of_their_own(self):
        self.write("a.txt", "rain, storm\n")
        self.write("b.txt", "\nsoup\n")
        for corpus in ("?.txt", "a.txt,b.txt"):
            self.assertEqual({hit[1] for hit in self.search(corpus=corpus)}, {"a.txt:1", "b.txt:2"})
            self.assert_logged("b.txt: skipped 1 blank line")

    def test_a_header_that_may_have_been_read_as_a_text_is_noted(self):
        self.search(corpus=self.write("one.csv", "sentence\nsoup\n"))
        self.assert_logged("one.csv: its first row is read as a text")

    def test_rows_with_no_text_are_counted(self):
        self.embed(["soup", "", None])
        self.assert_logged("2 rows had no text")

    def test_an_unclear_or_empty_corpus_is_refused(self):
        self.search(corpus=self.write("two.csv", "id,left,right\n1,a,b\n"), status=1)
        self.assert_logged("two.csv", 'Name it "text"')
        self.search(corpus=self.write("bare.tsv", "0\tsoup\n1\train\n"), status=1)
        self.assert_logged("bare.tsv", "Add a first line")
        self.search(corpus=self.write("none.csv", "id,text\n"), status=1)
        self.assert_logged("none.csv")

    def test_an_index_is_kept_until_the_corpus_or_the_model_changes(self):
        expected, index = self.search(), self.folder / "kept"
        self.assertEqual(self.search("--index=kept"), expected)
        made = index.stat().st_ino
        self.assertEqual(self.search("--index=kept"), expected)
        self.assertEqual(self.search("--index=kept", corpus=None), expected)
        self.assertEqual(index.stat().st_ino, made)

        self.write_corpus(DOCUMENTS[::-1])
        self.assertEqual(self.search(), self.search("--index=kept"))
        self.assert_logged("was built from a different corpus")
        self.import_model(self.copy(), "--max_length=3")
        self.search("--index=kept", corpus=None, status=1)
        self.assert_logged("was built with a different model")
        self.assertEqual(self.search(), self.search("--index=kept"))
        self.assert_logged("was built with a different model")

    def test_a_damaged_index_is_made_again_and_another_file_is_left_alone(self):
        expected = self.search("--index=kept")
        whole = (self.folder / "kept").read_bytes()
        for damaged in (whole[:20], whole[:-1], whole[:-1] + bytes([whole[-1] ^ 1])):
            self.write("kept", damaged)
            self.search("--index=kept", corpus=None, status=1)
            self.assertEqual(self.search("--index=kept"), expected)
            self.assert_logged("was damaged")
        self.search("--index=corpus.jsonl", status=1)
        self.assert_logged("it is not an index")
        self.assertEqual(self.search(), expected)

    def test_judgements_in_beirs_and_trecs_forms(self):
        ranked = [name for query, name, _ in self.search() if query == "q1"]
        rows = [("q1", ranked[1], 1), ("q1", ranked[3], 2), ("q1", ranked[0], 0), ("q1", "gone", 1)]
        ndcg = (1 / log2(3) + 2 / log2(5)) / (2 + 1 / log2(3) + 1 / 2)
        command = [
            "test",
            "--model=run",
            "--corpus=corpus.jsonl",
            "--test_data=queries.jsonl",
            "--qrels=qrels",
        ]
        for header, line in (
            ("query-id\tcorpus-id\tscore\n", "{}\t{}\t{}\n"),
            ("", "{} 0 {} {}\r\n"),
            ("", "{}\t{}\t{}\t\n"),
            ("doc_id;relevance;query_id;note\n", "{1};{2};{0};seen\n"),
        ):
            self.write("qrels", header + "".join(line.format(*row) for row in rows))
            found = json.loads(self.run_program(*command))
            self.assert_near(
                [found[name] for name in ("ndcg@10", "mrr@10", "recall@100")], [ndcg, 1 / 2, 2 / 3]
            )
            self.assert_logged("1 relevant document that the corpus lacks")
        asked = {"map": 1 / 3, "map@2": 1 / 4, "precision@4": 1 / 2, "hit_rate@1": 0, "mrr": 1 / 2}
        found = self.run_program(*command, f"--metrics={','.join(asked)}", "--per_query=each")
        self.assert_near(list(json.loads(found).values()), [*asked.values(), 1])
        self.assertEqual((self.folder / "each").read_text(), "q1\t0.33333334\t0.25\t0.5\t0\t0.5\n")
        for metric, phrase in (("auc", "is not a search metric"), ("ndcg", "as in ndcg@10")):
            self.run_program(*command, f"--metrics={metric}", status=1)
            self.assert_logged(phrase)
        self.write("corpus.jsonl", json_lines([{"_id": "d1", "text": "soup"}] * 2))
        for judgements, phrase in (
            ("1 d1 1", "it has judgements for none of the queries"),
            ("q1 d1 0", "no grade above 0"),
            ("q1 d1 0\nq1 d1 2", "qrels:2: an earlier line"),
            ("q1 d1 1", "several with that id"),
        ):
            self.write("qrels", judgements)
            self.run_program(*command, status=1)
            self.assert_logged(phrase)

    def test_a_bag_of_words_searches_and_needs_a_batch_of_two(self):
        train = [
            "train",
            f"--config={ROOT}/configs/search_bag.pbtxt",
            "--save_dir=run",
            "--overwrite",
        ]
        self.run_program(*train, "--set=batch_size=1", status=1)
        self.assert_logged("batch_size is 1", "takes its negatives")
        self.run_program(*train, "--num_passes=1")
        self.assertEqual([hit[1] for hit in self.search("--top_k=1")], ["d1", "d0", "d3"])
        self.assert_near([sum(value**2 for value in flat(self.embed(["soup"])))], [1])

    def test_labels_that_a_search_would_ignore_are_a_warning(self):
        self.write("pairs.csv", "query,document,label\nant,hill,1\nbee,hill,0\nbee,hive,1\n")
        flags = ["--train_data=pairs.csv", "--save_dir=bag", "--num_passes=1"]
        self.run_program("train", f"--config={ROOT}/configs/search_bag.pbtxt", *flags)
        self.assert_logged('"label" is not used')

    def test_the_baseline_of_a_search_is_the_mean_of_all_orders(self):
        self.write("pairs.csv", "query,document\nant,hill\nant,nest\nbee,hive\nbee,hive\n")
        flags = [
            "--train_data=pairs.csv",
            "--test_data=pairs.csv",
            "--save_dir=bag",
            "--num_passes=1",
        ]
        self.run_program("train", f"--config={ROOT}/configs/search_bag.pbtxt", *flags)
        of_each = (1 + 1 / log2(3) + 1 / 2) / 3
        self.assert_logged(
            f"a random order gives {(of_each * 2 / (1 + 1 / log2(3)) + of_each) / 2:.4}"
        )


if __name__ == "__main__":
    main()
