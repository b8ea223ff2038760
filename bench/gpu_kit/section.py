"""What a stage adds to the report."""

import sys
from dataclasses import dataclass


@dataclass(frozen=True)
class Section:
    verdict: str  # "passed", "FAILED", "incomplete" or "skipped".
    summary: str  # Markdown, short enough for a terminal.
    details: str = ""  # Markdown, for the end of the report.


def say(message: str) -> None:
    print(f"gpu-kit: {message}", file=sys.stderr, flush=True)


def quote_log(title: str, log: str) -> str:
    """Keeps both ends of a long log: the first error is the cause, and the last lines count."""
    lines = [line[:400] for line in log.strip().splitlines()]
    if len(lines) > 100:
        lines[70:-30] = [f"[{len(lines) - 100} lines left out]"]
    return "\n".join([f"### {title}", "", "```text", *lines, "```", ""])
