//! An open file of libnetcdf's, and moving values through it.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use netcdf_sys::*;

use super::driver::check_writes;
use super::items::{CValues, decode, memory_size};
use super::{c_name, exclusive, failure, with_c_path};
use crate::dataset::{DataType, FileFormat, Region, UserType, Values};
use crate::io::buffer::block;
use crate::io::classic::TYPES;

unsafe extern "C" {
    fn nc_reclaim_data(ncid: c_int, xtype: nc_type, memory: *mut c_void, count: usize) -> c_int;
}

/// libnetcdf's numbers for the parts of a header, in the header's order.
#[derive(Debug, Default)]
pub struct Ids {
    pub groups: Vec<c_int>,
    pub dimensions: Vec<c_int>,
    pub variables: Vec<NcOwner>,
    pub types: Vec<nc_type>,
    pub user_types: Vec<UserType>,
}

impl Ids {
    pub fn type_code(&self, ty: DataType) -> nc_type {
        match ty {
            DataType::User(id) => self.types[id],
            _ => 1 + TYPES.iter().take_while(|&&known| known != ty).count() as nc_type,
        }
    }

    pub fn type_of(&self, code: nc_type) -> Result<DataType> {
        let atomic = TYPES.get((code as usize).wrapping_sub(1)).copied();
        let user = || self.types.iter().position(|&known| known == code).map(DataType::User);
        atomic
            .or_else(user)
            .with_context(|| format!("it has a type ({code}) that netCDF cannot describe"))
    }
}

/// Makes one call under the lock, and turns its status into an error.
pub fn call(function: impl FnOnce() -> c_int) -> Result<()> {
    exclusive(|| match (function(), check_writes()?).0 {
        NC_NOERR => Ok(()),
        // SAFETY: `nc_strerror` returns a static, terminated string for any status.
        status => Err(failure(&unsafe { CStr::from_ptr(nc_strerror(status)) }.to_string_lossy())),
    })
}

/// The one value that a call fills in.
pub fn ask<T: Default>(function: impl FnOnce(*mut T) -> c_int) -> Result<T> {
    let mut answer = T::default();
    call(|| function(&raw mut answer))?;
    Ok(answer)
}

/// The name that a call fills in. The buffer has room for the longest.
pub fn ask_name(function: impl FnOnce(*mut c_char) -> c_int) -> Result<String> {
    let mut name = [0_u8; NC_MAX_NAME as usize + 2];
    call(|| function(name.as_mut_ptr().cast()))?;
    Ok(CStr::from_bytes_until_nul(&name)?.to_string_lossy().into_owned())
}

/// The ids that a call lists. It is made twice: with a null array for their number, then for them.
pub fn ask_list(function: impl Fn(*mut c_int, *mut c_int) -> c_int) -> Result<Vec<c_int>> {
    let count = ask(|count| function(count, std::ptr::null_mut()))?;
    let mut ids = vec![0; count as usize];
    ask(|count| function(count, ids.as_mut_ptr()))?;
    Ok(ids)
}

/// A variable, or with `NC_GLOBAL` a group, as libnetcdf numbers it.
#[derive(Clone, Copy, Debug)]
pub struct NcOwner {
    pub group: c_int,
    pub var: c_int,
}

#[derive(Debug)]
pub struct NcFile {
    pub id: c_int,
    /// A file being written is closed only by `close`: flushing after a failure can crash HDF5.
    close_on_drop: bool,
}

impl NcFile {
    pub fn open(path: &Path, write: bool) -> Result<Self> {
        let mode = if write { NC_WRITE } else { NC_NOWRITE };
        // SAFETY: the name is terminated.
        let id = with_c_path(path, |path| ask(|id| unsafe { nc_open(path.as_ptr(), mode, id) }))?;
        Ok(Self { id, close_on_drop: !write })
    }

    /// Starts a netCDF-4 file in the existing, empty one at `path`.
    pub fn create(path: &Path, format: FileFormat) -> Result<Self> {
        let mode =
            NC_NETCDF4 | if format == FileFormat::Netcdf4Classic { NC_CLASSIC_MODEL } else { 0 };
        // SAFETY: the name is terminated.
        let id = with_c_path(path, |path| ask(|id| unsafe { nc_create(path.as_ptr(), mode, id) }))?;
        Ok(Self { id, close_on_drop: false })
    }

    pub fn close(mut self) -> Result<()> {
        self.close_on_drop = false;
        // SAFETY: no pointers are passed.
        call(|| unsafe { nc_close(self.id) })
    }
}

impl Drop for NcFile {
    fn drop(&mut self) {
        if self.close_on_drop {
            // SAFETY: no pointers are passed.
            let _ = call(|| unsafe { nc_close(self.id) });
        }
    }
}

