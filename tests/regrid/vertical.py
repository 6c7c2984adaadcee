"""Vertical interpolation. Expected values come from NCO, from CDO, or from numpy column by column."""

from pathlib import Path

import netCDF4
import numpy as np
from common import attribute, axes, dimensions, main, noise, peer, read, refused, run, same, timed, write

SHAPE, D = (3, 12, 5, 8), "time lev lat lon"
GRID = axes(np.arange(-72, 90, 36), np.arange(0, 360, 45)) | timed([15, 45, 75])
PLEV = np.array([100000.0, 92500, 85000, 50000, 25000, 5000, 100])
PS = np.random.default_rng(2).uniform(62000, 103000, (3, 5, 8)).astype("f4")
PA = {"units": "Pa"}
MPAS_GAP = -9.99999979021476795361e33


def middles(edges):
    return (edges[1:] + edges[:-1]) / 2


def coefficients(count, top=0.004):
    eta = np.linspace(top**0.7, 1, count + 1) ** (1 / 0.7)
    b = ((eta - 0.15).clip(0) / 0.85) ** 1.3
    return eta - b, b


def hybrid(count=12, top=0.004):
    a, b = coefficients(count, top)
    variables = {"P0": ("", 1e5, PA)}
    for name, end, own in [("lev", "m", (middles(a), middles(b))), ("ilev", "i", (a, b))]:
        terms = {"units": "hPa", "formula_terms": f"a: hya{end} b: hyb{end} p0: P0 ps: PS", "positive": "down"}
        variables |= {name: (name, 1000 * sum(own), terms)}
        variables |= {f"hya{end}": (name, own[0], {}), f"hyb{end}": (name, own[1], {})}
    return variables


def column(values):
    return np.asarray(values, float).reshape(1, -1, 1, 1)


def pressures(surface=PS, count=12, top=0.004, of=middles):
    a, b = coefficients(count, top)
    return column(of(a)) * 1e5 + column(of(b)) * surface[:, None]


def interpolated(values, old, new, scale=np.log, ends=(np.nan, np.nan), axis=1):
    """`ends` are what lies before the least position and after the greatest; None is the nearest value."""
    values, old, new = (np.moveaxis(np.asarray(it, float), axis, -1) for it in (values, old, new))
    old, new = np.broadcast_to(old, values.shape), np.broadcast_to(new, (*values.shape[:-1], new.shape[-1]))
    results = np.full(new.shape, np.nan)
    for at in np.ndindex(values.shape[:-1]):
        order = np.argsort(old[at])[: np.isfinite(old[at]).sum()]
        if len(order):
            results[at] = np.interp(scale(new[at]), scale(old[at][order]), values[at][order], *ends)
    return np.moveaxis(results, -1, axis)


def linear(positions):
    return positions


Q = noise(SHAPE, gaps=0)


def cam(path="in.nc", compressed=False, **more):
    data = {"PS": ("time lat lon", PS, PA), "Q": (D, Q, {})}
    write(path, {k: v for k, v in (GRID | hybrid() | data | more).items() if v}, compressed)
    write("plev.nc", {"plev": ("plev", PLEV, PA | {"long_name": "pressure"})})


def gives(command, want, name="Q", tolerance=2e-6):
    warnings = run(f"rm -f out.nc; {command} -o out.nc")
    same(read(name), want, command, tolerance)
    return warnings


def names(path="out.nc"):
    with netCDF4.Dataset(path) as file:
        return set(file.variables)


