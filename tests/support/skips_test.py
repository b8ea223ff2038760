"""A script's exit status tells passing, skipping and failing apart, and CTest knows each one."""

import os
import re
import subprocess
import sys
from pathlib import Path

from program import ROOT, SKIPPED, ProgramTest, main

PASSES = "def test_a(self): pass"
SKIPS = "def test_b(self): self.skipTest('no such tool')"
FAILS = "def test_c(self): self.fail()"
SKIPS_A_PART = "def test_d(self):\n  with self.subTest(): self.skipTest('a part')"
SKIPS_THE_CLASS = "@classmethod\n def setUpClass(cls): raise unittest.SkipTest('all')"


class SkipsTest(ProgramTest):
    def status_of(self, *members, support="program"):
        body = "".join(f"\n {member}" for member in members or ["pass"])
        script = f"import unittest, {support}\nclass T(unittest.TestCase):{body}\n{support}.main()"
        folder = ROOT / "tests" / ("support" if support == "program" else "outside")
        done = subprocess.run(
            [sys.executable, "-B", "-c", script],
            env=os.environ | {"PYTHONPATH": str(folder)},
            capture_output=True,
            text=True,
        )
        self.log = done.stderr
        return done.returncode

    def test_one_skipped_case_makes_the_script_skipped_and_says_why(self):
        self.assertEqual(self.status_of(PASSES), 0)
        for support in ("program", "outside"):
            self.assertEqual(self.status_of(PASSES, SKIPS, support=support), SKIPPED)
            self.assert_logged("Skipped test_b", "no such tool")

    def test_so_does_a_skipped_subtest_or_class(self):
        self.assertEqual(self.status_of(SKIPS_A_PART), SKIPPED)
        self.assertEqual(self.status_of(PASSES, SKIPS_THE_CLASS), SKIPPED)

    def test_a_skip_hides_no_failure(self):
        self.assertEqual(self.status_of(SKIPS, FAILS), 1)
        self.assert_logged("failures=1")

    def test_a_script_with_no_cases_fails(self):
        self.assertEqual(self.status_of(), 1)
        self.assert_logged("no tests")

    def test_no_script_calls_unittests_own_main(self):
        for script in (ROOT / "tests").rglob("*_test.py"):
            self.assertNotRegex(script.read_text(), r"unittest\.main\(", script)

    def test_ctest_is_told_the_status_for_every_script(self):
        files = list(Path.cwd().glob("**/CTestTestfile.cmake"))
        if not files:
            self.skipTest("CTest runs this in the build folder")
        text = "".join(file.read_text() for file in files)
        names = re.findall(r'^add_test\((\S+) .*\.py"\)$', text, re.M)
        self.assertGreater(len(names), 20)
        for name in names:
            self.assertRegex(text, rf'{re.escape(name)} PROPERTIES .*SKIP_RETURN_CODE "{SKIPPED}"')


if __name__ == "__main__":
    main()
