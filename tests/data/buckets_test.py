"""A hashed table has rows only for the buckets that its training data uses."""

import shutil

from program import ROOT, ProgramTest, data, layer, main

MANY, SPARE = 1 << 24, 1024
ROWS = "shop,town,y\na,x,1\nb,x,2\nc,z,4\n"
TEXTS = "__label__pet cat dog\n__label__food rice bean\n__label__pet dog\n"
NGRAMS = 'format: "fasttext" feeds { layer: "x" word_ngrams: 2 idf: true }'
BAG = (
    data("x")
    + data("y")
    + layer("bag", "embedding", "x", size=3)
    + layer("p", "fc", "bag", active_type="softmax")
    + layer("cost", "multi-class-cross-entropy", "p", "y")
)
STILL = "--set=learning_rate=0"


def line(size=None, kind="fc"):
    scores = layer("p", kind, "x", size=1)
    return data("x", size) + data("y") + scores + layer("cost", "square_error", "p", "y")


def hashed(buckets=MANY, name="x", more=""):
    return f'feeds {{ layer: "{name}" encoder: "categories" buckets: {buckets} {more} }}'


class BucketsTest(ProgramTest):
    def fit(self, model, rows, feeds, *flags):
        self.train(model, rows, *flags, data_settings=f'format: "csv" {feeds}')

    def assert_shape(self, parameter, rows, cols=1):
        shown = self.run_program("show", "--model=run")
        self.assertRegex(shown, rf"\n{parameter} +{rows} x {cols} ")

    def table(self):
        lines = self.run_program("export", "--model=run", "--format=tsv").splitlines()
        return dict(line.split("\t") for line in lines)

    def keep_as_earlier(self):
        shutil.copytree(self.folder / "run", self.folder / "earlier")
        return "--init_model_path=earlier"

    def test_the_files_follow_the_data_and_an_unseen_category_reads_an_untrained_row(self):
        self.fit(line(kind="embedding"), ROWS, hashed(), STILL)
        untrained = self.predict("shop,town\nnew,new\na,x\n")
        self.fit(line(kind="embedding"), ROWS, hashed())
        self.assert_shape("_p.w0", SPARE + 5)
        self.assertLess((self.folder / "run/checkpoint.pmodel").stat().st_size, 16384)
        unseen, seen = self.predict("shop,town\nnew,new\na,x\n")
        self.assert_logged("2 cells had a category that was unseen in training")
        self.assertEqual(unseen, untrained[0])
        self.assertNotEqual(seen, untrained[1])

    def test_two_copies_of_an_unseen_text_are_alike(self):
        config = f"--config={ROOT}/configs/similarity_cos.pbtxt"
        self.run_program("train", config, "--save_dir=run", "--num_passes=1")
        header = (ROOT / "configs/samples/synthetic_pairs.csv").read_text().splitlines()[0]
        same, different = self.predict(f"{header}\nжук,жук,0\nжук,λύκος,0\n")
        self.assertGreater(float(same[0]), float(different[0]) + 1)

    def test_a_whole_table_learns_the_same_from_the_same_start(self):
        zeros = 'parameters { name: "_p.w0" initial_std: 0 sparse_update: true }'
        self.fit(line() + zeros, ROWS, hashed(3001))
        used, scores = self.table(), self.predict(ROWS + "new,x,0\n")
        self.fit(line(size=3001) + zeros, ROWS, hashed(3001))
        self.assert_shape("_p.w0", 3001)
        self.assertEqual(self.predict(ROWS + "new,x,0\n"), scores)
        self.assertEqual({name: row for name, row in self.table().items() if row != "0"}, used)

    def test_a_table_stays_whole_if_it_is_small_or_its_width_matters(self):
        self.fit(line(), ROWS, hashed(1000))
        self.assert_shape("_p.w0", 1000)
        self.fit(line() + 'parameters { name: "_p.w0" size: 3001 }', ROWS, hashed(3001))
        self.assert_shape("_p.w0", 3001)
        self.fit(line() + layer("copy", "addto", "x", size=3001), ROWS, hashed(3001))
        self.assert_shape("_p.w0", 3001)

    def test_feeds_that_share_a_table_share_its_rows(self):
        model = (
            "".join(data(name) for name in ("a", "b", "y"))
            + layer("p", "embedding", "a", size=1, parameter="w")
            + layer("q", "embedding", "b", size=1, parameter="w")
            + layer("sum", "addto", "p", "q")
            + layer("cost", "square_error", "sum", "y")
        )
        feeds = hashed(name="a", more='column: "shop"') + hashed(name="b", more='column: "town"')
        self.fit(model, ROWS, feeds)
        self.assert_shape("w", SPARE + 5)
        texts = 'feeds { layer: "a" encoder: "text" word_ngrams: 2 } '
        self.fit(model, "a,b,y\nu v,v w,1\n", texts + 'feeds { layer: "b" encoder: "text" }')
        self.assert_shape("w", 3 + SPARE + 2)
        same = [self.predict("a,b\nv w,v w\n", f"--output_layer={name}") for name in "pq"]
        self.assertEqual(*same)

    def test_a_stream_finds_the_buckets_of_all_its_pieces(self):
        rows = "shop,y\n" + "".join(f"{'s' * 600}{row // 10},{row % 2}\n" for row in range(4000))
        self.fit(line(), rows, hashed(), "--set=shuffle_buffer=50", "--num_passes=1")
        self.assert_logged("streaming")
        streamed = list(self.table())
        self.fit(line(), rows, hashed(), "--num_passes=1")
        self.assertEqual((len(streamed), streamed), (400, list(self.table())))

    def test_fine_tuning_adds_rows_for_new_categories(self):
        self.fit(line(), ROWS, hashed())
        before, start = self.table(), self.keep_as_earlier()
        new = "shop,town,y\n" + "".join(f"s{row},x,9\n" for row in range(20))
        self.fit(line(), new, hashed(), start, STILL)
        self.assert_logged(f'"x" grows from {SPARE + 5} to {SPARE + 25}')
        self.assertLess(before.items(), self.table().items())

    def test_fine_tuning_keeps_the_rows_and_idf_of_earlier_ngrams(self):
        self.train(BAG, TEXTS, data_settings=NGRAMS)
        self.assert_shape("_bag.w0", 4 + SPARE + 2, 3)
        texts = TEXTS + "__label__pet dog rice\n"  # Its pair of words is in neither data set.
        before, start = self.predict(texts), self.keep_as_earlier()
        new = "__label__food pear plum fig\n__label__pet cat dog newt\n"
        self.train(BAG, new, start, STILL, data_settings=NGRAMS)
        self.assert_shape("_bag.w0", 8 + SPARE + 5, 3)
        self.assertEqual(self.predict(texts), before)

    def test_fine_tuning_goes_between_whole_tables_and_others(self):
        for first, second in ((line(), line(size=3001)), (line(size=3001), line())):
            self.fit(first, ROWS, hashed(3001))
            before = self.predict(ROWS)
            self.fit(second, "shop,town,y\nd,x,1\n", hashed(3001), "--init_model_path=run", STILL)
            self.assert_shape("_p.w0", 3001)
            self.assertEqual(self.predict(ROWS), before)

    def test_exported_weights_are_read_back(self):
        self.fit(line(), ROWS, hashed(3001))
        vectors, scores = self.table(), self.predict(ROWS + "new,x,0\n")
        self.write("start.tsv", self.run_program("export", "--model=run", "--format=tsv"))
        self.run_program("export", "--model=run", "--format=legacy", "--save_dir=pass")
        self.fit(line(), ROWS, hashed(3001), "--init_model_path=pass", STILL)
        self.assertEqual(self.predict(ROWS + "new,x,0\n"), scores)
        start = 'parameters { name: "_p.w0" initial_file: "start.tsv" }'
        self.fit(line() + start, ROWS, hashed(3001), STILL)
        self.assert_shape("_p.w0", 3001)
        self.assertLess(vectors.items(), self.table().items())

    def test_texts_with_no_ngram_at_all_train(self):
        self.train(BAG, "__label__a cat\n__label__b dog\n", data_settings=NGRAMS)
        self.assert_shape("_bag.w0", 2 + SPARE, 3)
        self.assertEqual([row[0] for row in self.predict("cat\ndog\n", "--top_k=1")], ["a", "b"])


if __name__ == "__main__":
    main()
