"""ncclimo's climatologies. Expected values come from numpy, and from NCO on tiny files."""

import json
import os
from pathlib import Path

import netCDF4
import numpy as np
from common import attempt, attribute, dates, main, noise, peer, read, refused, run, same, timed, write
from runs import CELLS, MPAS_GAP, SEASONS, Run, global_attribute, listing, make_map, mean, mpas_run, regridded


def described(path):
    """Each variable's dimensions, type and attributes."""
    with netCDF4.Dataset(path) as file:
        return {name: (it.dimensions, it.dtype, it.__dict__) for name, it in file.variables.items()}


def like_nco():
    Run(2001, 2002).write()
    flags = "--no_stdin -c c -s 2001 -e 2002 -i in --seasons=mam,jja,son,djf,fm -l Yes"
    peer(f"ncclimo {flags} -o theirs")
    assert run(f"ncclimo {flags} -o ours") == ""
    assert listing("ours") == listing("theirs") and len(listing("ours")) == 36
    for name in listing("ours"):
        ours, theirs = Path("ours", name), Path("theirs", name)
        if theirs.is_symlink():
            assert os.readlink(ours) == os.readlink(theirs)
            continue
        assert described(ours) == described(theirs), name
        for key in ["yrs_averaged", "climo_script", "climo_version"]:
            assert global_attribute(key, ours) == global_attribute(key, theirs)
        for variable in described(ours):
            same(read(variable, ours), read(variable, theirs), f"{variable} of {name}", 3e-7)
    assert np.array_equal(*(read("T", f"{it}/c_07_200107_200207_climo.nc") for it in ["ours", "theirs"]))


def calendars():
    for calendar, winter, first in [("standard", "sdd", 12), ("360_day", "sdd", 12), ("standard", "scd", 11)]:
        data = Run(2002, 2004, calendar, gaps=0.45).write()
        run(f"rm -rf out; ncclimo -c c -s 2003 -e 2004 -a {winter} -i in -o out --seasons=all")
        assert len(listing("out")) == 23
        for name, months in SEASONS.items():
            taken = [at for at in range(first, first + 24) if at % 12 + 1 in months]
            path = f"out/c_{name}_{data.digits(taken[0])}_{data.digits(taken[-1])}_climo.nc"
            for variable in ["TS", "T"]:
                same(read(variable, path), data.climatology(variable, taken), f"{variable} of {path}")
            bounds = "time_bnds" if name == "ANN" else "climatology_bounds"
            same(read(bounds, path), data.edges[[taken[0], taken[-1] + 1]], path, 1e-15)
            assert global_attribute("yrs_averaged", path) == "2003-2004"


def layouts():
    """Files of many records, in any order and chunked along time, give what monthly files do."""
    data = Run(2001, 2003, "standard", gaps=0.3).write()
    for year in [2001, 2002, 2003]:
        run(f"ncrcat -4 -L 1 --cnk_dmn time,5 in/*.{year}-*.nc y{year}.nc")
    run(
        "ncrcat y2001.nc y2002.nc y2003.nc all.nc; ncks -6 --fix_rec_dmn all all.nc flat.nc; ncpdq -a ncol,time flat.nc turned.nc"
    )
    want = data.climatology("TS", [at for at in range(12, 36) if at % 12 in (0, 1, 11)])
    for inputs in ["y2003.nc y2001.nc y2002.nc", "turned.nc", "flat.nc", "-i in < /dev/null", "--ppc=7 -7 -L 1 in/*"]:
        run(f"rm -rf out; ncclimo -f f -s 2002 -e 2003 -o out {inputs}")
        same(read("TS", "out/f_DJF_200201_200312_climo.nc"), want, inputs)
    with netCDF4.Dataset("out/f_ANN_200201_200312_climo.nc") as file:
        assert file.data_model == "NETCDF4_CLASSIC" and file["T"].filters()["complevel"] == 1
    run("ncclimo -c c -s 2002 -e 2003 -i in -o cut --xcl_var -v TS,absent -n '-d lev,1' --seasons=none")
    assert len(listing("cut")) == 12 and "TS" not in described("cut/c_01_200201_200301_climo.nc")
    same(read("T", "cut/c_01_200201_200301_climo.nc"), data.climatology("T", [12, 24])[1])


