//! `--index-only` and `--span-years`.

use crate::support::{Dir, assert_close};
use crate::{PERIODS, with_series};

const SPELLS: &str = r#"
rng = np.random.default_rng(3)
dates = daily("standard")[0][:3000]
wet = [0.5, 0.1, 0.02, 0.005, 0.002, 0.001, 0, 1, 0.01, 0.01, 0, 0]
values = np.where(rng.random((3000, 12)) < wet, 5, 0).astype("f4")
values[rng.random(3000) < 0.01, 8] = values[400:500, 9] = np.nan
values[[366, 730, 1095, 1096], 10] = values[[365, 731], 11] = 5
kept = np.ones(3000, bool)
kept[[1461, 1826, 2000]] = kept[2192:2557] = False
write("pr.nc", dates[kept], values[kept])
write("last.nc", dates[kept], values[kept], kind="NETCDF4", order="yxt", zlib=True, chunksizes=(1, 2, 99))
values[~kept] = np.nan
year = np.array([date.year - 1980 for date in dates])
for side, passes in [("below", values < 1), ("above", values > 1)]:
    longest, run = np.zeros((9, 12)), np.zeros(12)
    for day in range(3000):
        run = (run + 1) * passes[day]
        ends = ~passes[day + 1] if day < 2999 else True
        longest[year[day]] = np.maximum(longest[year[day]], run * ends)
    for at in range(9):
        within = (passes | ~kept[:, None])[year == at].all(axis=0) & (longest[at] == 0)
        lacking = (366 if at % 4 == 0 else 365) - np.isfinite(values[year == at]).sum(axis=0)
        longest[at, within | (lacking > 15)] = np.nan
    with netCDF4.Dataset(f"{side}.nc", "w") as nc:
        nc.createDimension("n", longest.size)
        nc.createVariable("index", "f8", "n")[:] = longest.ravel()
"#;

#[test]
fn a_run_that_spans_years_counts_where_it_ends() {
    let dir = with_series(SPELLS);
    assert!(dir.values("below.nc", "index").iter().any(|&days| days > 366.0));
    for side in ["below", "above"] {
        for input in ["pr.nc", "last.nc"] {
            dir.ok(&format!(
                "toe -O --index-only --span-years --index longest-run-{side} --threshold 1 {input} out.nc"
            ));
            let expected = dir.values(&format!("{side}.nc"), "index");
            assert_close(&dir.decoded("out.nc", "index"), &expected, 0.0);
        }
    }
    assert!(dir.dump("-h", "out.nc").contains(r#":toe_span_years = "true""#));
}

#[test]
fn an_index_alone_is_analysed_later_as_its_data_would_be() {
    let dir = with_series("");
    let index = "--index longest-run-above --threshold p90 --span-years";
    dir.ok(&format!(
        "toe --index-only {index} --history 1980,1994 in.nc index.nc
         toe {PERIODS} index.nc later.nc; toe {index} {PERIODS} in.nc direct.nc"
    ));
    for variable in ["toe", "index", "threshold"] {
        assert_eq!(dir.values("later.nc", variable), dir.values("direct.nc", variable));
    }
    let header = dir.dump("-h", "index.nc");
    assert!(!header.contains(" toe(") && !header.contains("toe_method"), "{header}");
    assert!(dir.dump("-h", "later.nc").contains("toe_span_years"));

    dir.ok(&format!("toe --index longest-run-above --threshold p90 {PERIODS} in.nc plain.nc"));
    assert!(!dir.dump("-h", "plain.nc").contains("toe_span_years"));
    dir.refuses("toe --span-years plain.nc out.nc", &["--span-years needs the original data"]);
    dir.refuses(
        "toe --ensemble direct.nc plain.nc out.nc",
        &["direct.nc was made with --span-years,"],
    );
    dir.refuses("toe --ensemble index.nc out.nc", &["index.nc", "run toe on it"]);
    dir.refuses("toe --index-only --threshold p90 in.nc out.nc", &["--history 1950,1999"]);
    dir.refuses("toe --index-only --index max --history 1980,1990 in.nc out.nc", &["--history"]);
    dir.refuses("toe --index max --span-years in.nc out.nc", &["max", "--span-years"]);
    dir.refuses(&format!("toe {index} --months DJF in.nc out.nc"), &["--span-years", "--months"]);
}

#[test]
fn an_index_alone_takes_no_flag_of_a_method() {
    for flag in ["--method ks", "--tolerance 0.9", "--plot a.png", "--global g.nc", "--ensemble"] {
        let name = flag.split(' ').next().unwrap();
        Dir::new()
            .refuses(&format!("toe --index-only {flag} in.nc out.nc"), &["--index-only", name]);
    }
}
