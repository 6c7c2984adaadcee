use std::f64::consts::PI;

use fastrand::Rng;

use super::grids::*;
use super::{applied, assert_near, map, refusal, row};
use crate::cf::grid::LonLat;
use crate::regrid::RegridMethod::{self, Conserve};
use crate::regrid::making::vectors::leftward;
use crate::regrid::{GridCells, HorizontalGrid, MapWeights, RegridMap, cell_areas};

fn cover(map: &RegridMap) -> Vec<f64> {
    applied(map, |_| 1.0)
}

fn integral(grid: &HorizontalGrid, values: &[f64]) -> f64 {
    grid.areas.iter().flatten().zip(values).map(|(area, value)| area * value).sum()
}

/// Both ways between two grids that cover the sphere once.
#[track_caller]
fn assert_conserves(one: &HorizontalGrid, other: &HorizontalGrid) {
    for map in [map(one, other, Conserve), map(other, one, Conserve)] {
        assert_near(&cover(&map), |_| 1.0, 1e-12);
        let mut random = Rng::with_seed(1);
        let values = Vec::from_iter((0..map.source.count()).map(|_| random.f64()));
        let after = integral(&map.destination, &applied(&map, |cell| values[cell]));
        assert_near(&[after / integral(&map.source, &values)], |_| 1.0, 1e-13);
        assert_near(&[map.source.areas.iter().flatten().sum()], |_| 4.0 * PI, 1e-11);
    }
}

/// The area of a grid's cells that a map to each kind of global grid finds.
fn areas_found(grid: &HorizontalGrid) -> [f64; 2] {
    [global(18, 36, -5.0), mesh(&cubed_sphere(5, UPRIGHT))].map(|other| {
        let map = map(grid, &other, Conserve);
        integral(&map.destination, &cover(&map))
    })
}

fn square([x, y]: LonLat, size: f64) -> Vec<LonLat> {
    vec![[x, y], [x + size, y], [x + size, y + size], [x, y + size]]
}

#[test]
fn rectilinear_weights_are_shares_of_sines_and_of_longitudes() {
    let source = rectilinear(axis(90.0, -90.0, 6), axis(180.0, -180.0, 4));
    let made = map(&source, &rectilinear(axis(0.0, 90.0, 1), axis(330.0, 420.0, 1)), Conserve);
    assert!(matches!(made.weights, MapWeights::Separable { .. }));
    let (cells, weights): (Vec<_>, Vec<_>) = row(&made, 0).into_iter().unzip();
    assert_eq!(cells, [1, 2, 5, 6, 9, 10]);
    let sine = 0.75f64.sqrt();
    assert_near(
        &weights,
        |at| [1.0 - sine, sine - 0.5, 0.5][at / 2] * [2.0, 1.0][at % 2] / 3.0,
        1e-15,
    );
    assert_conserves(&source, &global(35, 71, -0.1));
    assert_conserves(&global(1, 1, 17.0), &global(720, 7, 720.3));
}

#[test]
fn a_repeated_column_shares_its_weight_unless_it_is_masked() {
    let mut source = rectilinear(axis(-90.0, 90.0, 1), axis(-45.0, 405.0, 5));
    for destination in [global(1, 4, -45.0), mesh(&[square([-5.0, 0.0], 9.0)])] {
        source.mask = None;
        assert_eq!(row(&map(&source, &destination, Conserve), 0).len(), 2);
        assert_near(&cover(&map(&source, &destination, Conserve)), |_| 1.0, 1e-15);
        source.mask = Some(vec![false, true, true, true, true]);
        let made = map(&source, &destination, Conserve);
        assert_near(&applied(&made, |cell| cell as f64)[..1], |_| 4.0, 1e-14);
    }
}

