"""How data is named, ordered and measured does not change how well a shipped config learns it."""

import random
import re

from program import main
from shipped import JobTest, rows_of


def renamed(job, columns):
    """Names get new spellings that sort in another order."""

    def spell(name):
        if job.format in ("libsvm", "idx"):
            return {"+1": "0", "-1": "1"}.get(name) or str(200 - int(name))
        return "n" + "".join(chr(ord("z") - ord(letter) % 26) for letter in name) + name

    def cell(column, value):
        if column == "qid":
            return str(5000 - int(value.lstrip("q")))
        return re.sub(r"[^][', ]+", lambda name: spell(name[0]), value)

    names = {"qid"} | {name for name, kind in columns.items() if kind in ("category", "list")}
    return job.changed(lambda row: {c: cell(c, v) if c in names else v for c, v in row.items()})


def reordered(job):
    if job.format == "libsvm":
        width = max(int(key) for row in rows_of(job.train) for key in row if key.isdigit())
        return job.changed(
            lambda row: {str(width + 1 - int(c)) if c.isdigit() else c: v for c, v in row.items()}
        )
    return job.changed(lambda row: dict(reversed(row.items())))


def moved(job, column, scale, shift):
    def change(row):
        return row | {
            column: repr(float(row.get(column, "0").lstrip("$") or "nan") * scale + shift)
        }

    return job.changed(change)


class JobInvarianceTest(JobTest):
    def quality(self, job, *flags):
        test = self.save(job, "test", job.test)
        self.fit(job, f"--test_data={test}", *flags)
        return self.verdict()

    def column_types(self):
        table = self.run_program("show", "--model=run").split("\ncolumn ")[1]
        return dict(re.findall(r"^(\S+) +(category|list|number)\b", table, re.MULTILINE))

    def variants(self, job, columns):
        """Each has a name, the changed job, and its flags."""
        yield "names", renamed(job, columns), []
        label = [f"--label_column={job.label}"] if job.label else []
        if job.format in ("csv", "libsvm"):
            yield "order", reordered(job), label
            extra = "note" if job.format == "csv" else "99"
            yield "a constant column", job.changed(lambda row: row | {extra: "7"}), label
        if job.format == "csv":
            draw = random.Random(1)
            noted = job.changed(lambda row: row | {"note": str(draw.random())})
            yield "an ignored column", noted, [*label, "--ignore_columns=note"]
        numbers = [name for name, kind in columns.items() if kind == "number" and name != job.label]
        for column in ["1"] if job.format == "libsvm" else numbers[:1]:
            for scale, shift in ((1e-4, 0), (-1e4, 0), (1, 1e4)):
                yield f"{column} x {scale} + {shift}", moved(job, column, scale, shift), []

    def test_quality_stays(self):
        def check(job):
            metric, expected, baseline = self.quality(job)
            columns = self.column_types()
            for name, variant, flags in self.variants(job, columns):
                with self.subTest(name):
                    # Other starting weights move a small sample's figure by a part of the lead.
                    found = self.quality(variant, *flags)[1]
                    self.assertLess(
                        abs(found - expected),
                        max(0.2 * abs(expected - baseline), 0.04),
                        (metric, found, expected),
                    )
            if metric == "mae":
                found = self.quality(moved(job, job.label, 1e-3, 1e7))[1]
                self.assert_near([found * 1e3 / expected], [1], 0.1)

        self.for_each_job(check)


if __name__ == "__main__":
    main()
