//! The cells of a grid that boxes and regions take, and the share of each.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use anyhow::Result;

use super::features::NamedPolygons;
use super::outline::{Outline, Polygon};
use crate::cf::Source;
use crate::cf::grid::{CellBlock, Surface, unwrapped};
use crate::ops::hyperslab::GeoBox;
use crate::plan::ValueRuns;
use crate::resources::{check_cancelled, locked, parallel_map};

/// The regions of a command.
#[derive(Default)]
pub struct Territory {
    /// Those of regions that are kept apart.
    pub names: Vec<String>,
    /// One for each name, or else one for all regions together. None if there are no regions.
    outlines: Vec<Outline>,
    by_shares: bool,
    /// By the fingerprint of a surface, since the files of a series mostly share one.
    known: Mutex<HashMap<u64, Arc<Covers>>>,
}

/// Runs of cells by their numbers, each with the share of a cell that counts.
pub struct Covers {
    pub all: ValueRuns,
    /// For each of [`Territory::names`].
    pub each: Vec<ValueRuns>,
    /// Whether shares were asked for, and the file does not tell the cells' corners.
    pub lacks_corners: bool,
}

fn extend(runs: &mut Vec<(Range<usize>, f64)>, (cell, share): (usize, f64)) {
    match runs.last_mut() {
        Some((run, known)) if run.end == cell && *known == share => run.end += 1,
        _ => runs.push((cell..cell + 1, share)),
    }
}

impl Territory {
    /// Features of one name are one region.
    pub(super) fn new(regions: Vec<NamedPolygons>, by_shares: bool, keeps_apart: bool) -> Self {
        let (mut places, mut names, mut parts) =
            (HashMap::new(), Vec::new(), Vec::<Vec<Polygon>>::new());
        for NamedPolygons { name, polygons } in regions {
            let at = *places.entry(keeps_apart.then(|| name.clone())).or_insert_with(|| {
                names.extend(keeps_apart.then_some(name));
                parts.push(Vec::new());
                parts.len() - 1
            });
            parts[at].extend(polygons);
        }
        let outlines = parallel_map(&parts, |polygons| Outline::new(polygons.iter()));
        Self { names, outlines, by_shares, known: Mutex::default() }
    }

    /// What lies in any of the `boxes`, if there are any, and in any region. A command always gives the same boxes.
    pub fn covers(
        &self,
        source: &dyn Source,
        surface: &Surface,
        boxes: &[GeoBox],
    ) -> Result<Arc<Covers>> {
        let key = surface.fingerprint(source)?;
        if let Some(known) = locked(&self.known).get(&key) {
            return Ok(known.clone());
        }
        let covers = Arc::new(self.survey(source, surface, boxes)?);
        locked(&self.known).insert(key, covers.clone());
        Ok(covers)
    }

    fn survey(&self, source: &dyn Source, surface: &Surface, boxes: &[GeoBox]) -> Result<Covers> {
        let bands = match self.outlines.is_empty() {
            true => Vec::from_iter(boxes.iter().map(GeoBox::latitudes)),
            false => self.outlines.iter().map(|it| it.extent.map(|corner| corner[1])).collect(),
        };
        let latitudes =
            bands.into_iter().fold([90.0, -90.0], |[a, b]: [f64; 2], [c, d]| [a.min(c), b.max(d)]);
        let with_corners = self.by_shares && !self.outlines.is_empty();
        let (mut all, mut each, mut lacks_corners) =
            (Vec::new(), vec![Vec::new(); self.names.len()], false);
        for block in surface.blocks(source, latitudes, with_corners)? {
            check_cancelled()?;
            let block = block?;
            lacks_corners |= with_corners && block.corners(0).is_empty();
            let is_boxed = |&at: &usize| {
                let [x, y] = block.centres[at];
                !(x + y).is_nan()
                    && (boxes.is_empty() || boxes.iter().any(|area| area.holds([x, y])))
            };
            let mut cells: Vec<usize> = (0..block.centres.len()).filter(is_boxed).collect();
            if self.outlines.is_empty() {
                cells.into_iter().for_each(|at| extend(&mut all, (block.first + at, 1.0)));
                continue;
            }
            let latitude = |at: usize| block.centres[at][1];
            cells.sort_by(|&a, &b| latitude(a).total_cmp(&latitude(b)));
            let heights = cells.iter().flat_map(|&at| {
                block.corners(at).iter().map(move |it| (it[1] - latitude(at)).abs())
            });
            let reach = heights.fold(0.0, f64::max) + 1e-6;
            let mut inside = parallel_map(&self.outlines, |outline| {
                let [start, end] = [outline.extent[0][1] - reach, outline.extent[1][1] + reach]
                    .map(|edge| cells.partition_point(|&at| latitude(at) < edge));
                let shares = cells[start..end.max(start)]
                    .iter()
                    .map(|&at| (block.first + at, share(outline, &block, at)));
                let mut inside: Vec<_> = shares.filter(|it| it.1 > 0.0).collect();
                inside.sort_by_key(|it| it.0);
                inside
            });
            if !each.is_empty() {
                each.iter_mut()
                    .zip(&inside)
                    .for_each(|(runs, cells)| cells.iter().for_each(|&it| extend(runs, it)));
                let mut any: Vec<_> = inside.iter().flatten().map(|it| (it.0, 1.0)).collect();
                any.sort_by_key(|it| it.0);
                any.dedup();
                inside = vec![any];
            }
            inside[0].iter().for_each(|&it| extend(&mut all, it));
        }
        Ok(Covers {
            all: all.into(),
            each: each.into_iter().map(Into::into).collect(),
            lacks_corners,
        })
    }
}

/// A cell without sound corners goes by its centre.
fn share(outline: &Outline, block: &CellBlock, at: usize) -> f64 {
    let by_centre = || f64::from(u8::from(outline.holds(block.centres[at])));
    let mut cell: Vec<_> =
        block.corners(at).iter().copied().filter(|[x, y]| x.abs() + y.abs() < 1e4).collect();
    if cell.len() < 3 {
        return by_centre();
    } else if !block.are_rectangles {
        cell = unwrapped(&cell, false);
    }
    if outline.may_cut(&cell) && block.encloses_centre(at) {
        outline.share(&cell)
    } else {
        by_centre()
    }
}
