//! ncplot and `toe --plot`, judged by the pixels of their pictures.

#[path = "../support/mod.rs"]
mod support;

mod bands;
mod colours;
mod pages;
mod places;

use std::io::Cursor;

use support::Dir;

/// The ends of viridis, the grey of missing cells, and the colours of the first three lines.
const LEAST: [u8; 3] = [0x44, 0x01, 0x54];
const GREATEST: [u8; 3] = [0xfd, 0xe7, 0x25];
const GREY: [u8; 3] = [0xc4; 3];
const LINES: [[u8; 3]; 3] = [[0x1f, 0x77, 0xb4], [0xff, 0x7f, 0x0e], [0x2c, 0xa0, 0x2c]];

#[derive(PartialEq)]
struct Picture {
    width: usize,
    pixels: Vec<u8>,
}

#[derive(Clone, Copy, Debug)]
struct Extent {
    left: usize,
    top: usize,
    width: usize,
    height: usize,
}

impl Picture {
    fn of(dir: &Dir, arguments: &str) -> Self {
        assert_eq!(dir.ok(&format!("ncplot -O {arguments} out.png")).stderr, "");
        Self::read(dir, "out.png")
    }

    fn read(dir: &Dir, name: &str) -> Self {
        let bytes = std::fs::read(dir.path(name)).unwrap();
        let mut reader = png::Decoder::new(Cursor::new(bytes)).read_info().unwrap();
        let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
        let frame = reader.next_frame(&mut pixels).unwrap();
        assert_eq!(frame.color_type, png::ColorType::Rgba);
        Self { width: frame.width as usize, pixels }
    }

    /// How many pixels have a colour, and their median column and row.
    fn find(&self, colour: [u8; 3]) -> (usize, usize, usize) {
        let pixels = self.pixels.chunks(4).enumerate().filter(|(_, pixel)| pixel[..3] == colour);
        let (mut columns, rows): (Vec<_>, Vec<_>) =
            pixels.map(|(at, _)| (at % self.width, at / self.width)).unzip();
        columns.sort();
        let middle = |values: &[usize]| values.get(values.len() / 2).copied().unwrap_or(0);
        (rows.len(), middle(&columns), middle(&rows))
    }

    fn at(&self, column: usize, row: usize) -> [u8; 3] {
        self.pixels[4 * (row * self.width + column)..][..3].try_into().unwrap()
    }

    fn height(&self) -> usize {
        self.pixels.len() / 4 / self.width
    }

    /// The box around the highest unbroken run of rows with a colour: a map, without its legend.
    fn extent(&self, colour: [u8; 3]) -> Extent {
        let ends = |row| {
            let mut columns = (0..self.width).filter(|&column| self.at(column, row) == colour);
            let first = columns.next()?;
            Some((first, columns.next_back().unwrap_or(first)))
        };
        let top = (0..self.height()).find(|&row| ends(row).is_some()).expect("no such colour");
        // A line of the graticule may hide a few rows.
        let is_below = |row: &usize| (*row..row + 6).all(|row| ends(row).is_none());
        let bottom = (top..).find(is_below).unwrap();
        let (lefts, rights): (Vec<_>, Vec<_>) = (top..bottom).filter_map(ends).unzip();
        let (left, right) = (lefts.into_iter().min().unwrap(), rights.into_iter().max().unwrap());
        Extent { left, top, width: right + 1 - left, height: bottom - top }
    }

    /// The places of the pixels in `extent` that pass a test, as fractions of it.
    fn places(&self, extent: Extent, test: impl Fn(usize, usize) -> bool) -> Vec<(f64, f64)> {
        let Extent { left, top, width, height } = extent;
        let all = (0..height).flat_map(|y| (0..width).map(move |x| (x, y)));
        all.filter(|(x, y)| test(left + x, top + y))
            .map(|(x, y)| (x as f64 / width as f64, y as f64 / height as f64))
            .collect()
    }

    /// The greatest value is in the north-east, the least in the south-west, the gap in the north-west.
    fn assert_oriented(&self) {
        let [greatest, least, gap] = [GREATEST, LEAST, GREY].map(|colour| self.find(colour));
        assert!(
            [greatest, least, gap].iter().all(|found| found.0 > 20_000),
            "{greatest:?} {least:?} {gap:?}"
        );
        assert!(greatest.1 > least.1 + 200 && greatest.2 + 200 < least.2, "{greatest:?} {least:?}");
        assert!(gap.1 + 200 < greatest.1 && gap.2 + 200 < least.2, "{gap:?}");
    }
}

const PLACES: &str = r#"lat:units = "degrees_north"; lon:units = "degrees_east";"#;

fn grid(dir: &Dir, order: &str, data: &str) {
    let declarations = format!(
        "dimensions: lat = 2; lon = 2; variables: float lat(lat), lon(lon), t({order}); {PLACES}"
    );
    dir.ncgen("in.nc", "nc3", &format!("{declarations} t:_FillValue = -9.f; data: {data}"));
}

