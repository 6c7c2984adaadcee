//! An output that any thread may fill, whatever its format.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use super::chunk::overlaps;
use super::encoder::{ChunkPart, Delivery, Encoder, OutputPiece};
use super::fill::{box_within, fill_value};
use super::zarr::ChunkDirectory;
use crate::dataset::{ChunkFormat, DataType, Field, Header, Region, Values, VarId};

/// What takes the pieces that cannot simply be written at an offset. Dropping it abandons the output.
pub trait OutputStore: Send + Sync {
    fn block(&self, var: VarId, region: &Region, values: Values) -> Result<()>;

    fn chunk(&self, var: VarId, region: &Region, bytes: &[u8]) -> Result<()>;

    /// Whether it has [`OutputStore::reserve_chunk`].
    fn reserves_chunks(&self) -> bool {
        false
    }

    /// The offset in the temporary file at which any process may write a chunk of `len` bytes.
    fn reserve_chunk(&self, _var: VarId, _region: &Region, _len: usize) -> Result<u64> {
        bail!("this output takes no chunks by offset")
    }

    /// Where other processes may store chunks themselves.
    fn chunk_directory(&self) -> Option<&ChunkDirectory> {
        None
    }

    /// Makes the output whole and closes it, and returns what will put it in place.
    fn finish(self: Box<Self>) -> Result<Commit>;
}

pub type Commit = Box<dyn FnOnce() -> Result<()> + Send>;
type OnCommit = Box<dyn FnOnce() + Send + Sync>;

/// One that stands for several files has no name, and the file at fault gives its own.
fn in_output<T>(name: &Path, result: Result<T>) -> Result<T> {
    match name.as_os_str().is_empty() {
        true => result,
        false => result.with_context(|| format!("cannot write {}", name.display())),
    }
}

/// An output that is whole and not yet in place. Dropped, it leaves the target as it was.
pub struct Finished(Commit);

impl Finished {
    pub(super) fn new(name: PathBuf, commit: Commit, on_commit: Option<OnCommit>) -> Self {
        Self(Box::new(move || {
            in_output(&name, commit())?;
            on_commit.into_iter().for_each(|notify| notify());
            Ok(())
        }))
    }

    pub fn commit(self) -> Result<()> {
        self.0()
    }
}

/// An output that any thread may fill. Dropped without `commit`, it leaves the target as it was.
pub struct Writer {
    /// As the user wrote it.
    pub(super) name: PathBuf,
    pub(super) on_commit: Option<OnCommit>,
    encoder: Encoder,
    /// The file that placed bytes go to.
    file: Option<(PathBuf, Arc<File>)>,
    store: Box<dyn OutputStore>,
}

impl Writer {
    pub(super) fn new(
        encoder: Encoder,
        file: Option<(PathBuf, Arc<File>)>,
        store: Box<dyn OutputStore>,
    ) -> Self {
        Self { name: PathBuf::new(), on_commit: None, encoder, file, store }
    }

    /// `region` is dense; `values` have the variable's type, in either byte order.
    pub fn write(&self, var: VarId, region: &Region, values: Values) -> Result<()> {
        let write = || match self.encoder.delivery(var, region, &values)? {
            _ if values.is_empty() => Ok(()),
            Delivery::Blocks => self.store.block(var, region, values),
            Delivery::Placed(placement) => placement
                .mapping(region)
                .write(values.into_order(placement.order).bytes(), self.file()?),
            Delivery::Chunks(chunks) => {
                chunks.split(region, values, &mut |region, part| match part {
                    ChunkPart::Chunk(bytes) => self.store.chunk(var, &region, bytes),
                    ChunkPart::Block(values) => self.store.block(var, &region, values),
                })
            }
        };
        write().with_context(|| self.failure(var))
    }

    /// The format of the chunks that `write_chunk` takes, if the variable has any.
    pub fn chunk_format(&self, var: VarId) -> Option<&ChunkFormat> {
        self.encoder.chunk_format(var)
    }

    /// Stores an already encoded chunk, which covers `region`.
    pub fn write_chunk(&self, var: VarId, region: &Region, chunk: Vec<u8>) -> Result<()> {
        self.store.chunk(var, region, &chunk).with_context(|| self.failure(var))
    }

    pub fn reserves_chunks(&self) -> bool {
        self.store.reserves_chunks()
    }

    /// Where in the temporary file the caller must write that chunk, of `len` bytes.
    pub fn reserve_chunk(&self, var: VarId, region: &Region, len: usize) -> Result<u64> {
        self.store.reserve_chunk(var, region, len).with_context(|| self.failure(var))
    }

    /// What other processes need in order to prepare pieces of this output.
    pub fn encoder(&self) -> &Encoder {
        &self.encoder
    }

