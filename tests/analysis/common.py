"""Inputs, and ways to run ncops and read what it wrote. The first argument is the binaries' directory."""

import os
import subprocess
import sys
import warnings

import cftime
import netCDF4
import numpy as np

warnings.simplefilter("ignore", RuntimeWarning)
ENVIRONMENT = os.environ | {"PATH": f"{sys.argv[1]}:/usr/bin:/bin"}
UNITS = "days since 2000-01-01"


def attempt(command):
    return subprocess.run(["bash", "-ec", command], env=ENVIRONMENT, capture_output=True, text=True, check=False)


def run(command):
    """Returns the warnings."""
    done = attempt(command)
    assert done.returncode == 0, f"{command}\n{done.stderr}"
    return done.stderr


def peer(command):
    """Runs NCO or CDO, which come first on this process's own path."""
    done = subprocess.run(["bash", "-ec", command], input="", capture_output=True, text=True, check=False)
    assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"
    return done.stdout


def refused(command, *words):
    done = attempt(command)
    assert done.returncode == 1, f"{command}\nstatus {done.returncode}\n{done.stderr}"
    assert all(word in done.stderr for word in words), f"{command}\nlacks one of {words}\n{done.stderr}"


def read(name, path="out.nc"):
    with netCDF4.Dataset(path) as file:
        values = file[name][...]
        return values.tolist() if values.dtype.kind in "UO" else np.ma.filled(values.astype(float), np.nan)


def attribute(name, key, path="out.nc"):
    with netCDF4.Dataset(path) as file:
        return getattr(file[name], key, None)


def dimensions(name, path="out.nc"):
    with netCDF4.Dataset(path) as file:
        return file[name].dimensions if name in file.variables else None


def dates(name="time", path="out.nc"):
    units, calendar = (attribute("time", key, path) for key in ("units", "calendar"))
    return [str(date) for date in cftime.num2date(read(name, path).ravel(), units, calendar or "standard")]


def same(got, want, what="", tolerance=2e-6):
    got, want = np.squeeze(got), np.squeeze(want)
    assert got.shape == want.shape, f"{what}: the shape {got.shape} is not {want.shape}"
    scale = np.nanmax(np.abs(want), initial=0)
    np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance * scale / 10, err_msg=what)


def gives(command, want, name="tas", tolerance=2e-6):
    run(f"{command} -O -o out.nc")
    same(read(name), want, command, tolerance)


def write(path, variables, compressed=False, record="time"):
    """Each variable is its dimensions, its values and its attributes. NaN is stored as a fill value."""
    with netCDF4.Dataset(path, "w", format="NETCDF4" if compressed else "NETCDF3_64BIT_OFFSET") as file:
        for name, (names, values, attributes) in variables.items():
            names, values = names.split(), np.asarray(values)
            for dimension, length in zip(names, values.shape, strict=True):
                if dimension not in file.dimensions:
                    file.createDimension(dimension, None if dimension == record else length)
            storage = (
                {"zlib": True, "chunksizes": [max(1, n // 3) for n in values.shape]} if compressed and names else {}
            )
            has_gaps = values.dtype.kind == "f" and np.isnan(values).any()
            variable = file.createVariable(name, values.dtype, names, fill_value=-999 if has_gaps else None, **storage)
            variable.set_auto_scale(False)
            variable.setncatts(attributes)
            variable[...] = np.where(np.isnan(values), -999, values) if has_gaps else values


def axes(latitudes, longitudes):
    return {
        "lat": ("lat", np.array(latitudes, float), {"units": "degrees_north"}),
        "lon": ("lon", np.array(longitudes, float), {"units": "degrees_east"}),
    }


def timed(times, calendar="standard", bounds=None):
    attributes = {"units": UNITS, "calendar": calendar}
    if bounds is None:
        return {"time": ("time", np.array(times, float), attributes)}
    time = ("time", np.array(times, float), attributes | {"bounds": "time_bnds"})
    return {"time": time, "time_bnds": ("time bnds", np.array(bounds, float), {})}


def noise(shape, seed=1, gaps=0.1):
    random = np.random.default_rng(seed)
    values = random.normal(285, 8, shape).astype("f4")
    values[random.random(shape) < gaps] = np.nan
    return values


def main(checks):
    checks[sys.argv[2]](*sys.argv[3:])
