"""Runs an exported model in ONNX Runtime, with no paddle_mini. It is meant to be ported.

usage: python predict_with_onnx.py model.onnx < rows.jsonl

It needs onnxruntime, and also xxhash for hashed features and tokenizers for a BERT encoder.
docs/onnx.md explains each input. Give it numbers without units, and times in ISO 8601.
"""

import json
import math
import re
import sys
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

Row = dict[str, Any]
Inputs = dict[str, NDArray[Any]]

SPARE_ROWS = 1024
MISSING = {"?", "na", "n/a", "#n/a", "#na", "nan", "-nan", "null", "<na>", "none", "\\n"}
# A face, the minus of -5 or of the grade A-, and the point of .NET.
SIGN = r"[:;]-?[()]|(?<![^ ])-(?=[0-9])|(?<![^ ]{2})(?<=[a-z])-(?![^ ])|(?<![^ ])\.(?=[a-z])"


def kind_of(letter: str) -> str:
    """L for a letter, S for a symbol, W for a word of one character, or a space."""
    category = unicodedata.category(letter)
    if letter.isascii():
        return "L" if letter.isalnum() else "S" if letter in "#$%&*+<=>@|~" else " "
    if category[0] not in "LMN":
        return {"So": "W", "Sm": "S", "Sc": "S"}.get(category, " ")
    return "W" if 0x3040 <= ord(letter) <= 0x9FFF or 0x20000 <= ord(letter) <= 0x3FFFF else "L"


def words_of(text: str) -> list[str]:
    text = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())
    text = "".join(letter for letter in text if unicodedata.category(letter) != "Cf")
    runs = re.finditer("L+|S+|W", "".join(map(kind_of, text)))
    spans = sorted(found.span() for found in (*runs, *re.finditer(SIGN, text)))
    return [text[start:end] for start, end in spans]


def name_of(value: object, column: Row) -> str:
    """How the vocabulary writes an id or a category."""
    by_value = column.get("by_value")
    if isinstance(value, bool):
        return str(int(value) if by_value else value)
    if isinstance(value, str) and by_value:
        with suppress(ValueError):
            value = float(value) if abs(float(value)) < 2**53 else value
    if isinstance(value, float) and abs(value) < 2**53 and (by_value or value.is_integer()):
        return np.format_float_positional(value + 0.0, trim="-")
    return "" if value is None else str(value).strip()


def is_missing(value: object) -> bool:
    text = "" if value is None else str(value).strip()
    return text in ("", "NaT") or text.lower() in MISSING


def numbers_of(value: Any, column: Row) -> list[float]:  # noqa: ANN401
    if is_missing(value):
        return [math.nan] * int(column.get("width", 1))
    if column["type"] == "time":
        time = datetime.fromisoformat(value.replace("Z", "+00:00"))
        return [time.replace(tzinfo=time.tzinfo or timezone.utc).timestamp()]
    return [float(entry) for entry in (value if isinstance(value, list) else [value])]


def padded(lists: Sequence[Sequence[Any]], filler: float) -> NDArray[Any]:
    """Each item of a list is a number, or a list of numbers that is padded too."""
    steps = max(1, *map(len, lists))
    items = [item for own in lists for item in own]
    inner = (max(1, *map(len, items)),) if items and isinstance(items[0], list) else ()
    array = np.full((len(lists), steps, *inner), filler, dtype=np.float64)
    for row, own in enumerate(lists):
        for step, item in enumerate(own):
            array[(row, step, slice(len(item))) if inner else (row, step)] = item
    return array


