"""position_column, on clicks whose bias is known."""

import random

from program import main
from tables import TableTest, csv_text


def clicks():
    """Adverts are less appealing, but are mostly shown at the top, and so get more clicks."""
    draw, rows = random.Random(1), []
    for query in range(3000):
        results = [(draw.random(), kind) for kind in ["advert", "article"] * 2]
        results.sort(key=lambda result: draw.random() - 0.5 * (result[1] == "advert"))
        for position, (noise, kind) in enumerate(results, 1):
            chance = (0.55 if kind == "advert" else 1) / position**1.5
            rows.append((query, round(noise), kind, position, int(draw.random() < chance)))
    return csv_text(["qid", "noise", "kind", "position", "clicked"], rows)


class PositionTest(TableTest):
    def advantage_of_articles(self, config, flag):
        self.train_shipped(config, clicks(), flag, "--set=refit=false")
        rows = self.predict("noise,kind\n0,advert\n1,advert\n0,article\n1,article\n")
        scores = [float(cells[0]) for cells in rows]
        return sum(scores[2:]) - sum(scores[:2])

    def test_the_bias_is_learnt_apart_and_serving_needs_no_position(self):
        for config in ("rank_table", "click_through"):
            with self.subTest(config):
                self.assertLess(self.advantage_of_articles(config, "--ignore_columns=position"), 0)
                self.assertGreater(
                    self.advantage_of_articles(config, "--position_column=position"), 0.1
                )

    def test_metrics_judge_the_score_that_is_served(self):
        self.train_shipped("rank_table", clicks(), "--position_column=position", "--num_passes=1")
        rows = [(1, 0, "advert", 1, 0), (1, 0, "article", 4, 1)]
        header = ["qid", "noise", "kind", "position", "clicked"]
        shown = self.measure(csv_text(header, rows))
        without = self.measure(csv_text(header[:3] + header[4:], [r[:3] + r[4:] for r in rows]))
        self.assertEqual(shown["ndcg@10"], without["ndcg@10"])

    def test_a_cost_of_several_scores_is_refused(self):
        self.train_shipped("classify_table", clicks(), "--position_column=position", status=1)
        self.assert_logged("position_column corrects one score per row")


if __name__ == "__main__":
    main()
