import shutil

from program import ProgramTest, data, layer, main

TEXT = (
    data("text")
    + data("label")
    + layer("bag", "embedding", "text", size=3)
    + layer("probs", "fc", "bag", active_type="softmax")
    + layer("cost", "multi-class-cross-entropy", "probs", "label")
)
TREE = (
    data("text")
    + data("label")
    + layer("bag", "embedding", "text", size=3)
    + layer("cost", "hsigmoid", "bag", "label")
)
LINE = (
    data("x") + data("y") + layer("p", "fc", "x", size=1) + layer("cost", "square_error", "p", "y")
)
MATCHER = (
    data("user")
    + data("item")
    + data("negatives", 2)
    + layer("users", "embedding", "user", size=3)
    + layer("items", "embedding", "item", size=3)
    + layer("cost", "sampled_bpr", "users", "items", "negatives")
)
OLD = "__label__pet cat dog\n__label__food rice bean\n__label__pet dog\n"
NGRAMS = """format: "fasttext"
feeds { layer: "text" encoder: "text" word_ngrams: 2 buckets: 16 idf: true }"""
STILL = "--set=learning_rate=0"


class FineTuningTest(ProgramTest):
    def first(self, model, rows, settings):
        self.train(model, rows, data_settings=settings)
        shutil.copytree(self.folder / "run", self.folder / "earlier")

    def tune(self, model, rows, settings, *flags, status=0):
        return self.train(
            model, rows, "--init_model_path=earlier", *flags, data_settings=settings, status=status
        )

    def table(self, name):
        lines = self.run_program("export", "--model=run", f"--layer={name}", "--format=tsv")
        return dict(line.split("\t", 1) for line in lines.splitlines())

    def test_new_words_get_rows_and_old_words_and_ngrams_keep_theirs(self):
        self.first(TEXT, OLD, NGRAMS)
        before, vectors = self.predict(OLD), self.table("bag")
        new = "__label__food pear plum\n__label__pet newt dog\n"
        self.tune(TEXT, new, NGRAMS, STILL)
        self.assert_logged('"text" grows from 20 to 23')
        self.assertEqual(self.predict(OLD), before)
        self.assertEqual(list(self.table("bag")), [*vectors, "pear", "plum", "newt"])
        self.tune(TEXT, new, NGRAMS)
        self.assertEqual(
            [row[0] for row in self.predict("plum\nnewt\nrice\n", "--top_k=1")],
            ["food", "pet", "food"],
        )

    def test_a_crf_keeps_its_transitions_when_a_tag_is_added(self):
        model = (
            data("word") + data("tag") + layer("p", "fc", "word") + layer("c", "crf", "p", "tag")
        )

        def transitions(folder, tags):
            self.run_program("export", "--model=run", "--format=legacy", f"--save_dir={folder}")
            values = (self.folder / folder / "_c.w0").read_bytes()[16:]
            return [values[4 * tags * row :][:8] for row in range(4)]

        self.first(model, "the D\ndog N\n", 'format: "conll"')
        before = transitions("before", 2)
        self.tune(model, "dog N\nruns V\n", 'format: "conll"', STILL)
        self.assertEqual(transitions("after", 3), before)

    def test_a_new_class_is_added_after_the_old_ones(self):
        self.first(TEXT, OLD, NGRAMS)
        before = [[float(cell) for cell in row] for row in self.predict(OLD)]
        self.tune(TEXT, "__label__car van\n__label__pet dog\n", NGRAMS, STILL)
        for row, old in zip(self.predict(OLD), before, strict=True):
            food, pet, car = map(float, row)
            self.assert_near([food / (1 - car), pet / (1 - car)], old)

    def test_a_class_tree_is_kept_unless_there_is_a_new_class(self):
        self.first(TREE, OLD + "__label__car van\n", NGRAMS)
        before = self.predict(OLD)
        self.tune(TREE, "__label__car van\n" * 9 + "__label__food rice\n", NGRAMS, STILL)
        self.assertEqual(self.predict(OLD), before)
        self.tune(TREE, "__label__car van\n__label__tree oak\n", NGRAMS)
        self.assert_logged("_cost.w0", "from scratch")

    def test_other_labels_altogether_get_a_new_last_layer(self):
        self.first(TEXT, OLD, NGRAMS)
        vectors = self.table("bag")
        self.tune(TEXT, "__label__a cat\n__label__b dog\n__label__c rice\n", NGRAMS, STILL)
        self.assert_logged("_probs.w0", "from scratch")
        self.assertEqual((len(self.predict("cat\n")[0]), self.table("bag")), (3, vectors))

    def test_scaling_is_kept_and_features_grow(self):
        settings = """format: "libsvm" feeds { layer: "x" scaling: "max_abs" }
                      feeds { layer: "y" scaling: "standard" }"""
        rows = "1 1:2 2:1\n5 1:4\n"
        self.first(LINE, rows, settings)
        before = self.predict(rows)
        self.tune(LINE, "100 1:50 3:1\n-7 2:9\n", settings, STILL)
        self.assertEqual(self.predict(rows), before)
        self.assertNotEqual(self.predict("1:4 3:1\n"), before[1:])

    def test_new_users_and_items_join_the_old(self):
        csv = 'format: "csv"'
        self.first(MATCHER, "user,item\nann,a\nann,b\nbob,c\n", csv)
        users, items = self.table("users"), self.table("items")
        self.tune(MATCHER, "user,item\ncy,d\nbob,a\n", csv, STILL)
        for name, before, new in (("users", users, "cy"), ("items", items, "d")):
            after = self.table(name)
            after.pop(new)
            self.assertEqual(after, before)
        self.write("who.csv", "user\nann\n")
        lines = self.run_program("recommend", "--model=run", "--data=who.csv").splitlines()
        self.assertEqual(sorted(line.split("\t")[1] for line in lines), list("abcd"))
        # Of the two items that ann has not had, one is right.
        self.assertEqual(self.measure("user,item\nann,d\nann,c\n")["recall@20"], 1)

    def test_a_fine_tuned_run_resumes_without_its_starting_model(self):
        self.first(TEXT, OLD, NGRAMS)
        self.tune(TEXT, OLD + "__label__pet newt\n", NGRAMS, "--num_passes=2")
        unbroken = (self.folder / "run/model.pmodel").read_bytes()
        self.tune(TEXT, OLD + "__label__pet newt\n", NGRAMS, "--num_passes=1")
        shutil.rmtree(self.folder / "earlier")
        self.run_program("train", "--config=net.pbtxt", "--num_passes=2", "--resume")
        self.assertEqual((self.folder / "run/model.pmodel").read_bytes(), unbroken)

    def test_what_cannot_carry_over_is_named(self):
        self.first(TEXT, OLD, NGRAMS)
        self.tune(TEXT, OLD, NGRAMS, "--set=bag.size=5", status=1)
        self.assert_logged("_bag.w0", "20 x 5 here, but 20 x 3")
        self.tune(TEXT, OLD, NGRAMS.replace("16", "32"), status=1)
        self.assert_logged("buckets: 16", "buckets: 32")
        self.tune(LINE, "1 1:1\n", 'format: "libsvm"', status=1)
        self.assert_logged("none of this model's weights")
        self.train(LINE, "1 1:1\n", "--init_model_path=absent", status=1)
        self.assert_logged("absent: cannot read")


if __name__ == "__main__":
    main()
