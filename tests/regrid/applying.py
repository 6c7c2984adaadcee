"""Applying maps. Expected values come from NCO, or from numpy with overlaps that are worked out here."""

import json
import os
from pathlib import Path

import netCDF4
import numpy as np
from common import attempt, attribute, axes, dimensions, main, noise, peer, read, refused, run, same, timed, write

LATITUDES, LONGITUDES = np.arange(-82.5, 90, 15), np.arange(0, 360, 20.0)
SHAPE, NEW = (len(LATITUDES), len(LONGITUDES)), (5, 8)
MPAS_GAP = -9.99999979021476795361e33


def overlaps(new, old, turn=0):
    """The share of each new interval that each old one covers."""
    shifts = [-turn, 0, turn] if turn else [0]
    parts = [np.minimum(new[1:, None], old[1:] + it) - np.maximum(new[:-1, None], old[:-1] + it) for it in shifts]
    return sum(part.clip(0) for part in parts) / np.diff(new)[:, None]


def matrix(new=NEW):
    sines = [np.sin(np.radians(np.linspace(-90, 90, rows + 1))) for rows in (new[0], SHAPE[0])]
    edges = [(np.arange(columns + 1) - 0.5) * 360 / columns for columns in (new[1], SHAPE[1])]
    return np.kron(overlaps(*sines), overlaps(*edges, 360))


def product(values, new=NEW):
    planes = np.nan_to_num(np.asarray(values, float)).reshape(*np.shape(values)[:-2], -1)
    return (planes @ matrix(new).T).reshape(*planes.shape[:-1], *new)


def mean(values, weights=1.0, least=1e-9, new=NEW):
    cover = product(np.isfinite(values) * weights, new)
    return np.where(cover > least, product(values * weights, new) / cover, np.nan)


def make_map():
    write("grid.nc", axes(LATITUDES, LONGITUDES) | {"x": ("lat lon", np.zeros(SHAPE), {})})
    run(f"ncremap -s grid.nc -G latlon={NEW[0]},{NEW[1]} -m map.nc")


def gridded(path="in.nc", compressed=False, **variables):
    """A variable is its values, or those with its attributes. Its dimensions follow from its rank."""
    entries = axes(LATITUDES, LONGITUDES)
    for name, entry in variables.items():
        values, attributes = entry if isinstance(entry, tuple) else (entry, {})
        entries[name] = (["lat lon", "time lat lon", "time lev lat lon"][values.ndim - 2], values, attributes)
        entries |= timed(range(len(values))) if values.ndim > 2 else {}
    write(path, entries, compressed)


def layout(path):
    with netCDF4.Dataset(path) as file:
        return {name: (variable.dimensions, variable.dtype) for name, variable in file.variables.items()}


def as_mesh(source, target, side):
    """The same map with one grid as a list of cells."""
    count = int(np.prod(SHAPE if side == "src" else NEW))
    peer(f"ncap2 -O -s '{side}_grid_dims(0)={count}' {source} wide.nc; ncks -O -d {side}_grid_rank,0 wide.nc {target}")


def like_nco():
    values, counts = noise((3, 2, *SHAPE), gaps=0), np.random.default_rng(5).integers(0, 9999, SHAPE, "i4")
    gridded(tas=values, gappy=noise((3, *SHAPE), gaps=0.4), count=counts, precise=values[:, 0].astype(float))
    peer("ncrename -d lat,latitude -v lat,latitude -d lon,longitude -v lon,longitude in.nc")
    peer("ncremap -t 1 -r 0 -G latlon=5,8#lat_typ=cap -m map.nc in.nc theirs.nc")
    as_mesh("map.nc", "mesh.nc", "dst")
    renamed = "--rgr lat_dmn_nm=y --rgr lon_dmn_nm=x --rgr lat_nm_out=a --rgr lon_nm_out=b"
    for command in [
        "ncremap -t 1 -r 0 -m map.nc",
        "ncks -O -t 1 --rnr=0.7 --map=map.nc",
        "ncremap -t 1 --rnr_thr=none --map=map.nc -v gappy",
        f"ncks -O -t 1 --rnr=0 --map=map.nc {renamed}",
        "ncremap -t 1 --preserve=mean --d2f --msk_out=inside -m mesh.nc",
    ]:
        peer(f"{command} in.nc theirs.nc")
        run(f"{command} in.nc out.nc")
        assert layout("out.nc") == layout("theirs.nc"), f"{command}\n{layout('out.nc')}\n{layout('theirs.nc')}"
        for name in layout("out.nc"):
            same(read(name), read(name, "theirs.nc"), f"{command}: {name}", 1e-6)


