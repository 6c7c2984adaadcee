//! An output under a temporary name, which takes its target's place whole or not at all.

use std::fs::{self, File, Permissions};
use std::io::ErrorKind;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use rustix::fs::{Access, AtFlags, CWD, FallocateFlags, XattrFlags};
use rustix::io::Errno;
use rustix::process::{Resource, getrlimit};

use super::durable::{confirm, sync};
use super::interrupt::InterruptGuard;
use super::source::{CHANGED, Stamp};
use super::writer::Commit;

/// How the names of temporary files beside an output begin.
pub const TEMPORARY_PREFIX: &str = ".ncops-";
/// The most symbolic links followed from one name, as in Linux.
const MAX_LINKS: usize = 40;

/// Where an output is to end up.
#[derive(Clone, Debug)]
pub struct OutputPlace {
    /// With symbolic links already followed.
    pub target: PathBuf,
    /// The target as it is now, if it is the only other copy of the data.
    pub replaced_input: Option<Stamp>,
    /// Whether nobody looks at the target until told to, so that it needs no temporary name.
    pub private: bool,
}

impl OutputPlace {
    /// Creates the empty file that will become the target.
    pub fn stage(&self) -> Result<(Staged, File)> {
        let hold = InterruptGuard::new();
        let directory = directory_of(&self.target);
        let created = match self.private {
            true => File::options()
                .read(true)
                .write(true)
                .create(true)
                .truncate(true)
                .open(&self.target)
                .map(|file| (file, self.target.clone())),
            // The leading dot keeps it out of globs; the umask applies as it would to the target.
            false => tempfile::Builder::new()
                .prefix(TEMPORARY_PREFIX)
                .suffix(".tmp")
                .rand_bytes(10)
                .permissions(Permissions::from_mode(if self.replaced_input.is_some() {
                    0o600
                } else {
                    0o666
                }))
                .tempfile_in(directory)
                .and_then(|file| Ok(file.keep()?))
                // The full message would name a file that the user never asked for.
                .map_err(|error| error.kind().into()),
        };
        let (file, temporary) =
            created.with_context(|| format!("cannot create a file in {}", directory.display()))?;
        hold.track(&temporary);
        let staged = Staged { temporary: Temporary(temporary), file, place: self.clone() };
        let file = staged.file.try_clone()?;
        Ok((staged, file))
    }
}

#[derive(Debug)]
pub struct Staged {
    temporary: Temporary,
    file: File,
    place: OutputPlace,
}

impl Staged {
    pub fn path(&self) -> &Path {
        &self.temporary.0
    }

    /// Closes the file, whose writers must all have finished, and returns what will rename it.
    pub fn finish(self) -> Result<Commit> {
        let Self { mut temporary, file, place } = self;
        confirm(&file)?;
        if place.replaced_input.is_some() {
            inherit(&file, &place.target)?;
            sync(&file)?;
        }
        Ok(Box::new(move || {
            let is_unchanged = |stamp| Stamp::at(&place.target) == Some(stamp);
            ensure!(place.replaced_input.is_none_or(is_unchanged), CHANGED);
            temporary.keep((!place.private).then_some(&place.target))
        }))
    }
}

/// A file that is removed unless it is kept.
#[derive(Debug)]
struct Temporary(PathBuf);

impl Temporary {
    fn keep(&mut self, name: Option<&PathBuf>) -> Result<()> {
        let hold = InterruptGuard::new();
        name.map_or(Ok(()), |name| fs::rename(&self.0, name))?;
        hold.forget(&std::mem::take(&mut self.0));
        Ok(())
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        if !self.0.as_os_str().is_empty() {
            let hold = InterruptGuard::new();
            let _ = fs::remove_file(&self.0);
            hold.forget(&self.0);
        }
    }
}

