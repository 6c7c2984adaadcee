"""Grids, map files and the cache. Expected values come from NCO, ESMF, TempestRemap, CDO and geometry."""

import os
import re
import shutil
from pathlib import Path

import netCDF4
import numpy as np
from common import attempt, attribute, axes, main, noise, peer, read, refused, run, same, write

NORTH, EAST = {"units": "degrees_north"}, {"units": "degrees_east"}
SCRIP = ["grid_dims", "grid_center_lat", "grid_center_lon", "grid_corner_lat", "grid_corner_lon", "grid_area"]
LATITUDES, LONGITUDES = np.arange(-82.5, 90, 15), np.arange(0, 360, 15.0)
SPHERE = 4 * np.pi


def field(path="in.nc", latitudes=LATITUDES, longitudes=LONGITUDES, gaps=0):
    values = noise((len(latitudes), len(longitudes)), gaps=gaps).astype(float)
    write(path, axes(latitudes, longitudes) | {"x": ("lat lon", values, {})})
    return values


def inputs():
    values = field()
    peer("ncks -O --rgr grid=a.nc --rgr latlon=12,24 in.nc foo.nc")
    peer("ncks -O --rgr grid=b.nc --rgr latlon=10,16#lat_typ=gss#lon_typ=180_wst#lat_drc=n2s in.nc foo.nc")
    return values


def product(path, values):
    result = np.zeros(read("frac_b", path).size)
    rows, columns = (read(name, path).astype(int) - 1 for name in ("row", "col"))
    np.add.at(result, rows, read("S", path) * values.ravel()[columns])
    return result


def changed(source, path="changed.nc"):
    shutil.copy(source, path)
    return netCDF4.Dataset(path, "a")


def agree(names, ours, theirs, tolerance=1e-11):
    for name in names:
        same(read(name, ours), read(name, theirs), f"{name} of {ours}", tolerance)


def foreign_maps():
    inputs()
    esmf = "ESMF_RegridWeightGen --no_log -s a.nc -d b.nc -w m.nc -m"
    makers = ["ncks -O --grd_src=a.nc --grd_dst=b.nc --map=m.nc in.nc foo.nc", f"{esmf} conserve", f"{esmf} bilinear"]
    for maker in [*makers, "ncremap -a traave -s a.nc -g b.nc -m m.nc"]:
        peer(f"rm -f m.nc; {maker}; ncks -O --map=m.nc --rnr_thr=0 in.nc nco.nc")
        run("ncks -O --map=m.nc in.nc out.nc")
        agree(["lat", "lat_bnds", "lon_bnds", "gw"] if maker in makers else ["lat"], "out.nc", "nco.nc")
        same(read("x"), product("m.nc", read("x", "in.nc")).reshape(10, 16) / row_sums("m.nc"), maker, 1e-12)
        assert ("conservative: no" in attempt("ncks --chk_map m.nc").stdout) == ("bilinear" in maker), maker
    with changed("m.nc") as file:
        for name in ["xv_b", "yv_b", "area_b"]:
            file[name][:] = np.zeros(file[name].shape)
    run("ncks -O --map=changed.nc in.nc out.nc")
    same(read("gw"), np.polynomial.legendre.leggauss(10)[1], "a map without corners", 1e-12)
    for method, grid in [("con", "global_20"), ("con", "F16"), ("bil", "r20x9"), ("dis", "r20x10")]:
        peer(f"cdo -s gen{method},{grid} in.nc m.nc; cdo -s -b F64 remap,{grid},m.nc in.nc cdo.nc")
        run("ncks -O --map=m.nc in.nc out.nc")
        agree(["x", "lat", "lon"], "out.nc", "cdo.nc")
    peer("cdo -s genbic,r20x10 in.nc bicubic.nc; cdo -s genlaf,r20x10 in.nc largest.nc")
    refused("ncks -O --map=bicubic.nc in.nc out.nc", "bicubic.nc", "4 weights")
    refused("ncks -O --map=largest.nc in.nc out.nc", "largest area")


def row_sums(path):
    return product(path, np.ones(read("frac_a", path).size)).reshape(read("dst_grid_dims", path).astype(int)[::-1])


