"""Installs the build, moves it, and uses it as another project does."""

import json
import math
import re
import unittest
from importlib.util import find_spec
from pathlib import Path

from outside import BUILD, HERE, build_host, build_project, enter_scratch_folder, main, run


def setUpModule():
    global PREFIX, PROGRAM, SHARE, FIND, PLUGIN, BINARY
    PREFIX = enter_scratch_folder() / "moved here"
    run("cmake", "--install", BUILD, "--prefix", "first")
    Path("first").rename(PREFIX)
    PROGRAM, SHARE = PREFIX / "bin/paddle_mini", PREFIX / "share/paddle_mini"
    FIND = f"-DCMAKE_PREFIX_PATH={PREFIX}"
    built = build_project(
        SHARE / "examples/custom_layer", FIND, "-DCMAKE_CXX_VISIBILITY_PRESET=hidden"
    )
    PLUGIN = f"--plugin={built / 'libfocal_loss.so'}"
    BINARY = SHARE / "configs/samples/synthetic_binary.txt"


def train(config, *flags):
    command = (PROGRAM, "train", f"--config={config}", "--save_dir=run", "--overwrite", *flags)
    return json.loads(run(*command, "--threads=1").stdout)


def train_focal(*flags):
    return train("custom_layer/focal.pbtxt", PLUGIN, f"--train_data={BINARY}", *flags)


def predict(rows, *flags):
    Path("rows.txt").write_text(rows)
    return run(PROGRAM, "predict", "--model=run", "--data=rows.txt", *flags).stdout


class Install(unittest.TestCase):
    def test_the_program_uses_the_library_beside_it(self):
        self.assertIn(str(PREFIX), run("ldd", PROGRAM).stdout)
        self.assertGreater(train(SHARE / "configs/rank_lambda.pbtxt")["test"]["ndcg@10"], 0.7)

    def test_the_schema_compiles_a_config(self):
        run(
            *("protoc", "--encode=paddle_mini.TrainerConfig", "proto/trainer_config.proto"),
            input=(SHARE / "configs/svm_hinge.pbtxt").read_text(),
            cwd=SHARE,
            errors="replace",
        )

    def test_only_public_headers_are_installed(self):
        headers = {path.name for path in PREFIX.rglob("*.h")}
        self.assertLess({"c_api.h", "predictor.h", "layer.h", "callback.h"}, headers)
        self.assertFalse({"runner.h", "service.h", "trainer.h", "model.h", "gemm.h"} & headers)

    def test_hosts_and_layers_need_no_other_librarys_headers(self):
        include = PREFIX / "include"
        for source in (include / "paddle_mini/predictor.h", "custom_layer/focal_loss.cc"):
            read = run("c++", "-std=c++20", "-M", f"-I{include}/paddle_mini/plugin", source)
            self.assertNotRegex(read.stdout, "protobuf|glog|dnnl|hwy")

    def test_the_deb_depends_on_each_library_that_it_links(self):
        run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", "package")
        (deb,) = Path("package").glob("paddle-mini_*.deb")
        depends = run("dpkg-deb", "--field", deb, "Depends").stdout
        for library in ("protobuf", "glog", "gflags", "dnnl", "hwy", "gomp", "archive", "zlib"):
            self.assertIn(library, depends)
        run("dpkg-deb", "--extract", deb, "unpacked")
        self.assertIn("hsigmoid", run("unpacked/usr/bin/paddle_mini", "layers").stdout)


