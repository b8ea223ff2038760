"""What every peer's train() takes and returns."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Job:
    passes: int
    train_data: str
    test_data: str
    seed: int
    threads: int
    use_gpu: bool
    compile: bool


@dataclass(frozen=True)
class Score:
    train_seconds: float
    quality: float  # The workload's metric, on the test data.