def cover():
    make_map()
    values = noise((5, *SHAPE), gaps=0.5)
    values[1, :6], values[2] = np.nan, 300
    gridded(tas=values)
    for flags, want in [
        ("", mean(values)),
        ("-r 0.5", mean(values, least=0.5 - 1e-9)),
        ("-r 1", mean(values, least=1 - 1e-9)),
        ("--rnr_thr=none", np.where(np.isnan(mean(values)), np.nan, product(values))),
        ("--preserve=integral", np.where(np.isnan(mean(values)), np.nan, product(values))),
    ]:
        for how in ["-m map.nc", "-G latlon=5,8"]:
            run(f"ncremap {how} {flags} in.nc out.nc")
            same(read("tas"), want, f"{how} {flags}")
    marked = np.where(np.isnan(values), 1e20, values).astype("f4")
    packed = np.where(np.isnan(values), -1, np.round(values * 100)).astype("i4")
    gridded(
        marked=(marked, {"missing_value": marked.max()}), packed=(packed, {"missing_value": -1, "scale_factor": 0.01})
    )
    with netCDF4.Dataset("in.nc", "a") as file:
        file.createVariable("nans", "f4", ("time", "lat", "lon"))[...] = values
    run("ncks -O --map=map.nc in.nc out.nc")
    for name in ["marked", "nans", "packed"]:
        same(read(name), mean(values), name, 2e-5)
    assert attribute("packed", "scale_factor") is None
    values[0, 3, 4] = 999
    gridded(tas=(values, {"valid_max": np.float32(400)}))
    for command, heeded in [
        ("ncremap", np.where(values > 400, np.nan, values)),
        ("ncremap --as-stored", values),
        ("NCOPS_AS_STORED=1 ncremap", values),
    ]:
        run(f"{command} -m map.nc in.nc out.nc; ncatted -a valid_max,,d,, out.nc")
        same(read("tas"), mean(heeded), command)

    gridded(one=np.full(SHAPE, 300.0), tas=noise(SHAPE, gaps=0).astype(float))
    run("ncremap -g r50x31 in.nc out.nc")
    assert np.abs(read("one") / 300 - 1).max() < 1e-14
    areas = np.outer(np.diff(np.sin(np.radians(np.linspace(-90, 90, SHAPE[0] + 1)))), np.full(SHAPE[1], np.radians(20)))
    assert abs((read("tas") * read("area")).sum() / (read("tas", "in.nc") * areas).sum() - 1) < 1e-12
    run("ncks -O -d lat,0.,90. in.nc north.nc; ncremap -G latlon=6,8 north.nc out.nc")
    assert np.isnan(read("one")[:3]).all() and attribute("one", "_FillValue") is not None
    same(read("one")[3:], np.full((3, 8), 300))
    run("ncremap --no_add_fll -G latlon=6,8 north.nc out.nc")
    assert (read("one")[:3] == 0).all()
    refused("ncremap -r 1.5 -m map.nc in.nc out.nc", "--rnr_thr", "0 to 1")
    refused("ncks -O --rgr lat_name=y --map=map.nc in.nc out.nc", "lat_name")
    refused("ncks -O --rnr=0.5 in.nc out.nc", "--map")


def layouts():
    make_map()
    for records, levels, compressed in [(1, 1, False), (3, 1, True), (2, 3, False), (5, 7, True), (37, 2, False)]:
        values = noise((records, levels, *SHAPE), seed=records)
        gridded(tas=values, compressed=compressed)
        for order in ["time,lev,lat,lon", "time,lon,lat,lev", "time,lat,lev,lon"]:
            run(f"ncpdq -O -a {order} in.nc turned.nc; ncks -O --map=map.nc turned.nc out.nc")
            assert dimensions("tas") == ("time", "lev", "lat", "lon")
            same(read("tas"), mean(values), f"{records} {levels} {order}")
    run("ncks -O -4 -L 1 --cnk_dmn lat,2 --cnk_dmn lon,3 --cnk_dmn time,5 -d time,1,,3 --map=map.nc in.nc out.nc")
    same(read("tas"), mean(values[1::3]))
    # Large enough to be done in bands.
    gridded(tas=values[:18, 0])
    run("ncremap -G latlon=300,450 in.nc out.nc")
    same(read("tas"), mean(values[:18, 0], new=(300, 450)))


