//! A netCDF-4 file being filled. libnetcdf defines it, and HDF5 takes chunks that are ready.

use std::fs::File;
use std::mem::ManuallyDrop;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::names::dataset_path;
use super::strings::{StringLayout, StringWriter};
use crate::dataset::{Attributes, ByteOrder, Header, Region, Span, Values, VarId, Variable};
use crate::io::assemble::Assembler;
use crate::io::chunk::{chunk_count, overlaps};
use crate::io::contiguous::Placement;
use crate::io::durable::confirm;
use crate::io::encoder::{ChunkEncoder, Delivery, Encoder};
use crate::io::in_place::OutputFile;
use crate::io::library::{Handle, Ids, NcFile, define_header, is_installed};
use crate::io::staged::{OutputPlace, claim, scratch_directory};
use crate::io::writer::{Commit, OutputStore, Writer};

/// Smaller contiguous variables go through HDF5 as quickly.
const MIN_PLACED_BYTES: usize = 128 << 10;

pub fn create(place: &OutputPlace, header: &Header, written: &[bool]) -> Result<Writer> {
    let (staged, empty) = place.stage()?;
    let path = staged.path().to_owned();
    begin(&path, empty, header, written, Some(OutputFile::Staged(staged)))
}

/// About what HDF5 takes for a header and its indices of chunks.
pub fn header_bytes(header: &Header) -> usize {
    let attributes = |list: &Attributes| -> usize {
        let value_bytes = |value: &Values| {
            value.bytes().len() + value.items().iter().map(|item| 32 + item.len()).sum::<usize>()
        };
        list.iter().map(|attribute| 80 + attribute.name.len() + value_bytes(&attribute.value)).sum()
    };
    let variable = |(var, variable): (VarId, &Variable)| {
        // Nodes of the index have room for 64 chunks, and are mostly full.
        let nodes = chunk_count(header, var).div_ceil(56);
        500 + attributes(&variable.attributes)
            + nodes.saturating_mul(64 * (24 + 8 * variable.dims.len()))
    };
    let groups: usize = header.groups.iter().map(|group| 300 + attributes(&group.attributes)).sum();
    header
        .variables
        .iter()
        .enumerate()
        .map(variable)
        .fold(6000 + groups + 400 * header.dimensions.len(), usize::saturating_add)
}

/// What libnetcdf and HDF5 hold while they write this header, as measured.
pub fn library_memory(header: &Header) -> usize {
    const START_BYTES: usize = 5 << 20;
    /// For each variable, group and dimension, and more for a variable with chunks.
    const OBJECT_BYTES: usize = 32 << 10;
    const CHUNKED_BYTES: usize = 18 << 10;
    /// HDF5 caches its index of the chunks that it has stored, up to a limit.
    const CHUNK_BYTES: usize = 128;
    const MAX_INDEX_BYTES: usize = 24 << 20;
    let Header { variables, groups, dimensions, .. } = header;
    let chunks = (0..variables.len()).map(|var| chunk_count(header, var));
    let index = chunks.fold(0, usize::saturating_add).saturating_mul(CHUNK_BYTES);
    let objects = variables.len() + groups.len() + dimensions.len();
    let chunked = variables.iter().filter(|variable| variable.storage.chunks.is_some()).count();
    START_BYTES + OBJECT_BYTES * objects + CHUNKED_BYTES * chunked + index.min(MAX_INDEX_BYTES)
}

/// Defines `header` in the `empty` file at `path`.
pub fn begin(
    path: &Path,
    empty: File,
    header: &Header,
    written: &[bool],
    home: Option<OutputFile>,
) -> Result<Writer> {
    let file = NcFile::create(path, header.format)?;
    // ext4 flushes a truncated file at its next close, so close it while it is still empty.
    drop(empty);
    let mut header = header.clone();
    set_fill_modes(&mut header, written, 0);
    let ids = define_header(&file, &header)?;
    start(path, file, ids, &header, written, None, home)
}

