"""Intervals, baselines and per-query values, from `test` and from Python, against SciPy's."""

import json
import pickle

import numpy as np
import pandas as pd
from outside import import_package, main
from scipy import stats
from sklearn import metrics

from program import ROOT
from shipped import JobTest
from tables import TableTest


def setUpModule():
    global pm
    pm = import_package()


def clicks(rows, seed):
    draw = np.random.default_rng(seed)
    x, site = draw.normal(size=rows), draw.choice(["a", "b"], rows)
    return pd.DataFrame({"x": x, "site": site, "label": (x + draw.normal(size=rows) > 0.7) * 1})


class IntervalTest(TableTest):
    def setUp(self):
        super().setUp()
        self.train_shipped("click_through", clicks(500, 1).to_csv(index=False))
        self.model = pm.Model(self.folder / "run")

    def test_they_are_scipys_percentile_intervals(self):
        # The larger sizes are those at which rows are pooled, and then sampled.
        for rows in (300, 5000, 30_000):
            frame = clicks(rows, 2)
            found = self.model.evaluate(frame, "accuracy,auc,rmse")
            pairs = frame.label.to_numpy(), self.model.predict(frame)[:, 0]
            for name, function in (
                ("accuracy", lambda y, p: np.mean(y == (p > 0.5))),
                ("rmse", lambda y, p: np.sqrt(np.mean((y - p) ** 2))),
                ("auc", metrics.roc_auc_score),
            ):
                with self.subTest(f"{name} of {rows}"):
                    low, high = stats.bootstrap(
                        pairs, function, paired=True, method="percentile", n_resamples=400, rng=1
                    ).confidence_interval
                    ours = found.intervals[name]
                    np.testing.assert_allclose(ours, (low, high), atol=(high - low) / 6)

    def test_python_gives_what_the_program_prints(self):
        frame = clicks(200, 2)
        self.write("test.csv", frame.to_csv(index=False))
        command = ["test", "--model=run", "--test_data=test.csv", "--metrics=accuracy,auc"]
        self.assertEqual(list(json.loads(self.run_program(*command))), ["cost", "accuracy", "auc"])
        self.assert_logged("95% interval", "by always guessing the most frequent class")
        printed = json.loads(self.run_program(*command, "--intervals"))
        self.assert_near([printed["accuracy_baseline"]], [1 - frame.label.mean()])
        copy = pickle.loads(pickle.dumps(self.model))
        for data in (frame, self.folder / "test.csv", (frame.drop(columns="label"), frame.label)):
            found = copy.evaluate(data, ["accuracy", "auc"])
            for name in ("accuracy", "auc"):
                self.assert_near(
                    [found[name], *found.intervals[name], found.baselines[name]],
                    [printed[name + end] for end in ("", "_low", "_high", "_baseline")],
                )
            hits = (self.model.predict(frame)[:, 0] > 0.5) == frame.label
            np.testing.assert_array_equal(found.per_query["accuracy"], hits)

    def test_queries_are_drawn_whole(self):
        searches = pd.read_csv(ROOT / "configs/samples/synthetic_searches.csv")
        self.train_shipped("rank_table", searches.to_csv(index=False), "--num_passes=2")
        model = pm.Model(self.folder / "run")
        rows = searches.sample(frac=1, random_state=1)
        found = model.evaluate(rows, "ndcg@3")
        rows["score"] = model.predict(rows)[:, 0]
        expected = {
            query: metrics.ndcg_score([2**own.grade - 1], [own.score], k=3)
            for query, own in rows.groupby("qid")
            if own.grade.any()
        }
        ours = pd.Series(found.per_query["ndcg@3"], found.ids).dropna()
        self.assert_near(list(ours[list(expected)]), list(expected.values()))
        low, high = stats.bootstrap([ours], np.mean, method="percentile", rng=1).confidence_interval
        np.testing.assert_allclose(found.intervals["ndcg@3"], (low, high), atol=(high - low) / 8)

    def test_rows_of_several_files_have_different_ids(self):
        self.write("more.txt", clicks(2, 1).to_csv(index=False))
        found = self.model.evaluate(f"{self.folder}/train.txt,{self.folder}/more.txt", "accuracy")
        self.assertEqual(found.ids[-1], f"{self.folder}/more.txt:3")

    def test_a_metric_of_classes_is_refused_for_a_number(self):
        self.train_shipped(
            "regression_huber", clicks(50, 1).to_csv(index=False), "--label_column=x"
        )
        with self.assertRaisesRegex(pm.Error, "predicts a number"):
            pm.Model(self.folder / "run").evaluate(self.folder / "train.txt", "auc")

    def test_an_output_never_replaces_an_input(self):
        for flag in ("per_query", "report"):
            for name, phrase in (
                ("train.txt", "would overwrite"),
                ("run/checkpoint.pmodel", "would overwrite"),
                ("no/such", "no folder"),
            ):
                command = ["test", "--model=run", "--test_data=tr*.txt", f"--{flag}={name}"]
                self.run_program(*command, status=1)
                self.assert_logged(phrase)


class EveryJobTest(JobTest):
    def test_the_first_metric_has_an_interval_and_is_the_mean_of_its_values(self):
        def check(job):
            self.fit(job, "--num_passes=1")
            rows = self.save(job, "test", job.test)
            command = ["test", "--model=run", f"--test_data={rows}"]
            found = json.loads(self.run_program(*command, "--intervals"))
            name = next(name for name in found if not name.startswith("cost"))
            self.assertLessEqual(found[f"{name}_low"], found[name] + 1e-6)
            self.assertLessEqual(found[name], found[f"{name}_high"] + 1e-6)
            self.assertIn(f"{name}_baseline", found)
            self.assertIn(name, self.run_program("show", "--model=run").split("test reports:")[1])
            if name.startswith(("accuracy", "mae", "ndcg", "recall")) and job.format != "conll":
                self.run_program(*command, f"--metrics={name}", "--per_query=each")
                each = pd.read_csv(self.folder / "each", sep="\t", header=None, index_col=0)
                self.assertTrue(each.index.is_unique)
                self.assert_near([each[1].mean()], [found[name]])

        self.for_each_job(check)


if __name__ == "__main__":
    main()
