//! Files written here, a random block at a time, read back the same in libnetcdf.

use fastrand::Rng;
use ncops::dataset::{
    ByteOrder, DataType, Dimension, FileFormat, Filter, Header, Mode, Region, Span, Storage,
    Values, Variable,
};
use ncops::io::{Encoder, Files, OutputPiece, settle};
use rayon::prelude::*;

use crate::support::Dir;
use crate::{assert_refused, corpus, numbers, open, target, write_all};

fn random_storage(rng: &mut Rng, shape: &[usize]) -> Storage {
    let codec =
        [Filter::Deflate(rng.u8(1..10)), Filter::Zstd(rng.i32(1..5))][rng.usize(..2)].clone();
    Storage {
        chunks: rng
            .bool()
            .then(|| shape.iter().map(|&len| rng.usize(1 + len / 4..len + 3)).collect()),
        filters: [codec, Filter::Shuffle, Filter::Fletcher32]
            .into_iter()
            .filter(|_| rng.u8(..3) == 0)
            .collect(),
        order: rng.bool().then_some(ByteOrder::Big),
        no_fill: rng.bool(),
        hdf_packing: false,
    }
}

/// Dense boxes that cover an array once, in random order.
fn random_tiles(rng: &mut Rng, shape: &[usize]) -> Vec<Region> {
    let mut tiles = vec![Region::whole(shape)];
    for (axis, &len) in shape.iter().enumerate() {
        let side = rng.usize(1 + len / 4..=len + 1);
        let spans = || (0..len).step_by(side).map(|start| Span::new(start, side.min(len - start)));
        tiles = tiles.iter().flat_map(|tile| spans().map(|span| tile.with(axis, span))).collect();
    }
    rng.shuffle(&mut tiles);
    tiles
}

#[test]
fn random_files_are_rewritten_in_any_format_storage_and_order() {
    let count = std::env::var("NCOPS_FILES").map_or(14, |count| count.parse().unwrap());
    let dir = corpus(count);
    let mut pairs = String::new();
    for seed in 0..count {
        let mut rng = Rng::with_seed(seed);
        let input = open(&dir, &format!("{seed}.nc"));
        for format in [
            FileFormat::Classic,
            FileFormat::Offset64,
            FileFormat::Data64,
            FileFormat::Netcdf4,
            FileFormat::Netcdf4Classic,
        ] {
            let mut header = Header { format, padding: rng.usize(..99), ..(*input.header).clone() };
            for var in 0..header.variables.len() {
                header.variables[var].storage = random_storage(&mut rng, &header.shape(var));
            }
            let Ok(settled) = settle(&header) else {
                assert!(format != input.header.format && format != FileFormat::Netcdf4);
                continue;
            };
            let name = format!("{seed}.{format:?}.nc");
            let all: Vec<usize> = (0..header.variables.len()).collect();
            let writer = Files::default()
                .create(&target(&dir.path(&name), Mode::Create), &header, &all)
                .unwrap();
            // Half of the blocks travel as they would between MPI ranks.
            let remote: Encoder =
                serde_json::from_str(&serde_json::to_string(writer.encoder()).unwrap()).unwrap();
            let mut tiles = Vec::new();
            for var in all {
                tiles.extend(
                    random_tiles(&mut rng, &header.shape(var))
                        .into_iter()
                        .map(|tile| (var, tile, rng.bool())),
                );
            }
            tiles.into_par_iter().for_each(|(var, tile, local)| {
                let values = input.field(var).unwrap().read(&tile).unwrap();
                let mut ship =
                    |piece: OutputPiece| writer.store(OutputPiece::from_bytes(&piece.to_bytes())?);
                if local {
                    writer.write(var, &tile, values)
                } else {
                    remote.encode(var, &tile, values, &mut ship)
                }
                .unwrap();
            });
            writer.commit().unwrap();
            assert_eq!(open(&dir, &name).header.variables, settled.variables, "{name}");
            pairs += &format!(" {seed}.nc {name}");
        }
    }
    dir.peer(&format!("python corpus.py same {pairs}"));
}

