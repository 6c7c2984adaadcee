//! The smallest form of each fault that random cases have found.

use crate::support::{Dir, assert_close, timed};

fn grouped(dir: &Dir, name: &str, title: &str) {
    let cdl = format!(
        "variables: float v; :title = \"{title}\"; data: v = 1;
         group: empty {{ }} group: full {{ variables: float w; :title = \"{title}\"; data: w = 2; }}"
    );
    dir.ncgen(name, "nc4", &cdl);
}

#[test]
fn a_gap_in_bytes_gets_a_fill_value() {
    let dir = Dir::new();
    timed(&dir, "a.nc", "0", "byte b(time, x);", "b = -4, 9;");
    for command in ["ncra", "nces", "ncwa -a time"] {
        dir.ok(&format!("{command} -O -y sqrt a.nc root.nc; {command} -O -y rmssdn a.nc one.nc"));
        assert_close(&dir.decoded("root.nc", "b"), &[f64::NAN, 3.0], 0.0);
        assert_close(&dir.decoded("one.nc", "b"), &[f64::NAN; 2], 0.0);
    }
}

#[test]
fn a_gap_in_integers_gets_a_fill_value_where_only_that_marks_gaps() {
    let dir = Dir::new();
    timed(&dir, "a.nc", "0", "int n(time, x);", "n = 0, 9;");
    dir.ok("ncbo --missing=fill -y dvd a.nc a.nc out.nc");
    assert_close(&dir.decoded("out.nc", "n"), &[f64::NAN, 1.0], 0.0);
}

#[test]
fn appending_a_variable_leaves_the_attributes_of_groups() {
    let dir = Dir::new();
    grouped(&dir, "a.nc", "new");
    grouped(&dir, "out.nc", "old");
    dir.ok("ncks -A -v w a.nc out.nc");
    assert!(!dir.dump("-h", "out.nc").contains("\"new\""));
}

#[test]
fn ncbo_and_aggregation_append_global_attributes() {
    let dir = Dir::new();
    dir.ncgen("a.nc", "nc4", "variables: float v; :title = \"new\"; data: v = 1;");
    for command in ["ncbo -A a.nc a.nc", "ncecat --gag -A a.nc"] {
        grouped(&dir, "out.nc", "old");
        dir.ok(&format!("{command} out.nc"));
        let title = dir.open("out.nc").attribute("title").unwrap().value().unwrap();
        assert_eq!(title, "new".into(), "{command}");
    }
}

#[test]
fn aggregation_keeps_the_order_of_groups() {
    let dir = Dir::new();
    grouped(&dir, "a.nc", "a");
    dir.ok("ncecat --gag a.nc out.nc");
    let dump = dir.dump("-h", "out.nc");
    assert!(dump.find("group: empty").unwrap() < dump.find("group: full").unwrap());
}

#[test]
fn a_file_rewritten_for_new_records_keeps_its_dimensions_and_tells_of_them() {
    let dir = Dir::new();
    timed(&dir, "out.nc", "0", "short v(time, nv, x);", "v = 1, 2, 3, 4;");
    timed(&dir, "b.nc", "1", "float v(time, nv, x);", "v = 0.5, 2, 3, 4;");
    dir.ok("ncrcat --rec_apn b.nc out.nc");
    let dump = dir.dump("-h", "out.nc");
    assert!(dump.contains("x = 2 ;\n\tnv = 2") && dump.contains("Appended file b.nc"), "{dump}");
}

#[test]
fn a_file_that_is_rewritten_to_take_records_keeps_its_chunks() {
    let dir = Dir::new();
    for (name, ty, time) in [("out.nc", "short", 0), ("b.nc", "float", 1)] {
        let cdl = format!(
            "dimensions: time = UNLIMITED; x = 2;
             variables: {ty} v(time); int w(x); w:_ChunkSizes = 1; int plain(x);
             data: v = {time}.5; w = 1, 2; plain = 3, 4;"
        );
        dir.ncgen(name, "nc4", &cdl);
    }
    dir.ok("ncrcat --rec_apn b.nc out.nc");
    let header = dir.peer("ncdump -hs out.nc").stdout;
    assert!(header.contains("w:_ChunkSizes = 1 ;") && !header.contains("plain:_ChunkSizes"));
    assert_eq!(dir.values("out.nc", "v"), [0.0, 1.5]);
}
