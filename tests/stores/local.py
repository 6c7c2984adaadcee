"""Zarr stores and Kerchunk's references on this machine. zarr-python and xarray write and read them."""

import json
import os
import shutil
import subprocess
import time
import zipfile
from pathlib import Path

import netCDF4
import numcodecs
import numpy as np
import xarray as xr
import zarr
from common import ENVIRONMENT, attempt, main, peer, refused, run
from samples import OPERATORS, RANKS, agree, chunked, kerchunked, model
from zarr import codecs


def layouts():
    random, shape = np.random.default_rng(3), (7, 10, 9)
    base = np.round(random.normal(20, 9, shape), 1)
    words = np.array([f"é{it}" * (it % 3) for it in range(base.size)]).reshape(shape)
    common = [
        {"dtype": it} for it in ("i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f8", "?", "U9", "S9", str)
    ]
    common += [{"compressors": None}, {"dtype": "M8[s]"}, {"dtype": "m8[h]"}]
    second = [{"compressors": it} for it in (numcodecs.Zlib(), numcodecs.GZip(), numcodecs.BZ2(), numcodecs.LZ4())]
    second += [{"compressors": numcodecs.Blosc(name, 5, shuffle)} for name, shuffle in [("zstd", 2), ("blosclz", 0)]]
    second += [
        {"order": "F"},
        {"order": "F", "dtype": "U9"},
        {"dtype": ">f8"},
        {"dtype": ">U9"},
        {"chunk_key_encoding": {"name": "v2", "separator": "/"}},
        {"dtype": "f8", "filters": [numcodecs.Shuffle(4), numcodecs.CRC32C()]},
        {"filters": [numcodecs.Shuffle(4), numcodecs.Fletcher32()]},
        {"dtype": "i4", "filters": [numcodecs.Delta("i4", "i2")]},
        {"filters": [numcodecs.Delta("f4")], "order": "F"},
        {"dtype": "f8", "filters": [numcodecs.FixedScaleOffset(3, 10, "f8", "i2"), numcodecs.Delta("i2")]},
        {"dtype": "f8", "filters": [numcodecs.Quantize(2, "f8", "f4")]},
        {"filters": [numcodecs.BitRound(5), numcodecs.AsType("f8", "f4")]},
    ]
    inner = {"chunk_shape": (3, 2, 3)}
    third = [
        {"compressors": [codecs.GzipCodec(), codecs.Crc32cCodec()]},
        {"compressors": codecs.BloscCodec(cname="lz4hc", shuffle="bitshuffle")},
        {"compressors": codecs.ZstdCodec(checksum=True), "serializer": codecs.BytesCodec(endian="big")},
        {"filters": [codecs.TransposeCodec(order=(1, 2, 0)), codecs.TransposeCodec(order=(0, 2, 1))]},
        {"chunk_key_encoding": {"name": "default", "separator": "."}},
        {"chunk_key_encoding": {"name": "v2", "separator": "."}},
        {"shards": (6, 4, 9)},
        {"shards": (6, 8, 18), "compressors": None},
        {"shards": (3, 8, 9), "dtype": str},
        {"serializer": codecs.ShardingCodec(**inner, index_location="start"), "compressors": None},
    ]
    for version, own in [(2, second), (3, third)]:
        root, wanted = zarr.open_group(f"{version}.zarr", mode="w", zarr_format=version), {}
        for number, settings in enumerate(common + own):
            settings = {"dtype": "f4", "chunks": (3, 4, 9)} | settings
            is_text = np.dtype(settings["dtype"]).kind in "SU"
            names = (
                {"dimension_names": list("tyx")} if version == 3 else {"attributes": {"_ARRAY_DIMENSIONS": list("tyx")}}
            )
            fill = {} if is_text or np.dtype(settings["dtype"]).kind in "Mmb" else {"fill_value": 99}
            array = root.create_array(f"v{number}", shape=shape, **names, **fill, **settings)
            values = np.char.encode(words) if settings["dtype"] == "S9" else words if is_text else abs(base)
            if np.dtype(settings["dtype"]).kind in "Mm":
                values = values.astype("i8")
            # The last chunks are never written.
            array[:6] = values[:6].astype(array.dtype)
            got = array[:]
            kind = got.dtype.kind
            wanted[array.basename] = np.char.decode(got) if kind == "S" else got.astype("i8") if kind in "Mm" else got
        shutil.make_archive(f"{version}", "zip", ".", f"{version}.zarr")
        for name in (f"{version}.zarr", f"{version}.zip"):
            for flags, index in [("", np.s_[:]), ("-d t,1,6,5 -d y,3,8 -d x,2,,3", np.s_[1::5, 3:9, 2::3])]:
                run(f"ncks -O {flags} {name} out.nc")
                with netCDF4.Dataset("out.nc") as file:
                    file.set_auto_maskandscale(False)
                    for key, values in wanted.items():
                        assert file[key][:].tolist() == values[index].tolist(), f"{name} {flags}: {root[key].metadata}"

    root = zarr.open_group("odd.zarr", mode="w", zarr_format=2)
    root.create_array("c", data=np.ones(3, "c8"))
    root.create_array("l", data=np.ones(3), compressors=numcodecs.LZMA())
    root.create_array("g/square", data=np.eye(2) + 1, attributes={"n": float("nan"), "o": {"a": None}, "s": ["a", "b"]})
    refused("ncks -O -v c odd.zarr out.nc", "variable c", "<c8")
    refused("ncks -O -v l odd.zarr out.nc", "variable l", "lzma")
    run("ncks -O -v square odd.zarr out.nc")
    with netCDF4.Dataset("out.nc") as file:
        square = file["g/square"]
        assert square[:].tolist() == [[2, 1], [1, 2]] and len(set(square.dimensions)) == 2
        assert np.isnan(square.n) and json.loads(square.o) == {"a": None} and square.s == ["a", "b"]


