//! The output file, provenance, and the library's view of a saved index.

use ncops::io::Files;
use ncops::ops::emergence::{EmergenceStatus, SavedIndex};

use crate::support::{Dir, assert_close};
use crate::{PERIODS, with_series};

const MISSING_YEAR: f64 = -2_147_483_647.0;

/// One station's annual values from 2000, in CDL.
fn annual(dir: &Dir, values: &str) {
    let times: Vec<String> =
        (0..values.split(',').count()).map(|year| (360 * year).to_string()).collect();
    let declarations = r#"dimensions: time = UNLIMITED; variables: float x(time); double time(time);
        time:units = "days since 2000-07-01"; time:calendar = "360_day";"#;
    dir.ncgen(
        "in.nc",
        "nc3",
        &format!("{declarations} data: time = {}; x = {values};", times.join(",")),
    );
}

#[test]
fn a_line_on_the_edge_of_the_band_is_still_inside() {
    let dir = Dir::new();
    annual(&dir, "0, 100, 50, 60, 70");
    dir.ok("toe --index mean --history 2000,2001 --climatology 2000,2002 --trend 2002,2004 in.nc out.nc");
    let maps = ["band_low", "band_high", "climatology", "slope", "slope_ci", "toe", "status"];
    // 50 + 10 j reaches 90 at j = 4 and passes it at j = 5.
    assert_eq!(
        maps.map(|name| dir.values("out.nc", name)[0]),
        [10.0, 90.0, 50.0, 10.0, 0.0, 2006.0, 2.0]
    );
    dir.ok("toe --years 5 out.nc short.nc");
    assert_eq!(["toe", "status"].map(|name| dir.values("short.nc", name)[0]), [MISSING_YEAR, 1.0]);
}

#[test]
fn months_dated_by_their_end_count_in_their_own_year_and_a_missing_one_voids_it() {
    let dir = Dir::new();
    dir.python(
        "import netCDF4, numpy as np\n\
         with netCDF4.Dataset('in.nc', 'w', format='NETCDF3_CLASSIC') as nc:\n \
         nc.createDimension('time', None); nc.createDimension('ends', 2); month = np.arange(48)\n \
         t = nc.createVariable('time', 'f8', 'time'); t[:] = 30 * month + 30\n \
         t.setncatts({'units': 'days since 2000-01-01', 'calendar': '360_day', 'bounds': 'span'})\n \
         nc.createVariable('span', 'f8', ('time', 'ends'))[:] = 30 * (month[:, None] + [0, 1])\n \
         nc.createVariable('x', 'f4', 'time', fill_value=13)[:] = month",
    );
    dir.ok("toe --index max --method departure --history 2000,2000 --min-years 1 in.nc out.nc");
    assert_eq!(dir.values("out.nc", "year"), [2000.0, 2001.0, 2002.0, 2003.0]);
    assert_eq!(dir.values("out.nc", "index"), [11.0, f64::from(1e20_f32), 35.0, 47.0]);
    assert_eq!(dir.values("out.nc", "toe"), [2002.0]);
}

#[test]
fn threads_ranks_and_memory_do_not_change_a_bit() {
    let dir = with_series(
        "wide = np.tile(values[:7200], 110) + np.linspace(0, 1, 1320, dtype='f4'); write('wide.nc', dates[:7200], wide)\n\
         np.nansum(wide.reshape(20, 360, -1), 1, 'f8').tofile('sums')",
    );
    let run = |launcher: &str, flags: &str| {
        dir.ok(&format!(
            "{launcher} toe -O -h --method snr --history 1980,1981 {flags} wide.nc out.nc"
        ));
        std::fs::read(dir.path("out.nc")).unwrap()
    };
    let ranks = "mpirun --oversubscribe -n 3";
    assert!(run("", "--threshold p90 -t 1") == run(ranks, "--threshold p90 -t 1 --memory 64M"));
    assert!(run("", "--index sum -t 1") == run("", "--index sum -t 3"));
    let sums = std::fs::read(dir.path("sums")).unwrap();
    let sums = sums.as_chunks().0.iter().map(|bytes| f64::from_ne_bytes(*bytes));
    let (got, expected): (Vec<f64>, Vec<f64>) =
        dir.values("out.nc", "index").into_iter().zip(sums).filter(|pair| pair.0 < 1e19).unzip();
    assert!(got.len() > 20 * 1000);
    assert_close(&got, &expected, 1e-7);
}

