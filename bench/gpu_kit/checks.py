"""Runs many commands at once, one on each core, under time limits."""

import os
import queue
import re
import signal
import subprocess
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field

from gpu_kit.section import Section, quote_log, say
from report import markdown_table

PASSED, FAILED, SKIPPED, STOPPED, NOT_RUN = "passed", "FAILED", "skipped", "out of time", "not run"
OUTCOMES = (PASSED, FAILED, SKIPPED, STOPPED, NOT_RUN)
# GoogleTest and unittest both exit with 0 after a skip.
SKIP_LINE = re.compile(r"^\[  SKIPPED \]|^OK \(skipped=", re.M)


@dataclass(frozen=True)
class Check:
    group: str
    name: str
    command: list[str]
    environment: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Result:
    check: Check
    outcome: str
    seconds: float = 0
    log: str = ""


def run_check(check: Check, time_limit: float) -> Result:
    if time_limit <= 0:
        return Result(check, NOT_RUN)
    start = time.monotonic()
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        # In a process group of its own, so that the programs that it starts are stopped with it.
        child = subprocess.Popen(
            check.command,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            env=os.environ | check.environment,
            start_new_session=True,
        )
        try:
            outcome = PASSED if child.wait(time_limit) == 0 else FAILED
        except subprocess.TimeoutExpired:
            os.killpg(child.pid, signal.SIGKILL)
            with suppress(subprocess.TimeoutExpired):  # One stuck in the driver may never end.
                child.wait(2)
            outcome = STOPPED
        log.seek(0)
        text = log.read()
    if outcome == PASSED and SKIP_LINE.search(text):
        outcome = SKIPPED
    if outcome != PASSED:
        say(f"{check.group}: {check.name}: {outcome}")
    return Result(check, outcome, time.monotonic() - start, text)


def run_checks(checks: list[Check], jobs: int, deadline: float, time_limit: float) -> list[Result]:
    """Starts them in order. Each may take time_limit seconds, and none runs past the deadline."""
    cores = sorted(os.sched_getaffinity(0))
    shares: queue.SimpleQueue[list[int]] = queue.SimpleQueue()
    for job in range(jobs):
        shares.put(cores[job % len(cores) :: jobs])

    # Children inherit their thread's cores. Otherwise each would start a thread for every core.
    with ThreadPoolExecutor(
        jobs, initializer=lambda: os.sched_setaffinity(0, shares.get())
    ) as pool:
        return list(
            pool.map(lambda c: run_check(c, min(time_limit, deadline - time.monotonic())), checks)
        )


def summarise(results: list[Result]) -> Section:
    counts = Counter((result.check.group, result.outcome) for result in results)
    rows = [["Checks", *(outcome.capitalize() for outcome in OUTCOMES)]]
    for group in dict.fromkeys(result.check.group for result in results):
        rows.append([group, *(str(counts[group, outcome]) for outcome in OUTCOMES)])
    failed = [result for result in results if result.outcome == FAILED]
    names = [f"- Failed in {result.check.group}: `{result.check.name}`" for result in failed[:15]]

    every = [["Checks", "Name", "Outcome", "Seconds"]]
    every += [[r.check.group, r.check.name, r.outcome, f"{r.seconds:.1f}"] for r in results]
    logs = [
        quote_log(f"{result.check.group}: {result.check.name}: {result.outcome}", result.log)
        for result in results
        if result.outcome in (FAILED, SKIPPED, STOPPED)
    ]
    complete = bool(results) and all(result.outcome == PASSED for result in results)
    return Section(
        "FAILED" if failed else "passed" if complete else "incomplete",
        "\n".join([markdown_table(rows), "", *names]).strip(),
        "\n".join([*logs, markdown_table(every)]),
    )
