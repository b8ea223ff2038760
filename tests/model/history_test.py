"""Recommenders whose user tower reads the items that a user has chosen."""

import json
import random
from math import exp, log

from program import DEVICE_FLAGS, ProgramTest, data, layer, main

HISTORY = 'format: "csv" feeds { layer: "history" history: true }'
TIMED = HISTORY + ' time_column: "time"'
POOLED = layer("u", "average", "chosen", bias=False)
LAST_ITEM = layer("u", "addto", "chosen", bias=False)
GRU = layer("gates", "fc", "chosen", size=24) + layer("u", "gated_recurrent", "gates")
ATTENTION = layer("placed", "position_embedding", "chosen", options={"positions": 4}) + layer(
    "u", "transformer", "placed", size=8, options={"causal": "true", "ffn": 8}
)
QUICK = 'learning_method: "adam" learning_rate: 0.05 batch_size: 12'
VALUES = {"a": 1, "b": 2, "c": -1, "d": 0.5}


def model(tower, size=8, cost="sampled_softmax", negatives=8, **options):
    return (
        data("history")
        + data("item")
        + data("negatives", negatives)
        + layer("chosen", "embedding", "history", size=size, parameter="items")
        + layer("i", "embedding", "item", size=size, parameter="items")
        + tower
        + layer("cost", cost, "u", "i", "negatives", options=options)
    )


def walks(length=4):
    """Each user steps round a ring of 12 items. Only the times show the order."""
    rows = [f"u{u},i{(u + step) % 12},{step}\n" for u in range(24) for step in range(length)]
    random.Random(1).shuffle(rows)
    return "user,item,time\n" + "".join(rows)