#[test]
fn the_output_is_cf_and_records_where_it_came_from() {
    let dir = with_series("");
    dir.ok(&format!("toe {PERIODS} --threshold 20degC -d lon,1,2 --provenance run.json --plot toe.svg in.nc out.nc"));
    dir.python(
        r#"
import json, os, xarray
out, run = xarray.open_dataset("out.nc"), json.load(open("run.json"))
assert out["toe"].dims == ("lat", "lon") and list(out.lon) == [10.01, 10.02]
assert list(out.time.dt.year) == list(out.year) == list(range(1980, 2020))
assert (out.toe.isnull() == (out.status < 2)).all()
assert out.status.flag_meanings.split() == ["no_data", "no_emergence", "upward", "downward"]
assert out.toe_threshold == "20 degC" and out.toe_history == "1980,1994"
assert out.toe_command == run["command"] and run["command"].endswith("in.nc out.nc")
assert json.loads(out.toe_inputs) == run["inputs"] and out.toe_version == run["version"]
assert run["inputs"][0]["bytes"] == os.path.getsize("in.nc") and run["inputs"][0]["modified"]
assert run["parameters"]["tolerance"] == 0.8 and run["parameters"]["trend"] == [1995, 2019]
assert [step["name"] for step in run["steps"]] == ["plan", "index", "analysis", "write", "plot"]
assert abs(sum(step["seconds"] for step in run["steps"]) - run["total_seconds"]) < 1e-6
assert [(f["path"], f["bytes"]) for f in run["outputs"]] == [(p, os.path.getsize(p)) for p in ("out.nc", "toe.svg")]
"#,
    );
    assert_eq!(dir.peer("cdo -s ntime -selname,index out.nc").stdout.trim(), "40");
}

#[test]
fn a_saved_output_gives_what_the_daily_data_would() {
    let dir = with_series("");
    dir.ok(&format!(
        "toe {PERIODS} --threshold p90 in.nc saved.nc
         toe {PERIODS} --threshold p90 --tolerance 0.5 in.nc fresh.nc
         toe --tolerance 0.5 saved.nc again.nc"
    ));
    for name in [
        "toe",
        "toe_plus",
        "toe_minus",
        "status",
        "band_low",
        "slope_ci",
        "threshold",
        "index",
        "time",
    ] {
        assert_eq!(dir.values("again.nc", name), dir.values("fresh.nc", name), "{name}");
    }
    assert_ne!(dir.values("again.nc", "toe"), dir.values("saved.nc", "toe"));

    let saved = SavedIndex::open(&Files::default(), &dir.path("saved.nc")).unwrap();
    let mut parameters = saved.settings.parameters.clone();
    parameters.set("tolerance", "0.5").unwrap();
    let outcomes = saved.analyse(&parameters).unwrap();
    let years: Vec<f64> =
        outcomes.iter().map(|cell| cell.toe.map_or(MISSING_YEAR, f64::from)).collect();
    assert_eq!(years, dir.values("fresh.nc", "toe"));
    let cell = saved.cell(&parameters, 1).unwrap();
    assert_eq!((cell.outcome, cell.outcome.status), (outcomes[1], EmergenceStatus::Upward));
    assert_eq!(cell.series[2].map(f64::from), Some(dir.values("fresh.nc", "index")[2 * 12 + 1]));
    assert_eq!(cell.projections[0].from, (1993, dir.values("fresh.nc", "climatology")[1]));
    assert!(saved.cell(&parameters, 12).is_err());
}
