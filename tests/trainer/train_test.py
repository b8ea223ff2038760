import contextlib
import json
import os
import pty
import resource
import subprocess

from program import PROGRAM, ROOT, ProgramTest, data, layer, main

RANKING = f"--config={ROOT}/configs/rank_lambda.pbtxt"
SAMPLE = f"{ROOT}/configs/samples/synthetic_rank"
LINE = (
    data("x") + data("y") + layer("p", "fc", "x", size=1) + layer("cost", "square_error", "p", "y")
)


class TrainTest(ProgramTest):
    def rank(self, *flags, **options):
        return self.run_program(
            "train", RANKING, "--save_dir=run", "--overwrite", *flags, **options
        )

    def passes(self):
        return [
            json.loads(line)
            for line in (self.folder / "run/metrics.jsonl").read_text().splitlines()
        ]

    def model(self):
        return (self.folder / "run/model.pmodel").read_bytes()

    def test_the_ranking_config_learns_its_sample(self):
        kept = json.loads(self.rank())
        self.assertEqual([line["pass"] for line in self.passes()], list(range(1, 21)))
        self.assertEqual(kept, self.passes()[-1])
        self.assertGreater(kept["test"]["ndcg@10"], 0.85)
        self.assertNotIn("\r", self.log)
        self.assertEqual(
            json.loads(self.run_program("test", "--model=run", f"--test_data={SAMPLE}.test")),
            kept["test"],
        )

    def test_the_fashion_config_learns(self):
        images = "/usr/share/datasets/fashion-mnist/t10k-images-idx3-ubyte.gz"
        if not os.path.exists(images):
            self.skipTest("dataset-fashion-mnist is not installed")
        flags = [f"--config={ROOT}/configs/fashion_mlp.pbtxt", f"--train_data={images}"]
        kept = json.loads(
            self.run_program(
                "train",
                *flags,
                "--num_passes=1",
                "--set=hidden1.size=32",
                "--set=learning_rate=0.005",
            )
        )
        self.assertGreater(kept["train"]["accuracy"], 0.6)
        self.assertNotIn("test", kept)

    def test_a_seed_fixes_every_bit(self):
        models = []
        for seed in (1, 1, 2):
            self.rank(f"--seed={seed}", "--threads=3", "--set=hidden1.size=300", "--num_passes=2")
            models.append(self.model()[-2000:])
        self.assertEqual(models[0], models[1])
        self.assertNotEqual(models[0], models[2])

    def test_validation_picks_the_pass_and_test_data_never_does(self):
        rows, opposed = "1 1:1\n", self.write("opposed.txt", "-9 1:1\n")
        settings = "learning_rate: 0.01"
        self.assertEqual(
            self.train(LINE, rows, f"--test_data={opposed}", "--set=seed=3", settings=settings)[
                "pass"
            ],
            10,
        )
        drift = [line["test"]["rmse"] for line in self.passes()]
        kept = self.train(LINE, rows, f"--valid_data={opposed}", "--set=seed=3", settings=settings)
        self.assertEqual((kept["pass"], drift), (1, sorted(drift)))
        self.assertEqual(self.measure("-9 1:1\n"), kept["valid"])

    def test_a_repeated_batch_takes_the_same_step_and_coeff_doubles_it(self):
        def step(rows, *flags):
            model = LINE + 'parameters { name: "_p.w0" initial_std: 0 }'
            report = self.train(
                model, rows, "--num_passes=1", *flags, settings="learning_rate: 0.1 batch_size: 9"
            )
            return [report["train"]["cost"], float(self.predict("1:1\n")[0][0])]

        rows = "1 1:1\n3 1:2\n"
        self.assert_near(step(rows), [5, 1.1])
        self.assert_near(step(rows * 2), [5, 1.1])
        self.assert_near(step(rows, "--set=cost.coeff=2"), [10, 2.2])
        self.assert_near(step(rows, "--set=algorithm=sgd"), [5, 2.2])

    def test_divergence_is_named_and_the_last_good_model_survives(self):
        self.train(
            LINE, "1 1:1\n3 1:2\n", "--num_passes=50", settings="learning_rate: 1e6", status=1
        )
        self.assert_logged("diverged in pass 2, batch 2", 'layer "cost"')
        self.assertEqual(len(self.passes()), 1)
        self.assertEqual(len(self.predict("1:1\n")), 1)

    def test_a_model_is_replaced_only_when_asked_and_only_by_a_good_one(self):
        self.rank("--num_passes=1")
        before = self.model(), self.passes()
        self.run_program("train", RANKING, "--save_dir=run", status=1)
        self.assert_logged("--overwrite")
        self.rank("--test_data=absent", status=1)

        def fill_the_disk():
            resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

        self.rank(status=1, preexec_fn=fill_the_disk)
        self.assert_logged("cannot write the checkpoint")
        self.assertEqual((self.model(), self.passes()), before)
        self.assertEqual(list(self.folder.glob("run/*.partial")), [])
        self.run_program("train", RANKING, "--save_dir=run", "--num_passes=2", "--resume")
        self.assert_logged("resuming at batch 1 of pass 2")

    def test_a_terminal_gets_a_bar_with_rate_and_time_left(self):
        ours, theirs = pty.openpty()
        command = [PROGRAM, "train", RANKING, "--num_passes=1000000", "--set=batch_size=1"]
        shown = b""
        with subprocess.Popen(command, cwd=self.folder, stderr=theirs) as child:
            os.close(theirs)
            with contextlib.suppress(OSError):
                while b" left" not in shown:
                    shown += os.read(ours, 4096)
            child.kill()
        os.close(ours)
        self.assertRegex(
            shown.decode(), r"\rpass \d+/1000000 \[[#.]+\] \d+% +\d+ samples/s .* left"
        )


if __name__ == "__main__":
    main()
