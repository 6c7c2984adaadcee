"""Checks that each operator stays within --memory, or refuses and names an amount that does."""

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import inputs
from timing import arguments, shell, table_head, table_row
from workloads import ANALYSIS, AWKWARD, EVERYDAY, Workload, chosen

LIMITS = [32, 128]
THREADS = [2, 64]
LOOP = "*s=0.0; for(*i=0;i<96;i++) for(*j=0;j<144;j++) s+=v0(0,i,j); t=s"

DEMANDING = [
    Workload("a loop over one record", f"ncap2 -v -s '{LOOP}'", "records_zip.nc"),
    Workload("a loop over records", "ncap2 -v -s '*s=0.0; for(*i=0;i<2000;i++) s+=v0(i,3,4); t=s'", "records_zip.nc"),
    Workload("expression with means", "ncap2 -v -s 'a=v0-v0.avg($time); b=sqrt(a*a)+v0.max()'", "records_zip.nc"),
    Workload("sort", "ncap2 -v -s 'a=sort(v0)'", "cube.nc"),
    Workload("chunks of 4 MB, mean", "ncra", "chunks_4m.nc"),
    Workload("chunks of 4 MB, difference", "ncdiff chunks_4m.nc", "chunks_4m.nc"),
    Workload("chunks of 4 MB, transposed", "ncpdq -a lon,lat", "chunks_4m.nc"),
    Workload("chunks of 4 MB, packed", "ncpdq -P all_new", "chunks_4m.nc"),
    Workload("2,000 groups", "ncks", "groups.nc"),
    Workload("3,000 variables to netCDF-4", "ncks -4 -L 1", "variables.nc"),
    Workload("Zstandard", "ncks -4 --cmp=zst,9", "cube.nc"),
    Workload("stacked", "ncecat", "history_zip/*.nc"),
    Workload("monthly means", "ncra --by month", "daily/*.nc"),
    Workload("percentile as a threshold", "toe -v v0 --threshold p50", "daily/*.nc"),
    Workload("one percentile of all", "ncwa -y p95", "cube.nc"),
    Workload("percentiles of fields", "ncwa --area-weights -a lat,lon -y p5,p95", "images/00000.nc"),
    Workload("edit", "ncatted -a _FillValue,,o,f,1", "model_zip.nc"),
    Workload("rename", "ncrename -v v0,w", "model_zip.nc"),
    Workload("printed", "ncks -H -d time,0,1", "chunks_4m.nc >"),
    Workload("plotted", "ncplot -v v0", "images/00000.nc"),
]


def peak(workload: Workload, megabytes: int, threads: int, args: argparse.Namespace) -> tuple[float, int | None]:
    """The peak in MiB, and the amount that a refusal names."""
    name, _, flags = workload.command.partition(" ")
    output = args.data / ("ours.png" if name == "ncplot" else "ours.nc")
    limits = f"--memory {megabytes}M" + ("" if name in ("ncatted", "ncrename") else f" -t {threads}")
    least = None
    with tempfile.NamedTemporaryFile("r") as measured:
        try:
            line = f"{name} {limits} {flags} {workload.inputs} {output}"
            shell(f"/usr/bin/time -f %M -o {measured.name} {line}", args.bin, args.data)
        except subprocess.CalledProcessError as error:
            named = re.search(r"at least --memory (\d+)M", error.stderr)
            if named is None:
                raise RuntimeError(error.stderr) from error
            least = int(named[1])
        output.unlink(missing_ok=True)
        return int(Path(measured.name).read_text().split()[-1]) / 1024, least


def cell(workload: Workload, megabytes: int, threads: int, args: argparse.Namespace) -> str:
    used, least = peak(workload, megabytes, threads, args)
    if least is None:
        return f"{used:.0f}" + (" OVER" if used > megabytes else "")
    used, again = peak(workload, least, threads, args)
    return f"needs {least}: {used:.0f}" + (" OVER" if again or used > least else "")


def main() -> int:
    args = arguments(__doc__).parse_intermixed_args()
    settings = [(megabytes, threads) for megabytes in LIMITS for threads in THREADS]
    table_head(["Peak, MiB", *(f"{megabytes}M, {threads} threads" for megabytes, threads in settings)])
    cells = []
    for workload in chosen(EVERYDAY + ANALYSIS + AWKWARD + DEMANDING, args.only):
        inputs.ensure(args.data, workload.inputs.removesuffix(" >"))
        row = [cell(workload, megabytes, threads, args) for megabytes, threads in settings]
        table_row([workload.name, *row])
        cells += row
    return int(any(text.endswith("OVER") for text in cells))


if __name__ == "__main__":
    sys.exit(main())
