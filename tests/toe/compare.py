"""Runs toe on synthetic files and compares it with the reference: compare.py BIN CHECK [ARG...]."""

import subprocess
import sys
from pathlib import Path

import netCDF4
import numpy as np
import reference
from synthetic import YEARS, daily, write

PARAMETERS = {
    "method": "trend",
    "history": (1980, 1994),
    "climatology": (1988, 1997),
    "trend": (1995, 2019),
    "tolerance": 0.8,
    "band": "range",
    "confidence": 0.95,
    "start": 1993,
    "years": 200,
    "ratio": 2,
    "ks-window": 8,
    "min-years": 3,
}
WHOLE_YEAR = tuple(range(1, 13))
INDICES = ["days-above", "days-below", "mean", "sum", "max", "min", "max-sum"]
INDICES += ["longest-run-above", "longest-run-below"]


def toe(*words, **flags):
    for name, value in flags.items():
        text = ",".join(map(str, value)) if isinstance(value, tuple) else str(value)
        words += (f"--{name}", text)
    command = [str(Path(sys.argv[1], "toe")), "-O", *words]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, (command, done.stderr)
    return done.stderr


def read(path, name):
    with netCDF4.Dataset(path) as nc:
        values = np.ma.filled(nc[name][...].astype("f8"), np.nan)
        return values.reshape(len(values), -1) if name == "index" else values.ravel()


def assert_maps(path, expected, note):
    for name, values in expected.items():
        tolerance = 0 if name.startswith("toe") else 1e-6
        np.testing.assert_allclose(read(path, name), values, tolerance, tolerance, err_msg=f"{name} {note}")


def assert_index(files, dates, values, index, threshold=290, months=WHOLE_YEAR, **more):
    """Runs toe into out.nc, and checks its index and its trend analysis."""
    flags = {
        "index": index,
        "months": months,
        "max-missing": more.get("max_missing", 15),
    }
    if index.endswith(("above", "below")):
        flags["threshold"] = more.get("typed", threshold)
    if index == "max-sum":
        flags["window"] = more.get("window", 5)
    toe(*files, "out.nc", **flags, **PARAMETERS)
    by_day = {(d.year, d.month, d.day): row for d, row in zip(dates, values, strict=True)}
    limits = np.broadcast_to(threshold, values.shape[1:]).astype(values.dtype)
    settings = (index, limits, months, flags.get("window"), flags["max-missing"])
    expected = reference.yearly_index(by_day, YEARS, dates[0].calendar, *settings)
    got = read("out.nc", "index")
    np.testing.assert_allclose(got, expected, 2e-7, err_msg=str(flags))
    assert_maps("out.nc", reference.analyse(YEARS, got, PARAMETERS), flags)
    return got


def calendar(name):
    """Every index, and every method on one of them, with the year's days in this calendar."""
    dates, values = daily(name)
    write("in.nc", dates, values)
    for index in reversed(INDICES):
        got = assert_index(["in.nc"], dates, values, index)
    for method in ("snr", "ks", "departure"):
        toe("out.nc", "again.nc", method=method)
        expected = reference.analyse(YEARS, got, PARAMETERS | {"method": method})
        assert_maps("again.nc", expected, method)
        assert set(expected["status"]) == {0, 1, 2, 3}, (method, expected["status"])


def calendars(*names):
    for name in names:
        calendar(name)


def parameters():
    dates, values = daily("noleap", seed=2)
    write("in.nc", dates, values)
    index = assert_index(["in.nc"], dates, values, "mean")
    world = 287 + 0.002 * (YEARS - 1985) ** 2 + np.random.default_rng(3).normal(0, 0.1, len(YEARS))
    with netCDF4.Dataset("world.nc", "w") as nc:
        nc.createDimension("time", 12 * (len(YEARS) + 5))
        time = nc.createVariable("time", "f8", ("time",))
        time.setncatts({"units": "days since 1975-01-01", "calendar": "360_day"})
        time[:] = 15 + 30 * np.arange(len(time))
        nc.createVariable("gmst", "f4", ("time",))[:] = np.repeat([*[0] * 5, *world], 12)
    for change in [
        {"tolerance": 0.5, "confidence": 0.6, "start": 2001, "years": 12},
        {"tolerance": 1},
        {"band": "percentile", "tolerance": 0.7, "history": (1982, 2001)},
        {"method": "snr", "ratio": 1},
        {"method": "ks", "ks-window": 20, "min-years": 10},
        {"method": "ks", "confidence": 0.999, "history": (1980, 1999), "min-years": 0},
        {"method": "departure", "min-years": 22},
    ]:
        toe("out.nc", "again.nc", **change)
        assert_maps("again.nc", reference.analyse(YEARS, index, PARAMETERS | change), change)
    toe("out.nc", "again.nc", "--global", "world.nc", method="snr")
    with_world = PARAMETERS | {
        "method": "snr",
        "global": world.astype("f4").astype("f8"),
    }
    assert_maps("again.nc", reference.analyse(YEARS, index, with_world), "global")


