//! Times the decoding of a few of the chunks that a plan will read. The same codec is four times as
//! quick on one field as on another, and no header tells which.

use std::cell::RefCell;
use std::time::Instant;

use super::codec;
use super::store::StoredChunk;
use crate::dataset::{ChunkFormat, Effort, MAX_POOLED_BYTES, Work, recycling};

const SAMPLES: usize = 8;
/// No larger chunk is tried, and no further one once the chunks tried hold more.
const MAX_BYTES: usize = 8 << 20;
/// Work on fewer bytes is over before its speed matters.
const MIN_WORK_BYTES: f64 = 16e6;

struct ChunkSamples {
    /// The inflated bytes that have been offered.
    bytes: f64,
    chunks: [Option<(ChunkFormat, StoredChunk)>; SAMPLES],
    random: fastrand::Rng,
}

thread_local! {
    static SAMPLED: RefCell<Option<ChunkSamples>> = const { RefCell::new(None) };
}

/// Offers a local chunk, of which `bytes` will be inflated, to any [`time_decoding`] of this thread.
pub(super) fn offer(format: &ChunkFormat, bytes: usize, chunk: impl Fn() -> Option<StoredChunk>) {
    SAMPLED.with_borrow_mut(|sampled| {
        let Some(samples) = sampled.as_mut().filter(|_| inflated_bytes(format) <= MAX_BYTES) else {
            return;
        };
        samples.bytes += bytes as f64;
        // Each place ends with any chunk in proportion to its bytes.
        for place in &mut samples.chunks {
            if samples.random.f64() * samples.bytes < bytes as f64 {
                *place = chunk().map(|chunk| (format.clone(), chunk));
            }
        }
    });
}

fn inflated_bytes(format: &ChunkFormat) -> usize {
    format.shape.iter().product::<usize>() * format.ty.nominal_size()
}

/// Runs `price`, which asks the cost of tasks. Also gives the nanoseconds that a unit of each effort
/// of decoding takes on those tasks' chunks.
pub fn time_decoding<T>(price: impl FnOnce() -> T) -> (T, Vec<(Effort, f64)>) {
    let random = fastrand::Rng::with_seed(0);
    SAMPLED.set(Some(ChunkSamples { bytes: 0.0, chunks: Default::default(), random }));
    let priced = price();
    let samples = SAMPLED.take().filter(|samples| samples.bytes >= MIN_WORK_BYTES);
    let chunks = Vec::from_iter(samples.into_iter().flat_map(|samples| samples.chunks).flatten());
    let (mut units, mut tried) = (Vec::new(), 0);
    recycling(MAX_POOLED_BYTES, 0, || {
        // This pays for memory that was never touched. No chunk is timed twice running, since the
        // processor would have learnt its branches.
        let _ = chunks.last().map(|(format, chunk)| unit_time(format, chunk));
        for (format, chunk) in &chunks {
            if tried <= MAX_BYTES {
                tried += inflated_bytes(format);
                units.extend(unit_time(format, chunk));
            }
        }
    });
    let mean = |effort| {
        let mut own: Vec<f64> = units.iter().filter(|it| it.0 == effort).map(|it| it.1).collect();
        // Whatever disturbs a trial makes it slower, so the slowest do not count.
        own.sort_by(f64::total_cmp);
        own.truncate((own.len() * 2).div_ceil(3));
        (!own.is_empty()).then(|| (effort, own.iter().sum::<f64>() / own.len() as f64))
    };
    (priced, [Effort::InflateBytes, Effort::UnzstdBytes].into_iter().filter_map(mean).collect())
}

/// `None` for a damaged chunk, which is for the run to report.
fn unit_time(format: &ChunkFormat, chunk: &StoredChunk) -> Option<(Effort, f64)> {
    let (len, mut work) = (inflated_bytes(format), Work::default());
    format
        .filters
        .iter()
        .filter(|it| it.compresses())
        .for_each(|it| it.add_expanding(len, &mut work));
    let effort =
        [Effort::InflateBytes, Effort::UnzstdBytes].into_iter().find(|&it| work.count(it) > 0)?;
    let (stored, width) = (chunk.read().ok()?, format.ty.nominal_size());
    let start = Instant::now();
    codec::decode(&format.filters, chunk.entry.skipped, stored, len, width).ok()?;
    Some((effort, start.elapsed().as_nanos() as f64 / work.count(effort) as f64))
}
