"""Importing, embedding and searching from Python, with the tiny encoders."""

import sys
import unittest
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose, assert_array_equal
from outside import import_package, main

from tiny import CROSS_ENCODER, ENCODER, EXPECTED

TEXTS, VECTORS = EXPECTED["texts"][:-1], np.array(EXPECTED["vectors"][:-1])


def setUpModule():
    global pm, model
    pm = import_package()
    model = pm.import_model(ENCODER, "encoder")


class Encoders(unittest.TestCase):
    def test_every_container_gives_the_same_vectors(self):
        records = [{"id": 1, "text": text} for text in TEXTS]
        for texts in (TEXTS, np.array(TEXTS), pd.Series(TEXTS), records, pd.DataFrame(records)):
            assert_allclose(model.embed(texts), VECTORS, atol=2e-5)
        self.assertEqual(model.embed([]).shape, (0, 24))

    def test_threads_share_a_model(self):
        with ThreadPoolExecutor(3) as pool:
            found = list(pool.map(lambda text: model.embed([text])[0], TEXTS * 9))
        assert_allclose(found, np.tile(VECTORS, (9, 1)), atol=2e-5)

    def test_a_cut_text_is_a_warning_and_a_bare_text_an_error(self):
        with self.assertWarnsRegex(pm.DataWarning, "1 text had more than 72 tokens"):
            model.embed(EXPECTED["texts"])
        with self.assertRaisesRegex(pm.Error, "put it in a list"):
            model.embed("warm soup")
        with self.assertRaisesRegex(pm.Error, "found one generator"):
            model.embed(text for text in TEXTS)

    def test_a_corpus_an_index_and_its_file_give_the_same_hits(self):
        corpus = {"id": list("abcdefgh"), "text": TEXTS}
        scores = VECTORS[:2] @ VECTORS.T
        for given in (corpus, model.index(corpus, "kept"), model.index(file="kept")):
            hits = model.search(TEXTS[:2], given, k=3)
            assert_array_equal(hits.rows, np.argsort(-scores)[:, :3])
            assert_array_equal(hits.ids, np.array(corpus["id"])[hits.rows])
            assert_allclose(hits.scores, -np.sort(-scores)[:, :3], atol=2e-5)
        other = pm.import_model(ENCODER, "other", query_prefix="a ")
        with self.assertRaisesRegex(pm.Error, "a different model"):
            other.search(TEXTS, model.index(corpus))

    def test_a_cross_encoder_scores_pairs(self):
        reranker = pm.import_model(CROSS_ENCODER, "reranker")
        pairs = EXPECTED["pairs"]
        for given in (pairs, pd.DataFrame(pairs, columns=["query", "document"])):
            with self.assertWarns(pm.DataWarning):
                assert_allclose(reranker.predict(given)[:, 0], EXPECTED["logits"], atol=2e-5)

    def test_a_hub_name_goes_to_hugging_faces_client(self):
        hub = mock.Mock(**{"snapshot_download.return_value": ENCODER})
        with mock.patch.dict(sys.modules, huggingface_hub=hub):
            config = pm.CONFIGS / "search_encoder.pbtxt"
            settings = {"learning_rate": 1e-12, "num_passes": 1, "verbose": False}
            pm.train(config, pretrained="some/name", save_dir="tuned", **settings)
        self.assertEqual(hub.snapshot_download.call_args.args, ("some/name",))
        assert_allclose(pm.Model("tuned").embed(TEXTS), VECTORS, atol=2e-5)
        with (
            mock.patch.dict(sys.modules, huggingface_hub=None),
            self.assertRaisesRegex(pm.Error, "pip install"),
        ):
            pm.import_model("some/name", "never")


if __name__ == "__main__":
    main()
