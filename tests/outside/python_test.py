"""The Python package: as this build installs it or, with no PM_BUILD, as pip has."""

import json
import os
import signal
import subprocess
import sys
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from outside import build_project, import_package, main, run
from scipy import sparse

RANDOM = np.random.default_rng(1)
X = RANDOM.normal(size=(200, 6))
X[:, 0] = 0  # So that no sparse row has index 0.
SIDES = np.where(X[:, 1] + X[:, 2] > 0, "up", "down")
CLASSIFIER = """
    model_config {
      layers { name: "x" type: "data" }
      layers { name: "y" type: "data" }
      layers { name: "p" type: "fc" input: "x" active_type: "softmax" }
      layers { name: "cost" type: "multi-class-cross-entropy" input: ["p", "y"] }
    }
    opt_config { learning_method: "adam" learning_rate: 0.1 batch_size: 20 }
    num_passes: 5"""


def setUpModule():
    global pm
    pm = import_package()


def train(config, *data, **settings):
    config = config if "{" in config else pm.CONFIGS / f"{config}.pbtxt"
    usual = {"save_dir": "run", "overwrite": True, "verbose": False, "threads": 1}
    return pm.train(config, *data, **usual | settings)


def program(*args):
    lines = run(sys.executable, "-m", "paddle_mini", *args).stdout.splitlines()
    return [line.split("\t") for line in lines]


