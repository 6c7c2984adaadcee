//! Where ncops does not depart, it gives the header and the values that NCO gives.

use crate::files;
use crate::support::{Dir, assert_close, comparable};

const MODEL: &str = r#"
dimensions: time = UNLIMITED; lat = 2; lon = 3; chars = 2;
variables:
  double time(time); time:units = "days since 2000-01-01";
  float lat(lat); double lon(lon); double gw(lat); float area(lat, lon); int land(lat, lon);
  float height; float aux(lat, lon); float length(time); float turned(lon, lat);
  float T(time, lat, lon); T:coordinates = "aux height time"; T:cell_methods = "time: mean";
  float gappy(time, lat, lon); gappy:_FillValue = -99.f; gappy:missing_value = -99.f;
  double zonal(time, lat); float wgt_x(lon); int date(time); char name(chars);
  short count(time, lat); byte flag(lat);
  short packed(time, lat); packed:scale_factor = 0.5f; packed:add_offset = 10.f; packed:_FillValue = -999s;
  :title = "model";
data:
  time = 1, 3; lat = 10, 30; lon = 1, 2, 4; gw = 1, 3; area = 1, 2, 3, 4, 5, 6; land = 1, 0, 0, 1, 1, 0;
  height = 2; aux = 6, 5, 4, 3, 2, 1; length = 1, 4; turned = 1, 5, 2, 7, 3, 2;
  T = 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, -2; gappy = _, 2, 3, _, 5, 6, _, 8, 9, _, _, 12;
  zonal = 1.5, 2.5, 4, 9; wgt_x = 1, 2, 6; date = 5, 8; name = "ab";
  count = 1, 2, 2, 5; flag = 1, 2; packed = 2, _, 4, 8;"#;

/// Runs each command with both, and compares the headers as text and the values as numbers.
#[track_caller]
fn assert_as_nco<S: AsRef<str>>(dir: &Dir, commands: impl IntoIterator<Item = S>) {
    for command in commands {
        let command = command.as_ref();
        dir.peer(&format!("{command} -O -h theirs.nc"));
        assert_eq!(dir.ok(&format!("{command} -O -h ours.nc")).stderr, "", "{command}");
        let header = |file| comparable(command, &dir.dump("-h", file));
        assert_eq!(header("ours.nc"), header("theirs.nc"), "{command}");
        let file = dir.open("theirs.nc");
        for variable in numeric_variables(file.variables(), file.groups().into_iter().flatten()) {
            println!("{command}: {variable}");
            assert_close(
                &dir.values("ours.nc", &variable),
                &dir.values("theirs.nc", &variable),
                1e-6,
            );
        }
    }
}

fn numeric_variables<'a>(
    variables: impl Iterator<Item = netcdf::Variable<'a>>,
    groups: impl Iterator<Item = netcdf::Group<'a>>,
) -> Vec<String> {
    let mut paths: Vec<String> = variables
        .filter(|it| it.vartype() != netcdf::types::NcVariableType::Char)
        .map(|it| it.name())
        .collect();
    for group in groups.collect::<Vec<_>>() {
        let inner = numeric_variables(
            group.variables().collect::<Vec<_>>().into_iter(),
            group.groups().collect::<Vec<_>>().into_iter(),
        );
        paths.extend(inner.iter().map(|path| format!("{}/{path}", group.name())));
    }
    paths
}

#[test]
fn every_statistic_plain_weighted_and_unnormalised() {
    let dir = files(&[("in.nc", MODEL)]);
    for statistic in "avg sqravg avgsqr max min mabs mebs mibs rms rmssdn sqrt ttl".split(' ') {
        let all = ["-a lat,time", "-a lat,lon -w gw", "-a time -w length -N"];
        // NCO takes the extremes of the products with the weights.
        let is_extreme = ["max", "min", "mabs", "mibs"].contains(&statistic);
        let options = all.iter().take(if is_extreme { 1 } else { all.len() });
        // NCO's weighted mebs of integers is wrong.
        let left_out = if statistic == "mebs" { "flag,land,count,date" } else { "flag" };
        assert_as_nco(
            &dir,
            options.map(|options| format!("ncwa -y {statistic} {options} -x -v {left_out} in.nc")),
        );
    }
}

