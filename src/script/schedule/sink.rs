//! Where printed text goes.

use std::fs::{File, OpenOptions};
use std::io::{self, Read, Seek, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use tempfile::SpooledTempFile;

use super::StepId;
use crate::resources::locked;

/// Text beyond this waits for its turn in a temporary file.
const SPOOL_BYTES: usize = 1 << 20;

#[derive(Clone)]
pub enum TextSink {
    Output,
    Error,
    Null,
    File(Arc<Redirection>),
    Capture(CapturedText),
}

/// The file of a `>` or `>>`, which is opened when its turn in the script comes.
pub struct Redirection {
    pub path: PathBuf,
    append: bool,
    file: OnceLock<File>,
}

/// The text of a command substitution or a pipe, in the order of the script.
#[derive(Clone, Default)]
pub struct CapturedText(Arc<Mutex<Vec<CapturedPart>>>);

pub enum CapturedPart {
    /// What built-ins print, or with a step, what that step will have printed.
    Spooled(Option<StepId>, Spool),
    /// What another program wrote.
    Written(File),
}

#[derive(Clone)]
pub struct Spool(Arc<Mutex<SpooledTempFile>>);

impl TextSink {
    pub fn is(&self, other: &TextSink) -> bool {
        match (self, other) {
            (TextSink::Output, TextSink::Output)
            | (TextSink::Error, TextSink::Error)
            | (TextSink::Null, TextSink::Null) => true,
            (TextSink::Capture(one), TextSink::Capture(other)) => one == other,
            (TextSink::File(one), TextSink::File(other)) => Arc::ptr_eq(one, other),
            _ => false,
        }
    }

    /// Delivers text whose turn has come. A capture has held its spool from the start.
    pub fn deliver(&self, text: &Spool) -> io::Result<()> {
        match self {
            TextSink::Output => text.copy_to(&mut io::stdout().lock()),
            TextSink::Error => text.copy_to(&mut io::stderr().lock()),
            TextSink::File(redirection) => text.copy_to(&mut redirection.opened()?),
            TextSink::Null | TextSink::Capture(_) => Ok(()),
        }
    }

    pub fn for_program(&self) -> io::Result<OwnedFd> {
        Ok(match self {
            TextSink::Output => io::stdout().as_fd().try_clone_to_owned()?,
            TextSink::Error => io::stderr().as_fd().try_clone_to_owned()?,
            TextSink::Null => File::options().write(true).open("/dev/null")?.into(),
            TextSink::File(redirection) => redirection.opened()?.try_clone()?.into(),
            TextSink::Capture(capture) => {
                let mut parts = locked(&capture.0);
                if let Some(CapturedPart::Written(file)) = parts.last() {
                    return Ok(file.try_clone()?.into());
                }
                let file = tempfile::tempfile()?;
                parts.push(CapturedPart::Written(file.try_clone()?));
                file.into()
            }
        })
    }
}

impl Redirection {
    pub fn new(path: PathBuf, append: bool) -> Self {
        Self { path, append, file: OnceLock::new() }
    }

    pub fn open(&self) -> io::Result<()> {
        let mut options = OpenOptions::new();
        options.create(true).write(true).append(self.append).truncate(!self.append);
        let file = options.open(&self.path)?;
        self.file.get_or_init(|| file);
        Ok(())
    }

    fn opened(&self) -> io::Result<&File> {
        self.file.get().ok_or_else(|| io::Error::other("the redirection was never opened"))
    }
}

impl PartialEq for CapturedText {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl CapturedText {
    pub fn print(&self, bytes: &[u8]) -> io::Result<()> {
        let mut parts = locked(&self.0);
        if let Some(CapturedPart::Spooled(None, spool)) = parts.last_mut() {
            return spool.write_all(bytes);
        }
        let mut spool = Spool::default();
        parts.push(CapturedPart::Spooled(None, spool.clone()));
        spool.write_all(bytes)
    }

    pub fn expect(&self, step: StepId, spool: &Spool) {
        locked(&self.0).push(CapturedPart::Spooled(Some(step), spool.clone()));
    }

    pub fn take(&self) -> Vec<CapturedPart> {
        std::mem::take(&mut locked(&self.0))
    }
}

impl Default for Spool {
    fn default() -> Self {
        Self(Arc::new(Mutex::new(SpooledTempFile::new(SPOOL_BYTES))))
    }
}

impl Spool {
    pub fn copy_to(&self, into: &mut dyn Write) -> io::Result<()> {
        let mut file = locked(&self.0);
        file.rewind()?;
        io::copy(&mut *file, into)?;
        into.flush()
    }

    pub fn is_empty(&self) -> bool {
        locked(&self.0).seek(io::SeekFrom::End(0)).is_ok_and(|bytes| bytes == 0)
    }

    /// The whole text, if it is UTF-8 of at most `most` bytes.
    pub fn text(&self, most: u64) -> Option<String> {
        let mut file = locked(&self.0);
        file.seek(io::SeekFrom::End(0)).ok().filter(|&bytes| bytes <= most)?;
        file.rewind().ok()?;
        let mut text = String::new();
        file.read_to_string(&mut text).ok().map(|_| text)
    }
}

impl Write for Spool {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        locked(&self.0).write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
