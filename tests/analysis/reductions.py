"""The statistics and the flags along time, against numpy and scipy."""

import cftime
import numpy as np
from common import (
    UNITS,
    attribute,
    axes,
    dates,
    dimensions,
    gives,
    main,
    noise,
    read,
    refused,
    run,
    same,
    timed,
    write,
)
from numpy.lib.stride_tricks import sliding_window_view
from scipy import stats

GRID = axes([-50, 0, 20], [0, 90, 180, 270])
DAYS_A_YEAR = {"standard": 365.2425, "noleap": 365, "360_day": 360, "julian": 365.25, "all_leap": 366}


def field(values, units="K"):
    return {"tas": ("time lat lon", values, {"units": units})}


def mean(values, weights, axis=0):
    return np.nansum(values * weights, axis) / np.sum(np.isfinite(values) * weights, axis)


def by_cell(function, *arrays):
    """Applies a function to the steps at which a cell has values in all the arrays."""
    columns = [np.broadcast_to(it, arrays[-1].shape).reshape(len(it), -1).T.astype(float) for it in arrays]
    present = np.all(np.isfinite(columns), axis=0)
    results = [function(*(it[cell][keep] for it in columns)) for cell, keep in enumerate(present)]
    return np.array(results).T


def monthly(calendar, count, first=3):
    months = [
        cftime.datetime(2000 + it // 12, it % 12 + 1, 1, calendar=calendar) for it in range(first, first + count + 1)
    ]
    edges = cftime.date2num(months, UNITS, calendar).astype(float)
    return months[:-1], (edges[1:] + edges[:-1]) / 2, np.stack([edges[:-1], edges[1:]], 1)


def layouts(tas, times, calendar="standard", bounds=None):
    """Writes a series in several forms. Yields each form's inputs, and the place of time in it."""
    write("classic.nc", timed(times, calendar, bounds) | GRID | field(tas))
    yield "classic.nc", 0
    for at, part in enumerate(np.array_split(np.arange(len(times)), 3)):
        own = timed(times[part], calendar, None if bounds is None else bounds[part])
        write(f"part{at}.nc", own | GRID | field(tas[part]), compressed=at != 1)
    yield "part0.nc part1.nc part2.nc", 0
    last = {"tas": ("lat lon time", np.moveaxis(tas, 0, 2), {"units": "K"})}
    write("last.nc", timed(times, calendar, bounds) | GRID | last, compressed=True, record=None)
    yield "last.nc", 2


def statistics():
    tas, other, times = noise((40, 3, 4)), noise((40, 3, 4), 2), np.arange(40.0) ** 1.5
    wide = tas.astype(float)
    write("other.nc", timed(times) | GRID | field(other) | {"index": ("time", other[:, 0, 0], {})})
    fit = by_cell(lambda x, y: tuple(stats.linregress(x, y)), times[:, None, None] / 365.2425, tas)
    expected = {
        "median": np.nanmedian(wide, 0),
        "p99.9": np.nanpercentile(wide, 99.9, 0),
        "p0": np.nanmin(wide, 0),
        "count": np.isfinite(tas).sum(0),
        "count -B 'tas > 15degC'": (tas > np.float32(288.15)).sum(0),
        "avg -B 'other.nc:tas < 285'": np.nanmean(np.where(other < 285, wide, np.nan), 0),
        "range": np.nanmax(wide, 0) - np.nanmin(wide, 0),
        "slope": fit[0],
        "cor --with other.nc": by_cell(lambda x, y: np.corrcoef(x, y)[0, 1], other, tas),
        "cor --with other.nc:index": by_cell(lambda x, y: np.corrcoef(x, y)[0, 1], other[:, :1, :1], tas),
        "cov --with other.nc": by_cell(lambda x, y: np.cov(x, y)[0, 1], other, tas),
        "rmse --with other.nc": np.sqrt(np.nanmean((wide - other) ** 2, 0)),
        "bias --with other.nc": np.nanmean(wide - other, 0),
        "max --min-valid 0.9": np.where(np.isfinite(tas).sum(0) >= 36, np.nanmax(tas, 0), np.nan),
    }
    for inputs, _ in layouts(tas, times):
        for operator in ["ncra"] + ["ncwa -a time"] * (" " not in inputs):
            for flags, want in expected.items():
                gives(f"{operator} -y {flags} {inputs}", np.reshape(want, (3, 4)))
            gives(f"{operator} -y p5,p50,p95 {inputs}", np.nanpercentile(wide, [5, 50, 95], 0))
            same(read("percentile"), [5, 50, 95])
            gives(f"{operator} -y slope --significance {inputs}", fit[4].reshape(3, 4), "tas_stderr")
            same(read("tas_pvalue").ravel(), fit[3])
            assert (attribute("tas", "units"), attribute("tas_pvalue", "units")) == ("K year-1", "1")
    refused("ncra -y mode classic.nc no.nc", "median", "slope", "rmse")
    refused("ncra -y cor classic.nc no.nc", "--with")
    refused("ncwa -y slope classic.nc no.nc", "one dimension")


def weights_and_members():
    tas, other = noise((7, 3, 4)), noise((7, 3, 4), 2)
    weights = np.random.default_rng(3).integers(1, 9, (3, 4)).astype(float)
    write("a.nc", timed(range(7)) | GRID | field(tas))
    write("celsius.nc", timed(range(7)) | GRID | field(other - np.float32(273.15), "degC"))
    # The weights' latitudes run the other way.
    write("w.nc", axes([20, 0, -50], [0, 90, 180, 270]) | {"w": ("lat lon", weights[::-1], {})})
    across = [np.moveaxis(it.reshape(7, 12), 0, 1) for it in (np.broadcast_to(weights, tas.shape), other, tas)]
    for flags, function in {
        "p30": lambda w, y: np.percentile(y, 30, weights=w, method="inverted_cdf"),
        "avg": lambda w, y: np.average(y, weights=w),
    }.items():
        gives(f"ncwa -a lat,lon -w w.nc:w -y {flags} a.nc", by_cell(function, across[0], across[2]))
    for flags, function in {
        "cor": lambda w, x, y: (it := np.cov(x, y, aweights=w))[0, 1] / np.sqrt(it[0, 0] * it[1, 1]),
        "cov": lambda w, x, y: np.cov(x, y, aweights=w)[0, 1],
        "rmse": lambda w, x, y: np.sqrt(np.average((y - x) ** 2, weights=w)),
    }.items():
        gives(
            f"ncwa -a lat,lon -w w.nc:w -y {flags} --with celsius.nc a.nc", by_cell(function, *across), tolerance=1e-4
        )
    gives("ncwa -a lat,lon -B 'w.nc:w > 4' a.nc", np.nanmean(np.where(weights > 4, tas, np.nan), (1, 2)))
    gives("ncwa -y median a.nc", np.nanmedian(tas))
    members = noise((5, 2, 3, 4), 4)
    for at, member in enumerate(members):
        write(f"m{at}.nc", timed(range(2)) | GRID | field(member))
    gives("nces -y p10,p90 m?.nc", np.moveaxis(np.nanpercentile(members, [10, 90], 0), 0, 1))
    assert dimensions("tas") == ("time", "percentile", "lat", "lon")
    gives("nces -y count -B 'tas > 285' m?.nc", (members > 285).sum(0))
    gives("nces -y range m?.nc", np.nanmax(members, 0) - np.nanmin(members, 0))
    gives("nces --min-valid 1 m?.nc", members.mean(0))
    script = "m=tas.median($time); p=tas.percentile(90,$time); s=tas.std($time); v=tas.var()"
    gives(f"ncap2 -v -s '{script}' a.nc", np.nanmedian(tas, 0), "m")
    same(read("p"), np.nanpercentile(tas, 90, 0))
    same(read("s"), np.nanstd(tas.astype(float), 0, ddof=1))
    same(read("v"), np.nanvar(tas.astype(float), ddof=1))


def along_time(calendar):
    months, times, bounds = monthly(calendar, 57)
    tas, lengths = noise((57, 3, 4), gaps=0.02), np.diff(bounds)[:, :, None]
    wide, (month, year) = tas.astype(float), np.array([(it.month, it.year) for it in months]).T
    years = times[:, None, None] / DAYS_A_YEAR[calendar]

    def less_means(keys, base=True):
        return wide - np.array([mean(wide[(keys == it) & base], lengths[(keys == it) & base]) for it in keys])

    def detrended(values):
        slope, intercept = by_cell(lambda x, y: np.polyfit(x, y, 1), years, values).reshape(2, 3, 4)
        return values - slope * years - intercept

    anomalies, windows = less_means(month), sliding_window_view(wide, 5, axis=0)
    winters = [np.isin(month, [12, 1, 2]) & (year + (month == 12) == it) for it in (2001, 2002, 2003)]
    expected = {
        "--anomaly month-of-year": anomalies,
        "--anomaly month-of-year --base 2001,2003": less_means(month, (year > 2000) & (year < 2004)),
        "--anomaly season-of-year": less_means(month % 12 // 3),
        "--anomaly all --standardize": (wide - np.nanmean(wide, 0)) / np.nanstd(wide, 0, ddof=1),
        "--detrend": detrended(wide),
        "--anomaly month-of-year --detrend": detrended(anomalies),
        "--running 5": np.nanmean(windows, -1),
        "--running 5 --min-valid 1 -y max": windows.max(-1),
        "--running 5 -y median": np.nanmedian(windows, -1),
        "--running 5 -y std": np.nanstd(windows, -1, ddof=1),
        "--anomaly month-of-year --running 3": np.nanmean(sliding_window_view(anomalies, 3, axis=0), -1),
        "--anomaly month-of-year --by year --keep-partial": [
            mean(anomalies[year == it], lengths[year == it]) for it in range(2000, 2005)
        ],
        "--months DJF --years 2001,2003 --by year": [mean(wide[it], lengths[it]) for it in winters],
        "--by month-of-year -y p80": [np.nanpercentile(wide[month == it], 80, 0) for it in range(1, 13)],
        "--by year --years 2001,2004 -y ttl --running 2": [
            np.nansum(wide[(year == it) | (year == it + 1)], 0) for it in (2001, 2002, 2003)
        ],
    }
    for inputs, axis in layouts(tas, times, calendar, bounds):
        for flags, want in expected.items():
            gives(f"ncra {flags} {inputs}", np.moveaxis(np.array(want), 0, axis))
    gives("ncra --running 3 classic.nc", times[1:-1], "time")
    same(read("time_bnds"), np.stack([bounds[:-2, 0], bounds[2:, 1]], 1))
    gives("ncra --anomaly all --to-units degF classic.nc", 1.8 * (wide - np.nanmean(wide, 0)), tolerance=1e-4)
    assert attribute("tas", "units_metadata") == "temperature: difference"
    refused("ncra --anomaly month-of-year --base 1981,2010 classic.nc no.nc", "--base", "1981")


def days_and_gaps():
    times = np.arange(4 * 365 + 1) + 0.5
    days = cftime.num2date(times, UNITS)
    keys, tas = np.array([it.month * 100 + it.day for it in days]), noise((len(times), 3, 4), gaps=0)
    write("daily.nc", timed(times) | GRID | field(tas), compressed=True)
    means = {it: tas[keys == it].astype(float).mean(0) for it in np.unique(keys)}
    gives("ncra --by day-of-year daily.nc", list(means.values()))
    assert [it[5:10] for it in dates()[58:61]] == ["02-28", "02-29", "03-01"]
    gives("ncra --anomaly day-of-year daily.nc", tas - np.array([means[it] for it in keys]))
    write("hourly.nc", timed(np.arange(24) / 4) | GRID | field(tas[:24]))
    gives("ncra --by hour-of-day hourly.nc", tas[:24].reshape(6, 4, 3, 4).mean(0))
    write("gap.nc", timed([0, 1, 2, 3, 7, 8, 9]) | GRID | field(tas[:7]))
    want = sliding_window_view(tas[:7], 3, axis=0).mean(-1)
    want[2:4] = np.nan
    gives("ncra --running 3 gap.nc", want)
    refused("ncra --running 8 gap.nc no.nc", "only 7")


def beyond_memory():
    """One cell's series, and one field, that are each larger than the memory allowed."""
    values = np.random.default_rng(5).normal(0, 100, 6_500_000).round(3)
    write("long.nc", {"tas": ("x", values, {})}, record=None)
    gives("ncwa --memory 48M -t 2 -y p2.5,p50 long.nc", np.percentile(values, [2.5, 50]), tolerance=1e-14)


def everywhere():
    """Ranks, a script and a dry run take each flag, and give the bits of one thread."""
    _, times, bounds = monthly("noleap", 48)
    grid = axes(np.linspace(-80, 80, 60), np.arange(0, 360, 3))
    write("a.nc", timed(times, "noleap", bounds) | grid | field(noise((48, 60, 120))), compressed=True)
    with open("r.json", "w") as file:
        file.write('{"type": "Polygon", "coordinates": [[[-40, -20], [50, 0], [10, 60], [-40, -20]]]}')
    commands = [
        "ncra --anomaly month-of-year --detrend --running 5 --to-units degC",
        "ncra -y p5,p95 --min-valid 0.9 --box=-30,30,-20,20",
        "ncra -y slope --significance --shift-time 1month",
        "ncwa -a lat,lon --area-weights --region r.json --each-region -y cor --with a.nc",
        "ncrcat --point 10,10 --point 200,-40 --sort-time --center-time",
    ]
    with open("all.sh", "w") as file:
        file.writelines(f"{command} a.nc script{at}.nc\n" for at, command in enumerate(commands))
    run("ncrun all.sh")
    for at, command in enumerate(commands):
        run(f"{command} --dry-run a.nc dry.nc && ! test -e dry.nc")
        run(f"{command} -O -t 1 a.nc out.nc; mpirun --oversubscribe -n 2 {command} -O a.nc ranks.nc")
        for path in ("ranks.nc", f"script{at}.nc"):
            assert read("tas", path).tobytes() == read("tas").tobytes(), f"{command}: {path}"


main(globals())
