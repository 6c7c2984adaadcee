use fastrand::Rng;

use super::grids::*;
use super::{applied, assert_near, map, refusal, row};
use crate::cf::grid::LonLat;
use crate::cf::grid::sphere::dot;
use crate::regrid::RegridMethod::{Bilinear, InverseDistance, Nearest};
use crate::regrid::{GridCells, HorizontalGrid, MapWeights};

/// Its second derivative along any great circle is at most 1.
fn smooth(at: LonLat) -> f64 {
    dot(vector(at), [0.6, -0.64, 0.48])
}

fn everywhere() -> HorizontalGrid {
    let mut random = Rng::with_seed(7);
    let mut places = Vec::from_iter((0..600).map(|_| place(random_point(&mut random))));
    places.extend([[0.0, 90.0], [77.0, -90.0], [10.0, 89.0], [200.0, -88.0], [360.0, 0.0]]);
    points(places)
}

fn without_corners(mut grid: HorizontalGrid) -> HorizontalGrid {
    grid.cells = GridCells::Polygons { centres: centres(&grid), corners: Vec::new(), sides: 0 };
    grid
}

/// With cells of about 10 degrees.
fn global_sources() -> Vec<HorizontalGrid> {
    let turn = rotation(&mut Rng::with_seed(8));
    let polygons = [
        turned([18, 36], UPRIGHT, 0.0),
        turned([18, 36], turn, 0.1),
        mesh(&cubed_sphere(9, turn)),
        mesh(&cubed_sphere(10, UPRIGHT)),
    ];
    let mut all =
        vec![global(18, 36, -180.0), rectilinear(axis(90.0, -90.0, 18), axis(360.0, 0.0, 36))];
    all.extend(polygons.into_iter().flat_map(|grid| [without_corners(grid.clone()), grid]));
    all
}

#[test]
fn bilinear_is_exact_for_a_product_of_the_coordinates() {
    let source = rectilinear(axis(50.0, 10.0, 8), axis(-20.0, 30.0, 10));
    let value = |[x, y]: LonLat| (x + 3.0) * (y - 7.0);
    let boxes = rectilinear(axis(0.0, 60.0, 20), axis(330.0, 400.0, 35));
    assert!(matches!(map(&source, &boxes, Bilinear).weights, MapWeights::Separable { .. }));
    let expected = |cell: usize| match boxes.centre(cell) {
        [x @ 342.5..=387.5, y @ 12.5..=47.5] => value([x - 360.0, y]),
        _ => 0.0,
    };
    for destination in [&boxes, &points(centres(&boxes))] {
        let found = applied(&map(&source, destination, Bilinear), |it| value(source.centre(it)));
        assert_near(&found, expected, 1e-10);
    }
}

#[test]
fn bilinear_is_of_second_order_over_seams_and_poles() {
    for source in global_sources() {
        for destination in [everywhere(), global(45, 20, 1.0)] {
            let made = map(&source, &destination, Bilinear);
            assert_near(&applied(&made, |_| 1.0), |_| 1.0, 1e-14);
            let found = applied(&made, |cell| smooth(source.centre(cell)));
            // Half the square of the radius of a patch.
            assert_near(&found, |cell| smooth(destination.centre(cell)), 0.01);
        }
    }
}

#[test]
fn a_grid_maps_to_itself() {
    for grid in global_sources() {
        for method in [Bilinear, Nearest, InverseDistance { neighbours: 4, exponent: 1.0 }] {
            let made = map(&grid, &grid, method);
            (0..grid.count()).for_each(|cell| assert_eq!(row(&made, cell), [(cell, 1.0)]));
        }
    }
}