class Feed:
    """Makes the inputs that one entry of NAME.vocab.json describes."""

    def __init__(self, entry: Row, model: Path) -> None:
        self.entry, self.columns = entry, entry["columns"]
        self.ids = {name: index for index, name in enumerate(entry.get("vocabulary", []))}
        self.used_buckets = {bucket: i for i, bucket in enumerate(entry.get("used_buckets", []))}
        self.unknown = self.ids.get(entry.get("unknown_word"), -1)
        if entry["encoder"].startswith("wordpiece"):
            from tokenizers import Tokenizer

            loaded = Tokenizer.from_file(str(model.with_suffix(".tokenizer.json")))
            self.tokenizer = loaded.compile() if hasattr(loaded, "compile") else loaded  # From 1.0.

    def hash(self, text: str, seed: int = 0) -> int:
        import xxhash

        return int(xxhash.xxh3_64_intdigest(text.encode(), seed))

    def id_of_hash(self, value: int) -> int:
        bucket: int = value % self.entry["buckets"]
        if "used_buckets" not in self.entry:
            return len(self.ids) + bucket
        if bucket in self.used_buckets:
            return len(self.ids) + SPARE_ROWS + self.used_buckets[bucket]
        return len(self.ids) + bucket % SPARE_ROWS

    def categories(self, values: list[Any]) -> Iterator[int]:
        for place, (value, column) in enumerate(zip(values, self.columns, strict=True)):
            for item in (value or [None]) if isinstance(value, list) else [value]:
                name = f"{column['name']}={'' if is_missing(item) else name_of(item, column)}"
                if "buckets" in self.entry:
                    yield self.id_of_hash(self.hash(name))
                else:
                    yield self.ids.get(name, len(self.ids) + place)

    def bag(self, text: str) -> Iterator[int]:
        words = words_of(text)
        shortest, longest = self.entry.get("char_ngrams", (0, 0))
        for last, word in enumerate(words):
            yield self.ids.get(word, -1)
            marked = f"<{word}>"
            for length in range(max(shortest, 1), longest + 1):
                for start in range(len(marked) - length + 1):
                    yield self.id_of_hash(self.hash(marked[start : start + length]))
            seed = 1
            for back in range(min(self.entry.get("word_ngrams", 0), last + 1)):
                seed = self.hash(words[last - back], seed)
                if back > 0:
                    yield self.id_of_hash(seed)

    def encode(self, row: Row) -> list[Any]:
        """A value for each of the inputs."""
        values: list[Any] = [row.get(column["name"]) for column in self.columns]
        texts = [str(value or "") for value in values]
        encoder = self.entry["encoder"]
        if encoder == "features" and len(self.entry["inputs"]) == 2:
            first = self.entry["first_index"]
            return [[int(index) - first for index in values[0]], list(values[0].values())]
        if encoder == "features" and isinstance(values[0], dict):
            indices = np.arange(self.entry["width"]) + self.entry["first_index"]
            return [[values[0].get(str(index), 0) for index in indices]]
        if encoder in ("features", "numbers"):
            pairs = zip(values, self.columns, strict=True)
            return [[number for value, column in pairs for number in numbers_of(value, column)]]
        if encoder == "ids":
            return [self.ids.get(name_of(values[0], self.columns[0]), self.unknown)]
        if encoder == "categories":
            return [list(self.categories(values))]
        if encoder == "text":
            return [[index for text in texts for index in self.bag(text)]]
        if encoder in ("words", "tokens"):
            steps = words_of(texts[0]) if encoder == "words" else texts[0].split()
            steps = values[0] if isinstance(values[0], list) else steps
            ids = [self.ids.get(str(step), self.unknown) if self.ids else step for step in steps]
            return [ids or [self.unknown]]
        texts[0] = self.entry["prefix"] + texts[0]
        (tokens,) = self.tokenizer.encode_batch([tuple(texts) if len(texts) == 2 else texts[0]])
        return [tokens.type_ids if encoder == "wordpiece_segments" else tokens.ids]

    def inputs(self, rows: Sequence[Row]) -> Inputs:
        has_steps_in_cell = re.match("word|tokens", self.entry["encoder"])
        if "history_length" in self.entry:
            sequences = [row["history"][-self.entry["history_length"] :] for row in rows]
        elif "mask" in self.entry and not has_steps_in_cell:
            sequences = [list(rows)]  # The documents of one query.
        else:
            sequences = []
        inputs = {}
        for place, name in enumerate(self.entry["inputs"]):
            if sequences:
                lists = [[self.encode(step)[place] for step in own] for own in sequences]
            else:
                lists = [self.encode(row)[place] for row in rows]
            is_ragged = len({np.shape(own) if not sequences else None for own in lists}) > 1
            is_full = not (sequences or is_ragged or "mask" in self.entry)
            inputs[name] = np.array(lists) if is_full else padded(lists, -1)
        if "mask" in self.entry:
            inputs[self.entry["mask"]] = padded([[1] * len(own) for own in lists], 0)
        return inputs


class OnnxModel:
    def __init__(self, path: str | Path) -> None:
        path = Path(path)
        self.session = onnxruntime.InferenceSession(str(path))
        self.about = json.loads(path.with_suffix(".vocab.json").read_text(encoding="utf-8"))
        self.feeds = [Feed(entry, path) for entry in self.about["feeds"]]

    def predict(self, rows: Sequence[Row]) -> NDArray[Any]:
        """A row for a recommender's user tower has "history": the items' rows, oldest first."""
        made = {name: array for feed in self.feeds for name, array in feed.inputs(rows).items()}
        types = {"tensor(float)": "float32", "tensor(double)": "float64", "tensor(int64)": "int64"}
        inputs = {
            own.name: made[own.name].astype(types[own.type]) for own in self.session.get_inputs()
        }
        return np.asarray(self.session.run(["output"], inputs)[0])


if __name__ == "__main__":
    output = OnnxModel(sys.argv[1]).predict([json.loads(line) for line in sys.stdin])
    np.savetxt(sys.stdout, output.reshape(-1, output.shape[-1]), fmt="%.6g", delimiter="\t")
