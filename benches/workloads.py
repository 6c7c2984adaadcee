"""The commands that the benchmarks run. Inputs and the output follow each."""

from typing import NamedTuple


class Workload(NamedTuple):
    name: str
    command: str
    inputs: str
    cdo: str = ""
    # An expression on `files`, the inputs under dask; `joined()`, all along time; or `eager()`, the first without dask.
    xarray: str = ""
    # False where a codec or a subset makes reading and writing the files no measure of the work.
    has_floor: bool = True
    cold: bool = False
    in_nco: bool = True


AREA_MEAN = "ncwa -w gw -a lat,lon"
XARRAY_AREA_MEAN = "files[0].drop_vars('gw').weighted(files[0].gw).mean(['lat', 'lon'])"
XARRAY_TIME_MEAN = "joined().mean('time')"
MODEL, IMAGE = "model/00000.nc", "images/00000.nc"


def encoded(dataset: str, **encoding: object) -> str:
    """The expression for a dataset whose fields xarray will store in that way."""
    return f"[d := {dataset}, [v.encoding.update({encoding}) for v in d.data_vars.values() if v.ndim > 1]][0]"


def deflated(dataset: str) -> str:
    return encoded(dataset, zlib=True, complevel=1, shuffle=True)


EVERYDAY = [
    Workload("area mean", AREA_MEAN, MODEL, "fldmean", XARRAY_AREA_MEAN),
    Workload("area mean, deflated", AREA_MEAN, "model_zip.nc", "fldmean", XARRAY_AREA_MEAN, False),
    # The mask itself is left out: NCO averages a masked integer to 0.
    Workload(
        "area mean, masked",
        f"{AREA_MEAN} -m land -M 1 -v ^v",
        IMAGE,
        "",
        "(d := files[0]).weighted(d.gw * d.land).mean()",
    ),
    Workload("area mean, small file", AREA_MEAN, "small.nc", "fldmean", XARRAY_AREA_MEAN, False),
    Workload("difference", "ncdiff", "model/*.nc", "sub", "files[0] - files[1].assign_coords(time=files[0].time)"),
    Workload("time mean", "ncra", "history/*.nc", "timmean -cat [", XARRAY_TIME_MEAN),
    Workload(
        "time mean, deflated", "ncra", "history_zip/*.nc", "-z zip_1 timmean -cat [", deflated(XARRAY_TIME_MEAN), False
    ),
    Workload("ensemble mean", "nces", "images/*.nc", "ensmean", "xr.concat(files, 'member').mean('member')"),
    Workload("join", "ncrcat", "history/*.nc", "cat", "joined()"),
    Workload("join, deflated", "ncrcat", "history_zip/*.nc", "-z zip_1 cat", "joined()", False),
    Workload(
        "one point's series",
        "ncrcat -d lat,7 -d lon,9",
        "daily/*.nc",
        "selindexbox,10,10,8,8 -cat [",
        "joined().isel(lat=[7], lon=[9])",
        False,
    ),
    Workload("deflate", "ncks -4 -L 1", IMAGE, "-f nc4 -z zip_1 copy", deflated("files[0]"), False),
    Workload("transpose", "ncpdq -a lon,lat", IMAGE, "", "files[0].transpose('lon', 'lat')"),
    Workload("interpolate", "ncflint -w 0.25,0.75", "images/0000[01].nc", "", "0.25 * files[0] + 0.75 * files[1]"),
    Workload(
        "expression",
        "ncap2 -v -s 'w=sqrt(v40*v40+v41*v41)-v42'",
        MODEL,
        "expr,'w=sqrt(v40*v40+v41*v41)-v42'",
        "((d := files[0]).v40 ** 2 + d.v41 ** 2) ** 0.5 - d.v42",
        False,
    ),
    # The peers do only the first step: each year's days above the threshold.
    Workload(
        "emergence",
        "toe -v v0 --threshold 290",
        "daily/*.nc",
        "yearsum -gtc,290 -selname,v0 -cat [",
        "(joined().v0 > 290).coarsen(time=365).sum()",
        in_nco=False,
    ),
]

ARCHIVE, TIMED, LOADED = "archive.nc", "xr.decode_cf(files[0]).v0", "eager().v0"

