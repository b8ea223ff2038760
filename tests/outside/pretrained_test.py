"""Real models from Hugging Face, beside tokenizers and sentence-transformers.

It downloads them, so only `./dev test pretrained` runs it. If PM_TEXTS names a folder, each line of
each file under it is tokenised too.
"""

import gzip
import os
import random
import sys
import unicodedata
import unittest
import warnings
from pathlib import Path

import torch
from huggingface_hub import snapshot_download
from numpy.testing import assert_allclose
from outside import HERE, import_package, main, run
from sentence_transformers import CrossEncoder, SentenceTransformer
from tokenizers import Tokenizer

from tiny import EXPECTED, json_lines

MINILM, E5 = "sentence-transformers/all-MiniLM-L6-v2", "intfloat/e5-small-v2"
CROSS, CASED = "cross-encoder/ms-marco-MiniLM-L6-v2", "google-bert/bert-base-multilingual-cased"
TEXTS = [
    *EXPECTED["texts"],
    "How do I bake sourdough bread at home?",
    "Mitochondria divide. " * 200,
]
PAIRS = list(zip(TEXTS, TEXTS[1:] + TEXTS[-1:], strict=True))


def setUpModule():
    global pm
    pm = import_package()
    warnings.simplefilter("ignore")


def program(*args):
    return run(sys.executable, "-m", "paddle_mini", *args).stdout


def awkward_texts():
    """Every code point inside a word, and random runs of marks, spaces and the like."""
    letters = [chr(code) for code in range(1, 0x110000) if not 0xD800 <= code < 0xE000]
    for first in range(0, len(letters), 64):
        yield " ".join(f"a{letter}b" for letter in letters[first : first + 64])
    kinds = {}
    for letter in letters[:0x20000]:
        kinds.setdefault(unicodedata.category(letter), []).append(letter)
    pools = [*kinds.values(), *[kinds["Mn"][:200], "aeiOU ", ["[SEP]", "[MASK]", "##"]] * 6]
    draw = random.Random(1)
    for _ in range(50_000):
        yield "".join(draw.choice(pool) for pool in draw.choices(pools, k=12))


def given_texts():
    for path in sorted(Path(os.environ["PM_TEXTS"]).rglob("*")) if "PM_TEXTS" in os.environ else []:
        if path.is_file():
            with (gzip.open if path.suffix == ".gz" else open)(
                path, "rt", errors="replace"
            ) as lines:
                yield from lines


class Pretrained(unittest.TestCase):
    def test_token_ids(self):
        texts = [*awkward_texts(), *given_texts()]
        Path("texts.jsonl").write_text(json_lines({"text": text} for text in texts))
        for name in (MINILM, CASED):
            pm.import_model(name, "run", max_length=512, overwrite=True)
            tokenizer = Tokenizer.from_pretrained(name)
            tokenizer.no_padding()
            tokenizer.enable_truncation(512)
            found = program("predict", "--model=run", "--data=texts.jsonl", "--output_layer=text")
            wrong = [
                text
                for text, line in zip(texts, found.splitlines(), strict=True)
                if list(map(int, line.split())) != tokenizer.encode(text).ids
            ]
            self.assertEqual(list(map(ascii, wrong[:5])), [], f"{len(wrong)} differ under {name}")

    def test_vectors(self):
        for name in (MINILM, E5):
            theirs = SentenceTransformer(name, device="cpu")
            theirs.save("saved")
            for source in (name, "saved"):
                ours = pm.import_model(source, "run", overwrite=True)
                assert_allclose(ours.embed(TEXTS), theirs.encode(TEXTS), rtol=0, atol=1e-4)

    def test_sixteen_bit_weights(self):
        for dtype in (torch.float16, torch.bfloat16):
            theirs = SentenceTransformer(MINILM, device="cpu").to(dtype)
            theirs.save("half")
            ours = pm.import_model("half", "run", overwrite=True)
            assert_allclose(ours.embed(TEXTS), theirs.float().encode(TEXTS), rtol=0, atol=1e-4)

    def assert_same_logits(self, name):
        ours = pm.Model("run").predict(
            dict(zip(("query", "document"), map(list, zip(*PAIRS, strict=True)), strict=True))
        )
        theirs = CrossEncoder(name, device="cpu").predict(PAIRS)
        assert_allclose(ours[:, 0], theirs, rtol=0, atol=1e-4)

    def test_logits(self):
        pm.import_model(CROSS, "run", overwrite=True)
        self.assert_same_logits(CROSS)

    def tune_and_export(self, config, name, **settings):
        settings |= {"save_dir": "run", "overwrite": True, "verbose": False, "num_passes": 1}
        pm.train(pm.CONFIGS / f"{config}.pbtxt", pretrained=name, **settings)
        program("export", "--model=run", "--format=huggingface", "--save_dir=out", "--overwrite")

    def test_what_is_exported_loads(self):
        prefixes = {"feeds.query.prefix": "query: ", "feeds.document.prefix": "passage: "}
        self.tune_and_export("search_encoder", E5, **prefixes)
        ours, theirs = pm.Model("run"), SentenceTransformer("out", device="cpu")
        assert_allclose(ours.embed(TEXTS), theirs.encode_query(TEXTS), rtol=0, atol=1e-4)
        assert_allclose(
            ours.embed(TEXTS, "document"), theirs.encode_document(TEXTS), rtol=0, atol=1e-4
        )
        self.tune_and_export("rerank_encoder", CROSS)
        self.assert_same_logits("out")

    def test_the_manuals_examples(self):
        for name in (MINILM, CROSS):
            files = ["*.json", "*.txt", "*.safetensors"]
            snapshot_download(name, local_dir=f"models/{Path(name).name}", allow_patterns=files)
        command = (sys.executable, "-B", HERE / "manual_test.py", "Pretrained")
        run(*command, env=os.environ | {"PM_PRETRAINED": "models"})

    def test_other_architectures_are_refused_by_name(self):
        for name, kind in (
            ("sentence-transformers/all-mpnet-base-v2", "mpnet"),
            ("FacebookAI/roberta-base", "roberta"),
        ):
            with self.assertRaisesRegex(pm.Error, f'model_type is "{kind}"'):
                pm.import_model(snapshot_download(name, allow_patterns="*.json"), "never")


if __name__ == "__main__":
    main()
