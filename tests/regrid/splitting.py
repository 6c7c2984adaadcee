"""ncclimo's series. Expected values come from numpy, and from NCO on tiny files."""

import json

import numpy as np
from common import attempt, attribute, axes, dimensions, main, noise, peer, read, refused, run, same, timed, write
from runs import Run, listing, make_map, regridded


def like_nco():
    Run(2001, 2002).write()
    for at, flags in enumerate(
        [
            "-f fam --ypf=1 --var_xtr=co2,area",
            "-v TS --rgn_avg --area=area --prc_typ=elm",
            "-v TS --rgn_stt=sum --sum_scl=2.0f",
        ]
    ):
        command = f"ls in/* | ncclimo -c c --split --yr_srt=2001 --yr_end=2002 {flags}"
        peer(f"{command} -o theirs{at}")
        assert run(f"{command} -o ours{at}") == ""
        assert listing(f"ours{at}") == listing(f"theirs{at}")
        for name in listing(f"ours{at}"):
            ours, theirs = f"ours{at}/{name}", f"theirs{at}/{name}"
            for variable in [
                "TS",
                "T",
                "time",
                "time_bnds",
                "lev",
                "co2",
                "lat",
                "area",
                "landfrac",
                "valid_area_per_gridcell",
            ]:
                assert dimensions(variable, ours) == dimensions(variable, theirs), f"{variable} of {ours}"
                if dimensions(variable, ours):
                    same(read(variable, ours), read(variable, theirs), f"{variable} of {ours}")
    assert attribute("TS", "cell_methods", "ours2/TS_200101_200212.nc") == "time: mean area: sum"


def segments():
    data = Run(2001, 2003).write()
    flags = "-v 'T.?' -c c -i in -s 2001 -e 2002 --mth_srt=4 --mth_end=5 --ypf=1 --var_xtr=TS"
    run(f"ncclimo {flags} -o out")
    assert listing("out") == [f"{it}_{span}.nc" for it in ("TS", "T") for span in ("200104_200203", "200204_200205")]
    for name in ["T", "TS"]:
        assert np.array_equal(read(name, "out/T_200204_200205.nc"), data.values[name][15:17])
    make_map()
    report = json.loads(attempt(f"ncclimo {flags} -4 -r map*.nc --dry-run=json").stdout)
    read_bytes = {it["name"]: it["read_bytes"] for it in report["variables"]}
    assert [read_bytes[name] for name in ("T", "TS")] == [data.values[name][3:17].nbytes for name in ("T", "TS")]
    refused("ncclimo --split -s 2001 -e 2004 in/*", "no record of 2004-01")
    refused("ncclimo --split -s 2001 -e 2001 --seasons=djf in/*", "--seasons")


def workflows():
    """The command lines of e3sm_to_cmip, and zppy's."""
    data = Run(2001, 2002, gaps=0.2).write()
    make_map("map.nc")
    run("ls in/* > list")
    cmip, values = "ncclimo -7 --dfl_lvl=1 --no_cll_msr", data.values["TS"][:12]
    land = f"--sgs_frc={data.paths[0]}/landfrac"
    zppy = "cat list | ncclimo -c c -v TS --jobs=2 --split --var_xtr=area,landfrac --parallel=mpi"
    for command, fraction in [
        (
            f"{cmip} --no_stdin --var=TS --yr_srt=2001 --yr_end=2002 --ypf=1 --map=map.nc --drc_out=native -O out in/*",
            1,
        ),
        (f"{cmip} -a sdd '-v TS' -O out -o ./native -s 2001 -e 2002 --ypf=1 --map=map.nc -c c < list", 1),
        (
            f"{cmip} -v TS -s 2001 -e 2001 -o native --map=map.nc -O out --ypf=10 -i in {land} < /dev/null",
            data.fraction,
        ),
        (
            f"{zppy} --yr_srt=2001 --yr_end=2002 --ypf=1 --map=map.nc -o native -O out --prc_typ=elm",
            data.fraction,
        ),
    ]:
        run(f"rm -rf out native; {command}")
        same(read("TS", "native/TS_200101_200112.nc"), values, command)
        same(read("TS", "out/TS_200101_200112.nc"), regridded(values, fraction), command)
    run(f"{cmip} --no_frm_trm --no_stg_grd -a sdd -v 'T TS' -s 2001 -e 2002 --ypf=5 -c c -o plain --no_stdin in/*")
    assert listing("plain") == ["TS_200101_200212.nc", "T_200101_200212.nc"]
    run("ncclimo --split -v TS -s 2001 -e 2001 -r map.nc --no_ntv_tms -o only in/*")
    assert listing("only") == ["TS_200101_200112.nc"]
    same(read("TS", "only/TS_200101_200112.nc"), regridded(values))


