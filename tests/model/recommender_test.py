import json
import re
import subprocess
from math import exp, log, log2

from program import DEVICE_FLAGS, PROGRAM, ProgramTest, data, layer, main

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

    def test_ndcg_hit_rate_and_coverage_come_beside_popularity(self):
        self.train_fixed("ann,a\nbob,c\nbob,b\nbob,c\n")
        test = self.write("test.csv", "user,item\nann,c\nbob,a\n")
        names = "--metrics=ndcg@2,hit_rate@1,coverage@1,mrr@1"
        found = json.loads(self.run_program("test", "--model=run", f"--test_data={test}", names))
        self.assert_near(list(found.values())[1:], [(1 / log2(3) + 1) / 2, 0.5, 2 / 3, 0.5])
        popular = re.findall(r"(\S+) by recommending the most popular items", self.log)
        self.assertEqual(popular, ["1", "1", "0.6667", "1"])
        self.run_program("test", "--model=run", f"--test_data={test}", "--metrics=ndgc", status=1)
        self.assert_logged("--metrics", "ndcg")
        self.run_program("test", "--model=run", f"--test_data={test}", "--metrics=auc", status=1)
        self.assert_logged("does not apply to a recommender")

    def test_a_relevant_item_goes_behind_all_that_it_ties_with(self):
        self.write("i.vec", "".join(f"i{i} 1\n" for i in range(9)))
        rows = "user,item\nann,i8\n" + "".join(f"bob,i{i}\n" for i in range(8))
        config = towers(extra=fixed("items", "i.vec") + 'evaluators { type: "recall@2" }')
        self.train(config, rows, data_settings=CSV)
        self.assertEqual(self.measure("user,item\nann,i0\nann,i1\nann,i2\n")["recall@2"], 0)

    def test_a_new_user_is_the_mean_of_a_history_and_only_limits_the_items(self):
        self.train_fixed("ann,a\nbob,c\nann,c\nbob,b\n")
        history = self.write("history.csv", "user,item\neve,b\neve,c\nann,a\n")
        self.assertEqual(
            self.recommend("user\neve\nann\n", f"--history={history}", "--top_k=1"),
            [["eve", "a", "4.5"], ["ann", "b", "2"]],
        )
        only = self.write("only.txt", "c\ngone\nb\nc\n")
        self.assertEqual(
            self.recommend("ann\nzed\n", f"--only={only}"),
            [["ann", "b", "2"], ["ann", "c", "1"], ["zed", "c", "0.5"], ["zed", "b", "0.25"]],
        )
        self.assert_logged("only.txt: 1 row named an item that the model does not have")
        for contents, message in (("gone\n", "none of these items"), ("", "at least one item")):
            flags = ("--model=run", "--data=users.csv", f"--only={self.write('o', contents)}")
            self.run_program("recommend", *flags, status=1)
            self.assert_logged(message)

    def test_similar_items_go_by_cosine(self):
        self.write("i.vec", "a 1 0\nb 30 40\nc 4 3\nd -1 0\n")
        rows = "user,item\nann,a\nann,b\nbob,c\nbob,d\n"
        self.train(towers(size=2, extra=fixed("items", "i.vec")), rows, data_settings=CSV)
        asked = self.write("asked", "a\ngone\nd\na\n")
        output = self.run_program("similar", "--model=run", f"--data={asked}", "--top_k=2")
        lines = [line.split("\t") for line in output.splitlines()]
        self.assertEqual([line[0] + line[1] for line in lines], ["ac", "ab", "db", "dc"])
        self.assert_near([float(line[2]) for line in lines], [0.8, 0.6, -0.6, -0.8])
        self.assert_logged("1 row named an item that the model does not have")

    def test_a_bare_list_is_read_whatever_the_training_file_was(self):
        pairs = [("1", "04X"), ("1", "2"), ("2", "1"), ("2", "3")]
        objects = "".join(json.dumps({"user": user, "item": item}) + "\n" for user, item in pairs)
        table = "".join(f"{user}\t{item}\n" for user, item in pairs)
        ids = self.write("ids.txt", "04X\n1\n2\n")
        for rows, settings in (
            (objects, 'format: "jsonl"'),
            (table, CSV + ' header: false user_column: "1" item_column: "2"'),
        ):
            self.train(towers(size=2), rows, data_settings=settings)
            found = self.run_program("recommend", "--model=run", f"--history={ids}")
            self.assertRegex(found, r"^\(visitor\)\t3\t\S+\n$")
            vectors = self.run_program("embed", "--model=run", "--side=item", f"--data={ids}")
            self.assertEqual(len(vectors.splitlines()), 3)

    def test_a_pipe_is_answered_as_it_comes(self):
        self.train_fixed("ann,a\nbob,c\nbob,b\n")
        command = [PROGRAM, "recommend", "--model=run", "--data=-", "--top_k=1", *DEVICE_FLAGS]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, cwd=self.folder, **pipes) as child:
            for lines, user in (("user\nann\n", "ann"), ("ann\nbob\n", "bob")):
                child.stdin.write(lines)
                child.stdin.flush()
                self.assertEqual(child.stdout.readline(), f"{user}\ta\t3\n")
        self.assertEqual(child.returncode, 0)

    def test_each_users_latest_rows_are_held_out(self):
        rows = [
            f"u{user},i{(user + t) % 9},{t + 100 * user}\n"
            for user in range(5)
            for t in range(2 * user + 1)
        ]
        text = "user,item,time\n" + "".join(reversed(rows))
        for amount, kept in ((1, [1, 2, 4, 6, 8]), (3, [1, 1, 2, 4, 6]), (0.4, [1, 2, 3, 4, 5])):
            flags = ("--num_passes=2",)
            held_out = self.train(
                towers(), text, f"--set=valid_per_user={amount}", *flags, data_settings=CSV
            )
            parts = {True: "", False: ""}
            for row in reversed(rows):
                user, time = divmod(int(row.split(",")[2]), 100)
                parts[time < kept[user]] += row
            valid = self.write("valid.csv", "user,item,time\n" + parts[False])
            given = self.train(
                towers(),
                "user,item,time\n" + parts[True],
                f"--valid_data={valid}",
                *flags,
                data_settings=CSV,
            )
            self.assertEqual(held_out["valid"], given["valid"])
        self.train(towers(), text, "--set=valid_per_user=1.5", data_settings=CSV, status=1)
        self.assert_logged("valid_per_user is 1.5")

    def test_each_pass_may_measure_some_users_but_the_kept_model_is_tested_on_all(self):
        def table(items):
            return "user,item\n" + "".join(
                f"u{u},i{u * i % 11}\n" for u in range(12) for i in items
            )

        test = self.write("later.csv", table([5]))
        flags = (f"--test_data={test}", f"--valid_data={self.write('v.csv', table([4]))}")
        report = self.train(
            towers(size=2), table([1, 2, 3]), *flags, "--set=valid_users=5", data_settings=CSV
        )
        self.assert_logged("validation measures 5 of its 12 users", "on all the users")
        self.assertEqual(report["test"], self.measure(table([5])))

    def test_a_ratings_file_is_read_as_it_is(self):
        header = "userId,movieId,rating,timestamp\n"
        liked = "1,10,4.0,5\n1,11,5.0,6\n2,12,4.5,7\n"
        self.train(towers(), header + liked, "--min_rating=4", data_settings=CSV)
        expected = (self.folder / "run/model.pmodel").read_bytes()
        self.train(
            towers(), header + "2,10,3.5,1\n3,13,,2\n" + liked, "--min_rating=4", data_settings=CSV
        )
        self.assert_logged("left out 2 rows not rated 4 or more")
        self.assertTrue((self.folder / "run/model.pmodel").read_bytes() == expected)
        self.assertEqual(
            self.measure(header + "1,12,5,9\n2,99,1,9\n"), self.measure("userId,movieId\n1,12\n")
        )
        # A poor rating says nothing of taste, but its item has been seen.
        history = self.write("h.csv", header + "7,10,1,1\n")
        found = self.run_program("recommend", "--model=run", f"--history={history}")
        self.assertEqual([line.split()[1] for line in found.splitlines()], ["11", "12"])
        self.assert_logged("got the most popular items")

        self.train(towers(), header + liked, data_settings=CSV)
        self.assert_logged("a low rating counts as a positive interaction")
        self.train(towers(), header + liked, "--weight_column=rating", data_settings=CSV)
        self.assertNotIn("a low rating", self.log)
        self.train(towers(), header + liked, "--min_rating=6", data_settings=CSV, status=1)
        self.assert_logged("Lower min_rating")
        self.train(towers(), "user,item\na,b\n", "--min_rating=4", data_settings=CSV, status=1)
        self.assert_logged('needs the column "rating"')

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
