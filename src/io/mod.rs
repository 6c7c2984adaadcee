//! Headers and blocks in and out of files. The only code that calls libnetcdf or HDF5.
//!
//! Four traits are its seams: `bytes::Bytes` fetches ranges, `objects::Objects` gives a store's bytes
//! by key, `format::Format` gives a header and says where values lie, and `chunk::codec::Codec` undoes one filter.
//!
//! The libraries are serial and behind one lock, so they move no bulk data. Any thread reads values
//! by offset (`contiguous`, `chunk`). Writing encodes blocks on the workers (`encoder`).

mod assemble;
mod buffer;
mod bytes;
mod chunk;
mod classic;
mod confine;
mod contiguous;
mod dap;
mod durable;
mod encoder;
mod files;
mod fill;
mod format;
mod formats;
mod hdf5;
mod hooks;
mod in_place;
mod input;
mod interrupt;
mod journal;
mod json;
mod library;
mod limits;
mod lock;
mod mapping;
mod memory;
mod netcdf4;
mod objects;
mod preload;
mod remote;
mod route;
mod settle;
mod source;
mod staged;
mod staged_directory;
mod stored;
mod together;
mod turns;
mod wire;
mod writer;
mod zarr;

pub use chunk::filter::{netcdf_filters, numbered_filter};
pub use chunk::{MAX_CHUNK_CACHE_BYTES, time_decoding};
pub use durable::{confirm, sync};
pub use encoder::{Encoder, OutputPiece};
pub use files::{Files, Footprint, LocalCopies, Opened};
pub use format::ZarrZero;
pub use formats::writer_memory;
pub use hooks::ProcessHooks;
pub use input::Dataset;
pub use interrupt::{InterruptGuard, interrupt};
pub use lock::Lock;
pub use preload::{DiskReads, Preload, read_from_disk};
pub use remote::{Foreseen, Held, Traffic, Want, forecast, foresee, hold, is_url, without_secrets};
pub use route::{FileContent, Loan, Route};
pub use settle::{default_chunks, settle};
pub use staged::{TEMPORARY_PREFIX, inherit};
pub use wire::{put_values, take_values, user_parts};
pub use writer::{Finished, Writer};
pub use zarr::{
    ChunkDirectory, UNAMENDABLE_STORE, ZarrVersion, is_store, is_zarr_name, zarr_chunks,
    zarr_filters,
};
