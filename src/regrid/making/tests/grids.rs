//! Grids whose areas and cover are known.

use std::f64::consts::FRAC_PI_2;

use fastrand::Rng;

use crate::cf::grid::LonLat;
use crate::cf::grid::sphere::{Point, cross, dot, point};
use crate::regrid::making::vectors::{mean_direction, normalised};
use crate::regrid::{GridAxis, GridCells, HorizontalGrid};

pub type Rotation = [Point; 3];

pub const UPRIGHT: Rotation = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];

pub fn vector([longitude, latitude]: LonLat) -> Point {
    point([latitude, longitude])
}

pub fn place([x, y, z]: Point) -> LonLat {
    [y.atan2(x).to_degrees(), z.atan2(x.hypot(y)).to_degrees()]
}

pub fn random_point(random: &mut Rng) -> Point {
    vector([360.0 * random.f64(), (2.0 * random.f64() - 1.0).asin().to_degrees()])
}

pub fn rotation(random: &mut Rng) -> Rotation {
    let first = random_point(random);
    let second = normalised(cross(first, random_point(random)));
    [first, second, cross(first, second)]
}

pub fn axis(from: f64, to: f64, count: usize) -> GridAxis {
    let at = |step: f64| from + (to - from) * step / count as f64;
    let edges = |cell: usize| {
        let (a, b) = (at(cell as f64), at(cell as f64 + 1.0));
        [a.min(b), a.max(b)]
    };
    let centres = (0..count).map(|cell| at(cell as f64 + 0.5)).collect();
    GridAxis { centres, edges: (0..count).map(edges).collect() }
}

pub fn rectilinear(latitude: GridAxis, longitude: GridAxis) -> HorizontalGrid {
    let shape = vec![latitude.centres.len(), longitude.centres.len()];
    HorizontalGrid {
        shape,
        cells: GridCells::Rectilinear { latitude, longitude },
        mask: None,
        areas: None,
    }
}

pub fn global(rows: usize, columns: usize, west: f64) -> HorizontalGrid {
    rectilinear(axis(-90.0, 90.0, rows), axis(west, west + 360.0, columns))
}

/// Cells with fewer corners than others repeat their last.
pub fn mesh(cells: &[Vec<LonLat>]) -> HorizontalGrid {
    let sides = cells.iter().map(Vec::len).max().unwrap();
    let centre = |cell: &Vec<LonLat>| {
        place(mean_direction(&Vec::from_iter(cell.iter().map(|&it| vector(it)))))
    };
    let padded = cells.iter().flat_map(|cell| (0..sides).map(|at| cell[at.min(cell.len() - 1)]));
    let polygons = GridCells::Polygons {
        centres: cells.iter().map(centre).collect(),
        corners: padded.collect(),
        sides,
    };
    HorizontalGrid { shape: vec![cells.len()], cells: polygons, mask: None, areas: None }
}

pub fn points(centres: Vec<LonLat>) -> HorizontalGrid {
    let shape = vec![centres.len()];
    let cells = GridCells::Polygons { centres, corners: Vec::new(), sides: 0 };
    HorizontalGrid { shape, cells, mask: None, areas: None }
}

pub fn centres(grid: &HorizontalGrid) -> Vec<LonLat> {
    (0..grid.count()).map(|cell| grid.centre(cell)).collect()
}

pub fn quadrilaterals(
    [rows, columns]: [usize; 2],
    corner: impl Fn(usize, usize) -> LonLat,
) -> Vec<Vec<LonLat>> {
    let cell = |at: usize| {
        let steps = [[0, 0], [0, 1], [1, 1], [1, 0]];
        steps.map(|[up, along]| corner(at / columns + up, at % columns + along)).to_vec()
    };
    (0..rows * columns).map(cell).collect()
}

pub fn curvilinear(shape: [usize; 2], corner: impl Fn(usize, usize) -> LonLat) -> HorizontalGrid {
    HorizontalGrid { shape: shape.to_vec(), ..mesh(&quadrilaterals(shape, corner)) }
}

/// A global grid of latitude and longitude, turned. Its corners move by up to `jitter` of a cell.
pub fn turned(shape @ [rows, columns]: [usize; 2], turn: Rotation, jitter: f64) -> HorizontalGrid {
    curvilinear(shape, |row, column| {
        if row % rows == 0 {
            return place(turn.map(|axis| if row == 0 { -axis[2] } else { axis[2] }));
        }
        let mut random = Rng::with_seed((row * columns + column % columns) as u64);
        let [x, y] =
            [column % columns, row].map(|it| it as f64 + jitter * (2.0 * random.f64() - 1.0));
        let at = [360.0 * x / columns as f64, 180.0 * y / rows as f64 - 90.0];
        if turn == UPRIGHT { at } else { place(turn.map(|axis| dot(axis, vector(at)))) }
    })
}

/// Upright, it has a corner at each pole if `count` is even, and a cell about each if it is odd.
pub fn cubed_sphere(count: usize, turn: Rotation) -> Vec<Vec<LonLat>> {
    let along = |at: usize| match at {
        0 => -1.0,
        _ if at == count => 1.0,
        _ => (FRAC_PI_2 * (2.0 * at as f64 - count as f64) / (2 * count) as f64).tan(),
    };
    // The faces of one sign run clockwise.
    let face = |face: usize| {
        quadrilaterals([count; 2], |row, column| {
            let mut at = [along(column), along(row), if face < 3 { 1.0 } else { -1.0 }];
            at.rotate_left(face % 3);
            place(turn.map(|axis| dot(axis, at)))
        })
    };
    (0..6).flat_map(face).collect()
}
