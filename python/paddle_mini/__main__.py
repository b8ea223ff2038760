"""Runs the command-line program that is bundled with the package."""

import os
import signal
import sys

from . import PREFIX


def main() -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and so would the program.
    os.execv(PREFIX / "bin" / "paddle_mini", ["paddle_mini", *sys.argv[1:]])


if __name__ == "__main__":
    main()