class Plugin(unittest.TestCase):
    def test_it_is_listed_and_checked_with_the_rest(self):
        self.assertNotIn("focal_loss", run(PROGRAM, "layers").stdout)
        self.assertIn("focal_loss", run(PROGRAM, "layers", PLUGIN).stdout)
        self.assertIn("gamma", run(PROGRAM, "layers", "focal_loss", PLUGIN).stdout)
        self.assertIn("focal_loss\n", run(PROGRAM, "checkgrad", "--all", PLUGIN).stdout)

    def test_its_cost_follows_the_formula(self):
        Path("net.pbtxt").write_text("""
            layers { name: "x" type: "data" size: 1 } layers { name: "y" type: "data" }
            layers { name: "p" type: "addto" input: "x" active_type: "sigmoid" }
            layers { name: "cost" type: "focal_loss" input: ["p", "y"] }""")
        feed = {"x": {"value": [math.log(3), math.log(3), -200]}, "y": {"ids": [1, 0, 1]}}
        Path("feed.json").write_text(json.dumps({"inputs": feed}))
        probe = run(PROGRAM, "probe", "--config=net.pbtxt", "--feed=feed.json", PLUGIN)
        costs = json.loads(probe.stdout)["outputs"]["cost"]["value"]
        expected = [-(0.25**2) * math.log(0.75), -(0.75**2) * math.log(0.25), 200]
        for found, right in zip(costs, expected, strict=True):
            self.assertAlmostEqual(found, right, places=5)

    def test_its_model_needs_it_and_never_loads_it(self):
        self.assertGreater(train_focal()["train"]["accuracy"], 0.85)
        self.assertEqual(len(predict("1:1\n2:1\n", PLUGIN).split()), 2)
        refused = run(PROGRAM, "predict", "--model=run", "--data=rows.txt", status=1)
        self.assertIn('unknown type "focal_loss"', refused.stderr)
        self.assertNotIn(b"libfocal", Path("run/model.pmodel").read_bytes())

    def test_a_bare_name_is_in_the_working_directory(self):
        run(PROGRAM, "layers", "focal_loss", "--plugin=libfocal_loss.so", cwd="custom_layer/build")

    def test_a_file_that_is_no_plugin_is_an_error(self):
        for path in ("absent.so", "custom_layer/focal.pbtxt", ""):
            refused = run(PROGRAM, "layers", f"--plugin={path}", status=1)
            self.assertIn(f'cannot load the plugin "{path}"', refused.stderr)

    def test_a_plugin_built_for_another_release_is_refused(self):
        current = Path("custom_layer/build/libfocal_loss.so").read_bytes()
        Path("earlier.so").write_bytes(re.sub(rb"B4abi\d", b"B4abi0", current))
        refused = run(PROGRAM, "layers", "--plugin=earlier.so", status=1)
        self.assertIn("built against this version", refused.stderr)

    def test_a_layer_with_a_parameter_passes_the_gradient_check(self):
        gain = PLUGIN.replace("libfocal_loss", "libgain")
        self.assertIn("gain", run(PROGRAM, "checkgrad", "--layer=gain", gain).stdout)

    @unittest.skipUnless(find_spec("onnxruntime"), "onnxruntime is not installed")
    def test_its_onnx_form_computes_what_it_does(self):
        import onnxruntime

        gain = PLUGIN.replace("libfocal_loss", "libgain")
        config = Path("custom_layer/focal.pbtxt").read_text()
        layers = """layers { name: "scaled" type: "gain" input: "features" active_type: "tanh" }
                    layers { name: "chance" type: "fc" input: "scaled" """
        Path("gain.pbtxt").write_text(
            re.sub(r'layers { name: "chance".*"features"', layers, config)
        )
        Path("wide.txt").write_text("1 1:2 3:1\n0 2:1 3:5\n")
        train("gain.pbtxt", PLUGIN, gain, "--train_data=wide.txt", "--set=features.form=dense")
        run(PROGRAM, "export", "--model=run", "--format=onnx", "--output=gain.onnx", PLUGIN, gain)
        session = onnxruntime.InferenceSession("gain.onnx")
        (found,) = session.run(None, {"features": [[0.5, -0.25, 0.125]]})
        expected = float(predict("1:0.5 2:-0.25 3:0.125\n", PLUGIN, gain))
        self.assertAlmostEqual(found.item(), expected, places=5)

    def test_formulas_and_a_composite_need_no_backward_pass(self):
        formulas = PLUGIN.replace("libfocal_loss", "libformulas")
        for name in ("cauchy_loss", "residual"):
            self.assertIn(name, run(PROGRAM, "checkgrad", f"--layer={name}", formulas).stdout)
        Path("net.pbtxt").write_text("""
            layers { name: "x" type: "data" size: 1 }
            layers { name: "target" type: "data" }
            layers { name: "y" type: "addto" input: "x" active_type: "swish" bias: false }
            layers { name: "cost" type: "cauchy_loss" input: ["y", "target"] }""")
        feed = {"x": {"value": [0]}, "target": {"value": [2]}}
        Path("feed.json").write_text(json.dumps({"inputs": feed}))
        probe = run(PROGRAM, "probe", "--config=net.pbtxt", "--feed=feed.json", formulas)
        found = json.loads(probe.stdout)
        self.assertAlmostEqual(found["cost"], math.log(5), places=5)
        self.assertAlmostEqual(found["gradients"]["x"]["value"][0], -4 / 5 / 2, places=5)

    def test_the_other_kinds_register_the_same_way(self):
        others = f"--plugin={build_project(HERE / 'other_kinds', FIND) / 'libother_kinds.so'}"
        report = train("other_kinds/uses_all.pbtxt", others, PLUGIN)
        self.assertEqual(report["pass"], 3)  # The callback.
        self.assertEqual(report["test"]["rows"], 40)  # The reader and the evaluator.
        self.assertEqual(report["test"]["accuracy"], 1)  # The optimiser.


class Host(unittest.TestCase):
    def test_a_c_program_gives_the_programs_labels(self):
        classify = build_project(SHARE / "examples/serve", FIND) / "classify"
        train(SHARE / "configs/text_hsigmoid.pbtxt", "--num_passes=3")
        sample = (SHARE / "configs/samples/synthetic_text.txt").read_text().splitlines()[0]
        text = re.sub(r"__label__\S+", "", sample)
        found = run(classify, "run", text).stdout.split()
        self.assertEqual(found[::2], predict(text, "--top_k=3").split()[::2])
        self.assertEqual(len(found), 6)
        self.assertIn("cannot read the model", run(classify, "absent", text, status=1).stderr)

    def test_a_host_finds_its_own_layer_and_allocates_nothing_once_warm(self):
        host = build_host(FIND) / "host"
        Path("wide.txt").write_text("1 1:2 3:1\n0 2:1 3:5\n")
        Path("table.csv").write_text("a,b,c,label\n1,2,3,1\n3,1,2,0\n")
        sparse = ("--train_data=wide.txt", "--set=features.form=sparse")
        table = ("--train_data=table.csv", "--set=format=csv")
        for flags, ones in (
            (["--train_data=wide.txt", "--set=feeds.features.scaling=standard"], "1:1 2:1 3:1"),
            (sparse, "1:1 2:1 3:1"),
            ([*table, "--set=feeds.features.encoder=numbers"], "a,b,c\n1,1,1"),
        ):
            train_focal(*flags)
            score, allocations = run(host, "run", 3).stdout.split()
            self.assertAlmostEqual(float(score), float(predict(ones, PLUGIN)), places=6)
            self.assertEqual(allocations, "0")


if __name__ == "__main__":
    main()
