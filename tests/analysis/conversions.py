"""Conversion of units and repair of time, against worked examples."""

import numpy as np
from common import attribute, dates, dimensions, gives, main, read, refused, run, same, timed, write


def units():
    variables = {
        "tas": ("time", np.array([273.15, 303.15, np.nan], "f4"), {"units": "K", "valid_min": np.float32(200)}),
        "packed": (
            "time",
            np.array([0, 100, -1], "i2"),
            {"units": "K", "scale_factor": 0.1, "add_offset": 273.15, "missing_value": np.int16(-1)},
        ),
        "spread": ("time", [1.0, 2, 3], {"units": "K", "cell_methods": "time: standard_deviation"}),
        "pr": ("time", [0, 1e-5, 1e-4], {"units": "kg m-2 s-1"}),
        "plev": ("plev", [85000.0, 50000], {"units": "Pa"}),
        "ua": ("time plev", [[1.0, 2]] * 3, {"units": "m s-1"}),
    }
    write("a.nc", timed([0, 1, 2]) | variables)
    gives("ncks --to-units degC --to-units pr=mm/day a.nc", [0, 30, np.nan], tolerance=1e-5)
    same(read("packed"), [0, 10, np.nan])
    same(read("spread"), [1, 2, 3])
    same(read("pr"), [0, 0.864, 8.64])
    assert [attribute(it, "units") for it in ("tas", "pr", "ua")] == ["degC", "mm/day", "m s-1"]
    assert attribute("tas", "valid_min") is None
    write("b.nc", timed([3, 4, 5]) | variables | {"tas": ("time", [32.0, 50, 212], {"units": "degF"})})
    gives("ncrcat -v tas --to-units degC a.nc b.nc", [0, 30, np.nan, 0, 10, 100], tolerance=1e-5)
    gives("ncra -v ua -d plev,50000. --to-units hPa a.nc b.nc", 500, "plev")
    gives("ncra -v tas -y count -B 'tas > 280K' --to-units degC a.nc", 1)
    refused("ncra -B 'tas > 280' --to-units degC a.nc no.nc", "give its unit")
    refused("ncks -v pr --to-units degC a.nc no.nc", "no chosen variable")
    refused("ncks --to-units pr=degC a.nc no.nc", "pr", "cannot be converted")
    refused("ncks --to-units rain=mm a.nc no.nc", "rain")


def times():
    def tas(*values):
        return {"tas": ("time", np.array(values, "f4"), {})}

    write("ends.nc", timed([31, 59], "noleap", [[0, 31], [31, 59]]) | tas(1, 2))
    gives("ncks --center-time ends.nc", [15.5, 45], "time")
    gives("ncks --time-units 'hours since 1999-12-31' ends.nc", [[24, 768], [768, 1440]], "time_bnds")
    gives("ncks --shift-time -6h ends.nc", [30.75, 58.75], "time")
    gives("ncks --shift-time 1month ends.nc", [[31, 59], [59, 90]], "time_bnds")
    for at, day in enumerate([60, 0, 31]):
        write(f"m{at}.nc", timed([day]) | tas(at))
        write(f"z{at}.nc", {"time": ("time", [0.0], {"units": f"fortnights since the flood {at}"})} | tas(at))
    gives("ncrcat --sort-time --center-time m?.nc", [1, 2, 0])
    same(read("time_bnds"), [[0, 31], [31, 60], [60, 91]])
    assert run("ncrcat -O --sort-time -d time,1, m?.nc out.nc") == ""
    same(read("tas"), [2, 0])
    assert run("ncrcat -O --set-time 1979-01-16,1month,360_day z?.nc out.nc") == ""
    assert dates() == [f"1979-0{it}-16 00:00:00" for it in (1, 2, 3)] and attribute("time", "calendar") == "360_day"
    assert dates("time_bnds")[::5] == ["1979-01-01 00:00:00", "1979-04-01 00:00:00"]
    gives("ncra --set-time 1979-12-16,1month --by year --keep-partial z?.nc", [0, (31 + 2 * 29) / 60])
    write("bare.nc", tas(1, 2, 3))
    gives("ncks --set-time 2001-01-01T03:00,6h bare.nc", [[0, 6], [6, 12], [12, 18]], "time_bnds")
    assert dimensions("time") == ("time",) and dates()[2] == "2001-01-01 15:00:00"
    gives("ncwa -a time -y slope -d time,0,1 --set-time 2001-07-01,1year,noleap bare.nc", 1)
    write("runs.nc", timed([0, 1]) | {"run": ("run", [1.0], {}), "tas": ("run time", [[1.0, 2]], {})}, record="run")
    gives("ncrcat --set-time 2001-01-01,2days runs.nc runs.nc", [0, 2], "time")
    write("daily.nc", timed([28, 29, 30]) | tas(1, 2, 3))
    refused("ncks --shift-time 1month daily.nc no.nc", "shift by days")
    refused("ncks --center-time m0.nc no.nc", "one record")
    refused("ncks --center-time bare.nc no.nc", "--set-time")
    refused("ncks --shift-time 6 daily.nc no.nc", "6h")
    refused("ncrcat --sort-time bare.nc no.nc", "--sort-time")


main(globals())