def like_nco():
    heights = (7000 * np.log(PS[:, None] / pressures())).astype("f4")
    air = {"T": (D, Q - 20, {"units": "K"}), "Z3": (D, heights, {"units": "m"}), "TS": ("time lat lon", PS / 300, {})}
    cam(**air, flux=("time ilev lat lon", noise((3, 13, 5, 8), gaps=0).astype(float), {}))
    write("skinny.nc", hybrid(7, 0.001))
    levels = ("plev", np.linspace(9e4, 2e3, 12), PA)
    write("on.nc", GRID | {"plev": levels, "PS": ("time lat lon", PS, PA), "Q": ("time plev lat lon", Q, {})})
    cases = [f"--rgr xtr_mth={it} --vrt_fl=plev.nc in.nc" for it in ("mss_val", "nrs_ngh", "linear", "zero")]
    cases += ["--rgr ntp_mth=lin --vrt_fl=plev.nc in.nc", "--rgr plev_nm=level --vrt_fl=plev.nc in.nc"]
    cases += ["--vrt_fl=skinny.nc in.nc", "--vrt_fl=skinny.nc on.nc"]
    # After a variable on interfaces, NCO takes the next for one too, so each kind goes alone.
    for case, chosen in [(it, "Q" if "on.nc" in it else "Q,T,Z3,TS") for it in cases] + [
        ("--vrt_fl=plev.nc in.nc", "flux"),
        ("--vrt_fl=skinny.nc in.nc", "flux"),
    ]:
        peer(f"ncks -O -t 1 -v {chosen} {case} nco.nc")
        assert run(f"ncks -O -v {chosen} {case} out.nc") == "", case
        assert names() | {"time"} == names("nco.nc") | {"time"}, (case, names(), names("nco.nc"))
        for name in names("nco.nc"):
            assert dimensions(name) == dimensions(name, "nco.nc"), (case, name)
            same(read(name), read(name, "nco.nc"), f"{case}: {name}")
    # NCO's results cannot serve for a template with its own surface, or between pressure levels.
    surface = PS * np.float32(1.02)
    write("fat.nc", GRID | hybrid(7) | {"PS": ("time lat lon", surface, PA)})
    gives("ncks --vrt_fl=fat.nc in.nc", interpolated(Q, pressures(), pressures(surface, 7), ends=(None, None)))
    same(read("PS"), surface)
    gives("ncks --vrt_fl=plev.nc on.nc", interpolated(Q, column(levels[1]), column(PLEV), ends=(None, None)))
    depths = ("depth", np.linspace(5, 900, 12), {"units": "m", "positive": "down"})
    write("sea.nc", GRID | {"depth": depths, "Q": ("time depth lat lon", Q, {})})
    write("depths.nc", {"depth": ("depth", [1.0, 50, 333, 1000], depths[2])})
    peer("ncks -O -t 1 -d time,0 sea.nc one.nc && ncks -O -d lat,0 -d lon,0 one.nc one.nc")
    peer("ncks -O -t 1 --vrt_fl=depths.nc one.nc nco.nc")
    gives("ncks --vrt_fl=depths.nc one.nc", read("Q", "nco.nc"))


def like_cdo():
    a, b = coefficients(12, 0)
    terms = {"standard_name": "hybrid_sigma_pressure", "formula_terms": "ap: hyam b: hybm ps: aps", "units": "level"}
    terms |= {"long_name": "hybrid level at layer midpoints", "formula": "hyam hybm (mlev=hyam+hybm*aps)"}
    ifs = {"hyai": ("nhyi", a * 1e5, PA), "hybi": ("nhyi", b, {}), "hyam": ("nhym", middles(a) * 1e5, PA)}
    ifs |= {"hybm": ("nhym", middles(b), {}), "lev": ("lev", np.arange(1.0, 13), terms), "Q": (D, Q, {})}
    write("in.nc", GRID | ifs | {"aps": ("time lat lon", PS, PA | {"code": 134})})
    peer("cdo -s ml2pl,100000,85000,70000,30000 in.nc cdo.nc")
    gives("ncks --levels 1000,850,700,300hPa --vrt_ntp=lin in.nc", read("Q", "cdo.nc"))
    assert 0 < np.isnan(read("Q")[:, 0]).mean() < 1 and names() == {"Q", "aps", "plev", "time", "lat", "lon"}
    # The same levels under the logarithm of the surface pressure, and only some of them.
    surface = {"lev_2": ("lev_2", [1.0], terms), "lnsp": ("time lev_2 lat lon", np.log(PS.astype(float))[:, None], {})}
    write("ifs.nc", GRID | ifs | surface | {"lev": ("lev", np.arange(4.0, 12), terms), "Q": (D, Q[:, 3:11], {})})
    old = pressures(top=0)[:, 3:11]
    gives("ncks --levels 950,500,250hPa ifs.nc", interpolated(Q[:, 3:11], old, column([95e3, 5e4, 25e3])))
    write("skinny.nc", hybrid(7))
    gives("ncks --vrt_fl=skinny.nc ifs.nc", interpolated(Q[:, 3:11], old, pressures(count=7), ends=(None, None)))
    same(read("PS"), PS)
    assert dimensions("PS") == ("time", "lat", "lon")
    depths = ("depth", np.linspace(5, 900, 12), {"units": "m", "positive": "down", "axis": "Z"})
    write("sea.nc", GRID | {"depth": depths, "Q": ("time depth lat lon", Q, {})})
    peer("cdo -s intlevel,2,10,100,900,950 sea.nc cdo.nc")
    gives("ncks --levels 2,10,100,900,950m sea.nc", read("Q", "cdo.nc"))