def normalization():
    values = inputs()
    with netCDF4.Dataset("a.nc", "a") as file:
        file["grid_imask"][::3] = 0
    for kind in ["dstarea", "fracarea"]:
        peer(f"ESMF_RegridWeightGen --no_log -s a.nc -d b.nc -w {kind}.nc -m conserve --norm_type {kind}")
    want = product("dstarea.nc", values)
    with changed("dstarea.nc", "none.nc") as file:
        file["S"][:] = file["S"][:] * file["area_b"][:][file["row"][:] - 1]
        file.normalization = "none"
    # In radians, in no order, and with every entry split in two.
    with netCDF4.Dataset("dstarea.nc") as file:
        parts = {name: (" ".join(it.dimensions), it[:].data, {}) for name, it in file.variables.items()}
    order = np.random.default_rng(1).permutation(2 * parts["S"][1].size) // 2
    parts |= {name: ("n_s", parts[name][1][order], {}) for name in ("row", "col")}
    parts["S"] = ("n_s", parts["S"][1][order] / 2, {})
    for name in [name for name in parts if re.fullmatch("[xy][cv]_[ab]", name)]:
        parts[name] = (parts[name][0], np.radians(parts[name][1]), {"units": "radians"})
    write("shuffled.nc", parts, compressed=True)
    for name in ["dstarea", "fracarea", "none", "shuffled"]:
        run(f"ncks -O --map={name}.nc --rnr_thr=none in.nc out.nc")
        same(read("x").ravel(), want, name, 1e-12)
        same(read("lon"), read("grid_center_lon", "b.nc")[:16], name, 1e-13)


def damage():
    inputs()
    run("ncks --grd_src=a.nc --grd_dst=b.nc --map=m.nc in.nc")
    apply = "ncks -O --map=changed.nc in.nc out.nc"
    for name, value, words in [
        ("row", 161, ["entry 2 of row", "161", "160"]),
        ("col", 0, ["entry 2 of col"]),
        ("col", -5, ["-5"]),
        ("S", np.nan, ["weight 2"]),
        ("S", np.ma.masked, ["weight 2"]),
        ("dst_grid_dims", 11, ["dst_grid_dims", "160"]),
    ]:
        with changed("m.nc") as file:
            file[name][1] = value
        refused(apply, "changed.nc", *words)
    for name in ["S", "row", "col", "yc_b"]:
        peer(f"ncks -O -C -x -v {name} m.nc changed.nc")
        refused(apply, f"lacks the variable {name}")
    peer("ncks -O -C -v S,row,col m.nc changed.nc")
    refused(apply, "holds no grids")
    peer("ncks -O -d n_b,0,99 m.nc changed.nc")
    refused(apply, "100 cells")
    refused("ncks -O --map=in.nc in.nc out.nc", "no weights")
    assert not Path("out.nc").exists()

    peer("ncks -O -d grid_size,0,99 b.nc short.nc; ncks -O -C -v x in.nc bare.nc")
    field("column.nc", longitudes=[10])
    refused("ncremap -g r12x6 column.nc out.nc", "without bounds")
    field("jumbled.nc", [0, 20, 10, 40, 30, 50])
    for grid, word in [
        ("short.nc", "grid_dims"),
        ("bare.nc", "no longitudes"),
        ("jumbled.nc", "no order"),
        ("m.nc", "is a map"),
        ("r360", "r360x180"),
        ("r0x10", "from 1"),
        ("r99999x99999", "cells"),
        ("global_0", "step"),
    ]:
        refused(f"ncremap -g {grid} in.nc out.nc", grid, word)
    for keys, word in [
        ("latlon=10", "2 numbers"),
        ("latlon=10,2.5", "whole"),
        ("lat_typ=round", "gss"),
        ("snwe=60,30,0,10", "rise"),
        ("snwe=0,30,0,10#lat_typ=gss", "pole to pole"),
        ("latlong=10,20", "latlon"),
        ("ugrid=u.nc", "UGRID"),
        ("infer#latlon=10,20", "latlon"),
    ]:
        refused(f"ncks -O --rgr grid=g.nc --rgr {keys} in.nc foo.nc", word)
    refused("ncks -O --rgr infer --rgr grid=in.nc in.nc foo.nc", "twice")
    refused("ncks -O -v x --rgr grid=g.nc in.nc foo.nc", "-v")
    refused("ncks --grd_src=a.nc --map=m.nc in.nc", "--grd_dst")


