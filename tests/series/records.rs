//! ncra and ncrcat where they do as NCO does.

use crate::fixtures::{assert_header_has, result, same_as_nco, three_files, warns};
use crate::support::{Dir, assert_close, timed};

#[test]
fn whole_files_are_joined_and_averaged_as_by_nco() {
    let commands = [
        "ncrcat a.nc b.nc c.nc",
        "ncrcat -d x,1 -v gappy,fixed a.nc c.nc",
        "ncra a.nc b.nc c.nc",
        "ncra --no_cll_mth -C -v v a.nc c.nc",
        "ncra --prm_ints a.nc b.nc",
        "ncra -Y ncrcat -v v a.nc b.nc",
        "ncra -Y nces -v v a.nc b.nc",
    ];
    same_as_nco(&three_files("nc3"), &commands);
    same_as_nco(&three_files("nc4"), &commands[..3]);
}

#[test]
fn every_statistic_is_ncos() {
    let names = [
        "ttl", "min", "max", "mabs", "mebs", "mibs", "tabs", "sqravg", "avgsqr", "sqrt", "rms",
        "rmssdn",
    ];
    same_as_nco(
        &three_files("nc3"),
        &names.map(|name| format!("ncra -y {name} -v v,signed,gappy a.nc b.nc")),
    );
}

#[test]
fn the_spread_is_the_sample_one() {
    // The sample variance of 1 to n is n (n + 1) / 12.
    let dir = three_files("nc3");
    assert_close(&result(&dir, "ncra -y var a.nc b.nc c.nc", "w"), &[46.0], 1e-14);
    assert_close(
        &result(&dir, "ncra -y std --mro -d time,,,,10 a.nc b.nc", "w"),
        &[(110.0_f64 / 12.0).sqrt(); 2],
        1e-14,
    );
}

#[test]
fn ranges_subcycles_and_interleaves_are_ncos() {
    #[rustfmt::skip]
    let limits = [
        "12", "5,15", ",,3", "3.,14.,4", "12.4", ",,,4", ",,6,4", "3.,14.,5,3", "2000-01-04,,6,2", ",,,10,5", "2,,10,4,2", "0,4,,6,2",
    ];
    let commands = ["ncrcat", "ncra", "ncra --mro"];
    let commands = limits.map(|limit| {
        commands.map(|command| format!("{command} -v v,gappy,text -d time,{limit} a.nc b.nc"))
    });
    same_as_nco(&three_files("nc3"), commands.as_flattened());
}

#[test]
fn subcycles_run_on_from_file_to_file() {
    let dir = three_files("nc3");
    assert_eq!(result(&dir, "ncrcat -d time,0,7,6,4 a.nc b.nc", "v"), [1., 2., 3., 4., 7., 8.]);
    assert_eq!(result(&dir, "ncra -d time,6,11,,6,2 a.nc b.nc", "v"), [9., 10.]);
    dir.peer("ncrcat a.nc b.nc joined.nc");
    for limit in ["0,7,6,4", "7,9,1,3", "1,18,4,6", "8,12,3,2", "3.,14.,5,4", "2,17,6,4,2"] {
        for command in ["ncrcat", "ncra --mro"].map(|it| format!("{it} -v v -d time,{limit}")) {
            dir.peer(&format!("{command} -O joined.nc theirs.nc"));
            let ours = result(&dir, &format!("{command} a.nc b.nc"), "v");
            assert_eq!(ours, dir.values("theirs.nc", "v"), "{command}");
        }
    }
    assert_eq!(
        result(&dir, "ncrcat -F -d time,10,11 -d time,21 a.nc b.nc c.nc", "v"),
        [10., 11., 21.]
    );
    assert_eq!(result(&dir, "ncrcat -d time,-4, a.nc b.nc c.nc", "v"), [20., 21., 22., 23.]);
    assert_eq!(result(&dir, "ncrcat -d time,10.6 a.nc b.nc", "v"), [11.]);
    warns(&dir, "ncrcat -d time,18,30 a.nc b.nc", &["time,18,30", "20 records"]);
    assert_eq!(dir.values("out.nc", "v"), [19., 20.]);
}

#[test]
fn weights_are_ncos() {
    let commands = [
        "ncra -w 1,3 a.nc b.nc",
        "ncra -w 1,3 -y mebs -v signed a.nc b.nc",
        "ncra -w w -v v,w a.nc b.nc",
        "ncra --prw -w 1,2,3,4,5 -v v a.nc b.nc",
        "ncra --prw -w 1,2,3,4,5 --mro -d time,,,5,5 -v v a.nc b.nc",
        "ncra -N -w 1,3 -C -v v a.nc c.nc",
        "ncra -N -y rms -C -v v a.nc",
    ];
    same_as_nco(&three_files("nc3"), &commands);
}

