"""Prints what pynco returns from the operators on the path, whose maker is the argument."""

import contextlib
import io
import shutil
import sys
import tempfile

import netCDF4
from nco import Nco, NCOException
from nco.custom import Atted, Limit, Rename

tempfile.tempdir = "."
maker = sys.argv[1]
nco = Nco()
both = ["a.nc", "b.nc"]
calls = {
    "ncap2": ("a.nc", {"options": ["-s", "'v=v*2'"]}),
    "ncatted": ("a.nc", {"options": [Atted("o", "units", "v", "K", "c")]}),
    "ncbo": (both, {"op_typ": "add"}),
    "ncea": (both, {}),
    "ncecat": (both, {}),
    "nces": (both, {"operation": "max"}),
    "ncflint": (both, {"weight": ["2", "1"]}),
    "ncks": ("a.nc", {"options": [Limit("x", 1, 1)], "variable": "v"}),
    "ncpdq": ("a.nc", {"arrange": "-x"}),
    "ncra": (both, {}),
    "ncrcat": (both, {"use_shell": True}),
    "ncrename": ("a.nc", {"options": [Rename("d", {"x": "y"})]}),
    "ncwa": ("a.nc", {"average": "x", "weight": "w"}),
}
assert sorted(calls) == sorted(nco.operators)

print(nco.version())
for name, (inputs, options) in calls.items():
    if name == "ncbo" and maker != "ncops":
        # pynco names the output with --output, which NCO's own ncbo lacks.
        nco.ncbo(input=inputs, options=["-O -o out.nc"], operator_prints_out=True, **options)
    else:
        # Each output replaces the last, for which pynco adds --overwrite.
        assert getattr(nco, name)(input=inputs, output="out.nc", **options) == "out.nc"
    with netCDF4.Dataset("out.nc") as result:
        assert maker in result.NCO, (name, result.NCO)
        v = result["v"]
        print(name, v[:].tolist(), v.dimensions, getattr(v, "units", None))

print(nco.ncra(input=both, output="out.nc", returnArray="v").tolist())
print(nco.ncrcat(input=both, output="out.nc", returnMaArray="v").mask.tolist())
with nco.ncwa(input="a.nc", options=["-O"], average="time", returnCdf=True) as temporary:
    print(temporary["v"][:].tolist())
print(nco.ncks(input="a.nc", options=["-H", "--trd"]).decode())

# Before it appends, pynco asks for the version.
shutil.copy("a.nc", "out.nc")
nco.ncrename(input="out.nc", options=[Rename("v", {"v": "first"})])
nco.ncks(input="b.nc", output="out.nc", options=["-A", "-C", "-v v"])
print([nco.read_array("out.nc", name).tolist() for name in ("first", "v")])

with contextlib.redirect_stdout(io.StringIO()):
    debugged = nco.ncra(input=both, output="out.nc", debug=True, returnArray="v")
    assert Nco(return_none_on_error=True).ncra(input="absent.nc", output="out.nc") is None
    try:
        nco.ncks(input="a.nc", output="out.nc", variable="absent")
    except NCOException as error:
        failure = error.returncode
print(debugged.tolist(), failure)
