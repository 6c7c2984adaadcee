//! Bad input gets its cause named, and leaves nothing behind.

use crate::fixtures::three_files;
use crate::support::timed;

#[test]
fn mistakes_are_named() {
    let dir = three_files("nc3");
    timed(
        &dir,
        "other.nc",
        "30",
        "time:calendar = \"noleap\"; float vv(time); float gappy(time); char w(time);",
        "vv = 1; gappy = 1; w = \"a\";",
    );
    dir.ncgen("empty.nc", "nc3", "dimensions: time = UNLIMITED; variables: float v(time);");
    dir.ncgen(
        "plain.nc",
        "nc3",
        "dimensions: time = UNLIMITED; variables: float v(time); data: v = 1;",
    );
    dir.ok("head -c -24 b.nc > cut.nc; mkdir d; cp a.nc d");
    let before = dir.listing();
    let cases: &[(&str, &[&str])] = &[
        ("ncra a.nc absent.nc", &["absent.nc"]),
        ("ncra a.nc cut.nc", &["cut.nc"]),
        ("ncra -v v a.nc other.nc", &["other.nc", "no variable v"]),
        ("ncrcat -v gappy a.nc other.nc", &["gappy", "x=2", "a.nc", "other.nc"]),
        ("ncrcat -v w a.nc other.nc", &["w", "double", "char"]),
        ("nces a.nc c.nc", &["time=10", "time=3", "c.nc"]),
        ("ncecat c.nc a.nc", &["time=10", "time=3"]),
        ("ncra empty.nc", &["no records"]),
        ("ncra -v fixed a.nc", &["record dimension"]),
        ("nces -v x a.nc b.nc", &["coordinates"]),
        ("ncecat -v x a.nc b.nc", &["coordinates"]),
        ("ncra -d tme,0 a.nc", &["tme", "time"]),
        ("ncra -d time,20, a.nc b.nc", &["time,20,", "20 elements"]),
        ("ncra -d time,15,3 a.nc b.nc", &["ends before it starts"]),
        ("ncra -d time,2000-01-15,1999-01-01 a.nc b.nc", &["ends before it starts"]),
        ("ncra -d time,2001-01-01, a.nc b.nc", &["2000-01-21"]),
        ("ncra -d time,2000-02-29, a.nc", &["noleap"]),
        ("ncra -d time,,,,6,4 a.nc", &["does not divide"]),
        ("nces -d time,,,4,2 a.nc b.nc", &["subcycle"]),
        ("ncra -w 1,2,3 a.nc b.nc", &["3 weights", "2 files", "--prw"]),
        ("nces -w 1,x a.nc b.nc", &["`x`"]),
        ("nces -w 1,-1 a.nc b.nc", &["zero", "-N"]),
        ("ncra -w scaler a.nc", &["scalar"]),
        ("ncra -w gappy a.nc", &["gappy", "one dimension"]),
        ("nces -w w a.nc b.nc", &["one value"]),
        ("ncra --prw a.nc", &["--prw", "-w"]),
        ("ncra --by week a.nc", &["week", "season"]),
        ("ncra --by year plain.nc", &["--by", "no coordinate"]),
        ("ncra --time-weights -y max a.nc", &["--time-weights", "maximum"]),
        ("ncrcat --drop-overlap plain.nc plain.nc", &["--drop-overlap", "units"]),
        ("ncra --cb=2001,2003,6 a.nc", &["--cb", "2000,2020,6,8,0"]),
        ("ncra --cb=2001,2003,6,8,4 a.nc", &["4 records"]),
        ("ncrcat -y max a.nc", &["-y"]),
        ("ncra -Y nces --by year a.nc", &["--by", "nces"]),
        ("nces --nsm_grp a.nc", &["no ensemble"]),
        ("ncecat -u time a.nc", &["time", "-u"]),
        ("ncecat --gag a.nc d/a.nc", &["d/a.nc", "-G"]),
        ("ncecat --gag -3 a.nc", &["-4"]),
    ];
    for (command, words) in cases {
        dir.refuses(&format!("{command} out.nc"), words);
        dir.refuses(&format!("{command} --dry-run out.nc"), words);
    }
    assert_eq!(dir.listing(), before);
}
