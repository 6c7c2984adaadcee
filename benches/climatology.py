"""Times the 17 climatologies of 120 monthly files beside NCO's ncclimo at each -p, and counts the bytes read."""

import shutil
from pathlib import Path

import netCDF4
import numpy as np
from inputs import CLASSIC, temperatures
from timing import CORES, arguments, measure, shell, table_head, table_row, warm

YEARS = 10
# EAM's ne30pg2 grid and its levels, with 26 MB in a file.
COLUMNS, LEVELS, SURFACE_FIELDS, LEVEL_FIELDS = 21600, 72, 160, 2
DAYS = np.cumsum([0] + [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31] * YEARS)
COMMAND = f"ncclimo --no_stdin -P eam -c run -s 1 -e {YEARS} -i climatology"


def write(path: Path, month: int) -> None:
    random = np.random.default_rng(month)
    with netCDF4.Dataset(path, "w", format=CLASSIC) as nc:  # type: ignore[arg-type]
        nc.set_fill_off()
        nc.source = "E3SM Atmosphere Model"
        for name, size in {"time": None, "nbnd": 2, "ncol": COLUMNS, "lev": LEVELS}.items():
            nc.createDimension(name, size)
        since = {"units": "days since 0001-01-01 00:00:00", "calendar": "noleap", "bounds": "time_bnds"}
        mean = {"units": "K", "long_name": "A field of the model", "cell_methods": "time: mean"}
        entries = {
            "time": ("time", DAYS[month + 1 : month + 2].astype(float), since),
            "time_bnds": ("time nbnd", DAYS[None, month : month + 2].astype(float), {}),
            "lat": ("ncol", np.linspace(-89, 89, COLUMNS), {"units": "degrees_north"}),
            "lon": ("ncol", np.arange(COLUMNS) * 137.5 % 360, {"units": "degrees_east"}),
            "area": ("ncol", np.full(COLUMNS, 4 * np.pi / COLUMNS), {}),
            "lev": ("lev", np.linspace(0.1, 998, LEVELS), {"units": "hPa"}),
        }
        for index in range(SURFACE_FIELDS):
            entries[f"S{index}"] = ("time ncol", temperatures(random, [1, COLUMNS]), mean)
        for index in range(LEVEL_FIELDS):
            entries[f"L{index}"] = ("time lev ncol", temperatures(random, [1, LEVELS, COLUMNS]), mean)
        for name, (dimensions, values, attributes) in entries.items():
            fill = np.float32(1e20) if attributes is mean else None
            nc.createVariable(name, values.dtype, dimensions.split(), fill_value=fill).setncatts(attributes)
        for name, (_, values, _) in entries.items():
            nc[name][:] = values


def ensure(directory: Path) -> list[Path]:
    directory.mkdir(parents=True, exist_ok=True)
    paths = [directory / f"run.eam.h0.{1 + month // 12:04}-{month % 12 + 1:02}.nc" for month in range(12 * YEARS)]
    for month, path in enumerate(paths):
        if not path.exists():
            write(directory / "partial", month)
            (directory / "partial").rename(path)
    return paths


def bytes_read(command: str, tools: Path, cwd: Path) -> int:
    """What the command and its children read through system calls, which a shell adds to its own count."""
    counts = shell(f"{command} > /dev/null 2>&1; cat /proc/$$/io", tools, cwd).stdout
    return int(counts.split("rchar:")[1].split()[0])


def largest_difference(ours: Path, theirs: Path) -> float:
    largest = 0.0
    for path in sorted(theirs.iterdir()):
        with netCDF4.Dataset(path) as one, netCDF4.Dataset(ours / path.name) as other:
            for name in ["S0", f"S{SURFACE_FIELDS - 1}", "L0"]:
                largest = max(largest, np.abs(other[name][:] / one[name][:].astype(float) - 1).max())
    return largest


def main() -> None:
    args = arguments(__doc__).parse_intermixed_args()
    paths = ensure(args.data / "climatology")
    size = sum(path.stat().st_size for path in paths)
    runs = [
        ("ncops", args.bin, "ours", ""),
        ("ncops on one thread", args.bin, "ours", "--omp_num_threads=1"),
        ("NCO, -p serial", args.peers, "theirs", "-p serial"),
        ("NCO, -p background", args.peers, "theirs", "-p background"),
        (f"NCO, -p background -j {CORES}", args.peers, "theirs", f"-p background -j {CORES}"),
        ("NCO, -p mpi", args.peers, "theirs", "-p mpi"),
    ]
    table_head(
        [f"{len(paths)} files, {size / 1e9:.1f} GB", "Seconds", "Times ncops", "Peak MB of a process", "Read / inputs"]
    )
    first = None
    for name, tools, output, flags in runs:
        command = f"{COMMAND} -o {output} {flags}"

        def prepare(output: str = output) -> None:
            shutil.rmtree(args.data / output, ignore_errors=True)
            warm(paths)

        try:
            seconds, megabytes = measure(command, tools, args.data, prepare)
        except RuntimeError:
            # NCO's MPI mode needs a batch system.
            if flags != "-p mpi":
                raise
            table_row([name, "fails", "", "", ""])
            continue
        first = first or seconds
        share = bytes_read(command, tools, args.data) / size
        table_row([name, f"{seconds:.2f}", f"{seconds / first:.1f}", f"{megabytes:.0f}", f"{share:.2f}"])
        if tools == args.peers:
            difference = largest_difference(args.data / "ours", args.data / "theirs")
            assert difference < 3e-7, f"{name}: the values differ by {difference:.1e}"
    for output in ["ours", "theirs"]:
        shutil.rmtree(args.data / output, ignore_errors=True)


if __name__ == "__main__":
    main()