def names():
    data = Run(2001, 2001).write()
    want = data.climatology("TS", [2, 3, 4])
    # Without bounds, a mean that is stamped with its end still belongs to the month of its name or place.
    for at, path in enumerate(data.paths):
        run(f"ncks -C -v time,TS {path} bare{at:02}.nc")
    for pattern, flags, case in [
        ("r.cam.h0.2001-%02d.nc", "-c r", "r"),
        ("r.clm2.h1.2001-%02d.nc", "-c r -P clm -h h1", "r"),
        ("merra2_2001%02d.nc4", "-c merra2_198001.nc4", "merra2"),
        ("x.AVERAGE.nmonths_x1.2001-%02d-01-00000.nc", "-c x.AVERAGE.nmonths_x1.0001-01-01-00000.nc -f x", "x"),
        ("k.2001-%02d.nc", "-c k $(ls -r named)", "k"),
        ("m%02d.nc", "-c m $(ls named)", "m"),
    ]:
        run("rm -rf named out; mkdir named")
        for at in range(12):
            os.link(f"bare{at:02}.nc", "named/" + pattern % (at + 1))
        run(f"ncclimo -s 2001 -e 2001 -i named -o out {flags}")
        same(read("TS", f"out/{case}_MAM_200103_200105_climo.nc"), want, flags)


def kinds():
    data = Run(2001, 2002)
    angles = np.random.default_rng(2).normal(0, 40, (24, CELLS)) % 360
    codes = np.random.default_rng(3).integers(1, 4, (24, CELLS)).astype("i2")
    counts = np.random.default_rng(4).integers(0, 1000, (24, CELLS)).astype("i2")
    data.write(
        wind=(angles, {"standard_name": "wind_from_direction", "units": "degree"}),
        cover=(codes, {"flag_values": np.array([1, 2, 3], "i2"), "flag_meanings": "a b c"}),
        packed=(counts, {"scale_factor": 0.5, "add_offset": 100.0}),
        hottest=(angles, {"cell_methods": "area: mean time: maximum"}),
    )
    run("ncclimo -c c -s 2001 -e 2002 -i in -o out")
    path, taken = "out/c_JJA_200106_200208_climo.nc", [5, 6, 7, 17, 18, 19]
    days = data.days[taken]
    same(read("wind", path), np.degrees(np.angle(days @ np.exp(1j * np.radians(angles[taken])))) % 360)
    same(read("cover", path), 1 + np.argmax([days @ (codes[taken] == code) for code in (1, 2, 3)], 0))
    same(read("packed", path), mean(counts[taken] * 0.5 + 100, days))
    methods = "area: mean time: maximum time: mean within years time: mean over years"
    assert attribute("hottest", "cell_methods", path) == methods


def mpas_analysis():
    """Its command lines: today's with the files as operands, and the earlier one with a directory."""
    values, days = mpas_run("mpaso")
    name = "timeMonthly_avg_ssh"
    shared = f"-4 --clm_md=mth -a sdd -p bck -v {name},xtime_startMonthly,xtime_endMonthly -s 0001 -e 0002"
    run(f"cd in; ncclimo --no_stdin {shared} -P mpaso -j 12 --seasons=JFM,ANN -o ../new mpaso*")
    run(f"ncclimo {shared} -m mpaso --seasons=JFM,ANN -i in -o old")
    for directory in ["new", "old"]:
        path, taken = f"{directory}/mpaso_JFM_000101_000203_climo.nc", [0, 1, 2, 12, 13, 14]
        assert len(listing(directory)) == 14 and "mpaso_ANN_000101_000212_climo.nc" in listing(directory)
        monthly = np.array([mean(values[[at, at + 12]], days[[at, at + 12]]) for at in taken[:3]])
        same(read(name, path)[0, 1:], mean(monthly, days[:3])[1:], path, 1e-14)
        assert read(name, path)[0, 0] == MPAS_GAP
        with netCDF4.Dataset(path) as file:
            ends = [file[f"xtime_{end}Monthly"][0].tobytes()[:10] for end in ("start", "end")]
        assert ends == [b"0001-01-01", b"0002-04-01"]


def annual():
    values, edges = noise((3, CELLS)), np.array([0, 366, 731, 1096.0])
    os.mkdir("in")
    for at in range(3):
        entries = timed(edges[at + 1 : at + 2], bounds=[edges[at : at + 2]])
        write(f"in/c.cism.h.{2000 + at}-01-01-00000.nc", entries | {"thk": ("time ncol", values[at : at + 1], {})})
    run("ncclimo -C ann -m cism -h h -c c -s 2000 -e 2002 -i in -o out")
    assert listing("out") == ["c_ANN_200001_200212_climo.nc"]
    same(read("thk", "out/c_ANN_200001_200212_climo.nc"), mean(values, np.diff(edges)))
    same(read("time_bnds", "out/c_ANN_200001_200212_climo.nc"), [0, 1096])