def forms():
    a, b = (middles(it) for it in coefficients(12))
    want, command = interpolated(Q, pressures(), column(PLEV)), "ncks --rgr xtr_mth=mss_val --vrt_fl=plev.nc form.nc"
    cam()

    def form(want=want, flags="", **variables):
        write("form.nc", GRID | {"Q": (D, Q, {})} | variables)
        return gives(f"{command} {flags}", want)

    def lev(terms, values=a + b, **more):
        return ("lev", values, {"formula_terms": terms} | more)

    ps = ("time lat lon", PS, PA)
    edges = np.stack([a + b - 0.001, a + b + 0.001], 1)
    bounds = {"lev_bnds": ("lev bnds", edges, {"formula_terms": "a: a_bnds"}), "a_bnds": ("lev bnds", edges, {})}
    cmip = {"a": ("lev", a, {}), "b": ("lev", b, {}), "ps": ps}
    assert form(lev=lev("a: a b: b p0: p0 ps: ps", bounds="lev_bnds"), p0=("", 1e5, PA), **cmip, **bounds) == ""
    assert names() == {"Q", "ps", "plev", "time", "lat", "lon"} and attribute("plev", "long_name") == "pressure"
    form(lev=lev("a: a b: b p0: p0 ps: ps"), p0=("", 1000.0, {"units": "mb"}), **cmip)
    hectopascals = ("time lat lon", PS.astype(float) / 100, {"units": "hPa"})
    form(lev=lev("ap: ap b: b ps: s"), ap=("lev", a * 100, {"units": "kPa"}), b=("lev", b, {}), s=hectopascals)
    upward = {"hyam": ("lev", a[::-1], {}), "hybm": ("lev", b[::-1], {}), "Q": (D, Q[:, ::-1], {})}
    assert "hPa" in form(**upward, PS=(*hectopascals[:2], {}))
    sigma = interpolated(Q, 200 + column(a + b) * (PS[:, None] - 200), column(PLEV))
    form(sigma, lev=lev("sigma: lev ps: ps ptop: top"), top=("", 2.0, {"units": "hPa"}), ps=ps)
    cells = (D, pressures() / 100, {"units": "hPa"})
    form(P=cells, Q=(D, Q, {"coordinates": "P"}))
    assert attribute("Q", "coordinates") is None and "P" not in names()
    form(flags="--vrt_nm=P", P=(D, cells[1][:, ::-1], cells[2]), Q=(D, Q[:, ::-1], {}))
    # A level that is stored as a float is still the same level.
    write(
        "form.nc",
        GRID | {"lev": ("lev", np.linspace(0.7, 999.9, 12, dtype="f4"), {"units": "millibars"}), "Q": (D, Q, {})},
    )
    gives("ncks --levels 99990Pa,0.7hPa form.nc", Q[:, [11, 0]], tolerance=0)
    # Heights: over an orography, and from a variable.
    orography, z = (103000 - PS[0]) / 10, np.linspace(20, 20000, 12)
    heights = np.broadcast_to(column(z) + column(b[::-1]) * orography, SHAPE)
    terms = {"lev": lev("a: lev b: b orog: orog", z, units="m"), "b": ("lev", b[::-1], {})}
    write("form.nc", GRID | terms | {"orog": ("lat lon", orography, {"units": "m"}), "Q": (D, Q, {})})
    want = interpolated(Q, heights, column([1000, 5000]), linear)
    gives("ncks --levels 1,5km --vrt_xtr=mss_val form.nc", want)
    cam(Z3=(D, heights, {"units": "m"}))
    gives("ncks --levels 1,5km --vrt_nm=Z3 in.nc", want)
    assert dimensions("Q")[1] == "height" and attribute("height", "positive") == "up"
    # New levels that differ from cell to cell.
    write("cells.nc", GRID | {"p_mid": ("time k lat lon", pressures(count=5), PA)})
    gives("ncks -v Q --vrt_fl=cells.nc in.nc", interpolated(Q, pressures(), pressures(count=5), ends=(None, None)))
    same(read("p_mid"), pressures(count=5))