class Training(unittest.TestCase):
    def test_files_give_the_programs_model_and_predictions(self):
        report = train("rank_lambda", **{"hidden1.size": 8})
        config, rows = pm.CONFIGS / "rank_lambda.pbtxt", pm.CONFIGS / "samples/synthetic_rank.test"
        flags = ("--save_dir=same", "--set=hidden1.size=8", "--threads=1")
        printed = json.loads(program("train", f"--config={config}", *flags)[0][0])
        self.assertEqual(report["test"], printed["test"])
        expected = np.array(program("predict", "--model=same", f"--data={rows}"), np.float32)
        assert_array_equal(pm.Model("run").predict(rows), expected)

    def test_dense_and_sparse_matrices_train_alike(self):
        scores = []
        for form in (np.asfortranarray, sparse.coo_matrix, sparse.csr_array):
            report = train(CLASSIFIER, (form(X), SIDES), test_data=(X, SIDES))
            self.assertGreater(report["test"]["accuracy"], 0.95)
            scores += [pm.Model("run").predict(form(X)), pm.Model("run").predict(X)]
        self.assertEqual((scores[0].shape, scores[0].dtype), ((200, 2), np.float32))
        for other in scores:
            assert_allclose(other, scores[0], atol=1e-5)
        labels, chances = pm.Model("run").top_labels(X, k=5)
        self.assertGreater(np.mean(labels[:, 0] == SIDES), 0.95)
        assert_allclose(chances, -np.sort(-scores[0]), atol=1e-5)
        self.assertEqual(pm.Model("run").predict(X[:0]).shape, (0, 2))

    def test_a_ranker_takes_query_ids(self):
        data = {"features": X, "label": (X[:, 1] > 0.5) * 2, "qid": np.arange(200) % 20}
        report = train("rank_lambda", data, test_data=data, learning_rate=0.01)
        self.assertGreater(report["test"]["ndcg@10"], 0.95)
        assert_array_equal(pm.Model("run").predict(data), pm.Model("run").predict(X))

    def test_a_table_takes_columns_or_a_matrix(self):
        table = {"size": X[:, 1], "side": SIDES, "price": 50 + X[:, 1] + 5 * (SIDES == "up")}
        train("regression_huber", table)
        model = pm.Model("run")
        self.assertEqual(model.columns, ["size", "side"])
        self.assertLess(np.abs(model.predict(table)[:, 0] - table["price"]).mean(), 1)
        with self.assertWarns(pm.DataWarning):
            self.assertTrue(np.isfinite(model.predict({"size": [None], "side": ["new"]})).all())
        train("regression_huber", (X, 50 + X[:, 3]))
        self.assertLess(np.abs(pm.Model("run").predict(X)[:, 0] - 50 - X[:, 3]).mean(), 0.4)

    def test_text_and_its_embeddings(self):
        texts = ["tea with milk", "café au lait"] * 40
        train("text_hsigmoid", (texts, ["en", "fr"] * 40))
        model = pm.Model("run")
        with self.assertWarnsRegex(pm.DataWarning, "1 word"):
            self.assertEqual(model.top_labels(["un café", "milk"])[0].tolist(), [["fr"], ["en"]])
        words, vectors = model.embeddings()
        exported = program("export", "--model=run", "--format=tsv")
        self.assertIn("café", words)
        self.assertEqual(words, [line[0] for line in exported])
        assert_array_equal(vectors, np.array([line[1:] for line in exported], np.float32))

    def test_a_tagger_takes_a_sentence_or_several(self):
        train("tagger_crf", num_passes=2)
        sample = pm.CONFIGS / "samples/synthetic_tags.conll"
        tags = [line[0] for line in program("predict", "--model=run", f"--data={sample}")]
        sentences = sample.read_text().split("\n\n")[:2]
        first, second = ([line.split()[0] for line in s.splitlines()] for s in sentences)
        model = pm.Model("run")
        self.assertEqual(model.top_labels(first)[0][:, 0].tolist(), tags[: len(first)])
        with self.assertRaisesRegex(pm.Error, "column qid"):
            model.top_labels([first[:2], second[:2]])
        with self.assertRaisesRegex(pm.Error, "Give resume=True"):
            train("tagger_crf", overwrite=False)
        both = {"word": first + second, "qid": [1] * len(first) + [2] * len(second)}
        self.assertEqual(model.top_labels(both)[0][:, 0].tolist(), tags[: len(first + second)])

    def test_a_recommender_ranks_by_its_embeddings(self):
        big = 2**40  # A float would round these ids together.
        train("recommend_bpr", {"user": big + np.arange(90) % 9, "item": np.arange(90) % 20})
        model = pm.Model("run")
        users, user_vectors = model.embeddings("user_vector")
        items, item_vectors = model.embeddings("item_vector")
        dots = item_vectors @ user_vectors[users.index(str(big + 1))]
        order = np.argsort(-dots)
        best, scores = model.top_items(big + 1, k=3, exclude=[int(items[order[0]])])
        self.assertEqual(best, [items[i] for i in order[1:4]])
        assert_allclose(scores, dots[order[1:4]], atol=1e-5)
        self.assertEqual(model.top_items({"user": big + 1}, k=1)[0], [items[order[0]]])

    def test_a_recommender_serves_visitors_and_similar_items(self):
        narrow = {"negatives.size": 8, "chosen.size": 7, "item_table.size": 7, "num_passes": 2}
        rows = np.arange(90)
        ratings = {"userId": rows % 9, "movieId": rows % 20, "rating": rows % 7}
        train("recommend_accurate", ratings, min_rating=1, **narrow)
        model = pm.Model("run")
        vectors = model.embed({"movieId": np.arange(20)}, side="item")
        table = dict(zip(*model.embeddings("item_table"), strict=True))
        taste = table["3"] + table["4"]
        dots = 12 * vectors @ np.append(taste / np.linalg.norm(taste), 1)
        best, scores = model.top_items(history=[3, 4], only=range(10), exclude=[5], k=20)
        self.assertEqual(best, [str(i) for i in np.argsort(-dots) if i in (0, 1, 2, 6, 7, 8, 9)])
        assert_allclose(scores, dots[[int(item) for item in best]], atol=1e-4)
        units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        best, scores = model.similar_items(3, k=2)
        self.assertEqual(best, [str(i) for i in np.argsort(-units @ units[3])[1:3]])
        assert_allclose(scores, np.sort(units @ units[3])[-2:-4:-1], atol=1e-5)
        self.assertEqual(model.top_items(1, only=[])[0], [])

    def test_a_model_names_its_classes(self):
        table = {"x": [0, 1] * 20, "fate": ["Stayed", "Churned"] * 20}
        for settings, classes in (
            ({}, ["Churned", "Stayed"]),
            ({"positive_class": "Churned"}, ["Stayed", "Churned"]),
        ):
            pm.train(
                pm.CONFIGS / "click_through.pbtxt",
                table,
                save_dir="fates",
                overwrite=True,
                verbose=False,
                **settings,
            )
            model = pm.Model("fates")
            self.assertEqual((model.classes, model.positive_class), (classes, classes[1]))
            self.assertEqual(model.predict({"x": [1]})[0, 0] > 0.5, classes[1] == "Churned")

    def test_a_model_that_beats_no_baseline_warns_even_with_no_log(self):
        with self.assertWarnsRegex(pm.TrainingWarning, "no better than a plain baseline"):
            pm.train(
                pm.CONFIGS / "regression_huber.pbtxt",
                save_dir="wild",
                learning_rate=1000,
                verbose=False,
            )
        self.assertEqual((pm.Model("wild").classes, pm.Model("wild").positive_class), ([], None))

    def test_gradients(self):
        checks = pm.check_gradients(pm.CONFIGS / "svm_hinge.pbtxt")
        self.assertIn("_margin.w0", [check.name for check in checks])
        self.assertTrue(all(check.values_checked > 0 and not check.problem for check in checks))

    def test_a_plugin_builds_against_the_package(self):
        example = pm.PREFIX / "share/paddle_mini/examples/custom_layer"
        built = build_project(example, f"-DCMAKE_PREFIX_PATH={pm.PREFIX}")
        config = (example / "focal.pbtxt").read_text()
        with self.assertRaisesRegex(pm.Error, 'unknown type "focal_loss"'):
            train(config, (X, SIDES))
        pm.load_plugin(built / "libfocal_loss.so")
        self.assertGreater(train(config, (X, SIDES))["train"]["accuracy"], 0.95)

    def test_mistakes_raise_and_harm_nothing(self):
        train(CLASSIFIER, (X, SIDES))
        model = pm.Model("run")
        right = model.predict(X)
        holed = X.copy()
        holed[41, 2] = np.nan
        Path("latin.txt").write_bytes(b"1 caf\xe9\n")
        for message, mistake in {
            "learning_rate": lambda: train(CLASSIFIER.replace("_rate", "_rat"), (X, SIDES)),
            "num_passes": lambda: train(CLASSIFIER, (X, SIDES), num_pases=1),
            "has 5 rows": lambda: train(CLASSIFIER, (X, SIDES[:5])),
            "row 42: column 2": lambda: train(CLASSIFIER, (holed, SIDES)),
            "no rows": lambda: train(CLASSIFIER, (X[:0], [])),
            "a pair": lambda: train(CLASSIFIER, X),
            "here already": lambda: train(CLASSIFIER, (X, SIDES), overwrite=False),
            "cannot read the model": lambda: pm.Model("absent"),
            "has width 5.*width 6": lambda: model.predict(X[:, 1:]),
            "matrix of width 6": lambda: model.predict(X[0]),
            "row 42": lambda: model.predict(holed),
            "latin.txt:1": lambda: model.predict("latin.txt"),
            "not a recommender": lambda: model.top_items("someone"),
            "no embedding table": model.embeddings,
        }.items():
            with self.subTest(message), self.assertRaisesRegex(pm.Error, message):
                mistake()
        assert_array_equal(pm.Model("run").predict(X), right)
        assert_array_equal(model.predict(X), right)


