"""Every shipped config learns, refuses data that teaches nothing, and says how it did."""

import json
import random
from dataclasses import replace

from program import ROOT, main
from shipped import JOBS, JobTest, rows_of

SAMPLES = ROOT / "configs/samples"

# The sample, a metric, and what it has to beat on that sample after training on it as it stands.
SAMPLE_BARS = {
    "text_hsigmoid": ("synthetic_text.txt", "precision@1", 0.9),
    "text_softmax": ("synthetic_text.csv", "accuracy", 0.95),
    "similarity_cos": ("synthetic_pairs.csv", "spearman", 0.7),
    "rank_pairwise": ("synthetic_rank.test", "ndcg@10", 0.9),
    "svm_hinge": ("synthetic_binary.txt", "accuracy", 0.95),
    "regression_huber": ("synthetic_table.csv", "mae", 12000),
    "click_through": ("synthetic_clicks.csv", "auc", 0.75),
    "classify_table": ("synthetic_plans.csv", "accuracy", 0.85),
    "rank_table": ("synthetic_searches.csv", "ndcg@10", 0.95),
    "tagger_crf": ("synthetic_tags.conll", "accuracy", 0.95),
    "multilabel": ("synthetic_multilabel.txt", "micro_f1", 0.9),
}

# A metric, and what it has to beat on the quarter of the sample that training did not see.
BARS = {
    "classify_table": ("accuracy", 0.7),
    "click_through": ("auc", 0.7),
    "fashion_cnn": ("accuracy", 0.9),
    "fashion_mlp": ("accuracy", 0.9),
    "multilabel": ("micro_f1", 0.85),
    "rank_attention": ("ndcg@10", 0.9),
    "rank_lambda": ("ndcg@10", 0.9),
    "rank_pairwise": ("ndcg@10", 0.9),
    "rank_table": ("ndcg@10", 0.9),
    "recommend_accurate": ("recall@20", 0.9),
    "recommend_bpr": ("recall@20", 0.9),
    "recommend_next": ("hit_rate@10", 0.7),
    "recommend_softmax": ("recall@20", 0.9),
    "regression_huber": ("mae", 12000),
    "rerank_encoder": ("ndcg@10", 0.75),
    "search_bag": ("search_ndcg@10", 0.9),
    "search_encoder": ("search_ndcg@10", 0.8),
    "similarity_cos": ("spearman", 0.7),
    "similarity_encoder": ("spearman", 0.6),
    "svm_hinge": ("accuracy", 0.9),
    "tagger_crf": ("accuracy", 0.9),
    "text_encoder": ("accuracy", 0.9),
    "text_hsigmoid": ("precision@1", 0.9),
    "text_softmax": ("accuracy", 0.9),
}
WARNING = "warning: the model is no better than a plain baseline"


def without_signal(job):
    """Rows that all look alike, random pairs, or one hit among random choices."""
    draw = random.Random(1)
    if job.searches:
        documents = [row["document"] for row in rows_of(job.train)]
        return job.changed(lambda row: row | {"document": draw.choice(documents)})
    if not job.recommends:
        first, labels = job.train[0][0], [row[job.label] for row in rows_of(job.train)]
        return job.changed(
            lambda row: (
                first | {c: row[c] for c in row if c == "qid"} | {job.label: draw.choice(labels)}
            )
        )
    train = [
        [{"user": f"u{i % 60}", "item": f"i{draw.randrange(90)}", "time": "1"}] for i in range(400)
    ]
    hits = [[{"user": f"u{i}", "item": "hit", "time": "0"}] for i in range(60)]
    return replace(job, train=train + hits[:40], test=hits[40:])


class JobsTest(JobTest):
    def train_config(self, name, *flags):
        self.run_program(
            "train",
            f"--config={ROOT}/configs/{name}.pbtxt",
            "--save_dir=run",
            "--overwrite",
            *flags,
        )

    def assert_beats(self, found, metric, bar):
        self.assertTrue(found[metric] < bar if metric == "mae" else found[metric] > bar, found)

    def test_no_config_is_left_out(self):
        self.assertEqual({job.name for job in JOBS}, set(BARS))

    def test_each_trains_as_it_stands_and_ends_beside_a_baseline(self):
        def check(job):
            if job.format != "idx":  # Those take a minute.
                self.train_config(job.name, *job.flags)
                self.assertIn(" gives ", self.log.splitlines()[-1])
                self.assertNotIn("warning", self.log)
            if job.name in SAMPLE_BARS:
                sample, metric, bar = SAMPLE_BARS[job.name]
                found = self.run_program("test", "--model=run", f"--test_data={SAMPLES / sample}")
                self.assert_beats(json.loads(found), metric, bar)

        self.for_each_job(check)

    def test_each_does_well_on_rows_that_it_did_not_train_on(self):
        def check(job):
            self.fit(job)
            self.assert_beats(self.score(job), *BARS[job.name])

        self.for_each_job(check)

    def test_labels_that_never_vary_are_refused(self):
        def check(job):
            column = job.label or ("document" if job.searches else "item")
            constant = next(row[column] for row in rows_of(job.train) if row[column])
            self.fit(job.changed(lambda row: row | {column: constant}), status=1)
            self.assertRegex(self.log, "nothing to learn|it has 1 class")
            self.assertFalse((self.folder / "run").exists())

        self.for_each_job(check)

    def test_a_ranker_needs_a_query_with_two_grades(self):
        def check(job):
            if BARS[job.name][0].startswith("ndcg"):
                self.fit(replace(job, train=[query[:1] for query in job.train]), status=1)
                self.assert_logged("no query has two rows that differ")

        self.for_each_job(check)

    def test_a_model_that_beats_no_baseline_gets_a_warning(self):
        def check(job):
            job = without_signal(job)
            self.fit(job, f"--test_data={self.save(job, 'test', job.test)}")
            self.assert_logged(WARNING)

        self.for_each_job(check)

    def test_the_example_with_two_tasks_learns_both(self):
        config = ROOT / "examples/two_tasks/two_tasks.pbtxt"
        held_out = json.loads(self.run_program("train", f"--config={config}"))["valid"]
        self.assertGreater(held_out["click_cost.auc"], 0.9)
        self.assertLess(held_out["rating_cost.mae"], 0.55)
        self.assert_logged("rating_cost.mae on the valid", "click_cost.accuracy on the valid")

    def test_recommenders_find_each_users_own_group_of_items(self):
        choices = SAMPLES / "synthetic_choices.csv"
        for name in ("recommend_bpr", "recommend_softmax"):
            self.train_config(name)
            output = self.run_program(
                "recommend", "--model=run", f"--data={choices}", f"--exclude={choices}", "--top_k=3"
            )
            lines = [line.split("\t") for line in output.splitlines()]
            self.assertEqual(len(lines), 90 * 3)
            self.assertGreater(
                sum(int(user[1:]) % 6 == int(item[1:]) // 15 for user, item, _ in lines), 240
            )


if __name__ == "__main__":
    main()
