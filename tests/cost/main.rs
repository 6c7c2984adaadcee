//! `--dry-run`, `--cost` and `nccost`. How near the times come is for `benches/accuracy.py`.

mod memory;
#[path = "../support/mod.rs"]
mod support;

use serde_json::{Value, json};
use support::{Dir, assert_close};

/// `T` and `U` have 4 x 10 x 100 x 200 floats.
fn input() -> Dir {
    let dir = Dir::new();
    dir.python(
        r#"
import netCDF4, numpy as np
with netCDF4.Dataset("in.nc", "w", format="NETCDF3_64BIT_OFFSET") as nc:
    for dim, size in [("time", None), ("lev", 10), ("lat", 100), ("lon", 200)]:
        nc.createDimension(dim, size)
    nc.createVariable("gw", "f8", "lat")[:] = np.linspace(0.1, 1, 100)
    for name in "TU":
        nc.createVariable(name, "f4", tuple(nc.dimensions))[:] = np.random.default_rng(0).random((4, 10, 100, 200))
"#,
    );
    dir
}

fn predict(dir: &Dir, command: &str) -> Value {
    serde_json::from_str(&dir.ok(&format!("{command} --dry-run=json")).stdout).unwrap()
}

fn variable<'a>(prediction: &'a Value, name: &str) -> &'a Value {
    prediction["variables"]
        .as_array()
        .unwrap()
        .iter()
        .find(|variable| variable["name"] == name)
        .unwrap()
}

/// The bytes that the kernel saw `command` read and write.
fn traffic(dir: &Dir, command: &str) -> [f64; 2] {
    let counts = dir.ok(&format!("{command} > /dev/null\ncat /proc/$$/io\ntrue")).stdout;
    ["rchar: ", "wchar: "].map(|name| {
        counts.lines().find_map(|line| line.strip_prefix(name)).unwrap().parse().unwrap()
    })
}

#[test]
fn published_counts_follow_the_paper() {
    let dir = input();
    // N = 800,000, N_A = 20,000, R = 4, R_w = 1, W = 4, N_w = 100.
    let int_ops = |per_element: u64| 800_000 * per_element + 15 * 40 + 6 * 100;
    let [plain, wru, mrv, both] =
        [34 * 4 + 8 + 25 + 4, 28 * 4 + 23 + 4, 6 * 4 + 8 + 17 + 4, 15 + 4].map(int_ops);
    for (flags, first, later) in [
        ("--no-wru --no-mrv", plain, plain),
        ("--no-mrv", plain, wru),
        ("--no-wru", mrv, mrv),
        ("", mrv, both),
    ] {
        let prediction = predict(&dir, &format!("ncwa {flags} -w gw -a lat,lon in.nc out.nc"));
        for (name, int_ops) in [("T", first), ("U", later)] {
            let counted = variable(&prediction, name);
            assert_eq!(
                counted["published"],
                json!({"flops": 2_400_080, "int_ops": int_ops}),
                "{flags}"
            );
            assert_eq!(
                [&counted["wru"], &counted["mrv"]],
                [!flags.contains("wru"), !flags.contains("mrv")]
            );
            assert_eq!(counted["elements"], 800_000);
        }
    }
    let difference = predict(&dir, "ncbo in.nc in.nc out.nc");
    assert_eq!(
        variable(&difference, "T")["published"],
        json!({"flops": 800_000, "int_ops": 14_400_000})
    );
    assert_eq!(variable(&predict(&dir, "ncra in.nc out.nc"), "T")["published"], Value::Null);
}

#[test]
fn the_published_algorithms_give_the_fused_result() {
    let dir = input();
    for axes in ["lat,lon", "time,lat"] {
        let command = format!("ncwa -O -d lev,0,1 -w gw -a {axes} in.nc");
        dir.ok(&format!(
            "{command} fused.nc; {command} --no-wru --no-mrv plain.nc; {command} --no-mrv wru.nc"
        ));
        for file in ["plain.nc", "wru.nc"] {
            assert_close(&dir.values(file, "U"), &dir.values("fused.nc", "U"), 1e-6);
        }
    }
}

