//! HDF5's files, groups and links, for what libnetcdf cannot do.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::mem::MaybeUninit;
use std::path::Path;
use std::ptr::null_mut;

use anyhow::Result;
use hdf5_metno_sys::h5::{H5_index_t, H5_iter_order_t};
use hdf5_metno_sys::h5f::{H5F_ACC_RDONLY, H5F_ACC_RDWR, H5F_scope_t, H5Fflush, H5Fopen};
use hdf5_metno_sys::h5i::{H5I_type_t, H5Idec_ref, H5Iget_type, hid_t};
use hdf5_metno_sys::h5l::{H5L_info2_t, H5L_type_t, H5Lexists, H5Literate2, H5Lmove, H5Lvisit2};
use hdf5_metno_sys::h5o::{H5O_INFO_BASIC, H5O_info2_t, H5O_token_t, H5Oget_info3, H5Oopen};
use hdf5_metno_sys::h5p::H5P_DEFAULT;

use super::driver::check_writes;
use super::{c_name, exclusive, failure, with_c_path};

unsafe extern "C" {
    fn H5VLnative_token_to_addr(object: hid_t, token: H5O_token_t, address: *mut u64) -> c_int;
    fn H5Fincrement_filesize(file: hid_t, bytes: u64) -> c_int;
    fn H5Fget_eoa(file: hid_t, end: *mut u64) -> c_int;
}

/// Makes one call under the lock. A negative result is a failure.
pub fn call<T: Copy + Into<i64>>(doing: &str, function: impl FnOnce() -> T) -> Result<T> {
    exclusive(|| {
        let result = function();
        check_writes()?;
        Some(result)
            .filter(|&result| result.into() >= 0)
            .ok_or_else(|| failure(&format!("HDF5 failed to {doing}")))
    })
}

/// Anything that HDF5 has open, closed on drop.
#[derive(Debug)]
pub struct Handle(pub(super) hid_t);

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: this handle owns one reference.
        exclusive(|| unsafe { H5Idec_ref(self.0) });
    }
}

/// Files and groups.
impl Handle {
    /// Shares the library's state with libnetcdf, if that has the file open too.
    pub fn file(path: &Path, write: bool) -> Result<Self> {
        let mode = if write { H5F_ACC_RDWR } else { H5F_ACC_RDONLY };
        // SAFETY: the name is terminated.
        let open = |path: &CString| {
            call("open the file, which may be damaged", || unsafe {
                H5Fopen(path.as_ptr(), mode, H5P_DEFAULT)
            })
        };
        with_c_path(path, open).map(Self)
    }

    pub fn member(&self, path: &str) -> Result<Self> {
        let name = c_name(path)?;
        // SAFETY: the name is terminated.
        call("open a variable or group", || unsafe { H5Oopen(self.0, name.as_ptr(), H5P_DEFAULT) })
            .map(Self)
    }

    fn identity(&self) -> Result<H5O_info2_t> {
        let mut info = MaybeUninit::zeroed();
        // SAFETY: zeros are a valid description, and the call fills in its basic fields.
        unsafe {
            call("describe a variable", || {
                H5Oget_info3(self.0, info.as_mut_ptr(), H5O_INFO_BASIC)
            })?;
            Ok(info.assume_init())
        }
    }

    /// Whether this member is in `file` itself, and not behind an external link.
    pub fn is_in(&self, file: &Self) -> Result<bool> {
        Ok(self.identity()?.fileno == file.identity()?.fileno)
    }

    /// Where this member's header is in its file.
    pub fn address(&self) -> Result<u64> {
        let (token, mut address) = (self.identity()?.token, 0);
        // SAFETY: the call fills in one number.
        call("describe a variable", || unsafe {
            H5VLnative_token_to_addr(self.0, token, &raw mut address)
        })?;
        Ok(address)
    }

    pub fn has(&self, path: &str) -> Result<bool> {
        let name = c_name(path)?;
        // SAFETY: the name is terminated.
        Ok(call("look for a name", || unsafe { H5Lexists(self.0, name.as_ptr(), H5P_DEFAULT) })?
            > 0)
    }

    /// Lengthens the file by `bytes` that HDF5 will leave alone, and returns their address.
    pub fn allocate(&self, bytes: usize) -> Result<u64> {
        let mut end = 0;
        // SAFETY: the second call fills in one number.
        call("make room in the file", || unsafe {
            H5Fincrement_filesize(self.0, bytes as u64).min(H5Fget_eoa(self.0, &raw mut end))
        })?;
        Ok(end - bytes as u64)
    }

    pub fn flush(&self) -> Result<()> {
        // SAFETY: no pointers are passed.
        call("flush the file", || unsafe { H5Fflush(self.0, H5F_scope_t::H5F_SCOPE_LOCAL) })
            .map(drop)
    }

    pub fn rename(&self, old: &str, new: &str) -> Result<()> {
        let (old, new) = (c_name(old)?, c_name(new)?);
        // SAFETY: the names are terminated.
        call("rename", || unsafe {
            H5Lmove(self.0, old.as_ptr(), self.0, new.as_ptr(), H5P_DEFAULT, H5P_DEFAULT)
        })
        .map(drop)
    }

    /// The names in a group in order of creation, which is the order of netCDF's ids.
    pub fn names(&self) -> Result<Vec<String>> {
        let mut links = LinkList::new();
        let (index, order) = (H5_index_t::H5_INDEX_CRT_ORDER, H5_iter_order_t::H5_ITER_INC);
        // SAFETY: the callback gets the list that it expects.
        call("list a group", || unsafe {
            H5Literate2(self.0, index, order, null_mut(), Some(add_link), (&raw mut links).cast())
        })?;
        Ok(links.into_iter().map(|(name, _)| name).collect())
    }

    /// In words, a member that would have the library open other files.
    pub fn outside_part(&self) -> Result<Option<String>> {
        let mut links = LinkList::new();
        let (index, order) = (H5_index_t::H5_INDEX_NAME, H5_iter_order_t::H5_ITER_NATIVE);
        // SAFETY: the callback gets the list that it expects.
        call("list the file", || unsafe {
            H5Lvisit2(self.0, index, order, Some(add_link), (&raw mut links).cast())
        })?;
        let inside = [H5L_type_t::H5L_TYPE_HARD as c_int, H5L_type_t::H5L_TYPE_SOFT as c_int];
        if let Some((name, _)) = links.iter().find(|(_, kind)| !inside.contains(kind)) {
            return Ok(Some(format!("{name} is an HDF5 external link")));
        }
        for (name, _) in links.iter().filter(|(_, kind)| *kind == inside[0]) {
            let member = self.member(name)?;
            // SAFETY: no pointers are passed.
            if exclusive(|| unsafe { H5Iget_type(member.0) }) == H5I_type_t::H5I_DATASET
                && member.is_elsewhere()?
            {
                return Ok(Some(format!("{name} keeps its data in other files")));
            }
        }
        Ok(None)
    }
}

/// Names, with their types of link as numbers, since files may have types that HDF5 does not list.
type LinkList = Vec<(String, c_int)>;

unsafe extern "C" fn add_link(
    _: hid_t,
    name: *const c_char,
    info: *const H5L_info2_t,
    links: *mut c_void,
) -> c_int {
    // SAFETY: HDF5 passes a terminated name, the link's description and the caller's list.
    unsafe {
        let kind = (&raw const (*info).type_).cast::<c_int>().read();
        (*links.cast::<LinkList>())
            .push((CStr::from_ptr(name).to_string_lossy().into_owned(), kind));
    }
    0
}