class HistoryTest(ProgramTest):
    def train_fixed(self, tower, rows, *flags, settings=HISTORY, **options):
        """Each item is one number, from VALUES, and is drawn as a negative exactly once."""
        self.write("i.vec", "".join(f"{name} {value}\n" for name, value in VALUES.items()))
        fixed = 'parameters { name: "items" initial_file: "i.vec" is_static: true }'
        config = model(tower, size=1, negatives=4, **options) + fixed
        return self.train(config, rows, "--num_passes=1", *flags, data_settings=settings)

    def recommend(self, *flags, status=0):
        output = self.run_program("recommend", "--model=run", *flags, status=status)
        return [line.split("\t") for line in output.splitlines()]

    def after(self, *items, top_k=1):
        history = self.write("visit.txt", "".join(f"{item}\n" for item in items))
        return [line[1] for line in self.recommend(f"--history={history}", f"--top_k={top_k}")]

    def test_every_step_predicts_the_next_in_time(self):
        rows = "user,item,time\nann,c,3\nann,a,1\nann,b,2\nbob,d,1\n"
        steps = [(1, 2), (2, -1)]  # The only negative is d.
        for length in (1, 50):
            flag = f"--set=history_length={length}"
            report = self.train_fixed(LAST_ITEM, rows, flag, settings=TIMED, margin=-1)
            costs = [log(1 + exp(seen * 0.5 - 1 - seen * wanted)) for seen, wanted in steps]
            self.assert_near([report["train"]["cost"]], [sum(costs) / 2])

    def test_a_pooled_history_never_holds_what_it_predicts(self):
        rows = "user,item\nann,a\nann,b\nann,a\nbob,c\ncy,d\n"
        costs = [log(1 + exp(-seen - 2) + exp(0.5 * seen - 2)) for seen in (1, 2)]
        found = {
            round(self.train_fixed(POOLED, rows, f"--seed={seed}")["train"]["cost"], 4)
            for seed in range(6)
        }
        self.assertEqual(found, {round(cost, 4) for cost in costs})

    def test_testing_predicting_and_recommending_read_the_latest_items(self):
        rows = "user,item,time\nann,b,9\nann,a,1\nbob,c,1\nbob,d,2\n"
        for tower, length, taste in ((POOLED, 9, 1.5), (POOLED, 1, 2), (LAST_ITEM, 9, 2)):
            for cost in ("sampled_softmax", "sampled_bpr"):
                flag = f"--set=history_length={length}"
                self.train_fixed(tower, rows, flag, settings=TIMED, cost=cost)
                found = self.measure("user,item\nann,c\neve,a\n")
                self.assert_near([found["cost"]], [log(1 + exp(1.5 * taste))])
                self.assertEqual(found["unknown_users"], 1)
            self.assertEqual(self.predict("user,item\nann,d\neve,d\n"), [[f"{taste / 2:g}"], ["0"]])
            self.assert_logged("in 1 row the user was unseen")
            self.assertEqual(self.predict("user,item\neve,d\n"), [["0"]])
            users = self.write("users", "ann\n")
            self.assertEqual(
                self.recommend(f"--data={users}", "--top_k=1"), [["ann", "b", f"{2 * taste:g}"]]
            )
            vector = self.run_program(
                "embed", "--model=run", "--data", self.write("u", "user\nann\n")
            )
            self.assertEqual(float(vector), taste)

    def test_a_given_history_replaces_the_known_one_and_is_left_out(self):
        rows = "user,item,time\nann,a,1\nann,b,2\nbob,c,1\nbob,d,2\nbob,b,0\n"
        self.train_fixed(LAST_ITEM, rows, settings=TIMED)
        history = self.write(
            "h", "user,item,time\nann,c,5\nann,d,4\neve,b,1\neve,gone,2\nzed,gone,1\n"
        )
        self.assertEqual(
            self.recommend(f"--history={history}", "--top_k=1"),
            [["ann", "a", "-1"], ["eve", "a", "2"], ["zed", "b", "0.4"]],
        )
        self.assert_logged("2 rows named an item that the model does not have", "1 user with no")
        users = self.write("users", "user\nbob\neve\n")
        self.assertEqual(
            self.recommend(f"--history={history}", f"--data={users}", "--top_k=1"),
            [["bob", "b", "1"], ["eve", "a", "2"]],
        )
        self.assertEqual(self.after("b", "c"), ["d"])
        self.assertEqual(self.after("gone"), ["b"])
        misnamed = self.write("h", "user_id,item\nx,a\ny,b\n")
        self.recommend(f"--history={misnamed}", status=1)
        self.assert_logged('needs the column "user"')
        self.recommend("--history", self.write("h", "user,item,when\nx,a,2\nx,b,1\n"))
        self.assert_logged('it has no column "time"')

    def test_validation_pairs_join_the_history_for_testing(self):
        rows = "user,item,time\nann,c,3\nann,a,1\nann,b,2\nbob,d,1\nbob,c,2\nbob,a,3\n"
        self.train_fixed(LAST_ITEM, rows, "--set=valid_per_user=1", settings=TIMED)
        self.assertEqual(self.predict("user,item\nann,b\n"), [["-2"]])

    def test_fine_tuning_reads_the_earlier_pairs_as_context(self):
        self.train_fixed(
            LAST_ITEM, "user,item,time\nann,a,1\nann,b,2\nbob,c,1\nbob,d,2\n", settings=TIMED
        )
        (self.folder / "run").rename(self.folder / "first")
        rows = "user,item,time\nann,c,3\n"
        report = self.train_fixed(LAST_ITEM, rows, "--init_model_path=first", settings=TIMED)
        self.assert_near([report["train"]["cost"]], [log(1 + exp(2 * 0.5 + 2))])

    def test_a_weight_counts_for_its_own_pair(self):
        rows = "user,item,w\nann,a,1\nann,b,1\nann,c,1\nbob,d,1\nbob,a,1\n"
        self.train_fixed(POOLED, rows, "--weight_column=w")
        found = self.measure("user,item,w\nbob,b,3\nbob,c,1\n")
        self.assertEqual(found["cost"], 0)  # Bob has had everything, so nothing is a negative.
        report = self.train_fixed(LAST_ITEM, rows.replace("b,1", "b,3"), "--weight_column=w")
        ann = 3 * log(1 + exp(0.5 - 2)) + log(1 + exp(1 + 2))
        bob = log(1 + exp(1 - 0.5) + exp(-0.5 - 0.5))
        self.assert_near([report["train"]["cost"]], [(ann + bob) / 3 / (7 / 5)])

    def test_gradients(self):
        self.write("walks.csv", walks())
        for tower in (POOLED, GRU):
            for cost in ("sampled_softmax", "sampled_bpr"):
                for shared in ("true", "false"):
                    self.write(
                        "net.pbtxt",
                        f"model_config {{ {model(tower, cost=cost, negatives=3, scale=3)} }} "
                        f'data_config {{ {TIMED} train_data: "walks.csv" weight_column: "time" '
                        f'feeds {{ layer: "negatives" shared: {shared} }} target_share: 0.6 }}',
                    )
                    output = self.run_program("checkgrad", "--config=net.pbtxt", *DEVICE_FLAGS)
                    self.assertIn("items", output)

    def test_a_tower_that_sees_the_future_or_mixes_rows_is_refused(self):
        backwards = layer("u", "recurrent", "chosen", reversed=True)
        window = """layers { name: "u" type: "mixed" inputs { input_layer_name: "chosen"
            proj_conf { type: "context" context_start: 1 context_length: 1 } } }"""
        mean = layer("mean", "average", "chosen") + layer("u", "expand", "mean", "chosen")
        for tower in (ATTENTION.replace('"true"', '"false"'), backwards, mean, window):
            self.train(model(tower), walks(), data_settings=TIMED, status=1)
            self.assert_logged("see the later ones")
        own = data("user") + layer("own", "embedding", "user", size=8)
        mixed = own + layer("u", "addto", "chosen", "own")
        self.train(model(mixed), walks(), data_settings=TIMED, status=1)
        self.assert_logged('layer "user"', "pool the history first")
        wrong = 'format: "csv" feeds { layer: "item" history: true }'
        self.train(model(POOLED), walks(), data_settings=wrong, status=1)
        self.assert_logged("only for the user input")
        self.train(model(POOLED), walks(length=1), data_settings=TIMED, status=1)
        self.assert_logged("no user has two different items")


