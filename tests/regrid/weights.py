"""Making maps. Expected values come from CDO, and from functions whose values are known everywhere."""

import netCDF4
import numpy as np
from common import axes, main, peer, read, refused, run, write
from scipy.spatial import KDTree

METHODS = {"conserve": "remapcon", "bilinear": "remapbil", "nearest": "remapnn"}


def turned(longitude, latitude, degrees):
    """The same places about a pole that is tilted towards Greenwich. All angles are in degrees."""
    x, y, tilt = np.radians(longitude), np.radians(latitude), np.radians(degrees)
    a, b, c = np.cos(y) * np.cos(x), np.cos(y) * np.sin(x), np.sin(y)
    a, c = a * np.cos(tilt) + c * np.sin(tilt), c * np.cos(tilt) - a * np.sin(tilt)
    return np.degrees(np.arctan2(b, a)), np.degrees(np.arctan2(c, np.hypot(a, b)))


def sinusoid(x, y):
    return 2 - np.cos(np.arccos(np.cos(np.radians(x)) * np.cos(np.radians(y))) / 1.2)


def harmonic(x, y):
    return 2 + np.sin(2 * np.radians(y)) ** 16 * np.cos(16 * np.radians(x))


def vortex(x, y):
    x, y = np.radians(turned(x - np.degrees(5.5), y, np.degrees(0.2) - 90))
    radius = 3 * np.cos(y)
    spin = 1.5 * np.sqrt(3) * np.tanh(radius) / np.cosh(radius) ** 2 / radius
    return 2 * (1 + np.tanh(radius / 5 * np.sin(x - 6 * spin)))


def gulfstream(x, y):
    """The sinusoid, with a narrow ridge that bends from Florida towards Iceland."""
    east, north = (x + 260) % 360 - 180, y - 25
    distance, bearing = np.hypot(east, north), np.arctan2(north, east)
    fading = np.interp(distance, [np.hypot(55, 25), np.hypot(78, 35)], [1, 0])
    aim = np.interp(distance, [np.hypot(55, 25), np.hypot(78, 35)], [np.arctan2(25, 55), np.arctan2(35, 78)])
    return sinusoid(x, y) + fading * np.exp(-(((bearing - aim) * (distance + 10) / 8) ** 2))


# Of the four kinds with which Valcke et al. (2022) compare regridding libraries.
FUNCTIONS = (sinusoid, harmonic, vortex, gulfstream)


def fields(names, x, y, attributes):
    return {function.__name__: (names, function(x, y), attributes) for function in FUNCTIONS}


def rectilinear(path, rows, columns):
    """Its latitudes fall, and its longitudes start west of Greenwich."""
    y, x = np.linspace(90, -90, rows + 1), np.linspace(-179.3, 180.7, columns + 1)
    entries = axes((y[1:] + y[:-1]) / 2, (x[1:] + x[:-1]) / 2)
    for name, edges in {"lat": y, "lon": x}.items():
        entries[name][2]["bounds"] = f"{name}_bnds"
        entries[f"{name}_bnds"] = (f"{name} two", np.stack([edges[:-1], edges[1:]], -1), {})
    write(path, entries | fields("lat lon", *np.meshgrid(entries["lon"][1], entries["lat"][1]), {}))


def polygons(path, rows, columns, tilt, as_mesh=False, pick=np.s_[:, :]):
    """A tilted global grid, or the cells of it that `pick` gives."""
    y, x = np.meshgrid(np.linspace(-90, 90, 2 * rows + 1), np.linspace(1, 361, 2 * columns + 1), indexing="ij")
    names, entries = "cell" if as_mesh else "y x", {}
    for name, units, it in zip(("lon", "lat"), ("degrees_east", "degrees_north"), turned(x, y, tilt), strict=True):
        centres = it[1::2, 1::2][pick]
        corners = np.stack([it[:-1:2, :-1:2], it[:-1:2, 2::2], it[2::2, 2::2], it[2::2, :-1:2]], -1)[pick]
        if as_mesh:
            centres, corners = centres.ravel(), corners.reshape(-1, 4)
        entries[name] = (names, centres, {"units": units, "bounds": f"{name}_bnds"})
        entries[f"{name}_bnds"] = (f"{names} corner", corners, {})
    write(path, entries | fields(names, entries["lon"][1], entries["lat"][1], {"coordinates": "lat lon"}))


def pairs():
    """Pairs of a source and a destination."""
    rectilinear("boxes.nc", 60, 120)
    rectilinear("coarse.nc", 44, 80)
    polygons("bent.nc", 64, 110, 17)
    polygons("mesh.nc", 40, 84, -52, as_mesh=True)
    return [("boxes", "coarse"), ("coarse", "bent"), ("bent", "coarse"), ("bent", "mesh"), ("mesh", "boxes")]


def regridded(method, source, target):
    """Each function's name, our values, CDO's, and the true ones."""
    run(f"ncremap -a {method} -d {target}.nc {source}.nc ours.nc")
    peer(f"cdo -s -b F64 {METHODS[method]},{target}.nc {source}.nc theirs.nc")
    for function in FUNCTIONS:
        yield function.__name__, *(read(function.__name__, f"{it}.nc") for it in ("ours", "theirs", target))


