"""What the tests of streaming and of ranks share: data of every format, and comparing runs."""

import json
import random

from program import ROOT, ProgramTest, data, layer

# Long enough that a few thousand rows fill several pieces of a stream.
PADDING = "x" * 600


def libsvm_rows(count, queries=False):
    draw = random.Random(1)
    for row in range(count):
        grade = draw.randrange(3)
        qid = f" qid:{row // 7}" if queries else ""
        far = 3 + row * 20 // count  # Later rows have features that earlier ones lack.
        yield f"{grade}{qid} 1:{grade + draw.gauss(0, 1):.3f} {far}:{row % 9} # {PADDING}\n"


def csv_rows(count):
    draw = random.Random(2)
    for row in range(count):
        size = draw.gauss(row / count, 1)
        note = f'"{PADDING}\n{row}"' if row % 5 == 0 else PADDING
        yield f"{size:.4f},c{row * 30 // count},{note},{int(size > 0.5)}\n"


def fasttext_rows(count):
    draw = random.Random(3)
    for row in range(count):
        label = draw.randrange(2 + row * 6 // count)
        yield f"__label__{label} w{label} v{row * 50 // count} {PADDING}\n"


def conll_rows(count):
    draw = random.Random(4)
    for row in range(count):
        words = [draw.randrange(3 + row * 20 // count) for _ in range(1 + row % 3)]
        yield "".join(f"w{word} {PADDING[:300]} t{word % 3}\n" for word in words) + "\n"


def classifier(*inputs, cost="multi-class-cross-entropy"):
    return (
        "".join(data(name) for name in (*inputs, "label"))
        + layer("h", "fc", *inputs, size=5, active_type="tanh", drop_rate=0.2)
        + layer("p", "fc", "h", **({} if cost == "crf" else {"active_type": "softmax"}))
        + layer("cost", cost, "p", "label")
    )


RANKER = (
    data("x")
    + data("label")
    + layer("s", "fc", "x", size=1)
    + layer("cost", "lambda_cost", "s", "label")
)

# The model, its data settings, its rows, and a file's header.
JOBS = {
    "libsvm": (classifier("x"), 'feeds { layer: "x" scaling: "standard" }', libsvm_rows, ""),
    "libsvm queries": (RANKER, "", lambda count: libsvm_rows(count, queries=True), ""),
    "csv": (
        classifier("size", "kind"),
        'feeds { layer: "size" encoder: "numbers" bins: 4 }'
        'feeds { layer: "kind" encoder: "categories" }',
        csv_rows,
        "size,kind,note,label\n",
    ),
    "fasttext": (
        classifier("text") + 'evaluators { type: "precision@1" }',
        'feeds { layer: "text" idf: true word_ngrams: 2 buckets: 50000 }',
        fasttext_rows,
        "",
    ),
    "conll": (classifier("word", cost="crf"), "", conll_rows, ""),
}


class WideTest(ProgramTest):
    def write_job(self, name, count=4200, parts=3):
        """Writes net.pbtxt, all.txt, and the same rows as part0.txt and so on."""
        model, settings, make_rows, header = JOBS[name]
        rows = list(make_rows(count))
        self.write("all.txt", header + "".join(rows))
        for part in range(parts):
            begin, end = (count * edge**2 // parts**2 // 7 * 7 for edge in (part, part + 1))
            self.write(f"part{part}.txt", header + "".join(rows[begin:end]))
        self.write(
            "net.pbtxt",
            f"model_config {{ {model} }} num_passes: 2 threads: 1\n"
            'opt_config { learning_method: "adagrad" learning_rate: 0.1 batch_size: 50 }\n'
            f'data_config {{ format: "{name.split()[0]}" train_data: "all.txt" {settings} }}',
        )

    def passes(self, folder):
        lines = (self.folder / folder / "metrics.jsonl").read_text().splitlines()
        return [json.loads(line) | {"train_seconds": 0} for line in lines]

    def outcome(self, folder):
        return self.passes(folder), (self.folder / folder / "model.pmodel").read_bytes()

    def assert_same_metrics(self, folder, other, tolerance, parts=("train", "valid", "test")):
        for ours, theirs in zip(self.passes(folder), self.passes(other), strict=True):
            self.assertEqual(ours.keys(), theirs.keys())
            for part in set(parts) & ours.keys():
                self.assertEqual(ours[part].keys(), theirs[part].keys())
                self.assert_near(list(ours[part].values()), list(theirs[part].values()), tolerance)


def shipped(name):
    return f"--config={ROOT}/configs/{name}.pbtxt"
