//! Where things lie on a map: cells in each projection, coasts, meshes and stations.

use crate::support::{Dir, list};
use crate::{GREATEST, LEAST, LINES, PLACES, Picture};

/// A globe of cells 10° wide that starts at `west`, as a grid in `grid.nc`, with two-dimensional
/// coordinates in `curved.nc` and as a mesh in `mesh.nc`. The cell at `marked` is 1, the others 0.
fn globes(dir: &Dir, west: i32, marked: (i32, i32)) {
    let lons = || (0..36).map(|at| west + 5 + 10 * at);
    let lats = || (-85..90).step_by(10);
    let cells = || lats().flat_map(|lat| lons().map(move |lon| (lon, lat)));
    let t =
        list(cells().map(|(lon, lat)| u8::from((lon - marked.0) % 360 == 0 && lat == marked.1)));
    let centres =
        format!("lon = {}; lat = {};", list(cells().map(|it| it.0)), list(cells().map(|it| it.1)));
    let write = |name, dimensions: &str, variables: &str, data: &str| {
        let cdl = format!(
            "dimensions: {dimensions} variables: {variables} {PLACES} data: {data} t = {t};"
        );
        dir.ncgen(name, "nc3", &cdl);
    };
    let axes = format!("lon = {}; lat = {};", list(lons()), list(lats()));
    write("grid.nc", "lat = 18; lon = 36;", "float lat(lat), lon(lon), t(lat, lon);", &axes);
    let curved = r#"float lat(y, x), lon(y, x), t(y, x); t:coordinates = "lat lon";"#;
    write("curved.nc", "y = 18; x = 36;", curved, &centres);
    let mesh = r#"float lat(n), lon(n), t(n), lat_bnds(n, v), lon_bnds(n, v);
        t:coordinates = "lat lon"; lat:bounds = "lat_bnds"; lon:bounds = "lon_bnds";"#;
    let xs = list(cells().flat_map(|(x, _)| [x - 5, x + 5, x + 5, x - 5].map(|it| it % 360)));
    let ys = list(cells().flat_map(|(_, y)| [y - 5, y - 5, y + 5, y + 5]));
    write(
        "mesh.nc",
        "n = 648; v = 4;",
        mesh,
        &format!("{centres} lon_bnds = {xs}; lat_bnds = {ys};"),
    );
}

/// Where PROJ puts a place.
fn proj(dir: &Dir, definition: &str, (lon, lat): (i32, i32)) -> (f64, f64) {
    let printed = dir.peer(&format!("echo {lon} {lat} | proj +R=1 -f %.6f {definition}")).stdout;
    let numbers: Vec<f64> = printed.split_whitespace().map(|it| it.parse().unwrap()).collect();
    (numbers[0], numbers[1])
}

/// The pixels of the marked cell, as fractions of the map.
fn marked_pixels(picture: &Picture) -> Vec<(f64, f64)> {
    picture.places(picture.extent(LEAST), |x, y| picture.at(x, y) == GREATEST)
}

fn white_pixels_inside(picture: &Picture) -> usize {
    let white = picture.places(picture.extent(LEAST), |x, y| picture.at(x, y) == [0xff; 3]);
    white.iter().filter(|(x, y)| (x - 0.5).hypot(y - 0.5) < 0.49).count()
}