def our_maps():
    values = inputs()
    write("curved.nc", tilted(*np.meshgrid(LONGITUDES, LATITUDES)) | {"x": ("y x", values, {})})
    for method, grid in [("conserve", "b.nc"), ("conserve", "curved.nc"), ("bilinear", "b.nc"), ("nearest", "r9x7")]:
        run(f"rm -f m.nc; ncremap -a {method} -s a.nc -g {grid} -m m.nc; ncremap -g {grid} -a {method} in.nc out.nc")
        peer("ncks -O --map=m.nc in.nc nco.nc")
        agree(["x", "lat", "area"], "out.nc", "nco.nc")
        same(read("frac_b", "m.nc"), row_sums("m.nc").ravel(), method, 1e-13)
        if method == "conserve":
            same(read("frac_a", "m.nc"), np.ones(values.size), grid, 1e-11)
    peer("ESMF_RegridWeightGen --no_log -s a.nc -d b.nc -w m.nc -m conserve")
    with netCDF4.Dataset("m.nc", "a") as file:
        file["S"][:] = file["S"][:] * np.linspace(0.95, 1.05, file["S"].size)
    for flags in ["", "--area_wgt"]:
        ours, theirs = attempt(f"ncks --chk_map {flags} m.nc").stdout, peer(f"ncks --chk_map {flags} m.nc")
        for name in [f"frac_{side} {it}" for side in "ab" for it in ("avg", "min", "max", "mbs", "rms", "sdn")]:
            if flags and name.endswith("sdn"):
                continue  # NCO does not weight it.
            got, want = (float(re.search(f"{name}: *(\\S+)", text)[1]) for text in (ours, theirs))
            same(got, want, f"{name} {flags}", 1e-10)


def generated():
    field()
    for keys in [
        "latlon=7,12#lat_typ=uni#lon_typ=180_ctr",
        "lat_nbr=7#lon_nbr=9#lat_typ=FV#lon_typ=grn_wst",
        "latlon=32,8#lat_typ=gss#lat_drc=n2s",
        "latlon=10,8#lat_typ=gss#lon_typ=180_wst",
        "latlon=5,6#snwe=30,70,-120,-90#lat_drc=n2s",
        "latlon=5,6#wesn=10,40,-20,50#lat_typ=cap",
        "latlon=5,6#lat_sth=0#lon_est=100",
    ]:
        command = (
            f"ncks -O --rgr 'ttl=A grid#{keys}' --rgr grid={{0}}.nc --rgr skl={{0}}_skl.nc in.nc foo.nc; rm foo.nc"
        )
        run(command.format("ours"))
        peer(command.format("nco"))
        agree([*SCRIP, "grid_imask"], "ours.nc", "nco.nc")
        agree(["lat", "lon", "lat_bnds", "lon_bnds", "gw", "area"], "ours_skl.nc", "nco_skl.nc")
    with netCDF4.Dataset("ours.nc") as file:
        assert file.title == "A grid"
    Path("job.sh").write_text("ncks --rgr grid=job.nc --rgr latlon=4,8 in.nc left.nc\n")
    run("ncrun job.sh; rm job.nc left.nc")
    for name in ["r20x10", "r20x9", "global_7.5", "global_50", "F16", "n16"]:
        run(f"ncremap -g {name} in.nc out.nc")
        peer(f"cdo -s -b F64 remapcon,{name} in.nc cdo.nc")
        agree(["lat", "lon", "x"], "out.nc", "cdo.nc")


def points(longitudes, latitudes):
    x, y = np.radians(longitudes), np.radians(latitudes)
    return np.stack([np.cos(y) * np.cos(x), np.cos(y) * np.sin(x), np.sin(y)], -1)


def places(vectors):
    x, y, z = np.moveaxis(vectors, -1, 0)
    return np.degrees(np.arctan2(y, x)), np.degrees(np.arctan2(z, np.hypot(x, y)))


def tilted(longitudes, latitudes):
    turn = np.array([[0.8, 0, 0.6], [0, 1, 0], [-0.6, 0, 0.8]])
    east, north = places(points(longitudes, latitudes) @ turn)
    return {"lon": ("y x", east, EAST), "lat": ("y x", north, NORTH)}


def tripolar(rows=16, columns=24):
    """Confocal ellipses on a stereographic plane, the last of which all but closes on the line between two poles."""
    angles = (np.arange(columns) + 0.5) * 2 * np.pi / columns
    plane = 0.5 * np.cosh((np.arange(rows)[::-1, None] + 0.5) * 0.15 + 1j * angles)
    return np.degrees(np.angle(plane)), 90 - 2 * np.degrees(np.arctan(np.abs(plane)))