def alignment():
    make_map()
    values = noise((2, *SHAPE))
    gridded(tas=values)
    run("ncpdq -O -a -lat in.nc falling.nc; ncks -O -d lon,-180.,170. falling.nc other.nc")
    assert read("lon", "other.nc")[0] == -180
    x, y = np.meshgrid(read("lon", "other.nc"), read("lat", "other.nc"))
    points = {"nav_lat": ("y x", y, {"units": "degrees_north"}), "nav_lon": ("y x", x, {"units": "degrees_east"})}
    write("points.nc", points | {"tas": ("time y x", read("tas", "other.nc"), {"coordinates": "nav_lat nav_lon"})})
    write("bare.nc", {"tas": ("time y x", values, {})})
    write("cells.nc", {"tas": ("time nCells", values.reshape(2, -1), {})})
    for name in ["falling", "other", "points", "bare", "cells"]:
        run(f"ncremap -m map.nc {name}.nc out.nc")
        same(read("tas"), mean(values), name)
        assert dimensions("nav_lat") is None
    # The output keeps the dimensions y and x, and meets a file that has other names and another order.
    run("ncremap -a nearest -d in.nc points.nc same.nc; ncwa -O -a time same.nc mean.nc")
    for first, second, sign in [("falling", "mean", 1), ("mean", "falling", -1)]:
        run(f"ncdiff -O -v tas {first}.nc {second}.nc out.nc")
        same(read("tas") + 300, (sign * (values - np.nanmean(values, 0)))[:, ::-sign] + 300, first)
        assert read("lat").tolist() == LATITUDES[::-sign].tolist() and dimensions("lat")[0] == dimensions("tas")[1]
    run("ncrename -d lat,latitude -v lat,latitude falling.nc long.nc; ncdiff -O -v tas mean.nc long.nc out.nc")
    same(read("tas") + 300, np.nanmean(values, 0) - values + 300)
    assert read("latitude").tolist() == LATITUDES.tolist() and dimensions("tas")[1] == "latitude"
    run("ncremap --as-stored -m map.nc falling.nc out.nc")
    same(read("tas"), mean(values[:, ::-1]))
    run("ncap2 -O -s 'lat=lat/2' in.nc narrow.nc; ncap2 -O -s 'nav_lat=nav_lat/2' points.nc strayed.nc")
    refused("ncremap -m map.nc narrow.nc out.nc", "narrow.nc", "tas", "lat", "not in the cell")
    refused("ncremap -m map.nc strayed.nc out.nc", "strayed.nc", "tas", "lies at")
    refused("ncks -O -d lat,0,5 --map=map.nc in.nc out.nc", "6 x 18", "12 x 18")
    refused("ncks -O -d y,0,5 --map=map.nc bare.nc out.nc", "12 x 18")
    refused("ncremap -g r36x18 bare.nc out.nc", "bare.nc", "longitude")
    write("odd.nc", {"p": ("p", LATITUDES, {}), "q": ("q", LONGITUDES, {}), "tas": ("time p q", values, {})})
    run("ncremap -G latlon=5,8 -R '--rgr lat_nm=p --rgr lon_nm=q' odd.nc out.nc")
    same(read("tas"), mean(values))
    two = {"y": ("y", LATITUDES, {"units": "degrees_north"}), "x": ("x", LONGITUDES, {"units": "degrees_east"})}
    write("two.nc", two | axes([0, 9], [0, 9]) | {"tas": ("time y x", values, {}), "pr": ("lat lon", np.eye(2), {})})
    assert "stays as it is" in run("ncremap -m map.nc two.nc out.nc")
    same(read("tas"), mean(values))
    assert read("lat_old").tolist() == [0, 9]
    run("ncremap -g r8x4 two.nc out.nc")
    assert dimensions("pr") == dimensions("tas")[1:] == ("lat", "lon")