def short_records():
    """Means of six hours, stamped at their ends, from 30 December 1999 to 2 January 2002."""
    edges = np.arange(-2 * 4, 733 * 4 + 1) / 4
    values = noise((len(edges) - 1, CELLS), gaps=0)
    for at in range(0, len(values), 1000):
        part = slice(at, at + 1000)
        entries = timed(edges[1:][part], bounds=np.c_[edges[:-1], edges[1:]][part])
        write(f"c.eam.h4.{at:04}.nc", entries | {"PRECT": ("time ncol", values[part], {})})
    days = values[8:-8].astype(float).reshape(731, 4, CELLS)
    # zppy's diurnal cycle.
    run(
        "ls c.eam.h4.*.nc | ncclimo --case=c.eam.h4 --jobs=1 --thr=1 --vars=PRECT --yr_srt=2000 --yr_end=2001 "
        "--output=output --climatology_mode=hfc"
    )
    assert len(listing("output")) == 17
    path = "output/c.eam.h4_02_200002_200102_climo.nc"
    same(read("PRECT", path), days[np.r_[31:60, 397:425]].mean(0))
    assert dates("time", path) == [f"2000-02-01 {hour:02}:00:00" for hour in (3, 9, 15, 21)]
    same(read("climatology_bounds", path)[[0, 3]], [[31, 424.25], [31.75, 425]], tolerance=1e-15)
    same(read("PRECT", "output/c.eam.h4_ANN_200001_200112_climo.nc"), days.mean(0))

    run("ncclimo -C dly --tpd=2 -c d -s 2000 -e 2001 -o daily c.eam.h4.*.nc")
    halves = days.reshape(731, 2, 2, CELLS).mean(2)
    assert len(listing("daily")) == 366
    same(read("PRECT", "daily/d_20000301_20010301_climo.nc"), halves[[60, 425]].mean(0))
    same(read("PRECT", "daily/d_20000229_20000229_climo.nc"), halves[59])
    assert dates("time", "daily/d_20000301_20010301_climo.nc") == ["2000-03-01 06:00:00", "2000-03-01 18:00:00"]

    # zppy's series.
    run(
        "ls c.eam.h4.*.nc | ncclimo -c c -v PRECT --split --yr_srt=2000 --yr_end=2001 --ypf=1 -o series "
        "--clm_md=hfs --dpf=30 --tpd=4 --prc_typ=eam"
    )
    assert listing("series") == ["PRECT_200001_200012.nc", "PRECT_200101_200112.nc"]
    assert np.array_equal(read("PRECT", "series/PRECT_200101_200112.nc"), days[366:].reshape(-1, CELLS))
    refused("ncclimo -C hfc -c c -s 2000 -e 2001 c.eam.h4.[02]*.nc", "no record of 2000-10", "2001-04")
    refused("ncclimo -C hfs -s 2000 -e 2002 --mth_end=1 c.eam.h4.*.nc", "only 2.0 of the 31 days of 2002-01")
    refused("ncclimo -C dly --tpd=3 -c c -s 2000 -e 2001 c.eam.h4.*.nc", "--tpd=3", "4 records a day")


def extended():
    data = Run(2002, 2005, "standard").write()
    make_map()
    shared = "ncclimo -c c -v TS -r map_a_to_one_aave.20200101.nc"
    run(f"{shared} -s 2002 -e 2004 -i in -o prv -O prv_rgr")
    run(f"{shared} -s 2005 -e 2005 -i in -o crr -O crr_rgr -S 2002 -x prv -y prv_rgr -X xtn -l Yes")
    run("ncclimo -c c -S 2002 -E 2004 -x prv -s 2005 -e 2005 -i crr -X binary")
    want = data.climatology("TS", [at for at in range(48) if at % 12 in (0, 1, 11)])
    for directory in ["xtn", "binary"]:
        path = f"{directory}/c_DJF_200201_200512_climo.nc"
        same(read("TS", path), want, path)
        same(read("climatology_bounds", path), data.edges[[0, 48]], path, 1e-15)
        assert global_attribute("yrs_averaged", path) == "2002-2005"
    same(read("TS", "xtn/c_DJF_climo.nc"), regridded(want))
    assert os.readlink("xtn/c_DJF_climo.nc") == "c_DJF_200201_200512_climo_one_aave.nc"
    refused("ncclimo -c c -s 2005 -e 2005 -i in -o more -S 2001 -x prv", "c_01_200101_200401_climo.nc")
    assert listing("more") == []


