"""Sets what --dry-run predicts beside what generated commands then take. Run `nccost calibrate DATA` first."""

import argparse
import json
import statistics
from pathlib import Path

import commands
import inputs
from timing import arguments, evict, run_once, shell, table_head, table_row, warm

# Shorter runs are mostly the noise of starting a process.
MIN_SECONDS = 0.05
RUNS = 3
# The model's built-in figures were fitted to these, so they are never judged.
FITTED = {*commands.generate(seed=0, count=170), *commands.generate(seed=1, count=64)}


def errors(command: str, args: argparse.Namespace) -> tuple[dict[str, float], list[bool]]:
    """Predicted over measured, less one, and whether each run lay within the predicted range."""
    paths = inputs.ensure(args.data, " ".join(word for word in command.split() if word.endswith(".nc")))
    output: Path = args.data / "ours.nc"
    found, within = {}, []

    def prepare(is_cold: bool) -> None:
        output.unlink(missing_ok=True)
        if is_cold:
            evict(paths)

    warm(paths)
    # Whichever run came first would make the map.
    prepare(is_cold=False)
    shell(f"{command} {output}", args.bin, args.data)
    for state in ["warm", "cold"]:
        prepare(state == "cold")
        predicted = json.loads(shell(f"{command} --dry-run=json {output}", args.bin, args.data).stdout)
        runs = []
        for _ in range(RUNS):
            prepare(state == "cold")
            runs.append(run_once(f"{command} {output}", args.bin, args.data))
        seconds, megabytes = map(statistics.median, zip(*runs, strict=True))
        if seconds > MIN_SECONDS:
            found[state] = predicted["seconds"] / seconds - 1
            least, most = predicted["seconds_range"]
            within += [least <= run.seconds <= most for run in runs]
        if state == "warm":
            found["memory"] = predicted["peak_memory_bytes"] / 1e6 / megabytes - 1
    output.unlink()
    return found, within


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--seed", type=int, default=3)
    parser.add_argument("--count", type=int, default=80)
    args = parser.parse_intermixed_args()
    columns = ["warm", "cold", "memory"]
    table_head(["Error of the prediction", *columns])
    rows, within = [], []
    for command in commands.generate(args.seed, args.count):
        if command not in FITTED and command.startswith(tuple(args.only) or ""):
            row, hits = errors(command, args)
            rows.append(row)
            within += hits
            table_row([command, *(f"{row[column]:+.0%}" if column in row else "" for column in columns)])
    sizes = [sorted(abs(row[column]) for row in rows if column in row) for column in columns]
    table_row(["**commands**", *map(len, sizes)])
    for name, share in [("median", 0.5), ("nine in ten", 0.9), ("worst", 1.0)]:
        table_row([f"**{name}**", *(f"{column[round(share * (len(column) - 1))]:.0%}" for column in sizes)])
    print(f"\n{statistics.mean(within):.0%} of {len(within)} runs lay within the predicted range.")


if __name__ == "__main__":
    main()
