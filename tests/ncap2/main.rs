//! ncap2, against NCO's, numpy and worked examples.

#[path = "../support/mod.rs"]
mod support;

mod departures;
mod files;
mod fuzz;
mod gsl;
mod like_nco;
mod mistakes;
mod random;
mod streaming;

use support::Dir;

const SAMPLE: &str = r#"
dimensions: time = UNLIMITED; lat = 2; lon = 3; nv = 2; len = 4; spare = 7;
variables:
  double time(time); time:units = "days since 2000-01-01"; time:bounds = "time_bnds";
  double time_bnds(time, nv);
  float lat(lat); lat:units = "degrees_north";
  float lon(lon); lon:units = "degrees_east";
  float T(time, lat, lon); T:units = "K"; T:_FillValue = -99.f; T:long_name = "temperature";
  double D(lat, lon); D:long_name = "depth"; D:_FillValue = 1e30;
  float Z(lon, lat); Z:note = "transposed";
  int I(lon); I:codes = 1, 2, 3; I:_FillValue = -9;
  short S(lon); S:whole = 2s; S:single = 1.5f; S:wide = 2.5;
  byte B(lon);
  short P(lon); P:scale_factor = 0.5f; P:add_offset = 10.f; P:_FillValue = -1s; P:units = "Pa";
  double h; h:units = "m";
  int one;
  char C(len);
  :title = "sample";
data:
  time = 1, 2; time_bnds = 0, 1, 1, 2; lat = -10, 10; lon = 0, 90, 180;
  T = 1, 2, _, 4, 5, 6, 7, 8, _, 10, 11, _; D = 1.5, _, 3, 4, 5, 6; Z = 1, 2, 3, 4, 5, 6;
  I = 7, _, -4; S = 1, 2, 3; B = 100, -3, 0; P = 2, _, 6; h = 2; one = 1; C = "abc";
"#;

/// A directory that holds the sample as `in.nc`, in this one of ncgen's kinds.
fn sample(kind: &str) -> Dir {
    let dir = Dir::new();
    dir.ncgen("in.nc", kind, SAMPLE);
    dir
}

/// Runs a script from `in.nc` to `out.nc`, and returns its warnings.
#[track_caller]
fn compute(dir: &Dir, script: &str) -> String {
    dir.write("script.nco", script);
    dir.ok("ncap2 -O -v -S script.nco in.nc out.nc").stderr
}

/// The statements of a dump, whose order does not matter.
fn statements(dump: &str) -> Vec<String> {
    let words = |statement: &str| statement.split_whitespace().collect::<Vec<_>>().join(" ");
    let headings = ["dimensions:", "variables:", "data:", "// global attributes:", "}"];
    let plain = headings.iter().fold(dump.to_owned(), |text, heading| text.replace(heading, ""));
    let plain = plain.replace("UNLIMITED ; //", "UNLIMITED").replace("currently)", "currently);");
    let mut statements: Vec<String> = plain.split(';').map(words).collect();
    statements.sort();
    statements
}
