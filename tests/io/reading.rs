//! What the fast readers return is what libnetcdf returns.

use fastrand::Rng;
use ncops::dataset::{Effort, Region, Span, Work};
use ncops::io::{Dataset, Files};

use crate::support::Dir;
use crate::{assert_refused, corpus, numbers, open, positions, random_region, variable};

/// Compares random regions of every variable with `expected`, which holds all of them in order.
pub fn assert_regions(dataset: &Dataset, mut expected: &[u8], seed: u64) {
    let mut rng = Rng::with_seed(seed);
    for var in 0..dataset.header.variables.len() {
        let field = dataset.field(var).unwrap();
        let width = field.ty().size().unwrap();
        let all = expected.split_off(..field.elements() * width).unwrap();
        let random = std::iter::repeat_with(|| random_region(&mut rng, field.shape())).take(4);
        for region in random.chain([Region::whole(field.shape())]) {
            let want: Vec<u8> = positions(field.shape(), &region)
                .iter()
                .flat_map(|at| &all[at * width..][..width])
                .copied()
                .collect();
            let got = field.read(&region).unwrap().into_native();
            assert!(
                got.bytes() == want,
                "{} {} {region:?}",
                dataset.path.display(),
                dataset.header.label(var)
            );
        }
    }
    assert!(expected.is_empty());
}

#[test]
fn random_regions_of_random_files_match_libnetcdf() {
    let count = std::env::var("NCOPS_FILES").map_or(21, |count| count.parse().unwrap());
    let dir = corpus(count);
    for seed in 0..count {
        let files = Files::default();
        let expected = std::fs::read(dir.path(&format!("{seed}.bin"))).unwrap();
        let dataset = files.open(&dir.path(&format!("{seed}.nc"))).unwrap();
        assert!(files.opened()[0].light, "file {seed} needed the library");
        assert_regions(&dataset, &expected, seed);

        let twin = dir.path(&format!("{seed}.twin.nc"));
        if twin.exists() {
            let twin = files.open(&twin).unwrap();
            assert!(!files.opened()[1].light);
            assert_eq!(twin.header.groups, dataset.header.groups, "file {seed}");
            assert_eq!(twin.header.dimensions, dataset.header.dimensions, "file {seed}");
            assert_eq!(twin.header.variables, dataset.header.variables, "file {seed}");
            assert_regions(&twin, &expected, seed);
        }
    }
}

#[test]
fn thousands_of_variables_attributes_and_chunks_fill_deep_indices() {
    let dir = Dir::new();
    dir.python(
        "
import netCDF4, numpy as np
with netCDF4.Dataset('a.nc', 'w') as nc:
    nc.createDimension('t', None)
    nc.setncatts({f'attribute{i}': 'x' * 300 + str(i) for i in range(2500)})
    for i in range(2500):
        nc.createVariable(f'v{i}', 'i4')[...] = i
    nc.createVariable('long', 'i4', 't', chunksizes=[1])[:] = np.arange(5000)
",
    );
    let files = Files::default();
    let dataset = files.open(&dir.path("a.nc")).unwrap();
    assert!(files.opened()[0].light);
    for i in 0..2500 {
        assert_eq!(dataset.header.variables[i].name, format!("v{i}"));
        assert_eq!(dataset.field(i).unwrap().read_all().unwrap().to_f64(), [i as f64]);
        assert_eq!(
            dataset.header.groups[0].attributes.0[i].value.as_text().unwrap(),
            format!("{}{i}", "x".repeat(300))
        );
    }
    assert_eq!(numbers(&dataset, "long"), (0..5000).map(f64::from).collect::<Vec<_>>());
}

#[test]
fn a_variable_short_along_two_unlimited_dimensions_is_filled_in_place() {
    let dir = Dir::new();
    dir.python(
        "
import netCDF4
with netCDF4.Dataset('a.nc', 'w') as nc:
    dims = [nc.createDimension(name, None) for name in 'xy']
    nc.createVariable('full', 'i4', dims)[0:3, 0:3] = 0
    nc.createVariable('short', 'i4', dims, fill_value=9)[0:2, 0:2] = [[1, 2], [3, 4]]
",
    );
    assert_eq!(numbers(&open(&dir, "a.nc"), "short"), [1., 2., 9., 3., 4., 9., 9., 9., 9.]);
}

