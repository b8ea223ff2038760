"""What each route of `serve` answers, and how it refuses a bad request."""

import json
from concurrent.futures import ThreadPoolExecutor

from program import ROOT, ProgramTest, data, layer, main
from server import Server
from shipped import JobTest, rows_of, write_csv
from tiny import CROSS_ENCODER, EXPECTED, EncoderTest, flat, json_lines

PLAN = {"seats": 3, "spend": 41.5, "joined": "2024-03-01", "region": "north"}


def train_config(test, name, *flags):
    config = f"--config={ROOT}/configs/{name}.pbtxt"
    test.run_program("train", config, "--save_dir=run", "--num_passes=2", "--overwrite", *flags)


class ShippedConfigs(JobTest):
    def as_json(self, job, row):
        if job.format == "idx":
            return {"features": list(row["pixels"])}
        if job.format == "libsvm":
            features = {key: float(value) for key, value in row.items() if key.isdigit()}
            return {"features": features, "qid": row.get("qid")}
        return row

    def test_predict_gives_what_the_program_prints(self):
        def check(job):
            self.fit(job, "--num_passes=1", "--set=refit=false")
            server = Server(self)
            request = {"rows": [self.as_json(job, row) for row in rows_of(job.test)]}
            if job.name == "tagger_crf":
                found = server.answer("/predict", request | {"top_k": 1})["labels"]
                self.assertEqual(found, self.answers(job))
            else:
                self.assert_near(
                    flat(server.answer("/predict", request)["scores"]),
                    flat(self.answers(job)),
                    1e-4,
                )
            self.assertIn("/predict", server.answer("/info")["routes"])
            server.close()

        self.for_each_job(check)


class Tables(ProgramTest):
    def setUp(self):
        super().setUp()
        train_config(self, "classify_table")
        self.server = Server(self, "--max_rows=50")

    def test_labels_info_and_each_form_of_a_row(self):
        info = self.server.answer("/info")
        self.assertEqual((info["kind"], set(info["columns"])), ("classifier", set(PLAN)))
        reply = self.server.answer("/predict", {"rows": [PLAN], "top_k": 99})
        (printed,) = self.predict(write_csv([PLAN]), "--top_k=3")
        self.assertEqual(reply["labels"], [printed[::2]])
        self.assertEqual(sorted(printed[::2]), sorted(info["classes"]))
        self.assert_near(reply["scores"][0], flat([printed[1::2]]))
        forms = [
            {key: str(value) for key, value in reversed(PLAN.items())},
            {key.upper(): value for key, value in PLAN.items()} | {"other": {"a": [1, {}]}},
            [PLAN[column] for column in info["columns"]],
        ]
        body = "\ufeff" + json.dumps({"rows": [PLAN, *forms], "top_k": None}, indent=2) + "\r\n"
        scores = self.server.answer("/predict", body)["scores"]
        self.assertEqual(scores, [scores[0]] * 4)
        self.assertEqual(self.server.answer("/predict", {"rows": []}), {"scores": []})

    def test_missing_and_new_values_are_read_as_in_a_file_and_reported(self):
        rows = [PLAN | {"seats": None}, PLAN | {"region": "Mars"}, {"spend": 2}]
        reply = self.server.answer("/predict", {"rows": rows})
        self.assert_near(
            flat(reply["scores"]), flat(self.predict(json_lines(rows), name="a.jsonl"))
        )
        self.assertIn('"region"', " ".join(reply["warnings"]))
        self.assertGreater(self.server.metric("paddle_mini_surprises_total"), 1)

    def test_a_bad_request_is_told_what_is_wrong_and_harms_nothing(self):
        before = self.server.answer("/predict", {"rows": [PLAN]})
        misspelled = {"seat" if key == "seats" else key: value for key, value in PLAN.items()}
        deep = "[" * 5000 + "]" * 5000
        for status, body, *phrases in (
            (400, {"rows": [PLAN, PLAN | {"seats": "many"}]}, "row 2", '"seats"', '"many"'),
            (400, {"rows": [PLAN, PLAN | {"joined": "soon"}]}, "row 2", '"joined"'),
            (400, {"rows": [PLAN | {"spend": 1e300}]}, "row 1", '"spend"'),
            (400, {"rows": [PLAN | {"spend": [1, 2]}]}, "row 1", '"spend"'),
            (400, {"rows": [PLAN | {"spend": "é" * 999}]}, "row 1", '"spend"'),
            (400, {"rows": [PLAN, PLAN | {"region": {"a": 1}}]}, "row 2", '"region"', "object"),
            (400, {"rows": [misspelled]}, "row 1", 'no column "seats"', '"seat"'),
            (400, {"rows": [PLAN, {}]}, "row 2", "no column"),
            (400, {"rows": [PLAN, 7]}, "row 2", "object"),
            (400, {"rows": [[1, 2]]}, "row 1", "too few"),
            (400, '{"rows": [{"seats": 1, "seats": 2}]}', "row 1", '"seats" appears twice'),
            (400, '{"rows": [{"seats": 1x}]}', "row 1", '"seats"'),
            (400, {"rows": PLAN}, '"rows"', "array"),
            (400, {"row": [PLAN]}, 'Did you mean "rows"'),
            (400, {}, 'no "rows"'),
            (400, [PLAN], "JSON object"),
            (400, b"", "JSON object"),
            (400, '{"rows": [{"seats": 1}', "JSON"),
            (400, '{"rows": []} {}', "JSON"),
            (400, b'{"rows": [{"region": "\xff"}]}', "UTF-8"),
            *((400, {"rows": [PLAN], "top_k": k}, '"top_k"') for k in (0, -1, 1.5, "2", True)),
            (413, {"rows": [PLAN], "top_k": 10**30}, '"top_k"', "10000"),
            (413, {"rows": [PLAN] * 51}, "50 rows", "--max_rows"),
            (413, f'{{"rows": [{{"other": {deep}}}]}}', "row 1", "nested up to 32"),
            (413, f'{{"top_k": {deep}}}', "nested up to 32"),
        ):
            with self.subTest(str(body)[:200]):
                message = self.server.refusal(status, "/predict", body)
                for phrase in phrases:
                    self.assertIn(phrase, message)
        self.assertIn("Use /predict", self.server.refusal(400, "/recommend", {}))
        self.assertEqual(self.server.answer("/predict", {"rows": [PLAN]}), before)


