"""The commands that the benchmarks run. Inputs and the output follow each."""

from typing import NamedTuple


class Workload(NamedTuple):
    name: str
    command: str
    inputs: str
    cdo: str = ""
    # An expression on `files`, the inputs as datasets, or on `joined()`, all along time.
    xarray: str = ""
    # False where a codec or a subset makes reading and writing the files no measure of the work.
    has_floor: bool = True
    cold: bool = False


AREA_MEAN = "ncwa -w gw -a lat,lon"
XARRAY_AREA_MEAN = "files[0].drop_vars('gw').weighted(files[0].gw).mean(['lat', 'lon'])"
MODEL, IMAGE = "model/00000.nc", "images/00000.nc"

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
    Workload("area mean, small file", AREA_MEAN, "small.nc", "fldmean", "", False),
    Workload("difference", "ncdiff", "model/*.nc", "sub", "files[0] - files[1]"),
    Workload("time mean", "ncra", "history/*.nc", "timmean -cat [", "joined().mean('time')"),
    Workload("time mean, deflated", "ncra", "history_zip/*.nc", "-z zip_1 timmean -cat [", "", False),
    Workload("ensemble mean", "nces", "images/*.nc", "ensmean", "xr.concat(files, 'member').mean('member')"),
    Workload("join", "ncrcat", "history/*.nc", "cat"),
    Workload("join, deflated", "ncrcat", "history_zip/*.nc", "-z zip_1 cat", "", False),
    Workload("one point's series", "ncrcat -d lat,7 -d lon,9", "daily/*.nc", "selindexbox,10,10,8,8 -cat [", "", False),
    Workload("deflate", "ncks -4 -L 1", IMAGE, "-f nc4 -z zip_1 copy", "", False),
    Workload("transpose", "ncpdq -a lon,lat", IMAGE, "", "files[0].transpose('lon', 'lat')"),
    Workload("interpolate", "ncflint -w 0.25,0.75", "images/0000[01].nc"),
    Workload(
        "expression",
        "ncap2 -v -s 'w=sqrt(v40*v40+v41*v41)-v42'",
        MODEL,
        "expr,'w=sqrt(v40*v40+v41*v41)-v42'",
        "",
        False,
    ),
    # CDO does only the first step: each year's days above the threshold.
    Workload("emergence", "toe -v v0 --threshold 290", "daily/*.nc", "yearsum -gtc,290 -selname,v0 -cat ["),
]

ARCHIVE, TIMED = "archive.nc", "xr.decode_cf(files[0]).v0"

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
    Workload(
        "percentile", "ncra -y p95", ARCHIVE, "", "files[0].v0.load().quantile(0.95, 'time', skipna=False)", False
    ),
    Workload(
        "running mean",
        "ncra -L 0 --running 31",
        ARCHIVE,
        "runmean,31",
        "files[0].v0.chunk(time=365).rolling(time=31).mean()",
        False,
    ),
    Workload("slope", "ncra -y slope", ARCHIVE, "regres", "files[0].v0.load().polyfit('time', 1)", False),
    Workload("detrended", "ncra -L 0 --detrend", ARCHIVE, "detrend", "", False),
    Workload("correlation", f"ncra -y cor --with {ARCHIVE}", ARCHIVE, f"timcor {ARCHIVE}", "", False),
    Workload(
        "hot days", "ncra -L 0 --by year -y count -B 'v0 > 290'", ARCHIVE, "yearsum -gtc,290 -selname,v0", "", False
    ),
    Workload(
        "box mean",
        "ncwa --area-weights -a lat,lon --box 190,240,-5,5",
        ARCHIVE,
        "fldmean -sellonlatbox,190,240,-5,5",
        "",
        False,
    ),
]

AWKWARD = [
    Workload("floats", "ncwa -a time", "cube.nc"),
    Workload("floats, ten times as many", "ncra", "cube_x10.nc"),
    Workload("floats, cold cache", "ncra", "cube_x10.nc", cold=True),
    Workload("doubles", AREA_MEAN, "doubles.nc"),
    Workload("packed shorts", "ncra", "packed.nc"),
    Workload("last axis of 3, averaged", "ncwa -a xyz", "vectors.nc"),
    Workload("last axis of 3, kept", "ncwa -a cell", "vectors.nc"),
    Workload("3,000 variables", "ncra", "variables.nc"),
    Workload("10,000 files, mean", "ncra", "files/*.nc"),
    Workload("10,000 files, joined", "ncrcat", "files/*.nc"),
    Workload("a million records, mean", "ncra", "records.nc"),
    Workload("a million records, copied", "ncks", "records.nc"),
    Workload("chunks of 1 KB", "ncra", "chunks_1k.nc", has_floor=False),
    Workload("chunks of 1 KB, copied", "ncks", "chunks_1k.nc", has_floor=False),
    Workload("a chunk of 500 MB", "ncwa -3 -a time", "chunks_500m.nc", has_floor=False),
    Workload("chunks across the mean", AREA_MEAN, "chunks_across.nc", has_floor=False),
    Workload(
        "chunks turned into maps",
        "ncks --cnk_dmn time,1 --cnk_dmn lat,180 --cnk_dmn lon,360",
        "chunks_across.nc",
        has_floor=False,
    ),
    Workload("strided subset", "ncks -d lon,,,3 -d lat,,,2", "cube.nc", has_floor=False),
]


def chosen(workloads: list[Workload], only: list[str]) -> list[Workload]:
    return [workload for workload in workloads if workload.name.startswith(tuple(only) or "")]