#[test]
fn bytes_are_predicted_within_two_percent() {
    let dir = input();
    let [start_up, _] = traffic(&dir, "ncwa --version");
    for command in [
        "ncwa -a time in.nc",
        "ncbo in.nc in.nc",
        "ncra in.nc in.nc",
        "ncks -d lev,2,5 in.nc",
        "ncpdq -a lon,lat in.nc",
        "ncap2 -v -s 'S=T*U' in.nc",
    ] {
        let command = format!("{command} -O -o out.nc");
        let (prediction, [read, written]) = (predict(&dir, &command), traffic(&dir, &command));
        assert_close(
            &["read_bytes", "write_bytes"].map(|key| prediction[key].as_f64().unwrap()),
            &[read - start_up, written],
            0.02,
        );
    }
}

#[test]
fn a_dry_run_reads_no_data_writes_nothing_and_refuses_what_a_run_would() {
    let dir = input();
    for command in ["ncwa -w gw", "ncpdq", "ncra -y ttl", "ncap2 -s 'm=T.avg()'", "ncks -4 -L 1"] {
        assert!(
            traffic(&dir, &format!("{command} --dry-run in.nc out.nc"))[0] < 200e3,
            "{command}"
        );
    }
    assert_eq!(dir.listing(), ["in.nc"]);
    dir.refuses("ncwa --dry-run -a lta in.nc out.nc", &["lta", "lat"]);
    dir.refuses("ncwa --dry-run in.nc absent/out.nc", &["absent"]);
    dir.refuses("touch out.nc; ncwa --dry-run in.nc out.nc", &["out.nc", "-O"]);
}

#[test]
fn cost_reports_before_and_after_a_real_run() {
    let dir = input();
    let outcome = dir.ok("ncwa --cost -w gw in.nc out.nc");
    let (before, after) = outcome.stderr.split_once("predicted  measured").unwrap();
    assert!(before.contains("published flops") && before.contains("built-in defaults"), "{before}");
    // 6.4 MB of data, and what starting and planning read.
    let read = after.lines().find(|line| line.starts_with("read")).unwrap();
    let megabytes: Vec<f64> = read.split(' ').filter_map(|word| word.parse().ok()).collect();
    assert_close(&megabytes, &[6.4, 6.4], 0.02);
    assert_eq!((outcome.stdout.as_str(), dir.values("out.nc", "T").len()), ("", 1));
}

#[test]
fn the_text_leads_with_time_and_memory() {
    let text = input().ok("ncwa --dry-run in.nc out.nc").stdout;
    let heads: Vec<&str> = text.lines().filter_map(|line| line.split(' ').next()).collect();
    assert_eq!(heads[..7], ["time", "", "memory", "cache", "speeds", "", "variable"], "{text}");
    assert_eq!(heads.last(), Some(&"total"));
}

#[test]
fn more_ranks_predict_less_work_on_each_and_limits_for_a_batch_job() {
    let dir = input();
    let command = format!("ncra -t 16 {} out.nc", "in.nc ".repeat(400));
    let [one, many] = [1, 64].map(|ranks| predict(&dir, &format!("{command} --ranks {ranks}")));
    assert!(many["terms"]["read"].as_f64() < one["terms"]["read"].as_f64());
    assert!(many["batch"]["memory_per_rank_bytes"].as_u64() > many["peak_memory_bytes"].as_u64());
    assert!(
        dir.ok(&format!("{command} --ranks 64 --dry-run"))
            .stdout
            .contains("--ntasks=64 --cpus-per-task=16 --time=")
    );
}