ANALYSIS = [
    Workload(
        "anomalies",
        "ncra -L 0 --anomaly month-of-year",
        ARCHIVE,
        f"ymonsub {ARCHIVE} -ymonmean",
        f"(g := {TIMED}.chunk(time=365).groupby('time.month')) - g.mean()",
        False,
    ),
    # CDO's percentiles over time come from a histogram.
    Workload("percentile", "ncra -y p95", ARCHIVE, "", f"{LOADED}.quantile(0.95, 'time', skipna=False)", False),
    Workload(
        "running mean",
        "ncra -L 0 --running 31",
        ARCHIVE,
        "runmean,31",
        "files[0].v0.chunk(time=365).rolling(time=31).mean()",
        False,
    ),
    Workload("slope", "ncra -y slope", ARCHIVE, "regres", f"{LOADED}.polyfit('time', 1)", False),
    Workload(
        "detrended",
        "ncra -L 0 --detrend",
        ARCHIVE,
        "detrend",
        f"(v := {LOADED}) - xr.polyval(v.time, v.polyfit('time', 1).polyfit_coefficients).astype('f4')",
        False,
    ),
    Workload(
        "correlation",
        f"ncra -y cor --with {ARCHIVE}",
        ARCHIVE,
        f"timcor {ARCHIVE}",
        f"xr.corr({LOADED}, eager().v0, 'time')",
        False,
    ),
    Workload(
        "hot days",
        "ncra -L 0 --by year -y count -B 'v0 > 290'",
        ARCHIVE,
        "yearsum -gtc,290 -selname,v0",
        f"({LOADED} > 290).coarsen(time=365).sum()",
        False,
    ),
    Workload(
        "box mean",
        "ncwa --area-weights -a lat,lon --box 190,240,-5,5",
        ARCHIVE,
        "fldmean -sellonlatbox,190,240,-5,5",
        "(d := files[0].sel(lat=slice(-5, 5), lon=slice(190, 240))).v0.weighted(d.gw).mean(['lat', 'lon'])",
        False,
    ),
]


def shape(name: str, command: str, inputs: str, xarray: str = XARRAY_TIME_MEAN, has_floor: bool = True) -> Workload:
    return Workload(name, command, inputs, "", xarray, has_floor)


AWKWARD = [
    shape("floats, mean", "ncra", "cube_x10.nc"),
    shape("floats, maximum", "ncra -y max", "cube_x10.nc", "files[0].max('time')"),
    shape("floats, deviation", "ncra -y std", "cube_x10.nc", "files[0].std('time', ddof=1)")._replace(in_nco=False),
    shape("floats, cold cache", "ncra", "cube_x10.nc")._replace(cold=True),
    shape("doubles", AREA_MEAN, "doubles.nc", XARRAY_AREA_MEAN),
    shape("packed shorts", "ncra", "packed.nc"),
    shape("packed shorts, as in ERA5", "ncra", "era.nc"),
    shape("last axis of 3, averaged", "ncwa -a xyz", "vectors.nc", "files[0].mean('xyz')"),
    shape("last axis of 3, kept", "ncwa -a cell", "vectors.nc", "files[0].mean('cell')"),
    shape("3,000 variables", "ncra", "variables.nc"),
    shape("10,000 files, mean", "ncra", "files/*.nc"),
    shape("10,000 files, joined", "ncrcat", "files/*.nc", "joined()"),
    shape("a million records, mean", "ncra", "records.nc"),
    shape("a million records, copied", "ncks", "records.nc", "files[0]"),
    shape("a million strings, copied", "ncks", "strings.nc", "eager()"),
    shape("chunks of 1 KB", "ncra", "chunks_1k.nc", f"{LOADED}.mean('time')", False),
    shape("chunks of 1 KB, copied", "ncks", "chunks_1k.nc", LOADED, False),
    shape("a chunk of 500 MB", "ncwa -3 -a time", "chunks_500m.nc", has_floor=False),
    shape("chunks across the mean", AREA_MEAN, "chunks_across.nc", XARRAY_AREA_MEAN, False),
    shape(
        "chunks turned into maps",
        "ncks --cnk_dmn time,1 --cnk_dmn lat,180 --cnk_dmn lon,360",
        "chunks_across.nc",
        encoded("eager()", chunksizes=(1, 180, 360)),
        False,
    ),
    shape(
        "strided subset",
        "ncks -d lon,,,3 -d lat,,,2",
        "cube.nc",
        "eager().isel(lon=slice(0, None, 3), lat=slice(0, None, 2))",
        False,
    ),
]


def chosen(workloads: list[Workload], only: list[str]) -> list[Workload]:
    return [workload for workload in workloads if workload.name.startswith(tuple(only) or "")]
