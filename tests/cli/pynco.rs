//! The operators as pynco, NCO's wrapper for Python, drives them.

use crate::support::{Dir, binaries, peers, timed};

#[test]
fn pynco_gets_from_ncops_what_it_gets_from_nco() {
    let dir = Dir::new();
    let variables = "float v(time, x); v:_FillValue = -9.f; int w(x);";
    timed(&dir, "a.nc", "1, 2", variables, "v = 1, _, 3, 6; w = 1, 3;");
    timed(&dir, "b.nc", "3, 4", variables, "v = 5, _, 2, 8; w = 1, 3;");
    dir.write("wrapped.py", include_str!("wrapped.py"));
    let run = |path: std::path::PathBuf, maker| {
        dir.peer(&format!(
            "PATH={path:?}:/usr/bin:/bin {:?} wrapped.py {maker}",
            peers().join("python")
        ))
        .stdout
    };
    let theirs = run(peers(), "netCDF");
    assert!(theirs.contains("ncra [[2.75, 7.0]]"), "{theirs}");
    assert_eq!(run(binaries(), "ncops"), theirs);
}
