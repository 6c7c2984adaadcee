//! Headers and blocks in and out of files. The only code that calls libnetcdf or HDF5.
//!
//! The libraries are serial and behind one lock, so they move no bulk data. Reading finds where the
//! bytes lie (`classic`, `hdf5`, or else `library`) and fetches them by offset from any thread
//! (`contiguous`, `chunk`). Writing encodes blocks on the workers (`encoder`) and stores the pieces.

mod bytes;
mod chunk;
mod classic;
mod confine;
mod contiguous;
mod durable;
mod encoder;
mod files;
mod fill;
mod hdf5;
mod in_place;
mod input;
mod interrupt;
mod journal;
mod library;
mod lock;
mod mapping;
mod memory;
mod netcdf4;
mod output;
mod route;
mod settle;
mod source;
mod staged;
mod turns;
mod wire;
mod writer;
mod zarr;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use durable::{confirm, sync};
pub use encoder::{Encoder, Piece};
pub use files::{Files, Footprint, Opened};
pub use input::Dataset;
pub use interrupt::{Hold, discard_outputs};
pub use lock::Lock;
pub use route::{Content, Route};
pub use settle::{default_chunks, settle};
pub use staged::inherit;
pub use wire::user_parts;
pub use writer::Writer;
pub use zarr::ZarrZero;

/// A panic elsewhere already fails the command, so a poisoned lock needs no report of its own.
pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
