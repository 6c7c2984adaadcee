//! Files that other writers make, as the HDF5 and Zarr specifications allow, against those writers.

use crate::support::Dir;
use crate::{assert_refused, numbers, open, reading, variable};

/// Checks random regions of every variable against the bytes in `expected`.
fn assert_reads_as_written(dir: &Dir, name: &str) {
    let expected = std::fs::read(dir.path(&format!("{name}.expected"))).unwrap();
    (0..5).for_each(|seed| reading::assert_regions(&open(dir, name), &expected, seed));
}

#[test]
fn every_kind_of_chunk_index_gives_each_chunk_its_place() {
    let dir = Dir::new();
    let count = dir.python(
        "
import h5py, itertools, numpy as np
rng, count = np.random.default_rng(0), 0
for version, most in itertools.product(['earliest', 'latest'], itertools.product([None, 0, 5], repeat=3)):
    shape = (5, 7, 6)
    with h5py.File(f'{count}.h5', 'w', libver=version) as file:
        filters = rng.choice([{}, {'compression': 'gzip'}])
        most = [None if more is None else size + more for size, more in zip(shape, most)]
        v = file.create_dataset('v', shape, 'i4', chunks=(2, 3, 2), maxshape=most, fillvalue=-1, **filters)
        v[1:, :5] = rng.integers(1000, size=(4, 5, 6))
        v[...].tofile(f'{count}.h5.expected')
    count += 1
print(count)
",
    );
    (0..count.trim().parse().unwrap())
        .for_each(|index: usize| assert_reads_as_written(&dir, &format!("{index}.h5")));
}