/// Gives `new` the owner, mode and extended attributes of `old`, which hold its access control list.
pub fn inherit(new: &File, old: &Path) -> std::io::Result<()> {
    /// Linux's limit on the list of names, and on one value.
    const MAX_ATTRIBUTE_BYTES: usize = 64 << 10;
    let Ok(metadata) = old.metadata() else { return Ok(()) };
    // Only root may give a file away, so the group alone is the next best.
    let _ = std::os::unix::fs::fchown(new, Some(metadata.uid()), Some(metadata.gid()))
        .or_else(|_| std::os::unix::fs::fchown(new, None, Some(metadata.gid())));
    new.set_permissions(metadata.permissions())?;
    let (mut names, mut value) = (vec![0; MAX_ATTRIBUTE_BYTES], vec![0; MAX_ATTRIBUTE_BYTES]);
    let len = rustix::fs::listxattr(old, &mut names[..]).unwrap_or(0);
    // Copy only user attributes and ACLs. The rest describe the old file, such as its striping.
    let is_users = |name: &&[u8]| {
        name.starts_with(b"user.") || name.ends_with(b"_acl_access") || name.ends_with(b".nfs4_acl")
    };
    for name in names[..len].split(|&byte| byte == 0).filter(is_users) {
        let len = rustix::fs::getxattr(old, name, &mut value[..])?;
        rustix::fs::fsetxattr(new, name, &value[..len], XattrFlags::empty())?;
    }
    Ok(())
}

/// Where the files that serve an edit of `target` go: beside it, if they can.
pub fn scratch_directory(target: &Path) -> PathBuf {
    let directory = directory_of(target);
    ensure_writable(directory).map_or_else(|_| std::env::temp_dir(), |()| directory.to_owned())
}

/// The directory that `target` will be in, provided that a file can take that name.
pub fn check_target(target: &Path) -> Result<&Path> {
    match fs::metadata(target) {
        Ok(old) if old.is_dir() => bail!("it is a directory; name a file in it"),
        Ok(old) => ensure!(
            old.is_file(),
            "it is a pipe or a device; netCDF is written by offset, so name a file"
        ),
        Err(error) if error.kind() == ErrorKind::NotFound => {}
        Err(error) => return Err(error.into()),
    }
    let directory = directory_of(target);
    ensure!(directory.is_dir(), "the directory {} does not exist", directory.display());
    Ok(directory)
}

pub fn directory_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The name at the end of a chain of symbolic links, which need not exist yet.
pub fn follow_links(path: &Path) -> Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        match fs::read_link(&path) {
            Ok(next) => path = directory_of(&path).join(next),
            Err(_) => return Ok(path),
        }
    }
    bail!("its symbolic links form a loop")
}

/// Lengthens `file` to at least `len` bytes.
pub fn reserve(file: &File, len: u64) -> Result<()> {
    let held = file.metadata()?.len();
    if len > held {
        claim(file, held, len - held)?;
        file.set_len(len)?;
    }
    Ok(())
}

/// Has the disk set blocks aside for a range of `file`. That makes writing them faster, and
/// reports a full disk before any work is done.
pub fn claim(file: &File, offset: u64, len: u64) -> Result<()> {
    const MIN_CLAIMED_BYTES: u64 = 256 << 10;
    if len < MIN_CLAIMED_BYTES {
        return Ok(());
    }
    // A claim that fails halfway would fill the disk for everyone meanwhile.
    ensure_free(file, len)?;
    match rustix::fs::fallocate(file, FallocateFlags::empty(), offset, len) {
        Ok(()) | Err(Errno::OPNOTSUPP | Errno::NOSYS | Errno::INVAL | Errno::INTR) => Ok(()),
        Err(error) => Err(std::io::Error::from(error).into()),
    }
}

fn ensure_free(file: &File, bytes: u64) -> Result<()> {
    // Some network file systems report no sizes at all.
    if let Some(disk) = rustix::fs::fstatvfs(file).ok().filter(|disk| disk.f_blocks > 0) {
        let blocks =
            if rustix::process::geteuid().is_root() { disk.f_bfree } else { disk.f_bavail };
        let free = blocks.saturating_mul(disk.f_frsize);
        ensure!(
            free >= bytes,
            "No space left on device: it needs {bytes} bytes and the disk has {free}"
        );
    }
    Ok(())
}

/// Refuses unless `file` can grow by `more` bytes.
pub fn ensure_room(file: &File, more: u64) -> Result<()> {
    let (needed, limit) =
        (file.metadata()?.len() + more, getrlimit(Resource::Fsize).current.unwrap_or(u64::MAX));
    ensure!(
        needed <= limit,
        "File too large: it may need {needed} bytes and this process's limit is {limit}"
    );
    ensure_free(file, more)
}

/// Refuses a file or directory that this user may not change.
pub fn ensure_writable(path: &Path) -> Result<()> {
    let access = rustix::fs::accessat(CWD, path, Access::WRITE_OK, AtFlags::EACCESS);
    access
        .map_err(std::io::Error::from)
        .with_context(|| format!("{} is not writable", path.display()))
}
