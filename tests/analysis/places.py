"""Boxes, points, regions and labels, against brute force."""

import json
import struct

import numpy as np
from common import attribute, axes, dimensions, gives, main, noise, read, refused, run, same, timed, write
from matplotlib.path import Path

LATITUDES, LONGITUDES = np.arange(-85.0, 90, 10), np.arange(5.0, 360, 10)
X, Y = np.meshgrid(LONGITUDES, LATITUDES)
TAS = noise((2, 18, 36), gaps=0)
FIELD = {"tas": ("time lat lon", TAS, {"units": "K"})}
TRIANGLE = [[-42, -21], [53, 2], [11, 61]]
ACROSS = [[151, -32], [-141, -32], [-141, 23], [151, 23]]
HOLE = [[171, -11], [-169, -11], [-169, 9], [171, 9]]
CAP = [[0, 62], [120, 72], [-120, 62]]


def vectors(x, y):
    x, y = np.radians(x), np.radians(y)
    return np.stack([np.cos(y) * np.cos(x), np.cos(y) * np.sin(x), np.sin(y)], -1)


def nearest(x, y, place):
    return np.argmax(vectors(x, y).reshape(-1, 3) @ vectors(*place))


def within(ring, x, y):
    places = [np.stack([x.ravel() + turn, y.ravel()], 1) for turn in (-360, 0, 360)]
    return np.any([Path(ring).contains_points(it) for it in places], 0).reshape(x.shape)


def insides(x, y):
    """The same regions as `geojson` writes, unwrapped by hand."""
    east = [[[a % 360, b] for a, b in ring] for ring in (ACROSS, HOLE)]
    cap = [[0, 62], [120, 72], [240, 62], [360, 62], [360, 91], [0, 91]]
    return [within(TRIANGLE, x, y), within(east[0], x, y) & ~within(east[1], x, y), within(cap, x, y)]


def geojson():
    def feature(name, *rings):
        geometry = {"type": "Polygon", "coordinates": [ring + ring[:1] for ring in rings]}
        return {"type": "Feature", "properties": {"NAME": name, "code": name[:2]}, "geometry": geometry}

    features = [feature("Triangle", TRIANGLE), feature("Océan", ACROSS, HOLE), feature("Cap", CAP)]
    with open("r.geojson", "w") as file:
        json.dump({"type": "FeatureCollection", "features": features}, file, indent=1)


