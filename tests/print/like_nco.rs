//! Command lines whose text and exit status are NCO's.

use std::collections::BTreeSet;

use crate::files::samples;
use crate::support::Dir;

const STYLES: [&str; 4] = ["", "--trd", "--json", "--xml"];

/// Runs `ncks` with each list of arguments, in ncops and in NCO.
#[track_caller]
fn compare(dir: &Dir, cases: impl IntoIterator<Item = impl AsRef<str>>) {
    let mut differences = String::new();
    for case in cases {
        let command = format!("ncks {}", case.as_ref());
        let (ours, theirs) = (dir.run(&command), dir.run_peer(&command));
        assert!(!theirs.stdout.is_empty(), "NCO printed nothing for {command}\n{}", theirs.stderr);
        if (ours.status, &ours.stdout) != (theirs.status, &theirs.stdout) {
            let first =
                ours.stdout.split('\n').zip(theirs.stdout.split('\n')).find(|(a, b)| a != b);
            differences += &format!("{command}\n  (ours, NCO's) = {first:?} {}\n", ours.stderr);
        }
    }
    assert!(differences.is_empty(), "{differences}");
}

fn in_every_style(cases: &[&str]) -> Vec<String> {
    STYLES
        .iter()
        .flat_map(|style| cases.iter().map(move |case| format!("{style} {case}")))
        .collect()
}

#[test]
fn whole_files_and_their_parts() {
    let parts = ["", "-H", "-m", "-M", "-M -m", "-M -H", "-P", "-P -H", "-u", "-u -H", "--hdn"];
    for file in ["flat.nc", "nested.nc"] {
        let cases: Vec<_> = parts.iter().map(|part| format!("{part} {file}")).collect();
        compare(&samples(), in_every_style(&cases.iter().map(String::as_str).collect::<Vec<_>>()));
    }
}

#[test]
fn selections_and_hyperslabs() {
    let cases = [
        "-v p flat.nc",
        "-x -v T flat.nc",
        "-M -v i --rad flat.nc",
        "--no_abc flat.nc",
        "-d lon,2,0 -d time,1 flat.nc",
        "-F -d lon,1,3,2 -d len,2,3 flat.nc",
        "-C -v T -d lon,0 -d lon,2 -d lat,0.0,90.0 flat.nc",
        "-v k nested.nc",
        "-M -v k nested.nc",
        "-g z -d y,1 nested.nc",
    ];
    compare(&samples(), in_every_style(&cases));
}

#[test]
fn traditional_switches() {
    let switches = [
        "-F",
        "-Q",
        "-V",
        "-Q -u",
        "-V -u",
        "--no_nm_prn",
        "--no_nm_prn -F -u",
        "--no_blank",
        "--no_abc -M",
    ];
    let cases = switches
        .iter()
        .flat_map(|switch| ["flat", "nested"].map(|file| format!("--trd -H {switch} {file}.nc")));
    compare(&samples(), cases);
}

#[test]
fn formats() {
    let cases = [
        r"-s '%f\n' -v T flat.nc",
        r"-HCs '%+10.3e, ' -v T,d flat.nc",
        r"-H -C -s '<%-12g>%%\t' --no_blank -v T,d flat.nc",
        r"-H -C -s '%#.3G ' -V -v T flat.nc",
        r"-H -C -s '%04d\n' -v p,b,i flat.nc",
        r"-H -C -s '%#x ' -v b,i flat.nc",
        r"-H -C -s '%c' -v name,word,initial flat.nc",
        r"-H -C -s 'x' -v p flat.nc",
        r"-H -C -s '%s|' -v s,s0 nested.nc",
        r"-H -C -s '%lld ' -v l,k nested.nc",
        r"-H -C -s '%llu ' -v ul nested.nc",
        "--jsn_fmt=1 flat.nc",
        "--jsn_fmt=2 nested.nc",
        "--jsn_fmt=5 flat.nc",
        "--jsn_fmt=6 nested.nc",
        "--xml_no_location flat.nc",
        "--xml_spr_chr=', ' --xml_spr_nmr=';' flat.nc",
        "--xml_spr_chr=: --xml_spr_nmr=, nested.nc",
        "-q flat.nc",
        "--no_blank -v p flat.nc",
    ];
    compare(&samples(), cases);
    compare(&samples(), in_every_style(&["--fmt_val=%.3f flat.nc", "--fmt_val=%9.2e flat.nc"]));
}

#[test]
fn dates() {
    let cases = ["--cal flat.nc", "--dt_fmt=2 -v tb flat.nc", "--dt_fmt=3 -v time,stamp flat.nc"];
    compare(&samples(), in_every_style(&cases));
}