def operators():
    data = model()
    data.to_netcdf("in.nc", unlimited_dims=["time"], encoding=chunked(data, (10, 5, 16), "chunksizes", zlib=True))
    for version in (2, 3):
        data.to_zarr(f"{version}.zarr", zarr_format=version, encoding=chunked(data, (10, 5, 16)))
    with zarr.storage.ZipStore("in.zip", mode="w") as store:
        data.to_zarr(store, encoding=chunked(data, (10, 5, 16)))
    for command in OPERATORS:
        agree(command, "in.nc", "2.zarr", "3.zarr/", "in.zip")
    agree(OPERATORS[1], "in.nc", "3.zarr", launcher=RANKS)
    run("ncks -O 3.zarr out.nc")
    with netCDF4.Dataset("out.nc") as file:
        assert file["tas"].valid_range.dtype == "f4" and file["tas"].note == data.tas.note and file.number == 3
        assert file["tas"].filters()["zlib"]

    # A consolidated copy that an append has left behind is not believed.
    array = zarr.open_array("2.zarr/height", mode="r+")
    array.attrs["units"] = "m"
    assert 'units = "m"' in attempt("ncks -m -v height 2.zarr").stdout

    Path("script").write_text("ncra -O 3.zarr mean.zarr\nncks -O -v tas mean.zarr out.nc\nrm -r mean.zarr\n")
    assert "ncks" in attempt("ncrun --dry-run script").stdout and not Path("mean.zarr").exists()
    for added in (0, 1):
        zarr.open_array("3.zarr/tas", mode="r+")[:] += added
        run("ncrun --resume script")
        mean = xr.load_dataset("out.nc", decode_times=False).tas[0]
        np.testing.assert_allclose(mean, data.tas.mean("time") + added, rtol=1e-6)


