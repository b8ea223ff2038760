"""What is benchmarked. A new workload is an entry here, a config, and a module in peers/."""

from dataclasses import dataclass
from pathlib import Path

from wordnet import NOUNS

ROOT = Path(__file__).resolve().parent.parent
FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")
WORDNET = ROOT / "build" / "wordnet"
CITEULIKE = "citeulike-a as user,item tables, with a fifth of each user's items held out"


@dataclass(frozen=True)
class Peer:
    """The tool that a user would otherwise pick."""

    name: str
    module: str  # In peers/; it defines train(job) -> Score.
    passes: int
    per_pass: bool = True  # False where its passes are not like ours, as with boosted trees.
    runs_on_gpu: bool = True
    flags: tuple[str, ...] = ()


def pytorch(module: str, passes: int, compiled_passes: int = 0) -> tuple[Peer, Peer]:
    compiled = Peer("torch.compile", module, compiled_passes or passes, flags=("--compile",))
    return Peer("PyTorch", module, passes), compiled


@dataclass(frozen=True)
class Workload:
    config: str  # Relative to the repository.
    metric: str  # A key of "test" in metrics.jsonl.
    peers: tuple[Peer, ...]
    source: str  # Where to get the data.
    # Of a pass's matrix products and direct convolutions. Each layer has three, less the gradient
    # of the data. 0 where sparse rows do the work.
    multiply_adds: int = 0
    # Absolute, or relative to --data_dir. None where the config and the peers know the place.
    train: str | None = None
    test: str | None = None
    # Other files that must exist: absolute, or relative to --data_dir.
    also_needs: tuple[str, ...] = ()

    def missing_files(self, data_dir: Path | None) -> list[str]:
        missing = []
        for name in filter(None, (self.train, self.test, *self.also_needs)):
            path = (data_dir or Path("DATA_DIR")) / name
            if not ((data_dir or path.is_absolute()) and path.exists()):
                missing.append(str(path))
        return missing

    def data_flags(self, data_dir: Path | None) -> list[str]:
        if not (self.train and self.test):
            return []
        folder = data_dir or Path()
        return [f"--train_data={folder / self.train}", f"--test_data={folder / self.test}"]


def implicit(passes: int) -> Peer:
    return Peer("implicit", "bpr_implicit", passes, per_pass=False, runs_on_gpu=False)


def recommender(config: str, negatives: int, peers: tuple[Peer, ...]) -> Workload:
    return Workload(
        config=f"configs/{config}.pbtxt",
        metric="recall@20",
        peers=peers,
        source=CITEULIKE,
        multiply_adds=166_025 * 3 * negatives * 64,
        train="citeulike/train.csv",
        test="citeulike/test.csv",
    )


ALS = Peer("implicit ALS", "als_implicit", passes=15, per_pass=False, runs_on_gpu=False)

WORKLOADS = {
    "mlp": Workload(
        config="configs/fashion_mlp.pbtxt",
        metric="accuracy",
        peers=pytorch("mlp_torch", passes=10),
        multiply_adds=60_000 * (2 * 784 * 256 + 3 * (256 * 128 + 128 * 10)),
        source="Debian's dataset-fashion-mnist",
        train=str(FASHION_MNIST / "train-images-idx3-ubyte.gz"),
        test=str(FASHION_MNIST / "t10k-images-idx3-ubyte.gz"),
    ),
    "cnn": Workload(
        config="configs/fashion_cnn.pbtxt",
        metric="accuracy",
        peers=pytorch("cnn_torch", passes=2, compiled_passes=1),
        multiply_adds=60_000 * (2 * 784 * 32 * 9 + 3 * (196 * 64 * 288 + 3136 * 128 + 128 * 10)),
        source="Debian's dataset-fashion-mnist",
        train=str(FASHION_MNIST / "train-images-idx3-ubyte.gz"),
        test=str(FASHION_MNIST / "t10k-images-idx3-ubyte.gz"),
    ),
    "rank": Workload(
        config="configs/rank_lambda.pbtxt",
        metric="ndcg@10",
        peers=(
            *pytorch("rank_torch", passes=20),
            Peer("LightGBM", "rank_lightgbm", passes=100, per_pass=False, runs_on_gpu=False),
        ),
        source="LightGBM's examples/lambdarank, copied to ranking/ under --data_dir",
        multiply_adds=3005 * (2 * 300 * 64 + 3 * (64 * 32 + 32)),
        train="ranking/rank.train",
        test="ranking/rank.test",
        also_needs=("ranking/rank.train.query", "ranking/rank.test.query"),
    ),
    "rank_attention": Workload(
        config="configs/rank_attention.pbtxt",
        metric="ndcg@10",
        peers=(
            Peer("CatBoost", "rank_catboost", passes=1000, per_pass=False, runs_on_gpu=False),
            Peer("LightGBM", "rank_lightgbm", passes=100, per_pass=False, runs_on_gpu=False),
        ),
        source="Yandex's Internet Mathematics 2009 data, as libsvm with qid",
        train="yandex/train.txt.gz",
        test="yandex/test.txt.gz",
    ),
    "text": Workload(
        config="configs/text_hsigmoid.pbtxt",
        metric="precision@1",
        peers=(Peer("fastText", "text_fasttext", passes=50, per_pass=False, runs_on_gpu=False),),
        source="made from Debian's wordnet-base",
        train=str(WORDNET / "wordnet.train"),
        test=str(WORDNET / "wordnet.test"),
        also_needs=(str(NOUNS),),
    ),
    "recommend_bpr": recommender("recommend_bpr", negatives=64, peers=(implicit(passes=100),)),
    "recommend_softmax": recommender(
        "recommend_softmax",
        negatives=256,
        peers=(Peer("PyTorch", "softmax_torch", passes=6), implicit(passes=300), ALS),
    ),
    "citeulike": Workload(
        config="configs/recommend_accurate.pbtxt",
        metric="recall@20",
        peers=(Peer("EASE", "ease_torch", passes=1, per_pass=False, runs_on_gpu=False),),
        source=CITEULIKE,
        train="citeulike/train.csv",
        test="citeulike/test.csv",
    ),
    "gowalla": Workload(
        config="configs/recommend_accurate.pbtxt",
        metric="recall@20",
        peers=(ALS,),
        source="Gowalla's check-ins as user,item tables, in LightGCN's split",
        train="gowalla/train.csv.gz",
        test="gowalla/test.csv.gz",
    ),
    "beauty": Workload(
        config="configs/recommend_next.pbtxt",
        metric="ndcg@10",
        peers=(Peer("SASRec in PyTorch", "sasrec_torch", passes=15, runs_on_gpu=False),),
        source="Amazon Beauty as user,item,time tables, with each user's last item held out",
        train="beauty/train.csv.gz",
        test="beauty/test.csv.gz",
    ),
}
