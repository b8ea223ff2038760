"""Turns runs into a Markdown table."""

from dataclasses import dataclass
from statistics import mean, median

from measure import Run
from workloads import WORKLOADS, Peer

HEADER = ["Workload", "Tool", "Passes", "Loop s", "Our speed-up", "Quality", "Command s", "MiB"]
HEADER += ["Of peak"]
LEGEND = """\
Loop and command seconds are medians, quality is the mean on the test data, and MiB is the highest
peak memory. The speed-up is the peer's loop time over ours: the median and range over pairs of runs
taken in turn. LightGBM's passes are trees. torch.compile's loop leaves out compiling. The last
column is the share of the cores' measured peak of multiply-adds."""


@dataclass(frozen=True)
class Comparison:
    """One workload's runs. Each list has one for each seed, in the same order."""

    workload: str
    metric: str
    ours: list[Run]
    peers: dict[Peer, list[Run]]


def speed_up(peer: Peer, theirs: list[Run], ours: list[Run]) -> str:
    def seconds(run: Run) -> float:
        return run.train_seconds / (run.passes if peer.per_pass else 1)

    # Neighbouring runs share the machine's load, so their ratio is steadier than either time.
    ratios = [seconds(a) / seconds(b) for a, b in zip(theirs, ours, strict=True)]
    basis = "a pass" if peer.per_pass else "in all"
    return f"{median(ratios):.2f}x ({min(ratios):.2f}-{max(ratios):.2f}) {basis}"


def cells(comparison: Comparison, tool: str, runs: list[Run], ratio: str) -> list[str]:
    return [
        comparison.workload,
        tool,
        f"{median(run.passes for run in runs):g}",
        f"{median(run.train_seconds for run in runs):.3f}",
        ratio,
        f"{comparison.metric} {mean(run.quality for run in runs):.4f}",
        f"{median(run.command_seconds for run in runs):.2f}",
        f"{max(run.peak_mib for run in runs):.0f}",
    ]


def share_of_peak(comparison: Comparison, peak_flops: float | None) -> str:
    flops = 2 * WORKLOADS[comparison.workload].multiply_adds
    if not flops or not peak_flops:
        return ""
    seconds = median(run.train_seconds / run.passes for run in comparison.ours)
    return f"{flops / seconds / peak_flops:.0%}"


def markdown_table(rows: list[list[str]]) -> str:
    """The first row is the header."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    ruled = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "\n".join("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in ruled)


def format_table(comparisons: list[Comparison], peak_flops: float | None) -> str:
    rows = [HEADER]
    for comparison in comparisons:
        ours = cells(comparison, "paddle_mini", comparison.ours, "")
        rows.append([*ours, share_of_peak(comparison, peak_flops)])
        for peer, runs in comparison.peers.items():
            ratio = speed_up(peer, runs, comparison.ours)
            rows.append([*cells(comparison, peer.name, runs, ratio), ""])
    return f"{markdown_table(rows)}\n\n{LEGEND}"