#[test]
fn weights_masks_and_dimensions() {
    let dir = files(&[("in.nc", MODEL)]);
    let options = [
        "-x -v name",
        "-a lat -b -w gw",
        "-a lon,time -w turned",
        "-a lat -w area -I",
        "-a time -w gw -y ttl",
        "-a lon -w height -N -v wgt_x",
        "-a lat -w packed -v T -d time,1",
        "-a lon -w area -d lon,1,2",
        "-a time -d time,1",
        "-a lat,lon --no_cll_mth --flt",
        "-a lon -m land -w gw -v T,gappy",
        "-a lat,lon -m land -M 0 -T ne -I -v T,gappy,zonal",
        "-a lat -B 'turned >= 3' -y max -v T,gappy",
        "-a lon -B 'lon<4' -w area -v T",
    ];
    assert_as_nco(&dir, options.map(|options| format!("ncwa {options} in.nc")));
}

#[test]
fn binary_operations_broadcast_either_way() {
    let dir = files(&[("in.nc", MODEL)]);
    dir.peer("ncap2 -h -s 'T=T*T+1; gappy=gappy+3; count=count+1s; land=land+2; flag=flag+1b' in.nc other.nc");
    dir.peer("ncwa -h -a time other.nc mean.nc; ncwa -h -a lat,lon other.nc series.nc");
    assert_as_nco(
        &dir,
        ["add", "-", "'*'", "dvd"].map(|operation| format!("ncbo -y {operation} in.nc other.nc")),
    );
    assert_as_nco(
        &dir,
        [
            "ncdiff in.nc mean.nc",
            "ncbo mean.nc in.nc",
            "ncbo -y mlt in.nc series.nc",
            "ncbo -d time,1 -d lon,2.,4. in.nc mean.nc",
        ],
    );
}

#[test]
fn binary_results_take_the_higher_type() {
    let file = |types: [&str; 4], values: &str| {
        let variables: String = types
            .iter()
            .zip(["a", "b", "c", "d"])
            .map(|(ty, name)| format!("{ty} {name}(x); "))
            .collect();
        format!(
            "dimensions: x = 2; variables: {variables} data: a = {values}; b = {values}; c = {values}; d = {values};"
        )
    };
    let dir = files(&[
        ("a.nc", &file(["short", "float", "byte", "int"], "7, -9")),
        ("b.nc", &file(["float", "double", "int", "short"], "2, 4")),
    ]);
    assert_as_nco(&dir, ["ncbo -y dvd a.nc b.nc", "ncbo b.nc a.nc"]);
}

