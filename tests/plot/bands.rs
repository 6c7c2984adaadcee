//! `--band`.

use crate::support::Dir;
use crate::{LINES, Picture, series};

/// A quarter of the first line's colour on white.
const SHADE: [u8; 3] = [0xc7, 0xdd, 0xec];

/// Checks that the band runs from 10 to 40 and that a line is at 20, on an axis from 0 to 50.
fn assert_band(dir: &Dir, arguments: &str) {
    dir.ok(&format!("ncplot -O --title '' --range 0,50 {arguments} out.png"));
    let picture = Picture::read(dir, "out.png");
    let rows = |colour: [u8; 3]| {
        let is_close = |&row: &usize| {
            picture.at(500, row).iter().zip(colour).all(|(got, want)| got.abs_diff(want) <= 1)
        };
        let rows: Vec<_> = (0..picture.height()).filter(is_close).map(|it| it as f64).collect();
        assert!(!rows.is_empty(), "{arguments}: no {colour:?}");
        (rows[0], rows[rows.len() - 1])
    };
    // Without a title, the only ink in this column is the frame's.
    let (top, bottom) = rows([0x22; 3]);
    let value = |row: f64| (50.0 * (bottom - row) / (bottom - top)).round();
    let (band, line) = (rows(SHADE), rows(LINES[0]));
    assert_eq!([band.1, line.0, band.0].map(value), [10.0, 20.0, 40.0], "{arguments}");
}

#[test]
fn a_band_lies_between_two_variables_in_the_line_s_units() {
    let dir = Dir::new();
    series(&dir, "in.nc", "noleap", "degC", "20, 20, 20");
    series(&dir, "low.nc", "noleap", "K", "283.15, 283.15, 283.15");
    series(&dir, "high.nc", "noleap", "degC", "40, 40, 40");
    dir.ok("ncap2 -s 'low=t-10;high=t+20' in.nc all.nc");
    assert_band(&dir, "--band low,high all.nc");
    assert_band(&dir, "--band low.nc:t,high.nc:t in.nc");
    dir.refuses("ncplot --band low,hihg -v t all.nc a.png", &["--band", "hihg"]);
}

#[test]
fn a_band_of_percentiles_goes_round_the_one_that_is_left() {
    let dir = Dir::new();
    for value in [10, 20, 40] {
        series(
            &dir,
            &format!("run{value}.nc"),
            "noleap",
            "K",
            &format!("{value}, {value}, {value}"),
        );
    }
    dir.ok("nces -y p0,p50,p100 run*.nc in.nc; nces -y p0,p100 run*.nc ends.nc");
    assert_band(&dir, "--band p0,p100 in.nc");
    assert_eq!(Picture::of(&dir, "--band p0,p100 in.nc").find(LINES[1]).0, 0);
    assert_eq!(Picture::of(&dir, "--band p0,p100 ends.nc").find(LINES[0]).0, 0);
    let plain = Picture::of(&dir, "in.nc");
    assert!(LINES.iter().all(|&colour| plain.find(colour).0 > 1000), "a line for each percentile");
    dir.refuses("ncplot --band p5,p95 in.nc a.png", &["no p5", "p0, p50, p100"]);
    dir.refuses("ncplot --band p100,p0 in.nc a.png", &["lower percentile"]);
    dir.refuses("ncplot --band p5,p95 run10.nc a.png", &["-y p5,p50,p95"]);
}
