//! Classic outputs: a new file, or an old one amended in place or on a copy.
//!
//! The header is written last. Until then, data added past the old end of a file does not count.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::sync::{Arc, Mutex};

use anyhow::{Result, bail, ensure};

use super::emit::header_bytes;
use super::layout::{ClassicLayout, emit};
use super::records::{in_file_order, is_record, records};
use super::{field, parse};
use crate::dataset::{ByteOrder, Header, Region, Values, VarId};
use crate::io::bytes::SMALL_GAP;
use crate::io::encoder::{Delivery, Encoder};
use crate::io::in_place::{InPlace, OutputFile};
use crate::io::source::LocalFile;
use crate::io::staged::{OutputPlace, reserve};
use crate::io::writer::{Amendment, Commit, OutputStore, Writer};
use crate::resources::locked;

/// A file this large gets room for later edits when one edit has to move its data.
const MIN_PADDED_BYTES: usize = 256 << 10;
const MIN_PADDING: usize = 4 << 10;

pub fn create(place: &OutputPlace, header: &Header, written: &[bool]) -> Result<Writer> {
    let layout = ClassicLayout::new(header, header.padding)?;
    let (staged, file) = place.stage()?;
    let writer = start(header, layout, Arc::new(file), OutputFile::Staged(staged), 0)?;
    writer.fill_unwritten(header, written, None)?;
    Ok(writer)
}

pub fn amend(
    source: &Arc<LocalFile>,
    place: &OutputPlace,
    header: &Header,
    written: &[bool],
    on_copy: bool,
) -> Result<Writer> {
    let (old, old_layout) = parse(&**source)?;
    let amendment = Amendment::new(&old, header, written)?;
    let in_place = if on_copy || !source.is_unused()? {
        None
    } else {
        layout_in_place(&amendment, &old_layout)?
    };
    let writer = match in_place {
        Some(layout) => {
            let (edit, old_header) =
                (InPlace::begin(source, source.len())?, emit(&old, &old_layout));
            let file = edit.overlay.file.clone();
            // A streaming record count would take in the new records before they are written.
            file.write_all_at(&old_header[..4 + super::count_bytes(header.format)], 0)?;
            start(header, layout, file, OutputFile::InPlace(edit), old_header.len())?
        }
        None => {
            let roomy = source.len() as usize >= MIN_PADDED_BYTES;
            let padding = if roomy { header_bytes(header).max(MIN_PADDING) } else { 0 };
            let layout = ClassicLayout::new(header, header.padding.max(padding))?;
            let (staged, file) = place.stage()?;
            let file = Arc::new(file);
            let writer =
                start(header, layout.clone(), file.clone(), OutputFile::Staged(staged), 0)?;
            copy_data(source, &amendment, &old_layout, &layout, &file, &writer)?;
            writer
        }
    };
    writer.fill_unwritten(header, written, Some(&amendment))?;
    Ok(writer)
}

pub fn fits_in_place(source: &LocalFile, header: &Header) -> Result<bool> {
    let (old, old_layout) = parse(source)?;
    Ok(layout_in_place(
        &Amendment::new(&old, header, &vec![true; header.variables.len()])?,
        &old_layout,
    )?
    .is_some())
}

/// The layout that leaves all existing data where it is, if there is one.
fn layout_in_place(
    amendment: &Amendment,
    old_layout: &ClassicLayout,
) -> Result<Option<ClassicLayout>> {
    let Amendment { old, new, .. } = *amendment;
    let kept = old.variables.len();
    let Some(&data_start) = old_layout.begins.iter().min() else { return Ok(None) };
    let mut layout = ClassicLayout::sized(new, header_bytes(new))?;
    let has_records = old_layout.first_record(old).is_some();
    // Records stand last and interleaved, so a new variable would move them. Where there are
    // none yet, writers leave offsets that cannot be trusted.
    let moves_data = has_records && (new.variables.len() > kept || records(old) == 0);
    if moves_data
        || layout.header_bytes + new.padding > data_start
        || !(0..kept).all(|var| amendment.keeps(var))
    {
        return Ok(None);
    }
    layout.begins[..kept].copy_from_slice(&old_layout.begins);
    layout
        .place(in_file_order(new).into_iter().filter(|&var| var >= kept), old_layout.data_end(old));
    layout.check_limits(new)?;
    Ok(Some(layout))
}