def levels():
    """The surface pressure comes along unasked, for a series and for a climatology."""
    values, surface = noise((12, 2, 6), gaps=0), noise((12, 6), 2, gaps=0) * 10 + 95000
    write(
        "in.nc",
        timed(np.arange(12) * 30 + 15, "360_day")
        | {
            "hyam": ("lev", np.array([0.2, 0.0]), {}),
            "hybm": ("lev", np.array([0.1, 0.95]), {}),
            "P0": ("", np.array(1e5), {"units": "Pa"}),
            "PS": ("time ncol", surface, {"units": "Pa"}),
            "T": ("time lev ncol", values, {}),
        },
    )
    write("vrt.nc", {"plev": ("plev", np.array([50000.0]), {"units": "Pa"})})

    def at_500(values, surface):
        upper, lower = 2e4 + 0.1 * surface, 0.95 * surface
        return values[0] + np.log(5e4 / upper) / np.log(lower / upper) * (values[1] - values[0])

    flags = "-v T -s 2000 -e 2000 --vrt_out=vrt.nc --vrt_xtr=mss_val -o native -O out in.nc"
    run(f"ncclimo --split {flags}; mpirun --allow-run-as-root --oversubscribe -n 2 ncclimo -c c {flags}")
    same(read("T", "out/T_200001_200012.nc"), at_500(values.swapaxes(0, 1), surface))
    same(read("T", "out/c_ANN_200001_200012_climo.nc"), at_500(values.mean(0), surface.mean(0)))


def regions():
    data = Run(2001, 2001, gaps=0.3).write()
    run("ncclimo --split --rgn_avg -P elm -s 2001 -e 2001 -o out in/*")
    north = data.latitudes >= 0
    weights = np.array([north | True, north, ~north]).T * (data.areas * data.fraction)[:, None]
    for name, values in data.values.items():
        path = f"out/{name}_200101_200112.nc"
        same(read(name, path), np.nan_to_num(values) @ weights / (np.isfinite(values) @ weights), name)
    valid = np.where(np.isfinite(data.values["TS"][0]), weights[:, 0], np.nan)
    same(read("valid_area_per_gridcell", "out/TS_200101_200112.nc"), valid)
    refused("ncclimo --split --rgn_avg --area_nm=aera -s 2001 -e 2001 in/*", "--area_nm", "aera")

    # A fraction in percent covers the same areas.
    data.write(aice=(np.tile(100 * data.fraction, (12, 1)), {"units": "%"}))
    run("ncclimo --split --rgn_stt=sum --sgs_frc=aice -v TS -s 2001 -e 2001 -o ice in/*")
    sums, covered = (it(data.values["TS"]) @ weights for it in (np.nan_to_num, np.isfinite))
    same(read("TS", "ice/TS_200101_200112.nc"), np.where(covered > 0, sums, np.nan))
    same(read("valid_area_per_gridcell", "ice/TS_200101_200112.nc"), valid)

    # Without a variable of areas, they follow from the grid.
    values, edges = noise((12, 4, 3), gaps=0), np.sin(np.radians([-90, -45, 0, 45, 90]))
    entries = timed(np.arange(12) * 30 + 15, "360_day") | axes([-67.5, -22.5, 22.5, 67.5], [60, 180, 300])
    write("grid.nc", entries | {"tas": ("time lat lon", values, {})})
    run("ncclimo --split --glb_avg -s 2000 -e 2000 grid.nc")
    zones = values.mean(2) * np.diff(edges)
    same(read("tas", "tas_200001_200012.nc"), np.c_[zones.sum(1) / 2, zones[:, 2:].sum(1), zones[:, :2].sum(1)])


main(globals())