def seasons():
    dates, values = daily("standard")
    kept = np.random.default_rng(4).random(len(dates)) > 0.02
    dates, values = dates[kept], values[kept]
    write("in.nc", dates, values)
    assert_index(["in.nc"], dates, values, "days-above", months=(6, 7, 8), max_missing=2)
    assert_index(["in.nc"], dates, values, "longest-run-below", months=(12, 1, 2))
    assert_index(["in.nc"], dates, values, "longest-run-below", months=(1, 3, 11))
    assert_index(["in.nc"], dates, values, "max-sum", months=(11, 12, 1), window=3)
    assert_index(["in.nc"], dates, values, "mean", months=(10, 11, 12), max_missing=1)


def percentiles():
    dates, values = daily("360_day")
    history = np.array([date.year <= PARAMETERS["history"][1] for date in dates])
    rain = np.maximum(values - 288, 0) ** 2 / 86400
    flux = {"standard_name": "precipitation_flux", "units": "kg m-2 s-1"}
    write("tas.nc", dates, values)
    write("pr.nc", dates, rain, order="yxt", attributes=flux)
    wet = np.where(rain >= np.float32(1 / 86400), rain, np.nan)
    for file, data, sample, percent, index in [
        ("tas.nc", values, values, 95, "days-above"),
        ("tas.nc", values, values, 2.5, "longest-run-below"),
        ("tas.nc", values, values, 50, "days-below"),
        ("pr.nc", rain, wet, 99, "days-above"),
    ]:
        limits = np.nanpercentile(sample[history].astype("f8"), percent, axis=0)
        assert_index([file], dates, data, index, limits, typed=f"p{percent}")
        np.testing.assert_allclose(read("out.nc", "threshold"), limits, 1e-7)
    assert_index(["pr.nc"], dates, rain, "days-above", 10 / 86400, typed="10mm/day")


def layouts():
    dates, values = daily("proleptic_gregorian")
    zipped = {"kind": "NETCDF4", "zlib": True, "complevel": 1}
    packed = {"dtype": "i2", "attributes": {"scale_factor": 0.25, "add_offset": 100.0}}
    for data, layout in [
        (values, {"order": "yxt"}),
        (values, {"order": "ytx", "chunksizes": (2, 1000, 3), **zipped}),
        (values, {"chunksizes": (100, 2, 2), **zipped}),
        (values.astype("f8") + 1e-7, {"dtype": "f8"}),
        (np.round(values * 4) / 4, packed),
        (np.round(values), {"dtype": "i2"}),
    ]:
        write("in.nc", dates, data, **layout)
        assert_index(["in.nc"], dates, data, "days-above", 290)
        assert_index(["in.nc"], dates, data, "max-sum")


def files():
    """Out of order, overlapping, cut in mid-year and encoded differently."""
    dates, values = daily("noleap")
    later = values[4000:9000].copy()
    later[:1000] += 50
    write("a.nc", dates[:5000], values[:5000])
    write(
        "b.nc",
        dates[4000:9000],
        later,
        origin=1990,
        kind="NETCDF4",
        chunksizes=(500, 3, 4),
    )
    write("c.nc", dates[9000:], values[9000:], origin=1850)
    for order in (["c.nc", "b.nc", "a.nc"], ["a.nc", "c.nc", "b.nc"]):
        assert_index(order, dates, values, "longest-run-above")
    warning = toe("b.nc", "a.nc", "c.nc", "out.nc", index="mean", **PARAMETERS)
    assert all(word in warning for word in ("a.nc", "b.nc", "once", "999 more")), warning


def ensemble():
    for seed in range(6):
        dates, values = daily("360_day", seed)
        write("in.nc", dates, np.roll(values, seed // 2, axis=1))
        toe("in.nc", f"m{seed}.nc", index="mean", **PARAMETERS | {"years": 30})
    for count in (5, 6):
        members = [f"m{seed}.nc" for seed in range(count)]
        toe("--ensemble", *members, "out.nc")
        toes, statuses = (np.array([read(m, name) for m in members]) for name in ("toe", "status"))
        expected = reference.ensemble(toes, statuses)
        assert np.isnan(expected["toe"]).any() and np.isfinite(expected["toe_late"]).any()
        for name, values in expected.items():
            np.testing.assert_allclose(read("out.nc", name), values, 1e-6, err_msg=name)


if __name__ == "__main__":
    globals()[sys.argv[2]](*sys.argv[3:])