fn copy_data(
    source: &Arc<LocalFile>,
    amendment: &Amendment,
    old_layout: &ClassicLayout,
    layout: &ClassicLayout,
    file: &File,
    writer: &Writer,
) -> Result<()> {
    let Amendment { old, new, .. } = *amendment;
    let mut from = File::open(source.path())?;
    // The kernel copies ranges without a trip through memory, or shares their blocks.
    let mut copy_range = |start: usize, to: usize, len: usize| -> Result<()> {
        let mut target = file;
        from.seek(SeekFrom::Start(start as u64))?;
        target.seek(SeekFrom::Start(to as u64))?;
        ensure!(
            std::io::copy(&mut (&from).take(len as u64), &mut target)? == len as u64,
            "the file shrank while it was being copied"
        );
        Ok(())
    };
    let (in_records, fixed): (Vec<VarId>, Vec<VarId>) = (0..old.variables.len())
        .filter(|&var| amendment.keeps(var))
        .partition(|&var| is_record(old, var));
    for var in fixed {
        copy_range(old_layout.begins[var], layout.begins[var], layout.sizes[var])?;
    }
    let (Some(old_first), Some(first), 1..) =
        (old_layout.first_record(old), layout.first_record(new), records(old))
    else {
        return Ok(());
    };
    let in_step = |&var: &VarId| old_layout.begins[var] - old_first == layout.begins[var] - first;
    if old_layout.record_bytes == layout.record_bytes && in_records.iter().all(in_step) {
        return copy_range(old_first, first, old_layout.data_end(old) - old_first);
    }
    in_records
        .into_iter()
        .try_for_each(|var| writer.copy(var, &*field(&source.into(), old, old_layout, var)))
}

/// Whether writing the variable rewrites whole records. That holds for all record variables or
/// none, as a sieve rewrites its neighbours.
fn is_sieved(header: &Header, layout: &ClassicLayout, var: VarId) -> bool {
    (layout.sizes[var] + 1..=SMALL_GAP).contains(&layout.record_bytes) && is_record(header, var)
}

/// The bytes of a record, where each variable's values are written by rewriting whole ones.
pub fn sieved_record_bytes(header: &Header) -> Result<Option<usize>> {
    let layout = ClassicLayout::sized(header, 0)?;
    let sieved = (0..header.variables.len()).any(|var| is_sieved(header, &layout, var));
    Ok(sieved.then_some(layout.record_bytes))
}

fn start(
    header: &Header,
    layout: ClassicLayout,
    file: Arc<File>,
    home: OutputFile,
    old_header_bytes: usize,
) -> Result<Writer> {
    let placements = (0..header.variables.len()).map(|var| layout.placement(header, var));
    let delivery = |(var, placement): (VarId, _)| {
        if is_sieved(header, &layout, var) { Delivery::Blocks } else { Delivery::Placed(placement) }
    };
    let encoder = Encoder::new(header, placements.enumerate().map(delivery).collect());
    let path = home.path().to_owned();
    reserve(&file, layout.file_bytes(header) as u64)?;
    let store = ClassicStore {
        header: header.clone(),
        layout,
        file: file.clone(),
        home,
        old_header_bytes,
        sieve: Mutex::new(()),
    };
    Ok(Writer::new(encoder, Some((path, file)), Box::new(store)))
}

struct ClassicStore {
    header: Header,
    layout: ClassicLayout,
    file: Arc<File>,
    home: OutputFile,
    /// What a shorter header leaves of the old one is cleared.
    old_header_bytes: usize,
    sieve: Mutex<()>,
}

impl OutputStore for ClassicStore {
    fn block(&self, var: VarId, region: &Region, values: Values) -> Result<()> {
        let values = values.into_order(ByteOrder::Big);
        let mapping = self.layout.placement(&self.header, var).mapping(region);
        let _alone = locked(&self.sieve);
        mapping.write_sieved(values.bytes(), &self.file)
    }

    fn chunk(&self, _: VarId, _: &Region, _: &[u8]) -> Result<()> {
        bail!("a classic file has no chunks")
    }

    fn finish(self: Box<Self>) -> Result<Commit> {
        let mut bytes = emit(&self.header, &self.layout);
        bytes.resize(bytes.len().max(self.old_header_bytes), 0);
        match &self.home {
            OutputFile::InPlace(edit) => edit.overlay.write(0, &bytes)?,
            OutputFile::Staged(_) => self.file.write_all_at(&bytes, 0)?,
        }
        self.home.finish()
    }
}
