//! Fuzzes the readers of Zarr, zip archives, references and filters. Damage never gives a panic.

use std::path::{Path, PathBuf};

use fastrand::Rng;
use ncops::dataset::{Region, Span};
use ncops::io::Files;

use crate::damage::rounds;
use crate::support::Dir;

const STORES: &str = r#"
import json, shutil, h5netcdf, hdf5plugin, numcodecs, numpy as np, zarr
from zarr import codecs
values = np.arange(24.0).reshape(4, 6) + 1
steps = [numcodecs.FixedScaleOffset(1, 2, 'f8', 'i4'), numcodecs.Delta('i4'), numcodecs.Shuffle(2)]
for version, arrays in [
    (2, [{'filters': steps, 'compressors': numcodecs.LZ4(), 'order': 'F'}, {'dtype': 'U3'}, {'compressors': None}]),
    (3, [{'shards': (4, 6), 'compressors': None}, {'dtype': str, 'compressors': None}, {'filters': [codecs.TransposeCodec(order=(1, 0))]}]),
]:
    root = zarr.open_group(f'{version}.zarr', mode='w', zarr_format=version, attributes={'_ncops': {'unlimited': ['y']}})
    for number, settings in enumerate(arrays):
        names = {'dimension_names': ['y', 'x']} if version == 3 else {}
        attributes = {'_ARRAY_DIMENSIONS': ['y', 'x'], 'valid_range': [1, np.inf], '_FillValue': 'AAAAAAAA+H8='}
        array = root.create_array(f'g/v{number}', shape=(4, 6), chunks=(2, 6), attributes=attributes, **names, **({'dtype': 'f8'} | settings))
        array[:] = values.astype(array.dtype)
shutil.make_archive('2', 'zip', '2.zarr')
array = {'zarr_format': 2, 'shape': [4], 'chunks': [2], 'dtype': '<i2', 'order': 'C', 'fill_value': None}
refs = {'.zgroup': '{"zarr_format":2}', 'v/.zarray': array, 'v/0': ['{{u}}.zip', 4, 4], 'v/1': 'base64:AQACAA=='}
json.dump({'version': 1, 'templates': {'u': '2'}, 'refs': refs}, open('refs.json', 'w'))
with h5netcdf.File('filters.nc', 'w') as file:
    file.dimensions = {'x': 2000}
    for name, settings in {'s': {'compression': 'szip'}, 'l': hdf5plugin.LZ4(), 'b': hdf5plugin.Blosc()}.items():
        file.create_variable(name, ('x',), 'i2', **settings)[:] = np.arange(2000) ** 2 // 3000 % 50 * (np.arange(2000) < 1500)
"#;

/// What may take the place of a number or a word of JSON.
const TOKENS: [&str; 14] = [
    "0",
    "1",
    "-1",
    "3",
    "4294967296",
    "18446744073709551615",
    "1e400",
    "NaN",
    "null",
    "[]",
    "{}",
    "\"\"",
    "\"../x\"",
    "[1,1,1]",
];

fn read_start(path: &Path) -> anyhow::Result<()> {
    let dataset = Files::default().open(path)?;
    for var in 0..dataset.header.variables.len() {
        let field = dataset.field(var)?;
        let start = field
            .shape()
            .iter()
            .map(|&len| Span::new(0, len.min(if field.shape().len() > 1 { 6 } else { 2000 })));
        field.read(&start.collect::<Region>())?;
    }
    Ok(())
}

fn files_of(path: &Path) -> Vec<PathBuf> {
    match path.read_dir() {
        Ok(entries) => entries.flat_map(|entry| files_of(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.to_owned()],
    }
}

fn damaged(original: &[u8], from: usize, random: &mut Rng) -> Vec<u8> {
    let (mut bytes, at) = (original.to_vec(), random.usize(from..original.len()));
    if original.starts_with(b"{") && random.u8(..4) > 0 {
        let ends = |byte: &u8| b":,[]{}\n".contains(byte);
        let start = bytes[..at].iter().rposition(ends).map_or(0, |mark| mark + 1);
        let end = bytes[at..].iter().position(ends).map_or(at, |mark| at + mark);
        bytes.splice(start..end, TOKENS[random.usize(..TOKENS.len())].bytes());
    } else if random.u8(..10) == 0 {
        bytes.truncate(at);
    } else {
        bytes[at] = [0, 0xff, bytes[at] ^ 1 << random.u8(..8), random.u8(..)][random.usize(..4)];
    }
    bytes
}

#[test]
fn damaged_stores_are_read_or_refused() {
    let (dir, random) = (Dir::new(), &mut Rng::with_seed(1));
    dir.python(STORES);
    for name in ["2.zarr", "3.zarr", "2.zip", "refs.json", "filters.nc"] {
        let (path, mut refused) = (dir.path(name), 0);
        read_start(&path).unwrap();
        let mut files = files_of(&path);
        files.sort();
        for _ in 0..rounds() {
            let file = &files[random.usize(..files.len())];
            let original = std::fs::read(file).unwrap();
            // The chunks of the netCDF file are its last bytes.
            let from = if name == "filters.nc" { original.len() - 1500 } else { 0 };
            std::fs::write(file, damaged(&original, from, random)).unwrap();
            refused += usize::from(read_start(&path).is_err());
            std::fs::write(file, original).unwrap();
        }
        assert!((rounds() / 10..rounds()).contains(&refused), "{name}: {refused}");
    }
}
