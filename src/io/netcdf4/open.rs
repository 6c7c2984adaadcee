//! Opens a netCDF-4 file, and gives each variable the fastest field that can read it.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use super::names::dataset_path;
use crate::dataset::{ByteOrder, ChunkFormat, DataType, FieldRef, Header, VarId};
use crate::io::chunk::{Chunked, filter};
use crate::io::contiguous::{Contiguous, Placement, VariableBytes};
use crate::io::fill::{box_within, fill_value};
use crate::io::format::{Format, Opening};
use crate::io::hdf5::{
    Hdf5Image, HeapStrings, IndexedChunks, REFERENCE_WORDS, UNWRITTEN_BYTE, Unfamiliar, chunk_tree,
    scan,
};
use crate::io::library::{Handle, LibraryField, LibraryInput, lister};
use crate::io::source::{CHANGED, InputFile, LocalFile};
use crate::io::stored::{Hdf5Layout, Hdf5Storage, Lister, Unwritten};
use crate::io::{Dataset, Files};

/// No file holds a variable of more bytes, and products of its lengths cannot overflow.
const MAX_VARIABLE_BYTES: usize = 1 << 56;

/// Reads the header itself, without the libraries and their lock.
pub struct Netcdf4;

impl Format for Netcdf4 {
    fn open(&self, input: Opening) -> Result<Option<Dataset>> {
        let Some(image) = Hdf5Image::find(input.file.bytes.clone())? else { return Ok(None) };
        input.file.local.iter().try_for_each(|file| file.ensure_unlocked())?;
        let library = Arc::new(LibraryInput::new(input.file));
        match scan(&image) {
            Err(error) if error.is::<Unfamiliar>() => Ok(None),
            scanned => assemble(input, library, &image, scanned?).map(Some),
        }
    }
}

/// The HDF5 files that have something which [`Netcdf4`] does not know.
pub struct Libnetcdf;

impl Format for Libnetcdf {
    fn open(&self, input: Opening) -> Result<Option<Dataset>> {
        let Some(image) = Hdf5Image::find(input.file.bytes.clone())? else { return Ok(None) };
        let library = Arc::new(LibraryInput::new(input.file));
        let is_confined = input.files.is_some_and(Files::is_confined);
        if (is_confined || input.file.local.is_none())
            && let Some(part) = Handle::file(library.path()?, false)?.outside_part()?
        {
            match is_confined {
                true => {
                    bail!("{part}, which could lead outside the directories that this job may read")
                }
                false => bail!("{part}, which cannot be followed from a URL; download its files"),
            }
        }
        let described = describe(&library, &image)?;
        let mut dataset = assemble(input, library, &image, described)?;
        dataset.by_library = true;
        Ok(Some(dataset))
    }
}

/// All of a file that is being amended.
pub fn open(source: &Arc<LocalFile>) -> Result<Dataset> {
    let file = source.into();
    let input = Opening::of(&file);
    let dataset = Netcdf4.open(input).transpose().or_else(|| Libnetcdf.open(input).transpose());
    dataset.context(CHANGED)?
}

fn assemble(
    input: Opening,
    library: Arc<LibraryInput>,
    image: &Hdf5Image,
    (header, stored): (Header, Vec<Hdf5Storage>),
) -> Result<Dataset> {
    check_sizes(&header)?;
    let mut dataset = Dataset::assemble(&input.file.name, header, input.wanted, |header, var| {
        field(input.file, &library, header, var, &stored[var])
    });
    dataset.library = Some(library);
    dataset.header_bytes = image.bytes_read.get() as usize;
    Ok(dataset)
}

/// What `scan` gives, from the libraries.
fn describe(input: &Arc<LibraryInput>, image: &Hdf5Image) -> Result<(Header, Vec<Hdf5Storage>)> {
    let mut header = input.header()?;
    let variables = header.variables.len();
    let mut describe_one = |file: &Handle, var: VarId| {
        let dataset = dataset_path(file, &header, var)?;
        let member = file.member(&dataset)?;
        let is_here = member.is_in(file)?;
        let tree = if is_here && member.is_chunked()? {
            chunk_tree(image, member.address()?)?
        } else {
            None
        };
        let described = match header.variables[var].ty.size().filter(|_| is_here) {
            Some(width) => {
                let lister = tree.clone().unwrap_or_else(|| lister(input.clone(), dataset));
                member.describe(width, lister)?
            }
            None => None,
        };
        let Some((filters, stored)) = described else {
            return Ok(Hdf5Storage {
                extent: member.extent()?,
                unwritten: Unwritten::Undefined,
                layout: Hdf5Layout::Library(tree.unwrap_or(Lister::Nobody)),
            });
        };
        header.variables[var].storage.filters = filters;
        anyhow::Ok(stored)
    };
    let stored =
        input.with_hdf5(|file| (0..variables).map(|var| describe_one(file, var)).collect())?;
    Ok((header, stored))
}

pub fn check_sizes(header: &Header) -> Result<()> {
    for (var, variable) in header.variables.iter().enumerate() {
        let bytes = |lens: &[usize]| {
            lens.iter().fold(variable.ty.size().unwrap_or(1), |bytes, &len| {
                bytes.saturating_mul(len.max(1))
            })
        };
        ensure!(
            bytes(&header.shape(var)) <= MAX_VARIABLE_BYTES,
            "its header is damaged: variable {} is larger than any file can be",
            variable.name
        );
        let possible = |chunks: &Vec<usize>| {
            chunks.len() == variable.dims.len()
                && !chunks.contains(&0)
                && bytes(chunks) <= u32::MAX as usize
        };
        ensure!(
            variable.storage.chunks.iter().all(possible),
            "variable {} has chunks that are damaged, or over the limit of 4 GiB",
            variable.name
        );
    }
    Ok(())
}