    /// The file that [`OutputPiece::Bytes`] go to, if there can be any.
    pub fn temporary_path(&self) -> Option<&Path> {
        self.file.as_ref().map(|(path, _)| path.as_path())
    }

    /// Where [`OutputPiece::Chunk`]s go, if any process may put them there.
    pub fn chunk_directory(&self) -> Option<&ChunkDirectory> {
        self.store.chunk_directory()
    }

    pub fn store(&self, piece: OutputPiece) -> Result<()> {
        match piece {
            OutputPiece::Bytes { offset, bytes } => self
                .file()?
                .write_all_at(bytes.bytes(), offset)
                .with_context(|| format!("cannot write {}", self.name.display())),
            OutputPiece::Chunk { var, region, bytes } => self.write_chunk(var, &region, bytes),
            OutputPiece::Values { var, region, values } => self.write(var, &region, values),
        }
    }

    pub fn finish(self) -> Result<Finished> {
        let Self { name, on_commit, store, .. } = self;
        let commit = in_output(&name, store.finish())?;
        Ok(Finished::new(name, commit, on_commit))
    }

    pub fn commit(self) -> Result<()> {
        self.finish()?.commit()
    }

    /// Copies `field` to the start of the variable, on this thread.
    pub(super) fn copy(&self, var: VarId, field: &dyn Field) -> Result<()> {
        let format = self.chunk_format(var);
        for region in blocks(
            &Region::whole(field.shape()),
            field.ty(),
            format.map(|format| &format.shape[..]),
        ) {
            match format.map(|format| field.read_chunk(&region, format)).transpose()?.flatten() {
                Some(chunk) => self.write_chunk(var, &region, chunk)?,
                None => self.write(var, &region, field.read(&region)?)?,
            }
        }
        Ok(())
    }

    /// Writes the fill value wherever neither the jobs nor the old file will put anything.
    pub(super) fn fill_unwritten(
        &self,
        header: &Header,
        written: &[bool],
        amendment: Option<&Amendment>,
    ) -> Result<()> {
        for (var, variable) in header.variables.iter().enumerate().filter(|&(var, _)| !written[var])
        {
            let mut region = Region::whole(&header.shape(var));
            if let Some(amendment) = amendment.filter(|amendment| amendment.keeps(var)) {
                // A classic variable grows along its first axis alone.
                let Some(&kept) = amendment.old.shape(var).first() else { continue };
                region[0] = (kept..region[0].len).into();
            }
            let fill = fill_value(variable);
            for block in blocks(&region, variable.ty, None) {
                self.write(var, &block, fill.repeated(block.elements()))?;
            }
        }
        Ok(())
    }

    fn file(&self) -> Result<&File> {
        Ok(&self.file.as_ref().context("this output takes no bytes by offset")?.1)
    }

    fn failure(&self, var: VarId) -> String {
        // An output is still unnamed while `Files` prepares it, and `Files` names it then.
        let label = self.encoder.label(var);
        if self.name.as_os_str().is_empty() {
            format!("variable {label}")
        } else {
            format!("cannot write variable {label} of {}", self.name.display())
        }
    }
}

/// A file's header, and the one that it is to get.
pub struct Amendment<'a> {
    pub old: &'a Header,
    pub new: &'a Header,
}

impl<'a> Amendment<'a> {
    pub fn new(old: &'a Header, new: &'a Header, written: &[bool]) -> Result<Self> {
        let amendment = Self { old, new };
        let extends = old.format == new.format
            && old.groups.len() <= new.groups.len()
            && old.types.len() <= new.types.len()
            && old.variables.len() <= new.variables.len()
            && old.dimensions.len() <= new.dimensions.len()
            && (0..old.variables.len()).all(|var| written[var] || amendment.keeps(var));
        ensure!(extends, "the file changed while the command was running");
        Ok(amendment)
    }

    /// Whether `var` is in the old file, and its values there stay valid.
    pub fn keeps(&self, var: VarId) -> bool {
        let same = |&dim: &usize| {
            let (old, new) = (&self.old.dimensions[dim], &self.new.dimensions[dim]);
            old.unlimited == new.unlimited
                && (old.len == new.len || old.unlimited && old.len < new.len)
        };
        self.old.variables.get(var).is_some_and(|old| {
            let new = &self.new.variables[var];
            old.ty == new.ty && old.dims == new.dims && old.dims.iter().all(same)
        })
    }
}

/// A dense region in blocks: its parts in each of `chunks`, or else about a megabyte at a time.
pub fn blocks(
    region: &Region,
    ty: DataType,
    chunks: Option<&[usize]>,
) -> impl Iterator<Item = Region> + use<> {
    let side = chunks.map_or_else(
        || box_within(&region.shape(), (1 << 20) / ty.nominal_size()),
        <[usize]>::to_vec,
    );
    let whole = region.clone();
    overlaps(region, &side).map(move |overlap| overlap.within(&whole))
}
