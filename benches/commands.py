"""Generates commands of every operator on the benchmarks' inputs, for judging predictions."""

import random
from collections.abc import Callable

# Each series has `v0` or, in the history files, `v3` on time, latitude and longitude.
SERIES = [
    "daily/*.nc", "daily/00001.nc", "archive.nc", "cube.nc", "cube_x10.nc", "doubles.nc", "packed.nc", "era.nc",
    "chunks_across.nc", "chunks_4m.nc", "records_zip.nc", "history/*.nc", "history_zip/*.nc",
]  # fmt: skip
SINGLE = [name for name in SERIES if "*" not in name and name != "cube_x10.nc"]
ANY = [*SINGLE, "model/00000.nc", "model_zip.nc", "images/00001.nc"]
DAILY = ["daily/*.nc", "daily/00002.nc", "archive.nc", "records_zip.nc", "cube_x10.nc"]
PAIRS = ["model/*.nc", "images/0000[01].nc", "history/0000[01].nc", *(f"{name} {name}" for name in SINGLE)]
STATISTICS = ["avg", "avg", "min", "max", "ttl", "rms", "std", "var"]


def generate(seed: int, count: int) -> list[str]:
    """Distinct commands, which lack only their output."""
    pick = random.Random(seed).choice

    def threads() -> str:
        return pick(["", "", "-t 1"])

    def slab() -> str:
        return pick(["", "", "", "-d lat,-30.,30.", "-d lon,0.,90.", "-d lon,,,2", "-d lat,10.,80. -d lon,200.,340."])

    def storage() -> str:
        return pick(["", "", "-6", "-4 -L 0", "-4 -L 1"])

    makers: list[Callable[[], str]] = [
        lambda: f"ncra -y {pick(STATISTICS)} {slab()} {pick(SERIES)}",
        lambda: f"ncwa -y {pick(STATISTICS)} {pick(['', '-w gw'])} -a {pick(['lat,lon', 'lon', 'lat'])} {pick(ANY)}",
        lambda: f"ncks {storage()} {slab()} {pick(ANY)}",
        lambda: f"ncrcat {slab()} {pick(['daily/*.nc', 'history/*.nc', 'history_zip/*.nc', 'files/*.nc'])}",
        lambda: f"ncbo -y {pick(['sbt', 'add', 'dvd'])} {slab()} {pick(PAIRS)}",
        lambda: f"ncflint -w 0.3,0.7 {slab()} {pick(PAIRS)}",
        lambda: f"nces -y {pick(STATISTICS)} {slab()} {pick(['images/*.nc', 'model/*.nc', 'cube.nc doubles.nc'])}",
        lambda: f"ncpdq {pick(['-a lon,lat', '-a -lat', '-P all_new'])} {storage()} {pick(ANY)}",
        lambda: f"ncap2 -v -s '{pick(['a=v0*2+1', 'a=sqrt(v0*v0+1)', 'a=log(v0)', 'a=v0.avg($lon)'])}' {pick(SINGLE)}",
        lambda: f"ncra --by {pick(['year', 'month', 'month-of-year'])} -y {pick(STATISTICS)} {slab()} {pick(DAILY)}",
        lambda: f"ncra -y {pick(['p90', 'median', 'slope'])} {slab()} {pick(DAILY)}",
        lambda: f"ncra -L 0 {pick(['--anomaly month-of-year', '--running 11', '--detrend'])} {slab()} {pick(DAILY)}",
        lambda: f"ncremap -g {pick(['r360x180', 'r144x72'])} {pick(['cube.nc', 'doubles.nc', 'chunks_4m.nc'])}",
        lambda: f"nctoe -v v0 {pick(['--threshold 290', '--index mean'])} {slab()} daily/*.nc",
    ]
    commands: dict[str, None] = {}
    while len(commands) < count:
        operator, *words = pick(makers)().split()
        commands[" ".join([operator, *threads().split(), *words])] = None
    return list(commands)