class Rankers(ProgramTest):
    def test_dense_and_sparse_features_agree(self):
        train_config(self, "rank_lambda")
        server = Server(self)
        info = server.answer("/info")
        self.assertEqual((info["kind"], info["first_index"]), ("ranker", 1))
        dense = [0.0, 0.25, -1.5] + [0] * (info["num_features"] - 3)
        expected = flat(self.predict("0 qid:1 2:0.25 3:-1.5\n"))
        for row in (dense, {"features": dense}, {"features": {"3": -1.5, "2": 0.25}}):
            self.assert_near(flat(server.answer("/predict", {"rows": [row]})["scores"]), expected)
        for bad in (
            dense[1:],
            [None, *dense[1:]],
            [1e99, *dense[1:]],
            [3e38, *dense[1:]],
            "1:2",
            {"1": 1},
        ):
            body = {"rows": [{"features": dense}, {"features": bad}]}
            self.assertRegex(server.refusal(400, "/predict", body), 'row 2: .*"features"')
        for bad in ({"0": 1}, {"x": 1}, {"1": "a"}):
            body = {"rows": [{"features": bad}]}
            self.assertRegex(server.refusal(400, "/predict", body), 'row 1: .*"features"')
        message = server.refusal(400, "/predict", {"rows": [dense], "top_k": 1})
        self.assertIn("Leave out top_k", message)


class Recommenders(ProgramTest):
    def test_it_gives_what_recommend_prints(self):
        train_config(self, "recommend_softmax")
        server = Server(self)
        user = (ROOT / "configs/samples/synthetic_choices.csv").read_text().split()[1].split(",")[0]
        self.write("users.csv", f"user\n{user}\n")
        printed = self.run_program("recommend", "--model=run", "--data=users.csv", "--top_k=4")
        _, items, scores = zip(*(line.split("\t") for line in printed.splitlines()), strict=True)
        for given in (user, {"user": user}):
            reply = server.answer("/recommend", {"user": given, "top_k": 4})
            self.assertEqual(reply["items"], list(items))
            self.assert_near(reply["scores"], flat([scores]))

        def items_for(**request):
            return server.answer("/recommend", request)["items"]

        self.assertEqual(
            items_for(user=user, exclude=items[:1], history=items[1:2], top_k=2), list(items[2:])
        )
        self.assertEqual(items_for(user=user, only=[items[3], items[1]]), [items[1], items[3]])
        self.assertEqual(items_for(user=user, only=[]), [])
        self.assertNotIn(items[0], items_for(history=items[:1]))
        stranger = server.answer("/recommend", {"user": 12345})
        self.assertEqual((len(stranger["items"]), stranger["items"]), (10, items_for()))
        self.assertIn("most popular", stranger["warnings"][0])
        self.assertIn(
            'row 2 of "history"', server.refusal(400, "/recommend", {"history": [1, [2]]})
        )
        for given in ("u" * 1025, {"user": "u" * 1025}):
            self.assertIn('"user"', server.refusal(413, "/recommend", {"user": given}))

    def test_a_row_without_a_side_feature_gets_the_stored_one_whatever_other_rows_have(self):
        model = data("user") + data("title") + data("negatives", 8)
        model += layer("u", "embedding", "user", size=4) + layer("i", "embedding", "title", size=4)
        model += layer("cost", "sampled_softmax", "u", "i", "negatives")
        self.write("items.csv", "item,title\n1,red wine\n2,green tea\n")
        settings = 'format: "csv" item_data: "items.csv" feeds { layer: "title" encoder: "text" }'
        self.train(model, "user,item\n" + "ann,1\nbob,2\n" * 4, data_settings=settings)
        server = Server(self)
        known, new = {"user": "ann", "item": 1}, {"user": "ann", "item": 9, "title": "tea"}
        rows = [known, new, known, known | {"title": None}]
        alone = flat(server.answer("/predict", {"rows": [row]})["scores"][0] for row in rows)
        self.assert_near(flat(server.answer("/predict", {"rows": rows})["scores"]), alone)
        self.assertNotEqual(alone[0], alone[3])


