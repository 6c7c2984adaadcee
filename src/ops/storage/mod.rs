//! How an output is stored: its format, chunks, compression and precision.

mod chunking;
mod compression;
mod quantize;
mod rounding;

pub use chunking::{ChunkMap, ChunkedDimension, Chunking};
pub use compression::Compression;
pub use quantize::{Quantization, Quantizer};

use crate::dataset::FileFormat;

/// How the output is stored. The default is as the input is.
#[derive(Clone, Debug, Default)]
pub struct StorageOptions {
    pub format: Option<FileFormat>,
    pub header_padding: Option<usize>,
    pub compression: Option<Compression>,
    pub chunking: Chunking,
    pub quantization: Quantization,
}