def subgrid():
    make_map()
    random = np.random.default_rng(2)
    land = random.random(SHAPE).astype("f4") * (LATITUDES > -20)[:, None]
    values = np.where(land > 0, noise((3, *SHAPE), gaps=0.3), np.nan)
    gridded(tas=values, landfrac=land.astype("f4"), landmask=(land > 0).astype("i4"), area=np.ones(SHAPE))
    run("ncks -O -v landfrac in.nc land.nc; ncks -O -v tas in.nc alone.nc")
    for command in [
        "-P elm in.nc",
        "-P sgs -v tas in.nc",
        "--sgs_frc=landfrac in.nc",
        "--sgs_frc=land.nc/landfrac alone.nc",
    ]:
        run(f"ncremap -m map.nc {command} out.nc")
        same(read("tas"), mean(values, land), command)
    run("ncremap -m map.nc -P clm --preserve=integral in.nc out.nc")
    same(read("landfrac"), product(land))
    same(read("landmask"), product(land) > 0)
    same(np.nan_to_num(read("tas")) * read("landfrac"), product(values * land))
    same(read("area").sum(), 4 * np.pi * 6371.22**2)
    assert "--sgs_frc=landfrac" in run("ncremap -m map.nc in.nc out.nc")
    refused("ncremap -m map.nc -P elm alone.nc out.nc", "landfrac", "--sgs_frc")
    run("ncpdq -O -a -lat land.nc land.nc")
    refused("ncremap -m map.nc --sgs_frc=land.nc/landfrac alone.nc out.nc", "land.nc", "lat")

    ice = (random.random((3, *SHAPE)) * 100 * (random.random((3, *SHAPE)) < 0.6)).astype("f4")
    gridded(hi=noise((3, *SHAPE), gaps=0), aice=(ice, {"units": "%"}))
    run("ncremap -m map.nc -P cice -r 0.3 in.nc out.nc")
    same(read("hi"), mean(read("hi", "in.nc"), ice / 100, 0.3))
    same(read("aice"), product(ice))


def kinds():
    make_map()
    random = np.random.default_rng(3)
    codes, angles = random.choice([1, 4, 9], SHAPE).astype("i2"), random.normal(0, 30, SHAPE) % 360
    gridded(
        soil=(codes, {"flag_values": np.array([1, 4, 9], "i2"), "flag_meanings": "a b c"}),
        wind=(angles, {"standard_name": "wind_from_direction", "units": "degree"}),
        people=np.full(SHAPE, 10.0),
        areacella=(np.full(SHAPE, 2.0), {"standard_name": "cell_area", "units": "m2"}),
    )
    with netCDF4.Dataset("in.nc", "a") as file:
        file.createVariable("zonal", "f4", ("lat",))[...] = 1
    assert "zonal is left out" in run("ncremap -x people -m map.nc in.nc out.nc")
    covers = np.round([product(codes == code) for code in (1, 4, 9)], 9)
    same(read("soil"), np.array([1, 4, 9])[covers.argmax(0)])
    assert attribute("soil", "flag_meanings") == "a b c"
    want = np.degrees(np.arctan2(product(np.sin(np.radians(angles))), product(np.cos(np.radians(angles)))))
    assert np.abs((read("wind") - want + 180) % 360 - 180).max() < 1e-9
    same(read("people").sum(), 10 * np.prod(SHAPE), tolerance=1e-12)
    same(read("areacella").sum(), 2 * np.prod(SHAPE), tolerance=1e-12)


def workflows():
    make_map()
    as_mesh("map.nc", "mesh.nc", "src")
    values, ice = noise((2, 3, *SHAPE), gaps=0.3).astype(float), np.random.default_rng(4).random((2, *SHAPE))
    stored = np.nan_to_num(values, nan=MPAS_GAP).reshape(2, 3, -1)
    variables = {
        "temperature": ("Time nCells nVertLevels", stored.transpose(0, 2, 1), {}),
        "thickness": ("Time nCells", stored[:, 0], {}),
        "timeMonthly_avg_iceAreaCell": ("Time nCells", ice.reshape(2, -1), {}),
        "normalVelocity": ("Time nEdges nVertLevels", np.ones((2, 7, 3)), {}),
    }
    write("in.nc", variables, record="Time")
    common = "-7 --dfl_lvl=1 --no_stdin --no_cll_msr --no_frm_trm"
    names = "--rgr lat_nm_out=lat --rgr lon_nm_out=lon --rgr lat_dmn_nm=lat --rgr lon_dmn_nm=lon"
    for flags, name, want in [
        # e3sm_to_cmip
        (f"-P mpasocean {common} --no_permute --rnr_thr=0.05 --map=mesh.nc", "temperature", mean(values, least=0.05)),
        (f"-P mpasseaice {common} --rnr_thr=0.0 --map=mesh.nc", "thickness", mean(values[:, 0], ice)),
        # MPAS-Analysis, through pyremap
        (
            f"-m mesh.nc --vrb=1 -P mpas --mpa_flg --add_fill_value -v temperature -R '--renormalize=0.01 {names}'",
            "temperature",
            mean(values, least=0.01),
        ),
        ("-a trbilin -m mesh.nc -P mpaso --d2f -p bck -j 4 -U -u x -n '-O --no_tmp_fl'", "temperature", mean(values)),
    ]:
        run(f"ncremap {flags} in.nc out.nc")
        same(read(name), want, flags)
    assert dimensions("normalVelocity") == ("Time", "nVertLevels", "nEdges")
    assert layout("out.nc")["normalVelocity"][1] == layout("out.nc")["temperature"][1] == np.float32
    run("ncremap -P mwf -s grid.nc -g r8x4 --nm_src=a --nm_dst=b --dt_sng=1 --alg_lst=ncoaave,esmfbilin")
    assert len(list(Path().glob("map_?_to_?_*.1.nc"))) == 4
    refused("ncremap -a patch -g r8x4 grid.nc out.nc", "patch", "bilinear")
    refused("ncremap -P eamm -m map.nc grid.nc out.nc", "eamm", "mpaso")
    refused("ncremap -W '--pole none' -g r8x4 grid.nc out.nc", "--pole")
    refused("ncremap -n '--mk_rec_dmn lat' -g r8x4 grid.nc out.nc", "-n", "--mk_rec_dmn")