def outputs():
    data = model().assign(
        name=("lat", [f"é{it}" * it for it in range(12)]),
        big=("lon", np.arange(16, dtype="u8") + 2**63),
        zero=("lon", np.arange(16.0), {"code": np.int16(3), "odd": np.nan, "factor": np.float32(0.1)}),
    )
    data.zero.encoding["_FillValue"] = 0.0
    data.to_netcdf("in.nc", unlimited_dims=["time"])
    data[["gw"]].to_netcdf("in.nc", mode="a", group="a/b")
    wanted = xr.load_dataset("in.nc")
    flags = ["", "-L 0", "-L 3", "--cmp='f32|zstd'", "--cmp=bzip2", "--cmp=lz4", "--cmp='shf|zstd'"]
    for version, flag in [(version, flag) for version in (2, 3) for flag in flags]:
        run(f"ncks -h -O --zarr-format {version} --cnk_dmn time,7 --cnk_dmn lon,5 {flag} in.nc out.zarr")
        got = xr.open_zarr("out.zarr", consolidated=True, zarr_format=version, chunks=None).load()
        xr.testing.assert_identical(got, wanted)
        assert got.tas.encoding["chunks"] == (7, 12, 5) and got.lon.encoding["chunks"] == (16,)
        assert bool(got.tas.encoding["compressors"]) == (flag != "-L 0")
        if not flag:
            assert (xr.open_zarr("out.zarr", group="a/b", consolidated=False).gw == wanted.gw).all()
            run("ncks -h -O out.zarr back.nc; ncks -h -O in.nc direct.nc")
            lines = [
                sorted(peer(f"ncdump -n it {name}").replace("\tstring tas:", "\ttas:").split("\n"))
                for name in ("back.nc", "direct.nc")
            ]
            assert lines[0] == lines[1], set(lines[0]) ^ set(lines[1])

    data = model(400, 64, 128)[["tas", "pr"]]
    data.to_netcdf("maps.nc", encoding=chunked(data, (1, 64, 128), "chunksizes", zlib=True, complevel=1))
    rechunk = "ncks -h -O --cnk_dmn time,400 --cnk_dmn lat,8 --cnk_dmn lon,30 maps.nc"
    run(f"{rechunk} one.zarr -t 1; {rechunk} small.zarr --memory 64M; {RANKS} {rechunk} ranks.zarr")
    run("diff -r one.zarr small.zarr; diff -r one.zarr ranks.zarr")
    xr.testing.assert_identical(xr.open_zarr("one.zarr", chunks=None).load(), xr.load_dataset("maps.nc"))
    run("ncks -h one.zarr copy.zarr; diff -r one.zarr/tas/c copy.zarr/tas/c")

    peer("ncks -O -3 -G : -v name,tas in.nc classic.nc || ncks -O -3 -v tas in.nc classic.nc")
    for command in OPERATORS[1:]:
        run(command.replace("@", "classic.nc").replace("-w gw", "") + "; rm -rf out.zarr")
        run(command.replace("@", "classic.nc").replace("-w gw", "").replace("out.nc", "out.zarr"))
        got = xr.open_zarr("out.zarr", decode_times=False, decode_timedelta=False, chunks=None).load()
        xr.testing.assert_equal(got, xr.load_dataset("out.nc", decode_times=False, decode_timedelta=False))


def replacing():
    model().to_netcdf("in.nc")
    run(
        "ncks in.nc a.zarr; cp -r a.zarr before; mkdir mine.zarr; touch mine.zarr/thesis file.zarr; ln -s a.zarr link.zarr"
    )
    run("cd a.zarr; python3 -m zipfile -c ../a.zip *")
    listing = sorted(os.listdir())
    refused("ncks in.nc a.zarr", "-O")
    refused("ncks -O in.nc mine.zarr", "not a Zarr store")
    refused("ncks -O in.nc file.zarr", "not a Zarr store")
    refused("ncks -O -3 in.nc a.zarr", "-4")
    refused("ncks -O --zarr-format 2 in.nc b.nc", "--zarr-format")
    refused("ncks in.nc b.zarr.zip", "directory")
    for command in ("ncks -A in.nc a.zarr", "ncatted -a a,global,o,c,b a.zarr", "ncrename -v tas,t a.zip"):
        refused(command, "not edited")
    refused("ulimit -f 8; ncks -O in.nc a.zarr", "a.zarr", "too large")
    run("diff -r a.zarr before; test -e mine.zarr/thesis")
    assert sorted(os.listdir()) == listing

    slow = ["ncap2", "-O", "-t1", "-s", 'defdim("n",2000000000);v=sin(array(0.f,1.f,$n))', "in.nc", "a.zarr"]
    with subprocess.Popen(slow, env=ENVIRONMENT) as process:
        while not list(Path().glob(".ncops-*/v/c")):
            assert process.poll() is None
            time.sleep(0.01)
        process.terminate()
    run("diff -r a.zarr before")
    assert sorted(os.listdir()) == listing

    run("ncks -O -v gw link.zarr link.zarr/; test -L link.zarr")
    assert sorted(os.listdir("a.zarr")) == ["gw", "lat", "zarr.json"] and sorted(os.listdir()) == listing


