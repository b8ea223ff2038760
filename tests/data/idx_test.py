import gzip
import struct

from program import ProgramTest, data, layer, main

MODEL = (
    data("x")
    + data("y")
    + layer("p", "fc", "x", active_type="softmax")
    + layer("cost", "multi-class-cross-entropy", "p", "y")
)
TYPES = {"B": 8, "b": 9, "h": 11, "i": 12, "f": 13, "d": 14}


def idx(code, shape, numbers):
    return struct.pack(
        f">4B{len(shape)}I{len(numbers)}{code}", 0, 0, TYPES[code], len(shape), *shape, *numbers
    )


IMAGES = idx("B", [2, 1, 2], [255, 0, 0, 51])
LABELS = idx("B", [2], [7, 3])


class IdxTest(ProgramTest):
    def train_on(self, path, status=0):
        return self.train(
            MODEL, "", f"--train_data={path}", data_settings='format: "idx"', status=status
        )

    def test_labels_are_found_beside_the_images_or_named(self):
        self.write("set/a-labels-idx1-ubyte", LABELS)
        self.write("set/y", LABELS)
        images = self.write("set/a-images-idx3-ubyte.gz", gzip.compress(IMAGES))
        for path in (images, self.write("set/x", IMAGES) + ",y"):
            self.train_on(path)
            self.assertEqual([line[0] for line in self.predict(IMAGES, "--top_k=1")], ["7", "3"])
        self.assert_near([float(v) for v in self.predict(IMAGES, "--output_layer=x")[1]], [0, 0.2])
        self.train_on("set/x", status=1)
        self.assert_logged('"label"', "features,labels")

    def test_every_type_of_number(self):
        self.write("labels", LABELS)
        for code in "bhifd":
            contents = idx(code, [2, 2], [-3, 100, 0, 1])
            self.train_on(self.write("images", contents))
            self.assertEqual(
                self.predict(contents, "--output_layer=x"), [["-3", "100"], ["0", "1"]]
            )

    def test_damaged_and_mismatched_files(self):
        self.write("labels", LABELS)
        for contents, phrase in (
            (IMAGES[:-1], "promises 4 bytes"),
            (IMAGES[:6], "cut short"),
            (IMAGES + b"\0", "more data after"),
            (b"1 1:1\n", "IDX"),
            (idx("B", [1 << 29, 1 << 29], [1]), "promises"),
            (idx("B", [1, 1 << 20, 1 << 20], []), "size"),
            (idx("f", [2, 1], [1, float("nan")]), "row 2"),
            (idx("B", [3, 1], [1, 2, 3]), "2 labels"),
        ):
            self.train_on(self.write("images", contents), status=1)
            self.assert_logged("images", phrase)
        self.train_on(self.write("images", IMAGES))
        self.predict(idx("B", [1, 3], [1, 2, 3]), status=1)
        self.assert_logged("3 values", "size 2")


if __name__ == "__main__":
    main()
