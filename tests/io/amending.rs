//! Edits of existing files: what they leave, and whether they are made in place.

use std::os::unix::fs::MetadataExt;

use fastrand::Rng;
use ncops::dataset::{
    Attributes, DataType, Dimension, Filter, Header, Mode, Region, Span, Storage, Values, Variable,
};
use ncops::io::{Files, Writer};

use crate::support::Dir;
use crate::{assert_refused, corpus, numbers, open, reading, target};

const CDL: &str = r#"dimensions: t = unlimited, x = 2; variables: double t(t); float x(x); x:units = "m";
    short v(t, x); v:_FillValue = 9s; v:units = "K"; int other(t); :title = "a long enough title";
    data: t = 1, 2, 3; x = 10, 20; v = 1, 2, 3, 4, 5, 6; other = 7, 8, 9;"#;
const KINDS: [&str; 4] = ["nc3", "nc5", "nc4", "nc7"];

fn file(kind: &str, cdl: &str) -> (Dir, Header) {
    let dir = Dir::new();
    dir.ncgen("a.nc", kind, cdl);
    // A small netCDF-4 file with one name is edited as a copy.
    dir.ok("ln a.nc link.nc");
    let header = (*open(&dir, "a.nc").header).clone();
    (dir, header)
}

fn start(dir: &Dir, mode: Mode, header: &Header, written: &[usize]) -> Writer {
    Files::default().create(&target(&dir.path("a.nc"), mode), header, written).unwrap()
}

/// Commits, and tells whether the file is still the same one.
fn in_place(dir: &Dir, writer: Writer) -> bool {
    let inode = || dir.path("a.nc").metadata().unwrap().ino();
    let before = inode();
    writer.commit().unwrap();
    assert_eq!(dir.listing(), ["a.nc", "link.nc"]);
    inode() == before
}

fn append_two_records(dir: &Dir, mode: Mode, header: &mut Header) -> Writer {
    header.dimensions[0].len = 5;
    let writer = start(dir, mode, header, &[0, 2]);
    writer.write(0, &vec![Span::new(3, 2)].into(), Values::from_slice(&[4.0, 5.0])).unwrap();
    writer
        .write(
            2,
            &vec![Span::new(3, 2), Span::new(0, 2)].into(),
            Values::from_slice(&[7_i16, 8, 10, 11]),
        )
        .unwrap();
    writer
}

#[test]
fn records_are_appended_in_place_or_on_a_copy() {
    for (kind, mode) in
        KINDS.into_iter().flat_map(|kind| [(kind, Mode::Amend), (kind, Mode::AmendCopy)])
    {
        let (dir, mut header) = file(kind, CDL);
        let writer = append_two_records(&dir, mode, &mut header);
        assert_eq!(
            numbers(&open(&dir, "a.nc"), "t"),
            [1., 2., 3.],
            "records count only once committed"
        );
        assert_eq!(in_place(&dir, writer), mode == Mode::Amend);
        assert_eq!(dir.values("a.nc", "t"), [1., 2., 3., 4., 5.]);
        assert_eq!(dir.values("a.nc", "v"), [1., 2., 3., 4., 5., 6., 7., 8., 10., 11.]);
        assert_eq!(dir.values("a.nc", "other"), [7., 8., 9., -2147483647., -2147483647.]);
    }
}

#[test]
fn an_abandoned_amendment_leaves_every_byte() {
    for (kind, mode) in
        KINDS.into_iter().flat_map(|kind| [(kind, Mode::Amend), (kind, Mode::AmendCopy)])
    {
        let (dir, mut header) = file(kind, CDL);
        let before = std::fs::read(dir.path("a.nc")).unwrap();
        drop(append_two_records(&dir, mode, &mut header));
        assert_eq!(std::fs::read(dir.path("a.nc")).unwrap(), before);
        assert_eq!(dir.listing(), ["a.nc", "link.nc"]);
    }
}