#[test]
fn a_region_covers_its_own_cells_and_leaves_no_slivers() {
    let mut destination = global(60, 120, 0.0);
    let region = rectilinear(axis(3.0, 9.0, 60), axis(-3.0, 4.5, 75));
    let expected = |cell: usize| match (cell / 120, cell % 120) {
        (31 | 32, 119 | 0) => 1.0,
        (31 | 32, 1) => 0.5,
        _ => 0.0,
    };
    let found = cover(&map(&region, &destination, Conserve));
    assert_near(&found, expected, 1e-13);
    assert_eq!(found.iter().filter(|&&it| it > 0.0).count(), 6);
    destination.mask = Some((0..7200).map(|cell| cell % 120 != 0).collect());
    let masked = |cell| if cell % 120 == 0 { 0.0 } else { expected(cell) };
    assert_near(&cover(&map(&region, &destination, Conserve)), masked, 1e-13);
    let cube = mesh(&cubed_sphere(6, rotation(&mut Rng::with_seed(2))));
    let same = map(&cube, &cube, Conserve);
    assert!((0..cube.count()).all(|cell| row(&same, cell).len() == 1));
}

#[test]
fn turned_and_jittered_grids_fill_every_cell() {
    let mut random = Rng::with_seed(3);
    for round in 0..12 {
        let turn = if round < 2 { UPRIGHT } else { rotation(&mut random) };
        let shape = [random.usize(8..20), random.usize(12..30)];
        let grid = turned(shape, turn, [0.0, 0.3][round % 2]);
        let cube = mesh(&cubed_sphere(random.usize(1..8), rotation(&mut random)));
        let boxes = global(random.usize(1..50), random.usize(1..70), 400.0 * random.f64() - 200.0);
        assert_conserves(&grid, &boxes);
        assert_conserves(&cube, &boxes);
        assert_conserves(&grid, &cube);
    }
}

#[test]
fn corners_and_sides_may_lie_on_poles_and_edges() {
    let halves = |cell: &Vec<LonLat>| [cell[..3].to_vec(), vec![cell[2], cell[3], cell[0]]];
    for count in 1..5 {
        let cube = cubed_sphere(count, UPRIGHT);
        // With an odd count, a diagonal goes over each pole.
        for grid in [mesh(&cube), mesh(&Vec::from_iter(cube.iter().flat_map(halves)))] {
            assert_conserves(&grid, &global(12, 24, 0.0));
            assert_conserves(&grid, &global(7, 9, -20.0));
            assert_conserves(&grid, &turned([12, 24], UPRIGHT, 0.0));
        }
    }
    assert_conserves(&turned([12, 24], UPRIGHT, 0.0), &global(12, 24, -180.0));
    for offset in [1e-3, 1e-7, 1e-11, 1e-13, 1e-15] {
        let (sine, cosine) = f64::sin_cos(offset);
        let tilt = [[cosine, 0.0, sine], [0.0, 1.0, 0.0], [-sine, 0.0, cosine]];
        assert_conserves(&mesh(&cubed_sphere(4, tilt)), &global(12, 24, 0.0));
        assert_conserves(&turned([6, 12], tilt, 0.0), &global(12, 24, 0.0));
    }
}

#[test]
fn small_cells_at_a_pole_keep_their_digits() {
    let source = turned([30, 40], rotation(&mut Rng::with_seed(4)), 0.2);
    for south in [-90.0, 88.0] {
        let cap = rectilinear(axis(south, south + 2.0, 8), axis(0.0, 360.0, 1440));
        assert_near(&cover(&map(&source, &cap, Conserve)), |_| 1.0, 1e-12);
    }
}