#[test]
fn a_calibrated_profile_is_saved_and_sets_the_time() {
    let dir = input();
    assert_eq!(predict(&dir, "ncwa in.nc out.nc")["calibrated"], Value::Null);
    dir.ok("mkdir disk; nccost calibrate disk; rmdir disk");
    assert!(predict(&dir, "ncwa in.nc out.nc")["calibrated"].as_str().unwrap().ends_with("disk"));
    // 6.4 million bytes at a microsecond each.
    dir.write(
        ".config/ncops/profile.json",
        r#"{"format_version": 1, "efforts": {"read_bytes": 1000}}"#,
    );
    assert_close(
        &[predict(&dir, "ncwa -t 1 in.nc out.nc")["terms"]["read"].as_f64().unwrap()],
        &[6.4],
        0.01,
    );
    dir.write(".config/ncops/profile.json", "{");
    dir.refuses("ncwa --dry-run in.nc out.nc", &["profile.json", "nccost calibrate"]);
    dir.ok("ncwa in.nc out.nc");
}

#[test]
fn chunks_turned_across_the_old_ones_are_inflated_only_once() {
    let dir = Dir::new();
    dir.python(
        r#"
import netCDF4, numpy as np
with netCDF4.Dataset("in.nc", "w") as nc:
    for dim, size in [("time", 72), ("cell", 140_000)]:
        nc.createDimension(dim, size)
    series = nc.createVariable("T", "f8", ("time", "cell"), zlib=True, shuffle=False, complevel=1, chunksizes=(72, 500))
    series[:] = np.arange(72)[:, None] + np.arange(140_000) % 7 * 100
"#,
    );
    let command = "ncks -L 0 --cnk_dmn time,1 --cnk_dmn cell,140000 in.nc out.nc";
    let size = dir.path("in.nc").metadata().unwrap().len();
    assert!(predict(&dir, command)["read_bytes"].as_u64().unwrap() < 2 * size);
    dir.ok(command);
    assert!(dir.dump("-hs", "out.nc").contains("T:_ChunkSizes = 1, 140000"));
    assert!(dir.values("out.nc", "T") == dir.values("in.nc", "T"));
}

#[test]
fn a_profile_of_the_first_version_still_sets_the_time_and_narrows_its_range() {
    let (dir, stored) = (input(), include_str!("profile_version_1.json"));
    let command = "ncwa -t 1 -y var in.nc out.nc";
    let spread = |prediction: &Value| {
        let [seconds, least, most] = ["/seconds", "/seconds_range/0", "/seconds_range/1"]
            .map(|key| prediction.pointer(key).unwrap().as_f64().unwrap());
        assert!(least < seconds && seconds < most, "{prediction}");
        seconds / least
    };
    let built_in = predict(&dir, command);
    dir.ok("mkdir -p .config/ncops");
    dir.write(".config/ncops/profile.json", stored);
    let (calibrated, stored) =
        (predict(&dir, command), serde_json::from_str::<Value>(stored).unwrap());
    assert_eq!(calibrated["calibrated"], stored["measured"]);
    assert_eq!(
        calibrated["startup_seconds"].as_f64(),
        stored["start"].as_f64().map(|it| it * 1e-9)
    );
    assert!(spread(&calibrated) < spread(&built_in));
    let line = dir.ok(&format!("{command} --dry-run")).stdout;
    assert!(line.lines().next().unwrap().contains("s to "), "{line}");
}

#[test]
fn a_dry_run_tries_only_a_few_chunks_and_counts_those_of_a_hyperslab_whole() {
    let dir = Dir::new();
    dir.python(
        r#"
import netCDF4, numpy as np
with netCDF4.Dataset("in.nc", "w") as nc:
    for dim, size in [("time", 200), ("y", 150), ("x", 200)]:
        nc.createDimension(dim, size)
    v = nc.createVariable("T", "f4", tuple(nc.dimensions), zlib=True, complevel=1, chunksizes=(1, 150, 200))
    v[:] = np.random.default_rng(0).random(v.shape)
"#,
    );
    let (command, size) =
        ("ncwa -a time -d y,0,49 in.nc out.nc", dir.path("in.nc").metadata().unwrap().len() as f64);
    assert!(traffic(&dir, &format!("{command} --dry-run"))[0] < size / 10.0);
    assert_close(&[predict(&dir, command)["read_bytes"].as_f64().unwrap()], &[size], 0.02);
}
