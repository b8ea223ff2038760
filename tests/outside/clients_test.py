"""`serve` with the clients that people use: curl, OpenAI's library and Prometheus's parser."""

import json

import openai
from outside import ROOT, main, run
from prometheus_client.parser import text_string_to_metric_families

from server import Server
from tiny import EXPECTED, EncoderTest, flat


class Clients(EncoderTest):
    def test_openai(self):
        self.import_model()
        url = Server(self, env={"PADDLE_MINI_TOKEN": "sesame"}).url + "/v1"

        def create(key="sesame", **request):
            direct = openai.DefaultHttpxClient(trust_env=False)
            with openai.OpenAI(base_url=url, api_key=key, http_client=direct) as client:
                return client.embeddings.create(model="tiny", **request)

        # Its default is base64.
        for options in ({}, {"encoding_format": "float"}):
            reply = create(input=EXPECTED["texts"], **options)
            self.assert_near(flat(item.embedding for item in reply.data), flat(self.embed()))
            self.assertEqual(reply.model, "tiny")
            self.assertGreater(reply.usage.prompt_tokens, 2 * len(reply.data))
        with self.assertRaisesRegex(openai.BadRequestError, "not token ids"):
            create(input=[1, 2])
        with self.assertRaises(openai.AuthenticationError):
            create("wrong", input="tea")

    def test_curl_and_prometheus(self):
        self.run_program("train", f"--config={ROOT}/configs/text_softmax.pbtxt", "--save_dir=run")
        server = Server(self)
        (column,) = server.answer("/info")["columns"]

        def curl(path, *args, **options):
            return run("curl", "-sS", "--noproxy", "*", server.url + path, *args, **options).stdout

        # Past a megabyte, curl asks before it sends.
        for count in (1, 9000):
            body = json.dumps({"rows": [{column: "some words " * 12}] * count, "top_k": 1})
            reply = json.loads(curl("/predict", "--compressed", "-d", "@-", input=body))
            self.assertEqual(len(reply["labels"]), count)
        self.assertIn("no body", curl("/predict", "-X", "POST"))
        curl('/a"b')
        samples = {
            (sample.name, *sample.labels.values()): sample.value
            for family in text_string_to_metric_families(curl("/metrics"))
            for sample in family.samples
        }
        self.assertEqual(samples["paddle_mini_requests_total", "/predict", "200"], 2)
        self.assertEqual(samples["paddle_mini_requests_total", "other", "404"], 1)
        self.assertEqual(samples["paddle_mini_request_seconds_bucket", "/predict", "+Inf"], 3)
        self.assertEqual(samples[("paddle_mini_rows_total",)], 9001)


if __name__ == "__main__":
    main()
