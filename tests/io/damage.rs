//! Fuzzes the readers of headers. Damage gives an error or the right values, and never a panic.

use std::os::unix::fs::FileExt;

use fastrand::Rng;
use ncops::dataset::{Header, Values};
use ncops::io::Files;

use crate::support::Dir;
use crate::{assert_refused, refusal};

const CDL: &str = r#"dimensions: t = unlimited, x = 3, y = 5; variables: double t(t); t:units = "days"; short x(x);
    float v(t, y); v:_FillValue = 7.f; v:a = 1; v:b = 2; v:c = 3; v:d = 4; v:e = 5; v:f = 6; v:g = 7;
    byte w(t, x); int a, b, c, d; :title = "fuzz";
    data: t = 1, 2; x = 1, 2, 3; v = 1, 2, 3, 4, 5, 6, 7, 8, 9, 10; w = 1, 2, 3, 4, 5, 6; a = 1; b = 2; c = 3; d = 4;"#;

fn read_everything(dir: &Dir) -> anyhow::Result<(Header, Vec<Values>)> {
    let dataset = Files::default().open(&dir.path("a.nc"))?;
    let values = (0..dataset.header.variables.len()).map(|var| dataset.field(var)?.read_all());
    Ok(((*dataset.header).clone(), values.collect::<Result<_, _>>()?))
}

pub fn rounds() -> usize {
    std::env::var("NCOPS_FUZZ").map_or(1500, |count| count.parse().unwrap())
}

/// Calls `check` with the offset of each of many small changes, made one at a time.
fn mutate(dir: &Dir, mut check: impl FnMut(usize)) {
    let original = std::fs::read(dir.path("a.nc")).unwrap();
    let file = std::fs::File::options().write(true).open(dir.path("a.nc")).unwrap();
    let mut rng = Rng::with_seed(original.len() as u64);
    // Most of a small HDF5 file is unused zeros.
    let in_use = |&at: &usize| {
        original[at.saturating_sub(6)..(at + 4).min(original.len())].iter().any(|&byte| byte != 0)
    };
    let places: Vec<usize> = (0..original.len()).filter(in_use).collect();
    for _ in 0..rounds() {
        let at = places[rng.usize(..places.len())];
        let choices = [0, 0xff, 0x7f, 0x80, original[at] ^ 1 << rng.u8(..8), rng.u8(..)];
        let len = if rng.u8(..4) == 0 { rng.usize(1..=8).min(original.len() - at) } else { 1 };
        file.write_all_at(&vec![choices[rng.usize(..choices.len())]; len], at as u64).unwrap();
        check(at);
        file.write_all_at(&original[at..at + len], at as u64).unwrap();
    }
}

#[test]
fn a_damaged_classic_header_is_refused_or_describes_the_bytes_that_are_there() {
    let dir = Dir::new();
    for kind in ["nc3", "nc6", "nc5"] {
        dir.ncgen("a.nc", kind, CDL);
        let (len, mut refused) = (dir.path("a.nc").metadata().unwrap().len() as usize, 0);
        mutate(&dir, |_| match read_everything(&dir) {
            Ok((_, values)) => {
                assert!(values.iter().map(|values| values.bytes().len()).sum::<usize>() < len)
            }
            Err(_) => refused += 1,
        });
        assert!(refused > rounds() / 4);
    }
}

#[test]
fn damage_to_checksummed_netcdf4_never_changes_a_header_or_invents_a_value() {
    let dir = Dir::new();
    dir.ncgen("plain.nc", "nc4", CDL);
    dir.peer("nccopy -d1 -s plain.nc a.nc");
    let (header, values) = read_everything(&dir).unwrap();
    let mut refused = 0;
    mutate(&dir, |at| {
        let Ok((found_header, found)) = read_everything(&dir) else { return refused += 1 };
        assert_eq!(found_header, header, "byte {at}");
        for (var, (found, expected)) in found.iter().zip(&values).enumerate() {
            // Scalars are stored bare.
            assert!(
                found == expected || header.variables[var].dims.is_empty(),
                "byte {at}: {found:?}"
            );
        }
    });
    assert!(refused > rounds() / 2);
}

#[test]
fn every_truncation_is_refused() {
    let dir = Dir::new();
    for (kind, step) in [("nc3", 1), ("nc5", 1), ("nc4", 53)] {
        dir.ncgen("a.nc", kind, CDL);
        let file = std::fs::File::options().write(true).open(dir.path("a.nc")).unwrap();
        // The last byte of the classic files is padding.
        for len in (0..file.metadata().unwrap().len() - 1).rev().step_by(step) {
            file.set_len(len).unwrap();
            let message = refusal(Files::default().open(&dir.path("a.nc")));
            assert!(
                message.contains("a.nc") && (message.contains("truncated") || len < 8),
                "{len}: {message}"
            );
        }
    }
}

#[test]
fn a_file_that_shrinks_or_fails_its_checksum_after_opening_is_an_error() {
    let dir = Dir::new();
    let cdl = r#"dimensions: x = 2; variables: int v(x); v:_Fletcher32 = "true"; data: v = 1684234849, 5;"#;
    dir.ncgen("a.nc", "nc4", cdl);
    let field = crate::open(&dir, "a.nc").field(0).unwrap();
    let at = std::fs::read(dir.path("a.nc"))
        .unwrap()
        .windows(4)
        .position(|bytes| bytes == b"abcd")
        .unwrap();
    let file = std::fs::File::options().write(true).open(dir.path("a.nc")).unwrap();
    file.write_all_at(b"e", at as u64).unwrap();
    assert_refused(field.read_all(), "checksum does not match");
    file.set_len(at as u64).unwrap();
    assert_refused(field.read_all(), "truncated");
}

#[test]
fn other_kinds_of_file_are_recognised() {
    let dir = Dir::new();
    for (contents, words) in [
        (&b""[..], "empty"),
        (b"<html>", "web page"),
        (b"\x1f\x8b\x08", "gunzip"),
        (b"netcdf a {", "ncgen"),
        (b"CDF\x03", "not a netCDF file"),
    ] {
        dir.write("a.nc", contents);
        assert_refused(Files::default().open(&dir.path("a.nc")), words);
    }
    assert_refused(Files::default().open(&dir.path("")), "directory");
    assert_refused(Files::default().open(&dir.path("a.cn")), "did you mean a.nc?");
}

#[test]
fn a_count_of_chunks_that_is_too_low_does_not_turn_values_into_fill() {
    let dir = Dir::new();
    dir.ncgen(
        "a.nc",
        "nc4",
        "dimensions: x = 3; variables: int v(x); v:_ChunkSizes = 1; data: v = 1, 2, 3;",
    );
    let mut bytes = std::fs::read(dir.path("a.nc")).unwrap();
    let count = bytes.windows(4).position(|bytes| bytes == b"TREE").unwrap() + 6;
    for wrong in 0..3 {
        bytes[count] = wrong;
        dir.write("a.nc", &bytes);
        assert_refused(read_everything(&dir), "index of chunks");
    }
}
