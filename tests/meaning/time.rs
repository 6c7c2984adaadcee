//! Where records lie, times that repeat, ranges of dates, and periods.

use crate::support::Dir;
use crate::{NAN, gives, list, refuses, series};

const PLAIN: &str = "double v(time);";
const BOUNDED: &str =
    r#"time:calendar = "noleap"; time:bounds = "tb"; double tb(time, nv); double v(time);"#;
const MONTH_STARTS: [i32; 12] = [0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334];

/// Months counted from January 2000, each stamped with its end and holding its number.
fn months(dir: &Dir, name: &str, months: std::ops::Range<i32>, more: &str) {
    let start = |month: i32| 365 * (month / 12) + MONTH_STARTS[month as usize % 12];
    let bounds = list(months.clone().flat_map(|month| [start(month), start(month + 1)]));
    let times = list(months.clone().map(|month| start(month + 1)));
    series(
        dir,
        name,
        &format!("{BOUNDED} {more}"),
        &times,
        &list(months),
        &format!("tb = {bounds};"),
    );
}

fn days(dir: &Dir, name: &str, days: std::ops::Range<i32>, value: i32) {
    series(dir, name, PLAIN, &list(days.clone()), &list(days.map(|_| value)), "");
}

#[test]
fn the_axis_is_the_one_that_says_time() {
    let dir = Dir::new();
    dir.ncgen(
        "a.nc",
        "nc3",
        r#"dimensions: t = UNLIMITED; variables: double t(t);
           double run(t); run:units = "days since 1990-01-01"; run:standard_name = "forecast_reference_time";
           double valid(t); valid:units = "days since 2000-01-01"; valid:standard_name = "time"; float v(t);
           data: t = 0, 0, 0; run = 0, 0, 0; valid = 30, 31, 32; v = 1, 2, 4;"#,
    );
    gives(&dir, "ncra --by month --keep-partial a.nc", &[1., 3.], &[]);
    gives(&dir, "ncks -d t,2000-02-01,2000-02-29 a.nc", &[2., 4.], &[]);
}

