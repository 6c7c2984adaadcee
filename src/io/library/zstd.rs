//! The Zstandard filter for HDF5's own reads and writes, as the static library has no plugins.

use std::ffi::{c_uint, c_void};

use hdf5_metno_sys::h5::{H5allocate_memory, H5free_memory};
use hdf5_metno_sys::h5z::{H5Z_CLASS_T_VERS, H5Z_FLAG_REVERSE, H5Z_class2_t, H5Zregister};

use crate::io::chunk::codec;

/// # Safety
/// The caller holds the libraries' lock.
pub unsafe fn register() {
    let class = H5Z_class2_t {
        version: H5Z_CLASS_T_VERS as _,
        id: codec::ZSTD as _,
        encoder_present: 1,
        decoder_present: 1,
        name: c"zstd".as_ptr(),
        can_apply: None,
        set_local: None,
        filter: Some(filter),
    };
    // SAFETY: HDF5 copies the description, whose name and function are static.
    unsafe { H5Zregister((&raw const class).cast()) };
}

/// Replaces `*buffer` with its filtered bytes and returns their number, or 0 on failure.
unsafe extern "C" fn filter(
    flags: c_uint,
    count: usize,
    parameters: *const c_uint,
    len: usize,
    capacity: *mut usize,
    buffer: *mut *mut c_void,
) -> usize {
    // SAFETY: HDF5 passes `len` bytes in `*buffer`, and `count` parameters.
    let (input, level) = unsafe {
        (std::slice::from_raw_parts((*buffer).cast::<u8>(), len), (count > 0).then(|| *parameters))
    };
    let output = match flags & H5Z_FLAG_REVERSE {
        0 => codec::encode(&[codec::filter_of(codec::ZSTD, level.as_slice(), None)], 1, input).ok(),
        _ => zstd::zstd_safe::get_frame_content_size(input)
            .ok()
            .flatten()
            .and_then(|len| codec::unzstd(input, u32::try_from(len).ok()? as usize).ok()),
    };
    let Some(output) = output else { return 0 };
    // SAFETY: the new buffer has room for the output, and both buffers belong to HDF5's allocator.
    unsafe {
        let replacement = H5allocate_memory(output.len(), 0);
        if replacement.is_null() {
            return 0;
        }
        replacement.cast::<u8>().copy_from_nonoverlapping(output.as_ptr(), output.len());
        H5free_memory(buffer.replace(replacement));
        *capacity = output.len();
    }
    output.len()
}
