//! toe and ncplot read a file as the operators do.

use crate::support::{Dir, assert_close};
use crate::{list, refuses};

const PERIODS: &str =
    "--index mean --history 1950,1964 --climatology 1960,1969 --trend 1965,1989 --start 1965";

/// One record a year, in which the cell at longitude 90 holds 280 K plus the years since 1950, and
/// that at 270 holds 10 K more. A reference time, five years early, is listed first.
fn yearly(dir: &Dir, name: &str, years: std::ops::Range<i32>, is_converted: bool) {
    let (units, longitudes) = if is_converted { ("degC", "-90, 90") } else { ("K", "90, 270") };
    let cells = if is_converted { [16.85, 6.85] } else { [280., 290.] };
    let values = list(years.clone().flat_map(|year| cells.map(|cell| cell + f64::from(year))));
    let days = list(years.map(|year| 360 * year + 180));
    let cdl = format!(
        r#"dimensions: t = UNLIMITED; lon = 2; variables:
           double run(t); run:units = "days since 1945-01-01"; run:calendar = "360_day"; run:standard_name = "forecast_reference_time";
           double valid(t); valid:units = "days since 1950-01-01"; valid:calendar = "360_day"; valid:standard_name = "time";
           double lon(lon); lon:units = "degrees_east"; double v(t, lon); v:units = "{units}"; v:coordinates = "run valid";
           data: run = {days}; valid = {days}; lon = {longitudes}; v = {values};"#
    );
    dir.ncgen(name, "nc3", &cdl);
}

#[test]
fn toe_converts_aligns_and_dates_its_inputs() {
    let dir = Dir::new();
    yearly(&dir, "early.nc", 0..20, false);
    yearly(&dir, "late.nc", 20..40, true);
    dir.ok(&format!("toe {PERIODS} early.nc late.nc out.nc"));
    assert_eq!(dir.values("out.nc", "year"), Vec::from_iter((1950..1990).map(f64::from)));
    let index = (0..40).flat_map(|year| [280 + year, 290 + year]).map(f64::from);
    assert_close(&dir.values("out.nc", "index"), &Vec::from_iter(index), 1e-6);

    dir.ok("cp early.nc early2.nc; cp late.nc late2.nc");
    let both = format!("toe {PERIODS} early.nc late.nc early2.nc late2.nc");
    refuses(&dir, &both, &["--ensemble", "--drop-overlap"]);
    dir.ok(&format!("{both} --drop-overlap once.nc"));
    assert_eq!(dir.values("once.nc", "index"), dir.values("out.nc", "index"));
}

#[test]
fn a_plot_has_the_dates_and_the_gaps_of_the_plain_file() {
    let dir = Dir::new();
    let file = |name, variables: &str, data: &str| {
        let cdl = format!(
            "dimensions: Time = 4; n = 19; variables: float v(Time); {variables} data: {data}"
        );
        dir.ncgen(name, "nc3", &cdl);
        dir.ok(&format!("ncplot -O --title t -v v {name} out.png"));
        std::fs::read(dir.path("out.png")).unwrap()
    };
    let days = |origin| {
        format!(r#"double Time(Time); Time:units = "days since {origin}"; v:_FillValue = -9.f;"#)
    };
    let plain = file("a.nc", &days("2000-01-01"), "Time = 0, 1, 2, 3; v = 1, 2, _, 4;");
    let dates = list((1..=4).map(|day| format!("\"2000-01-0{day}_00:00:00\"")));
    let wrf = file(
        "a.nc",
        "char Times(Time, n); v:valid_max = 9.f;",
        &format!("Times = {dates}; v = 1, 2, 99, 4;"),
    );
    assert!(plain == wrf);
    assert!(plain != file("a.nc", &days("2001-05-01"), "Time = 0, 1, 2, 3; v = 1, 2, _, 4;"));
}
