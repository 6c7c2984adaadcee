//! Valid ranges, which are obeyed unless the values show them to be stale.

use crate::support::Dir;
use crate::{assert_labelled, gives, list, refuses, series};

fn holding(declaration: &str, values: &str) -> Dir {
    let dir = Dir::new();
    series(&dir, "a.nc", declaration, &list(0..values.split(',').count()), values, "");
    dir
}

const PERCENT: &str = "float v(time); v:valid_range = 0.f, 100.f;";
const MEANS: [&str; 3] = ["ncra a.nc", "ncwa a.nc", "ncap2 -v -s 'v=v.avg()' a.nc"];

#[test]
fn a_range_applies_in_the_form_that_it_has() {
    for (declaration, values, mean) in [
        ("short v(time); v:scale_factor = 0.5f; v:valid_range = 0s, 10s;", "2, 10, 12", 3.),
        ("short v(time); v:scale_factor = 0.5f; v:valid_range = 0.f, 10.f;", "2, 14, 22", 4.),
        ("byte v(time); v:valid_range = 0s, 255s; v:scale_factor = 1.f;", "100, -56", 150.),
        ("float v(time); v:valid_min = 0.f;", "2, -99, 4", 3.),
        ("float v(time); v:valid_max = 9.f; time:valid_max = 0.;", "2, 99, 4", 3.),
    ] {
        let dir = holding(declaration, values);
        MEANS.iter().for_each(|command| gives(&dir, command, &[mean], &[]));
    }
}

#[test]
fn codes_are_missing_even_where_nothing_else_is_present() {
    let dir =
        holding("short v(time); v:valid_range = 0s, 100s; v:_FillValue = -1s;", "251, 253, 254");
    gives(&dir, "ncra a.nc", &[crate::NAN], &[]);
}

#[test]
fn a_range_that_excludes_everything_is_stale() {
    let dir = holding(PERCENT, "270, 280, 290");
    for command in MEANS {
        for launcher in ["", "mpirun --oversubscribe -n 2 "] {
            gives(&dir, &format!("{launcher}{command}"), &[280.], &["v", "stale"]);
            assert_labelled(&dir, "valid_range", false);
        }
    }
    gives(&dir, "ncbo -y add a.nc a.nc", &[540., 560., 580.], &["stale"]);
    gives(&dir, "nces a.nc a.nc", &[270., 280., 290.], &["stale"]);
    assert_eq!(dir.ok(r#"ncap2 -s 'print(v*2, "%g ")' a.nc"#).stdout.trim(), "540 560 580");
}

#[test]
fn a_stale_range_is_known_before_anything_is_printed() {
    let dir = holding(PERCENT, &list(200..70_000));
    let printed = dir.ok(r#"ncap2 -s 'print(v+1, "%g ")' a.nc"#).stdout;
    assert!(printed.starts_with("201 202 ") && printed.split_whitespace().count() == 69_800);
}

#[test]
fn a_range_that_excludes_much_is_refused_and_one_that_excludes_little_obeyed() {
    let dir = holding(PERCENT, &list(0..=200));
    for command in MEANS {
        refuses(&dir, command, &["v", "--missing=valid", "--missing=declared"]);
        gives(&dir, &format!("{command} --missing=valid"), &[50.], &[]);
        gives(&dir, &format!("{command} --missing=declared"), &[100.], &[]);
        gives(&dir, &format!("{command} --as-stored"), &[100.], &[]);
    }
    let spikes = (0..2000).map(|at| if at < 18 { 500 + at } else { 40 });
    gives(&holding(PERCENT, &list(spikes)), "ncra a.nc", &[40.], &["v", "valid range"]);
}

#[test]
fn a_range_that_no_longer_holds_is_left_out() {
    let dir = holding(&format!("{PERCENT} v:units = \"K\";"), "60, 80");
    for (command, expected, stays) in [
        ("ncra a.nc", &[70.][..], true),
        ("ncra -y ttl a.nc", &[140.], false),
        ("ncra -w 3,-2 --prw a.nc", &[20.], true),
        ("ncra -w -2,3 --prw a.nc", &[120.], false),
        ("ncflint -w 3,-1 a.nc a.nc", &[120., 160.], false),
        ("ncap2 -s 'v=v+273' a.nc", &[333., 353.], false),
    ] {
        gives(&dir, command, expected, &[]);
        assert_labelled(&dir, "valid_range", stays);
    }
}