/// Decides which variables from `first_new` on HDF5 fills before they are written.
pub fn set_fill_modes(header: &mut Header, written: &[bool], first_new: VarId) {
    for (var, &written) in written.iter().enumerate().skip(first_new) {
        // Filling a large contiguous variable would write it twice.
        let no_fill = header.variables[var].storage.no_fill || is_placed(header, var);
        header.variables[var].storage.no_fill = written && no_fill;
    }
}

fn is_placed(header: &Header, var: VarId) -> bool {
    let variable = &header.variables[var];
    let bytes =
        header.shape(var).into_iter().fold(variable.ty.size().unwrap_or(0), usize::saturating_mul);
    variable.storage.chunks.is_none() && bytes >= MIN_PLACED_BYTES
}

/// How a variable's values travel, as far as the header alone can tell.
pub fn delivery(header: &Header, var: VarId) -> Delivery {
    ChunkEncoder::new(header, var).map_or(Delivery::Blocks, Delivery::Chunks)
}

/// The writer for a file whose header is defined. In one that is amended, variables before
/// `first_new` already hold data.
pub fn start(
    path: &Path,
    file: NcFile,
    ids: Ids,
    header: &Header,
    written: &[bool],
    first_new: Option<VarId>,
    home: Option<OutputFile>,
) -> Result<Writer> {
    let raw = Arc::new(File::options().read(true).write(true).open(path)?);
    let hdf5 = Handle::file(path, true)?;
    let mut store = Netcdf4Store {
        open: ManuallyDrop::new(OpenOutput { variables: Vec::new(), hdf5, file }),
        ids,
        assembler: Assembler::new(scratch_directory(path)),
        home,
        raw: raw.clone(),
        is_direct: first_new.is_none() && is_installed(),
    };
    let mut deliveries = Vec::new();
    for (var, &written) in written.iter().enumerate() {
        let prepared = prepare(&store, header, var, written, var >= first_new.unwrap_or(0));
        let (slot, delivery) =
            prepared.with_context(|| format!("variable {}", header.label(var)))?;
        store.open.variables.push(slot);
        deliveries.push(delivery);
    }
    let placed = deliveries.iter().any(|delivery| matches!(delivery, Delivery::Placed(_)));
    if placed {
        // Otherwise HDF5 would later write its stale buffers over the workers' data.
        store.open.hdf5.flush()?;
    }
    Ok(Writer::new(
        Encoder::new(header, deliveries),
        (placed || store.is_direct).then(|| (path.to_owned(), raw)),
        Box::new(store),
    ))
}

fn prepare(
    store: &Netcdf4Store,
    header: &Header,
    var: VarId,
    written: bool,
    is_new: bool,
) -> Result<(Option<OpenVariable>, Delivery)> {
    let (variable, shape) = (&header.variables[var], header.shape(var));
    let grows = variable.dims.iter().any(|&dim| header.dimensions[dim].unlimited);
    if !(written || grows && is_new) {
        return Ok((None, Delivery::Blocks));
    }
    let dataset = store.open.hdf5.member(&dataset_path(&store.open.hdf5, header, var)?)?;
    if grows {
        dataset.set_extent(&shape)?;
    }
    let order = variable.storage.order.unwrap_or(ByteOrder::NATIVE);
    let mut delivery = delivery(header, var);
    if let Delivery::Chunks(encoder) = &delivery {
        ensure!(
            dataset.chunking(variable.ty.nominal_size())?
                == (encoder.format.shape.clone(), encoder.format.filters.clone()),
            "HDF5 gave it other chunks or filters than were asked for"
        );
    } else if is_new && is_placed(header, var) {
        // Writing one element makes HDF5 allocate the whole variable.
        let last = shape.iter().map(|&len| Span::new(len - 1, 1)).collect();
        dataset.write(&last, &vec![0; variable.ty.nominal_size()])?;
        let offset = dataset.offset().context("HDF5 gave it no place in the file")?;
        // Room that an edit in place has freed still belongs to the old file.
        if offset >= store.home.as_ref().map_or(0, OutputFile::first_free) {
            let bytes = shape.iter().product::<usize>() * variable.ty.nominal_size();
            claim(&store.raw, offset, bytes as u64)?;
            let (ty, offset) = (variable.ty, offset as usize);
            delivery = Delivery::Placed(Placement { ty, order, shape, offset, record_bytes: None });
        }
    }
    let assembled = ChunkEncoder::new(header, var).filter(|_| is_new);
    let strings = match written && store.is_direct {
        true => StringLayout::new(&store.open.hdf5, &dataset, header, var)?,
        false => None,
    };
    Ok((Some(OpenVariable { dataset, order, assembled, strings }), delivery))
}