#[test]
fn distance_weights_are_those_of_a_search_of_all_cells() {
    let (destination, mut random) = (everywhere(), Rng::with_seed(9));
    for (at, mut source) in global_sources().into_iter().enumerate().take(8) {
        source.mask =
            (at % 3 == 1).then(|| (0..source.count()).map(|_| random.f64() < 0.8).collect());
        let active = (0..source.count()).filter(|&cell| source.is_active(cell));
        let active = Vec::from_iter(active.map(|cell| (cell, vector(source.centre(cell)))));
        for neighbours in [1, 5] {
            let made = map(&source, &destination, InverseDistance { neighbours, exponent: 1.5 });
            // The last places are ties.
            for cell in (0..600).step_by(4) {
                let (target, found) = (vector(destination.centre(cell)), row(&made, cell));
                if found.is_empty() && source.mask.is_some() {
                    continue;
                }
                let mut all =
                    Vec::from_iter(active.iter().map(|it| (it.0, dot(it.1, target).acos())));
                all.select_nth_unstable_by(neighbours, |a, b| a.1.total_cmp(&b.1));
                all.truncate(neighbours);
                all.sort_by_key(|it| it.0);
                let whole: f64 = all.iter().map(|it| it.1.powf(-1.5)).sum();
                assert!(found.iter().map(|it| it.0).eq(all.iter().map(|it| it.0)), "{at} {cell}");
                let weights = Vec::from_iter(found.iter().map(|it| it.1));
                assert_near(&weights, |at| all[at].1.powf(-1.5) / whole, 1e-9);
            }
        }
    }
    let none = InverseDistance { neighbours: 0, exponent: 2.0 };
    assert!(refusal(&destination, &destination, none).contains("from 1 to"));
}

#[test]
fn a_tie_goes_south_and_west_in_any_order_of_cells() {
    let reversed = rectilinear(axis(90.0, -90.0, 18), axis(180.0, -180.0, 36));
    for source in [global(18, 36, 0.0), without_corners(reversed.clone()), reversed] {
        let made = map(&source, &points(vec![[0.0, 0.0], [130.0, 45.0], [25.0, -40.0]]), Nearest);
        let chosen = [0, 1, 2].map(|cell| source.centre(row(&made, cell)[0].0));
        let chosen = chosen.map(|[x, y]| [x.rem_euclid(360.0), y]);
        assert_eq!(chosen, [[355.0, -5.0], [125.0, 45.0], [25.0, -45.0]]);
    }
}

#[test]
fn nothing_is_extrapolated_beyond_a_region_or_over_a_mask() {
    let bent = curvilinear([10, 10], |y, x| [2.0 * x as f64 - 10.0, 2.0 * y as f64 + 30.0]);
    let flat = HorizontalGrid { shape: vec![100], ..bent.clone() };
    let boxes = rectilinear(axis(30.0, 50.0, 10), axis(-10.0, 10.0, 10));
    let places =
        [[-4.4, 40.3], [-13.0, 40.0], [0.0, 53.0], [180.0, -40.0], [6.2, 40.3], [0.2, 41.0]];
    for mut source in
        [boxes, without_corners(bent.clone()), bent, without_corners(flat.clone()), flat]
    {
        source.mask = Some((0..100).map(|cell| cell % 10 < 5).collect());
        for method in [Bilinear, Nearest, InverseDistance { neighbours: 8, exponent: 2.0 }] {
            let found = applied(&map(&source, &points(places.to_vec()), method), |_| 1.0);
            assert_near(&found[..5], |cell| f64::from(cell == 0), 1e-14);
            if method == Bilinear {
                assert_near(&found[5..], |_| 0.4, 0.01);
            }
        }
    }
}

#[test]
fn a_halo_shares_weight_with_the_columns_that_it_copies() {
    let bent = curvilinear([6, 38], |y, x| [10.0 * x as f64, 10.0 * y as f64 - 30.0]);
    for source in [rectilinear(axis(-30.0, 30.0, 6), axis(0.0, 380.0, 38)), bent] {
        for method in [Bilinear, Nearest] {
            let made = map(&source, &points(vec![[8.0, 3.0], [12.0, -17.0]]), method);
            assert_near(&applied(&made, |cell| f64::from(cell % 38 < 2)), |_| 0.5, 1e-14);
            assert_near(&applied(&made, |cell| f64::from(cell % 38 >= 36)), |_| 0.5, 1e-14);
        }
    }
}
