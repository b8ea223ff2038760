"""What `test` prints equals what other tools work out from `predict` and `recommend`."""

import random
import re
from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np
import pytrec_eval
from outside import main
from scipy import stats
from seqeval import metrics as seqeval
from sklearn import metrics

from shipped import JOBS, JobTest, rows_of

RANKING = {"recall@5": "recall_5", "precision@5": "P_5", "map": "map", "mrr": "recip_rank"}
OF_ITEMS = RANKING | {
    "ndcg@10": "ndcg_cut_10",
    "ndcg@20": "ndcg_cut_20",
    "recall@20": "recall_20",
    "hit_rate@10": "success_10",
}


def with_evaluators(job, names, inputs=""):
    listed = "".join(f'evaluators {{ type: "{name}" {inputs} }}\n' for name in names)
    return replace(job, config=job.config.replace("model_config {", "model_config {\n" + listed))


def trec(judgements, scores, measure):
    found = pytrec_eval.RelevanceEvaluator(judgements, {measure}).evaluate(scores)
    return np.mean([query[measure] for query in found.values()])


def job_named(name):
    return next(job for job in JOBS if job.name == name)


class OneTruthTest(JobTest):
    def of_numbers(self, job):
        wanted = [float(row[job.label]) for row in rows_of(job.test)]
        found = [float(cells[0]) for cells in self.answers(job)]
        return {
            "mae": metrics.mean_absolute_error(wanted, found),
            "rmse": metrics.root_mean_squared_error(wanted, found),
            "spearman": stats.spearmanr(wanted, found).statistic,
        }

    def of_yes_or_no(self, job):
        wanted = [float(row[job.label]) > 0 for row in rows_of(job.test)]
        found = np.array([float(cells[0]) for cells in self.answers(job)])
        says_yes = found > (0.5 if "sigmoid" in job.config else 0)
        return {
            "accuracy": metrics.accuracy_score(wanted, says_yes),
            "auc": metrics.roc_auc_score(wanted, found),
        }

    def of_classes(self, job):
        wanted = [row[job.label].split(",") for row in rows_of(job.test)]
        found = [cells[0] for cells in self.answers(job, *["--top_k=1"] * (job.format != "conll"))]
        hits = np.mean([best in labels for best, labels in zip(found, wanted, strict=True)])
        return {"accuracy": hits, "precision@1": hits}

    def of_label_sets(self, job):
        found = np.array(self.answers(job), dtype=float) > 0.5
        labels = [row[job.label].split(",") for row in rows_of(job.test)]
        wanted = [[str(name) in own for name in range(found.shape[1])] for own in labels]
        return {
            "micro_f1": metrics.f1_score(wanted, found, average="micro"),
            "macro_f1": metrics.f1_score(wanted, found, average="macro"),
            "accuracy": 1 - metrics.hamming_loss(wanted, found),
        }

    def of_queries(self, job):
        judgements, scores = defaultdict(dict), defaultdict(dict)
        for i, (row, cells) in enumerate(zip(rows_of(job.test), self.answers(job), strict=True)):
            judgements[row["qid"]][str(i)] = 2 ** int(row[job.label]) - 1
            scores[row["qid"]][str(i)] = float(cells[0])
        judged = {query: own for query, own in judgements.items() if any(own.values())}
        expected = {"ndcg@10": trec(judged, scores, "ndcg_cut_10")}
        for name, measure in RANKING.items():
            expected[name] = trec(judgements if "precision" in name else judged, scores, measure)
        for name in ("ndcg@10", "recall@5", "map", "mrr"):
            expected[f"{name}_queries_left_out"] = len(judgements) - len(judged)
        return expected

    def of_searches(self, job):
        rows = rows_of(job.test)
        judgements, scores = defaultdict(dict), defaultdict(dict)
        for row in rows:
            judgements[row["query"]][row["document"]] = 1
        for side in ("query", "document"):
            texts = dict.fromkeys(row[side] for row in rows)
            self.write(f"{side}.csv", "id,text\n" + "".join(f"{text},{text}\n" for text in texts))
        command = ["search", "--model=run", "--data=query.csv", "--corpus=document.csv"]
        for line in self.run_program(*command).splitlines():
            query, document, score = line.split("\t")
            scores[query][document] = float(score)
        return {"search_ndcg@10": trec(judgements, scores, "ndcg_cut_10")}

    def of_recommendations(self, job):
        had = {(row["user"], row["item"]) for row in rows_of(job.train)}
        users, items = ({pair[side] for pair in had} for side in (0, 1))
        judgements, counts = defaultdict(dict), Counter()
        for row in rows_of(job.test):
            if row["user"] not in users or row["item"] not in items:
                counts["unknown_users" if row["user"] not in users else "unknown_items"] += 1
                counts["unknown_labels"] += 1
            elif (row["user"], row["item"]) in had:
                counts["repeated_pairs"] += 1
            else:
                judgements[row["user"]][row["item"]] = 1
        command = ["recommend", "--model=run", "--data=test-images", "--exclude=train-images"]
        scores = defaultdict(dict)
        for line in self.run_program(*command, "--top_k=1000").splitlines():
            user, item, score = line.split("\t")
            scores[user][item] = float(score)
        shown = {item for user in judgements for item in list(scores[user])[:3]}
        counts["coverage@3"] = len(shown) / len(items)
        return {name: trec(judgements, scores, way) for name, way in OF_ITEMS.items()} | counts

    def assert_agree(self, printed, expected):
        for name, value in printed.items():
            if not name.startswith(("cost", "pair_ratio")):
                with self.subTest(name):
                    self.assert_near([value], [expected[name]])

    def test_every_shipped_config(self):
        def check(job):
            if job.recommends:
                odd = [[{"user": "new", "item": "i1"}], [{"user": "u1", "item": "new"}]]
                odd = [[job.test[0][0] | row] for [row] in odd]
                names = [name for name in [*OF_ITEMS, "coverage@3"] if name not in job.config]
                job = with_evaluators(replace(job, test=job.test + job.train[:7] + odd), names)
                work_out = self.of_recommendations
            elif job.searches:
                work_out = self.of_searches
            elif "lambda_cost" in job.config or "relevance" in job.config:
                unjudged = [row | {job.label: "0"} for row in job.test[0]]
                job = replace(job, test=[unjudged, *job.test[1:]])
                job = with_evaluators(
                    job,
                    [
                        name
                        for name in ["ndcg@10", *RANKING]
                        if not re.search(f"evaluators.*{name}", job.config)
                    ],
                    'input: ["score", "relevance"]' if "relevance" in job.config else "",
                )
                work_out = self.of_queries
            elif re.search("huber_regression|square_error", job.config):
                work_out = self.of_numbers
            elif re.search("hinge_loss|soft_binary", job.config):
                work_out = self.of_yes_or_no
            else:
                work_out = self.of_label_sets if "multi_binary" in job.config else self.of_classes
            self.fit(job, "--num_passes=2")
            self.assert_agree(self.score(job), work_out(job))

        self.for_each_job(check)

    def test_weighted_metrics_are_scikit_learns(self):
        job = with_evaluators(
            job_named("click_through"), ["accuracy", "f1", "mae", "rmse", "average_precision"]
        )
        self.fit(job, "--num_passes=3")
        weights = np.random.default_rng(1).uniform(0, 3, len(job.test)).round(2).tolist()
        wanted = [int(row[job.label]) for row in rows_of(job.test)]
        found = np.array(self.answers(job), dtype=float)[:, 0]
        printed = self.score(job, weights)
        for name, function, scores in (
            ("cost", metrics.log_loss, found),
            ("auc", metrics.roc_auc_score, found),
            ("accuracy", metrics.accuracy_score, found > 0.5),
            ("f1", metrics.f1_score, found > 0.5),
            ("precision", metrics.precision_score, found > 0.5),
            ("recall", metrics.recall_score, found > 0.5),
            ("average_precision", metrics.average_precision_score, found),
            ("mae", metrics.mean_absolute_error, found),
            ("rmse", metrics.root_mean_squared_error, found),
        ):
            self.assert_near([printed[name]], [function(wanted, scores, sample_weight=weights)])

    def test_a_tower_that_reads_a_test_rows_own_features(self):
        job = with_evaluators(job_named("recommend_bpr"), RANKING)
        config = job.config.replace('name: "user" ', 'name: "history" ')
        config = config.replace('input: "user"', 'input: "history"')
        config = config.replace(
            "data_config {", 'data_config { feeds { layer: "history" encoder: "text" }'
        )
        draw = random.Random(1)
        job = replace(job, config=config).changed(
            lambda row: row | {"history": f"g{int(row['user'][1:]) % 6} w{draw.randrange(9)}"}
        )
        job = replace(
            job, test=[[row | {"history": f"g{draw.randrange(6)}"}] for [row] in job.test]
        )
        self.fit(job)
        self.assert_agree(self.score(job), self.of_recommendations(job))

    def test_entities_are_seqevals_even_where_tags_are_ill_formed_or_new(self):
        draw = random.Random(1)

        def sentences(count, tags):
            def row(number):
                tag = draw.choice(tags)
                return {"qid": str(number), "word": draw.choice([tag, tag, "x"]), "label": tag}

            return [[row(number) for _ in range(draw.randint(1, 9))] for number in range(count)]

        crf = job_named("tagger_crf")
        softmax = crf.config.replace('"crf"', '"multi-class-cross-entropy"').replace(
            '["forward", "backward"]', '["forward", "backward"] active_type: "softmax"'
        )
        for config, flags in ((crf.config, []), (softmax, ["--top_k=1"])):
            for tags in ("O O B-A I-A B-B I-B", "O B-A I-A E-A S-A B-B E-B"):
                train, test = (
                    sentences(150, tags.split()),
                    sentences(80, [*tags.split(), "B-NEW", "I-NEW", "S-B"]),
                )
                job = replace(crf, config=config, train=train, test=test)
                self.fit(job)
                self.assertEqual(self.verdict()[0], "entity_f1")
                tagged = iter(self.answers(job, *flags))
                found = [[next(tagged)[0] for _ in sentence] for sentence in test]
                wanted = [[row["label"] for row in sentence] for sentence in test]
                printed = self.score(job)
                self.assertGreater(printed["entity_f1"], 0.2)
                for name in ("f1", "precision", "recall"):
                    expected = getattr(seqeval, f"{name}_score")(wanted, found)
                    self.assert_near([printed[f"entity_{name}"]], [expected])


if __name__ == "__main__":
    main()
