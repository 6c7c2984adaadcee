//! An array with some of its hyperslabs replaced.

use anyhow::Result;

use super::NodeRef;
use crate::dataset::{Effort, Field, Region, Span, Values, Work};

#[derive(Clone)]
pub struct Patches {
    pub base: NodeRef,
    /// Later ones cover earlier ones. Each has its region's shape.
    pub list: Vec<(Region, NodeRef)>,
}

/// What one patch gives to a region.
pub struct PatchOverlap<'a> {
    /// The patch's position in the list.
    pub index: usize,
    pub patch: &'a NodeRef,
    pub in_patch: Region,
    pub in_region: Region,
}

impl Patches {
    /// The patches that show in `region`, latest first, and whether the base may show too.
    pub fn visible(&self, region: &Region) -> (Vec<PatchOverlap<'_>>, bool) {
        let mut visible = Vec::new();
        for (index, (place, patch)) in self.list.iter().enumerate().rev() {
            let shared = || region.iter().zip(place.iter()).map(|(&a, &b)| overlap(a, b));
            if shared().any(|spans| spans.is_none()) {
                continue;
            }
            let in_region: Region = shared().flatten().map(|(span, _)| span).collect();
            let in_patch = shared().flatten().map(|(_, span)| span).collect();
            let covers = in_region.elements() == region.elements();
            visible.push(PatchOverlap { index, patch, in_patch, in_region });
            if covers {
                return (visible, false);
            }
        }
        (visible, true)
    }

    pub fn read(&self, region: &Region) -> Result<Values> {
        let (mut visible, base_shows) = self.visible(region);
        let mut values = match visible.pop_if(|_| !base_shows) {
            Some(lowest) => lowest.patch.read(&lowest.in_patch)?,
            None => self.base.read(region)?,
        };
        for overlap in visible.iter().rev() {
            values.paste(
                &region.shape(),
                &overlap.in_region,
                overlap.patch.read(&overlap.in_patch)?,
            );
        }
        Ok(values)
    }

    pub fn cost(&self, region: &Region, work: &mut Work) {
        let (visible, base_shows) = self.visible(region);
        if base_shows {
            self.base.cost(region, work);
        }
        for PatchOverlap { patch, in_patch, .. } in visible {
            patch.cost(&in_patch, work);
            work.add(Effort::PassBytes, in_patch.elements() * patch.ty().nominal_size());
        }
    }
}

/// The positions, in `a` and in `b`, of the indices that both hold.
fn overlap(a: Span, b: Span) -> Option<(Span, Span)> {
    if a.start >= b.end() || b.start >= a.end() {
        return None;
    }
    let (first, inside) = a.within(b.start..b.end())?;
    let every = b.step / greatest_common_divisor(b.step, inside.step);
    let skip = inside.indices().take(every).position(|index| index % b.step == 0)?;
    let len = (inside.len - skip).div_ceil(every);
    Some((
        Span::strided(first + skip, len, every),
        Span::strided(inside.at(skip) / b.step, len, every * inside.step / b.step),
    ))
}

fn greatest_common_divisor(a: usize, b: usize) -> usize {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlaps_are_the_shared_indices() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let mut span =
                || Span::strided(random.usize(..9), random.usize(1..9), random.usize(1..7));
            let (a, b) = (span(), span());
            let shared: Vec<_> = a.indices().filter(|&i| b.indices().any(|j| i == j)).collect();
            let (in_a, in_b) = overlap(a, b).unwrap_or((Span::new(0, 0), Span::new(0, 0)));
            assert_eq!(a.pick(in_a).indices().collect::<Vec<_>>(), shared, "{a:?} {b:?}");
            assert_eq!(b.pick(in_b).indices().collect::<Vec<_>>(), shared, "{a:?} {b:?}");
        }
    }
}
