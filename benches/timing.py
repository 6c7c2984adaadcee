"""What the benchmarks share: their arguments, and the timing of one command."""

import argparse
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
CORES = len(os.sched_getaffinity(0))
REPEATS = 5
# A command is not repeated once this much has been spent on it.
MAX_SPENT_SECONDS = 2.0


class Measure(NamedTuple):
    seconds: float
    megabytes: float


def arguments(description: str | None) -> argparse.ArgumentParser:
    def absolute(text: str) -> Path:
        return Path(text).resolve()

    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=absolute, help="a directory for the inputs, which are written when absent")
    parser.add_argument("only", nargs="*", help="beginnings of the names of the workloads to run")
    parser.add_argument("--bin", type=absolute, default=ROOT / "target/release", help="ncops's binaries")
    parser.add_argument("--peers", type=absolute, default=ROOT / ".tools/peers/bin", help="NCO's and CDO's")
    return parser


def shell(command: str, tools: Path, cwd: Path) -> subprocess.CompletedProcess[str]:
    environment = {**os.environ, "PATH": f"{tools}:{os.environ['PATH']}"}
    return subprocess.run(["sh", "-c", command], cwd=cwd, env=environment, capture_output=True, text=True, check=True)


def run_once(command: str, tools: Path, cwd: Path, limit: int = 600) -> Measure:
    """A run that passes `limit` seconds counts as that."""
    with tempfile.NamedTemporaryFile("r") as peak:
        start = time.perf_counter()
        try:
            shell(f"exec /usr/bin/time -f %M -o {peak.name} timeout {limit} {command}", tools, cwd)
        except subprocess.CalledProcessError as error:
            if error.returncode != 124:
                raise RuntimeError(f"{command}\n{error.stderr}") from error
        seconds = time.perf_counter() - start
        return Measure(min(seconds, limit), int(peak.read().split()[-1]) * 1024 / 1e6)


def measure(command: str, tools: Path, cwd: Path, prepare: Callable[[], object], limit: int = 600) -> Measure:
    """The quickest of a few runs, each after `prepare`."""
    runs: list[Measure] = []
    while len(runs) < REPEATS and sum(run.seconds for run in runs) < MAX_SPENT_SECONDS:
        prepare()
        runs.append(run_once(command, tools, cwd, limit))
    return min(runs)


def warm(paths: Iterable[Path]) -> None:
    for path in paths:
        with path.open("rb", buffering=0) as file:
            while file.read(1 << 22):
                pass


def evict(paths: Iterable[Path]) -> None:
    for path in paths:
        with path.open("rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def table_row(cells: Iterable[object]) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def table_head(cells: list[str]) -> None:
    table_row(cells)
    table_row(["---"] + ["---:"] * (len(cells) - 1))
