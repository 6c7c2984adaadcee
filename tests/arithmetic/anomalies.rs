//! A difference from a mean keeps the coordinates that the mean lacks.

use crate::files;

const SERIES: &str = r#"
dimensions: time = UNLIMITED; lat = 2; ends = 2;
variables: double time(time); time:units = "days since 2000-01-01"; time:bounds = "span"; double span(time, ends);
  float lat(lat); lat:units = "degrees_north"; int day(time, lat); int other(time);
  float T(time, lat); T:coordinates = "day";
data: time = 1, 3; span = 0, 2, 2, 4; lat = 10, 30; day = 1, 2, 3, 4; other = 5, 6; T = 1, 2, 5, 8;"#;

#[test]
fn times_come_along_from_either_file() {
    let dir = files(&[("series.nc", SERIES)]);
    dir.peer(
        "ncwa -a time series.nc mean.nc; ncks -C -v T,lat mean.nc bare.nc; ncpdq -a -lat bare.nc turned.nc",
    );
    for arguments in ["-v T series.nc mean.nc", "-v T mean.nc series.nc", "series.nc bare.nc"] {
        dir.peer(&format!("ncdiff -O {arguments} theirs.nc"));
        assert_eq!(dir.ok(&format!("ncdiff -O {arguments} ours.nc")).stderr, "");
        assert_eq!(dir.values("ours.nc", "T"), dir.values("theirs.nc", "T"), "{arguments}");
        for name in ["time", "span", "lat", "day"] {
            assert_eq!(dir.values("ours.nc", name), dir.values("series.nc", name), "{arguments}");
        }
        assert!(dir.open("ours.nc").variable("other").is_none(), "{arguments}");
    }
    dir.ok("ncdiff turned.nc series.nc turned_out.nc; ncdiff -C -v T series.nc mean.nc alone.nc");
    assert_eq!(dir.values("turned_out.nc", "day"), [2., 1., 4., 3.]);
    assert_eq!(dir.open("alone.nc").variables().count(), 1);
}