#[test]
fn enumerations_and_ragged_arrays() {
    compare(&samples(), ["types.nc", "--udt types.nc", "--trd types.nc", "--xml types.nc"]);
}

#[test]
fn lists_and_checks() {
    let dir = samples();
    dir.ok("cp flat.nc flat.nc4");
    let cases = [
        "--lst_xtr flat.nc",
        "--lst_xtr nested.nc",
        "--lst_rnk_ge2 flat.nc",
        "--is_hrz T flat.nc",
        "--is_hrz p flat.nc",
        "--chk_bnd flat.nc",
        "--chk_bnd nested.nc",
        "--chk_chr flat.nc",
        "--chk_chr nested.nc",
        "--chk_mss flat.nc",
        "--chk_nan flat.nc",
        "--chk_xtn flat.nc4",
    ];
    compare(&dir, cases);
    assert_eq!(dir.ok("ncks --chk_nan nested.nc").stdout, "");
}

#[test]
fn random_numbers_over_several_blocks_and_chunks() {
    let dir = Dir::new();
    dir.python(
        "import netCDF4, numpy as np
random = np.random.default_rng(7)
def numbers(*shape): return random.normal(size=shape) * 10.0 ** random.integers(-30, 30, shape)
with netCDF4.Dataset('a.nc', 'w') as file:
    for name, size in dict(t=5, y=7, x=1100, n=40000).items(): file.createDimension(name, size)
    file.createVariable('x', 'f4', 'x')[:] = numbers(1100)
    file.createVariable('v', 'f8', ('t', 'y', 'x'), zlib=True, chunksizes=(2, 3, 50))[:] = numbers(5, 7, 1100)
    file.createVariable('n', 'i4', 'n')[:] = range(40000)
    file.createVariable('w', 'f4', 'n')[:] = numbers(40000)",
    );
    compare(&dir, in_every_style(&["a.nc"]));
    compare(&dir, [r"-H -C -s '%.17g %%\n' -v v a.nc", r"-H -C -s '%.2f\n' -v w a.nc"]);
    assert_eq!(dir.ok("ncks --memory 40M a.nc").stdout, dir.peer("ncks a.nc").stdout);
}

#[test]
fn only_the_very_bits_of_the_fill_value_are_blank() {
    let dir = Dir::new();
    dir.python(
        "import netCDF4, numpy as np
with netCDF4.Dataset('a.nc', 'w', format='NETCDF4_CLASSIC') as file:
    file.createDimension('x', 4)
    for name, fill in dict(n=np.nan, z=0).items():
        file.createVariable(name, 'f4', 'x', fill_value=fill)[:] = [np.nan, -np.nan, 0.0, -0.0]",
    );
    compare(&dir, in_every_style(&["--hdn a.nc"]));
}

#[test]
fn printing_to_a_file() {
    let dir = samples();
    assert_eq!(dir.ok("ncks --json --prn_fl=out.json flat.nc").stdout, "");
    assert_eq!(dir.ok("cat out.json").stdout, dir.peer("ncks --json flat.nc").stdout);
}

#[test]
fn summaries_and_comments() {
    let dir = samples();
    dir.peer("for kind in 5 6 7; do ncks -$kind -v i flat.nc $kind.nc; done; ncap2 -s 'defdim(\"n\",400000);v[n]=1.' big.nc");
    let cases = [
        "flat.nc",
        "--hdn nested.nc",
        "-M -H -v T flat.nc",
        "-M -g z -d y,1 nested.nc",
        "--cal flat.nc",
    ];
    for level in [1, 2] {
        let cases = cases.map(|case| format!("-D {level} {case}"));
        compare(&dir, in_every_style(&cases.each_ref().map(String::as_str)));
    }
    compare(&dir, ["-D 1 -m -v T flat.nc", "-D 2 -H flat.nc"]);
    compare(&dir, ["5", "6", "7", "big"].map(|name| format!("-D 2 -M {name}.nc")));
}

#[test]
fn cdl_with_the_traditional_style_has_nco_s_lines() {
    let dir = samples();
    let lines = |text: String| -> BTreeSet<String> {
        text.lines().map(|line| line.trim().to_owned()).collect()
    };
    // NCO runs the two forms of an attribute together, so these variables have none.
    let command = "ncks --cdl --trd -C -v b,name flat.nc";
    assert_eq!(lines(dir.ok(command).stdout), lines(dir.peer(command).stdout));
    let in_turn = dir.peer("ncks --cdl flat.nc; ncks --trd flat.nc").stdout;
    assert_eq!(dir.ok("ncks --trd --cdl flat.nc").stdout, in_turn);
}
