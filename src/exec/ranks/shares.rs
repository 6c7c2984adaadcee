//! Deals a step's tasks to ranks in shrinking runs, so that all end together although their shares
//! were only estimated to be equal.

use std::ops::Range;

/// What has not been dealt of each rank's share, and how many tasks that share had.
pub struct Shares(Vec<(Range<usize>, usize)>);

impl Shares {
    /// `starts` has each rank's first task, and then the number of tasks.
    pub fn new(starts: &[usize]) -> Self {
        Self(starts.windows(2).map(|ends| (ends[0]..ends[1], ends[1] - ends[0])).collect())
    }

    /// The first half of what is left of the rank's own share, or else the second half of what is
    /// left to the rank that is furthest behind. Empty once all is dealt.
    pub fn deal(&mut self, rank: usize) -> Range<usize> {
        let own = &mut self.0[rank].0;
        if own.start < own.end {
            let run = own.start..own.start + own.len().div_ceil(2);
            own.start = run.end;
            return run;
        }
        let behind = |(left, all): &(Range<usize>, usize)| left.len() as f64 / (*all).max(1) as f64;
        let Some((left, _)) = self.0.iter_mut().max_by(|a, b| behind(a).total_cmp(&behind(b)))
        else {
            return 0..0;
        };
        let run = left.start + left.len() / 2..left.end;
        left.end = run.start;
        run
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rank_that_is_done_relieves_the_one_furthest_behind() {
        let mut shares = Shares::new(&[0, 2, 10, 30]);
        let runs = [0, 1, 2, 2, 0, 0, 1].map(|rank| shares.deal(rank));
        assert_eq!(runs, [0..1, 2..6, 10..20, 20..25, 1..2, 8..10, 6..7]);
    }

    #[test]
    fn every_task_is_dealt_once_in_any_order_of_asking() {
        let random = &mut fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let (ranks, count) = (random.usize(1..9), random.usize(..200));
            let mut starts: Vec<_> = (1..ranks).map(|_| random.usize(..=count)).collect();
            starts.extend([0, count]);
            starts.sort_unstable();
            let mut shares = Shares::new(&starts);
            let runs = std::iter::repeat_with(|| shares.deal(random.usize(..ranks)));
            let mut dealt: Vec<_> = runs.take_while(|run| !run.is_empty()).flatten().collect();
            dealt.sort_unstable();
            assert_eq!(dealt, Vec::from_iter(0..count));
        }
    }
}
