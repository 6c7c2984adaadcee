//! Safe calls into libnetcdf and HDF5, which are not thread-safe and so share one lock.

mod dataset;
mod define;
mod driver;
mod filters;
mod h5;
mod header;
mod input;
mod items;
mod nc;
mod scale;
mod stand_in;

use std::cell::Cell;
use std::ffi::{CString, c_int, c_uint};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Once;

use anyhow::{Context, Result, anyhow};
pub use define::{amend_header, define_header};
pub use driver::{divert_writes, is_installed};
pub use h5::Handle;
use hdf5_metno_sys::h5e::{H5E_DEFAULT, H5Eset_auto2};
pub use input::{LibraryField, LibraryInput, lister};
pub use nc::{Ids, NcFile};

unsafe extern "C" {
    /// The bindings declare this with a pointer, but HDF5 takes the mask itself.
    fn H5PLset_loading_state(kinds: c_uint) -> c_int;
}

thread_local! {
    static IS_INSIDE: Cell<bool> = const { Cell::new(false) };
}

/// Whether HDF5 was called by ncops, and not by another user of it in this process.
fn is_inside() -> bool {
    IS_INSIDE.get()
}

/// Runs `work` alone inside the libraries, starting them on first use. Calls may nest.
pub fn exclusive<T>(work: impl FnOnce() -> T) -> T {
    static START: Once = Once::new();
    thread_local! {
        /// HDF5 prints its stack of errors on each thread that has not told it otherwise.
        static IS_QUIET: Cell<bool> = const { Cell::new(false) };
    }
    let _lock = netcdf_sys::libnetcdf_lock.lock();
    // SAFETY: the lock is held, and these calls take no pointers but a static filter description.
    START.call_once(|| unsafe {
        // At exit HDF5 would flush the outputs that were abandoned, and crash on a full disk.
        hdf5_metno_sys::h5::H5dont_atexit();
        netcdf_sys::nc_initialize();
        // A plugin would bring in a second copy of HDF5.
        H5PLset_loading_state(0);
        filters::register();
        driver::install();
    });
    if !IS_QUIET.replace(true) {
        // SAFETY: the lock is held, and no printer means that no pointer is kept.
        unsafe { H5Eset_auto2(H5E_DEFAULT, None, std::ptr::null_mut()) };
    }
    let was_inside = IS_INSIDE.replace(true);
    let result = work();
    IS_INSIDE.set(was_inside);
    result
}

/// The error for a failed call. Both libraries bury the system's reason, so that comes first.
fn failure(message: &str) -> anyhow::Error {
    let error = std::io::Error::last_os_error();
    match error.raw_os_error() {
        Some(libc::ENOSPC | libc::EDQUOT | libc::EFBIG | libc::EIO | libc::EMFILE) => error.into(),
        _ => anyhow!("{message}"),
    }
}

fn c_name(name: &str) -> Result<CString> {
    CString::new(name).with_context(|| format!("the name {name:?} holds a NUL"))
}

/// Calls `open` with a name under which libnetcdf finds exactly the existing file at `path`.
fn with_c_path<T>(path: &Path, open: impl FnOnce(&CString) -> Result<T>) -> Result<T> {
    let real = path.canonicalize()?;
    let bytes = real.as_os_str().as_bytes();
    // libnetcdf reads backslashes, and a first directory named like a drive, as Windows does.
    if bytes.contains(&b'\\') || bytes.get(2) == Some(&b'/') || bytes.starts_with(b"/cygdrive/") {
        let file = std::fs::File::open(&real)?;
        return open(&CString::new(format!("/dev/fd/{}", file.as_raw_fd()))?);
    }
    open(&CString::new(bytes)?)
}
