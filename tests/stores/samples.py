"""A small model run, and comparisons of what ncops makes of it."""

import os
import warnings

import netCDF4
import numpy as np
import xarray as xr
from common import run

warnings.simplefilter("ignore")
RANKS = "mpirun --allow-run-as-root --oversubscribe -n 2"


def model(steps=48, rows=12, columns=16):
    random = np.random.default_rng(1)
    tas = (280 + 10 * random.random((steps, rows, columns))).astype("f4")
    tas[::5, 1, 2] = np.nan
    field, lat = ("time", "lat", "lon"), np.linspace(-82.5, 82.5, rows)
    days = {"units": "days since 2000-01-01", "calendar": "360_day"}
    data = xr.Dataset(
        {
            "tas": (field, tas, {"units": "K", "valid_range": np.float32([100, 400]), "note": 'a "b" é'}),
            "pr": (field, tas - 280, {"units": "mm"}),
            "gw": ("lat", np.cos(np.radians(lat))),
            "height": ((), 2.0),
        },
        {
            "time": ("time", 15.0 + 30 * np.arange(steps), days),
            "lat": ("lat", lat, {"units": "degrees_north"}),
            "lon": ("lon", np.arange(columns) * 360 / columns, {"units": "degrees_east"}),
        },
        {"title": "sample", "number": 3},
    )
    data.tas.encoding = {"_FillValue": np.float32(1e20)}
    data.pr.encoding = {"dtype": "i2", "scale_factor": 0.001, "add_offset": 5.0, "_FillValue": -32767}
    return data


def chunked(data, sides, key="chunks", **more):
    return {name: data[name].encoding | {key: sides} | more for name in ("tas", "pr")}


def kerchunked(path):
    from kerchunk import hdf, utils

    # Kerchunk 0.2.9 hands NumPy an array of one for a fill value, which NumPy no longer takes.
    hdf.encode_fill_value = lambda value, *rest: utils.encode_fill_value(np.ravel(value)[0], *rest)
    return hdf.SingleHdf5ToZarr(path, inline_threshold=100, error="raise").translate()


def contents(path):
    """Each variable's stored values, with its gaps."""
    with netCDF4.Dataset(path) as file:
        file.set_auto_scale(False)
        return {name: (it.dimensions, np.ma.asarray(it[...]).tolist()) for name, it in file.variables.items()}


def agree(command, reference, *inputs, launcher=""):
    """`command` has `@` for its input, and writes out.nc."""
    run(command.replace("@", reference))
    wanted = contents("out.nc")
    assert wanted
    for name in inputs:
        os.remove("out.nc")
        run(f"{launcher} " + command.replace("@", name))
        got = contents("out.nc")
        differing = [key for key in got | wanted if got.get(key) != wanted.get(key)]
        assert not differing, f"{command} of {name}: {differing}\n{got.get(differing[0])}\n{wanted.get(differing[0])}"


OPERATORS = [
    "ncks -O -d lat,-30.,60. -d time,1,40,3 @ out.nc",
    "ncwa -O -w gw -a lat,lon @ out.nc",
    "ncra -O -y max @ out.nc",
    "nces -O @ @ out.nc",
    "ncrcat -O -d time,3,9 @ out.nc",
    "ncecat -O -v tas @ @ out.nc",
    "ncbo -O --op_typ=add @ @ out.nc",
    "ncflint -O -w 0.25,0.5 --fix_rec_crd -v tas @ @ out.nc",
    "ncpdq -O -a lon,-lat @ out.nc",
    "ncap2 -O -v -s 'twice=2*tas' @ out.nc",
    "ncatted -O -a note,tas,d,, @ out.nc",
    "ncrename -O -v tas,t @ out.nc",
    "ncremap -a bilinear -g r8x4 -v tas @ out.nc",
    "toe -O -v tas --index mean --index-only @ out.nc",
]
