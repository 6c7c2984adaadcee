//! Each mistake is refused in words that name it, and leaves the output as it was.

use crate::files;

#[test]
fn mistakes_are_named_and_change_nothing() {
    let file = |times: &str, values: &str| {
        format!(
            "dimensions: time = UNLIMITED; lat = 2; variables: double time(time); float tas(time, lat); float weight(lat);
             char name(lat); data: time = {times}; tas = {values}; weight = 1, 2;"
        )
    };
    let dir = files(&[
        ("two.nc", &file("1, 2", "1, 2, 3, Infinity")),
        ("one.nc", &file("1", "1, 2")),
        ("none.nc", "dimensions: time = UNLIMITED; variables: float pr(time);"),
    ]);
    dir.write("out.nc", "old");
    dir.write("text.nc", "not netCDF at all");
    dir.ok("head -c -8 two.nc > short.nc");
    let before = dir.listing();
    for (command, words) in [
        ("ncwa absent.nc", &["absent.nc"][..]),
        ("ncwa text.nc", &["text.nc"]),
        ("ncbo two.nc short.nc", &["short.nc"]),
        ("ncwa -a time,lta two.nc", &["two.nc", "lta", "did you mean lat"]),
        ("ncwa -a time -a lat two.nc", &["-a", "twice"]),
        ("ncwa -a time -v weight two.nc", &["dimension to average"]),
        ("ncwa none.nc", &["pr", "time is empty"]),
        ("ncwa -w wieght two.nc", &["wieght", "did you mean weight"]),
        ("ncwa -w name two.nc", &["name", "text"]),
        ("ncwa -m land two.nc", &["land", "mask"]),
        ("ncwa -m weight -T above two.nc", &["above", "gt"]),
        ("ncwa -m weight -M one two.nc", &["-M one"]),
        ("ncwa -M 1 two.nc", &["-m"]),
        ("ncwa -B 'weight gt 1' two.nc", &["weight gt 1", "ORO < 0.5"]),
        ("ncwa -B 'weight > 1 && weight < 3' two.nc", &["one variable"]),
        ("ncwa -y mena two.nc", &["mena", "did you mean mean"]),
        ("ncwa -y std -N two.nc", &["-N", "std"]),
        ("ncwa --area-weights two.nc", &["--area-weights", "areas", "-w"]),
        (
            "ncbo two.nc one.nc",
            &["tas", "time=2, lat=2", "two.nc", "time=1, lat=2", "one.nc", "ncwa -a time"],
        ),
        ("ncbo two.nc none.nc", &["two.nc", "none.nc", "in common"]),
        ("ncbo -v weight two.nc none.nc", &["none.nc", "weight"]),
        ("ncbo -d tim,0 two.nc two.nc", &["tim", "did you mean time"]),
        ("ncbo -y pow two.nc two.nc", &["pow", "mlt"]),
        ("ncflint -C -v tas two.nc one.nc", &["tas", "time=2", "time=1"]),
        ("ncflint two.nc none.nc", &["none.nc", "time"]),
        ("ncflint -w 1,2,3 two.nc two.nc", &["-w"]),
        ("ncflint -w half two.nc two.nc", &["half"]),
        ("ncflint -N -w 1,-1 two.nc two.nc", &["sum is 0"]),
        ("ncflint -w 1 -i time,1 two.nc two.nc", &["-i", "-w"]),
        ("ncflint -i time,1 two.nc two.nc", &["time has 2 values"]),
        ("ncflint -i time,2 one.nc one.nc", &["time is 1 in both"]),
        ("ncpdq -a -lta two.nc", &["lta", "did you mean lat"]),
        ("ncpdq -M flt_chr two.nc", &["flt_chr", "flt_byt"]),
        ("ncpdq -P some two.nc", &["some", "all_new"]),
        ("ncpdq two.nc", &["two.nc", "tas", "infinite"]),
    ] {
        dir.refuses(&format!("{command} -O out.nc"), words);
        assert_eq!(std::fs::read(dir.path("out.nc")).unwrap(), b"old", "{command}");
        assert_eq!(dir.listing(), before, "{command}");
    }
}
