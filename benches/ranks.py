"""Times one single-threaded rank beside two, on jobs of several seconds. Starting the ranks is counted."""

import os

import inputs
from timing import arguments, measure, table_head, table_row, warm
from workloads import Workload, chosen

LONG = [
    Workload("deflate, level 6", "ncks -4 -L 6", "cube_x10.nc"),
    Workload("anomalies, deflated", "ncra -4 -L 6 --anomaly month-of-year", "archive.nc"),
    Workload("time mean, deflated", "ncra --as-stored", "archive.nc " * 12),
]


def main() -> None:
    args = arguments(__doc__).parse_intermixed_args()
    launcher = "mpirun --allow-run-as-root" if os.geteuid() == 0 else "mpirun"
    output = args.data / "ours.nc"

    def seconds(ranks: int, workload: Workload) -> float:
        warm(inputs.ensure(args.data, workload.inputs))
        line = f"{launcher} -n {ranks} {workload.command} -t 1 {workload.inputs} {output}"
        return measure(line, args.bin, args.data, lambda: output.unlink(missing_ok=True)).seconds

    table_head(["Seconds", "1 rank", "2 ranks", "gain"])
    for workload in [Workload("start-up", "ncks -v lat", "small.nc"), *chosen(LONG, args.only)]:
        one, two = (seconds(ranks, workload) for ranks in (1, 2))
        table_row([workload.name, f"{one:.2f}", f"{two:.2f}", f"{one / two:.2f}"])
    output.unlink()


if __name__ == "__main__":
    main()
