"""Runs docs/recipes.md, and compares each result with CDO's."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import netCDF4
import numpy as np
from common import axes, main, noise, read, run, same, timed, write


def inputs():
    grid = axes(np.arange(-87.5, 90, 5), np.arange(7.5, 360, 15))
    edges = np.cumsum([-19 * 365] + [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31] * 30)
    bounds = np.stack([edges[:-1], edges[1:]], 1)

    def monthly(path, seed, part=slice(None)):
        tas = ("time lat lon", noise((360, 36, 24), seed, gaps=0)[part], {"units": "K"})
        write(path, timed(bounds.mean(1)[part], "noleap", bounds[part]) | grid | {"tas": tas})

    for seed, path in enumerate(["tas.nc", "run1.nc", "run2.nc", "run3.nc"]):
        monthly(path, seed)
    monthly("early.nc", 0, slice(0, 20))
    monthly("late.nc", 0, slice(19, 40))
    write("sftlf.nc", grid | {"sftlf": ("lat lon", noise((36, 24), gaps=0) - 235, {"units": "%"})})
    days, small = timed(edges[0] + 0.5 + np.arange(3 * 365), "noleap"), axes([0, 10], [0, 10, 20])
    values = noise((3 * 365, 2, 3), gaps=0)
    write("tasmax.nc", days | small | {"tasmax": ("time lat lon", values + 10, {"units": "K"})})
    write(
        "pr.nc", days | small | {"pr": ("time lat lon", np.maximum(values - 285, 0) / 86400, {"units": "kg m-2 s-1"})}
    )
    ring = [[-70, -15], [-50, -15], [-50, 5], [-70, 5], [-70, -15]]
    feature = {
        "type": "Feature",
        "properties": {"name": "Amazon"},
        "geometry": {"type": "Polygon", "coordinates": [ring]},
    }
    Path("basins.geojson").write_text(json.dumps(feature))
    np.savetxt("basin.txt", ring)
    Path("stations.csv").write_text("name,lat,lon\nVancouver,49.3,-123.1\nSydney,-33.9,151.2\n")


def recipes():
    inputs()
    sections = (Path(__file__).parents[2] / "docs/recipes.md").read_text().split("\n### ")[1:]
    assert len(sections) >= 20
    for section in sections:
        title, commands = section.split("\n")[0], re.findall(r"^    (.*)", section, re.MULTILINE)
        rough, theirs = re.search(r"^CDO(, roughly)?.*?: `(.*)`$", section, re.MULTILINE).groups()
        assert 1 <= len(commands) <= 2 and run("rm -f out.nc box.nc; " + "; ".join(commands)) == "", title
        if not rough:
            shutil.move("out.nc", "ours.nc")
        done = subprocess.run(f"rm -f out.nc box.nc; {theirs}", shell=True, capture_output=True, text=True, check=False)
        assert done.returncode == 0, f"{title}\n{done.stderr}"
        if not rough:
            with netCDF4.Dataset("ours.nc") as file:
                (name,) = {"tas", "tasmax", "pr"} & set(file.variables)
            # CDO's cells have great circles for sides.
            same(read(name, "ours.nc"), read(name), title, 2e-3 if "fldmean" in theirs else 2e-5)
    assert Path("table.csv").read_text().count("Sydney") == 360
    assert Path("basins.csv").read_text().count("Amazon") == 360


main(globals())
