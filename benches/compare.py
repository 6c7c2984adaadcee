"""Times ncops beside NCO, CDO, xarray and the floor, and checks its results against NCO's."""

import argparse
import statistics
import sys
from functools import partial
from math import ceil
from pathlib import Path

import inputs
import netCDF4
import numpy as np
from timing import CORES, Measure, arguments, evict, measure, table_head, table_row, warm
from workloads import ANALYSIS, AWKWARD, EVERYDAY, Workload, chosen

XARRAY = """import sys, dask, xarray as xr
threads, *paths, output = sys.argv[1:]
dask.config.set(scheduler='threads' if int(threads) > 1 else 'synchronous')
files = [xr.open_dataset(path, decode_times=False, chunks={{}}) for path in paths if {is_lazy}]
eager = lambda: xr.load_dataset(paths[0], decode_times=False)
joined = lambda: xr.concat(files, 'time', data_vars='minimal', coords='minimal', compat='override')
({expression}).to_netcdf(output)"""


def mismatch(ours: Path, theirs: Path) -> str | None:
    """A variable on which the files disagree."""
    with netCDF4.Dataset(ours) as got, netCDF4.Dataset(theirs) as wanted:
        for name in wanted.variables:
            if wanted[name].dtype is str:
                if not np.array_equal(got[name][...], wanted[name][...]):
                    return str(name)
                continue
            a, b = (np.ma.filled(nc[name][...].astype("f8"), np.nan) for nc in (got, wanted))
            if a.shape != b.shape or not np.allclose(a, b, rtol=1e-5, equal_nan=True):
                return str(name)
    return None


def compare(workload: Workload, args: argparse.Namespace) -> float | None:
    """Prints the workload's row, and returns how many times as fast as the best peer ncops is."""
    paths = inputs.ensure(args.data, workload.inputs)
    ours, theirs = args.data / "ours.nc", args.data / "theirs.nc"

    def prepare(output: Path) -> None:
        output.unlink(missing_ok=True)
        if workload.cold:
            evict(paths)

    def time(command: str, tools: Path, output: Path, close: str = "", limit: int = args.limit) -> Measure:
        if not workload.cold:
            warm(paths)
        line = f"{command} {workload.inputs} {close} {output}"
        return measure(line, tools, args.data, partial(prepare, output), limit)

    def better(command: str, close: str = "", one_thread: float | None = None) -> float:
        """The lesser time on one thread and on all, whose number stands for THREADS."""
        one = one_thread or time(command.replace("THREADS", "1"), args.peers, theirs, close).seconds
        try:
            return min(one, time(command.replace("THREADS", str(CORES)), args.peers, theirs, close, ceil(one)).seconds)
        except RuntimeError as failure:
            print(failure, file=sys.stderr)
            return one

    seconds, megabytes = time(workload.command, args.bin, ours)
    peers: dict[str, float] = {}
    if "nco" not in args.skip and workload.in_nco and workload not in ANALYSIS:
        one_thread = time(f"{workload.command} -t 1", args.peers, theirs).seconds
        if one_thread < args.limit and (name := mismatch(ours, theirs)):
            sys.exit(f"{workload.name}: {name} differs from NCO's")
        peers["nco"] = better(f"{workload.command} -t THREADS", one_thread=one_thread)
    if "cdo" not in args.skip and workload.cdo:
        peers["cdo"] = better(f"cdo -s -P THREADS {workload.cdo}", "]" * workload.cdo.count("["))
    if "xarray" not in args.skip and workload.xarray:
        program = XARRAY.format(expression=workload.xarray, is_lazy="eager" not in workload.xarray)
        peers["xarray"] = better(f'{sys.executable} -c "{program}" THREADS')
    floor = (
        time(f"{args.bin}/examples/floor {ours.stat().st_size}", args.bin, theirs)[0] if workload.has_floor else None
    )
    for leftover in [ours, *args.data.glob("theirs.nc*")]:
        leftover.unlink()

    gain = min(peers.values()) / seconds if peers else None
    cells = [
        f"{'over ' * (peers[peer] >= args.limit)}{peers[peer]:.3g}" if peer in peers else ""
        for peer in ("nco", "cdo", "xarray")
    ]
    ratios = [f"{gain:.1f}" if gain else "", f"{seconds / floor:.2f}" if floor else ""]
    table_row([workload.name, f"{seconds:.3f}", *cells, *ratios, f"{megabytes:.0f}"])
    return gain


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--skip", default="", help="peers to leave out: nco,cdo,xarray")
    parser.add_argument("--limit", type=int, default=20, help="seconds after which a peer is stopped")
    args = parser.parse_intermixed_args()
    for title, workloads in [("Everyday work", EVERYDAY), ("Analysis", ANALYSIS), ("Awkward shapes", AWKWARD)]:
        table_head([title, "ncops, s", "NCO", "CDO", "xarray", "best peer / ncops", "ncops / floor", "ncops, MB"])
        gains = [gain for workload in chosen(workloads, args.only) if (gain := compare(workload, args))]
        if gains:
            print(f"\nGeometric mean {statistics.geometric_mean(gains):.1f}, least {min(gains):.1f}.\n")


if __name__ == "__main__":
    main()