#[test]
fn new_variables_join_the_old() {
    let fixed = CDL.replace("unlimited", "3");
    for (kind, cdl, stays) in
        [("nc3", CDL, false), ("nc3", &fixed, true), ("nc4", CDL, true), ("nc7", &fixed, true)]
    {
        let (dir, mut header) = file(kind, &cdl.replace("a long enough title", &"x".repeat(200)));
        header.groups[0].attributes.remove("title");
        header.dimensions.push(Dimension { group: 0, name: "y".into(), len: 1, unlimited: false });
        let storage = Storage { filters: vec![Filter::Zstd(3)], ..Storage::default() };
        let new = |name: &str, dims| Variable {
            group: 0,
            name: name.into(),
            ty: DataType::Int,
            dims,
            attributes: Attributes::default(),
            storage: storage.clone(),
        };
        header.variables.extend([new("w", vec![0, 2]), new("blank", vec![1])]);
        let writer = start(&dir, Mode::Amend, &header, &[4]);
        writer.write(4, &Region::whole(&[3, 1]), Values::from_slice(&[3, 2, 1])).unwrap();
        assert_eq!(in_place(&dir, writer), stays, "{kind}");
        let dump = dir.dump("", "a.nc").split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(dump.ends_with("t = 1, 2, 3 ; x = 10, 20 ; v = 1, 2, 3, 4, 5, 6 ; other = 7, 8, 9 ; w = 3, 2, 1 ; blank = _, _ ; }"), "{dump}");
    }
}

#[test]
fn a_large_classic_file_is_copied_once_for_a_run_of_growing_edits() {
    let (dir, mut header) =
        file("nc6", "dimensions: x = 100000; variables: int big(x); int v; data: v = 4;");
    let mut edit = |round: usize| {
        header.groups[0].attributes.set_text("history", &"a command\n".repeat(round));
        in_place(&dir, start(&dir, Mode::Amend, &header, &[]))
    };
    assert!(!edit(1) && (2..50).all(edit));
    assert_eq!(dir.values("a.nc", "v"), [4.0]);
}

#[test]
fn a_fill_value_can_be_changed_added_and_removed_beside_data() {
    let (dir, mut header) = file("nc4", CDL);
    header.variables[2].attributes.set("_FillValue", Values::from_slice(&[3_i16]));
    header.variables[3].attributes.set("_FillValue", Values::from_slice(&[8]));
    assert!(in_place(&dir, start(&dir, Mode::Amend, &header, &[])));
    let dump = dir.dump("", "a.nc");
    assert!(dump.contains("1, 2,\n  _, 4,") && dump.contains("other = 7, _, 9"), "{dump}");
    header.variables[3].attributes.remove("_FillValue");
    assert!(in_place(&dir, start(&dir, Mode::Amend, &header, &[])));
    assert!(dir.dump("", "a.nc").contains("other = 7, 8, 9"));
}

#[test]
fn renaming_dimensions_and_coordinates_one_at_a_time_keeps_their_values() {
    let (dir, mut header) = file("nc4", CDL);
    let original = dir.dump("", "a.nc");
    // Each step parts a dimension from its coordinate, or joins them again.
    let steps = [("time", "t"), ("time", "time"), ("time", "t"), ("t", "t")];
    for (dimension, variable) in steps {
        header.dimensions[0].name = dimension.into();
        header.variables[0].name = variable.into();
        assert!(in_place(&dir, start(&dir, Mode::Amend, &header, &[])));
        assert!(dir.dump("-h", "a.nc").contains(&format!("double {variable}({dimension})")));
        assert_eq!(dir.values("a.nc", variable), [1., 2., 3.]);
    }
    assert_eq!(dir.dump("", "a.nc"), original);
}

