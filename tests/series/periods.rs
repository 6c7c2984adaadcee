//! `ncra --by` and `--time-weights`, against CDO, xarray and worked examples.

use crate::fixtures::{assert_header_has, result, warns};
use crate::support::{Dir, assert_close, list, timed};

const PERIODS: [(&str, &str); 6] = [
    ("year", "year"),
    ("season", "seas"),
    ("month", "mon"),
    ("day", "day"),
    ("month-of-year", "ymon"),
    ("season-of-year", "yseas"),
];

/// Twice a day for some two years from late in 1999, cut into a.nc and b.nc; and both in all.nc.
fn half_days(calendar: &str) -> Dir {
    let (dir, mut random) = (Dir::new(), fastrand::Rng::with_seed(5));
    let values: Vec<String> = (0..3000)
        .map(|_| if random.u8(..20) == 0 { "_".to_owned() } else { random.u32(..1000).to_string() })
        .collect();
    let variables =
        format!("time:calendar = \"{calendar}\"; double v(time, x); v:_FillValue = -1.;");
    for (name, steps) in [("a.nc", 0..701), ("b.nc", 701..1500), ("all.nc", 0..1500)] {
        let times = list(steps.clone().map(|step| step as f64 / 2.0 - 44.75));
        timed(
            &dir,
            name,
            &times,
            &variables,
            &format!("v = {};", list(&values[2 * steps.start..2 * steps.end])),
        );
    }
    dir
}

#[test]
fn periods_are_cdos() {
    for (calendar, statistic, operator) in
        [("standard", "avg", "mean"), ("360_day", "max", "max"), ("365_day", "std", "std1")]
    {
        let dir = half_days(calendar);
        for (period, prefix) in PERIODS {
            dir.peer(&format!("cdo -s {prefix}{operator} all.nc cdo.nc"));
            assert_eq!(
                dir.ok(&format!(
                    "ncra -O -y {statistic} --keep-partial --by {period} a.nc b.nc out.nc"
                ))
                .stderr,
                ""
            );
            assert_close(&dir.values("out.nc", "v"), &dir.values("cdo.nc", "v"), 1e-12);
        }
    }
}

#[test]
fn weighted_years_and_seasons_are_xarrays() {
    let dir = Dir::new();
    dir.python(
        "
import numpy as np, xarray as xr
time = xr.date_range('1999-03-01', periods=40, freq='MS', calendar='standard', use_cftime=True)
v = xr.DataArray(np.random.default_rng(1).random((40, 2)), {'time': time}, ('time', 'x'), 'v')
v[3, 1] = np.nan
v.to_netcdf('months.nc')
w = v.time.dt.days_in_month * v.notnull()
for name, by in [('year', 'time.year'), ('season-of-year', 'time.season')]:
    mean = (v * w).groupby(by).sum() / w.groupby(by).sum()
    (mean if name == 'year' else mean.sel(season=['DJF', 'MAM', 'JJA', 'SON'])).rename('v').to_netcdf(name + '.nc')
",
    );
    for period in ["year", "season-of-year"] {
        let ours = result(&dir, &format!("ncra --keep-partial --by {period} months.nc"), "v");
        assert_close(&ours, &dir.values(&format!("{period}.nc"), "v"), 1e-14);
    }
}

/// November 2000 to February 2001 and January 2002, each stamped with its end.
fn stamped_at_the_end(bounds: &str) -> Dir {
    let dir = Dir::new();
    let variables = "time:calendar = \"noleap\"; time:bounds = \"ends\"; double ends(time, nv); double v(time); v:cell_methods = \"area: mean time: mean\";";
    timed(
        &dir,
        "a.nc",
        "334, 365, 396, 424, 761",
        variables,
        &format!("ends = {bounds}; v = 1, 2, 4, 8, 16;"),
    );
    dir
}

#[test]
fn bounds_place_and_measure_the_records() {
    let dir = stamped_at_the_end("304, 334, 334, 365, 365, 396, 396, 424, 730, 761");
    let years = |flags| result(&dir, &format!("ncra --by year --keep-partial {flags} a.nc"), "v");
    assert_eq!(years(""), [92. / 61., (4. * 31. + 8. * 28.) / 59., 16.]);
    assert_eq!(years("--equal-weights"), [1.5, 6., 16.]);
    assert_eq!(dir.values("out.nc", "ends"), [304., 365., 365., 424., 730., 761.]);
    assert_eq!(
        result(&dir, "ncra --by season --keep-partial a.nc", "v"),
        [1., (31. * 6. + 28. * 8.) / 90., 16.]
    );
    assert_eq!(result(&dir, "ncra --time-weights -d time,0,1 a.nc", "v"), [92. / 61.]);

    assert_eq!(result(&dir, "ncra --by month-of-year a.nc", "v"), [10., 8., 1., 2.]);
    assert_eq!(
        dir.values("out.nc", "climatology_bounds"),
        [365., 761., 396., 424., 304., 334., 334., 365.]
    );
    assert_eq!(dir.values("out.nc", "time"), [380.5, 410., 684., 714.5]);
    let methods = "v:cell_methods = \"area: mean time: mean within years time: mean over years\"";
    assert_header_has(&dir, "out.nc", &["time:climatology = \"climatology_bounds\"", methods]);
}

#[test]
fn junk_bounds_are_not_trusted() {
    let dir = stamped_at_the_end("0, 1, 0, 1, 0, 1, 0, 1, 0, 1");
    warns(
        &dir,
        "ncra --by year --keep-partial --equal-weights a.nc",
        &["ends", "does not enclose"],
    );
    assert_eq!(dir.values("out.nc", "v"), [1., 14. / 3., 16.]);
}

#[test]
fn absent_bounds_are_made_from_the_steps() {
    let dir = half_days("standard");
    // The data run from 17 November 1999 to the end of 5 December 2001, in whatever order the files come.
    assert_eq!(
        result(&dir, "ncra --by year b.nc a.nc", "time_bnds"),
        [-45., 0., 0., 366., 366., 705.]
    );
    assert_eq!(dir.values("out.nc", "time"), [-22.5, 183., 535.5]);
    assert_header_has(&dir, "out.nc", &["time:bounds = \"time_bnds\""]);

    timed(&dir, "uneven.nc", "0, 1, 4, 10", "double v(time);", "v = 1, 2, 4, 8;");
    assert_eq!(
        result(&dir, "ncra --time-weights uneven.nc", "v"),
        [(1. + 2. * 2. + 4.5 * 4. + 6. * 8.) / 13.5]
    );
}
