//! Names: links, modes, confinement, and the routes of a script's commands.

use std::collections::HashMap;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use ncops::dataset::{Mode, Span, Values};
use ncops::io::{FileContent, Files, Route};

use crate::support::Dir;
use crate::{assert_refused, numbers, open, target};

const CDL: &str = "dimensions: t = unlimited; variables: int v(t); data: v = 1, 2;";

#[test]
fn an_output_follows_links_and_an_edited_input_keeps_its_mode() {
    let dir = Dir::new();
    dir.ncgen("a.nc", "nc3", CDL);
    dir.ok("chmod 640 a.nc; ln -s a.nc link.nc; ln -s new.nc dangling.nc; umask 022
        ncks -O -d t,1 link.nc link.nc; ncks -O a.nc dangling.nc");
    let mode = |name| dir.path(name).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!((mode("a.nc"), mode("new.nc")), (0o640, 0o644));
    assert!(dir.path("link.nc").is_symlink() && dir.path("dangling.nc").is_symlink());
    assert_eq!(dir.values("new.nc", "v"), [2.0]);
    dir.refuses("mkfifo pipe; ncks -O a.nc pipe", &["pipe or a device"]);
    dir.refuses("ncks pipe b.nc", &["pipe or a device"]);
    dir.refuses("ncks a.nc nowhere/b.nc", &["nowhere does not exist"]);
}

#[test]
fn odd_names_mean_the_file_of_that_name() {
    let dir = Dir::new();
    dir.ncgen("a.nc", "nc4", r#"variables: string s; data: s = "text";"#);
    for name in [r"'back\slash'/x", "'c:d #mode=zarr?e'/x", "$'\\xff'/' y'"] {
        dir.ok(&format!(
            "mkdir -p \"$(dirname {name})\"; ncks -h a.nc {name}; ncks -h -O {name} b.nc"
        ));
        assert_eq!(dir.dump("", "b.nc"), dir.dump("", "a.nc"));
    }
}

#[test]
fn confinement_holds_by_every_route() {
    let dir = Dir::new();
    dir.ok("mkdir data job data/sub");
    for name in ["secret.nc", "data/a.nc"] {
        dir.ncgen(name, "nc3", CDL);
    }
    for (to, link) in [
        ("../secret.nc", "data/out.nc"),
        ("..", "data/up"),
        ("../data/a.nc", "job/in.nc"),
        ("../new.nc", "job/dangling"),
        ("../data/sub", "job/sub"),
    ] {
        symlink(to, dir.path(link)).unwrap();
    }
    let files = Files::default().confined(&[dir.path("data")], &dir.path("job")).unwrap();
    let files = files.routed(&dir.path("job"), HashMap::new());
    for allowed in ["../data/a.nc", "in.nc", "sub/../a.nc", "../data/up/data/a.nc"] {
        assert_eq!(numbers(&files.open(Path::new(allowed)).unwrap(), "v"), [1., 2.]);
    }
    let secret = dir.path("secret.nc");
    for outside in [
        "../secret.nc",
        "../absent.nc",
        "../data/out.nc",
        "../data/up/secret.nc",
        "sub/../../secret.nc",
        "no/../../secret.nc",
        secret.to_str().unwrap(),
    ] {
        assert_refused(files.open(Path::new(outside)), "outside");
        assert_refused(files.read_text(Path::new(outside)), "outside");
        assert!(!files.exists(Path::new(outside)));
    }
    for outside in ["../data/b.nc", "in.nc", "dangling", "sub/b.nc", "../job2"] {
        assert_refused(files.write_whole(Path::new(outside), b""), "outside");
    }
    assert_refused(files.open(Path::new("https://example.invalid/a.nc")), "outside");
    files.write_whole(Path::new("mine"), b"\xef\xbb\xbftext").unwrap();
    assert_eq!(files.read_text(Path::new("mine")).unwrap(), "text");
}

#[test]
fn a_routed_amendment_leaves_its_source_and_lands_in_memory_or_at_its_staging_name() {
    for (kind, memory) in [("nc3", 0), ("nc3", 999), ("nc4", 0), ("nc4", 999)] {
        let dir = Dir::new();
        dir.ncgen("a.nc", kind, CDL);
        let name = Path::new("name.nc");
        let mut source = FileContent::Disk(dir.path("a.nc"));
        // The last round is too large for memory, wherever the ones before it were.
        for (len, memory) in [(3, memory), (4, memory), (5, 0)] {
            let route = Route { source, staging: Some(dir.path(&format!("{len}.nc"))), memory };
            let files =
                Files::default().routed(&dir.path(""), HashMap::from([(name.to_owned(), route)]));
            let mut header = (*files.open(name).unwrap().header).clone();
            header.dimensions[0].len = len;
            let writer = files.create(&target(name, Mode::Amend), &header, &[0]).unwrap();
            writer
                .write(0, &vec![Span::new(len - 1, 1)].into(), Values::from_slice(&[len as i32]))
                .unwrap();
            assert!(files.written(name).is_none());
            writer.commit().unwrap();
            source = files.written(name).unwrap();
            assert_eq!(matches!(source, FileContent::Memory(_)), memory > 0);
        }
        assert_eq!(dir.values("5.nc", "v"), [1., 2., 3., 4., 5.]);
        assert_eq!(numbers(&open(&dir, "a.nc"), "v"), [1., 2.]);
    }
}