class Control(unittest.TestCase):
    def test_a_callback_sees_each_step_and_can_stop(self):
        seen = []

        class Watch(pm.Callback):
            def on_batch_end(self, state):
                seen.append((state.pass_number, state.batch, state.report))

            def on_pass_end(self, state):
                self.last = state
                state.stop = state.pass_number == 2

        watch = Watch()
        report = train(CLASSIFIER, (X, SIDES), callbacks=[watch])
        self.assertEqual(seen, [(p, batch, {}) for p in (1, 2) for batch in range(1, 11)])
        self.assertEqual(watch.last.report, report)
        self.assertAlmostEqual(watch.last.cost, report["train"]["cost"], places=6)

    def test_a_callbacks_exception_leaves_a_run_that_resumes(self):
        class Fail(pm.Callback):
            def on_batch_end(self, state):
                return 1 / (state.pass_number * 10 + state.batch - 23)

        train(CLASSIFIER, (X, SIDES))
        with self.assertRaises(ZeroDivisionError):
            train(CLASSIFIER, (X, SIDES), save_dir="broken", callbacks=[Fail()])
        train(CLASSIFIER, (X, SIDES), save_dir="broken", overwrite=False, resume=True)
        assert_array_equal(pm.Model("broken").predict(X), pm.Model("run").predict(X))

    def test_ctrl_c_stops_a_run_at_a_checkpoint(self):
        script = (
            "import paddle_mini as pm\n"
            "try: pm.train(pm.CONFIGS / 'rank_lambda.pbtxt', num_passes=10**6, save_dir='long')\n"
            "except KeyboardInterrupt: print('stopped')"
        )
        with subprocess.Popen(
            [sys.executable, "-c", script],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as child:
            try:
                next(line for line in child.stderr if line.startswith("pass 2/"))
                child.send_signal(signal.SIGINT)
                self.assertEqual(child.communicate(timeout=60)[0], "stopped\n")
            finally:
                child.kill()
        self.assertTrue(Path("long/checkpoint.pmodel").exists())

    def test_a_child_that_is_forked_while_another_thread_predicts_can_predict(self):
        script = """if True:
            import os, signal, threading, paddle_mini as pm
            pm.train(pm.CONFIGS / "click_through.pbtxt", save_dir="forked", num_passes=1)
            model, done = pm.Model("forked"), threading.Event()
            row = {"site": ["s1"], "device": ["desk"], "hour": [2], "position": [1]}
            def keep_predicting():
                while not done.is_set():
                    model.predict(row)
            threading.Thread(target=keep_predicting, daemon=True).start()
            for _ in range(300):
                if (child := os.fork()) == 0:
                    signal.alarm(30)
                    os._exit(model.predict(row).size - 1)
                assert os.waitpid(child, 0)[1] == 0
            done.set()
            os._exit(0)
        """
        run(sys.executable, "-W", "ignore", "-c", script)

    def test_other_threads_run_while_it_trains_and_predicts(self):
        # The run reads a pipe that only another Python thread can fill.
        os.mkfifo("pipe")
        for work in (
            lambda: train(CLASSIFIER, "pipe", format="libsvm"),
            lambda: pm.Model("run").predict("pipe"),
        ):
            writer = threading.Timer(0.1, Path("pipe").write_text, ["0 1:1\n1 2:1\n"])
            writer.start()
            self.assertGreater(len(work()), 1)
            writer.join()

    def test_threads_share_a_model(self):
        train(CLASSIFIER, (X, SIDES))
        model = pm.Model("run")
        with ThreadPoolExecutor(4) as pool:
            parts = pool.map(model.predict, np.split(X, [1, 3, 50, 51, 120]))
        assert_array_equal(np.vstack(list(parts)), model.predict(X))

    def test_a_large_request_gets_the_same_from_any_number_of_threads(self):
        train(CLASSIFIER, (X, SIDES))
        many = np.tile(X, (20, 1))
        one, five = pm.Model("run", threads=1), pm.Model("run", threads=5)
        assert_array_equal(five.predict(many), np.tile(one.predict(X), (20, 1)))
        assert_array_equal(five.top_labels(many)[0], one.top_labels(many)[0])
        with self.assertRaisesRegex(pm.Error, "threads is -1"):
            pm.Model("run", threads=-1)

    def test_it_is_typed(self):
        self.assertTrue((pm.PREFIX / "py.typed").exists() and (pm.PREFIX / "_core.pyi").exists())
        self.assertEqual(program("--version"), [[f"paddle_mini {pm.__version__}"]])

    def test_it_works_beside_torch_in_either_order(self):
        python = os.environ.get("PM_TORCH_PYTHON")
        if not python:
            self.skipTest("PM_TORCH_PYTHON names no interpreter that has torch")
        work = (
            "ones = torch.ones(500, 500); assert (ones @ ones).exp2().isinf().all()\n"
            "pm.train(pm.CONFIGS / 'rank_lambda.pbtxt', save_dir='both', overwrite=True, threads=2,"
            " num_passes=1, **{'hidden1.size': 1024, 'hidden2.size': 512})\n"
            "assert torch.conv2d(ones[None, None], ones[None, None, :3, :3]).mean() == 9"
        )
        for imports in ("torch, paddle_mini as pm", "paddle_mini as pm, torch"):
            path = f"import sys; sys.path.append({str(pm.PREFIX.parent)!r})"
            run(python, "-c", f"{path}\nimport {imports}\n{work}")


if __name__ == "__main__":
    main()