def files():
    make_map()
    os.mkdir("in")
    values = {name: noise(SHAPE, seed) for seed, name in enumerate(["a.nc", "b.nc", "c.nc"])}
    for name, tas in values.items():
        gridded(f"in/{name}", tas=tas)
    Path("in/notes.txt").write_text("")
    for at, (command, names) in enumerate(
        [
            ("ncremap -m map.nc -O OUT in/*.nc", "a.nc b.nc c.nc"),
            ("ncremap -m map.nc -O OUT in/a.nc in/b.nc", "a.nc b.nc"),
            ("ls in/[ab].nc | ncremap -m map.nc -O OUT", "a.nc b.nc"),
            ("ncremap -m map.nc -I in -O OUT", "a.nc b.nc c.nc"),
            ("ncremap -m map.nc -I in -i c.nc -O OUT", "c.nc"),
            ("ncremap -m map.nc -O OUT in/b.nc b.nc", "b.nc"),
            ("ncremap -G latlon=5,8 -g new.nc -m made.nc -i in/a.nc -O OUT -o a.nc", "a.nc"),
        ]
    ):
        run(command.replace("OUT", f"out/{at}"))
        assert sorted(os.listdir(f"out/{at}")) == names.split(), command
        for name in names.split():
            same(read("tas", f"out/{at}/{name}"), mean(values[name]), command)
    same(read("S", "made.nc"), read("S", "map.nc"))
    assert read("grid_dims", "new.nc").tolist() == [8, 5]
    refused("cd in; ncremap -m ../map.nc a.nc", "a.nc", "-O")
    refused("ncremap -m map.nc -I in -O ./in/../in", "a.nc", "-O")
    refused("ncremap -m map.nc -O x in/a.nc in/b.nc out/0/a.nc", "x/a.nc")
    refused("ncremap -g r8x4 -m in/a.nc in/a.nc o.nc", "in/a.nc", "another name")
    refused("ncremap -m map.nc -O none in/a.nc in/b.nc in/absent.nc", "absent.nc")
    assert not list(Path("none").glob("*"))
    same(read("tas", "in/a.nc"), values["a.nc"])


def everywhere():
    make_map()
    values = noise((40, 3, *SHAPE))
    values[20:] = np.nan_to_num(values[20:], nan=280)
    gridded(tas=values.astype(float))
    results = []
    for command in [
        "ncremap -t 1",
        "ncremap -t 3 --memory 40M",
        "ncremap -4 -n '--cnk_dmn time,1 --cnk_dmn lev,1'",
        "mpirun --allow-run-as-root --oversubscribe -n 2 ncremap",
    ]:
        run(f"{command} -g r90x45 in.nc out.nc")
        results.append(read("tas"))
        assert np.array_equal(results[0], results[-1], equal_nan=True), command
    report = json.loads(attempt("ncremap --dry-run=json -g r90x45 -m dry.nc -O dry in.nc").stdout)
    assert report and not Path("dry").exists() and not Path("dry.nc").exists()
    Path("job.sh").write_text(
        "set -e\nncks -O -d time,0 in.nc first.nc\nncremap -G latlon=5,8 -m new.nc -O rgr first.nc\n"
        "ncremap -m new.nc in.nc all.nc\nncra -O all.nc mean.nc\nncdiff -O rgr/first.nc mean.nc out.nc\nrm first.nc all.nc\n"
    )
    run("ncrun --strict job.sh")
    same(read("tas"), mean(values[0]) - np.nanmean(mean(values), 0))


main(globals())