#[test]
fn unwritten_values_are_missing_even_without_filling() {
    let dir = Dir::new();
    dir.ncgen("a.nc", "nc4", r#"dimensions: x = 2; variables: short v(x); v:_NoFill = "true";"#);
    assert_eq!(numbers(&open(&dir, "a.nc"), "v"), [-32767.0; 2]);
}

#[test]
fn a_lone_record_variable_has_no_padding_and_a_streaming_count_comes_from_the_length() {
    let dir = Dir::new();
    let lone =
        "dimensions: t = unlimited, x = 3; variables: byte v(t, x); data: v = 1,2,3,4,5,6,7,8,9;";
    let two = "dimensions: t = unlimited, x = 3; variables: short w(t); byte v(t, x); data: v = 1,2,3,4,5,6,7,8,9;";
    for (cdl, kind, count_bytes) in [(lone, "nc3", 4), (two, "nc6", 4), (two, "nc5", 8)] {
        dir.ncgen("a.nc", kind, cdl);
        let mut bytes = std::fs::read(dir.path("a.nc")).unwrap();
        bytes[4..4 + count_bytes].fill(0xff);
        dir.write("streaming.nc", bytes);
        for name in ["a.nc", "streaming.nc"] {
            assert_eq!(numbers(&open(&dir, name), "v"), [1., 2., 3., 4., 5., 6., 7., 8., 9.]);
        }
    }
}

#[test]
fn a_point_reads_only_its_own_values_and_close_values_share_a_read() {
    let dir = Dir::new();
    dir.ncgen("a.nc", "nc3", "dimensions: t = 100, y = 50, x = 60; variables: float v(t, y, x);");
    let field = open(&dir, "a.nc").field(0).unwrap();
    let traffic = |spans: Vec<Span>| {
        let mut work = Work::default();
        field.cost(&spans.into(), &mut work);
        (work.count(Effort::ReadCalls), work.count(Effort::ReadBytes))
    };
    assert_eq!(traffic(vec![Span::new(0, 100), Span::new(7, 1), Span::new(9, 1)]), (100, 400));
    assert_eq!(
        traffic(vec![Span::new(3, 1), Span::new(0, 50), Span::strided(0, 30, 2)]),
        (1, 12_000 - 4)
    );
}

#[test]
fn a_later_file_keeps_only_the_wanted_variables_and_what_may_place_them() {
    let dir = Dir::new();
    let cdl = r#"dimensions: t = 2; x = 5; variables: int other(t, x, x); int t(t); short v(t); data: v = 4, 5;"#;
    for kind in ["nc3", "nc4"] {
        dir.ncgen("a.nc", kind, cdl);
        let first = open(&dir, "a.nc");
        let later = Files::default()
            .open_like(
                &dir.path("a.nc"),
                &[first.header.variable_path(variable(&first, "v"))].into(),
            )
            .unwrap();
        assert!(later.header.variables.iter().map(|variable| &variable.name).eq(["t", "v"]));
        assert_eq!(numbers(&later, "v"), [4., 5.]);
    }
}

#[test]
fn a_missing_filter_is_named_and_spares_the_other_variables() {
    let dir = Dir::new();
    dir.python(
        "
import h5netcdf
with h5netcdf.File('a.nc', 'w') as nc:
    nc.dimensions = {'x': 500}
    nc.create_variable('v', ('x',), 'i4', compression='lzf')[:] = 1
    nc.create_variable('w', (), 'i4')[...] = 2
",
    );
    let dataset = open(&dir, "a.nc");
    assert_refused(dataset.field(0), "LZF (HDF5 filter 32000)");
    assert_eq!(numbers(&dataset, "w"), [2.0]);
}

#[test]
fn zarr_stores_are_read_or_refused() {
    let dir = Dir::new();
    for (name, level) in [("plain", ""), ("packed", "v:_DeflateLevel = 1;")] {
        let cdl = format!(
            "dimensions: x = 4; variables: int v(x); v:_ChunkSizes = 3; {level} data: v = 1, 2, 3, 4;"
        );
        dir.ncgen(&format!("file://{}#mode=nczarr,file", dir.path(name).display()), "nc4", &cdl);
    }
    assert_eq!(numbers(&open(&dir, "plain"), "v"), [1., 2., 3., 4.]);
    dir.ok(r#"ncks "file://$PWD/plain#mode=nczarr,file" b.nc"#);
    assert_eq!(dir.values("b.nc", "v"), [1., 2., 3., 4.]);
    assert_eq!(numbers(&open(&dir, "packed"), "v"), [1., 2., 3., 4.]);
    dir.write("plain/v/1", "short");
    assert_refused(open(&dir, "plain").field(0).unwrap().read_all(), "truncated");
}
