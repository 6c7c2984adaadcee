"""Times regridding beside NCO and CDO, each at its better number of threads, and meshes of growing size."""

import argparse
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import inputs
import netCDF4
import numpy as np
from timing import CORES, Measure, arguments, measure, shell, table_head, table_row, warm

FINE = "r1440x720"
NCO_MAP = "ncremap --no_stdin -t 1 -G latlon=720,1440 -m nco_map.nc degree.nc first.nc && rm first.nc"
CDO_MAP = f"cdo -s gencon,{FINE} -selname,v0 degree.nc cdo_map.nc"
# The cells along each edge of a cubed sphere: up to 3 million in all.
MESH_SIDES = [177, 354, 708]


def write_cells(path: Path, points: Callable[[float], Any], dims: dict[str, int], records: int) -> None:
    """`points(0.5)` gives vectors to the centres, and `points(0)` to the corners, in rows and columns."""
    nodes = points(0)
    corners = np.stack([nodes[..., :-1, :-1], nodes[..., :-1, 1:], nodes[..., 1:, 1:], nodes[..., 1:, :-1]], -1)
    with netCDF4.Dataset(path, "w", format="NETCDF3_64BIT_OFFSET") as nc:
        for name, size in {"time": 0, **dims, "corner": 4}.items():
            nc.createDimension(name, size)
        for suffix, more, (x, y, z) in [("", (), points(0.5)[..., :-1, :-1]), ("_bnds", ("corner",), corners)]:
            for name, angles in {"lat": np.arctan2(z, np.hypot(x, y)), "lon": np.arctan2(y, x)}.items():
                variable = nc.createVariable(name + suffix, "f8", (*dims, *more))
                variable[...] = np.degrees(angles).reshape(variable.shape)
        for name, side in {"lat": "north", "lon": "east"}.items():
            nc[name].setncatts({"units": f"degrees_{side}", "bounds": f"{name}_bnds"})
        nc.createVariable("tas", "f4", ("time", *dims)).coordinates = "lat lon"
        nc["tas"][:] = inputs.temperatures(np.random.default_rng(0), [records, *dims.values()])


def tilted(offset: float, rows: int = 600, columns: int = 720) -> Any:
    y, x = np.indices((rows + 1, columns + 1)) + offset
    lat, lon, tilt = np.pi * (y / rows - 0.5), 2 * np.pi * x / columns, 0.25
    a, b, c = np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)
    return np.array([a * np.cos(tilt) + c * np.sin(tilt), b, c * np.cos(tilt) - a * np.sin(tilt)])


def cubed(side: int) -> Callable[[float], Any]:
    def points(offset: float) -> Any:
        v, u = np.tan(((np.indices((side + 1, side + 1)) + offset) / side - 0.5) * np.pi / 2)
        faces = [np.array([np.full_like(u, sign), sign * u, v]) for sign in (1, -1)]
        return np.stack([np.roll(face, turn, 0) for face in faces for turn in range(3)], 1)

    return points


def prepare(args: argparse.Namespace, directory: Path) -> None:
    partial = directory.with_suffix(".partial")
    partial.mkdir(parents=True, exist_ok=True)
    inputs.write(partial / "degree.nc", {"time": 120, "lat": 180, "lon": 360}, {("time", "lat", "lon"): 1})
    write_cells(partial / "ocean.nc", tilted, {"y": 600, "x": 720}, 12)
    for side in MESH_SIDES:
        write_cells(partial / f"mesh{side}.nc", cubed(side), {"ncol": 6 * side * side}, 1)
    shell(f"{NCO_MAP} && {CDO_MAP}", args.peers, partial)
    partial.rename(directory)


def main() -> None:
    args = arguments(__doc__).parse_intermixed_args()
    directory = args.data / "regridding"
    if not directory.exists():
        prepare(args, directory)

    def clear() -> None:
        (directory / "out.nc").unlink(missing_ok=True)
        shutil.rmtree(directory / "cache", ignore_errors=True)

    def time(command: str, tools: Path) -> Measure:
        counts = sorted({1, CORES}) if "{}" in command else [CORES]
        lines = [f"env XDG_CACHE_HOME={directory}/cache {command.format(count)} out.nc" for count in counts]
        return min(measure(line, tools, directory, clear) for line in lines)

    rows = [
        ("stored map, 1 to 0.25 degrees", "degree.nc", "ncks --map=nco_map.nc", f"remap,{FINE},cdo_map.nc -selname,v0"),
        ("new map, 1 to 0.25 degrees", "degree.nc", f"ncremap -g {FINE}", f"remapcon,{FINE} -selname,v0"),
        ("new map, curvilinear to 1 degree", "ocean.nc", "ncremap -g r360x180", "remapcon,r360x180"),
        ("the same, bilinear", "ocean.nc", "ncremap -a bilinear -g r360x180", "remapbil,r360x180"),
        ("the same, nearest", "ocean.nc", "ncremap -a nearest -g r360x180", "remapnn,r360x180"),
        *(
            (f"mesh of {6 * side * side:,} cells", f"mesh{side}.nc", f"ncremap -g {FINE}", f"remapcon,{FINE}")
            for side in MESH_SIDES
        ),
    ]
    table_head(["Workload", "ncops, s", "NCO", "CDO", "best peer / ncops", "ncops, MB", "CDO, MB"])
    for name, file, command, chain in rows:
        if not name.startswith(tuple(args.only) or ""):
            continue
        warm([directory / file, *directory.glob("*_map.nc")])
        ours, cdo = time(f"{command} {file}", args.bin), time(f"cdo -s -P {{}} {chain} {file}", args.peers)
        nco = [time(f"{command} -t {{}} {file}", args.peers).seconds] if command.startswith("ncks") else []
        times = [f"{ours.seconds:.3f}", f"{nco[0]:.3g}" if nco else "", f"{cdo.seconds:.3g}"]
        gain = min([cdo.seconds, *nco]) / ours.seconds
        table_row([name, *times, f"{gain:.1f}", f"{ours.megabytes:.0f}", f"{cdo.megabytes:.0f}"])
    clear()


if __name__ == "__main__":
    main()
