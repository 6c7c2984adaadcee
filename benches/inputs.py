"""Synthetic inputs for the benchmarks, written on first use."""

import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np

CLASSIC = "NETCDF3_64BIT_OFFSET"
HDF5 = "NETCDF4"
GAP = -999.0
DEFLATED: dict[str, Any] = {"compression": "zlib", "complevel": 1, "shuffle": True}

Sizes = dict[str, int]
# How many variables have each tuple of dimensions.
Contents = dict[tuple[str, ...], int]


def temperatures(random: np.random.Generator, shape: list[int]) -> Any:
    """Waves with noise in the low digits, which compress as model output does."""
    waves = sum(8 * np.sin(axis * np.float32(5 / axis.size)) for axis in np.indices(shape, "f4", sparse=True))
    return 285 + waves + random.random(shape, "f4")


def write(
    path: Path,
    sizes: Sizes,
    contents: Contents,
    *,
    index: int = 0,
    kind: str = CLASSIC,
    dtype: str = "f4",
    gaps: float = 0,
    scale_type: str = "f4",
    **storage: Any,
) -> None:
    """Variables v0, v1 and so on, with coordinates. `index` is the file's place in a series."""
    random = np.random.default_rng(index)
    with netCDF4.Dataset(path, "w", format=kind) as nc:  # type: ignore[arg-type]
        nc.set_fill_off()
        values: dict[str, Any] = {}
        for name, size in sizes.items():
            nc.createDimension(name, None if name == "time" else size)
            axis, middles = nc.createVariable(name, "f8", (name,)), np.arange(size) + 0.5
            units, values[name] = {
                "time": ("days since 1950-01-01", middles + index * size),
                "lat": ("degrees_north", middles * 180 / size - 90),
                "lon": ("degrees_east", middles * 360 / size),
            }.get(name, ("m", middles))
            axis.units = units
            if name == "time":
                axis.calendar = "noleap"
        if "lat" in sizes:
            nc.createVariable("gw", "f8", ("lat",))
            values["gw"] = np.cos(np.radians(values["lat"]))
        if gaps:
            nc.createVariable("land", "i1", ("lat", "lon"))
            values["land"] = temperatures(np.random.default_rng(0), [sizes["lat"], sizes["lon"]]) > 285
        fields = []
        for number, dims in enumerate(dims for dims, count in contents.items() for _ in range(count)):
            settings = storage if len(dims) > 2 else {}
            fields.append(nc.createVariable(f"v{number}", dtype, dims, fill_value=GAP if gaps else None, **settings))
            if dtype == "i2":
                scale, offset = np.array([0.002, 285], scale_type)
                fields[-1].setncatts({"scale_factor": scale, "add_offset": offset, "missing_value": np.int16(-32767)})
        nc.set_auto_maskandscale(False)
        for name, array in values.items():
            nc[name][:] = array
        for field in fields:
            array = temperatures(random, [sizes[dim] for dim in field.dimensions])
            if gaps:
                array[random.random(array.shape, "f4") < gaps] = GAP
            field[...] = (array - 285) / 0.002 if dtype == "i2" else array


def series(count: int, one: Callable[..., None]) -> Callable[[Path], None]:
    def write_all(folder: Path) -> None:
        folder.mkdir()
        for index in range(count):
            one(folder / f"{index:05}.nc", index=index)

    return write_all


def groups(path: Path) -> None:
    with netCDF4.Dataset(path, "w") as nc:
        nc.createDimension("x", 4)
        for number in range(2000):
            group = nc.createGroup(f"g{number}")
            for name in "abcd":
                group.createVariable(name, "f4", ("x",))[:] = number


def strings(path: Path) -> None:
    with netCDF4.Dataset(path, "w") as nc:
        nc.createDimension("station", 1_000_000)
        names = [f"station {number} of basin {number % 977}" for number in range(1_000_000)]
        nc.createVariable("name", str, ("station",))[:] = np.array(names, object)


