"""paddle_mini.sklearn, inside scikit-learn's own tools and checks."""

import pickle
import re
import sys
import unittest
import warnings

import numpy as np
import pandas as pd
import polars as pl
from outside import ROOT, import_package, main, run
from scipy import sparse
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils.estimator_checks import check_estimator

RANDOM_BATCHES = (
    "A row of weight 2 and two copies of it fall into different random batches and validation "
    "splits, so the two fits agree only on average."
)
EXCEPTIONS = {
    "check_sample_weight_equivalence_on_dense_data": RANDOM_BATCHES,
    "check_sample_weight_equivalence_on_sparse_data": RANDOM_BATCHES,
}


def setUpModule():
    global pm, Classifier, Ranker, Regressor
    pm = import_package()
    from paddle_mini.sklearn import Classifier, Ranker, Regressor


def shops(rows=300):
    draw = np.random.default_rng(1)
    size, town = draw.normal(size=rows), draw.choice(["east", "west"], rows)
    # A feature may have the name of a role.
    frame = pd.DataFrame({"weight": size, "town": town, "label": draw.normal(size=rows)})
    return frame, size + 2 * (town == "east") - 1


class EstimatorTest(unittest.TestCase):
    def test_scikit_learns_checks(self):
        for kind in (Classifier, Regressor, Ranker):
            with self.subTest(kind.__name__), warnings.catch_warnings():
                warnings.simplefilter("ignore")
                results = check_estimator(kind(), expected_failed_checks=EXCEPTIONS)
                self.assertGreater(sum(result["status"] == "passed" for result in results), 40)

    def test_classes_come_back_as_they_were_given(self):
        frame, amount = shops()
        for low, high in (("no", "yes"), ("007", "7"), ("a,b", "NA"), (False, True), (-3, 10)):
            with self.subTest(low):
                labels = np.where(amount > 0, high, low)
                model = Classifier(ensemble=1).fit(frame, labels)
                self.assertEqual(model.predict(frame).dtype, labels.dtype)
                self.assertGreater(model.score(frame, labels), 0.9)
                self.assertEqual(model.model_.columns, list(frame))

    def test_the_model_inside_knows_the_labels_by_their_own_names(self):
        frame, amount = shops()
        frame["size"] = np.array(["1", ">50K", "é, 中"])[np.digitize(amount, [-1, 1])]
        model = Classifier(ensemble=1).fit(x := frame.drop(columns="size"), frame["size"])
        self.assertEqual(model.model_.classes, list(model.classes_))
        self.assertAlmostEqual(
            model.model_.evaluate(frame)["accuracy"], model.score(x, frame["size"])
        )

    def test_a_pickle_and_a_polars_frame_predict_the_same(self):
        frame, amount = shops()
        model = Regressor(ensemble=2).fit(frame, amount)
        self.assertGreater(model.score(frame, amount), 0.95)
        copy = pickle.loads(pickle.dumps(model))
        np.testing.assert_array_equal(copy.predict(pl.from_pandas(frame)), model.predict(frame))

    def test_weights_move_the_answer(self):
        x, y = np.tile([[0.0], [0], [1], [1]], (100, 1)), np.tile([0, 1], 200)
        chances = Classifier(ensemble=1).fit(x, y, sample_weight=1 + 3 * y).predict_proba(x[:4])
        np.testing.assert_allclose(chances[:, 1], 0.8, atol=0.06)

    def test_a_search_over_a_pipeline_that_gives_sparse_rows(self):
        frame, amount = shops()
        towns = frame[["town"]].assign(size=frame.weight.round())
        self.assertTrue(sparse.issparse(OneHotEncoder().fit_transform(towns)))
        steps = make_pipeline(OneHotEncoder(handle_unknown="ignore"), Regressor(ensemble=1))
        search = GridSearchCV(steps, {"regressor__learning_rate": [1e-7, 1e-2]}, cv=2)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", pm.TrainingWarning)
            search.fit(towns, amount)
        self.assertEqual(search.best_params_, {"regressor__learning_rate": 1e-2})

    def test_a_rankers_queries_may_be_an_argument_or_a_column(self):
        frame, amount = shops()
        grades, qid = np.digitize(amount, [0, 1]), np.arange(len(frame)) % 40
        given = Ranker(ensemble=1).fit(frame, grades, qid=qid)
        inside = Ranker(ensemble=1).fit(frame.assign(qid=qid), grades)
        np.testing.assert_array_equal(given.predict(frame), inside.predict(frame.assign(qid=0)))
        self.assertGreater(given.score(frame, grades, qid), 0.95)

    def test_the_examples(self):
        def figures(name, pattern):
            printed = run(sys.executable, ROOT / "examples/scikit_learn" / name).stdout
            return map(float, re.search(pattern, printed, re.DOTALL).groups())

        accuracy, ndcg = figures("cross_validate.py", r"accuracy (\S+).*ndcg@10 (\S+)")
        self.assertGreater(accuracy, 0.7)
        self.assertGreater(ndcg, 0.85)
        pruned, auc = figures("tune_with_optuna.py", r"pruned (\d+).*auc (\S+)")
        self.assertGreater(pruned, 0)
        self.assertGreater(auc, 0.96)


if __name__ == "__main__":
    main()
