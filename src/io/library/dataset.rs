//! HDF5's datasets: how they are stored, their chunks, and writing to them.

use std::ffi::{c_int, c_uint, c_void};
use std::ptr::{null, null_mut};

use anyhow::{Result, ensure};
use hdf5_metno_sys::h5::HADDR_UNDEF;
use hdf5_metno_sys::h5d::*;
use hdf5_metno_sys::h5p::*;
use hdf5_metno_sys::h5s::{
    H5S_UNLIMITED, H5S_seloper_t, H5Screate_simple, H5Sget_simple_extent_dims, H5Sselect_hyperslab,
};
use hdf5_metno_sys::h5t::{H5T_class_t, H5Tget_class, H5Tget_precision, H5Tget_size};

use super::h5::{Handle, call};
use super::{driver, exclusive};
use crate::dataset::{Filter, Region};
use crate::io::chunk::filter;
use crate::io::limits::MAX_HDF5_AXES as MAX_AXES;
use crate::io::stored::{ChunkRecord, Hdf5Layout, Hdf5Storage, Lister, Unwritten};

/// How a dataset was created.
struct Properties(Handle);

impl Properties {
    fn layout(&self) -> H5D_layout_t {
        // SAFETY: no pointers are passed.
        exclusive(|| unsafe { H5Pget_layout(self.0.0) })
    }

    fn is_elsewhere(&self) -> Result<bool> {
        // SAFETY: no pointers are passed.
        Ok(self.layout() == H5D_layout_t::H5D_VIRTUAL
            || call("describe a variable", || unsafe { H5Pget_external_count(self.0.0) })? > 0)
    }

    fn filters(&self, width: usize) -> Result<Vec<Filter>> {
        let filter = |index| {
            let mut parameters = [0; 64];
            let mut count = parameters.len();
            // SAFETY: the parameters have the stated room; the other outputs may be null.
            let id = call("describe a filter", || unsafe {
                H5Pget_filter2(
                    self.0.0,
                    index as c_uint,
                    null_mut(),
                    &raw mut count,
                    parameters.as_mut_ptr(),
                    0,
                    null_mut(),
                    null_mut(),
                )
            })?;
            Ok(filter::filter_of(
                id as u32,
                &parameters[..count.min(parameters.len())],
                Some(width),
            ))
        };
        // SAFETY: no pointers are passed.
        (0..call("describe a variable", || unsafe { H5Pget_nfilters(self.0.0) })?)
            .map(filter)
            .collect()
    }

    fn unwritten(&self, datatype: &Handle, width: usize) -> Result<Unwritten> {
        let (mut defined, mut when, mut value) =
            (H5D_fill_value_t::default(), H5D_fill_time_t::default(), vec![0_u8; width]);
        // SAFETY: the first two calls fill in an enum, and the last one value of `width` bytes.
        unsafe {
            call("describe a fill value", || {
                H5Pfill_value_defined(self.0.0, &raw mut defined)
                    .min(H5Pget_fill_time(self.0.0, &raw mut when))
            })?;
            Ok(match defined {
                H5D_FILL_VALUE_USER_DEFINED => {
                    call("read a fill value", || {
                        H5Pget_fill_value(self.0.0, datatype.0, value.as_mut_ptr().cast())
                    })?;
                    Unwritten::Value(value)
                }
                H5D_FILL_VALUE_DEFAULT if when != H5D_FILL_TIME_NEVER => Unwritten::Zeros,
                _ => Unwritten::Undefined,
            })
        }
    }
}

/// Datasets.
impl Handle {
    fn properties(&self) -> Result<Properties> {
        // SAFETY: no pointers are passed.
        call("describe a variable", || unsafe { H5Dget_create_plist(self.0) })
            .map(|id| Properties(Self(id)))
    }

    /// Whether its values are in other files.
    pub fn is_elsewhere(&self) -> Result<bool> {
        self.properties()?.is_elsewhere()
    }

    fn space(&self) -> Result<Self> {
        // SAFETY: no pointers are passed.
        call("describe a variable", || unsafe { H5Dget_space(self.0) }).map(Self)
    }