#[test]
fn cells_lie_where_proj_puts_them() {
    let dir = Dir::new();
    for (projection, definition, marked, [widest, highest]) in [
        ("robinson", "+proj=robin", (125, 55), [(180, 0), (0, 90)]),
        ("north-polar", "+proj=stere +lat_0=90", (65, 45), [(90, 0), (180, 0)]),
        ("south-polar:30", "+proj=stere +lat_0=-90", (-115, -55), [(90, -30), (0, -30)]),
    ] {
        globes(&dir, -180, marked);
        let [(x, y), (right, _), (_, top)] =
            [marked, widest, highest].map(|place| proj(&dir, definition, place));
        let want = (0.5 + 0.5 * x / right, 0.5 - 0.5 * y / top);
        for file in ["grid.nc", "curved.nc", "mesh.nc"] {
            let flags = format!("--no-coast --size 900 --projection {projection} {file}");
            let pixels = marked_pixels(&Picture::of(&dir, &flags));
            let sums = pixels.iter().fold((0.0, 0.0), |sums, it| (sums.0 + it.0, sums.1 + it.1));
            let got = (sums.0 / pixels.len() as f64, sums.1 / pixels.len() as f64);
            assert!((got.0 - want.0).hypot(got.1 - want.1) < 0.006, "{flags}: {got:?} {want:?}");
        }
    }
}

#[test]
fn a_cell_on_the_seam_shows_at_both_sides_and_not_between() {
    let dir = Dir::new();
    globes(&dir, -5, (0, 45));
    for file in ["grid.nc", "curved.nc", "mesh.nc"] {
        let picture = Picture::of(&dir, &format!("--no-coast --projection robinson {file}"));
        let pixels = marked_pixels(&picture);
        let [west, east] = [0.0..0.1, 0.9..1.0]
            .map(|side| pixels.iter().filter(|it| side.contains(&it.0)).count());
        assert!(west > 400 && west.abs_diff(east) < 60, "{file}: {west} {east}");
        assert_eq!((west + east, white_pixels_inside(&picture)), (pixels.len(), 0), "{file}");
    }
}

#[test]
fn cells_round_a_pole_or_with_a_corner_on_it_leave_no_hole() {
    let dir = Dir::new();
    // A cap round the North Pole, and four triangles that meet at the South Pole.
    dir.ncgen(
        "in.nc",
        "nc3",
        &format!(
            r#"dimensions: n = 9; v = 4; variables: float lat(n), lon(n), t(n), y(n, v), x(n, v); {PLACES}
            t:coordinates = "lat lon"; lat:bounds = "y"; lon:bounds = "x"; data:
            t = 1, 0, 0, 0, 0, 0, 0, 0, 0; lat = 90, 0, 0, 0, 0, -70, -70, -70, -70;
            lon = 0, 45, 135, 225, 315, 45, 135, 225, 315;
            x = 0, 90, 180, 270,  0, 90, 90, 0,  90, 180, 180, 90,  180, 270, 270, 180,  270, 0, 0, 270,
                0, 90, 0, 0,  90, 180, 0, 0,  180, 270, 0, 0,  270, 0, 0, 0;
            y = 60, 60, 60, 60, {}, {};"#,
            ["-60, -60, 60, 60"; 4].join(","),
            ["-60, -60, -90, -90"; 4].join(",")
        ),
    );
    let north = Picture::of(&dir, "--no-coast --projection north-polar in.nc");
    let reach =
        marked_pixels(&north).iter().map(|(x, y)| (x - 0.5).hypot(y - 0.5)).fold(0.0, f64::max);
    assert!((reach - 0.5 * 15_f64.to_radians().tan()).abs() < 0.004, "{reach}");
    let flat = Picture::of(&dir, "--no-coast in.nc");
    let (cap, rest) = (flat.extent(GREATEST), flat.extent(LEAST));
    assert!(
        cap.width == rest.width && (5 * cap.height).abs_diff(rest.height) < 8,
        "{cap:?} {rest:?}"
    );
    assert_eq!(flat.places(rest, |x, y| flat.at(x, y) == [0xff; 3]), []);
}

/// The pixels that coastlines change, as fractions of the map.
fn coast(dir: &Dir, arguments: &str) -> Vec<(f64, f64)> {
    let [with, without] =
        ["", "--no-coast"].map(|flag| Picture::of(dir, &format!("--range 0,1 {flag} {arguments}")));
    with.places(without.extent(LEAST), |x, y| with.at(x, y) != without.at(x, y))
}