#[test]
fn overlaps_are_those_that_counting_points_gives() {
    let triangle = vec![[-50.0, 35.0], [70.0, 42.0], [20.0, 80.0]];
    let corners = [0, 1, 2].map(|at| vector(triangle[at]));
    let found = cover(&map(&mesh(&[triangle]), &global(9, 9, -100.0), Conserve));
    let counted = |cell: usize| {
        let [low, high] =
            [0, 1].map(|up| ((cell / 9 + up) as f64 * 20.0 - 90.0).to_radians().sin());
        let is_inside = |&step: &usize| {
            let x = 40.0 * ((cell % 9) as f64 + (step as f64 * 0.618_033_988_75).fract()) - 100.0;
            let y = (low + (high - low) * (step as f64 + 0.5) / 4181.0).asin().to_degrees();
            (0..3).all(|at| leftward(corners[at], corners[(at + 1) % 3], vector([x, y])) > 0.0)
        };
        (0..4181).filter(is_inside).count() as f64 / 4181.0
    };
    assert_near(&found, counted, 2e-3);
}

#[test]
fn a_polar_cap_may_be_a_ring_or_be_slit() {
    for sign in [1.0, -1.0] {
        let ring = Vec::from_iter((0..12).map(|at| [30.0 * f64::from(at), 60.0 * sign]));
        let slit = [&ring[..], &[[360.0, 60.0 * sign], [360.0, 90.0 * sign], [0.0, 90.0 * sign]]];
        // By Napier's rules, half the angle at each corner has this cotangent.
        let half = (30f64.to_radians().cos() * 15f64.to_radians().tan()).recip().atan();
        for cell in [ring.clone(), slit.concat()] {
            assert_near(&areas_found(&mesh(&[cell])), |_| 24.0 * half - 10.0 * PI, 1e-13);
        }
    }
}

#[test]
fn odd_corners_give_the_cell_that_was_meant() {
    let [a, b, c, d] = square([355.0, 40.0], 4.0)[..] else { unreachable!() };
    let area = cell_areas(&mesh(&[vec![a, b, c, d]]))[0];
    let (nan, far) = ([f64::NAN; 2], [100.0, -20.0]);
    for cell in [
        vec![d, c, b, a],
        vec![a, b, d, c],
        vec![a, a, b, c, c, d, a, a],
        vec![a, b, c, d, a, b, c],
        vec![a, b, nan, c, d, [1e20, 1e20], [-999.0, -999.0]],
        vec![a, b, far, c, d],
    ] {
        let mut grid = mesh(&[cell]);
        let GridCells::Polygons { centres, .. } = &mut grid.cells else { unreachable!() };
        centres[0] = [357.0, 42.0];
        assert_near(&areas_found(&grid), |_| area, 1e-15);
    }
    for cell in
        [vec![a; 4], vec![a, b, b, a], vec![nan; 4], vec![[5.0, 1.0], [5.0, 2.0], [5.0, 7.0]]]
    {
        assert_eq!(areas_found(&mesh(&[cell])), [0.0; 2]);
    }
}

#[test]
fn cells_need_not_be_convex() {
    let mut random = Rng::with_seed(5);
    for turn in [UPRIGHT, rotation(&mut random)] {
        // Each cell is cut in two by a zigzag.
        let split = |cell: &Vec<LonLat>| {
            let inner = |weights: [f64; 4]| {
                place([0, 1, 2].map(|i| (0..4).map(|at| weights[at] * vector(cell[at])[i]).sum()))
            };
            let (one, other) = (inner([3.0, 5.0, 1.0, 1.0]), inner([1.0, 1.0, 3.0, 5.0]));
            [
                vec![cell[0], cell[1], cell[2], other, one],
                vec![cell[2], cell[3], cell[0], one, other],
            ]
        };
        let grid = mesh(&Vec::from_iter(cubed_sphere(3, turn).iter().flat_map(split)));
        assert_conserves(&grid, &global(20, 30, 3.0));
        assert_conserves(&grid, &mesh(&cubed_sphere(2, rotation(&mut random))));
        assert_conserves(&grid, &mesh(&cubed_sphere(6, rotation(&mut random))));
    }
}

