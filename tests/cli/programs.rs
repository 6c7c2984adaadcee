//! ncra, ncrcat and nces as one another, and the options that NCO gives all its arithmetic.

use crate::support::{Dir, assert_close, peers, timed};

/// Both programs give `variable` the same values, once unpacked by the netCDF convention.
#[track_caller]
fn assert_as_nco(dir: &Dir, command: &str, variable: &str) {
    dir.peer(&format!("PATH=links:$PATH; {command} -O theirs.nc"));
    assert_eq!(dir.ok(&format!("{command} -O ours.nc")).stderr, "", "{command}");
    println!("{command}");
    assert_close(&dir.decoded("ours.nc", variable), &dir.decoded("theirs.nc", variable), 1e-6);
}

/// `a.nc` and `b.nc`, in which `v` and the fixed `f` are packed.
fn packed() -> Dir {
    let dir = Dir::new();
    let variables = "short v(time, x); v:scale_factor = 0.5f; v:add_offset = 10.f;
        short f(x); f:scale_factor = 0.25; f:add_offset = -4.; float plain(time, x);";
    timed(&dir, "a.nc", "1, 2", variables, "v = 2, 4, 6, 12; f = 4, 28; plain = 1, 2, 3, 4;");
    timed(&dir, "b.nc", "3, 4", variables, "v = 20, 8, 14, 2; f = 4, 28; plain = 9, 2, 7, 0;");
    dir
}

#[test]
fn each_acts_as_any_other() {
    let dir = packed();
    let member =
        |name, value| format!("group: {name} {{ variables: float v; data: v = {value}; }}");
    dir.ncgen("g.nc", "nc4", &format!("group: all {{ {} {} }}", member("a", 1), member("b", 4)));
    // NCO's package has no such links, but its ncra answers to the names.
    dir.ok(&format!(
        "mkdir links; for name in ncfe ncge; do ln -s {:?} links/$name; done",
        peers().join("ncra")
    ));
    for command in [
        "ncfe",
        "ncge --nsm_fl",
        "ncra -Y ncfe -y max",
        "ncra --nsm_fl",
        "ncra -Y ncrcat -Y /usr/bin/nces",
        "nces -Y ncra --mro -d time,0,,2,2",
        "nces --pseudonym=ncrcat",
        "nces --mro",
        "ncrcat -Y ncra -w 1,3",
        "ncrcat --prg_nm ncea -y ttl",
        "ncrcat -N",
    ] {
        assert_as_nco(&dir, &format!("{command} -v plain a.nc b.nc"), "plain");
    }
    for command in ["ncge", "ncra -Y ncge", "ncra --nsm_grp", "ncrcat -Y ncge"] {
        assert_as_nco(&dir, &format!("{command} g.nc"), "all/v");
    }
    dir.refuses("ncra -Y ncbo a.nc b.nc out.nc", &["-Y ncbo", "ncrcat"]);
    dir.refuses("nces -Y ncrcat -w 1,2 a.nc b.nc out.nc", &["-w does not apply to ncrcat"]);
    dir.refuses("nces --rec_apn a.nc b.nc out.nc", &["--rec_apn does not apply to nces"]);
}

#[test]
fn a_packing_policy_changes_nothing_as_in_nco() {
    let dir = packed();
    for (command, variable) in [
        ("ncra -P all_new", "plain"),
        ("ncra --pack=xst_new", "v"),
        ("nces -P all_xst", "plain"),
        ("ncrcat -P upk", "v"),
    ] {
        assert_as_nco(&dir, &format!("{command} -v {variable} a.nc b.nc"), variable);
        assert_eq!(dir.values("ours.nc", variable), dir.values("theirs.nc", variable));
    }
    dir.refuses("ncra -P a.nc b.nc out.nc", &["-P a.nc", "all_new"]);
}

#[test]
fn every_operator_unpacks_by_the_hdf_convention_as_nco_does() {
    let dir = packed();
    for (command, variable) in [
        ("ncap2 -s w=v*2 a.nc", "w"),
        ("ncap2 -s w=v+f a.nc", "w"),
        ("ncap2 -s 'w=unpack(v)' a.nc", "w"),
        ("ncap2 -s 'v=pack(v+1)' a.nc", "v"),
        ("ncap2 -s w=1 a.nc", "v"),
        ("ncbo -y add a.nc b.nc", "v"),
        ("nces a.nc b.nc", "v"),
        ("ncpdq -U a.nc", "v"),
        ("ncpdq -P xst_new a.nc", "v"),
        ("ncpdq -a -x a.nc", "v"),
        ("ncra a.nc b.nc", "v"),
        ("ncra a.nc b.nc", "f"),
        ("ncrcat a.nc b.nc", "v"),
        ("ncwa -a time a.nc", "v"),
        ("ncwa -a x -w f -v plain a.nc", "plain"),
    ] {
        assert_as_nco(&dir, &format!("{command} --hdf_upk"), variable);
    }
    // NCO rounds what it interpolates. The values are -4, -3, -2, 1 and 5, -1, 2, -4.
    dir.ok("ncflint --hdf_upk a.nc b.nc out.nc");
    assert_eq!(dir.values("out.nc", "v"), [0.5, -2.0, 0.0, -1.5]);
}

#[test]
fn joined_files_keep_the_hdf_convention_and_a_script_does_not_spread_it() {
    let dir = packed();
    dir.write(
        "script.sh",
        "ncatted -a add_offset,v,o,f,14 b.nc
         ncrcat -O --hdf_upk a.nc b.nc joined.nc
         ncpdq -O -U --hdf_upk joined.nc hdf.nc
         ncpdq -O -U joined.nc netcdf.nc
         rm joined.nc",
    );
    for shell in ["bash -e", "ncrun"] {
        dir.ok(&format!("rm -f hdf.nc netcdf.nc; {shell} script.sh"));
        assert_eq!(dir.values("hdf.nc", "v"), [-4., -3., -2., 1., 3., -3., 0., -6.]);
        assert_eq!(dir.values("netcdf.nc", "v"), [11., 12., 13., 16., 18., 12., 15., 9.]);
    }
}