    /// The type, and the bytes of an element.
    fn datatype(&self) -> Result<(Self, usize)> {
        // SAFETY: no pointers are passed.
        unsafe {
            let datatype = Self(call("describe a variable", || H5Dget_type(self.0))?);
            let width = exclusive(|| H5Tget_size(datatype.0));
            Ok((datatype, width))
        }
    }

    pub fn is_chunked(&self) -> Result<bool> {
        Ok(self.properties()?.layout() == H5D_layout_t::H5D_CHUNKED)
    }

    /// Whether it is contiguous, and has yet to be given room.
    pub fn is_unallocated(&self) -> Result<bool> {
        Ok(self.properties()?.layout() == H5D_layout_t::H5D_CONTIGUOUS && self.offset().is_none())
    }

    /// Each axis's length, and the most that it can grow to.
    fn lengths(&self) -> Result<impl Iterator<Item = (u64, u64)>> {
        let (space, mut lens, mut most) = (self.space()?, [0; MAX_AXES], [0; MAX_AXES]);
        // SAFETY: there is room for the greatest rank.
        let rank = call("describe a variable", || unsafe {
            H5Sget_simple_extent_dims(space.0, lens.as_mut_ptr(), most.as_mut_ptr())
        })?;
        Ok(lens.into_iter().zip(most).take(rank as usize))
    }

    pub fn extent(&self) -> Result<Vec<usize>> {
        Ok(self.lengths()?.map(|(len, _)| len as usize).collect())
    }

    /// An extensible array, the index for one unlimited axis, orders chunks with that axis first.
    /// HDF5 reads by that order, but lists chunks as though no axis had moved.
    fn is_listed_wrongly(&self) -> Result<bool> {
        let unlimited: Vec<bool> = self.lengths()?.map(|(_, most)| most == H5S_UNLIMITED).collect();
        Ok(unlimited.iter().filter(|&&is| is).count() == 1 && !unlimited[0])
    }

    pub fn set_extent(&self, shape: &[usize]) -> Result<()> {
        let lens = padded(shape.iter().copied());
        // SAFETY: there are lengths for the greatest rank.
        call("lengthen a variable", || unsafe { H5Dset_extent(self.0, lens.as_ptr()) }).map(drop)
    }

    /// Where contiguous data lies in the file, once it has been given room.
    pub fn offset(&self) -> Option<u64> {
        // SAFETY: no pointers are passed.
        Some(exclusive(|| unsafe { H5Dget_offset(self.0) })).filter(|&offset| offset != HADDR_UNDEF)
    }

    /// The dataset's filters and storage, if the workers can read it as elements of `width` bytes.
    pub fn describe(
        &self,
        width: usize,
        lister: Lister,
    ) -> Result<Option<(Vec<Filter>, Hdf5Storage)>> {
        let (properties, (datatype, found_width)) = (self.properties()?, self.datatype()?);
        // SAFETY: no pointers are passed.
        let plain = exclusive(|| unsafe {
            H5Tget_class(datatype.0) == H5T_class_t::H5T_STRING
                || H5Tget_precision(datatype.0) == 8 * width
        });
        if !plain || found_width != width || properties.is_elsewhere()? {
            return Ok(None);
        }
        let layout = match properties.layout() {
            H5D_layout_t::H5D_CONTIGUOUS => Hdf5Layout::Contiguous(self.offset()),
            H5D_layout_t::H5D_CHUNKED => {
                let mut options = 0;
                // SAFETY: the call fills in one number.
                call("describe a variable", || unsafe {
                    H5Pget_chunk_opts(properties.0.0, &raw mut options)
                })?;
                // HDF5's only chunk option stores edge chunks unfiltered, and does not mark them so.
                match lister {
                    Lister::Library(_) if self.is_listed_wrongly()? => {
                        Hdf5Layout::Library(Lister::Nobody)
                    }
                    _ if options != 0 => Hdf5Layout::Library(lister),
                    _ => Hdf5Layout::Chunked(lister),
                }
            }
            _ => Hdf5Layout::Library(Lister::Nobody),
        };
        let stored = Hdf5Storage {
            extent: self.extent()?,
            unwritten: properties.unwritten(&datatype, width)?,
            layout,
        };
        Ok(Some((properties.filters(width)?, stored)))
    }

