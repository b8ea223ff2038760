"""Properties that every graph has, on seeded random ones."""

import json
import random

from program import ProgramTest, main
from random_graph import RandomGraph

FEATURES = 12


def random_rows(seed, count):
    """Dense rows and their classes."""
    draw = random.Random(seed)
    rows = [[round(draw.gauss(0, 1), 3) for _ in range(FEATURES)] for _ in range(count)]
    return rows, [draw.randrange(3) for _ in rows]


def libsvm_lines(seed, count):
    return [
        f"{label} " + " ".join(f"{i + 1}:{x}" for i, x in enumerate(row) if x > -0.5) + "\n"
        for row, label in zip(*random_rows(seed, count), strict=True)
    ]


class RandomGraphsTest(ProgramTest):
    def graphs(self, seeds, widest):
        for seed in seeds:
            yield seed, RandomGraph(seed, FEATURES, widest).text

    def last_layer(self, lines, *flags, model="run"):
        name = self.write("new.txt", "".join(lines))
        flags = (f"--model={model}", f"--data={name}", "--output_layer=last", *flags)
        return [float(value) for value in self.run_program("predict", *flags).split()]

    def test_gradients_match_finite_differences(self):
        for seed, graph in self.graphs(range(30), widest=9):
            with self.subTest(seed=seed, graph=graph):
                name = self.write("net.pbtxt", graph)
                self.run_program("checkgrad", f"--config={name}", f"--seed={seed}", "--threads=1")

    def test_a_batch_is_the_sum_of_its_parts(self):
        for seed, graph in self.graphs(range(100, 115), widest=20):
            rows, labels = random_rows(seed, 23)
            cut = random.Random(seed).randint(1, 22)
            whole, head, tail = (
                self.probe(
                    graph,
                    {
                        "x": {"value": [x for row in rows[part] for x in row]},
                        "y": {"ids": labels[part]},
                    },
                )
                for part in (slice(None), slice(cut), slice(cut, None))
            )
            with self.subTest(seed=seed, graph=graph):
                self.assert_near([head[0] + tail[0]], [whole[0]])
                for name, values in whole[1].items():
                    self.assert_near(head[1][name] + tail[1][name], values)
                self.assert_near(head[2].pop("x") + tail[2].pop("x"), whole[2].pop("x"))
                for name, values in whole[2].items():
                    pairs = zip(head[2][name], tail[2][name], strict=True)
                    self.assert_near([a + b for a, b in pairs], values)

    def test_the_live_model_its_checkpoint_and_its_file_give_one_answer(self):
        for seed, graph in self.graphs(range(200, 210), widest=20):
            with self.subTest(seed=seed, graph=graph):
                lines = libsvm_lines(seed, 20)
                one_row = self.write("row.txt", lines[0])
                flags = (f"--test_data={one_row}", "--threads=1")
                form = f"--set=x.form={['dense', 'sparse'][seed % 2]}"
                live = self.train(graph, "".join(lines), "--num_passes=2", form, *flags)["test"]
                for model in ("run/model.pmodel", "run/checkpoint.pmodel"):
                    output = self.run_program("test", f"--model={model}", *flags)
                    self.assertEqual(json.loads(output), live)
                apart = self.last_layer(lines[:1]) + self.last_layer(lines[1:])
                self.assertEqual(self.last_layer(lines, model="run/checkpoint.pmodel"), apart)

    def test_threads_change_only_the_rounding(self):
        """The batches are large enough to be shared out."""
        settings = "learning_rate: 0.05 batch_size: 600"
        for seed, graph in self.graphs(range(300, 306), widest=120):
            lines, results = libsvm_lines(seed, 1000), []
            for threads in ("--threads=1", "--threads=3"):
                form = f"--set=x.form={['dense', 'sparse'][seed % 2]}"
                report = self.train(
                    graph, "".join(lines), "--num_passes=1", form, threads, settings=settings
                )
                results.append([report["train"]["cost"], *self.last_layer(lines[:20], threads)])
            with self.subTest(seed=seed, graph=graph):
                self.assert_near(*results, 1e-4)


if __name__ == "__main__":
    main()
