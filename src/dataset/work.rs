//! Counts of what a piece of a plan will do. The cost model turns them into seconds.

use serde::{Deserialize, Serialize};

/// A kind of work with a speed of its own. Each name ends with its unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Effort {
    /// Bytes fetched from files, as stored.
    ReadBytes,
    ReadCalls,
    /// Calls that write tiles. The bytes written follow from the output's header.
    WriteCalls,
    /// Chunks handed to HDF5, one thread at a time.
    StoredChunks,
    /// Chunks looked up and decoded, whatever their size.
    DecodedChunks,
    /// Inflated size of chunks so large that all threads wait for the one that decodes them.
    AwaitedBytes,
    /// Inflated size of the deflated chunks read.
    InflateBytes,
    /// Inflated size of the zstd chunks read.
    UnzstdBytes,
    ShuffleBytes,
    /// Elements that libnetcdf reads for us, one thread at a time.
    LibraryElements,
    /// Inflated size of chunks that go to the output still compressed.
    PassedBytes,
    /// Bytes of simple passes over a block: a copy, a byte swap, one arithmetic operation.
    PassBytes,
    /// Elements moved one at a time: a transposition, a stride.
    GatherElements,
    /// Elements unpacked, packed or converted.
    ConvertElements,
    /// Elements added to a sum, a count or an extreme.
    ReduceElements,
    /// Elements divided, or put under a root.
    DivideElements,
    /// Steps of a few nanoseconds that do not vectorise: a logarithm, a power, a cosine.
    ScalarSteps,
    /// Numbers turned into text.
    PrintElements,
    /// Elements of the published algorithm's broadcast or collection, times their rank.
    IndexSteps,
    /// Bytes written to scratch arrays that are too large for memory.
    SpillBytes,
    /// Bytes that stay in memory for later tasks, such as weights.
    KeptBytes,
    /// Elements added to a variance, or to another state of more than two numbers.
    MomentElements,
    /// Pairs added to a slope or a correlation.
    PairElements,
    /// Elements that pass through a running window.
    WindowElements,
    /// Elements among which a quantile is selected.
    OrderedElements,
    /// Weights of a map, times the fields that each is applied to.
    SparseProducts,
    /// Strings read from a heap, and stored.
    StringElements,
    /// Blocks of a reduction, whatever their size.
    ReducedBlocks,
    /// Results whose vector lanes are folded, once for each block.
    FoldedLanes,
    /// Bytes read back from temporary files.
    SpillReadBytes,
}

impl Effort {
    pub const ALL: [Self; 30] = [
        Self::ReadBytes,
        Self::ReadCalls,
        Self::WriteCalls,
        Self::StoredChunks,
        Self::DecodedChunks,
        Self::AwaitedBytes,
        Self::InflateBytes,
        Self::UnzstdBytes,
        Self::ShuffleBytes,
        Self::LibraryElements,
        Self::PassedBytes,
        Self::PassBytes,
        Self::GatherElements,
        Self::ConvertElements,
        Self::ReduceElements,
        Self::DivideElements,
        Self::ScalarSteps,
        Self::PrintElements,
        Self::IndexSteps,
        Self::SpillBytes,
        Self::KeptBytes,
        Self::MomentElements,
        Self::PairElements,
        Self::WindowElements,
        Self::OrderedElements,
        Self::SparseProducts,
        Self::StringElements,
        Self::ReducedBlocks,
        Self::FoldedLanes,
        Self::SpillReadBytes,
    ];
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Work {
    counts: [u64; Effort::ALL.len()],
    /// Floating-point operations on the data.
    pub flops: u64,
    /// The most bytes that one task holds at a time.
    pub memory: u64,
    /// The largest chunk that is left in the cache, because only part of it is read.
    pub cached: u64,
}

impl Work {
    pub fn add(&mut self, effort: Effort, count: usize) {
        self.counts[effort as usize] += count as u64;
    }

    pub fn count(&self, effort: Effort) -> u64 {
        self.counts[effort as usize]
    }

    /// Notes that `bytes` are held at one moment.
    pub fn hold(&mut self, bytes: usize) {
        self.memory = self.memory.max(bytes as u64);
    }

    /// Adds work that is done afterwards, `times` over.
    pub fn then(&mut self, later: &Self, times: u64) {
        for (count, more) in self.counts.iter_mut().zip(later.counts) {
            *count += more * times;
        }
        self.flops += later.flops * times;
        self.memory = self.memory.max(later.memory);
        self.cached = self.cached.max(later.cached);
    }
}
