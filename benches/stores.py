"""Times Zarr, HTTP and S3 beside xarray with dask and fsspec, and counts what each asks of the servers."""

import os
import shlex
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import boto3
import h5py
import numpy as np
import servers
import xarray as xr
from inputs import temperatures
from timing import CORES, Measure, arguments, measure, shell, table_head, table_row, warm

DAYS, ROWS, COLUMNS = 30 * 365, 96, 144
TILES = (73, 24, 36)
LATENCY = 0.05
OPEN = "import sys,xarray as xr,dask;dask.config.set(num_workers={});d=xr.open_dataset({},decode_times=False,{});"
AREA = "d[['tas']].weighted(d.gw).mean(['lat','lon'])"
REGION = "(r:=d.sel(lat=slice(10,50),lon=slice(100,170)))[['tas']].weighted(r.gw).mean(['lat','lon'])"
SERIES = {"time": DAYS, "lat": 8, "lon": 12}
BLOSC = "__import__('zarr').codecs.BloscCodec(cname='lz4',shuffle='shuffle')"


def ensure(data: Path) -> None:
    """Thirty years of daily maps: a smooth field with a season and noise."""
    if (data / "done").exists():
        return
    shutil.rmtree(data, ignore_errors=True)
    data.mkdir(parents=True)
    lat, random = np.linspace(-89, 89, ROWS), np.random.default_rng(3)
    season = np.float32(-10) * np.cos(np.arange(DAYS, dtype="f4") * np.float32(2 * np.pi / 365))[:, None, None]
    run = xr.Dataset(
        {
            "tas": (("time", "lat", "lon"), temperatures(random, [DAYS, ROWS, COLUMNS]) + season, {"units": "K"}),
            "gw": ("lat", np.cos(np.radians(lat))),
        },
        {
            "time": ("time", np.arange(DAYS) + 0.5, {"units": "days since 1980-01-01", "calendar": "noleap"}),
            "lat": ("lat", lat, {"units": "degrees_north"}),
            "lon": ("lon", np.arange(COLUMNS) * 2.5, {"units": "degrees_east"}),
        },
    )
    for version in (2, 3):
        run.to_zarr(data / f"{version}.zarr", zarr_format=version, encoding={"tas": {"chunks": (73, ROWS, COLUMNS)}})
    run.to_zarr(data / "tiles.zarr", encoding={"tas": {"chunks": TILES}})
    deflated = {"zlib": True, "complevel": 1, "shuffle": True}
    run.to_netcdf(data / "tiles.nc", encoding={"tas": deflated | {"chunksizes": TILES}})
    run.to_netcdf(data / "maps.nc", encoding={"tas": deflated | {"chunksizes": (1, ROWS, COLUMNS)}})
    run.to_netcdf(data / "plain.nc", format="NETCDF3_64BIT", unlimited_dims=["time"])
    (data / "done").touch()


def files_of(path: Path) -> Iterator[Path]:
    return iter([path]) if path.is_file() else filter(Path.is_file, path.rglob("*"))