#[test]
fn classic_files_are_byte_for_byte_libnetcdfs() {
    let dir = Dir::new();
    let cdl = r#"dimensions: t = unlimited, x = 2; variables: double t(t); short v(t, x); v:units = "K";
        int fixed(x); float unwritten(t); unwritten:_FillValue = 7.f; :n = 1s, 2s, 3s; data: t = 1, 2; v = 1, 2, 3, 4; fixed = 5, 6;"#;
    for kind in ["nc3", "nc6", "nc5"] {
        dir.ncgen("a.nc", kind, cdl);
        let input = open(&dir, "a.nc");
        let writer = Files::default()
            .create(&target(&dir.path("b.nc"), Mode::Create), &input.header, &[0, 1, 2])
            .unwrap();
        (0..3).for_each(|var| write_all(&writer, var, &*input.field(var).unwrap()));
        writer.commit().unwrap();
        assert_eq!(
            std::fs::read(dir.path("b.nc")).unwrap(),
            std::fs::read(dir.path("a.nc")).unwrap()
        );
    }
}

#[test]
fn strings_and_nested_user_types_survive_a_copy() {
    let dir = Dir::new();
    dir.ncgen(
        "a.nc",
        "nc4",
        r#"types: byte enum sky {clear = 0, cloudy = 5}; opaque(3) blob; int(*) list; list(*) lists;
            compound pair {short a; double b(2);}; compound record {pair inner; sky state; string name; list rest;};
        dimensions: t = unlimited, x = 2;
        variables: sky e(x); blob o(x); lists l(x); record r(t); string s(t, x); string one; int t(t);
            list s:counts = {1, 2}, {3}; sky :usual = cloudy; string s:_FillValue = "none";
        data: e = cloudy, clear; o = 0x010203, 0xffeedd; l = {{1}, {2, 3}}, {{4}}; t = 1, 2;
            r = {{1, {2.5, 3}}, cloudy, "first", {7, 8}}, {{4, {5, 6}}, clear, "", {9}};
            s = "a", "", "é", "a longer one"; one = "scalar";"#,
    );
    let input = open(&dir, "a.nc");
    let all: Vec<usize> = (0..input.header.variables.len()).collect();
    let writer = Files::default()
        .create(&target(&dir.path("b.nc"), Mode::Create), &input.header, &all)
        .unwrap();
    all.iter().for_each(|&var| write_all(&writer, var, &*input.field(var).unwrap()));
    writer.commit().unwrap();
    assert_eq!(dir.dump("", "b.nc"), dir.dump("", "a.nc"));
}

fn one_variable(format: FileFormat, ty: DataType, shape: &[usize], storage: Storage) -> Header {
    let mut header = Header::new(format);
    let dimension = |(axis, &len)| Dimension {
        group: Header::ROOT,
        name: format!("d{axis}"),
        len,
        unlimited: false,
    };
    header.dimensions = shape.iter().enumerate().map(dimension).collect();
    let dims = (0..shape.len()).collect();
    header.variables.push(Variable {
        group: Header::ROOT,
        name: "v".into(),
        ty,
        dims,
        attributes: Default::default(),
        storage,
    });
    header
}

#[test]
fn large_contiguous_variables_and_more_unfinished_chunks_than_memory_holds() {
    let dir = Dir::new();
    // Each row touches every chunk, so all 80 MB are unfinished until the last.
    for (shape, chunks) in [([4, 10_000], None), ([2, 10_000_000], Some(vec![2, 500_000]))] {
        let header = one_variable(
            FileFormat::Netcdf4,
            DataType::Int,
            &shape,
            Storage { chunks, ..Storage::default() },
        );
        let writer = Files::default()
            .create(&target(&dir.path("a.nc"), Mode::Create), &header, &[0])
            .unwrap();
        let period: Vec<i32> = (0..1000).collect();
        for row in 0..shape[0] {
            let values = period
                .iter()
                .map(|value| value + row as i32)
                .collect::<Vec<_>>()
                .repeat(shape[1] / 1000);
            writer
                .write(
                    0,
                    &vec![Span::new(row, 1), Span::new(0, shape[1])].into(),
                    Values::from_slice(&values),
                )
                .unwrap();
        }
        writer.commit().unwrap();
        dir.python("import netCDF4, numpy as np\nv = netCDF4.Dataset('a.nc')['v'][:]\nassert (v.reshape(len(v), -1, 1000) == np.arange(1000) + np.arange(len(v))[:, None, None]).all()");
        assert_eq!(dir.listing(), ["a.nc"]);
    }
}

