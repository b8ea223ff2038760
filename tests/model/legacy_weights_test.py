import contextlib
import gzip
import io
import json
import math
import struct
import tarfile
import zlib

from program import ProgramTest, main

# As legacy's front end writes a model.
MODEL = """
type: "nn"
layers { name: "x" type: "data" size: 3 active_type: "" }
layers { name: "probs" type: "fc" size: 2 active_type: "softmax" bias_parameter_name: "_probs.wbias"
         inputs { input_layer_name: "x" input_parameter_name: "_probs.w0" } }
layers { name: "label" type: "data" size: 2 active_type: "" }
layers { name: "cost" type: "multi-class-cross-entropy" size: 1 active_type: "" coeff: 1.0
         inputs { input_layer_name: "probs" } inputs { input_layer_name: "label" } }
parameters { name: "_probs.w0" size: 6 initial_std: 0.57 dims: 3 dims: 2 initial_smart: true }
parameters { name: "_probs.wbias" size: 2 initial_std: 0.0 dims: 1 dims: 2 }
input_layer_names: "x" input_layer_names: "label" output_layer_names: "cost"
"""
WEIGHTS = {"_probs.w0": [1, 0, 0, 2, 0.5, -1], "_probs.wbias": [0, 0.25]}
ROWS = "0 1:1 3:2\n1 2:1\n"
CHANCES_OF_1 = [1 / (1 + math.exp(2 + 1.75)), 1 / (1 + math.exp(-2.25))]


def parameter_file(values, layout=0, kind="f"):
    header = struct.pack("<iIQ", layout, struct.calcsize(kind), len(values))
    return header + struct.pack(f"<{len(values)}{kind}", *values)


class LegacyWeightsTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.write("net.pbtxt", f'model_config {{ {MODEL} }} data_config {{ format: "libsvm" }}')
        self.write("rows.txt", ROWS)
        self.files = {name: parameter_file(values) for name, values in WEIGHTS.items()}

    def pass_folder(self):
        for name, contents in self.files.items():
            self.write(f"output/pass-00000/{name}", contents)
        return "output/pass-00000"

    def tar(self, mode):
        with tarfile.open(self.folder / "weights.tar", mode) as archive:
            for name, contents in self.files.items():
                for member, body in ((name, contents), (f"{name}.protobuf", b"\n\x01w")):
                    info = tarfile.TarInfo(member)
                    info.size = len(body)
                    archive.addfile(info, io.BytesIO(body))
        return "weights.tar"

    def chances(self, weights, *flags, status=0):
        self.write("new.txt", "1:1 3:2\n2:1\n")
        flags = ["--config=net.pbtxt", f"--init_model_path={weights}", "--data=new.txt", *flags]
        lines = self.run_program("predict", *flags, status=status).splitlines()
        return [float(line.split("\t")[1]) for line in lines]

    def test_a_pass_folder_or_a_tar_predicts_without_labels(self):
        self.assert_near(self.chances(self.pass_folder()), CHANCES_OF_1)
        self.assert_logged("count from 1")
        for mode in ("w", "w:gz", "w:xz"):
            self.assert_near(self.chances(self.tar(mode)), CHANCES_OF_1)

    def test_a_gzipped_tar_with_a_flipped_bit_is_refused(self):
        packed = gzip.compress((self.folder / self.tar("w")).read_bytes())
        # gzip's checksum leaves out its ten bytes of header, and the bits that pad its last block.
        for at in (*range(10, len(packed) - 9, 3), len(packed) - 5, len(packed) - 1):
            damaged = bytearray(packed)
            damaged[at] ^= 1 << at % 8
            with contextlib.suppress(OSError, EOFError, zlib.error):
                if gzip.decompress(damaged):
                    continue  # The bit chose another copy of the same bytes.
            self.chances(self.write("flipped.tar.gz", damaged), status=1)
            self.assert_logged("flipped.tar.gz: the gzip data is damaged")

    def test_doubles_and_transposed_weights_are_read(self):
        self.files["_probs.w0"] = parameter_file([1, 0, 0.5, 0, 2, -1], layout=1, kind="d")
        self.assert_near(self.chances(self.pass_folder()), CHANCES_OF_1)

    def test_a_bare_config_tests_as_with_legacys_flags(self):
        self.write("bare.protostr", MODEL)
        flags = ["--config=bare.protostr", "--set=format=libsvm", "--test_data=rows.txt"]
        output = self.run_program("--job=test", *flags, f"--init_model_path={self.pass_folder()}")
        cost = -(math.log(1 - CHANCES_OF_1[0]) + math.log(CHANCES_OF_1[1])) / 2
        self.assert_near([json.loads(output)[name] for name in ("cost", "accuracy")], [cost, 1])

    def test_no_passes_make_a_model_whose_export_is_the_same_folder(self):
        flags = ["--train_data=rows.txt", "--num_passes=0", "--save_dir=run"]
        self.run_program(
            "train", "--config=net.pbtxt", f"--init_model_path={self.tar('w')}", *flags
        )
        self.assert_near([float(row[1]) for row in self.predict(ROWS)], CHANCES_OF_1)
        export = ["export", "--model=run", "--format=legacy", "--save_dir=out/pass-00000"]
        self.run_program(*export)
        written = {
            path.name: path.read_bytes() for path in (self.folder / "out/pass-00000").iterdir()
        }
        self.assertEqual(set(written), {*self.files, "done", "path.txt", "model.pbtxt"})
        self.assertEqual({name: written[name] for name in self.files}, self.files)
        self.run_program("show", "--config=out/pass-00000/model.pbtxt")
        self.run_program(*export, status=1)
        self.assert_logged("has files in it")

    def test_training_goes_on_from_them(self):
        flags = ["--train_data=rows.txt", "--set=learning_rate=1e-9", "--save_dir=run"]
        self.run_program(
            "train", "--config=net.pbtxt", f"--init_model_path={self.pass_folder()}", *flags
        )
        self.assert_near([float(row[1]) for row in self.predict(ROWS)], CHANCES_OF_1)

    def test_scaling_is_never_fitted_on_the_file_to_predict(self):
        self.chances(self.pass_folder(), "--set=feeds.x.scaling=standard", status=1)
        self.assert_logged("its scaling has to be", "train_data")

    def test_a_bad_file_is_named(self):
        good = self.files["_probs.w0"]
        for contents, complaint in (
            (good[:-1], "cut short"),
            (b"", "does not start"),
            (parameter_file([0] * 6, layout=2), "does not start"),
            (parameter_file([0] * 5), "5 values, but the config needs 3 x 2"),
            (struct.pack("<iIQ", 0, 4, 2**63), "but the config needs"),
            (parameter_file([math.nan] * 6), "finite"),
        ):
            self.files["_probs.w0"] = contents
            for weights in (self.pass_folder(), self.tar("w")):
                self.chances(weights, status=1)
                self.assert_logged(f'{weights}: "_probs.w0": ', complaint)

    def test_a_wrong_path_is_named(self):
        self.pass_folder()
        self.chances("output", status=1)
        self.assert_logged("such as output/pass-00000")
        self.chances("rows.txt", status=1)
        self.assert_logged("rows.txt: cannot read the weights")
        self.files["_prob.w0"] = self.files.pop("_probs.w0")
        self.chances(self.tar("w"), status=1)
        self.assert_logged('lacks the parameter "_probs.w0"', '"_prob.w0"')

    def test_a_parameters_name_cannot_leave_the_folder(self):
        self.write("net.pbtxt", MODEL.replace("_probs.w0", "../w"))
        flags = ["--set=format=libsvm", "--set=learning_rate=1", "--train_data=rows.txt"]
        self.run_program("train", "--config=net.pbtxt", "--save_dir=run", *flags)
        self.run_program("export", "--model=run", "--save_dir=pass", status=1)
        self.assert_logged('"../w"', "Rename")
        self.assertFalse((self.folder / "pass").exists())


if __name__ == "__main__":
    main()
