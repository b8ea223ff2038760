"""The page that `test --report` writes, as Chromium lays it out."""

import html
import json
import random
import re
import shutil
from collections import Counter

from outside import main, run

from shipped import JobTest
from tables import TableTest, csv_text

MARKUP = ['<script>document.title="x"</script>', '"><img src=x>', "</td></table>&amp; é"]

# The report forbids scripts, so a page around it does the looking.
INSPECTOR = """<pre></pre><iframe width="1200" height="900" src="report.html"></iframe><script>
onload = () => {
  const page = frames[0].document, all = (root, path) => [...root.querySelectorAll(path)];
  const sticksOut = (part) => {
    const own = part.getBoundingClientRect(), frame = part.closest("svg").getBoundingClientRect();
    return own.left < frame.left - 3 || own.right > frame.right + 3 || own.bottom > frame.bottom;
  };
  document.querySelector("pre").textContent = JSON.stringify({
    tags: all(page, "*").map((part) => part.localName),
    clipped: all(page, "svg text, svg path[d^=M]").filter(sticksOut).map((part) => part.outerHTML),
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    sections: Object.fromEntries(all(page, "section").map((section) => [
      section.querySelector("h2").textContent,
      {
        rows: all(section, "tr").map((row) => [...row.cells].map((cell) => cell.textContent)),
        lines: all(section, "path").map((path) => path.getTotalLength()),
      },
    ])),
  });
};
</script>"""
TAGS = "html head meta style title body h1 h2 p main section div table tbody tr th td"
SVG_TAGS = "svg line text tspan path"


class BrowserTest(TableTest):
    def sections(self, data):
        browser = shutil.which("chromium") or self.skipTest("Chromium is not installed.")
        self.run_program("test", "--model=run", f"--test_data={data}", "--report=report.html")
        page = run(
            browser,
            "--headless",
            "--no-sandbox",
            "--disable-gpu",
            "--disable-background-networking",
            "--allow-file-access-from-files",
            f"--user-data-dir={self.folder}/profile",
            "--dump-dom",
            (self.folder / self.write("inspector.html", INSPECTOR)).as_uri(),
            timeout=300,
        ).stdout
        found = json.loads(html.unescape(re.search("<pre>(.*?)</pre>", page, re.DOTALL)[1]))
        self.assertLessEqual(set(found["tags"]), {*TAGS.split(), *SVG_TAGS.split()})
        self.assertEqual((found["clipped"], found["overflow"]), ([], 0))
        return found["sections"]

    def test_a_classifier_whose_names_are_markup(self):
        draw = random.Random(1)
        xs = [draw.gauss(0, 1) for _ in range(300)]
        rows = [(x, draw.choice(MARKUP), MARKUP[x + draw.gauss(0, 0.5) > 0]) for x in xs]
        self.train_shipped("click_through", csv_text([*MARKUP[:2], "label"], rows))
        classes = sorted(MARKUP[:2])
        chances = [float(cells[0]) for cells in self.predict(csv_text([*MARKUP[:2], "y"], rows))]
        counts = Counter((row[2], classes[p > 0.5]) for row, p in zip(rows, chances, strict=True))
        found = self.sections(self.write("<b>new.csv", (self.folder / "train.txt").read_text()))

        self.assertEqual(
            found["Confusion"]["rows"],
            [["label", *classes], *([a, *(str(counts[a, b]) for b in classes)] for a in classes)],
        )
        useful, noise = found["Permutation importance"]["rows"]
        self.assertEqual([useful[0], noise[0]], MARKUP[:2])
        self.assertGreater(float(useful[1]), 0.2 + abs(float(noise[1])))
        misses = [abs(classes.index(row[2]) - p) for row, p in zip(rows, chances, strict=True)]
        worst = misses.index(max(misses))
        line, label, *_, cell = found["Worst rows"]["rows"][1]
        self.assertEqual((int(line), label, cell), (worst + 2, rows[worst][2], rows[worst][1]))
        for chart in ("Learning curve: cost", "ROC curve", "Calibration"):
            self.assertGreater(found[chart]["lines"][0], 200)

    def test_large_numbers_are_readable(self):
        rows = [(i % 17, "ab"[i % 2], 1_000_000 * (i % 17) + 54_321 * (i % 5)) for i in range(200)]
        self.train_shipped("regression_huber", csv_text(["x", "kind", "price"], rows))
        found = self.sections("train.txt")
        self.assertLessEqual({"Predictions", "Residuals", "Worst rows"}, set(found))
        self.assertNotIn("e+", (self.folder / "report.html").read_text())
        self.assertRegex(found["Metrics"]["rows"][2][3], r"\d{7} by always guessing the median")

    def test_a_ranker(self):
        rows = [
            (f"<i>{i % 30}", i % 7, "ab"[i % 4 // 2], i % 7 // 3 * (i % 11 > 2)) for i in range(300)
        ]
        self.train_shipped("rank_table", csv_text(["qid", "x", "kind", "grade"], rows))
        found = self.sections("train.txt")
        self.assertGreater(found["NDCG by cut-off"]["lines"][0], 200)
        self.assertRegex(found["Worst queries"]["rows"][1][0], r"<i>\d+")


class EveryJobTest(JobTest):
    def test_it_has_a_page_that_stands_alone(self):
        def check(job):
            self.fit(job, "--num_passes=1")
            rows = self.save(job, "test", job.test)
            self.run_program("test", "--model=run", f"--test_data={rows}", "--report=report.html")
            page = (self.folder / "report.html").read_text()
            self.assertIn("Learning curve: cost", page)
            self.assertNotRegex(page, r"\bnan\b|\binf\b|src=|href=|url\(|<script")

        self.for_each_job(check)


if __name__ == "__main__":
    main()