def ocean():
    bottoms, layers = np.array([10.0, 25, 50, 100, 200, 400]), np.array([6, 4, 1, 0, 6, 3], "i4")
    rest, floor = middles(np.append(0, bottoms)), np.append(0, bottoms)[layers] * 0.98
    is_sea, dims = np.arange(6) < layers[:, None], "Time nCells nVertLevels"
    depths = np.where(is_sea, rest * np.array([0.97, 0.95]).reshape(2, 1, 1), np.nan)
    values = np.where(is_sea, noise((2, 6, 6), gaps=0), np.nan)
    data = {"Q": (dims, np.nan_to_num(values, nan=MPAS_GAP), {})}
    mesh = {"refBottomDepth": ("nVertLevels", bottoms, {}), "maxLevelCell": ("nCells", layers, {})}
    heights = {"timeMonthly_avg_zMid": (dims, np.nan_to_num(-depths, nan=MPAS_GAP), {"units": "m"})}
    new, at_rest = np.array([[[2.0, 8, 30, 90, 350]]]), np.where(is_sea, rest, np.nan)[None]
    for path, variables in {"bare": data, "z": data | heights, "mesh": mesh, "rest": data | mesh}.items():
        write(f"{path}.nc", variables, record="Time")
    write("all.nc", data | heights | mesh | {"bottomDepth": ("nCells", floor, {"units": "m"})}, record="Time")
    write("depth.nc", {"depth": ("depth", new.ravel() * 100, {"units": "cm"})})

    def want(old, *ends):
        return interpolated(values, old, new, linear, ends, axis=2)

    listed = "ncks --levels 2,8,30,90,350m"
    assert gives(f"{listed} z.nc", want(depths, np.nan, np.nan)) == ""
    assert dimensions("Q") == ("Time", "nCells", "depth") and names() == {"Q", "depth"}
    for source in ("rest.nc", "--vrt_in=mesh.nc bare.nc", "--dpt_fl=mesh.nc bare.nc"):
        gives(f"{listed} {source}", want(at_rest, np.nan, np.nan))
    is_water = new <= floor[:, None]
    gives(f"{listed} all.nc", np.where(is_water, want(depths, np.nan, None), np.nan))
    gives("ncks --vrt_fl=depth.nc all.nc", np.where(is_water, want(depths, None, None), np.nan))
    # Without the floor's depth, only columns with every layer are extended downward.
    extended = np.where(layers[:, None] == 6, want(depths, None, None), want(depths, None, np.nan))
    gives("ncks --vrt_fl=depth.nc z.nc", extended)
    gives(
        f"{listed} -d nVertLevels,1,3 rest.nc", interpolated(values[..., 1:4], at_rest[..., 1:4], new, linear, axis=2)
    )
    for source in ("--dpt rest.nc", "--dpt_fl=mesh.nc bare.nc"):
        gives(f"ncks -d nVertLevels,1,4 {source}", rest[1:5], "depth")
        same(read("depth_bnds"), np.stack([bottoms[:4], bottoms[1:5]], 1))
        same(read("Q"), data["Q"][1][..., 1:5])
        assert dimensions("Q") == ("Time", "nCells", "depth") and attribute("depth", "positive") == "down"
    refused("ncks --dpt bare.nc no.nc", "refBottomDepth", "--dpt_fl")