#[test]
fn a_weighted_mean_divides_by_the_weights_of_its_own_records() {
    let dir = three_files("nc3");
    assert_close(&result(&dir, "ncra -w 1,3 a.nc c.nc", "w"), &[(55.0 + 3.0 * 66.0) / 19.0], 1e-14);
    assert_close(
        &result(&dir, "ncra -w scalar a.nc c.nc", "w"),
        &[(55.0 + 21.0 * 66.0) / 73.0],
        1e-14,
    );
    assert_eq!(result(&dir, "ncra -w 1,3 --mro -d time,4,11,4,4 a.nc b.nc", "w"), [6.5, 11.0]);
    assert_eq!(result(&dir, "ncra --prw -w 1,2,3 -d time,9,11 a.nc b.nc", "w"), [68.0 / 6.0]);
    assert_eq!(
        result(&dir, "ncra -w w -d time,0,3 a.nc", "gappy"),
        [f64::from(20.0_f32 / 6.0), -9.0]
    );
    assert_eq!(result(&dir, "ncra -N a.nc", "time"), [5.5]);
    assert_eq!(result(&dir, "ncra -w 1,3 -y max a.nc b.nc", "v"), [20.0]);
    assert_eq!(result(&dir, "ncra -w 2,0 -y max a.nc b.nc", "v"), [10.0]);
}

#[test]
fn climatology_bounds_are_ncos() {
    let dir = Dir::new();
    let variables = "time:calendar = \"noleap\"; time:bounds = \"time_bnds\"; double time_bnds(time, nv); float v(time);";
    timed(
        &dir,
        "a.nc",
        "1, 2, 3, 4",
        variables,
        "time_bnds = 0, 1, 1, 2, 2, 3, 3, 4; v = 1, 2, 4, 8;",
    );
    let commands = [
        "ncra --cb=2001,2003,12,2,0 a.nc",
        "ncra --cb=2001,2003,6,8,2 -d time,,,,4,2 a.nc",
        "nces --cb=2001,2003,6,8,4 a.nc a.nc",
        "ncrcat --cb=2001,2003,1,1,0 -d time,0 a.nc",
    ];
    same_as_nco(&dir, &commands);
    dir.ok("ncra --cb=2001,2003,1,1,0 a.nc january.nc; ncra --cb=2001,2003,1,12,0 january.nc{,,,} year.nc");
    assert_eq!(dir.values("year.nc", "time_bnds"), [365.0, 1460.0]);
    assert_header_has(
        &dir,
        "year.nc",
        &["time:bounds = \"time_bnds\"", "v:cell_methods = \"time: mean\""],
    );
}

#[test]
fn each_group_has_its_own_records() {
    let dir = Dir::new();
    let group = |name: &str, values: &str| {
        format!(
            "group: {name} {{ dimensions: t = UNLIMITED; variables: float v(t); float u(time); data: v = {values}; u = 5, 7; }}"
        )
    };
    let cdl = format!(
        "dimensions: time = UNLIMITED; variables: float top(time); data: top = 1, 2; {} {}",
        group("g", "1, 2, 6"),
        group("h", "4")
    );
    dir.ncgen("a.nc", "nc4", &cdl);
    same_as_nco(&dir, &["ncra a.nc a.nc", "ncrcat a.nc a.nc", "ncrcat -g g a.nc a.nc"]);
}

#[test]
fn the_record_dimension_may_be_any_axis() {
    let dir = Dir::new();
    let cdl = "dimensions: x = 2; time = UNLIMITED; variables: float v(x, time); data: v = {1, 2}, {10, 20};";
    dir.ncgen("a.nc", "nc4", cdl);
    assert_eq!(result(&dir, "ncrcat a.nc a.nc", "v"), [1., 2., 1., 2., 10., 20., 10., 20.]);
    assert_eq!(result(&dir, "ncra -d time,0,2 -y ttl a.nc a.nc", "v"), [4., 40.]);
}

#[test]
fn arm_offsets_count_from_the_first_base_time() {
    let dir = Dir::new();
    for (name, base) in [("a.nc", 1000), ("b.nc", 2000)] {
        let variables = "variables: int base_time; double time_offset(time);";
        dir.ncgen(name, "nc3", &format!("dimensions: time = UNLIMITED; {variables} data: base_time = {base}; time_offset = 1, 2;"));
    }
    assert_eq!(result(&dir, "ncrcat a.nc b.nc", "time_offset"), [1., 2., 1001., 1002.]);
    assert_eq!(dir.values("out.nc", "time"), [1001., 1002., 2001., 2002.]);
}

#[test]
fn compressed_chunks_are_joined_as_they_are() {
    let dir = Dir::new();
    dir.python(
        "
import netCDF4, numpy as np
with netCDF4.Dataset('a.nc', 'w') as file:
    file.createDimension('time', None), file.createDimension('x', 9000)
    v = file.createVariable('v', 'f4', ('time', 'x'), zlib=True, complevel=1, chunksizes=(1, 9000))
    v[0] = np.random.default_rng(1).integers(0, 50, 9000)
",
    );
    // Another compressor would not give zlib's very bytes.
    let input = std::fs::read(dir.path("a.nc")).unwrap();
    let sample = &input[input.len() - 3000..][..1000];
    assert!(sample.iter().filter(|&&byte| byte != 0).count() > 900);
    for command in ["ncrcat a.nc a.nc", "ncecat a.nc a.nc"] {
        same_as_nco(&dir, &[command]);
        let output = std::fs::read(dir.path("ours.nc")).unwrap();
        assert_eq!(output.windows(1000).filter(|window| window == &sample).count(), 2, "{command}");
    }
}
