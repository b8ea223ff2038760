"""What the packer tells the runner about a kit."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path


@dataclass(frozen=True)
class Manifest:
    commit: str
    glibc: str  # Of the machine that built it.
    cuda_libraries: list[str]  # Left out of the kit, such as "libcublas.so.13".
    python_tests: dict[str, list[str]]  # Each script's cases, as "module.Class.test_name".

    def write(self, kit: Path) -> None:
        (kit / "manifest.json").write_text(json.dumps(asdict(self), indent=1))

    @staticmethod
    def read(kit: Path) -> "Manifest":
        return Manifest(**json.loads((kit / "manifest.json").read_text()))