def gaps_and_kinds():
    gappy, surface = noise(SHAPE), PS.copy()
    surface[0, 0, :3] = np.nan, 0, 9000
    codes = np.random.default_rng(3).integers(1, 9, SHAPE).astype("i2")
    angles = np.random.default_rng(4).uniform(-50, 50, SHAPE) % 360
    cam(
        PS=("time lat lon", surface, PA),
        Q=(D, gappy, {}),
        marked=(D, np.nan_to_num(gappy, nan=1e20), {"missing_value": np.float32(1e20)}),
        packed=(D, codes, {"scale_factor": 0.25, "add_offset": 7.0}),
        count=(D, codes * 100, {}),
        cloud=(D, codes, {"flag_values": np.arange(1, 9, dtype="i2")}),
        wind=(D, angles, {"standard_name": "wind_from_direction", "units": "degree"}),
        T=(D, Q - 273, {"units": "degC"}),
        profile=("lev", np.arange(12.0), {}),
    )
    warnings = run("ncks -O --vrt_fl=plev.nc --vrt_xtr=mss_val in.nc out.nc")
    assert "out of order" in warnings and "profile is left out" in warnings and "profile" not in names(), warnings
    surface[0, 0, :3] = np.nan
    old, new = pressures(surface), column(PLEV)

    def want(values):
        return interpolated(values, old, new)

    for name in ("Q", "marked"):
        same(read(name), want(gappy), name)
    same(read("packed"), want(codes * 0.25 + 7))
    assert attribute("packed", "scale_factor") is None
    same(read("count"), np.round(want(codes * 100)))
    nearest = np.round(want(np.broadcast_to(column(range(12)), SHAPE)))
    same(read("cloud"), np.take_along_axis(codes, np.nan_to_num(nearest).astype(int), 1) + 0 * nearest)
    same(read("wind"), np.degrees(np.arctan2(want(np.sin(np.radians(angles))), want(np.cos(np.radians(angles))))) % 360)
    # Between the lowest level and the ground there is air, whose temperature rises downward.
    run("ncks -O --levels 1000,925,850,500,250,50,1hPa in.nc out.nc")
    is_air, beneath = new <= surface[:, None], (new - old[:, -1:]).clip(0)
    held = [np.where(is_air, interpolated(it, old, new, ends=(np.nan, None)), np.nan) for it in (gappy, Q - 273)]
    assert (is_air & (beneath > 0)).any()
    same(read("Q"), held[0])
    same(read("T"), held[1] + 6.5e-4 * beneath)
    gives("ncks -v Q -d lev,2,9 --levels 850,500hPa in.nc", interpolated(gappy[:, 2:10], old[:, 2:10], new[:, 2:4]))
    levels = column(np.linspace(1e5, 1e4, 12))
    write("on.nc", GRID | {"lev": ("lev", levels.ravel(), PA), "Q": (D, Q, {}), "sp": ("time lat lon", PS, PA)})
    masked = np.where(PS >= 85000, interpolated(Q, levels, column([85000]))[:, 0], np.nan)
    gives("ncks --levels 850hPa --ps_nm=sp on.nc", masked)