struct OpenVariable {
    dataset: Handle,
    order: ByteOrder,
    /// For a new variable with chunks. Parts of an old one's must be merged with what they hold.
    assembled: Option<ChunkEncoder>,
    strings: Option<StringLayout>,
}

struct OpenOutput {
    variables: Vec<Option<OpenVariable>>,
    hdf5: Handle,
    file: NcFile,
}

struct Netcdf4Store {
    /// Left open if the output is abandoned: flushing after a failure can crash HDF5.
    open: ManuallyDrop<OpenOutput>,
    ids: Ids,
    assembler: Assembler,
    home: Option<OutputFile>,
    raw: Arc<File>,
    /// Whether the file is new, so that chunks and strings may be written past HDF5.
    is_direct: bool,
}

impl Netcdf4Store {
    fn slot(&self, var: VarId) -> Result<&OpenVariable> {
        self.open.variables[var].as_ref().context("it was not announced as written")
    }

    fn store_assembled(
        &self,
        var: VarId,
        encoder: &ChunkEncoder,
        chunk: &[usize],
        values: &[u8],
    ) -> Result<()> {
        let origin = chunk.iter().zip(&encoder.format.shape).map(|(index, side)| index * side);
        self.slot(var)?.dataset.write_chunk(origin, &encoder.compress(values)?)
    }
}

impl OutputStore for Netcdf4Store {
    fn block(&self, var: VarId, region: &Region, values: Values) -> Result<()> {
        let slot = self.slot(var)?;
        let by_library = |region: &Region, values: &Values| {
            self.ids.variables[var].write(&self.ids, region, values)
        };
        if let Some(layout) = &slot.strings {
            let writer =
                StringWriter { file: &self.open.hdf5, raw: &self.raw, dataset: &slot.dataset };
            return writer.write(layout, region, &values, by_library);
        }
        if values.ty().size().is_none() {
            return by_library(region, &values);
        }
        let values = values.into_order(slot.order);
        let Some(encoder) = &slot.assembled else {
            return slot.dataset.write(region, values.bytes());
        };
        for overlap in overlaps(region, &encoder.format.shape) {
            if let Some(whole) =
                self.assembler.add(var, encoder, &overlap, region, values.bytes())?
            {
                self.store_assembled(var, encoder, &overlap.chunk, &whole)?;
            }
        }
        Ok(())
    }

    fn chunk(&self, var: VarId, region: &Region, bytes: &[u8]) -> Result<()> {
        self.slot(var)?.dataset.write_chunk(region.iter().map(|span| span.start), bytes)
    }

    fn reserves_chunks(&self) -> bool {
        self.is_direct
    }

    fn reserve_chunk(&self, var: VarId, region: &Region, len: usize) -> Result<u64> {
        self.slot(var)?.dataset.reserve_chunk(region.iter().map(|span| span.start), len)
    }

    fn finish(self: Box<Self>) -> Result<Commit> {
        for key in self.assembler.unfinished() {
            let encoder = self
                .slot(key.0)?
                .assembled
                .as_ref()
                .context("a variable without chunks has parts of one")?;
            if let Some(values) = self.assembler.take(&key, encoder)? {
                self.store_assembled(key.0, encoder, &key.1, &values)?;
            }
        }
        self.open.hdf5.flush()?;
        let Self { open, home, raw, .. } = *self;
        let OpenOutput { variables, hdf5, file } = ManuallyDrop::into_inner(open);
        let strings: Vec<_> = variables.into_iter().filter_map(|it| it?.strings).collect();
        drop(hdf5);
        file.close()?;
        strings.iter().try_for_each(|layout| layout.finish(&raw))?;
        confirm(&raw)?;
        home.map_or(Ok(Box::new(|| Ok(()))), OutputFile::finish)
    }
}
