//! Changes an existing netCDF-4 file: in place, on a copy, or by writing it anew.
//!
//! A copy is whole at every instant for every reader, so it is preferred wherever it is cheap.

use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::sync::Arc;

use anyhow::{Result, bail};

use super::open::open;
use super::output::{begin, set_fill_modes, start};
use super::rename::{rename, scales};
use crate::dataset::{Dimension, Header, VarId};
use crate::io::Dataset;
use crate::io::durable::confirm;
use crate::io::hdf5::Hdf5Image;
use crate::io::in_place::{InPlace, OutputFile};
use crate::io::library::{Handle, NcFile, amend_header, divert_writes};
use crate::io::source::LocalFile;
use crate::io::staged::{OutputPlace, Staged, directory_of, ensure_room, ensure_writable};
use crate::io::writer::{Amendment, Writer};

/// Copying a larger file for each edit would make a loop of appends quadratic.
const MAX_COPIED_BYTES: u64 = 8 << 20;

pub fn amend(
    source: &Arc<LocalFile>,
    place: &OutputPlace,
    header: &Header,
    written: &[bool],
    on_copy: bool,
) -> Result<Writer> {
    let old = open(source)?;
    let amendment = Amendment::new(&old.header, header, written)?;
    if !can_edit(&amendment) {
        return rewrite(&old, &amendment, place, written);
    }
    if old.by_library
        && let Some(part) = Handle::file(source.path(), false)?.outside_part()?
    {
        bail!("{part}, which an edit could change too; make one file of them with ncks first");
    }
    let (old, mut new) = (old.header.clone(), header.clone());
    for (before, after) in old.variables.iter().zip(&mut new.variables) {
        after.storage = before.storage.clone();
    }
    set_fill_modes(&mut new, written, old.variables.len());
    let home = if on_copy || prefers_copy(source)? {
        OutputFile::Staged(copy(source, place)?)
    } else if let Some(clone) = clone(source, place)? {
        OutputFile::Staged(clone)
    } else {
        let end = Hdf5Image::find(source.clone())?.and_then(|image| image.end().ok());
        let edit = InPlace::begin(source, end.unwrap_or(source.len()))?;
        divert_writes(&edit.overlay)?;
        OutputFile::InPlace(edit)
    };
    let path = home.path().to_owned();
    rename(&path, &old, &new)?;
    let file = NcFile::open(&path, true)?;
    let ids = amend_header(&file, &old, &new)?;
    start(&path, file, ids, &new, written, Some(old.variables.len()), Some(home))
}

pub fn fits_in_place(source: &Arc<LocalFile>, header: &Header) -> Result<bool> {
    let old = open(source)?;
    let amendment = Amendment::new(&old.header, header, &vec![true; header.variables.len()])?;
    Ok(can_edit(&amendment) && !prefers_copy(source)?)
}

/// A program that has the file open can go on reading the old one only if it is replaced.
fn prefers_copy(source: &LocalFile) -> Result<bool> {
    Ok(source.len() <= MAX_COPIED_BYTES && is_replaceable(source)? || !source.is_unused()?)
}

/// Whether a new file can stand for this one: under all of its names, and with its owner.
fn is_replaceable(source: &LocalFile) -> Result<bool> {
    let (old, user) = (source.file()?.metadata()?, rustix::process::geteuid());
    Ok(old.nlink() == 1
        && (user.is_root() || user.as_raw() == old.uid())
        && ensure_writable(directory_of(&source.path().canonicalize()?)).is_ok())
}

fn copy(source: &LocalFile, place: &OutputPlace) -> Result<Staged> {
    let (staged, mut copy) = place.stage()?;
    ensure_room(&copy, source.len())?;
    std::io::copy(&mut File::open(source.path())?, &mut copy)?;
    confirm(&copy)?;
    Ok(staged)
}

/// A copy that shares the file's blocks, if the file system makes those.
fn clone(source: &LocalFile, place: &OutputPlace) -> Result<Option<Staged>> {
    if !is_replaceable(source)? {
        return Ok(None);
    }
    let (staged, clone) = place.stage()?;
    Ok(rustix::fs::ioctl_ficlone(&clone, &*source.file()?).is_ok().then_some(staged))
}

/// Whether every dataset can keep its data and its group.
fn can_edit(amendment: &Amendment) -> bool {
    let Amendment { old, new } = *amendment;
    let kept = old.variables.len();
    // A coordinate of several dimensions records them in a way of its own.
    let plain_scale = |(was, is): (Option<VarId>, Option<VarId>)| {
        was == is || was.into_iter().chain(is).all(|var| old.variables[var].dims.len() == 1)
    };
    let same_dimension = |(a, b): (&Dimension, &Dimension)| {
        (a.group, a.unlimited) == (b.group, b.unlimited) && (a.unlimited || a.len == b.len)
    };
    (0..kept)
        .all(|var| amendment.keeps(var) && old.variables[var].group == new.variables[var].group)
        && scales(old, new).into_iter().all(plain_scale)
        && old.dimensions.iter().zip(&new.dimensions).all(same_dimension)
        && old.groups.iter().zip(&new.groups).all(|(a, b)| a.parent == b.parent)
        && old.types.iter().zip(&new.types).all(|(a, b)| a == b)
}

/// Writes a new file with the old one's values, chunks passing as they are, and then amends that.
fn rewrite(
    old: &Dataset,
    amendment: &Amendment,
    place: &OutputPlace,
    written: &[bool],
) -> Result<Writer> {
    let header = amendment.new;
    let (staged, empty) = place.stage()?;
    let path = staged.path().to_owned();
    let kept: Vec<bool> = (0..header.variables.len()).map(|var| amendment.keeps(var)).collect();
    let mut filled = header.clone();
    for var in
        (0..kept.len()).filter(|&var| kept[var] && old.header.shape(var) != header.shape(var))
    {
        filled.variables[var].storage.no_fill = false;
    }
    let copy = begin(&path, empty, &filled, &kept, None)?;
    (0..kept.len())
        .filter(|&var| kept[var])
        .try_for_each(|var| copy.copy(var, &*old.field(var)?))?;
    copy.commit()?;
    let file = NcFile::open(&path, true)?;
    let ids = file.ids_for(header)?;
    start(
        &path,
        file,
        ids,
        header,
        written,
        Some(header.variables.len()),
        Some(OutputFile::Staged(staged)),
    )
}
