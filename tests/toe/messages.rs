//! What toe refuses and what it warns of.

use crate::{PERIODS, with_series};

#[test]
fn a_threshold_that_divides_nothing_is_warned_of_or_if_far_off_refused() {
    let dir = with_series("write('in.nc', dates, np.clip(values, 280.5, 300))");
    let warning = |flags: &str| dir.ok(&format!("toe -O {PERIODS} {flags} in.nc out.nc")).stderr;
    for flags in ["--threshold 25", "--threshold 0 --index longest-run-below"] {
        dir.refuses(
            &format!("toe {PERIODS} {flags} in.nc out.nc"),
            &["280.5 K to 300 K", "25degC"],
        );
    }
    for (flags, verdict) in [
        ("--threshold 280", "every day everywhere is above"),
        ("--threshold 300", "no day anywhere is above"),
    ] {
        let text = warning(flags);
        assert!(
            [verdict, "from 280.5 K to 300 K", "25degC"].iter().all(|part| text.contains(part)),
            "{text}"
        );
    }
    assert_eq!(warning("--threshold 25degC"), "");
}

#[test]
fn refusals_say_what_to_type_and_leave_nothing() {
    let dir = with_series(
        "write('monthly.nc', dates[15::30], values[15::30])\n\
         write('early.nc', dates[:720], values[:720]); write('late.nc', dates[-9000:], values[-9000:])\n\
         write('two.nc', dates, values)\n\
         with netCDF4.Dataset('two.nc', 'a') as nc: nc.createVariable('pr', 'f4', nc['tas'].dimensions)",
    );
    dir.ok(&format!("toe {PERIODS} --threshold 290 in.nc saved.nc"));
    let before = dir.listing();
    for (arguments, words) in [
        ("in.nc", &["--threshold 25degC"][..]),
        ("--threshold 10mm/day in.nc", &["mm/day", "\"K\"", "bare number", "25degC"]),
        ("--threshold 3furlongs in.nc", &["furlongs", "25degC"]),
        ("--threshold warm in.nc", &["--threshold warm", "p95"]),
        ("--index mean two.nc", &["two.nc", "tas, pr", "-v tas"]),
        ("--index mean -v tsa in.nc", &["tsa", "tas"]),
        ("--index mean -v lat in.nc", &["lat has no time coordinate"]),
        ("--index mean --threshold 290 in.nc", &["takes no --threshold"]),
        ("--index mean --window 3 in.nc", &["takes no --window"]),
        (
            "--index mean --trend 2006,2099 in.nc",
            &["1980 to 2019", "--trend 2006,2099", "such as --trend"],
        ),
        ("--index mean early.nc late.nc", &["1980 to 1981, 1995 to 2019", "--history"]),
        ("--index mean -d time,1985-01-01, in.nc", &["1985 to 2019", "--history"]),
        ("--index mean --tolerance 80 in.nc", &["--tolerance 80", "0 to 1"]),
        ("--index mean --history 1999,1950 in.nc", &["--history 1999,1950"]),
        ("--index mean --months 13 in.nc", &["--months 13"]),
        ("--index mean --method sn in.nc", &["trend, snr, ks, departure"]),
        ("--index mean --method ks --min-years 25 in.nc", &["--min-years"]),
        ("--index mean --method snr --global in.nc in.nc", &["--global", "12 values", "ncwa"]),
        ("--index mean --global in.nc in.nc", &["--method snr"]),
        ("--index mean --plot map.jpg in.nc", &["map.jpg", ".png"]),
        ("--threshold 290 monthly.nc", &["daily", "monthly", "--index mean"]),
        ("--index max-sum monthly.nc", &["daily", "monthly"]),
        ("--threshold 291 saved.nc", &["--threshold 291", "original data", "--threshold 290"]),
        ("saved.nc saved.nc", &["--ensemble"]),
        ("--ensemble saved.nc saved.nc", &["--history"]),
    ] {
        dir.refuses(&format!("toe {PERIODS} {arguments} out.nc"), words);
    }
    dir.refuses("toe --ensemble saved.nc in.nc out.nc", &["in.nc", "output of toe"]);
    assert_eq!(dir.listing(), before);
}

#[test]
fn idle_flags_and_absent_years_are_warned_of_and_unlike_members_refused() {
    let dir = with_series(
        "write('a.nc', dates[:7300], values[:7300]); write('b.nc', dates[7920:], values[7920:])",
    );
    let gap = dir.ok(&format!("toe {PERIODS} --index mean a.nc b.nc one.nc")).stderr;
    assert!(gap.contains("2000 to 2001"), "{gap}");
    let empty =
        dir.ok(&format!("toe {PERIODS} --index mean -d lat,2 -d lon,3 in.nc none.nc")).stderr;
    assert!(empty.contains("no cell has enough"), "{empty}");
    let idle = dir.ok("toe --method snr --tolerance 0.5 one.nc two.nc").stderr;
    assert!(idle.contains("--tolerance has no effect"), "{idle}");
    dir.refuses("toe --ensemble one.nc two.nc all.nc", &["two.nc was made with --method snr"]);
    dir.ok("toe --ensemble --as-stored one.nc two.nc all.nc");
}

#[test]
fn saved_percentiles_belong_to_their_history() {
    let dir = with_series("");
    dir.ok(&format!("toe {PERIODS} --threshold p90 in.nc saved.nc"));
    dir.refuses("toe --history 1981,1994 saved.nc out.nc", &["original data", "--as-stored"]);
    dir.ok("toe --history 1981,1994 --as-stored saved.nc out.nc");
    assert_eq!(dir.values("out.nc", "threshold"), dir.values("saved.nc", "threshold"));
}