#[test]
fn north_is_up_and_east_is_right_however_a_grid_is_stored() {
    let dir = Dir::new();
    grid(&dir, "lat, lon", "lat = 10, 30; lon = -10, 10; t = 1, 2, _, 3;");
    let plain = Picture::of(&dir, "in.nc");
    plain.assert_oriented();
    for (order, data) in [
        ("lat, lon", "lat = 30, 10; lon = -10, 10; t = _, 3, 1, 2;"),
        ("lon, lat", "lat = 10, 30; lon = 10, -10; t = 2, 3, 1, _;"),
    ] {
        grid(&dir, order, data);
        assert!(Picture::of(&dir, "in.nc") == plain, "{order}: {data}");
    }
}

#[test]
fn a_curvilinear_grid_is_drawn_in_one_piece_across_the_date_line() {
    let dir = Dir::new();
    dir.ncgen(
        "in.nc",
        "nc3",
        &format!(
            r#"dimensions: y = 2; x = 2; variables: float lat(y, x), lon(y, x), t(y, x); {PLACES}
            t:coordinates = "lat lon"; t:_FillValue = -9.f;
            data: lat = 32, 12, 30, 10; lon = -170, -168, 170, 172; t = 3, 2, _, 1;"#
        ),
    );
    Picture::of(&dir, "in.nc").assert_oriented();
}

fn series(dir: &Dir, name: &str, calendar: &str, units: &str, values: &str) {
    let cdl = format!(
        r#"dimensions: time = 3; variables: double time(time); float t(time); t:units = "{units}";
        time:units = "days since 2000-01-01"; time:calendar = "{calendar}"; t:long_name = "<b> & \"co\" \001";
        data: time = 0, 400, 800; t = {values};"#
    );
    dir.ncgen(name, "nc3", &cdl);
}

#[test]
fn files_in_other_calendars_and_units_share_axes() {
    let dir = Dir::new();
    series(&dir, "a.nc", "noleap", "K", "280, 281, 282");
    series(&dir, "b.nc", "360_day", "degC", "20, 21, 22");
    let picture = Picture::of(&dir, "a.nc b.nc");
    let [cold, warm, absent] = LINES.map(|colour| picture.find(colour));
    assert!(cold.0 > 1000 && warm.0 > 1000 && absent.0 == 0);
    assert!(warm.2 + 400 < cold.2, "20 degC belongs above 280 K");
}

#[test]
fn a_dimension_of_labels_gives_a_line_each() {
    let dir = Dir::new();
    dir.ncgen(
        "in.nc",
        "nc3",
        r#"dimensions: site = 3; time = 2; letters = 4; variables: char site(site, letters); double time(time);
        time:units = "hours since 2000-01-01"; short t(site, time); t:scale_factor = -1.f;
        data: site = "low", "high", "mid"; time = 0, 30; t = 9, 9, 1, 1, 5, 5;"#,
    );
    let picture = Picture::of(&dir, "in.nc");
    let [low, high, middle] = LINES.map(|colour| picture.find(colour).2);
    assert!(0 < high && high + 200 < middle && middle + 200 < low, "{high} {middle} {low}");
}

#[test]
fn an_svg_is_well_formed_and_needs_no_font() {
    let dir = Dir::new();
    series(&dir, "a.nc", "julian", "m s-1", "1e-9, _, 3e-9");
    grid(&dir, "lat, lon", "lat = 10, 30; lon = 0, 10; t = 5, 5, 5, 5;");
    dir.ok("ncplot a.nc line.svg; ncplot --title '</text><script>' in.nc map.svg");
    dir.python(
        "from xml.etree import ElementTree\n\
         for name, images in (('line.svg', 0), ('map.svg', 2)):\n \
         tags = [node.tag.split('}')[1] for node in ElementTree.parse(name).iter()]\n \
         assert not {'text', 'script'} & set(tags) and tags.count('path') > 20, tags\n \
         assert tags.count('image') == images, tags",
    );
}

