"""Sets what --dry-run predicts beside what the run then takes. Run `nccost calibrate DATA` first."""

import argparse
import json
import statistics
from functools import partial
from pathlib import Path

import inputs
from timing import arguments, evict, measure, shell, table_head, table_row, warm
from workloads import AWKWARD, EVERYDAY, Workload, chosen

# Shorter runs are mostly the noise of starting a process.
MIN_SECONDS = 0.05


def errors(workload: Workload, args: argparse.Namespace) -> dict[str, float]:
    """Predicted over measured, less one."""
    paths, output = inputs.ensure(args.data, workload.inputs), args.data / "ours.nc"
    command = f"{workload.command} {workload.inputs} {output}"
    found = {}

    def prepare(cold: bool, paths: list[Path]) -> None:
        output.unlink(missing_ok=True)
        if cold:
            evict(paths)

    warm(paths)
    for cold in [False, True]:
        prepare(cold, paths)
        predicted = json.loads(shell(f"{command} --dry-run=json", args.bin, args.data).stdout)
        seconds, megabytes = measure(command, args.bin, args.data, partial(prepare, cold, paths))
        if seconds > MIN_SECONDS:
            found["cold" if cold else "warm"] = predicted["seconds"] / seconds - 1
        if not cold:
            found["memory"] = predicted["peak_memory_bytes"] / 1e6 / megabytes - 1
    if workload.has_floor:
        # The kernel adds a child's counts to those of the shell that waits for it.
        counts = shell(f"{command} -O; cat /proc/$$/io; true", args.bin, args.data).stdout.split()
        moved = sum(int(counts[counts.index(name) + 1]) for name in ("rchar:", "wchar:"))
        found["bytes"] = (predicted["read_bytes"] + predicted["write_bytes"]) / moved - 1
    output.unlink()
    return found


def main() -> None:
    args = arguments(__doc__).parse_intermixed_args()
    columns = ["warm", "cold", "bytes", "memory"]
    table_head(["Error of the prediction", *columns])
    rows = []
    for workload in chosen([workload for workload in EVERYDAY + AWKWARD if not workload.cold], args.only):
        rows.append(errors(workload, args))
        table_row([workload.name, *(f"{rows[-1][column]:+.1%}" if column in rows[-1] else "" for column in columns)])
    sizes = [[abs(row[column]) for row in rows if column in row] for column in columns]
    table_row(["**median**", *(f"{statistics.median(column):.1%}" if column else "" for column in sizes)])
    table_row(["**worst**", *(f"{max(column):.1%}" if column else "" for column in sizes)])


if __name__ == "__main__":
    main()
