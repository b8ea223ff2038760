"""Tells CTest that a test was skipped. unittest by itself exits as if it had passed."""

import sys
import unittest

SKIPPED = 77  # The scripts' SKIP_RETURN_CODE in CMake.


def run_tests():
    """Runs the script's cases. It passes only if all of them ran, and a failure outranks a skip."""
    result = unittest.main(exit=False).result
    for case, reason in result.skipped:
        print(f"Skipped {case}: {reason}", file=sys.stderr)
    if not result.wasSuccessful():
        sys.exit(1)
    if result.skipped:
        sys.exit(SKIPPED)
    if result.testsRun == 0:
        sys.exit("The script has no tests.")