#[test]
fn coasts_pass_known_capes_and_no_edge_of_the_source_shows() {
    // Agulhas, Leeuwin, Dezhnev and Farewell.
    const CAPES: [(f64, f64); 4] = [(20.0, -34.8), (115.1, -34.4), (-169.7, 66.1), (-43.9, 59.8)];
    let dir = Dir::new();
    for (west, arguments, [left, width, top, height], capes) in [
        (0, "grid.nc", [0.0, 360.0, 90.0, 180.0], &CAPES[..]),
        (-180, "mesh.nc", [-180.0, 360.0, 90.0, 180.0], &CAPES),
        (-180, "-d lon,160.,-150. -d lat,50.,80. grid.nc", [160.0, 50.0, 80.0, 30.0], &CAPES[2..3]),
    ] {
        globes(&dir, west, (0, 0));
        let places: Vec<_> = coast(&dir, arguments)
            .iter()
            .map(|(x, y)| (left + x * width, top - y * height))
            .collect();
        let is_near = |&(lon, lat): &(f64, f64)| {
            places.iter().any(|it| ((it.0 - lon + 540.0) % 360.0 - 180.0).hypot(it.1 - lat) < 0.5)
        };
        assert!(capes.iter().all(is_near), "{arguments}");
        // The date line inside Chukotka and Antarctica, the pole, and the open Pacific.
        for place in [(180.0, 67.7), (180.0, -87.0), (90.0, -89.7), (-140.0, 35.0)] {
            assert!(!is_near(&place), "{arguments}: {place:?}");
        }
    }
    let polar = coast(&dir, "--projection south-polar:60 grid.nc");
    let nearest = polar.iter().map(|(x, y)| (x - 0.5).hypot(y - 0.5)).fold(1.0, f64::min);
    // The shore of the Ross Ice Shelf comes to about 85°S, a sixth of the way to the rim.
    assert!((0.07..0.09).contains(&nearest), "{nearest}");
}

#[test]
fn a_rotated_grid_gets_no_coast() {
    let dir = Dir::new();
    dir.ncgen(
        "in.nc",
        "nc3",
        r#"dimensions: rlat = 2; rlon = 2; variables: float rlat(rlat), rlon(rlon), t(rlat, rlon);
        rlat:standard_name = "grid_latitude"; rlon:standard_name = "grid_longitude";
        rlat:units = "degrees"; rlon:units = "degrees"; data: rlat = 0, 40; rlon = 0, 40; t = 0, 0, 0, 0;"#,
    );
    let picture = Picture::of(&dir, "--range 0,1 in.nc");
    assert_eq!(picture.places(picture.extent(LEAST), |x, y| picture.at(x, y) != LEAST), []);
}

#[test]
fn stations_are_a_map_and_a_track_is_a_line() {
    let dir = Dir::new();
    let draw = |more: &str, data: &str| {
        let cdl = format!(
            r#"dimensions: n = 3; variables: float lat(n), lon(n), t(n); {PLACES} t:coordinates = "lat lon";
            {more} data: lat = -20, 0, 20; lon = 160, 175, -160; t = 1, 2, 3; {data}"#
        );
        dir.ncgen("in.nc", "nc3", &cdl);
        Picture::of(&dir, "in.nc")
    };
    let stations = draw("", "");
    let [first, last] = [LEAST, GREATEST].map(|colour| stations.extent(colour));
    // They are 40° apart both ways, about the equator.
    let (east, north) = (last.left - first.left, first.top - last.top);
    assert!(first.width < 40 && north > 600 && east.abs_diff(north) < 6, "{first:?} {last:?}");
    let track = draw(r#"int n(n); n:units = "days since 2000-01-01";"#, "n = 0, 1, 2;");
    assert!(track.find(LINES[0]).0 > 1000 && track.find(GREATEST).0 == 0);
}