class Bench:
    def __init__(self, args: Any) -> None:
        self.args, self.data = args, args.data / "stores"

    def time(self, command: str, output: str, source: str) -> Measure:
        def prepare() -> None:
            shell(f"rm -rf {output}", self.args.bin, self.data)
            warm(files_of(self.data / source))

        return measure(command, self.args.bin, self.data, prepare)

    def xarray(self, source: str, name: str, ways: list[str], work: str, output: str) -> tuple[Measure, str]:
        """The quickest of the `ways` to open `name` and of the numbers of threads, with its command."""
        threads = [CORES, 16] if "://" in name else [CORES]
        programs = [OPEN.format(count, name, way) + work.format(output) for way in ways for count in threads]
        commands = [f"{sys.executable} -W ignore -c {shlex.quote(program)}" for program in programs]
        return min((self.time(command, output, source), command) for command in commands)

    def values(self, name: str) -> Any:
        return xr.open_dataset(self.data / name, decode_times=False).tas.values.squeeze()

    def local(self) -> None:
        table_head(["Local", "ncops s", "xarray s", "Times", "ncops MB", "xarray MB"])
        rows = [
            (f"{label}, Zarr {version}", command, f"{version}.zarr", ["chunks={}"], work + ".to_netcdf('{}')", "nc")
            for version in (2, 3)
            for label, command, work in [
                ("Area mean", "ncwa -w gw -a lat,lon", AREA),
                ("Time mean", "ncra", "d.tas.mean('time')"),
            ]
        ]
        sides = " ".join(f"--cnk_dmn {name},{side}" for name, side in SERIES.items())
        rechunk = f"d[['tas']].drop_encoding().chunk({str(SERIES).replace('{', '{{').replace('}', '}}')})"
        for source in ("maps.nc", "plain.nc"):
            for label, flags, encoding in [
                ("each with its default codec", "", ""),
                ("both with Blosc", "", f",encoding=dict(tas=dict(compressors=[{BLOSC}]))"),
                ("both with Zstandard", "--cmp zstd", ""),
            ]:
                command, work = f"ncks --memory 256M {sides} {flags}", rechunk + ".to_zarr('{}'" + encoding + ")"
                rows.append((f"{source} to series, {label}", command, source, ["chunks=dict(time=365)"], work, "zarr"))
        for label, command, source, ways, work, ending in rows:
            if self.args.only and not any(word in label for word in self.args.only):
                continue
            ours = self.time(f"{command} -v tas {source} ours.{ending}", f"ours.{ending}", source)
            theirs, _ = self.xarray(source, repr(source), ways, work, f"theirs.{ending}")
            np.testing.assert_allclose(self.values(f"ours.{ending}"), self.values(f"theirs.{ending}"), rtol=1e-5)
            times = [f"{ours.seconds:.2f}", f"{theirs.seconds:.2f}", f"{theirs.seconds / ours.seconds:.1f}"]
            table_row([label, *times, f"{ours.megabytes:.0f}", f"{theirs.megabytes:.0f}"])

    def needed(self, source: str) -> int:
        """The stored bytes of the chunks that the region touches: two rows of one column of tiles."""
        tiles = [(time, row, 1) for time in range(DAYS // TILES[0]) for row in (2, 3)]
        if source.endswith(".zarr"):
            return sum((self.data / source / "tas/c" / "/".join(map(str, tile))).stat().st_size for tile in tiles)
        with h5py.File(self.data / source) as file:
            corners = [tuple(np.multiply(tile, TILES)) for tile in tiles]
            return sum(file["tas"].id.get_chunk_info_by_coord(corner).size for corner in corners)

    def remote(self, label: str, source: str, url: str, proxy: servers.Proxy, name: str, ways: list[str]) -> None:
        command = f"ncwa -h -O -w gw -a lat,lon -d lat,10.,50. -d lon,100.,170. -v tas {url}"
        ours = self.time(f"{command} ours.nc", "ours.nc", source)
        theirs, peer = self.xarray(source, name, ways, REGION + ".to_netcdf('{}')", "theirs.nc")
        np.testing.assert_allclose(self.values("ours.nc"), self.values("theirs.nc"), rtol=1e-5)
        counts = []
        for counted in (f"{command} ours.nc", peer):
            proxy.reset()
            shell(counted, self.args.bin, self.data)
            counts += [len(proxy.requests), f"{proxy.bytes / self.needed(source):.2f}"]
        proxy.reset(servers.one_in_ten())
        faulty = self.time(f"{command} faulty.nc", "faulty.nc", source)
        assert self.values("faulty.nc").tobytes() == self.values("ours.nc").tobytes(), "faults changed the result"
        times = [f"{ours.seconds:.2f}", f"{theirs.seconds:.2f}", f"{theirs.seconds / ours.seconds:.1f}"]
        table_row([label, *times, *counts, f"{faulty.seconds:.2f}, the same bits"])

    def served(self) -> None:
        counts = [f"{who} {what}" for who in ("ncops", "xarray") for what in ("requests", "bytes / needed")]
        table_head(
            [
                f"A region's mean, {LATENCY * 1000:.0f} ms a request",
                "ncops s",
                "xarray s",
                "Times",
                *counts,
                "ncops s, 1 in 10 failing",
            ]
        )
        with servers.nginx(self.data) as port:
            proxy = servers.Proxy(port, LATENCY)
            url = f"{proxy.url}/tiles.nc"
            name = f"__import__('fsspec').open({url!r}).open()"
            self.remote("netCDF-4 over HTTP", "tiles.nc", url, proxy, name, ["engine='h5netcdf',chunks={}"])
        with servers.moto() as port:
            os.environ.update(AWS_ACCESS_KEY_ID="bench", AWS_SECRET_ACCESS_KEY="bench", AWS_DEFAULT_REGION="us-east-1")
            storage = boto3.client("s3", endpoint_url=f"http://{servers.HOST}:{port}")
            storage.create_bucket(Bucket="data")
            for path in files_of(self.data / "tiles.zarr"):
                storage.put_object(Bucket="data", Key=str(path.relative_to(self.data)), Body=path.read_bytes())
            proxy = servers.Proxy(port, LATENCY)
            os.environ["AWS_ENDPOINT_URL"] = proxy.url
            url, ways = "s3://data/tiles.zarr", ["engine='zarr',chunks={}", "engine='zarr',chunks=None"]
            self.remote("Zarr 3 on S3", "tiles.zarr", url, proxy, repr(url), ways)


def main() -> None:
    bench = Bench(arguments(__doc__).parse_intermixed_args())
    ensure(bench.data)
    environment = servers.isolated(dict(os.environ), bench.data)
    os.environ.clear()
    os.environ.update(environment)
    bench.local()
    if not bench.args.only or "region" in bench.args.only:
        print()
        bench.served()
    shell("rm -rf ours.* theirs.* faulty.nc", bench.args.bin, bench.data)


if __name__ == "__main__":
    main()
