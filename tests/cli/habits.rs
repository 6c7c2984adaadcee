//! The ways in which scripts written for NCO spell their commands and name their files.

use std::ffi::OsString;

use ncops::cli::{Invocation, Unattended, parse};

use crate::support::{Dir, timed};

fn with_input() -> Dir {
    let dir = Dir::new();
    dir.ncgen("in.nc", "nc3", r#"dimensions: x=3; variables: float x(x); int v(x); :History="older"; data: x=-2,-1,0; v=1,2,3;"#);
    dir
}

/// The inputs that a command line names, given this standard input.
fn inputs(line: &str, listed: &[u8]) -> Result<Vec<String>, String> {
    let words: Vec<OsString> = line.split(' ').map(OsString::from).collect();
    match parse("ncrcat", &words, &mut Unattended(listed.to_vec()))
        .map_err(|error| format!("{error:#}"))?
    {
        Invocation::Operator { operator, .. } => {
            Ok(operator.reads().iter().map(|path| path.display().to_string()).collect())
        }
        _ => panic!("{line} is not an operator's"),
    }
}

#[test]
fn spellings_are_equivalent() {
    let dir = with_input();
    for line in [
        "ncks -O -C -v v -d x,-2.,-1. in.nc out.nc",
        "ncks in.nc out.nc -OCvv -dx,-3,-2",
        "ncks in.nc --ovr --no_crd -o out.nc --variable=v --dmn x,0,1",
        "ncks --overw --var_l v --no_coo --dimen=x,,1 -- in.nc out.nc",
        "ncks -O -C -v x -v v -d x,0,1 -D 3 --bfr=1024 --ram_all --no_tmp_fl -t 0 in.nc out.nc",
        "echo in.nc | ncks -O -C -v v -d x,0,1 -o out.nc",
        "ncks -O -C -v v -d x,0,1 -p \"$PWD\" in.nc out.nc",
    ] {
        assert_eq!(dir.ok(&format!("rm -f out.nc; {line}")).stderr, "");
        assert_eq!(dir.values("out.nc", "v"), [1., 2.], "{line}");
        assert!(!dir.dump("-h", "out.nc").contains("x(x)"), "{line}");
    }
}

#[test]
fn any_file_name_will_do() {
    let dir = with_input();
    dir.ok(r#"name=$'a b:c\xff'; ncks in.nc "$name"; ncks -O -d x,1 "$name" "$name"; ncks "$name" ./-last"#);
    assert_eq!(dir.values("-last", "v"), [2.]);
}

#[test]
fn numbered_names_are_the_manual_s() {
    let cases = [
        ("-n 3,2,1 85_08.nc", "85_08.nc 85_09.nc 85_10.nc"),
        ("-n 2 run009", "run009 run010"),
        ("-n 3,2,1,12 85_12.nc", "85_12.nc 85_01.nc 85_02.nc"),
        ("-n 3,6,1,12,1 198512.nc", "198512.nc 198501.nc 198502.nc"),
        ("-n 3,6,1,12,1,yyyymm 198512.nc", "198512.nc 198601.nc 198602.nc"),
        ("-n 3,6,1,12,12,yyyymm 198512.nc", "198512.nc 198612.nc 198712.nc"),
        ("-n 2,1,5 -p /data/ h.1.cdf", "/data/h.1.cdf /data/h.6.cdf"),
    ];
    for (line, names) in cases {
        assert_eq!(inputs(&format!("{line} out.nc"), b"").unwrap().join(" "), names);
    }
    assert!(inputs("-n 2,3 a85.nc out.nc", b"").unwrap_err().contains("3 digits"));
    assert!(inputs("-n 2000000000,2 85.nc out.nc", b"").unwrap_err().contains("1000000"));
}

#[test]
fn a_file_list_is_read_however_it_was_saved() {
    let lists: [&[u8]; 5] = [
        b"a.nc b.nc",
        b"a.nc\nb.nc\n",
        b"\xEF\xBB\xBFa.nc \r\n\r\nb.nc\t\r\n",
        b"a.nc\rb.nc",
        b"a.nc\0b.nc\0",
    ];
    for list in lists {
        assert_eq!(inputs("out.nc", list).unwrap(), ["a.nc", "b.nc"]);
        assert_eq!(inputs("-o out.nc", list).unwrap(), ["a.nc", "b.nc"]);
    }
    assert_eq!(inputs("c.nc out.nc", b"a.nc").unwrap(), ["c.nc"]);
    assert!(inputs("out.nc", b"\xFF\xFEa\0").unwrap_err().contains("UTF-16"));
    assert!(inputs("out.nc", b"CDF\x01").unwrap_err().contains("netCDF file"));
    assert!(inputs("out.nc", b"\n").unwrap_err().contains("no input file"));
}

#[test]
fn history_and_the_file_list_are_recorded_as_in_nco() {
    let dir = with_input();
    let clock = regex::Regex::new(r"\w{3} \w{3} [ \d]\d \d\d:\d\d:\d\d \d{4}|:NCO = .*").unwrap();
    for flags in ["", "-h", "--gaa 'a=b c' --gad History"] {
        let script = format!("echo in.nc | ncks -O {flags} -o out.nc");
        let header = || clock.replace_all(&dir.dump("-h", "out.nc"), "...").into_owned();
        dir.ok(&script);
        let ours = header();
        dir.peer(&script);
        assert_eq!(ours, header(), "{flags}");
    }
}

#[test]
fn counting_starts_from_the_first_of_several_names() {
    let dir = Dir::new();
    for number in 1..=4 {
        timed(&dir, &format!("f0{number}.nc"), &number.to_string(), "", "");
    }
    for (names, warning) in [("f01.nc f02.nc", ""), ("f0?.nc", "f04.nc is not read")] {
        dir.peer(&format!("ncrcat -O -n 3,2,1 {names} theirs.nc"));
        let stderr = dir.ok(&format!("ncrcat -O -n 3,2,1 {names} ours.nc")).stderr;
        assert_eq!(dir.values("ours.nc", "time"), dir.values("theirs.nc", "time"));
        assert!(stderr.contains(warning) && stderr.is_empty() == warning.is_empty(), "{stderr}");
    }
}

#[test]
fn every_operator_follows_the_habits() {
    let dir = Dir::new();
    dir.ok("mkdir 'a b:c'");
    timed(&dir, "a b:c/in 1", "1, 2", "float v(time, x);", "v = 1, 2, 3, 5;");
    timed(&dir, "listed", "1, 2", "float v(time, x);", "v = 1, 2, 3, 5;");
    for (command, inputs) in [
        ("ncap2 -s v=v*2", 1),
        ("ncatted -a units,v,o,c,K", 1),
        ("ncbo -y add", 2),
        ("ncecat", 2),
        ("nces", 2),
        ("ncflint -w 1,2", 2),
        ("ncks -d x,1", 1),
        ("ncpdq -a -x", 1),
        ("ncra", 1),
        ("ncrcat", 1),
        ("ncrename -d x,y", 1),
        ("ncwa -a x", 1),
    ] {
        let [listed, odd, same] = ["listed ", "'in 1' ", "same "].map(|name| name.repeat(inputs));
        dir.peer(&format!("{command} -O {listed} theirs"));
        let (name, options) = command.split_once(' ').unwrap_or((command, ""));
        dir.ok(&format!(
            "echo {listed} | {command} -hO -o piped
             {name} {odd} 'out: 2' -hOp 'a b:c' {options} --dbg 0 --ram_all --bfr=8192 --no_tmp
             cp listed same; {command} --ov {same} same"
        ));
        for output in ["piped", "out: 2", "same"] {
            assert_eq!(dir.values(output, "v"), dir.values("theirs", "v"), "{command}: {output}");
        }
    }
}

#[test]
fn the_version_is_told_as_nco_tells_it_and_as_ncops() {
    let dir = Dir::new();
    let words = |text: &str| text.split(' ').take(5).map(String::from).collect::<Vec<_>>();
    let theirs = words(&dir.peer("ncks --version").stderr);
    dir.write("script.sh", "ncwa --version");
    for (name, line) in
        [("ncks", "ncks --version"), ("ncea", "ncea -r"), ("ncwa", "ncrun --strict script.sh")]
    {
        let ours = dir.ok(line);
        assert_eq!(words(&ours.stderr), theirs);
        assert!(ours.stderr.contains("ncops"), "{}", ours.stderr);
        assert_eq!(ours.stdout, format!("{name} (ncops) version {}\n", env!("CARGO_PKG_VERSION")));
    }
    assert_eq!(dir.ok("toe --version; ncrun --version").stderr, "");
}

#[test]
fn ncrename_counts_what_it_renamed_as_in_nco() {
    let dir = Dir::new();
    timed(&dir, "in.nc", "1", r#"float v(time, x); v:units = "K"; int w;"#, "");
    for flags in ["-D 1 -v v,t -v w,u -d x,y", "-D 1 -a .units,unit", "-D 0 -v v,t"] {
        let command = format!("ncrename -O {flags} in.nc out.nc");
        assert_eq!(dir.ok(&command).stdout, dir.peer(&command).stdout, "{flags}");
    }
}

#[test]
fn a_closed_pipe_is_a_quiet_success() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = Dir::new().command("ncks --help").stdout(writer).output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn mistakes_are_named() {
    let dir = with_input();
    let cases: [(&str, &[&str]); 11] = [
        ("ncks", &["no input file", "ncks --help"]),
        ("ncks in.nc a.nc b.nc", &["1 input file"]),
        ("ncks --overwrit3 in.nc", &["--overwrit3", "did you mean --overwrite"]),
        ("ncks --cnk=1 in.nc", &["--cnk is ambiguous", "--cnk_map"]),
        ("ncks -Z in.nc", &["-Z"]),
        ("ncks in.nc -v", &["--variable"]),
        ("ncks -O -A in.nc out.nc", &["-O and -A"]),
        ("ncks --s1d in.nc out.nc", &["--s1d", "not supported"]),
        ("ncks --memory lots in.nc out.nc", &["--memory lots", "500M"]),
        ("ncks --ranks 4 in.nc out.nc", &["--dry-run"]),
        ("ncks --gaa title in.nc out.nc", &["NAME=VALUE"]),
    ];
    for (line, words) in cases {
        dir.refuses(line, words);
    }
    assert_eq!(dir.listing(), ["in.nc"]);
}
