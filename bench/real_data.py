"""The data that each shipped config is measured on at its real size."""

from dataclasses import dataclass
from pathlib import Path

from workloads import FASHION_MNIST, ROOT, WORDNET


@dataclass(frozen=True)
class Data:
    train: str | Path  # Absolute, or relative to --data_dir.
    test: str | Path
    test_lines: int = 0  # If not 0, only this many are tested on: enough for one full batch.
    flags: tuple[str, ...] = ()


FASHION = Data(
    FASHION_MNIST / "train-images-idx3-ubyte.gz", FASHION_MNIST / "t10k-images-idx3-ubyte.gz"
)
RANKING = Data("ranking/rank.train", "ranking/rank.test")
CITEULIKE = Data("citeulike/train.csv", "citeulike/test.csv", test_lines=1200)
CLICKS = ROOT / "configs/samples/synthetic_clicks.csv"
PLANS = ROOT / "configs/samples/synthetic_plans.csv"
SEARCHES = ROOT / "configs/samples/synthetic_searches.csv"
ANSWERS = ROOT / "configs/samples/synthetic_answers.csv"
# The encoders are measured at their real size by ./dev bench encoders, which downloads them.
TINY_ENCODER = (f"--pretrained={ROOT / 'tests/fixtures/tiny_encoder'}",)
JUDGED = ROOT / "configs/samples/synthetic_judged.csv"

DATA_OF_CONFIG = {
    "classify_table": Data(PLANS, PLANS),
    "click_through": Data(CLICKS, CLICKS),
    "fashion_cnn": FASHION,
    "fashion_mlp": FASHION,
    "multilabel": Data("yeast/yeast_train.txt", "yeast/yeast_test.txt"),
    "rank_attention": RANKING,
    "rank_lambda": RANKING,
    "rank_pairwise": RANKING,
    "rank_table": Data(SEARCHES, SEARCHES),
    "recommend_accurate": CITEULIKE,
    "recommend_bpr": CITEULIKE,
    "recommend_next": Data("beauty/train.csv.gz", "beauty/test.csv.gz"),
    "recommend_softmax": CITEULIKE,
    "regression_huber": Data(
        "housing/train.csv", "housing/test.csv", 513, ("--label_column=median_house_value",)
    ),
    "rerank_encoder": Data(JUDGED, JUDGED, flags=TINY_ENCODER),
    "search_bag": Data(ANSWERS, ANSWERS),
    "search_encoder": Data(ANSWERS, ANSWERS, flags=TINY_ENCODER),
    "similarity_cos": Data("stsb/stsb-en-train.csv", "stsb/stsb-en-test.csv", 512),
    "similarity_encoder": Data(
        "stsb/stsb-en-train.csv", "stsb/stsb-en-test.csv", 512, TINY_ENCODER
    ),
    "svm_hinge": Data("a9a/a9a", "a9a/a9a.t", 512),
    "tagger_crf": Data("atis/en_atis-ud-train.conllu", "atis/en_atis-ud-test.conllu", 1000),
    "text_encoder": Data("banking77/train.csv", "banking77/test.csv", 513, TINY_ENCODER),
    "text_hsigmoid": Data(WORDNET / "wordnet.train", WORDNET / "wordnet.test", 512),
    "text_softmax": Data("banking77/train.csv", "banking77/test.csv", 513),
}
