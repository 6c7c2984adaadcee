"""Times ncops beside NCO, CDO, xarray and the floor, and checks its results against NCO's."""

import argparse
import statistics
import sys
from functools import partial
from pathlib import Path

import inputs
import netCDF4
import numpy as np
from timing import arguments, evict, measure, table_head, table_row, warm
from workloads import ANALYSIS, AWKWARD, EVERYDAY, Workload, chosen

XARRAY = """import sys, xarray as xr
*paths, output = sys.argv[1:]
files = [xr.open_dataset(path, decode_times=False, chunks={{}}) for path in paths]
joined = lambda: xr.concat(files, 'time', data_vars='minimal', coords='minimal', compat='override')
({}).to_netcdf(output)"""


def mismatch(ours: Path, theirs: Path) -> str | None:
    """A variable on which the files disagree."""
    with netCDF4.Dataset(ours) as got, netCDF4.Dataset(theirs) as wanted:
        for name in wanted.variables:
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

    def time(command: str, tools: Path, output: Path, close: str = "") -> tuple[float, float]:
        if not workload.cold:
            warm(paths)
        line = f"{command} {workload.inputs} {close} {output}"
        return measure(line, tools, args.data, partial(prepare, output), args.limit)

    seconds, megabytes = time(workload.command, args.bin, ours)
    peers: dict[str, float] = {}
    if "nco" not in args.skip and workload.command.startswith("nc") and workload not in ANALYSIS:
        peers["nco"] = time(workload.command, args.peers, theirs)[0]
        if peers["nco"] < args.limit and (name := mismatch(ours, theirs)):
            sys.exit(f"{workload.name}: {name} differs from NCO's")
    if "cdo" not in args.skip and workload.cdo:
        peers["cdo"] = time(f"cdo -s {workload.cdo}", args.peers, theirs, "]" * workload.cdo.count("["))[0]
    if "xarray" not in args.skip and workload.xarray:
        peers["xarray"] = time(f'{sys.executable} -c "{XARRAY.format(workload.xarray)}"', args.peers, theirs)[0]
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
