//! The workers' filters for HDF5's own reads and writes, as the static library has no plugins.

use std::ffi::{CStr, c_uint, c_void};

use hdf5_metno_sys::h5::{H5allocate_memory, H5free_memory};
use hdf5_metno_sys::h5z::{H5Z_CLASS_T_VERS, H5Z_FLAG_REVERSE, H5Z_class2_t, H5Zregister};

use crate::io::buffer::ByteBuffer;
use crate::io::chunk::codec;
use crate::io::chunk::filter::{BLOSC, BZIP2, LZ4, ZSTD, filter_of};

/// # Safety
/// The caller holds the libraries' lock.
pub unsafe fn register() {
    // SAFETY: as for this function.
    unsafe {
        register_one::<ZSTD>(c"zstd");
        register_one::<BZIP2>(c"bzip2");
        register_one::<BLOSC>(c"blosc");
        register_one::<LZ4>(c"lz4");
    }
}

unsafe fn register_one<const ID: u32>(name: &'static CStr) {
    let class = H5Z_class2_t {
        version: H5Z_CLASS_T_VERS as _,
        id: ID as _,
        encoder_present: 1,
        decoder_present: 1,
        name: name.as_ptr(),
        can_apply: None,
        set_local: None,
        filter: Some(filter::<ID>),
    };
    // SAFETY: HDF5 copies the description, whose name and function are static.
    unsafe { H5Zregister((&raw const class).cast()) };
}

fn apply(id: u32, parameters: &[u32], expands: bool, input: &[u8]) -> Option<ByteBuffer> {
    let filters = [filter_of(id, parameters, None)];
    if !expands {
        let width = parameters.get(2).filter(|_| id == BLOSC).map_or(1, |&it| it.max(1) as usize);
        return codec::encode(&filters, width, input).ok();
    }
    let within =
        |limit| codec::expand(&filters, 0, ByteBuffer::copy_of(input).ok()?, limit, 1).ok();
    match codec::stated_len(&filters[0], input) {
        Some(len) => within(u32::try_from(len).ok()? as usize),
        // HDF5 does not tell a filter the size of a chunk.
        None => [20, 23, 26, 29].into_iter().find_map(|power| within(1 << power)),
    }
}

/// Replaces `*buffer` with its filtered bytes and returns their number, or 0 on failure.
unsafe extern "C" fn filter<const ID: u32>(
    flags: c_uint,
    count: usize,
    parameters: *const c_uint,
    len: usize,
    capacity: *mut usize,
    buffer: *mut *mut c_void,
) -> usize {
    // SAFETY: HDF5 passes `len` bytes in `*buffer`, and `count` parameters.
    let (input, parameters) = unsafe {
        let parameters =
            if count > 0 { std::slice::from_raw_parts(parameters, count) } else { &[] };
        (std::slice::from_raw_parts((*buffer).cast::<u8>(), len), parameters)
    };
    let Some(output) = apply(ID, parameters, flags & H5Z_FLAG_REVERSE != 0, input) else {
        return 0;
    };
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