impl NcOwner {
    /// `len` values of `ty`, which `get` must write as libnetcdf lays them out.
    fn receive(
        self,
        ids: &Ids,
        ty: DataType,
        len: usize,
        get: impl FnOnce(*mut c_void) -> c_int,
    ) -> Result<Values> {
        let mut memory = match ty.size() {
            Some(_) => block(ty, len)?,
            None => block(DataType::UByte, len.saturating_mul(memory_size(&ids.user_types, ty)))?,
        };
        // Zeros are null pointers, in whatever the library leaves unwritten.
        memory.bytes_mut().fill(0);
        if len > 0 {
            call(|| get(memory.bytes_mut().as_mut_ptr().cast()))?;
        }
        if ty.size().is_some() {
            return Ok(memory);
        }
        // SAFETY: libnetcdf wrote `len` values of this type, whose pointers are valid until freed here.
        unsafe {
            let values = decode(&ids.user_types, ty, memory.bytes());
            call(|| {
                nc_reclaim_data(
                    self.group,
                    ids.type_code(ty),
                    memory.bytes_mut().as_mut_ptr().cast(),
                    len,
                )
            })?;
            Ok(values)
        }
    }

    fn variable_type(self, ids: &Ids, region: &Region) -> Result<DataType> {
        // SAFETY: each call fills in one number.
        let (rank, code) = unsafe {
            (
                ask(|rank| nc_inq_varndims(self.group, self.var, rank))?,
                ask(|code| nc_inq_vartype(self.group, self.var, code))?,
            )
        };
        ensure!(rank as usize == region.len(), "the variable changed its shape while it was open");
        ids.type_of(code)
    }

    pub fn read(self, ids: &Ids, region: &Region) -> Result<Values> {
        let ty = self.variable_type(ids, region)?;
        let (start, count) = corners(region);
        let step: Vec<isize> = region.iter().map(|span| span.step as isize).chain([1]).collect();
        // SAFETY: the arrays have the variable's rank, and `memory` room for the region.
        self.receive(ids, ty, region.elements(), |memory| unsafe {
            nc_get_vars(self.group, self.var, start.as_ptr(), count.as_ptr(), step.as_ptr(), memory)
        })
    }

    /// `region` is dense.
    pub fn write(self, ids: &Ids, region: &Region, values: &Values) -> Result<()> {
        ensure!(
            self.variable_type(ids, region)? == values.ty() && values.len() == region.elements(),
            "the values do not fit the variable"
        );
        let (start, count) = corners(region);
        let image = CValues::of(&ids.user_types, values)?;
        // SAFETY: the arrays have the variable's rank, and the image holds the region in its type.
        call(|| unsafe {
            nc_put_vara(self.group, self.var, start.as_ptr(), count.as_ptr(), image.as_ptr())
        })
    }

    pub fn attribute(self, ids: &Ids, name: &str) -> Result<Values> {
        let name = c_name(name)?;
        let mut code = 0;
        // SAFETY: the name is terminated, and `memory` has room for the attribute's values.
        unsafe {
            let len =
                ask(|len| nc_inq_att(self.group, self.var, name.as_ptr(), &raw mut code, len))?;
            self.receive(ids, ids.type_of(code)?, len, |memory| {
                nc_get_att(self.group, self.var, name.as_ptr(), memory)
            })
        }
    }

    pub fn set_attribute(self, ids: &Ids, name: &str, value: &Values) -> Result<()> {
        let (name, image) = (c_name(name)?, CValues::of(&ids.user_types, value)?);
        // SAFETY: the name is terminated, and the image holds that many values of that type.
        call(|| unsafe {
            nc_put_att(
                self.group,
                self.var,
                name.as_ptr(),
                ids.type_code(value.ty()),
                value.len(),
                image.as_ptr(),
            )
        })
    }

    pub fn remove_attribute(self, name: &str) -> Result<()> {
        let name = c_name(name)?;
        // SAFETY: the name is terminated.
        call(|| unsafe { nc_del_att(self.group, self.var, name.as_ptr()) })
    }

    pub fn rename_attribute(self, old: &str, new: &str) -> Result<()> {
        let (old, new) = (c_name(old)?, c_name(new)?);
        // SAFETY: the names are terminated.
        call(|| unsafe { nc_rename_att(self.group, self.var, old.as_ptr(), new.as_ptr()) })
    }
}

/// Starts and lengths, with a spare element so that a scalar's are not dangling.
fn corners(region: &Region) -> (Vec<usize>, Vec<usize>) {
    region.iter().map(|span| (span.start, span.len)).chain([(0, 1)]).unzip()
}
