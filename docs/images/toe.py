"""Draws toe.png from synthetic daily data. Needs numpy, netCDF4, and ncops on the PATH."""

import subprocess
import tempfile
from pathlib import Path

import netCDF4
import numpy as np

LAT, LON = np.arange(30.25, 55, 0.5), np.arange(-21.75, 22, 0.5)


def write_daily(path: Path) -> None:
    """An invented island with a mountain range, which warms by 5 K over this century."""
    y, x = np.meshgrid((LAT - 42.5) / 12.5, LON / 21, indexing="ij")
    angle = np.arctan2(y, x)
    sea = np.hypot(x, y) > 0.88 + 0.08 * np.sin(3 * angle + 1) + 0.05 * np.sin(7 * angle)
    mountains = 26 * np.exp(-((y - 0.3 - 0.25 * np.sin(3 * x)) ** 2) / 0.05 - (x - 0.1) ** 2 / 0.25)
    normal = 291 - 5 * y - mountains
    pace = 0.05 * (1 + 0.5 * x)
    season = -9 * np.cos(np.arange(365) * 2 * np.pi / 365)[:, None, None]
    rng = np.random.default_rng(1)
    with netCDF4.Dataset(path, "w", format="NETCDF3_64BIT_OFFSET") as nc:
        nc.createDimension("time", None)
        time = nc.createVariable("time", "f8", ("time",))
        time.setncatts({"units": "days since 1950-01-01", "calendar": "noleap"})
        for name, values, side in (("lat", LAT, "north"), ("lon", LON, "east")):
            nc.createDimension(name, len(values))
            nc.createVariable(name, "f8", (name,)).units = f"degrees_{side}"
            nc[name][:] = values
        tasmax = nc.createVariable("tasmax", "f4", ("time", "lat", "lon"), fill_value=1e20)
        tasmax.units = "K"
        for year in range(150):
            days = np.arange(365 * year, 365 * (year + 1))
            weather = rng.normal(0, 3, (365, 1, 1)) + rng.normal(0, 0.8)
            values = normal + pace * max(year - 50, 0) + season + weather
            time[days] = days + 0.5
            tasmax[days] = np.where(sea, 1e20, values)


def main() -> None:
    title = "Time of emergence of days above 25 °C (synthetic data, an invented island)"
    with tempfile.TemporaryDirectory() as scratch:
        daily, result = Path(scratch, "daily.nc"), Path(scratch, "toe.nc")
        write_daily(daily)
        subprocess.run(["toe", "--threshold", "25degC", daily, result], check=True)
        picture = Path(__file__).with_suffix(".png")
        subprocess.run(["ncplot", "-O", "--no-coast", "--title", title, result, picture], check=True)


if __name__ == "__main__":
    main()
