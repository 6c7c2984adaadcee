//! Colour maps, classes and stippling.

use crate::support::{Dir, list};
use crate::{GREATEST, LEAST, PLACES, Picture, grid};

/// The colours of the four cells of [`grid`], in the order of its values.
fn cell_colours(dir: &Dir, flags: &str) -> [[u8; 3]; 4] {
    let map = Picture::of(dir, "--no-coast --size 700x700 --range 1e6,2e6 in.nc").extent(LEAST);
    let picture = Picture::of(dir, &format!("--no-coast --size 700x700 {flags} in.nc"));
    [(1, 3), (3, 3), (1, 1), (3, 1)]
        .map(|(x, y)| picture.at(map.left + x * map.width / 4, map.top + y * map.height / 4))
}

#[test]
fn colour_maps_run_as_matplotlib_s_do() {
    let dir = Dir::new();
    grid(&dir, "lat, lon", "lat = 10, 30; lon = 0, 20; t = 1, 1, 2, 2;");
    let names = ["magma", "plasma_r", "Blues", "YlOrRd", "RdBu_r", "BrBG", "Spectral"];
    let ends = dir.python(&format!(
        "from matplotlib import colormaps\n\
         for name in {names:?}: print(*colormaps[name]([0., 1.], bytes=True)[:, :3].flat)"
    ));
    assert_eq!(ends.lines().count(), names.len());
    for (name, want) in names.iter().zip(ends.lines()) {
        let [low, _, high, _] = cell_colours(&dir, &format!("--cmap {name}"));
        let mut pairs = low.into_iter().chain(high).zip(want.split(' '));
        let is_close = pairs.all(|(got, want)| got.abs_diff(want.parse().unwrap()) <= 1);
        assert!(is_close, "{name}: {low:?} {high:?} {want}");
    }
}

#[test]
fn a_class_holds_its_lower_edge_and_the_outer_ones_what_lies_beyond() {
    let dir = Dir::new();
    grid(&dir, "lat, lon", "lat = 10, 30; lon = 0, 20; t = -5, 1, 9.5, 500;");
    let [below, on_edge, inside, above] = cell_colours(&dir, "--levels 0,1,10,100");
    assert_eq!([below, on_edge, above], [LEAST, inside, GREATEST]);
    assert!(inside != LEAST && inside != GREATEST);
    assert_eq!(cell_colours(&dir, "--levels 2 --range 0,19"), [LEAST, LEAST, GREATEST, GREATEST]);
    // Edges that a double cannot tell apart are drawn all the same.
    let crowded = cell_colours(&dir, "--levels 64 --range 1.23456789,1.234567890000001");
    assert_eq!(crowded, [LEAST, LEAST, GREATEST, GREATEST]);
}

#[test]
fn a_count_of_levels_gives_a_bar_of_as_many_equal_classes() {
    let dir = Dir::new();
    grid(&dir, "lat, lon", "lat = 10, 30; lon = 0, 20; t = 3, 4, 5, 68;");
    let picture = Picture::of(&dir, "--levels 7 in.nc");
    let is_on_bar = |&row: &usize| (0..picture.width).any(|x| picture.at(x, row) == LEAST);
    let row = (0..picture.height()).rfind(is_on_bar).unwrap() - 4;
    let colours: Vec<_> = (0..picture.width).map(|x| picture.at(x, row)).collect();
    let runs = colours.chunk_by(|a, b| a == b).filter(|run| run[0] != [0xff; 3]);
    let widths: Vec<_> = runs.map(<[_]>::len).filter(|&width| width > 2).collect();
    assert!(widths.len() == 7 && widths.iter().all(|it| it.abs_diff(widths[1]) < 3), "{widths:?}");
}

#[test]
fn stippling_covers_the_cells_that_meet_the_condition() {
    let dir = Dir::new();
    // So many columns are thinned. Only the north-east is cold, and the south-east is missing.
    let write = |name, variables: &str, data: String| {
        let lon = list((0..2100).map(|at| f64::from(at) / 50.0));
        let cdl = format!(
            "dimensions: lat = 2; lon = 2100; variables: float lat(lat), lon(lon); {PLACES} {variables}
            data: lat = 10, 30; lon = {lon}; {data}"
        );
        dir.ncgen(name, "nc3", &cdl);
    };
    let cold = r#"float c(lat, lon); c:units = "K"; c:_FillValue = -9.f;"#;
    let values = list(["280", "_", "280", "260"].iter().flat_map(|it| [it; 1050]));
    write("other.nc", cold, format!("c = {values};"));
    let zeros = list([0; 4200]);
    write("in.nc", &format!("float t(lat, lon); {cold}"), format!("t = {zeros}; c = {values};"));
    for condition in ["c < 270", "other.nc:c < 0degC"] {
        let flags = format!("-v t --no-coast --range 0,1 --stipple '{condition}' in.nc");
        let picture = Picture::of(&dir, &flags);
        let dots = picture.places(picture.extent(LEAST), |x, y| picture.at(x, y) != LEAST);
        assert!(dots.iter().all(|&(x, y)| x > 0.495 && y < 0.505), "{condition}");
        assert!(dots.iter().any(|&(x, y)| x < 0.52 && y > 0.47), "{condition}");
        assert!(dots.iter().any(|&(x, y)| x > 0.98 && y < 0.03), "{condition}");
    }
}

#[test]
fn a_script_draws_after_the_files_that_flags_name_are_written() {
    let dir = Dir::new();
    grid(&dir, "lat, lon", "lat = 10, 30; lon = 0, 20; t = 1, 2, 3, 4;");
    dir.write(
        "job.sh",
        "ncap2 -s 't=2*t' in.nc twice.nc\n\
         ncplot --stipple 'twice.nc:t > 5' in.nc map.png\n\
         ncplot -d lat,0 --band in.nc:t,twice.nc:t in.nc line.png\n",
    );
    assert_eq!(dir.ok("ncrun --graph job.sh").stdout.matches("->").count(), 2);
    dir.ok("ncrun --strict job.sh");
    let direct = Picture::of(&dir, "--stipple 'twice.nc:t > 5' in.nc");
    assert!(Picture::read(&dir, "map.png") == direct);
}
