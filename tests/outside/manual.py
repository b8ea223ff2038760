"""Reads the manual's pages, and runs the examples in them.

| Block         | What the test does                                                            |
| ```console    | Runs each `$ ` line in the page's own bash, and compares the lines that follow |
| ```python     | Runs it in the page's own namespace. A ```text block right after is its output |
| Any other     | Nothing. Use ```sh for installs and downloads                                 |

A command may go on after a backslash, or in a here-document. Its output is stdout and stderr
together. There, a line `...` stands for any lines, and `...` within a line for any text. Words have
to match, but any number matches any other, since they vary with the processor and the threads.
Port 8080 stands for a port that is free.

A comment on the line before a block changes how it is run:

    <!-- test: accuracy within 0.02 -->   Each number shown after that word must be that close.
    <!-- test: fails -->                  The block's last command has to exit with an error.
    <!-- test: needs pretrained -->       It reads models/, which holds downloaded models.
"""

import contextlib
import io
import os
import re
import signal
import socket
import subprocess
import textwrap
from dataclasses import dataclass, field
from pathlib import Path

FENCE = re.compile(
    r"^(?: *<!-- test: (?P<mark>[^\n]*) -->\n)?"
    r" *```(?P<language>\w*)\n(?P<body>.*?)^ *```$\s*",
    re.M | re.S,
)
MARK = re.compile(r"fails|needs pretrained|(?P<metric>\S+) within (?P<tolerance>[\d.]+)")
HERE_DOCUMENT = re.compile(r"(?<!<)<<-? *['\"]?(\w+)")
NUMBER = re.compile(r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?")
PROGRESS = re.compile(r".*  .*\d (s|min) (so far$|left  )")  # Only a slow run prints these.


@dataclass
class Example:
    line: int
    language: str
    code: str
    shown: list = field(default_factory=list)
    fails: bool = False
    needs_pretrained: bool = False
    tolerances: dict = field(default_factory=dict)


def read_commands(body, first_line):
    examples = []
    lines = enumerate(body.splitlines(), first_line)
    for number, line in lines:
        if not line.startswith("$ "):
            if not examples:
                raise ValueError(f"line {number}: a console block has to start with '$ '")
            examples[-1].shown.append(line)
            continue
        code = [line.removeprefix("$ ")]
        while code[-1].endswith("\\"):
            code.append(next(lines)[1])
        if opening := HERE_DOCUMENT.search("\n".join(code)):
            while code[-1] != opening[1]:
                code.append(next(lines)[1])
        examples.append(Example(number, "console", "\n".join(code)))
    return examples


def read_examples(text):
    examples, end_of_python = [], None
    for block in FENCE.finditer(text):
        line = text.count("\n", 0, block.start("body")) + 1
        body, found = textwrap.dedent(block["body"]), []
        if block["language"] == "console":
            found = read_commands(body, line)
        elif block["language"] == "python":
            found, end_of_python = [Example(line, "python", body, ["..."])], block.end()
        elif block["language"] == "text" and block.start() == end_of_python:
            examples[-1].shown = body.splitlines()
        if block["mark"]:
            if not found or not (mark := MARK.fullmatch(block["mark"])):
                raise ValueError(f"line {line}: cannot apply 'test: {block['mark']}'")
            found[-1].fails = mark[0] == "fails"
            for example in found:
                example.needs_pretrained = mark[0] == "needs pretrained"
                if mark["metric"]:
                    example.tolerances = {mark["metric"]: float(mark["tolerance"])}
        examples += found
    return examples


def words_of(line):
    """The line without its numbers, or the padding that depends on their widths."""
    return "".join(NUMBER.sub("0", line).replace("0 threads", "0 thread").split())


def is_same_line(shown, printed, tolerances):
    pattern = ".*".join(map(re.escape, words_of(shown).split("...")))
    if not re.fullmatch(pattern, words_of(printed)):
        return False
    for metric, tolerance in tolerances.items():
        after = re.compile(rf"{re.escape(metric)}\b\D*?({NUMBER.pattern})")
        # From the right, because `...` may hide the training figures that come first.
        figures = zip(after.findall(shown)[::-1], after.findall(printed)[::-1], strict=False)
        if not all(abs(float(ours) - float(real)) <= tolerance for ours, real in figures):
            return False
    return True


def is_same_output(example, output):
    printed = [line for line in output.splitlines() if line.strip() and not PROGRESS.match(line)]
    places = {0}  # How many of the printed lines the shown ones so far could account for.
    for shown in filter(str.strip, example.shown):
        if shown.strip() == "...":
            places = set(range(min(places), len(printed) + 1))
        else:
            places = {
                place + 1
                for place in places - {len(printed)}
                if is_same_line(shown, printed[place], example.tolerances)
            }
        if not places:
            return False
    return len(printed) in places


class Session:
    """A shell and a Python namespace in one folder, which last for a page."""

    def __init__(self, folder):
        self.folder, self.names = Path(folder), {"__name__": "__main__"}
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = str(free.getsockname()[1])
        self.shell = subprocess.Popen(
            ["bash"],
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    def close(self):
        os.killpg(self.shell.pid, signal.SIGKILL)  # With anything that it left in the background.
        self.shell.communicate()

    def run(self, example):
        """Returns the exit status and the output."""
        code = re.sub(r"(?<=[:=])8080\b", self.port, example.code)
        if example.language == "python":
            os.chdir(self.folder)
            with contextlib.redirect_stdout(io.StringIO()) as output:
                exec(code, self.names)
            return 0, output.getvalue()
        script, output = self.folder / ".command", self.folder / ".output"
        script.write_text(code + "\n")
        print(f"source '{script}' </dev/null &>'{output}'; echo $?", file=self.shell.stdin)
        self.shell.stdin.flush()
        return int(self.shell.stdout.readline()), output.read_text()


def anchors_of(text):
    """The names that GitHub gives the headings, and any that are written as HTML."""
    prose = FENCE.sub("", text)
    anchors = set(re.findall(r'<a (?:id|name)="(.*?)"', prose))
    for heading in re.findall(r"^#+ (.*)", prose, re.M):
        title = re.sub(r"\]\(.*?\)", "", heading).strip().lower()
        name = anchor = re.sub(r"[^\w\- ]", "", title).replace(" ", "-")
        repeats = 0
        while anchor in anchors:
            repeats += 1
            anchor = f"{name}-{repeats}"
        anchors.add(anchor)
    return anchors


def broken_links(page):
    prose = re.sub(r"`[^`\n]*`", "", FENCE.sub("", page.read_text()))
    for link in re.findall(r"\]\(([^)\s]+)\)", prose):
        if re.match(r"\w+:", link):
            continue
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        has_headings = anchor and target.suffix == ".md"
        if not target.exists() or has_headings and anchor not in anchors_of(target.read_text()):
            yield link