def hostile():
    def refuses(words, files, name="bad.zarr", flags=""):
        shutil.rmtree("bad.zarr", ignore_errors=True)
        for key, content in ({".zgroup": {"zarr_format": 2}} | files).items():
            path = Path("bad.zarr", key)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        refused(f"ulimit -v 1048576; timeout 60 ncwa -O {flags} {name} out.nc", name, words)

    def array(**changes):
        plain = {"zarr_format": 2, "shape": [1000], "chunks": [1000], "dtype": "<f4", "order": "C", "fill_value": None}
        return {"v/.zarray": plain | changes}

    refuses("along an axis", array(shape=[10**15]))
    refuses("4 PiB", array(shape=[10**9] * 3, chunks=[1] * 3))
    refuses("chunks", array(shape=[10**6] * 2, chunks=[1, 1]))
    refuses("4 GiB", array(shape=[10**5] * 2, chunks=[10**5] * 2))
    refuses("do not fit", array(chunks=[0]))
    refuses("32 dimensions", array(shape=[1] * 1000))
    refuses("too deep", array() | {"v/.zattrs": b'{"a":' + b"[" * 10**6})
    refuses("16 MiB", array() | {"v/.zattrs": b'{"a":[' + b"0," * 10**7 + b"0]}"})
    refuses("64 deep", {"g/" * depth + ".zgroup": {"zarr_format": 2} for depth in range(70)})
    zeros = bytes(64 << 20)
    for codec in (
        numcodecs.Zlib(),
        numcodecs.GZip(),
        numcodecs.Zstd(),
        numcodecs.LZ4(),
        numcodecs.Blosc(),
        numcodecs.BZ2(),
    ):
        bomb = codec.encode(zeros[: 1 << 19])
        refuses("v/0 is damaged or too large", array(compressor=codec.get_config()) | {"v/0": bytes(bomb)})
    refuses("far more than its values", array() | {"v/0": zeros[: 1 << 20]})
    text = array(dtype="|O", filters=[{"id": "vlen-utf8"}]) | {"v/0": b"\xe8\x03\0\0\xff\xff\xff\xff"}
    refuses("end early", text)

    with zipfile.ZipFile("bomb.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for key, content in ({".zgroup": {"zarr_format": 2}} | array()).items():
            archive.writestr(key, json.dumps(content))
        archive.writestr("v/0", zeros)
    refuses("more than", {}, "bomb.zip")
    Path("outside.json").write_text(json.dumps({".zgroup": {"zarr_format": 2}, "../v/.zarray": array()["v/.zarray"]}))
    refuses("outside the store", {}, "outside.json")

    sharded = zarr.open_group("s.zarr", mode="w").create_array("v", data=np.arange(8.0), chunks=(2,), shards=(8,))
    shard = Path("s.zarr/v/c/0")
    assert sharded.shape == (8,)
    whole = shard.read_bytes()
    for damaged, words in [(whole[:20], "truncated"), (whole[:-9] + b"\1" + whole[-8:], "CRC32C")]:
        shard.write_bytes(damaged)
        refused("ncwa -O s.zarr out.nc", "v/c/0", words)
    shard.unlink()
    shard.symlink_to("gone")
    refused("ncwa -O s.zarr out.nc", "leads nowhere")


def references():
    from kerchunk.combine import MultiZarrToZarr
    from kerchunk.netCDF3 import NetCDF3ToZarr

    data = model()
    os.mkdir("data")
    data.to_netcdf("in.nc", unlimited_dims=["time"])
    data.to_netcdf("data/classic.nc", format="NETCDF3_64BIT", unlimited_dims=["time"])
    halves = []
    for half in (0, 1):
        part, name = data.isel(time=slice(24 * half, 24 * half + 24)), f"data/{half}.nc"
        part.to_netcdf(name, encoding=chunked(data, (8, 5, 16), "chunksizes", zlib=True))
        halves.append(kerchunked(os.path.abspath(name)))
    joined = MultiZarrToZarr(halves, concat_dims=["time"], identical_dims=["lat", "lon", "gw", "height"]).translate()
    Path("data/joined.json").write_text(json.dumps(joined))
    Path("data/classic.json").write_text(json.dumps(NetCDF3ToZarr("data/classic.nc").translate()["refs"]))
    templated = json.dumps(joined | {"templates": {"u": "."}}).replace(os.path.abspath("data"), "{{u}}")
    Path("data/beside.json").write_text(templated)
    for command in OPERATORS[:3]:
        agree(command, "in.nc", "data/joined.json", "data/classic.json", "data/beside.json")

    run("mkdir job; ncks in.nc data/a.zarr; cp -r data/a.zarr data/leak.zarr; mv data/leak.zarr/tas/c/0/0/0 secret")
    os.symlink(os.path.abspath("secret"), "data/leak.zarr/tas/c/0/0/0")
    shutil.copy("data/0.nc", "secret.nc")
    for name, target in [("leak", os.path.abspath("secret.nc")), ("url", "http://127.0.0.1:1/0.nc")]:
        Path(f"data/{name}.json").write_text(json.dumps(joined).replace(os.path.abspath("data/0.nc"), target))
    confined = "cd job; echo 'ncra -O {} mean.zarr' > script; ncrun --confine ../data script"
    run("ncra data/leak.zarr free.nc; ncra -O data/leak.json free.nc")
    run(confined.format("../data/a.zarr") + "; cd ..;" + confined.format("../data/joined.json"))
    for name in ("../data/leak.zarr", "../data/leak.json", "../data/url.json", "http://127.0.0.1:1/0.nc"):
        refused(confined.format(name), "outside the directories")
    os.remove("data/1.nc")
    refused("ncra -O data/joined.json out.nc", "1.nc", "No such file")


main(globals())