#[test]
fn zlib_inflates_noisy_masked_and_smooth_fields() {
    let dir = Dir::new();
    dir.python(
        "
import netCDF4, numpy as np
rng = np.random.default_rng(1)
with netCDF4.Dataset('a.nc', 'w', format='NETCDF3_CLASSIC') as nc:
    nc.createDimension('x', 70_001)
    noise = 280 + rng.standard_normal(70_001)
    land = np.repeat(rng.random(101) < 0.4, rng.integers(700, 900, 101))[:70_001]
    fields = {'noise': noise, 'specks': np.where(rng.random(70_001) < 0.3, 1e4, noise), 'land': np.where(land, 1e4, noise)}
    for name, values in {**fields, 'ramp': np.arange(70_001) % 999, 'flat': 0 * noise}.items():
        for dtype in ['i2', 'f4', 'f8']:
            nc.createVariable(name + dtype, dtype, 'x')[:] = values
",
    );
    dir.write("corpus.py", include_str!("corpus.py"));
    dir.ok("ncks -h -a -4 -L 1 a.nc ours.nc");
    dir.peer("python corpus.py same a.nc ours.nc; nccopy -d 1 -s a.nc theirs.nc");
    let size = |name| dir.path(name).metadata().unwrap().len() as f64;
    assert!(size("ours.nc") < 1.05 * size("theirs.nc"));
}

#[test]
fn compressed_chunks_pass_through_unchanged() {
    let dir = Dir::new();
    let cdl = "dimensions: x = 7; variables: int v(x); v:_ChunkSizes = 4; v:_DeflateLevel = 6; data: v = 1,2,3,4,5,6,7;";
    dir.ncgen("a.nc", "nc4", cdl);
    let input = open(&dir, "a.nc");
    let field = input.field(0).unwrap();
    let writer = Files::default()
        .create(&target(&dir.path("b.nc"), Mode::Create), &input.header, &[0])
        .unwrap();
    let format = writer.chunk_format(0).unwrap();
    let chunk = |span| field.read_chunk(&vec![span].into(), format).unwrap();
    assert!(
        [Span::new(0, 3), Span::new(1, 4), Span::new(0, 7), Span::strided(0, 4, 2)]
            .into_iter()
            .all(|span| chunk(span).is_none())
    );
    for span in [Span::new(0, 4), Span::new(4, 3)] {
        writer.write_chunk(0, &vec![span].into(), chunk(span).unwrap()).unwrap();
    }
    writer.commit().unwrap();
    assert_eq!(dir.dump("", "b.nc"), dir.dump("", "a.nc"));
}

#[test]
fn a_fill_value_of_another_type_is_converted_or_dropped_in_netcdf4() {
    let dir = Dir::new();
    for (fill, expected) in [(5.0, 5.0), (f64::NAN, -32767.0)] {
        let mut header =
            one_variable(FileFormat::Netcdf4, DataType::Short, &[1], Storage::default());
        header.variables[0].attributes.set("_FillValue", Values::from_slice(&[fill]));
        Files::default()
            .create(&target(&dir.path("a.nc"), Mode::Create), &header, &[])
            .unwrap()
            .commit()
            .unwrap();
        assert_eq!(numbers(&open(&dir, "a.nc"), "v"), [expected]);
    }
}

#[test]
fn what_a_format_cannot_hold_is_refused_with_a_remedy() {
    let plain = |format, ty, shape: &[usize]| one_variable(format, ty, shape, Storage::default());
    assert_refused(settle(&plain(FileFormat::Offset64, DataType::Int64, &[1])), "-4 or -5");
    assert_refused(settle(&plain(FileFormat::Classic, DataType::Int, &[0])), "d0 is empty");
    let mut header = plain(FileFormat::Classic, DataType::Float, &[1 << 15, 1 << 15]);
    assert!(settle(&header).is_ok(), "the last variable may be of any size");
    header.variables.push(header.variables[0].clone());
    assert_refused(settle(&header), "named v");
    header.variables[1].name = "a/b".into();
    assert_refused(settle(&header), "not a netCDF name");
    header.variables[1].name = "w".into();
    assert_refused(settle(&header), "-6, -5 or -4");
    assert_refused(
        settle(&Header { format: FileFormat::Offset64, ..header.clone() }),
        "with -5 or -4",
    );
    header.dimensions[1].unlimited = true;
    assert_refused(settle(&header), "d1 must come first");
}