class Sequences(ProgramTest):
    def test_their_length_is_limited(self):
        model = data("text") + data("label") + layer("e", "embedding", "text", size=4)
        model += layer("h", "max", "e") + layer("p", "fc", "h", size=1)
        settings = 'format: "csv" feeds { layer: "text" encoder: "words" }'
        self.train(
            model + layer("cost", "hinge_loss", "p", "label"),
            "text,label\na b,1\nb c,0\n",
            data_settings=settings,
        )
        server, longest = Server(self), {"text": "a " * 16384}
        self.assertEqual(len(server.answer("/predict", {"rows": [longest] * 32})["scores"]), 32)
        for rows in ([longest] * 33, [longest, {"text": "a " * 16385}]):
            self.assertRegex(
                server.refusal(413, "/predict", {"rows": rows}), f'row {len(rows)}: .*"text"'
            )


class Encoders(EncoderTest):
    def test_embeddings_and_reranking_by_them(self):
        self.import_model()
        server, texts = Server(self), EXPECTED["texts"]
        vectors = self.embed()
        reply = server.answer("/v1/embeddings", {"input": texts, "model": "any"})
        self.assertEqual([item["index"] for item in reply["data"]], list(range(len(texts))))
        self.assert_near(flat(item["embedding"] for item in reply["data"]), flat(vectors))
        empty = server.answer("/v1/embeddings", {"input": ""})
        self.assertEqual(empty["usage"]["total_tokens"], 2)
        long = "a " * 2000
        self.assertNotIn("warnings", server.answer("/v1/embeddings", {"input": "a"}))
        self.assertIn("warnings", server.answer("/v1/embeddings", {"input": long}))
        self.assertIn("warnings", server.answer("/predict", {"rows": [{"text": long}]}))
        ranked = server.answer("/rerank", {"query": texts[1], "texts": texts, "top_k": 1})
        self.assertEqual([item["index"] for item in ranked], [1])
        self.assert_near([ranked[0]["score"]], [1])
        for body, phrase in (
            ({"input": [[1, 2]]}, "not token ids"),
            ({"input": []}, "empty"),
            ({"input": ["a", None]}, 'row 2 of "input"'),
            ({"input": "a", "dimensions": 999}, '"dimensions"'),
        ):
            self.assertIn(phrase, server.refusal(400, "/v1/embeddings", body))

    def test_a_cross_encoder_reranks(self):
        self.import_model(CROSS_ENCODER)
        server, (query, *texts) = Server(self), EXPECTED["texts"]
        rows = json_lines({"query": query, "document": text} for text in texts)
        scores = flat(self.predict(rows, name="pairs.jsonl"))
        ranked = server.answer("/rerank", {"query": query, "texts": texts, "return_text": True})
        self.assert_near([item["score"] for item in ranked], sorted(scores, reverse=True))
        for item in ranked:
            self.assert_near([item["score"]], [scores[item["index"]]])
            self.assertEqual(item["text"], texts[item["index"]])
        self.assertEqual(server.answer("/rerank", {"query": query, "texts": []}), [])

    def test_concurrent_requests_share_batches_and_each_gets_its_own_rows(self):
        self.import_model()
        server, texts, vectors = Server(self, "--threads=2"), EXPECTED["texts"], self.embed()

        def ask(first):
            rows = [(first + i) % len(texts) for i in range(1 + 97 * first)]
            reply = server.answer("/v1/embeddings", {"input": [texts[row] for row in rows]})
            found = flat(item["embedding"] for item in reply["data"])
            self.assert_near(found, flat(vectors[row] for row in rows))

        def have_shared():
            with ThreadPoolExecutor(8) as pool:
                list(pool.map(ask, range(8)))
            requests = server.metric("paddle_mini_encoder_batch_requests_total")
            return requests > server.metric("paddle_mini_encoder_batches_total")

        self.assertTrue(any(have_shared() for _ in range(50)))


if __name__ == "__main__":
    main()
