from math import exp, log

from program import ProgramTest, data, layer, main

CSV = 'format: "csv"'


def towers(cost="sampled_softmax", negatives=4, size=1, extra=""):
    return (
        data("user")
        + data("item")
        + data("negatives", negatives)
        + layer("u", "embedding", "user", size=size, parameter="users")
        + layer("i", "embedding", "item", size=size, parameter="items")
        + layer("cost", cost, "u", "i", "negatives")
        + extra
    )


def fixed(name, path):
    return f'parameters {{ name: "{name}" initial_file: "{path}" is_static: true }}'


class RecommenderTest(ProgramTest):
    def train_fixed(self, rows, *flags, cost="sampled_softmax", feed="", evaluators=""):
        """Every user scores the items a, b and c as 3, 2 and 1."""
        tables = fixed("users", self.write("u.vec", "ann 1\nbob 1\n")) + fixed(
            "items", self.write("i.vec", "a 3\nb 2\nc 1\n")
        )
        return self.train(
            towers(cost, extra=tables + evaluators),
            "user,item\n" + rows,
            *flags,
            data_settings=CSV + feed,
        )

    def recommend(self, users, *flags):
        output = self.run_program(
            "recommend", "--model=run", "--data", self.write("users.csv", users), *flags
        )
        return [line.split("\t") for line in output.splitlines()]

    def test_metrics_leave_out_items_seen_in_training_and_count_strangers(self):
        chosen = "".join(
            f'evaluators {{ type: "{name}" }}' for name in ("recall@1", "mrr", "precision@2")
        )
        self.train_fixed("ann,a\nbob,b\nbob,c\n", evaluators=chosen)
        found = self.measure("user,item\nann,b\nann,new\neve,a\n")
        self.assertEqual(
            (found["recall@1"], found["precision@2"], found["unknown_labels"]), (1, 0.5, 2)
        )
        self.assertEqual(self.measure("user,item\nann,c\nbob,a\n")["mrr"], 0.75)
        self.assertEqual((found["unknown_users"], found["unknown_items"]), (1, 1))
        self.assertIsNone(self.measure("user,item\nann,a\n")["recall@1"])

    def test_an_exclude_file_may_have_no_rows(self):
        self.train_fixed("ann,a\nbob,b\nbob,c\n")
        users = self.write("users", "user\nann\n")
        command = ("recommend", "--model=run", f"--data={users}")
        expected = self.run_program(*command)
        for contents in ("user,item\n", ""):
            found = self.run_program(*command, f"--exclude={self.write('none', contents)}")
            self.assertEqual(found, expected)
            self.assert_logged("none: it has no rows")

    def test_negatives_are_never_known_items(self):
        # Ann's negative has to be c, and Bob, who likes everything, adds nothing.
        rows = "ann,a\nann,b\nbob,a\nbob,b\nbob,c\n"
        for sharing in ("shared: false", "shared: false popularity: 1", "shared: true"):
            feed = f' feeds {{ layer: "negatives" {sharing} }}'
            report = self.train_fixed(
                rows, "--set=negatives.size=40", cost="sampled_bpr", feed=feed
            )
            self.assert_near([report["train"]["cost"]], [(log(1 + exp(-2)) + log(1 + exp(-1))) / 5])

    def test_popular_items_are_drawn_more_and_the_softmax_corrects_for_it(self):
        rows = "ann,a\n" + "bob,b\n" * 9 + "bob,c\n"
        costs = {}
        for cost in ("sampled_softmax", "sampled_bpr"):
            for power in (0, 1):
                self.train_fixed(
                    rows,
                    "--set=negatives.size=20000",
                    "--num_passes=1",
                    cost=cost,
                    feed=f' feeds {{ layer: "negatives" popularity: {power} }}',
                )
                costs[cost, power] = self.measure("user,item\nann,a\n")["cost"]
        exact = log(1 + 20000 / 3 * (exp(-1) + exp(-2)))
        self.assert_near([costs["sampled_softmax", power] for power in (0, 1)], [exact] * 2, 0.005)
        b, c = log(1 + exp(-1)), log(1 + exp(-2))
        self.assert_near(
            [costs["sampled_bpr", power] for power in (0, 1)],
            [(b + c) / 2, 0.9 * b + 0.1 * c],
            0.005,
        )

    def test_recommend_and_predict(self):
        self.train_fixed("ann,a\nbob,c\nann,c\nbob,b\n")
        seen = self.write("seen.csv", "item,user\na,ann\nb,ann\nc,eve\n")
        self.assertEqual(
            self.recommend("user\nbob\nann\nbob\neve\n", "--top_k=2", f"--exclude={seen}"),
            [
                ["bob", "a", "3"],
                ["bob", "b", "2"],
                ["ann", "c", "1"],
                ["eve", "a", "0.25"],
                ["eve", "b", "0.25"],
            ],
        )
        self.assert_logged("1 user that training never saw")
        self.assertEqual(self.predict("user,item\nbob,b\neve,b\n"), [["2"], ["0"]])
        self.assert_logged('in 1 row the "user" was rare or unseen')

    def test_side_features_score_new_items_and_users(self):
        model = (
            data("country")
            + data("title")
            + data("negatives", 8)
            + layer("u", "embedding", "country", size=4)
            + layer("i", "embedding", "title", size=4)
            + layer("cost", "sampled_softmax", "u", "i", "negatives")
        )
        self.write("items.csv", "item,title\n1,red wine\n2,green tea\n3,more tea\n")
        settings = CSV + (
            ' item_data: "items.csv" feeds { layer: "title" encoder: "text" } '
            'feeds { layer: "country" column: "country" encoder: "categories" }'
        )
        self.train(
            model, "user,country,item\n" + "ann,FR,1\nbob,JP,2\n" * 4, data_settings=settings
        )
        self.assertEqual(
            {line[1] for line in self.recommend("user\nbob\n", "--top_k=2")}, {"2", "3"}
        )
        new = self.write("new.csv", "title,item\nwhite wine,4\n")
        found = self.recommend("user,country\neve,FR\n", "--top_k=2", f"--items={new}")
        self.assertEqual({line[1] for line in found}, {"1", "4"})

    def test_tables_are_exported_and_read_back(self):
        rows = 'user,item\n007,a\n7,"b c"\n'
        self.train(towers(size=3), rows, data_settings=CSV)
        self.run_program("export", "--model=run", status=1)
        self.assert_logged("--layer")
        exported = {
            form: self.run_program("export", "--model=run", "--layer=i", f"--format={form}")
            for form in ("word2vec", "tsv")
        }
        self.assertRegex(exported["word2vec"], r"^2 3\na( \S+){3}\nb_c( \S+){3}\n$")
        self.assertRegex(self.run_program("export", "--model=run", "--layer=users"), "\n007 .*\n7 ")
        for text in exported.values():
            self.train(
                towers(size=3, extra=fixed("items", self.write("start", text))),
                rows,
                "--seed=2",
                data_settings=CSV,
            )
            self.assertEqual(
                self.run_program("export", "--model=run", "--layer=i", "--format=tsv"),
                exported["tsv"],
            )
        self.train(towers(size=2, extra=fixed("items", "start")), rows, data_settings=CSV, status=1)
        self.assert_logged("start:1", "3 values", "size 2")


if __name__ == "__main__":
    main()