fn field(
    source: &InputFile,
    input: &Arc<LibraryInput>,
    header: &Header,
    var: VarId,
    stored: &Hdf5Storage,
) -> Result<FieldRef> {
    let variable = &header.variables[var];
    let (ty, storage, shape, label) =
        (variable.ty, &variable.storage, header.shape(var), header.label(var));
    let (order, width) = (storage.order.unwrap_or(ByteOrder::NATIVE), ty.nominal_size());
    filter::ensure_available(&storage.filters)?;
    let fits = |((held, len), &dim): ((&usize, &usize), &usize)| {
        held == len || held < len && header.dimensions[dim].unlimited
    };
    let agrees = stored.extent.len() == shape.len()
        && stored.extent.iter().zip(&shape).zip(&variable.dims).all(fits);
    ensure!(
        agrees,
        "it holds {:?} values, but its dimensions have the lengths {shape:?}",
        stored.extent
    );

    let origin = |bytes| VariableBytes { bytes, name: source.name.clone(), label: label.clone() };
    let contiguous = |bytes, offset| -> FieldRef {
        let placement = Placement { ty, order, shape: shape.clone(), offset, record_bytes: None };
        Arc::new(Contiguous { origin: origin(bytes), placement })
    };
    let (lister, chunks) = match &stored.layout {
        Hdf5Layout::Chunked(lister) if filter::are_ours(&storage.filters) => {
            (lister.clone(), storage.chunks.clone().context("its chunks have no shape")?)
        }
        Hdf5Layout::Contiguous(None) => (Lister::Nobody, box_within(&shape, 1 << 16)),
        Hdf5Layout::Contiguous(Some(offset)) if stored.extent == shape => {
            let end = offset.saturating_add((shape.iter().product::<usize>() * width) as u64);
            ensure!(
                end <= source.len,
                "the file is truncated: it has {} bytes and the variable needs {end}",
                source.len
            );
            return Ok(contiguous(source.bytes.clone(), *offset as usize));
        }
        Hdf5Layout::Compact(bytes) if stored.extent == shape => {
            return Ok(contiguous(Arc::new(bytes.clone()), 0));
        }
        layout => {
            let extent = stored.extent.clone();
            let library = Arc::new(LibraryField::new(input, header, var, extent, layout.lister()));
            return Ok(match (layout, references(source, header, var, stored)) {
                (&Hdf5Layout::Strings { base, .. }, Some(references)) => {
                    Arc::new(HeapStrings { references, file: source.bytes.clone(), base, library })
                }
                _ => library,
            });
        }
    };
    let beyond = fill_value(variable).into_order(order).bytes().to_vec();
    let unwritten = match &stored.unwritten {
        Unwritten::Value(value) => value.clone(),
        Unwritten::Zeros => vec![0; width],
        Unwritten::Undefined => beyond.clone(),
    };
    ensure!(
        unwritten.len() == width,
        "the file is damaged: the variable's fill value is not of its type"
    );
    let format = ChunkFormat { ty, order, shape: chunks, filters: storage.filters.clone() };
    let extent = stored.extent.clone();
    let store = Box::new(IndexedChunks::new(source.clone(), label, lister, &format, &extent));
    Ok(Arc::new(Chunked {
        store,
        format,
        shape,
        extent,
        unwritten,
        beyond,
        recoding: None,
        cached: Default::default(),
    }))
}

/// The references of a local variable of strings, if they are stored in a plain way.
fn references(
    source: &InputFile,
    header: &Header,
    var: VarId,
    stored: &Hdf5Storage,
) -> Option<FieldRef> {
    let Hdf5Layout::Strings { references, .. } = &stored.layout else { return None };
    let (storage, label) = (&header.variables[var].storage, header.label(var));
    source.local.as_ref().filter(|_| storage.filters.is_empty())?;
    let in_words = |lens: &[usize]| [lens, &[REFERENCE_WORDS]].concat();
    let (ty, order) = (DataType::UInt64, ByteOrder::Little);
    let (shape, extent) = (in_words(&header.shape(var)), in_words(&stored.extent));
    match **references {
        Hdf5Layout::Contiguous(Some(offset)) if shape == extent && offset < source.len => {
            let origin =
                VariableBytes { bytes: source.bytes.clone(), name: source.name.clone(), label };
            let placement =
                Placement { ty, order, shape, offset: offset as usize, record_bytes: None };
            Some(Arc::new(Contiguous { origin, placement }))
        }
        Hdf5Layout::Chunked(ref lister) => {
            let (sides, filters) = (storage.chunks.as_ref()?, Vec::new());
            let format = ChunkFormat { ty, order, shape: in_words(sides), filters };
            let store =
                IndexedChunks::new(source.clone(), label, lister.clone(), &format, &stored.extent);
            let unwritten = vec![UNWRITTEN_BYTE; ty.nominal_size()];
            Some(Arc::new(Chunked {
                store: Box::new(store),
                format,
                shape,
                extent,
                beyond: unwritten.clone(),
                unwritten,
                recoding: None,
                cached: Default::default(),
            }))
        }
        _ => None,
    }
}
