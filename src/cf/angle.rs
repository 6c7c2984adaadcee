//! Arithmetic on the circle, for directions and longitudes.

use smallvec::SmallVec;

pub const TURN: f64 = 360.0;

/// A difference of angles as the shorter turn, from minus half a `turn` to half of one.
pub fn shorter_turn(difference: f64, turn: f64) -> f64 {
    difference - turn * (difference / turn).round_ties_even()
}

/// An angle in the convention of others, the least of which is `least`: from 0 unless that is negative.
pub fn in_convention(angle: f64, least: f64, turn: f64) -> f64 {
    let west = if least >= 0.0 { (least / turn).floor() * turn } else { least.min(-turn / 2.0) };
    // Rounding must not turn north into a full turn.
    let noise = turn * 1e-12;
    let angle = angle - turn * ((angle - west + noise) / turn).floor();
    if angle.abs() < noise { 0.0 } else { angle }
}

/// Of an angle in turns, to 13 digits. With no call and no branch, it is several times as fast as
/// the library's, which would take most of the time of a mean of directions.
#[inline(always)]
fn sine_and_cosine(turns: f64) -> (f64, f64) {
    // Adding this rounds to a whole number, which is then the last bits of the sum.
    const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;
    let rounded = 4.0 * turns + ROUNDER;
    let rest = (4.0 * turns - (rounded - ROUNDER)) * std::f64::consts::FRAC_PI_2;
    // Taylor's series, in which each term is the one before times -rest² / (n (n + 1)).
    let series = |ns: [f64; 7]| {
        ns.into_iter().rfold(1.0, |sum, n| 1.0 - rest * rest * (1.0 / (n * (n + 1.0))) * sum)
    };
    let sine = rest * series([2.0, 4.0, 6.0, 8.0, 10.0, 12.0, 14.0]);
    let cosine = series([1.0, 3.0, 5.0, 7.0, 9.0, 11.0, 13.0]);
    let (by_quarter, quarter) = ([sine, cosine, -sine, -cosine], rounded.to_bits() as usize);
    (by_quarter[quarter % 4], by_quarter[(quarter + 1) % 4])
}

/// The sum of weighted unit vectors.
#[derive(Clone, Copy, Default)]
pub struct Resultant {
    east: f64,
    north: f64,
    weight: f64,
    /// The least angle, or 0 if that is less.
    least: f64,
}

impl Resultant {
    #[inline]
    pub fn add(&mut self, angle: f64, weight: f64, turn: f64) {
        let (sine, cosine) = sine_and_cosine(angle / turn);
        (self.east, self.north) = (self.east + weight * sine, self.north + weight * cosine);
        (self.weight, self.least) = (self.weight + weight, self.least.min(angle));
    }

    /// `None` for no directions, and for those that cancel.
    pub fn direction(&self, turn: f64) -> Option<f64> {
        let angle = self.east.atan2(self.north) * (turn / std::f64::consts::TAU);
        (self.length() > 1e-9).then(|| in_convention(angle, self.least, turn))
    }

    /// The circular standard deviation, which for a narrow spread is the ordinary one.
    pub fn deviation(&self, turn: f64) -> Option<f64> {
        let radians = (-2.0 * self.length().min(1.0).ln()).abs().sqrt();
        (self.length() > 1e-9).then_some(radians * (turn / std::f64::consts::TAU))
    }

    fn length(&self) -> f64 {
        self.east.hypot(self.north) / self.weight.abs()
    }
}

/// Longitudes, kept by the degree: enough to find the shortest arc that holds them, and the mean along it.
#[derive(Clone, Default)]
pub struct Meridians {
    sectors: SmallVec<[Sector; 1]>,
    /// The sector of the last longitude. On a grid the next is in it or beside it.
    latest: usize,
}

#[derive(Clone, Copy)]
struct Sector {
    least: f64,
    greatest: f64,
    sum: f64,
    weight: f64,
}

impl Meridians {
    pub fn add(&mut self, longitude: f64, weight: f64, turn: f64) {
        let width = turn / TURN;
        let is_west = |sector: &Sector| sector.least + width < longitude;
        let (sectors, near) = (&self.sectors[..], self.latest..self.latest + 2);
        let is_first_not_west = |&at: &usize| {
            sectors.get(at).is_some_and(|it| !is_west(it))
                && sectors[..at].last().is_none_or(is_west)
        };
        let at = near
            .into_iter()
            .find(is_first_not_west)
            .unwrap_or_else(|| sectors.partition_point(is_west));
        self.latest = at;
        match self.sectors.get_mut(at).filter(|sector| sector.greatest - width <= longitude) {
            Some(sector) => {
                sector.least = sector.least.min(longitude);
                sector.greatest = sector.greatest.max(longitude);
                sector.sum += weight * longitude;
                sector.weight += weight;
            }
            None => self.sectors.insert(
                at,
                Sector { least: longitude, greatest: longitude, sum: weight * longitude, weight },
            ),
        }
    }

    /// The greatest longitude before the widest gap, if that gap is not at the seam. A global grid,
    /// whose gaps are alike, keeps its seam.
    pub fn cut(&self, turn: f64) -> Option<f64> {
        let seam = self.sectors.first()?.least + turn - self.sectors.last()?.greatest;
        let gaps = || {
            self.sectors.windows(2).map(|pair| (pair[1].least - pair[0].greatest, pair[0].greatest))
        };
        let (widest, cut) = gaps().max_by(|a, b| a.0.total_cmp(&b.0))?;
        let next = gaps().filter(|gap| gap.1 != cut).fold(seam, |next, gap| next.max(gap.0));
        // A series that was unwrapped past a full turn has no seam.
        (seam >= 0.0 && widest > next + turn / TURN).then_some(cut)
    }

    pub fn mean(&self, turn: f64) -> Option<f64> {
        let cut = self.cut(turn);
        let turned = |sector: &Sector| match cut.is_some_and(|cut| sector.greatest <= cut) {
            true => sector.sum + turn * sector.weight,
            false => sector.sum,
        };
        let weight: f64 = self.sectors.iter().map(|sector| sector.weight).sum();
        let mean =
            (weight != 0.0).then(|| self.sectors.iter().map(turned).sum::<f64>() / weight)?;
        Some(if cut.is_some() { in_convention(mean, self.sectors[0].least, turn) } else { mean })
    }
}

/// Moves the ends of cells by whole turns, so that the cells lie along the shortest arc, about its mean.
pub fn gather_cells(cells: &mut [[f64; 2]], turn: f64) {
    // A cell across the seam, such as 359 to 1, runs the short way round. A whole circle stays one.
    let crosses = |[start, end]: &[f64; 2]| (0.75..0.999).contains(&((end - start) / turn).abs());
    let several = cells.len() > 1;
    for [start, end] in cells.iter_mut().filter(|cell| several && crosses(cell)) {
        *end = *start + shorter_turn(*end - *start, turn);
    }
    let centre = |[start, end]: &[f64; 2]| (start + end) / 2.0;
    let mut meridians = Meridians::default();
    cells
        .iter()
        .map(centre)
        .filter(|it| it.is_finite())
        .for_each(|it| meridians.add(it, 1.0, turn));
    let Some((cut, mean)) = meridians.cut(turn).zip(meridians.mean(turn)) else { return };
    // The arc runs east from the cut's far side, and holds the mean.
    let back = ((cut + turn - mean) / turn).floor() * turn;
    for cell in cells {
        let shift = if centre(cell) <= cut { turn } else { 0.0 } - back;
        *cell = cell.map(|end| end + shift);
    }
}
