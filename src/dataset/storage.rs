//! How netCDF-4 and Zarr lay a variable out on disk. The classic formats ignore all of it.

use serde::{Deserialize, Serialize};

use super::{ByteOrder, DataType, Effort, Work};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Storage {
    /// `None` is contiguous or, where filters or an unlimited dimension need chunks, netCDF's default.
    pub chunks: Option<Vec<usize>>,
    /// In the order in which they are applied on writing.
    pub filters: Vec<Filter>,
    /// `None` is the writing machine's.
    pub order: Option<ByteOrder>,
    pub no_fill: bool,
    /// Whether any packing is by the HDF convention. No format records that; `--hdf_upk` says so.
    pub hdf_packing: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Filter {
    Shuffle,
    Deflate(u8),
    Zstd(i32),
    Fletcher32,
    Blosc(Blosc),
    Bzip2(u8),
    /// In HDF5's frame.
    Lz4,
    Szip(Szip),
    /// Zarr's: deflate in gzip's frame, and LZ4 in that of numcodecs.
    Gzip(u8),
    Lz4Block,
    Crc32c,
    /// A shuffle of groups of this many bytes, which are not the values.
    ShuffleBy(usize),
    Other {
        id: u32,
        parameters: Vec<u32>,
    },
}

impl Filter {
    /// What every reader of netCDF-4 can expand.
    pub const PORTABLE: [Self; 2] = [Self::Shuffle, Self::Deflate(1)];

    pub fn compresses(&self) -> bool {
        self.expanding().0 != Effort::ShuffleBytes
    }

    /// The effort of undoing it, and about how much of that a byte takes.
    pub fn expanding(&self) -> (Effort, f64) {
        match self {
            Self::Deflate(_) | Self::Gzip(_) => (Effort::InflateBytes, 1.0),
            Self::Szip(_) => (Effort::InflateBytes, 5.0),
            Self::Bzip2(_) => (Effort::InflateBytes, 40.0),
            Self::Zstd(_) => (Effort::UnzstdBytes, 1.0),
            Self::Lz4 | Self::Lz4Block => (Effort::UnzstdBytes, 0.3),
            Self::Blosc(blosc) => match blosc.compressor_name() {
                "zlib" => (Effort::InflateBytes, 2.0),
                "zstd" => (Effort::UnzstdBytes, 1.0),
                _ => (Effort::UnzstdBytes, 0.3),
            },
            _ => (Effort::ShuffleBytes, 1.0),
        }
    }

    pub fn add_expanding(&self, bytes: usize, work: &mut Work) {
        let (effort, factor) = self.expanding();
        work.add(effort, (bytes as f64 * factor) as usize);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Blosc {
    /// An index into [`Blosc::COMPRESSORS`].
    pub compressor: u8,
    pub level: u8,
    /// 0 for none, 1 for bytes and 2 for bits.
    pub shuffle: u8,
}

impl Blosc {
    pub const COMPRESSORS: [&str; 6] = ["blosclz", "lz4", "lz4hc", "snappy", "zlib", "zstd"];
    pub const LZ4: Self = Self { compressor: 1, level: 5, shuffle: 1 };

    /// With a shuffle of bytes.
    pub fn named(compressor: &str, level: u8) -> Option<Self> {
        let compressor = Self::COMPRESSORS.iter().position(|name| *name == compressor)? as u8;
        Some(Self { compressor, level: level.min(9), shuffle: 1 })
    }

    pub fn compressor_name(self) -> &'static str {
        Self::COMPRESSORS[usize::from(self.compressor)]
    }

    /// ncops has no Snappy.
    pub fn writable(self) -> Self {
        if self.compressor_name() == "snappy" { Self::LZ4 } else { self }
    }
}

/// As HDF5 records them: a mask of options, and the pixels in a block, their bits, and the pixels
/// in a scanline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Szip {
    pub options: u32,
    pub block: u32,
    pub bits: u32,
    pub scanline: u32,
}

/// About what writing one chunk of `bytes` holds: it is gathered, and each filter writes it anew.
pub fn encoding_memory(bytes: usize, filters: &[Filter]) -> usize {
    let tables = |filter: &Filter| match *filter {
        // Zstandard's tables grow with the level, but stay in proportion to its input.
        Filter::Zstd(level @ 4..) => (1 << (20 + level.min(22) / 2)).min(12 * bytes),
        Filter::Bzip2(level) => usize::from(level) * (900 << 10),
        _ => 0,
    };
    bytes * (1 + filters.len()) + filters.iter().map(tables).sum::<usize>()
}

/// All that must agree for a stored chunk of one variable to be a valid chunk of another.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ChunkFormat {
    pub ty: DataType,
    pub order: ByteOrder,
    pub shape: Vec<usize>,
    pub filters: Vec<Filter>,
}