    /// The shape of a chunked dataset's chunks, and their filters.
    pub fn chunking(&self, width: usize) -> Result<(Vec<usize>, Vec<Filter>)> {
        let (properties, mut sides) = (self.properties()?, [0; MAX_AXES]);
        // SAFETY: the sides have the stated room.
        let rank = call("describe a variable", || unsafe {
            H5Pget_chunk(properties.0.0, MAX_AXES as c_int, sides.as_mut_ptr())
        })?;
        Ok((
            sides[..rank as usize].iter().map(|&side| side as usize).collect(),
            properties.filters(width)?,
        ))
    }

    pub fn for_each_chunk(&self, visit: &mut dyn FnMut(ChunkRecord) -> Result<()>) -> Result<()> {
        struct Visitor<'a> {
            rank: usize,
            visit: &'a mut dyn FnMut(ChunkRecord) -> Result<()>,
            outcome: Result<()>,
        }
        unsafe extern "C" fn step(
            origin: *const u64,
            skipped: c_uint,
            offset: u64,
            len: u64,
            visitor: *mut c_void,
        ) -> c_int {
            // SAFETY: HDF5 passes the caller's visitor, and one index for each axis.
            let (visitor, origin) = unsafe {
                let visitor = &mut *visitor.cast::<Visitor>();
                let origin = std::slice::from_raw_parts(origin, visitor.rank);
                (visitor, origin)
            };
            visitor.outcome = (visitor.visit)(ChunkRecord { origin, offset, len, skipped });
            c_int::from(visitor.outcome.is_err())
        }
        let mut visitor = Visitor { rank: self.extent()?.len(), visit, outcome: Ok(()) };
        // SAFETY: the callback gets the visitor that it expects.
        call("list the chunks, which may be damaged", || unsafe {
            H5Dchunk_iter(self.0, H5P_DEFAULT, Some(step), (&raw mut visitor).cast())
        })?;
        visitor.outcome
    }

    /// Stores an encoded chunk whose first element is at `origin`.
    pub fn write_chunk(&self, origin: impl Iterator<Item = usize>, bytes: &[u8]) -> Result<()> {
        let origin = padded(origin);
        // SAFETY: there are indices for the greatest rank, and the bytes have the stated length.
        call("store a chunk", || unsafe {
            H5Dwrite_chunk(
                self.0,
                H5P_DEFAULT,
                0,
                origin.as_ptr(),
                bytes.len(),
                bytes.as_ptr().cast(),
            )
        })
        .map(drop)
    }

    /// Gives such a chunk room for `len` bytes, which the caller must write, and returns their offset.
    pub fn reserve_chunk(&self, origin: impl Iterator<Item = usize>, len: usize) -> Result<u64> {
        let stand_in = vec![0; len];
        driver::skipping(&stand_in, || self.write_chunk(origin, &stand_in))
    }

    /// Writes a dense region from bytes in the dataset's own type and byte order.
    pub fn write(&self, region: &Region, bytes: &[u8]) -> Result<()> {
        let ((datatype, width), space) = (self.datatype()?, self.space()?);
        ensure!(
            bytes.len() == region.elements() * width && region.len() == self.extent()?.len(),
            "the values do not fit the variable"
        );
        let (start, count) = (
            padded(region.iter().map(|span| span.start)),
            padded(region.iter().map(|span| span.len)),
        );
        // SAFETY: the arrays cover the greatest rank, and the bytes hold the selection.
        unsafe {
            let block = Self(call("select values", || {
                H5Screate_simple(region.len() as c_int, count.as_ptr(), null())
            })?);
            if !region.is_empty() {
                call("select values", || {
                    H5Sselect_hyperslab(
                        space.0,
                        H5S_seloper_t::H5S_SELECT_SET,
                        start.as_ptr(),
                        null(),
                        count.as_ptr(),
                        null(),
                    )
                })?;
            }
            call("write values", || {
                H5Dwrite(self.0, datatype.0, block.0, space.0, H5P_DEFAULT, bytes.as_ptr().cast())
            })
            .map(drop)
        }
    }
}

fn padded(numbers: impl Iterator<Item = usize>) -> [u64; MAX_AXES] {
    let mut padded = [0; MAX_AXES];
    padded.iter_mut().zip(numbers).for_each(|(slot, number)| *slot = number as u64);
    padded
}
