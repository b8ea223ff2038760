"""Every shipped config takes weights with no edit, and they mean what counts of rows would."""

import random
import re
import statistics
from dataclasses import replace

from program import main
from shipped import JobTest, rows_of

FULL_BATCH = ["--set=valid_share=0", "--set=early_stopping={}", "--set=batch_size=100000"]


def wild(job, sample, number):
    """A copy of the sample with a new class, new words and ids, and huge numbers."""

    def cell(column, value):
        if column == "pixels":
            return bytes(255 for _ in value)
        if column == "qid":
            return str(9000 + number)
        if column == job.label:
            return "9"
        return "999999" if re.fullmatch(r"[-$\d.]+", value) else f"wild{number}"

    extra = {"77": "5"} if job.format == "libsvm" else {}
    return [
        {column: cell(column, value) for column, value in row.items()} | extra for row in sample
    ]


def twice(samples, weights):
    copies = [sample for sample, weight in zip(samples, weights, strict=True) if weight == 2]
    return samples + [
        [row | {"qid": "7000" + row["qid"].lstrip("q")} if "qid" in row else row for row in sample]
        for sample in copies
    ]


def without_dropout(config):
    config = re.sub(r'drop_rate: [\d.]+|options { key: "\w*dropout" .*?}', "", config)
    none = 'options { key: "dropout" value: "0" } options { key: "attention_dropout" value: "0" }'
    return config.replace('type: "bert"', f'type: "bert" {none}')


class JobWeightsTest(JobTest):
    def model(self):
        return (self.folder / "run/model.pmodel").read_bytes()

    def test_a_row_of_weight_0_changes_nothing(self):
        def check(job):
            draw = random.Random(1)
            weights = [draw.choice([0.5, 1, 3]) for _ in job.train]
            self.fit(job, "--num_passes=2", weights=weights)
            model, metrics = self.model(), self.score(job, weights[: len(job.test)])
            noise = [wild(job, sample, i) for i, sample in enumerate(job.train[:9])]
            noisy = replace(job, train=noise[:4] + job.train + noise[4:], test=noise + job.test)
            self.fit(noisy, "--num_passes=2", weights=[0] * 4 + weights + [0] * 5)
            self.assert_logged(f"left out {len(rows_of(noise))} rows of weight 0")
            self.assertTrue(self.model() == model)
            self.assertEqual(
                self.score(noisy, [0] * 9 + weights[: len(job.test)]),
                metrics | {"zero_weight_rows": len(rows_of(noise))},
            )

        self.for_each_job(check)

    def test_weight_2_is_the_row_twice_in_training(self):
        def check(job):
            if job.reads_histories:  # A copy would be a second choice of the item.
                return
            # What is drawn for each row differs between a row and its copy.
            job = replace(job, config=without_dropout(job.config))
            if job.format == "fasttext":
                job = job.changed(lambda row: row | {"label": row["label"].split(",")[0]})
            draws_rivals = "pair_score" in job.config
            draw = random.Random(2)
            weights = [draw.choice([1, 1, 2]) for _ in job.train]

            def cost(job, weights=None):
                self.fit(job, *FULL_BATCH, "--num_passes=3", weights=weights)
                if "lambda_cost" in job.config:  # It moves only when the order does.
                    return statistics.pstdev(float(line[0]) for line in self.answers(job))
                return self.score(job)["cost"]

            repeated = cost(replace(job, train=twice(job.train, weights)))
            weighed, plain = cost(job, weights), cost(job)
            self.assertNotEqual(weighed, plain)
            self.assert_near([weighed / repeated], [1], 0.05 if draws_rivals else 1e-4)

        self.for_each_job(check)

    def test_weight_2_is_the_row_twice_in_metrics_even_if_training_had_no_weights(self):
        def check(job):
            self.fit(job, "--num_passes=1")
            weights = [1 + (i % 3 == 0) for i in range(len(job.test))]
            weighed = self.score(job, weights)
            repeated = self.score(replace(job, test=twice(job.test, weights)))
            draws = "pair_score" in job.config or not job.label or job.format == "fasttext"
            for name, value in weighed.items():
                is_count = re.search("left_out|unknown|repeated", name)
                if not is_count and not (draws and re.match("cost|pair_ratio", name)):
                    self.assert_near([value], [repeated[name]])

        self.for_each_job(check)

    def test_a_column_of_weights_does_what_a_file_does(self):
        def check(job):
            if job.format != "csv":
                return
            weights = [i % 3 for i in range(len(job.train))]
            self.fit(job, "--num_passes=1", weights=weights)
            expected = self.answers(job)
            train = [
                [{"w": str(weight)} | row for row in sample]
                for weight, sample in zip(weights, job.train, strict=True)
            ]
            self.fit(replace(job, train=train), "--num_passes=1", "--weight_column=w")
            self.assertEqual(self.answers(job), expected)

        self.for_each_job(check)

    def test_a_stream_leaves_out_the_same_rows(self):
        def check(job):
            if job.recommends or job.format == "idx":
                return
            flags = ["--num_passes=1", "--set=shuffle_buffer=20"]
            self.fit(job, *flags, weights=[1] * len(job.train))
            expected = self.answers(job)
            noise = [wild(job, sample, i) for i, sample in enumerate(job.train[:5])]
            weights = [0] * 5 + [1] * len(job.train)
            self.fit(replace(job, train=noise + job.train), *flags, weights=weights)
            self.assertEqual(self.answers(job), expected)

        self.for_each_job(check)


if __name__ == "__main__":
    main()