def shapefile(stem, names, shapes):
    """By ESRI's description: outer rings run clockwise, and holes the other way."""
    records, box = b"", struct.pack("<4d", -180, -90, 180, 90)
    for number, rings in enumerate(shapes, 1):
        rings = [ring + ring[:1] for ring in rings]
        starts = np.cumsum([0] + [len(ring) for ring in rings])
        body = struct.pack("<i", 5) + box + struct.pack(f"<{len(rings) + 2}i", len(rings), starts[-1], *starts[:-1])
        body += np.concatenate(rings).astype("<f8").tobytes()
        records += struct.pack(">2i", number, len(body) // 2) + body
    with open(f"{stem}.shp", "wb") as file:
        file.write(struct.pack(">7i", 9994, 0, 0, 0, 0, 0, 50 + len(records) // 2) + struct.pack("<2i", 1000, 5))
        file.write(box + bytes(32) + records)
    with open(f"{stem}.dbf", "wb") as file:
        file.write(struct.pack("<4BIHH20x", 3, 100, 1, 1, len(names), 65, 21))
        file.write(struct.pack("<11sc4xBB14x", b"NAME", b"C", 20, 0) + b"\r")
        file.write(b"".join(b" " + name.encode().ljust(20) for name in names) + b"\x1a")


def curved():
    """A rotated grid over Europe, and the true places of its cells."""
    x, y = np.meshgrid(np.arange(-20.0, 20, 1.5), np.arange(-15.0, 16, 1.5))
    tilt = np.radians(50)
    turn = np.array([[np.cos(tilt), 0, np.sin(tilt)], [0, 1, 0], [-np.sin(tilt), 0, np.cos(tilt)]])
    true = vectors(x, y) @ turn
    lon, lat = np.degrees(np.arctan2(true[..., 1], true[..., 0])) + 18, np.degrees(np.arcsin(true[..., 2]))
    tas = noise((2, *x.shape), gaps=0)
    places = {"lat": ("y x", lat, {"units": "degrees_north"}), "lon": ("y x", lon, {"units": "degrees_east"})}
    write("curved.nc", timed([0, 1]) | places | {"tas": ("time y x", tas, {"coordinates": "lon lat"})}, compressed=True)
    pole = {"grid_north_pole_latitude": 40.0, "grid_north_pole_longitude": -162.0}
    rotated = {
        "rlat": ("rlat", y[:, 0], {"standard_name": "grid_latitude", "units": "degrees"}),
        "rlon": ("rlon", x[0], {"standard_name": "grid_longitude", "units": "degrees"}),
        "pole": ("", np.int32(0), pole | {"grid_mapping_name": "rotated_latitude_longitude"}),
        "tas": ("time rlat rlon", tas, {"grid_mapping": "pole"}),
    }
    write("rotated.nc", timed([0, 1]) | rotated)
    flat = {name: ("cell", values.ravel(), attributes) for name, (_, values, attributes) in places.items()}
    write("mesh.nc", timed([0, 1]) | flat | {"tas": ("time cell", tas.reshape(2, -1), {"coordinates": "lon lat"})})
    return lon, lat, tas


def block(values, inside):
    rows, columns = (np.flatnonzero(inside.any(axis)) for axis in (1, 0))
    return np.where(inside, values, np.nan)[:, rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]


def boxes():
    write("a.nc", timed([0, 1]) | axes(LATITUDES, LONGITUDES) | FIELD)
    for box in ("-20,20", "340,20"):
        gives(f"ncks --box {box},-5,15 a.nc", TAS[:, 8:11][:, :, [34, 35, 0, 1]])
        same(read("lon"), [-15, -5, 5, 15])
    gives("ncks --box 170,-170,-90,90 a.nc", TAS[:, :, 17:19])
    gives("ncks --box -180,180,-90,90 a.nc", np.roll(TAS, 18, 2))
    inside = ((X < 20) & (Y > 70)) | ((X > 30) & (X < 50) & (Y > 50) & (Y < 60))
    gives("ncks --box 0,20,70,90 --box 30,50,50,60 a.nc", block(TAS, inside))
    write("b.nc", timed([2, 3]) | axes(LATITUDES[::-1], LONGITUDES) | {"tas": ("time lat lon", TAS[:, ::-1], {})})
    gives("ncrcat --box 0,20,70,90 --box 30,50,50,60 a.nc b.nc", np.tile(block(TAS, inside), (2, 1, 1)))
    codes = (np.arange(2 * 18 * 36) % 256 - 128).astype("i1").reshape(TAS.shape)
    write("bytes.nc", timed([0, 1]) | axes(LATITUDES, LONGITUDES) | {"tas": ("time lat lon", codes, {})})
    gives("ncks --box 0,20,70,90 --box 30,50,50,60 bytes.nc", block(codes, inside))
    lon, lat, tas = curved()
    inside = (lon > 5) & (lon < 25) & (lat > 45) & (lat < 55)
    for command in (
        "ncks --box 5,25,45,55 curved.nc",
        "ncks -X 5,25,45,55 curved.nc",
        "ncks --box 5,25,45,55 rotated.nc",
    ):
        gives(command, block(tas, inside))
    gives("ncks --box 5,25,45,55 mesh.nc", tas[:, inside])
    gives("ncwa -a y,x --min-valid 1 --box 5,25,45,55 curved.nc", tas[:, inside].mean(1))
    refused("ncks --box 1,2,1,2 a.nc no.nc", "no cell")
    refused("ncks --box 0,20,0,20 -d lat,0 a.nc no.nc", "-d on lat")
    refused("ncks --box 0,20,0,20 -v time a.nc no.nc", "no chosen variable")


def points():
    write("a.nc", timed([0, 1]) | axes(LATITUDES, LONGITUDES) | FIELD)
    lon, lat, tas = curved()
    random = np.random.default_rng(2)
    anywhere = random.uniform([-180, -90], [360, 90], (40, 2))
    europe = random.uniform([0, 40], [35, 60], (40, 2))
    for path, x, y, values, places in [("a.nc", X, Y, TAS, anywhere)] + [
        (f"{name}.nc", lon, lat, tas, europe) for name in ("curved", "rotated", "mesh")
    ]:
        cells = [nearest(x, y, place) for place in places]
        np.savetxt("p.csv", places, delimiter=",", header="lon,lat", comments="")
        gives(f"ncks --points p.csv {path}", values.reshape(2, -1)[:, cells])
        assert dimensions("tas") == ("time", "station")
        gives(f"ncra --point {places[0, 0]},{places[0, 1]} {path}", values.reshape(2, -1)[:, cells[0]].mean())
        if path != "a.nc":
            refused(f"ncks --point 18,20 {path} no.nc", "18,20 lies outside")
    want = TAS.reshape(2, -1)[:, [nearest(X, Y, it) for it in ([-123.1, 49.3], [151.2, -33.9])]]
    for text in [
        'name,lon,lat\n"Zürich, BC",-123.1,49.3\nSydney,151.2,-33.9\nTotal,28.1,15.4\n',
        "\ufeffOur sites\r\n\r\nLatitude (°N);Longitude (°E);Station\r\n49,3;−123,1;Zürich, BC\r\n-33,9;151,2;Sydney\r\n;;\r\n",
        "Zürich, BC\t49.3\t-123.1\nSydney\t-33.9\t151.2",
        "site|lat|lon\nZürich, BC|49.3N|123.1° W\nSydney|33.9 S|151.2E",
    ]:
        with open("p.csv", "w", newline="") as file:
            file.write(text)
        gives("ncrcat --points p.csv a.nc a.nc", np.tile(want, (2, 1)))
        assert read("station_name") == ["Zürich, BC", "Sydney"]
        assert attribute("tas", "coordinates") == "lat lon station_name"
    same(read("lon"), [235, 155])
    run("mv out.nc stations.nc")
    for label, columns in {"Sydney": [1], "'Zürich, BC'": [0], "=sydney": [1], "Sydney,": [1]}.items():
        gives(f"ncks -d time,0,1 -d station,{label} stations.nc", want[:, columns])
    gives("ncks --point 150,-30 stations.nc -d time,0,1", want[:, 1])
    refused("ncks -d station,Sidney stations.nc no.nc", "did you mean Sydney")
    for text, words in {
        "lon,lat\n\n10,20\n10,north\n": ["line 4", "north"],
        "lon,lat\n10,5,20,5\n": ["line 2", "more fields"],
        "lon,lat\n49,-123\n": ["line 2", "latitude"],
        "10,20\n30,40\n": ["name,lon,lat"],
    }.items():
        with open("p.csv", "w") as file:
            file.write(text)
        refused("ncks --points p.csv a.nc no.nc", "p.csv", *words)


def labels():
    names = np.array([list(it.ljust(5, "\0")) for it in ("72503", "elm", "oak", "elm")], "S1")
    for path, order in {"a.nc": [0, 1, 2, 3], "b.nc": [2, 1, 0, 3]}.items():
        variables = {"name": ("site n", names[order], {}), "tas": ("site", np.array(order, "f4"), {})}
        write(path, variables, record="site")
    gives("ncks -d site,=72503 a.nc", 0)
    gives("ncks -d site,elm a.nc", [1, 3])
    gives("ncks -d site,=72503,=oak a.nc", [0, 1, 2])
    gives("ncrcat -d site,oak a.nc b.nc", [2, 2])
    gives("nces -d site,oak a.nc b.nc", 2)
    refused("ncks -d site,72503 a.nc no.nc", "out of range")


def regions():
    write("a.nc", timed([0, 1]) | axes(LATITUDES, LONGITUDES) | FIELD, compressed=True)
    geojson()
    masks = insides(X, Y)
    for name, inside in zip(["Triangle", "océan", "Ca"], masks, strict=True):
        gives(f"ncwa -a lat,lon -y ttl --region r.geojson:{name} a.nc", TAS[:, inside].sum(1))
    gives("ncks --region r.geojson:Océan a.nc", block(TAS, masks[1]))
    gives("ncks --region r.geojson:Triangle a.nc", block(np.roll(TAS, 18, 2), np.roll(masks[0], 18, 1)))
    assert np.all(np.diff(read("lon")) == 10)
    gives("ncwa -a lat,lon -y count --region r.geojson:Cap,Triangle a.nc", [(masks[0] | masks[2]).sum()] * 2)
    for flags, function in {"avg": np.mean, "median": np.median, "max --min-valid 1": np.max}.items():
        gives(
            f"ncwa -a lat,lon -y {flags} --region r.geojson --each-region a.nc",
            np.transpose([function(TAS[:, it], 1) for it in masks]),
        )
    assert (read("region_name"), dimensions("tas")) == (["Triangle", "Océan", "Cap"], ("time", "region"))
    gives("ncwa -B 'tas > 285' --region r.geojson --each-region a.nc", [TAS[it & (TAS > 285)].mean() for it in masks])

    x, y = np.meshgrid(np.arange(0.1, 360, 0.2), np.arange(-89.9, 90, 0.2))
    areas = np.array([(it * np.cos(np.radians(y))).reshape(18, 50, 36, 50).sum((1, 3)) for it in insides(x, y)])
    areas *= (np.radians(0.2) * 6371e3) ** 2
    totals = np.einsum("tyx,ryx->tr", TAS, areas)
    each = "ncwa -a lat,lon --area-weights --region r.geojson --each-region"
    gives(f"{each} -y ttl a.nc", totals, tolerance=1e-3)
    gives(f"{each} a.nc", totals / areas.sum((1, 2)), tolerance=2e-5)
    gives("ncwa -a lat,lon --area-weights --region r.geojson:Océan -y ttl a.nc", totals[:, 1], tolerance=1e-3)

    # On any grid, the shares of a rectangle add up to its area.
    square, inner = [[10, 44], [10, 56], [26, 56], [26, 44]], [[14, 47], [19, 47], [19, 51], [14, 51]]
    shapefile("s", ["Frame", "Far"], [[square, inner], [[[100, 0], [100, 5], [105, 5]]]])
    frame = 16 * np.diff(np.sin(np.radians([44, 56]))) - 5 * np.diff(np.sin(np.radians([47, 51])))
    curved()
    for path in ("a.nc", "curved.nc", "rotated.nc"):
        run(f"ncap2 -O -s 'tas=tas*0+1' {path} ones.nc")
        gives(
            "ncwa -d time,0 -y ttl --area-weights --region s.shp:Frame ones.nc",
            np.radians(frame) * 6371e3**2,
            tolerance=5e-4,
        )
    assert "such as Far" in run("ncwa -O --region s.shp --each-region curved.nc out.nc")
    assert np.isnan(read("tas")).tolist() == [False, True]
    with open("s.prj", "w") as file:
        file.write('PROJCS["NAD83 / UTM zone 10N",GEOGCS["NAD83"]]')
    refused("ncks --region s.shp a.nc no.nc", "UTM zone 10N")
    refused("ncks --region r.geojson:Triangel a.nc no.nc", "did you mean Triangle")
    refused("ncwa -a lat --region r.geojson --each-region a.nc no.nc", "add lon")
    refused("sed '30s/$/ x/' r.geojson > bad.json; ncks --region bad.json a.nc no.nc", "bad.json", "line 30")
    refused("head -c 150 s.shp > cut.shp; ncks --region cut.shp a.nc no.nc", "cut.shp", "not a sound")


main(globals())