#[test]
fn random_renames_and_attribute_edits_keep_every_value() {
    let count = std::env::var("NCOPS_FILES").map_or(8, |count| count.parse().unwrap());
    let dir = corpus(count);
    let mut pairs = String::new();
    for seed in 0..count {
        let (mut rng, name) = (Rng::with_seed(seed), format!("{seed}.nc"));
        let expected = std::fs::read(dir.path(&format!("{seed}.bin"))).unwrap();
        for round in 0..4 {
            let mut header = (*open(&dir, &name).header).clone();
            for step in 0..3 {
                let (dim, var) =
                    (rng.usize(..header.dimensions.len()), rng.usize(..header.variables.len()));
                let (mut edited, fresh) = (header.clone(), format!("n{round}{step}"));
                match rng.u8(..6) {
                    0 => edited.dimensions[dim].name = fresh,
                    1 => edited.variables[var].name = fresh,
                    2 => edited.variables[var].name = header.dimensions[dim].name.clone(),
                    3 => edited.dimensions[dim].name = header.variables[var].name.clone(),
                    4 if header.groups.len() > 1 => {
                        edited.groups[rng.usize(1..header.groups.len())].name = fresh
                    }
                    _ => edited.variables[var].attributes.set_text(&fresh, "text"),
                }
                // netCDF4-python finds dimensions by name, so none may hide another.
                let mut names: Vec<_> = edited
                    .dimensions
                    .iter()
                    .map(|other| (&other.name, other.group == edited.dimensions[dim].group))
                    .filter(|(other, _)| **other == edited.dimensions[dim].name)
                    .collect();
                names.dedup();
                if ncops::io::settle(&edited).is_ok()
                    && (names.len() == 1 || edited.dimensions == header.dimensions)
                {
                    header = edited;
                }
            }
            Files::default()
                .create(&target(&dir.path(&name), Mode::Amend), &header, &[])
                .unwrap()
                .commit()
                .unwrap();
            let after = open(&dir, &name);
            assert_eq!(
                (&after.header.groups, &after.header.dimensions),
                (&header.groups, &header.dimensions),
                "{name}"
            );
            assert_eq!(after.header.variables, header.variables, "{name}");
            reading::assert_regions(&after, &expected, seed);
        }
        dir.ok(&format!("ncks -h -C -a {name} {seed}.copy.nc"));
        pairs += &format!(" {name} {seed}.copy.nc");
    }
    dir.peer(&format!("python corpus.py same {pairs}"));
}

#[test]
fn netcdf4_is_edited_in_place_only_if_it_is_large_or_has_other_names() {
    for (len, stays) in [(1000, false), (2_200_000, true)] {
        let (dir, mut header) =
            file("nc4", &format!("dimensions: x = {len}; variables: int v(x); data: v = 1;"));
        header.variables[0].name = "w".into();
        dir.ok("rm link.nc; touch link.nc");
        // Where the file system can clone, a large file is copied too, at no cost.
        let clones = dir.run("cp --reflink=always a.nc link.nc").status == Some(0);
        assert_eq!(in_place(&dir, start(&dir, Mode::Amend, &header, &[])), stays && !clones);
        assert_eq!(dir.values("a.nc", "w")[0], 1.0);
    }
}

#[test]
fn a_file_that_another_program_has_open_is_not_edited_under_it() {
    let (dir, header) = file("nc4", CDL);
    let other = std::fs::File::open(dir.path("a.nc")).unwrap();
    other.lock_shared().unwrap();
    assert!(!in_place(&dir, start(&dir, Mode::Amend, &header, &[])));
    let other = std::fs::File::open(dir.path("a.nc")).unwrap();
    other.lock().unwrap();
    assert_refused(Files::default().open(&dir.path("a.nc")), "another program is writing it");
}

#[test]
fn a_copy_does_not_replace_a_file_that_has_changed_meanwhile() {
    let (dir, header) = file("nc4", CDL);
    let writer = start(&dir, Mode::AmendCopy, &header, &[]);
    dir.write("a.nc", "newer");
    assert_refused(writer.commit(), "another program changed it");
}