#[test]
fn groups_are_broadcast_and_averaged() {
    let dir = Dir::new();
    let root = "dimensions: x = 2; variables: float x(x);";
    let group = |name: &str, values: &str| {
        format!("group: {name} {{ variables: float v(x); data: v = {values}; }}")
    };
    let runs =
        |name: &str, a, b| format!("group: {name} {{ {} {} }}", group("r1", a), group("r2", b));
    dir.ncgen(
        "runs.nc",
        "nc4",
        &format!(
            "{root} data: x = 1, 2; {} {}",
            runs("m1", "3, 4", "5, 7"),
            runs("m2", "30, 40", "50, 70")
        ),
    );
    dir.ncgen(
        "means.nc",
        "nc4",
        &format!("{root} data: x = 1, 2; {} {}", group("m1", "1, 2"), group("m2", "10, 30")),
    );
    dir.ncgen("flat.nc", "nc4", &format!("{root} float v(x); data: x = 1, 2; v = 1, 3;"));
    let pairs = ["runs.nc flat.nc", "flat.nc means.nc"];
    assert_as_nco(&dir, pairs.map(|pair| format!("ncbo {pair}")));
    assert_as_nco(
        &dir,
        [
            "ncwa -a x runs.nc",
            "ncwa -w /m1/v means.nc",
            "ncflint -w 2,3 runs.nc runs.nc",
            "ncpdq -a -x runs.nc",
        ],
    );

    // NCO pairs each of these with the first variable of that name.
    dir.ok("ncbo runs.nc means.nc less.nc; ncbo means.nc runs.nc more.nc; ncbo runs.nc runs.nc none.nc");
    assert_eq!(dir.values("none.nc", "m2/r2/v"), [0.0, 0.0]);
    assert_eq!(dir.values("less.nc", "m1/r2/v"), [4.0, 5.0]);
    assert_eq!(dir.values("less.nc", "m2/r1/v"), [20.0, 10.0]);
    assert_eq!(dir.values("more.nc", "m2/r2/v"), [-40.0, -40.0]);

    dir.ncgen(
        "observed.nc",
        "nc4",
        &format!("{root} data: x = 1, 2; {}", group("observed", "1, 3")),
    );
    dir.ok("ncbo means.nc observed.nc bias.nc; ncbo -g m2 means.nc flat.nc one.nc");
    assert_eq!(dir.values("bias.nc", "m2/v"), [9.0, 27.0]);
    assert_eq!(dir.values("one.nc", "m2/v"), [9.0, 27.0]);
}

#[test]
fn interpolation() {
    let dir = files(&[("in.nc", MODEL)]);
    dir.peer("ncap2 -h -s 'T=T*T; gappy=gappy+3; count=count+4s; time=time+10; length=length*3' in.nc other.nc");
    let options = ["", "-w 0.25", "-w 3,-2", "-w 0.8,0 --fix_rec_crd"];
    assert_as_nco(
        &dir,
        options.map(|options| format!("ncflint {options} -x -v packed in.nc other.nc")),
    );
    // NCO's -i crashes on variables of higher rank.
    dir.peer(
        "ncks -h -d time,1 -v length in.nc early.nc; ncks -h -d time,1 -v length other.nc late.nc",
    );
    assert_as_nco(
        &dir,
        ["ncflint -i time,4 early.nc late.nc", "ncflint -i length,20 early.nc late.nc"],
    );
}

#[test]
fn permutation_moves_the_record_dimension() {
    let dir = files(&[("in.nc", MODEL)]);
    let options = [
        "lon,lat",
        "-lat",
        "-time,-lon -d lon,0,1",
        "lon,time",
        "lat,lon,time",
        "lat,-time -v T,zonal",
        "lon,time -4 --mrd",
    ];
    assert_as_nco(&dir, options.map(|options| format!("ncpdq -a {options} in.nc")));
}

#[test]
fn packing_policies_and_maps() {
    let dir = files(&[(
        "in.nc",
        "dimensions: x = 4;
         variables: float x(x); double d(x); float f(x); float level(x); int i(x); short s(x); double one; float gw(x);
           byte p(x); p:scale_factor = 2.f; short q(x); q:scale_factor = 0.5; q:add_offset = 1.;
         data: x = 1, 2, 3, 4; d = 1, 2, 3, 10; f = -1, 2, 3, 10; level = 5, 5, 5, 5; i = 1, 2, 3, 10;
           s = 1, 2, 3, 10; one = 3; gw = 1, 2, 3, 4; p = 1, 2, 3, 10; q = 1, 2, 4, 10;",
    )]);
    let options = [
        "",
        "-P all_xst",
        "-P xst_new",
        "-U",
        "-P upk --hdf_upk",
        "-M flt_byt",
        "-M hgh_sht",
        "-M hgh_byt",
        "-M nxt_lsr -v f,i,s,p",
        "-M dbl_flt",
        "-M flt_dbl",
    ];
    assert_as_nco(&dir, options.map(|options| format!("ncpdq {options} in.nc")));
}
