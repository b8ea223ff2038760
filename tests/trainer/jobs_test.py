"""Every shipped config trains as it stands, and learns its synthetic sample."""

import json

from program import ROOT, ProgramTest, main

SAMPLES = ROOT / "configs/samples"

# The sample, a metric, and what it has to beat on that sample.
JOBS = {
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
TESTED_ELSEWHERE = {"fashion_cnn", "fashion_mlp", "rank_lambda"}
RECOMMENDERS = {"recommend_bpr", "recommend_softmax"}


class JobsTest(ProgramTest):
    def train_config(self, name):
        self.run_program(
            "train", f"--config={ROOT}/configs/{name}.pbtxt", "--save_dir=run", "--overwrite"
        )

    def test_no_config_is_left_out(self):
        shipped = {path.stem for path in (ROOT / "configs").glob("*.pbtxt")}
        self.assertEqual(shipped, set(JOBS) | RECOMMENDERS | TESTED_ELSEWHERE)

    def test_jobs(self):
        for name, (sample, metric, bar) in JOBS.items():
            with self.subTest(name):
                self.train_config(name)
                found = json.loads(
                    self.run_program("test", "--model=run", f"--test_data={SAMPLES / sample}")
                )
                self.assertTrue(
                    found[metric] < bar if metric == "mae" else found[metric] > bar, found
                )

    def test_the_example_with_two_tasks_learns_both(self):
        config = ROOT / "examples/two_tasks/two_tasks.pbtxt"
        held_out = json.loads(self.run_program("train", f"--config={config}"))["valid"]
        self.assertGreater(held_out["click_cost.auc"], 0.9)
        self.assertLess(held_out["rating_cost.mae"], 0.55)

    def test_recommenders_find_each_users_own_group_of_items(self):
        choices = SAMPLES / "synthetic_choices.csv"
        for name in RECOMMENDERS:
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
