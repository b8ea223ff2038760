"""Compressed data reads as the plain file does, or is refused."""

import bz2
import gzip
import io
import lzma
import os
import struct
import subprocess
import tarfile
import time
import zipfile

from program import PROGRAM, ProgramTest, data, layer, main

MODEL = data("x") + data("y") + layer("p", "fc", "x", size=1)
MODEL += layer("cost", "square_error", "p", "y")
FIRST, SECOND = b"1 1:1 2:0.5\n2 1:2\n", b"3 2:4\n4 1:-1 2:7\n"
FEATURES = "1\t0.5\n2\t0\n0\t4\n-1\t7\n"
# Python has no zstd. These are FIRST and SECOND from the zstd program, which adds a checksum.
ZSTD = [
    bytes.fromhex("28b52ffd04589100003120313a3120323a302e350a3220313a320af0cba1b1"),
    bytes.fromhex("28b52ffd04588900003320323a340a3420313a2d3120323a370ad53b2885"),
]


def zstd_of(contents):
    """A frame of raw blocks, with no checksum."""
    blocks = [contents[at : at + 1024] for at in range(0, len(contents), 1024)] + [b""]
    return b"\x28\xb5\x2f\xfd\0\0" + b"".join(
        (len(block) << 3 | (not block)).to_bytes(3, "little") + block for block in blocks
    )


def zip_of(files, method=zipfile.ZIP_DEFLATED):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, contents in files.items():
            archive.writestr(zipfile.ZipInfo(name), contents, method)
    return packed.getvalue()


CODECS = {
    ".gz": gzip.compress,
    ".zst": zstd_of,
    ".bz2": bz2.compress,
    ".xz": lzma.compress,
    ".zip": lambda contents: zip_of({"rows": contents}),
}
FRAMES = {
    "zstd": ZSTD,
    "bzip2": [bz2.compress(FIRST), bz2.compress(SECOND)],
    "xz": [lzma.compress(FIRST), lzma.compress(SECOND)],
    "zip": [zip_of({"rows": FIRST + SECOND})],
}


class CompressionTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.train(MODEL, FIRST + SECOND, "--num_passes=1")

    def read(self, contents, pipe=False):
        """Returns the features, or None if the program refuses the file."""
        path = "-" if pipe else self.write("new.txt", contents)
        done = subprocess.run(
            [PROGRAM, "predict", "--model=run", f"--data={path}", "--output_layer=x"],
            cwd=self.folder,
            input=contents if pipe else b"",
            capture_output=True,
        )
        self.log = done.stderr.decode(errors="replace")
        self.assertIn(done.returncode, (0, 1), self.log)
        self.assertNotIn("Sanitizer", self.log)
        return done.stdout.decode() if done.returncode == 0 else None

    def test_each_codec_is_told_by_content_in_files_and_pipes(self):
        many = b"".join(b"1 1:%d 2:%d\n" % (i, i * i % 9973) for i in range(30000))
        expected = self.read(many)
        self.assertEqual(expected.count("\n"), 30000)
        for pipe in (False, True):
            for suffix, compress in CODECS.items():
                self.assertTrue(self.read(compress(many), pipe) == expected, (suffix, self.log))
                self.assertFalse(self.read(compress(b""), pipe))
                self.assertNotIn("damaged", self.log)
            for frames in FRAMES.values():
                self.assertEqual(self.read(b"".join(frames), pipe), FEATURES, self.log)
        self.assertEqual(self.read(b"P*M\x18\1\0\0\0x" + b"".join(ZSTD)), FEATURES)

    def test_a_pipe_may_bring_the_first_bytes_one_by_one(self):
        packed = bz2.compress(FIRST + SECOND)
        with subprocess.Popen(
            [PROGRAM, "predict", "--model=run", "--data=-", "--output_layer=x"],
            cwd=self.folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        ) as process:
            for at in range(12):
                os.write(process.stdin.fileno(), packed[at : at + 1])
                time.sleep(0.02)
            self.assertEqual(process.communicate(packed[12:])[0].decode(), FEATURES)

    def test_text_that_starts_like_a_codec_is_text(self):
        for label in (b"BZh9", b"PK", b"P*M"):
            self.assertEqual(self.read(label + b" 1:3\n"), "3\t0\n")

    def test_damage_never_gives_other_rows(self):
        step = int(os.environ.get("PM_BIT_STEP", 29))
        for codec, frames in FRAMES.items():
            whole = b"".join(frames)
            for pipe in (False, True) if codec == "zip" else (False,):
                for bit in range(0, 8 * len(whole), step):
                    damaged = bytearray(whole)
                    damaged[bit // 8] ^= 1 << bit % 8
                    self.assertIn(self.read(bytes(damaged), pipe), (None, FEATURES), (codec, bit))
                # A cut between frames leaves a valid file, and a shorter one seems unpacked.
                for size in set(range(10, len(whole), step // 4 + 1)) - {len(frames[0])}:
                    found = self.read(whole[:size], pipe)
                    if not (pipe and found == FEATURES):  # Only the zip's list of files is cut.
                        self.assertIsNone(found, (codec, size))
                        self.assert_logged(f"the {codec} data is damaged or cut short")
            if codec != "zip":
                self.assertIsNone(self.read(whole + b"5 1:1\n"), codec)

    def test_damage_is_not_blamed_on_the_text(self):
        packed = zip_of({"rows": FIRST * 20000}, zipfile.ZIP_STORED)
        for wrong in (b"2:\xb0.5", b"2;0.5"):
            self.assertIsNone(self.read(packed.replace(b"2:0.5", wrong, 1)))
            self.assert_logged("the zip data is damaged")

    def test_a_zstd_window_that_is_too_large_is_named(self):
        self.assertIsNone(self.read(zstd_of(FIRST).replace(b"\xfd\0\0", b"\xfd\0\xa0")))
        self.assert_logged("too much memory", "unpack it first")

    def test_folders_and_what_macos_adds_to_a_zip_are_passed_over(self):
        files = {"d/": b"", "d/.DS_Store": b"\0", "d/é": FIRST + SECOND, "__MACOSX/d/._é": b"\0"}
        for pipe in (False, True):
            self.assertEqual(self.read(zip_of(files), pipe), FEATURES, self.log)

    def test_other_archives_are_named(self):
        tar = io.BytesIO()
        with tarfile.open(fileobj=tar, mode="w") as archive:
            archive.add(self.folder / "train.txt", "train.txt")
        locked = bytearray(zip_of({"rows": FIRST}))
        locked[6] |= 1
        locked[locked.index(b"PK\1\2") + 8] |= 1
        for contents, phrase in (
            (zip_of({"a": FIRST, "b": SECOND}), 'several files, such as "a" and "b"'),
            (zip_of({"d/": b""}), "holds no file"),
            (zip_of({}), "holds no file"),
            (zip_of({"[Content_Types].xml": b"<a/>", "xl/workbook.xml": b"<b/>"}), ".xlsx"),
            (bytes(locked), "encrypted"),
            (tar.getvalue(), "tar archive"),
            (gzip.compress(tar.getvalue()), "tar archive"),
            (lzma.compress(tar.getvalue()), "tar archive"),
        ):
            for pipe in (False, True):
                self.assertIsNone(self.read(contents, pipe), phrase)
                self.assert_logged(phrase)
        self.read(zip_of({"README": b"Not rows at all.\n", "rows": FIRST}))
        self.assert_logged("several files")
        self.train(MODEL, tar.getvalue(), data_settings='format: "idx"', status=1)
        self.assert_logged("tar archive")

    def test_files_beside_the_data_may_be_compressed_too(self):
        images = b"\0\0\x08\x02" + struct.pack(">II", 2, 1) + b"\1\2"
        labels = b"\0\0\x08\x01" + struct.pack(">I", 2) + b"\7\3"
        for suffix, compress in CODECS.items():
            self.write(f"{suffix}/a.weight{suffix}", compress(b"5\n6\n"))
            found = self.predict(compress(FIRST), "--id_column=weight", name=f"{suffix}/a{suffix}")
            self.assertEqual([row[0] for row in found], ["5", "6"])
        self.train(
            MODEL,
            images,
            f"--train_data=train.txt,{self.write('y', labels)}",
            data_settings='format: "idx"',
        )
        for suffix, compress in CODECS.items():
            self.write(f"{suffix}/labels{suffix}", compress(labels))
            name = f"{suffix}/images{suffix}"
            found = self.predict(compress(images), "--id_column=label", name=name)
            self.assertEqual([row[0] for row in found], ["7", "3"])


if __name__ == "__main__":
    main()