def file(sizes: Sizes, contents: Contents, **options: Any) -> Callable[..., None]:
    return partial(write, sizes=sizes, contents=contents, **options)


MAP, MAPS, VOLUMES = ("lat", "lon"), ("time", "lat", "lon"), ("time", "lev", "lat", "lon")
MODEL: tuple[Sizes, Contents] = ({"time": 8, "lev": 32, "lat": 128, "lon": 256}, {MAP: 8, MAPS: 32, VOLUMES: 12})
HISTORY: tuple[Sizes, Contents] = ({"time": 1, "lev": 30, "lat": 96, "lon": 144}, {VOLUMES: 3, MAPS: 50})
CUBE: tuple[Sizes, Contents] = ({"time": 480, "lat": 180, "lon": 360}, {MAPS: 1})

WRITERS: dict[str, Callable[[Path], None]] = {
    "small.nc": file({"time": 12, "lat": 18, "lon": 36}, {MAPS: 1}),
    "model": series(2, file(*MODEL)),
    "model_zip.nc": file(*MODEL, kind=HDF5, **DEFLATED),
    "images": series(3, file({"lat": 2160, "lon": 4320}, {MAP: 4}, gaps=0.3)),
    "history": series(60, file(*HISTORY)),
    "history_zip": series(60, file(*HISTORY, kind=HDF5, **DEFLATED)),
    "daily": series(5, file({"time": 30 * 365, "lat": 40, "lon": 60}, {MAPS: 1})),
    "archive.nc": file(
        {"time": 30 * 365, "lat": 96, "lon": 144}, {MAPS: 1}, kind=HDF5, chunksizes=(1, 96, 144), **DEFLATED
    ),
    "cube.nc": file(*CUBE),
    "cube_x10.nc": file({**CUBE[0], "time": 4800}, CUBE[1]),
    "doubles.nc": file(*CUBE, dtype="f8"),
    "packed.nc": file(*CUBE, dtype="i2"),
    "era.nc": file({"time": 240, "lat": 721, "lon": 1440}, {MAPS: 1}, dtype="i2", scale_type="f8"),
    "strings.nc": strings,
    "vectors.nc": file({"cell": 8_000_000, "xyz": 3}, {("cell", "xyz"): 1}),
    "variables.nc": file({"time": 4, "lat": 16, "lon": 32}, {MAPS: 3000}),
    "files": series(10_000, file({"time": 1, "lat": 8, "lon": 16}, {MAPS: 2})),
    "records.nc": file({"time": 1_000_000}, {("time",): 3}),
    "chunks_1k.nc": file(*CUBE, kind=HDF5, chunksizes=(1, 16, 16), **DEFLATED),
    "chunks_500m.nc": file({**CUBE[0], "time": 1930}, CUBE[1], kind=HDF5, chunksizes=(1930, 180, 360), **DEFLATED),
    "chunks_across.nc": file(*CUBE, kind=HDF5, chunksizes=(480, 10, 10), **DEFLATED),
    "chunks_4m.nc": file(
        {"time": 24, "lat": 720, "lon": 1440}, {MAPS: 1}, kind=HDF5, chunksizes=(1, 720, 1440), **DEFLATED
    ),
    "records_zip.nc": file(
        {"time": 2000, "lat": 96, "lon": 144}, {MAPS: 1}, kind=HDF5, chunksizes=(1, 96, 144), **DEFLATED
    ),
    "groups.nc": groups,
}


def ensure(data: Path, patterns: str) -> list[Path]:
    """The files that the shell patterns name, written if they are absent."""
    data.mkdir(parents=True, exist_ok=True)
    for name in {pattern.split("/")[0] for pattern in patterns.split()}:
        if not (data / name).exists():
            unfinished = data / "unfinished"
            shutil.rmtree(unfinished, ignore_errors=True)
            unfinished.mkdir()
            WRITERS[name](unfinished / name)
            (unfinished / name).rename(data / name)
    return [path for pattern in patterns.split() for path in sorted(data.glob(pattern))]
