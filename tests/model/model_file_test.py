import json

from program import ROOT, ProgramTest, main

FIXTURES = ROOT / "tests/fixtures"


class ModelFileTest(ProgramTest):
    def predict_with(self, contents, *flags, status=0):
        self.write("run/model.pmodel", contents)
        return self.predict((FIXTURES / "v1.txt").read_text(), *flags, status=status)

    def test_a_version_1_model_still_predicts_what_it_did(self):
        for name, expected in json.loads((FIXTURES / "v1.json").read_text()).items():
            found = self.predict_with(
                (FIXTURES / "v1.pmodel").read_bytes(), f"--output_layer={name}", "--top_k=4"
            )
            self.assertEqual([line[::2] for line in found], [line[::2] for line in expected])
            self.assert_near(
                *([float(v) for line in lines for v in line[1::2]] for lines in (found, expected))
            )

    def test_a_version_1_recommender_still_recommends_what_it_did(self):
        stem = FIXTURES / "v1_tables"
        found = self.run_program(
            "recommend", f"--model={stem}.pmodel", f"--data={stem}.csv"
        ).split()
        expected = stem.with_suffix(".tsv").read_text().split()
        self.assertEqual((found[::3], found[1::3]), (expected[::3], expected[1::3]))
        self.assert_near(*([float(score) for score in words[2::3]] for words in (found, expected)))

    def test_a_version_1_checkpoint_still_resumes(self):
        self.write("run/checkpoint.pmodel", (FIXTURES / "v1_checkpoint.pmodel").read_bytes())
        train = ["train", f"--config={FIXTURES}/v1.pbtxt", "--num_passes=5", "--resume"]
        resumed = json.loads(self.run_program(*train, "--save_dir=run"))
        self.assert_logged("resuming at batch 2 of pass 3")
        unbroken = json.loads(self.run_program(*train, "--save_dir=unbroken"))
        self.assert_near([resumed["train"]["cost"]], [unbroken["train"]["cost"]], 1e-3)

    def test_a_version_2_model_still_predicts_what_it_did(self):
        stem = FIXTURES / "v2"
        found = self.run_program("predict", f"--model={stem}.pmodel", f"--data={stem}_new.csv")
        expected = stem.with_suffix(".tsv").read_text()
        self.assert_near(*([float(word) for word in text.split()] for text in (found, expected)))

    def test_a_version_2_checkpoint_still_resumes_and_restores_its_log(self):
        self.write("run/checkpoint.pmodel", (FIXTURES / "v2_checkpoint.pmodel").read_bytes())
        train = ["train", f"--config={FIXTURES}/v2.pbtxt", "--num_passes=5", "--resume"]
        resumed = json.loads(self.run_program(*train, "--save_dir=run"))
        self.assert_logged("resuming at batch 1 of pass 4")
        self.assertEqual(len((self.folder / "run/metrics.jsonl").read_text().splitlines()), 5)
        unbroken = json.loads(self.run_program(*train, "--save_dir=unbroken"))
        self.assert_near([resumed["train"]["cost"]], [unbroken["train"]["cost"]], 1e-3)

    def test_each_version_keeps_its_own_rules_for_reading_cells(self):
        for stem in ("v1_spellings", "v3_spellings"):
            flags = (f"--model={FIXTURES}/{stem}.pmodel", f"--data={FIXTURES}/spellings.csv")
            texts = (self.run_program("predict", *flags), (FIXTURES / f"{stem}.tsv").read_text())
            self.assert_near(*([float(word) for word in text.split()] for text in texts))

    def test_fine_tuning_keeps_the_rules_of_version_1(self):
        start = f"--init_model_path={FIXTURES}/v1_spellings.pmodel"
        train = ["train", f"--config={FIXTURES}/spellings.pbtxt", start, "--save_dir=run"]
        self.run_program(*train, "--set=learning_rate=1e-12")
        found = self.predict((FIXTURES / "spellings.csv").read_text())
        expected = (FIXTURES / "v1_spellings.tsv").read_text().split()
        self.assert_near([float(line[0]) for line in found], list(map(float, expected)))

    def test_a_version_3_checkpoint_still_resumes(self):
        self.write("run/checkpoint.pmodel", (FIXTURES / "v3_checkpoint.pmodel").read_bytes())
        train = ["train", f"--config={FIXTURES}/spellings.pbtxt", "--num_passes=4", "--resume"]
        resumed = json.loads(self.run_program(*train, "--save_dir=run"))
        self.assert_logged("resuming at batch 1 of pass 3")
        unbroken = json.loads(self.run_program(*train, "--save_dir=unbroken"))
        self.assert_near([resumed["train"]["cost"]], [unbroken["train"]["cost"]], 1e-3)

    def test_a_changed_or_missing_byte_is_refused(self):
        whole = (FIXTURES / "v1.pmodel").read_bytes()
        for place in [*range(0, 20, 3), *range(20, len(whole), 97), len(whole) - 1]:
            changed = whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :]
            for damaged in (changed, whole[:place]):
                self.predict_with(damaged, status=1)
                self.assertRegex(self.log, "^run/model.pmodel: .*(damaged|does not start)")
        self.predict_with(whole + b"\0", status=1)

    def test_a_later_version_is_named(self):
        whole = (FIXTURES / "v1.pmodel").read_bytes()
        self.predict_with(whole[:8] + b"\x09" + whole[9:], status=1)
        self.assert_logged("version 9", "newer")


if __name__ == "__main__":
    main()