#[test]
fn emergence_maps_tell_no_emergence_from_no_data() {
    let dir = Dir::new();
    let rows: Vec<String> = (0..6).map(|year| format!("{year}, {}, 7, _", year.min(1))).collect();
    let draw = |rows: String| {
        let declarations = format!(
            r#"dimensions: time = 6; lat = 2; lon = 2; variables: float lat(lat), lon(lon), t(time, lat, lon); {PLACES}
            t:_FillValue = -9.f; int time(time); time:units = "years since 2000-01-01";"#
        );
        dir.ncgen("in.nc", "nc3", &format!("{declarations} data: lat = 10, 30; lon = 0, 20; time = 0, 1, 2, 3, 4, 5; t = {rows};"));
        dir.ok("toe -O --index mean --history 2000,2002 --climatology 2000,2002 --trend 2003,2005 --plot toe.png in.nc toe.nc");
        Picture::read(&dir, "toe.png")
    };
    let picture = draw(rows.join(","));
    let [emerged, never, hatching] = [GREATEST, GREY, [0x9a; 3]].map(|colour| picture.find(colour));
    // Of the four cells in each of three maps, one emerges, two do not, and one has no data.
    assert!(
        emerged.0 > 200_000 && (1.6..2.1).contains(&(never.0 as f64 / emerged.0 as f64)),
        "{emerged:?} {never:?}"
    );
    assert!(
        hatching.0 > 30_000 && hatching.1 > emerged.1 && hatching.2 + 200 < emerged.2,
        "{hatching:?}"
    );
    assert!(Picture::of(&dir, "toe.nc") == picture);
    // These cells hold the Gulf of Guinea's coast. The earliest years take the first colour.
    assert!(Picture::of(&dir, "--no-coast toe.nc").find(GREY).0 > never.0 + 500);
    let recoloured = Picture::of(&dir, "--cmap viridis --levels 1900,2100,2200 toe.nc");
    assert!(recoloured.find(LEAST).0 > 200_000);
}

#[test]
fn a_bad_value_or_a_flag_for_another_figure_is_refused_by_name() {
    let dir = Dir::new();
    series(&dir, "line.nc", "noleap", "K", "1, 2, 3");
    grid(&dir, "lat, lon", "lat = 10, 30; lon = 0, 10; t = 1, 2, 3, 4;");
    for flag in
        ["--projection robinson", "--no-coast", "--cmap Reds", "--levels 4", "--stipple 't>1'"]
    {
        let name = flag.split(' ').next().unwrap();
        dir.refuses(&format!("ncplot {flag} line.nc out.png"), &[name, "lines"]);
    }
    for (flag, words) in [
        ("--projection mercator", "robinson"),
        ("--projection robinson:60", "north-polar"),
        ("--projection north-polar:90", "89"),
        ("--projection north-polar:nan", "89"),
        ("--projection south-polar", "no cell"),
        ("--xlabel x --projection robinson", "axis"),
        ("--cmap jet", "viridis, plasma"),
        ("--levels 1", "from 2 to 64"),
        ("--levels 65", "from 2 to 64"),
        ("--levels 2.5", "number of classes"),
        ("--levels 1,3,2", "rise"),
        ("--levels 0,1,inf", "finite"),
        ("--levels 0,1,2 --range 0,2", "--range"),
        ("--size 4801x900", "4800"),
        ("--size 8x6", "pixels"),
        ("--size nan", "4800"),
        ("--size wide", "17x10cm"),
        ("--band t", "two variables"),
        ("--stipple t", "comparison"),
        ("--stipple 't>1' --stipple 't<3'", "one condition"),
    ] {
        let name = flag.split(' ').next().unwrap();
        dir.refuses(&format!("ncplot {flag} in.nc out.png"), &[name, words]);
    }
    assert_eq!(dir.listing(), ["in.nc", "line.nc"]);
}

#[test]
fn what_cannot_be_drawn_is_refused_with_a_remedy() {
    let dir = Dir::new();
    dir.ncgen(
        "in.nc",
        "nc3",
        "dimensions: z = 2; y = 2; x = 2; variables: float a(z, y, x), b(z, y, x);",
    );
    for (arguments, words) in [
        ("in.nc out.png", &["a, b", "-v a"][..]),
        ("-v a in.nc out.png", &["3 dimensions", "-d z,0"]),
        ("-v a -d z,0 -d y,0 -d x,0 in.nc out.png", &["single value"]),
        ("-v a -d z,0 -d y,0 in.nc out.png", &["missing"]),
        ("-v a,b -d z,0 in.nc out.png", &["map", "one variable"]),
        ("-v a -d z,0 in.nc out.jpg", &["out.jpg", ".svg", ".pdf"]),
        ("-v a -d z,0 --range 3,1 in.nc out.png", &["--range 3,1"]),
        ("-v a -d z,0 --projection robinson in.nc out.png", &["--projection", "longitude"]),
        ("-v a -d z,0 --no-coast in.nc out.png", &["--no-coast", "longitude"]),
        ("-v a -d z,0 --band a,b in.nc out.png", &["--band", "map"]),
        ("-v a -d z,0 --stipple 'c < 1' in.nc out.png", &["--stipple", "no variable c"]),
        ("-v a -d z,0 --size 300x300 --xlabel x in.nc out.png", &["--size", "no room"]),
    ] {
        dir.refuses(&format!("ncplot {arguments}"), words);
    }
    dir.ok("ncplot --dry-run -v a -d z,0 in.nc out.png");
    assert_eq!(dir.listing(), ["in.nc"]);
}