#[test]
fn trees_that_were_filled_out_of_order_rewritten_and_cut_back_are_sound() {
    let dir = Dir::new();
    dir.python(
        "
import h5py, numpy as np
rng = np.random.default_rng(1)
for index in range(8):
    with h5py.File(f'{index}.h5', 'w', libver='earliest', rdcc_nbytes=0) as file:
        rank = 1 + index % 2
        shape = (6000,) if rank == 1 else (80, 75)
        filters = {'compression': 'gzip'} if index & 2 else {}
        v = file.create_dataset('v', shape, 'i4', chunks=(1,) * rank, maxshape=(None,) * rank, **filters)
        for _ in range(3):
            for at in rng.integers(v.shape, size=(3000 if index < 2 else 300, rank)):
                v[tuple(at)] = rng.integers(1 << 30)
            v.resize([rng.integers(size // 3, size) for size in shape])
        v[...].tofile(f'{index}.h5.expected')
",
    );
    (0..8).for_each(|index| assert_reads_as_written(&dir, &format!("{index}.h5")));
}

#[test]
fn a_variable_behind_an_external_link_is_read_from_its_own_file() {
    let dir = Dir::new();
    dir.ok("mkdir data");
    dir.python(
        "
import h5py, numpy as np
with h5py.File('data/other.h5', 'w') as file:
    file['plain'] = [1.0, 2, 3]
    file.create_dataset('group/chunked', data=[4.0, 5, 6], chunks=(2,), compression='gzip')
with h5py.File('data/a.h5', 'w') as file:
    file['own'] = np.full(3000, 9.0)
    file['plain'] = h5py.ExternalLink('other.h5', '/plain')
    file['group'] = h5py.ExternalLink('other.h5', '/group')
",
    );
    dir.ok("ncks data/a.h5 b.nc");
    assert_eq!(dir.values("b.nc", "plain"), [1., 2., 3.]);
    assert_eq!(dir.values("b.nc", "group/chunked"), [4., 5., 6.]);
    dir.refuses("ncatted -a units,plain,c,c,K data/a.h5", &["a.h5", "external link", "ncks"]);
}

#[test]
fn a_short_variable_that_the_library_reads_is_filled_in_place() {
    let dir = Dir::new();
    dir.python(
        "
import h5py, netCDF4, numpy as np
with netCDF4.Dataset('a.nc', 'w') as nc:
    nc.createDimension('x', 2), nc.createDimension('t', None)
    nc.createVariable('t', 'i4', 't')[:] = range(4)
    nc.createVariable('text', str, ('x', 't'))[:, :2] = np.array([['a', 'b'], ['c', 'd']], object)
with h5py.File('a.nc', 'a') as file:
    file['text'].resize((2, 2))
    v = file.create_dataset('v', data=np.int32([[1, 2], [3, 4]]), maxshape=(2, None), scaleoffset=0)
    v.dims[0].attach_scale(file['x']), v.dims[1].attach_scale(file['t'])
    v.attrs['_FillValue'] = np.int32([-1])
",
    );
    let dataset = open(&dir, "a.nc");
    assert_eq!(numbers(&dataset, "v"), [1., 2., -1., -1., 3., 4., -1., -1.]);
    let text = dataset.field(variable(&dataset, "text")).unwrap().read_all().unwrap();
    assert_eq!(text.items().join(&b','), b"a,b,,,c,d,,");
    dir.ok("ncks -v v -d t,1,3,2 a.nc b.nc");
    assert_eq!(dir.values("b.nc", "v"), [2., -1., 4., -1.]);
}

#[test]
fn no_change_of_a_byte_in_a_full_tree_hides_or_moves_a_chunk() {
    let dir = Dir::new();
    dir.python(
        "
import h5py, netCDF4, numpy as np
values = np.arange(1, 141, dtype='i4').reshape(70, 2)
with netCDF4.Dataset('netcdf.nc', 'w') as nc:
    nc.createDimension('t', None), nc.createDimension('x', 2)
    nc.createVariable('v', 'i4', ('t', 'x'), chunksizes=(1, 2), zlib=True)[:] = values
for name, filters in [('hdf5', {'compression': 'gzip'}), ('library', {'scaleoffset': 0, 'fletcher32': False, 'compression': 'gzip'})]:
    with h5py.File(f'{name}.nc', 'w', libver='earliest') as file:
        file.create_dataset('v', data=values, chunks=(1, 2), **filters)
",
    );
    for name in ["netcdf.nc", "hdf5.nc", "library.nc"] {
        let whole = std::fs::read(dir.path(name)).unwrap();
        let nodes: Vec<_> =
            (0..whole.len()).filter(|&at| whole[at..].starts_with(b"TREE\x01")).collect();
        assert_eq!(nodes.len(), 3);
        let (expected, mut refused) = (numbers(&open(&dir, name), "v"), 0);
        // Each node's prefix and its first two entries, less their masks of filters, which any
        // chunk may have skipped.
        for (at, flip) in nodes
            .iter()
            .flat_map(|&node| (0..104).filter(|at| ![28, 68].contains(at)).map(move |at| node + at))
            .zip([1, 2, 0x10].into_iter().cycle())
            .chain(nodes.iter().flat_map(|node| [(node + 5, 1), (node + 6, 1), (node + 6, 2)]))
        {
            let mut damaged = whole.clone();
            damaged[at] ^= flip;
            dir.write("a.nc", damaged);
            match open(&dir, "a.nc").field(0).unwrap().read_all() {
                Ok(values) => assert_eq!(values.to_f64(), expected, "{name}, byte {at} ^ {flip}"),
                Err(_) => refused += 1,
            }
        }
        assert!(refused > 250, "{name}: {refused}");
    }
}

#[test]
fn plain_chunks_that_overlap_are_refused() {
    let dir = Dir::new();
    dir.ncgen(
        "a.nc",
        "nc4",
        "dimensions: x = 4; variables: int v(x); v:_ChunkSizes = 2; data: v = 1, 2, 3, 4;",
    );
    let mut bytes = std::fs::read(dir.path("a.nc")).unwrap();
    let first_address = bytes.windows(5).position(|bytes| bytes == b"TREE\x01").unwrap() + 48;
    bytes[first_address] += 4;
    dir.write("a.nc", bytes);
    assert_refused(open(&dir, "a.nc").field(0).unwrap().read_all(), "index of chunks");
}

/// Arrays of 280, a gap and 282, and then a chunk that was never written.
fn zarr_store() -> Dir {
    let dir = Dir::new();
    dir.python(
        "
import numpy as np, xarray as xr, zarr
values = np.array([280, np.nan, 282, np.nan, np.nan, np.nan])
fills = {'code': {'_FillValue': -9999.0, 'dtype': 'f4'}, 'nan': {}, 'packed': {'_FillValue': -1, 'dtype': 'i2', 'scale_factor': 0.5}}
encoding = {name: {'compressors': None, 'chunks': (3,), **fill} for name, fill in fills.items()}
xr.Dataset({name: ('t', values) for name in fills}).to_zarr('a.zarr', zarr_format=2, encoding=encoding, consolidated=False)
group = zarr.open_group('a.zarr', zarr_format=2)
for name, dtype, fill, attributes in [
    ('big', '>i2', -5, {}), ('huge', 'u8', 2**64 - 1, {}), ('infinite', 'f8', -np.inf, {}),
    ('zero', 'f4', 0, {}), ('confirmed', 'f4', 0, {'missing_value': 0.0}), ('t', 'i4', 0, {}), ('full', 'f4', 0, {}),
]:
    array = group.create_array(name, shape=(6,), chunks=(3,), dtype=dtype, compressors=None, fill_value=fill)
    array.attrs.update({'_ARRAY_DIMENSIONS': ['t'], **attributes})
    array[:3] = np.array([280, fill, 282], dtype)
group['t'][:], group['full'][:] = range(6), 281
",
    );
    dir
}

#[test]
fn a_zarr_fill_value_marks_gaps() {
    let dir = zarr_store();
    dir.ok("ncwa -x -v zero a.zarr mean.nc");
    for name in ["code", "nan", "packed", "big", "huge", "infinite", "confirmed", "full"] {
        assert_eq!(dir.decoded("mean.nc", name), [281.], "{name}");
    }
}

#[test]
fn zeros_under_a_zarr_fill_value_of_zero_need_a_reading() {
    let dir = zarr_store();
    dir.refuses("ncwa a.zarr mean.nc", &["zero", "--zarr-zero=missing", "--zarr-zero=data"]);
    for (reading, mean) in [("missing", 281.), ("data", 562. / 6.)] {
        dir.write("script", format!("ncwa -O --zarr-zero={reading} a.zarr mean.nc"));
        for shell in ["bash", "ncrun"] {
            dir.ok(&format!("rm -f mean.nc; {shell} script"));
            crate::support::assert_close(&dir.decoded("mean.nc", "zero"), &[mean], 1e-6);
        }
    }
}
