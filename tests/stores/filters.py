"""Filters in netCDF-4 files, written and read back by HDF5's own plugins."""

import h5netcdf
import h5py
import hdf5plugin
import numpy as np
from common import main, peer, read, refused, run

RANDOM = np.random.default_rng(2)


def plugins():
    values = np.cumsum(RANDOM.integers(-3, 4, (30, 500)), 1).astype("f4")
    values[20:] = RANDOM.random((10, 500))
    filters = {"bz": hdf5plugin.BZip2(), "lz4": hdf5plugin.LZ4(), "blocks": hdf5plugin.LZ4(nbytes=4096)}
    for name in ("blosclz", "lz4", "lz4hc", "zlib", "zstd"):
        filters |= {f"{name}_{shuffle}": hdf5plugin.Blosc(name, 5, shuffle) for shuffle in range(3)}
    with h5netcdf.File("in.nc", "w") as file:
        file.dimensions = {"time": None, "x": 500}
        file.resize_dimension("time", 30)
        for name, settings in filters.items():
            file.create_variable(name, ("time", "x"), "f4", chunks=(7, 500), **settings)[:] = values
    run("ncks -L 0 in.nc out.nc; ncks -d x,1, in.nc kept.nc; ncrcat --rec_apn -d x,1, in.nc kept.nc")
    with h5py.File("kept.nc") as kept:
        for name, settings in filters.items():
            assert (read(name) == values).all(), name
            assert (kept[name][:] == np.tile(values[:, 1:], (2, 1))).all(), name
            assert str(settings.filter_id) in kept[name]._filters, name
    for codec, number in [("bzip2,5", 307), ("shf|lz4", 32004), ("blosc_lz4,3", 32001), ("blosc_zstandard", 32001)]:
        run(f"ncks -O -v bz --cmp='{codec}' out.nc again.nc")
        with h5py.File("again.nc") as file:
            assert (file["bz"][:] == values).all() and str(number) in file["bz"]._filters, codec
            assert file["bz"].id.get_storage_size() < values.nbytes * 0.8, codec

    with h5netcdf.File("snappy.nc", "w") as file:
        file.dimensions = {"x": 5000}
        file.create_variable("v", ("x",), "f4", **hdf5plugin.Blosc("snappy"))[:] = 1
    refused("ncwa -O snappy.nc out.nc", "Snappy")


def szip():
    wanted = {}
    with h5netcdf.File("in.nc", "w") as file:
        file.dimensions = {"y": 12, "x": 4500}
        for dtype in ("u1", "<i2", ">i2", "<i4", "<f4", ">f8"):
            steps = np.array([0, 0, 0.1, 0.3, 1, 1, 4, 30, 500, 3e4, 0.02, 0])[:, None]
            values = np.cumsum(np.round(RANDOM.normal(size=(12, 4500)) * steps), 1).astype("i8").astype(dtype)
            values[-1] = RANDOM.random(4500) < 0.1
            for coding, block, width in [
                ("nn", 32, 4500),
                ("nn", 8, 4096),
                ("nn", 10, 75),
                ("ec", 16, 900),
                ("ec", 2, 5),
            ]:
                name = f"v{len(wanted)}"
                settings = {"compression": "szip", "compression_opts": (coding, block), "shuffle": block == 8}
                file.create_variable(name, ("y", "x"), dtype, chunks=(12, width), fillvalue=77, **settings)[:] = values
                wanted[name] = values
    run("ncks in.nc out.nc")
    with h5py.File("out.nc") as file:
        for name, values in wanted.items():
            assert (file[name][:] == values).all() and file[name].compression == "gzip", name

    numbers = ",".join(str(it // 3) for it in range(400))
    with open("a.cdl", "w") as cdl:
        cdl.write(
            f'netcdf a {{ dimensions: y=4; x=100; variables: short v(y,x); v:_Filter="4,32,8"; data: v={numbers}; }}'
        )
    peer('ncgen -4 -o a.nc a.cdl; ncgen -4 -lb -o "file://$PWD/store#mode=nczarr,file" a.cdl')
    for name in ("a.nc", "store"):
        run(f"ncks -O {name} out.nc")
        assert read("v").ravel().tolist() == [it // 3 for it in range(400)], name


main(globals())
