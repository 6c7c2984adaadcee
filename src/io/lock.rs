//! A lock that holds between machines: a file that exists while someone has it.
//!
//! `flock` alone will not do. Clusters mount file systems without it, or with locks that each node
//! keeps to itself. It serves only to tell quickly whether a holder is still alive.

use std::fs::{self, File, TryLockError};
use std::io::{ErrorKind, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use rustix::fs::{Timespec, Timestamps, UTIME_NOW};

use super::InterruptGuard;
use super::source::FileId;
use super::staged::directory_of;
use crate::resources::{check_cancelled, locked};

/// How often a holder touches its file.
const HEARTBEAT: Duration = Duration::from_secs(1);
/// A holder that has not touched its file for this long is taken for dead.
const MAX_SILENCE: Duration = Duration::from_secs(60);
/// The same for one that has created the file and not yet written its name there.
const MAX_UNNAMED: Duration = Duration::from_secs(3);
const MAX_PAUSE: Duration = Duration::from_millis(50);
/// Follows the holder's name if it has a `flock` on the file too.
const FLOCKED: &str = "\nflock\n";

/// Released when dropped, and by SIGINT, SIGTERM and SIGHUP.
#[derive(Debug)]
pub struct Lock {
    path: PathBuf,
    file: Arc<File>,
}

enum Holder {
    Alive(String),
    /// It is just taking or releasing the lock.
    Changing,
    Dead,
}

impl Lock {
    /// Waits for the lock at `path`. Meanwhile `waiting` is told again and again who has it, and can
    /// end the wait with an error.
    pub fn take(path: &Path, waiting: &mut dyn FnMut(&str) -> Result<()>) -> Result<Self> {
        let failure = || format!("cannot use the lock {}", path.display());
        let mut pause = Duration::from_micros(500);
        loop {
            if let Some(lock) = Self::create(path).with_context(failure)? {
                return Ok(lock);
            }
            match holder(path).with_context(failure)? {
                Holder::Alive(name) => waiting(&name)?,
                Holder::Changing => {}
                Holder::Dead => {
                    // Otherwise a second waiter could remove the lock that the first has just made.
                    let _alone = Self::take(&path.with_added_extension("lock"), waiting)?;
                    if let Holder::Dead = holder(path).with_context(failure)? {
                        fs::remove_file(path).with_context(failure)?;
                    }
                    continue;
                }
            }
            check_cancelled()?;
            std::thread::sleep(pause.mul_f64(0.5 + fastrand::f64()));
            pause = (2 * pause).min(MAX_PAUSE);
        }
    }

    fn create(path: &Path) -> Result<Option<Self>> {
        let hold = InterruptGuard::new();
        let file = match File::options().write(true).create_new(true).open(path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => return Ok(None),
            created => created?,
        };
        hold.track(path);
        let lock = Self { path: path.to_owned(), file: Arc::new(file) };
        // Other users' commands must be able to read it, whatever the umask.
        let _ = rustix::fs::fchmod(&*lock.file, 0o644.into());
        let mark = if lock.file.lock().is_ok() { FLOCKED } else { "\n" };
        let name = format!("process {}{}{mark}", std::process::id(), on_this_host());
        (&*lock.file).write_all(name.as_bytes())?;
        keep_fresh(&lock.file)?;
        Ok(Some(lock))
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let hold = InterruptGuard::new();
        if leads_to(&self.path, &self.file) {
            let _ = fs::remove_file(&self.path);
        }
        hold.forget(&self.path);
    }
}

fn holder(path: &Path) -> Result<Holder> {
    let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
    let read = || {
        let (file, mut text) = (File::options().read(true).custom_flags(flags).open(path)?, vec![]);
        (&file).take(512).read_to_end(&mut text)?;
        std::io::Result::Ok((file.metadata()?.modified()?, file, text))
    };
    let (touched, file, text) = match read() {
        Ok(found) => found,
        Err(error) => {
            let is_gone =
                matches!(error.kind(), ErrorKind::NotFound | ErrorKind::StaleNetworkFileHandle);
            return if is_gone { Ok(Holder::Changing) } else { Err(error.into()) };
        }
    };
    let text = String::from_utf8_lossy(&text);
    let name = text.lines().next();
    let is_dead = match file.try_lock_shared() {
        Err(TryLockError::WouldBlock) => {
            return Ok(Holder::Alive(name.unwrap_or("another process").into()));
        }
        Ok(()) if text.ends_with(&(on_this_host() + FLOCKED)) => true,
        _ => is_older(path, touched, if name.is_some() { MAX_SILENCE } else { MAX_UNNAMED })?,
    };
    Ok(match name {
        // A lock that was released since it was opened looks dead too.
        _ if is_dead && leads_to(path, &file) => Holder::Dead,
        Some(name) if !is_dead => Holder::Alive(name.into()),
        _ => Holder::Changing,
    })
}

fn on_this_host() -> String {
    format!(" on {}", rustix::system::uname().nodename().to_string_lossy())
}

fn leads_to(path: &Path, file: &File) -> bool {
    let both = path.symlink_metadata().ok().zip(file.metadata().ok());
    both.is_some_and(|(named, open)| FileId::of(&named) == FileId::of(&open))
}

/// Asks the file system's own clock too, since a file server's can differ from this machine's.
fn is_older(path: &Path, touched: SystemTime, age: Duration) -> Result<bool> {
    let is_older_at = |now: SystemTime| now.duration_since(touched).is_ok_and(|it| it > age);
    Ok(is_older_at(SystemTime::now())
        && is_older_at(tempfile::tempfile_in(directory_of(path))?.metadata()?.modified()?))
}

/// Has one thread touch `file`, and every other lock of this process, for as long as it is open.
fn keep_fresh(file: &Arc<File>) -> Result<()> {
    static HELD: Mutex<Option<Vec<Weak<File>>>> = Mutex::new(None);
    let touch = |file: &Weak<File>| {
        let now = Timespec { tv_sec: 0, tv_nsec: UTIME_NOW };
        let times = Timestamps { last_access: now, last_modification: now };
        file.upgrade().map(|file| rustix::fs::futimens(&*file, &times)).is_some()
    };
    let mut held = locked(&HELD);
    if held.is_none() {
        std::thread::Builder::new().name("locks".into()).stack_size(64 << 10).spawn(move || {
            loop {
                std::thread::sleep(HEARTBEAT);
                locked(&HELD).get_or_insert_default().retain(touch);
            }
        })?;
    }
    held.get_or_insert_default().push(Arc::downgrade(file));
    Ok(())
}