def inferred():
    def infer(path, flags=""):
        return run(f"ncks -O --rgr infer --rgr scrip=g.nc {flags} {path} foo.nc")

    gaussian = np.degrees(np.arcsin(np.polynomial.legendre.leggauss(32)[0]))
    for latitudes in [LATITUDES, np.linspace(-90, 90, 13), np.arange(10, 50, 5)]:
        field(latitudes=latitudes)
        infer("in.nc")
        peer("ncks -O --rgr infer --rgr scrip=nco.nc in.nc foo.nc")
        agree(SCRIP, "g.nc", "nco.nc")
    # NCO's corners and areas of such a grid disagree with each other.
    field(latitudes=gaussian)
    run("ncremap -g r12x6 in.nc out.nc")
    peer("cdo -s -b F64 remapcon,r12x6 in.nc cdo.nc")
    agree(["x"], "out.nc", "cdo.nc")
    field(latitudes=np.arange(-88, 89, 2), longitudes=np.arange(0.35, 360, 7.2).astype("f4"))
    infer("in.nc")
    same(read("grid_area", "g.nc").sum(), SPHERE, "a global grid", 1e-13)

    # Cells tile the sphere across the seam and round both poles, with no bounds or with junk.
    grid = tilted(*np.meshgrid(LONGITUDES, LATITUDES))
    junk = {name: (dims, it, more | {"bounds": f"{name}_b"}) for name, (dims, it, more) in grid.items()}
    junk |= {f"{name}_b": ("y x corner", noise((12, 24, 4), gaps=0) - 285, {}) for name in grid}
    for parts in [grid, junk, tilted(*np.meshgrid(LONGITUDES, np.linspace(90, -90, 13)))]:
        write("in.nc", parts | {"v": ("y x", np.ones(parts["lat"][1].shape), {})})
        assert ("lat_b" in infer("in.nc")) == (parts is junk)
        same(read("grid_area", "g.nc").sum(), SPHERE, "a tilted grid", 1e-12)
    corners = points(read("grid_corner_lon", "g.nc"), read("grid_corner_lat", "g.nc"))
    turning = np.cross(corners, np.roll(corners, -1, 1)).sum(1)
    assert ((turning * corners.mean(1)).sum(-1) > 0).all(), "corners must run anticlockwise"

    east, north = tripolar()
    data = ("nlat nlon", np.ones(east.shape), {"coordinates": "TLONG TLAT"})
    write("in.nc", {"TLONG": ("nlat nlon", east, EAST), "TLAT": ("nlat nlon", north, NORTH), "SST": data})
    run("ncremap -s in.nc -G latlon=6,12#lat_sth=0 -g north.nc -m m.nc")
    same(read("frac_b", "m.nc"), np.ones(72), "the cover of a folded grid", 1e-11)

    # Of two grids, that of most variables is meant unless one is named.
    mask = np.where(noise((24, 12)) > 285, 2.5, np.where(noise((24, 12), 2) > 285, 0, np.nan))
    other = {"slat": ("slat", np.array([-30.0, 30]), NORTH), "u": ("slat lon", np.ones((2, 24)), {})}
    write("in.nc", other | axes(LATITUDES, LONGITUDES) | {"a": ("lon lat", mask, {}), "b": ("lon lat", mask, {})})
    infer("in.nc", "--rgr msk_var=a")
    same(read("grid_imask", "g.nc"), (mask.T > 0).ravel() * 1.0)
    infer("in.nc", "--rgr_var=u")
    same(read("grid_dims", "g.nc"), [24, 2])


