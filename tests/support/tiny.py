"""The tiny random encoders of tests/fixtures, and what sentence-transformers makes of them."""

import json
import shutil
import struct

from program import ROOT, ProgramTest

FIXTURES = ROOT / "tests/fixtures"
ENCODER, CROSS_ENCODER = FIXTURES / "tiny_encoder", FIXTURES / "tiny_cross_encoder"
EXPECTED = json.loads((FIXTURES / "tiny_encoders.json").read_text())


def json_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def flat(rows):
    return [float(value) for row in rows for value in row]


def read_tensors(path):
    """Each name's type, shape and bytes."""
    contents = path.read_bytes()
    start = 8 + struct.unpack_from("<Q", contents)[0]
    return {
        name: (own["dtype"], own["shape"], contents[start:][slice(*own["data_offsets"])])
        for name, own in json.loads(contents[8:start]).items()
        if name != "__metadata__"
    }


def write_tensors(path, tensors):
    header, body = {}, b""
    for name, (kind, shape, own) in tensors.items():
        offsets = [len(body), len(body) + len(own)]
        header[name] = {"dtype": kind, "shape": shape, "data_offsets": offsets}
        body += own
    text = json.dumps(header).encode()
    path.write_bytes(struct.pack("<Q", len(text)) + text + body)


class EncoderTest(ProgramTest):
    def copy(self, source=ENCODER):
        shutil.rmtree(self.folder / "copy", ignore_errors=True)
        return shutil.copytree(source, self.folder / "copy")

    def import_model(self, folder=ENCODER, *flags, status=0):
        command = ["import", f"--pretrained={folder}", "--save_dir=run", "--overwrite"]
        self.run_program(*command, *flags, status=status)

    def lines(self, *args, **options):
        return [line.split("\t") for line in self.run_program(*args, **options).splitlines()]

    def embed(self, texts=EXPECTED["texts"], *flags):
        self.write("texts.jsonl", json_lines({"text": text} for text in texts))
        found = self.lines("embed", "--model=run", "--data=texts.jsonl", *flags)
        return [list(map(float, row)) for row in found]

    def score_pairs(self):
        rows = json_lines({"query": left, "document": right} for left, right in EXPECTED["pairs"])
        return flat(self.predict(rows, name="pairs.jsonl"))