def layouts():
    want, command = interpolated(Q, pressures(), column(PLEV)), "ncks -v Q --vrt_xtr=mss_val --vrt_fl=plev.nc"
    for order, compressed in [((0, 2, 3, 1), False), ((1, 0, 3, 2), True), ((0, 2, 1, 3), True), ((0, 1, 2, 3), True)]:
        cam(compressed=compressed, Q=(" ".join(D.split()[it] for it in order), Q.transpose(order), {}))
        gives(f"{command} in.nc", want.transpose(order))
    gives(f"{command} -d time,1, -d lat,0,,2 -d lon,270.,50. in.nc", want[1:, :, ::2][..., [6, 7, 0, 1]])
    gives(f"{command} --point 90,36 in.nc", want[:, :, 3, 2])
    gives(f"{command} -C --cnk_dmn plev,2 --cnk_dmn lon,3 in.nc", want)
    assert names() == {"Q", "plev"}
    # Enough columns for several strips, pieces and tiles, read whole and level by level.
    shape = (2, 12, 180, 360)
    surface = np.broadcast_to(np.linspace(6e4, 1.03e5, 360, dtype="f4"), (2, 180, 360))
    rows = noise((2, 12, 1, 360), gaps=0)
    large = axes(np.arange(-89.5, 90), np.arange(360)) | timed([15, 45]) | hybrid()
    large |= {"PS": ("time lat lon", surface, PA), "Q": (D, rows + np.arange(180, dtype="f4")[:, None], {})}
    write("large.nc", large)
    want = interpolated(rows, pressures(surface[:, :1]), column(PLEV)) + np.arange(shape[2])[:, None]
    gives(f"{command} large.nc", want)
    run("ncks -O -4 -L 1 --cnk_dmn lev,1 --cnk_dmn time,1 --cnk_dmn lat,180 --cnk_dmn lon,360 large.nc planes.nc")
    first = read("Q")
    for flags in ("-t 1", "-t 3 -3", "--memory 64M"):
        gives(f"{command} {flags} planes.nc", first, tolerance=0)
    run("ncremap -g r36x18 out.nc twice.nc")
    gives("ncremap -v Q -g r36x18 --vrt_xtr=mss_val --vrt_fl=plev.nc planes.nc", read("Q", "twice.nc"), tolerance=0)
    gives(f"mpirun --allow-run-as-root --oversubscribe -n 2 {command} planes.nc", first, tolerance=0)
    run(f"{command} -O --dry-run planes.nc never.nc")
    assert not Path("never.nc").exists()


def workflows():
    """The command lines of e3sm_to_cmip and zppy."""
    want = interpolated(Q, pressures(), column(PLEV))
    cam()
    for command in (
        "ncks --rgr xtr_mth=mss_val --vrt_fl=plev.nc in.nc out.nc",
        "ncremap -p mpi --vrt_ntp=log --vrt_xtr=mss_val --vrt_out=plev.nc in.nc out.nc",
    ):
        assert run(f"rm -f out.nc; {command}") == ""
        same(read("Q"), want, command)
        assert attribute("Q", "_FillValue") == np.float32(9.96921e36)
    run(
        "for m in 1 2 3 4 5 6 7 8 9 10 11 12; do ncks -d time,$((m % 3)) --set-time 2001-$m-15,1month in.nc "
        "$(printf c.eam.h0.2001-%02d.nc $m); done"
    )
    flags = "-P eam -c c -s 2001 -e 2001 -v Q -o native -O levels --vrt_out=plev.nc --vrt_xtr=mss_val"
    run(f"ncclimo {flags} -i . </dev/null; ls c.eam.* | ncclimo --split {flags}")
    same(read("Q", "levels/c_02_200102_200102_climo.nc"), want[2])
    same(read("Q", "levels/Q_200101_200112.nc"), want[np.arange(1, 13) % 3])
    # EAMxx has the level last, no P0, and its coefficients in another file.
    columns = {
        "ps": ("time ncol", PS.reshape(3, -1), PA),
        "Q": ("time ncol lev", Q.reshape(3, 12, -1).swapaxes(1, 2), {}),
    }
    label = ("lev", hybrid()["lev"][1], {"units": "mb", "long_name": "hybrid level at midpoints"})
    write("xx.nc", timed([15, 45, 75]) | columns | {"lev": label})
    write("grid.nc", {name: it for name, it in hybrid().items() if name.startswith("hy")})
    flags = "--vrt_ntp=log --vrt_xtr=mss_val --ps_nm=$PWD/xx.nc/ps --vrt_in=grid.nc --vrt_out=plev.nc"
    run(f"ncremap -p mpi {flags} xx.nc xx.nc.plev")
    same(read("Q", "xx.nc.plev"), want.reshape(3, 7, -1).swapaxes(1, 2))
    refused("ncremap --vrt_out=plev.nc xx.nc no.nc", "xx.nc", "lev", "--vrt_in")
    # One variable a file, with the surface pressure's latitudes the other way.
    cam(PS=None)
    flipped = GRID | axes(np.arange(72, -90, -36), np.arange(0, 360, 45)) | {"ps": ("time lat lon", PS[:, ::-1], PA)}
    write("ps.nc", flipped)
    command = "ncremap --vrt_xtr=mss_val --vrt_out=plev.nc --ps_nm=ps.nc/ps in.nc"
    gives(f"{command} --ps_rtn -n '-d time,1,2'", want[1:])
    same(read("ps"), PS[1:])
    for other, word in [(timed([380, 410, 440]), "other times"), (axes(range(5), range(8)), "other points")]:
        write("ps.nc", flipped | other)
        refused(f"{command} no.nc", word)