#[test]
fn twins_share_their_weight() {
    let (cell, beside) = (square([-1.1, 10.0], 1.0), square([0.2, 10.0], 1.0));
    let rounded = cell.iter().rev().map(|&[x, y]| [f64::from((x + 360.0) as f32), y]).collect();
    let mut grid = mesh(&[cell.clone(), beside, cell, rounded]);
    let areas = cell_areas(&grid);
    assert_near(&areas_found(&grid), |_| areas[0] + areas[1], 1e-8);
    let weights = applied(&map(&grid, &global(1, 1, 0.0), Conserve), |it| f64::from(it == 2));
    assert_near(&weights, |_| areas[2] / 3.0 / (4.0 * PI), 1e-18);
    grid.mask = Some(vec![false, true, true, false]);
    assert_near(&areas_found(&grid), |_| areas[0] + areas[1], 1e-16);
}

#[test]
fn slivers_side_by_side_are_not_twins() {
    let slivers = curvilinear([1, 6], |y, x| [250.0 + 1e-4 * x as f64, 65.0 + 0.5 * y as f64]);
    let whole: f64 = cell_areas(&slivers).iter().sum();
    assert_near(&areas_found(&slivers), |_| whole, 1e-6 * whole);
}

#[test]
fn a_misplaced_cell_gives_way_to_those_beneath_it() {
    let mut cells = quadrilaterals([4, 4], |y, x| [x as f64 * 5.0, y as f64 * 5.0]);
    cells.push(square([2.0, 2.0], 15.0).into_iter().rev().collect());
    let inner = rectilinear(axis(1.0, 19.0, 6), axis(1.0, 19.0, 6));
    let made = map(&mesh(&cells), &inner, Conserve);
    assert_near(&applied(&made, |cell| f64::from(cell < 16)), |_| 1.0, 1e-12);
    cells[16].reverse();
    assert_near(&cover(&map(&mesh(&cells), &inner, Conserve)), |_| 1.0, 1e-12);
}

#[test]
fn junk_corners_never_overfill_a_cell() {
    let mut random = Rng::with_seed(6);
    let idw = RegridMethod::InverseDistance { neighbours: 3, exponent: 1.0 };
    for round in 0..40 {
        let [x, y] = [random.i32(-12..12) * 30, random.i32(-3..=3) * 30];
        let mut corner = || {
            let step = [15, 5][round % 2];
            let [east, north] = [0; 2].map(|_| step * random.i32(-2..=2));
            [f64::from(x + east), f64::from(y + north).clamp(-90.0, 90.0)]
        };
        let cells =
            Vec::from_iter((0..12).map(|_| Vec::from_iter((0..3 + round % 4).map(|_| corner()))));
        let grid = HorizontalGrid { shape: vec![3, 4], ..mesh(&cells) };
        for other in [global(12, 12, 0.0), mesh(&cubed_sphere(3, UPRIGHT))] {
            for method in [Conserve, RegridMethod::Bilinear, idw] {
                for made in [map(&grid, &other, method), map(&other, &grid, method)] {
                    assert_near(&cover(&made), |_| 0.5, 0.5 + 1e-12);
                }
            }
        }
    }
}

#[test]
fn grids_that_cannot_be_measured_are_refused() {
    let boxes = global(3, 4, 0.0);
    assert!(
        refusal(&points(vec![[0.0, 0.0]]), &boxes, Conserve)
            .contains("source grid: its cells have no corners")
    );
    let mut huge = mesh(&[vec![[0.0, 0.0], [120.0, 0.0], [240.0, 0.0]]]);
    assert!(refusal(&boxes, &huge, Conserve).contains("destination grid: the corners of cell 0"));
    huge.mask = Some(vec![false]);
    assert_eq!(cover(&map(&boxes, &huge, Conserve)), [0.0]);
    huge.shape = vec![2];
    assert!(refusal(&huge, &boxes, Conserve).contains("do not fit its shape"));
    assert!(refusal(&boxes, &global(50_000, 50_000, 0.0), Conserve).contains("the limit is"));
}