def meshes():
    from scipy.spatial import SphericalVoronoi

    steps = np.arange(60)
    east, north = steps * 137.5 % 360, np.degrees(np.arcsin((steps + 0.5) / 30 - 1))
    mesh = SphericalVoronoi(points(east, north))
    mesh.sort_vertices_of_regions()
    counts, (xs, ys) = np.array([len(it) for it in mesh.regions], "i4"), places(mesh.vertices)
    links = np.array([it + [-1] * (8 - len(it)) for it in mesh.regions], "i4")
    padded = np.where(links < 0, links[steps, counts - 1][:, None], links)
    mpas = {
        "lonCell": ("nCells", np.radians(east), {}),
        "latCell": ("nCells", np.radians(north), {}),
        "lonVertex": ("nVertices", np.radians(xs), {}),
        "latVertex": ("nVertices", np.radians(ys), {}),
        "nEdgesOnCell": ("nCells", counts, {}),
        "verticesOnCell": ("nCells maxEdges", np.where(links < 0, 7, links + 1).astype("i4"), {}),
    }
    icon = {}
    for name, long, centres, ends in [("clon", "longitude", east, xs), ("clat", "latitude", north, ys)]:
        icon[name] = ("cell", np.radians(centres), {"units": "radian", "standard_name": long})
        icon[f"{name}_vertices"] = ("cell nv", np.radians(ends[padded]), {"units": "radian"})
    topology = {"cf_role": "mesh_topology", "node_coordinates": "nx ny", "face_node_connectivity": "faces"}
    ugrid = {
        "mesh": ("", np.int32(0), topology | {"face_dimension": "face"}),
        "nx": ("node", xs, EAST),
        "ny": ("node", ys, NORTH),
        "faces": ("side face", links.T, {"start_index": 0}),
    }
    for name, parts in [("icon", icon), ("ugrid", ugrid), ("mpas", mpas)]:
        write("mesh.nc", parts)
        run("ncks -O --rgr infer --rgr scrip=g.nc mesh.nc foo.nc")
        same(read("grid_area", "g.nc"), mesh.calculate_areas(), name, 1e-11)
    peer("ESMF_RegridWeightGen --no_log -s g.nc -d g.nc -w m.nc -m conserve")
    same(read("area_a", "m.nc"), mesh.calculate_areas(), "ESMF's areas", 1e-10)
    write("data.nc", mpas | {"x": ("nCells", north, {})})
    run("ncremap -g r12x6 data.nc out.nc")
    same((read("x") * read("area")).sum() + 1, (north * mesh.calculate_areas()).sum() + 1, "integral", 1e-10)
    mpas["verticesOnCell"][1][3, 0] = 999
    write("mesh.nc", mpas)
    refused("ncks -O --rgr infer --rgr scrip=g.nc mesh.nc foo.nc", "verticesOnCell", "999")

    pole = {"grid_mapping_name": "rotated_latitude_longitude"}
    pole |= {"grid_north_pole_latitude": 40.0, "grid_north_pole_longitude": -170.0}
    parts = {
        name: (name, np.arange(-10, 11, 2.0), {"units": "degrees", "standard_name": f"grid_{long}", "axis": axis})
        for name, long, axis in [("rlat", "latitude", "Y"), ("rlon", "longitude", "X")]
    }
    values = ("rlat rlon", noise((11, 11), gaps=0).astype(float), {"grid_mapping": "pole"})
    write("in.nc", parts | {"pole": ("", np.int32(0), pole), "x": values})
    run("ncremap -g r72x36 in.nc out.nc")
    peer("cdo -s -b F64 remapcon,r72x36 in.nc cdo.nc")
    agree(["x"], "out.nc", "cdo.nc", 1e-9)
    assert attribute("x", "grid_mapping") is None


def cache():
    folder = Path("cache/ncops/maps")
    values = noise((12, 24), gaps=0).astype(float)
    write(
        "in.nc",
        tilted(*np.meshgrid(LONGITUDES, LATITUDES)) | {"v": ("y x", values, {}), "m": ("y x", values // 285, {})},
    )

    def command(flags="", output="out.nc", before=""):
        return f"XDG_CACHE_HOME=$PWD/cache {before} ncremap -a bilinear -g r200x100 {flags} in.nc {output}"

    def entries():
        return sorted(folder.glob("*"))

    run(command("--dry-run"))
    run(command(output="want.nc", before="NCOPS_MAP_CACHE_MB=0"))
    field("plain.nc")
    run(command().replace("in.nc", "plain.nc").replace("bilinear", "conserve"))
    assert not Path("cache").exists()

    def is_right(path="out.nc"):
        return all(np.array_equal(read(it, path), read(it, "want.nc"), equal_nan=True) for it in ("v", "area"))

    run("".join(f"{command(output=f'{it}.nc')} & " for it in "abc") + "wait")
    assert all(is_right(f"{it}.nc") for it in "abc")
    (entry,) = entries()
    whole, inode = entry.read_bytes(), entry.stat().st_ino
    os.utime(entry, (1, 1))
    run(command())
    assert is_right() and entry.stat().st_ino == inode and entry.stat().st_mtime > 1, "a hit only marks the entry"
    middle = len(whole) // 2
    for damaged in [whole[:middle], whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :]]:
        entry.write_bytes(damaged)
        run(command())
        assert is_right() and entry.read_bytes() == whole

    stale, recent = folder / "stale.map", folder / "recent.map"
    for path, time in [(stale, 1), (recent, 2)]:
        path.write_bytes(bytes(4_000_000))
        os.utime(path, (time, time))
    run(command("--msk_src=m", before="NCOPS_MAP_CACHE_MB=8"))
    assert not is_right() and len(entries()) == 3 and not stale.exists()

    shutil.rmtree("cache")
    Path("cache").write_text("no directory")
    assert not run(command()) and is_right()


main(globals())
