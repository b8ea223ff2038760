"""What `predict` and `recommend` print, and what a mistaken type is told."""

import os
import resource
import subprocess

from program import PROGRAM, ROOT, ProgramTest, data, layer, main

LINE = data("x") + data("y") + layer("h", "fc", "x", size=2) + layer("p", "fc", "h")
LINE += layer("cost", "square_error", "p", "y")


class PrintingTest(ProgramTest):
    def fit(self, config, rows, *flags):
        flags = [f"--train_data={self.write('train.txt', rows)}", "--save_dir=run", *flags]
        self.run_program(
            "train", f"--config={ROOT}/configs/{config}.pbtxt", "--num_passes=1", *flags
        )

    def test_ids_that_differ_only_in_white_space_stay_distinct(self):
        items = ["a b", "a\tb", "a\nb", "a\\tb", "a\\b"]
        self.fit(
            "recommend_bpr",
            "user,item\n" + "".join(f'u{i},"{item}"\n' for i, item in enumerate(items)),
        )
        output = self.run_program(
            "recommend", "--model=run", f"--data={self.write('u', 'user' + chr(10) + 'u0')}"
        )
        printed = {line.split("\t")[1] for line in output.splitlines()}
        self.assertEqual(printed, {"a b", r"a\tb", r"a\nb", r"a\\tb", r"a\b"})

    def test_each_output_layer_and_id_column_is_printed(self):
        rows = "1 qid:4 1:1\n2 qid:5 1:3\n"
        self.train(LINE, rows)
        apart = [self.predict(rows, f"--output_layer={name}") for name in "hp"]
        together = self.predict(
            rows, "--output_layer=h", "--output_layer=p", "--id_column=qid", "--id_column=label"
        )
        ids = [["4", "1"], ["5", "2"]]
        self.assertEqual(together, [a + b + c for a, b, c in zip(ids, *apart, strict=True)])

    def test_all_items_come_in_order_and_start_with_the_best_few(self):
        self.fit("recommend_bpr", "user,item\n" + "".join(f"u{i % 9},i{i}\n" for i in range(3000)))
        command = ["recommend", "--model=run", "--data=" + self.write("u", "user\nu0\n")]
        few, whole = (self.run_program(*command, f"--top_k={k}").splitlines() for k in (10, 3000))
        scores = [float(line.split("\t")[2]) for line in whole]
        self.assertEqual((whole[:10], len(set(whole))), (few, 3000))
        self.assertEqual(scores, sorted(scores, reverse=True))

    def test_wide_answers_come_a_few_rows_at_a_time(self):
        rows = "".join(f"__label__{i} w{i % 9}\n" for i in range(50_000))
        self.fit("text_hsigmoid", rows, "--set=valid_share=0", "--set=bag.size=2")
        command = [PROGRAM, "predict", "--model=run", "--data=train.txt", "--threads=2"]
        with subprocess.Popen(command, cwd=self.folder, stdout=subprocess.PIPE) as child:
            self.assertEqual(child.stdout.readline().count(b"\t"), 49_999)
            child.stdout.close()
            most_kib = os.wait4(child.pid, 0)[2].ru_maxrss
        self.assertLess(most_kib, 500 * 1024)  # A usual batch of such rows takes more.

    def test_a_sequence_that_cannot_fit_is_refused_before_it_is_run(self):
        self.fit("tagger_crf", "we P\ngo V\n" * 2)

        def limit():
            resource.setrlimit(resource.RLIMIT_RSS, (600 << 20, 600 << 20))

        self.write("long.txt", "we\n" * 300_000)
        self.run_program("predict", "--model=run", "--data=long.txt", status=1, preexec_fn=limit)
        self.assert_logged("long.txt:1: ", "length of 300000", "only 600 MiB")

    def test_other_frameworks_names_get_ours(self):
        for theirs, ours in (
            ("dropout", "drop_rate"),
            ("mse", '"square_error"'),
            ("binary_cross_entropy", '"soft_binary_class_cross_entropy"'),
            ("CrossEntropyLoss", '"multi-class-cross-entropy"'),
        ):
            self.train(LINE.replace("square_error", theirs), "1 1:1\n", status=1)
            self.assert_logged(ours)
            self.assertNotIn("lstmemory", self.log)


if __name__ == "__main__":
    main()