def bad_input():
    cam()
    for levels, word in [
        ("850,500", "units"),
        ("850hPa,10m", "mixed"),
        ("850,200,500hPa", "rise or fall"),
        ("-5hPa", "more than 0"),
        ("850K", "no unit"),
        ("high", "not a level"),
        ("10m", "--vrt_nm"),
    ]:
        refused(f"ncks --levels={levels} in.nc no.nc", word)
    refused("ncks --levels 850hPa --vrt_fl=plev.nc in.nc no.nc", "keep one")
    refused("ncks --levels 850hPa --vrt_xtr=cubic in.nc no.nc", "nrs_ngh")
    refused("ncks --levels 850hPa --ps_nm=Ps in.nc no.nc", "no variable Ps")
    refused("ncks --levels 850hPa --dpt_nm=z in.nc no.nc", "no variable z")
    refused("ncks --vrt_xtr=zero in.nc no.nc", "--vrt_xtr")
    for variables, word in [
        ({"plev": ("plev", [850.0, 500], {})}, "Pa or hPa"),
        ({"plev": ("plev", [85000.0, 2e4, 5e4], PA)}, "neither rises"),
        ({"plev": ("plev", [85000.0, np.nan], PA)}, "missing values"),
        ({"x": ("x", [1.0], {})}, "has no levels"),
        (hybrid(7) | {"PS": ("lat lon", np.full((4, 8), 1e5), PA)}, "lat has 4"),
    ]:
        write("bad.nc", variables)
        refused("ncks --vrt_fl=bad.nc in.nc no.nc", "bad.nc", word)
    write("grid.nc", hybrid(7))
    refused("ncks --vrt_in=grid.nc --levels 850hPa in.nc no.nc", "lev has 12 levels")
    for variables, word in [
        ({"PS": None}, "--ps_nm"),
        ({"hyam": None}, "--vrt_in"),
        ({"PS": ("time lat lon", PS / 100, PA)}, "ncatted"),
        ({"PS": ("time lat lon", PS, {"units": "K"})}, "cannot be converted"),
        ({"hybm": ("lev", np.cos(np.arange(12.0)), {})}, "neither rise"),
        ({"plev": ("", 5e4, PA)}, "ncrename"),
    ]:
        cam(**variables)
        refused("ncks --levels 850hPa in.nc no.nc", "in.nc", word)
    assert not Path("no.nc").exists()


main(globals())
