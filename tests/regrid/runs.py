"""Monthly output of a small model, and what numpy makes of it."""

import os

import cftime
import netCDF4
import numpy as np
from common import UNITS, noise, timed, write

CELLS = 6
MPAS_GAP = -9.99999979021476795361e33
SEASONS = {f"{month:02}": [month] for month in range(1, 13)} | {
    "DJF": [12, 1, 2],
    "MAM": [3, 4, 5],
    "OND": [10, 11, 12],
    "FM": [2, 3],
    "ANN": range(1, 13),
}
# Each pair of cells makes one of the new grid.
SHARES = np.array([0.25, 0.75, 0.5, 0.5, 0.9, 0.1])


def listing(directory):
    return sorted(os.listdir(directory))


def global_attribute(key, path):
    with netCDF4.Dataset(path) as file:
        return file.getncattr(key)


def mean(values, weights):
    """Along the first axis, without the gaps."""
    weights = np.isfinite(values) * np.reshape(weights, (-1,) + (1,) * (values.ndim - 1))
    return np.nansum(values * weights, 0) / weights.sum(0)


class Run:
    """Means that are stamped with their ends, as EAM's are."""

    def __init__(self, first, last, calendar="noleap", gaps=0.0, cells=CELLS):
        self.first, self.calendar, count = first, calendar, 12 * (last - first + 1)
        starts = [cftime.datetime(first + at // 12, at % 12 + 1, 1, calendar=calendar) for at in range(count + 1)]
        self.edges = cftime.date2num(starts, UNITS, calendar).astype(float)
        self.days = np.diff(self.edges)
        self.values = {"TS": noise((count, cells), 1, gaps), "T": noise((count, 2, cells), 2, gaps)}
        self.latitudes, self.areas = np.resize([-60.0, -20, 0, 10, 40, 70], cells), np.arange(cells) + 1.0
        self.fraction = np.resize([1, 0.5, 0.2, 1, 0.7, 0.3], cells)
        self.paths = [f"in/c.eam.h0.{it[:4]}-{it[4:]}.nc" for it in map(self.digits, range(count))]

    def digits(self, at):
        return f"{self.first + at // 12:04}{at % 12 + 1:02}"

    def write(self, **more):
        """Each of `more` is its values for all months, with its attributes."""
        os.makedirs("in", exist_ok=True)
        for at, path in enumerate(self.paths):
            one, attributes = slice(at, at + 1), {"units": "K", "cell_methods": "time: mean"}
            entries = timed(self.edges[1:][one], self.calendar, [self.edges[at : at + 2]]) | {
                "lat": ("ncol", self.latitudes, {"units": "degrees_north"}),
                "lon": ("ncol", np.full(len(self.areas), 10.0), {"units": "degrees_east"}),
                "lev": ("lev", np.array([500.0, 900]), {"units": "hPa"}),
                "area": ("ncol", self.areas, {"units": "km2"}),
                "landfrac": ("ncol", self.fraction, {}),
                "co2": ("time", self.edges[one] / 7, {}),
                "TS": ("time ncol", self.values["TS"][one], attributes),
                "T": ("time lev ncol", self.values["T"][one], attributes),
            }
            write(path, entries | {name: ("time ncol", it[0][one], it[1]) for name, it in more.items()})
        return self

    def climatology(self, name, records):
        """The mean of the months' means, each by all of its days."""
        months = [[at for at in records if at % 12 == month] for month in sorted({at % 12 for at in records})]
        means = np.array([mean(self.values[name][month].astype(float), self.days[month]) for month in months])
        return mean(means, [self.days[month].sum() for month in months])


def mpas_run(model):
    """Two years with dates as text. The first cell is never there, and the second once is not."""
    os.mkdir("in")
    values = noise((24, CELLS), gaps=0).astype(float)
    values[:, 0] = values[1, 1] = np.nan
    for at in range(24):
        start, end = (f"{1 + it // 12:04}-{it % 12 + 1:02}-01" for it in (at, at + 1))
        entries = {
            f"xtime_{name}Monthly": ("Time StrLen", np.array([list(f"{date}_00:00:00")], "S1"), {})
            for name, date in [("start", start), ("end", end)]
        }
        entries["timeMonthly_avg_ssh"] = ("Time nCells", np.nan_to_num(values[at : at + 1], nan=MPAS_GAP), {})
        write(f"in/{model}.hist.am.timeSeriesStatsMonthly.{start}.nc", entries, record="Time")
    return values, np.tile([31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31], 2)


def make_map(path="map_a_to_one_aave.20200101.nc"):
    entries = {
        "S": ("n_s", SHARES, {}),
        "row": ("n_s", np.arange(CELLS, dtype="i4") // 2 + 1, {}),
        "col": ("n_s", np.arange(CELLS, dtype="i4") + 1, {}),
    }
    old = np.array([-60.0, -20, 0, 10, 40, 70])
    for side, name, latitudes in [("a", "src", old), ("b", "dst", np.array([-40.0, 5, 55]))]:
        cells, degrees = len(latitudes), {"units": "degrees"}
        entries |= {
            f"{name}_grid_dims": (f"{name}_grid_rank", np.array([cells], "i4"), {}),
            f"yc_{side}": (f"n_{side}", latitudes, degrees),
            f"xc_{side}": (f"n_{side}", np.full(cells, 10.0), degrees),
            f"yv_{side}": (f"n_{side} nv_{side}", latitudes[:, None] + [-5, -5, 5, 5], degrees),
            f"xv_{side}": (f"n_{side} nv_{side}", np.tile([0.0, 20, 20, 0], (cells, 1)), degrees),
            f"area_{side}": (f"n_{side}", np.ones(cells), {}),
            f"frac_{side}": (f"n_{side}", np.ones(cells), {}),
            f"mask_{side}": (f"n_{side}", np.ones(cells, "i4"), {}),
        }
    write(path, entries)


def regridded(values, fraction=1.0):
    weights = np.isfinite(values) * SHARES * fraction
    pairs = (*np.shape(values)[:-1], CELLS // 2, 2)
    return np.nansum((values * weights).reshape(pairs), -1) / weights.reshape(pairs).sum(-1)
