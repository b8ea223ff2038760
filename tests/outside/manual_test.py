"""The manual's examples print what it shows, and its links resolve. manual.py has the conventions.

The examples that need downloaded models are the class Pretrained. It is skipped unless
PM_PRETRAINED names a folder that holds all-MiniLM-L6-v2 and ms-marco-MiniLM-L6-v2. To run one page,
name its case, as in `manual_test.py Examples.test_tutorial`.
"""

import os
import re
import sys
import tempfile
import unittest
from pathlib import Path

from manual import Session, anchors_of, broken_links, is_same_output, read_examples
from outside import ROOT, import_package, main

from program import PROGRAM

DOCS = ROOT / "docs"
GUIDES = sorted(DOCS.glob("guides/*.md"))
PAGES = [ROOT / "README.md", DOCS / "tutorial.md", *GUIDES, DOCS / "serving.md", DOCS / "onnx.md"]
MODELS = os.environ.get("PM_PRETRAINED") and Path(os.environ["PM_PRETRAINED"]).resolve()
DEBIAN_DATA = {
    "tutorial": Path("/usr/share/wordnet/data.noun"),
    "images": Path("/usr/share/datasets/fashion-mnist"),
}


def setUpModule():
    folders = [Path(PROGRAM).resolve().parent, Path(sys.executable).parent, os.environ["PATH"]]
    os.environ["PATH"] = os.pathsep.join(map(str, folders))
    os.environ["no_proxy"] = "127.0.0.1"
    import_package()


class PageTest(unittest.TestCase):
    def follow(self, page, models=None):
        """Runs the page from the top, as a reader at the root of a checkout would."""
        if page.stem in DEBIAN_DATA and not DEBIAN_DATA[page.stem].exists():
            self.skipTest(f"{DEBIAN_DATA[page.stem]} is not installed")
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.addCleanup(os.chdir, Path.cwd())
        for name in ("configs", "examples"):
            Path(scratch.name, name).symlink_to(ROOT / name)
        if models:
            Path(scratch.name, "models").symlink_to(models)
        session = Session(scratch.name)
        self.addCleanup(session.close)
        for example in read_examples(page.read_text()):
            if example.needs_pretrained and not models:
                continue
            with self.subTest(f"{page.relative_to(ROOT)}:{example.line}"):
                status, output = session.run(example)
                story = f"\n$ {example.code}\ngave status {status}, and printed:\n{output}"
                self.assertEqual(status != 0, example.fails, story)
                shown = "\n".join(example.shown)
                self.assertTrue(is_same_output(example, output), f"{story}The page has:\n{shown}")


class Examples(PageTest):
    """A case for each page is added below."""


@unittest.skipUnless(MODELS, "PM_PRETRAINED does not name a folder of models")
class Pretrained(PageTest):
    """The same, for the pages that have examples which Examples leaves out."""


def case_for(page, models=None):
    return lambda test: test.follow(page, models)


for page in PAGES:
    name = "test_" + page.stem.lower().replace("-", "_")
    setattr(Examples, name, case_for(page))
    if page.exists() and "test: needs pretrained" in page.read_text():
        setattr(Pretrained, name, case_for(page, MODELS))


class Pages(unittest.TestCase):
    def test_links_resolve(self):
        pages = [*sorted(ROOT.glob("*.md")), *sorted(DOCS.rglob("*.md"))]
        broken = [f"{at.relative_to(ROOT)}: {link}" for at in pages for link in broken_links(at)]
        if broken:
            self.fail("these links lead nowhere:\n" + "\n".join(broken))

    def test_a_guide_trains_each_shipped_config(self):
        code = "\n".join(each.code for at in GUIDES for each in read_examples(at.read_text()))
        trained = set(re.findall(r"train --config=configs/(\w+)", code))
        self.assertEqual(trained, {config.stem for config in ROOT.glob("configs/*.pbtxt")})


class Conventions(unittest.TestCase):
    def agrees(self, shown, output, mark=""):
        (example,) = read_examples(f"{mark}\n```console\n$ run\n{shown}\n```\n")
        return is_same_output(example, output)

    def test_words_must_match_but_numbers_and_padding_need_not(self):
        self.assertTrue(self.agrees("cost  0.5 on 2 threads", "cost -1e-05 on 1 thread\n"))
        self.assertFalse(self.agrees("cost 0.5", "loss 0.5\n"))
        self.assertFalse(self.agrees("cost 0.5", "cost nan\n"))
        self.assertFalse(self.agrees("cost 0.5", "cost 0.5\nwarning: more\n"))
        self.assertFalse(self.agrees("", "note: something\n"))

    def test_dots_stand_for_lines_or_text(self):
        self.assertTrue(self.agrees("a\n...\nb ... d\n...", "a\nb\nb c c d\n"))
        self.assertFalse(self.agrees("...\nb\na", "a\nb\n"))

    def test_lines_of_progress_are_ignored(self):
        self.assertTrue(self.agrees("done", "reading a.csv  40%  3 s so far\ndone\n"))

    def test_a_marked_metric_must_be_close(self):
        shown, mark = "... valid: accuracy 0.80", "<!-- test: accuracy within 0.02 -->"
        self.assertTrue(self.agrees(shown, "accuracy 0.9 valid: accuracy 0.81", mark))
        self.assertFalse(self.agrees(shown, "accuracy 0.8 valid: accuracy 0.77", mark))

    def test_a_command_may_take_several_lines(self):
        first, second = read_examples("```console\n$ a \\\n b <<'END'\n$ c\nEND\nd\n$ e\n```\n")
        self.assertEqual((first.code, first.shown), ("a \\\n b <<'END'\n$ c\nEND", ["d"]))
        self.assertEqual((second.code, second.line), ("e", 7))

    def test_anchors_are_githubs(self):
        text = "# The `init` verb, again\n```sh\n# comment\n```\n## It's\n## It's\n"
        self.assertEqual(anchors_of(text), {"the-init-verb-again", "its", "its-1"})


if __name__ == "__main__":
    main()