def regridding():
    """zppy's command lines, for the atmosphere and for the land."""
    data = Run(2001, 2001, gaps=0.2).write()
    make_map()
    want = data.climatology("TS", [5, 6, 7])
    for model, weights in [("eam", 1.0), ("elm", data.fraction)]:
        run(
            f"ncclimo --case=c --jobs=1 --thr=1 -n '-x' --vars=T --parallel=mpi --yr_srt=2001 --yr_end=2001 --input=in "
            f"--map=map_a_to_one_aave.20200101.nc --output=trash --regrid=output --prc_typ={model} -m eam"
        )
        assert listing("output") == listing("trash") and len(listing("output")) == 17
        same(read("TS", "trash/c_JJA_200106_200108_climo.nc"), want)
        same(read("TS", "output/c_JJA_200106_200108_climo.nc"), regridded(want, weights), model)
        assert dates("time", "output/c_JJA_200106_200108_climo.nc") == ["2001-06-15 00:00:00"]
        assert "T" not in described("output/c_JJA_200106_200108_climo.nc")
    run("ncclimo -c c -s 2001 -e 2001 -i in -o both -r map_a_to_one_aave.20200101.nc --d2f --levels 700hPa")
    native, other = (f"both/c_ANN_200101_200112_climo{it}.nc" for it in ["", "_one_aave"])
    assert [described(it)["co2"][1] for it in (native, other)] == ["f8", "f4"]
    share, (upper, lower) = np.log(7 / 5) / np.log(9 / 5), data.climatology("T", range(12))
    same(read("T", other), regridded(upper + share * (lower - upper)))
    refused("ncclimo -c c -s 2001 -e 2001 -i in -o both -O $PWD/both -r map*.nc", "would replace")


def everywhere():
    data = Run(2001, 2002, cells=30_000, gaps=0.1).write()
    flags, results = "-c c -s 2001 -e 2002 -i in -v TS,T", []
    for command in [
        "ncclimo --omp_num_threads=1",
        "ncclimo --omp_num_threads=3 --memory 60M",
        "mpirun --allow-run-as-root --oversubscribe -n 2 ncclimo -4",
    ]:
        run(f"{command} {flags} -o deep/out")
        results.append(read("T", "deep/out/c_ANN_200101_200212_climo.nc"))
        assert np.array_equal(results[0], results[-1], equal_nan=True), command
    same(results[0], data.climatology("T", range(24)))
    report = json.loads(attempt(f"ncclimo --dry-run=json {flags} -o dry/out").stdout)
    assert not Path("dry").exists()
    read_bytes = {it["name"]: it["read_bytes"] for it in report["variables"]}
    assert read_bytes["T"] == data.values["T"].nbytes


def scripts():
    data = Run(2001, 2001).write()
    Path("job.sh").write_text(
        'set -e\nmkdir warm\nfor f in in/*; do ncap2 -s "TS=TS+1" $f warm/${f#in/}; done\n'
        "ncclimo -c c -s 2001 -e 2001 -i warm -o a/climo\necho warm/* | ncclimo --split -v TS -s 2001 -e 2001 -o series\n"
        "ncdiff a/climo/c_JJA_*.nc a/climo/c_ANN_*.nc summer.nc\nncra series/TS_*.nc mean.nc\nrm -r warm\n"
    )
    run("ncrun --strict --dry-run job.sh")
    assert sorted(os.listdir()) == ["in", "job.sh"]
    run("ncrun --strict job.sh")
    same(read("TS", "summer.nc"), data.climatology("TS", [5, 6, 7]) - data.climatology("TS", range(12)), tolerance=1e-4)
    same(read("TS", "mean.nc"), data.values["TS"].mean(0) + 1)
    assert len(listing("a/climo")) == 17


def refusals():
    data = Run(2001, 2002).write()
    flags = "-c c -s 2001 -e 2002 -i in -o out"
    os.makedirs("out/c_SON_200109_200211_climo.nc")
    refused(f"ncclimo {flags}", "c_SON_200109_200211_climo.nc", "directory")
    assert listing("out") == ["c_SON_200109_200211_climo.nc"]
    os.rmdir("out/c_SON_200109_200211_climo.nc")
    for more, *words in [
        ("-a scd", "2000-12"),
        ("-c d", "d.eam.h0.2001-01.nc"),
        ("-e 2000", "later than"),
        ("-e 99999", "limit"),
        ("--mth_end=6", "whole number of years"),
        ("--seasons=djf,xyz", "XYZ"),
        ("--rgn_avg", "--split"),
        ("-X xtn", "add -S"),
        ("-C weekly", "mth"),
        ("-d 2", "--dry-run"),
        ("-v TSS", "TSS"),
        ("-f ../c", "directory"),
        ("-C hfc in/*", "whole number"),
    ]:
        refused(f"ncclimo {flags} {more}", *words)
    refused("ncclimo -s 2001 -e 2002 in/*", "-c or -f")
    refused("ncclimo -c c -s 2001 -e 2002 in/* in/*", "both hold")
    os.replace(data.paths[15], data.paths[14])
    refused(f"ncclimo {flags}", "no input for 2002-04", "c.eam.h0.2002-04.nc")
    refused("ncclimo -c c -s 2001 -e 2002 in/*", "no record of 2002-03")
    os.link(data.paths[14], data.paths[15])
    refused(f"ncclimo {flags}", "2002-04")
    assert listing("out") == []


main(globals())