def conservative():
    for source, target in pairs():
        for name, ours, theirs, _ in regridded("conserve", source, target):
            # From a rectilinear grid, CDO misses a row into which a long side bulges between its corners.
            differing = (~np.isclose(ours, theirs, rtol=1e-8, atol=0)).sum()
            assert differing <= (4 if (source, target) == ("coarse", "bent") else 0), (name, source, target, differing)
        run(f"ncremap -s {source}.nc -d {target}.nc -m map.nc")
        before, after = read("area_a", "map.nc"), read("area_b", "map.nc")
        np.testing.assert_allclose([before.sum(), after.sum()], 4 * np.pi, rtol=1e-13)
        for name in (function.__name__ for function in FUNCTIONS):
            integrals = after @ read(name, "ours.nc").ravel(), before @ read(name, f"{source}.nc").ravel()
            np.testing.assert_allclose(*integrals, rtol=1e-13)


def bilinear():
    # CDO has no bilinear weights from a mesh.
    for source, target in pairs()[:-1]:
        for name, ours, theirs, truth in regridded("bilinear", source, target):
            what = f"{name} from {source} to {target}"
            assert np.isfinite(ours).all(), what
            # CDO leaves some cells missing, as along the seam of a curvilinear grid.
            errors = np.abs([ours - truth, theirs - truth])[:, np.isfinite(theirs)]
            assert errors[0].mean() <= 1.01 * errors[1].mean(), (what, errors.mean(1))
            assert errors[0].max() <= 1.01 * errors[1].max(), (what, errors.max(1))
            if source != "bent":
                is_between = np.abs(read("lat", f"{target}.nc")) < read("lat", f"{source}.nc").max()
                np.testing.assert_allclose(ours[is_between], theirs[is_between], rtol=1e-11, err_msg=what)
    run("ncremap -a bilinear -d boxes.nc mesh.nc ours.nc")
    # Linear interpolation is out by at most half the curvature times the square of a cell's radius.
    errors = np.abs(read("sinusoid", "ours.nc") - read("sinusoid", "boxes.nc"))
    assert np.quantile(errors, 0.99) < np.radians(np.hypot(4.5, 4.3) / 2) ** 2 / 2


def vectors(path):
    x, y = np.radians(read("lon", path)), np.radians(read("lat", path))
    if read("vortex", path).ndim > x.ndim:
        x, y = np.meshgrid(x, y)
    return np.stack([np.cos(y) * np.cos(x), np.cos(y) * np.sin(x), np.sin(y)], -1).reshape(-1, 3)


def nearest():
    for source, target in pairs():
        for name, ours, theirs, _ in regridded("nearest", source, target):
            np.testing.assert_array_equal(ours, theirs, f"{name} from {source} to {target}")
        cells = KDTree(vectors(f"{source}.nc")).query(vectors(f"{target}.nc"))[1]
        np.testing.assert_array_equal(read("vortex", "ours.nc").ravel(), read("vortex", f"{source}.nc").ravel()[cells])
    run("ncremap -a idw --xtr_nsp=4 --xtr_xpn=1 -d coarse.nc bent.nc ours.nc")
    peer("cdo -s remapdis,coarse.nc bent.nc theirs.nc")
    # CDO measures along chords.
    np.testing.assert_allclose(read("vortex", "ours.nc"), read("vortex", "theirs.nc"), rtol=1e-4)
    refused("ncremap -a patch -d coarse.nc bent.nc ours.nc", "patch", "bilinear")


def halos_and_regions():
    rectilinear("coarse.nc", 18, 36)
    polygons("plain.nc", 20, 40, 25)
    polygons("halo.nc", 20, 40, 25, pick=np.ix_(range(20), np.arange(-1, 41) % 40))
    polygons("region.nc", 20, 40, 25, pick=np.s_[8:14, 3:12])
    with netCDF4.Dataset("halo.nc", "a") as file:
        file["harmonic"][:, [0, -1]] = np.nan
    x, y = turned(*np.meshgrid(read("lon", "coarse.nc"), read("lat", "coarse.nc")), -25)
    # The last ring of centres about a pole can be cut into triangles in many ways.
    within = np.abs(y) < 85
    for method in [*METHODS, "idw"]:
        for name in ("plain", "halo", "region"):
            run(f"ncremap -a {method} -d coarse.nc {name}.nc {name}_out.nc")
        whole, part = read("vortex", "plain_out.nc"), read("vortex", "region_out.nc")
        np.testing.assert_allclose(read("vortex", "halo_out.nc")[within], whole[within], rtol=1e-12, err_msg=method)
        assert np.isfinite(read("harmonic", "halo_out.nc")).all(), method
        outside = np.maximum(np.abs(x - 68.5) - 40.5, np.abs(y - 9) - 27)
        assert np.isnan(part[outside > 10]).all(), method
        np.testing.assert_allclose(part[outside < -15], whole[outside < -15], rtol=1e-12, err_msg=method)


main(globals())