#[test]
fn a_mean_lies_in_the_middle_of_its_bounds_and_an_instant_at_its_stamp() {
    let dir = Dir::new();
    months(&dir, "means.nc", 0..24, "");
    months(&dir, "instants.nc", 0..24, r#"v:cell_methods = "time: point";"#);
    for operator in ["ncks", "ncrcat"] {
        gives(
            &dir,
            &format!("{operator} -d time,2000-02,2000-03 means.nc"),
            &[1., 2.],
            &["bounds"],
        );
        gives(&dir, &format!("{operator} -d time,2000-02,2000-03 instants.nc"), &[0., 1.], &[]);
    }
    gives(&dir, "ncra -d time,2001-01-01,2001-12-31 means.nc", &[17.5], &["bounds"]);
    gives(&dir, "ncra --as-stored -d time,2001-01-01,2001-12-31 means.nc", &[16.5], &[]);
    gives(&dir, "ncra --years 2001,2001 means.nc", &[17.5], &[]);
}

#[test]
fn whole_months_and_other_ranges() {
    let dir = Dir::new();
    let noons = list((0..70).map(|day| f64::from(day) + 0.5));
    series(
        &dir,
        "a.nc",
        &format!("time:calendar = \"360_day\"; {PLAIN}"),
        &noons,
        &list(0..70),
        "",
    );
    gives(&dir, "ncra -d time,2000-01-01,2000-01-31 a.nc", &[14.5], &[]);
    gives(&dir, "ncra -d time,,2000-02 a.nc", &[29.5], &[]);
    gives(&dir, "ncks -d time,2000-01-01,2000-01-03 a.nc", &[0., 1.], &["leaves out"]);
    gives(&dir, "ncra -d time,2000-02,2000-12 a.nc", &[49.5], &["2000-02-01", "2000-03-10"]);
    refuses(&dir, "ncra -d time,2070,2099 a.nc", &["--years"]);
}

#[test]
fn times_that_repeat() {
    let dir = Dir::new();
    days(&dir, "first.nc", 0..4, 1);
    days(&dir, "member.nc", 0..4, 3);
    days(&dir, "restart.nc", 2..6, 4);
    days(&dir, "shorter.nc", 0..2, 7);
    gives(&dir, "ncra first.nc member.nc", &[2.], &[]);
    gives(&dir, "ncra first.nc restart.nc", &[2.], &["counts once"]);
    refuses(&dir, "ncra restart.nc first.nc", &["--drop-overlap"]);
    gives(&dir, "ncra --as-stored first.nc restart.nc", &[2.5], &[]);
    refuses(&dir, "ncra first.nc shorter.nc", &["first.nc", "shorter.nc", "--drop-overlap"]);
    gives(&dir, "ncra --drop-overlap first.nc shorter.nc", &[1.], &[]);

    gives(&dir, "ncrcat first.nc restart.nc", &[1., 1., 1., 1., 4., 4., 4., 4.], &["backwards"]);
    dir.ok("mv out.nc joined.nc");
    gives(&dir, "ncra joined.nc", &[2.], &["counts once"]);
    gives(&dir, "ncwa -a time joined.nc", &[2.], &["counts once"]);

    series(&dir, "swath.nc", PLAIN, "0, 0.3, 0.3, 1.7, 2", "1, 2, 3, 4, 5", "");
    gives(&dir, "ncra swath.nc", &[3.], &[]);
}

#[test]
fn months_weigh_by_their_days_and_partial_periods_are_missing() {
    let dir = Dir::new();
    months(&dir, "a.nc", 0..13, "");
    let length = |month: usize| MONTH_STARTS.get(month + 1).unwrap_or(&365) - MONTH_STARTS[month];
    let year = f64::from((0..12).map(|month| month as i32 * length(month)).sum::<i32>()) / 365.;
    gives(&dir, "ncra --by year a.nc", &[year, NAN], &["2001", "--keep-partial"]);
    gives(&dir, "ncra --by year --keep-partial a.nc", &[year, 12.], &[]);
    gives(&dir, "ncra --by year --keep-partial --equal-weights a.nc", &[5.5, 12.], &[]);
    gives(&dir, "ncra --by year --keep-partial -y ttl a.nc", &[66., 12.], &[]);
    gives(&dir, "ncra --by season -y max a.nc", &[NAN, 4., 7., 10., NAN], &["--keep-partial"]);
    gives(&dir, "ncra a.nc", &[6.], &[]);

    series(&dir, "irregular.nc", PLAIN, "3, 40, 47, 200, 370", "1, 1, 1, 1, 5", "");
    gives(&dir, "ncra --by year irregular.nc", &[1., 5.], &[]);
}

#[test]
fn a_first_record_of_no_length_has_no_weight() {
    let dir = Dir::new();
    series(&dir, "a.nc", BOUNDED, "0, 1, 2", "100, 1, 3", "tb = 0, 0, 0, 1, 1, 2;");
    gives(&dir, "ncra --by month a.nc", &[2.], &[]);
}

#[test]
fn climatologies_meet_by_calendar() {
    let dir = Dir::new();
    let variables = r#"time:calendar = "360_day"; time:climatology = "tb"; double tb(time, nv); double v(time);"#;
    for (name, first, year) in [("a.nc", 0, 0), ("b.nc", 6, 20)] {
        let months = || (first..first + 12).map(|month| month % 12);
        let start = |month| 360 * year + 30 * month;
        let bounds = list(months().flat_map(|month| [start(month), start(month) + 3630]));
        let times = list((first..first + 12).map(|month| start(month) + 15));
        series(&dir, name, variables, &times, &list(months()), &format!("tb = {bounds};"));
    }
    gives(&dir, "ncdiff a.nc b.nc", &[0.; 12], &["b.nc"]);
    gives(&dir, "nces a.nc b.nc", &Vec::from_iter((0..12).map(f64::from)), &["b.nc"]);
}

#[test]
fn bounds_are_rebased_with_their_time() {
    let dir = Dir::new();
    months(&dir, "a.nc", 0..1, "");
    months(&dir, "b.nc", 0..1, "");
    dir.ok("ncatted -a units,time,o,c,'days since 2001-01-01' b.nc; ncrcat a.nc b.nc out.nc");
    assert_eq!(dir.values("out.nc", "tb"), [0., 31., 365., 396.]);
}

#[test]
fn a_calendar_that_cannot_be_followed_is_refused_where_dates_matter() {
    for calendar in [
        r#"time:calendar = "martian";"#,
        "time:month_lengths = 34, 31, 32, 30, 29, 27, 28, 28, 28, 32, 32, 34;",
    ] {
        let dir = Dir::new();
        series(&dir, "a.nc", &format!("{calendar} {PLAIN}"), "0, 40", "1, 3", "");
        refuses(&dir, "ncra --by month a.nc", &["calendar"]);
        refuses(&dir, "ncks -d time,2000-01,2000-01 a.nc", &["calendar"]);
        gives(&dir, "ncra a.nc", &[2.], &[]);
    }
}