class LearningTest(ProgramTest):
    def setUp(self):
        if DEVICE_FLAGS:
            self.skipTest("whole runs take long as PTX, and the cases above cover their kernels")
        super().setUp()

    def best_after(self, history, *flags):
        visit = self.write("visit.txt", "item\n" + "".join(f"{item}\n" for item in history))
        output = self.run_program("recommend", "--model=run", f"--history={visit}", *flags)
        return output.split("\t")[1]

    def test_attention_and_a_gru_learn_the_order(self):
        for tower in (ATTENTION, GRU):
            flags = ("--num_passes=60", "--set=learning_rate=0.02", "--set=valid_per_user=1")
            report = self.train(
                model(tower) + 'evaluators { type: "hit_rate@1" }',
                walks(length=5),
                *flags,
                settings=QUICK,
                data_settings=TIMED,
            )
            self.assertGreater(report["valid"]["hit_rate@1"], 0.9)
            self.assertEqual(self.best_after(["i3", "i4"]), "i5")

    def test_side_features_serve_items_that_training_never_saw(self):
        config = model(GRU).replace('"history"', '"past"').replace('"item"', '"title"')
        self.write("items.csv", "item,title\n" + "".join(f"i{i},part{i}\n" for i in range(12)))
        settings = (
            'format: "csv" time_column: "time" item_data: "items.csv" '
            'feeds { layer: "past" column: "title" encoder: "text" history: true } '
            'feeds { layer: "title" encoder: "text" }'
        )
        self.train(config, walks(), "--num_passes=40", settings=QUICK, data_settings=settings)
        new = self.write("new.csv", "item,title\nx4,part4\nx5,part5\nx9,part9\n")
        self.assertEqual(self.best_after(["i3", "x4"], f"--items={new}", f"--only={new}"), "x5")

    def test_a_users_own_features_join_a_pooled_history(self):
        tower = (
            data("user")
            + layer("own", "embedding", "user", size=8)
            + layer("mean", "average", "chosen")
            + layer("u", "addto", "mean", "own")
        )
        self.train(model(tower), walks(), "--num_passes=30", settings=QUICK, data_settings=HISTORY)
        self.assertIn(self.best_after(["i4", "i5", "i7"]), ("i3", "i6"))
        test = self.write("test.csv", "user,item\n" + "".join(f"u{u},i{u + 4}\n" for u in range(8)))
        found = self.run_program("test", "--model=run", f"--test_data={test}", "--metrics=recall@4")
        self.assertGreater(json.loads(found)["recall@4"], 0.7)


if __name__ == "__main__":
    main()
